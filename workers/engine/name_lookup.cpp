#include "workers/engine/name_lookup.h"

#include <algorithm>
#include <tuple>

#include "workers/engine/near_matches.h"

namespace rea::engine {
namespace {

constexpr std::string_view boundaries = ".$/:#";

bool is_boundary(char c) {
  return boundaries.find(c) != std::string_view::npos;
}

// Any separator stands for any other: people write Outer.Inner for Outer$Inner, and Class#method.
bool ends_at_boundary(std::string_view name, std::string_view suffix) {
  if (suffix.empty() || suffix.size() > name.size()) return false;
  const std::size_t start = name.size() - suffix.size();
  return (start == 0 || is_boundary(name[start - 1])) &&
         std::equal(suffix.rbegin(), suffix.rend(), name.rbegin(), [](char left, char right) {
           return left == right || (is_boundary(left) && is_boundary(right));
         });
}

std::string_view take_parameter(std::string_view& list) {
  list.remove_prefix(std::min(list.find_first_not_of("(, "), list.size()));
  const std::string_view parameter = list.substr(0, list.find_first_of(",) "));
  list.remove_prefix(parameter.size());
  return parameter;
}

bool has_parameters(std::string_view declared, std::string_view typed) {
  while (true) {
    const std::string_view parameter = take_parameter(declared);
    const std::string_view wanted = take_parameter(typed);
    if (parameter.empty() && wanted.empty()) return typed == ")";
    if (!ends_at_boundary(parameter, wanted)) return false;
  }
}

// Only the best that match are candidates.
auto rank_of(const Symbol& symbol, std::string_view typed) {
  const bool is_whole =
      typed.starts_with(symbol.name) && typed.substr(symbol.name.size()) == symbol.qualifier;
  return std::tuple(!is_whole, symbol.is_secondary, symbol.kind);
}

}  // namespace

bool may_mean(std::string_view typed, const Symbol& symbol) {
  if (ends_at_boundary(symbol.name, typed)) return true;
  if (!symbol.qualifier.empty() && typed.ends_with(symbol.qualifier) &&
      ends_at_boundary(symbol.name, typed.substr(0, typed.size() - symbol.qualifier.size())))
    return true;
  const std::size_t list = typed.rfind('(');
  return list != std::string_view::npos && !symbol.parameters.empty() &&
         ends_at_boundary(symbol.name, typed.substr(0, list)) &&
         has_parameters(symbol.parameters, typed.substr(list));
}

analysis::NameLookup find_symbol(std::span<const Symbol> symbols, std::string_view typed) {
  constexpr std::size_t most_offered = 10;
  constexpr std::size_t most_overloads = 40;
  std::vector<const Symbol*> best;
  for (const Symbol& symbol : symbols) {
    if (!may_mean(typed, symbol)) continue;
    if (!best.empty() && rank_of(symbol, typed) < rank_of(*best.front(), typed)) best.clear();
    if (best.empty() || rank_of(symbol, typed) == rank_of(*best.front(), typed)) best.push_back(&symbol);
  }
  if (best.size() == 1) return {best.front()->address};

  analysis::NameLookup lookup;
  if (best.empty()) {
    // As many parts of each name are compared as were typed.
    const std::string_view bare = typed.substr(0, typed.find('('));
    const auto parts = std::ranges::count_if(bare, is_boundary) + 1;
    NearMatches nearest(bare);
    for (const Symbol& symbol : symbols) {
      std::size_t start = symbol.name.size();
      for (auto left = parts; start > 0 && (!is_boundary(symbol.name[start - 1]) || --left > 0);) --start;
      nearest.offer(std::string_view(symbol.name).substr(start), symbol.name);
    }
    for (const std::string_view name : nearest.best()) {
      for (const Symbol& symbol : symbols) {
        if (symbol.name == name) best.push_back(&symbol);
      }
    }
  }
  const bool are_overloads =
      std::ranges::all_of(best, [&](const Symbol* symbol) { return symbol->name == best.front()->name; });
  best.resize(std::min(best.size(), are_overloads ? most_overloads : most_offered));
  for (const Symbol* symbol : best) lookup.near_matches.push_back(symbol->shown());
  return lookup;
}

}  // namespace rea::engine
