#pragma once

#include "workers/decompiler/c/scope.h"
#include "workers/decompiler/c/text.h"

namespace rea::decompiler::c {

// Writes values as C expressions that mean exactly the same. Its parts are in expressions.cpp,
// conditions.cpp, places.cpp and calls.cpp.
class ExpressionWriter : public Conversions {
 public:
  ExpressionWriter(Function& function, const Variables& variables, const Interface& interface,
                   Inference& inference, Scope& scope, Unit& unit)
      : Conversions(unit.types),
        function_(function),
        variables_(variables),
        interface_(interface),
        inference_(inference),
        scope_(scope),
        unit_(unit) {}

  // As an assignment, an argument or a return would need it. With `is_definition`, a named value is written
  // out.
  Text as(Node* node, const Type* type, bool is_definition = false);
  // To be tested, not to be counted with.
  Text condition(Node* node, bool is_negated = false, bool is_definition = false);
  Text integer(Node* node, Notation notation = Notation::number, const Text* beside = nullptr);
  // Without the semicolon.
  std::string statement(const Assignment& assignment);

 private:
  Text value(Node* node);
  Text define(Node* node);
  Text embedded(Node* assigned);
  Text convert(Text text, unsigned width, const Type* type);
  Text as_integer(Text text, unsigned width);
  Text floating(Node* node) { return as(node, types.floating(node->width)); }
  Text number(Node* node, bool is_signed);
  Text arithmetic(Node* node);
  Text division(Node* node);
  Text shift(Node* node);
  Text resized(Node* node);
  Text choice(Node* node);
  Text float_operation(Node* node);
  Text float_constant(Node* node);
  [[nodiscard]] bool is_inline(const Node* node, Op op) const {
    return node->op == op && !variables_.is_named(node);
  }

  Text truth_value(Node* node);
  Text comparison(Node* node, bool is_negated);
  Text float_comparison(Node* node, bool is_negated);
  Text compare_with_constant(Op op, Node* node, Bits constant, bool is_reversed);
  std::optional<Text> range_check(Node* node, bool is_negated);
  Text compare(Op op, Text left, Text right, unsigned width, bool is_reversed);

  Text pointer_to(const Node* object);
  Text memory(Node* address, unsigned width, const Type* usual);
  std::optional<Text> element(const Linear& sum, Node* base, unsigned width);
  std::optional<Text> pointer_sum(Node* node);
  Text byte_address(const Linear& sum, Node* base);
  std::optional<Text> index_of(const Linear& sum, const Node* base, std::int64_t size, std::int64_t first);

  Text call(Node* node);
  Text intrinsic(Node* node);
  Text invoke(const std::string& name, const FunctionType& type, const std::vector<Text>& arguments);
  Text helper_call(Node* node, std::string_view kind, unsigned width);
  Text library_call(Node* node, std::string_view name);
  Text result(Node* node);

  Function& function_;
  const Variables& variables_;
  const Interface& interface_;
  Inference& inference_;
  Scope& scope_;
  Unit& unit_;
};

}  // namespace rea::decompiler::c
