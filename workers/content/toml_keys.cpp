#define TOML_ENABLE_FORMATTERS 0
#include "ipc/shared/toml.h"
#include "workers/content/keys.h"

namespace rea::content {
namespace {

// The visitor refuses a depth that could exhaust the stack.
bool walk_node(TreeVisitor& visitor, const toml::node& node) {
  if (const toml::table* table = node.as_table()) {
    if (!visitor.open(false)) return false;
    for (const auto& [key, member] : *table) {
      visitor.name(key.str());
      if (!walk_node(visitor, member)) return false;
    }
    return visitor.close();
  }
  if (const toml::array* array = node.as_array()) {
    if (!visitor.open(true)) return false;
    for (const toml::node& item : *array) {
      if (!walk_node(visitor, item)) return false;
    }
    return visitor.close();
  }
  return visitor.scalar(json_string(node.value_or(std::string_view())));
}

}  // namespace

bool walk_toml(std::string_view text, TreeVisitor& visitor) {
  try {
    return walk_node(visitor, parse_toml(text));
  } catch (const toml::parse_error&) {
    return false;
  }
}

std::optional<KeyedValues> flatten_toml(std::string_view text) {
  Flattener flattener;
  return walk_toml(text, flattener) ? std::optional(flattener.take()) : std::nullopt;
}

}  // namespace rea::content
