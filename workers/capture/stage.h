#pragma once

#include <optional>
#include <string>

#include "workers/capture/call_rules.h"
#include "workers/capture/helper.h"
#include "workers/capture/normalizer.h"
#include "workers/capture/private_root.h"
#include "workers/capture/target.h"
#include "workers/capture/view.h"
#include "workers/sandbox/confinement.h"

namespace rea::capture {

// What the worker learns and opens before it can enter namespaces.
struct Prelude {
  Plan plan;
  View view;
  Fd shim_program;
  std::optional<std::string> namespace_refusal;  // set if there are none
  InputSockets input_sockets = InputSockets::reachable;
};

// Everything that has to be in place before the tracer confines itself: afterwards it can start no
// process and make no socket.
struct Stage {
  explicit Stage(Prelude prelude) : plan(prelude.plan), prelude(std::move(prelude)) {}

  // Sets the stage and confines this process.
  Layers set();

  [[nodiscard]] Normalizer normalizer() const;

  Plan plan;
  Prelude prelude;
  Enforcement enforcement;
  View view;  // with the private folders
  RunClock clock;
  std::string run_id;
  std::optional<int> replay_port;
  std::optional<PrivateRoot> private_root;
  std::optional<CallRules> rules;
  Pty pty;
  Fd child_signals;
  std::optional<Target> target;
  std::optional<Helper> replay;
};

}  // namespace rea::capture
