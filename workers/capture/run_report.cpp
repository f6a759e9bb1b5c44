// Turns a finished Run into its Observation. All of the program's text passes the normalizer here.

#include <capnp/serialize.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "ipc/redaction.h"
#include "ipc/text.h"
#include "workers/capture/run.h"

namespace rea::capture {
namespace {

using wire::Observation;

// Sizes a list by `init` and has `write` fill in an element for each item.
template <class Items, class Init, class Write>
void write_list(const Items& items, Init init, Write write) {
  auto list = init(static_cast<unsigned>(items.size()));
  for (unsigned index = 0; index < list.size(); ++index) write(items[index], list[index]);
}

std::string clean(const Normalizer& normalizer, std::string_view text) {
  return escape_invalid_utf8(normalizer.apply(std::string(text)));
}

template <class Builder>
void write_arguments(const Normalizer& normalizer, const std::vector<std::string>& arguments, Builder out) {
  auto list = out.initArguments(static_cast<unsigned>(arguments.size()));
  for (unsigned index = 0; index < list.size(); ++index)
    list.set(index, as_data(clean(normalizer, arguments[index])));
}

void write_process(const Normalizer& normalizer, const Process& process, Observation::Process::Builder out) {
  out.setAtMs(process.at);
  out.setPid(process.pid);
  out.setParent(process.parent);
  out.setGroup(process.group);
  out.setSession(process.session);
  out.setMultithreaded(process.multithreaded);
  out.setEndedAtMs(process.ended_at);
  out.setExitCode(static_cast<std::uint8_t>(process.exit_code));
  out.setSignal(static_cast<std::uint8_t>(process.signal));
  out.setEndedByCapture(process.ended_by_capture);
  write_list(
      process.executions, [&](unsigned size) { return out.initExecutions(size); },
      [&](const Execution& execution, auto item) {
        item.setAtMs(execution.at);
        item.setExecutable(as_data(clean(normalizer, execution.executable)));
        write_arguments(normalizer, execution.arguments, item);
      });
}

void write_snapshot(const Normalizer& normalizer, const Snapshot& snapshot,
                    Observation::Snapshot::Builder out) {
  const auto name = [&](std::string_view path) {
    return escape_invalid_utf8(redact(path, normalizer.secrets));
  };
  out.setName(snapshot.name);
  out.setAtMs(snapshot.at);
  out.setTruncated(snapshot.truncated);
  write_list(
      snapshot.files, [&](unsigned size) { return out.initFiles(size); },
      [&](const FileState& file, auto item) {
        const std::size_t prefix = file.path.find(':') + 1;
        item.setPath(as_data(file.path.substr(0, prefix) + name(file.path.substr(prefix))));
        item.setMode(file.mode);
        item.setSize(file.size);
        if (file.sha256) item.setSha256(as_data(*file.sha256));
        if (file.link_target) item.setLinkTarget(as_data(name(*file.link_target)));
      });
}

void write_shim_call(const Normalizer& normalizer, const ShimCall& call, Observation::ShimCall::Builder out) {
  out.setAtMs(call.at);
  out.setShim(call.shim);
  out.setRoute(call.route);
  out.setExhausted(call.exhausted);
  out.setWorkingDirectory(as_data(clean(normalizer, call.working_directory)));
  write_arguments(normalizer, call.arguments, out);
}

// The port that a program connects to is the point of recording it, unless the kernel chose it.
bool has_chance_port(std::string_view address) {
  constexpr int first_ephemeral_port = 32768;
  if (!address.starts_with("127.") && !address.starts_with("[::1]")) return false;
  int port = 0;
  std::from_chars(address.data() + address.rfind(':') + 1, address.data() + address.size(), port);
  return port >= first_ephemeral_port;
}

void write_attempt(const Normalizer& normalizer, const Attempt& attempt, Observation::Attempt::Builder out) {
  Normalizer adjusted = normalizer;
  if (attempt.kind == AttemptKind::NETWORK && !attempt.target.starts_with("unix:")) {
    adjusted.ports &= has_chance_port(attempt.target);
    adjusted.pid.reset();
  }
  out.setAtMs(attempt.at);
  out.setKind(attempt.kind);
  out.setOperation(as_data(attempt.operation));
  out.setTarget(as_data(clean(adjusted, attempt.target)));
  out.setResult(as_data(attempt.result));
  out.setCount(attempt.count);
}

}  // namespace

void Run::write(Observation::Builder out) const {
  out.setExecutableSha256(as_data(executable_digest_));
  out.setExecutableChanged(executable_changed_);
  out.setNetwork(stage_.enforcement.network);
  out.setNamespaceRefusal(stage_.prelude.namespace_refusal.value_or(""));
  out.setEnding(ending_.value_or(Ending::EXITED));
  out.setQuiesced(quiesced_);
  out.setSettlementMs(settlement_time_);
  write_terminal(out);
  write_protocol(out);

  const auto by = [&](auto write) {
    return [&, write](const auto& item, auto to) { write(normalizer_, item, to); };
  };
  write_list(lineage_.processes(), [&](unsigned size) { return out.initProcesses(size); }, by(write_process));
  write_list(snapshots_.taken(), [&](unsigned size) { return out.initSnapshots(size); }, by(write_snapshot));
  write_list(shims_.calls(), [&](unsigned size) { return out.initShimCalls(size); }, by(write_shim_call));
  write_list(attempts_.attempts(), [&](unsigned size) { return out.initAttempts(size); }, by(write_attempt));

  std::vector<Observation::Limit> limits;
  if (const auto limit = transcript_.limit_hit()) limits.push_back(*limit);
  if (lineage_.is_truncated()) limits.push_back(Observation::Limit::PROCESSES);
  if (shims_.is_truncated()) limits.push_back(Observation::Limit::SHIM_CALLS);
  if (attempts_.is_truncated()) limits.push_back(Observation::Limit::ATTEMPTS);
  out.setLimitsHit(kj::arrayPtr(limits.data(), limits.size()));
}

void Run::write_terminal(Observation::Builder out) const {
  Sha256 output;
  write_list(
      transcript_.frames(), [&](unsigned size) { return out.initFrames(size); },
      [&](const Transcript::Frame& frame, auto item) {
        item.setAtMs(frame.at);
        item.setData(as_data(frame.data));
        output.update(frame.data);
      });
  out.setOutputSha256(as_data(output.finish()));

  unsigned index = 0;
  write_list(
      interactions_.played(), [&](unsigned size) { return out.initInteractions(size); },
      [&](const Interaction& played, auto item) {
        item.setAtMs(played.at);
        item.setOutcome(played.outcome);
        item.setFramesBefore(static_cast<std::uint32_t>(played.frames_before));
        const auto event = plan_.getEvents()[index++];
        if (event.isInput()) item.setInput(as_data(clean(normalizer_, view(event.getInput()))));
      });
}

// The replay server has parsed the program's bytes, so its log is read as untrusted.
void Run::write_protocol(Observation::Builder out) const {
  if (!replay_log_) return;
  auto log = out.initProtocol();
  if (replay_log_->empty()) return;

  auto words = kj::heapArray<capnp::word>(replay_log_->size() / sizeof(capnp::word));
  std::memcpy(words.asBytes().begin(), replay_log_->data(), words.asBytes().size());
  capnp::FlatArrayMessageReader message(words);
  const auto sent = message.getRoot<wire::ProtocolLog>();
  log.setTruncated(sent.getTruncated());
  KJ_REQUIRE(sent.getEvents().size() <= plan_.getLimits().getProtocolEvents());
  write_list(
      sent.getEvents(), [&](unsigned size) { return log.initEvents(size); },
      [&](auto event, auto item) {
        item.setAtMs(event.getAtMs() - std::min(event.getAtMs(), setup_time_));
        item.setDirection(event.getDirection());
        item.setOutcome(event.getOutcome());
        // Only redacted, as the manifest is, so that a matched request is still seen to have its route.
        const auto label = [&](capnp::Data::Reader text) {
          return escape_invalid_utf8(redact(view(text), normalizer_.secrets));
        };
        item.setMethod(as_data(label(event.getMethod())));
        item.setPath(as_data(label(event.getPath())));
        item.setData(as_data(clean(normalizer_, view(event.getData()))));
      });
}

}  // namespace rea::capture
