#include "workers/jvm/decompile/java_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "ipc/shared/words.h"
#include "workers/jvm/names.h"

namespace rea::jvm {
namespace {

constexpr std::size_t longest_identifier = 512;

Precedence precedence_of(std::string_view symbol) {
  using enum Precedence;
  if (is_one_of(symbol, {"*", "/", "%"})) return product;
  if (is_one_of(symbol, {"+", "-"})) return sum;
  if (is_one_of(symbol, {"<<", ">>", ">>>"})) return shift;
  if (is_one_of(symbol, {"==", "!="})) return equality;
  if (is_one_of(symbol, {"&&", "||"})) return symbol == "&&" ? both : either;
  return symbol == "&" ? bit_and : symbol == "^" ? bit_xor : symbol == "|" ? bit_or : order;
}

JavaText signed_text(std::string code) {
  const bool is_negative = code.starts_with('-');
  return {std::move(code), is_negative ? Precedence::prefix : Precedence::postfix};
}

template <class Float>
JavaText float_literal(Float value, std::string_view box, std::string_view suffix) {
  if (std::isnan(value)) return {fmt::format("{}.NaN", box)};
  if (std::isinf(value)) return {fmt::format("{}.{}_INFINITY", box, value < 0 ? "NEGATIVE" : "POSITIVE")};
  std::string code = fmt::format("{}", value);
  if (code.find_first_of(".e") == std::string::npos) code += ".0";
  return signed_text(code.append(suffix));
}

JavaText character_literal(std::int64_t code) {
  constexpr std::string_view escaped = "'\\\n\r\t\b\f";
  const std::size_t escape = code < 0x80 ? escaped.find(static_cast<char>(code)) : escaped.npos;
  if (escape != escaped.npos) return {fmt::format("'\\{}'", "'\\nrtbf"[escape])};
  return {code >= ' ' && code < 0x7f ? fmt::format("'{}'", static_cast<char>(code))
                                     : fmt::format("'\\u{:04x}'", code)};
}

bool is_word(std::string_view name) {
  const auto is_letter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  return !name.empty() && name.size() <= longest_identifier && !is_digit(name[0]) &&
         std::ranges::all_of(name,
                             [&](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '$'; });
}

std::pair<std::string_view, std::string_view> package_and_class(std::string_view name) {
  const std::size_t slash = name.rfind('/');
  return slash == name.npos ? std::pair(std::string_view(), name)
                            : std::pair(name.substr(0, slash), name.substr(slash + 1));
}

// Where the name of a member class starts. That of a local or synthetic class stays in one piece.
std::size_t member_separator(std::string_view name) {
  for (std::size_t at = name.find('$', 1); at != name.npos && at + 1 < name.size();
       at = name.find('$', at + 1)) {
    if (name[at - 1] != '$' && name[at + 1] >= 'A' && name[at + 1] <= 'Z') return at;
  }
  return name.npos;
}

std::string package_name(std::string_view package) {
  std::string text;
  while (!package.empty()) {
    const std::size_t end = std::min(package.find('/'), package.size());
    text += identifier(package.substr(0, end)) + '.';
    package.remove_prefix(std::min(end + 1, package.size()));
  }
  return text;
}

}  // namespace

JavaText infix(const JavaText& left, std::string_view symbol, const JavaText& right) {
  const Precedence own = precedence_of(symbol);
  const auto side = [&](const JavaText& text, bool may_be_equal) {
    // Few readers know how shifts and bitwise operators rank, or that && binds before ||.
    const bool is_obscure =
        own == Precedence::shift || (own >= Precedence::bit_and && own <= Precedence::bit_or);
    const bool is_plain = text.precedence == own ? may_be_equal
                          : is_obscure           ? text.precedence <= Precedence::prefix
                                       : text.precedence < own && text.precedence != Precedence::both;
    return is_plain ? text.code : "(" + text.code + ")";
  };
  const bool is_comparison = own == Precedence::order || own == Precedence::equality;
  return {fmt::format("{} {} {}", side(left, !is_comparison), symbol, side(right, own >= Precedence::both)),
          own};
}

JavaText prefixed(std::string_view symbol, const JavaText& operand) {
  const bool would_merge = operand.code.starts_with('-') && symbol == "-";
  return {std::string(symbol) + operand.within(would_merge ? Precedence::postfix : Precedence::prefix),
          Precedence::prefix};
}

JavaText number_literal(std::int64_t bits, std::string_view type, bool is_mask) {
  if (type.size() > 1 && bits == 0) return {"null"};
  if (type == "Z") return {bits != 0 ? "true" : "false"};
  if (type == "C" && bits >= 0 && bits <= 0xffff) return character_literal(bits);
  if (type == "F") return float_literal(std::bit_cast<float>(static_cast<std::int32_t>(bits)), "Float", "f");
  if (type == "D") return float_literal(std::bit_cast<double>(bits), "Double", "");
  const bool is_long = type == "J";
  if (is_mask && (bits > 9 || bits < -256))
    return {is_long ? fmt::format("{:#x}L", static_cast<std::uint64_t>(bits))
                    : fmt::format("{:#x}", static_cast<std::uint32_t>(bits))};
  if (bits == (is_long ? INT64_MAX : INT32_MAX) || bits == (is_long ? INT64_MIN : INT32_MIN))
    return {fmt::format("{}.{}_VALUE", is_long ? "Long" : "Integer", bits < 0 ? "MIN" : "MAX")};
  return signed_text(fmt::format("{}{}", bits, is_long ? "L" : ""));
}

bool is_identifier(std::string_view name) {
  return is_word(name) &&
         !is_one_of(
             name, {"_",       "abstract",  "assert",       "boolean",  "break",      "byte",    "case",
                    "catch",   "char",      "class",        "const",    "continue",   "default", "do",
                    "double",  "else",      "enum",         "extends",  "false",      "final",   "finally",
                    "float",   "for",       "goto",         "if",       "implements", "import",  "instanceof",
                    "int",     "interface", "long",         "native",   "new",        "null",    "package",
                    "private", "protected", "public",       "return",   "short",      "static",  "strictfp",
                    "super",   "switch",    "synchronized", "this",     "throw",      "throws",  "transient",
                    "true",    "try",       "void",         "volatile", "while"});
}

std::string identifier(std::string_view name) {
  if (is_identifier(name)) return std::string(name);
  const std::string quoted = string_literal(name.substr(0, longest_identifier));
  std::string text = "`";
  for (const char each : std::string_view(quoted).substr(1, quoted.size() - 2))
    text += each == '`' ? "\\u0060" : std::string(1, each);
  return text + (name.size() > longest_identifier ? "...`" : "`");
}

ClassNames::ClassNames(std::string_view own_class) : package_(package_and_class(own_class).first) {
  spell_class(own_class);
}

std::string ClassNames::spell(std::string_view descriptor) {
  const std::size_t dimensions =
      std::min(descriptor.substr(0, 255).find_first_not_of('['), descriptor.size());
  const std::string_view element = descriptor.substr(dimensions);
  const bool is_primitive =
      element.size() == 1 && std::string_view("VZBSCIJFD").find(element) != element.npos;
  std::string text = is_primitive ? type_name(element) : spell_class(class_of(element));
  for (std::size_t count = 0; count < std::min<std::size_t>(dimensions, 255); ++count) text += "[]";
  return text;
}

std::string ClassNames::spell_class(std::string_view name) {
  auto [package, rest] = package_and_class(name.substr(0, 2 * longest_identifier));
  std::size_t end = member_separator(rest);
  std::string text = identifier(rest.substr(0, end));
  if (packages_.try_emplace(text, package).first->second != package) text.insert(0, package_name(package));
  while (end != rest.npos) {
    rest.remove_prefix(end + 1);
    end = member_separator(rest);
    text.append(".").append(identifier(rest.substr(0, end)));
  }
  return text;
}

std::vector<std::string> ClassNames::imports() const {
  std::vector<std::string> names;
  for (const auto& [name, package] : packages_) {
    if (package != package_ && package != "java/lang" && !package.empty())
      names.push_back(package_name(package) + name);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace rea::jvm
