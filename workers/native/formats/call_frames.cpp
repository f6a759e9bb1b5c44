// Function extents from .eh_frame, which stripping leaves in place. Only the address ranges are
// read; LLVM's reader would also decode every unwind program.

#include <unordered_map>

#include "workers/native/formats/loader.h"

namespace rea::native {
namespace {

// DW_EH_PE_*
constexpr std::uint8_t absolute_word = 0x00;
constexpr std::uint8_t pc_relative = 0x10;

// Reads zeros once it has passed the end.
class Cursor {
 public:
  Cursor(const Image& image, Address address, std::string_view bytes, std::uint64_t position)
      : image_(image), address_(address), bytes_(bytes), position_(position) {}

  [[nodiscard]] std::uint64_t position() const { return position_; }

  std::uint64_t fixed(unsigned width) {
    position_ += width;
    return read_number(bytes_, position_ - width, width, image_.is_big_endian).value_or(0);
  }

  std::uint64_t variable() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const std::uint64_t byte = fixed(1);
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) break;
    }
    return value;
  }

  std::string_view text() {
    const std::string_view found = c_string(bytes_, position_);
    position_ += found.size() + 1;
    return found;
  }

  std::uint64_t encoded(std::uint8_t encoding) {
    const Address origin = (encoding & 0x70) == pc_relative ? address_ + position_ : 0;
    switch (encoding & 0x0f) {
      case 0x01: return origin + variable();
      case 0x02: return origin + fixed(2);
      case 0x03: return origin + fixed(4);
      case 0x0a: return origin + sign_extend(fixed(2), 16);
      case 0x0b: return origin + sign_extend(fixed(4), 32);
      case 0x04:
      case 0x0c: return origin + fixed(8);
      default: return origin + fixed(image_.word_size);
    }
  }

 private:
  const Image& image_;
  Address address_;
  std::string_view bytes_;
  std::uint64_t position_;
};

// How the frames that share this common entry write their addresses.
std::uint8_t read_address_encoding(Cursor cursor) {
  const std::uint64_t version = cursor.fixed(1);
  const std::string_view augmentation = cursor.text();
  if (!augmentation.starts_with('z')) return absolute_word;
  cursor.variable();                                   // code alignment
  cursor.variable();                                   // data alignment
  version == 1 ? cursor.fixed(1) : cursor.variable();  // return address register
  cursor.variable();                                   // length of what follows
  for (const char letter : augmentation) {
    if (letter == 'R') return static_cast<std::uint8_t>(cursor.fixed(1));
    if (letter == 'L') cursor.fixed(1);
    if (letter == 'P') cursor.encoded(static_cast<std::uint8_t>(cursor.fixed(1)));
  }
  return absolute_word;
}

}  // namespace

void read_call_frames(Image& image, Address address, std::string_view bytes) {
  std::unordered_map<std::uint64_t, std::uint8_t> encodings;  // by the common entry's position
  for (std::uint64_t record = 0; record + 8 <= bytes.size();) {
    Cursor cursor(image, address, bytes, record);
    const std::uint64_t length = cursor.fixed(4);
    if (length == 0) return;
    if (length > bytes.size() - cursor.position()) {
      image.add_limitation("The unwind table is damaged, so some functions may be missing.");
      return;
    }
    const std::uint64_t distance_to_common = cursor.fixed(4);
    if (distance_to_common == 0) {
      encodings[record] = read_address_encoding(cursor);
    } else if (const auto common = encodings.find(record + 4 - distance_to_common);
               common != encodings.end()) {
      const Address start = cursor.encoded(common->second);
      const std::uint64_t size = cursor.encoded(common->second & 0x0f);
      if (size > 0) image.function_hints.push_back({start, start + size});
    }
    record += 4 + length;
  }
}

}  // namespace rea::native
