#include "workers/capture/interactions.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace rea::capture {
namespace {

using Event = wire::CapturePlan::Event;

constexpr Millis look_interval = 20;
// For a program that computes in silence.
constexpr Millis max_wait_for_readiness = 5000;

bool is_waiting(Tracee thread) {
  // One that is stopped, or waits for the disk, is in a call too.
  if (thread.proc_text("status").find("\nState:\tS") == std::string::npos) return false;
  const std::string call = thread.proc_text("syscall");
  if (call.starts_with("running") || call.starts_with('-')) return false;
  const long number = std::strtol(call.c_str(), nullptr, 10);
  return number != SYS_nanosleep && number != SYS_clock_nanosleep;
}

}  // namespace

Interactions::Interactions(Plan plan, const Pty& pty, Lineage& lineage, Transcript& transcript)
    : plan_(plan), pty_(pty), lineage_(lineage), transcript_(transcript) {
  for (const auto event : plan.getEvents()) {
    if (!event.isSignal()) origin_.reset();
  }
}

std::optional<Millis> Interactions::advance(Millis now) {
  if (!origin_ && now >= next_look_) look_for_readiness(now);
  if (!origin_) return next_look_;

  write_input();
  const auto events = plan_.getEvents();
  while (played_.size() < events.size()) {
    const auto event = events[static_cast<unsigned>(played_.size())];
    if (const Millis due = *origin_ + event.getAtMs(); due > now) return due;
    dispatch(event, now);
  }
  return std::nullopt;
}

// Twice running, with no stop in between: a thread that waits for the tracer looks the same.
void Interactions::look_for_readiness(Millis now) {
  const std::vector<Tracee> threads = lineage_.threads();
  const bool waiting = std::all_of(threads.begin(), threads.end(), is_waiting);
  const Millis patience =
      std::min({max_wait_for_readiness, plan_.getTimeoutMs() / 2, plan_.getIdleTimeoutMs() / 2});
  if ((waiting && seen_waiting_) || now >= patience) origin_ = now;
  seen_waiting_ = waiting;
  next_look_ = now + look_interval;
}

void Interactions::dispatch(Event::Reader event, Millis now) {
  Interaction& played =
      played_.emplace_back(Interaction{now, Interaction::Outcome::DISPATCHED, transcript_.close_frame()});
  switch (event.which()) {
    case Event::INPUT:
      // Until the terminal has taken all of it.
      played.outcome = Interaction::Outcome::FAILED;
      unwritten_.push_back({played_.size() - 1, view(event.getInput())});
      write_input();
      break;
    case Event::RESIZE:
      if (!pty_.resize(event.getResize().getColumns(), event.getResize().getRows())) {
        played.outcome = Interaction::Outcome::FAILED;
      }
      break;
    case Event::SIGNAL: lineage_.signal_root(event.getSignal()); break;
  }
}

void Interactions::write_input() {
  while (!unwritten_.empty()) {
    auto& [event, rest] = unwritten_.front();
    const ssize_t written = write(pty_.master.get(), rest.data(), rest.size());
    if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
    if (!rest.empty()) return;
    played_[event].outcome = Interaction::Outcome::DISPATCHED;
    unwritten_.pop_front();
  }
}

void Interactions::abandon(Millis now) {
  unwritten_.clear();
  played_.resize(plan_.getEvents().size(), {.at = now});
}

}  // namespace rea::capture
