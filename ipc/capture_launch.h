#pragma once

#include <string_view>

#include "ipc/launch.h"

// What the broker and a capture worker agree on outside the schema: first, the descriptors at launch.
namespace rea::capture {

inline constexpr int plan_descriptor = first_inherited_descriptor;

// Becomes readable when the run is to be abandoned.
inline constexpr int stop_descriptor = plan_descriptor + 1;

inline constexpr int executable_descriptor = plan_descriptor + 2;

// The working directory, if there is one, and the declared roots, which need one. The read-only inputs come
// next.
inline constexpr int working_directory_descriptor = plan_descriptor + 3;
inline constexpr int first_root_descriptor = plan_descriptor + 4;

// Stands for an address in memory that the tracer may not read.
inline constexpr std::string_view unreadable_peer = "<unreadable>";

}  // namespace rea::capture
