#include "workers/session/review/review_package.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/session/catalog/both_sides.h"
#include "workers/session/catalog/session.h"
#include "workers/session/diff/answer.h"
#include "workers/session/diff/images/findings.h"
#include "workers/session/diff/paths.h"
#include "workers/session/diff/quoting.h"
#include "workers/session/review/image_review.h"
#include "workers/session/review/reader.h"

namespace rea::review {
namespace {

using explain::Cursor;
using explain::Finding;
using explain::inert;
using explain::Kind;

// Not a finding's, but asked for like one.
constexpr std::string_view components_kind = "components";

// So that turning a page does not read everything again.
struct LastReview {
  std::mutex mutex;
  Digest question;
  std::shared_ptr<const Review> review;
};

bool is_unknown(const Finding& finding) {
  return finding.kind == Kind::not_examined || finding.kind == Kind::sandbox_violation;
}

std::uint64_t count_unexamined(std::span<const Finding> findings) {
  std::set<std::string_view> paths;
  for (const Finding& finding : findings) {
    if (!is_unknown(finding)) continue;
    if (finding.places.empty()) paths.insert(finding.path);
    for (const explain::Place& place : finding.places) paths.insert(place.path);
  }
  return paths.size();
}

// Its lists are whole if they fit in `room`.
void write_about(JsonWriter& out, const About& about, std::size_t room) {
  constexpr std::size_t excerpt_bytes = 1200;
  const content::Identity& identity = about.identity;
  out.begin_object();
  for (const auto& [key, value] : {std::pair("description", &identity.description),
                                   {"ecosystem", &identity.ecosystem},
                                   {"license", &identity.license},
                                   {"name", &identity.name},
                                   {"version", &identity.version}}) {
    if (!value->empty()) out.field(key, inert(*value, value == &identity.description ? 200 : 80));
  }
  const Finding lists{.facts = about.facts};
  const std::vector<explain::Detail> whole = explain::details_of(lists, 1 << 20, 0, room);
  std::size_t bytes = 0;
  for (const explain::Detail& detail : whole) bytes += detail.json.text().size();
  explain::write_details(out.key("quoted"),
                         bytes <= room ? whole : explain::excerpt_of(lists, excerpt_bytes).details);
  out.end_object();
}

class PackageReview {
 public:
  PackageReview(const Call& call, PackageRoot root, const Inquiry& inquiry)
      : call_(call), inquiry_(inquiry), package_{root, inquiry.options}, name_(file_name(root.path())) {
    if (inquiry.kind && !lists_components()) check_kind(*inquiry.kind);
    package_.scan(call, name_);
    path_ = resolve(explain::tidy_path(inquiry.path ? std::string_view(*inquiry.path) : ""));
    question_ = sha256(package_.manifest_id + name_ + '\0' + path_);
  }

  Reviewed run() && {
    const Cursor start = starting_cursor();
    const std::shared_ptr<const Review> review = recalled_or_new();
    std::vector<Finding> chosen;
    if (inquiry_.kind) {
      std::ranges::copy_if(review->findings, std::back_inserter(chosen),
                           [&](const Finding& finding) { return name_of(finding.kind) == *inquiry_.kind; });
    }
    const std::span<const Finding> findings = inquiry_.kind ? chosen : review->findings;
    const std::size_t listed = lists_components() ? review->components.list.size() : findings.size();
    if (inquiry_.cursor && start.finding >= listed) throw stale_cursor();

    Reviewed result{.inventory = package_.inventory, .evidence = evidence_of(*review, findings, start)};
    const std::span<const Finding> gated = lists_components() ? review->findings : findings;
    if (!gated.empty()) result.highest_level = gated.front().level();
    if (inquiry_.wants_report) {
      JsonWriter out;
      out.begin_object().key("findings").begin_array();
      for (const Finding& finding : findings) out.value(explain::whole_finding(finding));
      explain::write_components(out.end_array().key("components"), review->components, 0, SIZE_MAX);
      if (package_.inventory->subject->format != "directory")
        out.field("sha256", package_.inventory->subject->sha256);
      result.report = out.end_object().finish();
    }
    return result;
  }

 private:
  [[nodiscard]] bool lists_components() const { return inquiry_.kind == components_kind; }

  static Failure stale_cursor() {
    return {ErrorCode::invalid_request, "The cursor is not one that this review gave.",
            "Pass next_cursor with the same package, path and kind, or start again without it."};
  }

  static void check_kind(const std::string& kind) {
    std::vector<std::string> known = explain::all_kind_names();
    known.emplace_back(components_kind);
    if (std::ranges::count(known, kind) > 0) return;
    const std::optional<std::string> near = near_miss(kind, known);
    throw Failure(ErrorCode::invalid_request, fmt::format("No finding is of the kind {}.", quote(kind)),
                  near ? fmt::format("Did you mean {}?", quote(*near))
                       : fmt::format("Give a finding's kind, such as {}.", join(kind_names())));
  }

  // The path as the package spells it. The end of a file's or a folder's will do.
  [[nodiscard]] std::string resolve(std::string_view typed) const {
    const auto is_selected = [&](const ScannedEntry& entry) {
      return explain::lies_under(entry.path, typed);
    };
    if (typed.empty() || explain::is_image_record(package_, typed) ||
        std::ranges::any_of(package_.entries, is_selected))
      return std::string(typed);
    std::set<std::string_view> paths;
    for (const ScannedEntry& entry : package_.entries) {
      for (std::string_view path = entry.path; !path.empty() && paths.insert(path).second;)
        path = folder_of(path);
    }
    return explain::path_ending_in(typed, std::vector<std::string>(paths.begin(), paths.end()),
                                   "The package has no");
  }

  [[nodiscard]] bool shows_every_place() const {
    const auto is_that_file = [&](const ScannedEntry& entry) {
      return entry.path == path_ && entry.kind != EntryKind::directory &&
             (!entry.expanded || entry.magic != Magic::none);
    };
    return inquiry_.wants_every_place || inquiry_.kind || explain::is_image_record(package_, path_) ||
           std::ranges::any_of(package_.entries, is_that_file);
  }

  [[nodiscard]] Cursor starting_cursor() const {
    const std::string question = sha256(question_.hex() + inquiry_.kind.value_or("")).hex().substr(0, 8);
    if (!inquiry_.cursor) return {question};
    const std::optional<Cursor> cursor = Cursor::parse(*inquiry_.cursor);
    if (!cursor || cursor->question != question) throw stale_cursor();
    return *cursor;
  }

  std::shared_ptr<const Review> recalled_or_new() {
    const auto last = call_.session().state<LastReview>();
    if (inquiry_.cursor) {
      const std::scoped_lock lock(last->mutex);
      if (last->review && last->question == question_) return last->review;
    }
    auto review = std::make_shared<const Review>(examine());
    const std::scoped_lock lock(last->mutex);
    last->question = question_;
    return last->review = review;
  }

  Review examine() {
    std::vector<Finding> gaps = package_.gaps();
    const explain::Contents contents(call_, package_);
    const std::vector<ReviewedFile> files = read_files(call_, package_, contents, path_, gaps);
    Review review{.about = about(files)};
    std::vector<const ScannedEntry*> entries;
    for (const ReviewedFile& file : files)
      if (!file.is_only_context) entries.push_back(&file.entry());
    on_both_sides(call_, [&](const Call& part, std::size_t lane) {
      if (lane == 0) {
        if ((package_.image && path_.empty()) || explain::is_image_record(package_, path_)) {
          describe_image(review.about, package_);
          for (Finding& finding : image_findings(package_))
            if (explain::lies_under(finding.path, path_)) gaps.push_back(std::move(finding));
        }
        review.findings = findings_of(files, review.about.identity.name, std::move(gaps));
        if (package_.image) group_by_package(review.findings, package_);
      } else {
        explain::ContentWorker worker(part.session().supervisor(), part.cancellation());
        review.components = explain::list_components(worker, package_, contents, entries);
      }
    });
    review.not_examined = count_unexamined(review.findings);
    for (const ReviewedFile& file : files) {
      const ScannedEntry& entry = file.entry();
      if (file.is_only_context || entry.kind == EntryKind::directory || entry.outside_members ||
          (entry.expanded && entry.magic == Magic::none))
        continue;
      ++review.files;
      review.bytes += entry.size;
    }
    return review;
  }

  [[nodiscard]] CanonicalJson parameters() const {
    JsonWriter out;
    out.begin_object().field("manifest_id", package_.manifest_id).field("max_bytes", inquiry_.max_bytes);
    if (inquiry_.wants_every_place) out.field("all", true);
    if (inquiry_.cursor) out.field("cursor", *inquiry_.cursor);
    if (inquiry_.kind) out.field("kind", *inquiry_.kind);
    if (!path_.empty()) explain::write_parameter(out, "path", path_);
    return out.end_object().finish();
  }

  [[nodiscard]] CanonicalJson answer(const Review& review, std::span<const Finding> findings,
                                     const Cursor& start, const explain::FindingsPage& page) const {
    JsonWriter out;
    const bool asks_for_settings = package_.image && path_ == image_path::config;
    const std::size_t room = inquiry_.wants_every_place ? SIZE_MAX
                             : asks_for_settings        ? inquiry_.max_bytes / 2
                                                        : 0;
    write_about(out.begin_object().key("about"), review.about, room);
    out.key("findings").begin_array();
    for (const CanonicalJson& finding : page.findings) out.value(finding);
    out.end_array().field("manifest_id", package_.manifest_id).field("name", inert(name_, 100));
    Cursor next = page.next;
    bool has_more = next.finding < findings.size();
    if (lists_components()) {
      // The rest of the record is small, and its size does not depend on the package.
      constexpr std::size_t rest_bytes = 3000;
      next = {start.question,
              explain::write_components(
                  out.key("components"), review.components, start.finding,
                  inquiry_.max_bytes - std::min(out.size() + rest_bytes, inquiry_.max_bytes))};
      has_more = next.finding < review.components.list.size();
    } else if (!inquiry_.kind && !inquiry_.cursor) {
      explain::write_components(out.key("components"), review.components, 0, inquiry_.max_bytes / 8);
    }
    out.field("next_cursor", has_more ? std::optional(next.text()) : std::nullopt);
    const bool is_altered = std::ranges::count(review.findings, Kind::contradiction, &Finding::kind) > 0;
    out.field("offset", lists_components() ? 0 : start.finding)
        .field("status", is_altered                ? "contradiction"
                         : review.not_examined > 0 ? "unknown"
                                                   : "reviewed");
    out.key("totals").begin_object().field("bytes", review.bytes).field("files", review.files);
    explain::write_levels(out.field("findings", findings.size()).key("levels"), findings);
    out.field("not_examined", review.not_examined).end_object();
    return out.field("untrusted", explain::untrusted_notice).end_object().finish();
  }

  [[nodiscard]] EvidencePtr evidence_of(const Review& review, std::span<const Finding> findings,
                                        const Cursor& start) const {
    EvidenceDraft draft{
        .provider = {"rea-package-reviewer", "REA package reviewer", "1"},
        .predicate_type = "rea.package-review/v1",
        .operation = "review_package",
        .parameters = parameters(),
        .normalized_result = answer(review, findings, start, {}),
        .confidence = Confidence::derived,
        .authority = EvidenceAuthority::analyst_inference,
        .limitations =
            {"Findings are static signs in reading order, not verdicts; code can hide what it does.",
             "Not examined: dependencies that are not bundled, documents and data that nothing runs."},
        .evidence_links = {package_.inventory->id}};
    const std::size_t frame = seal(draft)->json_size() + explain::cursor_bytes;
    const explain::Depth depth = shows_every_place() ? explain::Depth::everything : explain::Depth::excerpts;
    draft.normalized_result = answer(
        review, findings, start,
        explain::page_of(findings, start, depth, inquiry_.max_bytes - std::min(frame, inquiry_.max_bytes)));
    return seal(std::move(draft));
  }

  const Call& call_;
  const Inquiry& inquiry_;
  explain::Package package_;
  std::string name_;
  std::string path_;
  Digest question_;
};

}  // namespace

Reviewed review_package(const Call& call, PackageRoot root, const Inquiry& inquiry) {
  return PackageReview(call, root, inquiry).run();
}

}  // namespace rea::review
