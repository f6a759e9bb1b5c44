#include "workers/session/broker/broker.h"

#include "ipc/broker_wire.h"
#include "ipc/error.h"
#include "workers/session/broker/permit_wire.h"

namespace rea {
namespace {

using Asked = wire::BrokerRequest::Builder;

class BrokersChild final : public WorkerProcess {
 public:
  BrokersChild(Handle handle, Fd pidfd) : handle_(std::move(handle)), pidfd_(std::move(pidfd)) {}

  [[nodiscard]] int pidfd() const override { return pidfd_.get(); }

  void kill() override {
    try {
      static_cast<void>(stop(true));
    } catch (const Failure&) {
      // The broker has gone, and its workers with it.
    }
  }

  [[nodiscard]] std::optional<ExitStatus> status() const override {
    const BrokerReply reply = stop(false);
    if (!reply->hasExit()) return std::nullopt;
    return ExitStatus{reply->getExit().getBySignal(), reply->getExit().getNumber()};
  }

  [[nodiscard]] ProcessorUse processor_use() const override {
    const BrokerReply reply = stop(false);
    const auto use = reply->getProcessorUse();
    return {std::chrono::nanoseconds(use.getNanoseconds()), use.getRunnableThreads()};
  }

 private:
  [[nodiscard]] BrokerReply stop(bool kills) const {
    return handle_.link().ask([&](Asked request) {
      request.initStop().setHandle(handle_.number());
      request.getStop().setKills(kills);
    });
  }

  Handle handle_;
  Fd pidfd_;
};

}  // namespace

Broker::Broker(std::vector<Fd> channels, Caller caller)
    : link_(std::make_unique<BrokerLink>(std::move(channels))) {
  link_->ask([&](Asked request) { request.initBegin().setServesMcp(caller == Caller::mcp_client); });
}

Broker::~Broker() = default;

SessionSettings Broker::settings() const {
  const BrokerReply reply = link_->ask([](Asked request) { request.initInquire().setSettings(); });
  const auto told = reply->getSettings();
  return {.has_evidence_roots = told.getHasEvidenceRoots(),
          .reference_secret_patterns = from_wire(told.getReferenceSecretPatterns()),
          .artifact_integrity_continue_enabled = told.getArtifactIntegrityContinueEnabled(),
          .process_capture_enabled = told.getProcessCaptureEnabled(),
          .process_allow_external_network = told.getProcessAllowExternalNetwork(),
          .analysis_provider = AnalysisProvider{told.getAnalysisProvider()},
          .has_hopper = told.getHasHopper(),
          .hopper_launcher_path = told.getHopperLauncherPath(),
          .hopper_target_path = told.getHopperTargetPath(),
          .hopper_target_kind = HopperTargetKind{told.getHopperTargetKind()},
          .hopper_loader_args = from_wire(told.getHopperLoaderArgs()),
          .mcp_toolset = McpToolset{told.getMcpToolset()},
          .mcp_resource_links = told.getMcpResourceLinks(),
          .log_level = LogLevel{told.getLogLevel()},
          .build_commit = told.getBuildCommit()};
}

std::optional<std::string> Broker::why_no_grant(Capability capability) const {
  const BrokerReply reply = link_->ask(
      [&](Asked request) { request.initInquire().setLackOfGrant(static_cast<std::uint8_t>(capability)); });
  return reply->getText().size() == 0 ? std::nullopt : std::optional<std::string>(reply->getText());
}

void Broker::advise_on_record_and_continue(Error& error) const {
  const BrokerReply reply = link_->ask([](Asked request) { request.initInquire().setRecordAndContinue(); });
  error.remedy = reply->getText();
  error.restart_required = reply->getFlag();
}

bool Broker::is_this_program(const std::string& path) const {
  return link_->ask([&](Asked request) { request.initInquire().setIsThisProgram(path); })->getFlag();
}

bool Broker::has_swift_demangle() const {
  return link_->ask([](Asked request) { request.initInquire().setSwiftDemangle(); })->getFlag();
}

Broker::Authorization Broker::authorize(std::span<const Request> requests, const Origin& origin) const {
  const BrokerReply reply = link_->ask([&](Asked request) {
    auto authorize = request.initAuthorize();
    to_wire(requests, authorize.initRequests(requests.size()));
    authorize.setOperation(origin.operation);
    if (origin.client) authorize.setClient(*origin.client);
    authorize.setIsNested(origin.is_nested);
  });
  const auto call = std::make_shared<Handle>(*link_, reply->getHandle());
  return {call, permits_in(reply, call)};
}

void Broker::reserve(std::span<const Request> requests) const {
  link_->ask([&](Asked request) {
    auto authorize = request.initAuthorize();
    to_wire(requests, authorize.initRequests(requests.size()));
    authorize.setOnlyReserves(true);
  });
}

void Broker::record_consent(std::span<const Request> requests, bool is_for_session) const {
  link_->ask([&](Asked request) {
    auto consent = request.initConsent();
    to_wire(requests, consent.initRequests(requests.size()));
    consent.setIsForSession(is_for_session);
  });
}

void Broker::renounce_consent() const {
  link_->ask([](Asked request) { request.initConsent().setIsRenounced(true); });
}

LaunchedWorker Broker::launch(const WorkerPlan& plan) const {
  const auto prepare = [&](Asked request) {
    auto launch = request.initLaunch();
    launch.setKind(plan.kind);
    to_wire(plan.arguments, launch.initArguments(plan.arguments.size()));
    launch.setOutputFolder(plan.output_folder);
    if (plan.permit != nullptr) to_wire(*plan.permit, 0, launch.initPermit());
    auto variable = plan.environment.begin();
    for (auto out : launch.initEnvironment(plan.environment.size())) {
      const auto& [name, value] = *variable++;
      out.setName(name);
      if (value) out.setValue(*value);
    }
  };
  BrokerReply reply = link_->ask(prepare, plan.descriptors);
  return {std::make_unique<BrokersChild>(Handle(*link_, reply->getHandle()), reply.take(1)), reply.take(0)};
}

}  // namespace rea
