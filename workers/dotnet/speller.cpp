#include "workers/dotnet/speller.h"

#include <fmt/core.h>

#include <array>

#include "ipc/shared/digest.h"
#include "ipc/shared/words.h"
#include "workers/bytecode/text.h"

namespace rea::dotnet {
namespace {

using bytecode::ByteReader;
using bytecode::Symbol;

constexpr std::uint8_t generic_instance = 0x15;
constexpr std::uint8_t field_signature = 6;

// By element type. The gaps are those that are made of others.
constexpr std::array<std::string_view, 0x1d> simple_types{
    "",      "void",   "bool",     "char",    "int8",   "uint8", "int16", "uint16", "int32", "uint32",
    "int64", "uint64", "float32",  "float64", "string", "",      "",      "",       "",      "",
    "",      "",       "typedref", "",        "nint",   "nuint", "",      "",       "object"};

Token read_type_token(ByteReader& in) {
  static constexpr std::array tables{Table::type_def, Table::type_ref, Table::type_spec};
  const std::uint32_t value = read_compressed(in);
  if ((value & 3) >= tables.size()) throw Damage("a token is of no table");
  return {tables[value & 3], value >> 2};
}

// "[,]", with the sizes and the lower bounds as they are stored, unless they are the usual ones.
std::string read_shape(ByteReader& in) {
  const std::uint32_t rank = read_compressed(in);
  if (rank == 0 || rank > 32) throw Damage("an array has a rank that no runtime allows");
  std::array<std::vector<std::string>, 2> lists;
  for (std::vector<std::string>& list : lists) {
    for (std::uint32_t left = read_compressed(in); left > 0; --left)
      list.push_back(std::to_string(read_compressed(in)));
  }
  const bool is_usual = rank > 1 && lists[0].empty() && lists[1] == std::vector<std::string>(rank, "0");
  return '[' + std::string(rank - 1, ',') +
         (is_usual ? "" : fmt::format(" sizes {} from {}", join(lists[0]), join(lists[1]))) + ']';
}

std::string excess_of(std::string_view blob, const ByteReader& in) {
  return in.is_at_end() ? "" : " with excess " + bytecode::literal(blob.substr(in.position()));
}

// Compilers number what they make for lambdas, iterators and async methods, under names like '<Main>b__3_0'.
// Between the angle brackets is a name that a person chose.
std::string stem_of(std::string_view key) {
  std::string stem;
  bool is_made = false;
  int brackets = 0;
  for (std::size_t at = 0; at < key.size(); ++at) {
    const char c = key[at];
    if (c == '\'') is_made = !is_made && has_at(key, at + 1, "<");
    brackets = is_made ? brackets + (c == '<' ? 1 : 0) - (c == '>' ? 1 : 0) : 0;
    if (!is_made || brackets != 0 || c < '0' || c > '9') stem += c;
  }
  return stem.size() < key.size() ? stem : "";
}

}  // namespace

// Types and signatures hold one another, and in a hostile file themselves.
class Speller::Descent {
 public:
  explicit Descent(unsigned& depth) : depth_(depth) {
    if (depth_ > 200) throw Damage("its types are nested too deeply");
    ++depth_;
  }
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
  ~Descent() { --depth_; }

 private:
  unsigned& depth_;
};

std::string Signature::around(std::string_view name) const {
  return head + (name.empty() ? "" : " ") + std::string(name) + arity +
         (parts ? '(' + join(*parts) + ')' : "") + excess;
}

Speller::Speller(bytecode::Module& module, Metadata& metadata) : module_(module), metadata_(metadata) {
  for (const Table table : {Table::assembly_ref, Table::module_ref}) {
    std::map<std::string_view, unsigned> counts;
    for (const Token row : metadata.rows(table)) {
      module.attempt([&] {
        const std::string_view name = metadata.string(row, table == Table::assembly_ref ? 6 : 0);
        const unsigned count = ++counts[name];
        spelled_[row].text = fmt::format("[{}{}{}]", table == Table::module_ref ? ".module " : "",
                                         bytecode::name(name), count > 1 ? fmt::format(" #{}", count) : "");
        if (count == 1) module.libraries.emplace_back(name);
      });
    }
  }
}

// Of a definition or a reference.
std::string Speller::type_name(Token type, Style style) {
  const Descent descent(depth_);
  const bool is_brief = style == Style::brief;
  std::string name(metadata_.string(type, 2));
  if (!name.empty()) name += '.';
  name += metadata_.string(type, 1);
  name = is_brief ? name.substr(0, name.find('`')) : bytecode::name(name);
  const Token outer = type.table == Table::type_def ? metadata_.owner(type) : metadata_.token(type, 0);
  if (outer.row != 0 && outer.table == type.table) {
    name.insert(0, type_name(outer, style) + (is_brief ? '.' : '/'));
  } else if (!is_brief && type.table == Table::type_ref) {
    name.insert(0, outer.row == 0 || outer.table == Table::module ? '[' + spell(outer).text + " scope]"
                                                                  : spell(outer).text);
  }
  module_.spend(name.size());
  return name;
}

std::string Speller::type_text(Token type, Style style) {
  if (style == Style::exact) return spell(type).text;
  if (type.row == 0) return "";
  if (type.table == Table::type_def || type.table == Table::type_ref) return type_name(type, style);
  if (type.table != Table::type_spec) return bytecode::plain(spell(type).text);
  ByteReader in(metadata_.blob(type, 0));
  return read_type(in, style);
}

std::string Speller::read_type(ByteReader& in, Style style) {
  const Descent descent(depth_);
  const bool is_brief = style == Style::brief;
  const std::uint8_t element = in.u8();
  if (element < simple_types.size() && !simple_types[element].empty())
    return std::string(simple_types[element]);
  std::string text;
  switch (element) {
    case 0x0f: text = read_type(in, style) + '*'; break;
    case 0x10: text = read_type(in, style) + '&'; break;
    case 0x11:
    case 0x12:
      text = (is_brief          ? ""
              : element == 0x11 ? "valuetype "
                                : "class ") +
             type_text(read_type_token(in), style);
      break;
    case 0x13: text = fmt::format("!{}", read_compressed(in)); break;
    case 0x1e: text = fmt::format("!!{}", read_compressed(in)); break;
    case 0x14:
      text = read_type(in, style);
      text += read_shape(in);
      break;
    case generic_instance:
      text = read_type(in, style) + '<';
      for (std::uint32_t left = read_compressed(in); left > 0; --left)
        text += read_type(in, style) + (left > 1 ? ", " : "");
      text += '>';
      break;
    case 0x1b: text = "method(" + read_signature(in, style).around("") + ')'; break;
    case 0x1d: text = read_type(in, style) + "[]"; break;
    case 0x1f:
    case 0x20: {
      const std::string modifier =
          (element == 0x1f ? " modreq(" : " modopt(") + type_text(read_type_token(in), style) + ')';
      text = read_type(in, style) + (is_brief ? "" : modifier);
      break;
    }
    case 0x41: text = "..., " + read_type(in, style); break;
    case 0x45: text = read_type(in, style) + " pinned"; break;
    default: throw Damage(fmt::format("a signature has element {:#x}, which is not known", element));
  }
  module_.spend(text.size());
  return text;
}

Signature Speller::read_signature(ByteReader& in, Style style) {
  constexpr std::uint8_t locals = 7;
  constexpr std::uint8_t property = 8;
  constexpr std::uint8_t instantiation = 10;
  const std::uint8_t flags = in.u8();
  const unsigned kind = flags & 0x8fU;
  Signature result{.head = std::string((flags & 0x20) != 0 ? "instance " : "") +
                           ((flags & 0x40) != 0 ? "explicit " : "")};
  if ((flags & 0x10) != 0) result.arity = fmt::format("<[{}]>", read_compressed(in));
  if (kind == field_signature) {
    result.head += read_type(in, style);
    return result;
  }
  std::uint32_t count = read_compressed(in);
  if (kind == locals || kind == instantiation) {
    result.head += kind == locals ? "locals" : "of";
  } else {
    if (kind != 0)
      result.head += kind == 5 ? "vararg " : kind == property ? "get " : fmt::format("callconv({}) ", kind);
    result.head += read_type(in, style);
  }
  for (result.parts.emplace(); count > 0; --count) {
    module_.spend(sizeof(std::string));
    result.parts->push_back(read_type(in, style));
  }
  return result;
}

Signature Speller::signature(std::string_view blob, Style style) {
  ByteReader in(blob);
  Signature result = read_signature(in, style);
  result.excess = excess_of(blob, in);
  return result;
}

// The type that an instantiation is of.
Token Speller::named_type(Token type) {
  if (type.table != Table::type_spec) return type;
  ByteReader in(metadata_.blob(type, 0));
  if (in.u8() != generic_instance) return type;
  in.u8();  // class or value type
  return read_type_token(in);
}

// Only of a type that has been spelled, so that the chain is known to end.
std::string Speller::library_of(Token type) {
  while (type.table == Table::type_ref && type.row != 0) type = metadata_.token(type, 0);
  return type.table == Table::assembly_ref && type.row != 0 ? std::string(metadata_.string(type, 6)) : "";
}

Symbol Speller::member_symbol(Token owner, std::string_view name, std::string_view blob) {
  const Signature brief = signature(blob, Style::brief);
  return {.kind = brief.parts ? Symbol::Kind::imported_procedure : Symbol::Kind::other,
          .name = type_text(owner, Style::brief) + '.' + std::string(name),
          .parameters = brief.parts ? '(' + join(*brief.parts) + ')' : ""};
}

std::string Speller::member_key(Token owner, std::string_view name, std::string_view blob) {
  return bytecode::plain(signature(blob).around(spell(owner).text + "::" + bytecode::name(name)));
}

std::string Speller::member_text(Token owner, std::uint32_t symbol, std::string_view name,
                                 std::string_view blob) {
  return signature(blob).around(spell(owner).text +
                                "::" + bytecode::mention(module_.symbols[symbol].key, bytecode::name(name)));
}

std::uint32_t Speller::define(Token definition) {
  const bool is_type = definition.table == Table::type_def;
  const bool is_method = definition.table == Table::method;
  const Token owner = metadata_.owner(definition);
  const std::string_view name = metadata_.string(definition, is_method ? 3 : 1);
  const std::string_view blob = is_type ? "" : metadata_.blob(definition, is_method ? 4 : 2);
  Symbol symbol =
      is_type ? Symbol{.name = type_name(definition, Style::brief)} : member_symbol(owner, name, blob);
  const std::string key =
      is_type ? bytecode::plain(type_name(definition, Style::exact)) : member_key(owner, name, blob);
  symbol.kind = is_method ? Symbol::Kind::procedure : Symbol::Kind::other;
  symbol.key = key;
  symbol.stem = stem_of(key);
  symbol.offset = module_.offset_of(metadata_.bytes_of(definition));
  symbol.origin = definition.row;
  const std::uint32_t number = module_.define(std::move(symbol));
  const std::string& unique_key = module_.symbols[number].key;
  Spelled& spelled = spelled_[definition] = {bytecode::mention(unique_key, unique_key), number};
  if (is_type) return number;
  members_.try_emplace(key, number);
  spelled.text = member_text(owner, number, name, blob);
  return number;
}

// Code names a member of its own generic type by reference too.
Speller::Spelled Speller::spell_member_ref(Token reference) {
  const Token parent = metadata_.token(reference, 0);
  const std::string_view name = metadata_.string(reference, 1);
  const std::string_view blob = metadata_.blob(reference, 2);
  const Spelled& spelled_parent = spell(parent);
  if (parent.table == Table::method)
    return {spelled_parent.text + " as " + signature(blob).around(bytecode::name(name)),
            spelled_parent.symbol};
  const Token owner = named_type(parent);
  if (const auto own =
          owner.table == Table::type_def ? members_.find(member_key(owner, name, blob)) : members_.end();
      own != members_.end())
    return {member_text(parent, own->second, name, blob), own->second};
  Symbol symbol = member_symbol(owner, name, blob);
  spell(owner);
  symbol.library = library_of(owner);
  symbol.key = symbol.library + ' ' + symbol.name + symbol.parameters;
  return {signature(blob).around(spelled_parent.text + "::" + bytecode::name(name)),
          module_.refer_to(std::move(symbol))};
}

Speller::Spelled Speller::spell_anew(Token token) {
  if (token.row == 0) return {"none"};
  if (token.table == Table::user_string) {
    const std::string_view stored = metadata_.user_string(token.row);
    const std::string text = from_utf16(stored);
    return {bytecode::literal(text), module_.string_at(module_.offset_of(stored), text)};
  }
  std::ignore = metadata_.bytes_of(token);
  switch (token.table) {
    case Table::module: return {"the module"};
    case Table::assembly: return {"the assembly"};
    case Table::type_def:
    case Table::field:
    case Table::method: throw Damage("it refers to a definition that could not be read");
    case Table::type_ref: {
      const std::string name = type_name(token, Style::brief);
      return {type_name(token, Style::exact), module_.refer_to({.name = name, .key = name})};
    }
    case Table::type_spec: {
      const std::string_view blob = metadata_.blob(token, 0);
      ByteReader in(blob);
      std::string text = read_type(in, Style::exact);
      const Token named = named_type(token);
      return {text += excess_of(blob, in), named != token ? spell(named).symbol : std::nullopt};
    }
    case Table::member_ref: return spell_member_ref(token);
    case Table::method_spec: {
      const Spelled& method = spell(metadata_.token(token, 0));
      return {method.text + ' ' + cell_text(token, 1), method.symbol};
    }
    case Table::signature: return {cell_text(token, 0)};
    case Table::parameter:
      return {
          fmt::format("parameter {} of {}", metadata_.number(token, 1), spell(metadata_.owner(token)).text)};
    case Table::event:
    case Table::property: return {fmt::format("({})", describe(token))};
    case Table::interface:
      return {fmt::format("({} implements {})", cell_text(token, 0), cell_text(token, 1))};
    case Table::type_parameter:
      return {fmt::format("type parameter {} of {}", metadata_.number(token, 0), cell_text(token, 2))};
    default:
      if (Metadata::wording(token.table).empty())
        throw Damage("a token is of a table that nothing may refer to");
      return {fmt::format("({})", describe(token))};
  }
}

const Speller::Spelled& Speller::spell(Token token) {
  auto known = spelled_.find(token);
  if (known == spelled_.end()) {
    const Descent descent(depth_);
    known = spelled_.emplace(token, spell_anew(token)).first;
  }
  module_.spend(known->second.text.size());
  return known->second;
}

std::string Speller::cell_text(Token row, std::size_t column) {
  using Kind = Column::Kind;
  switch (metadata_.columns(row.table)[column].kind) {
    case Kind::flags:
    case Kind::wide_flags: return fmt::format("{:#x}", metadata_.number(row, column));
    case Kind::string: return bytecode::literal(metadata_.string(row, column));
    case Kind::guid:
      return metadata_.number(row, column) == 0 ? "" : ", " + to_hex(metadata_.guid(row, column));
    case Kind::blob: return bytecode::literal(metadata_.blob(row, column));
    case Kind::key: {
      const std::string_view bytes = metadata_.blob(row, column);
      const bool is_text =
          row.table == Table::constant && metadata_.number(row, 0) == 0x0e && bytes.size() % 2 == 0;
      if (!is_text)
        return bytes.empty() ? "none" : bytes.size() <= 20 ? to_hex(bytes) : bytecode::opaque(bytes);
      module_.string_at(module_.offset_of(bytes), from_utf16(bytes));
      return bytecode::literal(from_utf16(bytes));
    }
    case Kind::signature: return signature(metadata_.blob(row, column)).around("");
    case Kind::token: return spell(metadata_.token(row, column)).text;
    default: return std::to_string(metadata_.number(row, column));
  }
}

std::string Speller::describe(Token row) {
  const std::string_view wording = Metadata::wording(row.table);
  std::string text;
  for (std::size_t at = 0; at < wording.size(); ++at)
    wording[at] == '$' ? text += cell_text(row, wording[++at] - '0') : text += wording[at];
  if (row.table == Table::event || row.table == Table::property)
    text += ", in " + spell(metadata_.owner(row)).text;
  return text;
}

}  // namespace rea::dotnet
