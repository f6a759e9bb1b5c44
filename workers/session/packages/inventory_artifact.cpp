#include <utility>

#include "ipc/path_glob.h"
#include "workers/session/catalog/fitting.h"
#include "workers/session/catalog/session.h"
#include "workers/session/packages/graph_cache.h"
#include "workers/session/packages/resources.h"
#include "workers/session/packages/scan_options.h"

namespace rea {
namespace {

Field offset_field(std::string name, std::string description = {}) {
  return Field::integer(std::move(name), std::move(description)).at_least(0).or_default(0);
}

Field limit_field(std::string name, std::string description = {}) {
  return Field::integer(std::move(name), std::move(description))
      .between(1, max_inventory_page)
      .or_default(100);
}

// After the paging fields, which the tool and the command spell differently.
std::vector<Field> with_scan_fields(std::vector<Field> fields) {
  fields.push_back(
      Field::text("path_glob", "Page only the matching paths, such as `**/*.node`.").between(1, 4096));
  fields.push_back(expand_depth_field());
  fields.push_back(image_field());
  fields.push_back(disk_image_field());
  for (Field& field : integrity_fields()) fields.push_back(std::move(field));
  for (Field& field : scan_limit_fields()) fields.push_back(std::move(field));
  return fields;
}

std::vector<Request> scopes(const Arguments& arguments, const Session& /*session*/) {
  return disk_image_requests(arguments, "inventory_artifact");
}

Page page_named(const Arguments& arguments, const std::string& prefix) {
  return {.offset = arguments.count(prefix + "offset"), .limit = arguments.count(prefix + "limit")};
}

// The tool pages each list by itself, and the command all three together.
Outcome take_inventory(Call& call) {
  const ScanOptions options = scan_options(call.arguments(), call.session());
  InventoryPage page{.has_idle_approval = call.arguments().flag("integrity_continue_approved")};
  if (const std::optional<std::string> pattern = call.arguments().optional_text("path_glob")) {
    const auto glob = std::make_shared<const PathGlob>(*pattern);
    page.filter = {*pattern, [glob](std::string_view path) { return glob->matches(path); }};
  }
  const Inventory inventory = inventory_of(call, call.target(), options);
  const auto make = [&](const Arguments& arguments, bool /*is_short*/) {
    const bool is_together = arguments.has("limit");
    page.nodes = page_named(arguments, is_together ? "" : "node_");
    page.occurrences = page_named(arguments, is_together ? "" : "occurrence_");
    page.edges = page_named(arguments, is_together ? "" : "edge_");
    return inventory_evidence(inventory, page);
  };
  return Outcome::of(call.publish(fit_page(call, make, Unshortened::keep)));
}

// Not if a neighbouring file enters the answer, or a permission that could since have gone.
bool follows_from_digest(const Arguments& arguments, const TargetIdentity& target) {
  return target.executable.empty() && target.format != "asar" &&
         arguments.text("integrity_policy") == "fail" && !arguments.flag("native_mount_approved");
}

Operation inventory_artifact_operation() {
  return {
      .name = std::string(inventory_operation),
      .surface = Surface::artifact_provider,
      .description =
          "List and hash what is in a folder or package (zip, jar, apk, asar, tar, deb, rpm and more) "
          "without extracting it. Returns a manifest and pages of occurrences (paths), nodes (distinct "
          "contents) and edges. Narrow a large package with path_glob; later pages cost no new scan. Next: "
          "read_artifact for one file, or compare_artifacts with two manifest ids.",
      .annotations = {.read_only = true},
      .in_core_toolset = true,
      .target = TargetUse::examines,
      .input = with_scan_fields({offset_field("node_offset"), limit_field("node_limit"),
                                 offset_field("occurrence_offset"), limit_field("occurrence_limit"),
                                 offset_field("edge_offset"), limit_field("edge_limit")}),
      .pages = {{"node_limit", {"node_offset"}, {"nodes"}},
                {.limit = "occurrence_limit",
                 .offset = {"occurrence_offset"},
                 .page = {"occurrences"},
                 .weight = 4},
                {"edge_limit", {"edge_offset"}, {"edges"}}},
      .is_cacheable = follows_from_digest,
      .scopes = scopes,
      .handler = take_inventory};
}

Command inventory_artifact_command() {
  return {.name = "inventory-artifact",
          .summary = "List and hash what is in a folder or package.",
          .positionals = {"target"},
          .flags = {{"--platform", "image"}},
          .target = TargetUse::examines,
          .input = with_scan_fields({offset_field("offset", "Skip this many entries."),
                                     limit_field("limit", "Show this many entries.")}),
          .scopes = scopes,
          .handler = take_inventory};
}

}  // namespace

void add_inventory(Catalog& catalog) {
  catalog.operations.push_back(inventory_artifact_operation());
  catalog.commands.push_back(inventory_artifact_command());
  add_inventory_resources(catalog);
}

}  // namespace rea
