#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

// What a script says about other files, before anyone looks for them.
namespace rea::content {

enum class Language : std::uint8_t { unknown, javascript, python, ruby, perl, shell, configuration, markup };

// By a "#!" line, or else by the file's name.
Language language_of(std::string_view path, std::string_view text);
bool is_typescript(std::string_view path);
// What a program such as python3.11 or /bin/dash interprets.
Language language_run_by(std::string_view program);

// Stands for the parts of a path that are known only when the script runs.
inline constexpr std::string_view anything = "*";

// Whether a path with such gaps is all gaps.
bool says_nothing(std::string_view path);

struct Reference {
  enum class Manner : std::uint8_t {
    module,   // loaded by the language's own rules. Python's dots are written as slashes.
    script,   // a path that is run
    command,  // a name that is looked up on the PATH
    placed,   // a path that is copied or linked to where it takes effect unasked
    task,     // a script of the nearest manifest
    code,     // the text is itself a program
    read,     // a path that is opened
    mention,  // any other text, which may be a path
  };
  Manner manner = Manner::mention;
  std::string text;  // a path from the top of the package starts with "/"
  Language language = Language::unknown;

  bool operator<(const Reference& other) const {
    return std::tie(manner, text, language) < std::tie(other.manner, other.text, other.language);
  }
};

struct References {
  std::set<Reference> found;
  std::set<std::string> imports_at_top;  // Python's modules that are loaded whenever this one is
  std::set<std::pair<std::string, std::string>> copies;  // from and to
  // What the script does with values that could not be worked out.
  bool loads_unknown = false;
  bool spawns_unknown = false;
  bool evaluates_unknown = false;
  bool reads_unknown = false;
  bool can_spawn = false;            // it loads a module for starting programs, by whatever name
  bool changes_folder = false;       // so a relative path may start anywhere
  bool changes_search_path = false;  // so a command or module may lie anywhere

  // Raises the matching flag if `text` says nothing.
  void add(Reference::Manner manner, std::string_view text, Language language = Language::unknown);
  void add_copy(std::string_view from, std::string_view to);
};

enum class Scrutiny : std::uint8_t {
  routine,   // only the statements that load, run or open something are parsed
  thorough,  // for what runs on installation or unasked: all of it is
};

// With those of the code that it holds in strings. `path` is the script's own.
References find_references(std::string_view text, Language language, std::string_view path,
                           Scrutiny scrutiny = Scrutiny::thorough);

// One layer each: code in a string is left as a reference.
void read_script(References& references, std::string_view text, Language language, std::string_view path,
                 Scrutiny scrutiny);
void read_ruby(References& references, std::string_view text, Language language, std::string_view path);
void read_shell(References& references, std::string_view text, Scrutiny scrutiny);

}  // namespace rea::content
