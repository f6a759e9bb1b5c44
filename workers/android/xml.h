#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "workers/android/chunks.h"

namespace rea::android {

struct Element {
  std::string name;  // empty for text
  std::uint32_t depth = 0;
  // Android's own attributes have the prefix "android:", whatever the file calls them.
  std::vector<std::pair<std::string, std::string>> attributes;
  std::string text;

  [[nodiscard]] std::optional<std::string_view> attribute(std::string_view wanted) const;
};

struct Xml {
  std::vector<Element> elements;  // in document order, each followed by those inside it
  std::string damage;             // why there are no more; empty if these are all
};

bool is_binary_xml(std::string_view bytes);

// Binary as in an APK, or text as in an AAR.
Xml read_xml(std::string_view bytes, const ResourceNames& names = {});

std::string text_of(const Xml& xml);

}  // namespace rea::android
