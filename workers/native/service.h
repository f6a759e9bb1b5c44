#pragma once

#include "workers/sandbox/serve.h"

namespace rea::native {

// The built-in engine, serving wire::code::Engine.
capnp::Capability::Client make_service(LentDescriptors& descriptors);

}  // namespace rea::native
