#include "workers/capture/confinement.h"

#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "ipc/error.h"

namespace rea::capture {
namespace {

SyscallPolicy serving_and_polling() {
  SyscallPolicy policy = SyscallPolicy::for_serving();
#ifdef SYS_poll
  policy.allow({SYS_poll});
#endif
  return policy.allow({SYS_ppoll});
}

SyscallPolicy tracer_syscalls(bool changes_metadata) {
  SyscallPolicy policy = serving_and_polling();

  // Following the tracees that it has. It cannot attach to any other process.
  for (const std::uint64_t request : {PTRACE_CONT, PTRACE_SYSCALL, PTRACE_LISTEN, PTRACE_GETEVENTMSG,
                                      PTRACE_GET_SYSCALL_INFO, PTRACE_GETREGSET, PTRACE_SETREGSET}) {
    policy.allow_if(SYS_ptrace, {{.index = 0, .value = request}});
  }
  policy.allow({SYS_waitid, SYS_process_vm_readv, SYS_getpgid, SYS_getsid, SYS_sched_yield});
  policy.allow_if(SYS_tgkill, {{.index = 2, .value = 0}});

  // Ending them, and its helpers.
  policy.allow({SYS_kill, SYS_pidfd_send_signal, SYS_shutdown});

  policy.allow_if(SYS_ioctl, {{.index = 1, .value = TIOCSWINSZ}});

  // Snapshots and /proc.
  policy.allow({SYS_openat, SYS_openat2, SYS_getdents64, SYS_newfstatat, SYS_readlinkat});

  if (changes_metadata) policy.allow({SYS_fchmodat, SYS_fchownat, SYS_utimensat});
  return policy;
}

}  // namespace

void set_limit(decltype(RLIMIT_CORE) resource, rlim_t soft, rlim_t hard) {
  rlimit limit{};
  checked(getrlimit(resource, &limit), "read a resource limit");
  limit = {std::min(soft, limit.rlim_max), std::min(hard, limit.rlim_max)};
  checked(setrlimit(resource, &limit), "set a resource limit");
}

void confine_tracer(bool changes_metadata) {
  set_limit(RLIMIT_CORE, 0, 0);
  set_limit(RLIMIT_FSIZE, 0, 0);
#ifndef REA_SANITIZED
  set_limit(RLIMIT_DATA, ResourceLimits{}.memory_bytes, ResourceLimits{}.memory_bytes);
#endif
  tracer_syscalls(changes_metadata).install();
}

Confinement replay_confinement() {
  SyscallPolicy policy = serving_and_polling();
  // Asio, on sockets that the program connects. There is no way to make another.
  policy.allow({SYS_accept, SYS_accept4, SYS_recvfrom, SYS_sendto, SYS_sendmsg, SYS_shutdown,
                SYS_timerfd_settime, SYS_setsockopt});
  policy.allow_if(SYS_ioctl, {{.index = 1, .value = FIONBIO}});
  return {.syscalls = policy, .limits = {.memory_bytes = std::uint64_t{1} << 30, .descriptors = 1024}};
}

void confine_keeper() {
  drop_privileges();
  const ArgumentIs itself{.index = 0, .value = static_cast<std::uint64_t>(getpid())};
  SyscallPolicy()
      .allow({SYS_waitid, SYS_exit_group, SYS_brk, SYS_munmap, SYS_madvise})
      .allow({SYS_getpid, SYS_gettid, SYS_rt_sigprocmask, SYS_sigaltstack})
      .allow_if(SYS_tgkill, {itself})
      .install();
}

void confine_janitor(int folder) {
  drop_privileges();
  const std::array rules{PathRule{folder, PathAccess::modify}};
  restrict_paths(rules);
  SyscallPolicy::for_serving().allow({SYS_openat, SYS_getdents64, SYS_unlinkat, SYS_fchmodat}).install();
}

}  // namespace rea::capture
