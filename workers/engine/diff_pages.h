#pragma once

#include <cstdint>
#include <vector>

#include "ipc/native.capnp.h"
#include "ipc/program_diff.h"
#include "workers/engine/text_table.h"

namespace rea::engine {

// A comparison laid out as wire::code::DiffPage describes.
class DiffPages {
 public:
  explicit DiffPages(analysis::ProgramDiff diff);
  DiffPages(const DiffPages&) = delete;
  DiffPages& operator=(const DiffPages&) = delete;

  // Returns where the next page starts, or 0 after the last.
  std::uint64_t write(wire::code::DiffPage::Builder page, std::uint64_t first);

 private:
  struct Entry {
    std::uint32_t owner;
    std::uint8_t list;
    TextId text;
  };

  TextId id_of(std::string_view text) { return texts_.id_of(text.substr(0, analysis::diff_page_bytes)); }
  TextId id_of(const analysis::SharedText& text) { return id_of(text.view()); }
  template <class Lists>
  void add_entries(std::uint32_t owner, const Lists& lists);
  void write_function(wire::code::FunctionChange::Builder out, const analysis::FunctionChange& function);
  void write_totals(wire::code::FunctionTotals::Builder out) const;

  analysis::ProgramDiff diff_;
  TextTable texts_;
  std::vector<Entry> entries_;
  std::vector<std::pair<std::uint32_t, const content::Hunk*>> hunks_;  // with the number of its function
};

}  // namespace rea::engine
