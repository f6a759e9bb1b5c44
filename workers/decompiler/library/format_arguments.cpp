#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "workers/decompiler/prototype.h"

namespace rea::decompiler {
namespace {

// What a length modifier makes of an integer, after promotion.
struct LengthModifier {
  std::string_view spelling;
  Declared if_signed = Declared::int32;
  Declared if_unsigned = Declared::uint32;
};

// Longer spellings come before their prefixes. Those with I and w are Microsoft's.
constexpr LengthModifier length_modifiers[] = {
    {"hh"},
    {"h"},
    {"ll", Declared::int64, Declared::uint64},
    {"l", Declared::c_long, Declared::c_ulong},
    {"j", Declared::int64, Declared::uint64},
    {"q", Declared::int64, Declared::uint64},
    {"L", Declared::int64, Declared::uint64},
    {"z", Declared::ssize, Declared::size},
    {"t", Declared::ssize, Declared::size},
    {"I64", Declared::int64, Declared::uint64},
    {"I32"},
    {"I", Declared::ssize, Declared::size},
    {"w"},
    {""},
};

class FormatReader {
 public:
  explicit FormatReader(std::string_view format) : rest_(format) {}

  std::optional<std::vector<Declared>> read(Variadic kind) {
    for (std::size_t at = 0; (at = rest_.find('%')) != std::string_view::npos;) {
      rest_.remove_prefix(at + 1);
      if (skip("%")) continue;
      if (!(kind == Variadic::printf ? read_printed() : read_scanned())) return std::nullopt;
    }
    // Nothing says how wide an argument is that numbered conversions pass over.
    if (std::ranges::count(types_, Declared::none) != 0) return std::nullopt;
    return std::move(types_);
  }

 private:
  static constexpr std::string_view digits = "0123456789";
  static constexpr std::size_t max_position = 256;

  bool skip(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  void skip_all(std::string_view characters) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(characters), rest_.size()));
  }

  bool skip_one(std::string_view characters) {
    return !rest_.empty() && characters.find(rest_.front()) != std::string_view::npos &&
           skip(rest_.substr(0, 1));
  }

  // The 2 of `2$`.
  std::optional<std::size_t> read_position() {
    const std::size_t end = rest_.find_first_not_of(digits);
    if (end == std::string_view::npos || rest_[end] != '$') return std::nullopt;
    std::size_t position = 0;
    for (const char digit : rest_.substr(0, end))
      position = std::min(position * 10 + static_cast<std::size_t>(digit - '0'), max_position + 1);
    rest_.remove_prefix(end + 1);
    return position;
  }

  const LengthModifier& read_length() {
    return *std::ranges::find_if(length_modifiers, [&](const auto& each) { return skip(each.spelling); });
  }

  bool add(std::optional<std::size_t> position, Declared type) {
    if (!types_.empty() && is_numbered_ != position.has_value()) return false;
    is_numbered_ = position.has_value();
    if (!position) {
      types_.push_back(type);
      return true;
    }
    if (*position == 0 || *position > max_position) return false;
    types_.resize(std::max(types_.size(), *position), Declared::none);
    Declared& slot = types_[*position - 1];
    if (slot == Declared::none) slot = type;
    return slot == type;
  }

  // A width or a precision.
  bool read_amount() {
    if (skip("*")) return add(read_position(), Declared::int32);
    skip_all(digits);
    return true;
  }

  bool read_printed() {
    const auto position = read_position();
    skip_all("-+ #0'");
    if (!read_amount() || (skip(".") && !read_amount())) return false;
    const LengthModifier& length = read_length();
    const bool is_wide = length.spelling == "l" || length.spelling == "w";
    if (skip_one("di")) return add(position, length.if_signed);
    if (skip_one("ouxXbB")) return add(position, length.if_unsigned);
    if (skip_one("aAeEfFgG"))
      return add(position, length.spelling == "L" ? Declared::long_double : Declared::float64);
    if (skip_one("cC")) return add(position, Declared::int32);
    if (skip("s")) return add(position, is_wide ? Declared::wide_text : Declared::text);
    if (skip("S")) return add(position, Declared::wide_text);
    if (skip_one("pn@")) return add(position, Declared::pointer);
    return skip("m");  // the message for errno
  }

  bool read_scanned() {
    const auto position = read_position();
    const bool is_discarded = skip("*");
    skip_all(digits);
    const bool allocates = skip("m");
    const bool is_wide = read_length().spelling == "l";
    Declared type = allocates ? Declared::pointer : is_wide ? Declared::wide_text : Declared::text;
    if (skip("[")) {
      skip("^");
      const std::size_t end = rest_.find(']', 1);  // one that comes first is a member
      if (end == std::string_view::npos) return false;
      rest_.remove_prefix(end + 1);
    } else if (skip_one("diouxXbaAeEfFgGpn")) {
      type = Declared::pointer;
    } else if (!skip_one("sc")) {
      return false;
    }
    return is_discarded || add(position, type);
  }

  std::string_view rest_;
  std::vector<Declared> types_;
  bool is_numbered_ = false;
};

}  // namespace

bool add_format_arguments(std::string_view format, Variadic kind, std::vector<Declared>& types) {
  if (kind != Variadic::printf && kind != Variadic::scanf) return false;
  const auto asked = FormatReader(format).read(kind);
  if (asked) types.insert(types.end(), asked->begin(), asked->end());
  return asked.has_value();
}

}  // namespace rea::decompiler
