#include "ipc/program_diff.h"

#include <map>
#include <set>

#include "ipc/profile.h"

namespace rea::analysis {

std::string_view FunctionChange::likely_name() const {
  return (clue.kind == FunctionClue::Kind::own_string ? clue.text : name).view();
}

bool FunctionChange::answers_to(std::string_view wanted) const {
  if (wanted == name.view() || wanted == likely_name()) return true;
  if (!wanted.empty() && clue.kind == FunctionClue::Kind::none && wanted == clue.text.view()) return true;
  const std::optional<Address> address = wanted.starts_with("0x") ? parse_address(wanted) : std::nullopt;
  return address && (address == new_address || address == old_address);
}

void FunctionTotals::count(const FunctionChange& function) {
  switch (function.cause) {
    case FunctionChange::Cause::code:
      ++(!function.old_address ? added : !function.new_address ? removed : changed);
      break;
    case FunctionChange::Cause::data: ++only_in_data; [[fallthrough]];
    case FunctionChange::Cause::other_variable: ++changed; break;
    case FunctionChange::Cause::unknown: ++unknown; break;
    case FunctionChange::Cause::line_numbers: ++line_numbers; break;
    case FunctionChange::Cause::layout: ++layout; break;
    case FunctionChange::Cause::compiler: ++compiler; break;
  }
}

bool is_powerful_import(std::string_view name) {
  const std::optional<content::Topic> topic = content::topic_of_import(name);
  return topic && topic != content::Topic::reads_secrets;
}

}  // namespace rea::analysis

namespace rea::content {

std::optional<Topic> topic_of_import(std::string_view name) {
  static const std::map<Topic, std::set<std::string_view>> imports{
      {Topic::runs_programs,
       {"system", "popen", "execl", "execle", "execlp", "execv", "execve", "execvp", "execvpe", "fexecve",
        "posix_spawn", "posix_spawnp", "CreateProcessA", "CreateProcessW", "ShellExecuteA", "ShellExecuteW",
        "WinExec"}},
      {Topic::loads_code,
       {"dlopen", "ptrace", "memfd_create", "process_vm_writev", "task_for_pid", "CreateRemoteThread",
        "WriteProcessMemory"}},
      {Topic::uses_network,
       {"socket", "connect", "listen", "getaddrinfo", "gethostbyname", "curl_easy_perform", "WSAStartup",
        "InternetOpenA", "InternetOpenW", "WinHttpOpen", "URLDownloadToFileA", "URLDownloadToFileW"}},
      {Topic::takes_privileges,
       {"setuid", "seteuid", "setresuid", "setgid", "capset", "AdjustTokenPrivileges"}},
      {Topic::reads_secrets,
       {"getspnam", "getspnam_r", "getspent", "pam_authenticate", "SecItemCopyMatching", "CredReadW",
        "CryptUnprotectData"}}};
  for (const auto& [topic, names] : imports) {
    if (names.contains(name) || (name.starts_with('_') && names.contains(name.substr(1)))) return topic;
  }
  return std::nullopt;
}

}  // namespace rea::content
