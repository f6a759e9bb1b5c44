#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "workers/artifact/images/store.h"

namespace rea::artifact::images {

struct Layer {
  const Store::File* blob = nullptr;
  Digest declared;  // its diff id: the digest of the tar, without compression

  // What reading it shows.
  Digest observed;
  std::deque<Member> members;  // as they are stored, and hashed
  std::vector<std::string> limitations;
  bool is_accounted = true;
};

// Reads them side by side, within the limits.
void read_layers(const Store& store, std::span<Layer> layers, const ScanOptions& options, Activity& activity);

// A member of a layer. Layers count from 1.
struct Origin {
  std::uint32_t layer = 0;
  std::uint32_t index = 0;

  explicit operator bool() const { return layer != 0; }
  [[nodiscard]] const Member& in(std::span<const Layer> layers) const {
    return layers[layer - 1].members[index];
  }
  auto operator<=>(const Origin&) const = default;
};

// Goes back to layers that have been read, for the bytes of their members. Taken in order, these cost one
// pass over the layers that hold them.
class LayerCursor {
 public:
  LayerCursor(const Store& store, std::span<const Layer> layers, Activity& activity)
      : store_(store), layers_(layers), activity_(activity) {}

  // Valid until the next call.
  StreamPtr open(Origin origin);

 private:
  const Store& store_;
  std::span<const Layer> layers_;
  Activity& activity_;
  ContainerPtr tar_;
  Origin next_;  // what `tar_` lists next
};

}  // namespace rea::artifact::images
