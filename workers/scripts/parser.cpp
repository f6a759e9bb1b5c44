// Runs tree-sitter within a budget, and copies its tree into ours, which is a third of the size.

#include <malloc.h>
#include <sys/mman.h>
#include <tree_sitter/parser.h>
#include <ucontext.h>
// After the grammar's header, which otherwise leaves to it a type that older releases lack.
#include <tree_sitter/api.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <string>

#include "workers/scripts/misreadings.h"
#include "workers/scripts/tree.h"

extern "C" {
const TSLanguage* tree_sitter_javascript();
const TSLanguage* tree_sitter_python();
const TSLanguage* tree_sitter_bash();
}

namespace rea::scripts {
namespace {

template <class Value>
using NameTable = std::initializer_list<std::pair<Value, std::string_view>>;

const NameTable<Kind> javascript_kinds{
    {Kind::identifier, "identifier undefined"},
    {Kind::property, "property_identifier private_property_identifier"},
    {Kind::shorthand, "shorthand_property_identifier"},
    {Kind::shorthand_pattern, "shorthand_property_identifier_pattern"},
    {Kind::label, "statement_identifier"},
    {Kind::string, "string"},
    {Kind::template_string, "template_string"},
    {Kind::substitution, "template_substitution"},
    {Kind::number, "number"},
    {Kind::regex, "regex"},
    {Kind::markup,
     "jsx_element jsx_opening_element jsx_closing_element jsx_self_closing_element jsx_attribute"},
    {Kind::call, "call_expression"},
    {Kind::construct, "new_expression"},
    {Kind::arguments, "arguments"},
    {Kind::member, "member_expression"},
    {Kind::subscript, "subscript_expression"},
    {Kind::binary, "binary_expression"},
    {Kind::unary, "unary_expression"},
    {Kind::update, "update_expression"},
    {Kind::ternary, "ternary_expression"},
    {Kind::await, "await_expression"},
    {Kind::parenthesized, "parenthesized_expression"},
    {Kind::sequence, "sequence_expression"},
    {Kind::array, "array"},
    {Kind::object, "object"},
    {Kind::pair, "pair"},
    {Kind::assignment, "assignment_expression"},
    {Kind::augmented_assignment, "augmented_assignment_expression"},
    {Kind::declarator, "variable_declarator"},
    {Kind::var_declaration, "variable_declaration"},
    {Kind::lexical_declaration, "lexical_declaration"},
    {Kind::object_pattern, "object_pattern"},
    {Kind::array_pattern, "array_pattern"},
    {Kind::pair_pattern, "pair_pattern"},
    {Kind::default_pattern, "assignment_pattern object_assignment_pattern"},
    {Kind::rest_pattern, "rest_pattern"},
    {Kind::function_declaration, "function_declaration generator_function_declaration"},
    {Kind::function, "function_expression generator_function"},
    {Kind::arrow, "arrow_function"},
    {Kind::method, "method_definition"},
    {Kind::parameters, "formal_parameters"},
    {Kind::class_declaration, "class_declaration"},
    {Kind::class_expression, "class"},
    {Kind::class_body, "class_body"},
    {Kind::class_field, "field_definition"},
    {Kind::static_block, "class_static_block"},
    {Kind::program, "program"},
    {Kind::block, "statement_block"},
    {Kind::statement,
     "expression_statement return_statement throw_statement break_statement continue_statement "
     "debugger_statement empty_statement"},
    {Kind::if_statement, "if_statement"},
    {Kind::else_clause, "else_clause"},
    {Kind::loop, "while_statement do_statement"},
    {Kind::for_loop, "for_statement"},
    {Kind::for_in, "for_in_statement"},
    {Kind::catch_clause, "catch_clause"},
    {Kind::with_statement, "with_statement"},
    {Kind::labeled, "labeled_statement"},
    {Kind::switch_body, "switch_body"},
    {Kind::switch_case, "switch_case switch_default"},
    {Kind::import, "import_statement"},
    {Kind::import_clause, "import_clause"},
    {Kind::import_specifier, "import_specifier"},
    {Kind::namespace_import, "namespace_import"},
    {Kind::export_statement, "export_statement"},
    {Kind::export_specifier, "export_specifier"},
};

const NameTable<Kind> python_kinds{
    {Kind::identifier, "identifier"},
    {Kind::string, "string"},
    {Kind::substitution, "interpolation"},
    {Kind::adjacent_strings, "concatenated_string"},
    {Kind::number, "integer"},
    {Kind::call, "call"},
    {Kind::arguments, "argument_list"},
    {Kind::keyword_argument, "keyword_argument"},
    {Kind::member, "attribute"},
    {Kind::subscript, "subscript"},
    {Kind::binary, "binary_operator boolean_operator"},
    {Kind::ternary, "conditional_expression"},
    {Kind::await, "await"},
    {Kind::parenthesized, "parenthesized_expression"},
    {Kind::array, "list tuple"},
    {Kind::object, "dictionary"},
    {Kind::pair, "pair"},
    {Kind::assignment, "assignment"},
    {Kind::augmented_assignment, "augmented_assignment"},
    {Kind::declarator, "named_expression"},
    {Kind::array_pattern, "pattern_list tuple_pattern list_pattern"},
    {Kind::default_pattern, "default_parameter typed_default_parameter typed_parameter"},
    {Kind::rest_pattern, "list_splat_pattern dictionary_splat_pattern"},
    {Kind::as_pattern, "as_pattern"},
    {Kind::as_target, "as_pattern_target"},
    {Kind::function_declaration, "function_definition"},
    {Kind::arrow, "lambda"},
    {Kind::parameters, "parameters lambda_parameters"},
    {Kind::class_declaration, "class_definition"},
    {Kind::program, "module"},
    {Kind::block, "block"},
    {Kind::statement, "expression_statement"},
    {Kind::for_in, "for_statement for_in_clause"},
    {Kind::import, "import_statement"},
    {Kind::import_from, "import_from_statement"},
    {Kind::import_specifier, "aliased_import"},
    {Kind::dotted_name, "dotted_name"},
};

const NameTable<Kind> shell_kinds{{Kind::program, "program"}};

const NameTable<Field> field_names{
    {Field::name, "name"},
    {Field::value, "value"},
    {Field::left, "left"},
    {Field::right, "right"},
    {Field::sign, "operator"},
    {Field::function, "function constructor"},
    {Field::arguments, "arguments"},
    {Field::object, "object"},
    {Field::property, "property attribute"},
    {Field::index, "index subscript"},
    {Field::key, "key"},
    {Field::body, "body"},
    {Field::parameters, "parameters parameter"},
    {Field::source, "source module_name"},
    {Field::alias, "alias"},
    {Field::keyword, "kind"},
    {Field::condition, "condition"},
    {Field::consequence, "consequence"},
    {Field::alternative, "alternative"},
    {Field::argument, "argument"},
    {Field::redirect, "redirect"},
    {Field::destination, "destination"},
    {Field::variable, "variable"},
};

template <class Value>
Value value_named(const NameTable<Value>& table, std::string_view name, Value otherwise) {
  const std::string word = " " + std::string(name) + " ";
  for (const auto& [value, names] : table) {
    if (names.find(name) != names.npos && (" " + std::string(names) + " ").find(word) != word.npos)
      return value;
  }
  return otherwise;
}

// What the parse on this thread may still use. Work is counted, not timed, so that every machine answers
// alike.
struct ParseBudget {
  std::int64_t memory = 0;
  std::int64_t work = 0;
  std::size_t is_spent = 0;  // tree-sitter polls this

  void spend(std::int64_t bytes, std::int64_t steps) {
    memory -= bytes;
    work -= steps;
    if (memory < 0 || work < 0) is_spent = 1;
  }
};
thread_local ParseBudget parse_budget;

void* counted_block(void* block) {
  if (block == nullptr) std::abort();  // tree-sitter would not check
  const auto size = static_cast<std::int64_t>(malloc_usable_size(block));
  parse_budget.spend(size, size);
  return block;
}

void* uncounted_block(void* block) {
  parse_budget.memory += static_cast<std::int64_t>(malloc_usable_size(block));
  return block;
}

// In short pieces, so that a scanner which reads the same text again and again pays for it.
const char* read_piece(void* payload, std::uint32_t offset, TSPoint /*point*/, std::uint32_t* length) {
  constexpr std::size_t piece = 256;
  const std::string_view text = *static_cast<const std::string_view*>(payload);
  parse_budget.spend(0, 4 * piece);
  *length = parse_budget.is_spent != 0 || offset >= text.size() ? 0 : std::min(piece, text.size() - offset);
  return *length == 0 ? "" : text.data() + offset;
}

// With enough open here-documents, the shell's scanner writes past tree-sitter's buffer or forgets them all.
unsigned save_shell_scanner(void* scanner, char* saved) {
  std::array<char, std::size_t{2} * TREE_SITTER_SERIALIZATION_BUFFER_SIZE> roomy;
  const unsigned size = tree_sitter_bash()->external_scanner.serialize(scanner, roomy.data());
  if (size == 0 || size > TREE_SITTER_SERIALIZATION_BUFFER_SIZE) {
    parse_budget.is_spent = 1;
    return 0;
  }
  std::memcpy(saved, roomy.data(), size);
  return size;
}

// The grammar knows only the escapes of strings, but a tagged template may hold any, as String.raw`C:\users`
// does. So escapes are passed over with the rest of a template's text.
bool scan_javascript(void* scanner, TSLexer* lexer, const bool* is_valid) {
  enum External : std::uint8_t { automatic_semicolon, template_text };
  if (!is_valid[template_text] || is_valid[automatic_semicolon])
    return tree_sitter_javascript()->external_scanner.scan(scanner, lexer, is_valid);
  lexer->result_symbol = template_text;
  for (bool has_text = false; !lexer->eof(lexer); has_text = true) {
    lexer->mark_end(lexer);
    const std::int32_t character = lexer->lookahead;
    if (character == '`') return has_text;
    lexer->advance(lexer, false);
    if (character == '$' && lexer->lookahead == '{') return has_text;
    if (character == '\\') lexer->advance(lexer, false);
  }
  return false;
}

struct LoadedGrammar {
  LoadedGrammar(const TSLanguage* loaded, const NameTable<Kind>& table) : language(*loaded) {
    if (loaded == tree_sitter_bash()) language.external_scanner.serialize = save_shell_scanner;
    if (loaded == tree_sitter_javascript()) language.external_scanner.scan = scan_javascript;
    for (std::uint32_t symbol = 0; symbol < ts_language_symbol_count(loaded); ++symbol) {
      names.emplace_back(ts_language_symbol_name(loaded, symbol));
      const bool is_named = ts_language_symbol_type(loaded, symbol) == TSSymbolTypeRegular;
      kinds.push_back(is_named ? value_named(table, names.back(), Kind::other) : Kind::token);
      if (names.back() == "comment" && comment == 0) comment = symbol;
    }
    for (std::uint32_t field = 1; field <= ts_language_field_count(loaded); ++field)
      fields.push_back(value_named(field_names, ts_language_field_name_for_id(loaded, field), Field::none));
  }

  TSLanguage language;
  std::vector<std::string_view> names;
  std::vector<Kind> kinds;
  std::vector<Field> fields{Field::none};
  TSSymbol comment = 0;
};

const LoadedGrammar& loaded_grammar(Grammar grammar) {
  if (grammar == Grammar::javascript) {
    static const LoadedGrammar javascript(tree_sitter_javascript(), javascript_kinds);
    return javascript;
  }
  if (grammar == Grammar::python) {
    static const LoadedGrammar python(tree_sitter_python(), python_kinds);
    return python;
  }
  static const LoadedGrammar shell(tree_sitter_bash(), shell_kinds);
  return shell;
}

struct ParseJob {
  const TSLanguage* language;
  std::string_view text;
  TSTree* tree = nullptr;
};
thread_local ParseJob* parse_job = nullptr;

void run_parse_job() {
  TSParser* parser = ts_parser_new();
  ts_parser_set_language(parser, parse_job->language);
  ts_parser_set_cancellation_flag(parser, &parse_budget.is_spent);
  parse_job->tree = ts_parser_parse(parser, nullptr, {&parse_job->text, read_piece, TSInputEncodingUTF8});
  ts_parser_delete(parser);
}

// tree-sitter recurses when it compares or drops rival readings, at most once for each node. So a long text
// is parsed on a stack that has room for that, of which only what is touched takes memory.
void run_on_own_stack(std::size_t size) {
#ifdef REA_SANITIZED  // they cannot follow a change of stacks
  size = 0;
#endif
  if (size < (std::size_t{2} << 20)) return run_parse_job();
  constexpr std::size_t guard = 1 << 16;
  void* stack =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED) return;
  ucontext_t caller;
  ucontext_t callee;
  if (mprotect(stack, guard, PROT_NONE) == 0 && getcontext(&callee) == 0) {
    callee.uc_stack = {.ss_sp = stack, .ss_size = size};
    callee.uc_link = &caller;
    makecontext(&callee, run_parse_job, 0);
    swapcontext(&caller, &callee);
  }
  munmap(stack, size);
}

}  // namespace

class TreeBuilder {
 public:
  TreeBuilder(std::string_view text, Grammar grammar)
      : kinds_(loaded_grammar(grammar).kinds),
        fields_(loaded_grammar(grammar).fields),
        comment_(loaded_grammar(grammar).comment) {
    tree_.text_ = text;
    tree_.grammar_ = grammar;
    tree_.entries_.reserve(text.size() * 2 / 3 + 8);
  }

  SyntaxTree copy(TSNode root) && {
    has_errors_ = ts_node_has_error(root);
    TSTreeCursor cursor = ts_tree_cursor_new(root);
    const std::unique_ptr<TSTreeCursor, void (*)(TSTreeCursor*)> owner(&cursor, ts_tree_cursor_delete);
    for (bool is_done = false; !is_done;) {
      if (add(cursor) && ts_tree_cursor_goto_first_child(&cursor)) {
        parent_ = tree_.size() - 1;
        continue;
      }
      while (!is_done && !ts_tree_cursor_goto_next_sibling(&cursor)) {
        is_done = !ts_tree_cursor_goto_parent(&cursor);
        tree_.entries_[parent_].after = tree_.size();
        parent_ = tree_.entries_[parent_].parent;
      }
    }
    if (has_errors_ && !tree_.first_error_) tree_.first_error_ = 0;
    if (const std::optional<std::uint32_t> misread = first_misreading(tree_))
      tree_.first_error_ = std::min(*misread, tree_.first_error_.value_or(*misread));
    return std::move(tree_);
  }

 private:
  // Whether its children are wanted.
  bool add(const TSTreeCursor& cursor) {
    const TSNode node = ts_tree_cursor_current_node(&cursor);
    const TSSymbol symbol = ts_node_symbol(node);
    const auto size = static_cast<std::uint32_t>(tree_.text_.size());
    const Range range{std::min(ts_node_start_byte(node), size), std::min(ts_node_end_byte(node), size)};
    if (symbol == comment_) {
      tree_.comments_.push_back(range);
      return false;
    }
    const Kind kind = symbol < kinds_.size() ? kinds_[symbol] : Kind::error;
    if (has_errors_ && !tree_.first_error_ && (kind == Kind::error || ts_node_is_missing(node)))
      tree_.first_error_ = range.begin;
    // Of a string, only what is substituted is kept.
    const bool is_in_string = tree_.size() > 0 && tree_[parent_].is(Kind::string, Kind::template_string);
    if (is_in_string && kind != Kind::substitution) return false;
    const Field field = fields_[ts_tree_cursor_current_field_id(&cursor)];
    tree_.entries_.push_back({range, parent_, tree_.size() + 1, symbol, kind, field});
    return kind != Kind::token && kind != Kind::identifier && kind != Kind::regex &&
           !(kind == Kind::string && tree_.grammar_ == Grammar::javascript);
  }

  std::span<const Kind> kinds_;
  std::span<const Field> fields_;
  TSSymbol comment_;
  SyntaxTree tree_;
  NodeId parent_ = 0;
  bool has_errors_ = false;
};

std::optional<SyntaxTree> SyntaxTree::parse(std::string_view text, Grammar grammar, std::size_t most_memory) {
  // No real script takes less for each of its bytes, so one that cannot fit is refused at once.
  constexpr std::size_t least_memory_for_a_byte = 8;
  constexpr std::int64_t work_for_a_byte = 1500;
  constexpr std::size_t stack_for_a_byte = 256;
  if (text.size() > most_memory / least_memory_for_a_byte) return std::nullopt;
  [[maybe_unused]] static const bool is_counting = [] {
    ts_set_allocator(
        [](std::size_t size) { return counted_block(std::malloc(size)); },
        [](std::size_t count, std::size_t size) { return counted_block(std::calloc(count, size)); },
        [](void* old, std::size_t size) {
          return counted_block(std::realloc(uncounted_block(old), std::max<std::size_t>(size, 1)));
        },
        [](void* block) { std::free(uncounted_block(block)); });
    return true;
  }();

  parse_budget = {static_cast<std::int64_t>(most_memory), (std::ssize(text) + 256) * work_for_a_byte};
  const std::optional<std::string> respelled = respelled_for(grammar, text);
  ParseJob job{&loaded_grammar(grammar).language, respelled ? std::string_view(*respelled) : text};
  parse_job = &job;
  run_on_own_stack(std::min(text.size() * stack_for_a_byte, most_memory));
  parse_job = nullptr;
  const std::unique_ptr<TSTree, void (*)(TSTree*)> parsed(job.tree, ts_tree_delete);
  if (!parsed || parse_budget.is_spent != 0) return std::nullopt;
  return TreeBuilder(text, grammar).copy(ts_tree_root_node(parsed.get()));
}

std::string_view Node::type() const {
  if (is(Kind::none, Kind::error)) return {};
  return loaded_grammar(tree_->grammar_).names[entry().symbol];
}

}  // namespace rea::scripts
