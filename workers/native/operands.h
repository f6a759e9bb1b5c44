#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <span>
#include <string>

#include "workers/native/referents.h"

namespace rea::native {

// Names what one function's instructions refer to without an address, so that code that merely moved
// reads the same. An operand becomes a label, a name, a string, the constant that it loads, or else
// `fn#2` or `data#1`: the second unnamed function, the first unnamed datum, that this one uses.
class OperandNamer {
 public:
  enum class Purpose : std::uint8_t {
    reading,
    diffing,  // without the numbers of unnamed things, which one insertion would all change
    hashing,  // whole strings, and only the names that stripping keeps
  };

  // Each is empty if the step has no such thing.
  struct Naming {
    std::string value;
    std::string immediate;
    std::string reached;  // through a register or a jump table, so it stands in no operand
  };

  OperandNamer(Referents& referents, const Footprint& function, std::span<const Address> labels,
               Purpose purpose)
      : referents_(referents),
        program_(referents.program()),
        function_(function),
        labels_(labels),
        purpose_(purpose) {}

  // Ask for each step once, in order. Valid until the next call.
  const Naming& name(const Step& step);

 private:
  using Numbers = boost::unordered_flat_map<Address, std::size_t>;
  enum class Told : std::uint8_t { unnamed_data, more };

  // Each appends to `out`. Those that return false have had nothing to add.
  Told write_operand(std::string& out, const Step& step, const Use& use);
  bool write_loaded_constant(std::string& out, const Step& step, const Use& use) const;
  Told write_target(std::string& out, Address target);
  bool write_label(std::string& out, Address target) const;
  void write_string(std::string& out, std::string_view text) const;
  void write_unnamed(std::string& out, std::string_view kind, Numbers& seen, Address target) const;

  Referents& referents_;
  const Program& program_;
  const Footprint& function_;
  std::span<const Address> labels_;
  Purpose purpose_;
  Numbers functions_;
  Numbers data_;
  Naming naming_;
};

}  // namespace rea::native
