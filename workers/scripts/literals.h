#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rea::scripts {

// What becomes of the backslash before a letter that has no meaning after one. JavaScript drops it.
enum class StrayBackslash : bool { kept, dropped };

// The UTF-8 text that the inside of a string literal stands for.
std::string unescaped(std::string_view literal, StrayBackslash stray = StrayBackslash::dropped);

// These pass over what is not of their alphabet, as Node.js does.
std::string from_base64(std::string_view text);
std::string from_hex(std::string_view text);

// Of a decimal, hexadecimal or octal literal.
std::optional<char32_t> small_number(std::string_view literal);

}  // namespace rea::scripts
