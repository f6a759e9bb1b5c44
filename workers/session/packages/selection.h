#pragma once

#include <string>
#include <vector>

#include "workers/session/packages/graph/graph.h"

namespace rea {

// The files that an extraction writes, in the graph's order: each one named by id, which must be a readable
// file, and every readable file that a glob matches. A glob takes the members of an expanded archive in
// place of the archive, since one path cannot be both.
std::vector<const Occurrence*> select_files(const ArtifactGraph& graph,
                                            const std::vector<std::string>& occurrence_ids,
                                            const std::vector<std::string>& globs);

// A slice, of a universal binary or outside an archive's members, is taken only by its exact path, or by a
// glob that spells out the bracket of one of our names.
bool names_slice(const std::string& pattern, std::string_view path);

}  // namespace rea
