#include "workers/javascript/reading.h"

#include <algorithm>
#include <unordered_map>

#include "workers/javascript/procedures.h"
#include "workers/scripts/layout.h"

namespace rea::javascript {
namespace {

using scripts::Node;

// A map may call two variables alike, or one as a global is called. Either would change what the code reads
// as.
class OriginalNames {
 public:
  OriginalNames(const scripts::Script& script, const SourceMap* map, scripts::NodeId first,
                scripts::NodeId end)
      : script_(script) {
    std::unordered_map<std::string_view, int> uses;
    std::vector<Node> renamed;
    for (scripts::NodeId id = first; id < end && map != nullptr; ++id) {
      const Node node = script.tree[id];
      const scripts::BindingId binding = script.scopes.binding_of(node);
      if (binding == scripts::no_binding || !names_.try_emplace(binding).second) continue;
      const std::string_view original = original_name(script, map, node);
      if (original.empty() || original == node.text()) {
        uses[node.text()] = 1;
      } else {
        renamed.push_back(node);
      }
    }
    for (const Node node : renamed) {
      const std::string_view original = original_name(script, map, node);
      const int count = ++uses[original];
      names_[script.scopes.binding_of(node)] =
          std::string(original) + (count > 1 ? "#" + std::to_string(count) : "");
    }
  }

  std::string_view operator()(Node name) const {
    const auto found = names_.find(script_.scopes.binding_of(name));
    return found != names_.end() ? std::string_view(found->second) : std::string_view();
  }

 private:
  const scripts::Script& script_;
  std::unordered_map<scripts::BindingId, std::string> names_;
};

}  // namespace

std::vector<analysis::Item> read_procedure(const scripts::Script& script, const SourceMap* map, Address base,
                                           const ScriptIndex::Procedure& procedure,
                                           const std::function<std::string(Node)>& name_of) {
  constexpr scripts::NodeId long_procedure = 1500;
  constexpr scripts::NodeId short_function = 30;
  const Address end = procedure.symbol.address + procedure.symbol.size;
  std::vector<Node> parts{script.tree[procedure.node]};
  while (procedure.is_region && parts.back().next() && base + parts.back().next().end() <= end)
    parts.push_back(parts.back().next());

  const OriginalNames names(script, map, procedure.node, parts.back().after());
  scripts::LayoutOptions options{.new_name = std::cref(names)};
  if (parts.back().after() - procedure.node > long_procedure) {
    options.stand_in = [&](Node function) {
      return function.weight() > short_function ? "{ /* see " + name_of(function) + " */ }" : "";
    };
  }
  std::vector<analysis::Item> lines;
  for (const Node part : parts) {
    const scripts::Layout layout = lay_out(script.tree, part, options);
    for (std::size_t index = 0; index < layout.lines.size(); ++index) {
      const std::string_view text = layout.line(index);
      // The lines of a comment or a template start in one node, and each needs an address of its own.
      const Address start = lines.empty() ? procedure.symbol.address
                                          : std::max(base + script.tree[layout.lines[index].first].begin(),
                                                     lines.back().address + 1);
      lines.push_back({std::min(start, end - 1), std::string(text.substr(0, text.size() - 1))});
    }
  }
  return lines;
}

}  // namespace rea::javascript
