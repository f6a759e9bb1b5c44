#include "workers/javascript/script_index.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/javascript/procedures.h"
#include "workers/scripts/literals.h"

namespace rea::javascript {
namespace {

using engine::ReferenceKind;
using scripts::Field;
using scripts::Kind;
using scripts::Node;

// Each text is listed once, where it first stands.
class StringTable {
 public:
  explicit StringTable(ScriptIndex& index) : index_(index) {}

  std::optional<Address> add(Address address, std::string text) {
    if (text.empty() || text == "use strict") return std::nullopt;
    const auto [known, is_new] = addresses_.try_emplace(text, address);
    if (is_new) index_.strings.push_back({address, std::move(text)});
    index_.edges.push_back({address, known->second, ReferenceKind::read});
    return known->second;
  }

 private:
  ScriptIndex& index_;
  std::unordered_map<std::string, Address> addresses_;
};

// So many objects have these that one function of the name says nothing.
bool is_common_method(std::string_view name) {
  return name.size() <= 3 ||
         is_one_of(name,
                   {"push",    "call",    "apply",   "bind",    "then",     "catch",    "slice",   "join",
                    "split",   "replace", "test",    "exec",    "keys",     "values",   "entries", "filter",
                    "forEach", "reduce",  "concat",  "indexOf", "includes", "toString", "delete",  "next",
                    "find",    "match",   "some",    "every",   "sort",     "trim",     "clear",   "write",
                    "emit",    "error",   "resolve", "parse",   "from",     "create"});
}

class ScriptIndexer {
 public:
  ScriptIndexer(scripts::Script& script, const engine::File& file, const SourceMap* map,
                std::string_view scope)
      : script_(script), values_(script.values), base_(file.base), bundle_(find_modules(script)) {
    index_.procedures = find_procedures(script, bundle_, file, map, scope);
  }

  ScriptIndex run() && {
    for (const ScriptIndex::Procedure& procedure : index_.procedures) note_procedure(procedure);
    for (const ScriptIndex::Procedure& procedure : index_.procedures) note_module(procedure);
    for (scripts::BindingId binding = 0; binding < script_.scopes.size(); ++binding) {
      if (!script_.scopes[binding].declaration && script_.scopes.writes_to(binding).empty())
        globals_.insert(script_.scopes[binding].name);
    }
    // Uses come second, since they may stand before what they use.
    for (scripts::NodeId id = 0; id < script_.tree.size(); ++id) read_definition(script_.tree[id]);
    const auto enter = [&](Node node) {
      if (addresses_.contains(node.id())) holders_.push_back(node);
      read_use(node);
      return true;
    };
    walk(script_.tree.root(), enter,
         [&](Node node) { holders_.back() == node ? holders_.pop_back() : void(); });
    return std::move(index_);
  }

 private:
  void note_procedure(const ScriptIndex::Procedure& procedure) {
    if (procedure.is_region) return;
    const Node node = script_.tree[procedure.node];
    const Address address = procedure.symbol.address;
    addresses_[node.id()] = address;
    if (const auto exported = bundle_.exported_names.find(node.id());
        exported != bundle_.exported_names.end() && node.is_function())
      note_method(exported->second, address);
    if (bundle_.wrapped.contains(node.id())) {
      const Node loader = node[Field::parameters].first().next().next();
      if (loader) loaders_.insert(script_.scopes.binding_of(loader));
    } else if (node.is_function()) {
      const Node holder = node.is(Kind::method)                ? node
                          : node.parent().is(Kind::assignment) ? node.parent().first()
                                                               : node.parent();
      const std::string key =
          holder.is(Kind::class_field) ? std::string(holder[Field::property].text()) : values_.key_of(holder);
      const Node owner = (node.is(Kind::method) ? node : node.parent()).parent();
      if (key.empty()) return;
      members_.emplace(std::pair(owner.id(), key), address);
      note_method(key, address);
    }
  }

  void note_method(const std::string& name, Address address) {
    if (const auto method = methods_.emplace(name, address).first; method->second != address)
      method->second = std::nullopt;
  }

  void note_module(const ScriptIndex::Procedure& procedure) {
    const auto wrapped = bundle_.wrapped.find(procedure.node);
    if (procedure.is_region || wrapped == bundle_.wrapped.end()) return;
    ScriptIndex::Module module{procedure.symbol.address};
    for (const auto& [name, value] : wrapped->second.exports) {
      if (const auto function = address_of(values_.definition_of(value))) module.functions[name] = *function;
    }
    if (wrapped->second.id.empty()) wrapped->second.id = fmt::format("@{:x}", module.address);
    index_.modules.emplace(wrapped->second.id, std::move(module));
  }

  // The id of the module that a call runs: webpack's `n(41)`, or esbuild's `a()` after `a = wrap(() =>
  // {...})`.
  std::optional<std::string> module_run_by(Node call) {
    if (!call.is(Kind::call)) return std::nullopt;
    const Node callee = call[Field::function].unwrapped();
    const Node id = call[Field::arguments].first();
    if (id.is(Kind::number, Kind::string) && callee.is(Kind::identifier) &&
        (loaders_.contains(script_.scopes.binding_of(callee)) || callee.text() == "__webpack_require__"))
      return id.is(Kind::number) ? std::string(id.text()) : values_.text_of(id);
    const Node definition = values_.definition_of(callee);
    const Node factory =
        definition.is(Kind::call) ? definition[Field::arguments].first().unwrapped() : Node();
    const Node inner = factory.is(Kind::object) ? factory.first() : factory;
    const auto wrapped = inner ? bundle_.wrapped.find(inner.id()) : bundle_.wrapped.end();
    return wrapped != bundle_.wrapped.end() ? std::optional(wrapped->second.id) : std::nullopt;
  }

  // That of the module whose exports an expression is, perhaps through a helper such as `__toESM`.
  std::optional<std::string> module_held_by(Node holder) {
    const Node value = values_.definition_of(holder);
    if (auto id = module_run_by(value); id || !value.is(Kind::call)) return id;
    return module_run_by(value[Field::arguments].first());
  }

  [[nodiscard]] std::optional<Address> address_of(Node definition) const {
    const bool is_callable =
        definition.is_function() || definition.is(Kind::class_declaration, Kind::class_expression);
    const auto found = is_callable ? addresses_.find(definition.id()) : addresses_.end();
    return found != addresses_.end() ? std::optional(found->second) : std::nullopt;
  }

  void read_definition(Node node) {
    switch (node.kind()) {
      case Kind::string:
      case Kind::template_string:
      case Kind::regex: return read_string(node);
      case Kind::binary:
        // Its address is that of its first sign, since its first string has the other.
        if (is_sum(node) && !is_sum(node.parent())) {
          if (std::optional<std::string> text = values_.constant_of(node))
            note_string(node, strings_.add(base_ + node[Field::sign].begin(), std::move(*text)));
        }
        return;
      case Kind::import: return read_load(node[Field::source]);
      case Kind::export_statement: return read_export(node);
      case Kind::assignment: return read_assigned_export(node);
      case Kind::call:
        if (scripts::is_loader(values_.origin_of(node.first()))) read_load(node[Field::arguments].first());
        return;
      default: return;
    }
  }

  void read_string(Node node) {
    std::string text(node.is(Kind::regex) ? node.text() : "");
    if (!node.is(Kind::regex)) text = join(values_.pieces_of(node), "${…}");
    note_string(node, strings_.add(base_ + node.begin(), text == "${…}" ? "" : std::move(text)));
  }

  void note_string(Node node, std::optional<Address> string) {
    if (string && node.parent().is(Kind::declarator, Kind::assignment)) constants_[node.id()] = *string;
  }

  void read_load(Node specifier) {
    const std::optional<std::string> text = values_.constant_of(specifier);
    if (!text || text->empty() || text->size() > 160) return;
    const std::string module(scripts::module_name(*text));
    index_.outward.push_back({base_ + specifier.begin(), module, "", ReferenceKind::read});
    imported_.insert(module);
  }

  void add_export(const std::string& name, Node value) {
    if (!name.empty() && name.size() <= 160 && name.find(scripts::gap) == name.npos) {
      std::optional<Address>& address = index_.exports[name];
      if (!address) address = address_of(values_.definition_of(value));
    }
  }

  void read_export(Node statement) {
    read_load(statement[Field::source]);
    const Node subject = statement.first();
    if (statement.first_child().next_sibling().is_token("default")) return add_export("default", subject);
    if (subject[Field::name]) return add_export(std::string(subject[Field::name].text()), subject);
    for (Node item = subject.first(); item; item = item.next()) {
      if (item.is(Kind::export_specifier)) add_export(std::string(item.last().text()), item.first());
      if (item.is(Kind::declarator) && item.first().is(Kind::identifier))
        add_export(std::string(item.first().text()), item.first());
    }
  }

  void read_assigned_export(Node assignment) {
    const Node target = assignment.first();
    const Node root = target.first().is(Kind::member) ? target.first().first() : target.first();
    const scripts::BindingId binding = script_.scopes.binding_of(root);
    if (!target.is(Kind::member, Kind::subscript) || binding == scripts::no_binding ||
        script_.scopes[binding].declaration)
      return;
    if (is_one_of(target.first().text(), {"exports", "module.exports"}))
      add_export(values_.key_of(target), assignment[Field::right]);
    if (target.text() != "module.exports") return;
    const Node value = values_.definition_of(assignment[Field::right]);
    if (!value.is(Kind::object)) return add_export("default", value);
    if (!exported_objects_.insert(value.id()).second) return;
    for (Node member = value.first(); member; member = member.next())
      add_export(values_.key_of(member), member.is(Kind::pair) ? member[Field::value] : member);
  }

  void read_use(Node node) {
    if (node.is(Kind::call, Kind::construct)) read_call(node);
    const Address source = base_ + node.begin();
    if (node.is(Kind::function, Kind::arrow) && node.parent().is(Kind::arguments) && source > base_)
      index_.edges.push_back({source - 1, addresses_.at(node.id()), ReferenceKind::address});
    if (!node.is(Kind::identifier, Kind::shorthand) || node.field() == Field::function ||
        node.field() == Field::name || (node.field() == Field::left && node.parent().is(Kind::assignment)))
      return;
    const Node definition = values_.definition_of(node);
    if (const auto function = address_of(definition)) {
      index_.edges.push_back(
          {source, *function, node.field() == Field::object ? ReferenceKind::read : ReferenceKind::address});
    } else if (const auto constant = constants_.find(definition.id()); constant != constants_.end()) {
      index_.edges.push_back({source, constant->second, ReferenceKind::read});
    }
  }

  void read_call(Node call) {
    const Node callee = call[Field::function].unwrapped();
    const Node arguments = call[Field::arguments];
    const Address source = base_ + (arguments ? arguments : call).begin();
    const bool is_method = callee.is(Kind::member, Kind::subscript);
    const std::string key = is_method ? values_.key_of(callee) : "";
    const Node definition = values_.definition_of(key == "call" || key == "apply" ? callee.first() : callee);
    if (auto id = module_run_by(call)) return index_.module_calls.push_back({source, std::move(*id)});
    if (auto id = module_held_by(is_method ? callee.first() : callee); id && key.size() <= 160)
      index_.module_calls.push_back({source, std::move(*id), is_method && !key.empty() ? key : "default"});
    std::optional<Address> target = address_of(definition);
    if (!target && is_method) target = member_of(callee.first(), key);
    if (target) return index_.edges.push_back({source, *target, ReferenceKind::call});
    if (read_outward_call(source, values_.origin_of(callee)) || is_common_method(key)) return;
    if (const auto method = methods_.find(key); method != methods_.end() && method->second)
      index_.guesses.push_back(
          {addresses_.at(holders_.back().id()), {source, *method->second, ReferenceKind::call}});
  }

  // Of `this`, or of a variable that is set to a class or an object.
  std::optional<Address> member_of(Node object, const std::string& key) {
    Node owner = values_.definition_of(object);
    if (owner.is(Kind::construct)) owner = values_.definition_of(owner[Field::function]);
    if (object.text() == "this") {
      const auto recent = std::span(holders_).last(std::min<std::size_t>(holders_.size(), 16));
      const auto method =
          std::find_if(recent.rbegin(), recent.rend(), [](Node holder) { return !holder.is(Kind::arrow); });
      if (method != recent.rend())
        owner = method->is(Kind::method)          ? method->parent()
                : method->parent().is(Kind::pair) ? method->parent().parent()
                                                  : *method;
    }
    if (owner.is(Kind::class_declaration, Kind::class_expression)) owner = owner[Field::body];
    const auto found =
        owner.is(Kind::class_body, Kind::object) ? members_.find({owner.id(), key}) : members_.end();
    return found != members_.end() ? std::optional(found->second) : std::nullopt;
  }

  bool read_outward_call(Address source, const std::string& origin) {
    if (origin.starts_with('?') || scripts::is_loader(origin)) return false;
    // The name of a module may have dots of its own.
    for (std::size_t end = origin.size(); end != origin.npos && end > 0; end = origin.rfind('.', end - 1)) {
      if (!imported_.contains(origin.substr(0, end))) continue;
      index_.outward.push_back(
          {source, origin.substr(0, end), origin.substr(std::min(end + 1, origin.size()))});
      return true;
    }
    if (!globals_.contains(std::string_view(origin).substr(0, origin.find('.'))) ||
        origin.starts_with("exports."))
      return false;
    index_.outward.push_back({source, "", origin});
    return true;
  }

  scripts::Script& script_;
  scripts::Values& values_;
  Address base_;
  Bundle bundle_;
  ScriptIndex index_;
  StringTable strings_{index_};
  std::unordered_map<scripts::NodeId, Address> addresses_;  // of procedures
  std::unordered_map<scripts::NodeId, Address> constants_;  // strings that are assigned to something
  std::map<std::pair<scripts::NodeId, std::string>, Address> members_;
  std::unordered_map<std::string, std::optional<Address>> methods_;  // none if several have the name
  std::unordered_set<scripts::BindingId> loaders_;  // each module's name for webpack's `require`
  std::unordered_set<scripts::NodeId> exported_objects_;
  std::unordered_set<std::string> imported_;
  std::unordered_set<std::string_view> globals_;
  std::vector<Node> holders_;
};

}  // namespace

ScriptIndex index_script(scripts::Script& script, const engine::File& file, const SourceMap* map,
                         std::string_view scope) {
  return ScriptIndexer(script, file, map, scope).run();
}

ScriptIndex index_tokens(const engine::File& file) {
  ScriptIndex index{
      .procedures = {{{file.base, file.bytes.size(), engine::Symbol::Kind::procedure, false, file.path}}}};
  StringTable strings(index);
  scripts::Tokenizer tokenizer(file.bytes, scripts::Dialect::javascript);
  for (scripts::Token token = tokenizer.next(); token.kind != scripts::Token::Kind::end;
       token = tokenizer.next()) {
    if (token.is_text()) strings.add(file.base + token.range.begin, scripts::unescaped(token.text));
  }
  return index;
}

}  // namespace rea::javascript
