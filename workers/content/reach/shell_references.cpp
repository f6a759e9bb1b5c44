#include "workers/content/reach/commands.h"
#include "workers/scripts/shell.h"

namespace rea::content {
namespace {

class ShellReferences final : public scripts::ShellListener {
 public:
  explicit ShellReferences(References& references) : references_(references) {}

  void on_command(const scripts::ShellCommand& command) override {
    if (command.words.size() == 2 && command.words[0] == "cat" && !command.output.empty())
      references_.add_copy(command.words[1], command.output);
    interpret_command(references_, command.words, command.input);
  }

  void on_assignment(std::string_view name, const std::string& value, scripts::Range /*range*/) override {
    if (name == "NODE_OPTIONS")
      references_.add(Reference::Manner::code, "node " + value + " -e 0", Language::shell);
    if (name == "LD_PRELOAD" || name == "BASH_ENV") references_.add(Reference::Manner::script, value);
    references_.changes_search_path |= name == "PATH" || name == "PYTHONPATH" || name == "NODE_PATH";
  }

  void on_file_read(const std::string& path, scripts::Range /*range*/) override {
    references_.add(Reference::Manner::read, path);
  }

  void on_possible_value(std::string_view value) override {
    references_.add(Reference::Manner::mention, value);
  }

 private:
  References& references_;
};

}  // namespace

void read_shell(References& references, std::string_view text, Scrutiny scrutiny) {
  // Generated scripts such as `configure` are long, and the shell's grammar is the slowest.
  const std::size_t longest_parsed = scrutiny == Scrutiny::thorough ? 4 << 20 : 128 << 10;
  ShellReferences listener(references);
  scripts::read_shell_commands(text, listener, longest_parsed);
}

}  // namespace rea::content
