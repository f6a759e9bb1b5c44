#include <fcntl.h>
#include <unistd.h>

#include "workers/capture/namespaces.h"
#include "workers/capture/paths.h"
#include "workers/capture/run.h"
#include "workers/capture/stage.h"
#include "workers/sandbox/serve.h"

namespace rea::capture {
namespace {

class CaptureServer final : public wire::Capture::Server {
 public:
  explicit CaptureServer(Stage& stage) : run_(stage) {}

 protected:
  kj::Promise<void> run(RunContext context) override {
    return answer(context, [&](auto, auto results) {
      run_.perform();
      run_.write(results.initObservation());
    });
  }

  kj::Promise<void> leave(LeaveContext) override { _exit(0); }

 private:
  Run run_;
};

[[noreturn]] void serve_capture(Prelude prelude) {
  Stage stage(std::move(prelude));
  const auto set_stage = [&] {
    try {
      return stage.set();
    } catch (...) {
      if (stage.private_root) stage.private_root->remove();
      throw;
    }
  };
  serve(set_stage, [&](LentDescriptors&) { return kj::heap<CaptureServer>(stage); });
}

// When the host runs out of memory, the program should be the first to go.
void volunteer_for_the_oom_killer() {
  const Fd setting(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
  [[maybe_unused]] const ssize_t written = write(setting.get(), "1000", 4);
}

Fd open_shim_program() {
  const std::string worker = read_link(AT_FDCWD, "/proc/self/exe").value_or("");
  return Fd(open(resolve_lexically(worker, "../rea-capture-shim").c_str(), O_RDONLY | O_CLOEXEC));
}

}  // namespace
}  // namespace rea::capture

int main() {
  using namespace rea::capture;
  volunteer_for_the_oom_killer();
  const Plan plan = read_plan();
  Prelude prelude{plan, View::of(plan), open_shim_program()};
  prelude.namespace_refusal = run_in_namespaces(plan, prelude.view, [&](InputSockets sockets) {
    prelude.input_sockets = sockets;
    serve_capture(std::move(prelude));
  });
  serve_capture(std::move(prelude));
}
