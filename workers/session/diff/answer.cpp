#include "workers/session/diff/answer.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "ipc/shared/digest.h"
#include "ipc/shared/text.h"
#include "workers/session/diff/quoting.h"

namespace rea::explain {
namespace {

constexpr std::size_t path_bytes = 300;
constexpr std::size_t part_bytes = 1200;
constexpr std::size_t least_excerpt_bytes = 560;
constexpr std::size_t most_excerpt_bytes = 3600;
constexpr std::size_t low_excerpt_bytes = 300;
constexpr std::size_t least_useful_bytes = 120;
constexpr std::size_t frame_bytes = 400;  // of a finding without its details, about
// --all has no budget, and is still a list of excerpts.
constexpr std::size_t most_extra_bytes = 24 << 10;
constexpr std::size_t listed_advisories = 12;

std::string_view classification_of(Kind kind) {
  if (kind == Kind::contradiction) return "contradiction";
  return kind == Kind::not_examined || kind == Kind::sandbox_violation ? "unresolved_branch"
                                                                       : "derived_relationship";
}

CanonicalJson finding_json(const Finding& finding, const Excerpt& excerpt) {
  JsonWriter out;
  out.begin_object().field("classification", classification_of(finding.kind));
  out.field("kind", name_of(finding.kind)).field("level", name_of(finding.level()));
  if (!finding.old_path.empty()) out.field("old_path", inert(finding.old_path, path_bytes));
  if (excerpt.more_facts + excerpt.more_functions + excerpt.more_hunks + excerpt.more_places > 0) {
    out.key("omitted").begin_object();
    if (excerpt.more_facts > 0) out.field("facts", excerpt.more_facts);
    if (excerpt.more_functions > 0) out.field("functions", excerpt.more_functions);
    if (excerpt.more_hunks > 0) out.field("hunks", excerpt.more_hunks);
    if (excerpt.more_places > 0) out.field("places", excerpt.more_places);
    out.end_object();
  }
  out.field("path", inert(finding.path, path_bytes));
  write_details(out.key("quoted"), excerpt.details);
  return out.field("reason", finding.reason).field("summary", finding.summary).end_object().finish();
}

std::size_t claim_of(const Finding& finding) {
  if (finding.gist) return 0;
  if (finding.level() == Level::low) return 1;
  return finding.functions.size() > 4 ? 7 : 2;
}

// A few findings share the room generously; among many, each gets enough for one hunk.
std::size_t share_of(std::span<const Finding> remaining, std::size_t room) {
  // It has chosen its own excerpt.
  if (remaining.front().brief_places > 0) return std::min(room, most_excerpt_bytes);
  if (remaining.front().level() == Level::low)
    return std::max(low_excerpt_bytes, room / (2 * remaining.size() + 2));
  std::size_t rivals = 0;
  for (const Finding& finding : remaining.first(std::min<std::size_t>(remaining.size(), 6))) {
    rivals += claim_of(finding);
  }
  return std::clamp(room * claim_of(remaining.front()) / (rivals + 1), least_excerpt_bytes,
                    most_excerpt_bytes);
}

// What the findings left is dealt out among those with more code to show, in reading order.
void spend_the_rest(FindingsPage& page, std::span<const Finding> findings, std::size_t room) {
  std::vector<std::size_t> hungry;
  for (std::size_t index = 0; index < page.findings.size(); ++index) {
    const Finding& finding = findings[index];
    if (finding.level() != Level::low && finding.brief_places == 0 && !finding.gist &&
        finding.hunks.size() + finding.functions.size() > 0)
      hungry.push_back(index);
  }
  // An equal share each, and then all that remains to whichever can use it.
  for (const bool shares_equally : {true, false}) {
    for (std::size_t turn = 0; turn < hungry.size() && room > least_useful_bytes; ++turn) {
      const Finding& finding = findings[hungry[turn]];
      CanonicalJson& shown = page.findings[hungry[turn]];
      const std::size_t size = shown.text().size();
      const std::size_t limit = size + (shares_equally ? room / (hungry.size() - turn) : room);
      // An excerpt may overrun what it is given, and the finding adds its own words.
      for (std::size_t bytes = limit; bytes + frame_bytes > size && bytes > least_useful_bytes;) {
        CanonicalJson longer = finding_json(finding, excerpt_of(finding, bytes));
        const std::size_t longer_size = longer.text().size();
        if (longer_size > limit) {
          bytes -= std::min(bytes, std::max(longer_size - limit, bytes / 16));
          continue;
        }
        if (longer_size > size) {
          room -= longer_size - size;
          shown = std::move(longer);
        }
        break;
      }
    }
  }
}

FindingsPage page_of_excerpts(std::span<const Finding> findings, Cursor next, std::size_t room) {
  FindingsPage page;
  const std::size_t first = next.finding;
  for (; next.finding < findings.size(); ++next.finding) {
    const Finding& finding = findings[next.finding];
    CanonicalJson json =
        finding_json(finding, excerpt_of(finding, share_of(findings.subspan(next.finding), room)));
    if (json.text().size() >= room) json = finding_json(finding, excerpt_of(finding, low_excerpt_bytes));
    if (json.text().size() >= room && !page.findings.empty()) break;
    room -= std::min(room, json.text().size() + 1);
    page.findings.push_back(std::move(json));
  }
  if (!page.findings.empty()) spend_the_rest(page, findings.subspan(first), std::min(room, most_extra_bytes));
  page.next = std::move(next);
  return page;
}

FindingsPage page_of_everything(std::span<const Finding> findings, Cursor next, std::size_t room) {
  constexpr std::size_t list_names_bytes = 40;
  // So that one place always fits, though JSON may double its path.
  const std::size_t longest_path = std::max(path_bytes, room / 8);
  FindingsPage page;
  for (; next.finding < findings.size(); ++next.finding, next.detail = 0) {
    const Finding& finding = findings[next.finding];
    std::vector<Detail> details = details_of(finding, part_bytes, next.detail, room, longest_path);
    Excerpt part{.more_functions = finding.more_functions,
                 .more_hunks = finding.more_hunks,
                 .more_places = finding.more_places};
    std::size_t size = finding_json(finding, part).text().size() + list_names_bytes;
    for (Detail& detail : details) {
      size += detail.json.text().size() + 1;
      if (size > room && !(page.findings.empty() && part.details.empty())) break;
      part.details.push_back(std::move(detail));
      ++next.detail;
    }
    if (size > room && part.details.empty() && !page.findings.empty()) break;
    page.findings.push_back(finding_json(finding, part));
    room -= std::min(room, size);
    if (part.details.size() < details.size()) break;
  }
  page.next = std::move(next);
  return page;
}

// A file is counted once, under the first kind of noise in it.
void write_folded(JsonWriter& out, const Explanation& explanation, const AnswerRequest& request) {
  std::map<content::Noise, std::uint64_t> groups;
  for (const ChangedEntry& entry : explanation.entries) {
    if (!entry.noise.empty()) ++groups[*entry.noise.begin()];
  }
  out.begin_array();
  for (const auto& [noise, count] : groups) {
    out.begin_object().field("description", description_of(noise)).field("files", count);
    out.field("kind", name_of(noise));
    if (request.lists_folded_hunks && !explanation.folded.empty()) {
      write_details(out.key("quoted"), excerpt_of(explanation.folded.front(), part_bytes).details);
    }
    out.end_object();
  }
  out.end_array();
}

void write_totals(JsonWriter& out, const Explanation& explanation) {
  const auto& entries = explanation.entries;
  const auto count_entries = [&](std::string_view change) {
    return std::count_if(entries.begin(), entries.end(),
                         [&](const ChangedEntry& entry) { return entry.change == change; });
  };
  out.begin_object().field("added", count_entries("added")).field("changed", count_entries("changed"));
  out.field("findings", explanation.findings.size());
  out.field("folded",
            std::count_if(entries.begin(), entries.end(), [](auto& entry) { return !entry.noise.empty(); }));
  write_levels(out.key("levels"), explanation.findings);
  out.field("moved", count_entries("moved")).field("not_examined", explanation.not_examined);
  out.field("removed", count_entries("removed")).field("unchanged", explanation.unchanged);
  out.field("unknown", count_entries("unknown")).end_object();
}

void write_advisories(JsonWriter& out, std::span<const std::string> advisories) {
  const std::size_t listed = std::min(advisories.size(), listed_advisories);
  out.begin_object();
  if (listed < advisories.size()) out.field("more", advisories.size() - listed);
  out.key("values").begin_array();
  for (const std::string& advisory : advisories.first(listed)) out.value(inert(advisory, 32));
  out.end_array().end_object();
}

void write_side(JsonWriter& out, const PackageSide& side, const std::string& version) {
  out.begin_object().field("manifest_id", side.manifest_id).field("name", inert(side.name, 100));
  if (!version.empty()) out.field("version", inert(version, 70));
  out.end_object();
}

CanonicalJson answer_json(const Explanation& explanation, const AnswerRequest& request,
                          const FindingsPage& page) {
  JsonWriter out;
  out.begin_object();
  if (!explanation.advisories.empty()) write_advisories(out.key("advisories"), explanation.advisories);
  out.key("findings").begin_array();
  for (const CanonicalJson& finding : page.findings) out.value(finding);
  write_folded(out.end_array().key("folded"), explanation, request);
  write_side(out.key("left"), request.left, explanation.old_version);
  out.field("limitations", std::span(request.limitations));
  const bool has_more = page.next.finding < explanation.findings.size();
  out.field("next_cursor", has_more ? std::optional(page.next.text()) : std::nullopt);
  out.field("offset", request.start.finding);
  if (!explanation.components.empty() && request.start.finding == 0 && request.start.detail == 0)
    write_component_changes(out.key("components"), explanation.components, request.max_bytes / 6);
  if (!explanation.package_name.empty()) out.field("package", inert(explanation.package_name, 100));
  write_side(out.key("right"), request.right, explanation.new_version);
  out.field("status", explanation.status());
  write_totals(out.key("totals"), explanation);
  return out.field("untrusted", untrusted_notice).end_object().finish();
}

}  // namespace

std::optional<Cursor> Cursor::parse(std::string_view text) {
  const std::size_t dash = text.find('-');
  if (dash == text.npos) return std::nullopt;
  Cursor cursor{.question = std::string(text.substr(0, dash))};
  const char* end = text.data() + text.size();
  const char* rest = std::from_chars(text.data() + dash + 1, end, cursor.finding).ptr;
  if (rest != end) std::from_chars(rest + 1, end, cursor.detail);
  return cursor.text() == text ? std::optional(cursor) : std::nullopt;
}

std::string Cursor::text() const {
  return detail == 0 ? fmt::format("{}-{}", question, finding)
                     : fmt::format("{}-{}.{}", question, finding, detail);
}

FindingsPage page_of(std::span<const Finding> findings, const Cursor& start, Depth depth, std::size_t room) {
  return (depth == Depth::excerpts ? page_of_excerpts : page_of_everything)(findings, start, room);
}

CanonicalJson whole_finding(const Finding& finding) {
  constexpr std::size_t unpaged_bytes = 1 << 20;
  return finding_json(finding, {.details = details_of(finding, unpaged_bytes),
                                .more_functions = finding.more_functions,
                                .more_hunks = finding.more_hunks,
                                .more_places = finding.more_places});
}

void write_levels(JsonWriter& out, std::span<const Finding> findings) {
  out.begin_object();
  for (const Level level : {Level::critical, Level::high, Level::low, Level::medium})
    out.field(name_of(level), std::ranges::count(findings, level, &Finding::level));
  out.end_object();
}

void write_parameter(JsonWriter& out, const std::string& name, std::string_view text) {
  if (JsonWriter().value(text).finish().text().size() <= 2 * path_bytes) {
    out.field(name, text);
  } else {
    out.field(name, inert(text, path_bytes)).field(name + "_sha256", sha256(text).hex());
  }
}

CanonicalJson write_answer(const Explanation& explanation, const AnswerRequest& request) {
  const std::size_t frame = answer_json(explanation, request, {}).text().size() + cursor_bytes;
  const std::size_t room = request.max_bytes - std::min(frame, request.max_bytes);
  return answer_json(explanation, request, page_of(explanation.findings, request.start, request.depth, room));
}

CanonicalJson write_report(const Explanation& explanation) {
  JsonWriter out;
  out.begin_object().key("entries").begin_array();
  for (const ChangedEntry& entry : explanation.entries) {
    out.begin_object().field("change", entry.change).key("noise").begin_array();
    for (const content::Noise noise : entry.noise) out.value(name_of(noise));
    out.end_array();
    if (!entry.old_path.empty()) out.field("old_path", inert(entry.old_path, path_bytes));
    out.field("path", inert(entry.path, path_bytes)).field("size", entry.size).end_object();
  }
  out.end_array().key("findings").begin_array();
  for (const Finding& finding : explanation.findings) out.value(whole_finding(finding));
  write_component_changes(out.end_array().key("components"), explanation.components, SIZE_MAX);
  return out.end_object().finish();
}

}  // namespace rea::explain
