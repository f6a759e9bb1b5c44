#pragma once

#include <capnp/message.h>

#include "workers/capture/plan.h"

namespace rea::capture {

// The body of the replay helper. Confines this process, answers HTTP and WebSocket clients of
// `listener` from the plan until `channel` is readable, and fills in `log`.
void serve_replay(Plan plan, int listener, int channel, const RunClock& clock,
                  wire::ProtocolLog::Builder log);

}  // namespace rea::capture
