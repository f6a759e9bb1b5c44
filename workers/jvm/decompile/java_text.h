#pragma once

// Pieces of Java source.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "workers/decompiler/precedence.h"

namespace rea::jvm {

using decompiler::Precedence;

struct JavaText {
  std::string code;
  Precedence precedence = Precedence::postfix;

  [[nodiscard]] std::string within(Precedence loosest) const {
    return decompiler::as_operand(code, precedence, loosest);
  }
};

JavaText infix(const JavaText& left, std::string_view symbol, const JavaText& right);
JavaText prefixed(std::string_view symbol, const JavaText& operand);

// `bits` as a value of that primitive type, or as null.
JavaText number_literal(std::int64_t bits, std::string_view type, bool is_mask = false);

// Whether a variable can have that name.
bool is_identifier(std::string_view name);
// Bytecode allows nearly any name. One that could pass for other code is put in backquotes.
std::string identifier(std::string_view name);

// Writes each class by its simple name, unless another has that already.
class ClassNames {
 public:
  explicit ClassNames(std::string_view own_class);

  std::string spell(std::string_view descriptor);
  // The classes that need an import for that.
  [[nodiscard]] std::vector<std::string> imports() const;

 private:
  std::string spell_class(std::string_view name);

  std::string_view package_;
  std::map<std::string, std::string, std::less<>> packages_;  // by simple name
};

}  // namespace rea::jvm
