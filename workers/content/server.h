#pragma once

#include "workers/sandbox/serve.h"

namespace rea::content {

capnp::Capability::Client make_server(LentDescriptors& lent);

}  // namespace rea::content
