#include "workers/edits/conditions.h"

#include <algorithm>
#include <array>
#include <span>

#include "ipc/shared/words.h"

namespace rea::edits {
namespace {

using TokenSpan = std::span<const Token>;

bool opens_condition(const Token& token) {
  return is_one_of(token.text, {"if", "elif", "elsif", "unless", "while", "for", "assert"});
}

bool joins_tests(const Token& token) {
  return is_one_of(token.text, {"&&", "||", "and", "or"});
}

bool is_order(const Token& token) {
  return is_one_of(token.text, {"<", "<=", ">", ">="});
}

// What stands between the parentheses of an `if`, or between the semicolons of a `for`.
TokenSpan condition_in(TokenSpan line) {
  const auto head = std::ranges::find_if(line, opens_condition);
  if (head == line.end()) {
    const auto end = std::ranges::find(line, "?", &Token::text);
    const auto start = std::find_if(std::make_reverse_iterator(end), line.rend(), [](const Token& token) {
      return is_one_of(token.text, {"=", "return", ","});
    });
    const bool has_tests = end != line.end() || std::ranges::any_of(line, joins_tests);
    return has_tests ? TokenSpan(start.base(), end) : TokenSpan();
  }
  TokenSpan rest(head + 1, line.end());
  if (head->text == "for") {
    const auto first = std::ranges::find(rest, ";", &Token::text);
    if (first == rest.end()) return {};
    return {first + 1, std::ranges::find(first + 1, rest.end(), ";", &Token::text)};
  }
  int depth = 0;
  for (std::size_t at = 0; at < rest.size() && rest[0].text == "("; ++at) {
    depth += rest[at].text == "(" ? 1 : rest[at].text == ")" ? -1 : 0;
    if (depth == 0 && (at + 1 == rest.size() || !joins_tests(rest[at + 1]))) return rest.first(at);
  }
  return rest;
}

Test test_of(TokenSpan tokens) {
  // `a < b`, `b > a` and their negations `a >= b` and `b <= a` all come to "a<b".
  std::array<std::string, 2> sides;
  std::string_view relation;
  bool has_call = false;
  int arguments_depth = 0;  // other arguments make another call, and not another test
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const std::string_view text = tokens[at].text;
    const bool follows_name =
        at > 0 && tokens[at - 1].kind == Token::Kind::word && tokens[at - 1].text != "not";
    // Of `(v = f(x)) < 0` only the variable counts, as in the next test of it.
    if ((text == "(" && (follows_name || arguments_depth > 0)) || (text == "=" && arguments_depth == 0))
      ++arguments_depth;
    if (arguments_depth > 0) {
      has_call = true;
      if (text == ")") --arguments_depth;
    } else if (relation.empty() &&
               (is_order(tokens[at]) || is_one_of(text, {"==", "!=", "===", "!==", "is"}))) {
      relation = text;
    } else if (!is_one_of(text, {"(", ")", "!", "not", "{", ":", ";"})) {
      (sides[relation.empty() ? 0 : 1] += text.starts_with("field_") ? "field" : text) += ' ';
    }
  }
  if (relation == "<" || relation == ">=") return {Test::Kind::of_order, sides[0] + '<' + sides[1]};
  if (relation == ">" || relation == "<=") return {Test::Kind::of_order, sides[1] + '<' + sides[0]};
  const bool is_of_null = is_one_of(sides[1], {"", "0 ", "NULL ", "null ", "nil ", "None ", "undefined "});
  if (!is_of_null)
    return {Test::Kind::other, std::min(sides[0], sides[1]) + '=' + std::max(sides[0], sides[1])};
  return {has_call || sides[1].size() <= 2 ? Test::Kind::other : Test::Kind::of_null, sides[0]};
}

}  // namespace

bool is_conditional(const Tokens& line) {
  return std::ranges::any_of(line, opens_condition);
}

std::vector<Test> tests_in(const Tokens& line) {
  std::vector<Test> tests;
  for (TokenSpan rest = condition_in(line); !rest.empty();) {
    const std::size_t length = std::ranges::find_if(rest, joins_tests) - rest.begin();
    if (Test test = test_of(rest.first(length)); !test.key.empty() && test.key != "true ")
      tests.push_back(std::move(test));
    rest = rest.subspan(std::min(length + 1, rest.size()));
  }
  return tests;
}

}  // namespace rea::edits
