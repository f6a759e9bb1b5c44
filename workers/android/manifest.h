#pragma once

#include <set>
#include <string>

#include "workers/android/xml.h"

namespace rea::android {

// What an app asks for and exposes. Each text is the same in two builds unless its meaning changed.
struct Exposure {
  std::set<std::string> dangerous_permissions;
  std::set<std::string> other_permissions;
  std::set<std::string> exported_components;
  std::set<std::string> unsafe_settings;
};

// Of a manifest or a network security configuration. Any other document has none.
Exposure exposure_of(const Xml& xml);

}  // namespace rea::android
