// Turns a finished Run into its Observation. All of the program's text passes the normalizer here.

#include <capnp/serialize.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <tuple>

#include "ipc/shared/redaction.h"
#include "ipc/shared/text.h"
#include "workers/capture/paths.h"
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

void write_attempt(const Attempt& attempt, std::string_view target, Observation::Attempt::Builder out) {
  out.setAtMs(attempt.at);
  out.setKind(attempt.kind);
  out.setOperation(as_data(attempt.operation));
  out.setTarget(as_data(target));
  out.setResult(as_data(attempt.result));
  out.setCount(attempt.count);
}

// A runtime looks for package.json and the like in every folder above the program, and those differ
// with where a version lies. Of a search that went all the way up, only the last step is kept.
std::vector<Attempt> without_upward_searches(std::vector<Attempt> attempts, Plan plan) {
  std::set<std::pair<std::string, std::string>> tried;
  for (const Attempt& attempt : attempts) tried.emplace(attempt.operation, attempt.target);
  const auto is_step_from = [&](const Attempt& attempt, std::string_view start) {
    for (auto above = folder_of(start); !above.empty(); above = folder_of(above)) {
      if (!is_within(attempt.target, above)) continue;
      const std::string rest = attempt.target.substr(above.size());
      if (rest.empty() ? attempt.operation == "stat" : tried.contains({attempt.operation, rest})) return true;
    }
    return false;
  };
  std::erase_if(attempts, [&](const Attempt& attempt) {
    return attempt.kind == AttemptKind::FILE &&
           (is_step_from(attempt, view(plan.getPackageRoot())) ||
            is_step_from(attempt, view(plan.getExecutable().getCanonical())));
  });
  return attempts;
}

// These files are gone after the run, so their digests serve only to compare them.
struct NormalizedFile {
  std::string path;
  mode_t mode = 0;
  std::uint64_t size = 0;
  std::optional<Digest> sha256;
  std::optional<std::string> link_target;

  [[nodiscard]] auto order() const { return std::tie(path, mode, size, sha256, link_target); }
};

std::optional<std::string> normalized_content(const Normalizer& normalizer, const PrivateFile& file) {
  try {
    return file.content ? std::optional(normalizer.apply(*file.content)) : std::nullopt;
  } catch (const Failure&) {
    return std::nullopt;  // it grew too much, and counts as unread
  }
}

}  // namespace

void Run::write(Observation::Builder out) const {
  out.setExecutableSha256(as_data(executable_digest_));
  out.setExecutableChanged(executable_changed_);
  out.setNetwork(stage_.enforcement.network);
  out.setNamespaceRefusal(stage_.prelude.namespace_refusal.value_or(""));
  out.setInputIsNotOverlaid(stage_.enforcement.input_sockets == InputSockets::reachable);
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
  write_attempts(out);
  write_private_files(out.initPrivateFiles());

  std::vector<Observation::Limit> limits;
  if (const auto limit = transcript_.limit_hit()) limits.push_back(*limit);
  if (lineage_.is_truncated()) limits.push_back(Observation::Limit::PROCESSES);
  if (shims_.is_truncated()) limits.push_back(Observation::Limit::SHIM_CALLS);
  if (attempts_.is_truncated()) limits.push_back(Observation::Limit::ATTEMPTS);
  out.setLimitsHit(kj::arrayPtr(limits.data(), limits.size()));
}

void Run::write_attempts(Observation::Builder out) const {
  Normalizer for_addresses = normalizer_;
  for_addresses.pid.reset();
  for_addresses.random_words.clear();
  write_list(
      without_upward_searches(attempts_.attempts(), plan_),
      [&](unsigned size) { return out.initAttempts(size); },
      [&](const Attempt& attempt, auto item) {
        const bool is_address = attempt.kind == AttemptKind::NETWORK && !attempt.target.starts_with("unix:");
        write_attempt(attempt, clean(is_address ? for_addresses : normalizer_, attempt.target), item);
      });
  write_list(
      without_upward_searches(files_.accesses().attempts(), plan_),
      [&](unsigned size) { return out.initAccesses(size); },
      [&](const Attempt& access, auto item) {
        write_attempt(access, clean(normalizer_, private_folders_.labelled(access.target)), item);
      });
  out.setLacksAccesses(files_.has_missed_some());
}

void Run::write_private_files(Observation::Snapshot::Builder out) const {
  bool is_whole = leftovers_.is_whole;
  std::vector<NormalizedFile> files;
  for (const PrivateFile& file : leftovers_.files) {
    NormalizedFile& added = files.emplace_back(
        NormalizedFile{clean(normalizer_, private_folders_.labelled(file.path)), file.mode, file.size});
    const auto content = normalized_content(normalizer_, file);
    is_whole &= content.has_value() == file.content.has_value();
    if (!content) continue;
    added.size = content->size();
    if (S_ISLNK(file.mode)) {
      added.link_target = escape_invalid_utf8(*content);
    } else {
      added.sha256 = sha256(*content);
    }
  }
  // Several may now have one name.
  std::sort(files.begin(), files.end(), [](const auto& a, const auto& b) { return a.order() < b.order(); });
  out.setTruncated(!is_whole);
  write_list(
      files, [&](unsigned size) { return out.initFiles(size); },
      [](const NormalizedFile& file, auto item) {
        item.setPath(as_data(file.path));
        item.setMode(file.mode);
        item.setSize(file.size);
        if (file.sha256) item.setSha256(as_data(*file.sha256));
        if (file.link_target) item.setLinkTarget(as_data(*file.link_target));
      });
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
  const std::vector<std::uint32_t> printed = transcript_.printed_secrets();
  out.setPrintedSecrets(kj::arrayPtr(printed.data(), printed.size()));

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
        if (event.getRequest().size() > 0)
          item.setRequest(as_data(sha256(normalizer_.apply(std::string(view(event.getRequest()))))));
      });
}

}  // namespace rea::capture
