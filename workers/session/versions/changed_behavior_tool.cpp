#include "workers/session/catalog/fitting.h"
#include "workers/session/catalog/summary.h"
#include "workers/session/conclusions/changed_behavior.h"
#include "workers/session/conclusions/derive.h"
#include "workers/session/versions/investigation_run.h"

namespace rea {
namespace {

std::optional<OpenQuestion> behavior_question(const JsonView& result) {
  if (!is_undecided(result["behavior_status"])) return std::nullopt;
  return OpenQuestion{.question = "Do both versions behave alike when they run?",
                      .domain = "changed-behavior",
                      .details = {.severity = "high",
                                  .required_authority = EvidenceAuthority::controlled_replay,
                                  .recommended_probes = {{"capture_process_scenario",
                                                          "Capture both versions in one scenario."}}}};
}

std::vector<Request> scopes(const Arguments& arguments, const Session& /*session*/) {
  if (arguments.has("comparisons") == arguments.has("investigation_run")) {
    throw Failure(ErrorCode::invalid_request,
                  "Exactly one of `comparisons` and `investigation_run` is needed.",
                  "Give comparisons that you have made, or two releases to compare.");
  }
  if (arguments.has("comparisons")) return {};
  return investigation_run_scopes(arguments.object("investigation_run"));
}

Outcome find_changes(Call& call) {
  if (call.arguments().has("investigation_run")) {
    return run_investigation(call, call.arguments().object("investigation_run"));
  }
  const auto compute = [&](Page page) {
    return find_changed_behavior(read_comparisons(unshorten(call, records_in(call, "comparisons"))), page,
                                 finder(call));
  };
  return derive(call, compute, behavior_question);
}

}  // namespace

void add_changed_behavior(Catalog& catalog) {
  catalog.operations.push_back(
      {.name = "find_changed_behavior",
       .description =
           "Gather comparisons into one list of findings, keeping changes seen at run time apart from static "
           "candidates. Only process comparisons decide behavior_status. With investigation_run instead, it "
           "inventories and compares two releases, and keeps the Evidence in a workspace file.",
       .in_core_toolset = true,
       .input = derived_input(
           {Field::list(
                "comparisons", Field::evidence("comparison"),
                "Ids from compare_process_captures, compare_functions, compare_artifacts or explain_changes.")
                .between(1, 100),
            investigation_run_field()}),
       .pages = {{.page = {"findings"}}},
       .summarize = abridge_result,
       .scopes = scopes,
       .handler = find_changes});
}

}  // namespace rea
