#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "workers/bytecode/module.h"
#include "workers/wasm/memory.h"
#include "workers/wasm/types.h"

namespace rea::wasm {

struct Function {
  std::uint32_t symbol = 0;
  std::string spelled;  // a mention
};

// What the indices in instructions stand for.
struct Spaces {
  explicit Spaces(bytecode::Module& owner) : module(owner), memory(owner) {}

  [[nodiscard]] const Function& function(std::uint64_t index) const;

  bytecode::Module& module;
  Types types;
  Memory memory;
  std::vector<Function> functions;
  std::map<std::uint64_t, std::string_view> global_names;
};

// Reads up to the `end` that closes a function or a constant. Returns its last integer constant, if any.
std::optional<std::uint64_t> read_expression(ByteReader& in, Spaces& spaces, bytecode::Code& code);

}  // namespace rea::wasm
