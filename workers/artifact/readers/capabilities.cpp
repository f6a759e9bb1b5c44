#include "workers/artifact/readers/capabilities.h"

#include <array>
#include <map>

#include "workers/streams/bytes.h"

namespace rea::artifact {
namespace {

std::string capability_name(unsigned number) {
  static constexpr std::array names{"chown",
                                    "dac_override",
                                    "dac_read_search",
                                    "fowner",
                                    "fsetid",
                                    "kill",
                                    "setgid",
                                    "setuid",
                                    "setpcap",
                                    "linux_immutable",
                                    "net_bind_service",
                                    "net_broadcast",
                                    "net_admin",
                                    "net_raw",
                                    "ipc_lock",
                                    "ipc_owner",
                                    "sys_module",
                                    "sys_rawio",
                                    "sys_chroot",
                                    "sys_ptrace",
                                    "sys_pacct",
                                    "sys_admin",
                                    "sys_boot",
                                    "sys_nice",
                                    "sys_resource",
                                    "sys_time",
                                    "sys_tty_config",
                                    "mknod",
                                    "lease",
                                    "audit_write",
                                    "audit_control",
                                    "setfcap",
                                    "mac_override",
                                    "mac_admin",
                                    "syslog",
                                    "wake_alarm",
                                    "block_suspend",
                                    "audit_read",
                                    "perfmon",
                                    "bpf",
                                    "checkpoint_restore"};
  return "cap_" + (number < names.size() ? names[number] : std::to_string(number));
}

}  // namespace

std::string capabilities_text(std::string_view attribute) {
  // A word of flags, then a permitted and an inheritable word for each 32 capabilities.
  const unsigned count = attribute.size() >= 20 ? 64 : attribute.size() >= 12 ? 32 : 0;
  std::map<std::string, std::string> names_by_flags;
  for (unsigned number = 0; number < count; ++number) {
    const auto is_set = [&](unsigned word) {
      return (le32(attribute, word + number / 32 * 8) >> number % 32 & 1) != 0;
    };
    std::string flags = std::string(is_set(8) ? "i" : "") + (is_set(4) ? "p" : "");
    if (flags.empty()) continue;
    if ((le32(attribute, 0) & 1) != 0) flags.insert(0, "e");
    std::string& names = names_by_flags[flags];
    names += (names.empty() ? "" : ",") + capability_name(number);
  }
  std::string text;
  for (const auto& [flags, names] : names_by_flags)
    text.append(text.empty() ? "" : " ").append(names + '=' + flags);
  return text;
}

}  // namespace rea::artifact
