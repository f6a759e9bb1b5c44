#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workers/dotnet/metadata.h"

namespace rea::dotnet {

// What a signature says of a method, a field, a property, some locals or an instantiation.
struct Signature {
  // "instance void OWNER::NAME<1>(int32)"
  [[nodiscard]] std::string around(std::string_view name) const;

  std::string head;   // the calling convention, and the result or the type
  std::string arity;  // of a generic method
  std::optional<std::vector<std::string>> parts;
  std::string excess;
};

// Writes tokens and signatures much as ILAsm does, and gives them their symbols.
class Speller {
 public:
  // A brief text is for typing: it has no assemblies, modifiers or quotes, and proves nothing.
  enum class Style : std::uint8_t { exact, brief };

  struct Spelled {
    std::string text;
    std::optional<std::uint32_t> symbol;  // or the string of a user string
  };

  Speller(bytecode::Module& module, Metadata& metadata);

  // Each type must be defined before any member, and each member before anything is spelled that refers to
  // it.
  std::uint32_t define(Token definition);
  const Spelled& spell(Token token);
  [[nodiscard]] bool was_spelled(Token token) const { return spelled_.contains(token); }
  Signature signature(std::string_view blob, Style style = Style::exact);
  // A row in the wording of its table.
  std::string describe(Token row);

 private:
  class Descent;

  std::string type_name(Token type, Style style);
  std::string type_text(Token type, Style style);
  std::string read_type(bytecode::ByteReader& in, Style style);
  Signature read_signature(bytecode::ByteReader& in, Style style);
  std::string cell_text(Token row, std::size_t column);
  Token named_type(Token type);
  std::string library_of(Token type);
  bytecode::Symbol member_symbol(Token owner, std::string_view name, std::string_view blob);
  std::string member_key(Token owner, std::string_view name, std::string_view blob);
  std::string member_text(Token owner, std::uint32_t symbol, std::string_view name, std::string_view blob);
  Spelled spell_member_ref(Token reference);
  Spelled spell_anew(Token token);

  bytecode::Module& module_;
  Metadata& metadata_;
  std::map<Token, Spelled> spelled_;
  std::map<std::string, std::uint32_t> members_;  // by key, the first of each
  unsigned depth_ = 0;
};

}  // namespace rea::dotnet
