// Runs a command as a host would that lacks some features:
//
//   host_without namespaces,landlock COMMAND [ARGUMENT...]

#include <sched.h>
#include <seccomp.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

int main(int count, char** arguments) {
  if (count < 3) return 2;
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  const auto lacks = [&](const char* feature) { return std::strstr(arguments[1], feature) != nullptr; };
  const auto refuse = [&](int call, unsigned error) {
    seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), call, 0);
  };

  // As Docker's default profile does.
  if (lacks("namespaces")) {
    const scmp_arg_cmp new_user{0, SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER};
    seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1, &new_user);
    refuse(SCMP_SYS(unshare), EPERM);
    refuse(SCMP_SYS(clone3), ENOSYS);
  }
  // As Ubuntu does: a namespace can be made, but not used.
  if (lacks("mounts")) refuse(SCMP_SYS(mount), EACCES);
  if (lacks("landlock")) refuse(SCMP_SYS(landlock_create_ruleset), ENOSYS);
  if (lacks("ptrace")) refuse(SCMP_SYS(ptrace), EPERM);

  if (seccomp_load(filter) == 0) execv(arguments[2], arguments + 2);
  std::perror("host_without");
  return 2;
}
