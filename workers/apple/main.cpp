#include "ipc/launch.h"
#include "workers/apple/confinement.h"
#include "workers/apple/service.h"

// rea-apple-worker [SWIFT_DEMANGLE]
int main(int argc, char** argv) {
  using namespace rea;
  Sha256::warm_up();
  std::optional<apple::SwiftDemangler> demangler;
  serve(
      [&] {
        if (argc > 1) demangler.emplace(argv[1], first_inherited_descriptor);
        return confine(apple_confinement());
      },
      [&](LentDescriptors& descriptors) { return apple::make_service(descriptors, std::move(demangler)); });
}
