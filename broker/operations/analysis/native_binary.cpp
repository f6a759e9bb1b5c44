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

NativeWorkers::NativeWorkers(Supervisor& supervisor, const Cancellation& cancellation, std::size_t ahead)
    : supervisor_(supervisor) {
  while (started_.size() < ahead) {
    started_.push_back(
        std::async(std::launch::async, [&] { return supervisor.launch({.kind = "native"}, cancellation); }));
  }
}

NativeWorkers::~NativeWorkers() = default;

std::unique_ptr<Worker> NativeWorkers::take(const Cancellation& cancellation) {
  const std::size_t turn = taken_++;
  return turn < started_.size() ? started_[turn].get() : supervisor_.launch({.kind = "native"}, cancellation);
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

}  // namespace rea::analysis
