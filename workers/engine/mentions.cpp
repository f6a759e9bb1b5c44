#include "workers/engine/mentions.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/edits/sequence_diff.h"

namespace rea::engine {
namespace {

constexpr std::size_t longest_target = 400;

// Pseudocode is compared without the numbers in such names, whoever chose them.
bool looks_numbered(std::string_view key) {
  return std::ranges::adjacent_find(key, [](char first, char second) {
           return first == '$' && second >= '0' && second <= '9';
         }) != key.end();
}

// `build` is `latest`, or the one before it.
std::string name_now(const Build& build, const Build& latest, std::uint32_t unit) {
  const std::uint32_t now = &build == &latest ? unit : build.counterpart[unit];
  if (now == no_unit) return std::string(utf8_prefix(build.units[unit].label, longest_target)) + " (removed)";
  return std::string(utf8_prefix(latest.units[now].label, longest_target));
}

std::vector<std::string> targets_in(const Build& build, const Build& latest, std::uint32_t unit) {
  std::vector<std::string> names;
  if (unit == no_unit) return names;
  for (std::size_t at = 0; at < build.mentioned[unit].size(); ++at) {
    const std::uint32_t target = build.mentioned[unit][at];
    const std::string& key = build.units[unit].mentions[at];
    if (target != no_unit && (build.units[target].naming != Unit::Naming::chosen || looks_numbered(key))) {
      names.push_back(name_now(build, latest, target));
    } else if (looks_numbered(key)) {
      names.emplace_back(utf8_prefix(key, longest_target));
    }
  }
  return names;
}

std::vector<std::string> entries_in(const Build& build, const Build& latest, std::uint32_t unit) {
  std::vector<std::string> names;
  if (unit == no_unit) return names;
  for (const Unit::Entry& entry : build.units[unit].entries) {
    const std::uint32_t target = entry.mention ? build.mentioned[unit][*entry.mention] : no_unit;
    names.push_back(target != no_unit ? name_now(build, latest, target) : entry.text);
  }
  return names;
}

// Of those that an edit covers on one side.
void list_entries(std::vector<std::string>& lines, std::string_view table,
                  const std::vector<std::string>& names, const std::vector<Edit>& edits,
                  std::uint32_t Edit::* begin, std::uint32_t Edit::* end) {
  constexpr std::size_t most_listed = 1000;
  std::size_t count = 0;
  for (const Edit& edit : edits) {
    for (std::uint32_t at = edit.*begin; at < edit.*end; ++at) {
      if (++count <= most_listed) lines.push_back(fmt::format("{}, entry {}: {}", table, at, names[at]));
    }
  }
  if (count > most_listed) lines.push_back(fmt::format("{}, and {} more", table, count - most_listed));
}

}  // namespace

Targets targets_of(const Build& before, const Build& after, std::uint32_t old_unit, std::uint32_t new_unit) {
  return {targets_in(before, after, old_unit), targets_in(after, after, new_unit)};
}

void add_declaration(analysis::ListChange<std::string>& declarations, const Build& before, const Build& after,
                     std::uint32_t old_unit, std::uint32_t new_unit) {
  constexpr std::int64_t effort = 2'000'000;
  const std::vector<std::string> olds = entries_in(before, after, old_unit);
  const std::vector<std::string> news = entries_in(after, after, new_unit);
  std::vector<Edit> edits;
  if (olds != news)
    edits = diff_sequences(std::vector<std::string_view>(olds.begin(), olds.end()),
                           std::vector<std::string_view>(news.begin(), news.end()), effort)
                .edits;

  const std::string old_label = old_unit != no_unit ? before.units[old_unit].label : "";
  const std::string new_label = new_unit != no_unit ? after.units[new_unit].label : "";
  if (old_label != new_label || edits.empty()) {
    const Targets targets =
        old_label == new_label ? targets_of(before, after, old_unit, new_unit) : Targets();
    const bool is_misleading = targets.before != targets.after && !targets.before.empty();
    if (old_unit != no_unit)
      declarations.lost.push_back(old_label +
                                  (is_misleading ? ", which is now " + join(targets.before) : ""));
    if (new_unit != no_unit) declarations.gained.push_back(new_label);
  }
  list_entries(declarations.lost, old_label, olds, edits, &Edit::old_begin, &Edit::old_end);
  list_entries(declarations.gained, new_label, news, edits, &Edit::new_begin, &Edit::new_end);
}

}  // namespace rea::engine
