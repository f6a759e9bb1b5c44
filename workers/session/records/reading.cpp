// Reading stored Evidence again: as resources, and through read_evidence for clients without them.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/session/catalog/call.h"
#include "workers/session/catalog/paging.h"
#include "workers/session/catalog/session.h"
#include "workers/session/catalog/summary.h"
#include "workers/session/evidence/ledger.h"
#include "workers/session/json/json_view.h"

namespace rea {
namespace {

// What read_evidence returns at once to a caller that gives a limit.
constexpr std::size_t max_value_bytes = std::size_t{256} << 10;

// A section resource is a string inside a message of at most 10 MiB.
constexpr std::size_t max_section_bytes = std::size_t{9} << 20;

// The sections that gather several members of a capture, each list in key order.
const std::map<std::string, std::vector<std::string_view>, std::less<>>& gathered_sections() {
  static const std::map<std::string, std::vector<std::string_view>, std::less<>> sections{
      {"filesystem",
       {"file_accesses", "files_after", "files_before", "filesystem_checkpoints", "filesystem_effects",
        "private_files"}},
      {"process", {"cleanup", "exit", "process_samples", "settlement"}},
      {"protocol", {"protocol_events", "shim_events"}},
      {"terminal", {"frames", "interaction_events", "rendered_frames"}}};
  return sections;
}

std::optional<CanonicalJson> section_of(const Evidence& record, std::string_view section) {
  if (section == "result") return record.normalized_result;
  if (const auto member = JsonView(record.normalized_result).find(section)) return member->copy();
  const auto gathered = gathered_sections().find(section);
  if (gathered == gathered_sections().end()) return std::nullopt;
  JsonWriter out;
  out.begin_object();
  for (const std::string_view key : gathered->second) {
    if (const auto member = JsonView(record.normalized_result).find(key)) out.field(key, *member);
  }
  CanonicalJson value = out.end_object().finish();
  return JsonView(value).members().empty() ? std::nullopt : std::optional(std::move(value));
}

std::vector<std::string> section_names(const Evidence& record) {
  std::vector<std::string> names{"result"};
  const JsonView result = record.normalized_result;
  if (!result.is_object()) return names;
  for (const JsonView& member : result.members()) names.push_back(printable(member.key()));
  for (const auto& [name, keys] : gathered_sections()) {
    if (!result.find(name) && section_of(record, name)) names.push_back(name);
  }
  return names;
}

// All but `value`, which comes last.
void begin_section(JsonWriter& out, const Evidence& record, std::string_view section,
                   std::size_t room = max_section_bytes) {
  out.begin_object()
      .field("authority", name_of(record.authority))
      .field("confidence", name_of(record.confidence))
      .field("evidence_id", record.id)
      .field("limitations", abridged(JsonWriter().value(record.limitations).finish(), room / 4))
      .field("operation", record.operation)
      .field("provider", record.provider)
      .field("section", section);
}

std::optional<JsonView> child_of(const JsonView& parent, const std::string& step) {
  if (!parent.is_array()) return parent.find(step);
  std::size_t index = 0;
  for (const JsonView& element : parent.elements()) {
    if (std::to_string(index++) == step) return element;
  }
  return std::nullopt;
}

JsonView descend(JsonView value, const std::vector<std::string>& path) {
  for (const std::string& step : path) {
    const std::optional<JsonView> child = child_of(value, step);
    if (!child) {
      throw Failure(ErrorCode::invalid_request,
                    fmt::format("The section has nothing at {} in `path`.", quote(step)),
                    "Read it with a shorter `path` to see what it holds.")
          .with("field", std::string("path"));
    }
    value = *child;
  }
  return value;
}

void write_omission(JsonWriter& out, const JsonView& value) {
  out.begin_object().field("omitted_bytes", value.text().size()).end_object();
}

// The page ends early where it would grow too large; `limit` then says how many items it has.
void write_list(JsonWriter& out, const JsonView& list, Page page, std::size_t room) {
  std::vector<JsonView> items;
  for (const JsonView& item : list.elements()) items.push_back(item);
  std::size_t bytes = 0;
  for (std::uint64_t index = page.begin(items.size()); index < page.end(items.size()); ++index) {
    bytes += items[index].text().size() + 1;
    if (bytes > room) page.limit = std::max<std::uint64_t>(index - page.offset, 1);
  }
  write_page(out, page, items.size(), [&](std::uint64_t index) {
    if (items[index].text().size() > room) return write_omission(out, items[index]);
    out.value(items[index]);
  });
}

// In pieces, so that it pages as a list does.
CanonicalJson pieces_of(std::string_view text) {
  constexpr std::size_t piece_bytes = 4096;
  constexpr std::size_t longest_escaped_piece = 3 * piece_bytes;
  JsonWriter out;
  out.begin_array();
  while (!text.empty()) {
    std::string_view piece = utf8_prefix(text, piece_bytes);
    if (JsonWriter().value(piece).size() > longest_escaped_piece) piece = utf8_prefix(text, piece_bytes / 2);
    out.value(piece);
    text.remove_prefix(piece.size());
  }
  return out.end_array().finish();
}

CanonicalJson keys_of(const JsonView& object) {
  JsonWriter out;
  out.begin_array();
  for (const JsonView& member : object.members()) out.value(member.key());
  return out.end_array().finish();
}

CanonicalJson outline_of(const JsonView& object, std::size_t small_member_bytes) {
  JsonWriter out;
  out.begin_object();
  for (const JsonView& member : object.members()) {
    out.key(member.key());
    if (member.text().size() > small_member_bytes) {
      write_omission(out, member);
    } else {
      out.value(member);
    }
  }
  return out.end_object().finish();
}

void write_bounded(JsonWriter& out, const JsonView& value, Page page, std::size_t room = max_value_bytes) {
  if (value.is_array()) return write_list(out, value, page, room);
  if (value.text().size() <= room) {
    out.value(value);
    return;
  }
  if (value.is_string()) return write_list(out, pieces_of(value.string()), page, room);
  for (const std::size_t small_member_bytes : {4096U, 512U, 64U}) {
    const CanonicalJson outline = outline_of(value, small_member_bytes);
    if (outline.text().size() > room) continue;
    out.value(outline);
    return;
  }
  write_list(out, keys_of(value), page, room);
}

std::size_t size_as_string(std::string_view json) {
  return json.size() +
         static_cast<std::size_t>(std::ranges::count_if(json, [](char c) { return c == '"' || c == '\\'; }));
}

Outcome read_section(Call& call) {
  const EvidencePtr record = call.session().ledger().get(call.arguments().text("evidence_id"));
  const std::string& name = call.arguments().text("section");
  std::optional<CanonicalJson> section = section_of(*record, name);
  if (!section && name == "record") section = record->json();
  if (!section) {
    throw Failure(ErrorCode::invalid_request,
                  fmt::format("Evidence {} has no section {}.", record->id, quote(name)),
                  fmt::format("Use one of: record, {}.", join(section_names(*record), ", ")))
        .with("field", std::string("section"));
  }
  JsonWriter out;
  begin_section(out, *record, name, call.room().value_or(max_section_bytes));
  const std::size_t room =
      call.room() ? *call.room() - std::min(out.size(), *call.room() / 3) : max_value_bytes;
  write_bounded(out.key("value"), descend(*section, call.arguments().texts("path")),
                page_of(call.arguments()), room);
  return Outcome::of(out.end_object().finish());
}

std::optional<CanonicalJson> record_resource(Session& session, const Resource::Variables& variables) {
  const EvidencePtr record = session.ledger().find(variables.at("evidenceId"));
  return record ? std::optional(record->json()) : std::nullopt;
}

std::optional<CanonicalJson> section_resource(Session& session, const Resource::Variables& variables) {
  const EvidencePtr record = session.ledger().find(variables.at("evidenceId"));
  const auto section = record ? section_of(*record, variables.at("section")) : std::nullopt;
  if (!section) return std::nullopt;
  JsonWriter out;
  begin_section(out, *record, variables.at("section"));
  if (size_as_string(section->text()) <= max_section_bytes)
    return out.field("value", *section).end_object().finish();
  out.field("truncated",
            "The section is too large to return whole. Page through the rest with read_evidence.");
  write_bounded(out.key("value"), *section, {});
  return out.end_object().finish();
}

std::vector<ResourceLink> record_links(Session& session) {
  std::vector<ResourceLink> links;
  for (const auto& [id, operation] : session.ledger().list()) {
    links.push_back(
        {.uri = "rea://evidence/" + id, .name = id, .description = "Evidence from " + printable(operation)});
  }
  return links;
}

Completer ids_from(std::string_view operation_prefix) {
  return [operation_prefix](Session& session) {
    std::vector<std::string> ids;
    for (const auto& [id, operation] : session.ledger().list()) {
      if (operation.starts_with(operation_prefix)) ids.push_back(id);
    }
    return ids;
  };
}

}  // namespace

void add_evidence_reading(Catalog& catalog) {
  catalog.operations.push_back(
      {.name = "read_evidence",
       .description =
           "Read part of an Evidence record of this session again, without rerunning its tool. A list or "
           "long text comes back as a page. A part too large is shown as {omitted_bytes}: add its key or "
           "index to `path`.",
       .annotations = {.read_only = true},
       .in_core_toolset = true,
       .input = with_paging(
           {Field::text("evidence_id").required(),
            Field::text("section",
                        "result, record, a key of the result, or a capture's terminal, filesystem, process "
                        "or protocol.")
                .or_default("result"),
            Field::list("path", Field::text("step"), "Keys and indexes within the section.").between(0, 64)},
           500),
       .pages = {PagedList()},
       .returns_evidence = false,
       .handler = read_section});
  catalog.resources.push_back({.name = "session-evidence",
                               .uri_template = "rea://evidence/{evidenceId}",
                               .description = "A whole Evidence record of this session.",
                               .read = record_resource,
                               .instances = record_links});
  catalog.resources.push_back({.name = "evidence-section",
                               .uri_template = "rea://evidence/{evidenceId}/section/{section}",
                               .description = "One part of a record's result, with where it came from.",
                               .read = section_resource});
  catalog.completers["evidenceId"] = catalog.completers["evidence_id"] = ids_from("");
  catalog.completers["comparison_evidence_id"] = ids_from("compare_");
  catalog.completers["capture_evidence_id"] = catalog.completers["prior_capture_evidence_id"] =
      ids_from("capture_process_scenario");
  catalog.completers["section"] = [](Session& /*session*/) {
    return std::vector<std::string>{"result",   "terminal", "filesystem",  "process",
                                    "protocol", "nodes",    "occurrences", "edges"};
  };
}

}  // namespace rea
