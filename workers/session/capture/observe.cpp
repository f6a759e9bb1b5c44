#include "workers/session/capture/observe.h"

#include <sys/eventfd.h>

#include <algorithm>

#include "ipc/error.h"

namespace rea::capture {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::system_clock;

// For hashing, snapshots and cleanup on a slow disk. The worker keeps the scenario's own deadlines.
constexpr auto time_beyond_the_run = 10min;

// A worker that is killed outright leaves its inner process for init to reap.
void dismiss(Worker& worker, const Cancellation& never) {
  try {
    worker.call<wire::Capture>(never, [](auto& capture) { return capture.leaveRequest(); }, {.timeout = 10s});
  } catch (const Failure&) {
    // It ends in place of answering.
  }
}

Observed run_program(const Scenario& scenario, const Permit& permit, Supervisor& supervisor,
                     const Cancellation& cancellation) {
  const Fd plan = write_plan(scenario);
  const Fd stop(checked(eventfd(0, EFD_CLOEXEC), "make a way to cancel the capture"));
  const Cancellation::Watch watch(cancellation, [&] { eventfd_write(stop.get(), 1); });
  // Cancelling asks the worker to wind down, and its answer is the proof that it has.
  const Cancellation never(cancellation.operation());

  const WorkerPlan launch{.kind = "capture",
                          .descriptors = {plan.get(), stop.get()},
                          .permit = &permit,
                          .environment = environment_of(scenario)};
  const auto started = Clock::now();
  const auto worker = supervisor.launch(launch, never);
  try {
    const std::chrono::milliseconds timeout(scenario.timeout_ms);
    auto run = worker->call<wire::Capture>(never, [](auto& capture) { return capture.runRequest(); },
                                           {.timeout = timeout + time_beyond_the_run});
    dismiss(*worker, never);
    return {std::move(run), worker->layers(), started, std::max(started, Clock::now())};
  } catch (const Failure& failure) {
    dismiss(*worker, never);
    // With any other error, the worker has not vouched for its cleanup.
    if (failure.error().code == ErrorCode::process_capture_failed) cancellation.check();
    throw;
  }
}

// The frames, with each resize where it happened among them.
struct Recording {
  Recording(const std::vector<Scenario::Event>& events, wire::Observation::Reader seen)
      : frames(seen.getFrames()) {
    const auto interactions = seen.getInteractions();
    unsigned next_frame = 0;
    const auto add_frames = [&](unsigned end) {
      for (; next_frame < std::min(end, frames.size()); ++next_frame) {
        if (frames[next_frame].getData().size() > 0)
          steps.push_back({frames[next_frame].getAtMs(), next_frame});
      }
    };
    for (unsigned index = 0; const Scenario::Event& event : events) {
      if (index == interactions.size()) break;
      const auto played = interactions[index++];
      const auto* resize = std::get_if<Scenario::Size>(&event.action);
      if (resize == nullptr || played.getOutcome() != wire::Observation::Interaction::Outcome::DISPATCHED) {
        continue;
      }
      add_frames(played.getFramesBefore());
      steps.push_back({played.getAtMs(), 0, resize});
    }
    add_frames(frames.size());
  }

  // Some escape sequences keep libvterm busy for ever.
  [[nodiscard]] std::chrono::milliseconds time_to_render(const Scenario& scenario) const {
    constexpr std::size_t slowest_bytes_per_ms = 200;
    const std::chrono::milliseconds for_bytes(frames.totalSize().wordCount * sizeof(capnp::word) /
                                              slowest_bytes_per_ms);
    const std::chrono::milliseconds timeout(scenario.timeout_ms);
    return std::clamp<std::chrono::milliseconds>(timeout, 10s, 10s + for_bytes);
  }

  void write(capnp::List<wire::TerminalRecording::Step>::Builder list) const {
    for (unsigned index = 0; const auto& [at, frame, resize] : steps) {
      auto out = list[index++];
      out.setAtMs(at);
      if (resize == nullptr) {
        out.setOutput(frames[frame].getData());
      } else {
        auto size = out.initResize();
        size.setColumns(resize->columns);
        size.setRows(resize->rows);
      }
    }
  }

  struct Step {
    std::uint32_t at = 0;
    unsigned frame = 0;
    const Scenario::Size* resize = nullptr;
  };
  capnp::List<wire::Frame>::Reader frames;
  std::vector<Step> steps;
};

void render(const Scenario& scenario, Observed& observed, Supervisor& supervisor,
            const Cancellation& cancellation) {
  const Recording recording(scenario.events, observed.run->getObservation());
  if (recording.steps.empty()) return;

  const auto prepare = [&](auto& service) {
    auto request = service.renderRequest();
    auto out = request.initRecording();
    out.setColumns(scenario.terminal.columns);
    out.setRows(scenario.terminal.rows);
    out.setScrollback(scenario.scrollback);
    out.setMaxScreens(scenario.limits.frames);
    out.setMaxBytes(scenario.limits.output_bytes);
    recording.write(out.initSteps(static_cast<unsigned>(recording.steps.size())));
    auto secrets = out.initSecrets(static_cast<unsigned>(scenario.secrets.size()));
    for (unsigned index = 0; index < secrets.size(); ++index)
      secrets.set(index, as_data(scenario.secrets[index]));
    return request;
  };
  const auto worker = supervisor.launch({.kind = "terminal"}, cancellation);
  try {
    observed.screens.emplace(
        worker->call<wire::Terminal>(cancellation, prepare, {.timeout = recording.time_to_render(scenario)}));
  } catch (const Failure& failure) {
    // Output that crashes or stalls the emulator must not cost the rest of the capture.
    if (failure.error().code == ErrorCode::cancelled) throw;
    observed.rendering_failed = true;
  }
}

}  // namespace

Observed observe(const Scenario& scenario, const Permit& permit, Supervisor& supervisor,
                 const Cancellation& cancellation) {
  Observed observed = run_program(scenario, permit, supervisor, cancellation);
  render(scenario, observed, supervisor, cancellation);
  return observed;
}

}  // namespace rea::capture
