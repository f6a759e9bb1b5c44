#pragma once

#include <string>

#include "broker/supervisor/supervisor.h"

namespace rea {

// The optional sandbox layers of this host. A refusal is empty if the layer works.
struct HostLayers {
  unsigned landlock_abi = 0;
  std::string namespaces_refusal;
  std::string tracing_refusal;
};

// Found by trying them in a worker. Throws if no worker can be confined here at all.
HostLayers probe_host(Supervisor& supervisor, const Cancellation& cancellation);

}  // namespace rea
