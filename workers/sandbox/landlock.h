#pragma once

#include <cstdint>
#include <span>

namespace rea {

enum class PathAccess : std::uint8_t {
  read,     // read files and list folders
  execute,  // read, and run programs
  create,   // read, and make and write new files and folders; no links, devices or removal
  modify,   // everything but making devices
  prune,    // only remove empty folders
};

// Access to the file that `descriptor` names, or to all beneath that folder. Borrowed.
struct PathRule {
  int descriptor = -1;
  PathAccess access = PathAccess::read;
};

enum class Tcp : std::uint8_t { denied, allowed };

// The kernel's Landlock version, or 0 if it has none.
unsigned landlock_abi();

// Denies this thread and its future children every path but `rules`, and, as far as the kernel
// can, TCP, signals to outsiders and their abstract sockets. Returns landlock_abi(); at 0 nothing
// was restricted. Needs no_new_privs.
unsigned restrict_paths(std::span<const PathRule> rules, Tcp tcp = Tcp::denied);

}  // namespace rea
