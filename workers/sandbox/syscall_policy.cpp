#include "workers/sandbox/syscall_policy.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <memory>

#include "ipc/error.h"

namespace rea {
namespace {

void require_success(int result, std::string_view step) {
  if (result >= 0) return;
  throw Failure(ErrorCode::provider_unavailable,
                fmt::format("Could not {} the seccomp filter: {}.", step, errno_text(-result)),
                "Use a kernel and a container runtime that allow seccomp filters.");
}

void add_rule(scmp_filter_ctx filter, std::uint32_t action, long call, const std::vector<ArgumentIs>& when) {
  std::vector<scmp_arg_cmp> comparisons;
  for (const auto& [index, value, mask] : when)
    comparisons.push_back({index, SCMP_CMP_MASKED_EQ, mask, value});
  require_success(seccomp_rule_add_array(filter, action, static_cast<int>(call),
                                         static_cast<unsigned>(comparisons.size()), comparisons.data()),
                  fmt::format("add system call {} to", call));
}

}  // namespace

SyscallPolicy& SyscallPolicy::allow(std::initializer_list<long> calls) {
  for (const long call : calls) allowances_.push_back({call, {}});
  return *this;
}

SyscallPolicy& SyscallPolicy::allow_if(long call, std::initializer_list<ArgumentIs> conditions) {
  allowances_.push_back({call, conditions});
  return *this;
}

SyscallPolicy& SyscallPolicy::refuse(std::initializer_list<long> calls, int error) {
  for (const long call : calls) refuse_if(call, {}, error);
  return *this;
}

SyscallPolicy& SyscallPolicy::refuse_if(long call, std::initializer_list<ArgumentIs> conditions, int error) {
  std::erase_if(refusals_, [&](const Refusal& earlier) { return earlier.call == call; });
  refusals_.push_back({call, error, conditions});
  return *this;
}

SyscallPolicy SyscallPolicy::for_serving() {
  const ArgumentIs not_executable{.index = 2, .value = 0, .mask = PROT_EXEC};
  const ArgumentIs this_process{.index = 0, .value = static_cast<std::uint64_t>(getpid())};
  SyscallPolicy policy;

  // Memory. Nothing new may become executable.
  policy.allow({SYS_brk, SYS_munmap, SYS_mremap, SYS_madvise, SYS_futex});
  policy.allow_if(SYS_mmap, {not_executable}).allow_if(SYS_mprotect, {not_executable});

  // The RPC socket. Cap'n Proto asks for its buffer size.
  policy.allow({SYS_recvmsg, SYS_write, SYS_writev, SYS_getsockopt, SYS_epoll_ctl, SYS_epoll_pwait});
#ifdef SYS_epoll_wait
  policy.allow({SYS_epoll_wait});
#endif

  // Descriptors already held. Plain fstat takes no path, unlike the newfstatat behind glibc's.
  policy.allow({SYS_read, SYS_readv, SYS_pread64, SYS_lseek, SYS_fstat, SYS_close});
  policy.allow_if(SYS_fcntl, {{.index = 1, .value = F_DUPFD_CLOEXEC}});

  policy.allow({SYS_clock_gettime, SYS_clock_nanosleep, SYS_restart_syscall, SYS_getrandom});

  // Ending itself. abort() must read as a crash, not as a violation.
  policy.allow({SYS_exit, SYS_exit_group, SYS_getpid, SYS_gettid, SYS_rt_sigprocmask, SYS_rt_sigreturn});
  policy.allow_if(SYS_tgkill, {this_process, {.index = 2, .value = SIGABRT}});

  // glibc looks in /proc and /sys when it trims the heap or counts processors, and stats a stream
  // before it buffers it.
  policy.refuse({SYS_openat, SYS_openat2, SYS_newfstatat, SYS_statx}, EACCES);
#ifdef SYS_open
  policy.refuse({SYS_open}, EACCES);
#endif
  // Abseil tries to label the memory that it maps.
  policy.refuse_if(SYS_prctl, {{.index = 0, .value = PR_SET_VMA}}, EACCES);
  return policy.allow_sanitizer_runtime();
}

SyscallPolicy& SyscallPolicy::allow_threads() {
  // clone3 hides its flags from the filter; glibc falls back to clone when it is missing.
  refuse({SYS_clone3}, ENOSYS);
  allow_if(SYS_clone, {{.index = 0, .value = CLONE_THREAD, .mask = CLONE_THREAD}});
  allow_if(SYS_sched_getaffinity, {{.index = 0, .value = 0}});
  // Abseil, on which newer releases of RE2 rest, asks for the priority of a thread that must wait.
  refuse({SYS_sched_getparam, SYS_sched_getscheduler}, ENOSYS);
  return allow({SYS_rseq, SYS_set_robust_list, SYS_rt_sigaction, SYS_sched_yield});
}

SyscallPolicy& SyscallPolicy::allow_opening_granted_paths() {
  needs_landlock_ = true;
  return allow({SYS_openat2, SYS_getdents64});
}

SyscallPolicy& SyscallPolicy::allow_starting_a_program() {
  allow({SYS_execve, SYS_openat, SYS_newfstatat, SYS_mmap, SYS_mprotect, SYS_set_tid_address,
         SYS_set_robust_list, SYS_rseq});
  allow_if(SYS_prlimit64, {{.index = 0, .value = 0}});
  refuse({SYS_faccessat, SYS_readlinkat}, EACCES);
#ifdef __x86_64__
  allow({SYS_arch_prctl}).refuse({SYS_access, SYS_readlink}, EACCES);
#endif
  return allow_opening_granted_paths();
}

SyscallPolicy& SyscallPolicy::allow_sanitizer_runtime() {
#ifdef REA_SANITIZED
  // The sanitizers track each thread's stack, and probe memory through a pipe.
  allow({SYS_sigaltstack, SYS_sched_getaffinity, SYS_sched_yield, SYS_rt_sigaction, SYS_pipe2, SYS_nanosleep,
         SYS_gettimeofday, SYS_getrlimit, SYS_prlimit64, SYS_getuid});
  refuse({SYS_readlink, SYS_readlinkat, SYS_stat, SYS_ioctl, SYS_prctl}, EACCES);
#endif
  return *this;
}

void SyscallPolicy::install() const {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_KILL_PROCESS),
                                                                 seccomp_release);
  require_success(filter ? 0 : -ENOSYS, "start");
  require_success(seccomp_attr_set(filter.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS),
                  "configure");
  require_success(seccomp_attr_set(filter.get(), SCMP_FLTATR_CTL_TSYNC, 1), "configure");

  for (const auto& [call, conditions] : allowances_) add_rule(filter.get(), SCMP_ACT_ALLOW, call, conditions);
  for (const auto& [call, error, conditions] : refusals_) {
    if (std::ranges::count(allowances_, call, &Allowance::call) == 0)
      add_rule(filter.get(), SCMP_ACT_ERRNO(error), call, conditions);
  }
  require_success(seccomp_load(filter.get()), "load");
}

}  // namespace rea
