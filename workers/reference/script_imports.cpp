#include "workers/reference/script_imports.h"

#include <algorithm>

#include "ipc/shared/text.h"
#include "workers/scripts/literals.h"
#include "workers/scripts/tokenizer.h"

namespace rea::reference {
namespace {

using ImportKind = wire::ReferenceSource::Import::Kind;
using scripts::Token;

}  // namespace

ScriptImports find_imports(std::string_view source) {
  if (!is_utf8(source) || source.find('\0') != source.npos) return {.failure = "the file is not UTF-8 text"};
  scripts::Tokenizer script(source, scripts::Dialect::javascript);
  std::vector<Token> tokens;
  for (Token token = script.next(); token.kind != Token::Kind::end; token = script.next())
    tokens.push_back(token);
  ScriptImports imports{.failure = std::string(script.failure())};

  bool in_module_clause = false;  // after `import` or `export`, where `from` is a keyword
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const Token& token = tokens[at];
    if (token.is("import") || token.is("export")) in_module_clause = true;
    if (token.is(";") || token.is("(") || token.is("=")) in_module_clause = false;
    if (token.kind != Token::Kind::string) continue;

    // Whether these tokens come just before the string, and are not a member of something else.
    const auto follows = [&](std::initializer_list<std::string_view> words) {
      if (at < words.size()) return false;
      const auto start = tokens.begin() + static_cast<std::ptrdiff_t>(at - words.size());
      return std::equal(words.begin(), words.end(), start,
                        [](auto word, const Token& seen) { return seen.is(word); }) &&
             (start == tokens.begin() || !std::prev(start)->is("."));
    };
    const bool is_whole_argument =
        at + 1 < tokens.size() && (tokens[at + 1].is(")") || tokens[at + 1].is(","));
    const auto add = [&](ImportKind kind) {
      imports.found.push_back({kind, scripts::unescaped(token.text)});
    };

    if (is_whole_argument && follows({"import", "("})) {
      add(ImportKind::IMPORTS);
      imports.found.back().is_dynamic = true;
    } else if (follows({"import"}) || (in_module_clause && follows({"from"}))) {
      add(ImportKind::IMPORTS);
      in_module_clause = false;
    } else if (is_whole_argument &&
               (follows({"require", "("}) || follows({"require", ".", "resolve", "("}))) {
      add(ImportKind::REQUIRE_CALL);
    } else if (follows({"declare", "module"})) {
      add(ImportKind::DECLARES_MODULE);
    }
  }
  return imports;
}

}  // namespace rea::reference
