#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "broker/authority.h"
#include "cli/admin/policy/actions.h"
#include "cli/admin/policy/live_servers.h"
#include "ipc/scope_wording.h"
#include "ipc/shared/json.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "policy/paths.h"

namespace rea::control {
namespace {

struct Action {
  std::string name;
  std::string_view value;  // what must follow it, if anything
  std::vector<std::string> flags;
  Outcome (*run)(const Invocation&);
};

const std::vector<Action>& actions() {
  static const std::vector<Action> all = {
      {"status", "", {"server"}, show_status},
      {"list", "", {"host"}, list_grants},
      {"explain",
       "CAPABILITY",
       {"root", "executable", "environment_names", "network", "mount", "write", "agent", "content", "server"},
       explain_request},
      {"grant",
       "CAPABILITY",
       {"root", "executable", "environment_names", "network", "mount", "expires_in", "id", "server", "host"},
       add_grant},
      {"revoke", "ID", {"server"}, revoke_grant},
      {"restore", "ID", {"server"}, restore_grant},
      {"reload", "", {"server"}, reload_servers},
      {"audit", "", {"verify", "from", "limit"}, show_audit},
  };
  return all;
}

Failure misuse(std::string message, std::string remedy = "See `rea policy --help`.") {
  return {ErrorCode::invalid_request, std::move(message), std::move(remedy)};
}

const Action& action_named(const std::optional<std::string>& name) {
  std::vector<std::string> names;
  for (const Action& action : actions()) {
    if (action.name == name) return action;
    names.push_back(action.name);
  }
  throw misuse(name ? fmt::format("There is no action {}.{}", quote(*name), did_you_mean(*name, names))
                    : "`rea policy` needs an action.",
               fmt::format("Name one of: {}.", join(names)));
}

// A flag that was silently ignored could leave someone believing in a limit that does not exist.
void check_usage(const Action& action, const Arguments& arguments) {
  if (arguments.has("value") == action.value.empty()) {
    throw misuse(action.value.empty()
                     ? fmt::format("`rea policy {}` takes no further argument.", action.name)
                     : fmt::format("{1} is missing: `rea policy {0} {1}`.", action.name, action.value));
  }
  for (const auto& [name, value] : arguments.json().items()) {
    if (name == "action" || name == "value" || name == "yes") continue;
    if (std::count(action.flags.begin(), action.flags.end(), name) != 0) continue;
    std::string flag = name;
    std::replace(flag.begin(), flag.end(), '_', '-');
    throw misuse(fmt::format("--{} does not apply to `rea policy {}`.", flag, action.name));
  }
}

}  // namespace

Outcome run_action(const cli::LocalCall& call) {
  const Arguments& arguments = call.arguments;
  const broker::Authority authority(environ, broker::Authority::Caller::administrator);
  const std::optional<std::string> name = arguments.optional_text("action");
  const Action& action = action_named(name);
  check_usage(action, arguments);
  Invocation invocation{arguments, authority.policy(), arguments.optional_text("value").value_or(""),
                        std::nullopt};
  if (arguments.has("server")) invocation.server = static_cast<int>(arguments.integer("server"));
  return action.run(invocation);
}

Json Invocation::ask_servers(const Json& request) const {
  return control::ask_servers(*policy.configuration()->settings(), server, request);
}

Scope scope_from_flags(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  const std::optional<Capability> capability = capability_named(invocation.value);
  if (!capability) {
    throw misuse(fmt::format("{} is not a capability.{}", quote(invocation.value),
                             did_you_mean(invocation.value, capability_names())),
                 fmt::format("Name one of: {}.", join(capability_names())));
  }
  Scope scope{.capability = *capability,
              .roots = arguments.texts("root"),
              .executables = arguments.texts("executable"),
              .environment_names = arguments.texts("environment_names"),
              .network = network_named(arguments.optional_text("network").value_or("none")).value(),
              .mount = arguments.flag("mount")};
  for (auto* paths : {&scope.roots, &scope.executables}) {
    for (std::string& path : *paths) path = absolute_path(path);
  }
  for (const std::string& name : scope.environment_names) {
    if (name.find('=') == std::string::npos) continue;
    throw misuse("--environment-names takes a name, without a value.",
                 "Leave out the equals sign and what follows.");
  }
  return scope;
}

Outcome outcome_of(const Json& answer) {
  Outcome outcome = Outcome::of(CanonicalJson(answer));
  outcome.exit_code = answer.value("error", Json()).is_string() ? 1 : 0;
  return outcome;
}

}  // namespace rea::control
