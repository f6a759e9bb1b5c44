#pragma once

#include <optional>

#include "ipc/artifact.capnp.h"
#include "ipc/image.h"

namespace rea {

void to_wire(const ImageFacts& image, wire::Artifact::Image::Builder out);
// None if it is malformed, or has more of anything than an image may.
std::optional<ImageFacts> from_wire(wire::Artifact::Image::Reader in);

}  // namespace rea
