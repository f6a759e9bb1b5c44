#include "workers/plist/plist.h"

#include <fmt/core.h>

#include "workers/streams/bytes.h"

namespace rea {
namespace {

enum class Excess : std::uint8_t { none, depth, size };

class BinaryPlist {
 public:
  BinaryPlist(std::string_view bytes, unsigned max_depth)
      : bytes_(bytes), trailer_(field(bytes, bytes.size() - 32, 32)), max_depth_(max_depth) {}

  Excess measure() { return visit(be64(trailer_, 16), 0); }

 private:
  [[nodiscard]] std::uint64_t number(std::uint64_t offset, std::uint64_t width) const {
    std::uint64_t value = 0;
    for (const char byte : field(bytes_, offset, width)) value = value << 8 | static_cast<std::uint8_t>(byte);
    return value;
  }

  Excess visit(std::uint64_t object, unsigned depth) {
    enum Type : std::uint8_t { data = 4, utf16_text = 6, array = 0xa, set = 0xc, dictionary = 0xd };
    constexpr std::uint64_t node_bytes = 128;
    constexpr std::uint64_t max_bytes = 512 << 20;
    if (depth > max_depth_) return Excess::depth;
    const auto offset_width = static_cast<std::uint8_t>(trailer_[6]);
    const auto reference_width = static_cast<std::uint8_t>(trailer_[7]);
    std::uint64_t at = number(be64(trailer_, 24) + object * offset_width, offset_width);
    const std::uint64_t marker = number(at++, 1);
    const std::uint64_t type = marker >> 4;
    const bool is_collection = type == array || type == set || type == dictionary;
    std::uint64_t count = is_collection || (type >= data && type <= utf16_text) ? marker & 0xf : 0;
    if (count == 0xf) {
      const std::uint64_t width = std::uint64_t{1} << (number(at, 1) & 0xf);
      count = field(bytes_, 0, number(at + 1, width)).size();
      at += 1 + width;
    }
    if ((unpacked_ += node_bytes + count) > max_bytes) return Excess::size;
    for (std::uint64_t index = 0; is_collection && index < (type == dictionary ? 2 * count : count);
         ++index) {
      const Excess excess = visit(number(at + index * reference_width, reference_width), depth + 1);
      if (excess != Excess::none) return excess;
    }
    return Excess::none;
  }

  std::string_view bytes_;
  std::string_view trailer_;
  unsigned max_depth_;
  std::uint64_t unpacked_ = 0;
};

// Removes and returns the markup that begins `text`. An end tag in a comment or in quotes ends nothing.
std::string_view take_markup(std::string_view& text) {
  const std::string_view end = text.starts_with("<!--")        ? "-->"
                               : text.starts_with("<![CDATA[") ? "]]>"
                               : text.starts_with("<?")        ? "?>"
                                                               : ">";
  const bool has_quotes = end.size() < 3;
  std::size_t size = 1;
  for (bool is_quoted = false; size < text.size() && (is_quoted || !has_at(text, size, end)); ++size)
    if (has_quotes && text[size] == '"') is_quoted = !is_quoted;
  const std::string_view markup = text.substr(0, size);
  text.remove_prefix(size);
  return markup;
}

Excess measure_xml(std::string_view text, unsigned max_depth) {
  for (unsigned depth = 0; text.find('<') != text.npos;) {
    text.remove_prefix(text.find('<'));
    const std::string_view tag = take_markup(text);
    if ((tag.starts_with("</array") || tag.starts_with("</dict")) && depth > 0) --depth;
    if ((tag.starts_with("<array") || tag.starts_with("<dict")) && !tag.ends_with('/') &&
        ++depth > max_depth + 1)
      return Excess::depth;
  }
  return Excess::none;
}

Excess measure(std::string_view bytes, unsigned max_depth) try {
  return bytes.starts_with("bplist") ? BinaryPlist(bytes, max_depth).measure()
                                     : measure_xml(bytes, max_depth);
} catch (const Damage&) {
  return Excess::none;  // the library stops at the same place
}

}  // namespace

std::string plist_excess(std::string_view bytes, unsigned max_depth) {
  switch (measure(bytes, max_depth)) {
    case Excess::depth: return fmt::format("is nested more than {} deep", max_depth);
    case Excess::size: return "repeats its values to more than 512 MiB";
    default: return {};
  }
}

Plist parse_plist(std::string_view bytes) {
  plist_t root = nullptr;
  if (bytes.size() > UINT32_MAX || !plist_excess(bytes).empty()) return {root, plist_free};
  const auto size = static_cast<std::uint32_t>(bytes.size());
  if (bytes.starts_with("bplist")) {
    plist_from_bin(bytes.data(), size, &root);
  } else {
    // A copy ends with a NUL, in case the parser looks one byte too far. Mapped bytes may end with their
    // page.
    plist_from_xml(std::string(bytes).c_str(), size, &root);
  }
  return {root, plist_free};
}

}  // namespace rea
