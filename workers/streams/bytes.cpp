#include "workers/streams/bytes.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>

namespace rea {
namespace {

void require_inside(std::uint64_t size, std::uint64_t offset, std::uint64_t length) {
  if (offset > size || length > size - offset) throw_truncated();
}

class SourceStream final : public Stream {
 public:
  explicit SourceStream(Source source)
      : source_(source), buffer_(std::min<std::uint64_t>(source.size, chunk_size)) {}

  std::string_view next() override {
    const auto chunk =
        buffer_.span().first(std::min<std::uint64_t>(buffer_.size(), source_.size - position_));
    source_.read(position_, chunk);
    position_ += chunk.size();
    return {chunk.data(), chunk.size()};
  }

  [[nodiscard]] std::optional<Source> source() const override { return source_; }

 private:
  Source source_;
  Buffer buffer_;
  std::uint64_t position_ = 0;
};

class TextStream final : public Stream {
 public:
  explicit TextStream(std::string bytes) : bytes_(std::move(bytes)), unread_(bytes_) {}

  std::string_view next() override { return std::exchange(unread_, {}); }

 private:
  std::string bytes_;
  std::string_view unread_;
};

}  // namespace

void throw_truncated() {
  throw Damage("the data is truncated");
}

std::string_view field(std::string_view bytes, std::uint64_t offset, std::uint64_t length) {
  require_inside(bytes.size(), offset, length);
  return bytes.substr(offset, length);
}

std::optional<std::uint64_t> parse_number(std::string_view text, int base) {
  std::uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base);
  return error == std::errc{} && stop == end ? std::optional(value) : std::nullopt;
}

Source Source::part(std::uint64_t offset, std::uint64_t length) const {
  require_inside(size, offset, length);
  return {.fd = fd, .start = start + offset, .size = length};
}

Source Source::from(std::uint64_t offset) const {
  return part(offset, size - std::min(offset, size));
}

void Source::read(std::uint64_t offset, std::span<char> buffer) const {
  require_inside(size, offset, buffer.size());
  if (read_at(fd, buffer, start + offset) != buffer.size()) throw Changed();
}

std::string Source::read(std::uint64_t offset, std::uint64_t length) const {
  require_inside(size, offset, length);
  std::string bytes(length, '\0');
  read(offset, bytes);
  return bytes;
}

std::string Source::read_some(std::uint64_t offset, std::uint64_t length) const {
  return offset < size ? read(offset, std::min(length, size - offset)) : std::string();
}

StreamPtr stream_of(Source source) {
  return std::make_unique<SourceStream>(source);
}

StreamPtr stream_of(std::string bytes) {
  return std::make_unique<TextStream>(std::move(bytes));
}

void drain(Stream& stream) {
  while (!stream.next().empty()) continue;
}

std::optional<std::string> read_all(Stream& stream, std::size_t limit) {
  std::string all;
  for (std::string_view chunk; !(chunk = stream.next()).empty(); all += chunk) {
    if (all.size() + chunk.size() > limit) return std::nullopt;
  }
  return all;
}

std::string_view Cursor::peek(std::size_t count) {
  while (pending_.size() < count && !has_ended_) {
    if (pending_.empty()) {
      pending_ = stream_->next();
      has_ended_ = pending_.empty();
      continue;
    }
    // Asking for more invalidates what is pending, so it is copied first.
    std::string joined(pending_);
    const std::string_view more = stream_->next();
    has_ended_ = more.empty();
    joined_ = std::move(joined.append(more));
    pending_ = joined_;
  }
  return pending_;
}

std::string_view Cursor::take(std::size_t count) {
  const std::string_view bytes = field(peek(count), 0, count);
  consume(count);
  return bytes;
}

std::string_view Cursor::take_some(std::uint64_t most) {
  const std::string_view bytes = peek(1).substr(0, most);
  consume(bytes.size());
  return bytes;
}

std::string_view Cursor::next() {
  return take_some(std::numeric_limits<std::uint64_t>::max());
}

void Spool::append(std::string_view bytes) {
  write_all(file_.get(), bytes);
  size_ += bytes.size();
}

}  // namespace rea
