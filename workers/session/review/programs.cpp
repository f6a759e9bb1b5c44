#include "workers/session/review/programs.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"

namespace rea::review {
namespace {

using analysis::ProgramDiff;
using analysis::UnreadPart;

// Those that the format's compilers and linkers have long given unless told not to. Whether a program needs
// a stack protector or fortified calls depends on its code.
std::vector<std::string> missing_defences(const ReviewedFile& file) {
  using Names = std::vector<std::string>;
  // The linker gives them.
  if (file.profile.is_object) return {};
  const Magic magic = file.entry().magic;
  const Names usual = magic == Magic::elf  ? Names{"nx", "pie", "relro"}
                      : magic == Magic::pe ? Names{"nx", "aslr"}
                                           : Names{"nx", "pie"};
  Names missing;
  for (const std::string& defence : usual) {
    const bool is_lacking = std::ranges::any_of(file.programs, [&](const ProgramDiff& program) {
      return std::ranges::count(program.hardening.gained, defence) == 0;
    });
    if (is_lacking) missing.push_back(defence);
  }
  return missing;
}

// Every program of its platform links these.
bool is_runtime(std::string_view library) {
  return is_one_of(library, {"libc", "libm", "libdl", "librt", "libpthread", "libgcc_s", "libstdc++",
                             "libc++", "libsystem", "kernel32", "ntdll", "msvcrt"}) ||
         library.starts_with("ld-") || library.starts_with("api-ms-win-") || library.starts_with("vcruntime");
}

// The tables of a cipher, or a compressed manual, look as random as packed code but are a small part.
bool is_much_of(const ReviewedFile& file, const UnreadPart& part) {
  return part.size > file.entry().size / 3;
}

void add_summary(Tally& tally, const ReviewedFile& file) {
  std::vector<std::string> parts;
  for (const ProgramDiff& program : file.programs) parts.push_back(program.architecture);
  parts = {join(parts, "+"), human_bytes(file.entry().size)};
  const ProgramDiff& first = file.programs.front();
  if (file.profile.is_object) {
    parts.emplace_back("not yet linked");
  } else if (first.libraries.gained.empty() && first.imports.gained.empty()) {
    parts.emplace_back("static, so no imports show what it does");
  }
  const std::vector<std::string> missing = missing_defences(file);
  if (!missing.empty()) parts.push_back("lacks " + join(missing));
  constexpr std::uint64_t largest_table = 16 << 10;
  std::uint64_t random_bytes = 0;
  for (const UnreadPart& part : first.unread)
    random_bytes += part.kind == UnreadPart::Kind::packed ? part.size : 0;
  if (random_bytes > largest_table) parts.push_back(human_bytes(random_bytes) + " looks random");
  std::vector<std::string> libraries;
  for (const std::string& library : first.libraries.gained) {
    const std::string_view name = file_name(library).substr(0, file_name(library).find('.'));
    if (!is_runtime(ascii_lower(name))) libraries.emplace_back(name);
  }
  const bool is_privileged = (file.entry().mode.value_or(0) & 06000) != 0;
  tally.add(explain::Kind::native_code, file,
            {.level = level_of_capability(file),
             .text = join(parts) + (libraries.empty() ? "" : "; links " + join(libraries)),
             .weight = (missing.empty() ? 0 : 200) + (is_privileged ? 100 : 0) +
                       static_cast<int>(std::bit_width(file.entry().size))});
}

// A program that never looks up or parses an address most likely talks to a local socket.
explain::Level level_of_import(const ReviewedFile& file, content::Topic topic) {
  const explain::Level level = level_of_capability(file);
  if (topic != content::Topic::uses_network || level != explain::Level::high) return level;
  const auto reaches_out = [](std::string_view name) {
    if (name.starts_with('_')) name.remove_prefix(1);
    return name.starts_with("inet_") || (content::topic_of_import(name) == content::Topic::uses_network &&
                                         name != "socket" && name != "connect");
  };
  return std::ranges::any_of(file.programs.front().imports.gained, reaches_out) ? level
                                                                                : explain::Level::medium;
}

// A place for each function that calls such imports, and one for those that no function was seen to call.
void add_imports(Tally& tally, const ReviewedFile& file) {
  std::map<content::Topic, std::set<std::string>> uncalled;
  for (const ProgramDiff& program : file.programs) {
    for (const std::string& import : program.imports.gained) {
      if (const auto topic = content::topic_of_import(import)) uncalled[*topic].insert(import);
    }
  }
  const auto imported = uncalled;
  const auto add = [&](content::Topic topic, std::string_view verb, const std::set<std::string>& names,
                       std::string function, bool is_routine = false) {
    if (names.empty()) return;
    tally.add(*kind_of(topic), file,
              {.level = is_routine ? explain::Level::low : level_of_import(file, topic),
               .text = std::string(verb) + join(std::vector(names.begin(), names.end())),
               .function = std::move(function),
               .weight = names.size() > 1 ? 1 : 0});
  };
  for (const analysis::FunctionChange& function : file.programs.front().functions) {
    std::map<content::Topic, std::set<std::string>> called;
    for (const analysis::SharedText& callee : function.calls.gained) {
      const std::string name(callee.view());
      const auto topic = content::topic_of_import(name);
      // A static program has such functions of its own.
      if (!topic || (!imported.empty() && !(imported.contains(*topic) && imported.at(*topic).contains(name))))
        continue;
      called[*topic].insert(name);
      uncalled[*topic].erase(name);
    }
    // A runtime library's way to start a program lets the caller choose the user, which only root can.
    const bool only_spawns =
        called.contains(content::Topic::runs_programs) && (file.entry().mode.value_or(0) & 06000) == 0;
    // Go's runtime has a wrapper for each way to change the user, whether or not the program uses it.
    const bool is_wrapper = function.name.view().starts_with("_cgo_libc_set");
    for (const auto& [topic, names] : called)
      add(topic, "calls ", names, std::string(function.name.view()),
          (only_spawns || is_wrapper) && topic == content::Topic::takes_privileges);
  }
  for (const auto& [topic, names] : uncalled) add(topic, "imports ", names, {});
}

void add_unread(Tally& tally, const ReviewedFile& file, const ProgramDiff& program) {
  const std::vector<std::string> descriptions = explain::describe(program.unread);
  for (std::size_t index = 0; index < descriptions.size(); ++index) {
    const UnreadPart& part = program.unread[index];
    if (part.kind == UnreadPart::Kind::leftover) continue;
    if (part.kind != UnreadPart::Kind::packed) {
      // A linker's stub that nothing calls.
      const bool is_stub = part.kind == UnreadPart::Kind::undecoded && part.size <= 32;
      tally.add(explain::Kind::not_examined, file,
                {is_stub ? explain::Level::low : explain::unexamined(file, {}).level(), descriptions[index]});
    } else if (is_much_of(file, part)) {
      tally.add(explain::Kind::obfuscated, file, {explain::Level::high, descriptions[index]});
    }
  }
}

}  // namespace

void add_program(Tally& tally, const ReviewedFile& file) {
  if (file.programs.empty()) return;
  add_summary(tally, file);
  add_imports(tally, file);
  if (file.is_outline_only) {
    tally.add(
        explain::Kind::not_examined, file,
        {explain::unexamined(file, {}).level(), "Only its headers and strings were read. Ask for its path."});
  }
  for (const ProgramDiff& program : file.programs) add_unread(tally, file, program);
}

void add_hardening(explain::Finding& finding, std::span<const ReviewedFile> files) {
  std::map<std::string, std::size_t> counts;
  std::size_t total = 0;
  for (const ReviewedFile& file : files) {
    if (file.profile.is_object) continue;
    for (const ProgramDiff& program : file.programs) {
      ++total;
      for (const std::string& defence : program.hardening.gained) ++counts[defence];
    }
  }
  std::vector<std::string> in_all;
  std::vector<std::string> in_some;
  for (const auto& [defence, count] : counts) (count == total ? in_all : in_some).push_back(defence);
  finding.add_fact(total == 1 ? "Hardening" : "Hardening in all", std::move(in_all));
  finding.add_fact("In some", std::move(in_some));
}

}  // namespace rea::review
