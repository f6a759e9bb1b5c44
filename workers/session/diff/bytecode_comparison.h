#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>

#include "workers/session/catalog/call.h"
#include "workers/session/diff/contents.h"
#include "workers/session/diff/examination.h"

namespace rea::explain {

struct BytecodeComparison {
  const std::array<Package, 2>& packages;
  const Contents& contents;
  std::span<const EntryPair> pairs;  // all of them, whatever was asked about
  std::size_t most_functions = 0;    // to list for one file
  std::string wanted_function;
  bool wants_assembly = false;
};

// Code moves between the classes of an archive and is renumbered across them, so those that changed are
// compared as one program. Each examination of bytecode gets its own part of the result, or is proved to be
// noise.
void compare_bytecode(const Call& call, const BytecodeComparison& comparison,
                      std::span<Examination> examinations);

// Says what changed in a file of bytecode.
void describe_bytecode(std::vector<Finding>& findings, Finding& finding, const Examination& examination);

}  // namespace rea::explain
