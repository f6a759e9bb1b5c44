#pragma once

// What a function takes and gives, and what it calls, as far as C is concerned.

#include <string>
#include <string_view>
#include <vector>

#include "workers/decompiler/ir/node.h"

namespace rea::decompiler {

// One argument or result.
struct Slot {
  // `bits` is an integer or a pointer: it is passed like one, and no more is known.
  enum class Kind : std::uint8_t { bits, is_signed, is_unsigned, pointer, text, floating };

  Kind kind = Kind::bits;
  unsigned width = 0;
  std::string_view name;  // a good one for a variable that holds it

  bool operator==(const Slot&) const = default;
};

struct Call {
  std::vector<Slot> arguments;
  std::vector<Slot> results;  // if there are several, the call has `result` nodes and no width
  std::size_t named = 0;      // how many of the arguments come before `...`
  bool is_variadic = false;
  std::string note;  // for the reader, such as where a virtual call may lead
};

struct Interface {
  unsigned word = 64;
  std::vector<Node*> parameters;  // those that are not used too
  std::vector<Slot> parameter_slots;
  std::vector<Slot> results;
  std::vector<Call> calls;  // by the constant of a call node
  // The offsets from `frame` between which objects may lie.
  std::int64_t frame_bottom = 0;
  std::int64_t frame_top = 0;
  std::int64_t frame_misalignment = 0;  // `frame` modulo 16
};

}  // namespace rea::decompiler
