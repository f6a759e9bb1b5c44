#include "workers/content/reach/commands.h"

#include <algorithm>
#include <vector>

#include "ipc/shared/paths.h"
#include "ipc/shared/words.h"
#include "workers/content/pattern.h"

namespace rea::content {
namespace {

using Manner = Reference::Manner;
using Words = std::span<const std::string>;

// Programs that run one of their arguments.
bool is_launcher(std::string_view name) {
  static const Pattern launcher(
      "exec|env|nohup|nice|ionice|chrt|taskset|setsid|timeout|flock|chroot|unshare|stdbuf|xargs|trap|busybox|"
      "sudo|doas|su|sg|pkexec|runuser|setpriv|setuidgid|chpst|gosu|su-exec|fakeroot|chronic|"
      "systemd-run|systemd-cat|start-stop-daemon|dbus-run-session|xvfb-run|"
      "npx|pnpx|cross-env|cross-env-shell|concurrently|call|start");
  return launcher.matches(name);
}

bool reads_its_arguments(std::string_view name) {
  return is_one_of(name,
                   {"cat",  "zcat", "xzcat", "gzip",  "gunzip", "xz", "base64",  "xxd", "openssl", "head",
                    "tail", "rev",  "tar",   "unzip", "jq",     "cp", "install", "ucf", "patch",   "dd"});
}

// Tools that run files of fixed names, in or below the folder that they are started in.
std::vector<std::string_view> files_run_by(std::string_view tool) {
  if (tool == "make" || tool == "gmake") return {"*makefile", "*makefile.in"};
  if (tool == "cmake" || tool == "cmake-js") return {"CMakeLists.txt"};
  if (tool == "cargo" || tool == "napi") return {"*/build.rs", ".cargo/config.toml", ".cargo/config"};
  if (tool == "meson") return {"meson.build"};
  if (tool == "rake") return {"Rakefile", "rakelib/*.rake"};
  if (tool == "patch-package") return {"patches/*"};
  if (tool == "pip" || tool == "pip3") return {"setup.py"};
  // It loads a prebuilt addon to see whether that works.
  if (tool == "node-gyp-build") return {"binding.gyp", "prebuilds/*.node"};
  if (tool.starts_with("node-gyp") || tool == "node-pre-gyp" || tool == "prebuild") return {"binding.gyp"};
  return {};
}

void add_script(References& references, Language language, const std::string& path) {
  references.add(Manner::script, path, language);
  if (says_nothing(path)) return;
  // Node.js finds its script as it finds a module, and Python runs a folder.
  if (language == Language::javascript)
    references.add(Manner::module, (path.find_first_of("./*") != 0 ? "./" : "") + path, language);
  if (language == Language::python) references.add(Manner::script, path + "/__main__.py", language);
}

// perl -MSome::Module, ruby -rsome/library
void add_attached_module(References& references, Language language, std::string_view option) {
  if (!(language == Language::perl && option.starts_with("-M")) &&
      !(language == Language::ruby && option.starts_with("-r")))
    return;
  std::string path(option.substr(2));
  for (std::size_t at = 0; (at = path.find("::", at)) != path.npos && at < 256;) path.replace(at, 2, "/");
  references.add(Manner::module, path, language);
}

void interpret_interpreter(References& references, Language language, Words arguments,
                           std::string_view input) {
  const bool is_node = language == Language::javascript;
  bool has_script = false;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string_view word = arguments[at];
    if (!word.starts_with('-') && !(is_node && word == "run") && word != "/c") {
      add_script(references, language, arguments[at]);
      has_script = true;
      // It may have been the value of an option, as in `bash -o pipefail`.
      if (at > 0 && arguments[at - 1].starts_with('-') && language_of(word, {}) != language &&
          !word.starts_with('/'))
        continue;
      return;
    }
    const std::string_view option = word.substr(0, word.find('='));
    add_attached_module(references, language, option);
    const bool is_short = !option.starts_with("--");
    const bool gives_code =
        language == Language::shell || language == Language::python
            ? (is_short && option.ends_with('c')) || option == "-Command"
            : (is_short && option.ends_with('e')) || is_one_of(option, {"--eval", "-p", "--print"});
    const bool gives_module =
        language == Language::python
            ? option == "-m"
            : language != Language::shell && is_one_of(option, {"-r", "--require", "--import", "--loader"});
    if (!gives_code && !gives_module && option != "--run") continue;
    if (option == word && at + 1 == arguments.size()) break;
    std::string value(option == word ? arguments[++at] : word.substr(option.size() + 1));
    if (option == "-m") {
      std::ranges::replace(value, '.', '/');
      references.add(Manner::module, value + "/__main__", language);
    }
    references.add(gives_code ? Manner::code : gives_module ? Manner::module : Manner::task, value, language);
    if (!gives_module || option == "-m") return;
  }
  if (has_script || (arguments.size() == 1 && is_one_of(arguments[0], {"-v", "-V", "--version"}))) return;
  references.spawns_unknown |= input.empty();
  references.add(Manner::code, input.empty() ? anything : input, language);
}

void interpret_task_runner(References& references, std::string_view name, Words arguments) {
  for (const std::string& word : arguments) {
    if (word == "--") return;
    if (word.starts_with('-') || is_one_of(word, {"run", "run-script"})) continue;
    // `npm install` installs dependencies, whose own scripts are counted anyway.
    if (is_one_of(word, {"install", "i", "ci"}) && &word == arguments.data()) return;
    if (word == "exec" || word == "dlx")
      return references.add(Manner::code, "npx " + join({&word + 1, std::to_address(arguments.end())}, " "),
                            Language::shell);
    references.add(Manner::task, word);
    if (!name.starts_with("run-") && name != "npm-run-all") return;
  }
}

// Programs that run, or put in place, the files that some of their arguments name.
bool interpret_file_runner(References& references, std::string_view name, Words arguments) {
  if (is_one_of(name, {".", "source", "insmod"})) {
    if (!arguments.empty()) references.add(Manner::script, arguments.front());
  } else if (is_one_of(name, {"awk", "gawk", "sed", "make", "psql"})) {
    for (std::size_t at = 1; at < arguments.size(); ++at) {
      if (arguments[at - 1] == "-f") references.add(Manner::script, arguments[at]);
    }
  } else if (name == "run-parts") {
    for (const std::string& word : arguments) {
      if (!word.starts_with('-')) references.add(Manner::script, word + "/*");
    }
  } else if (is_one_of(name, {"crontab", "systemd-tmpfiles", "systemd-sysusers"})) {
    for (const std::string& word : arguments) references.add(Manner::placed, word);
  } else if (name == "concurrently") {
    for (const std::string& word : arguments) {
      if (word.starts_with("npm:")) references.add(Manner::task, word.substr(4));
    }
  } else {
    return false;
  }
  return true;
}

// Returns whether the program is one whose arguments matter.
bool interpret_arguments(References& references, Words words, std::string_view input) {
  const std::string_view name = file_name(words.front());
  const Words arguments = words.subspan(1);
  const bool runs_a_task = name == anything && !arguments.empty() && arguments.front() == "run";
  const bool is_task_runner = runs_a_task || is_one_of(name, {"npm", "npm.cmd", "yarn", "pnpm", "bun",
                                                              "run-s", "run-p", "npm-run-all"});
  const Language language = language_run_by(name);
  if (language != Language::unknown) interpret_interpreter(references, language, arguments, input);
  if (is_task_runner) interpret_task_runner(references, name, arguments);
  return language != Language::unknown || is_task_runner ||
         interpret_file_runner(references, name, arguments);
}

void interpret_program(References& references, std::string_view program) {
  const std::string_view name = file_name(program);
  references.add(name == program ? Manner::command : Manner::script, program);
  for (const std::string_view file : files_run_by(name)) {
    references.add(Manner::script, file);
    references.spawns_unknown = true;
  }
  if (is_one_of(name, {"gulp", "grunt"})) references.add(Manner::script, std::string(name) + "file.*");
  if (is_one_of(name, {"webpack", "rollup", "vite", "tsup", "babel", "postcss"}))
    references.add(Manner::script, std::string(name) + ".config.*");
}

void interpret_copy(References& references, Words arguments) {
  for (const std::string& from : arguments.first(arguments.size() - 1)) {
    if (!from.starts_with('-')) references.add_copy(from, arguments.back());
  }
}

// What `find` lists may be run by its -exec, or by whatever reads the list.
void interpret_find(References& references, Words arguments) {
  const auto test =
      std::ranges::find_if(arguments, [](const auto& word) { return word == "-name" || word == "-iname"; });
  const std::string name = arguments.end() - test > 1 ? test[1] : std::string(anything);
  if (says_nothing(arguments.front()) || (arguments.front() == "." && name == anything)) return;
  for (const char* between : {"/", "/*/"})
    references.add(Manner::mention, arguments.front() + between + name);
}

// `retry node setup.js`: whatever the first program is, it starts the second.
bool starts_interpreter(Words words) {
  const Language language = language_run_by(words.front());
  return language != Language::unknown && words.size() > 1 && language_of(words[1], {}) == language;
}

}  // namespace

void interpret_command(References& references, Words words, std::string_view input) {
  if (words.empty()) return;
  const std::string_view name = file_name(words.front());
  const Words arguments = words.subspan(1);
  if (name == "eval") return references.add(Manner::code, join(arguments, " "), Language::shell);
  if (is_one_of(name, {"echo", "printf", "[", "[[", "test", "rm", "rmdir", "mkdir", "chown", "chmod"}))
    return;

  interpret_program(references, words.front());
  interpret_arguments(references, words, input);
  if (arguments.size() > 1 && is_one_of(name, {"cp", "ln", "mv", "install", "ucf"}))
    interpret_copy(references, arguments);
  if (!arguments.empty() && name == "find") interpret_find(references, arguments);
  const bool launches = is_launcher(name);
  // Each of these reads all the arguments after it, and the input. Past so many, anything may run.
  int programs_left = 8;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string_view word = arguments[at];
    const std::string_view option = word.substr(0, word.find('='));
    references.changes_folder |=
        is_one_of(option, {"-C", "--prefix", "--cwd", "--directory", "-w", "--workspace"});
    const std::string_view value =
        word.starts_with('-') ? word.substr(std::min(option.size() + 1, word.size())) : word;
    references.add(reads_its_arguments(name) ? Manner::read : Manner::mention, value);

    const bool may_be_command = launches || (at > 0 && arguments[at - 1].starts_with("-exec"));
    if (starts_interpreter(arguments.subspan(at)))
      add_script(references, language_run_by(word), arguments[at + 1]);
    references.spawns_unknown |= name == "find" && may_be_command && says_nothing(word);
    if (!may_be_command || word.starts_with('-') || says_nothing(word)) continue;
    if (word.find(' ') != word.npos) {
      references.add(Manner::code, word, Language::shell);
    } else {
      interpret_program(references, word);
      if (programs_left > 0 && interpret_arguments(references, arguments.subspan(at), input)) --programs_left;
    }
  }
  references.spawns_unknown |= programs_left == 0;
  references.changes_folder |= name == "cd" || name == "pushd";
  references.spawns_unknown |= launches && !arguments.empty() && says_nothing(arguments.front());
}

}  // namespace rea::content
