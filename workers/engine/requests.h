#pragma once

// What every service of wire::code::Engine needs to read its requests.

#include <string_view>

#include "ipc/native.capnp.h"
#include "ipc/program_diff.h"
#include "ipc/shared/fd.h"

namespace rea::engine {

// For the rest of the worker's life. The file is sealed, so it cannot shrink.
std::string_view map_file(const Fd& file);

analysis::ComparisonQuery comparison_query(wire::code::ComparisonQuery::Reader in);

}  // namespace rea::engine
