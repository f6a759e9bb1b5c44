// rea-probe-worker: tries the optional sandbox layers, confines itself, and reports. It has no input.

#include "ipc/probe.capnp.h"
#include "workers/probe/trials.h"
#include "workers/sandbox/serve.h"

namespace rea::probe {
namespace {

struct Refusals {
  std::string namespaces;
  std::string tracing;
};

class ProbeServer final : public wire::HostProbe::Server {
 public:
  explicit ProbeServer(Refusals found) : found_(std::move(found)) {}

 protected:
  kj::Promise<void> refusals(RefusalsContext context) override {
    context.getResults().setNamespaces(found_.namespaces);
    context.getResults().setTracing(found_.tracing);
    return kj::READY_NOW;
  }

 private:
  Refusals found_;
};

}  // namespace
}  // namespace rea::probe

int main() {
  using namespace rea::probe;
  Refusals found;
  rea::serve(
      [&] {
        found = {.namespaces = try_namespaces(), .tracing = try_tracing()};
        return rea::confine({.syscalls = rea::SyscallPolicy::for_serving()});
      },
      [&](rea::LentDescriptors&) -> capnp::Capability::Client { return kj::heap<ProbeServer>(found); });
}
