#include <capnp/any.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>
#include <string>

#include "ipc/error.h"
#include "ipc/launch.h"
#include "tests/workers/session/supervisor/unruly.capnp.h"
#include "workers/sandbox/serve.h"

namespace rea {
namespace {

using Act = wire::Unruly::Act;

// What the launcher left us with, taken before anything else opens a descriptor.
std::string describe_process() {
  std::string description = environ[0] == nullptr ? "no environment;" : "an environment;";
  for (int number = 0; number < 1024; ++number) {
    if (fcntl(number, F_GETFD) >= 0) description += " " + std::to_string(number);
  }
  return description;
}

[[noreturn]] void sleep_for_ever() {
  while (true) sleep(60);
}

void compute_for(std::clock_t milliseconds) {
  for (const std::clock_t end = std::clock() + milliseconds * (CLOCKS_PER_SEC / 1000); std::clock() < end;)
    continue;
}

class UnrulyServer final : public wire::Unruly::Server {
 public:
  UnrulyServer(LentDescriptors& lent, std::string process) : lent_(lent), process_(std::move(process)) {}

 protected:
  kj::Promise<void> act(ActContext context) override {
    return answer(context, [this](auto params, auto results) { perform(params, results); });
  }

 private:
  void perform(ActParams::Reader params, ActResults::Builder results) {
    switch (params.getHow()) {
      case Act::BEHAVE: return results.setText("fine");
      case Act::READ_LENT_FILE: return results.setText(*read_all(lent_.take(params.getSlot()).get(), 100));
      case Act::DESCRIBE_PROCESS: return results.setText(process_);
      case Act::REPORT_FAILURE:
        throw Failure(ErrorCode::truncated, "Too \x1b[2Jbig.", "Raise it.").with("reason", "limit");
      case Act::FORGE_DENIAL: throw Failure(ErrorCode::permission_required, "Denied.", "Grant me more.");
      case Act::CRASH: __builtin_trap();
      case Act::ABORT: std::abort();
      case Act::HANG: sleep_for_ever();
      case Act::SPIN: return compute_for(60'000);
      case Act::COMPUTE: compute_for(200); return results.setText("computed");
      case Act::ANSWER_LATE: usleep(200'000); return results.setText("late");
      case Act::OPEN_SOCKET: socket(AF_UNIX, SOCK_STREAM, 0); return;
      case Act::SEND_GARBAGE: write_all(rpc_descriptor, std::string(64, '\x7f')); sleep_for_ever();
      case Act::SEND_WRONG_TYPE:
        capnp::AnyStruct::Builder(kj::mv(results)).getPointerSection()[0].initAsAnyStruct(1, 1);
        return;
    }
  }

  LentDescriptors& lent_;
  std::string process_;
};

}  // namespace
}  // namespace rea

int main(int argc, char** /*argv*/) {
  using namespace rea;
  const std::string process = describe_process();
  serve(
      [&] {
        if (argc > 1) throw Failure(ErrorCode::provider_unavailable, "No sandbox here.", "Get one.");
        return confine({.syscalls = SyscallPolicy::for_serving()});
      },
      [&](LentDescriptors& lent) { return kj::heap<UnrulyServer>(lent, process); });
}
