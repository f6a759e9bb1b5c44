#include "workers/content/profile/gist.h"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/content/pattern.h"

namespace rea::content {
namespace {

constexpr std::size_t most_gist_parts = 16;

std::string listed(std::string verb, std::vector<std::string> names) {
  names.resize(std::min(names.size(), most_gist_parts));
  return names.empty() ? std::string() : std::move(verb) + join(names);
}

// The first few settings of a file, and the number of the others.
class SettingList {
 public:
  void add(const std::string& line) {
    constexpr std::size_t most_shown = 3;
    const auto is_user = [](const std::string& one) {
      return one.starts_with("User=") || one.starts_with("User =");
    };
    // Only the last user holds, and it is always shown.
    const auto user = is_user(line) ? std::ranges::find_if(shown_, is_user) : shown_.end();
    if (user != shown_.end()) {
      *user = line;
    } else if (shown_.size() < most_shown) {
      shown_.push_back(line);
    } else {
      if (is_user(line)) shown_.back() = line;
      ++more_;
    }
  }

  [[nodiscard]] bool empty() const { return shown_.empty(); }
  [[nodiscard]] std::string text() const {
    return join(shown_, "; ") + (more_ > 0 ? "; " + std::to_string(more_) + " more" : "");
  }

 private:
  std::vector<std::string> shown_;
  std::size_t more_ = 0;
};

// In the order in which the script names them, but the weightiest first.
std::string commands_in(std::string_view path, std::string_view script) {
  static const Pattern at_start(
      R"((?m)(?:^|[;&|(`!]|\b(?:if|then|else|do|while|exec|nohup|sudo) )[ \t]*(?:/[\w/]*bin/)?([a-z][\w.+-]*)(?:[ \t;]|$))");
  static const Pattern routine(
      "if|then|else|elif|fi|case|esac|for|while|until|do|done|test|set|unset|export|local|readonly|exit|"
      "return|"
      "rem|call|goto|shift|break|continue|true|false|cd|pwd|read|command|type|which|trap|umask|exec|wait|"
      "sleep|cat|cut|tr|"
      "e?grep|sed|awk|sort|uniq|head|tail|wc|ls|find|xargs|expr|basename|dirname|readlink|realpath|mktemp|"
      "touch|"
      "cp|mv|ln|cmp|diff|stat|id|getent|date|uname|env|chgrp|pidof|ulimit|restorecon|dpkg|dpkg-query|"
      "dpkg-maintscript-helper|md5sum|db_\\w+|log_\\w+|status_of_proc");
  static const Pattern weighty(
      R"(curl|wget|nc|(?:add|del)(?:user|group)|(?:user|group)(?:add|mod|del)|setcap|dpkg-(?:statoverride|divert)|)"
      R"(pam-auth-update|ssh-keygen|crontab|modprobe|apt-key|update-ca-certificates|base64|python.*|node|perl)");
  static const Pattern definition(R"((?m)^[ \t]*(?:function +)?([\w-]+) *\(\))");
  // Words in comments and messages are not among these.
  std::set<std::string> unlisted;
  const References references = find_references(script, Language::shell, path);
  for (const Reference& reference : references.found) {
    if (reference.manner == Reference::Manner::command || reference.manner == Reference::Manner::script)
      unlisted.emplace(file_name(reference.text));
  }
  std::string_view rest = script;
  for (std::string function; definition.take_next(rest, &function);) unlisted.erase(function);

  std::vector<std::string> commands;
  for (std::size_t at = 0; const auto found = at_start.find<1>(script, at);) {
    const std::string command(*found);
    // A keyword both ends one match and begins the next.
    const bool is_keyword =
        is_one_of(command, {"if", "then", "else", "do", "while", "exec", "nohup", "sudo"});
    const std::size_t start = found->data() - script.data();
    at = is_keyword && start > at ? start : is_keyword ? start + 1 : start + command.size();
    if (unlisted.erase(command) > 0 && !routine.matches(command)) commands.push_back(command);
  }
  std::ranges::stable_partition(commands, [](const std::string& one) { return weighty.matches(one); });
  return listed("runs ", std::move(commands));
}

// What an install script takes from other packages is much of what it does.
std::string modules_in(std::string_view path, std::string_view script, Language language) {
  std::vector<std::string> modules;
  const References references = find_references(script, language, path);
  for (const Reference& reference : references.found) {
    std::string_view name = reference.text;
    if (name.starts_with("node:")) name.remove_prefix(5);
    if (reference.manner != Reference::Manner::module || name.find_first_of("./") == 0 ||
        name.find('*') != name.npos)
      continue;
    name = name.substr(0, name.find('/', name.starts_with('@') ? name.find('/') + 1 : 0));
    if (!is_one_of(name, {"", "fs", "path", "os", "url", "util", "process", "module", "sys", "re", "io",
                          "typing", "pathlib", "__future__"}) &&
        modules.size() < most_gist_parts && std::ranges::count(modules, name) == 0)
      modules.emplace_back(name);
  }
  return listed("loads ", std::move(modules));
}

std::string settings_gist(std::string_view path, std::string_view text) {
  static const Pattern telling(
      R"((?:Exec(?:Start)?|User|DynamicUser|On(?:Calendar|BootSec)|Listen\w+|AmbientCapabilities) ?=.*|)"
      R"((?:@(?:reboot|\w+ly)|[\d*][\d*,/-]* [\d*]\S* \S+ \S+ \S+) .*|.*\b(?:RUN\+?=|NOPASSWD|ALL ?=|pam_\w+\.so).*)");
  static const Pattern blanks(R"([ \t]+)");
  if (text.starts_with("-----BEGIN CERTIFICATE")) return "a certificate to be trusted";
  SettingList telling_lines;
  SettingList all_lines;
  bool is_tree = path.find("systemd/") != path.npos;
  while (!text.empty()) {
    std::string line(trim(take_line(text)));
    if (line.empty() || line.find_first_of("#;") == 0 || line.starts_with("//")) continue;
    blanks.replace_all(line, " ");
    line.resize(utf8_prefix(line, 200).size());
    is_tree |= line.starts_with('<') || line.ends_with('{');
    if (line.starts_with('[')) continue;
    if (telling.matches(line)) telling_lines.add(line);
    all_lines.add(line);
  }
  // The first lines of a tree say nothing.
  return !telling_lines.empty() || is_tree ? telling_lines.text() : all_lines.text();
}

}  // namespace

std::string gist_of_hook(std::string_view path, std::string_view text, Language language) {
  if (path.ends_with(".gyp")) return "builds native code with node-gyp";
  if (path.ends_with(".gypi")) return {};
  if (path.find("bash_completion.d/") != path.npos) return "shell completion";
  if (path.ends_with("DEBIAN/triggers") || path.ends_with(".pth") || language == Language::unknown ||
      language == Language::configuration)
    return settings_gist(path, text);
  if (language == Language::shell) return commands_in(path, text);
  return language == Language::javascript || language == Language::python ? modules_in(path, text, language)
                                                                          : "";
}

bool starts_nothing(std::string_view path, std::string_view text, Language language) {
  const bool is_triggers = path.ends_with("DEBIAN/triggers");
  if (!is_triggers && !(language == Language::configuration && path.ends_with(".conf"))) return false;
  while (!text.empty()) {
    const std::string_view line = trim(take_line(text));
    const bool is_comment = line == "#" || (line.starts_with('#') && !line.starts_with("#include"));
    if (!line.empty() && !is_comment && !(is_triggers && line.starts_with("activate"))) return false;
  }
  return true;
}

}  // namespace rea::content
