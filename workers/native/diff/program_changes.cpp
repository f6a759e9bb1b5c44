#include "workers/native/diff/program_changes.h"

#include <algorithm>
#include <map>
#include <set>

#include "ipc/shared/words.h"
#include "workers/engine/list_change.h"

namespace rea::native {
namespace {

using engine::change_between;

template <class Symbol>
std::vector<std::string> names_of(const std::vector<Symbol>& symbols) {
  std::vector<std::string> names;
  for (const Symbol& symbol : symbols)
    names.push_back(symbol.demangled.empty() ? symbol.name : symbol.demangled);
  return names;
}

std::vector<std::string> loader_settings_of(const BinarySummary& program) {
  std::vector<std::string> settings;
  if (!program.architecture.empty()) settings.push_back("architecture " + program.architecture);
  if (!program.interpreter.empty()) settings.push_back("interpreter " + program.interpreter);
  if (!program.install_name.empty()) settings.push_back("name " + program.install_name);
  for (const std::string& path : program.search_paths) settings.push_back("search path " + path);
  settings.insert(settings.end(), program.loader_hooks.begin(), program.loader_hooks.end());
  return settings;
}

// The first library that has a symbol is the one whose code runs.
void add_load_order(analysis::ListChange<std::string>& settings, const BinarySummary& before,
                    const BinarySummary& after) {
  const auto shared = [](std::vector<std::string> these, const std::vector<std::string>& others) {
    std::set<std::string_view> left(others.begin(), others.end());
    std::erase_if(these, [&](const std::string& name) { return left.erase(name) == 0; });
    return "load order " + join(these);
  };
  std::string old_order = shared(before.linkage.libraries, after.linkage.libraries);
  std::string new_order = shared(after.linkage.libraries, before.linkage.libraries);
  if (old_order == new_order || after.format != "elf") return;
  settings.lost.push_back(std::move(old_order));
  settings.gained.push_back(std::move(new_order));
}

std::vector<analysis::UnreadPart> changed_unread_parts(const BinarySummary& before,
                                                       const BinarySummary& after) {
  std::set<Digest> known;
  for (const analysis::UnreadPart& part : before.unread) known.insert(part.digest);
  std::vector<analysis::UnreadPart> parts = after.unread;
  std::erase_if(parts, [&](const analysis::UnreadPart& part) { return known.contains(part.digest); });
  return parts;
}

std::vector<std::string> differing_sections(const BinarySummary& before, const BinarySummary& after) {
  std::map<std::string, std::pair<Digest, Digest>> digests;
  for (const auto& section : before.sections) digests[section.name].first = section.digest;
  for (const auto& section : after.sections) digests[section.name].second = section.digest;
  std::vector<std::string> names;
  for (const auto& [name, sides] : digests) {
    if (sides.first != sides.second) names.push_back(name);
  }
  return names;
}

// Tables and constants can pass for text.
std::vector<std::string> messages_first(const std::vector<std::string_view>& texts) {
  std::vector<std::string> strings;
  for (const std::string_view text : texts) strings.emplace_back(text.substr(0, analysis::diff_page_bytes));
  std::stable_partition(strings.begin(), strings.end(), [](const std::string& text) {
    const auto letters = std::count_if(text.begin(), text.end(), [](char c) { return c >= 'a' && c <= 'z'; });
    return 2 * letters > std::ssize(text) && text.find(' ') != text.npos;
  });
  return strings;
}

}  // namespace

analysis::ProgramDiff compare_outlines(const BinarySummary& before, const BinarySummary& after) {
  analysis::ProgramDiff diff{
      .libraries = change_between(before.linkage.libraries, after.linkage.libraries),
      .loader_settings = change_between(loader_settings_of(before), loader_settings_of(after)),
      .hardening = change_between(before.hardening, after.hardening),
      .imports = change_between(names_of(before.linkage.imports), names_of(after.linkage.imports)),
      .exports = change_between(names_of(before.linkage.exports), names_of(after.linkage.exports)),
      .strings = {.gained = messages_first(after.own_strings), .lost = messages_first(before.own_strings)},
      .sections = differing_sections(before, after),
      .unread = changed_unread_parts(before, after),
      .limitations = after.limitations};
  add_load_order(diff.loader_settings, before, after);
  for (std::string& limitation : change_between(before.limitations, after.limitations).lost)
    diff.limitations.push_back(std::move(limitation));
  return diff;
}

}  // namespace rea::native
