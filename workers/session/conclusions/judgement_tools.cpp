// The derived tools that hold an analyst's statements against comparisons.

#include <fmt/core.h>

#include "workers/session/catalog/session.h"
#include "workers/session/catalog/summary.h"
#include "workers/session/conclusions/correlation.h"
#include "workers/session/conclusions/derive.h"
#include "workers/session/conclusions/reconstruction.h"
#include "workers/session/evidence/ledger.h"

namespace rea {
namespace {

template <std::size_t count>
Field one_of(const char* name, const std::array<std::string_view, count>& choices) {
  return Field::choice(name, {choices.begin(), choices.end()});
}

Field comparison_id() {
  return Field::text("comparison_evidence_id").required();
}

Field part(const char* name, std::vector<Field> members) {
  return Field::object(name, std::move(members)).required();
}

Field mapping_field() {
  const Field selector = part(
      "selector", {Field::choice("kind", {"function", "artifact"}).required(),
                   one_of("dimension", function_dimensions), Field::text("logical_path").between(1, 4096)});
  const Field expected =
      Field::choice("expected_pattern", {"cochanged", "static_only", "runtime_only", "both_unchanged"})
          .required();
  return part(
      "mapping",
      {part("static", {comparison_id(), selector}),
       part("runtime", {comparison_id(), one_of("dimension", runtime_dimensions).required()}),
       Field::choice("side_alignment", {"left_to_left", "left_to_right"}).required(),
       part("hypothesis", {Field::text("statement").trimmed().between(1, 500).required(), expected})});
}

CorrelationMapping read_mapping(const Arguments& mapping, std::size_t index) {
  const Arguments selector = mapping.object("static").object("selector");
  const bool is_function = selector.text("kind") == "function";
  const char* wanted = is_function ? "dimension" : "logical_path";
  if (selector.has("dimension") != is_function || selector.has("logical_path") == is_function) {
    const std::string field = fmt::format("mappings[{}].static.selector", index);
    throw Failure(ErrorCode::invalid_request,
                  fmt::format("Argument {} of kind {} takes `{}` and nothing else.", field,
                              selector.text("kind"), wanted),
                  "Correct that argument and try again.")
        .with("field", field);
  }
  return {.static_comparison_id = mapping.object("static").text("comparison_evidence_id"),
          .selector_kind = selector.text("kind"),
          .selected = selector.text(wanted),
          .runtime_comparison_id = mapping.object("runtime").text("comparison_evidence_id"),
          .runtime_dimension = mapping.object("runtime").text("dimension"),
          .side_alignment = mapping.text("side_alignment"),
          .statement = mapping.object("hypothesis").text("statement"),
          .expected_pattern = mapping.object("hypothesis").text("expected_pattern")};
}

// Those in `field`, or if it is absent, those that the mappings name.
std::vector<ComparisonRecord> comparisons_in(const Call& call, const char* field,
                                             const std::vector<CorrelationMapping>& mappings,
                                             std::string CorrelationMapping::* side) {
  if (call.arguments().has(field)) return read_comparisons(records_in(call, field));
  std::vector<std::string> ids;
  ids.reserve(mappings.size());
  for (const CorrelationMapping& mapping : mappings) ids.push_back(mapping.*side);
  std::vector<EvidencePtr> records;
  for (const std::string& id : sorted_unique(std::move(ids)))
    records.push_back(call.session().ledger().get(id));
  return read_comparisons(records);
}

OpenQuestion inference_question(const char* question, const char* domain, Probe probe) {
  return {.question = question,
          .domain = domain,
          .details = {.severity = "high",
                      .required_confidence = Confidence::derived,
                      .recommended_probes = {std::move(probe)}}};
}

std::optional<OpenQuestion> correlation_question(const JsonView& result) {
  if (!is_undecided(result["status"])) return std::nullopt;
  return inference_question("Does what runs agree with what changed in the code?",
                            "static-runtime-correlation",
                            {"capture_process_scenario", "Capture the dimensions that stayed undecided."});
}

Outcome correlate_tool(Call& call) {
  const auto compute = [&](Page page) {
    std::vector<CorrelationMapping> mappings;
    for (const Arguments& mapping : call.arguments().objects("mappings"))
      mappings.push_back(read_mapping(mapping, mappings.size()));
    const auto in_code =
        comparisons_in(call, "static_comparisons", mappings, &CorrelationMapping::static_comparison_id);
    const auto at_run_time =
        comparisons_in(call, "runtime_comparisons", mappings, &CorrelationMapping::runtime_comparison_id);
    return correlate_static_and_runtime(in_code, at_run_time, mappings, page, finder(call));
  };
  return derive(call, compute, correlation_question);
}

Field specification_field() {
  const Field claim = Field::object(
      "claim",
      {Field::text("claim_id").between(1, 100).required(),
       Field::text("title").trimmed().between(1, 500).required(),
       Field::choice("kind", {"behavioral", "structural-function", "structural-artifact"}).required(),
       comparison_id(), Field::text("dimension", "overall, or a dimension of the comparison.").required()});
  return Field::object("specification", {Field::integer("schema_version").between(1, 1).or_default(1),
                                         Field::text("name").trimmed().between(1, 200).required(),
                                         Field::list("claims", claim).between(1, 100).required()})
      .required();
}

std::optional<OpenQuestion> verification_question(const JsonView& result) {
  if (!result["status"].is("unknown")) return std::nullopt;
  return inference_question("Does the reconstruction meet all its claims?", "reconstruction-verification",
                            {"verify_reconstruction", "Verify again after running the recommended probes."});
}

Outcome verify(Call& call) {
  const auto compute = [&](Page page) {
    const Ledger& ledger = call.session().ledger();
    if (call.arguments().has("evidence_bundle")) {
      ledger.require_all(read_bundle(CanonicalJson(call.arguments().json("evidence_bundle"))),
                         "evidence_bundle");
    }
    const Arguments given = call.arguments().object("specification");
    ReconstructionSpecification specification{.name = given.text("name")};
    for (const Arguments& claim : given.objects("claims")) {
      specification.claims.push_back({.id = claim.text("claim_id"),
                                      .title = claim.text("title"),
                                      .kind = claim.text("kind"),
                                      .comparison_id = claim.text("comparison_evidence_id"),
                                      .dimension = claim.text("dimension")});
    }
    return verify_reconstruction(specification, ledger.bundle(), page);
  };
  return derive(call, compute, verification_question);
}

}  // namespace

void add_judgements(Catalog& catalog) {
  const auto comparisons = [](const char* name) {
    return Field::list(name, Field::evidence("comparison"), "Default: those that the mappings name.")
        .between(1, 100);
  };
  catalog.operations.push_back(
      {.name = "correlate_static_and_runtime",
       .description =
           "Test your hypotheses on how a static difference (a function's dimension, a package's path) and a "
           "dimension of a process comparison go together. Each stays a hypothesis, is contradicted or is "
           "unresolved.",
       .input = derived_input({Field::list("mappings", mapping_field()).between(1, 500).required(),
                               comparisons("static_comparisons"), comparisons("runtime_comparisons")}),
       .pages = {{.page = {"correlations"}}},
       .summarize = abridge_result,
       .handler = correlate_tool});
  catalog.operations.push_back(
      {.name = "verify_reconstruction",
       .description = "Judge claims that a reimplementation equals its original, each on a comparison of the "
                      "two. Returns "
                      "pass, fail or unknown for each, and what to run next. Incomplete Evidence or an open "
                      "unknown never passes.",
       .input = derived_input(
           {specification_field(),
            Field::any("evidence_bundle", "Not needed: all of the session's Evidence is always weighed.")}),
       .pages = {{.page = {"claims"}}},
       .summarize = abridge_result,
       .handler = verify});
}

}  // namespace rea
