#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "ipc/capture_launch.h"
#include "ipc/shared/text.h"
#include "ipc/shared/version.h"
#include "ipc/wire.h"
#include "workers/session/capture/capture.h"
#include "workers/session/capture/capture_record.h"
#include "workers/session/capture/observe.h"
#include "workers/session/capture/record_lists.h"
#include "workers/session/json/json_view.h"

namespace rea::capture {
namespace {

using wire::Observation;

struct Residual {
  std::string_view scope;
  std::string_view reason;

  void write(JsonWriter& out) const {
    out.begin_object().field("reason", reason).field("scope", scope).end_object();
  }
};

// What a capture does not show.
struct Caveats {
  std::vector<std::string> limitations;
  std::vector<Residual> residuals;
  bool truncated = false;

  void cut(std::string why) {
    truncated = true;
    limitations.push_back(std::move(why));
  }
  void leave_open(std::string_view scope, std::string_view reason) {
    residuals.push_back({scope, reason});
    limitations.emplace_back(reason);
  }
};

void note_limits(Observation::Reader seen, Caveats& caveats) {
  for (const auto limit : seen.getLimitsHit()) {
    caveats.cut(std::string(spelled(
        limit, {"Output beyond limits.output_bytes was dropped.", "Output beyond limits.frames was dropped.",
                "Processes beyond limits.processes, or 6 MiB of arguments, were not recorded.",
                "Shim calls beyond limits.protocol_events were not recorded.",
                "Attempts beyond limits.protocol_events were not recorded."})));
  }
  if (seen.getEnding() == Observation::Ending::PROCESS_LIMIT) {
    caveats.cut(
        "The program was killed for having more processes or threads at once than limits.processes allows.");
  }
  if (seen.getEnding() == Observation::Ending::MEMORY_LIMIT) {
    caveats.cut("The program was killed for using more than limits.memory_bytes.");
  }
  bool lacks_files = false;
  for (const auto snapshot : seen.getSnapshots()) lacks_files |= snapshot.getTruncated();
  if (lacks_files) {
    caveats.cut(
        "A snapshot is incomplete: it met limits.files, limits.file_bytes or limits.filesystem_depth, a file "
        "that "
        "was unreadable or changing, or a link out of its root.");
  }
  if (!seen.hasProtocol()) caveats.cut("The replay server failed, and its events are lost.");
  if (seen.getProtocol().getTruncated()) {
    caveats.cut("Replay met limits.protocol_events, limits.protocol_body_bytes or limits.connections.");
  }
}

// On the host's network, any address but replay's own may have had a peer.
bool may_have_unseen_traffic(Observation::Reader seen) {
  unsigned addresses = 0;
  for (const auto attempt : seen.getAttempts()) {
    const bool has_address = attempt.getKind() == Observation::Attempt::Kind::NETWORK &&
                             !view(attempt.getOperation()).starts_with("socket");
    if (has_address && !view(attempt.getTarget()).starts_with("unix:")) ++addresses;
  }
  return addresses > (seen.getProtocol().getEvents().size() > 0 ? 1 : 0);
}

void note_gaps(Observation::Reader seen, Caveats& caveats) {
  if (seen.getPrivateFiles().getTruncated()) {
    caveats.leave_open("filesystem",
                       "Not all that the program left in HOME and its temporary folders was read: it met "
                       "limits.files, limits.file_bytes or limits.filesystem_depth, or was unreadable.");
  }
  if (seen.getLacksAccesses()) {
    caveats.leave_open("filesystem",
                       "Not every path that the program used was recorded: there were more than "
                       "limits.protocol_events, or a process kept its memory from the tracer.");
  }
  bool has_written = false;
  bool has_unread_peer = false;
  for (const auto attempt : seen.getAttempts()) {
    has_written |= view(attempt.getOperation()) == "write";
    has_unread_peer |= view(attempt.getTarget()) == unreadable_peer;
  }
  if (has_written) {
    caveats.leave_open("filesystem",
                       "The program may have changed files in its working directory that no snapshot covers. "
                       "List that folder in filesystem_roots.");
  }
  if (has_unread_peer) caveats.leave_open("protocol", "An address that the program used could not be read.");
}

// Every secret reads alike in the output, so without this one could stand in for another.
std::vector<std::string> printed_secrets(const Scenario& scenario, Observation::Reader seen) {
  std::set<std::string> names;
  for (const std::uint32_t place : seen.getPrintedSecrets()) {
    expect_of_worker(place < scenario.secret_names.size(), "an undeclared secret");
    names.insert(scenario.secret_names[place]);
  }
  return {names.begin(), names.end()};
}

Caveats caveats_of(const Scenario& scenario, const Observed& observed) {
  const auto seen = observed.run->getObservation();
  Caveats caveats;
  caveats.limitations.emplace_back(
      scenario.filesystem_roots.empty()
          ? "No filesystem_roots were declared, so only files in HOME and temporary folders were recorded."
          : "Files are seen by snapshots of filesystem_roots, not as they are written.");
  if (!observed.layers.namespaces) {
    caveats.limitations.emplace_back(
        "This host refuses user namespaces, so the program ran on the tracing tier. It could learn which "
        "outside paths and processes exist, and had no Unix sockets or System V IPC.");
  } else if (seen.getInputIsNotOverlaid()) {
    caveats.limitations.emplace_back(
        "The kernel refused an overlay of one of read_only_inputs, as it does of a folder that holds a "
        "mount. "
        "To keep the host's sockets out of reach, the program had no Unix sockets but connected pairs.");
  }
  if (!scenario.record_attempts) {
    caveats.leave_open("filesystem", "The paths that the program tried were not recorded.");
    caveats.leave_open("protocol", "The addresses that the program tried were not recorded.");
    caveats.leave_open("process", "The calls that the sandbox refused were not recorded.");
  }
  if (observed.rendering_failed) {
    caveats.limitations.emplace_back(
        "The terminal emulator failed on this output, so there are only raw frames.");
  }
  if (seen.getNetwork() == wire::CaptureNetwork::HOST) {
    caveats.leave_open("network",
                       "The program had the host's network; only its traffic with replay was recorded.");
    if (may_have_unseen_traffic(seen))
      caveats.leave_open("protocol", "The program may have exchanged data with peers other than replay.");
  }
  note_gaps(seen, caveats);
  if (seen.getExecutableChanged()) {
    caveats.leave_open("process",
                       "The executable changed during the run, so its digest may not cover all that ran.");
  }
  note_limits(seen, caveats);
  return caveats;
}

CanonicalJson contract_of(const JsonView& scenario) {
  constexpr std::array<std::string_view, 8> free_to_differ{
      "approved",          "arguments",    "environment",      "executable",
      "executable_sha256", "package_root", "read_only_inputs", "unknown_registry_approved"};
  JsonWriter out;
  out.begin_object();
  for (const JsonView& member : scenario.members()) {
    if (std::count(free_to_differ.begin(), free_to_differ.end(), member.key()) == 0)
      out.field(member.key(), member);
  }
  return out.end_object().finish();
}

// `scenario` is the committed text, parts of which the manifest repeats and hashes.
void write_manifest(JsonWriter& out, const JsonView& scenario, const Observed& observed) {
  const CanonicalJson contract = contract_of(scenario);
  const JsonView replay = scenario.at("replay");
  const JsonView shims = scenario.at("command_shims");
  out.begin_object().field("architecture", host_architecture);
  out.field("comparison_contract", contract).field("comparison_contract_sha256", contract.digest());
  out.field("completed_at", iso_time(observed.completed))
      .field("executable_sha256", scenario.at("executable_sha256"));
  out.field("full_scenario_sha256", sha256(scenario.text()));
  out.field("normalization_sha256", sha256(scenario.at("normalization").text()));
  out.field("platform", "linux").field("provider_version", capture_provider().version);
  out.field("pty_backend", traced_backend).field("rea_version", package_version());
  out.field("replay_plan", replay)
      .field("replay_plan_sha256", sha256(replay.text()))
      .field("scenario", scenario);
  out.field("shim_plan", shims).field("shim_plan_sha256", sha256(shims.text()));
  out.field("started_at", iso_time(observed.started)).end_object();
}

void write_exit(JsonWriter& out, Observation::Reader seen) {
  const auto root = seen.getProcesses()[0];
  const bool exited = seen.getEnding() == Observation::Ending::EXITED;
  out.begin_object().field("code", exited ? std::optional(root.getExitCode()) : std::nullopt);
  out.field("reason", spelled(seen.getEnding(),
                              {"exited", "timeout", "idle_timeout", "process_limit", "memory_limit"}));
  out.field("signal", root.getSignal()).end_object();
}

void write_sandbox(JsonWriter& out, WorkerLayers layers, std::string_view network) {
  std::vector<std::string> names{"ptrace", "seccomp"};
  if (layers.landlock_abi > 0) names.emplace_back("landlock");
  if (layers.namespaces) names.emplace_back("namespaces");
  out.begin_object()
      .field("landlock_abi", layers.landlock_abi)
      .field("layers", names)
      .field("network", network);
  out.field("tier", layers.namespaces ? "namespaces" : "tracing").end_object();
}

void write_settlement(JsonWriter& out, Observation::Reader seen) {
  out.begin_object().field("cleanup_outcome", seen.getQuiesced() ? "not_required" : "cleaned");
  out.field("elapsed_ms", seen.getSettlementMs())
      .field("state", seen.getQuiesced() ? "quiesced" : "alive_at_deadline");
  out.end_object();
}

}  // namespace

CanonicalJson record_of(const Scenario& scenario, const Observed& observed) {
  const auto seen = observed.run->getObservation();
  const std::string_view network = spelled(seen.getNetwork(), {"none", "loopback", "host"});
  const CanonicalJson committed = scenario.committed(digest_in(seen.getExecutableSha256()), network);
  const RecordLists lists(scenario, seen);
  const Caveats caveats = caveats_of(scenario, observed);
  const auto before = seen.getSnapshots()[0];
  const auto after = seen.getSnapshots()[seen.getSnapshots().size() - 1];

  JsonWriter out;
  out.begin_object().field("attempts", lists.attempts(seen.getAttempts()));
  out.key("cleanup")
      .begin_object()
      .field("owned_process_group", "verified")
      .field("temporary_root", "removed")
      .end_object();
  write_exit(out.key("exit"), seen);
  out.field("file_accesses", lists.attempts(seen.getAccesses()));
  out.field("files_after", RecordLists::files(after)).field("files_before", RecordLists::files(before));
  out.field("filesystem_checkpoints", lists.checkpoints())
      .field("filesystem_effects", RecordLists::effects(before, after));
  out.field("frames", lists.frames()).field("interaction_events", lists.interactions());
  out.field("limitations", caveats.limitations);
  write_manifest(out.key("manifest"), committed, observed);
  out.field("normalization", JsonView(committed).at("normalization"));
  out.field("output_sha256", digest_in(seen.getOutputSha256()));
  out.field("printed_secrets", printed_secrets(scenario, seen));
  out.field("private_files", RecordLists::files(seen.getPrivateFiles()));
  out.field("process_samples", lists.processes()).field("protocol_events", lists.protocol_events());
  out.field("rendered_frames",
            observed.screens ? lists.screens((*observed.screens)->getScreens()) : CanonicalJson::adopt("[]"));
  out.field("residual_unknowns", caveats.residuals);
  write_sandbox(out.key("sandbox"), observed.layers, network);
  out.field("schema_version", 4);
  write_settlement(out.key("settlement"), seen);
  out.field("shim_events", lists.shim_calls()).field("truncated", caveats.truncated);
  return out.end_object().finish();
}

}  // namespace rea::capture
