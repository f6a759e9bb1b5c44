// A block begins with the byte 0x31 and goes straight on to its origin; 0x17 ends the stream. From the origin
// on, a block is bzip2's: Huffman codes, runs of zeros, move-to-front, Burrows-Wheeler, and runs of bytes.

#include "workers/streams/nsis_bzip2.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "workers/streams/decoder.h"

namespace rea {
namespace {

void require_bzip2(bool is_sound) {
  if (!is_sound) throw_corrupt("bzip2");
}

// The highest bit of a byte comes first.
class HighBitReader {
 public:
  explicit HighBitReader(StreamPtr input) : input_(std::move(input)) {}

  // Up to 24 bits.
  unsigned take(unsigned count) {
    for (; count_ < count; count_ += 8) bits_ = bits_ << 8 | static_cast<std::uint8_t>(input_.take(1)[0]);
    count_ -= count;
    return bits_ >> count_ & ((1U << count) - 1);
  }

  Cursor& whole_bytes() { return input_; }

 private:
  Cursor input_;
  std::uint32_t bits_ = 0;
  unsigned count_ = 0;
};

// A canonical Huffman code, read from the differences between its lengths.
class Bzip2Code {
 public:
  Bzip2Code(HighBitReader& bits, std::size_t symbol_count) : symbols_(symbol_count) {
    std::vector<unsigned> lengths;
    for (unsigned length = bits.take(5); lengths.size() < symbol_count;) {
      require_bzip2(length >= 1 && length < counts_.size());
      if (bits.take(1) != 0) {
        length = bits.take(1) != 0 ? length - 1 : length + 1;
      } else {
        lengths.push_back(length);
        ++counts_[length];
      }
    }
    std::iota(symbols_.begin(), symbols_.end(), 0U);
    std::ranges::stable_sort(symbols_, {}, [&](unsigned symbol) { return lengths[symbol]; });
  }

  unsigned decode(HighBitReader& bits) const {
    unsigned rank = 0;  // among the codes of the current length and the prefixes of longer ones
    std::size_t shorter = 0;
    for (const unsigned count : std::span(counts_).subspan(1)) {
      rank = rank << 1 | bits.take(1);
      if (rank < count) return symbols_[shorter + rank];
      rank -= count;
      shorter += count;
    }
    throw_corrupt("bzip2");
  }

 private:
  std::array<unsigned, 21> counts_{};  // by length
  std::vector<unsigned> symbols_;      // in the order of their codes
};

std::uint8_t move_to_front(std::vector<std::uint8_t>& values, std::size_t index) {
  require_bzip2(index < values.size());
  const auto moved = values.begin() + static_cast<std::ptrdiff_t>(index);
  std::rotate(values.begin(), moved, moved + 1);
  return values.front();
}

class NsisBzip2 final : public Stream {
 public:
  NsisBzip2(StreamPtr input, StrayBytesPtr stray) : bits_(std::move(input)), stray_(std::move(stray)) {}

  std::string_view next() override {
    output_.clear();
    while (output_.size() < chunk_size && (left_ > 0 || begin_block())) put_next_byte();
    return output_;
  }

 private:
  static constexpr std::size_t max_block_size = 900'000;

  bool begin_block() {
    if (has_ended_) return false;
    const unsigned mark = bits_.take(8);
    if (mark == 0x17) return finish();
    require_bzip2(mark == 0x31);
    const unsigned origin = bits_.take(24);
    read_block();
    require_bzip2(origin < block_.size());
    link_rotations();
    position_ = block_[origin] >> 8;
    left_ = block_.size();
    run_ = 0;
    return true;
  }

  bool finish() {
    has_ended_ = true;
    Cursor& rest = bits_.whole_bytes();
    if (stray_ && skip_zeros(rest))
      for (std::string_view bytes; !(bytes = rest.next()).empty();) gather(stray_->trailer, bytes);
    return false;
  }

  std::vector<std::uint8_t> read_used_bytes() {
    std::vector<std::uint8_t> used;
    const unsigned rows = bits_.take(16);
    for (unsigned byte = 0; byte < 256; ++byte)
      if ((rows & 0x8000U >> byte / 16) != 0 && bits_.take(1) != 0)
        used.push_back(static_cast<std::uint8_t>(byte));
    require_bzip2(!used.empty());
    return used;
  }

  // Which code each run of 50 symbols is in.
  std::vector<std::uint8_t> read_selectors(unsigned code_count) {
    std::vector<std::uint8_t> codes(code_count);
    std::iota(codes.begin(), codes.end(), 0);
    std::vector<std::uint8_t> selectors(bits_.take(15));
    for (std::uint8_t& selector : selectors) {
      std::size_t index = 0;
      while (bits_.take(1) != 0) ++index;
      selector = move_to_front(codes, index);
    }
    return selectors;
  }

  void read_block() {
    constexpr std::size_t symbols_per_selector = 50;
    std::vector<std::uint8_t> bytes = read_used_bytes();
    const unsigned code_count = bits_.take(3);
    const std::vector<std::uint8_t> selectors = read_selectors(code_count);
    std::vector<Bzip2Code> codes;
    while (codes.size() < code_count) codes.emplace_back(bits_, bytes.size() + 2);
    block_.clear();
    for (std::size_t count = 0, run_digit = 1;; ++count) {
      require_bzip2(count / symbols_per_selector < selectors.size());
      const unsigned symbol = codes[selectors[count / symbols_per_selector]].decode(bits_);
      if (symbol == bytes.size() + 1) return;
      // The first two symbols are the digits of a run's length, in base two without a zero.
      const bool is_digit = symbol < 2;
      const std::size_t repeats = is_digit ? run_digit << symbol : 1;
      run_digit = is_digit ? run_digit * 2 : 1;
      require_bzip2(block_.size() + repeats <= max_block_size);
      block_.insert(block_.end(), repeats, is_digit ? bytes.front() : move_to_front(bytes, symbol - 1));
    }
  }

  // Above each byte goes the place of the one that follows it.
  void link_rotations() {
    std::array<std::uint32_t, 256> starts{};
    for (const std::uint32_t byte : block_) ++starts[byte];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (std::uint32_t index = 0; index < block_.size(); ++index)
      block_[starts[block_[index] & 0xff]++] |= index << 8;
  }

  // After four equal bytes comes the number of further ones.
  void put_next_byte() {
    const auto byte = static_cast<std::uint8_t>(block_[position_]);
    position_ = block_[position_] >> 8;
    --left_;
    if (run_ == 4) {
      output_.append(byte, static_cast<char>(previous_));
      run_ = 0;
      return;
    }
    run_ = std::exchange(previous_, byte) == byte ? run_ + 1 : 1;
    output_ += static_cast<char>(byte);
  }

  HighBitReader bits_;
  StrayBytesPtr stray_;
  std::vector<std::uint32_t> block_;
  std::size_t position_ = 0;
  std::size_t left_ = 0;
  unsigned run_ = 0;
  std::uint8_t previous_ = 0;
  std::string output_;
  bool has_ended_ = false;
};

}  // namespace

StreamPtr decompress_nsis_bzip2(StreamPtr input, StrayBytesPtr stray) {
  return std::make_unique<NsisBzip2>(std::move(input), std::move(stray));
}

}  // namespace rea
