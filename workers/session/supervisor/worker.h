#pragma once

// Pulls in Cap'n Proto: include it only in the source files that speak to a worker.

#include <capnp/capability.h>
#include <capnp/message.h>
#include <capnp/schema.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "ipc/wire.h"
#include "ipc/worker.capnp.h"
#include "workers/session/supervisor/cancellation.h"
#include "workers/session/supervisor/supervisor.h"

namespace rea {

// A worker's answer, copied out of the RPC system: well formed, but its values are untrusted.
template <class Results>
class Reply {
 public:
  explicit Reply(std::unique_ptr<capnp::MallocMessageBuilder> message)
      : message_(std::move(message)), reader_(message_->getRoot<Results>().asReader()) {}

  const typename Results::Reader* operator->() const { return &reader_; }
  typename Results::Reader operator*() const { return reader_; }

 private:
  std::unique_ptr<capnp::MallocMessageBuilder> message_;
  typename Results::Reader reader_;
};

// What happens to the worker when a caller stops waiting for it.
enum class OnAbandon : std::uint8_t {
  kill,
  keep,  // the late reply is discarded; for a worker that must wind down, or is costly to restart
};

struct Patience {
  std::chrono::milliseconds timeout = std::chrono::seconds(60);  // of Worker::time_taken()
  OnAbandon on_abandon = OnAbandon::kill;
};

struct WorkerLayers {
  unsigned landlock_abi = 0;
  bool namespaces = false;
};

// A running, confined worker, called from one operation thread at a time. Destroying it kills and reaps it.
class Worker {
 public:
  struct Connection;

  Worker(EventLoop& loop, std::unique_ptr<Connection> connection);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  // Sends the request that `prepare` builds (on the event loop: keep it short) and waits.
  //
  //   auto page = worker.call<wire::Artifact>(cancellation, [&](auto& artifact) {
  //     auto request = artifact.nextRequest();
  //     request.setLimit(500);
  //     return request;
  //   });
  //
  // Throws the worker's own `failure`, or a distinct Failure for cancellation, timeout, crash,
  // sandbox violation or a malformed reply.
  template <class Service, class Prepare>
  auto call(const Cancellation& cancellation, Prepare prepare, Patience patience = {}) {
    using Prepared = decltype(prepare(std::declval<typename Service::Client&>()));
    using Results = typename ResultsOf<Prepared>::Type;
    const auto make_request = [&] {
      auto typed = capability(static_cast<Service*>(nullptr)).template castAs<Service>();
      return capnp::RequestHook::from(prepare(typed));
    };
    Reply<Results> reply(exchange(cancellation, patience, make_request, capnp::Schema::from<Results>()));
    if constexpr (requires { reply->hasFailure(); }) {
      if (reply->hasFailure()) throw_reported(reply->getFailure());
    }
    return reply;
  }

  // Passes a copy of `descriptor` and returns the slot by which requests name it.
  std::uint32_t lend(int descriptor, const Cancellation& cancellation);

  // Kills it without waiting, so that the kernel takes it apart while the caller goes on.
  void dismiss();

  // Ends a worker whose reply broke the protocol and throws unreadable_output.
  [[noreturn]] void reject(std::string_view what_was_wrong);

  [[nodiscard]] bool is_alive() const;
  // In all its calls, without its waits for a processor. Judge a stall by this, never by the wall clock.
  [[nodiscard]] std::chrono::milliseconds time_taken() const;
  [[nodiscard]] WorkerLayers layers() const { return layers_; }

 private:
  friend class Supervisor;
  using Message = std::unique_ptr<capnp::MallocMessageBuilder>;
  using MakeRequest = std::function<kj::Own<capnp::RequestHook>()>;

  template <class>
  struct ResultsOf;
  template <class Params, class Results>
  struct ResultsOf<capnp::Request<Params, Results>> {
    using Type = Results;
  };

  void greet(const Cancellation& cancellation);
  capnp::Capability::Client capability(wire::Host* /*interface*/);
  capnp::Capability::Client capability(void* /*any other interface*/);
  Message exchange(const Cancellation& cancellation, Patience patience, const MakeRequest& make_request,
                   capnp::StructSchema results);
  [[noreturn]] void throw_lost(const kj::Exception& cause);
  [[noreturn]] void throw_reported(wire::Failure::Reader failure);

  EventLoop& loop_;
  std::unique_ptr<Connection> connection_;
  WorkerLayers layers_;
};

}  // namespace rea
