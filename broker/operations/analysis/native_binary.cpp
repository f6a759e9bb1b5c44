#include "broker/operations/analysis/native_binary.h"

#include "broker/operations/analysis/engine_client.h"
#include "broker/supervisor/worker.h"

namespace rea::analysis {

struct NativeBinary::State {
  State(Supervisor& supervisor, int descriptor, const Cancellation& fate)
      : cancellation(fate), client(supervisor.launch({.kind = "native"}, fate), descriptor, fate) {}

  const Cancellation& cancellation;
  EngineClient client;
  std::vector<std::string> slices;
};

NativeBinary::NativeBinary(Supervisor& supervisor, int descriptor, const Cancellation& cancellation)
    : state_(std::make_unique<State>(supervisor, descriptor, cancellation)) {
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
