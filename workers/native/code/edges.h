#pragma once

#include <vector>

#include "workers/native/code/body.h"
#include "workers/native/image.h"

namespace rea::native {

struct Edge {
  Address target = 0;
  Address source = 0;
  ReferenceKind kind = ReferenceKind::unknown;

  auto operator<=>(const Edge&) const = default;
};

// Appends the references that `step` makes, those to what it reaches through a pointer too.
void add_edges(const Image& image, const Step& step, std::vector<Edge>& edges);

// What the code really wants when it uses `address`: the target of a constant pointer that it
// reads, or the text of a constant string object.
const Pointer* pointer_behind(const Image& image, const Use& use);

}  // namespace rea::native
