#pragma once

#include <capnp/capability.h>
#include <kj/async-io.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "workers/session/supervisor/work_clock.h"
#include "workers/session/supervisor/worker.h"

namespace capnp {
class TwoPartyClient;
}

namespace rea {

// The RPC side of a worker. It is made, used and destroyed on the event loop.
class RpcChannel final : private kj::TaskSet::ErrorHandler {
 public:
  RpcChannel(kj::AsyncIoContext& io, Fd socket);
  ~RpcChannel() noexcept;

  capnp::Capability::Client host() { return host_; }
  capnp::Capability::Client service() { return service_; }

  // Keeps a call going until it ends or the channel does.
  void add(kj::Promise<void> call) { calls_.add(kj::mv(call)); }

 private:
  // Each call handles its own failure.
  void taskFailed(kj::Exception&& /*exception*/) override {}

  kj::Own<kj::AsyncCapabilityStream> stream_;
  kj::Own<capnp::TwoPartyClient> client_;
  wire::Host::Client host_;
  capnp::Capability::Client service_;
  kj::TaskSet calls_;
};

struct Worker::Connection {
  Connection(std::string worker_kind, std::unique_ptr<WorkerProcess> child)
      : kind(std::move(worker_kind)), process(std::move(child)), clock(*process) {}

  void kill();
  // How the worker ended, or nothing if it is still running after `patience`.
  [[nodiscard]] std::optional<ExitStatus> wait_for(std::chrono::milliseconds patience) const;

  std::string kind;
  std::unique_ptr<WorkerProcess> process;
  WorkClock clock;
  std::atomic<bool> was_killed = false;
  std::unique_ptr<RpcChannel> channel;
};

}  // namespace rea
