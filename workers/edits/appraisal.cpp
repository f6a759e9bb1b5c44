#include "workers/edits/appraisal.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/edits/conditions.h"

namespace rea::edits {
namespace {

using content::EditKind;

constexpr std::size_t most_judged_lines = 400;

template <class Value>
struct OnLine {
  Value value;
  std::size_t line = 0;
};

// What was removed and what was added.
template <class Value>
struct Sides {
  std::vector<OnLine<Value>> lost;
  std::vector<OnLine<Value>> gained;

  // Leaves only what the other side has less often.
  template <class KeyOf>
  void cancel(KeyOf key_of) {
    std::map<decltype(key_of(lost[0].value)), int> surplus;
    for (const auto& each : gained) ++surplus[key_of(each.value)];
    for (const auto& each : lost) --surplus[key_of(each.value)];
    std::erase_if(gained, [&](const auto& each) { return !take(surplus[key_of(each.value)], 1); });
    std::erase_if(lost, [&](const auto& each) { return !take(surplus[key_of(each.value)], -1); });
  }

  [[nodiscard]] bool empty() const { return lost.empty() && gained.empty(); }

  template <class Predicate>
  [[nodiscard]] std::optional<std::size_t> line_with(Predicate predicate) const {
    for (const auto* side : {&gained, &lost}) {
      for (const auto& each : *side) {
        if (predicate(each.value)) return each.line;
      }
    }
    return std::nullopt;
  }

 private:
  static bool take(int& surplus, int unit) {
    if (surplus * unit <= 0) return false;
    surplus -= unit;
    return true;
  }
};

bool mentions(std::string_view word, std::initializer_list<std::string_view> parts) {
  const std::string lower = ascii_lower(word);
  return std::ranges::any_of(parts, [&](std::string_view part) { return lower.find(part) != lower.npos; });
}

bool is_exit(const Token& token) {
  return token.kind == Token::Kind::word &&
         (is_one_of(token.text, {"return", "goto", "throw", "raise", "break", "continue", "die", "assert"}) ||
          token.text.starts_with("err") || token.text.starts_with("ERR_") ||
          mentions(token.text, {"error", "fail", "abort", "panic", "exit", "reject", "exception"}));
}

bool is_integer_type(std::string_view word) {
  return is_one_of(word, {"char", "short", "int", "long", "signed", "unsigned"}) ||
         (word.ends_with("_t") && mentions(word, {"int", "size"}));
}

bool takes_size(const Token& token) {
  return token.kind == Token::Kind::word &&
         mentions(token.text, {"alloc", "memcpy", "memmove", "memset", "strncpy", "strlcpy", "strncat",
                               "snprintf", "arraycopy", "copyof", "makeslice"});
}

bool clears(const Tokens& line) {
  const auto sign = std::ranges::find(line, "=", &Token::text);
  const bool is_store = std::any_of(line.begin(), sign, [](const Token& token) {
    return is_one_of(token.text, {"->", ".", "[", "*"}) || token.text.starts_with("local");
  });
  if (is_store && sign != line.end() && line.end() - sign <= 3 && sign + 1 != line.end())
    return is_one_of(sign[1].text, {"0", "NULL", "null", "nil", "None", "'\\0'"});
  return !line.empty() && mentions(line[0].text, {"memset", "cleanse", "bzero"});
}

class Appraiser {
 public:
  explicit Appraiser(std::span<const std::string> lines) {
    lines_.reserve(most_judged_lines);  // they are pointed to
    for (const std::string& line : lines.first(std::min(lines.size(), most_judged_lines))) {
      const std::size_t number = lines_.size();
      const Tokens& tokens = lines_.emplace_back(tokens_of(std::string_view(line).substr(1)));
      const bool says_something = std::ranges::any_of(
          tokens, [](const Token& token) { return token.kind != Token::Kind::mark && token.text != "else"; });
      if (line[0] == ' ' || !says_something) continue;
      has_edits_ = true;
      (line[0] == '+' ? edited_.gained : edited_.lost).push_back({&tokens, number});
    }
    edited_.cancel([](const Tokens* tokens) {
      std::string text;
      for (const Token& token : *tokens) {
        if (token.text != "{" && token.text != "}") (text += token.text) += ' ';
      }
      return text;
    });
    for (const auto& [tokens, line] : edited_.lost)
      add(*tokens, line, tests_.lost, tokens_.lost, calls_.lost);
    for (const auto& [tokens, line] : edited_.gained)
      add(*tokens, line, tests_.gained, tokens_.gained, calls_.gained);
    tests_.cancel([](const Test& test) { return test.key; });
    tokens_.cancel([](const Token& token) { return token.text; });
    calls_.cancel([](const Token& token) { return token.text; });
  }

  [[nodiscard]] Appraised run() const {
    if (edited_.empty()) return has_edits_ ? verdict(EditKind::moves_code, 10, 0) : Appraised();
    Appraised best = of_statements();
    if (const Appraised other = of_tests(); other.appraisal.weight > best.appraisal.weight) best = other;
    // A fix is seldom long.
    const std::size_t extent = std::clamp<std::size_t>(edited_.lost.size() + edited_.gained.size(), 8, 60);
    best.appraisal.weight = static_cast<std::uint16_t>(best.appraisal.weight * 48U / (40 + extent));
    return best;
  }

 private:
  static Appraised verdict(EditKind kind, int weight, std::size_t line) {
    return {{kind, static_cast<std::uint16_t>(weight)}, line};
  }

  static void add(const Tokens& tokens, std::size_t line, std::vector<OnLine<Test>>& tests,
                  std::vector<OnLine<Token>>& all, std::vector<OnLine<Token>>& calls) {
    for (Test& test : tests_in(tokens)) tests.push_back({std::move(test), line});
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      const Token& token = tokens[at];
      if (!is_one_of(token.text, {"(", ")", "{", "}", ";"})) all.push_back({token, line});
      if (token.kind == Token::Kind::word && at + 1 < tokens.size() && tokens[at + 1].text == "(" &&
          !is_conditional({token}) && !is_one_of(token.text, {"return", "switch", "function", "catch"}))
        calls.push_back({token, line});
    }
  }

  [[nodiscard]] bool leads_to_exit(std::size_t line) const {
    const auto following = std::span(lines_).subspan(line, std::min<std::size_t>(4, lines_.size() - line));
    return std::ranges::any_of(following,
                               [](const Tokens& each) { return std::ranges::any_of(each, is_exit); });
  }

  [[nodiscard]] Appraised of_tests() const {
    const auto& [lost, gained] = tests_;
    if (tests_.empty()) {
      const auto is_negation = [](const Token& token) {
        return is_one_of(token.text, {"!", "not", "==", "!=", "===", "!==", "<", "<=", ">", ">="});
      };
      const std::optional<std::size_t> line = tokens_.line_with(is_negation);
      const bool is_inverted =
          line && is_conditional(lines_[*line]) && !tokens_.line_with(std::not_fn(is_negation));
      return is_inverted ? verdict(EditKind::inverts_condition, 70, *line) : Appraised();
    }
    const auto is_of_order = [](const OnLine<Test>& each) { return each.value.kind == Test::Kind::of_order; };
    const auto bound = std::ranges::find_if(gained, is_of_order);
    if (std::ranges::count_if(gained, is_of_order) > std::ranges::count_if(lost, is_of_order) &&
        gained.size() > lost.size())
      return verdict(EditKind::gains_bounds_check, leads_to_exit(bound->line) ? 110 : 85, bound->line);
    if (gained.size() < lost.size()) return verdict(EditKind::loses_check, 60, lost[0].line);
    if (gained.size() == lost.size()) {
      if (changes_only_types()) return {};
      const bool is_bound = bound != gained.end() && std::ranges::any_of(lost, is_of_order);
      return is_bound ? verdict(EditKind::changes_bound, 80, bound->line)
                      : verdict(EditKind::changes_condition, 55, gained[0].line);
    }
    const auto heads = [](const auto& side) {
      return std::ranges::count_if(side, [](const auto& each) { return is_conditional(*each.value); });
    };
    const auto& [test, line] = gained[0];
    const EditKind kind = heads(edited_.gained) <= heads(edited_.lost) ? EditKind::extends_condition
                          : test.kind == Test::Kind::of_null           ? EditKind::gains_null_check
                                                                       : EditKind::gains_check;
    return verdict(kind, leads_to_exit(line) ? 95 : 70, line);
  }

  [[nodiscard]] bool changes_only(Token::Kind kind) const {
    return !tokens_.empty() && !tokens_.line_with([&](const Token& token) { return token.kind != kind; });
  }

  [[nodiscard]] bool changes_only_types() const {
    const auto is_type = [](const Token& token) { return is_integer_type(token.text); };
    // Pseudocode has `/* as int32_t */` where no cast would show it.
    return tokens_.line_with(is_type) && !tokens_.line_with([&](const Token& token) {
      return !is_type(token) && !is_one_of(token.text, {"/", "*", "as"});
    });
  }

  [[nodiscard]] Appraised of_statements() const {
    const auto& [lost, gained] = edited_;
    const std::size_t first = (gained.empty() ? lost : gained)[0].line;
    const auto has_size = [](const OnLine<const Tokens*>& each) {
      return std::ranges::any_of(*each.value, takes_size);
    };
    if (changes_only_types()) return verdict(EditKind::changes_signedness, 70, first);
    if (const auto line =
            tokens_.line_with([](const Token& each) { return each.kind == Token::Kind::pattern; }))
      return verdict(EditKind::changes_pattern, 75, *line);
    if (tokens_.lost.size() == 1 && tokens_.gained.size() == 1 &&
        tokens_.lost[0].value.text[0] == tokens_.gained[0].value.text[0] &&
        is_one_of(tokens_.lost[0].value.text, {"<", "<=", ">", ">="}))
      return verdict(EditKind::changes_bound, 70, first);
    if (changes_only(Token::Kind::string)) return verdict(EditKind::changes_text, 15, first);
    if (const auto sized = std::ranges::find_if(gained, has_size);
        sized != gained.end() && std::ranges::any_of(lost, has_size))
      return verdict(EditKind::changes_size, 70, sized->line);
    if (changes_only(Token::Kind::number)) return verdict(EditKind::changes_constant, 35, first);
    const auto is_clearing = [](const OnLine<const Tokens*>& each) { return clears(*each.value); };
    if (std::ranges::count_if(gained, is_clearing) > std::ranges::count_if(lost, is_clearing))
      return verdict(EditKind::clears_value, 55, std::ranges::find_if(gained, is_clearing)->line);
    if (const auto line = calls_.line_with([](const Token&) { return true; }))
      return verdict(EditKind::changes_call, 45, *line);
    if (!tokens_.empty() && !tokens_.line_with([](const Token& each) {
          return !is_one_of(each.text, {"break", "continue", "return"});
        }))
      return verdict(EditKind::changes_flow, 50, first);
    if (lost.size() == gained.size() && (tokens_.empty() || changes_only(Token::Kind::word)))
      return verdict(EditKind::uses_other_value, 40, first);
    return verdict(EditKind::plain, 25, first);
  }

  std::vector<Tokens> lines_;
  bool has_edits_ = false;
  Sides<const Tokens*> edited_;  // but for those that only moved
  Sides<Test> tests_;
  Sides<Token> tokens_;
  Sides<Token> calls_;
};

}  // namespace

Appraised appraise(std::span<const std::string> lines) {
  return Appraiser(lines).run();
}

}  // namespace rea::edits
