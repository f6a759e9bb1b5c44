#pragma once

#include <optional>
#include <span>

#include "workers/jvm/decompile/java_text.h"
#include "workers/jvm/decompile/local_names.h"
#include "workers/jvm/decompile/typing.h"

namespace rea::jvm {

class ExpressionWriter {
 public:
  explicit ExpressionWriter(MethodIr& method)
      : typing(method), classes(method.found.owner.name), names(method), method_(method) {}

  // How closely an expression must have the type that is wanted.
  enum class Fit : std::uint8_t {
    assigned,  // a constant may narrow, too
    passed,    // it may widen
    exact,     // its type chooses an overload, or how it is printed
  };

  JavaText as(const Node* value, Type wanted, Fit fit = Fit::assigned);
  JavaText condition(const Node* value, bool is_negated = false);
  std::string statement(const Assignment& assignment);

  Typing typing;
  ClassNames classes;
  LocalNames names;
  std::vector<Address> addresses;  // of what was written since this was last cleared
  std::uint32_t intrinsics = 0;

 private:
  using Kind = Operation::Kind;

  void note(const Node* node);
  JavaText write(const Node* node);
  JavaText operand(const Node* node, std::size_t index, Fit fit = Fit::passed);
  JavaText cast(const JavaText& text, Type type);
  JavaText constant(std::int64_t bits, unsigned width, Type wanted, Fit fit);
  JavaText choice(const Node* node, Type wanted);
  JavaText convert(const Node* value, Type wanted, Fit fit);
  JavaText test(const Node* node, bool is_negated);
  [[nodiscard]] bool is_widening(const Node* value) const;
  // An operand of arithmetic or of a comparison, without a cast that the other one implies.
  JavaText promoted(const Node* node, std::size_t index);
  JavaText binary(const Node* node);
  JavaText elements(const Node* node);
  JavaText array(const Node* node);
  JavaText new_array(const Node* node);
  // The field or element that a node reads or writes.
  JavaText place(const Node* node);
  JavaText assignment(const std::string& place, const Node* value, Type type, bool is_place_steady);
  JavaText intrinsic(std::string_view name, const Node* node);

  // In calls.cpp.
  JavaText call(const Node* node);
  JavaText construction(const Node* node);
  JavaText call_site(const Node* node);
  JavaText lambda(const Node* node);
  JavaText spell_constant(const Constant& value, unsigned depth = 0);
  std::string arguments(const Node* node, std::size_t first);
  std::string receiver(const Node* node);
  std::string class_text(std::string_view name);
  // The parameters of the other methods that a call with as many arguments could mean.
  const std::vector<std::vector<Type>>& overloads_of(const MemberRef& callee);
  [[nodiscard]] bool may_choose(Type other, const Node* argument, Type wanted) const;
  [[nodiscard]] bool is_hidden(const MemberRef& field, Type receiver) const;
  std::optional<JavaText> built_string(const Node* node);
  std::optional<JavaText> concatenation(const Node* node, const Bootstrap& bootstrap);

  MethodIr& method_;
  ByMember<std::vector<std::vector<Type>>> overloads_;
};

}  // namespace rea::jvm
