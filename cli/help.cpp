#include "cli/help.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/render/render.h"
#include "cli/syntax.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"

namespace rea::cli {
namespace {

using Rows = std::vector<std::pair<std::string, std::string>>;

constexpr std::size_t widest_label = 28;

std::string section(std::string_view title, const Rows& rows, std::size_t width) {
  if (rows.empty()) return {};
  std::size_t column = 0;
  for (const auto& [label, text] : rows) column = std::max(column, std::min(label.size(), widest_label) + 4);
  std::string out = fmt::format("\n{}:\n", title);
  for (const auto& [label, text] : rows) {
    out += "  " + label;
    const std::size_t used = label.size() + 2;
    if (!text.empty())
      out += used + 2 > column ? "\n" + std::string(column, ' ') : std::string(column - used, ' ');
    out += wrap(text, column, width) + "\n";
  }
  return out;
}

Rows rows_of(const std::vector<Parameter>& parameters) {
  Rows rows;
  for (const Parameter& parameter : parameters) rows.emplace_back(parameter.label(), parameter.explanation());
  return rows;
}

// The commands by what they are for, the common ones first.
std::vector<std::pair<std::string_view, std::vector<std::string_view>>> jobs() {
  return {
      {"Look into a package",
       {"review", "grep", "diff", "read-artifact", "inventory-artifact", "extract-artifact"}},
      {"Read a program's code",
       {"analyze", "trace", "decompile", "function", "search", "xrefs", "imports", "exports"}},
      {"Watch a program run", {"capture-process", "show-capture", "compare-process-captures"}},
      {"Set up", {"setup", "doctor", "mcp", "policy", "uninstall"}},
      {"Inspect Apple software",
       {"inspect-macho", "inspect-signature", "inspect-plist", "list-architectures", "demangle-swift"}},
      {"Draw conclusions",
       {"investigate-versions", "compare-functions", "build-call-path", "find-changed-behavior",
        "correlate-static-and-runtime", "verify-reconstruction"}},
      {"Keep Evidence", {"evidence-import", "evidence-export", "compare", "import-reference-source"}},
      {"About REA", {"capabilities", "providers", "completions", "manual"}},
  };
}

}  // namespace

std::string general_help(std::size_t width) {
  std::vector<const Command*> unplaced;
  for (const Command& command : catalog().commands) unplaced.push_back(&command);
  std::string commands;
  for (const auto& [title, names] : jobs()) {
    Rows rows;
    for (const std::string_view name : names) {
      const Command* command = find_command(name);
      if (std::erase(unplaced, command) > 0) rows.emplace_back(command->name, command->summary);
    }
    commands += section(title, rows, width);
  }
  Rows others;
  for (const Command* command : unplaced) others.emplace_back(command->name, command->summary);
  commands += section("Other commands", others, width);
  Rows flags = rows_of(common_flags(formats_of("")));
  flags.emplace_back("--version", "Print the version.");
  return "REA investigates software that you did not write, through confined workers.\n\n"
         "Usage: rea COMMAND [ARGUMENT...] [flags]\n" +
         commands + section("Flags", flags, width);
}

std::string command_help(const Command& command, std::size_t width) {
  const Syntax syntax(command);
  const std::string aliases = command.aliases.empty() ? "" : "Also: " + join(command.aliases, ", ") + "\n";
  return fmt::format("{}\n\nUsage: {}\n{}", wrap(command.summary, 0, width), syntax.usage, aliases) +
         section("Arguments", rows_of(syntax.positionals), width) +
         section("Flags", rows_of(syntax.flags), width) +
         section("Common flags", rows_of(common_flags(syntax.formats)), width);
}

}  // namespace rea::cli
