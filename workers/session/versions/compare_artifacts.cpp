#include <fmt/core.h>

#include <array>
#include <utility>

#include "workers/session/catalog/fitting.h"
#include "workers/session/catalog/publish.h"
#include "workers/session/catalog/session.h"
#include "workers/session/catalog/summary.h"
#include "workers/session/evidence/ledger.h"
#include "workers/session/packages/graph/inventory_reader.h"
#include "workers/session/packages/graph_cache.h"
#include "workers/session/versions/artifact_comparison.h"
#include "workers/session/versions/declarations.h"

namespace rea {
namespace {

// Every page of a graph in memory; else whichever pages the ledger has, as after an import.
PagedGraph pages_of_manifest(const Call& call, const std::string& manifest_id, std::string_view side) {
  if (std::optional<PagedGraph> remembered = remembered_pages(call, manifest_id))
    return std::move(*remembered);
  std::vector<EvidencePtr> pages = call.session().ledger().records(inventory_operation);
  std::erase_if(pages, [&](const EvidencePtr& record) { return manifest_id_in(*record) != manifest_id; });
  if (pages.empty()) {
    throw Failure(ErrorCode::evidence_integrity_mismatch,
                  fmt::format("`{}` names {}, which is no manifest of this session.", side, manifest_id),
                  "Call inventory_artifact on the package, or import a bundle that has its pages.");
  }
  return read_pages(std::move(pages), side, call.cancellation());
}

PagedGraph resolve_side(const Call& call, std::string_view side) {
  const CanonicalJson given(call.arguments().json(side));
  JsonView argument = given;
  if (argument.is_array() && argument.size() == 1) argument = *argument.elements();
  if (argument.is_string() && is_content_id(argument.string(), "agm_")) {
    return pages_of_manifest(call, argument.string(), side);
  }
  return read_pages(unshorten(call, call.session().ledger().resolve_all(argument, side)), side,
                    call.cancellation());
}

std::vector<OpenQuestion> questions_about(std::string_view status, const PagedGraph& left,
                                          const PagedGraph& right) {
  if (status == "unchanged") return {};
  return {{.question = fmt::format("What accounts for an artifact comparison with the status {}?", status),
           .domain = "artifact-comparison",
           .details = {
               .severity = status == "unknown" || status == "truncated" ? "high" : "medium",
               .supporting_evidence_ids = left.page_ids(),
               .contradicting_evidence_ids = right.page_ids(),
               .required_authority = EvidenceAuthority::shipped_artifact,
               .recommended_probes = {{std::string(inventory_operation),
                                       "Take whole inventories of both sides, and examine what differs."}}}}};
}

Outcome compare_artifacts(Call& call) {
  call.report({.done = 0, .total = 2, .message = "Reading both inventories"});
  const PagedGraph left = resolve_side(call, "left");
  const PagedGraph right = resolve_side(call, "right");
  call.report({.done = 1, .total = 2, .message = "Comparing"});
  call.cancellation().check();
  const ArtifactComparison comparison = compare_graphs(*left.graph, *right.graph, call.cancellation());

  // The pages behind a manifest id enter the ledger now, so that every citation can be followed.
  call.cancellation().commit();
  std::vector<EvidencePtr> pages = left.pages;
  pages.insert(pages.end(), right.pages.begin(), right.pages.end());
  call.session().ledger().record_all(std::move(pages));
  const auto make = [&](const Arguments& arguments, bool /*is_short*/) {
    return comparison_evidence(left, right, comparison,
                               {arguments.count("offset"), arguments.count("limit")});
  };
  const EvidencePtr evidence = fit_page(call, make, Unshortened::keep);
  EvidencePtr published =
      publish_with_unknowns(call, evidence, questions_about(comparison.status, left, right));
  call.report({.done = 2, .total = 2, .message = "Done"});
  return Outcome::of(std::move(published));
}

}  // namespace

Operation compare_artifacts_operation() {
  return {
      .name = "compare_artifacts",
      .description =
          "Compare two inventories path by path: added, removed, changed, unknown or contradiction, with "
          "what differs. Give each side as the manifest_id from inventory_artifact, which stands for all of "
          "its pages; a side that lacks pages yields the status truncated. Next: explain_changes for what "
          "the changes mean, or find_changed_behavior.",
      .in_core_toolset = true,
      .input = {Field::evidence("left", "The older inventory: its manifest id, or its pages.").required(),
                Field::evidence("right", "The newer inventory.").required(),
                Field::integer("offset").at_least(0).or_default(0),
                Field::integer("limit", "Changes per page.").between(1, 500).or_default(100),
                unknown_approval_field()},
      .pages = {{.page = {"changes"}}},
      .summarize = abridge_result,
      .handler = compare_artifacts};
}

}  // namespace rea
