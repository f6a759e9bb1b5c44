// Deflate (RFC 1951) with three changes: the window is 64 KiB, distance codes 30 and 31 reach its far
// half, and length code 285 is followed by 16 bits instead of meaning 258. NSIS 2 has a dialect too: it
// leaves out the check of a stored block's length.

#include "workers/streams/deflate64.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

namespace rea {
namespace {

constexpr std::size_t window_size = 64 << 10;
constexpr std::size_t longest_match = 3 + 0xffff;
constexpr unsigned longest_code = 15;
constexpr unsigned end_of_block = 256;
constexpr unsigned last_length_symbol = 285;

[[noreturn]] void throw_corrupt_block() {
  throw Damage("the Deflate data is corrupt");
}

class BitReader {
 public:
  explicit BitReader(StreamPtr input) : input_(std::move(input)) {}

  // Up to 16 bits, with zeros for those past the end.
  unsigned peek(unsigned count) {
    while (count_ < count && refill()) {
      bits_ |= std::uint32_t{static_cast<unsigned char>(bytes_.front())} << count_;
      bytes_.remove_prefix(1);
      count_ += 8;
    }
    return bits_ & ((1U << count) - 1);
  }

  void drop(unsigned count) {
    if (count > count_) throw_truncated();
    bits_ >>= count;
    count_ -= count;
  }

  unsigned take(unsigned count) {
    const unsigned value = peek(count);
    drop(count);
    return value;
  }

  void align_to_byte() { drop(count_ % 8); }

  // The rest of the input, from its first whole byte that is not zero.
  void gather_rest(std::string& rest) {
    align_to_byte();
    while (count_ > 0 || refill()) {
      const auto byte = static_cast<char>(take(8));
      if (byte != '\0' || !rest.empty()) gather(rest, {&byte, 1});
    }
  }

 private:
  bool refill() {
    if (bytes_.empty()) bytes_ = input_.next();
    return !bytes_.empty();
  }

  Cursor input_;
  std::string_view bytes_;
  std::uint32_t bits_ = 0;
  unsigned count_ = 0;
};

// A canonical Huffman code. Short codes, which are nearly all that occur, take one lookup.
class HuffmanCode {
 public:
  HuffmanCode() = default;

  explicit HuffmanCode(std::span<const std::uint8_t> lengths) {
    unsigned code = 0;
    for (unsigned length = 1; length <= longest_code; ++length, code <<= 1) {
      for (unsigned symbol = 0; symbol < lengths.size(); ++symbol) {
        if (lengths[symbol] != length) continue;
        if (code >> length != 0) throw_corrupt_block();
        add(symbol, code++, length);
      }
    }
  }

  unsigned decode(BitReader& bits) const {
    const Shortcut shortcut = shortcuts_[bits.peek(shortcut_bits)];
    if (shortcut.length != 0) {
      bits.drop(shortcut.length);
      return shortcut.symbol;
    }
    unsigned rank = 0;  // among the codes of the current length and the prefixes of longer ones
    std::size_t shorter = 0;
    for (unsigned length = 1; length <= longest_code; ++length) {
      rank = rank << 1 | bits.take(1);
      if (rank < counts_[length]) return symbols_[shorter + rank];
      rank -= counts_[length];
      shorter += counts_[length];
    }
    throw_corrupt_block();
  }

 private:
  static constexpr unsigned shortcut_bits = 10;

  struct Shortcut {
    std::uint16_t symbol = 0;
    std::uint8_t length = 0;
  };

  void add(unsigned symbol, unsigned code, unsigned length) {
    symbols_.push_back(static_cast<std::uint16_t>(symbol));
    ++counts_[length];
    if (length > shortcut_bits) return;
    unsigned reversed = 0;
    for (unsigned bit = 0; bit < length; ++bit) reversed = reversed << 1 | (code >> bit & 1);
    for (unsigned index = reversed; index < shortcuts_.size(); index += 1U << length)
      shortcuts_[index] = {static_cast<std::uint16_t>(symbol), static_cast<std::uint8_t>(length)};
  }

  std::array<Shortcut, 1U << shortcut_bits> shortcuts_{};
  std::array<unsigned, longest_code + 1> counts_{};
  std::vector<std::uint16_t> symbols_;  // in the order of their codes
};

enum class Dialect : std::uint8_t { deflate64, nsis };

class DialectInflater final : public Stream {
 public:
  DialectInflater(Dialect dialect, StreamPtr input, StrayBytesPtr stray)
      : dialect_(dialect), bits_(std::move(input)), stray_(std::move(stray)) {}

  std::string_view next() override {
    const std::size_t kept = std::min(filled_, window_size);
    std::memmove(output_.data(), output_.data() + filled_ - kept, kept);
    filled_ = kept;
    while (filled_ < window_size + chunk_size && (is_inside_block_ || !is_last_block_)) {
      if (is_inside_block_) {
        decode_symbol();
      } else {
        begin_block();
      }
    }
    if (stray_ && filled_ == kept) bits_.gather_rest(stray_->trailer);
    return {output_.data() + kept, filled_ - kept};
  }

 private:
  void begin_block() {
    is_last_block_ = bits_.take(1) != 0;
    switch (bits_.take(2)) {
      case 0: return copy_stored_block();
      case 1: use_fixed_codes(); break;
      case 2: read_codes(); break;
      default: throw_corrupt_block();
    }
    is_inside_block_ = true;
  }

  void copy_stored_block() {
    bits_.align_to_byte();
    const unsigned length = bits_.take(16);
    // The first stored block tells NSIS 2 from NSIS 3.
    if (!checks_lengths_) checks_lengths_ = dialect_ != Dialect::nsis || (length ^ bits_.peek(16)) == 0xffff;
    if (*checks_lengths_ && (length ^ bits_.take(16)) != 0xffff) throw_corrupt_block();
    for (char& byte : output_.span().subspan(filled_, length)) byte = static_cast<char>(bits_.take(8));
    filled_ += length;
  }

  void use_fixed_codes() {
    if (std::exchange(has_fixed_codes_, true)) return;
    std::vector<std::uint8_t> lengths(144, 8);
    lengths.resize(256, 9);
    lengths.resize(280, 7);
    lengths.resize(288, 8);
    literals_ = HuffmanCode(lengths);
    distances_ = HuffmanCode(std::vector<std::uint8_t>(32, 5));
  }

  void read_codes() {
    static constexpr std::array<std::uint8_t, 19> order{16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                        11, 4,  12, 3, 13, 2, 14, 1, 15};
    const unsigned literal_count = 257 + bits_.take(5);
    const unsigned total = literal_count + 1 + bits_.take(5);
    std::array<std::uint8_t, order.size()> code_lengths{};
    for (const std::uint8_t symbol : std::span(order).first(4 + bits_.take(4)))
      code_lengths[symbol] = static_cast<std::uint8_t>(bits_.take(3));

    const HuffmanCode length_code(code_lengths);
    std::vector<std::uint8_t> lengths;
    while (lengths.size() < total) append_lengths(length_code.decode(bits_), lengths);
    if (lengths.size() > total) throw_corrupt_block();
    literals_ = HuffmanCode(std::span(lengths).first(literal_count));
    distances_ = HuffmanCode(std::span(lengths).subspan(literal_count));
    has_fixed_codes_ = false;
  }

  void append_lengths(unsigned symbol, std::vector<std::uint8_t>& lengths) {
    if (symbol < 16) return lengths.push_back(static_cast<std::uint8_t>(symbol));
    if (symbol == 16 && lengths.empty()) throw_corrupt_block();
    const std::uint8_t repeated = symbol == 16 ? lengths.back() : 0;
    const unsigned count = symbol == 18 ? 11 + bits_.take(7) : 3 + bits_.take(symbol == 16 ? 2 : 3);
    lengths.insert(lengths.end(), count, repeated);
  }

  void decode_symbol() {
    const unsigned symbol = literals_.decode(bits_);
    char* const output = output_.data();
    if (symbol < end_of_block) {
      output[filled_++] = static_cast<char>(symbol);
    } else if (symbol == end_of_block) {
      is_inside_block_ = false;
    } else {
      const std::size_t end = filled_ + read_length(symbol);
      const unsigned distance = 1 + read_scaled(distances_.decode(bits_), 2);
      if (distance > filled_) throw_corrupt_block();
      for (std::size_t position = filled_; position < end; ++position)
        output[position] = output[position - distance];
      filled_ = end;
    }
  }

  unsigned read_length(unsigned symbol) {
    if (symbol > last_length_symbol) throw_corrupt_block();
    if (symbol == last_length_symbol && dialect_ == Dialect::nsis) return 258;
    return 3 + (symbol == last_length_symbol ? bits_.take(16) : read_scaled(symbol - end_of_block - 1, 4));
  }

  // Lengths and distances grow alike: after two plain groups, each group of codes takes one more bit.
  unsigned read_scaled(unsigned code, unsigned group) {
    if (code < 2 * group) return code;
    const unsigned extra_bits = code / group - 1;
    return ((group + code % group) << extra_bits) + bits_.take(extra_bits);
  }

  Dialect dialect_;
  std::optional<bool> checks_lengths_;
  BitReader bits_;
  StrayBytesPtr stray_;
  HuffmanCode literals_;
  HuffmanCode distances_;
  // The window, then a chunk, then room for the match or stored block that overshoots it.
  Buffer output_{window_size + chunk_size + longest_match};
  std::size_t filled_ = 0;
  bool is_inside_block_ = false;
  bool is_last_block_ = false;
  bool has_fixed_codes_ = false;
};

}  // namespace

StreamPtr inflate64(StreamPtr input, StrayBytesPtr stray) {
  return std::make_unique<DialectInflater>(Dialect::deflate64, std::move(input), std::move(stray));
}

StreamPtr inflate_nsis(StreamPtr input, StrayBytesPtr stray) {
  return std::make_unique<DialectInflater>(Dialect::nsis, std::move(input), std::move(stray));
}

}  // namespace rea
