#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "ipc/scope.h"
#include "workers/session/catalog/input.h"
#include "workers/session/json/canonical_json.h"

namespace rea {
struct SessionSettings;
}

namespace rea::capture {

std::vector<Field> scenario_fields();

// A scenario that breaks no rule, with every default filled in. Members are named as its fields are.
struct Scenario {
  using Texts = std::vector<std::string>;
  using TextMap = std::map<std::string, std::string>;

  struct Size {
    std::uint16_t columns = 0;
    std::uint16_t rows = 0;
  };
  struct Signal {
    std::string name;
    std::uint8_t number = 0;
  };

  struct Checkpoint {
    struct Time {
      std::uint32_t at_ms = 0;
    };
    struct Literal {
      std::string value;
      std::uint32_t occurrence = 1;
    };
    struct RootExit {};
    struct Settled {};

    std::string name;
    std::variant<Time, Literal, RootExit, Settled> trigger;
  };

  struct Shim {
    struct Output {
      std::uint32_t at_ms = 0;
      bool is_stderr = false;
      std::string data;
    };
    struct Exit {
      std::uint8_t code = 0;
    };
    struct Route {
      Texts arguments;
      std::vector<Output> outputs;
      std::variant<Exit, Signal> termination;
      std::uint32_t max_calls = 0;
    };

    std::string name;
    std::vector<Route> routes;
  };

  struct Event {
    struct Input {
      std::string data;
      bool sensitive = false;
    };

    std::uint32_t at_ms = 0;
    std::variant<Input, Size, Signal> action;
  };

  struct Limits {
    std::uint32_t output_bytes = 0;
    std::uint32_t frames = 0;
    std::uint32_t files = 0;
    std::uint32_t file_bytes = 0;
    std::uint32_t processes = 0;
    std::uint32_t protocol_events = 0;
    std::uint32_t protocol_body_bytes = 0;
    std::uint32_t connections = 0;
    std::uint32_t filesystem_depth = 0;
    std::optional<std::uint64_t> memory_bytes;
  };

  struct Normalization {
    struct Rule {
      std::string pattern;
      std::string replacement;
    };

    bool paths = false;
    bool pids = false;
    bool ports = false;
    std::uint32_t time_bucket_ms = 1;
    std::vector<Rule> patterns;
  };

  struct Replay {
    struct Route {
      std::string method;
      std::string path;
      std::uint16_t status = 0;
      std::string body;
      TextMap request_headers;
      std::optional<std::string> request_body;
      TextMap response_headers;
      std::uint32_t delay_ms = 0;
      bool disconnect = false;
      std::uint32_t max_calls = 0;
    };
    struct Message {
      std::string data;
      std::uint32_t delay_ms = 0;
    };
    struct Connection {
      std::vector<Message> messages;
      bool disconnect_after = false;
    };

    std::vector<Route> http;
    Texts websocket_messages;
    std::vector<Connection> websocket_connections;
  };

  // `given` has passed scenario_fields(). Throws invalid_request naming the field. `host_variables` are those
  // that its permit lets it inherit.
  static Scenario read(const Arguments& given,
                       const std::vector<std::pair<std::string, std::string>>& host_variables = {});

  // The network to ask for: as given, or else the most that `settings` allow.
  [[nodiscard]] Network network(const SessionSettings& settings) const;
  // For the capture, then for each read-only input.
  [[nodiscard]] std::vector<Request> requests(const SessionSettings& settings) const;
  [[nodiscard]] bool uses_replay() const;

  // As a manifest holds it: without secrets, and with what was only known once it ran.
  [[nodiscard]] CanonicalJson committed(const Digest& executable_sha256, std::string_view network_used) const;

  std::string executable;
  Texts arguments;
  std::optional<std::string> working_directory;
  TextMap environment;
  Texts inherit_environment;
  std::optional<Texts> public_environment;
  Texts secret_aliases;
  std::optional<Network> network_access;
  Texts filesystem_roots;
  Size terminal;
  std::uint32_t scrollback = 0;
  std::vector<Checkpoint> checkpoints;
  std::vector<Shim> command_shims;
  std::vector<Event> events;
  std::uint32_t timeout_ms = 0;
  std::uint32_t idle_timeout_ms = 0;
  std::uint32_t settle_ms = 0;
  Limits limits;
  Normalization normalization;
  Replay replay;
  bool record_attempts = true;
  bool record_lookups = false;
  bool find_programs = false;
  Texts read_only_inputs;
  TextMap home_files;
  std::optional<std::string> package_root;
  bool unknown_registry_approved = false;

  std::vector<std::pair<std::string, std::string>> inherited;  // the variables that exist, with their values
  Texts secrets;       // each way in which one could show in the program's output
  Texts secret_names;  // for each, its variable or its event
};

// Sets `secrets` and `secret_names` from the rest, which includes `inherited`.
void find_secrets_of(Scenario& scenario);

// "<redacted-input:5-bytes>"
std::string sensitive_input_marker(std::string_view input);

}  // namespace rea::capture
