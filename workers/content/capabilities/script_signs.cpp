#include "workers/content/capabilities/script_signs.h"

#include <algorithm>
#include <map>
#include <set>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/content/capabilities/sign_filter.h"
#include "workers/content/capabilities/vocabulary.h"
#include "workers/content/pattern.h"

namespace rea::content {
namespace {

using scripts::Field;
using scripts::Kind;
using scripts::Node;

class SignFinder {
 public:
  SignFinder(scripts::Script& script, std::string_view text)
      : script_(script), values_(script.values), text_(text), grammar_(script.tree.grammar()) {}

  std::vector<Sighting> run() && {
    const auto enter = [&](Node node) {
      if (node.is_function()) functions_.push_back(node);
      visit(node);
      return true;
    };
    walk(script_.tree.root(), enter, [&](Node node) { node.is_function() ? functions_.pop_back() : void(); });
    return std::move(sightings_);
  }

 private:
  void visit(Node node) {
    switch (node.kind()) {
      case Kind::call:
      case Kind::construct: return visit_call(node);
      case Kind::import:
      case Kind::export_statement:
        return sight(topic_of_module(scripts::module_name(values_.text_of(node[Field::source]))), node);
      case Kind::import_from:
        return sight(
            node[Field::source].text() == "subprocess" ? std::optional(Topic::runs_programs) : std::nullopt,
            node);
      case Kind::subscript: visit_text(node); [[fallthrough]];
      case Kind::member:
        return sight(topic_of_function(values_.origin_of(node), grammar_), node, &is_mere_value);
      case Kind::string:
      case Kind::template_string: visit_literal(node); [[fallthrough]];
      case Kind::adjacent_strings: return visit_text(node);
      case Kind::binary:
        return is_sum(node.parent()) && node.field() == Field::left ? void() : visit_text(node);
      case Kind::augmented_assignment: return visit_addition(node);
      case Kind::identifier:
      case Kind::property:
      case Kind::shorthand_pattern: return visit_name(node);
      default: return;
    }
  }

  // Scripts test for these, and take their prototypes, without using them.
  static bool is_mere_value(Topic topic) {
    return topic == Topic::uses_network || topic == Topic::evaluates_code;
  }

  void visit_name(Node name) {
    const std::string_view text = name.text();
    if (text.ends_with("_TOKEN") || text.ends_with("_KEY")) sight(topic_of_text(text), name);
    // Whatever it is handed to can call it.
    const scripts::BindingId binding = text == "eval" ? script_.scopes.binding_of(name) : scripts::no_binding;
    if (binding != scripts::no_binding && !script_.scopes[binding].declaration &&
        !name.parent().is(Kind::unary, Kind::binary))
      sight(Topic::evaluates_code, name);
  }

  void visit_literal(Node literal) {
    static const Pattern escapes(R"((?:\\x[0-9a-fA-F]{2}){24})");
    if (literal.text().size() > 96 && literal.weight() == 1 && escapes.is_in(literal.text()))
      sight(Topic::encoded_data, literal);
  }

  void visit_text(Node node) {
    const bool is_docstring =
        node.is(Kind::string) && node.weight() == 1 && node.parent().is(Kind::statement);
    if (!is_docstring) sight_text(values_.text_of(node), node);
  }

  // A variable's text includes all that is added to it, so once is enough.
  void visit_addition(Node addition) {
    const scripts::BindingId binding = script_.scopes.binding_of(addition.first());
    if (added_to_.insert(binding).second) sight_text(values_.text_of(addition.first()), addition);
  }

  // The old way to find it, as Function("return this").
  bool asks_for_the_global_object(Node call) {
    const Node argument = call[Field::arguments].first();
    return argument.text().size() <= 14 && values_.text_of(argument).starts_with("return this");
  }

  // A variable that is set several times may be any of its values.
  void visit_call_of_variable(Node call, Node callee) {
    const scripts::BindingId binding = script_.scopes.binding_of(callee);
    if (binding == scripts::no_binding || script_.scopes.writes_to(binding).size() < 2 ||
        asks_for_the_global_object(call) || !called_.insert(binding).second)
      return;
    for (const scripts::NodeId write : script_.scopes.writes_to(binding)) {
      const std::string origin = values_.origin_of(value_written_at(script_.tree[write]));
      sight(topic_of_function(origin, grammar_), call, nullptr, origin);
    }
  }

  void sight_text(const std::string& text, Node node) {
    const bool is_as_written = node.weight() == 1 && node.text().find('\\') == std::string_view::npos;
    sight(topic_of_text(text), node, nullptr, is_as_written || topic_of_text(node.text()) ? "" : text);
  }

  void visit_call(Node call) {
    static const Pattern obfuscated(R"(_0x[0-9a-f]{4,6})");
    static const Pattern encoded(R"(^b?["'][A-Za-z0-9+/]{40})");
    const Node callee = call[Field::function].unwrapped();
    const Node argument = call[Field::arguments].first();
    const std::string origin = values_.origin_of(callee);
    const std::string_view name = std::string_view(origin).substr(origin.rfind('.') + 1);
    if (scripts::is_loader(origin) && argument) {
      const std::optional<std::string> module = values_.constant_of(argument);
      if (!module) sight(Topic::loads_code, call);
      if (module && grammar_ == scripts::Grammar::javascript)
        sight(topic_of_module(scripts::module_name(*module)), call, nullptr,
              argument.is(Kind::string) ? "" : *module);
    }
    if (origin != "Function" || !asks_for_the_global_object(call))
      sight(topic_of_function(origin, grammar_), call, nullptr, callee.text().ends_with(name) ? "" : origin);
    visit_call_of_variable(call, callee);
    // A copy of the environment is most often for a child process, unless it is handed straight on.
    const bool is_dump =
        is_one_of(name, {"stringify", "entries", "dumps", "str"}) ||
        (name == "dict" && !call.parent().is(Kind::assignment) && call.parent().first().text() != "env");
    if (is_dump && is_one_of(values_.origin_of(argument), {"process.env", "os.environ"}))
      sight(Topic::reads_secrets, call);
    if ((callee.text().starts_with("_0x") && obfuscated.matches(callee.text())) ||
        ((name == "atob" || name == "b64decode" || origin == "Buffer.from") &&
         encoded.is_in(argument.text())))
      sight(Topic::encoded_data, call);
    visit_text(call);
  }

  // `meaning` is what a reader cannot see in the code itself.
  void sight(std::optional<Topic> topic, Node node, bool (*is_excused)(Topic) = nullptr,
             std::string_view meaning = {}) {
    constexpr std::size_t shown = 70;
    if (!topic || (is_excused != nullptr && is_excused(*topic))) return;
    // The parts of what has been sighted say nothing more, but a callback in its arguments may.
    auto& [covered_until, depth] = covered_[*topic];
    if (node.id() < covered_until && depth == functions_.size()) return;
    covered_until = node.after();
    depth = functions_.size();

    const scripts::Range range = script_.range_of(node);
    Sighting sighting{*topic, text_.substr(range.begin, range.end - range.begin)};
    for (std::size_t up = 1; up <= std::min<std::size_t>(functions_.size(), 8) && sighting.function.empty();
         ++up)
      sighting.function = name_of_function(functions_[functions_.size() - up]);
    if (!meaning.empty()) {
      std::string_view code = utf8_prefix(sighting.match, shown);
      std::string plain(utf8_prefix(meaning, shown));
      std::ranges::replace(plain, scripts::gap, '*');
      sighting.text = std::string(take_line(code)) + " (that is, " + plain + ")";
    }
    sightings_.push_back(std::move(sighting));
  }

  scripts::Script& script_;
  scripts::Values& values_;
  std::string_view text_;
  scripts::Grammar grammar_;
  std::vector<Node> functions_;
  std::map<Topic, std::pair<scripts::NodeId, std::size_t>> covered_;
  std::set<scripts::BindingId> added_to_;
  std::set<scripts::BindingId> called_;
  std::vector<Sighting> sightings_;
};

}  // namespace

RelevantPart parse_relevant_part(std::string_view text, scripts::Grammar grammar, bool is_typescript,
                                 const std::function<scripts::Relevance(const scripts::Token&)>& judge) {
  constexpr std::size_t most_memory = 112 << 20;
  constexpr std::size_t longest_in_doubt = 4 << 20;
  constexpr std::size_t short_script = 16 << 10;
  const auto dialect =
      grammar == scripts::Grammar::python ? scripts::Dialect::python : scripts::Dialect::javascript;
  std::optional<scripts::Excerpt> excerpt = scripts::Excerpt::of(text, dialect, judge);
  if (excerpt && excerpt->text().empty()) return {.is_empty = true};
  if (excerpt && text.size() > short_script)
    return {scripts::Script::parse(std::move(*excerpt), grammar, most_memory)};
  if (!excerpt && (is_typescript || text.size() > longest_in_doubt)) return {};
  return {scripts::Script::parse(text, grammar, most_memory)};
}

ScriptSigns find_script_signs(scripts::Script& script, std::string_view text) {
  return {SignFinder(script, text).run(), !script.tree.first_error() && !script.values.is_exhausted()};
}

ScriptSigns find_script_signs(std::string_view text, scripts::Grammar grammar, bool is_typescript) {
  const RelevantPart part = parse_relevant_part(text, grammar, is_typescript, SignFilter(grammar));
  return part.script ? find_script_signs(*part.script, text) : ScriptSigns{.is_complete = part.is_empty};
}

}  // namespace rea::content
