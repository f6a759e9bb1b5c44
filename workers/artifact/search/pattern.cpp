#include "workers/artifact/search/pattern.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <cstring>

#include "ipc/error.h"
#include "ipc/shared/text.h"
#include "workers/artifact/search/wide_text.h"

namespace rea::artifact {
namespace {

[[noreturn]] void refuse_pattern(std::string_view pattern, std::string_view fault, std::string remedy) {
  throw Failure(ErrorCode::invalid_request, fmt::format("The pattern {} {}.", quote(pattern), fault),
                std::move(remedy));
}

[[noreturn]] void refuse_line_break(std::string_view pattern) {
  refuse_pattern(pattern, "has a line break, and a match lies within one line",
                 "Search for one line of it. ^ and $ match at the ends of a line.");
}

std::optional<std::size_t> position_of(std::string_view needle, std::string_view text, std::size_t from) {
  const void* found = memmem(text.data() + from, text.size() - from, needle.data(), needle.size());
  if (found == nullptr) return std::nullopt;
  return static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

}  // namespace

SearchPattern::SearchPattern(const SearchQuery& query) {
  const std::string& pattern = query.pattern;
  if (pattern.find('\n') != std::string::npos) refuse_line_break(pattern);
  bool is_in_class = false;
  bool names_characters = false;
  for (std::size_t at = 0; at < pattern.size();) {
    const char32_t character = next_code_point(pattern, at);
    names_characters = names_characters || character > 0x7f;
    names_other_scripts_ = names_other_scripts_ || (character > 0x7f && !is_european_text(character));
    if (!query.is_regex) continue;
    repeats_ = repeats_ || character == '*' || character == '+' || character == '{';
    if (character == '[' || character == ']') is_in_class = character == '[';
    if (character != '\\') continue;
    const std::string escape = ascii_lower(std::string_view(pattern).substr(at, 2));
    if (escape.starts_with('p') || escape == "x{") {
      names_characters = names_other_scripts_ = true;
      if (escape.ends_with('{')) at += 2;
    } else if (pattern[at] == 'n' && !is_in_class) {
      refuse_line_break(pattern);
    } else if (!escape.empty() && static_cast<unsigned char>(escape[0]) < 0x80) {
      names_high_bytes_ = names_high_bytes_ || (escape >= "x8" && escape <= "xf");
      ++at;
    }
  }
  if (!query.is_regex && !query.ignores_case) {
    literal_ = pattern;
    wide_literals_ = {to_utf16(pattern, TextEncoding::utf16_le), to_utf16(pattern, TextEncoding::utf16_be)};
    return;
  }

  RE2::Options options;
  options.set_log_errors(false);
  options.set_literal(!query.is_regex);
  options.set_case_sensitive(!query.ignores_case);
  options.set_never_nl(true);
  options.set_never_capture(true);
  // Read as UTF-8, `.` would stop at every byte of a binary that is no character.
  if (!names_characters) options.set_encoding(RE2::Options::EncodingLatin1);
  expression_ = std::make_unique<RE2>(pattern, options);
  // Compiled as it was typed first, so that an error quotes nothing of ours.
  if (expression_->ok() && query.is_regex) expression_ = std::make_unique<RE2>("(?m)" + pattern, options);
  if (!expression_->ok()) {
    refuse_pattern(pattern, "is not valid: " + printable(expression_->error()),
                   "Use RE2 syntax, which has no lookaround or backreferences, or search for it literally.");
  }
  if (RE2::FullMatch("", *expression_)) {
    refuse_pattern(pattern, "matches empty text, which is everywhere",
                   "Make it need a character, for example with + in place of *.");
  }
}

SearchPattern::~SearchPattern() = default;

std::optional<Extent> SearchPattern::find(std::string_view text, std::size_t from) const {
  if (from >= text.size()) return std::nullopt;
  if (!expression_) {
    const auto start = position_of(literal_, text, from);
    return start ? std::optional(Extent{*start, *start + literal_.size()}) : std::nullopt;
  }
  re2::StringPiece found;
  while (from < text.size() &&
         expression_->Match({text.data(), text.size()}, from, text.size(), RE2::UNANCHORED, &found, 1)) {
    const auto start = static_cast<std::size_t>(found.data() - text.data());
    if (!found.empty()) return Extent{start, start + found.size()};
    from = start + 1;
  }
  return std::nullopt;
}

bool SearchPattern::may_occur_in(std::string_view bytes, TextEncoding encoding) const {
  return expression_ || position_of(wide_literals_[encoding == TextEncoding::utf16_le ? 0 : 1], bytes, 0);
}

}  // namespace rea::artifact
