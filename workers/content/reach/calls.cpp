#include "workers/content/reach/calls.h"

#include <algorithm>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/content/pattern.h"

namespace rea::content {
namespace {

using Manner = Reference::Manner;

enum class Effect : std::uint8_t {
  none,
  join,
  parent,
  same,
  test,
  read,
  copy,
  load,
  run,
  spawn,
  evaluate,
  move
};

Effect effect_in_any_language(std::string_view name) {
  if (is_one_of(name, {"join", "resolve", "joinpath", "Path", "catfile"})) return Effect::join;
  if (name == "dirname") return Effect::parent;
  if (is_one_of(name,
                {"abspath", "realpath", "realpathSync", "normalize", "normpath", "absolute", "str",
                 "fileURLToPath", "pathToFileURL", "URL", "expand_path", "toString", "to_s", "format"})) {
    return Effect::same;
  }
  if (is_one_of(name,
                {"existsSync", "exists", "isfile", "isdir", "statSync", "chmod", "chmodSync", "unlinkSync",
                 "mkdirSync", "rmSync", "writeFile", "writeFileSync", "log", "warn", "error", "print"})) {
    return Effect::test;
  }
  if (is_one_of(name, {"readFile", "readFileSync", "createReadStream", "open", "openSync", "read",
                       "read_text", "read_bytes", "binread"})) {
    return Effect::read;
  }
  if (is_one_of(name, {"copyFile", "copyFileSync", "cpSync", "symlinkSync", "copyfile", "copy", "copy2", "cp",
                       "symlink"}))
    return Effect::copy;
  return name == "chdir" ? Effect::move : name == "eval" ? Effect::evaluate : Effect::none;
}

Effect effect_in_javascript(const Call& call) {
  const std::string_view name = call.function;
  if (is_one_of(name, {"require", "import", "__require", "_require", "require$1", "_load"}))
    return Effect::load;
  if (is_one_of(name, {"fork", "Worker", "dlopen"})) return Effect::run;
  if (name == "register" && !call.arguments.empty() && call.arguments.front().text.starts_with('.'))
    return Effect::load;
  if (call.owner == "WebAssembly" && is_one_of(name, {"instantiate", "compile", "Module"}))
    return Effect::evaluate;
  if (is_one_of(name, {"execSync", "execFile", "execFileSync", "spawn", "spawnSync", "execa", "execaSync",
                       "execaCommand", "execaCommandSync"}))
    return Effect::spawn;
  // Regular expressions have an `exec` too.
  if (name == "exec") {
    const bool is_of_process = call.owner.empty() || is_one_of(call.owner, {"cp", "shell", "proc"}) ||
                               ascii_lower(call.owner).find("child") != std::string::npos;
    return is_of_process ? Effect::spawn : Effect::none;
  }
  if (is_one_of(name, {"Function", "Script", "runInThisContext", "runInNewContext", "runInContext",
                       "compileFunction", "_compile"})) {
    return Effect::evaluate;
  }
  return effect_in_any_language(name);
}

Effect effect_in_python(const Call& call) {
  const std::string_view name = call.function;
  if (is_one_of(name, {"__import__", "import_module", "run_module"})) return Effect::load;
  if (is_one_of(name, {"run_path", "execfile", "spec_from_file_location", "SourceFileLoader", "load_source",
                       "CDLL"})) {
    return Effect::run;
  }
  if (is_one_of(name, {"popen", "Popen", "check_call", "check_output", "getoutput", "spawn", "execl",
                       "execlp", "execv", "execve", "execvp"}) ||
      (is_one_of(name, {"run", "call", "system"}) && is_one_of(call.owner, {"", "subprocess", "sp", "os"}))) {
    return Effect::spawn;
  }
  if (name == "exec") return Effect::evaluate;
  return call.owner == "path" && is_one_of(name, {"insert", "append"}) ? Effect::move
                                                                       : effect_in_any_language(name);
}

Effect effect_in_ruby(std::string_view name) {
  if (is_one_of(name, {"require", "require_relative", "load", "autoload", "do"})) return Effect::load;
  if (is_one_of(name, {"system", "exec", "spawn", "popen", "sh", "xsystem", "capture2", "capture3"}))
    return Effect::spawn;
  return name == "instance_eval" || name == "class_eval" ? Effect::evaluate : effect_in_any_language(name);
}

Effect effect_of(const Call& call, Language language) {
  if (language == Language::javascript) return effect_in_javascript(call);
  return language == Language::python ? effect_in_python(call) : effect_in_ruby(call.function);
}

// ["a", "b"].join("/"), or "/".join(["a", "b"])
Value joined_list(const Value& list, const Value& separator) {
  static const Pattern between("' '");
  if (list.text.size() < 3 || separator.text.size() != 1 || separator.text == "\\") return {};
  std::string text = list.text.substr(1, list.text.size() - 3);
  between.replace_all(text, separator.text);
  return {std::move(text), list.source, false, list.is_doubtful};
}

Value joined(const Call& call) {
  if (call.arguments.size() == 1 && call.function == "join") {
    if (call.receiver.is_list) return joined_list(call.receiver, call.arguments.front());
    if (call.arguments.front().is_list) return joined_list(call.arguments.front(), call.receiver);
  }
  const bool is_of_path = call.receiver.text.find('/') != std::string::npos && !call.receiver.is_list;
  std::string path = is_of_path ? call.receiver.text : "";
  for (const Value& part : call.arguments) path += (path.empty() ? "" : "/") + part.text;
  if (path.empty() || call.receiver.is_list) return {};
  return {.text = path, .is_doubtful = std::ranges::any_of(call.arguments, &Value::is_doubtful)};
}

std::string shell_quoted(std::string_view word) {
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

std::string command_line(std::span<const Value> arguments) {
  std::string line = arguments.front().text;
  for (const Value& argument : arguments.subspan(1)) {
    // What is not known after a command is most often its options.
    if (argument.text != anything)
      line += " " + (argument.is_list ? argument.text : shell_quoted(argument.text));
  }
  return line;
}

void load(References& references, const Call& call, Language language) {
  const Value& subject = call.function == "autoload" ? call.arguments.back() : call.arguments.front();
  std::string name = subject.text;
  if (language == Language::python) {
    name.erase(0, name.find_first_not_of('.'));  // a relative name is sought in the folders above anyway
    std::ranges::replace(name, '.', '/');
  }
  references.add(Manner::module, name, language);
  if (subject.is_doubtful) references.add(Manner::module, anything, language);
  // These find and load the package's addon.
  if (is_one_of(name, {"bindings", "node-gyp-build"})) references.add(Manner::script, "*.node");
}

// What a file holds is run if it becomes the code or the command itself.
void run_text(References& references, const Value& value, std::string_view text, Language language) {
  if (!value.source.empty() && value.text.starts_with(anything)) {
    references.add(Manner::script, value.source, language);
    if (!says_nothing(value.source)) return;
  }
  if (language == Language::shell && says_nothing(text)) {
    references.spawns_unknown = true;
  } else {
    references.add(Manner::code, text, language);
  }
}

}  // namespace

void Value::append(const Value& part) {
  if (!(text.ends_with(anything) && part.text == anything)) text += part.text;
  if (text.size() > longest) text = anything;
  if (source.empty()) source = part.source;
  is_doubtful |= part.is_doubtful;
}

Value list_of(std::span<const Value> items) {
  Value list{.text = "", .is_list = true};
  for (const Value& item : items)
    list.append({shell_quoted(item.text) + " ", item.source, false, item.is_doubtful});
  return list;
}

void mention(References& references, const Value& value) {
  if (!value.is_list) references.add(Manner::mention, value.text);
}

Value interpret(References& references, const Call& call, Language language) {
  const Effect effect = effect_of(call, language);
  if (effect == Effect::join) return joined(call);
  if (is_one_of(call.function, {"call", "apply", "bind"})) let_escape(references, call.owner, language);
  if (call.function == "expand_path" && call.arguments.size() == 2)
    return {call.arguments[1].text + "/" + call.arguments[0].text};
  // A method of a path has that path for its subject.
  const bool is_method =
      call.arguments.empty() || call.function.starts_with("read_") || call.function == "format";
  // Many a setup.py has a `read` of its own, which takes the parts of a path.
  const bool takes_parts = call.function == "read" && call.owner.empty() && call.arguments.size() > 1;
  const Value subject = takes_parts ? joined(call) : is_method ? call.receiver : call.arguments.front();
  switch (effect) {
    case Effect::parent: return {subject.text + "/.."};
    case Effect::same:
      for (const Value& part : call.function == "format" ? call.arguments : std::span<const Value>())
        references.add(Manner::mention, part.text);
      return subject;
    case Effect::test: return {};
    case Effect::read:
      if (!subject.source.empty() && subject.text == anything) return subject;
      references.add(Manner::read, subject.text);
      return {.source = subject.text};
    case Effect::copy:
      if (call.arguments.size() < 2) break;
      references.add(Manner::read, subject.text);
      references.add_copy(subject.text, call.arguments[1].text);
      return {};
    case Effect::move: references.changes_folder = true; return {};
    default: break;
  }
  if (!call.receiver.is_list) references.add(Manner::mention, call.receiver.text);
  if (call.arguments.empty()) return {.source = call.receiver.source};

  Value result{.source = call.receiver.source};
  switch (effect) {
    case Effect::load:
      load(references, call, language);
      if (subject.text.ends_with(".json")) result.source = subject.text;
      references.can_spawn |= !process_module(subject.text).empty() && language == Language::javascript;
      return result;
    case Effect::spawn:
      run_text(references, subject, command_line(call.arguments), Language::shell);
      references.spawns_unknown |= std::ranges::any_of(call.arguments, &Value::is_doubtful);
      break;
    case Effect::evaluate: {
      const Value& code = call.function == "Function" ? call.arguments.back() : subject;
      run_text(references, code, code.text, language);
      return result;
    }
    case Effect::run:
      references.add(Manner::script, (language == Language::python ? call.arguments.back() : subject).text,
                     language);
      if (call.function == "fork" && !says_nothing(subject.text)) load(references, call, language);
      break;
    default: references.spawns_unknown |= call.function == "promisify";
  }
  for (const Value& argument : call.arguments) {
    if (!argument.is_list) references.add(Manner::mention, argument.text);
    if (result.source.empty()) result.source = argument.source;
  }
  return result;
}

bool has_effect(const Call& call, Language language) {
  const Effect effect = effect_of(call, language);
  return effect >= Effect::read && effect <= Effect::evaluate;
}

void let_escape(References& references, std::string_view function, Language language) {
  if (language != Language::javascript) return;
  const Effect effect = effect_of({.function = function}, language);
  if (effect == Effect::load) references.add(Manner::module, anything, language);
  references.spawns_unknown |= effect == Effect::spawn || effect == Effect::run;
}

std::string_view process_module(std::string_view specifier) {
  if (is_one_of(specifier,
                {"child_process", "node:child_process", "shelljs", "cross-spawn", "execa", "tinyexec", "zx"}))
    return "child_process";
  return specifier == "subprocess" ? "subprocess" : "";
}

bool takes_bare_arguments(std::string_view word) {
  const Effect effect = effect_in_ruby(word);
  return word != "do" && (effect == Effect::load || effect == Effect::spawn || effect == Effect::evaluate);
}

}  // namespace rea::content
