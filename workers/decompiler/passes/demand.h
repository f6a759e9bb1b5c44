#pragma once

#include "workers/decompiler/ir/rewrite.h"

namespace rea::decompiler {

// The bits of each live node on which an effect or an exit depends.
NodeMap<Bits> demanded_bits(Function& function, const std::vector<Node*>& live);

// The least width, of 8 or more, that holds these bits.
constexpr unsigned width_for(Bits bits) {
  return std::max(8U, std::bit_ceil(bit_length(bits)));
}

}  // namespace rea::decompiler
