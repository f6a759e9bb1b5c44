#include "ipc/path_glob.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "ipc/error.h"
#include "ipc/shared/text.h"
#include "ipc/shared/unicode.h"

namespace rea {
namespace {

using Text = std::u32string_view;
constexpr std::size_t max_alternatives = 256;

std::u32string code_points(std::string_view text) {
  std::u32string decoded;
  for (std::size_t position = 0; position < text.size();) decoded += next_code_point(text, position);
  return decoded;
}

std::vector<Text> components(Text path) {
  std::vector<Text> parts;
  for (std::size_t start = 0; start < path.size();) {
    const Text part = path.substr(start, path.find(U'/', start) - start);
    if (!part.empty() && part != U".") parts.push_back(part);
    start += part.size() + 1;
  }
  return parts;
}

// Replaces the first group that closes by each of its choices, and so on. False if there are too many.
bool expand_braces(const std::u32string& pattern, std::vector<std::u32string>& expanded) {
  std::vector<std::size_t> marks;  // the group's brace and its commas
  for (std::size_t position = 0; position < pattern.size(); ++position) {
    const char32_t character = pattern[position];
    if (character == U'\\') ++position;
    if (character == U'{') marks = {position};
    if (marks.empty() || (character != U',' && character != U'}')) continue;
    marks.push_back(position);
    if (character == U',') continue;
    for (std::size_t index = 1; index < marks.size(); ++index) {
      const std::u32string choice = pattern.substr(marks[index - 1] + 1, marks[index] - marks[index - 1] - 1);
      if (!expand_braces(pattern.substr(0, marks[0]) + choice + pattern.substr(position + 1), expanded))
        return false;
    }
    return true;
  }
  expanded.push_back(pattern);
  return expanded.size() <= max_alternatives;
}

// How much of `pattern` its first item takes if that matches `character`, else 0.
std::size_t match_character(Text pattern, char32_t character) {
  if (pattern[0] == U'?') return 1;
  if (pattern[0] == U'\\' && pattern.size() > 1) return pattern[1] == character ? 2 : 0;
  const bool is_negated = pattern.starts_with(U"[!") || pattern.starts_with(U"[^");
  const std::size_t first = is_negated ? 2 : 1;
  const std::size_t end = pattern[0] == U'[' ? pattern.find(U']', first + 1) : Text::npos;
  if (end == Text::npos) return pattern[0] == character ? 1 : 0;
  bool is_listed = false;
  for (std::size_t index = first; index < end; ++index) {
    const char32_t low = pattern[index];
    if (index + 2 < end && pattern[index + 1] == U'-') index += 2;
    is_listed = is_listed || (low <= character && character <= pattern[index]);
  }
  return is_listed != is_negated ? end + 1 : 0;
}

// Matches a sequence against a pattern with wildcards. Only the latest wildcard is ever retried, which
// is enough, and keeps a pattern such as `*a*a*a*b` from taking exponential time.
template <class Pattern, class Items, class Wildcard, class Match>
bool match_sequence(Pattern pattern, Items items, const Wildcard& wildcard, Match match_first) {
  std::size_t position = 0;
  std::optional<std::pair<std::size_t, std::size_t>> retry;  // after the wildcard, and how far it has reached
  for (std::size_t item = 0; item < items.size();) {
    if (position < pattern.size() && pattern[position] == wildcard) {
      retry = {++position, item};
    } else if (const std::size_t taken = position < pattern.size() ? match_first(position, items[item]) : 0) {
      position += taken;
      ++item;
    } else if (retry) {
      position = retry->first;
      item = ++retry->second;
    } else {
      return false;
    }
  }
  return std::all_of(pattern.begin() + static_cast<std::ptrdiff_t>(position), pattern.end(),
                     [&](const auto& rest) { return rest == wildcard; });
}

bool match_component(Text pattern, Text name) {
  return match_sequence(pattern, name, U'*', [&](std::size_t position, char32_t character) {
    return match_character(pattern.substr(position), character);
  });
}

}  // namespace

PathGlob::PathGlob(std::string_view pattern) {
  std::vector<std::u32string> expanded;
  if (!expand_braces(code_points(unicode::to_nfc(to_valid_utf8(pattern))), expanded)) {
    throw Failure(ErrorCode::invalid_request,
                  fmt::format("A pattern has more than {} alternatives.", max_alternatives),
                  "Use fewer {a,b} groups.");
  }
  for (const std::u32string& alternative : expanded) {
    std::vector<std::u32string>& parts = alternatives_.emplace_back();
    if (alternative.find(U'/') == Text::npos) parts.emplace_back(U"**");
    for (const Text part : components(alternative)) parts.emplace_back(part);
    if (alternative.ends_with(U'/')) parts.emplace_back(U"**");
  }
}

bool PathGlob::matches(std::string_view path) const {
  const std::u32string text = code_points(path);
  const std::vector<Text> names = components(text);
  return std::any_of(alternatives_.begin(), alternatives_.end(),
                     [&](const std::vector<std::u32string>& parts) {
                       return match_sequence(std::span(parts), std::span(names), Text(U"**"),
                                             [&](std::size_t position, Text name) -> std::size_t {
                                               return match_component(parts[position], name) ? 1 : 0;
                                             });
                     });
}

bool PathGlob::may_match_beneath(std::string_view path) const {
  const std::u32string text = code_points(path);
  const std::vector<Text> names = components(text);
  return std::ranges::any_of(alternatives_, [&](const std::vector<std::u32string>& parts) {
    for (std::size_t index = 0; index < parts.size(); ++index) {
      if (index == names.size() || parts[index] == U"**") return true;
      if (!match_component(parts[index], names[index])) return false;
    }
    return false;
  });
}

}  // namespace rea
