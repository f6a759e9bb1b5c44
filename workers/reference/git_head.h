#pragma once

#include <string>

#include "ipc/reference.capnp.h"

namespace rea::reference {

// Starts libgit2, with no configuration from outside the tree. Call it before confinement.
void warm_up_git();

// Says whether `root` is itself a git work tree, and at which commit. A repository that is kept
// outside it, as a linked work tree's is, lies beyond the grant and is reported as unknown.
void describe_vcs(int root, const std::string& root_path, wire::ReferenceSource::Vcs::Builder vcs);

}  // namespace rea::reference
