#pragma once

#include <capnp/capability.h>

namespace rea::reference {

capnp::Capability::Client make_server(int root);

}  // namespace rea::reference
