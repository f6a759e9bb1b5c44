#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <vector>

#include "workers/capture/lineage.h"
#include "workers/capture/target.h"
#include "workers/capture/transcript.h"

namespace rea::capture {

struct Interaction {
  using Outcome = wire::Observation::Interaction::Outcome;

  Millis at = 0;
  Outcome outcome = Outcome::TARGET_EXITED;
  std::size_t frames_before = 0;
};

// Plays the scenario's input, resizes and signals.
//
// With input or a resize, their clock starts once the program is ready for them: when it first
// prints, or is seen waiting for something other than time. Otherwise it starts at launch.
class Interactions {
 public:
  Interactions(Plan plan, const Pty& pty, Lineage& lineage, Transcript& transcript);

  void on_output(Millis now) { origin_ = origin_.value_or(now); }
  void on_activity() { seen_waiting_ = false; }

  // Does what is due, and returns when there will be more to do.
  std::optional<Millis> advance(Millis now);
  [[nodiscard]] bool has_unwritten_input() const { return !unwritten_.empty(); }

  // The root has ended: what is still to come never will.
  void abandon(Millis now);

  [[nodiscard]] const std::vector<Interaction>& played() const { return played_; }

 private:
  struct Input {
    std::size_t event;
    std::string_view rest;
  };

  void look_for_readiness(Millis now);
  void dispatch(wire::CapturePlan::Event::Reader event, Millis now);
  void write_input();

  Plan plan_;
  const Pty& pty_;
  Lineage& lineage_;
  Transcript& transcript_;
  std::optional<Millis> origin_ = 0;
  Millis next_look_ = 0;
  bool seen_waiting_ = false;
  std::deque<Input> unwritten_;
  std::vector<Interaction> played_;
};

}  // namespace rea::capture
