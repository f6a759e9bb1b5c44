#pragma once

#include <cstdint>
#include <string_view>

#include "workers/streams/bytes.h"

namespace rea::jvm {

// Reads on from a position. Going past the end is Damage.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes, std::uint64_t position = 0)
      : bytes_(bytes), position_(position) {}

  [[nodiscard]] std::uint32_t position() const { return static_cast<std::uint32_t>(position_); }
  [[nodiscard]] bool is_at_end() const { return position_ >= bytes_.size(); }

  std::string_view take(std::uint64_t count) {
    if (position_ > bytes_.size() || count > bytes_.size() - position_) throw_truncated();
    position_ += count;
    return {bytes_.data() + position_ - count, count};
  }

  std::uint8_t u8() { return static_cast<std::uint8_t>(take(1)[0]); }
  std::uint16_t be16() { return static_cast<std::uint16_t>(big(2)); }
  std::uint32_t be32() { return static_cast<std::uint32_t>(big(4)); }
  std::uint16_t le16() { return static_cast<std::uint16_t>(little(2)); }
  std::uint32_t le32() { return static_cast<std::uint32_t>(little(4)); }

  std::uint64_t big(unsigned size) {
    std::uint64_t value = 0;
    for (const char byte : take(size)) value = value << 8 | static_cast<std::uint8_t>(byte);
    return value;
  }

  std::uint64_t little(unsigned size) {
    const std::string_view bytes = take(size);
    std::uint64_t value = 0;
    while (size > 0) value = value << 8 | static_cast<std::uint8_t>(bytes[--size]);
    return value;
  }

  std::uint32_t uleb() {
    std::uint32_t value = 0;
    for (unsigned shift = 0; shift < 35; shift += 7) {
      const std::uint8_t byte = u8();
      value |= std::uint32_t{byte & 0x7fU} << shift;
      if (byte < 0x80) break;
    }
    return value;
  }

  std::int32_t sleb() {
    const std::uint64_t start = position_;
    const std::uint32_t value = uleb();
    const std::uint64_t bits = 7 * (position_ - start);
    return bits >= 32 ? static_cast<std::int32_t>(value)
                      : static_cast<std::int32_t>(value << (32 - bits)) >> (32 - bits);
  }

 private:
  std::string_view bytes_;
  std::uint64_t position_;
};

// These formats let many parts point at one, so a small file can stand for endless work. This keeps it
// linear.
class Budget {
 public:
  explicit Budget(std::uint64_t file_size) : left_(16 * file_size + (1 << 20)) {}

  void spend(std::uint64_t steps) {
    if (steps > left_) {
      left_ = 0;
      throw Damage("its parts are shared far more than any compiler shares them");
    }
    left_ -= steps;
  }

 private:
  std::uint64_t left_;
};

}  // namespace rea::jvm
