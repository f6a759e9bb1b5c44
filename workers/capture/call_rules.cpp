#include "workers/capture/call_rules.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/fscrypt.h>
#include <linux/fsverity.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>

#include "workers/capture/shim/protocol.h"

// A call's number and its name.
#define CALL(name) SYS_##name, #name

namespace rea::capture {
namespace {

#if defined(__x86_64__)
constexpr std::uint32_t native_architecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr std::uint32_t native_architecture = AUDIT_ARCH_AARCH64;
#endif

// The last call that these rules were written against. The bound also shuts out the x32 calls.
constexpr std::uint32_t last_known_call = SYS_set_mempolicy_home_node;

using Rules = std::vector<CallRule>;
using enum Treatment;

struct NamedCall {
  long number;
  std::string_view name;
};

void add(Rules& rules, Treatment treatment, std::initializer_list<NamedCall> calls, int subject = -1,
         int folder = -1) {
  for (const auto& [number, name] : calls) rules.push_back({number, name, treatment, subject, folder});
}

void add_if(Rules& rules, Treatment treatment, NamedCall call, Condition when, int subject = -1) {
  rules.push_back({call.number, call.name, treatment, subject, -1, when});
}

Condition has_any(unsigned argument, std::uint32_t bits = ~0U) {
  return {.argument = argument, .value = 0, .mask = bits, .equal = false};
}

void keep_traced(Rules& rules) {
  // clone3 hides its flags from a filter, and io_uring makes calls that no filter sees.
  add(rules, absent,
      {{CALL(clone3)}, {CALL(io_uring_setup)}, {CALL(io_uring_enter)}, {CALL(io_uring_register)}});
  constexpr std::uint32_t new_namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET |
                                           CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;
  add_if(rules, forbidden, {CALL(clone)}, has_any(0, CLONE_UNTRACED | new_namespaces));
  add_if(rules, forbidden, {CALL(unshare)}, has_any(0, new_namespaces));
  // A listener of the program's own would outrank the tracer and could let any call through.
  add_if(rules, forbidden, {CALL(seccomp)}, has_any(1, SECCOMP_FILTER_FLAG_NEW_LISTENER));
}

void keep_out_of_the_kernel(Rules& rules) {
  add(rules, forbidden,
      {{CALL(setns)},
       {CALL(mount)},
       {CALL(umount2)},
       {CALL(pivot_root)},
       {CALL(chroot)},
       {CALL(open_tree)},
       {CALL(move_mount)},
       {CALL(fsopen)},
       {CALL(fspick)},
       {CALL(mount_setattr)},
       {CALL(open_by_handle_at)}});
  add(rules, forbidden,
      {{CALL(bpf)},
       {CALL(perf_event_open)},
       {CALL(userfaultfd)},
       {CALL(fanotify_init)},
       {CALL(syslog)},
       {CALL(keyctl)},
       {CALL(add_key)},
       {CALL(request_key)},
       {CALL(quotactl)},
       {CALL(quotactl_fd)}});
  add(rules, forbidden,
      {{CALL(init_module)},
       {CALL(finit_module)},
       {CALL(delete_module)},
       {CALL(kexec_load)},
       {CALL(kexec_file_load)},
       {CALL(reboot)},
       {CALL(swapon)},
       {CALL(swapoff)},
       {CALL(acct)},
       {CALL(settimeofday)},
       {CALL(clock_settime)},
       {CALL(sethostname)}});
#ifdef __x86_64__
  add(rules, forbidden, {{CALL(iopl)}, {CALL(ioperm)}, {CALL(modify_ldt)}, {CALL(uselib)}});
#endif
}

void keep_to_own_processes(Rules& rules, unsigned landlock_abi) {
  add(rules, forbidden,
      {{CALL(ptrace)},
       {CALL(process_vm_readv)},
       {CALL(process_vm_writev)},
       {CALL(pidfd_getfd)},
       {CALL(kcmp)},
       {CALL(process_madvise)},
       {CALL(migrate_pages)},
       {CALL(move_pages)}});
  add(rules, own_process,
      {{CALL(kill)},
       {CALL(tkill)},
       {CALL(tgkill)},
       {CALL(rt_sigqueueinfo)},
       {CALL(rt_tgsigqueueinfo)},
       {CALL(pidfd_open)}},
      0);
  for (const NamedCall call : {NamedCall{CALL(prlimit64)},
                               {CALL(sched_setaffinity)},
                               {CALL(sched_setparam)},
                               {CALL(sched_setscheduler)},
                               {CALL(sched_setattr)}}) {
    add_if(rules, own_process, call, has_any(0), 0);
  }
  add(rules, own_process_id, {{CALL(setpriority)}, {CALL(ioprio_set)}}, 1);
  // It also takes the /proc folder of any process, which Landlock guards only from version 6.
  if (landlock_abi < 6) add(rules, absent, {{CALL(pidfd_send_signal)}});

  // A descriptor's owner is sent signals.
  add_if(rules, own_process, {CALL(fcntl)}, {1, F_SETOWN}, 2);
  add_if(rules, forbidden, {CALL(fcntl)}, {1, F_SETOWN_EX});
  add_if(rules, forbidden, {CALL(ioctl)}, {1, FIOSETOWN});
  add_if(rules, forbidden, {CALL(ioctl)}, {1, SIOCSPGRP});
}

void stand_in_for_ipc_namespace(Rules& rules) {
  add(rules, forbidden,
      {{CALL(shmget)},
       {CALL(shmat)},
       {CALL(shmctl)},
       {CALL(semget)},
       {CALL(semop)},
       {CALL(semtimedop)},
       {CALL(semctl)},
       {CALL(msgget)},
       {CALL(msgsnd)},
       {CALL(msgrcv)},
       {CALL(msgctl)},
       {CALL(mq_open)},
       {CALL(mq_unlink)}});
}

// Landlock does not govern a file's mode, owner, times or attributes.
void stand_in_for_read_only_mounts(Rules& rules, unsigned landlock_abi) {
  add(rules, metadata, {{CALL(fchmod)}, {CALL(fchown)}}, -1, 0);
  add(rules, metadata, {{CALL(fchmodat)}, {CALL(fchownat)}, {CALL(utimensat)}}, 1, 0);
  add(rules, unsupported,
      {{CALL(setxattr)},
       {CALL(lsetxattr)},
       {CALL(fsetxattr)},
       {CALL(removexattr)},
       {CALL(lremovexattr)},
       {CALL(fremovexattr)}});
  for (const std::uint64_t request : {FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR, FS_IOC_SETVERSION,
                                      FS_IOC_ENABLE_VERITY, FS_IOC_SET_ENCRYPTION_POLICY}) {
    add_if(rules, unsupported, {CALL(ioctl)}, {1, static_cast<std::uint32_t>(request)});
  }
#ifdef __x86_64__
  add(rules, metadata, {{CALL(chmod)}, {CALL(chown)}, {CALL(lchown)}}, 0);
  add(rules, absent, {{CALL(utime)}, {CALL(utimes)}, {CALL(futimesat)}});
#endif

  // Nor, before version 3, truncation by a caller that cannot write.
  if (landlock_abi >= 3) return;
  add(rules, forbidden, {{CALL(truncate)}});
  add(rules, absent, {{CALL(openat2)}});
  for (const std::uint32_t mode : {O_RDONLY, O_ACCMODE}) {
    add_if(rules, forbidden, {CALL(openat)}, {2, O_TRUNC | mode, O_TRUNC | O_ACCMODE});
#ifdef __x86_64__
    add_if(rules, forbidden, {CALL(open)}, {1, O_TRUNC | mode, O_TRUNC | O_ACCMODE});
#endif
  }
}

// A TCP socket can still be made, so that the address the program wanted is seen.
void stand_in_for_network_namespace(Rules& rules) {
  add(rules, no_network, {{CALL(connect)}, {CALL(bind)}}, 1);
  add(rules, forbidden, {{CALL(listen)}});
  add_if(rules, no_network, {CALL(sendto)}, has_any(3, MSG_FASTOPEN), 4);
  add_if(rules, forbidden, {CALL(sendmsg)}, has_any(2, MSG_FASTOPEN));
  add_if(rules, forbidden, {CALL(sendmmsg)}, has_any(3, MSG_FASTOPEN));
}

void watch_addresses(Rules& rules) {
  add(rules, watch_address, {{CALL(connect)}, {CALL(bind)}, {CALL(sendmsg)}, {SYS_sendmmsg, "sendmsg"}}, 1);
  add_if(rules, watch_address, {CALL(sendto)}, has_any(5), 4);
  add(rules, watch_port, {{CALL(getsockname)}, {CALL(getpeername)}, {CALL(accept)}, {CALL(accept4)}}, 1);
  add_if(rules, watch_port, {CALL(recvfrom)}, has_any(4), 4);
}

// Random names are normalized even where attempts are not recorded.
void watch_new_names(Rules& rules) {
  rules.push_back({SYS_openat, "open", watch_path, 1, 0, has_any(2, O_CREAT)});
  add(rules, watch_path, {{SYS_mkdirat, "mkdir"}}, 1, 0);
#ifdef __x86_64__
  add_if(rules, watch_path, {CALL(open)}, has_any(1, O_CREAT), 0);
  add(rules, watch_path, {{CALL(mkdir)}}, 0);
#endif
}

// A program usually asks whether a file exists before it opens it, and in an empty HOME that is all it does.
void watch_lookups(Rules& rules) {
  // With AT_EMPTY_PATH, these two are the C library's fstat.
  rules.push_back({SYS_newfstatat, "stat", watch_lookup, 1, 0, Condition{3, 0, AT_EMPTY_PATH}});
  rules.push_back({SYS_statx, "stat", watch_lookup, 1, 0, Condition{2, 0, AT_EMPTY_PATH}});
  add(rules, watch_lookup, {{SYS_faccessat, "stat"}, {SYS_faccessat2, "stat"}, {SYS_readlinkat, "stat"}}, 1,
      0);
  add(rules, watch_lookup, {{SYS_chdir, "stat"}, {SYS_statfs, "stat"}}, 0);
  add(rules, watch_lookup, {{SYS_inotify_add_watch, "stat"}}, 1);
#ifdef __x86_64__
  add(rules, watch_lookup, {{CALL(stat)}, {SYS_lstat, "stat"}, {SYS_access, "stat"}, {SYS_readlink, "stat"}},
      0);
#endif
}

void watch_paths(Rules& rules) {
  add(rules, watch_path, {{CALL(execve)}, {CALL(truncate)}}, 0);
  add(rules, watch_path,
      {{SYS_openat, "open"},
       {SYS_openat2, "open"},
       {SYS_mknodat, "mknod"},
       {SYS_unlinkat, "unlink"},
       {SYS_fchmodat, "chmod"},
       {SYS_fchownat, "chown"}},
      1, 0);
  add(rules, watch_path, {{SYS_symlinkat, "symlink"}}, 2, 1);
  add(rules, watch_path, {{SYS_renameat, "rename"}, {SYS_renameat2, "rename"}, {SYS_linkat, "link"}}, 3, 2);
#ifdef __x86_64__
  add(rules, watch_path,
      {{CALL(open)}, {SYS_creat, "open"}, {CALL(rmdir)}, {CALL(unlink)}, {CALL(chmod)}, {CALL(chown)}}, 0);
  add(rules, watch_path, {{CALL(rename)}, {CALL(link)}, {CALL(symlink)}}, 1);
#endif
}

sock_filter load(std::size_t offset) {
  return BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<std::uint32_t>(offset));
}

sock_filter verdict(std::uint32_t action) {
  return BPF_STMT(BPF_RET | BPF_K, action);
}

sock_filter skip(std::uint16_t test, std::uint32_t value, std::uint8_t if_true, std::uint8_t if_false) {
  return BPF_JUMP(static_cast<std::uint16_t>(BPF_JMP | test | BPF_K), value, if_true, if_false);
}

// Expects the call's number in the accumulator, and leaves it there.
void compile(const CallRule& rule, std::vector<sock_filter>& program) {
  const auto number = static_cast<std::uint32_t>(rule.number);
  const sock_filter action =
      verdict(rule.treatment == absent ? SECCOMP_RET_ERRNO | ENOSYS : SECCOMP_RET_TRACE);
  if (!rule.when) {
    program.insert(program.end(), {skip(BPF_JEQ, number, 0, 1), action});
    return;
  }
  const auto& [argument, value, mask, equal] = *rule.when;
  program.insert(
      program.end(),
      {skip(BPF_JEQ, number, 0, 5), load(offsetof(seccomp_data, args) + argument * sizeof(std::uint64_t)),
       BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask), skip(BPF_JEQ, value, equal ? 0 : 1, equal ? 1 : 0), action,
       load(offsetof(seccomp_data, nr))});
}

}  // namespace

CallRules::CallRules(const Enforcement& enforcement, bool records_attempts, bool records_lookups) {
  keep_traced(rules_);
  keep_out_of_the_kernel(rules_);
  keep_to_own_processes(rules_, enforcement.landlock_abi);
  add(rules_, Treatment::socket, {{CALL(socket)}, {CALL(socketpair)}});
  add_if(rules_, shim, {CALL(ioctl)}, {1, shim_route_request});
  if (!enforcement.namespaces) {
    stand_in_for_ipc_namespace(rules_);
    stand_in_for_read_only_mounts(rules_, enforcement.landlock_abi);
    if (enforcement.network != wire::CaptureNetwork::HOST) stand_in_for_network_namespace(rules_);
  }
  watch_addresses(rules_);
  if (records_lookups) add(rules_, watch_address, {{CALL(sendto)}}, 4);
  watch_new_names(rules_);
  if (!records_attempts) return;
  watch_paths(rules_);
  watch_lookups(rules_);
}

const CallRule* CallRules::find(long number, const CallArguments& arguments) const {
  const auto found = std::find_if(rules_.begin(), rules_.end(), [&](const CallRule& rule) {
    if (rule.number != number || !rule.when) return rule.number == number;
    const auto& [argument, value, mask, equal] = *rule.when;
    return ((arguments.at(argument) & mask) == value) == equal;
  });
  return found == rules_.end() ? nullptr : &*found;
}

void CallRules::install() const {
  std::vector<sock_filter> program{
      load(offsetof(seccomp_data, arch)),   skip(BPF_JEQ, native_architecture, 1, 0),
      verdict(SECCOMP_RET_KILL_PROCESS),    load(offsetof(seccomp_data, nr)),
      skip(BPF_JGT, last_known_call, 0, 1), verdict(SECCOMP_RET_ERRNO | ENOSYS)};
  for (const CallRule& rule : rules_) compile(rule, program);
  program.push_back(verdict(SECCOMP_RET_ALLOW));

  const sock_fprog filter{static_cast<unsigned short>(program.size()), program.data()};
  checked(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter), "install the program's seccomp filter");
}

}  // namespace rea::capture
