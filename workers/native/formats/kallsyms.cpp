// Nothing points to the tables, so they are found by their shape. The kernel's scripts/kallsyms.c writes
// them, each aligned, in one of these orders:
//
//   4.20 to 6.3   offsets, base, count, names, markers, [name order], tokens, token index
//   6.4 to 6.19   count, names, markers, tokens, token index, offsets, base, name order
//   since 7.0     the same without a base: each offset counts from its own place

#include "workers/native/formats/kallsyms.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace rea::native {
namespace {

using namespace std::string_view_literals;

// A letter that some name uses is its own token, so these ten lie side by side.
constexpr std::string_view digit_tokens = "0\0001\0002\0003\0004\0005\0006\0007\0008\0009\0"sv;
constexpr std::size_t token_count = 256;
constexpr std::size_t names_per_marker = 256;
constexpr std::size_t longest_symbol = 512;
constexpr std::size_t most_symbols = 1 << 20;

class KallsymsReader {
 public:
  KallsymsReader(const Image& image, const Section& section, unsigned alignment)
      : image_(image),
        section_(section),
        bytes_(section.bytes),
        alignment_(alignment),
        work_left_(4 * bytes_.size()) {}

  std::optional<Kallsyms> read() {
    constexpr int most_attempts = 16;  // other tables have the digits in a row too
    std::size_t digits = bytes_.find(digit_tokens);
    for (int attempt = 0; attempt < most_attempts && digits != bytes_.npos; ++attempt) {
      if (read_tokens(digits) && find_names()) return place_names();
      digits = bytes_.find(digit_tokens, digits + 1);
    }
    return std::nullopt;
  }

 private:
  enum class Origin : std::uint8_t {
    base,
    base_or_zero,  // x86-64 before 6.15: a per-CPU variable's is its address, and the others are negated
    own_place,
  };

  [[nodiscard]] std::uint64_t number(std::size_t at, unsigned width) const {
    return read_number(bytes_, at, width, image_.is_big_endian).value_or(0);
  }

  [[nodiscard]] std::size_t aligned(std::size_t at) const { return at + -at % alignment_; }

  bool read_tokens(std::size_t digits) {
    std::size_t end = digits;
    for (std::size_t token = '0'; token < token_count; ++token) end += c_string(bytes_, end).size() + 1;
    token_index_ = aligned(end);
    token_table_ = digits - number(token_index_ + std::size_t{2} * '0', 2);
    std::size_t next = token_table_;
    for (std::size_t token = 0; token < token_count; ++token) {
      if (next != token_table_ + number(token_index_ + 2 * token, 2)) return false;
      tokens_[token] = c_string(bytes_, next);
      next += tokens_[token].size() + 1;
    }
    return token_table_ <= digits && next == end;
  }

  // The names end only where the markers begin, so each number before them is tried as their count.
  bool find_names() {
    for (count_ = token_table_ - token_table_ % alignment_; count_ >= alignment_ && work_left_ > 0;) {
      count_ -= alignment_;
      if (read_names()) return true;
    }
    return false;
  }

  bool read_names() {
    const std::uint64_t count = number(count_, 4);
    if (count <= names_per_marker || count > most_symbols) return false;
    const std::size_t first = aligned(count_ + 4);
    names_.clear();
    std::vector<std::size_t> markers;
    std::size_t at = first;
    while (names_.size() < count) {
      if (names_.size() % names_per_marker == 0) markers.push_back(at - first);
      std::size_t length = number(at++, 1);
      if (length >= 0x80) length = length - 0x80 + (number(at++, 1) << 7);
      const std::string_view name = clamp(bytes_, at, length);
      at += length;
      if (work_left_ == 0 || name.empty() || at > token_table_ || !begins_with_type(name)) return false;
      --work_left_;
      names_.push_back(name);
    }
    at = aligned(at);
    // Nothing else may lie among the tables, since none of their bytes is read as data.
    const std::size_t markers_end = aligned(at + 4 * markers.size());
    if (markers_end != token_table_ && aligned(markers_end + 3 * count) != token_table_) return false;
    return std::ranges::all_of(
        markers, [&](std::size_t marker) { return number(std::exchange(at, at + 4), 4) == marker; });
  }

  [[nodiscard]] bool begins_with_type(std::string_view name) const {
    const std::string_view token = tokens_[static_cast<std::uint8_t>(name.front())];
    return !token.empty() && std::isalpha(static_cast<unsigned char>(token.front())) != 0;
  }

  std::optional<Kallsyms> place_names() {
    Kallsyms table;
    for (const std::string_view name : names_) {
      std::string text;
      for (const std::uint8_t token : name) {
        text += tokens_[token];
        if (text.size() > longest_symbol + 1) return std::nullopt;
      }
      table.entries.push_back({.name = text.substr(1)});  // after the letter of its type
    }
    const std::size_t offsets_size = aligned(4 * names_.size());
    const std::size_t tokens_end = token_index_ + 2 * token_count;
    const std::size_t word = image_.word_size;
    const auto is_placed = [&](std::size_t offsets, Origin origin) {
      return place(table.entries, offsets, number(offsets + offsets_size, image_.word_size), origin);
    };
    const auto within = [&](std::size_t start, std::size_t end) {
      table.start = section_.address + start;
      table.end = section_.address + std::min(end, bytes_.size());
      return std::move(table);
    };
    const std::size_t name_order_size = 3 * names_.size();
    if (is_placed(tokens_end, Origin::own_place))
      return within(count_, tokens_end + offsets_size + name_order_size);
    const std::size_t earlier = count_ - word - offsets_size;
    for (const Origin origin : {Origin::base, Origin::base_or_zero}) {
      if (is_placed(tokens_end, origin))
        return within(count_, tokens_end + offsets_size + word + name_order_size);
      if (earlier < count_ && is_placed(earlier, origin)) return within(earlier, tokens_end);
    }
    return std::nullopt;
  }

  bool place(std::vector<Kallsyms::Entry>& entries, std::size_t offsets, Address base, Origin origin) const {
    for (Kallsyms::Entry& entry : entries) {
      const std::size_t at = std::exchange(offsets, offsets + 4);
      const std::int64_t offset = sign_extend(number(at, 4), 32);
      switch (origin) {
        case Origin::base: entry.address = base + number(at, 4); break;
        case Origin::base_or_zero: entry.address = offset >= 0 ? offset : base - 1 - offset; break;
        case Origin::own_place: entry.address = section_.address + at + offset; break;
      }
    }
    const auto text = std::ranges::find(entries, "_stext"sv, &Kallsyms::Entry::name);
    return offsets <= bytes_.size() && text != entries.end() && image_.is_code(text->address) &&
           std::ranges::is_sorted(entries, {}, &Kallsyms::Entry::address);
  }

  const Image& image_;
  const Section& section_;
  std::string_view bytes_;
  unsigned alignment_;
  std::uint64_t work_left_;  // else many false counts would be quadratic
  // Offsets in the section.
  std::size_t count_ = 0;
  std::size_t token_table_ = 0;
  std::size_t token_index_ = 0;
  std::array<std::string_view, token_count> tokens_;
  std::vector<std::string_view> names_;  // a byte for each token
};

}  // namespace

std::optional<Kallsyms> find_kallsyms(const Image& image, const Section& constants) {
  // Since 7.0, no table holds anything wider than four bytes.
  std::optional<Kallsyms> table = KallsymsReader(image, constants, image.word_size).read();
  return table ? table : KallsymsReader(image, constants, 4).read();
}

}  // namespace rea::native
