#include <fmt/core.h>

#include <chrono>

#include "ipc/shared/json.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/session/broker/broker.h"
#include "workers/session/capture/capture.h"
#include "workers/session/capture/capture_comparison.h"
#include "workers/session/capture/capture_record.h"
#include "workers/session/capture/capture_steps.h"
#include "workers/session/capture/capture_summary.h"
#include "workers/session/capture/documents.h"
#include "workers/session/capture/scenario.h"
#include "workers/session/catalog/lack_of_grant.h"
#include "workers/session/catalog/publish.h"
#include "workers/session/catalog/session.h"
#include "workers/session/catalog/summary.h"
#include "workers/session/evidence/ledger.h"

namespace rea {
namespace capture {
namespace {

UnknownDetails settled_by_capture(std::string severity, std::string rationale) {
  return {.severity = std::move(severity),
          .required_authority = EvidenceAuthority::controlled_replay,
          .recommended_probes = {{"capture_process_scenario", std::move(rationale)}}};
}

Outcome capture_process_scenario(Call& call) {
  const EvidencePtr capture = capture_scenario(call);
  std::vector<OpenQuestion> questions;
  for (const JsonView& residual : JsonView(capture->normalized_result).at("residual_unknowns").elements()) {
    const std::string scope = residual.at("scope").string();
    UnknownDetails details =
        settled_by_capture("medium", "Capture again without this gap: " + residual.at("reason").string());
    const Environment& host = *capture->environment;
    details.required_environment = {host.id, host.platform, host.architecture, host.isolation};
    questions.push_back(
        {fmt::format("Was all of the program's {} behaviour seen?", scope), "process-" + scope, details});
  }
  return Outcome::of(publish_with_unknowns(call, capture, std::move(questions)));
}

void check_age(const Evidence& capture, std::uint64_t max_age_ms) {
  const auto completed =
      parse_iso_time(JsonView(capture.normalized_result).at("manifest").at("completed_at").string());
  const auto age =
      std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::system_clock::now() - *completed);
  if (age.count() <= static_cast<std::int64_t>(max_age_ms)) return;
  throw Failure(
      ErrorCode::evidence_integrity_mismatch,
      fmt::format("{} was completed {} ms ago, more than max_capture_age_ms.", capture.id, age.count()),
      "Capture the scenario again, or raise max_capture_age_ms.");
}

// Named by its id, by the record that the capture returned, or by both, which must then agree.
EvidencePtr side_of(const Call& call, const std::string& side) {
  const Arguments& arguments = call.arguments();
  const Ledger& ledger = call.session().ledger();
  const std::string id_field = side + "_evidence_id";
  if (!arguments.has(id_field) && !arguments.has(side)) {
    throw Failure(ErrorCode::invalid_request, fmt::format("Argument {} is required.", id_field),
                  "Pass the evidence_id of a capture.")
        .with("field", id_field);
  }
  EvidencePtr capture = arguments.has(id_field) ? ledger.get(arguments.text(id_field))
                                                : ledger.resolve(arguments.json(side), side);
  if (!arguments.has(id_field) || !arguments.has(side)) return capture;

  const CanonicalJson given(arguments.json(side));
  if (given == capture->normalized_result || JsonView(given).is(capture->id) || given == capture->json())
    return capture;
  throw Failure(ErrorCode::evidence_integrity_mismatch,
                fmt::format("Argument {} is not the capture that {} names.", side, id_field),
                fmt::format("Pass it unchanged, or only {}.", id_field));
}

std::vector<OpenQuestion> questions_of(const Evidence& comparison) {
  const JsonView result = comparison.normalized_result;
  if (result.at("status").is("unchanged")) return {};
  std::vector<std::string> differing;
  for (const std::string_view dimension : dimension_names) {
    if (!result.at(dimension).is("unchanged")) differing.emplace_back(dimension);
  }
  UnknownDetails details =
      settled_by_capture("high", "Capture both again to see whether the difference repeats.");
  const std::string& left = comparison.evidence_links.front();
  const std::string& right = comparison.evidence_links.back();
  details.supporting_evidence_ids = {left};
  if (right != left) details.contradicting_evidence_ids = {right};
  return {{fmt::format("Why are the captures not known to agree in {}?", join(differing, ", ")),
           "process-comparison", details}};
}

Outcome compare_process_captures(Call& call) {
  const EvidencePtr left = side_of(call, "left");
  const EvidencePtr right = side_of(call, "right");
  call.cancellation().check();
  const EvidencePtr comparison = compare_captures(*left, *right);
  if (call.arguments().has("max_capture_age_ms")) {
    for (const EvidencePtr& capture : {left, right})
      check_age(*capture, call.arguments().count("max_capture_age_ms"));
  }
  return Outcome::of(publish_with_unknowns(call, comparison, questions_of(*comparison)));
}

EvidencePtr read_capture_file(const Permit& permit) {
  const CanonicalJson document = read_capture_document(permit);
  // As the MCP tool wraps it.
  const JsonView record = JsonView(document).find("result").value_or(document);
  EvidencePtr capture = read_evidence(record);
  validate_capture(*capture);
  return capture;
}

Scopes documents_named(std::vector<std::string> fields) {
  return [fields](const Arguments& arguments, const Session&) {
    std::vector<Request> requests;
    for (const std::string& field : fields) requests.push_back(document_request(arguments.text(field)));
    return requests;
  };
}

Field capture_age_field() {
  return Field::integer("max_capture_age_ms", "Refuse a capture that is older.").at_least(0);
}

Operation capture_operation() {
  return {.name = "capture_process_scenario",
          .description =
              "Run a program in a sandbox on a terminal and record what it does: output, every process, file "
              "changes (HOME and /tmp too), connections and refused accesses. Only after the user approves. "
              "Set brief, then read_evidence its section terminal, process, filesystem, protocol or "
              "attempts; compare two runs with compare_process_captures.",
          .annotations = {.open_world = true},
          .in_core_toolset = true,
          .input = scenario_fields(),
          .summarize = summarize_capture,
          .availability = [](const Session& session) -> std::optional<Unavailable> {
            if (session.broker().settings().process_capture_enabled) {
              return lack_of_grant(session, Capability::process_capture);
            }
            return Unavailable{"policy_disabled",
                               "Set REA_PROCESS_CAPTURE_ENABLED=true and REA_PROCESS_EXECUTABLE_ROOTS_JSON; "
                               "for a working_directory also REA_PROCESS_WORKING_ROOTS_JSON, and for "
                               "variables REA_PROCESS_ALLOWED_ENV_JSON."};
          },
          .scopes =
              [](const Arguments& arguments, const Session& session) {
                return Scenario::read(arguments).requests(session.broker().settings());
              },
          .handler = capture_process_scenario};
}

Operation comparison_operation() {
  return {.name = "compare_process_captures",
          .description =
              "Compare two captures of one scenario, such as of two versions, by their ids. Returns a status "
              "for each dimension and the first divergence. Timing is ignored; unknown and truncated never "
              "mean unchanged.",
          .in_core_toolset = true,
          .input = {Field::text("left_evidence_id"), Field::text("right_evidence_id"),
                    Field::evidence("left", "Not needed with the id."),
                    Field::evidence("right", "Not needed with the id."), capture_age_field(),
                    unknown_approval_field()},
          .summarize = abridge_result,
          .handler = compare_process_captures};
}

// A command reads only paths that were typed, so a scenario cannot help itself to the user's files.
std::vector<Request> capture_command_scopes(const Arguments& arguments, const Session& /*session*/) {
  std::vector<Request> requests{document_request(arguments.text("scenario"))};
  for (const std::string& path : arguments.texts("allow_input")) {
    requests.push_back({.scope = {.capability = Capability::target_read, .roots = {path}},
                        .identity = "capture_process:target:" + path,
                        .reveals_content = true});
  }
  return requests;
}

// The broker would refuse it too, but cannot name the flag.
void require_typed(const Call& call, const std::string& input) {
  for (std::size_t index = 1; index <= call.arguments().texts("allow_input").size(); ++index) {
    if (call.permit(index).narrow(input)) return;
  }
  throw Failure(
      ErrorCode::permission_required,
      fmt::format("The scenario would let its program read {}.", quote(input)),
      "To allow it, give --allow-input with each of read_only_inputs, or a folder that holds them.");
}

Outcome capture_from_file(Call& call) {
  const Operation& tool = *find_operation("capture_process_scenario");
  const Json scenario = read_scenario_file(call.permit()).parse();
  const Arguments arguments(fields_of(tool), scenario, Arguments::Unknown::refuse);
  for (const std::string& input : Scenario::read(arguments).read_only_inputs) require_typed(call, input);
  return call.invoke(tool.name, scenario);
}

Command capture_command() {
  return {.name = "capture-process",
          .summary = "Run a program in a sandbox and record what it does.",
          .positionals = {"scenario"},
          .input = {Field::text("scenario", "A JSON file with the arguments of capture_process_scenario.")
                        .required(),
                    Field::list("allow_input", Field::text("").at_least(1),
                                "A file or folder in which the scenario's read_only_inputs may lie.")},
          .scopes = capture_command_scopes,
          .handler = capture_from_file};
}

Command comparison_command() {
  return {.name = "compare-process-captures",
          .summary = "Find where two saved captures diverge.",
          .positionals = {"left", "right"},
          .input = {Field::text("left", "A file that capture-process wrote.").required(),
                    Field::text("right", "Another, of the same scenario.").required(), capture_age_field()},
          .scopes = documents_named({"left", "right"}),
          .handler = [](Call& call) {
            Json arguments = call.arguments().json();
            for (std::size_t index = 0; const char* side : {"left", "right"}) {
              arguments[side] = call.session().ledger().record(read_capture_file(call.permit(index++)))->id;
            }
            return call.invoke("compare_process_captures", arguments);
          }};
}

Command show_command() {
  return {.name = "show-capture",
          .summary = "Check a saved capture and show it, or export its terminal with --format asciicast.",
          .positionals = {"capture"},
          .input = {Field::text("capture", "A file that capture-process wrote.").required()},
          .scopes = documents_named({"capture"}),
          .handler = [](Call& call) { return Outcome::of(call.publish(read_capture_file(call.permit()))); }};
}

}  // namespace
}  // namespace capture

void add_capture(Catalog& catalog) {
  catalog.operations.insert(catalog.operations.end(),
                            {capture::capture_operation(), capture::comparison_operation()});
  catalog.commands.insert(catalog.commands.end(), {capture::capture_command(), capture::comparison_command(),
                                                   capture::show_command()});
}

}  // namespace rea
