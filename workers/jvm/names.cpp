#include "workers/jvm/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ipc/shared/text.h"

namespace rea::jvm {
namespace {

constexpr std::size_t longest_name = 512;
constexpr char32_t replacement = 0xfffd;

char32_t next_unit(std::string_view text, std::size_t& at) {
  const auto first = static_cast<unsigned char>(text[at++]);
  if (first < 0x80) return first;
  const std::size_t more = first >= 0xe0 ? 2 : 1;
  if (first < 0xc0 || first >= 0xf0 || text.size() - at < more) return replacement;
  char32_t unit = first & (more == 1 ? 0x1f : 0x0f);
  for (const char byte : text.substr(at, more)) {
    if ((byte & 0xc0) != 0x80) return replacement;
    unit = unit << 6 | (byte & 0x3f);
  }
  at += more;
  return unit;
}

char32_t next_character(std::string_view text, std::size_t& at) {
  const char32_t high = next_unit(text, at);
  if (high < 0xd800 || high > 0xdbff || at == text.size()) return high;
  std::size_t after = at;
  const char32_t low = next_unit(text, after);
  if (low < 0xdc00 || low > 0xdfff) return high;
  at = after;
  return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

bool is_surrogate(char32_t character) {
  return character >= 0xd800 && character <= 0xdfff;
}

std::string_view primitive_name(char letter) {
  static constexpr std::array<std::string_view, 9> names{"void", "boolean", "byte",  "short", "char",
                                                         "int",  "long",    "float", "double"};
  const std::size_t index = std::string_view("VZBSCIJFD").find(letter);
  return index < names.size() ? names[index] : std::string_view();
}

}  // namespace

std::string to_utf8(std::string_view modified) {
  if (std::ranges::none_of(modified, [](char c) { return (c & 0x80) != 0; })) return std::string(modified);
  std::string text;
  for (std::size_t at = 0; at < modified.size();) {
    const char32_t character = next_character(modified, at);
    append_utf8(text, is_surrogate(character) ? replacement : character);
  }
  return text;
}

std::string string_literal(std::string_view modified) {
  constexpr std::string_view escaped = "\"\\\n\r\t\b\f";
  std::string text = "\"";
  for (std::size_t at = 0; at < modified.size();) {
    const char32_t character = next_character(modified, at);
    const std::size_t escape = character < 0x80 ? escaped.find(static_cast<char>(character)) : escaped.npos;
    if (escape != escaped.npos) {
      text += {'\\', "\"\\nrtbf"[escape]};
      continue;
    }
    std::string plain;
    if (!is_surrogate(character)) append_utf8(plain, character);
    if ((character >= ' ' && character < 0x7f) || (!plain.empty() && printable(plain) == plain)) {
      text += plain;
    } else if (character < 0x10000) {
      text += fmt::format("\\u{:04x}", std::uint32_t{character});
    } else {
      text += fmt::format("\\u{:04x}\\u{:04x}", 0xd7c0 + (character >> 10), 0xdc00 + (character & 0x3ff));
    }
  }
  return text + '"';
}

std::string member_name(std::string_view name) {
  return name.size() <= longest_name ? to_utf8(name) : to_utf8(name.substr(0, longest_name)) + "...";
}

std::string class_name(std::string_view name) {
  if (name.starts_with('[')) return type_name(name);
  std::string text = member_name(name);
  std::ranges::replace(text, '/', '.');
  return text;
}

std::string type_name(std::string_view descriptor) {
  constexpr std::size_t most_dimensions = 255;
  const std::size_t dimensions = descriptor.substr(0, most_dimensions).find_first_not_of('[');
  if (dimensions == descriptor.npos) return member_name(descriptor);
  const std::string_view element = descriptor.substr(dimensions);
  std::string text(element.size() == 1 ? primitive_name(element[0]) : "");
  if (text.empty()) text = member_name(class_of(element));
  std::ranges::replace(text, '/', '.');
  for (std::size_t count = 0; count < dimensions; ++count) text += "[]";
  return text;
}

std::string parameter_list(std::string_view method_descriptor) {
  std::string text = "(";
  for (const std::string_view parameter :
       prototype_of(method_descriptor.substr(0, 8 * longest_name)).parameters)
    text.append(text.size() > 1 ? ", " : "").append(type_name(parameter));
  return text + ')';
}

std::string_view class_of(std::string_view descriptor) {
  const bool is_class = descriptor.size() > 2 && descriptor.front() == 'L' && descriptor.back() == ';';
  return is_class ? descriptor.substr(1, descriptor.size() - 2) : descriptor;
}

Prototype prototype_of(std::string_view method_descriptor) {
  constexpr std::size_t most_parameters = 255;
  Prototype prototype;
  std::string_view rest = method_descriptor.substr(method_descriptor.empty() ? 0 : 1);
  while (!rest.empty() && rest.front() != ')' && prototype.parameters.size() < most_parameters) {
    std::size_t last = rest.find_first_not_of('[');
    if (last != rest.npos && rest[last] == 'L') last = rest.find(';', last);
    if (last == rest.npos) return prototype;
    prototype.parameters.push_back(rest.substr(0, last + 1));
    rest.remove_prefix(last + 1);
  }
  if (rest.starts_with(')')) prototype.result = rest.substr(1);
  return prototype;
}

std::string modifiers(std::uint32_t access, Declared what) {
  using Words = std::array<std::string_view, 18>;  // by bit
  static constexpr std::array<Words, 3> words{
      Words{"public", "private", "protected", "static", "final", "", "", "", "", "", "abstract", "",
            "synthetic", "annotation", "enum", "module"},
      Words{"public", "private", "protected", "static", "final", "", "volatile", "transient", "", "", "", "",
            "synthetic", "", "enum"},
      Words{"public", "private", "protected", "static", "final", "synchronized", "bridge", "varargs",
            "native", "", "abstract", "strictfp", "synthetic", "", "", "", "", "synchronized"}};
  std::string text;
  for (unsigned bit = 0; bit < Words().size(); ++bit) {
    const std::string_view word = words[static_cast<std::size_t>(what)][bit];
    if ((access >> bit & 1) != 0 && !word.empty()) text.append(word) += ' ';
  }
  return text;
}

}  // namespace rea::jvm
