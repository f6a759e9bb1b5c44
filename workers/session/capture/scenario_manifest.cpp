// A scenario as a capture's manifest spells it. Digests are taken of this text, so it must not change.

#include <algorithm>

#include "ipc/shared/redaction.h"
#include "workers/session/capture/scenario.h"

namespace rea::capture {
namespace {

// Secrets are hidden everywhere but in the names and choices that give the scenario its shape.
class ScenarioWriter {
 public:
  ScenarioWriter(const Scenario& scenario, JsonWriter& out) : scenario_(scenario), out_(out) {}

  // Into an object that is open. What REA 1.4 lacks is written only if it was given.
  void write_members() {
    out_.field("approved", true).field("unknown_registry_approved", scenario_.unknown_registry_approved);
    text("executable", scenario_.executable);
    texts("arguments", scenario_.arguments);
    text("working_directory", scenario_.working_directory.value_or("$TMPDIR"));
    if (!scenario_.read_only_inputs.empty()) texts("read_only_inputs", scenario_.read_only_inputs);
    if (!scenario_.home_files.empty()) headers("home_files", scenario_.home_files);
    if (scenario_.find_programs) out_.field("find_programs", true);
    if (scenario_.record_lookups) out_.field("record_lookups", true);
    texts("filesystem_roots", scenario_.filesystem_roots);
    if (scenario_.package_root) text("package_root", *scenario_.package_root);
    environment();
    out_.key("terminal").begin_object().field("scrollback", scenario_.scrollback);
    out_.field("columns", scenario_.terminal.columns).field("rows", scenario_.terminal.rows).end_object();
    objects("checkpoints", scenario_.checkpoints);
    objects("command_shims", scenario_.command_shims);
    objects("events", scenario_.events);
    out_.field("timeout_ms", scenario_.timeout_ms).field("idle_timeout_ms", scenario_.idle_timeout_ms);
    out_.field("settle_ms", scenario_.settle_ms);
    object("limits", scenario_.limits);
    object("normalization", scenario_.normalization);
    object("replay", scenario_.replay);
    if (!scenario_.record_attempts) out_.field("record_attempts", false);
  }

 private:
  [[nodiscard]] std::string hidden(const std::string& value) const {
    return redact(value, scenario_.secrets);
  }

  void text(std::string_view key, const std::string& value) { out_.field(key, hidden(value)); }

  void texts(std::string_view key, const Scenario::Texts& values) {
    out_.key(key).begin_array();
    for (const std::string& value : values) out_.value(hidden(value));
    out_.end_array();
  }

  void headers(std::string_view key, const Scenario::TextMap& values) {
    out_.key(key).begin_object();
    for (const auto& [name, value] : values) text(name, value);
    out_.end_object();
  }

  template <class Part>
  void object(std::string_view key, const Part& part) {
    out_.key(key).begin_object();
    members(part);
    out_.end_object();
  }

  template <class Part>
  void objects(std::string_view key, const std::vector<Part>& parts) {
    out_.key(key).begin_array();
    for (const Part& part : parts) {
      out_.begin_object();
      members(part);
      out_.end_object();
    }
    out_.end_array();
  }

  void environment() {
    out_.key("environment").begin_object();
    for (const auto& [name, value] : scenario_.environment) {
      const bool is_secret = std::ranges::count(scenario_.secret_aliases, name) > 0;
      out_.field(name, is_secret ? "<redacted-secret>" : hidden(value));
    }
    out_.end_object().field("inherit_environment", scenario_.inherit_environment);
    out_.field("secret_aliases", scenario_.secret_aliases);
    if (scenario_.public_environment) out_.field("public_environment", *scenario_.public_environment);
  }

  template <class... Kinds>
  void members(const std::variant<Kinds...>& choice) {
    std::visit([this](const auto& kind) { this->members(kind); }, choice);
  }

  void members(const Scenario::Signal& signal) { out_.field("type", "signal").field("signal", signal.name); }

  void members(const Scenario::Checkpoint& checkpoint) {
    out_.field("name", checkpoint.name);
    object("trigger", checkpoint.trigger);
  }
  void members(const Scenario::Checkpoint::Time& time) {
    out_.field("type", "time").field("at_ms", time.at_ms);
  }
  void members(const Scenario::Checkpoint::Literal& literal) {
    out_.field("type", "terminal_literal").field("occurrence", literal.occurrence);
    text("value", literal.value);
  }
  void members(Scenario::Checkpoint::RootExit /*trigger*/) { out_.field("type", "root_exit"); }
  void members(Scenario::Checkpoint::Settled /*trigger*/) { out_.field("type", "settled"); }

  void members(const Scenario::Shim& shim) {
    out_.field("name", shim.name);
    objects("routes", shim.routes);
  }
  void members(const Scenario::Shim::Route& route) {
    texts("arguments", route.arguments);
    objects("outputs", route.outputs);
    object("termination", route.termination);
    out_.field("max_calls", route.max_calls);
  }
  void members(const Scenario::Shim::Output& output) {
    out_.field("at_ms", output.at_ms).field("stream", output.is_stderr ? "stderr" : "stdout");
    text("data", output.data);
  }
  void members(const Scenario::Shim::Exit& ending) { out_.field("type", "exit").field("code", ending.code); }

  void members(const Scenario::Event& event) {
    out_.field("at_ms", event.at_ms);
    members(event.action);
  }
  void members(const Scenario::Event::Input& input) {
    out_.field("type", "input").field("sensitive", input.sensitive);
    out_.field("data", input.sensitive ? sensitive_input_marker(input.data) : hidden(input.data));
  }
  void members(const Scenario::Size& size) {
    out_.field("type", "resize").field("columns", size.columns).field("rows", size.rows);
  }

  void members(const Scenario::Limits& limits) {
    out_.field("output_bytes", limits.output_bytes).field("frames", limits.frames);
    out_.field("files", limits.files).field("file_bytes", limits.file_bytes);
    out_.field("processes", limits.processes).field("connections", limits.connections);
    out_.field("protocol_events", limits.protocol_events)
        .field("protocol_body_bytes", limits.protocol_body_bytes);
    out_.field("filesystem_depth", limits.filesystem_depth);
    if (limits.memory_bytes) out_.field("memory_bytes", *limits.memory_bytes);
  }

  void members(const Scenario::Normalization& wanted) {
    out_.field("paths", wanted.paths).field("pids", wanted.pids).field("ports", wanted.ports);
    out_.field("time_bucket_ms", wanted.time_bucket_ms);
    objects("patterns", wanted.patterns);
  }
  void members(const Scenario::Normalization::Rule& rule) {
    text("pattern", rule.pattern);
    text("replacement", rule.replacement);
  }

  void members(const Scenario::Replay& replay) {
    objects("http", replay.http);
    texts("websocket_messages", replay.websocket_messages);
    objects("websocket_connections", replay.websocket_connections);
  }
  void members(const Scenario::Replay::Route& route) {
    text("method", route.method);
    text("path", route.path);
    text("body", route.body);
    if (route.request_body) text("request_body", *route.request_body);
    headers("request_headers", route.request_headers);
    headers("response_headers", route.response_headers);
    out_.field("status", route.status).field("delay_ms", route.delay_ms);
    out_.field("disconnect", route.disconnect).field("max_calls", route.max_calls);
  }
  void members(const Scenario::Replay::Connection& connection) {
    objects("messages", connection.messages);
    out_.field("disconnect_after", connection.disconnect_after);
  }
  void members(const Scenario::Replay::Message& message) {
    text("data", message.data);
    out_.field("delay_ms", message.delay_ms);
  }

  const Scenario& scenario_;
  JsonWriter& out_;
};

}  // namespace

CanonicalJson Scenario::committed(const Digest& executable_sha256, std::string_view network_used) const {
  JsonWriter out;
  out.begin_object().field("executable_sha256", executable_sha256).field("network_access", network_used);
  ScenarioWriter(*this, out).write_members();
  return out.end_object().finish();
}

}  // namespace rea::capture
