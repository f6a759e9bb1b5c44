#include <openssl/crypto.h>

#include "ipc/launch.h"
#include "workers/apple/confinement.h"
#include "workers/apple/service.h"

// rea-apple-worker [SWIFT_DEMANGLE]
int main(int argc, char** argv) {
  using namespace rea;
  // The configuration file could load foreign providers.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr);
  std::optional<apple::SwiftDemangler> demangler;
  serve(
      [&] {
        if (argc > 1) demangler.emplace(argv[1], first_inherited_descriptor);
        return confine(apple_confinement());
      },
      [&](LentDescriptors& descriptors) { return apple::make_service(descriptors, std::move(demangler)); });
}
