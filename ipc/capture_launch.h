#pragma once

#include "ipc/launch.h"

// The descriptors with which a capture worker starts.
namespace rea::capture {

inline constexpr int plan_descriptor = first_inherited_descriptor;

// Becomes readable when the run is to be abandoned.
inline constexpr int stop_descriptor = plan_descriptor + 1;

inline constexpr int executable_descriptor = plan_descriptor + 2;
inline constexpr int working_directory_descriptor = plan_descriptor + 3;

// The declared roots follow in order.
inline constexpr int first_root_descriptor = plan_descriptor + 4;

}  // namespace rea::capture
