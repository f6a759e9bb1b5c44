#include "cli/setup/registration.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "broker/operations/session/identity.h"
#include "broker/supervisor/supervisor.h"
#include "cli/setup/user_file.h"
#include "ipc/json.h"
#include "ipc/text.h"
#include "policy/paths.h"

namespace rea::cli {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

bool is_folder(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::string folder_from(const char* variable, const std::string& otherwise) {
  const std::string folder = variable_or_empty(variable);
  return folder.starts_with('/') ? folder : otherwise;
}

// The member, or null. It must be of that type.
const Json& typed_member(const Json& parent, const std::string& key, Json::value_t type,
                         std::string_view what) {
  static const Json absent;
  const auto found = parent.find(key);
  if (found == parent.end()) return absent;
  if (found->type() != type) throw ConfigError(fmt::format("has a value for {} that is not {}", key, what));
  return *found;
}

std::vector<std::string> command_of(const Json& entry) {
  const Json& program = typed_member(entry, "command", Json::value_t::string, "text");
  if (program.is_null()) throw ConfigError("has an entry for rea without a command");
  std::vector<std::string> command{program.get<std::string>()};
  for (const Json& argument : typed_member(entry, "args", Json::value_t::array, "a list")) {
    if (!argument.is_string()) throw ConfigError("has an item in args that is not text");
    command.push_back(argument.get<std::string>());
  }
  return command;
}

bool starts_server(const std::vector<std::string>& command) {
  return command.size() == 2 && (command[1] == "mcp" || command[1] == "--mcp");
}

// A relative path depends on the folder that the client starts in, so it is never known to be us.
bool is_this_executable(const std::string& program, std::string_view search_path) {
  if (program.starts_with('/')) return resolve_path(program).path == executable_path();
  if (program.find('/') != std::string::npos) return false;
  const std::vector<std::string> found = find_on_path(program, search_path);
  return !found.empty() && found.front() == executable_path();
}

}  // namespace

std::vector<Client> installed_clients(const std::string& home) {
  const std::string config = folder_from("XDG_CONFIG_HOME", home + "/.config");
  const std::string codex = folder_from("CODEX_HOME", home + "/.codex");
  const std::string mac_desktop = home + "/Library/Application Support/Claude";
  const std::string desktop = is_folder(config + "/Claude") ? config + "/Claude" : mac_desktop;
  std::vector<Client> clients{
      {"claude_code", folder_from("CLAUDE_CONFIG_DIR", home + "/.claude"),
       folder_from("CLAUDE_CONFIG_DIR", home) + "/.claude.json"},
      {"claude_desktop", desktop, desktop + "/claude_desktop_config.json"},
      {"codex", codex, codex + "/config.toml", Dialect::toml, "mcp_servers"},
      {"cursor", home + "/.cursor", home + "/.cursor/mcp.json", Dialect::commented_json},
      {"gemini_cli", home + "/.gemini", home + "/.gemini/settings.json", Dialect::commented_json},
      {"windsurf", home + "/.codeium/windsurf", home + "/.codeium/windsurf/mcp_config.json"},
      {"vscode", config + "/Code", config + "/Code/User/mcp.json", Dialect::commented_json, "servers"},
      {"devin", home + "/.devin", ""},
  };
  std::erase_if(clients, [](const Client& client) { return !is_folder(client.marker); });
  return clients;
}

std::vector<std::string> find_on_path(const std::string& name, std::string_view search_path) {
  std::vector<std::string> found;
  while (!search_path.empty()) {
    const std::string_view folder = search_path.substr(0, search_path.find(':'));
    search_path.remove_prefix(std::min(folder.size() + 1, search_path.size()));
    const std::string path = fmt::format("{}/{}", folder, name);
    if (!folder.starts_with('/') || access(path.c_str(), X_OK) != 0 || is_folder(path)) continue;
    const std::string canonical = resolve_path(path).path;
    if (std::count(found.begin(), found.end(), canonical) == 0) found.push_back(canonical);
  }
  return found;
}

Registration::Registration(Client its_client) : client(std::move(its_client)) {
  try {
    bytes = read_user_file(client.config_path);
    is_readable_ = true;
    read_entry();
  } catch (const ConfigError& error) {
    state = State::invalid;
    fault = error.what();
  }
}

void Registration::read_entry() {
  const Json document = parse_config(text(), client.dialect);
  const Json& servers = typed_member(document, client.servers_key, Json::value_t::object, "a table");
  const Json& entry = typed_member(servers, "rea", Json::value_t::object, "a table");
  if (entry.is_null()) return;
  const Json& environment = typed_member(entry, "env", Json::value_t::object, "a table");
  names_hopper_ = environment.contains("HOPPER_LAUNCHER_PATH");
  command = command_of(entry);

  const Json& own_path = typed_member(environment, "PATH", Json::value_t::string, "text");
  const std::string search_path =
      own_path.is_null() ? variable_or_empty("PATH") : own_path.get<std::string>();
  state =
      starts_server(command) && is_this_executable(command[0], search_path) ? State::aligned : State::stale;
}

std::string_view Registration::state_name() const {
  constexpr std::array<std::string_view, 4> names{"aligned", "stale", "missing", "invalid"};
  return names.at(static_cast<std::size_t>(state));
}

std::string Registration::remediation() const {
  switch (state) {
    case State::aligned: break;
    case State::stale: return "It does not start this rea. Run `rea setup`, then restart the client.";
    case State::missing: return "Run `rea setup`, then restart the client.";
    case State::invalid: return fmt::format("The file {}. Correct it, then run `rea setup`.", fault);
  }
  return {};
}

bool Registration::runs_rea() const {
  if (state == State::aligned) return true;
  if (command == std::vector<std::string>{"npx", "-y", "rea-agents", "mcp"}) return true;
  return starts_server(command) &&
         (command[0] == "rea" || (command[0].starts_with('/') && command[0].ends_with("/rea")));
}

std::string Registration::with_entry(const std::string& hopper_path) const {
  if (!is_readable_) throw ConfigError(fault);
  std::string edited = text();
  const auto set = [&](std::vector<std::string> path, const Json& value) {
    path.insert(path.begin(), {client.servers_key, "rea"});
    edited = with_setting(edited, client.dialect, path, value);
  };
  // A new key goes first in its table.
  if (state != State::aligned) {
    set({"args"}, Json::array({"mcp"}));
    set({"command"}, executable_path());
    if (client.name == "vscode") set({"type"}, "stdio");
  }
  if (!hopper_path.empty() && !names_hopper_) set({"env", "HOPPER_LAUNCHER_PATH"}, hopper_path);
  return saved_form(edited);
}

std::string Registration::without_entry() const {
  return saved_form(
      without_setting(text(), client.dialect, std::vector<std::string>{client.servers_key, "rea"}));
}

std::string Registration::text() const {
  return decode_saved_text(bytes.value_or(""));
}

std::string Registration::saved_form(const std::string& edited) const {
  if (bytes && edited == text()) return *bytes;
  return bytes && bytes->starts_with(byte_order_mark) ? std::string(byte_order_mark) + edited : edited;
}

}  // namespace rea::cli
