#include "workers/sandbox/confinement.h"

#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "ipc/error.h"

namespace rea {
namespace {

void lower_limit(decltype(RLIMIT_CORE) resource, std::uint64_t value) {
  rlimit limit{};
  checked(getrlimit(resource, &limit), "read a resource limit");
  limit.rlim_cur = limit.rlim_max = std::min<rlim_t>(value, limit.rlim_max);
  checked(setrlimit(resource, &limit), "set a resource limit");
}

void apply(const ResourceLimits& limits) {
  // A write past the limit should fail with a reason, not kill.
  std::signal(SIGXFSZ, SIG_IGN);
  lower_limit(RLIMIT_CORE, 0);
  lower_limit(RLIMIT_FSIZE, limits.written_file_bytes);
  lower_limit(RLIMIT_NOFILE, limits.descriptors);
#ifndef REA_SANITIZED  // whose shadow memory is terabytes of address space
  lower_limit(RLIMIT_DATA, limits.memory_bytes);
#endif
}

// No ids are mapped and no interface is brought up: the namespaces are only there to be empty.
bool enter_empty_namespaces() {
  return unshare(CLONE_NEWUSER | CLONE_NEWNET | CLONE_NEWIPC) == 0;
}

}  // namespace

void drop_privileges() {
  checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no_new_privs");
  // Ends past the last capability, or at once for a process that may not drop any. What is left
  // in the bounding set then is out of reach anyway, under no_new_privs.
  for (unsigned long capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0;) ++capability;

  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  checked(syscall(SYS_capset, &header, none.data()), "drop capabilities");
}

Layers confine(const Confinement& confinement) {
  Layers layers;
  layers.namespaces = enter_empty_namespaces();
  drop_privileges();
  layers.landlock_abi = restrict_paths(confinement.paths);
  if (layers.landlock_abi == 0 && confinement.syscalls.needs_landlock()) {
    throw Failure(ErrorCode::provider_unavailable,
                  "This operation's worker opens paths, which only Landlock can keep inside the grant, and "
                  "Landlock is not available here.",
                  "Use Linux 5.13 or later with Landlock enabled; `rea doctor` says how.");
  }
  apply(confinement.limits);
  confinement.syscalls.install();
  return layers;
}

}  // namespace rea
