#include "workers/android/chunks.h"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "ipc/shared/text.h"
#include "workers/streams/bytes.h"

namespace rea::android {
namespace {

// In one unit, or in two if the first has its high bit set.
template <class Unit>
std::uint64_t take_length(std::string_view data, std::uint64_t& at) {
  constexpr unsigned bits = 8 * sizeof(Unit);
  std::uint64_t length = little_endian<Unit>(data, at);
  at += sizeof(Unit);
  if (length >> (bits - 1) == 0) return length;
  length = (length & ((1U << (bits - 1)) - 1)) << bits | little_endian<Unit>(data, at);
  at += sizeof(Unit);
  return length;
}

std::string from_utf16(std::string_view units) {
  std::string text;
  for (std::size_t at = 0; at < units.size(); at += 2) {
    char32_t unit = le16(units, at);
    const char32_t next = at + 2 < units.size() ? le16(units, at + 2) : 0;
    if (unit >> 10 == 0x36 && next >> 10 == 0x37) {
      unit = 0x10000 + ((unit & 0x3ff) << 10) + (next & 0x3ff);
      at += 2;
    }
    append_utf8(text, unit >> 11 == 0x1b ? 0xfffd : unit);
  }
  return text;
}

// A mantissa of 24 bits, the place of its point, and a unit.
double complex_number(std::uint32_t data) {
  static constexpr std::array<double, 4> scales{1, 1 << 7, 1 << 15, 1 << 23};
  return (static_cast<std::int32_t>(data) >> 8) / scales[data >> 4 & 3];
}

}  // namespace

Chunk Chunk::take(std::string_view& rest) {
  const std::uint16_t header_size = le16(rest, 2);
  const std::string_view bytes = field(rest, 0, le32(rest, 4));
  if (header_size < 8 || header_size > bytes.size())
    throw Damage("it has a chunk that is smaller than its header");
  rest.remove_prefix(bytes.size());
  return {le16(bytes, 0), bytes, bytes.substr(header_size)};
}

StringPool::StringPool(const Chunk& chunk, std::uint64_t file_size)
    : is_utf8_((le32(chunk.bytes, 16) & 0x100) != 0), bytes_left_(32 * file_size + (1 << 20)) {
  const std::uint32_t start = le32(chunk.bytes, 20);
  if (start > chunk.bytes.size()) throw_truncated();
  data_ = chunk.bytes.substr(start);
  offsets_ = chunk.body.substr(
      0, std::min<std::uint64_t>(4 * std::uint64_t{le32(chunk.bytes, 8)}, chunk.body.size() & ~3ULL));
}

std::string StringPool::at(std::uint32_t index) const {
  if (index >= offsets_.size() / 4) return {};
  std::string_view stored;
  try {
    std::uint64_t at = le32(offsets_, 4 * std::uint64_t{index});
    if (is_utf8_) take_length<std::uint8_t>(data_, at);  // in characters
    const std::uint64_t length =
        is_utf8_ ? take_length<std::uint8_t>(data_, at) : 2 * take_length<std::uint16_t>(data_, at);
    stored = field(data_, at, length);
  } catch (const Damage&) {
    constexpr std::uint64_t cost_of_a_fault = 1024;
    stored = {};
    bytes_left_ -= std::min(bytes_left_, cost_of_a_fault);
  }
  if (stored.size() >= bytes_left_)
    throw Damage("its strings are shared far more than any build tool shares them");
  bytes_left_ -= stored.size();
  return is_utf8_ ? escape_invalid_utf8(stored) : from_utf16(stored);
}

std::string value_text(std::uint8_t type, std::uint32_t data, const StringPool& strings,
                       const ResourceNames& names) {
  static constexpr std::array<std::string_view, 6> units{"px", "dp", "sp", "pt", "in", "mm"};
  const auto reference = [&](char sign) {
    const std::optional<std::string> name = names ? names(data) : std::nullopt;
    return sign + name.value_or(fmt::format("{}{:#010x}", data >> 24 == 1 ? "android:" : "", data));
  };
  switch (type) {
    case 0x00: return data == 1 ? "@empty" : "@null";
    case 0x01:
    case 0x07: return data == 0 ? "@null" : reference('@');
    case 0x02:
    case 0x08: return reference('?');
    case string_value: return strings.at(data);
    case 0x04: return fmt::format("{}", std::bit_cast<float>(data));
    case 0x05:
      return fmt::format("{:g}{}", complex_number(data),
                         (data & 0xf) < units.size() ? units[data & 0xf] : "?");
    case 0x06: return fmt::format("{:g}%{}", 100 * complex_number(data), (data & 0xf) == 1 ? "p" : "");
    case 0x10: return std::to_string(static_cast<std::int32_t>(data));
    case 0x11: return fmt::format("{:#x}", data);
    case 0x12: return data != 0 ? "true" : "false";
    default:
      return type >= 0x1c && type <= 0x1f ? fmt::format("#{:08x}", data)
                                          : fmt::format("(type {:#x}){:#x}", type, data);
  }
}

}  // namespace rea::android
