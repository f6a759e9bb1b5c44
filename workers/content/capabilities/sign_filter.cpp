#include "workers/content/capabilities/sign_filter.h"

#include <algorithm>

#include "ipc/shared/words.h"
#include "workers/content/capabilities/vocabulary.h"
#include "workers/content/pattern.h"
#include "workers/scripts/literals.h"
#include "workers/scripts/values.h"

namespace rea::content {
namespace {

using scripts::Relevance;
using scripts::Token;

// Longer than any text that the vocabulary looks for.
constexpr std::size_t run_bytes = 32;

bool is_number(const Token& token) {
  return token.kind == Token::Kind::word && token.text[0] >= '0' && token.text[0] <= '9';
}

bool has_hex_run(std::string_view literal) {
  static const Pattern escapes(R"((?:\\x[0-9a-fA-F]{2}){24})");
  return escapes.is_in(literal);
}

bool may_join_strings(const Token& token) {
  const char mark = token.text.empty() ? '+' : token.text[0];
  return mark == '+' || mark == ',' || mark == '(' || mark == ')' || mark == '.';
}

Relevance needed_if(bool condition) {
  return condition ? Relevance::needed : Relevance::none;
}

}  // namespace

Relevance SignFilter::operator()(const Token& token) {
  Relevance relevance = of_sequel(token);
  if (token.kind == Token::Kind::word) {
    relevance = std::max(relevance, of_word(token));
  } else if (token.is_text()) {
    relevance = std::max(relevance, of_text(token));
  } else if (!run_.empty() && !may_join_strings(token)) {
    run_.clear();
  }
  last_ = {token, last_[0], last_[1]};
  return relevance;
}

Relevance SignFilter::of_word(const Token& token) {
  const std::string_view word = token.text;
  if (const auto constant = sieve_.may_hold(word) ? constants_.find(word) : constants_.end();
      constant != constants_.end()) {
    if (extend_run(constant->second)) return Relevance::needed;
  } else if (word != "concat") {
    run_.clear();
  }
  if (word.size() < 2) return Relevance::none;
  if (word.starts_with("_0x") ||
      ((word.ends_with("_TOKEN") || word.ends_with("_KEY")) && topic_of_text(word)))
    return Relevance::needed;
  if (grammar_ == scripts::Grammar::python && word == "import") return Relevance::context;
  // These two are common, and are judged by what follows them.
  if (word == "require" || word == "Function" || !is_telling_word(word, grammar_)) return Relevance::none;
  const bool is_source = grammar_ == scripts::Grammar::python ? last_[0].is("import") || last_[0].is("from")
                                                              : word == "createRequire";
  return is_source ? Relevance::source : Relevance::needed;
}

Relevance SignFilter::of_text(const Token& token) {
  static const Pattern word(R"(\w+)");
  const bool has_escapes = token.text.find('\\') != token.text.npos;
  const std::string decoded = has_escapes ? scripts::unescaped(token.text) : std::string();
  const std::string_view text = has_escapes ? decoded : token.text;
  if (last_[0].is("=") && last_[1].kind == Token::Kind::word && text.size() <= run_bytes && !has_escapes) {
    constants_[last_[1].text] = text;
    sieve_.add(last_[1].text);
  }

  // Values does not look into the properties of an object, or the branches of a condition, for a name.
  const bool may_be_a_name = !last_[0].is(":");
  bool is_needed =
      extend_run(text, may_be_a_name) || (has_escapes && token.text.size() >= 96 && has_hex_run(token.text));
  if (token.holds_code && text.find_first_of("(.") != text.npos) {
    word.each_match(text,
                    [&](std::string_view one) { return !(is_needed |= is_telling_word(one, grammar_)); });
  }
  const bool is_loaded = is_needed && (last_[0].is("(") || last_[0].is("from"));
  return is_loaded && is_telling_module(scripts::module_name(text)) ? Relevance::source
                                                                    : needed_if(is_needed);
}

// What the tokens before this one have become.
Relevance SignFilter::of_sequel(const Token& token) const {
  const Token& last = last_[0];
  if (last.kind == Token::Kind::word) {
    if (last.text.size() < 3) return Relevance::none;
    if (last.is("require") || last.is("Function")) {
      if (token.is("(")) return needed_if(last.is("Function"));
      if (last.is("Function") && token.is(".")) return Relevance::none;
      const bool is_global =
          last_[1].is(".") && is_one_of(last_[2].text, {"globalThis", "window", "self", "global"});
      return last_[1].is("=") || is_global
                 ? Relevance::source
                 : needed_if(last.is("require") ? !last_[1].is("typeof") : token.is(")"));
    }
    if (last.is("env") || last.is("environ")) return needed_if(token.is(")") || token.is(","));
    // "…".split("").reverse(
    return needed_if(last.is("reverse") && last_[1].is(".") && (last_[2].is(")") || last_[2].is("]")));
  }
  const auto is_loader = [](const Token& name) {
    return name.kind == Token::Kind::word && name.text.size() >= 6 && scripts::is_loader(name.text);
  };
  if (last.is("(")) {
    if (is_loader(last_[1]))
      return needed_if(token.kind != Token::Kind::string && grammar_ != scripts::Grammar::python);
    return needed_if(is_number(token) && (last_[1].is("fromCharCode") || last_[1].is("chr")));
  }
  if (last.kind == Token::Kind::string) {
    if (last_[1].is("(") && is_loader(last_[2])) return needed_if(!token.is(")"));
    return needed_if(last_[1].is(",") && token.is(")") &&
                     is_one_of(last.text, {"base64", "base64url", "hex"}));
  }
  // It tells `self.fetch` from the global function.
  if (last.is("=") && last_[1].is("self")) return Relevance::context;
  return needed_if(last.is(":") && last_[1].is(":") && token.is("-"));
}

bool SignFilter::is_telling(std::string_view text, bool may_be_a_name) const {
  return topic_of_text(text) ||
         (may_be_a_name && text.size() <= run_bytes && is_telling_word(scripts::module_name(text), grammar_));
}

// Whether the text is telling, alone or with those before it.
bool SignFilter::extend_run(std::string_view text, bool may_be_a_name) {
  bool tells = is_telling(text, may_be_a_name);
  const std::string_view head = text.substr(0, run_bytes);
  if (run_.empty()) {
    path_.clear();
  } else {
    path_ += '/';
    tells = tells || is_telling(run_ + std::string(head), true) || topic_of_text(path_ + std::string(head));
  }
  for (std::string* joined : {&run_, &path_}) {
    *joined += text.substr(text.size() - head.size());
    joined->erase(0, joined->size() - std::min(joined->size(), run_bytes));
  }
  return tells;
}

}  // namespace rea::content
