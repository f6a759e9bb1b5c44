#pragma once

#include <optional>

#include "workers/apple/swift_demangler.h"
#include "workers/sandbox/serve.h"

namespace rea::apple {

capnp::Capability::Client make_service(LentDescriptors& descriptors, std::optional<SwiftDemangler> demangler);

}  // namespace rea::apple
