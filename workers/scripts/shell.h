#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "workers/scripts/tree.h"

namespace rea::scripts {

// A simple command, with quotes taken off, the script's variables filled in, and "*" for what is not known.
struct ShellCommand {
  std::vector<std::string> words;
  std::string input;      // a here-document, or what `echo` pipes into it
  std::string output;     // the file that it writes
  bool is_piped = false;  // it reads what another prints
  Range range;
};

class ShellListener {
 public:
  virtual void on_command(const ShellCommand& command) = 0;
  virtual void on_assignment(std::string_view /*name*/, const std::string& /*value*/, Range /*range*/) {}
  virtual void on_file_read(const std::string& /*path*/, Range /*range*/) {}
  // A value that a variable may have, though its uses are not known to.
  virtual void on_possible_value(std::string_view /*value*/) {}

 protected:
  ~ShellListener() = default;
};

// Reads a shell script, or a batch file that is simple enough to pass for one. Where it cannot be parsed, or
// is longer than `longest_parsed`, all that might be a command is taken for one, and the result is false.
bool read_shell_commands(std::string_view text, ShellListener& listener, std::size_t longest_parsed);

}  // namespace rea::scripts
