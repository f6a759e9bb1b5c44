#include "workers/session/capture/scenario.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <set>

#include "ipc/error.h"
#include "ipc/session_settings.h"

namespace rea::capture {
namespace {

using Members = std::initializer_list<std::string_view>;

constexpr std::array<std::string_view, 6> reserved_variables{"HOME",
                                                             "TERM",
                                                             "REA_PROCESS_RUN_ID",
                                                             "REA_REPLAY_HTTP_URL",
                                                             "REA_REPLAY_WEBSOCKET_URL",
                                                             "REA_SHIM_LEDGER_URL"};

constexpr std::string_view token_punctuation = "!#$%&'*+-.^_`|~";

void require_field(bool holds, const std::string& field, std::string_view fault, std::string remedy = {}) {
  if (holds) return;
  throw Failure(ErrorCode::invalid_request, fmt::format("Argument {} {}.", field, fault),
                remedy.empty() ? "Correct the scenario and try again." : std::move(remedy))
      .with("field", field);
}

// The field's own bounds make the number fit.
template <class Number = std::uint32_t>
Number number_in(const Arguments& object, std::string_view name) {
  return static_cast<Number>(object.count(name));
}

// Calls `visit` with each item of a list and its name in messages.
template <class Item, class Visit>
void for_each_item(const std::vector<Item>& list, const std::string& field, Visit visit) {
  for (std::size_t index = 0; index < list.size(); ++index)
    visit(list[index], fmt::format("{}[{}]", field, index));
}

void check_c_text(const std::string& text, const std::string& field) {
  require_field(text.find('\0') == std::string::npos, field, "must not contain a NUL character");
}

void check_path(const std::string& path, const std::string& field) {
  check_c_text(path, field);
  require_field(path.starts_with('/'), field, "must start with /");
}

bool is_letter_or_digit(char byte) {
  return (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

bool is_made_of(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [&](char byte) {
    return is_letter_or_digit(byte) || punctuation.find(byte) != punctuation.npos;
  });
}

void check_name(const std::string& name, const std::string& field, std::string_view punctuation,
                std::size_t max_length, std::set<std::string>& taken) {
  require_field(
      is_made_of(name, punctuation) && is_letter_or_digit(name.front()) && name.size() <= max_length, field,
      fmt::format("must be up to {} letters, digits or \"{}\", and start with a letter or digit", max_length,
                  punctuation));
  require_field(taken.insert(name).second, field, "is taken", "Choose another name.");
}

void check_variable_name(const std::string& name, const std::string& field) {
  require_field(is_made_of(name, "_") && (name.front() < '0' || name.front() > '9'), field,
                "has a name that no variable can have",
                "Use letters, digits and _, and do not start with a digit.");
  require_field(std::count(reserved_variables.begin(), reserved_variables.end(), name) == 0, field,
                fmt::format("has {}, which the capture sets itself", name), "Leave it out.");
}

void read_launch(const Arguments& given, Scenario& scenario) {
  scenario.executable = given.text("executable");
  scenario.working_directory = given.optional_text("working_directory");
  scenario.filesystem_roots = given.texts("filesystem_roots");
  scenario.arguments = given.texts("arguments");
  scenario.package_root = given.optional_text("package_root");
  check_path(scenario.executable, "executable");
  if (scenario.working_directory) check_path(*scenario.working_directory, "working_directory");
  require_field(scenario.working_directory || scenario.filesystem_roots.empty(), "working_directory",
                "is required with filesystem_roots", "Name one of them as the working directory.");
  scenario.read_only_inputs = given.texts("read_only_inputs");
  for_each_item(scenario.read_only_inputs, "read_only_inputs", check_path);
  for_each_item(scenario.filesystem_roots, "filesystem_roots", check_path);
  for_each_item(scenario.arguments, "arguments", check_c_text);
  if (scenario.package_root) check_path(*scenario.package_root, "package_root");
}

// People write ~/.npmrc and records write $HOME/.npmrc. Neither means a folder of that name.
std::string relative_to_home(const std::string& path) {
  for (const std::string_view home : Members{"~/", "$HOME/", "${HOME}/", "./"}) {
    if (path.starts_with(home)) return path.substr(home.size());
  }
  return path;
}

void read_home_files(const Arguments& given, Scenario& scenario) {
  if (!given.has("home_files")) return;
  for (const auto& [written, content] : given.text_map("home_files")) {
    const std::string path = relative_to_home(written);
    const std::string framed = "/" + path + "/";
    const bool is_plain = std::ranges::none_of(Members{"//", "/./", "/../"}, [&](std::string_view step) {
      return framed.find(step) != std::string::npos;
    });
    require_field(is_plain, "home_files", "has a path that is not plainly within HOME",
                  "Write each as .aws/credentials is written.");
    check_c_text(path + content, "home_files");
    require_field(scenario.home_files.emplace(path, content).second, "home_files", "names one file twice");
  }
}

void read_environment(const Arguments& given, Scenario& scenario) {
  scenario.environment = given.text_map("environment");
  scenario.inherit_environment = given.texts("inherit_environment");
  scenario.secret_aliases = given.texts("secret_aliases");
  const auto is_inherited = [&](const std::string& name) {
    return std::ranges::count(scenario.inherit_environment, name) > 0;
  };

  for (const auto& [name, value] : scenario.environment) {
    check_variable_name(name, "environment");
    check_c_text(value, "environment." + name);
  }
  for_each_item(scenario.inherit_environment, "inherit_environment",
                [&](const std::string& name, const std::string& field) {
                  check_variable_name(name, field);
                  require_field(!scenario.environment.contains(name), field, "is also set in environment",
                                "Set it or inherit it.");
                });
  for_each_item(scenario.secret_aliases, "secret_aliases",
                [&](const std::string& name, const std::string& field) {
                  require_field(scenario.environment.contains(name) || is_inherited(name), field,
                                "is not the name of a variable in environment or inherit_environment");
                });
  if (!given.has("public_environment")) return;
  scenario.public_environment = given.texts("public_environment");
  for_each_item(*scenario.public_environment, "public_environment",
                [&](const std::string& name, const std::string& field) {
                  require_field(is_inherited(name), field, "is not a name in inherit_environment");
                });
}

// Holds a tagged object to the members that its type takes.
void narrow(const Arguments& object, const std::string& field, Members required,
            std::string_view optional = {}) {
  const std::string& type = object.text("type");
  for (const std::string_view key : required)
    require_field(object.has(key), fmt::format("{}.{}", field, key),
                  fmt::format("is required for type {}", type));
  for (const std::string& key : object.names()) {
    require_field(key == "type" || key == optional || std::ranges::count(required, key) > 0,
                  fmt::format("{}.{}", field, key), fmt::format("does not apply to type {}", type),
                  "Leave it out.");
  }
}

Scenario::Signal read_signal(const Arguments& object) {
  const std::string& name = object.text("signal");
  return {name, static_cast<std::uint8_t>(name == "SIGINT" ? SIGINT : name == "SIGTERM" ? SIGTERM : SIGKILL)};
}

Scenario::Size read_size(const Arguments& object) {
  return {number_in<std::uint16_t>(object, "columns"), number_in<std::uint16_t>(object, "rows")};
}

decltype(Scenario::Checkpoint::trigger) read_trigger(const Arguments& given, const std::string& field) {
  using Checkpoint = Scenario::Checkpoint;
  const std::string& type = given.text("type");
  if (type == "terminal_literal") {
    narrow(given, field, {"value"}, "occurrence");
    return Checkpoint::Literal{given.text("value"),
                               given.has("occurrence") ? number_in(given, "occurrence") : 1};
  }
  if (type == "time") {
    narrow(given, field, {"at_ms"});
    return Checkpoint::Time{number_in(given, "at_ms")};
  }
  narrow(given, field, {});
  if (type == "root_exit") return Checkpoint::RootExit{};
  return Checkpoint::Settled{};
}

void read_checkpoints(const Arguments& given, Scenario& scenario) {
  std::set<std::string> taken{"before", "after_settlement"};
  for_each_item(given.objects("checkpoints"), "checkpoints",
                [&](const Arguments& checkpoint, const std::string& field) {
                  const std::string& name = checkpoint.text("name");
                  check_name(name, field + ".name", "_-", 64, taken);
                  scenario.checkpoints.push_back(
                      {name, read_trigger(checkpoint.object("trigger"), field + ".trigger")});
                });
}

Scenario::Shim::Route read_shim_route(const Arguments& given, const std::string& field) {
  Scenario::Shim::Route route{.arguments = given.texts("arguments"),
                              .termination = Scenario::Shim::Exit{},
                              .max_calls = number_in(given, "max_calls")};
  for_each_item(route.arguments, field + ".arguments", check_c_text);
  for (const Arguments& output : given.objects("outputs"))
    route.outputs.push_back(
        {number_in(output, "at_ms"), output.text("stream") == "stderr", output.text("data")});
  const Arguments termination = given.object("termination");
  if (termination.text("type") == "exit") {
    narrow(termination, field + ".termination", {"code"});
    route.termination = Scenario::Shim::Exit{number_in<std::uint8_t>(termination, "code")};
  } else {
    narrow(termination, field + ".termination", {"signal"});
    route.termination = read_signal(termination);
  }
  return route;
}

void read_shims(const Arguments& given, Scenario& scenario) {
  std::set<std::string> taken;
  for_each_item(given.objects("command_shims"), "command_shims",
                [&](const Arguments& shim, const std::string& shim_field) {
                  check_name(shim.text("name"), shim_field + ".name", "._-", 128, taken);
                  scenario.command_shims.push_back({.name = shim.text("name")});
                  for_each_item(
                      shim.objects("routes"), shim_field + ".routes",
                      [&](const Arguments& route, const std::string& field) {
                        scenario.command_shims.back().routes.push_back(read_shim_route(route, field));
                      });
                });
}

decltype(Scenario::Event::action) read_action(const Arguments& event, const std::string& field) {
  if (event.text("type") == "input") {
    narrow(event, field, {"at_ms", "data"}, "sensitive");
    return Scenario::Event::Input{event.text("data"), event.flag("sensitive")};
  }
  if (event.text("type") == "resize") {
    narrow(event, field, {"at_ms", "columns", "rows"});
    return read_size(event);
  }
  narrow(event, field, {"at_ms", "signal"});
  return read_signal(event);
}

void read_events(const Arguments& given, Scenario& scenario) {
  for_each_item(given.objects("events"), "events", [&](const Arguments& event, const std::string& field) {
    const std::uint64_t at = event.count("at_ms");
    require_field(scenario.events.empty() || at >= scenario.events.back().at_ms, field + ".at_ms",
                  "is earlier than the event before it", "List the events in time order.");
    require_field(at <= scenario.timeout_ms, field + ".at_ms", "is later than timeout_ms",
                  "Raise timeout_ms, or play it sooner.");
    scenario.events.push_back({static_cast<std::uint32_t>(at), read_action(event, field)});
  });
}

Scenario::Limits read_limits(const Arguments& given) {
  return {
      .output_bytes = number_in(given, "output_bytes"),
      .frames = number_in(given, "frames"),
      .files = number_in(given, "files"),
      .file_bytes = number_in(given, "file_bytes"),
      .processes = number_in(given, "processes"),
      .protocol_events = number_in(given, "protocol_events"),
      .protocol_body_bytes = number_in(given, "protocol_body_bytes"),
      .connections = number_in(given, "connections"),
      .filesystem_depth = number_in(given, "filesystem_depth"),
      .memory_bytes = given.has("memory_bytes") ? std::optional(given.count("memory_bytes")) : std::nullopt};
}

Scenario::Normalization read_normalization(const Arguments& given) {
  Scenario::Normalization wanted{.paths = given.flag("paths"),
                                 .pids = given.flag("pids"),
                                 .ports = given.flag("ports"),
                                 .time_bucket_ms = number_in(given, "time_bucket_ms")};
  for (const Arguments& rule : given.objects("patterns"))
    wanted.patterns.push_back({rule.text("pattern"), rule.text("replacement")});
  return wanted;
}

Scenario::TextMap read_headers(const Arguments& route, const std::string& field, std::string_view key) {
  constexpr std::size_t max_header_bytes = 16'384;
  Scenario::TextMap headers = route.text_map(key);
  for (const auto& [name, value] : headers) {
    const bool is_line = value.find_first_of("\r\n\0", 0, 3) == std::string::npos;
    require_field(
        is_made_of(name, token_punctuation) && is_line && name.size() + value.size() <= max_header_bytes,
        fmt::format("{}.{}", field, key), "has a name or a value that HTTP cannot carry as a header");
  }
  return headers;
}

Scenario::Replay::Route read_http_route(const Arguments& given, const std::string& field) {
  require_field(is_made_of(given.text("method"), token_punctuation), field + ".method",
                "must be an HTTP method, such as GET");
  check_path(given.text("path"), field + ".path");
  return {.method = given.text("method"),
          .path = given.text("path"),
          .status = number_in<std::uint16_t>(given, "status"),
          .body = given.text("body"),
          .request_headers = read_headers(given, field, "request_headers"),
          .request_body = given.optional_text("request_body"),
          .response_headers = read_headers(given, field, "response_headers"),
          .delay_ms = number_in(given, "delay_ms"),
          .disconnect = given.flag("disconnect"),
          .max_calls = number_in(given, "max_calls")};
}

Scenario::Replay read_replay(const Arguments& given) {
  Scenario::Replay replay{.websocket_messages = given.texts("websocket_messages")};
  for_each_item(given.objects("http"), "replay.http", [&](const Arguments& route, const std::string& field) {
    replay.http.push_back(read_http_route(route, field));
  });
  for (const Arguments& script : given.objects("websocket_connections")) {
    Scenario::Replay::Connection connection{.disconnect_after = script.flag("disconnect_after")};
    for (const Arguments& message : script.objects("messages"))
      connection.messages.push_back({message.text("data"), number_in(message, "delay_ms")});
    replay.websocket_connections.push_back(std::move(connection));
  }
  return replay;
}

std::optional<Network> read_network(const Arguments& given) {
  if (!given.has("network_access")) return std::nullopt;
  const std::string& name = given.text("network_access");
  return name == "host" ? Network::external : name == "none" ? Network::none : Network::loopback;
}

}  // namespace

Scenario Scenario::read(const Arguments& given,
                        const std::vector<std::pair<std::string, std::string>>& host_variables) {
  Scenario scenario{.network_access = read_network(given),
                    .terminal = read_size(given.object("terminal")),
                    .scrollback = number_in(given.object("terminal"), "scrollback"),
                    .timeout_ms = number_in(given, "timeout_ms"),
                    .idle_timeout_ms = number_in(given, "idle_timeout_ms"),
                    .settle_ms = number_in(given, "settle_ms"),
                    .limits = read_limits(given.object("limits")),
                    .normalization = read_normalization(given.object("normalization")),
                    .record_attempts = !given.has("record_attempts") || given.flag("record_attempts"),
                    .record_lookups = given.flag("record_lookups"),
                    .find_programs = given.flag("find_programs"),
                    .unknown_registry_approved = given.flag("unknown_registry_approved")};
  read_launch(given, scenario);
  read_home_files(given, scenario);
  read_environment(given, scenario);
  read_checkpoints(given, scenario);
  read_shims(given, scenario);
  read_events(given, scenario);
  scenario.replay = read_replay(given.object("replay"));
  require_field(!scenario.uses_replay() || scenario.network_access != Network::none, "replay",
                "needs a network, but network_access is none", "Set network_access to loopback.");

  for (const std::string& name : scenario.inherit_environment) {
    for (const auto& variable : host_variables) {
      if (variable.first == name) scenario.inherited.push_back(variable);
    }
  }
  find_secrets_of(scenario);
  return scenario;
}

bool Scenario::uses_replay() const {
  return !replay.http.empty() || !replay.websocket_messages.empty() || !replay.websocket_connections.empty();
}

Network Scenario::network(const SessionSettings& settings) const {
  return network_access.value_or(settings.process_allow_external_network ? Network::external
                                                                         : Network::loopback);
}

std::vector<Request> Scenario::requests(const SessionSettings& settings) const {
  Scope scope{
      .capability = Capability::process_capture, .executables = {executable}, .network = network(settings)};
  if (working_directory) scope.roots.push_back(*working_directory);
  scope.roots.insert(scope.roots.end(), filesystem_roots.begin(), filesystem_roots.end());
  for (const auto& [name, value] : environment) scope.environment_names.push_back(name);
  for (const std::string& name : inherit_environment) scope.environment_names.push_back(name);
  std::vector<Request> all{{.scope = scope, .identity = "capture_process_scenario:" + executable}};
  for (const std::string& input : read_only_inputs) {
    // The program can print what it reads.
    all.push_back({.scope = {.capability = Capability::target_read, .roots = {input}},
                   .identity = "capture_process_scenario:target:" + input,
                   .reveals_content = true});
  }
  return all;
}

}  // namespace rea::capture
