#include "workers/capture/plan.h"

#include <capnp/serialize.h>
#include <poll.h>

#include <limits>

namespace rea::capture {

Plan read_plan() {
  // The broker wrote it, and it is read again for every request that the program makes.
  static capnp::StreamFdMessageReader message(
      plan_descriptor, {.traversalLimitInWords = std::numeric_limits<std::uint64_t>::max()});
  // Reads every segment now: helpers close the descriptor.
  for (unsigned segment = 0; message.getSegment(segment) != nullptr;) ++segment;
  return message.getRoot<wire::CapturePlan>();
}

Failure capture_failure(std::string message, std::string remedy) {
  return {ErrorCode::process_capture_failed, std::move(message), std::move(remedy)};
}

void check_not_stopped() {
  pollfd stop{.fd = stop_descriptor, .events = POLLIN};
  if (poll(&stop, 1, 0) > 0) throw capture_failure("The capture was abandoned.", "Run the scenario again.");
}

}  // namespace rea::capture
