#include "workers/javascript/bundles.h"

#include <algorithm>
#include <map>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"

namespace rea::javascript {
namespace {

using scripts::Field;
using scripts::Kind;
using scripts::Node;

bool is_module_path(std::string_view text) {
  const std::string_view ending = text.substr(text.rfind('.') + 1);
  return text.size() <= 240 && text.find_first_of(" \t\n") == text.npos && text.find("://") == text.npos &&
         ending.size() < text.size() &&
         is_one_of(ending,
                   {"js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "json", "vue", "svelte", "css"});
}

std::string module_named(std::string_view key) {
  if (key.find_first_of("./") == key.npos) return "module_" + printable(utf8_prefix(key, 40));
  if (const std::size_t here = key.rfind("./"); here != key.npos) key.remove_prefix(here + 2);
  return printable(utf8_prefix(key, 200));
}

Node factory_in(Node member) {
  Node value = member.is(Kind::pair) ? member[Field::value].unwrapped() : member.unwrapped();
  if (value.is(Kind::array) && value.last().is(Kind::object))
    value = value.first();  // Browserify's [function, {dependencies}]
  return value.is_function() && value[Field::parameters].weight() <= 8 ? value : Node();
}

// A table of functions by number or by path, or a list of them that is handed to a loader.
void read_table(Bundle& bundle, scripts::Script& script, Node table) {
  const bool is_list = table.is(Kind::array);
  const Node holder = table.parent();
  const std::string_view variable = holder.is(Kind::declarator) ? holder.first().text() : "";
  const bool is_handed_over =
      holder.is(Kind::arguments)
          ? holder.parent().first().unwrapped().is_function()
          : holder.is(Kind::array) && holder.first().is(Kind::array) && holder.parent().is(Kind::arguments);
  const bool is_sure = is_handed_over || variable == "__webpack_modules__";
  std::vector<std::pair<Node, std::string>> factories;
  std::size_t position = 0;
  bool has_paths = false;
  bool has_loader = false;
  for (Node member = table.first_child(); member; member = member.next_sibling()) {
    position += member.is_token(",") ? 1 : 0;
    if (member.is(Kind::token)) continue;
    const Node factory = factory_in(member);
    if (!factory) return;
    std::string key = is_list ? std::to_string(position) : script.values.key_of(member);
    has_paths |= is_module_path(key);
    has_loader |= factory[Field::parameters].weight() == 8;
    const bool is_number = !key.empty() && key.find_first_not_of("0123456789e") == key.npos && key[0] != 'e';
    if (!is_number && key.find('/') == key.npos && !is_module_path(key) &&
        !(is_sure && holder.is(Kind::array)) && !has_paths)
      return;
    factories.emplace_back(factory, std::move(key));
  }
  if (!has_paths && !is_sure && !(has_loader && factories.size() > 1 && holder.is(Kind::declarator))) return;
  for (auto& [factory, key] : factories) bundle.wrapped[factory.id()] = {module_named(key), std::move(key)};
}

// Minified, esbuild's are `var a = wrap(() => {...})`, where `wrap` gives a function that runs its argument
// once.
bool is_lazy_wrapper(Node definition) {
  const Node body = definition[Field::body];
  return definition.is(Kind::arrow) && body.is(Kind::arrow, Kind::function) && body.weight() < 120 &&
         (body.text().find("exports") != std::string_view::npos ||
          body.text().find("=0)") != std::string_view::npos);
}

// What `() => a` or `function () { return a }` gives.
Node result_of(Node getter) {
  const Node body = getter.is_function() ? getter[Field::body] : Node();
  if (!body.is(Kind::block)) return body;
  return body.first().first_child().is_token("return") ? body.first().first() : Node();
}

void read_getters(Bundle& bundle, scripts::Script& script, Node object) {
  const Node arguments = object.parent();
  if (!arguments.is(Kind::arguments) || !arguments.first().is(Kind::identifier) ||
      arguments.first().next() != object)
    return;
  for (Node pair = object.first(); pair; pair = pair.next()) {
    const Node getter = pair[Field::value];
    if (!pair.first().is(Kind::property) || pair.first().text() == "get" || getter.weight() > 12 ||
        getter[Field::parameters].weight() != 3 || !result_of(getter))
      return;
  }
  for (Node pair = object.first(); pair; pair = pair.next()) {
    const Node result = result_of(pair[Field::value]);
    if (!result.is(Kind::identifier)) continue;
    bundle.getters.insert(pair[Field::value].id());
    if (const Node value = script.values.definition_of(result);
        value != result && pair.first().text() != "default")
      bundle.exported_names.emplace(value.id(), utf8_prefix(pair.first().text(), 100));
  }
}

// A module is handed `module` and `exports`, in an order and under names that vary.
void read_exports(Bundle& bundle, scripts::Script& script) {
  std::unordered_map<scripts::BindingId, Bundle::Wrapped*> modules;
  for (auto& [factory, module] : bundle.wrapped) {
    const Node parameters = script.tree[factory][Field::parameters];
    for (Node name = parameters.is(Kind::identifier) ? parameters : parameters.first();
         name.is(Kind::identifier); name = name.next())
      modules[script.scopes.binding_of(name)] = &module;
  }
  for (scripts::NodeId id = 0; id < script.tree.size() && !modules.empty(); ++id) {
    const Node name = script.tree[id];
    const auto module =
        name.is(Kind::identifier) ? modules.find(script.scopes.binding_of(name)) : modules.end();
    if (module == modules.end()) continue;
    std::map<std::string, Node>& exports = module->second->exports;
    // webpack's n.d(exports, {a: () => b}) and n.d(exports, "a", () => b), and esbuild's like the first.
    if (const Node second = name.parent().is(Kind::arguments) ? name.next() : Node(); second) {
      if (second.is(Kind::string) && second.next().is_function())
        exports[script.values.text_of(second)] = result_of(second.next());
      for (Node pair = second.is(Kind::object) ? second.first() : Node(); pair; pair = pair.next())
        exports[script.values.key_of(pair)] = result_of(pair[Field::value]);
    }
    if (name.field() != Field::object) continue;
    Node target = name.parent();
    if (target.field() == Field::object && script.values.key_of(target) == "exports")
      target = target.parent();
    if (target.field() != Field::left || !target.parent().is(Kind::assignment)) continue;
    const std::string key = script.values.key_of(target);
    const Node value = target.parent()[Field::right];
    exports[key == "exports" ? "default" : key] = value;
    for (Node member = key == "exports" && value.is(Kind::object) ? value.first() : Node(); member;
         member = member.next())
      exports[script.values.key_of(member)] = member.is(Kind::pair) ? member[Field::value] : member;
  }
}

void read_markers(Bundle& bundle, const scripts::SyntaxTree& tree) {
  const auto size = static_cast<std::uint32_t>(tree.text().size());
  std::size_t plain_markers = 0;
  bool has_sure_marker = false;
  for (const auto [begin, end] : tree.comments()) {
    std::string_view text = tree.text().substr(begin, end - begin);
    bool is_sure = false;
    for (const std::string_view label : {"//#region ", "// CONCATENATED MODULE: "}) {
      if (!text.starts_with(label)) continue;
      text.remove_prefix(label.size());
      is_sure = true;
    }
    if (!is_sure && text.starts_with("// ")) text.remove_prefix(3);
    if (text.starts_with("/*") || !is_module_path(text) || (!is_sure && text.find('/') == text.npos))
      continue;
    if (!bundle.regions.empty()) bundle.regions.back().range.end = begin;
    bundle.regions.push_back({module_named(text), {begin, size}});
    has_sure_marker |= is_sure;
    ++plain_markers;
  }
  // A single one is more likely a remark.
  if (!has_sure_marker && plain_markers < 2) bundle.regions.clear();
}

}  // namespace

Bundle find_modules(scripts::Script& script) {
  Bundle bundle;
  std::map<scripts::NodeId, bool> wrappers;
  for (scripts::NodeId id = 0; id < script.tree.size(); ++id) {
    const Node node = script.tree[id];
    if (node.is(Kind::object, Kind::array)) read_table(bundle, script, node);
    if (node.is(Kind::object)) read_getters(bundle, script, node);
    // Rollup's: function requireName() { if (hasRequiredName) return ...
    if (node.is(Kind::function_declaration) && node[Field::name].text().starts_with("require") &&
        node[Field::body].first()[Field::condition].unwrapped().text().starts_with("hasRequired"))
      bundle.wrapped[id] = {.name = name_of_function(node)};
    if (!node.is(Kind::declarator) || !node[Field::value].is(Kind::call)) continue;
    const Node call = node[Field::value];
    const Node factory = call[Field::arguments].first().unwrapped();
    if (!factory.is_function() || !node.first().is(Kind::identifier)) continue;
    const Node wrapper = script.values.definition_of(call.first());
    const auto [known, is_new] = wrappers.try_emplace(wrapper.id());
    if (is_new) known->second = is_lazy_wrapper(wrapper);
    if (known->second) bundle.wrapped[factory.id()] = {.name = module_named(node.first().text())};
  }
  read_exports(bundle, script);
  read_markers(bundle, script.tree);
  return bundle;
}

}  // namespace rea::javascript
