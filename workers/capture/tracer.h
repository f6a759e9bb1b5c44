#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <unordered_map>

#include "workers/capture/call_guard.h"
#include "workers/capture/lineage.h"

namespace rea::capture {

// Traces `child` and everything that it will start. They are killed if this process ends.
void seize(pid_t child);

// Turns ptrace stops into lineage and guarded calls, and lets the tracees go on.
class Tracer {
 public:
  enum class Progress : std::uint8_t { handled_one, nothing_waiting, nothing_left };

  Tracer(Lineage& lineage, CallGuard& guard) : lineage_(lineage), guard_(guard) {}

  // Never blocks. `nothing_left` is the kernel's word that no process of the program exists.
  Progress handle_next();
  // Stops come in bursts, and waiting a moment for the next costs less than being woken for it.
  Progress handle_next_if_soon();

  // Runs while a tracee is stopped, before it is let go.
  std::function<void()> before_resuming;
  // Runs once, when the program's image is loaded and none of it has run.
  std::function<void(Tracee)> on_first_execution;

 private:
  void handle_stop(Tracee tracee, int status);
  void handle_birth(Tracee parent);

  Lineage& lineage_;
  CallGuard& guard_;
  std::unordered_map<pid_t, WatchedCall> watched_;
  std::chrono::steady_clock::time_point busy_until_;
};

}  // namespace rea::capture
