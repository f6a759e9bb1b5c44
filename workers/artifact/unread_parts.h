#pragma once

// Packed data that REA can name but not open. Nothing here says that a file has none.

#include <cstdint>
#include <string>
#include <string_view>

#include "workers/streams/bytes.h"

namespace rea::artifact {

// Such as "a RAR archive", if that is how a file begins. Otherwise empty.
std::string unopened_format(std::string_view head);

// A sentence for a file of `size` bytes in that format.
std::string unopened_file(std::string_view format, std::uint64_t size);

// A sentence that names the packed part of a file and gives its size. Empty if none is recognised.
std::string unread_part(Source file);

// The same for a file that only streams past.
class UnreadPartFinder {
 public:
  void add(std::string_view chunk);
  [[nodiscard]] std::string_view head() const { return head_; }
  // Once all of the file has been added.
  [[nodiscard]] std::string finish() const;

 private:
  std::uint64_t size_ = 0;
  std::string head_;
  std::string overlay_;  // the first bytes after a PE file's sections
  std::string tail_;     // only of a program or a script
};

}  // namespace rea::artifact
