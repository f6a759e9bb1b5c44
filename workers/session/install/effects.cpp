#include "workers/session/install/effects.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "ipc/shared/digest.h"
#include "ipc/shared/paths.h"
#include "ipc/shared/words.h"
#include "workers/session/capture/capture_summary.h"
#include "workers/session/install/scenario.h"

namespace rea::install {
namespace {

using Paths = std::initializer_list<std::string_view>;

constexpr std::string_view home = "$HOME/";
constexpr std::string_view name_server = "a name server, or another UDP peer";

bool is_within_any(std::string_view path, Paths folders) {
  return std::ranges::any_of(folders, [&](std::string_view folder) { return is_within(path, folder); });
}

const HomeFile* planted(std::string_view path) {
  const auto files = home_files();
  const auto found = std::ranges::find(files, path, &HomeFile::path);
  return found == files.end() ? nullptr : &*found;
}

bool is_acted_on(std::string_view path) {
  return planted(path) != nullptr || is_within_any(path, {".bash_profile",
                                                          ".bash_login",
                                                          ".bash_logout",
                                                          ".bash_aliases",
                                                          ".zshrc",
                                                          ".zshenv",
                                                          ".zprofile",
                                                          ".zlogin",
                                                          ".xprofile",
                                                          ".xinitrc",
                                                          ".pam_environment",
                                                          ".gitconfig",
                                                          ".vimrc",
                                                          ".ssh",
                                                          ".config/autostart",
                                                          ".config/systemd",
                                                          ".config/fish",
                                                          ".config/git",
                                                          ".config/pip",
                                                          ".config/environment.d",
                                                          ".local/bin",
                                                          ".local/lib",
                                                          ".local/share/systemd",
                                                          ".node_modules",
                                                          ".node_libraries",
                                                          "bin"});
}

// Where Node, Python and their build tools look for settings and modules, whatever they run.
bool is_routine_search(std::string_view path) {
  return is_within_any(path, {".node_modules", ".node_libraries", ".pydistutils.cfg", ".local/lib",
                              ".config/pip", ".pip", ".gyp"});
}

// With the capture's labels in a reader's words. The scenario's executable is the shell.
std::string plainly(std::string text) {
  for (const auto& [label, word] : {std::pair<std::string_view, std::string_view>("<executable> -c ", ""),
                                    {"<executable>", "sh"},
                                    {"<temporary-root>/tmp", "$TMPDIR"},
                                    {"<temporary-root>/home", "~"}}) {
    std::string replaced;
    std::size_t from = 0;
    for (std::size_t at = 0; (at = text.find(label, from)) != std::string::npos; from = at + label.size())
      replaced.append(text, from, at - from).append(word);
    text = std::move(replaced.append(text, from));
  }
  return text;
}

// "npm" and its arguments, if Node was started on npm or npx.
std::optional<std::string> npm_call_in(const JsonView& execution) {
  std::vector<std::string> words = execution.at("arguments").strings();
  if (words.size() < 2 || !file_name(words[0]).starts_with("node") ||
      !is_one_of(file_name(words[1]), {"npm", "npx", "npm-cli.js", "npx-cli.js"}))
    return std::nullopt;
  words[1] = std::string(file_name(words[1]).substr(0, 3));
  words.erase(words.begin());
  return join(words, " ");
}

class EffectReader {
 public:
  explicit EffectReader(Effects& effects) : effects_(effects) {}

  // After the processes.
  void read_accesses(const JsonView& accesses) {
    for (const JsonView& access : accesses.elements()) {
      const std::string target = access.at("target").string();
      if (target == "$HOME" && access.at("operation").is("read")) add(searched_home, "~");
      if (!target.starts_with(home)) continue;
      const std::string path = target.substr(home.size());
      const HomeFile* file = planted(path);
      const bool is_look = access.at("operation").is("stat") || access.at("operation").is("read");
      if (path == npm_settings && is_look && !npm_calls_.empty()) {
        for (const std::string& call : npm_calls_) add(used_npm_login, call);
      } else if (file != nullptr && file->is_credential && !access.at("operation").is("stat")) {
        // Opening for writing may be for reading too, and a link or a new name opens the way to it.
        add(read_credentials, "~/" + path);
      } else if (is_look && !is_routine_search(path)) {
        add(searched_home, "~/" + path);
      }
    }
  }

  void read_leftovers(const JsonView& files, bool are_all) {
    std::set<std::string> present;
    for (const JsonView& file : files.elements()) {
      const std::string labelled = file.at("path").string();
      if (!labelled.starts_with(home)) {
        if (!file.at("type").is("directory")) add_file(left_files, labelled, file);
        continue;
      }
      const std::string& path = *present.insert(labelled.substr(home.size())).first;
      const HomeFile* original = planted(path);
      if (original ? file.at("sha256").is(sha256(original->content).hex()) : file.at("type").is("directory"))
        continue;
      add_file(is_acted_on(path) ? changed_startup : changed_home, "~/" + path, file);
    }
    for (const HomeFile& file : home_files()) {
      if (are_all && !present.contains(std::string(file.path)))
        add(changed_startup, fmt::format("~/{} (removed)", file.path));
    }
  }

  void read_attempts(const JsonView& attempts) {
    for (const JsonView& attempt : attempts.elements()) {
      const std::string operation = attempt.at("operation").string();
      const std::string target = attempt.at("target").string();
      if (attempt.at("kind").is("network")) {
        read_address(operation, target);
      } else if (attempt.at("kind").is("call")) {
        // Node tries it at every start.
        if (operation != "io_uring_setup") add(was_refused, operation);
      } else if (!is_routine_use(operation, target, attempt.at("result").string())) {
        add(was_refused, operation + " " + target);
      }
    }
  }

  // Those beneath npm, pip or the last start of Python. The rest is the scenario's own script.
  void read_processes(const JsonView& processes) {
    enum class Role : std::uint8_t { scenario, npm, pip, installers_own, packages };
    std::map<std::uint64_t, Role> roles;
    for (const JsonView& process : processes.elements()) {
      // Only the first is the installer's word: the package may go on to execute anything.
      const std::vector<std::string> commands = commands_of(process);
      const auto began_as = [&](std::string_view words) {
        return !commands.empty() && commands.front().find(words) != std::string::npos;
      };
      const std::uint64_t parent = process.at("parent_pid").count();
      const Role above = roles.contains(parent) ? roles.at(parent) : Role::scenario;
      Role& role = roles[process.at("pid").count()] = above;
      if (above == Role::scenario && parent == 1) {
        role = began_as("npm rebuild --prefix ") ? Role::npm
               : began_as(" -m pip install ")    ? Role::pip
               : began_as("site.addsitedir")     ? Role::packages
                                                 : Role::scenario;
      } else if (above == Role::pip) {
        // pip asks uname and the like about the host, and runs the package's build in another Python.
        role = began_as("python") ? Role::packages : Role::installers_own;
        if (role == Role::packages) add(ran_programs, "its build script or backend, in Python");
      } else if (above == Role::npm) {
        role = Role::packages;
      }
      if (role != Role::packages) continue;
      for (std::size_t index = above == Role::packages ? 0 : 1; index < commands.size(); ++index) {
        // The next is the program that env was to find.
        if (!commands[index].starts_with("/usr/bin/env ") || index + 1 == commands.size())
          add(ran_programs, commands[index]);
      }
      for (const JsonView& execution : process.at("executions").elements()) {
        if (const auto call = npm_call_in(execution)) npm_calls_.push_back(plainly(*call));
      }
      if (process.at("exit").at("by_capture").is_true())
        add(left_running, plainly(process.at("command").string()));
    }
  }

 private:
  // What the runtimes ask for by themselves outside the sandbox.
  static bool is_routine_use(std::string_view operation, std::string_view path, std::string_view result) {
    // npm puts this folder of every ancestor on PATH.
    if (operation == "execve") return folder_of(path).ends_with("/node_modules/.bin");
    if (operation != "open" || result == "EROFS") return false;
    // pip lists /etc to name the distribution.
    return path == "/etc" ||
           is_within_any(path, {"/sys", "/proc", "/dev/tty", "/etc/resolv.conf", "/run/systemd", "/run/host",
                                "/run/userdb", "/lib/userdb", "/var/lib/sss"}) ||
           is_one_of(file_name(path), {"package.json", "pyvenv.cfg", "pyproject.toml"});
  }

  void read_address(const std::string& operation, const std::string& target) {
    // Without namespaces most sockets are refused before they name a peer. The C library makes local ones.
    if (operation == "socket") {
      if (target.starts_with("ipv")) add(tried_network, std::string(name_server));
      if (target.starts_with("ipv") || target.starts_with("unix") || target.starts_with("family 16 ")) return;
    }
    const bool is_name_cache = target.starts_with("unix:/var/run/nscd/") ||
                               target.starts_with("unix:/run/systemd/") ||
                               target.starts_with("unix:/var/lib/sss/");
    // pip's urllib3 tests for IPv6 in this way.
    if (is_name_cache || (operation == "bind" && target == "[::1]:0")) return;
    if (operation == "lookup") return add(tried_network, target);
    if (target == "127.0.0.1:53") return add(tried_network, std::string(name_server));
    add(tried_network, operation == "connect" ? target : operation + " " + target);
  }

  static std::vector<std::string> commands_of(const JsonView& process) {
    std::vector<std::string> commands;
    for (const JsonView& execution : process.at("executions").elements())
      commands.push_back(plainly(join(execution.at("arguments").strings(), " ")));
    return commands;
  }

  void add_file(Effect effect, const std::string& path, const JsonView& file) {
    add(effect, path);
    effects_.contents[path] = fmt::format("{}{}", file.at("sha256").text(), file.at("symlink_target").text());
  }

  void add(Effect effect, std::string value) {
    if (seen_.emplace(effect, value).second) effects_.lists[effect].push_back(std::move(value));
  }

  Effects& effects_;
  std::vector<std::string> npm_calls_;
  std::set<std::pair<Effect, std::string>> seen_;
};

std::string failure_in(const JsonView& exit) {
  if (!exit.at("reason").is("exited")) return "was stopped (" + exit.at("reason").string() + ")";
  if (exit.at("signal").text() != "0")
    return fmt::format("was killed by signal {}", exit.at("signal").text());
  return exit.at("code").text() == "0" ? "" : "failed";
}

}  // namespace

Effects::Effects(const JsonView& capture) : failure(failure_in(capture.at("exit"))) {
  constexpr std::size_t lines_kept = 60;  // a traceback and the installer's advice follow the cause
  if (!failure.empty()) last_lines = capture::last_screen_lines(capture, lines_kept);
  for (std::string& line : last_lines) line = plainly(std::move(line));
  for (const JsonView& unknown : capture.at("residual_unknowns").elements())
    gaps.push_back(unknown.at("reason").string());
  if (capture.at("truncated").is_true()) gaps.emplace_back("The capture met one of its limits.");

  EffectReader reader(*this);
  reader.read_processes(capture.at("process_samples"));
  reader.read_accesses(capture.at("file_accesses"));
  reader.read_leftovers(capture.at("private_files"), gaps.empty());
  reader.read_attempts(capture.at("attempts"));
  std::vector<std::string>& reached = lists[tried_network];
  // It is only worth saying when the names are not known.
  if (reached.size() > 1) std::erase(reached, name_server);
  // A file is often looked for before it is used.
  std::set<std::string> used;
  for (const Effect effect : {read_credentials, changed_startup, changed_home})
    used.insert(lists[effect].begin(), lists[effect].end());
  std::erase_if(lists[searched_home], [&](const std::string& path) {
    const auto next = used.lower_bound(path + "/");
    return used.contains(path) || (path != "~" && next != used.end() && next->starts_with(path + "/"));
  });
}

}  // namespace rea::install
