#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "workers/capture/plan.h"
#include "workers/capture/tracee.h"

namespace rea::capture {

// Puts one executable for each of the plan's shims in `folder`, a copy of `program`, with its routes.
void install_shims(Plan plan, int program, const std::string& folder);

struct ShimCall {
  Millis at = 0;
  unsigned shim = 0;
  int route = -1;
  bool exhausted = false;
  std::vector<std::string> arguments;
  std::string working_directory;
};

// The tracer's side of shim/protocol.h.
class ShimLedger {
 public:
  ShimLedger(Plan plan, std::string folder, const RunClock& clock)
      : plan_(plan), folder_(std::move(folder)), clock_(clock) {}

  // The result of the caller's request: a route's index, or a negated errno.
  long route_for(Tracee caller);

  [[nodiscard]] const std::vector<ShimCall>& calls() const { return calls_; }
  [[nodiscard]] bool is_truncated() const { return truncated_; }

 private:
  void record(ShimCall call);

  Plan plan_;
  std::string folder_;
  const RunClock& clock_;
  std::map<std::pair<unsigned, int>, std::uint32_t> uses_;
  std::vector<ShimCall> calls_;
  std::size_t bytes_ = 0;
  bool truncated_ = false;
};

}  // namespace rea::capture
