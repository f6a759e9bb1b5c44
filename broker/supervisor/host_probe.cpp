#include "broker/supervisor/host_probe.h"

#include "broker/supervisor/worker.h"
#include "ipc/probe.capnp.h"
#include "ipc/text.h"

namespace rea {

HostLayers probe_host(Supervisor& supervisor, const Cancellation& cancellation) {
  const auto worker = supervisor.launch({.kind = "probe"}, cancellation);
  const auto reply =
      worker->call<wire::HostProbe>(cancellation, [](auto& probe) { return probe.refusalsRequest(); });
  const auto inert = [](capnp::Text::Reader text) { return printable(utf8_prefix(view(text), 300)); };
  return {.landlock_abi = worker->layers().landlock_abi,
          .namespaces_refusal = inert(reply->getNamespaces()),
          .tracing_refusal = inert(reply->getTracing())};
}

}  // namespace rea
