#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ipc/content.h"

namespace rea::content {

// Binary XML, or resources.arsc.
bool is_android_resource(std::string_view bytes);

struct DecodedResource {
  std::string text;
  std::string damage;  // why it stops short; empty if it does not
};
// For reading, with the names that `table` gives to resources. It may be empty.
DecodedResource decode_android_resource(std::string_view bytes, std::string_view table);
// For comparing with another build's.
DecodedResource comparable_android_resource(std::string_view bytes);

// Records what a manifest or a network security configuration asks for and exposes anew.
void compare_android_declarations(Report& report, std::string_view path, std::string_view before,
                                  std::string_view after);

}  // namespace rea::content
