#include "workers/content/reach/tree_references.h"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "ipc/shared/words.h"
#include "workers/content/pattern.h"
#include "workers/content/reach/calls.h"

namespace rea::content {
namespace {

using scripts::Field;
using scripts::Kind;
using scripts::Node;

// Works out the expressions that build paths. Each is handed to the call that it is an argument of, or else
// is a mention.
class TreeReader {
 public:
  TreeReader(References& references, scripts::Script& script, std::string_view path)
      : references_(references),
        script_(script),
        language_(script.tree.grammar() == scripts::Grammar::python ? Language::python
                                                                    : Language::javascript),
        own_path_("/" + std::string(path)) {}

  bool run() {
    // Inner calls come first, so that each finds the results of its arguments ready.
    walk(script_.tree.root(), [&](Node node) { return !read_import(node); }, [&](Node node) { visit(node); });
    return !is_too_deep_ && !script_.tree.first_error();
  }

 private:
  using Manner = Reference::Manner;
  static constexpr int deepest = 48;

  [[nodiscard]] std::string_view signs() const { return language_ == Language::python ? "+/" : "+"; }

  void visit(Node node) {
    if (node.is(Kind::pair, Kind::keyword_argument, Kind::shorthand)) read_option(node);
    const bool has_value = node.is(Kind::string, Kind::template_string, Kind::adjacent_strings, Kind::binary,
                                   Kind::identifier, Kind::shorthand, Kind::member, Kind::parenthesized,
                                   Kind::await, Kind::sequence, Kind::call, Kind::construct);
    if (has_value && !is_handed_on(node)) {
      mention(references_, value_of(node, 0));
    } else if (node.is(Kind::call, Kind::construct)) {
      value_of(node, 0);
    }
  }

  // Whether what holds the expression makes something of its value.
  [[nodiscard]] bool is_handed_on(Node node) const {
    const Node parent = node.parent();
    switch (parent.kind()) {
      case Kind::arguments:
      case Kind::parenthesized:
      case Kind::await:
      case Kind::member:
      case Kind::substitution:
      case Kind::adjacent_strings: return true;
      case Kind::sequence: return !node.next();
      case Kind::binary:
        return is_sum(parent, signs()) || (parent[Field::sign].text() == "%" && node == parent.first());
      case Kind::declarator:
      case Kind::assignment: {
        const scripts::BindingId variable = script_.scopes.binding_of(parent.first());
        return node == parent.first() ||
               (variable != scripts::no_binding && script_.scopes[variable].reads > 0 &&
                script_.scopes.writes_to(variable).size() == 1);
      }
      default: return false;
    }
  }

  void read_option(Node option) {
    static const Pattern python_script(R"([\w./*-]+\.py)");
    const std::string name = option.is(Kind::keyword_argument) ? std::string(option.first().text())
                                                               : script_.values.key_of(option);
    if (name == "cwd") references_.changes_folder = true;
    if (name != "preload" && name != "cffi_modules") return;
    const std::string text = value_of(option.is(Kind::shorthand) ? option : option[Field::value], 0).text;
    // Electron runs a window's preload script, and setup() each script of cffi_modules=["build.py:ffi"].
    if (name == "preload" && !says_nothing(text)) references_.add(Manner::script, text, language_);
    python_script.each_match(text, [&](std::string_view path) {
      references_.add(Manner::script, path, Language::python);
      return true;
    });
  }

  Value value_of(Node node, int depth) {
    node = node.unwrapped();
    if (depth > deepest || node.is(Kind::parenthesized)) {
      is_too_deep_ = true;
      return {};
    }
    Value value{""};
    switch (node.kind()) {
      case Kind::string:
      case Kind::template_string: return literal(node, depth);
      case Kind::adjacent_strings:
        for (Node part = node.first(); part; part = part.next()) value.append(value_of(part, depth + 1));
        return value;
      case Kind::binary:
        if (node[Field::sign].text() == "%")
          return node.first().is(Kind::binary) ? Value() : value_of(node.first(), depth + 1);
        if (!is_sum(node, signs())) return {};
        for (const Node term : terms_of(node, signs())) {
          if (term.field() == Field::right && term.parent()[Field::sign].text() == "/" && !value.text.empty())
            value.text += '/';
          value.append(value_of(term, depth + 1));
        }
        return value;
      case Kind::array: return list_of(values_from(node.first(), depth));
      case Kind::identifier:
      case Kind::shorthand: return variable(node, depth);
      case Kind::member:
      case Kind::subscript: return member(node, depth);
      case Kind::call:
      case Kind::construct: return remembered(node, [&] { return call(node, depth); });
      default: return {};
    }
  }

  template <class WorkOut>
  Value remembered(Node node, WorkOut work_out) {
    if (const auto [known, is_new] = known_.try_emplace(node.id()); !is_new) return known->second;
    Value value = work_out();
    if (value.text.size() > Value::longest) {
      mention(references_, value);
      value.text = anything;
    }
    return known_[node.id()] = std::move(value);
  }

  std::vector<Value> values_from(Node first, int depth) {
    std::vector<Value> values;
    for (Node item = first; item; item = item.next()) {
      // subprocess.run(args=[...]) has its subject by name.
      if (item.is(Kind::keyword_argument) && item != first) continue;
      Value value = value_of(item.is(Kind::keyword_argument) ? item[Field::value] : item, depth + 1);
      if (values.size() < most_arguments) {
        values.push_back(std::move(value));
      } else {
        mention(references_, value);
      }
    }
    return values;
  }

  Value literal(Node node, int depth) {
    static const Pattern placeholder(R"(\{[^{}\s]*\}|%(?:\(\w+\))?[sd])");
    std::vector<std::string> pieces = script_.values.pieces_of(node);
    Value value{std::move(pieces.front())};
    auto piece = pieces.begin();
    for (Node inner = node.first(); inner; inner = inner.next()) {
      value.append(value_of(inner.first(), depth + 1));
      value.append({*++piece});
    }
    if (language_ == Language::python && value.text.find_first_of("{%") != std::string::npos)
      placeholder.replace_all(value.text, anything);
    return value;
  }

  // One that is set in several places is taken to have its latest value, though it may not.
  Value variable(Node name, int depth) {
    if (name.text() == "__filename" || name.text() == "__file__") return {own_path_};
    if (name.text() == "__dirname") return {own_path_ + "/.."};
    const scripts::BindingId binding = script_.scopes.binding_of(name);
    if (binding == scripts::no_binding || script_.scopes.writes_to(binding).empty()) return {};
    const std::span<const scripts::NodeId> writes = script_.scopes.writes_to(binding);
    auto latest = std::ranges::upper_bound(writes, name.id());
    // In `a = f(a)`, the argument has the value from before.
    if (latest != writes.begin() && name.id() < script_.tree[latest[-1]].parent().after()) --latest;
    const Node write = script_.tree[latest == writes.begin() ? writes.front() : latest[-1]];
    Value value = remembered(write, [&] { return value_of(value_written_at(write), depth + 1); });
    value.is_doubtful |= writes.size() > 1 && !value.is_unknown();
    return value;
  }

  Value member(Node node, int depth) {
    const std::string name = script_.values.key_of(node);
    const std::string_view owner = node.first().text();
    if (owner == "import.meta" && (name == "url" || name == "filename")) return {own_path_};
    if (owner == "import.meta" && name == "dirname") return {own_path_ + "/.."};
    if (name == "execPath") return {"node"};
    if (owner == "sys" && name == "executable") return {"python"};
    Value object = value_of(node.first(), depth + 1);
    if (name == "parent") return {object.text + "/.."};
    return name == "href" || name == "pathname" ? object : Value{.source = object.source};
  }

  // "a.b.c" is the function c of b.
  static void name_callee(Call& call, std::string_view origin) {
    const std::size_t dot = origin.rfind('.');
    const std::string_view owner = origin.substr(0, dot == origin.npos ? 0 : dot);
    call.function = origin.substr(dot + 1);
    call.owner = process_module(owner).empty() ? owner.substr(owner.rfind('.') + 1) : process_module(owner);
    if (scripts::is_loader(origin) && origin.find("import") == origin.npos) call.function = "require";
    if (owner.empty() && origin == "cross-spawn") call.function = "spawn";
  }

  Value call(Node node, int depth) {
    if (node.is(Kind::call)) {
      if (std::optional<std::string> text = script_.values.constant_of(node); text && !text->empty())
        return {std::move(*text)};
    }
    const Node callee = node[Field::function].unwrapped();
    const Node list = node[Field::arguments];
    const bool is_method = callee.is(Kind::member, Kind::subscript);
    const std::vector<Value> arguments = list.is(Kind::template_string)
                                             ? std::vector{value_of(list, depth + 1)}
                                             : values_from(list.first(), depth);
    Call call{.receiver = is_method ? value_of(callee.first(), depth + 1) : Value(), .arguments = arguments};
    const std::string origin = script_.values.origin_of(callee);
    name_callee(call, origin);
    // A helper that is called `spawn` most likely does that, wherever it comes from.
    if (callee.is(Kind::identifier) && !has_effect(call, language_)) {
      const Call written{.function = callee.text()};
      if (has_effect(written, language_) || origin.starts_with('?')) name_callee(call, callee.text());
    }
    // $`command`, as zx and execa have it.
    if (list.is(Kind::template_string) && is_one_of(call.function, {"$", "execa"}))
      call.function = "execSync";
    if (const Node only = list.first(); only.is(Kind::identifier, Kind::member) && !only.next()) {
      const std::string handed = script_.values.origin_of(only);
      Call escaped;
      name_callee(escaped, handed);
      if (escaped.function != "exec" || escaped.owner == "child_process")
        let_escape(references_, escaped.function, language_);
    }
    return interpret(references_, call, language_);
  }

  bool read_import(Node node) {
    if (language_ == Language::python && node.is(Kind::import, Kind::import_from)) {
      read_python_import(node);
      return true;
    }
    const Node source = node.is(Kind::import, Kind::export_statement) ? node[Field::source] : Node();
    if (!source) return false;
    const std::vector arguments{value_of(source, 0)};
    interpret(references_, {.function = "import", .arguments = arguments}, language_);
    return true;
  }

  void read_python_import(Node statement) {
    const auto load = [&](const std::string& path) {
      references_.add(Manner::module, path, language_);
      if (statement.parent().is(Kind::program) && !path.empty()) references_.imports_at_top.insert(path);
    };
    const auto path_of = [](Node dotted) {
      std::string path;
      for (Node part = dotted.first(); part; part = part.next())
        path.append(path.empty() ? "" : "/").append(part.text());
      return path;
    };
    std::string package;
    if (const Node source = statement[Field::source]) {
      const bool is_relative = !source.is(Kind::dotted_name);
      for (auto dots = is_relative ? std::ranges::count(source.first().text(), '.') : 0; dots > 0; --dots)
        package += package.empty() ? own_path_ + "/../" : "../";
      package += path_of(is_relative ? source.first().next() : source);
      if (package.size() > Value::longest) package = anything;
      load(package);
      package += '/';
    }
    for (Node name = statement.first(); name; name = name.next()) {
      if (name.field() == Field::name)
        load(package + path_of(name.is(Kind::dotted_name) ? name : name.first()));
      if (name.type() == "wildcard_import") load(package + "*");
    }
  }

  References& references_;
  scripts::Script& script_;
  Language language_;
  std::string own_path_;
  std::unordered_map<scripts::NodeId, Value> known_;  // for calls, and for the names that are assigned to
  bool is_too_deep_ = false;
};

}  // namespace

bool read_tree(References& references, scripts::Script& script, std::string_view path) {
  return TreeReader(references, script, path).run();
}

}  // namespace rea::content
