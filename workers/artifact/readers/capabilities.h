#pragma once

#include <string>
#include <string_view>

namespace rea::artifact {

inline constexpr const char* capability_attribute = "security.capability";

// The value of that extended attribute as getcap prints it: "cap_net_admin,cap_net_raw=ep".
std::string capabilities_text(std::string_view attribute);

}  // namespace rea::artifact
