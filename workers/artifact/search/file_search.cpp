#include "workers/artifact/search/file_search.h"

#include <algorithm>
#include <vector>

#include "workers/artifact/search/excerpt.h"
#include "workers/artifact/search/wide_text.h"

namespace rea::artifact {
namespace {

// Bytes that are held beyond the last place where a match may begin: more than any pattern that does not
// repeat can match, with its excerpt.
constexpr std::size_t bytes_ahead = 16 << 10;
// And before the first, for its excerpt and for `^` and `\b`.
constexpr std::size_t bytes_behind = 256;

}  // namespace

// The buffer in one encoding, and its next match.
class FileSearch::Reading {
 public:
  Reading(const SearchPattern& pattern, std::string_view bytes, TextEncoding its_encoding,
          std::optional<WideText> wide)
      : encoding(its_encoding), pattern_(pattern), bytes_(bytes), wide_(std::move(wide)) {}

  [[nodiscard]] std::string_view text() const { return wide_ ? wide_->text() : bytes_; }

  // Moves to the first match that begins at or after that byte.
  void seek(std::size_t byte) {
    if (has_begun_ && (!found || in_bytes.start >= byte)) return;
    has_begun_ = true;
    found = pattern_.find(text(), wide_ ? wide_->position_at(byte) : byte);
    if (!found) return;
    in_bytes = *found;
    if (!wide_) return;
    in_bytes.start = wide_->byte_at(found->start);
    in_bytes.end = std::max(wide_->byte_at(found->end), in_bytes.start + 1);
  }

  // ASCII as UTF-16 reads the same in the other byte order a byte away, and one letter of it is a match of
  // bytes as well. Such text is nearly always aligned.
  [[nodiscard]] bool goes_before(const Reading& other) const {
    const auto rank = [](const Reading& reading) {
      const std::size_t start = reading.in_bytes.start;
      return reading.wide_ && start % 2 == 0 ? 2 * start : 2 * start + (reading.wide_ ? 4 : 3);
    };
    const bool overlap = in_bytes.start < other.in_bytes.end && other.in_bytes.start < in_bytes.end;
    return overlap ? rank(*this) < rank(other) : in_bytes.start < other.in_bytes.start;
  }

  TextEncoding encoding;
  std::optional<Extent> found;  // in the text
  Extent in_bytes;

 private:
  const SearchPattern& pattern_;
  std::string_view bytes_;
  std::optional<WideText> wide_;
  bool has_begun_ = false;
};

void FileSearch::add(std::string_view chunk) {
  while (!chunk.empty()) {
    const std::string_view part = chunk.substr(0, full_size_ - buffer_.size());
    chunk.remove_prefix(part.size());
    buffer_ += part;
    if (buffer_.size() == full_size_) search_full_buffer();
  }
}

FileMatches FileSearch::finish() {
  read_mark();
  search(buffer_.size());
  return std::move(matches_);
}

// The mark goes, so that `^` matches on the first line.
void FileSearch::read_mark() {
  if (declared_) return;
  declared_ = buffer_.starts_with("\xff\xfe")   ? TextEncoding::utf16_le
              : buffer_.starts_with("\xfe\xff") ? TextEncoding::utf16_be
                                                : TextEncoding::bytes;
  if (pattern_.names_high_bytes()) return;
  base_ = declared_ != TextEncoding::bytes ? 2 : buffer_.starts_with("\xef\xbb\xbf") ? 3 : 0;
  buffer_.erase(0, base_);
}

std::optional<std::size_t> FileSearch::last_line_start(std::size_t latest) const {
  const std::string_view fresh = std::string_view(buffer_).substr(0, latest);
  if (declared_ == TextEncoding::bytes) {
    const std::size_t end = fresh.rfind('\n');
    return end == std::string_view::npos || end < bytes_behind ? std::nullopt : std::optional(end + 1);
  }
  for (std::size_t start = latest & ~std::size_t{1}; start > bytes_behind + 2; start -= 2)
    if (unit_at(fresh, start - 2, *declared_) == '\n') return start;
  return std::nullopt;
}

void FileSearch::search_full_buffer() {
  read_mark();
  std::size_t limit = buffer_.size() - bytes_ahead;
  if (pattern_.repeats()) {
    const std::optional<std::size_t> line_start = last_line_start(limit);
    if (!line_start && full_size_ < longest_line + block_bytes) {
      full_size_ = std::min(2 * full_size_, longest_line + block_bytes);
      return;
    }
    if (!line_start) matches_.has_cut_line = true;
    limit = line_start.value_or(buffer_.size() - longest_cut_match);
  }
  search(limit);

  // An even count, so that units keep their alignment.
  const std::size_t dropped = (limit - bytes_behind) & ~std::size_t{1};
  for (const bool is_marked_text : {false, true}) {
    if (is_marked_text && declared_ == TextEncoding::bytes) break;
    line_at(dropped, is_marked_text);
    lines_.at(is_marked_text ? 1 : 0).position -= dropped;
  }
  buffer_.erase(0, dropped);
  base_ += dropped;
  resume_ = std::max(resume_, limit) - dropped;
  full_size_ = buffer_.size() + block_bytes;
}

// Records the matches that begin before `limit`.
void FileSearch::search(std::size_t limit) {
  std::vector<Reading> readings;
  readings.emplace_back(pattern_, buffer_, TextEncoding::bytes, std::nullopt);
  const bool has_zeros = buffer_.find('\0') != std::string::npos;
  const Alphabet alphabet = pattern_.names_other_scripts() ? Alphabet::any_script : Alphabet::european;
  for (const TextEncoding encoding : {TextEncoding::utf16_le, TextEncoding::utf16_be}) {
    if ((!has_zeros && encoding != declared_) || !pattern_.may_occur_in(buffer_, encoding)) continue;
    for (const std::size_t start : {0U, 1U}) {
      const bool is_declared = encoding == declared_ && start == 0;
      // Two bytes that look like a mark must not hide strings. They do rule out a guess at other scripts.
      const Alphabet guessed = declared_ == TextEncoding::bytes ? alphabet : Alphabet::european;
      readings.emplace_back(pattern_, buffer_, encoding,
                            WideText(buffer_, start, encoding, is_declared ? Alphabet::every_unit : guessed));
    }
  }
  while (true) {
    const Reading* first = nullptr;
    for (Reading& reading : readings) {
      reading.seek(resume_);
      if (reading.found && (first == nullptr || reading.goes_before(*first))) first = &reading;
    }
    if (first == nullptr || first->in_bytes.start >= limit) return;
    record(*first);
    resume_ = first->in_bytes.end;
  }
}

void FileSearch::record(const Reading& reading) {
  const std::uint64_t number = matches_.count++;
  if (!keeps_(number)) return;
  const auto [start, end] = reading.in_bytes;
  SearchMatch& match = matches_.kept[number];
  match = {.line = line_at(start, reading.encoding != TextEncoding::bytes && reading.encoding == declared_),
           .offset = base_ + start,
           .length = end - start,
           .encoding = reading.encoding};
  quote_match(match, reading.text(), *reading.found);
}

std::uint64_t FileSearch::line_at(std::size_t position, bool is_marked_text) {
  auto& [reached, line] = lines_.at(is_marked_text ? 1 : 0);
  if (is_marked_text) {
    for (; reached + 1 < position; reached += 2)
      line += unit_at(buffer_, reached, *declared_) == '\n' ? 1 : 0;
  } else if (reached < position) {
    line += static_cast<std::uint64_t>(std::count(buffer_.data() + reached, buffer_.data() + position, '\n'));
    reached = position;
  }
  return line;
}

}  // namespace rea::artifact
