#pragma once

// Containers that are put together from members, or from other containers.

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>

#include "workers/artifact/readers/container.h"

namespace rea::artifact {

// Of members that all have their `content`, which any thread may call.
ContainerPtr container_of(std::deque<Member> members);

// The members of one container after another, until `next_part` gives null. A name that an earlier part has
// used becomes "NAME [copy 2]".
using OpenPart = std::function<ContainerPtr()>;
ContainerPtr in_turn(OpenPart next_part);
ContainerPtr in_sequence(std::deque<OpenPart> parts);

// A part that lists these.
OpenPart part_of(std::deque<Member> members);

// A file that is stored as it is.
Member stored_member(std::string path, Source bytes);

// The bytes of a stream that stays with its owner.
StreamPtr borrowed(Stream& input);

// For formats in which it is ordinary for two files to have one name.
class UniqueNames {
 public:
  // `name` the first time, then "NAME [copy 2]".
  std::string of(const std::string& name);

 private:
  std::map<std::string, std::uint64_t> uses_;
};

// Members whose bytes follow each other in one stream.
class ConsecutiveBytes {
 public:
  explicit ConsecutiveBytes(StreamPtr input) : input_(std::move(input)) {}

  // The stream, from the end of the latest member.
  Cursor& after_member();
  // The next `size` bytes are a member's. What open() gives is valid until the next call of either.
  void begin_member(std::uint64_t size);
  StreamPtr open();

 private:
  Cursor input_;
  std::uint64_t left_ = 0;
};

}  // namespace rea::artifact
