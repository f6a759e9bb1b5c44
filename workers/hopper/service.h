#pragma once

#include <capnp/capability.h>

#include "workers/hopper/jail.h"

namespace rea::hopper {

// Serves wire::code::Engine from the Hopper in `jail`.
capnp::Capability::Client make_service(Jail jail);

}  // namespace rea::hopper
