#include "workers/sandbox/landlock.h"

#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ipc/error.h"
#include "ipc/shared/fd.h"

namespace rea {
namespace {

// Debian 12's header stops at version 2, so what came later is spelled out here.
constexpr std::uint64_t fs_of_version_1 = (1U << 13) - 1;
constexpr std::uint64_t fs_refer = 1U << 13;               // version 2
constexpr std::uint64_t fs_truncate = 1U << 14;            // version 3
constexpr std::uint64_t net_bind_and_connect = 0b11;       // version 4
constexpr std::uint64_t fs_device_ioctl = 1U << 15;        // version 5
constexpr std::uint64_t scope_sockets_and_signals = 0b11;  // version 6

struct Ruleset {
  std::uint64_t handled_fs = 0;
  std::uint64_t handled_net = 0;
  std::uint64_t scoped = 0;
};

constexpr std::uint64_t fs_read = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr std::uint64_t fs_of_files = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE |
                                      LANDLOCK_ACCESS_FS_WRITE_FILE | fs_truncate | fs_device_ioctl;

// An older kernel accepts the longer struct as long as what it does not know is zero.
Ruleset everything_known_to(unsigned abi, Tcp tcp) {
  return {.handled_fs = fs_of_version_1 | (abi >= 2 ? fs_refer : 0) | (abi >= 3 ? fs_truncate : 0) |
                        (abi >= 5 ? fs_device_ioctl : 0),
          .handled_net = abi >= 4 && tcp == Tcp::denied ? net_bind_and_connect : 0,
          .scoped = abi >= 6 ? scope_sockets_and_signals : 0};
}

std::uint64_t rights_for(PathAccess access) {
  switch (access) {
    case PathAccess::read: return fs_read;
    case PathAccess::execute: return fs_read | LANDLOCK_ACCESS_FS_EXECUTE;
    case PathAccess::create:
      return fs_read | LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
             LANDLOCK_ACCESS_FS_WRITE_FILE | fs_truncate;
    case PathAccess::modify: return ~(LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK);
    case PathAccess::prune: return LANDLOCK_ACCESS_FS_REMOVE_DIR;
  }
  return 0;
}

}  // namespace

unsigned landlock_abi() {
  const long version = syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  return version < 0 ? 0 : static_cast<unsigned>(version);
}

unsigned restrict_paths(std::span<const PathRule> rules, Tcp tcp) {
  const unsigned abi = landlock_abi();
  if (abi == 0) return 0;

  const Ruleset handled = everything_known_to(abi, tcp);
  const Fd ruleset(static_cast<int>(checked(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0),
                                            "create a Landlock ruleset")));
  for (const auto& [descriptor, access] : rules) {
    const std::uint64_t possible =
        S_ISDIR(status_of(descriptor).st_mode) ? handled.handled_fs : handled.handled_fs & fs_of_files;
    const landlock_path_beneath_attr rule{.allowed_access = rights_for(access) & possible,
                                          .parent_fd = descriptor};
    checked(syscall(SYS_landlock_add_rule, ruleset.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0),
            "add a Landlock rule");
  }
  checked(syscall(SYS_landlock_restrict_self, ruleset.get(), 0), "enforce the Landlock ruleset");
  return abi;
}

}  // namespace rea
