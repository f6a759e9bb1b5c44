#pragma once

#include <functional>

#include "workers/decompiler/ir/expressions.h"

namespace rea::decompiler {

struct Term {
  Node* value = nullptr;
  std::int64_t factor = 1;
};

// A product with a constant, however it is written; any other value has the factor 1.
Term as_term(Node* value);

// A value of up to 64 bits as a sum of multiples. The arithmetic wraps at its width.
struct Linear {
  using IsWhole = std::function<bool(const Node*)>;

  explicit Linear(unsigned bits) : width(bits) {}
  // It does not look inside the operands for which `is_whole` holds.
  explicit Linear(Node* value, const IsWhole& is_whole = {});

  void add(Node* value, std::int64_t factor);
  [[nodiscard]] std::int64_t factor_of(const Node* value) const;
  [[nodiscard]] Node* build(Expressions& make) const;

  unsigned width;
  boost::container::small_vector<Term, 4> terms;
  std::int64_t offset = 0;

 private:
  void take_apart(Node* value, std::int64_t factor, const IsWhole& is_whole, int depth);
};

}  // namespace rea::decompiler
