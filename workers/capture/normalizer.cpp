#include "workers/capture/normalizer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdint>

#include "ipc/error.h"
#include "ipc/redaction.h"
#include "ipc/text.h"

namespace rea::capture {
namespace {

constexpr std::string_view digits = "0123456789";

struct Edit {
  TextRange range;
  std::string_view replacement;
};
using Edits = std::vector<Edit>;

bool is_digit(char byte) {
  return byte >= '0' && byte <= '9';
}

bool is_word_byte(char byte) {
  const auto value = static_cast<unsigned char>(byte);
  return std::isalnum(value) != 0 || byte == '_' || value >= 0x80;
}

// Whether `before` ends in the parameters of an escape sequence such as ESC [ 1 ; 34.
bool is_inside_escape(std::string_view before) {
  constexpr std::size_t longest_parameters = 64;
  before.remove_prefix(before.size() - std::min(before.size(), longest_parameters));
  return before.substr(0, before.find_last_not_of("0123456789;:?") + 1).ends_with("\x1b[");
}

// The letter that ends a colour change is no part of the word that follows.
bool starts_word(std::string_view text, std::size_t at) {
  if (at == 0) return true;
  if (text[at - 1] == '.' || is_word_byte(text[at - 1])) return is_inside_escape(text.substr(0, at - 1));
  return !is_inside_escape(text.substr(0, at));
}

// A full stop ends a word unless more of it follows.
bool ends_word(std::string_view text, std::size_t at) {
  if (at < text.size() && text[at] == '.') ++at;
  return at == text.size() || !is_word_byte(text[at]);
}

// The length of the escape sequence or line break that `text` starts with, or 0.
std::size_t layout_length(std::string_view text) {
  // A line editor wraps with a space and a carriage return.
  if (text.starts_with(" \r") && !text.starts_with(" \r\n")) return 2;
  if (text.starts_with('\r') || text.starts_with('\n')) return 1;
  if (text.starts_with("\x1b(B")) return 3;
  if (!text.starts_with("\x1b[")) return 0;
  return std::min(text.find_first_not_of("0123456789;:?", 2), text.size() - 1) + 1;
}

// Secrets with colour changes or line breaks inside, which a screen shows whole.
std::vector<TextRange> find_interrupted(std::string_view text, std::vector<std::string> secrets) {
  // A shorter one would be found across lines by chance.
  constexpr std::size_t min_length = 6;
  std::erase_if(secrets, [](const std::string& secret) { return secret.size() < min_length; });
  if (secrets.empty()) return {};

  std::string shown;
  std::vector<std::uint32_t> origins;
  for (std::size_t at = 0; at < text.size();) {
    if (const std::size_t length = layout_length(text.substr(at))) {
      at += length;
    } else {
      origins.push_back(static_cast<std::uint32_t>(at));
      shown += text[at++];
    }
  }
  std::vector<TextRange> found = find_secrets(shown, secrets);
  for (TextRange& range : found) range = {origins[range.begin], origins[range.end - 1] + std::size_t{1}};
  return found;
}

Edits secret_edits(std::string_view text, const std::vector<std::string>& secrets) {
  std::vector<TextRange> ranges = find_interrupted(text, secrets);
  for (const TextRange range : find_secrets(text, secrets)) ranges.push_back(range);
  std::sort(ranges.begin(), ranges.end(), [](TextRange a, TextRange b) { return a.begin < b.begin; });

  Edits edits;
  for (const TextRange range : ranges) {
    if (edits.empty() || range.begin >= edits.back().range.end) edits.push_back({range, redacted_marker});
    edits.back().range.end = std::max(edits.back().range.end, range.end);
  }
  return edits;
}

Edits literal_edits(std::string_view text, const Substitution& rule) {
  Edits edits;
  if (rule.text.empty()) return edits;
  for (auto at = text.find(rule.text); at != text.npos; at = text.find(rule.text, at + rule.text.size())) {
    edits.push_back({{at, at + rule.text.size()}, rule.replacement});
  }
  return edits;
}

Edits path_edits(std::string_view text, const std::vector<Substitution>& paths) {
  Edits edits;
  for (auto at = text.find('/'); at != text.npos; at = text.find('/', at + 1)) {
    const auto fitting = std::find_if(paths.begin(), paths.end(), [&](const Substitution& path) {
      const std::size_t end = at + path.text.size();
      return text.substr(at).starts_with(path.text) && ends_word(text, end) && text.substr(end, 1) != "-";
    });
    if (fitting == paths.end() || !starts_word(text, at)) continue;
    edits.push_back({{at, at + fitting->text.size()}, fitting->replacement});
    at += fitting->text.size() - 1;
  }
  return edits;
}

bool is_ipv4(std::string_view host) {
  return std::count(host.begin(), host.end(), '.') == 3 && host.find_first_not_of("0123456789.") == host.npos;
}

// A number is a port only after a host, or after a name that says so: `n=42` and `a.c:42` are not.
bool introduces_port(std::string_view before) {
  constexpr std::size_t longest_host = 256;
  before.remove_prefix(before.size() - std::min(before.size(), longest_host));
  if (!before.ends_with(':') && !before.ends_with('=')) return false;
  const bool after_colon = before.ends_with(':');
  before.remove_suffix(1);

  std::size_t start = before.size();
  while (start > 0 &&
         (is_word_byte(before[start - 1]) || before[start - 1] == '.' || before[start - 1] == '-')) {
    --start;
  }
  const std::string word = ascii_lower(before.substr(start));
  if (word == "port" || word.ends_with("_port") || word.ends_with("-port") || word.ends_with(".port"))
    return true;
  const bool is_ipv6 =
      before.ends_with(']') && before.substr(before.rfind('[') + 1).find("::") != before.npos;
  return after_colon &&
         (word == "localhost" || is_ipv4(word) || is_ipv6 || before.substr(0, start).ends_with("://"));
}

Edits number_edits(std::string_view text, std::optional<int> pid, bool ports) {
  const std::string pid_text = pid ? std::to_string(*pid) : "";
  Edits edits;
  for (std::size_t at = text.find_first_of(digits), end = 0; at != text.npos;
       at = text.find_first_of(digits, end)) {
    for (end = at; end < text.size() && is_digit(text[end]);) ++end;
    const std::string_view number = text.substr(at, end - at);
    const bool fits_port =
        number.size() >= 2 && (number.size() < 5 || (number.size() == 5 && number <= "65535"));
    if (ports && fits_port && ends_word(text, end) && introduces_port(text.substr(0, at))) {
      edits.push_back({{at, end}, "<port>"});
    } else if (number == pid_text) {
      // A pid is often part of a name, as in `lock.1234`, but never of a fraction.
      const bool ends_name =
          at >= 2 && (text[at - 1] == '.' || text[at - 1] == '_') && !is_digit(text[at - 2]);
      const bool continues =
          end < text.size() && (std::isalpha(static_cast<unsigned char>(text[end])) != 0 ||
                                (end + 1 < text.size() && text[end] == '.' && is_digit(text[end + 1])));
      if ((ends_name || starts_word(text, at)) && !continues) edits.push_back({{at, end}, "<pid>"});
    }
  }
  return edits;
}

// A cut inside a replaced range moves to its start.
void carry_out(const Edits& edits, std::string& text, std::vector<std::size_t>& cuts, std::size_t max_size) {
  if (edits.empty()) return;
  std::string result;
  std::size_t copied = 0;
  auto cut = cuts.begin();
  for (const auto& [range, replacement] : edits) {
    for (; cut != cuts.end() && *cut < range.end; ++cut)
      *cut = result.size() + std::min(*cut, range.begin) - copied;
    result.append(text, copied, range.begin - copied).append(replacement);
    copied = range.end;
    if (result.size() > max_size) {
      throw Failure(
          ErrorCode::process_capture_failed, "Normalization made the program's text many times longer.",
          "Use longer secrets, and normalization.patterns that do not match one another's replacements.");
    }
  }
  for (; cut != cuts.end(); ++cut) *cut = result.size() + *cut - copied;
  result.append(text, copied);
  text = std::move(result);
}

}  // namespace

std::string Normalizer::apply(std::string text, std::vector<std::size_t>& cuts) const {
  const std::size_t max_size = text.size() + std::min<std::size_t>(100 * text.size() + 4096, 8 << 20);
  carry_out(secret_edits(text, secrets), text, cuts, max_size);
  for (const Substitution& rule : random_texts) carry_out(literal_edits(text, rule), text, cuts, max_size);
  carry_out(path_edits(text, paths), text, cuts, max_size);
  if (pid || ports) carry_out(number_edits(text, pid, ports), text, cuts, max_size);
  for (const Substitution& rule : patterns) carry_out(literal_edits(text, rule), text, cuts, max_size);
  return text;
}

std::string Normalizer::apply(std::string text) const {
  std::vector<std::size_t> no_cuts;
  return apply(std::move(text), no_cuts);
}

std::size_t partial_secret_at_end(std::string_view text, const std::vector<std::string>& secrets) {
  std::size_t longest = 0;
  for (const std::string_view secret : secrets) {
    for (std::size_t length = std::min(secret.size(), text.size()); length > longest; --length) {
      if (text.ends_with(secret.substr(0, length))) longest = length;
    }
  }
  return longest;
}

}  // namespace rea::capture
