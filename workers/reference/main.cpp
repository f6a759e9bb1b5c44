#include "ipc/launch.h"
#include "workers/reference/confinement.h"
#include "workers/reference/git_head.h"
#include "workers/reference/server.h"
#include "workers/sandbox/serve.h"

int main() {
  using namespace rea;
  constexpr int root = first_inherited_descriptor;
  reference::warm_up_git();
  serve([] { return confine(reference_confinement(root)); },
        [](LentDescriptors&) { return reference::make_server(root); });
}
