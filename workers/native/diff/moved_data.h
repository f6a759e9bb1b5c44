#pragma once

#include "workers/native/diff/function_changes.h"
#include "workers/native/program.h"

namespace rea::native {

// Takes out of `sections` those of data that differ only in where their pointers and jump tables lead, and
// only because that has moved.
void drop_sections_that_only_follow_code(std::vector<std::string>& sections, const Program& before,
                                         const Program& after, const Counterparts& counterparts);

}  // namespace rea::native
