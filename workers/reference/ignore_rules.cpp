#include "workers/reference/ignore_rules.h"

#include <re2/re2.h>

namespace rea::reference {
namespace {

std::string literally(char character) {
  return RE2::QuoteMeta(std::string(1, character));
}

// The regular expression for the `[...]` that `glob` starts with, which is consumed.
std::string take_character_class(std::string_view& glob) {
  const bool negated = glob.starts_with("[!") || glob.starts_with("[^");
  const std::size_t first = negated ? 2 : 1;
  const std::size_t end = glob.find(']', first + 1);
  if (end == std::string_view::npos) {
    glob.remove_prefix(1);
    return literally('[');
  }
  std::string members;
  for (std::size_t at = first; at < end; ++at) {
    const bool makes_range = glob[at] == '-' && at != first && at + 1 != end;
    members += makes_range ? "-" : literally(glob[at]);
  }
  glob.remove_prefix(end + 1);
  return (negated ? "[^/" : "[") + members + "]";
}

std::string to_regular_expression(std::string_view glob) {
  std::string expression;
  bool at_component_start = true;
  while (!glob.empty()) {
    if (at_component_start && glob.starts_with("**/")) {
      expression += "(?:.*/)?";
      glob.remove_prefix(3);
      continue;
    }
    if (at_component_start && glob == "**") return expression + ".+";
    at_component_start = glob[0] == '/';
    if (glob[0] == '[') {
      expression += take_character_class(glob);
      continue;
    }
    if (glob[0] == '\\' && glob.size() > 1) {
      glob.remove_prefix(1);
      expression += literally(glob[0]);
    } else {
      expression += glob[0] == '*' ? "[^/]*" : glob[0] == '?' ? "[^/]" : literally(glob[0]);
    }
    glob.remove_prefix(1);
  }
  return expression;
}

}  // namespace

IgnoreRules::IgnoreRules() = default;
IgnoreRules::~IgnoreRules() = default;

void IgnoreRules::add(std::string_view lines) {
  while (!lines.empty()) {
    const std::size_t end = std::min(lines.find('\n'), lines.size());
    add_pattern(lines.substr(0, end));
    lines.remove_prefix(std::min(end + 1, lines.size()));
  }
}

void IgnoreRules::add_pattern(std::string_view pattern) {
  if (pattern.ends_with('\r')) pattern.remove_suffix(1);
  while (pattern.ends_with(' ') && !pattern.ends_with("\\ ")) pattern.remove_suffix(1);
  if (pattern.starts_with('#')) return;

  const bool reinstates = pattern.starts_with('!');
  if (reinstates) pattern.remove_prefix(1);
  const bool folders_only = pattern.ends_with('/');
  if (folders_only) pattern.remove_suffix(1);
  const bool at_any_depth = pattern.find('/') == std::string_view::npos;
  if (pattern.starts_with('/')) pattern.remove_prefix(1);
  if (pattern.empty()) return;

  RE2::Options options(RE2::Quiet);
  options.set_case_sensitive(false);
  options.set_dot_nl(true);
  auto compiled =
      std::make_unique<RE2>((at_any_depth ? "(?:.*/)?" : "") + to_regular_expression(pattern), options);
  // To git, too, a malformed pattern is one that matches nothing.
  if (compiled->ok()) rules_.push_back({std::move(compiled), reinstates, folders_only});
}

bool IgnoreRules::excludes(std::string_view path) const {
  for (std::size_t end = path.find('/'); end != std::string_view::npos; end = path.find('/', end + 1)) {
    if (last_match_excludes(path.substr(0, end), true)) return true;
  }
  return last_match_excludes(path, false);
}

bool IgnoreRules::last_match_excludes(std::string_view path, bool is_folder) const {
  for (auto rule = rules_.rbegin(); rule != rules_.rend(); ++rule) {
    if ((is_folder || !rule->folders_only) && RE2::FullMatch({path.data(), path.size()}, *rule->pattern)) {
      return !rule->reinstates;
    }
  }
  return false;
}

}  // namespace rea::reference
