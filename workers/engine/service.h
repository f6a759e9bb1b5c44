#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "workers/engine/program.h"
#include "workers/sandbox/serve.h"

namespace rea::engine {

// `language` is empty if the bytes are to say. The files outlive the program. Throws a Failure if there is
// nothing that it can read.
using OpenProgram =
    std::function<std::unique_ptr<Program>(std::string_view language, std::span<const File> files)>;

// wire::code::Engine, with one document for each file that is opened.
capnp::Capability::Client make_service(LentDescriptors& descriptors, OpenProgram open);

}  // namespace rea::engine
