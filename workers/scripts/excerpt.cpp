#include "workers/scripts/excerpt.h"

#include <algorithm>
#include <array>
#include <unordered_set>
#include <utility>

#include "ipc/shared/words.h"
#include "workers/scripts/word_sieve.h"

namespace rea::scripts {
namespace {

// Asks the judge, and follows sources through the names that they are given.
class Assessor {
 public:
  explicit Assessor(const std::function<Relevance(const Token&)>& judge) : judge_(judge) {}

  [[gnu::always_inline]] Relevance assess(const Token& token) {
    Relevance relevance = judge_(token);
    if (token.kind == Token::Kind::word && sieve_.may_hold(token.text) && names_.contains(token.text) &&
        !back(1).is("."))
      relevance = back(1).is("=") ? Relevance::source : std::max(relevance, Relevance::needed);
    if (relevance == Relevance::none && back(1).is("=") && (token.is_text() || token.is("[")))
      relevance = Relevance::context;
    if (relevance == Relevance::source) learn_targets();
    recent_[count_++ % recent_.size()] = token;
    return relevance;
  }

  // The last token is back(1).
  [[nodiscard]] const Token& back(std::size_t distance) const {
    return recent_[(count_ - distance) % recent_.size()];
  }

  // A minifier uses a short name for something else in every function.
  void learn(std::string_view name, bool is_of_block = false) {
    sieve_.add(name);
    if (names_.insert(name).second && (is_of_block || name.size() <= 2)) block_names_.push_back(name);
  }

  [[nodiscard]] std::size_t block_name_count() const { return block_names_.size(); }
  void forget_block_names_after(std::size_t count) {
    for (; block_names_.size() > count; block_names_.pop_back()) names_.erase(block_names_.back());
  }

 private:
  // From `a = wrap(source)`, `{a, b: c} = source` and `import a, {b} from source`.
  void learn_targets() {
    constexpr std::size_t furthest_sign = 10;
    std::size_t at = 1;
    for (; !back(at).is("=") && !back(at).is("from"); ++at) {
      if (at == furthest_sign || back(at).is(";") || back(at).is("{") || back(at).is(",")) return;
    }
    const bool is_import = back(at++).is("from");
    if (!is_import && !back(at).is("}"))
      return back(at).kind == Token::Kind::word
                 ? learn(back(at).text, back(at + 1).is("const") || back(at + 1).is("let"))
                 : void();
    for (; at < recent_.size() && !back(at).is(is_import ? "import" : "{"); ++at) {
      if (back(at).kind == Token::Kind::word && !back(at).is("as") && !back(at - 1).is(":") &&
          !back(at - 1).is("as"))
        learn(back(at).text, true);
    }
  }

  const std::function<Relevance(const Token&)>& judge_;
  std::array<Token, 64> recent_;
  std::size_t count_ = 0;
  std::unordered_set<std::string_view> names_;
  WordSieve sieve_;  // for names_
  std::vector<std::string_view> block_names_;
};

class JavaScriptCutter {
 public:
  void take(const Token& token, Assessor& assessor) {
    const Token& last = assessor.back(1);
    if (brackets_.back().is_block && starts_statement(token, last)) end_statement(token.range.begin);
    const Relevance relevance = assessor.assess(token);
    if (relevance >= Relevance::context) kept_until_ = token.range.end;
    if (relevance >= Relevance::needed) needed_until_ = token.range.end;
    if (token.kind != Token::Kind::mark) return;
    const char mark = token.text[0];
    if (mark == '(' || mark == '[' || mark == '{') open(token, last, assessor);
    if ((mark == ')' || mark == ']' || mark == '}') && brackets_.size() > 1)
      close(token.range.begin, assessor);
  }

  void write(Excerpt& excerpt, std::string_view source) {
    if (needed_until_ == 0) return;
    end_statement(source.size());
    std::uint32_t at = 0;
    for (const Range& range : dropped_) {
      excerpt.copy(source, {at, range.begin});
      excerpt.insert(";");
      at = range.end;
    }
    excerpt.copy(source, {at, static_cast<std::uint32_t>(source.size())});
  }

 private:
  struct Bracket {
    bool is_block = false;
    bool is_of_switch = false;
    std::uint32_t inside = 0;     // where its content starts
    std::uint32_t statement = 0;  // where its latest statement does
    std::uint32_t kept_until = 0;
    std::uint32_t block_names = 0;
  };

  // It may miss one, which then shares the fate of the one before.
  static bool starts_statement(const Token& token, const Token& last) {
    if (last.is(";")) return !token.is("else") && !token.is("while") && !token.is("}");
    if (token.kind != Token::Kind::word) return false;
    if (last.is("}"))
      return is_one_of(token.text, {"function", "var", "let", "const", "class", "if", "for", "return",
                                    "export", "import"});
    return token.starts_line && (last.kind == Token::Kind::string || last.is(")")) &&
           is_one_of(token.text, {"var", "const", "export"});
  }

  void open(const Token& token, const Token& last, const Assessor& assessor) {
    const bool is_block =
        token.is("{") && (last.is(")") ? !was_switch_
                                       : last.is("=>") || last.is("else") || last.is("try") ||
                                             last.is("finally") || last.is("do"));
    brackets_.push_back({is_block, last.is("switch"), token.range.end, token.range.end, kept_until_,
                         static_cast<std::uint32_t>(assessor.block_name_count())});
  }

  void close(std::uint32_t at, Assessor& assessor) {
    Bracket& bracket = brackets_.back();
    was_switch_ = bracket.is_of_switch;
    if (bracket.is_block) {
      if (needed_until_ <= bracket.inside) {
        kept_until_ = bracket.kept_until;
        bracket.statement = bracket.inside;
      }
      end_statement(at);
      assessor.forget_block_names_after(bracket.block_names);
    }
    brackets_.pop_back();
  }

  void end_statement(std::uint32_t at) {
    std::uint32_t begin = std::exchange(brackets_.back().statement, at);
    if (kept_until_ > begin || begin == at) return;
    for (; !dropped_.empty() && dropped_.back().end >= begin; dropped_.pop_back())
      begin = std::min(begin, dropped_.back().begin);
    dropped_.push_back({begin, at});
  }

  std::vector<Bracket> brackets_{{.is_block = true}};
  bool was_switch_ = false;
  std::uint32_t kept_until_ = 0;
  std::uint32_t needed_until_ = 0;
  std::vector<Range> dropped_;
};

// Goes by logical lines. Those around a needed line are rewritten, so that it parses without its neighbours.
class PythonCutter {
 public:
  PythonCutter(Excerpt& excerpt, std::string_view source) : excerpt_(excerpt), source_(source) {}

  void take(const Token& token, Assessor& assessor) {
    if (token.starts_line && depth_ == 0) {
      end_line(assessor);
      const std::size_t line_end = source_.substr(0, token.range.begin).find_last_of("\n\r");
      line_ = {.indent = {static_cast<std::uint32_t>(line_end + 1), token.range.begin},
               .range = token.range,
               .first = token};
    }
    if (token.kind == Token::Kind::mark) {
      const char mark = token.text[0];
      if (mark == '(' || mark == '[' || mark == '{') ++depth_;
      if ((mark == ')' || mark == ']' || mark == '}') && depth_ > 0) --depth_;
      if (mark == ':' && depth_ == 0 && line_.colon == 0) line_.colon = token.range.end;
    }
    if (token.kind == Token::Kind::word && (line_.first.is("import") || line_.first.is("from")) &&
        !is_one_of(token.text, {"import", "from", "as"}))
      imported_.push_back(token.text);
    line_.range.end = token.range.end;
    line_.is_header = token.is(":");
    line_.relevance = std::max(line_.relevance, assessor.assess(token));
  }

  void finish(Assessor& assessor) {
    end_line(assessor);
    std::erase_if(waiting_, [](const Line& line) { return line.is_header || line.width() > 0; });
    if (!excerpt_.text().empty()) write_waiting();
  }

 private:
  struct Line {
    Range indent;
    Range range;
    Token first;
    std::uint32_t colon = 0;  // just after the first one
    bool is_header = false;
    Relevance relevance = Relevance::none;

    [[nodiscard]] std::uint32_t width() const { return indent.end - indent.begin; }
  };

  void end_line(Assessor& assessor) {
    if (line_.relevance == Relevance::source) {
      for (const std::string_view name : imported_) assessor.learn(name);
    }
    imported_.clear();
    while (!waiting_.empty() && waiting_.back().width() + (waiting_.back().is_header ? 1 : 0) > line_.width())
      waiting_.pop_back();
    if (line_.relevance >= Relevance::needed) {
      write_waiting();
      write(line_);
    }
    if (line_.is_header || line_.relevance == Relevance::context) waiting_.push_back(line_);
  }

  void write_waiting() {
    for (const Line& line : std::exchange(waiting_, {})) {
      if (!line.is_header) {
        write(line);
        continue;
      }
      excerpt_.copy(source_, line.indent);
      const bool is_definition = line.first.is("def") || line.first.is("class");
      is_definition ? excerpt_.copy(source_, line.range) : excerpt_.insert("if 1:");
      excerpt_.insert("\n");
    }
  }

  void write(const Line& line) {
    Range range = line.range;
    excerpt_.copy(source_, line.indent);
    if (line.first.is("@")) range.begin = line.first.range.end;
    if (line.first.is("elif") || line.first.is("except") || line.first.is("else") || line.first.is("try") ||
        line.first.is("finally") || (line.first.is("match") && line.is_header)) {
      const bool has_expression = line.first.is("elif") || line.first.is("match");
      excerpt_.insert(has_expression ? "if" : "if 1:");
      range.begin = has_expression || line.colon == 0 ? line.first.range.end : line.colon;
    }
    excerpt_.copy(source_, range);
    excerpt_.insert(line.is_header ? " pass\n" : "\n");
  }

  Excerpt& excerpt_;
  std::string_view source_;
  Line line_;
  std::size_t depth_ = 0;
  std::vector<std::string_view> imported_;
  std::vector<Line> waiting_;  // the enclosing headers and the context that are not yet written
};

}  // namespace

std::optional<Excerpt> Excerpt::of(std::string_view source, Dialect dialect,
                                   const std::function<Relevance(const Token&)>& judge) {
  Excerpt excerpt;
  Assessor assessor(judge);
  JavaScriptCutter javascript;
  PythonCutter python(excerpt, source);
  Tokenizer tokenizer(source, dialect);
  while (true) {
    const Token token = tokenizer.next();
    if (token.kind == Token::Kind::end) break;
    dialect == Dialect::python ? python.take(token, assessor) : javascript.take(token, assessor);
  }
  if (tokenizer.is_in_doubt()) return std::nullopt;
  dialect == Dialect::python ? python.finish(assessor) : javascript.write(excerpt, source);
  return excerpt;
}

void Excerpt::copy(std::string_view source, Range range) {
  if (range.begin == range.end) return;
  pieces_.push_back({static_cast<std::uint32_t>(text_.size()), range});
  text_ += source.substr(range.begin, range.end - range.begin);
}

std::uint32_t Excerpt::offset_in_source(std::uint32_t offset) const {
  const auto after = std::ranges::upper_bound(pieces_, offset, {}, &Piece::offset);
  if (after == pieces_.begin()) return 0;
  const Piece& piece = after[-1];
  return std::min(piece.source.begin + (offset - piece.offset), piece.source.end);
}

}  // namespace rea::scripts
