#include "workers/artifact/readers/tar_headers.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>

#include "ipc/shared/text.h"
#include "ipc/shared/unicode.h"
#include "ipc/shared/words.h"
#include "workers/artifact/readers/attributes.h"
#include "workers/artifact/readers/outside.h"

namespace rea::artifact {
namespace {

using namespace std::string_view_literals;

// libarchive refuses longer ones.
constexpr std::uint64_t max_extension_bytes = 16 << 20;

std::string_view up_to_nul(std::string_view text) {
  return text.substr(0, text.find('\0'));
}

// Octal, or big-endian after a set top bit.
std::uint64_t size_in(std::string_view header) {
  std::string_view digits = header.substr(124, 12);
  if ((digits[0] & 0x80) != 0) return be64(digits, 4);
  digits.remove_prefix(std::min(digits.find_first_not_of(" \t"), digits.size()));
  return parse_number(digits.substr(0, digits.find_first_not_of("01234567")), 8).value_or(0);
}

std::uint64_t padding_after(std::uint64_t size) {
  return -size % tar_block;
}

bool says_when_or_by_whom(std::string_view key, std::string_view value) {
  constexpr std::size_t longest = 64;
  return value.size() <= longest &&
         is_one_of(key, {"mtime", "atime", "ctime", "LIBARCHIVE.creationtime", "hdrcharset", "charset",
                         "SCHILY.dev", "SCHILY.ino", "SCHILY.nlink"});
}

bool is_shown_by_entry(std::string_view key, std::string_view value) {
  constexpr std::size_t longest_account = 256;
  if (is_one_of(key, {"uid", "gid", "uname", "gname"})) return value.size() <= longest_account;
  if (is_one_of(key, {"path", "linkpath"})) return value.find('\0') == std::string_view::npos;
  if (key.starts_with("GNU.sparse.") ||
      is_one_of(key, {"size", "SCHILY.devmajor", "SCHILY.devminor", "SCHILY.realsize"}))
    return key == "GNU.sparse.name" || value.find_first_not_of("0123456789,") == std::string_view::npos;
  return key.starts_with("SCHILY.xattr.") || key.starts_with("LIBARCHIVE.xattr.") ||
         is_one_of(key, {"SCHILY.acl.access", "SCHILY.acl.default", "SCHILY.acl.ace"});
}

class TarHeaders final : public Stream {
 public:
  TarHeaders(StreamPtr input, std::shared_ptr<TarNotes> notes)
      : input_(std::move(input)), notes_(std::move(notes)) {}

  std::string_view next() override {
    const std::string_view chunk = input_->next();
    for (std::string_view rest = chunk; !rest.empty() && part_ != Part::end;) {
      const std::string_view piece = rest.substr(0, left_);
      rest.remove_prefix(piece.size());
      left_ -= piece.size();
      if (part_ != Part::data) buffer_ += piece;
      while (left_ == 0 && part_ != Part::end) end_part();
    }
    return chunk;
  }

 private:
  enum class Part : std::uint8_t { header, sparse_map, extension, data, padding, end };

  // What the headers before a member's own have said of it.
  struct Overrides {
    std::set<std::string, std::less<>> keys;
    std::string path;
    std::optional<std::uint64_t> size;
    bool has_pax_header = false;
  };

  void expect(Part part, std::uint64_t size) {
    part_ = part;
    left_ = size;
    buffer_.clear();
  }

  void end_part() {
    switch (part_) {
      case Part::header: return read_header();
      case Part::sparse_map:
        return buffer_[504] != '\0' ? expect(Part::sparse_map, tar_block) : expect(Part::data, size_);
      case Part::extension: read_extension(); [[fallthrough]];
      case Part::data: return expect(Part::padding, padding_after(size_));
      default:
        if (!is_zeros(buffer_)) gather(notes_->padding, buffer_);
        return expect(Part::header, tar_block);
    }
  }

  void read_header() {
    if (is_zeros(buffer_)) return expect(Part::end, 0);
    type_ = buffer_[156];
    size_ = size_in(buffer_);
    if ("xXgLKA"sv.find(type_) != std::string_view::npos)
      return expect(size_ > max_extension_bytes ? Part::end : Part::extension, size_);
    if (type_ == 'V') {
      note("volume label", up_to_nul(std::string_view(buffer_).substr(0, 100)));
      return expect(Part::header, tar_block);
    }
    note_unused_fields();
    settle_size();
    ++notes_->member_count;
    overrides_ = {};
    const bool has_sparse_map = type_ == 'S' && buffer_[482] != '\0';
    has_sparse_map ? expect(Part::sparse_map, tar_block) : expect(Part::data, size_);
  }

  // As libarchive takes it. Other tools skip the size of any type, or of none but a file.
  void settle_size() {
    if ("01234567S\0"sv.find(type_) == std::string_view::npos)
      dispute(
          fmt::format("Its header has the type \"{}\", which some tools unpack as a file and others skip.",
                      short_text({&type_, 1})));
    const std::string_view name =
        overrides_.path.empty() ? up_to_nul(std::string_view(buffer_).substr(0, 100)) : overrides_.path;
    const bool holds_data = (type_ < '1' || type_ > '6') && !name.ends_with('/');
    size_ = overrides_.size.value_or(size_);
    if (holds_data || size_ == 0) return;
    if (type_ != '5' || overrides_.size)
      dispute(fmt::format(
          "It is no plain file but declares {}, so tools disagree on where the next entry begins.",
          counted(size_, "byte")));
    if (!overrides_.size && (type_ != '1' || !overrides_.has_pax_header)) size_ = 0;
  }

  void note_unused_fields() {
    const std::string_view header = buffer_;
    std::string unused;
    const auto add = [&](std::string_view bytes) {
      if (!is_zeros(bytes)) unused += bytes;
    };
    const auto add_tail = [&](std::size_t start, std::size_t size) {
      const std::string_view text = header.substr(start, size);
      add(text.substr(up_to_nul(text).size()));
    };
    const auto add_unless_numbers = [&](std::string_view bytes) {
      if (bytes.find_first_not_of("01234567 \0"sv) != std::string_view::npos) unused += bytes;
    };
    // Rust's writer leaves the end of this placeholder behind a short name.
    constexpr std::string_view placeholder = "././@LongLink";
    const std::size_t name_end = up_to_nul(header).size() + 1;
    const bool has_leftover =
        name_end < placeholder.size() && has_at(header, name_end, placeholder.substr(name_end));
    has_leftover ? add(header.substr(placeholder.size(), 100 - placeholder.size())) : add_tail(0, 100);
    type_ == '1' || type_ == '2' ? add_tail(157, 100) : add(header.substr(157, 100));
    add_tail(265, 32);
    add_tail(297, 32);
    if (has_at(header, 257, "ustar\0"sv)) {
      // star and npm keep two times in the end of the prefix.
      const std::size_t prefix_size = up_to_nul(header.substr(345, 155)).size();
      if (prefix_size < 131) add_tail(345, 131);
      add_unless_numbers(header.substr(345, 155).substr(std::max<std::size_t>(prefix_size, 131)));
      if (!header.ends_with("\0\0\0\0\0\0\0\0tar\0"sv)) add(header.substr(500));
    } else if (type_ != 'S') {
      add_unless_numbers(header.substr(345, 24));  // GNU's two times
      add(header.substr(369));
    }
    if (!unused.empty()) note(up_to_nul(header.substr(0, 100)), unused);
  }

  void read_extension() {
    if (type_ == 'A') return note("ACL", buffer_);
    if (type_ == 'L' || type_ == 'K') {
      const std::string_view text = up_to_nul(buffer_);
      if (!is_zeros(std::string_view(buffer_).substr(text.size())))
        note("after a long name", buffer_.substr(text.size()));
      return read_record(type_ == 'L' ? "path" : "linkpath", text);
    }
    overrides_.has_pax_header = overrides_.has_pax_header || type_ != 'g';
    // Each record is "LENGTH KEY=VALUE\n".
    for (std::string_view rest = buffer_; !is_zeros(rest);) {
      const std::size_t space = rest.find(' ');
      const std::string_view record = rest.substr(0, parse_number(rest.substr(0, space)).value_or(0));
      const std::size_t equals = record.find('=');
      if (!record.ends_with('\n') || equals == std::string_view::npos) {
        dispute("Its pax header is malformed, and tools disagree on how much of one to believe.");
        return note("pax header", rest);
      }
      const std::string_view key = record.substr(space + 1, equals - space - 1);
      const std::string_view value = record.substr(equals + 1, record.size() - equals - 2);
      type_ == 'g' ? read_global_record(key, value) : read_record(key, value);
      rest.remove_prefix(record.size());
    }
  }

  void read_record(std::string_view key, std::string_view value) {
    // The first format for sparse files repeats its keys.
    const bool is_repeat =
        !overrides_.keys.emplace(key).second && !is_one_of(key, {"GNU.sparse.offset", "GNU.sparse.numbytes"});
    if (is_repeat && is_shown_by_entry(key, value))
      dispute(
          fmt::format("Its headers give \"{}\" twice, and tools disagree on which counts.", short_text(key)));
    if (is_repeat || !(says_when_or_by_whom(key, value) || is_shown_by_entry(key, value))) note(key, value);
    if (key == "path") overrides_.path = value;
    if (is_one_of(key, {"path", "linkpath"}) && !unicode::is_ascii(value) && is_utf8(value))
      (key == "path" ? notes_->unicode_names : notes_->unicode_targets)[notes_->member_count] = value;
    if (key != "size") return;
    overrides_.size = parse_number(value);
    if (!overrides_.size)
      dispute("Its pax header gives a size that is no number, and tools disagree on what to make of that.");
  }

  void read_global_record(std::string_view key, std::string_view value) {
    if (key == "comment") return gather(notes_->comment, std::string(value) + '\n');
    if (says_when_or_by_whom(key, value)) return;
    note(fmt::format("global {}", key), value);
    if (is_shown_by_entry(key, value))
      dispute(fmt::format(
          "A global pax header sets \"{}\" from this entry on. Some tools apply that, and REA does not.",
          short_text(key)));
  }

  void note(std::string_view subject, std::string_view bytes) {
    gather(notes_->headers, fmt::format("{}: {}\n", subject, bytes));
  }

  void dispute(std::string sentence) {
    notes_->ambiguities.emplace(notes_->member_count, std::move(sentence));
  }

  StreamPtr input_;
  std::shared_ptr<TarNotes> notes_;
  Part part_ = Part::header;
  std::uint64_t left_ = tar_block;  // of the part
  std::string buffer_;              // the part so far, unless it is data
  char type_ = '\0';                // of the latest header
  std::uint64_t size_ = 0;          // of what follows it
  Overrides overrides_;
};

}  // namespace

// The oldest dialect has no magic, but every header has a checksum.
bool begins_with_tar_header(std::string_view bytes) {
  if (bytes.size() < tar_block) return false;
  const std::string_view block = bytes.substr(0, tar_block);
  if (has_at(block, 257, "ustar\0"sv) || has_at(block, 257, "ustar  \0"sv)) return true;
  std::string_view digits = block.substr(148, 8);
  digits.remove_prefix(std::min(digits.find_first_not_of(' '), digits.size()));
  const auto stated = parse_number(digits.substr(0, digits.find_first_of(" \0"sv)), 8);
  if (!stated || block.substr(124, 12).find_first_not_of("01234567 \0"sv) != std::string_view::npos)
    return false;
  std::uint64_t sum = 0;
  for (std::size_t index = 0; index < block.size(); ++index)
    sum += index >= 148 && index < 156 ? ' ' : static_cast<unsigned char>(block[index]);
  return stated == sum;
}

StreamPtr noting_tar_headers(StreamPtr bytes, std::shared_ptr<TarNotes> notes) {
  return std::make_unique<TarHeaders>(std::move(bytes), std::move(notes));
}

}  // namespace rea::artifact
