#pragma once

#include <sys/resource.h>

#include <vector>

#include "workers/sandbox/confinement.h"

// What each process of a capture worker may do. The program's own rules are in call_rules.h.
namespace rea::capture {

// Neither goes above the hard limit that is in force.
void set_limit(decltype(RLIMIT_CORE) resource, rlim_t soft, rlim_t hard);

// The process that follows the program. It shares the program's Landlock rules.
// It can kill its tracees, and signal the processes that the pidfds in `handles` name.
void confine_tracer(bool has_namespaces, const std::vector<int>& handles);

// From Linux 5.19. Before, PTRACE_KILL only resumed a tracee, and would let a refused call through.
// The first call must precede confinement.
bool can_kill_by_ptrace();

// The process that parses the program's HTTP and WebSocket traffic. It can open nothing.
Confinement replay_confinement();

// The process outside the namespaces, which only waits for them to end.
void confine_keeper();

// The process that removes the private `root` from its `parent` on a host without namespaces. No capture
// runs there without Landlock, which keeps the janitor's paths inside `root`.
void confine_janitor(int parent, int root);

}  // namespace rea::capture
