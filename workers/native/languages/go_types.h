#pragma once

#include <span>
#include <string>
#include <vector>

#include "ipc/shared/digest.h"
#include "workers/native/names.h"

namespace rea::native {

// One of the descriptions of types that Go code passes to its runtime. Its bytes hold offsets of names, types
// and code, which change whenever anything moves; the digests do not.
struct GoType {
  Address address = 0;
  std::string name;
  bool is_interface = false;
  Digest own;   // of its layout, its fields with their tags, its methods, and the names of the types in it
  Digest deep;  // of those types in turn
};

// Those among `objects`, the addresses that are referred to, in order.
std::vector<GoType> read_go_types(const Image& image, std::span<const Address> objects);

// `type:main.T`, and `itab:main.T,io.Reader` for the methods by which a type fits an interface.
std::vector<InferredName> go_type_names(const Image& image, std::span<const Address> objects,
                                        const std::vector<GoType>& types);

}  // namespace rea::native
