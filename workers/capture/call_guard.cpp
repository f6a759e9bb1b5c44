#include "workers/capture/call_guard.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workers/capture/paths.h"

namespace rea::capture {
namespace {

constexpr int socket_type_mask = 0xf;
constexpr int ioprio_of_process = 1;

int folder_argument(const CallRule& rule, const SystemCall& call) {
  return rule.folder < 0 ? AT_FDCWD : call.integer(rule.folder);
}

std::string socket_kind(int family, int type) {
  const std::string_view how = type == SOCK_STREAM ? "stream" : type == SOCK_DGRAM ? "datagram" : "other";
  switch (family) {
    case AF_UNIX: return fmt::format("unix {}", how);
    case AF_INET: return fmt::format("ipv4 {}", how);
    case AF_INET6: return fmt::format("ipv6 {}", how);
    default: return fmt::format("family {} {}", family, how);
  }
}

bool may_make_socket(const Enforcement& enforcement, int family, int type, int protocol) {
  const bool shares_network = enforcement.network == wire::CaptureNetwork::HOST;
  switch (family) {
    // Only a mount namespace hides the host's socket files. Its abstract sockets take a network
    // namespace or Landlock 6.
    case AF_UNIX:
      return enforcement.namespaces && enforcement.input_sockets == InputSockets::unreachable &&
             (!shares_network || enforcement.landlock_abi >= 6);
    case AF_INET:
    case AF_INET6:
      return enforcement.namespaces || shares_network ||
             (type == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP));
    // The routing table, which the resolver reads.
    case AF_NETLINK: return protocol == 0 && (enforcement.namespaces || shares_network);
    default: return false;
  }
}

// The arguments of the chmod, chown and utimensat families.
struct MetadataChange {
  enum class Kind : std::uint8_t { mode, owner, times };

  Kind kind = Kind::mode;
  int first_value = 0;  // an argument's index
  int flags = 0;
};

MetadataChange change_in(const CallRule& rule, const SystemCall& call) {
  const int first_value = std::max(rule.subject, rule.folder) + 1;
  if (rule.number == SYS_utimensat) return {MetadataChange::Kind::times, first_value, call.integer(3)};
  if (rule.number == SYS_fchownat) return {MetadataChange::Kind::owner, first_value, call.integer(4)};
  if (rule.name == "lchown") return {MetadataChange::Kind::owner, first_value, AT_SYMLINK_NOFOLLOW};
  return {rule.name.ends_with("chown") ? MetadataChange::Kind::owner : MetadataChange::Kind::mode,
          first_value};
}

// The file that the caller's arguments name, held so that it cannot be swapped after the check.
Fd hold_subject(Tracee caller, const CallRule& rule, const SystemCall& call, int flags) {
  const bool has_path = rule.subject >= 0 && call.pointer(rule.subject) != 0;
  std::optional<std::string> path = has_path ? caller.read_path(call.pointer(rule.subject)) : "";
  if (!path || (has_path && path->empty() && (flags & AT_EMPTY_PATH) == 0)) {
    errno = path ? ENOENT : EFAULT;
    return {};
  }
  for (const std::string_view own : {"/proc/self/", "/dev/"}) {
    if (path->starts_with(std::string(own) + "fd/")) path = caller.proc_path(path->substr(own.size()));
  }

  Fd folder(
      open(caller.proc_path(Tracee::folder_entry(folder_argument(rule, call))).c_str(), O_PATH | O_CLOEXEC));
  if (path->empty()) return folder;
  const int no_follow = (flags & AT_SYMLINK_NOFOLLOW) != 0 ? O_NOFOLLOW : 0;
  return Fd(openat(folder.get(), path->c_str(), O_PATH | O_CLOEXEC | no_follow));
}

long apply(Tracee caller, const SystemCall& call, const MetadataChange& change,
           const std::string& held_path) {
  const std::uint64_t first = call.pointer(change.first_value);
  int result = 0;
  if (change.kind == MetadataChange::Kind::mode) {
    result = fchmodat(AT_FDCWD, held_path.c_str(), static_cast<mode_t>(first), 0);
  } else if (change.kind == MetadataChange::Kind::owner) {
    const auto group = static_cast<gid_t>(call.pointer(change.first_value + 1));
    result = fchownat(AT_FDCWD, held_path.c_str(), static_cast<uid_t>(first), group, 0);
  } else {
    std::array<timespec, 2> times{};
    if (first != 0 && !caller.read_memory(first, std::as_writable_bytes(std::span(times)))) return -EFAULT;
    result = utimensat(AT_FDCWD, held_path.c_str(), first != 0 ? times.data() : nullptr, 0);
  }
  return result == 0 ? 0 : -errno;
}

}  // namespace

std::optional<WatchedCall> CallGuard::on_entry(Tracee caller) {
  const auto call = caller.entering_call();
  if (!call) return std::nullopt;
  // With no rule, a filter of the program's own asked for a tracer, and as far as it knows there is none.
  const CallRule* rule = rules_.find(call->number, call->arguments);
  if (const auto result = rule != nullptr ? decide(caller, *rule, *call) : -ENOSYS) {
    caller.skip_call(*result);
    return std::nullopt;
  }

  WatchedCall watched{rule, *call};
  switch (rule->treatment) {
    case Treatment::watch_port: return watched;
    case Treatment::watch_address:
      watched.attempts = network_.record_peers(caller, *rule, *call);
      return watched.attempts.empty() ? std::nullopt : std::optional(std::move(watched));
    case Treatment::watch_path:
    case Treatment::watch_lookup:
      if (auto use = files_.on_entry(caller, *rule, *call)) {
        if (use->is_too_deep && rule->name == "mkdir") {
          caller.skip_call(refuse(AttemptKind::FILE, rule->name, use->path.value_or(""), ENAMETOOLONG));
          return std::nullopt;
        }
        watched.use = std::move(*use);
        return watched;
      }
      return std::nullopt;
    default: return std::nullopt;
  }
}

void CallGuard::on_return(Tracee caller, const WatchedCall& watched) {
  const CallRule& rule = *watched.rule;
  const long result = caller.call_result().value_or(-EINTR);
  if (rule.treatment == Treatment::watch_address) {
    for (const std::size_t place : watched.attempts) attempts_.conclude(place, result);
  } else if (rule.treatment != Treatment::watch_port) {
    files_.on_return(caller, rule, watched.use, result);
  } else if (result >= 0) {
    network_.learn_port(caller, rule, watched.call);
  }
}

std::optional<long> CallGuard::decide(Tracee caller, const CallRule& rule, const SystemCall& call) {
  switch (rule.treatment) {
    case Treatment::absent: return -ENOSYS;
    case Treatment::unsupported: return -EOPNOTSUPP;
    case Treatment::forbidden: return refuse(AttemptKind::CALL, rule.name, {}, EPERM);
    case Treatment::no_network:
      return refuse(AttemptKind::NETWORK, rule.name,
                    read_peer(caller, call.pointer(rule.subject), call.pointer(rule.subject + 1)).text,
                    ENETUNREACH);
    case Treatment::socket: return decide_socket(rule, call);
    case Treatment::own_process_id:
      if (call.integer(0) != (rule.number == SYS_setpriority ? int{PRIO_PROCESS} : ioprio_of_process)) {
        return refuse(AttemptKind::CALL, rule.name, {}, EPERM);
      }
      [[fallthrough]];
    case Treatment::own_process: return decide_process(rule, call.integer(rule.subject));
    case Treatment::metadata: return change_metadata(caller, rule, call);
    case Treatment::shim: return shims_.route_for(caller);
    case Treatment::watch_address:
    case Treatment::watch_port:
    case Treatment::watch_path:
    case Treatment::watch_lookup: return std::nullopt;
  }
  return -ENOSYS;
}

std::optional<long> CallGuard::decide_socket(const CallRule& rule, const SystemCall& call) {
  const int family = call.integer(0);
  const int type = call.integer(1) & socket_type_mask;
  // One end of a datagram pair could still send to any socket.
  const bool is_closed_pair =
      rule.number == SYS_socketpair && family == AF_UNIX && (type == SOCK_STREAM || type == SOCK_SEQPACKET);
  if (is_closed_pair || may_make_socket(enforcement_, family, type, call.integer(2))) return std::nullopt;
  return refuse(AttemptKind::NETWORK, rule.name, socket_kind(family, type), EACCES);
}

std::optional<long> CallGuard::decide_process(const CallRule& rule, pid_t target) {
  if (lineage_.owns(target)) return std::nullopt;
  if (target == -1) return refuse(AttemptKind::CALL, rule.name, "every process", ESRCH);
  // As in a pid namespace, outsiders do not exist. Missing a child that has gone is no refusal.
  const bool is_outsider = target > 0 && getpgid(target) >= 0;
  return is_outsider ? refuse(AttemptKind::CALL, rule.name, "a process outside the capture", ESRCH) : -ESRCH;
}

long CallGuard::change_metadata(Tracee caller, const CallRule& rule, const SystemCall& call) {
  const MetadataChange change = change_in(rule, call);
  const Fd held = hold_subject(caller, rule, call, change.flags);
  if (!held) return -errno;

  const std::string held_path = fmt::format("/proc/self/fd/{}", held.get());
  std::string real_path = read_link(AT_FDCWD, held_path).value_or("");
  const bool is_nameless = status_of(held.get()).st_nlink == 0;
  if (is_nameless || view_.lets_write(real_path)) return apply(caller, call, change, held_path);
  return refuse(AttemptKind::FILE, rule.name, std::move(real_path), EPERM);
}

long CallGuard::refuse(AttemptKind kind, std::string_view operation, std::string target, int error) {
  attempts_.record(kind, operation, std::move(target), -error);
  return -error;
}

}  // namespace rea::capture
