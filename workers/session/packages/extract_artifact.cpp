#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "ipc/path_glob.h"
#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "workers/session/broker/output.h"
#include "workers/session/catalog/fitting.h"
#include "workers/session/catalog/lack_of_grant.h"
#include "workers/session/catalog/summary.h"
#include "workers/session/packages/artifact_worker.h"
#include "workers/session/packages/graph/scan_members.h"
#include "workers/session/packages/graph_cache.h"
#include "workers/session/packages/scan_options.h"
#include "workers/session/packages/selection.h"

namespace rea {
namespace {

constexpr const char* output_alias = "$OUTPUT_ROOT";

struct PlannedFile {
  const Occurrence* occurrence;
  const ArtifactNode* node;

  void write(JsonWriter& out) const {
    out.begin_object()
        .key("artifact_id")
        .id("art_", node->id)
        .field("bytes_written", node->size)
        .field("created", true);
    out.field("relative_path", occurrence->path).field("sha256", node->sha256).end_object();
  }
};

using Plan = std::vector<PlannedFile>;

void check_request(const Call& call) {
  const Arguments& arguments = call.arguments();
  if (!arguments.has("occurrence_ids") && !arguments.has("path_globs")) {
    throw Failure(ErrorCode::invalid_request, "Nothing is selected for extraction.",
                  "Give occurrence ids, or path_globs (--glob); the glob `**` takes every file.");
  }
  // A client cannot know the server's working directory; a person at a terminal does.
  if (call.front_end().client && !arguments.text("output_root").starts_with('/')) {
    throw artifact_failure(ArtifactFault::path, "The output root is relative.",
                           "Give an absolute path that does not exist yet.");
  }
}

Plan plan_for(const Inventory& inventory, const Arguments& arguments) {
  // The list of paths travels to the worker in one message.
  constexpr std::uint64_t max_request_bytes = 48 << 20;
  constexpr std::uint64_t bytes_beside_path = 48;
  Plan plan;
  std::uint64_t total = 0;
  std::uint64_t request_bytes = 0;
  for (const Occurrence* file :
       select_files(*inventory.graph, arguments.texts("occurrence_ids"), arguments.texts("path_globs"))) {
    plan.push_back({file, inventory.graph->node_of(*file)});
    // Hard links cost a scan nothing, but each is written in full.
    if ((total += plan.back().node->size) > inventory.options.limits.max_total_bytes) {
      throw artifact_failure(ArtifactFault::limit,
                             fmt::format("The selected files hold more than the limit of {} bytes.",
                                         inventory.options.limits.max_total_bytes),
                             "Select fewer, or raise max_total_bytes (--max-total-bytes).");
    }
    if ((request_bytes += file->path.size() + bytes_beside_path) > max_request_bytes)
      throw artifact_failure(ArtifactFault::limit, "Too many files are selected for one extraction.",
                             "Extract them in parts.");
  }
  return plan;
}

void verify(const Plan& plan, const std::vector<FetchedEntry>& fetched, std::string_view step) {
  for (std::size_t index = 0; index < plan.size(); ++index) {
    const auto& [occurrence, node] = plan[index];
    const FetchedEntry& entry = fetched[index];
    if (!entry.unavailable.empty()) {
      throw artifact_failure(
          ArtifactFault::io,
          fmt::format("{} could not be {}. {}", quote(occurrence->path), step, entry.unavailable),
          "Try again once nothing is writing to the package or the output folder.");
    }
    if (entry.sha256 == node->sha256 && entry.full_size == node->size) continue;
    throw artifact_failure(ArtifactFault::integrity,
                           fmt::format("When {} was {}, it did not have the hash that the inventory gives.",
                                       quote(occurrence->path), step),
                           "Try again once nothing is writing to the package or the output folder.");
  }
}

void write_files(const Call& call, const ScanOptions& options, const Plan& plan, const OutputFolder& tree) {
  std::vector<WantedEntry> wanted;
  for (const PlannedFile& file : plan) wanted.push_back({.path = file.occurrence->path});
  const OpenPackage package = OpenPackage::of(call.target());
  verify(plan,
         ArtifactWorker(call, package, options, {.folder = tree.handle().number()})
             .fetch(call, wanted, options.limits.max_total_bytes),
         "extracted");
  tree.sync();

  // A second worker reads the files back: it has parsed nothing of the package, so its word is its own.
  for (WantedEntry& entry : wanted) entry.length = 0;
  const OpenPackage output{.name = "the output folder", .folder = tree.root().duplicate()};
  const Fd nothing = make_memory_file("rea-unused");
  ScanOptions as_written = options;
  as_written.image = ScanOptions::no_image;
  verify(plan, ArtifactWorker(call, output, as_written, {.batch = nothing.get()}).fetch(call, wanted, 0),
         "read back");
}

// Its id always covers the ids of the selected files, whether or not it lists them.
CanonicalJson extraction_manifest(const Inventory& inventory, const Plan& plan, bool lists_ids) {
  std::vector<std::string> ids;
  for (const PlannedFile& file : plan) ids.push_back("occ_" + file.occurrence->id.hex());
  std::sort(ids.begin(), ids.end());
  JsonWriter out;
  out.begin_object()
      .field("schema_version", 1)
      .field("source_manifest_id", inventory.graph->manifest.id_text());
  out.field("files_sha256", JsonWriter().value(plan).finish().digest())
      .field("output_root_alias", output_alias);
  const Digest id = JsonWriter(out).field("selected_occurrence_ids", ids).end_object().finish().digest();
  if (lists_ids) out.field("selected_occurrence_ids", ids);
  return out.key("extraction_id").id("aex_", id).end_object().finish();
}

CanonicalJson parameters_of(const Call& call, const ScanOptions& options, Page page) {
  const Arguments& arguments = call.arguments();
  const std::string& output_root = arguments.text("output_root");
  JsonWriter out;
  write_limit_members(out.begin_object(), options.limits);
  out.field("approved", true)
      .field("output_root", output_root.starts_with('/') ? output_root : call.permit().path());
  out.field("occurrence_ids", arguments.texts("occurrence_ids"))
      .field("path_globs", arguments.texts("path_globs"));
  out.field("offset", page.offset).field("limit", page.limit);
  if (!options.image.empty()) out.field("image", options.image);
  return out.field("expand_depth", options.expand_depth)
      .field("native_mount_approved", options.reads_disk_images)
      .end_object()
      .finish();
}

// What a glob would have taken, had it been readable or listed.
std::vector<std::string> omissions(const ArtifactGraph& graph, const std::vector<std::string>& patterns) {
  if (patterns.empty()) return {};
  const std::vector<PathGlob> globs(patterns.begin(), patterns.end());
  std::vector<const Occurrence*> unread;
  for (const Occurrence& entry : graph.occurrences) {
    if (entry.kind != EntryKind::file || entry.status == HashStatus::verified) continue;
    if (std::any_of(globs.begin(), globs.end(),
                    [&](const PathGlob& glob) { return glob.matches(entry.path); }))
      unread.push_back(&entry);
  }
  std::vector<std::string> sentences = graph.limitations;
  if (!unread.empty()) {
    sentences.push_back(fmt::format("{}{} matched but cannot be read; an inventory says why.",
                                    quote(unread.front()->path),
                                    unread.size() > 1 ? fmt::format(" and {} more", unread.size() - 1) : ""));
  }
  const auto is_passed_over = [&](const Occurrence& entry) {
    // The slices of a universal binary are written with it.
    return entry.kind == EntryKind::slice &&
           (entry.path.starts_with('[') || file_name(entry.path).starts_with('[')) &&
           std::ranges::none_of(patterns, [&](auto& pattern) { return names_slice(pattern, entry.path); }) &&
           std::ranges::any_of(globs, [&](const PathGlob& glob) { return glob.matches(entry.path); });
  };
  if (const auto outside = std::ranges::find_if(graph.occurrences, is_passed_over);
      outside != graph.occurrences.end())
    sentences.push_back(
        fmt::format("Bytes outside the members, such as {}, are written only when given by id, by exact path "
                    "or by a glob that begins with `\\[`.",
                    quote(outside->path)));
  return sentences;
}

EvidencePtr evidence_of(const Call& call, const Inventory& inventory, const Plan& plan, Page page,
                        bool is_short) {
  constexpr std::size_t most_ids_on_a_short_page = 100;
  const bool lists_ids = !is_short || plan.size() <= most_ids_on_a_short_page;
  std::vector<std::string> limitations = omissions(*inventory.graph, call.arguments().texts("path_globs"));
  limitations.emplace_back("Only the selected files were written, without their modes; links were not.");
  if (!lists_ids) limitations.emplace_back("This page leaves out the manifest's selected_occurrence_ids.");
  JsonWriter result;
  write_page(result.begin_object().key("artifacts"), page, plan);
  result.field("cleanup", CanonicalJson::adopt(R"({"attempted":false,"residual_paths":[],"verified":true})"));
  result.field("containment_verified", true)
      .field("extraction_manifest", extraction_manifest(inventory, plan, lists_ids));
  result.field("limitations", limitations);
  write_limit_members(result.key("limits").begin_object(), inventory.options.limits).end_object();
  result.field("manifest", inventory.graph->manifest).field("output_root", output_alias);
  result.key("provenance").begin_array().end_array().end_object();

  JsonWriter locations;
  locations.begin_array();
  for (std::uint64_t index = page.begin(plan.size()); index < page.end(plan.size()); ++index)
    locations.begin_object()
        .field("kind", "artifact-path")
        .field("path", plan[index].occurrence->path)
        .end_object();
  return seal({.subject = subject_of(inventory),
               .provider = artifact_provider(),
               .operation = "extract_artifact",
               .parameters = parameters_of(call, inventory.options, page),
               .normalized_result = result.finish(),
               .limitations = limitations,
               .locations = locations.end_array().finish()});
}

Outcome extract_artifact(Call& call) {
  check_request(call);
  const Inventory inventory =
      inventory_of(call, call.target(), scan_options(call.arguments(), call.session()));
  const Plan plan = plan_for(inventory, call.arguments());
  std::vector<std::string> names;
  for (const PlannedFile& file : plan) names.push_back(file.occurrence->path);
  OutputFolder tree = OutputFolder::create(call.permit(), names);
  try {
    write_files(call, inventory.options, plan, tree);
    const auto make = [&](const Arguments& arguments, bool is_short) {
      return evidence_of(call, inventory, plan, {arguments.count("offset"), arguments.count("limit")},
                         is_short);
    };
    Outcome outcome = Outcome::of(call.publish(fit_page(call, make, Unshortened::keep)));
    tree.keep();
    return outcome;
  } catch (...) {
    if (tree.remove()) throw;
    throw Failure(
        ErrorCode::cleanup_incomplete,
        fmt::format(
            "{} The output folder {} then could not be removed, or holds files that REA did not make.",
            current_error().message, quote(call.permit().path())),
        "Look at what is left in it, and remove it yourself.")
        .with("cleanup", std::string("incomplete"))
        .with("resources", std::vector<std::string>{"output_root"});
  }
}

std::vector<Request> extraction_scopes(const Arguments& arguments, const Session& /*session*/) {
  const std::string& root = arguments.text("output_root");
  std::vector<Request> requests = disk_image_requests(arguments, "extract_artifact");
  requests.insert(requests.begin(), {.scope = {.capability = Capability::artifact_extract, .roots = {root}},
                                     .mode = PathMode::creatable,
                                     .identity = "extract_artifact:" + root});
  return requests;
}

}  // namespace

void add_extract_artifact(Catalog& catalog) {
  std::vector<Field> input{
      Field::approval("approved", "The user approved writing these files.").required(),
      Field::text("output_root", "The folder to create; it must not exist. Absolute, over MCP.")
          .at_least(1)
          .required(),
      Field::list("occurrence_ids", Field::text("id"), "Files to write, by their ids in an inventory.")
          .between(1, 500),
      Field::list("path_globs", Field::text("glob").between(1, 4096),
                  "Files to write, by path: `*.js`, `lib/**`.")
          .between(1, 100),
      Field::integer("offset", "The first written file to report.").at_least(0).or_default(0),
      Field::integer("limit", "Written files to report.").between(1, 500).or_default(100),
      expand_depth_field(),
      image_field(),
      disk_image_field(),
  };
  for (Field& limit : scan_limit_fields()) input.push_back(std::move(limit));
  catalog.operations.push_back({
      .name = "extract_artifact",
      .surface = Surface::artifact_provider,
      .description = "Write selected files of a package into a new private folder, verifying their hashes. "
                     "Never overwrites or follows links. To only look at a file, use read_artifact.",
      .target = TargetUse::examines,
      .input = std::move(input),
      .pages = {{.offset = {}}},  // a second call would write the files again
      .summarize = abridge_result,
      .availability =
          [](const Session& session) { return lack_of_grant(session, Capability::artifact_extract); },
      .scopes = extraction_scopes,
      .handler = extract_artifact,
  });
  catalog.commands.push_back({
      .name = "extract-artifact",
      .summary = "Write selected files of a package into a new folder.",
      .operation = "extract_artifact",
      .positionals = {"target", "output_root", "occurrence_ids"},
      .flags = {{"--glob", "path_globs"}, {"--platform", "image"}},
      .presets = {{"approved", "true"}},
  });
}

}  // namespace rea
