#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "workers/bytecode/module.h"

namespace rea::wasm {

using bytecode::ByteReader;

// LEB128. Bits beyond the width are Damage, as they are to an engine.
std::uint64_t read_unsigned(ByteReader& in, unsigned bits = 32);
std::int64_t read_signed(ByteReader& in, unsigned bits);
// Bytes after their number.
std::string_view read_sized(ByteReader& in);

// Spells types. While all are plain function types their order means nothing, so they go without numbers.
class Types {
 public:
  void read_section(ByteReader& in, bytecode::Module& module);

  [[nodiscard]] const std::string& at(std::uint64_t index) const;
  std::string read_value(ByteReader& in);
  std::string read_values(ByteReader& in);
  std::string read_heap(ByteReader& in);
  std::string read_block(ByteReader& in);
  // With whether it may be changed.
  std::string read_variable(ByteReader& in);

 private:
  std::string read_definition(ByteReader& in);

  std::vector<std::string> spelled_;
  bool are_numbered_ = false;
};

}  // namespace rea::wasm
