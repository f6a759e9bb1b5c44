// Reads Ruby and Perl, for which we have no grammar, in one pass over their tokens. It works out the
// expressions that build paths and skips everything else.

#include <unordered_map>
#include <utility>
#include <vector>

#include "ipc/shared/words.h"
#include "workers/content/pattern.h"
#include "workers/content/reach/calls.h"
#include "workers/scripts/literals.h"
#include "workers/scripts/tokenizer.h"

namespace rea::content {
namespace {

using scripts::Token;

class RubyReader {
 public:
  RubyReader(References& references, std::string_view text, Language language, std::string_view path)
      : references_(references),
        language_(language),
        own_path_("/" + std::string(path)),
        tokenizer_(text, scripts::Dialect::ruby),
        token_(tokenizer_.next()) {}

  void run() {
    while (token_.kind != Token::Kind::end) mention(references_, expression_or_skip());
    for (const auto& [name, variable] : variables_) {
      if (!variable.is_used) mention(references_, variable.value);
    }
  }

 private:
  static constexpr int deepest = 100;

  struct Variable {
    Value value;
    bool is_used = false;
  };

  Token advance() { return std::exchange(token_, tokenizer_.next()); }
  bool accept(std::string_view spelling) { return token_.is(spelling) && (advance(), true); }

  [[nodiscard]] bool starts_term() const {
    if (token_.kind == Token::Kind::mark) return depth_ < deepest && (token_.is("(") || token_.is("["));
    return token_.kind != Token::Kind::end;
  }

  Value expression_or_skip() { return starts_term() ? expression() : (advance(), Value()); }

  Value expression() {
    ++depth_;
    Value value = term();
    while (accept("+")) value.append(starts_term() ? term() : Value());
    --depth_;
    return value;
  }

  // Up to and including the closing bracket. An item that is more than one expression is unknown.
  std::vector<Value> items() {
    std::vector<Value> values;
    for (bool is_first = true; token_.kind != Token::Kind::end && !accept(")") && !accept("]");) {
      if (accept(",")) {
        is_first = true;
        continue;
      }
      Value value = expression_or_skip();
      const bool is_kept = std::exchange(is_first, false) && values.size() < most_arguments;
      if (!is_kept || !(token_.is(",") || token_.is(")") || token_.is("]"))) {
        mention(references_, value);
        value = {.source = value.source};
      }
      if (is_kept) values.push_back(std::move(value));
    }
    return values;
  }

  Value term() {
    const Token first = advance();
    switch (first.kind) {
      case Token::Kind::word: return named(first.text);
      case Token::Kind::string: return members_of(literal(first.text), {});
      case Token::Kind::command:
        references_.add(Reference::Manner::code, literal(first.text).text, Language::shell);
        return {};
      case Token::Kind::mark: break;
      default: return {};
    }
    const std::vector<Value> values = items();
    if (first.is("(") && values.size() == 1) return members_of(values.front(), {});
    for (const Value& value : values) mention(references_, value);
    return members_of(list_of(values), {});
  }

  Value literal(std::string_view text) {
    static const Pattern gap(R"(#?\{([^{}\s]*)\}|%(?:\(\w+\))?[sd])");
    const std::string plain = scripts::unescaped(text, scripts::StrayBackslash::kept);
    Value value{""};
    std::string_view rest = plain;
    gap.each_match(plain, [&](std::string_view match) {
      value.text.append(rest.begin(), match.begin());
      rest = {match.end(), rest.end()};
      const std::size_t open = match.find('{');
      value.append(open == match.npos ? Value() : value_of(match.substr(open + 1, match.size() - open - 2)));
      return true;
    });
    value.text += rest;
    return value;
  }

  Value named(std::string_view name) {
    if (language_ == Language::perl && (name == "use" || name == "require") &&
        token_.kind == Token::Kind::word && !token_.text.starts_with('$')) {
      std::string path(advance().text);
      while (accept("::") && token_.kind == Token::Kind::word) path.append("/").append(advance().text);
      references_.add(Reference::Manner::module, path, language_);
      return {};
    }
    if (name == "cwd") references_.changes_folder = true;
    if (accept("=")) {
      if (depth_ < deepest && starts_term()) assign(name, expression());
      return {};
    }
    if (!takes_bare_arguments(name) || token_.is("(")) return members_of(value_of(name), name);
    std::vector<Value> arguments;
    do {
      accept(":");  // a symbol
      if (depth_ < deepest && starts_term()) arguments.push_back(expression());
    } while (accept(",") && arguments.size() < most_arguments);
    return interpret(references_, {.function = name, .arguments = arguments}, language_);
  }

  // The members and calls that follow a value. `name` is the last name in it.
  Value members_of(Value value, std::string_view name) {
    std::string_view owner;
    Value receiver;
    while (true) {
      if (accept(".") || accept("::")) {
        if (token_.kind != Token::Kind::word) return value;
        if (value.text.size() > Value::longest) value.text = anything;
        owner = std::exchange(name, advance().text);
        receiver = value;
        value = name == "parent" ? Value{value.text + "/.."} : Value{.source = value.source};
      } else if (depth_ < deepest && accept("(")) {
        const std::vector<Value> arguments = items();
        value = interpret(
            references_,
            {std::exchange(owner, {}), std::exchange(name, {}), std::exchange(receiver, {}), arguments},
            language_);
      } else {
        return value;
      }
    }
  }

  Value value_of(std::string_view name) {
    if (name == "__FILE__") return {own_path_};
    if (name == "__dir__") return {own_path_ + "/.."};
    const auto known = variables_.find(name);
    if (known == variables_.end()) return {};
    known->second.is_used = true;
    return known->second.value;
  }

  // A value that is replaced before its use was one branch of a choice, so the variable is unknown.
  void assign(std::string_view name, Value value) {
    const auto old = variables_.extract(name);
    const bool differs = old && old.mapped().value.text != value.text;
    value.is_doubtful |= differs;
    if (differs) mention(references_, old.mapped().value);
    if (old && !old.mapped().is_used) {
      mention(references_, value);
    } else if (value.text.size() <= Value::longest && !value.is_unknown()) {
      variables_.emplace(name, Variable{std::move(value)});
    }
  }

  References& references_;
  Language language_;
  std::string own_path_;
  scripts::Tokenizer tokenizer_;
  Token token_;
  int depth_ = 0;
  std::unordered_map<std::string_view, Variable> variables_;
};

}  // namespace

void read_ruby(References& references, std::string_view text, Language language, std::string_view path) {
  RubyReader(references, text, language, path).run();
}

}  // namespace rea::content
