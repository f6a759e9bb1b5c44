#include "workers/content/hidden_text.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <unordered_set>
#include <vector>

#include "ipc/shared/invisible.h"
#include "ipc/shared/text.h"
#include "workers/content/pattern.h"
#include "workers/content/signals.h"

namespace rea::content {
namespace {

// Writing needs two or three marks in a row at most, and a stray one is common in pasted prose.
constexpr std::size_t shortest_hidden_run = 4;
constexpr std::size_t most_stray_marks = 8;

// Invisible characters in a row, with their visible neighbours.
struct Run {
  std::string_view text;
  std::u32string characters;
  char32_t previous = 0;
  char32_t next = 0;
};

bool is_word_character(char32_t c) {
  return c < 0x80 && (std::isalnum(static_cast<int>(c)) != 0 || c == '_' || c == '$');
}

bool has_right_to_left_letters(std::string_view text, std::string_view near) {
  static const Pattern letter(R"([\xd7-\xdf]|\xef[\xad-\xb7\xb9-\xbb])");
  constexpr std::size_t reach = 200;
  const std::size_t at = near.data() - text.data();
  return letter.is_in(text.substr(at - std::min(at, reach), 2 * reach));
}

bool hides_something(const Run& run, std::string_view text, Role role) {
  const auto has = [&](char32_t first, char32_t last) {
    return std::ranges::any_of(run.characters, [&](char32_t c) { return c >= first && c <= last; });
  };
  const bool is_among_ascii =
      run.previous < 0x80 && run.next < 0x80 && run.previous != '-' && run.next != '-';
  const bool selects_an_ideograph =
      run.characters.size() == 1 && run.previous >= 0x3400 && run.previous < 0x40000;
  // A table of characters lists them in rising order; a message does not.
  const bool is_table =
      run.characters.size() < 32 &&
      std::ranges::adjacent_find(run.characters, std::greater_equal()) == run.characters.end();
  if (has(0xe0000, 0xe0fff)) return !selects_an_ideograph;
  // These reorder what a reviewer sees (CVE-2021-42574).
  if (has(0x202d, 0x202e)) return true;
  if (has(0x202a, 0x202b) || has(0x2066, 0x2068))
    return !has_right_to_left_letters(text, run.text) && !is_prose(role) && role != Role::data;
  if (run.characters.size() >= shortest_hidden_run) return !is_table || is_among_ascii;
  if (has(0xfe00, 0xfe0d)) return is_among_ascii;
  // JavaScript takes the Hangul fillers for letters, so one alone is a name that cannot be seen.
  if (has(0x3164, 0x3164) || has(0xffa0, 0xffa0) || has(0x115f, 0x1160))
    return is_code(role) && is_among_ascii;
  return false;
}

// A run of 200 covers one of these stretches, and looking at them skips most of the text.
bool may_have_long_blanks(std::string_view text) {
  constexpr std::size_t stretch = 100;
  for (std::size_t at = 0; at + stretch <= text.size(); at += stretch) {
    if (text.substr(at, stretch).find_first_not_of(" \t") == text.npos) return true;
  }
  return false;
}

// Of the start of `text`. Most code is all ASCII, so it takes eight bytes at a time.
std::size_t ascii_length(std::string_view text) {
  std::size_t at = 0;
  for (std::uint64_t bytes = 0; at + sizeof bytes <= text.size(); at += sizeof bytes) {
    std::memcpy(&bytes, text.data() + at, sizeof bytes);
    if ((bytes & 0x8080'8080'8080'8080) != 0) break;
  }
  while (at < text.size() && static_cast<unsigned char>(text[at]) < 0x80) ++at;
  return at;
}

std::vector<std::string_view> hidden_places(std::string_view text, Role role) {
  std::vector<std::string_view> places;
  std::vector<std::string_view> within_words;
  char32_t previous = 0;
  for (std::size_t at = 0; at < text.size();) {
    if (const std::size_t length = ascii_length(text.substr(at)); length > 0) {
      at += length;
      previous = static_cast<unsigned char>(text[at - 1]);
      continue;
    }
    const std::size_t start = at;
    if (const std::size_t length = emoji_length(text.substr(at)); length > 0) {
      previous = next_code_point(text, at);
      at = start + length;
      continue;
    }
    Run run{.previous = previous};
    while (at < text.size() && is_invisible(run.next = next_code_point(text, at))) {
      run.characters += run.next;
      run.text = text.substr(start, at - start);
    }
    previous = run.next;
    if (run.characters.empty()) continue;
    at = start + run.text.size();
    if (hides_something(run, text, role)) {
      places.push_back(run.text);
    } else if (is_word_character(run.previous) && is_word_character(run.next) &&
               run.characters != U"\u00ad") {
      within_words.push_back(run.text);
    }
  }
  if (is_code(role) || within_words.size() > most_stray_marks)
    places.insert(places.end(), within_words.begin(), within_words.end());

  // A long run of blanks puts code out of sight.
  static const Pattern far_right(R"([;})][ \t]{200}[ \t]*\S)");
  if (is_prose(role) || !may_have_long_blanks(text)) return places;
  far_right.each_match(text, [&](std::string_view match) {
    places.push_back(match);
    return true;
  });
  return places;
}

// A place is the same one if its surroundings are.
std::string_view with_neighbours(std::string_view text, std::string_view place) {
  constexpr std::size_t reach = 6;
  const std::size_t at = place.data() - text.data();
  return text.substr(at - std::min(at, reach), std::min(at, reach) + place.size() + reach);
}

}  // namespace

void observe_hidden_text(Report& report, std::string_view after, std::string_view before, Role role) {
  constexpr std::size_t enough = 5;
  const std::vector<std::string_view> places = hidden_places(after, role);
  if (places.empty()) return;
  std::unordered_set<std::string_view> known;
  for (const std::string_view place : hidden_places(before, role))
    known.insert(with_neighbours(before, place));
  std::vector<std::string> excerpts;
  for (const std::string_view place : places) {
    if (excerpts.size() == enough) break;
    if (known.contains(with_neighbours(after, place))) continue;
    std::string excerpt = in_context(after, place);
    if (excerpts.empty() || excerpts.back() != excerpt) excerpts.push_back(std::move(excerpt));
  }
  observe(report, Topic::hidden_text, std::move(excerpts));
}

}  // namespace rea::content
