#pragma once

#include <cstdint>
#include <string_view>

namespace rea::wasm {

// Each letter of `immediates` is one: b block type, l label, L label table, c catch clauses, f function,
// g global, t type, h heap type, s value types, i other index, m memory argument, 1 byte, V sixteen bytes,
// I and J integers, F and D floats. N takes no bytes, and says that the heap type after it may be null.
struct Opcode {
  std::string_view name;
  std::string_view immediates;
};

inline bool is_prefix(std::uint8_t byte) {
  return byte >= 0xfb && byte <= 0xfe;
}

// Of WebAssembly 3.0, threads and the older exceptions. `prefix` is 0 if there is none. Throws Damage.
const Opcode& opcode_of(std::uint8_t prefix, std::uint64_t number);

}  // namespace rea::wasm
