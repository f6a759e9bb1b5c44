#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "ipc/scope_wording.h"
#include "ipc/shared/collation.h"
#include "ipc/shared/json.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "policy/grant_json.h"
#include "policy/host.h"
#include "policy/paths.h"
#include "policy/ruling.h"

namespace rea {
namespace {

// The edits that would raise a ceiling far enough, in each place that holds it down.
class CeilingEdits {
 public:
  explicit CeilingEdits(const Configuration& configuration) : configuration_(configuration) {}

  void turn_on(std::string_view variable) {
    for (const Source source : places_to_edit(variable)) {
      const SettingValue* value = configuration_.value_in(source, variable);
      if (value == nullptr || !value->flag) add(source, variable, "true");
    }
  }

  void admit(std::string_view variable, const std::vector<std::string>& wanted) {
    if (variable.empty() || wanted.empty()) return;
    for (const Source source : places_to_edit(variable)) {
      const SettingValue* value = configuration_.value_in(source, variable);
      if (const auto list = widened(value != nullptr ? *value : SettingValue(), wanted))
        add(source, variable, *list);
    }
  }

  [[nodiscard]] bool touch_environment() const { return edits_.contains(Source::environment); }

  [[nodiscard]] std::string text(bool serves_mcp) const {
    std::vector<std::string> steps;
    for (const auto& [source, edits] : edits_) {
      if (source == Source::environment) {
        steps.push_back(
            fmt::format("set `{}` in the {}environment", join(edits, " "), serves_mcp ? "server's " : ""));
        continue;
      }
      const bool is_host = source == Source::host;
      steps.push_back(
          fmt::format("{}set `{}` in {}", is_host ? "have root " : "", join(edits, "` and `"),
                      quote(is_host ? host_policy_file : configuration_.settings()->policy_file)));
    }
    const char* then = touch_environment()             ? ", then restart the server"
                       : edits_.contains(Source::file) ? ", then run `rea policy reload`"
                                                       : "";
    return join(steps, ", and ") + (serves_mcp ? then : "");
  }

 private:
  using Source = Configuration::Source;

  // Those that set the variable or, if none does, the one that is easiest to change.
  [[nodiscard]] std::vector<Source> places_to_edit(std::string_view variable) const {
    std::vector<Source> places = {Source::host, Source::environment, Source::file};
    std::erase_if(places,
                  [&](Source source) { return configuration_.value_in(source, variable) == nullptr; });
    if (!places.empty()) return places;
    return {configuration_.settings()->policy_file.empty() ? Source::environment : Source::file};
  }

  void add(Source source, std::string_view variable, const std::string& value) {
    edits_[source].push_back(source == Source::environment
                                 ? fmt::format("{}={}", variable, shell_word(value))
                                 : fmt::format("{} = {}", file_key_of(variable), printable(value)));
  }

  // The list with `wanted` added, as JSON, which is TOML too. Nothing if it needs no change.
  static std::optional<std::string> widened(const SettingValue& value,
                                            const std::vector<std::string>& wanted) {
    std::vector<std::string> items = value.items;
    for (const std::string& item : wanted) {
      const auto holds = [&](const std::string& held) {
        return item[0] == '/' ? is_within(item, held) : item == held;
      };
      if (std::none_of(items.begin(), items.end(), holds)) items.push_back(item);
    }
    return items == value.items ? std::nullopt : std::optional(json_text(items));
  }

  const Configuration& configuration_;
  std::map<Source, std::vector<std::string>> edits_;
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

// One command line that grants all of `scopes`.
std::string grant_commands(std::vector<Scope> scopes, std::string_view flags) {
  std::vector<std::string> commands;
  for (auto scope = scopes.begin(); scope != scopes.end(); ++scope) {
    for (; scope + 1 != scopes.end() && scope[1].capability == scope->capability; ++scope) {
      scope[1].roots.insert(scope[1].roots.begin(), scope->roots.begin(), scope->roots.end());
    }
    commands.push_back(grant_command(*scope).append(flags));
  }
  return join(commands, " && ");
}

// Completes "To allow it, ". `is_for_default` prefers a command that needs no setting in the shell.
std::string grant_advice(Error& error, const PolicyState& state, const std::vector<Scope>& scopes,
                         bool is_for_default = false) {
  const Settings& settings = *state.configuration->settings();
  const bool has_store = !settings.permission_project_store.empty();
  const bool is_held =
      state.configuration->auto_grant_in(Configuration::Source::host, scopes.front().capability) == false;
  if (!is_held && !state.server.empty() && (is_for_default || !has_store)) {
    const bool is_moved = settings.control_folder != default_control_folder(geteuid());
    return fmt::format("run `{}`{}. That lasts until the server ends.",
                       grant_commands(scopes, " --server " + state.server),
                       is_moved ? " where REA_CONTROL_FOLDER is " + quote(settings.control_folder) : "");
  }
  if (state.store_problem) {
    return fmt::format("repair the store. {} {}", state.store_problem->message, state.store_problem->remedy);
  }
  if (is_held) return fmt::format("have root run `{}`.", grant_commands(scopes, " --host"));
  if (has_store) return fmt::format("run `{}`.", grant_commands(scopes, ""));
  error.restart_required = state.serves_mcp;
  return fmt::format("set REA_PERMISSION_PROJECT_ROOT and REA_PERMISSION_PROJECT_STORE, then run `{}`.",
                     grant_commands(scopes, ""));
}

bool is_outside_ceiling(const Ruling& ruling) {
  return ruling.decision.verdict == Verdict::outside_administrator_ceiling;
}

// Every edit that the call needs, so that one attempt finds them all.
CeilingEdits edits_for(const PolicyState& state, std::span<const Ruling> call) {
  CeilingEdits edits(*state.configuration);
  std::vector<std::pair<std::string_view, std::vector<std::string>>> lists;
  const auto want = [&](std::string_view variable, const std::vector<std::string>& items) {
    auto list = std::ranges::find(lists, variable, [](const auto& each) { return each.first; });
    if (list == lists.end()) list = lists.insert(list, {variable, {}});
    list->second.insert(list->second.end(), items.begin(), items.end());
  };
  for (const Ruling& ruling : call) {
    if (!is_outside_ceiling(ruling)) continue;
    const Scope& missing = ruling.decision.missing;
    const CeilingSpec& spec = ceiling_spec(missing.capability);
    if (!spec.enabled.empty()) edits.turn_on(spec.enabled);
    want(spec.roots, roots_for(missing.roots));
    want(spec.executables, roots_for(missing.executables));
    want(spec.environment_names, missing.environment_names);
    if (missing.network == Network::external && !spec.external_network.empty())
      edits.turn_on(spec.external_network);
  }
  for (const auto& [variable, items] : lists) edits.admit(variable, items);
  return edits;
}

// The launch would refuse such a root, but only once the settings were in place.
std::string advice_on_capture_roots(const PolicyState& state, const Scope& request) {
  if (request.capability != Capability::process_capture) return {};
  const std::vector<std::string> own_paths = state.configuration->own_paths();
  for (const std::string& root : request.roots) {
    if (std::ranges::any_of(own_paths, [&](const std::string& own) { return is_within(own, root); }))
      return fmt::format(" But {} holds REA's own files: first give the program a folder of its own.",
                         quote(root));
  }
  return {};
}

void explain_ceiling(Error& error, const PolicyState& state, const Ruling& ruling,
                     std::span<const Ruling> call) {
  const Scope& missing = ruling.decision.missing;
  const std::string_view name = name_of(missing.capability);
  error.message =
      ruling.decision.ceiling
          ? fmt::format("The administrator's ceiling for {} does not include {}.", name, describe(missing))
          : fmt::format("The administrator has not enabled {}.", name);

  const CeilingEdits edits = edits_for(state, call.empty() ? std::span(&ruling, 1) : call);
  error.remedy =
      fmt::format("To allow it, {}.{}{}", edits.text(state.serves_mcp), advice_on_absent_roots(missing),
                  advice_on_capture_roots(state, ruling.request.scope));
  error.restart_required = state.serves_mcp && edits.touch_environment();
  if (error.restart_required && missing.capability == Capability::target_read) {
    error.remedy += " `rea setup --target-root FOLDER` adds a folder for the clients that it knows.";
  }
  if (state.configuration->administrator_grant({missing.capability}).recorded_state == GrantState::withheld) {
    // This server's pid will not outlast a restart.
    PolicyState later = state;
    if (error.restart_required && !later.server.empty()) later.server = "PID";
    error.remedy += " It also needs a grant: " + grant_advice(error, later, {ruling.request.scope});
  }
}

void explain_grants(Error& error, const PolicyState& state, const Ruling& ruling,
                    std::span<const Request> askable) {
  const Scope& scope = ruling.request.scope;
  error.message = fmt::format("No grant allows {} for {}.", name_of(scope.capability), describe(scope));
  for (const TriedGrant& tried : ruling.decision.tried) {
    if (!tried.covers || tried.state == GrantState::withheld) continue;
    error.message +=
        fmt::format(" Grant {} would, but its state is {}.", quote(tried.grant.id), name_of(tried.state));
    break;
  }

  std::vector<Scope> scopes;
  for (const Request& request : askable) scopes.push_back(request.scope);
  if (scopes.empty()) scopes = {scope};
  const Grant& automatic = *state.rules.administrator_grant(scope.capability);
  if (state.revocations_problem) {
    error.remedy = state.revocations_problem->message + " " + state.revocations_problem->remedy;
  } else if (automatic.recorded_state == GrantState::revoked) {
    error.remedy = fmt::format("To allow it, {}run `rea policy restore {}`.",
                               automatic.is_held_by_host ? "have root " : "", automatic.id);
  } else if (automatic.recorded_state == GrantState::live) {
    error.message += automatic.scope.roots.empty()
                         ? " By default there is no place for that, given the server's working directory."
                         : fmt::format(" By default an agent has only {}{}.", describe(automatic.scope),
                                       automatic.skips_hidden_folders ? ", less hidden folders" : "");
    error.remedy = "To allow it, the user can " + grant_advice(error, state, scopes, true);
  } else {
    error.remedy = "To allow it, " + grant_advice(error, state, scopes);
  }
}

Json sorted_ceiling(std::optional<Scope> ceiling) {
  if (!ceiling) return nullptr;
  for (auto* list : {&ceiling->roots, &ceiling->executables, &ceiling->environment_names})
    icu_sort_unique(*list);
  return to_json(*ceiling);
}

}  // namespace

void advise_turning_on(Error& error, const PolicyState& state, std::string_view variable) {
  CeilingEdits edits(*state.configuration);
  edits.turn_on(variable);
  error.remedy = fmt::format("To allow it, {}.", edits.text(state.serves_mcp));
  error.restart_required = state.serves_mcp && edits.touch_environment();
}

Error denial_for(const PolicyState& state, const Ruling& ruling, std::span<const Request> askable,
                 std::span<const Ruling> call) {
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
    explain_ceiling(error, state, ruling, call);
  } else {
    explain_grants(error, state, ruling, askable);
    if (std::ranges::any_of(call, is_outside_ceiling)) {
      const CeilingEdits edits = edits_for(state, call);
      error.remedy += fmt::format(" Also {}.", edits.text(state.serves_mcp));
      error.restart_required |= state.serves_mcp && edits.touch_environment();
    }
  }
  return error;
}

}  // namespace rea
