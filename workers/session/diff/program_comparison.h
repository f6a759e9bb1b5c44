#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "ipc/shared/fd.h"
#include "workers/session/catalog/call.h"
#include "workers/session/diff/content_worker.h"
#include "workers/session/diff/examination.h"

namespace rea::explain {

struct ProgramComparison {
  Fd old_file;  // none if the old file is no program, or there is none
  Fd new_file;
  std::size_t most_functions = 0;       // to list, in all its documents together
  std::uint32_t most_instructions = 0;  // of machine code to decompile, in each
  std::string wanted_function;
  bool wants_assembly = false;
};

// Has the provider for the file's format compare each document of the new build with its counterpart.
void compare_programs(const Call& call, ProgramComparison comparison, ContentWorker& worker,
                      Examination& examination);

}  // namespace rea::explain
