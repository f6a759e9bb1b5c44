#include <fmt/core.h>

#include <algorithm>

#include "ipc/collation.h"
#include "ipc/json.h"
#include "ipc/text.h"
#include "ipc/words.h"
#include "policy/paths.h"
#include "policy/ruling.h"
#include "policy/scope_json.h"
#include "policy/wording.h"

namespace rea {
namespace {

// The edits that would raise a ceiling far enough, in each place that holds it down.
class CeilingEdits {
 public:
  explicit CeilingEdits(const Configuration& configuration) : configuration_(configuration) {}

  void turn_on(std::string_view variable) {
    const SettingValue* environment = configuration_.in_environment(variable);
    const SettingValue* file = configuration_.in_file(variable);
    const bool is_unset = environment == nullptr && file == nullptr;
    if (environment ? !environment->flag : is_unset && !has_file()) {
      environment_.push_back(fmt::format("{}=true", variable));
    }
    if (file ? !file->flag : is_unset && has_file()) file_.push_back(file_key_of(variable) + " = true");
  }

  void admit(std::string_view variable, const std::vector<std::string>& wanted) {
    if (variable.empty() || wanted.empty()) return;
    const SettingValue* environment = configuration_.in_environment(variable);
    const SettingValue* file = configuration_.in_file(variable);
    const SettingValue unset;
    if (environment == nullptr && file == nullptr) (has_file() ? file : environment) = &unset;
    if (const auto list = widened(environment, wanted)) {
      environment_.push_back(fmt::format("{}={}", variable, shell_word(*list)));
    }
    if (const auto list = widened(file, wanted)) {
      file_.push_back(fmt::format("{} = {}", file_key_of(variable), printable(*list)));
    }
  }

  [[nodiscard]] bool touch_environment() const { return !environment_.empty(); }

  [[nodiscard]] std::string text(bool serves_mcp) const {
    std::vector<std::string> steps;
    if (!file_.empty()) {
      steps.push_back(
          fmt::format("`{}` in {}", join(file_, "` and `"), quote(configuration_.settings()->policy_file)));
    }
    if (touch_environment()) {
      steps.push_back(
          fmt::format("`{}` in the {}environment", join(environment_, " "), serves_mcp ? "server's " : ""));
    }
    const char* then = touch_environment() ? ", then restart the server" : ", then run `rea policy reload`";
    return fmt::format("set {}{}", join(steps, ", and "), serves_mcp ? then : "");
  }

 private:
  [[nodiscard]] bool has_file() const { return !configuration_.settings()->policy_file.empty(); }

  // The list with `wanted` added, as JSON, which is TOML too. Nothing if it needs no change.
  static std::optional<std::string> widened(const SettingValue* value,
                                            const std::vector<std::string>& wanted) {
    if (value == nullptr) return std::nullopt;
    std::vector<std::string> items = value->items;
    for (const std::string& item : wanted) {
      const auto holds = [&](const std::string& held) {
        return item[0] == '/' ? is_within(item, held) : item == held;
      };
      if (std::none_of(items.begin(), items.end(), holds)) items.push_back(item);
    }
    return items == value->items ? std::nullopt : std::optional(json_text(items));
  }

  const Configuration& configuration_;
  std::vector<std::string> environment_;
  std::vector<std::string> file_;
};

// A root must exist, so for a path that does not, the setting has to name the folder above it.
// Never one further up: a mistyped path would end in the advice to allow `/`.
std::vector<std::string> roots_for(std::vector<std::string> paths) {
  for (std::string& path : paths) {
    if (resolve_path(path).error != 0) path = parent_of(path);
  }
  return paths;
}

std::string advice_on_absent_roots(const Scope& missing) {
  std::string advice;
  for (const auto* paths : {&missing.roots, &missing.executables}) {
    for (const std::string& root : roots_for(*paths)) {
      if (resolve_path(root).error != 0)
        advice += fmt::format(" The folder {} must exist first.", quote(root));
    }
  }
  return advice;
}

std::string grant_advice(const PolicyState& state, const Scope& scope) {
  if (state.store_problem) {
    return fmt::format("repair the project store. {} {}", state.store_problem->message,
                       state.store_problem->remedy);
  }
  const bool has_store = !state.configuration->settings()->permission_project_store.empty();
  return fmt::format(
      "{}run `{}`.",
      has_store ? "" : "set REA_PERMISSION_PROJECT_ROOT and REA_PERMISSION_PROJECT_STORE, then ",
      grant_command(scope));
}

void explain_ceiling(Error& error, const PolicyState& state, const Ruling& ruling) {
  const Scope& missing = ruling.decision.missing;
  const CeilingSpec& spec = ceiling_spec(missing.capability);
  const std::string_view name = name_of(missing.capability);
  const bool is_default_for_content =
      missing.capability == Capability::target_read && state.rules.ceiling(missing.capability) == nullptr;
  if (is_default_for_content) {
    error.message = fmt::format(
        "File content is shown only from the investigation input roots and the server's working directory, "
        "which leaves out {}.",
        describe(missing));
  } else if (ruling.decision.ceiling) {
    error.message =
        fmt::format("The administrator's ceiling for {} does not include {}.", name, describe(missing));
  } else {
    error.message = fmt::format("The administrator has not enabled {}.", name);
  }

  CeilingEdits edits(*state.configuration);
  if (!spec.enabled.empty()) edits.turn_on(spec.enabled);
  edits.admit(is_default_for_content ? ceiling_spec(Capability::investigation_input).roots : spec.roots,
              roots_for(missing.roots));
  edits.admit(spec.executables, roots_for(missing.executables));
  edits.admit(spec.environment_names, missing.environment_names);
  if (missing.network == Network::external && !spec.external_network.empty())
    edits.turn_on(spec.external_network);

  error.remedy =
      fmt::format("To allow it, {}.{}", edits.text(state.serves_mcp), advice_on_absent_roots(missing));
  error.restart_required = state.serves_mcp && edits.touch_environment();
  if (!is_default_for_content && !is_auto_granted(*state.configuration->settings(), missing.capability)) {
    error.remedy += " It also needs a grant: " + grant_advice(state, ruling.request.scope);
  }
}

void explain_grants(Error& error, const PolicyState& state, const Ruling& ruling) {
  const Scope& scope = ruling.request.scope;
  error.message = fmt::format("No grant allows {} for {}.", name_of(scope.capability), describe(scope));
  for (const TriedGrant& tried : ruling.decision.tried) {
    if (!tried.covers || tried.state == GrantState::withheld) continue;
    error.message +=
        fmt::format(" Grant {} would, but its state is {}.", quote(tried.grant.id), name_of(tried.state));
    break;
  }

  const Settings& settings = *state.configuration->settings();
  if (state.revocations_problem) {
    error.remedy = state.revocations_problem->message + " " + state.revocations_problem->remedy;
  } else if (is_auto_granted(settings, scope.capability)) {
    error.remedy =
        fmt::format("To allow it, run `rea policy restore administrator:{}`.", name_of(scope.capability));
  } else if (!settings.permission_project_store.empty()) {
    error.remedy = "To allow it, " + grant_advice(state, scope);
  } else {
    CeilingEdits edits(*state.configuration);
    if (!settings.permission_auto_grant) edits.turn_on("REA_PERMISSION_AUTO_GRANT");
    if (!settings.process_capture_auto_grant && scope.capability == Capability::process_capture) {
      edits.turn_on("REA_PROCESS_CAPTURE_AUTO_GRANT");
    }
    error.remedy = fmt::format("To allow all that the ceiling holds, {}. To allow only this, {}",
                               edits.text(state.serves_mcp), grant_advice(state, scope));
    error.restart_required = state.serves_mcp && edits.touch_environment();
  }
}

Json sorted_ceiling(std::optional<Scope> ceiling) {
  if (!ceiling) return nullptr;
  for (auto* list : {&ceiling->roots, &ceiling->executables, &ceiling->environment_names})
    icu_sort_unique(*list);
  return to_json(*ceiling);
}

}  // namespace

Error denial_for(const PolicyState& state, const Ruling& ruling) {
  const Decision& decision = ruling.decision;
  Error error = Failure(ErrorCode::permission_required, "", "")
                    .with("capability", std::string(name_of(ruling.request.scope.capability)))
                    .with("requested", JsonDetail{json_text(to_json(ruling.request.scope))})
                    .with("missing", JsonDetail{json_text(missing_to_json(decision.missing))})
                    .with("ceiling", JsonDetail{json_text(sorted_ceiling(decision.ceiling))})
                    .with("reason", std::string(name_of(decision.verdict)))
                    .error();
  error.elicitation_supported = false;
  if (decision.verdict == Verdict::protected_path) {
    error.message = fmt::format("The {} is, or holds, one of REA's own policy files or a link to one.",
                                describe(decision.missing));
    error.remedy = "Use another path. No setting or grant lets a tool reach these files.";
  } else if (decision.verdict == Verdict::outside_administrator_ceiling) {
    explain_ceiling(error, state, ruling);
  } else {
    explain_grants(error, state, ruling);
  }
  return error;
}

}  // namespace rea
