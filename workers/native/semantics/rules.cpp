#include "workers/native/semantics/rules.h"

#include "workers/native/semantics/assembly.h"

namespace rea::native {
namespace {

void expand_braces(const std::string& start, std::string_view rest, std::optional<unsigned> variant,
                   std::vector<Spelling>& spellings) {
  const std::string stem = start + std::string(take_until(rest, "{"));
  if (rest.empty()) return spellings.push_back({stem, variant.value_or(0)});
  std::string_view choices = take_until(rest, "}");
  for (unsigned index = 0; !choices.empty(); ++index)
    expand_braces(stem + std::string(take_until(choices, ",")), rest, variant.value_or(index), spellings);
}

}  // namespace

std::vector<Spelling> spellings_of(std::string_view patterns) {
  std::vector<Spelling> spellings;
  while (!patterns.empty()) expand_braces("", take_until(patterns, " "), std::nullopt, spellings);
  return spellings;
}

}  // namespace rea::native
