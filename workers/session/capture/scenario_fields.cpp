#include "workers/session/capture/scenario.h"
#include "workers/session/catalog/publish.h"

namespace rea::capture {
namespace {

constexpr int max_time_ms = 300'000;
constexpr int max_data = 1'000'000;

Field number(std::string name, double low, double high) {
  return Field::integer(std::move(name)).between(low, high);
}

Field text_up_to(std::string name, double length) {
  return Field::text(std::move(name)).between(0, length);
}

Field text_list(std::string name, double count, std::string description = {}) {
  return Field::list(std::move(name), Field::text({}), std::move(description)).between(0, count);
}

Field object_list(std::string name, double count, std::vector<Field> members, std::string description = {}) {
  return Field::list(std::move(name), Field::object({}, std::move(members)), std::move(description))
      .between(0, count);
}

Field text_map(std::string name) {
  return Field::map(std::move(name), Field::text({})).or_empty();
}

Field signal_name() {
  return Field::choice("signal", {"SIGINT", "SIGTERM", "SIGKILL"});
}

// Which members of a trigger, a termination or an event apply depends on its type: Scenario::read
// requires those and refuses the rest.
Field checkpoints() {
  Field trigger = Field::object(
      "trigger", {Field::choice("type", {"time", "terminal_literal", "root_exit", "settled"}).required(),
                  number("at_ms", 0, max_time_ms), Field::text("value").between(1, 10'000),
                  number("occurrence", 1, 1000)});
  return object_list("checkpoints", 64, {Field::text("name").required(), std::move(trigger).required()},
                     "Extra snapshots. `time` takes at_ms, `terminal_literal` a value.");
}

Field command_shims() {
  Field outputs = object_list(
      "outputs", 1000,
      {number("at_ms", 0, max_time_ms).required(), Field::choice("stream", {"stdout", "stderr"}).required(),
       text_up_to("data", max_data).required()});
  Field termination = Field::object("termination", {Field::choice("type", {"exit", "signal"}).required(),
                                                    number("code", 0, 255), signal_name()});
  Field routes = object_list("routes", 100,
                             {text_list("arguments", 256).required(), std::move(outputs).or_empty(),
                              std::move(termination).required(), number("max_calls", 1, 100).or_default(1)});
  return object_list("command_shims", 32,
                     {Field::text("name").required(), std::move(routes).between(1, 100).required()},
                     "Scripted commands, first on PATH.");
}

Field events() {
  return object_list(
      "events", 1000,
      {Field::integer("at_ms").at_least(0).required(),
       Field::choice("type", {"input", "resize", "signal"}).required(), Field::text("data"),
       Field::flag("sensitive"), number("columns", 1, 1000), number("rows", 1, 1000), signal_name()},
      "In time order. `input` takes data (Enter is \\r), `resize` columns and rows.");
}

Field limits() {
  return Field::object(
      "limits",
      {number("output_bytes", 1, 1e7).or_default(1'000'000), number("frames", 1, 1e5).or_default(10'000),
       number("files", 1, 1e5).or_default(10'000), number("file_bytes", 1, 1e8).or_default(10'000'000),
       number("processes", 1, 1e4).or_default(1000), number("protocol_events", 1, 1e5).or_default(10'000),
       number("protocol_body_bytes", 1, 1e7).or_default(1'000'000),
       number("connections", 1, 1000).or_default(100), number("filesystem_depth", 1, 64).or_default(16),
       number("memory_bytes", 0x1p24, 0x1p36)});
}

Field normalization() {
  Field patterns = object_list(
      "patterns", 32, {text_up_to("pattern", 500).required(), text_up_to("replacement", 100).required()},
      "Literal text.");
  return Field::object("normalization",
                       {Field::flag("paths").or_default(true), Field::flag("pids").or_default(true),
                        Field::flag("ports").or_default(true),
                        number("time_bucket_ms", 1, 60'000).or_default(10), std::move(patterns).or_empty()});
}

Field replay() {
  const auto delay = [] { return number("delay_ms", 0, 30'000).or_default(0); };
  Field http = object_list(
      "http", 100,
      {text_up_to("method", 16).required(), Field::text("path").required(),
       number("status", 100, 599).required(), text_up_to("body", max_data).required(),
       text_map("request_headers"), text_up_to("request_body", max_data), text_map("response_headers"),
       delay(), Field::flag("disconnect").or_default(false), number("max_calls", 1, 100).or_default(1)});
  Field connections = object_list(
      "websocket_connections", 100,
      {object_list("messages", 100, {text_up_to("data", max_data).required(), delay()}).required(),
       Field::flag("disconnect_after").or_default(false)});
  return Field::object(
      "replay",
      {std::move(http).or_empty(),
       Field::list("websocket_messages", text_up_to({}, max_data)).between(0, 100).or_empty(),
       std::move(connections).or_empty()},
      "Served at $REA_REPLAY_HTTP_URL and $REA_REPLAY_WEBSOCKET_URL.");
}

}  // namespace

// Fields that REA 1.4 lacks have no default, so that a scenario without them commits to the same digests.
std::vector<Field> scenario_fields() {
  return {
      Field::approval("approved", "Set to true once the user has agreed to this run.").required(),
      Field::text("executable", "Absolute path.").required(),
      text_list("arguments", 256).or_empty(),
      Field::text("working_directory", "Absolute path, writable; default: a private one."),
      text_list("read_only_inputs", 16, "Files and folders that it may read."),
      Field::map("home_files", Field::text({}), "Path in HOME to text.").between(0, 256),
      Field::flag("find_programs", "Give it a usual PATH; else it has none."),
      text_map("environment"),
      text_list("inherit_environment", 64, "Redacted, but for PATH and the like.").or_empty(),
      text_list("public_environment", 64, "Inherited, and not redacted."),
      text_list("secret_aliases", 64, "Names of variables whose values are redacted.").or_empty(),
      Field::choice("network_access", {"none", "loopback", "host"}, "Default: the most that policy allows."),
      text_list("filesystem_roots", 16, "Writable folders whose changes are recorded.").or_empty(),
      Field::object("terminal",
                    {number("columns", 1, 1000).or_default(80), number("rows", 1, 1000).or_default(24),
                     number("scrollback", 0, 10'000).or_default(1000)})
          .or_empty(),
      checkpoints().or_empty(),
      command_shims().or_empty(),
      events().or_empty(),
      number("timeout_ms", 1, max_time_ms).or_default(30'000),
      number("idle_timeout_ms", 1, max_time_ms).or_default(30'000),
      number("settle_ms", 0, 10'000).or_default(100),
      limits().or_empty(),
      normalization().or_empty(),
      replay().or_empty(),
      Field::flag("record_attempts", "False is faster, but never compares as unchanged."),
      Field::flag("record_lookups", "Record DNS names."),
      Field::text("package_root", "Where this version lies; shown as <package>."),
      unknown_approval_field(),
  };
}

}  // namespace rea::capture
