#include "workers/javascript/procedures.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ipc/shared/text.h"

namespace rea::javascript {
namespace {

using scripts::Field;
using scripts::Kind;
using scripts::Node;

bool is_class(Node node) {
  return node.is(Kind::class_declaration, Kind::class_expression);
}

// In a bundle, the top level and the function around it are too long to be the answer to "where is this
// used?".
bool is_part_of_long_top_level(Node node) {
  constexpr scripts::NodeId long_top_level = 4000;
  if (!node.is(Kind::declarator, Kind::statement, Kind::if_statement, Kind::loop, Kind::for_loop,
               Kind::for_in) &&
      !node.parent().is(Kind::sequence))
    return false;
  if (node.is(Kind::statement) && node.first().is(Kind::sequence)) return false;
  Node container = node.parent();
  for (int up = 0; up < 2 && container.is(Kind::sequence, Kind::statement, Kind::var_declaration,
                                          Kind::lexical_declaration, Kind::export_statement);
       ++up)
    container = container.parent();
  const Node function = container.parent();
  return container.weight() > long_top_level &&
         (container.is(Kind::program) || (function.is(Kind::function, Kind::arrow, Kind::method) &&
                                          !function.parent().is(Kind::class_body, Kind::declarator)));
}

bool has_own_string(Node top) {
  bool has_one = false;
  const auto enter = [&](Node node) {
    has_one |= node.is(Kind::string, Kind::template_string, Kind::regex);
    return !has_one && !node.is_function() && !is_class(node);
  };
  walk(top, enter, [](Node) {});
  return has_one;
}

class ProcedureFinder {
 public:
  ProcedureFinder(const scripts::Script& script, const Bundle& bundle, const engine::File& file,
                  const SourceMap* map, std::string_view scope)
      : script_(script), bundle_(bundle), file_(file), map_(map), regions_(bundle.regions) {
    found_.push_back({{file.base, file.bytes.size(), engine::Symbol::Kind::procedure, false, file.path}});
    open_.push_back({script.tree.size(), std::string(scope)});
  }

  std::vector<ScriptIndex::Procedure> run() && {
    for (scripts::NodeId id = 1; id < script_.tree.size(); ++id) {
      const Node node = script_.tree[id];
      while (open_.back().after <= id) open_.pop_back();
      if (!regions_.empty() && regions_.front().range.begin < node.begin()) begin_region(node);
      if (node.is_function() && bundle_.getters.contains(id)) continue;
      if (node.is_function() || is_class(node) || (is_part_of_long_top_level(node) && has_own_string(node)))
        add(node);
    }
    return std::move(found_);
  }

 private:
  struct Open {
    scripts::NodeId after;
    std::string module;
    std::string name;  // of the nearest that has one
  };

  // No two may start at one address, so one that would starts a byte later.
  ScriptIndex::Procedure& add_symbol(scripts::Range range, Node node) {
    const Address address = std::max(file_.base + range.begin, found_.back().symbol.address + 1);
    const Address end = std::max(file_.base + range.end, address + 1);
    return found_.emplace_back(
        ScriptIndex::Procedure{{address, end - address, engine::Symbol::Kind::procedure}, node.id()});
  }

  void begin_region(Node first) {
    while (regions_.size() > 1 && regions_[1].range.begin < first.begin()) regions_ = regions_.subspan(1);
    const Bundle::Region& region = regions_.front();
    regions_ = regions_.subspan(1);
    // esbuild puts the comment before a wrapped module too.
    const Node wrapper = first.first()[Field::value][Field::arguments].first();
    if (!first.parent().is(Kind::program, Kind::block) || first.is(Kind::token)) return;
    Node last = first;
    while (last.next() && last.next().end() <= region.range.end) last = last.next();
    if (last.end() > region.range.end || bundle_.wrapped.contains(wrapper.first().id())) return;
    ScriptIndex::Procedure& procedure = add_symbol({region.range.begin, last.end()}, first);
    procedure.symbol.name = region.name;
    procedure.is_region = true;
    open_.push_back({last.after(), region.name});
  }

  // With each part that is a variable's name, or a key's, as the source map has it.
  [[nodiscard]] std::string name_of(Node node) const {
    const Node holder = node.parent();
    std::string name = node.is(Kind::declarator) && node.first().is(Kind::identifier)
                           ? std::string(utf8_prefix(node.first().text(), 100))
                       : node.is_function() || is_class(node) ? name_of_function(node)
                                                              : "";
    if (map_ == nullptr) return name;
    const Node owner = holder.is(Kind::class_body) ? holder.parent() : node;
    for (const Node variable : {owner[Field::name], owner.parent().first(), owner.parent().first().first(),
                                owner.parent().first().first().first()}) {
      const std::string_view text = variable.text();
      if (!variable.is(Kind::identifier) || !(name + ".").starts_with(std::string(text.substr(0, 100)) + "."))
        continue;
      if (const std::string_view original = original_name(script_, map_, variable); !original.empty())
        return name.replace(0, text.size(), original);
    }
    return name;
  }

  // If it, or its class, has a minifier's name and is exported under a longer one.
  [[nodiscard]] std::string exported_name(Node node, std::string_view name) const {
    constexpr std::size_t longest_minified = 3;
    const Node owner = node.parent().is(Kind::class_body) ? node.parent().parent() : node;
    const std::size_t length = std::min(name.find('.'), name.size());
    const auto exported = bundle_.exported_names.find(owner.id());
    if (exported == bundle_.exported_names.end() || length == 0 || length > longest_minified ||
        exported->second.size() <= longest_minified)
      return {};
    return printable(exported->second).append(name.substr(length));
  }

  void add(Node node) {
    ScriptIndex::Procedure& procedure = add_symbol({node.begin(), node.end()}, node);
    engine::Symbol& symbol = procedure.symbol;
    Open open{node.after(), open_.back().module, open_.back().name};
    const SourceMap::Mapping* mapping =
        map_ != nullptr ? map_->mapping_at(std::max(node.begin(), node[Field::body].begin())) : nullptr;
    if (mapping != nullptr) open.module = map_->source_path(mapping->source);
    if (const auto wrapped = bundle_.wrapped.find(node.id()); wrapped != bundle_.wrapped.end()) {
      const SourceMap::Mapping* inner =
          map_ != nullptr ? map_->mapping_at(node.end() - std::min(node.end(), 3U)) : nullptr;
      symbol.name = open.module = inner != nullptr ? map_->source_path(inner->source) : wrapped->second.name;
      open.name.clear();
    } else {
      std::string name = printable(name_of(node));
      for (const std::string_view holder : {"module.exports.", "exports."}) {
        if (name.starts_with(holder)) name.erase(0, holder.size());
      }
      if (std::string better = exported_name(node, name); !better.empty())
        procedure.alias = std::exchange(name, std::move(better));
      if (!name.empty()) open.name = name;
      if (name.empty())
        name = fmt::format("{}{}sub_{:x}", open.name, open.name.empty() ? "" : ".", symbol.address);
      symbol.name = open.module.empty() ? std::move(name) : open.module + ":" + name;
    }
    open_.push_back(std::move(open));
  }

  const scripts::Script& script_;
  const Bundle& bundle_;
  const engine::File& file_;
  const SourceMap* map_;
  std::span<const Bundle::Region> regions_;  // that are still to come
  std::vector<Open> open_;
  std::vector<ScriptIndex::Procedure> found_;
};

}  // namespace

std::vector<ScriptIndex::Procedure> find_procedures(const scripts::Script& script, const Bundle& bundle,
                                                    const engine::File& file, const SourceMap* map,
                                                    std::string_view scope) {
  return ProcedureFinder(script, bundle, file, map, scope).run();
}

std::string_view original_name(const scripts::Script& script, const SourceMap* map, Node name) {
  const scripts::BindingId binding = script.scopes.binding_of(name);
  if (map == nullptr || binding == scripts::no_binding || !script.scopes[binding].declaration) return {};
  return map->name_at(script.scopes[binding].declaration.begin());
}

}  // namespace rea::javascript
