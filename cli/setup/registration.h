#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/setup/config_text.h"

namespace rea::cli {

// An MCP client that this account has used.
struct Client {
  std::string name;
  std::string marker;       // the folder that shows it
  std::string config_path;  // empty if it has no local settings
  Dialect dialect = Dialect::json;
  std::string servers_key = "mcpServers";
};

std::vector<Client> installed_clients(const std::string& home);

// The canonical paths of the programs of that name on a search path, in its order.
std::vector<std::string> find_on_path(const std::string& name, std::string_view search_path);

// What a client's settings say about REA, read once.
class Registration {
 public:
  enum class State : std::uint8_t { aligned, stale, missing, invalid };

  explicit Registration(Client its_client);

  [[nodiscard]] std::string_view state_name() const;
  [[nodiscard]] std::string remediation() const;  // empty if aligned
  // Whether the entry runs some copy of REA, rather than a wrapper or another program of the user's.
  [[nodiscard]] bool runs_rea() const;

  // The file as it should be. All else in it stays, the entry's `env` too. Each throws ConfigError.
  [[nodiscard]] std::string with_entry(const std::string& hopper_path) const;
  [[nodiscard]] std::string without_entry() const;

  Client client;
  State state = State::missing;
  std::vector<std::string> command;
  std::optional<std::string> bytes;  // of the file
  std::string fault;                 // why it is invalid

 private:
  void read_entry();
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string saved_form(const std::string& edited) const;

  bool is_readable_ = false;
  bool names_hopper_ = false;
};

}  // namespace rea::cli
