#pragma once

#include <optional>

#include "workers/jvm/decompile/method_ir.h"

namespace rea::jvm {

// Java's types for expressions, given those of the variables.
class Typing {
 public:
  explicit Typing(MethodIr& method);

  // Empty for one that consists of constants.
  [[nodiscard]] Type of(const Node* value) const;
  // What an operation needs that operand to be. Empty if anything will do.
  [[nodiscard]] Type wanted(const Node* node, std::size_t index) const;
  // What a block's exit, or a statement of that kind, needs its value to be.
  [[nodiscard]] Type wanted(Exit exit, const Node* value) const;
  // The nearest that can hold both.
  [[nodiscard]] Type join(Type left, Type right) const;
  // As far as the program shows.
  [[nodiscard]] bool is_subtype(Type type, Type supertype) const;

  // Whether it is 0 or 1, or a choice among those.
  static bool is_zero_or_one(const Node* value);
  static bool fits(std::int64_t number, Type type);

 private:
  [[nodiscard]] Type of_binary(const Node* node, const Operation& operation) const;

  MethodIr& method_;
  Type result_;
};

}  // namespace rea::jvm
