#include "workers/content/reach/references.h"

#include <algorithm>
#include <vector>

#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/content/ecosystems/ecosystem.h"
#include "workers/content/pattern.h"

namespace rea::content {
namespace {

using Manner = Reference::Manner;

constexpr std::size_t longest_path = 1024;
// A shell script that runs `node -e` that runs a command that...
constexpr int deepest_nesting = 6;

// The files that a directive of CMake, Meson or udev stands for without spelling them out.
void read_directives(References& references, std::string_view line) {
  static const Pattern directive(
      R"re((?i)\b(add_subdirectory|subdir|include)\s*\(\s*["']?([\w./*-]+)|\b(?:RUN|PROGRAM|IMPORT)(?:\{\w+\})?[+=]*"([^"]*)")re");
  std::string_view rest = line;
  for (std::string name, path, command; directive.take_next(rest, &name, &path, &command);) {
    references.add(Manner::code, command, Language::shell);
    if (name.empty()) continue;
    name = ascii_lower(name);
    references.add(Manner::script, path + (name == "include"  ? ".cmake"
                                           : name == "subdir" ? "/meson.build"
                                                              : "/CMakeLists.txt"));
  }
}

// Takes out of `line` the commands whose output gyp's <!(…) and make's $(shell …) stand for, and leaves gaps.
// Both tools count brackets and ignore quotes.
void take_expansions(References& references, std::string& line) {
  static const Pattern opener(R"([<>^]!@?\(|\$\(shell )");
  struct Expansion {
    std::size_t start;
    std::size_t outer_depth;
  };
  if (!opener.is_in(line)) return;
  std::string kept;
  std::vector<Expansion> open;
  std::size_t depth = 0;
  const auto close = [&] {
    std::string command = kept.substr(open.back().start);
    std::erase(command, '\\');
    references.add(Manner::code, command, Language::shell);
    kept.replace(open.back().start, std::string::npos, anything);
    depth = open.back().outer_depth;
    open.pop_back();
  };
  for (std::string_view rest = line; !rest.empty();) {
    if (opener.take(rest)) {
      open.push_back({kept.size(), std::exchange(depth, 0)});
      continue;
    }
    const char c = rest[0];
    rest.remove_prefix(1);
    if (c == ')' && depth == 0 && !open.empty()) {
      close();
    } else {
      if (c == '(') ++depth;
      if (c == ')' && depth > 0) --depth;
      kept += c;
    }
  }
  while (!open.empty()) close();
  line = std::move(kept);
}

// Makefiles, gyp files, crontabs, units and the like. Any word may name a script, and any value may be
// a command line.
void read_configuration(References& references, std::string_view text) {
  static const Pattern command(R"(\bCOMMAND .*|^\t.*|[=:] *["']?[/.\w].* .*|"[/.\w][^"]* [^"]*")");
  static const Pattern lead_in(R"(^(?:COMMAND |\t[@+-]*|[=:] *["']?|")|\\|["'],? *$)");
  static const Pattern variable(R"([$<]@?\([\w-]+\)|\$\{[\w:-]+\})");
  static const Pattern scheduled(R"(\s*(?:@\w+\s|(?:[\d*][^\s]*\s+){3}|Exec\w*\s*=[@:+!-]*)(.*))");
  static const Pattern word(R"([\w./@*+~-]+)");
  references.spawns_unknown = true;
  while (!text.empty()) {
    std::string line(take_line(text));
    if (trim(line).starts_with('#')) continue;
    variable.replace_all(line, "*");
    read_directives(references, line);
    // The command of a crontab or a unit follows some fields or signs, as that of a launcher does.
    if (std::string rest; scheduled.matches(line, &rest))
      references.add(Manner::code, "nohup " + rest, Language::shell);
    word.each_match(line, [&](std::string_view path) {
      if (path.find_first_of("./") != path.npos) references.add(Manner::mention, path);
      return true;
    });
    take_expansions(references, line);
    command.each_match(line, [&](std::string_view match) {
      std::string code(match);
      lead_in.replace_all(code, "");
      references.add(Manner::code, code, Language::shell);
      return true;
    });
  }
}

void read_markup(References& references, std::string_view text) {
  static const Pattern link(R"((?i)\b(?:src|href)\s*=\s*["']?([\w./@+~-]+))");
  std::string_view rest = text;
  for (std::string path; link.take_next(rest, &path);) references.add(Manner::mention, path);
}

bool takes_effect_unasked(const std::string& path) {
  const Hook* hook = find_hook(path, path);
  return hook != nullptr && hook->trigger >= Trigger::unasked;
}

// What becomes of a copy becomes of its original.
void follow_copies(References& references) {
  const auto is_run = [&](Manner manner, const std::string& path) {
    const auto next = references.found.lower_bound({manner, path});
    return next != references.found.end() && next->manner == manner && next->text == path;
  };
  for (const auto& [from, to] : std::exchange(references.copies, {})) {
    if (is_run(Manner::script, to) || is_run(Manner::module, to)) references.add(Manner::script, from);
    if (takes_effect_unasked(to) ||
        takes_effect_unasked(to + (to.ends_with('/') ? "" : "/") + std::string(file_name(from))))
      references.add(Manner::placed, from);
  }
}

void read_layer(References& references, std::string_view text, Language language, std::string_view path,
                Scrutiny scrutiny) {
  switch (language) {
    case Language::unknown: return;
    case Language::shell: return read_shell(references, text, scrutiny);
    case Language::configuration: return read_configuration(references, text);
    case Language::markup: return read_markup(references, text);
    case Language::ruby:
    case Language::perl: return read_ruby(references, text, language, path);
    default: return read_script(references, text, language, path, scrutiny);
  }
}

}  // namespace

Language language_run_by(std::string_view program) {
  program = file_name(program);
  if (program.ends_with(".exe")) program.remove_suffix(4);
  program = program.substr(0, program.find_last_not_of("0123456789.") + 1);
  if (is_one_of(program, {"node", "nodejs", "bun", "deno", "tsx", "ts-node", "babel-node", "jiti", "zx"}))
    return Language::javascript;
  if (is_one_of(program, {"python", "pythonw", "pypy", "py"})) return Language::python;
  if (is_one_of(program, {"ruby", "jruby"})) return Language::ruby;
  if (program == "perl") return Language::perl;
  if (is_one_of(program, {"sh", "bash", "dash", "ash", "zsh", "ksh", "fish", "cmd", "pwsh", "powershell"}))
    return Language::shell;
  if (is_one_of(program, {"php", "lua", "luajit", "tclsh", "Rscript", "java", "osascript"}))
    return Language::configuration;
  return Language::unknown;
}

Language language_of(std::string_view path, std::string_view text) {
  static const Pattern interpreter(R"(^#! *(?:\S*/env +(?:-\S+ +|\w+=\S* +)*)?(\S+))");
  if (std::string program; text.starts_with("#!") && interpreter.is_in(text.substr(0, 256), &program)) {
    const Language language = language_run_by(program);
    return language == Language::unknown ? Language::configuration : language;
  }
  const std::string_view name = file_name(path);
  const std::string_view ending = name.substr(name.rfind('.') + 1);
  if (is_one_of(ending, {"js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"})) return Language::javascript;
  if (is_one_of(ending, {"py", "pyw"})) return Language::python;
  if (is_one_of(ending, {"rb", "rake", "gemspec", "rakefile"})) return Language::ruby;
  if (is_one_of(ending, {"pl", "pm"})) return Language::perl;
  if (is_one_of(ending, {"sh", "bash", "zsh", "bat", "cmd", "ps1"})) return Language::shell;
  if (is_one_of(ending, {"gyp", "gypi", "mk", "cmake", "makefile", "gnumakefile"}) ||
      is_one_of(name, {"cmakelists.txt", "meson.build", "build.rs"})) {
    return Language::configuration;
  }
  return is_one_of(ending, {"html", "htm"}) ? Language::markup : Language::unknown;
}

bool is_typescript(std::string_view path) {
  return is_one_of(path.substr(path.rfind('.') + 1), {"ts", "mts", "cts", "tsx"});
}

bool says_nothing(std::string_view path) {
  return path.starts_with(anything) && path.find_first_not_of("*/. '") == path.npos;
}

void References::add(Manner manner, std::string_view text, Language language) {
  if (text.empty()) return;
  if (says_nothing(text) || (text.size() > longest_path && manner != Manner::code)) {
    loads_unknown |= manner == Manner::module;
    spawns_unknown |= manner == Manner::script || manner == Manner::command;
    evaluates_unknown |= manner == Manner::code;
    reads_unknown |= manner == Manner::read;
    if (manner != Manner::module && manner != Manner::task) return;
    text = anything;
  }
  found.insert({manner, std::string(text), language});
}

void References::add_copy(std::string_view from, std::string_view to) {
  if (!says_nothing(file_name(from)) && from.size() + to.size() <= longest_path) copies.emplace(from, to);
}

References find_references(std::string_view text, Language language, std::string_view path,
                           Scrutiny scrutiny) {
  References references;
  read_layer(references, text, language, path, scrutiny);
  for (int depth = 0;; ++depth) {
    const auto first = references.found.lower_bound({Manner::code});
    const auto last = references.found.lower_bound({Manner::read});
    if (first == last) break;
    const std::vector<Reference> inner(first, last);
    references.found.erase(first, last);
    for (const Reference& code : inner) {
      if (depth < deepest_nesting) {
        read_layer(references, code.text, code.language, path, scrutiny);
      } else {
        references.add(Manner::module, anything, code.language);
      }
    }
  }
  follow_copies(references);
  return references;
}

}  // namespace rea::content
