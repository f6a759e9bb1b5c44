#include <string>
#include <vector>

#include "ipc/launch.h"
#include "workers/hopper/confinement.h"
#include "workers/hopper/service.h"
#include "workers/hopper/warden.h"
#include "workers/sandbox/serve.h"

// rea-hopper-worker LAUNCHER INSTALLATION SAVED_SETTINGS TARGET_NAME LAUNCHER_ARGUMENT...
int main(int argc, char** argv) {
  using namespace rea;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() > 1 && words[0] == hopper::warden_argument)
    return hopper::run_warden({words.begin() + 1, words.end()});
  if (words.size() < 5) return exit_unconfined;

  hopper::Jail jail;
  serve(
      [&] {
        jail = hopper::start_jail({.launcher = words[0],
                                   .installation = words[1],
                                   .saved_settings = words[2],
                                   .target_name = words[3],
                                   .arguments = {words.begin() + 4, words.end()},
                                   .target = first_inherited_descriptor});
        return confine(hopper_confinement(jail.listener.get()));
      },
      [&](LentDescriptors&) { return hopper::make_service(std::move(jail)); });
}
