#include "broker/operations/catalog.h"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace rea {

// Each family of operations declares itself. Their order here is that of tools/list and of the help.
void add_explanations(Catalog& catalog);
void add_target_tools(Catalog& catalog);
void add_inventory(Catalog& catalog);
void add_read_artifact(Catalog& catalog);
void add_extract_artifact(Catalog& catalog);
void add_session(Catalog& catalog);
void add_reference_source(Catalog& catalog);
void add_installation(Catalog& catalog);
void add_analysis(Catalog& catalog);
void add_apple_utilities(Catalog& catalog);
void add_snapshots(Catalog& catalog);
void add_evidence_reading(Catalog& catalog);
void add_bundles(Catalog& catalog);
void add_unknowns(Catalog& catalog);
void add_capture(Catalog& catalog);
void add_function_derivations(Catalog& catalog);
void add_changed_behavior(Catalog& catalog);
void add_judgements(Catalog& catalog);
void add_derived_commands(Catalog& catalog);
void add_policy(Catalog& catalog);

namespace {

Catalog assemble() {
  Catalog all;
  add_explanations(all);
  add_target_tools(all);
  add_inventory(all);
  add_read_artifact(all);
  add_extract_artifact(all);
  add_session(all);
  add_analysis(all);
  add_apple_utilities(all);
  add_snapshots(all);
  add_evidence_reading(all);
  add_bundles(all);
  add_unknowns(all);
  add_capture(all);
  add_function_derivations(all);
  add_changed_behavior(all);
  add_judgements(all);
  add_derived_commands(all);
  add_policy(all);
  add_reference_source(all);
  add_installation(all);
  return all;
}

std::vector<Field> with_target(TargetUse use, Field target, const std::vector<Field>& input) {
  std::vector<Field> fields;
  if (use != TargetUse::none) fields.push_back(std::move(target));
  fields.insert(fields.end(), input.begin(), input.end());
  return fields;
}

}  // namespace

const Catalog& catalog() {
  // Never destroyed: taking it apart would only delay every command's exit.
  static const Catalog* const all = new Catalog(assemble());
  return *all;
}

Outcome Outcome::of(EvidencePtr evidence) {
  return {.evidence = std::move(evidence)};
}

Outcome Outcome::of(CanonicalJson value) {
  return {.value = std::move(value)};
}

const Operation* Catalog::find_operation(std::string_view name) const {
  for (const Operation& operation : operations) {
    if (operation.name == name) return &operation;
  }
  return nullptr;
}

const Command* Catalog::find_command(std::string_view name_or_alias) const {
  for (const Command& command : commands) {
    const bool is_alias = std::count(command.aliases.begin(), command.aliases.end(), name_or_alias) > 0;
    if (is_alias || command.name == name_or_alias) return &command;
  }
  return nullptr;
}

std::string_view name_of(Surface surface) {
  constexpr std::array<std::string_view, 5> names{"official-proxy", "enhanced", "native-provider",
                                                  "artifact-provider", "session"};
  return names.at(static_cast<std::size_t>(surface));
}

std::vector<Field> fields_of(const Operation& operation) {
  return with_target(operation.target, Field::text("target", "Path; default: the open target."),
                     operation.input);
}

std::vector<Field> fields_of(const Command& command) {
  const Field target = Field::text("target", "The file or folder to examine.").required();
  if (command.operation.empty()) return with_target(command.target, target, command.input);
  const Operation* operation = catalog().find_operation(command.operation);
  if (operation == nullptr) throw std::logic_error("no tool stands behind the command " + command.name);
  return with_target(operation->target, target, operation->input);
}

}  // namespace rea
