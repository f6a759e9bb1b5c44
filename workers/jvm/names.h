#pragma once

// From the spelling of class and DEX files to that of Java source.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rea::jvm {

// From modified UTF-8. Half a surrogate pair, or an invalid byte, becomes U+FFFD.
std::string to_utf8(std::string_view modified);
// In double quotes, with Java's escapes for all that is not plainly visible.
std::string string_literal(std::string_view modified);

// These cut what is longer than any real name.
std::string member_name(std::string_view name);
// "java.lang.String" for "java/lang/String", "int[]" for "[I".
std::string class_name(std::string_view name);
// "java.lang.String" for "Ljava/lang/String;", "int" for "I".
std::string type_name(std::string_view descriptor);
// "(int, java.lang.String)"
std::string parameter_list(std::string_view method_descriptor);

// "java/lang/String" for "Ljava/lang/String;". Any other descriptor stays as it is.
std::string_view class_of(std::string_view descriptor);

struct Prototype {
  std::vector<std::string_view> parameters;  // descriptors, no more than a method can have
  std::string_view result;
};
Prototype prototype_of(std::string_view method_descriptor);

enum class Declared : std::uint8_t { type, field, method };
// "public static ", with a space after each.
std::string modifiers(std::uint32_t access, Declared what);

}  // namespace rea::jvm
