#pragma once

// What an image's own files say: who its users are, and which package each file came with.

#include <string_view>
#include <vector>

#include "ipc/image.h"
#include "workers/artifact/images/file_system.h"

namespace rea::artifact::images {

// Sets `runs_as_root` and `packages`, and the `package` of each node that one of them lists. If a database
// cannot be read, the other files get a package without a version, whose name says that theirs is unknown.
void describe_installed(ImageFacts& facts, FileSystem& files, std::span<const Layer> layers,
                        LayerCursor& cursor);

}  // namespace rea::artifact::images
