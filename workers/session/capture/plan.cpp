#include "workers/session/capture/plan.h"

#include <capnp/message.h>
#include <capnp/serialize.h>
#include <unistd.h>

#include "ipc/capture.capnp.h"
#include "ipc/error.h"
#include "ipc/wire.h"

namespace rea::capture {
namespace {

using Plan = wire::CapturePlan;
using Variables = std::vector<std::pair<std::string, std::string>>;

constexpr std::uint64_t default_memory_bytes = std::uint64_t{4} << 30;

template <class Items>
unsigned size_of(const Items& items) {
  return static_cast<unsigned>(items.size());
}

template <class Item, class List, class Write>
void write_each(const std::vector<Item>& items, List list, Write write) {
  for (unsigned index = 0; index < list.size(); ++index) write(items[index], list[index]);
}

void write_texts(const std::vector<std::string>& texts, capnp::List<capnp::Text>::Builder list) {
  for (unsigned index = 0; index < list.size(); ++index) list.set(index, texts[index]);
}

Variables variables_in(const Scenario::TextMap& map) {
  return {map.begin(), map.end()};
}

void write_variables(const Variables& variables, capnp::List<Plan::Variable>::Builder list) {
  for (unsigned index = 0; index < list.size(); ++index) {
    list[index].setName(variables[index].first);
    list[index].setValue(variables[index].second);
  }
}

void write_launch(const Scenario& scenario, Plan::Builder plan) {
  plan.initExecutable().setWritten(scenario.executable);
  if (scenario.working_directory) plan.initWorkingDirectory().setWritten(*scenario.working_directory);
  write_variables(variables_in(scenario.home_files), plan.initHomeFiles(size_of(scenario.home_files)));
  plan.setFindsPrograms(scenario.find_programs);
  write_each(scenario.filesystem_roots, plan.initRoots(size_of(scenario.filesystem_roots)),
             [](const std::string& root, auto out) { out.setWritten(root); });
  write_texts(scenario.arguments, plan.initArguments(size_of(scenario.arguments)));
  if (scenario.package_root) plan.setPackageRoot(*scenario.package_root);
  plan.setColumns(scenario.terminal.columns);
  plan.setRows(scenario.terminal.rows);
}

void write_checkpoint(const Scenario::Checkpoint& checkpoint, Plan::Checkpoint::Builder out) {
  using Checkpoint = Scenario::Checkpoint;
  out.setName(checkpoint.name);
  if (const auto* time = std::get_if<Checkpoint::Time>(&checkpoint.trigger)) return out.setAtMs(time->at_ms);
  if (std::holds_alternative<Checkpoint::RootExit>(checkpoint.trigger)) return out.setRootExit();
  if (std::holds_alternative<Checkpoint::Settled>(checkpoint.trigger)) return out.setSettled();
  const auto& [value, occurrence] = std::get<Checkpoint::Literal>(checkpoint.trigger);
  auto literal = out.initLiteral();
  literal.setValue(as_data(value));
  literal.setOccurrence(occurrence);
}

void write_shim_route(const Scenario::Shim::Route& route, Plan::Shim::Route::Builder out) {
  write_texts(route.arguments, out.initArguments(size_of(route.arguments)));
  write_each(route.outputs, out.initOutputs(size_of(route.outputs)), [](const auto& output, auto item) {
    item.setAtMs(output.at_ms);
    item.setDescriptor(output.is_stderr ? STDERR_FILENO : STDOUT_FILENO);
    item.setData(as_data(output.data));
  });
  out.setMaxCalls(route.max_calls);
  if (const auto* signal = std::get_if<Scenario::Signal>(&route.termination))
    return out.setSignal(signal->number);
  out.setExitCode(std::get<Scenario::Shim::Exit>(route.termination).code);
}

void write_shim(const Scenario::Shim& shim, Plan::Shim::Builder out) {
  out.setName(shim.name);
  write_each(shim.routes, out.initRoutes(size_of(shim.routes)), write_shim_route);
}

void write_event(const Scenario::Event& event, Plan::Event::Builder out) {
  out.setAtMs(event.at_ms);
  if (const auto* input = std::get_if<Scenario::Event::Input>(&event.action))
    return out.setInput(as_data(input->data));
  if (const auto* signal = std::get_if<Scenario::Signal>(&event.action)) return out.setSignal(signal->number);
  const auto& size = std::get<Scenario::Size>(event.action);
  auto resize = out.initResize();
  resize.setColumns(size.columns);
  resize.setRows(size.rows);
}

void write_limits(const Scenario::Limits& limits, Plan::Limits::Builder out) {
  out.setOutputBytes(limits.output_bytes);
  out.setFrames(limits.frames);
  out.setFiles(limits.files);
  out.setFileBytes(limits.file_bytes);
  out.setProcesses(limits.processes);
  out.setProtocolEvents(limits.protocol_events);
  out.setProtocolBodyBytes(limits.protocol_body_bytes);
  out.setConnections(limits.connections);
  out.setFilesystemDepth(limits.filesystem_depth);
  out.setMemoryBytes(limits.memory_bytes.value_or(default_memory_bytes));
}

void write_normalization(const Scenario::Normalization& wanted, const std::vector<std::string>& secrets,
                         Plan::Normalization::Builder out) {
  out.setPaths(wanted.paths);
  out.setPids(wanted.pids);
  out.setPorts(wanted.ports);
  write_each(wanted.patterns, out.initPatterns(size_of(wanted.patterns)), [](const auto& rule, auto item) {
    item.setPattern(as_data(rule.pattern));
    item.setReplacement(as_data(rule.replacement));
  });
  auto list = out.initSecrets(size_of(secrets));
  for (unsigned index = 0; index < list.size(); ++index) list.set(index, as_data(secrets[index]));
}

void write_http_route(const Scenario::Replay::Route& route, Plan::Replay::Route::Builder out) {
  out.setMethod(route.method);
  out.setPath(route.path);
  out.setStatus(route.status);
  out.setBody(as_data(route.body));
  if (route.request_body) out.setRequestBody(as_data(*route.request_body));
  write_variables(variables_in(route.request_headers),
                  out.initRequestHeaders(size_of(route.request_headers)));
  write_variables(variables_in(route.response_headers),
                  out.initResponseHeaders(size_of(route.response_headers)));
  out.setDelayMs(route.delay_ms);
  out.setDisconnect(route.disconnect);
  out.setMaxCalls(route.max_calls);
}

void write_script(const Scenario::Replay::Connection& script, Plan::Replay::Script::Builder out) {
  out.setDisconnectAfter(script.disconnect_after);
  write_each(script.messages, out.initMessages(size_of(script.messages)), [](const auto& message, auto item) {
    item.setData(as_data(message.data));
    item.setDelayMs(message.delay_ms);
  });
}

void write_replay(const Scenario::Replay& replay, Plan::Replay::Builder out) {
  write_each(replay.http, out.initHttp(size_of(replay.http)), write_http_route);
  const auto& scripts = replay.websocket_connections;
  if (!scripts.empty()) return write_each(scripts, out.initScripts(size_of(scripts)), write_script);

  out.setRepeatsScript(true);
  const auto& messages = replay.websocket_messages;
  write_each(messages, out.initScripts(1)[0].initMessages(size_of(messages)),
             [](const std::string& message, auto item) { item.setData(as_data(message)); });
}

}  // namespace

std::vector<std::pair<std::string, std::optional<std::string>>> environment_of(const Scenario& scenario) {
  std::vector<std::pair<std::string, std::optional<std::string>>> environment(scenario.environment.begin(),
                                                                              scenario.environment.end());
  for (const auto& [name, value] : scenario.inherited) environment.emplace_back(name, std::nullopt);
  return environment;
}

Fd write_plan(const Scenario& scenario) {
  capnp::MallocMessageBuilder message;
  auto plan = message.initRoot<Plan>();
  write_launch(scenario, plan);
  plan.setAcceptsNoNetwork(!scenario.network_access && !scenario.uses_replay());
  write_each(scenario.checkpoints, plan.initCheckpoints(size_of(scenario.checkpoints)), write_checkpoint);
  write_each(scenario.command_shims, plan.initShims(size_of(scenario.command_shims)), write_shim);
  write_each(scenario.events, plan.initEvents(size_of(scenario.events)), write_event);
  plan.setTimeoutMs(scenario.timeout_ms);
  plan.setIdleTimeoutMs(scenario.idle_timeout_ms);
  plan.setSettleMs(scenario.settle_ms);
  write_limits(scenario.limits, plan.initLimits());
  write_normalization(scenario.normalization, scenario.secrets, plan.initNormalization());
  write_replay(scenario.replay, plan.initReplay());
  plan.setRecordsLookups(scenario.record_lookups);
  plan.setRecordsAttempts(scenario.record_attempts);

  Fd file = make_memory_file("capture-plan");
  capnp::writeMessageToFd(file.get(), message);
  seal_memory_file(file.get());
  return file;
}

}  // namespace rea::capture
