#include <yaml.h>

#include <memory>

#include "workers/content/keys.h"

namespace rea::content {
namespace {

enum class Expecting : std::uint8_t { item, key, value };

// False if the document is too deep or large, or has a key that is no scalar.
bool take_event(TreeVisitor& visitor, std::vector<Expecting>& levels, const yaml_event_t& event) {
  const bool opens = event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT;
  if (event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT) {
    levels.pop_back();
    return visitor.close();
  }
  if (!opens && event.type != YAML_SCALAR_EVENT && event.type != YAML_ALIAS_EVENT) return true;

  const std::string_view text =
      event.type == YAML_SCALAR_EVENT
          ? std::string_view(reinterpret_cast<const char*>(event.data.scalar.value), event.data.scalar.length)
          : "*";
  if (levels.back() == Expecting::key) {
    levels.back() = Expecting::value;
    visitor.name(text);
    // A merge or an alias could bring in any key.
    return event.type == YAML_SCALAR_EVENT && text != "<<";
  }
  if (levels.back() == Expecting::value) levels.back() = Expecting::key;
  if (!opens) return visitor.scalar(json_string(text));
  levels.push_back(event.type == YAML_MAPPING_START_EVENT ? Expecting::key : Expecting::item);
  return visitor.open(levels.back() == Expecting::item);
}

}  // namespace

bool walk_yaml(std::string_view text, TreeVisitor& visitor) {
  yaml_parser_t parser;
  if (text.empty() || yaml_parser_initialize(&parser) == 0) return false;
  const std::unique_ptr<yaml_parser_t, decltype(&yaml_parser_delete)> owner(&parser, yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.data()), text.size());

  std::vector<Expecting> levels{Expecting::item};
  for (yaml_event_t event; yaml_parser_parse(&parser, &event) != 0;) {
    const std::unique_ptr<yaml_event_t, decltype(&yaml_event_delete)> event_owner(&event, yaml_event_delete);
    if (event.type == YAML_STREAM_END_EVENT) return true;
    if (!take_event(visitor, levels, event)) break;
  }
  return false;
}

std::optional<KeyedValues> flatten_yaml(std::string_view text) {
  Flattener flattener;
  return walk_yaml(text, flattener) ? std::optional(flattener.take()) : std::nullopt;
}

}  // namespace rea::content
