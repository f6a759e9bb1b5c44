#pragma once

#include <vector>

#include "ipc/content.h"
#include "workers/native/diff/function_forms.h"

namespace rea::native {

// The values that differ between a table or variable and its counterpart, under a line that names its users,
// and those of the tables that the two point to. `bytes_read` grows by their sizes.
std::vector<content::Hunk> compare_data(const NamedBuild& before, const UsedData& old_data,
                                        const NamedBuild& after, const UsedData& new_data,
                                        std::uint64_t& bytes_read);

// Whether each has the size of the other in its place, and so is likely its counterpart.
bool have_like_tables(const Program& before, const std::vector<UsedData>& old_data, const Program& after,
                      const std::vector<UsedData>& new_data);

// Whether it is a record of a file, a line and a column, as Rust keeps for each place that may panic.
bool is_source_position(const Program& program, const UsedData& data);

}  // namespace rea::native
