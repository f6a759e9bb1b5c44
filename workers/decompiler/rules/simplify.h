#pragma once

// Local rules. Each gives a simpler node that means the same, or null. A commutative operation comes to them
// with any constant second.

#include "workers/decompiler/ir/expressions.h"

namespace rea::decompiler {

Node* simplify(Function& function, Node* node);

Node* simplify_arithmetic(Expressions& make, Node* node);
Node* simplify_bitwise(Expressions& make, Node* node);
Node* simplify_shift(Expressions& make, Node* node);
Node* simplify_width(Expressions& make, Node* node);
Node* simplify_comparison(Expressions& make, Node* node);
Node* simplify_logic(Expressions& make, Node* node);
Node* simplify_select(Expressions& make, Node* node);
// What compilers make of division and remainder by a constant.
Node* recover_division(Expressions& make, Node* node);

// The value of `width` bits that extends to `value`, if it is plain that there is one.
Node* unsigned_in(Expressions& make, Node* value, unsigned width);
Node* signed_in(Expressions& make, Node* value, unsigned width);

}  // namespace rea::decompiler
