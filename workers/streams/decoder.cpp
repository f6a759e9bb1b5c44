#include "workers/streams/decoder.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace rea {

void throw_corrupt(std::string_view codec) {
  throw Damage(fmt::format("the {} data is corrupt", codec));
}

bool skip_zeros(Cursor& input) {
  for (std::string_view bytes; !(bytes = input.peek(1)).empty();) {
    const std::size_t zeros = std::min(bytes.find_first_not_of('\0'), bytes.size());
    input.consume(zeros);
    if (zeros < bytes.size()) return true;
  }
  return false;
}

Decoder::Decoder(StreamPtr input, std::optional<Codec> sequel, StrayBytesPtr stray)
    : input_(std::move(input)), sequel_(sequel), stray_(std::move(stray)) {}

std::string_view Decoder::next() {
  const std::span<char> output = output_.span().first(next_size_);
  next_size_ = std::min(next_size_ * 8, chunk_size);
  while (is_inside_member_ || begin_next_member()) {
    const std::string_view available = input_.peek(1);
    const Step done = step(available, output);
    input_.consume(available.size() - done.input_left);
    is_inside_member_ = !done.has_ended;
    if (done.output_left < output.size()) return {output.data(), output.size() - done.output_left};
    if (is_inside_member_ && done.input_left == available.size()) throw_truncated();
  }
  return {};
}

void Decoder::note_in_header(std::string_view bytes) {
  if (stray_) gather(stray_->header, bytes);
}

void Decoder::note_overread(std::string_view bytes) {
  if (stray_ && !sequel_ && bytes.find_first_not_of('\0') != std::string_view::npos)
    gather(stray_->trailer, bytes);
}

bool Decoder::begin_next_member() {
  const bool is_first = !std::exchange(has_begun_, true);
  if (!is_first && ((!sequel_ && !stray_) || !skip_zeros(input_))) return false;
  if (stray_ && sequel_ == Codec::zstd && !pass_skippable_frames()) return false;
  if (stray_ && !is_first && (!sequel_ || codec_of(input_.peek(codec_magic_size)) != sequel_)) {
    for (std::string_view bytes; !(bytes = input_.next()).empty();) gather(stray_->trailer, bytes);
    return false;
  }
  begin_member(input_);
  return true;
}

// False if the input ends with them.
bool Decoder::pass_skippable_frames() {
  for (std::string_view head; (head = input_.peek(8)).size() >= 8 && le32(head, 0) >> 4 == 0x184d2a5;) {
    std::uint64_t left = le32(input_.take(8), 4);
    const bool is_frame_size = left == 4;  // which pzstd puts before each frame
    while (left > 0) {
      const std::string_view bytes = input_.take_some(left);
      if (bytes.empty()) throw_truncated();
      if (!is_frame_size) note_in_header(bytes);
      left -= bytes.size();
    }
  }
  return !input_.peek(1).empty();
}

}  // namespace rea
