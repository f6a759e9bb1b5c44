#pragma once

#include "workers/sandbox/confinement.h"

// What each process of a capture worker may do. The program's own rules are in call_rules.h.
namespace rea::capture {

// The process that follows the program. It shares the program's Landlock rules.
// `changes_metadata` is for the tier in which it sets modes and times on the program's behalf.
SyscallPolicy tracer_syscalls(bool changes_metadata);

// The process that parses the program's HTTP and WebSocket traffic. It can open nothing.
Confinement replay_confinement();

// The process outside the namespaces, which only waits for them to end.
void confine_keeper();

// The process that removes the private root from `folder` on a host without namespaces.
void confine_janitor(int folder);

}  // namespace rea::capture
