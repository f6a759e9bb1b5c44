#pragma once

#include <cstdint>
#include <vector>

#include "ipc/native.capnp.h"
#include "ipc/program_diff.h"

namespace rea::analysis {

// Puts a comparison together from a worker's pages. A number that names nothing throws unreadable_output.
class DiffReader {
 public:
  // What is kept is taken from `bytes_left`. Throws `truncated` when that runs out.
  explicit DiffReader(std::uint64_t& bytes_left) : bytes_left_(bytes_left) {}

  void read(wire::code::DiffPage::Reader page);
  ProgramDiff finish() &&;

 private:
  void charge(std::uint64_t bytes);
  [[nodiscard]] const SharedText& text(std::uint32_t number) const;
  std::string copy_of_text(std::uint32_t number);
  void add_function(wire::code::FunctionChange::Reader in);
  void add_hunk(wire::code::Hunk::Reader in);
  void add_entry(wire::code::ListEntry::Reader in);

  std::uint64_t& bytes_left_;
  std::vector<SharedText> texts_;
  ProgramDiff diff_;
};

}  // namespace rea::analysis
