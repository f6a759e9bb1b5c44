#include "workers/engine/matcher.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "ipc/error.h"
#include "ipc/shared/text.h"

namespace rea::engine {
namespace {

// Python's spellings of what RE2 writes differently.
std::string from_python_syntax(std::string_view pattern) {
  std::string converted;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const std::string_view rest = pattern.substr(at);
    if (rest.starts_with("\\Z")) {
      converted += "\\z";
      ++at;
    } else if (rest.starts_with("\\u") || rest.starts_with("\\U")) {
      const std::string_view digits = rest.substr(2, rest[1] == 'u' ? 4 : 8);
      converted += fmt::format("\\x{{{}}}", digits);
      at += 1 + digits.size();
    } else if (rest.starts_with("{,") && rest.size() > 2 && rest[2] >= '0' && rest[2] <= '9') {
      converted += "{0";
    } else {
      converted += rest.substr(0, rest.front() == '\\' ? 2 : 1);
      if (rest.front() == '\\') ++at;
    }
  }
  return converted;
}

}  // namespace

Matcher::Matcher(const analysis::ListQuery& query) {
  if (query.matching == analysis::Matching::everything) return;
  const bool is_literal = query.matching == analysis::Matching::literal;
  // In any case, a match takes at least a byte for each character of an ASCII literal.
  if (is_literal && utf16_length(query.pattern) == query.pattern.size())
    shortest_match_ = query.pattern.size();
  RE2::Options options;
  options.set_log_errors(false);
  options.set_literal(is_literal);
  options.set_case_sensitive(query.case_sensitive);
  expression_ =
      std::make_unique<RE2>(is_literal ? query.pattern : from_python_syntax(query.pattern), options);
  if (expression_->ok()) return;
  throw Failure(
      ErrorCode::execution_failure,
      fmt::format("The pattern {} is refused: {}.", quote(query.pattern), printable(expression_->error())),
      "Use RE2 syntax, which has no lookaround or backreferences, or the literal mode.")
      .with("provider_code", std::int64_t{-32000})
      .with("diagnostic_type", std::string("invalid_request"));
}

Matcher::~Matcher() = default;

bool Matcher::matches(std::string_view text) const {
  if (text.size() < shortest_match_) return false;
  return !expression_ || RE2::PartialMatch({text.data(), text.size()}, *expression_);
}

}  // namespace rea::engine
