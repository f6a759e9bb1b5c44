#pragma once

// The pieces that Android's binary XML and resources.arsc are both made of. Everything here throws Damage.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace rea::android {

struct Chunk {
  std::uint16_t type = 0;
  std::string_view bytes;  // with its header
  std::string_view body;

  // Removes the first from `rest`.
  static Chunk take(std::string_view& rest);
};

inline constexpr std::uint16_t string_pool_chunk = 0x0001;

class StringPool {
 public:
  StringPool() = default;
  // `file_size` bounds all that is read, since any number of things may name one long string.
  StringPool(const Chunk& chunk, std::uint64_t file_size);

  [[nodiscard]] bool is_read() const { return !offsets_.empty(); }
  // In UTF-8. Android takes a string that is missing or broken for none, and so does this.
  [[nodiscard]] std::string at(std::uint32_t index) const;

 private:
  std::string_view offsets_;
  std::string_view data_;
  bool is_utf8_ = false;
  mutable std::uint64_t bytes_left_ = 0;
};

// "string/app_name" for the id of a resource, if it is known.
using ResourceNames = std::function<std::optional<std::string>(std::uint32_t id)>;

inline constexpr std::uint8_t string_value = 0x03;

// As it would be written in the source: "true", "16dp", "#ff0000ff", "@string/app_name".
std::string value_text(std::uint8_t type, std::uint32_t data, const StringPool& strings,
                       const ResourceNames& names);

}  // namespace rea::android
