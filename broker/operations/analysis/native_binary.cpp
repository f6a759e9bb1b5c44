#include "broker/operations/analysis/native_binary.h"

#include "broker/operations/analysis/engine_client.h"
#include "broker/supervisor/worker.h"

namespace rea::analysis {

struct NativeBinary::State {
  State(std::unique_ptr<Worker> worker, int descriptor, const Cancellation& fate)
      : cancellation(fate), client(std::move(worker), descriptor, fate) {}

  const Cancellation& cancellation;
  EngineClient client;
  std::vector<std::string> slices;
};

NativeWorkers::NativeWorkers(Supervisor& supervisor, const Cancellation& cancellation)
    : supervisor_(supervisor), cancellation_(cancellation) {}

NativeWorkers::~NativeWorkers() = default;

void NativeWorkers::start_ahead(std::size_t count) {
  const std::scoped_lock lock(mutex_);
  while (started_.size() < count) {
    started_.push_back(std::async(std::launch::async,
                                  [this] { return supervisor_.launch({.kind = "native"}, cancellation_); }));
  }
}

std::unique_ptr<Worker> NativeWorkers::take(const Cancellation& cancellation) {
  std::unique_lock lock(mutex_);
  std::future<std::unique_ptr<Worker>> started;
  if (!started_.empty()) {
    started = std::move(started_.front());
    started_.pop_front();
  }
  lock.unlock();
  return started.valid() ? started.get() : supervisor_.launch({.kind = "native"}, cancellation);
}

NativeBinary::NativeBinary(NativeWorkers& workers, int descriptor, const Cancellation& cancellation)
    : state_(std::make_unique<State>(workers.take(cancellation), descriptor, cancellation)) {
  for (const Document& document : state_->client.documents()) state_->slices.push_back(document.architecture);
}

NativeBinary::~NativeBinary() = default;

const std::vector<std::string>& NativeBinary::slices() const {
  return state_->slices;
}

BinarySummary NativeBinary::outline(std::size_t slice) {
  return state_->client.outline({slice, state_->cancellation});
}

BinarySummary NativeBinary::summary(std::size_t slice) {
  const EngineClient::Request request{slice, state_->cancellation};
  BinarySummary summary = outline(slice);
  state_->client.analyze(request, {}, EngineClient::Use::summary);
  summary.functions = state_->client.functions(request);
  summary.strings = state_->client.strings(request);
  return summary;
}

std::vector<std::string> NativeBinary::assembly(Address address, std::size_t slice) {
  const EngineClient::Request request{slice, state_->cancellation};
  state_->client.analyze(request, {});
  return state_->client.assembly(request, address);
}

void NativeBinary::dismiss() {
  state_->client.dismiss();
}

}  // namespace rea::analysis
