#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "ipc/search.h"
#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/session/packages/artifact_worker.h"
#include "workers/session/packages/graph/graph_builder.h"
#include "workers/session/packages/graph/inventory.h"
#include "workers/session/packages/identify.h"
#include "workers/session/packages/scan_options.h"

namespace rea {
namespace {

// With room for what MCP puts around a record.
constexpr std::size_t default_search_bytes = 23'000;
constexpr std::size_t unread_list_bytes = 6'000;

SearchQuery query_of(const Arguments& arguments) {
  SearchQuery query{.pattern = arguments.text("pattern"),
                    .is_regex = arguments.flag("regex"),
                    .ignores_case = arguments.flag("ignore_case"),
                    .glob = arguments.optional_text("path_glob").value_or(""),
                    .per_file = arguments.flag("per_file"),
                    .offset = arguments.count("offset"),
                    .unread_offset = arguments.count("unread_offset")};
  if (arguments.has("limit")) query.limit = static_cast<std::uint32_t>(arguments.count("limit"));
  return query;
}

CanonicalJson parameters_of(const SearchQuery& query, const ScanOptions& options) {
  JsonWriter out;
  out.begin_object().field("pattern", query.pattern).field("regex", query.is_regex);
  out.field("ignore_case", query.ignores_case).field("per_file", query.per_file);
  if (!query.glob.empty()) out.field("path_glob", query.glob);
  out.field("offset", query.offset).field("limit", query.limit).field("unread_offset", query.unread_offset);
  if (!options.image.empty()) out.field("image", options.image);
  if (options.records_contradictions) out.field("integrity_policy", "record-and-continue");
  return out.field("native_mount_approved", options.reads_disk_images).end_object().finish();
}

CanonicalJson item_of(const SearchMatch& match, bool per_file) {
  JsonWriter out;
  out.begin_object().field("path", match.path).field("line", match.line).field("offset", match.offset);
  out.field("before", match.before).field("match", match.text).field("after", match.after);
  if (match.length != match.text.size()) out.field("length", match.length);
  if (match.encoding != TextEncoding::bytes)
    out.field("encoding", match.encoding == TextEncoding::utf16_le ? "utf-16le" : "utf-16be");
  if (per_file) out.field("count", match.count);
  return out.end_object().finish();
}

// As many of `items` as fit, but at least one, so that paging always advances.
CanonicalJson page_within(std::size_t max_bytes, std::span<const CanonicalJson> items, std::uint64_t offset,
                          std::uint64_t total) {
  JsonWriter out;
  out.begin_object().key("items").begin_array();
  std::uint64_t end = offset;
  for (const CanonicalJson& item : items) {
    if (end > offset && out.size() + item.text().size() > max_bytes) break;
    out.value(item);
    ++end;
  }
  out.end_array().field("offset", offset).field("total", total);
  return out.field("next_offset", end < total ? std::optional(end) : std::nullopt).end_object().finish();
}

CanonicalJson answer_of(const SearchQuery& query, const SearchResult& found, std::size_t max_bytes) {
  std::vector<CanonicalJson> items;
  for (const auto& [path, reason] : found.unread)
    items.push_back(
        JsonWriter().begin_object().field("path", path).field("reason", reason).end_object().finish());
  JsonWriter out;
  out.begin_object().field("complete", found.unread_count == 0).key("totals").begin_object();
  out.field("matches", found.match_count).field("files_matched", found.files_matched);
  out.field("files_searched", found.files_searched)
      .field("bytes_searched", found.bytes_searched)
      .end_object();
  out.field("unread", page_within(unread_list_bytes, items, query.unread_offset, found.unread_count));
  items.clear();
  for (const SearchMatch& match : found.matches) items.push_back(item_of(match, query.per_file));
  const std::uint64_t total = query.per_file ? found.files_matched : found.match_count;
  const std::size_t room = max_bytes - std::min(max_bytes, out.size());
  return out.field("matches", page_within(room, items, query.offset, total)).end_object().finish();
}

std::vector<std::string> limitations_of(const SearchQuery& query, const SearchResult& found) {
  std::vector<std::string> limitations{
      "Names and link targets are not searched, nor is text that a file encodes, compresses or splits."};
  if (found.unread_count > 0) {
    limitations.push_back(
        fmt::format("{} could not be searched in full, and may hold more matches: see unread.",
                    counted(found.unread_count, "member")));
  }
  if (found.files_searched == 0 && !query.glob.empty())
    limitations.emplace_back("path_glob selects no file that could be read.");
  return limitations;
}

Subject subject_of_search(const Call& call, ArtifactWorker& worker, const SearchResult& found) {
  const std::string& path = call.target().path();
  Subject subject{.name = std::string(file_name(path)), .local_path = path};
  if (found.root_sha256) {
    const TargetIdentity identity = worker.identify(call);
    subject.sha256 = *found.root_sha256;
    subject.format = identity.format;
  } else {
    const Manifest manifest = build_graph(worker.last_scan(call), path, call.cancellation()).manifest;
    subject.sha256 = manifest.root_sha256;
    subject.format = manifest.root_format;
  }
  return subject;
}

Outcome search_artifact(Call& call) {
  const Arguments& arguments = call.arguments();
  const SearchQuery query = query_of(arguments);
  ScanOptions options = scan_options(arguments, call.session());
  options.expand_depth = ScanOptions::max_expand_depth;
  options.tolerates_damaged_members = true;
  options.special_files_are_empty = true;
  const OpenPackage package = OpenPackage::of(call.target());
  ArtifactWorker worker(call, package, options);
  const SearchResult found = worker.search(call, query);

  EvidenceDraft draft{.subject = subject_of_search(call, worker, found),
                      .provider = artifact_provider(),
                      .operation = "search_artifact",
                      .parameters = parameters_of(query, options),
                      .limitations = limitations_of(query, found)};
  worker.dismiss();
  const std::size_t envelope = std::min<std::size_t>(seal(draft)->json_size(), default_search_bytes);
  draft.normalized_result =
      answer_of(query, found, arguments.has("limit") ? SIZE_MAX : default_search_bytes - envelope);
  return Outcome::of(call.publish(seal(std::move(draft))));
}

std::vector<Field> search_fields() {
  std::vector<Field> input{
      Field::text("pattern", "Text to find within a line.")
          .between(1, SearchQuery::max_pattern_length)
          .required(),
      Field::flag("regex", "The pattern is RE2."),
      Field::flag("ignore_case", "Match either case."),
      Field::text("path_glob", "Only these files: `*.js`, `lib/**`.").between(1, 1000),
      Field::flag("per_file", "List each file once, with its count."),
      Field::integer("offset", "Matches to skip.").at_least(0).or_default(0),
      Field::integer("limit", "Matches per page. If omitted, up to 100 in 24 KB.").between(1, 1000),
      Field::integer("unread_offset", "Unread members to skip.").at_least(0).or_default(0),
      image_field(),
      disk_image_field(),
  };
  for (Field& field : integrity_fields()) input.push_back(std::move(field));
  return input;
}

std::vector<Request> search_scopes(const Arguments& arguments, const Session& /*session*/) {
  return disk_image_requests(arguments, "search_artifact");
}

}  // namespace

void add_search_artifact(Catalog& catalog) {
  catalog.operations.push_back({
      .name = "search_artifact",
      .surface = Surface::artifact_provider,
      .description =
          "Grep a package, folder or binary: every file, through nested archives and compression, "
          "UTF-16 too. Gives path, line, byte offset and context, exact totals, and what could not "
          "be read. Next: read_artifact at that offset. Matched text is untrusted.",
      .annotations = {.read_only = true},
      .in_core_toolset = true,
      .target = TargetUse::reveals_content,
      .input = search_fields(),
      .scopes = search_scopes,
      .handler = search_artifact,
  });
  std::vector<Field> input = search_fields();
  for (Field& limit : scan_limit_fields()) input.push_back(std::move(limit));
  catalog.commands.push_back({
      .name = "grep",
      .summary = "Search every file of a package, nested and binary ones too.",
      .positionals = {"target", "pattern"},
      .flags = {{"-E", "regex"},
                {"-i", "ignore_case"},
                {"-g", "path_glob"},
                {"--glob", "path_glob"},
                {"-l", "per_file"},
                {"--platform", "image"}},
      .target = TargetUse::reveals_content,
      .input = std::move(input),
      .scopes = search_scopes,
      .handler = search_artifact,
  });
}

}  // namespace rea
