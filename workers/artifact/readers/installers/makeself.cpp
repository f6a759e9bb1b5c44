// A shell script, then one tar or several. The script says how many lines it has and how long each tar is.

#include <fmt/core.h>

#include "ipc/shared/words.h"
#include "workers/artifact/readers/composite.h"
#include "workers/artifact/readers/installers/installers.h"
#include "workers/artifact/readers/outside.h"
#include "workers/artifact/readers/readers.h"
#include "workers/artifact/readers/tar_headers.h"

namespace rea::artifact {
namespace {

// With the licence text that it may hold.
constexpr std::uint64_t longest_script = 1 << 20;

// What follows `lead`, up to one of `ends`.
std::string_view text_after(std::string_view script, std::string_view lead, std::string_view ends) {
  const std::size_t start = script.find(lead);
  if (start == script.npos) return {};
  script.remove_prefix(start + lead.size());
  return script.substr(0, script.find_first_of(ends));
}

std::string_view setting(std::string_view script, std::string_view name) {
  const std::string_view value = text_after(script, fmt::format("\n{}=", name), "\n");
  const bool is_quoted = value.size() >= 2 && value.starts_with('"') && value.ends_with('"');
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

// Empty unless `text` begins with a script that gives its length.
std::string_view script_in(std::string_view text) {
  std::optional<std::uint64_t> lines = parse_number(setting(text, "skip"));
  if (!lines) lines = parse_number(text_after(text, "offset=`head -n ", " "));  // before 2.4.2
  std::size_t size = 0;
  for (std::uint64_t left = lines.value_or(0); left > 0; --left) {
    size = text.find('\n', size);
    if (size++ == text.npos) return {};
  }
  return text.substr(0, size);
}

std::vector<std::uint64_t> archive_sizes(std::string_view script) {
  constexpr std::size_t max_archives = 64;
  std::vector<std::uint64_t> sizes;
  for (std::string_view rest = setting(script, "filesizes"); !(rest = trim(rest)).empty();) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    const auto size = parse_number(word);
    if (!size || sizes.size() == max_archives) return {};
    sizes.push_back(*size);
    rest.remove_prefix(word.size());
  }
  return sizes;
}

std::string commands_of(std::string_view script) {
  std::string commands;
  if (const std::string_view startup = setting(script, "script"); !startup.empty())
    commands = std::string(trim(fmt::format("{} {}", startup, setting(script, "scriptargs")))) + '\n';
  if (const std::string_view cleanup = setting(script, "cleanup_script"); !cleanup.empty())
    commands += fmt::format("{}\n", cleanup);
  return commands;
}

}  // namespace

bool mentions_makeself(std::string_view head) {
  return head.starts_with("#!") && head.substr(0, 1024).find("generated using Makeself") != head.npos;
}

// One that is encrypted, or encoded as text, stays a file that says what it holds.
bool is_makeself(Source file, std::string_view head) {
  if (!mentions_makeself(head)) return false;
  const std::string text = file.read_some(0, longest_script);
  const std::string_view script = script_in(text);
  const std::string start = file.read_some(script.size(), tar_block);
  return !archive_sizes(script).empty() &&
         (codec_of(start) || (start.size() == tar_block && begins_with_tar_header(start)));
}

ContainerPtr open_makeself(Source file) {
  const std::string text = file.read_some(0, longest_script);
  const std::string_view script = script_in(text);
  std::deque<OpenPart> parts;
  Source rest = file.from(script.size());
  for (const std::uint64_t size : archive_sizes(script)) {
    parts.emplace_back([tar = rest.part(0, size)] { return open_tar(tar); });
    rest = rest.from(size);
  }
  std::deque<Member> others;
  add_outside(others, outside::install_commands, commands_of(script));
  add_outside(others, outside::before, std::vector{file.part(0, script.size())});
  add_outside(others, outside::after_package, std::vector{rest});
  parts.push_back(part_of(std::move(others)));
  return in_sequence(std::move(parts));
}

}  // namespace rea::artifact
