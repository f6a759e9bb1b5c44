#include "workers/capture/confinement.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/msg.h>
#include <sys/ptrace.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstddef>
#include <cstring>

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

// pidfd_send_signal also takes the /proc folder of any process, which the tracer can open. So it is
// allowed on certain descriptor numbers only, and this keeps them from being closed and used again.
void pin_descriptors(const std::vector<int>& descriptors) {
  std::vector<sock_filter> program{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_close, 1, 0),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                                   BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args))};
  for (const int descriptor : descriptors) {
    program.insert(program.end(),
                   {BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<std::uint32_t>(descriptor), 0, 1),
                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)});
  }
  program.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog filter{static_cast<unsigned short>(program.size()), program.data()};
  checked(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter), "pin the tracer's process handles");
}

SyscallPolicy tracer_syscalls(bool has_namespaces, const std::vector<int>& handles) {
  SyscallPolicy policy = serving_and_polling();

  // Following the tracees that it has. It cannot attach to any other process.
  for (const std::uint64_t request : {PTRACE_CONT, PTRACE_SYSCALL, PTRACE_LISTEN, PTRACE_GETEVENTMSG,
                                      PTRACE_GET_SYSCALL_INFO, PTRACE_GETREGSET, PTRACE_SETREGSET}) {
    policy.allow_if(SYS_ptrace, {{.index = 0, .value = request}});
  }
  policy.allow({SYS_waitid, SYS_process_vm_readv, SYS_getpgid, SYS_getsid, SYS_sched_yield});
  policy.allow_if(SYS_tgkill, {{.index = 2, .value = 0}});

  // Ending them, and its helpers.
  if (can_kill_by_ptrace()) {
    policy.allow_if(SYS_ptrace, {{.index = 0, .value = PTRACE_KILL}});
  } else {
    policy.allow_if(SYS_kill, {{.index = 1, .value = SIGKILL}});
  }
  for (const int handle : handles) {
    policy.allow_if(SYS_pidfd_send_signal,
                    {{.index = 0, .value = static_cast<std::uint64_t>(handle)}, {.index = 3, .value = 0}});
  }
  policy.allow({SYS_shutdown});

  policy.allow_if(SYS_ioctl, {{.index = 1, .value = TIOCSWINSZ}});

  // Snapshots and /proc.
  policy.allow({SYS_openat, SYS_openat2, SYS_getdents64, SYS_newfstatat, SYS_readlinkat});

  // Without read-only mounts, it sets modes and times on the program's behalf.
  if (!has_namespaces) return policy.allow({SYS_fchmodat, SYS_fchownat, SYS_utimensat});

  // The totals of the program's System V IPC.
  policy.allow_if(SYS_shmctl, {{.index = 1, .value = SHM_INFO}});
  return policy.allow_if(SYS_msgctl, {{.index = 1, .value = MSG_INFO}});
}

}  // namespace

void set_limit(decltype(RLIMIT_CORE) resource, rlim_t soft, rlim_t hard) {
  rlimit limit{};
  checked(getrlimit(resource, &limit), "read a resource limit");
  limit = {std::min(soft, limit.rlim_max), std::min(hard, limit.rlim_max)};
  checked(setrlimit(resource, &limit), "set a resource limit");
}

bool can_kill_by_ptrace() {
  static const bool can = [] {
    utsname system{};
    checked(uname(&system), "read the kernel's version");
    return strverscmp(system.release, "5.19") >= 0;
  }();
  return can;
}

void confine_tracer(bool has_namespaces, const std::vector<int>& handles) {
  set_limit(RLIMIT_CORE, 0, 0);
  set_limit(RLIMIT_FSIZE, 0, 0);
#ifndef REA_SANITIZED
  set_limit(RLIMIT_DATA, ResourceLimits{}.memory_bytes, ResourceLimits{}.memory_bytes);
#endif
  pin_descriptors(handles);
  tracer_syscalls(has_namespaces, handles).install();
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

void confine_janitor(int parent, int root) {
  drop_privileges();
  const std::array rules{PathRule{parent, PathAccess::prune}, PathRule{root, PathAccess::modify}};
  restrict_paths(rules);
  SyscallPolicy::for_serving()
      .allow({SYS_openat, SYS_getdents64, SYS_unlinkat, SYS_renameat})
      .allow_if(SYS_fchmodat, {{.index = 2, .value = S_IRWXU}})  // Landlock does not govern modes
      .install();
}

}  // namespace rea::capture
