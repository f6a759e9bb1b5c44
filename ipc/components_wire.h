#pragma once

// ipc/components.h to and from its schema.

#include <cstddef>
#include <optional>

#include "ipc/components.h"
#include "ipc/content.capnp.h"

namespace rea::content {

void encode(const ComponentList& list, wire::Content::Components::Builder out);
// Nothing if a value is out of its bounds.
std::optional<ComponentList> decode(wire::Content::Components::Reader in, std::size_t file_count);

}  // namespace rea::content
