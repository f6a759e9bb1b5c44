#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "workers/bytecode/module.h"

namespace rea::wasm {

// The text in a module's data segments. Code has no mark for an address, so a number is taken for one if text
// starts there.
class Memory {
 public:
  explicit Memory(bytecode::Module& module) : module_(module) {}

  // `address` is none unless it is a constant.
  void add_segment(std::string_view bytes, std::optional<std::uint64_t> address);

  // Rust and Go pack strings end to end, and give the length next.
  std::optional<std::uint32_t> string_at(std::uint64_t address, std::optional<std::uint64_t> length);

 private:
  struct Run {
    std::string_view text;
    std::uint32_t string = 0;
  };

  bytecode::Module& module_;
  std::map<std::uint64_t, Run> runs_;
  std::map<std::uint64_t, std::uint32_t> slices_;
};

}  // namespace rea::wasm
