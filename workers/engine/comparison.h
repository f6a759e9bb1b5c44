#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "ipc/program_diff.h"
#include "workers/engine/browser.h"
#include "workers/engine/unit_matching.h"

namespace rea::engine {

// Two builds of a program. They are matched once, as wholes, and then asked about file by file.
class Comparison {
 public:
  // Both must outlive it. `before` is null if there is nothing to compare with.
  Comparison(const Browser* before, const Browser& after);

  [[nodiscard]] analysis::ProgramDiff changes(const analysis::ComparisonQuery& query);

 private:
  struct Side {
    explicit Side(const Browser* program);

    const Browser* browser;
    Build build;
    std::vector<std::vector<std::uint32_t>> units_by_file;
    std::map<Address, std::uint32_t> unit_at;  // of each procedure
  };
  struct Uses;

  [[nodiscard]] const Symbol* symbol_now(const Side& side, Address address) const;
  [[nodiscard]] Uses uses_of(const Side& side, std::uint32_t unit) const;
  void add_change(analysis::ProgramDiff& diff, std::uint32_t old_unit, std::uint32_t new_unit) const;
  void add_rename(analysis::ProgramDiff& diff, const Unit& before, const Unit& after) const;
  void pair_changed_signatures(std::vector<analysis::FunctionChange>& functions) const;
  void describe_functions(analysis::ProgramDiff& diff, const analysis::ComparisonQuery& query);

  Side before_;
  Side after_;
  std::uint64_t instructions_left_ = analysis::most_decompiled_instructions;  // over all files
};

}  // namespace rea::engine
