#pragma once

// The loop that every decompression library shares.

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "workers/streams/codecs.h"

namespace rea {

[[noreturn]] void throw_corrupt(std::string_view codec);

// Moves past zeros. False if the input ends in them.
bool skip_zeros(Cursor& input);

class Decoder : public Stream {
 public:
  // `sequel` is the codec of the members that may follow the first, if any may.
  Decoder(StreamPtr input, std::optional<Codec> sequel, StrayBytesPtr stray);

  std::string_view next() final;

 protected:
  struct Step {
    std::size_t input_left = 0;
    std::size_t output_left = 0;
    bool has_ended = false;
  };

  virtual void begin_member(Cursor& input) = 0;
  virtual Step step(std::string_view input, std::span<char> output) = 0;

  void note_in_header(std::string_view bytes);
  // For a library that has taken more input than its member holds.
  void note_overread(std::string_view bytes);

 private:
  bool begin_next_member();
  bool pass_skippable_frames();

  Cursor input_;
  std::optional<Codec> sequel_;
  StrayBytesPtr stray_;
  Buffer output_{chunk_size};
  std::size_t next_size_ = 512;  // many a reader wants only the first bytes, to tell the format
  bool has_begun_ = false;
  bool is_inside_member_ = false;
};

}  // namespace rea
