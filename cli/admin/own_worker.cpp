#include "cli/admin/own_worker.h"

namespace rea::cli {
namespace {

class OwnChild final : public WorkerProcess {
 public:
  explicit OwnChild(broker::OwnedProcess process) : process_(std::move(process)) {}

  [[nodiscard]] int pidfd() const override { return process_.pidfd(); }
  void kill() override { process_.kill(); }
  [[nodiscard]] std::optional<ExitStatus> status() const override { return process_.status(); }
  [[nodiscard]] ProcessorUse processor_use() const override { return process_.processor_use(); }

 private:
  broker::OwnedProcess process_;
};

}  // namespace

LaunchedWorker as_launched(broker::StartedWorker started) {
  return {std::make_unique<OwnChild>(std::move(started.process)), std::move(started.socket)};
}

}  // namespace rea::cli
