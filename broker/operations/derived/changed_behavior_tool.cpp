#include "broker/compare/changed_behavior.h"
#include "broker/operations/derived/derive.h"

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

Outcome find_changes(Call& call) {
  const auto compute = [&](Page page) {
    return find_changed_behavior(read_comparisons(records_in(call, "comparisons")), page, finder(call));
  };
  return derive(call, compute, behavior_question);
}

}  // namespace

void add_changed_behavior(Catalog& catalog) {
  catalog.operations.push_back(
      {.name = "find_changed_behavior",
       .description =
           "Gather comparisons into one list of findings, keeping changes seen at run time apart from static "
           "candidates. Only process comparisons decide behavior_status.",
       .in_core_toolset = true,
       .input = derived_input(
           {Field::list(
                "comparisons", Field::evidence("comparison"),
                "Ids from compare_process_captures, compare_functions, compare_artifacts or explain_changes.")
                .between(1, 100)
                .required()}),
       .handler = find_changes});
}

}  // namespace rea
