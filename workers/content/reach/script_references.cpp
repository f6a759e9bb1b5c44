// Decides how much of a JavaScript or Python script to parse for its references.

#include <algorithm>
#include <array>
#include <unordered_map>

#include "ipc/shared/words.h"
#include "workers/content/pattern.h"
#include "workers/content/reach/calls.h"
#include "workers/content/reach/tree_references.h"
#include "workers/scripts/literals.h"

namespace rea::content {
namespace {

using scripts::Relevance;
using scripts::Token;

// Takes the imports and mentions that are spelt out, which is all that most scripts have, and asks for the
// rest to be parsed.
class ReferenceFilter {
 public:
  ReferenceFilter(References& references, Language language) : references_(references), language_(language) {}

  Relevance operator()(const Token& token) {
    const Relevance relevance = language_ == Language::python ? in_python(token) : in_javascript(token);
    last_ = {token, last_[0], last_[1]};
    return relevance;
  }

 private:
  static bool is_loader(const Token& token) {
    return token.kind == Token::Kind::word && token.text.size() >= 6 &&
           (token.text.ends_with("require") || token.is("import"));
  }

  Relevance in_javascript(const Token& token) {
    if (token.kind == Token::Kind::string && (last_[0].is("from") || last_[0].is("import")))
      return load(token);
    if (last_[0].is("(") && is_loader(last_[1]))
      return token.kind == Token::Kind::string ? Relevance::none : Relevance::needed;
    if (last_[0].kind == Token::Kind::string && last_[1].is("(") && is_loader(last_[2]))
      return token.is(")") ? load(last_[0]) : Relevance::needed;
    if (is_loader(last_[0])) {
      if (token.is("(") || last_[1].is("typeof")) return Relevance::none;
      // A key that only ends like a loader's name, which would have the whole of its table parsed.
      if (token.is(":") && (last_[1].is(",") || last_[1].is("{")) && !scripts::is_loader(last_[0].text))
        return Relevance::none;
      return token.is(".") ? Relevance::needed : last_[0].is("import") ? Relevance::none : Relevance::source;
    }
    if (token.kind == Token::Kind::word) {
      if (token.is("createRequire")) return Relevance::source;
      return token.is("__dirname") || token.is("__filename") ? Relevance::needed : Relevance::none;
    }
    if (token.kind == Token::Kind::string && token.text == "require") return Relevance::needed;
    return in_either(token);
  }

  Relevance in_python(const Token& token) {
    if (token.kind != Token::Kind::word)
      return token.holds_code && token.text.find('(') != token.text.npos && calls_in(token.text)
                 ? Relevance::needed
                 : in_either(token);
    if (last_[0].is("from") && is_one_of(token.text, {"subprocess", "importlib", "runpy", "os"}))
      return Relevance::source;
    return token.is("import") || token.is("__file__") ? Relevance::needed : Relevance::none;
  }

  static bool calls_in(std::string_view formatted) {
    static const Pattern effect(R"(import|open|exec|eval|system|subprocess|__file__)");
    return effect.is_in(formatted);
  }

  Relevance in_either(const Token& token) {
    if (token.kind == Token::Kind::string) mention_if_path(token.text);
    return token.is("(") ? of_call() : Relevance::none;
  }

  void mention_if_path(std::string_view text) {
    constexpr std::size_t longest_path_with_blanks = 64;
    if ((text.size() <= longest_path_with_blanks || text.find(' ') == text.npos) &&
        std::ranges::any_of(text, [](char c) { return c == '.' || c == '/' || c == '\\'; }))
      references_.add(Reference::Manner::mention, scripts::unescaped(text));
  }

  // At the bracket after a function's name.
  Relevance of_call() {
    if (last_[0].kind != Token::Kind::word || last_[0].text.size() < 2) return Relevance::none;
    const auto [known, is_new] = has_effect_.try_emplace(last_[0].text);
    if (is_new) known->second = has_effect({.function = last_[0].text}, language_);
    const bool is_method = last_[1].is(".") && language_ == Language::javascript;
    const bool matters =
        known->second && (!is_method || has_effect({last_[2].text, last_[0].text}, language_));
    return matters ? Relevance::needed : Relevance::none;
  }

  Relevance load(const Token& specifier) {
    const std::array arguments{Value{scripts::unescaped(specifier.text)}};
    interpret(references_, {.function = "require", .arguments = arguments}, language_);
    return process_module(arguments[0].text).empty() ? Relevance::context : Relevance::source;
  }

  References& references_;
  Language language_;
  std::array<Token, 3> last_;  // the latest first
  std::unordered_map<std::string_view, bool> has_effect_;
};

// What a script that cannot be parsed may refer to, wherever its strings and comments really lie.
void read_unparsed(References& references, std::string_view text, Language language) {
  static const Pattern required(
      R"((?:\b(?:from|import)|(?:require|import|import_module|__import__) *\() *["'`]([^"'`\n]+))");
  static const Pattern imported(R"((?:\bfrom +\.*([\w.]*) +)?\bimport +\(?([\w., ]+))");
  static const Pattern computed(
      R"((?:\b(?:require|import|import_module)|__import__)\(\s*(?:[^\s"')]|["'][^"'\n]*["']\s*[^\s),])|createRequire)");
  static const Pattern spawns(R"(child_process|subprocess|\b(?:spawn|exec|system|popen|fork)\w*\s*\()");
  static const Pattern evaluates(R"(\b(?:eval|Function)\s*\(|\bexec\(.*read)");
  static const Pattern name(R"([\w.]+)");
  const auto load = [&](std::string module) {
    if (language == Language::python) std::ranges::replace(module, '.', '/');
    references.add(Reference::Manner::module, module, language);
  };
  std::string_view rest = text;
  for (std::string specifier; required.take_next(rest, &specifier);) load(scripts::unescaped(specifier));
  rest = {text.data(), language == Language::python ? text.size() : 0};
  for (std::string package, names; imported.take_next(rest, &package, &names);) {
    load(package);
    name.each_match(names, [&](std::string_view one) {
      load(package.substr(0, Value::longest) + (package.empty() ? "" : ".") + std::string(one));
      return true;
    });
  }
  for (std::size_t at = text.find_first_of("\"'`"), end = 0; at != text.npos; at = end) {
    end = text.find_first_of("\"'`", at + 1);
    const std::string_view between = text.substr(at + 1, end - at - 1);
    if (between.find('\n') == between.npos)
      references.add(Reference::Manner::mention, scripts::unescaped(between));
  }
  if (computed.is_in(text)) references.add(Reference::Manner::module, anything, language);
  references.spawns_unknown |= spawns.is_in(text);
  if (evaluates.is_in(text)) references.evaluates_unknown = references.reads_unknown = true;
}

}  // namespace

void read_script(References& references, std::string_view text, Language language, std::string_view path,
                 Scrutiny scrutiny) {
  constexpr std::size_t routine_memory = 128 << 20;
  const bool is_python = language == Language::python;
  const auto grammar = is_python ? scripts::Grammar::python : scripts::Grammar::javascript;
  const std::size_t memory =
      scrutiny == Scrutiny::thorough ? scripts::SyntaxTree::default_memory : routine_memory;
  std::optional<scripts::Excerpt> excerpt;
  if (scrutiny == Scrutiny::routine) {
    References spelt_out;
    excerpt = scripts::Excerpt::of(text, is_python ? scripts::Dialect::python : scripts::Dialect::javascript,
                                   ReferenceFilter(spelt_out, language));
    if (excerpt) {
      references.found.merge(spelt_out.found);
      references.can_spawn |= spelt_out.can_spawn;
      text = excerpt->text();
    }
  }
  if (text.empty()) return;
  // A whole file of TypeScript would only put the parser through its slow recovery from errors.
  const bool is_hopeless = scrutiny == Scrutiny::routine && !excerpt && is_typescript(path);
  const auto script = is_hopeless ? nullptr : scripts::Script::parse(text, grammar, memory);
  if (!script || !read_tree(references, *script, path)) read_unparsed(references, text, language);
}

}  // namespace rea::content
