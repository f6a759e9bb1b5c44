#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ipc/error.h"

namespace rea::apple {

[[noreturn]] inline void throw_malformed(std::string_view part, std::string_view how = "is cut short") {
  throw Failure(ErrorCode::execution_failure, "The " + std::string(part) + " " + std::string(how) + ".",
                "Check that the file is whole; inventory_artifact still describes it.")
      .with("reason", "format");
}

enum class Endian : std::uint8_t { little, big };

// Reads fields in order, and throws rather than pass the end. `part` names the bytes for that error.
class Cursor {
 public:
  Cursor(std::string_view bytes, Endian endian, std::string_view part)
      : rest_(bytes), endian_(endian), part_(part) {}

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) throw_malformed(part_);
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  Cursor& skip(std::uint64_t count) {
    take(count);
    return *this;
  }

  std::uint64_t number(std::size_t width) {
    const std::string_view bytes = take(width);
    std::uint64_t value = 0;
    for (std::size_t index = 0; index < width; ++index) {
      value =
          value << 8 | static_cast<unsigned char>(bytes[endian_ == Endian::big ? index : width - 1 - index]);
    }
    return value;
  }

  std::uint32_t word() { return static_cast<std::uint32_t>(number(4)); }

  // Up to a zero byte, within `width` bytes or all that remain.
  std::string text(std::size_t width) { return until_zero(take(width)); }
  std::string text() { return until_zero(rest_); }

 private:
  static std::string until_zero(std::string_view bytes) {
    return std::string(bytes.substr(0, bytes.find('\0')));
  }

  std::string_view rest_;
  Endian endian_;
  std::string_view part_;
};

}  // namespace rea::apple
