#include "workers/engine/unit_matching.h"

#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <optional>

namespace rea::engine {
namespace {

// These hashes only propose pairs. is_same() decides from the shapes and keys themselves.
using Sign = std::uint64_t;

Sign mix(Sign sign, std::uint64_t more) {
  sign = (sign ^ more) * 0x9e3779b97f4a7c15;
  return sign ^ (sign >> 29);
}

Sign sign_of(std::string_view text) {
  return std::hash<std::string_view>()(text);
}

class UnitMatcher {
 public:
  UnitMatcher(Build& before, Build& after) : before_(before), after_(after) {}

  void run() {
    // Each round reaches one mention further, and few chains of alike units are longer.
    constexpr int most_rounds = 8;
    pair_by(Ties::in_order, [](const Build& build, std::uint32_t unit) {
      const bool is_firm = build.units[unit].naming == Unit::Naming::chosen || build.is_pinned[unit];
      return is_firm ? name_of(build, unit) : std::nullopt;
    });
    const auto by_stem_and_body = [&](const Build& build, std::uint32_t unit) {
      return std::optional(mix(body_of(build, unit), sign_of(build.units[unit].stem)));
    };
    for (int round = 0; round < most_rounds; ++round) {
      const std::size_t before = pairs_.size();
      pair_by(Ties::skip, [&](const Build& build, std::uint32_t unit) {
        return std::optional(mix(*by_stem_and_body(build, unit), build.units[unit].hint));
      });
      follow_mentions();
      if (pairs_.size() == before) break;
    }
    pair_by(Ties::in_order, [&](const Build& build, std::uint32_t unit) {
      return std::optional(
          mix(mix(body_of(build, unit), build.units[unit].hint), sign_of(build.units[unit].key)));
    });
    follow_mentions();
    pair_by(Ties::skip, by_stem_and_body);
    follow_mentions();
    pair_by(Ties::in_order, by_stem_and_body);
    pair_by(Ties::skip, outside_names_of);
    // An edited one may mention all that it did, or be the only one left of its class.
    for (const std::size_t most : {SIZE_MAX, std::size_t{1}}) {
      pair_by(Ties::skip, [&](const Build& build, std::uint32_t unit) {
        const Unit& one = build.units[unit];
        const bool is_renamable = one.naming == Unit::Naming::obfuscated && !one.mentions.empty();
        if (!is_renamable || !is_settled(build, build.mentioned[unit][0])) return std::optional<Sign>();
        return std::optional(
            mix(mentions_of(build, unit, most), sign_of(one.stem) + (one.procedure ? 1 : 0)));
      });
    }
    pair_by(Ties::in_order, name_of);
    pair_by(Ties::skip, [](const Build& build, std::uint32_t unit) {
      return build.units[unit].stem.empty() ? std::nullopt : std::optional(sign_of(build.units[unit].stem));
    });
  }

 private:
  enum class Ties : std::uint8_t { skip, in_order };

  static std::optional<Sign> name_of(const Build& build, std::uint32_t unit) {
    return build.units[unit].key.empty() ? std::nullopt : std::optional(sign_of(build.units[unit].key));
  }

  // The same in both builds for the same body, as far as what it mentions has been matched.
  [[nodiscard]] Sign body_of(const Build& build, std::uint32_t index) const {
    return mix(mentions_of(build, index, SIZE_MAX), std::hash<Digest>()(build.units[index].shape));
  }

  static bool is_settled(const Build& build, std::uint32_t unit) {
    return unit != no_unit && build.counterpart[unit] != no_unit;
  }

  [[nodiscard]] Sign mentions_of(const Build& build, std::uint32_t index, std::size_t most) const {
    const Unit& unit = build.units[index];
    Sign sign = 1;
    for (std::size_t at = 0; at < std::min(unit.mentions.size(), most); ++at) {
      const std::uint32_t other = build.mentioned[index][at];
      const bool is_old_and_matched = &build == &before_ && is_settled(build, other);
      sign = mix(sign, other == no_unit     ? sign_of(unit.mentions[at])
                       : is_old_and_matched ? other
                                            : build.counterpart[other]);
    }
    return sign;
  }

  // A procedure that was both renamed and edited still uses much the same libraries.
  static std::optional<Sign> outside_names_of(const Build& build, std::uint32_t index) {
    constexpr std::size_t fewest = 4;
    const Unit& unit = build.units[index];
    if (unit.naming == Unit::Naming::chosen) return std::nullopt;
    std::vector<Sign> names;
    for (std::size_t at = 0; at < unit.mentions.size(); ++at) {
      if (build.mentioned[index][at] == no_unit) names.push_back(sign_of(unit.mentions[at]));
    }
    std::ranges::sort(names);
    names.erase(std::ranges::unique(names).begin(), names.end());
    Sign sign = 0;
    for (const Sign name : names) sign = mix(sign, name);
    return names.size() >= fewest ? std::optional(sign) : std::nullopt;
  }

  void pair(std::uint32_t old_unit, std::uint32_t new_unit) {
    if (before_.counterpart[old_unit] != no_unit || after_.counterpart[new_unit] != no_unit ||
        before_.units[old_unit].procedure.has_value() != after_.units[new_unit].procedure.has_value())
      return;
    before_.counterpart[old_unit] = new_unit;
    after_.counterpart[new_unit] = old_unit;
    pairs_.push_back(old_unit);
  }

  void pair_by(Ties ties, const std::function<std::optional<Sign>(const Build&, std::uint32_t)>& sign_for) {
    std::array<std::vector<std::pair<Sign, std::uint32_t>>, 2> signs;
    for (const Build* build : {&before_, &after_}) {
      auto& side = signs[build == &after_ ? 1 : 0];
      for (std::uint32_t unit = 0; unit < build->units.size(); ++unit) {
        const auto sign = build->counterpart[unit] == no_unit ? sign_for(*build, unit) : std::nullopt;
        if (sign) side.emplace_back(*sign, unit);
      }
      std::ranges::sort(side);
    }
    const auto sign_part = &std::pair<Sign, std::uint32_t>::first;
    for (auto next = signs[0].begin(); next != signs[0].end();) {
      const auto olds = std::ranges::equal_range(next, signs[0].end(), next->first, {}, sign_part);
      const auto news = std::ranges::equal_range(signs[1], next->first, {}, sign_part);
      next = olds.end();
      if (ties == Ties::skip && (olds.size() != 1 || news.size() != 1)) continue;
      for (std::ptrdiff_t at = 0; at < std::min(std::ssize(olds), std::ssize(news)); ++at)
        pair(olds[at].second, news[at].second);
    }
  }

  // What two units of one shape mention at the same place is the same thing, whatever became of its name or
  // body.
  void follow_mentions() {
    for (; followed_ < pairs_.size(); ++followed_) {
      const std::uint32_t old_unit = pairs_[followed_];
      const std::uint32_t new_unit = before_.counterpart[old_unit];
      const std::vector<std::uint32_t>& olds = before_.mentioned[old_unit];
      const std::vector<std::uint32_t>& news = after_.mentioned[new_unit];
      if (before_.units[old_unit].shape != after_.units[new_unit].shape || olds.size() != news.size())
        continue;
      for (std::size_t at = 0; at < olds.size(); ++at) {
        if (olds[at] == no_unit || news[at] == no_unit) continue;
        const Unit& old_one = before_.units[olds[at]];
        const Unit& new_one = after_.units[news[at]];
        const bool are_chosen =
            old_one.naming == Unit::Naming::chosen && new_one.naming == Unit::Naming::chosen;
        if (!are_chosen || old_one.shape == new_one.shape) pair(olds[at], news[at]);
      }
    }
  }

  Build& before_;
  Build& after_;
  std::vector<std::uint32_t> pairs_;  // their old units
  std::size_t followed_ = 0;
};

}  // namespace

Build::Build(std::vector<Unit> all, std::span<const File> files)
    : units(std::move(all)),
      mentioned(units.size()),
      is_pinned(units.size()),
      counterpart(units.size(), no_unit) {
  boost::unordered_flat_map<std::string_view, std::uint32_t, std::hash<std::string_view>> by_key;
  for (std::uint32_t unit = 0; unit < units.size(); ++unit) {
    if (!units[unit].key.empty()) by_key.try_emplace(units[unit].key, unit);
  }
  for (std::uint32_t unit = 0; unit < units.size(); ++unit) {
    const bool is_context = files[units[unit].file].is_context;
    if (is_context) is_pinned[unit] = true;
    for (const std::string& key : units[unit].mentions) {
      const auto found = by_key.find(key);
      mentioned[unit].push_back(found != by_key.end() ? found->second : no_unit);
      if (is_context && found != by_key.end()) is_pinned[found->second] = true;
    }
  }
}

void match_units(Build& before, Build& after) {
  UnitMatcher(before, after).run();
}

bool is_same(const Build& before, const Build& after, std::uint32_t new_unit) {
  const std::uint32_t old_unit = after.counterpart[new_unit];
  const Unit& old_one = before.units[old_unit];
  const Unit& new_one = after.units[new_unit];
  if (old_one.shape != new_one.shape || old_one.mentions.size() != new_one.mentions.size()) return false;
  for (std::size_t at = 0; at < new_one.mentions.size(); ++at) {
    const std::uint32_t was = before.mentioned[old_unit][at];
    const std::uint32_t is = after.mentioned[new_unit][at];
    const std::uint32_t became = was != no_unit ? before.counterpart[was] : no_unit;
    const bool is_matched = became != no_unit || (is != no_unit && after.counterpart[is] != no_unit);
    if (is_matched ? became == no_unit || became != is : old_one.mentions[at] != new_one.mentions[at])
      return false;
  }
  return true;
}

}  // namespace rea::engine
