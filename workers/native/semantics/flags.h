#pragma once

#include <array>

#include "workers/native/semantics/semantics.h"

namespace rea::native {

// The flags, and the conditions that combine them. Each is a variable, so that a comparison reaches its
// branch as a comparison, across any number of blocks.
enum class Flag : std::uint8_t {
  zero,
  carry,  // set by a borrow, as on x86; arm64's C is its inverse
  sign,
  overflow,
  below_or_equal,
  less,
  less_or_equal,
  parity,  // only on x86
};
inline constexpr unsigned flag_count = 8;

constexpr Variable flag_variable(Flag flag) {
  return {first_flag + static_cast<unsigned>(flag), 1};
}

// Most flags are never read, so this keeps the last operation that set them and makes nodes on demand.
class Flags {
 public:
  using Values = std::array<Node*, flag_count>;

  explicit Flags(bool has_parity) : count_(has_parity ? flag_count : flag_count - 1) {}

  // Before each use.
  void attach(decompiler::Builder& builder) { builder_ = &builder; }
  // A function that was given up may have left nodes here, which are gone.
  void forget() { pending_ = {}; }

  Node* get(Flag flag);
  Values get_all();

  // `result` is null if the difference is not kept.
  void set_by_subtraction(Node* a, Node* b, Node* result) { pending_ = {Source::subtraction, a, b, result}; }
  void set_by_addition(Node* a, Node* b, Node* result) { pending_ = {Source::addition, a, b, result}; }
  // Clears carry and overflow.
  void set_by_result(Node* result) { pending_ = {Source::result, nullptr, nullptr, result}; }
  // a + b + carry and a - b - borrow, which these return.
  Node* add_with_carry(Node* a, Node* b, Node* carry);
  Node* subtract_with_borrow(Node* a, Node* b, Node* borrow);

  // These keep the other flags.
  void set_carry(Node* value) { pending_.carry = value; }
  void set_overflow(Node* value) {
    pending_.overflow = value;
    pending_.less = nullptr;
  }
  void set_zero(Node* value);

  void set_each(Node* zero, Node* carry, Node* sign, Node* overflow, Node* parity = nullptr);
  void set_all(const Values& values);
  void set_undefined();
  // Unless `condition` holds, the flags become `otherwise`.
  void keep_if(Node* condition, const Values& otherwise);

  // Writes what is pending to the variables.
  void flush();

 private:
  enum class Source : std::uint8_t { variables, subtraction, addition, result };

  struct Pending {
    Source source = Source::variables;
    Node* a = nullptr;
    Node* b = nullptr;
    Node* result = nullptr;
    Node* carry = nullptr;  // these three, if set, overrule the source
    Node* overflow = nullptr;
    Node* less = nullptr;  // only beside `overflow`
  };

  Node* of_subtraction(Flag flag);
  Node* of_addition(Flag flag);
  Node* of_result(Flag flag, Node* result);

  unsigned count_;
  decompiler::Builder* builder_ = nullptr;
  Pending pending_;
};

}  // namespace rea::native
