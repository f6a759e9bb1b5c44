#include "workers/session/catalog/catalog.h"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace rea {
namespace {

std::vector<Field> with_target(TargetUse use, Field target, const std::vector<Field>& input) {
  std::vector<Field> fields;
  if (use != TargetUse::none) fields.push_back(std::move(target));
  fields.insert(fields.end(), input.begin(), input.end());
  return fields;
}

}  // namespace

const Operation* find_operation(std::string_view name) {
  return catalog().find_operation(name);
}

const Command* find_command(std::string_view name_or_alias) {
  return catalog().find_command(name_or_alias);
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

bool always_cacheable(const Arguments& /*arguments*/, const TargetIdentity& /*target*/) {
  return true;
}

std::string_view name_of(Surface surface) {
  constexpr std::array<std::string_view, 5> names{"official-proxy", "enhanced", "native-provider",
                                                  "artifact-provider", "session"};
  return names.at(static_cast<std::size_t>(surface));
}

std::vector<Field> fields_of(const Operation& operation) {
  std::vector<Field> fields =
      with_target(operation.target, Field::text("target", "Default: the open one."), operation.input);
  if (operation.summarize != nullptr) fields.push_back(Field::flag("brief", "Only a summary."));
  return fields;
}

std::vector<Field> fields_of(const Command& command) {
  const Field target = Field::text("target", "The file or folder to examine.").required();
  if (command.operation.empty()) return with_target(command.target, target, command.input);
  const Operation* operation = find_operation(command.operation);
  if (operation == nullptr) throw std::logic_error("no tool stands behind the command " + command.name);
  return with_target(operation->target, target, operation->input);
}

}  // namespace rea
