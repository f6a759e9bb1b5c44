#include "workers/session/supervisor/worker.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <kj/debug.h>

#include <condition_variable>
#include <csignal>
#include <cstring>
#include <mutex>

#include "ipc/error.h"
#include "ipc/shared/text.h"
#include "workers/session/supervisor/connection.h"
#include "workers/session/supervisor/reply_check.h"

namespace rea {
namespace {

using namespace std::chrono_literals;

// A dying worker closes its socket a moment before its exit status can be read.
constexpr auto time_to_die = 2s;

// Where the event loop leaves the outcome of one call for the thread that waits. The first cause
// to arrive stands: a timeout stays a timeout after the kill that it triggers.
class PendingCall {
 public:
  struct Cancelled {};
  struct TimedOut {};
  using Outcome =
      std::variant<TimedOut, Cancelled, kj::Exception, std::unique_ptr<capnp::MallocMessageBuilder>>;

  void settle(Outcome outcome) {
    const std::lock_guard lock(mutex_);
    if (!outcome_) outcome_.emplace(std::move(outcome));
    settled_.notify_one();
  }

  Outcome wait(WorkClock& clock, std::chrono::milliseconds timeout) {
    const bool is_settled = clock.wait(timeout, [&](std::chrono::milliseconds patience) {
      std::unique_lock lock(mutex_);
      return settled_.wait_for(lock, patience, [&] { return outcome_.has_value(); });
    });
    if (!is_settled) settle(TimedOut{});
    const std::lock_guard lock(mutex_);
    return std::move(*outcome_);
  }

 private:
  std::mutex mutex_;
  std::condition_variable settled_;
  std::optional<Outcome> outcome_;
};

// The RPC system's messages belong to the loop. Copying one also checks its bounds.
std::unique_ptr<capnp::MallocMessageBuilder> copy_of(capnp::AnyPointer::Reader reply) {
  const capnp::MessageSize size = reply.targetSize();
  KJ_REQUIRE(size.capCount == 0, "a reply holds a capability");
  auto copy = std::make_unique<capnp::MallocMessageBuilder>(static_cast<unsigned>(size.wordCount) + 1);
  copy->getRoot<capnp::AnyPointer>().set(reply);
  return copy;
}

class DescriptorCarrier final : public wire::Descriptor::Server {
 public:
  explicit DescriptorCarrier(Fd descriptor) : descriptor_(std::move(descriptor)) {}
  kj::Maybe<int> getFd() override { return descriptor_.get(); }

 private:
  Fd descriptor_;
};

Failure timed_out(std::string_view kind, const Cancellation& cancellation,
                  std::chrono::milliseconds timeout) {
  return Failure(ErrorCode::provider_timeout,
                 fmt::format("The {} worker did not answer within {} ms.", kind, timeout.count()),
                 "Try a smaller input, and check that the storage holding it responds.")
      .with("operation", cancellation.operation())
      .with("timeout_ms", timeout.count());
}

Failure sandbox_violation(std::string_view kind) {
  return Failure(
             ErrorCode::execution_failure,
             fmt::format(
                 "The {} worker made a system call that its sandbox forbids, and the kernel ended it.", kind),
             "Treat the input as hostile. If you trust it, report this with the versions of REA and your "
             "distribution.")
      .with("failure_code", "sandbox_violation");
}

Failure crashed(std::string_view kind, ExitStatus status) {
  const char* signal_name = status.by_signal ? sigabbrev_np(status.number) : nullptr;
  const std::string how = signal_name != nullptr ? fmt::format("was ended by SIG{}", signal_name)
                                                 : fmt::format("ended with status {}", status.number);
  return Failure(
             ErrorCode::provider_unavailable, fmt::format("The {} worker {} before it answered.", kind, how),
             "Try again. If it happens again, the input is malformed or needs more memory than a worker has.")
      .with("failure_code", "worker_crashed")
      .with("exit_code", status.by_signal ? 128 + status.number : status.number);
}

}  // namespace

Worker::Worker(EventLoop& loop, std::unique_ptr<Connection> connection)
    : loop_(loop), connection_(std::move(connection)) {}

Worker::~Worker() {
  connection_->kill();
  // The process is reaped afterwards, on this thread, so that the loop does not wait for it.
  loop_.call([&] { connection_->channel.reset(); });
}

std::uint32_t Worker::lend(int descriptor, const Cancellation& cancellation) {
  // The message may still be queued when a cancelled caller closes the original.
  Fd copy(checked(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "duplicate a descriptor"));
  const auto reply = call<wire::Host>(cancellation, [&](auto& host) {
    auto request = host.lendRequest();
    request.setDescriptor(kj::heap<DescriptorCarrier>(std::move(copy)));
    return request;
  });
  return reply->getSlot();
}

void Worker::dismiss() {
  connection_->kill();
}

void Worker::reject(std::string_view what_was_wrong) {
  connection_->kill();
  throw Failure(
      ErrorCode::unreadable_output,
      fmt::format("The {} worker sent a malformed reply ({}) and was ended.", connection_->kind,
                  printable(utf8_prefix(what_was_wrong, 300))),
      "Treat the input as hostile. If you trust it, check that REA's workers are of the same version "
      "as `rea` itself.")
      .with("failure_code", "malformed_reply");
}

bool Worker::is_alive() const {
  return !connection_->was_killed && !connection_->wait_for(0ms);
}

std::chrono::milliseconds Worker::time_taken() const {
  return connection_->clock.taken();
}

void Worker::greet(const Cancellation& cancellation) {
  const auto reply = call<wire::Host>(cancellation, [](auto& host) { return host.greetRequest(); });
  layers_ = {reply->getLayers().getLandlockAbi(), reply->getLayers().getNamespaces()};
}

capnp::Capability::Client Worker::capability(wire::Host* /*interface*/) {
  return connection_->channel->host();
}

capnp::Capability::Client Worker::capability(void* /*any other interface*/) {
  return connection_->channel->service();
}

Worker::Message Worker::exchange(const Cancellation& cancellation, Patience patience,
                                 const MakeRequest& make_request, capnp::StructSchema results) {
  cancellation.check();
  const auto pending = std::make_shared<PendingCall>();
  std::future<void> sent = loop_.submit([&] {
    // Whatever stops the request from being sent, the caller must wake to hear of it.
    KJ_ON_SCOPE_FAILURE(pending->settle(PendingCall::Cancelled{}));
    connection_->channel->add(
        make_request()
            ->send()
            .then([pending](capnp::Response<capnp::AnyPointer> reply) { pending->settle(copy_of(reply)); })
            .catch_([pending](kj::Exception&& cause) { pending->settle(kj::mv(cause)); }));
  });

  PendingCall::Outcome outcome = [&] {
    KJ_DEFER(sent.wait());  // the task borrows from this frame
    const Cancellation::Watch watch(cancellation, [&] { pending->settle(PendingCall::Cancelled{}); });
    return pending->wait(connection_->clock, patience.timeout);
  }();
  sent.get();

  if (auto* reply = std::get_if<Message>(&outcome)) {
    try {
      check_reply_shape((*reply)->getRoot<capnp::AnyPointer>().asReader(), results);
    } catch (const kj::Exception& fault) {
      reject(fault.getDescription().cStr());
    }
    return std::move(*reply);
  }
  if (const auto* cause = std::get_if<kj::Exception>(&outcome)) throw_lost(*cause);

  if (patience.on_abandon == OnAbandon::kill) connection_->kill();
  if (std::holds_alternative<PendingCall::Cancelled>(outcome)) cancellation.check();
  throw timed_out(connection_->kind, cancellation, patience.timeout);
}

void Worker::throw_lost(const kj::Exception& cause) {
  if (cause.getType() == kj::Exception::Type::DISCONNECTED) {
    connection_->clock.wait(time_to_die, [&](std::chrono::milliseconds patience) {
      return connection_->wait_for(patience).has_value();
    });
  }
  const auto status = connection_->wait_for(0ms);
  // A worker exits cleanly only after we hang up, which the RPC system does on a broken message.
  if (!status || (!status->by_signal && status->number == 0)) reject(cause.getDescription().cStr());
  if (status->by_signal && status->number == SIGSYS) throw sandbox_violation(connection_->kind);
  throw crashed(connection_->kind, *status);
}

void Worker::throw_reported(wire::Failure::Reader failure) {
  if (auto error = read_reported_error(failure)) throw Failure(std::move(*error));
  reject("an error that a worker may not report");
}

}  // namespace rea
