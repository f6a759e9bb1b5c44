#include <fmt/core.h>

#include "ipc/scope_wording.h"
#include "ipc/shared/text.h"
#include "ipc/shared/toml.h"
#include "policy/paths.h"
#include "policy/setting_layer.h"

namespace rea {
namespace {

const SettingSpec& spec_for_key(std::string_view key, const std::string& origin) {
  std::vector<std::string> keys;
  for (const SettingSpec& spec : setting_specs()) {
    keys.push_back(file_key_of(spec.variable));
    if (keys.back() != key) continue;
    if (!spec.environment_only) return spec;
    throw invalid_setting(origin, "cannot be set in the policy file.",
                          fmt::format("Remove it, and set {} in the environment.", spec.variable));
  }
  throw invalid_setting(
      origin, "is not a setting." + did_you_mean(file_key_of(key), keys),
      "A key is a variable's name in lower case, without REA_ and _JSON, under no [table].");
}

std::optional<std::vector<std::string>> list_of(const toml::node& node) {
  if (!node.is_array()) return std::nullopt;
  std::vector<std::string> items;
  for (const toml::node& item : *node.as_array()) {
    if (!item.is_string()) return std::nullopt;
    items.push_back(item.as_string()->get());
  }
  return items;
}

SettingValue value_of(const SettingSpec& spec, const toml::node& node, const std::string& origin) {
  const auto wrong_type = [&](std::string_view type, std::string_view example) {
    return invalid_setting(origin, fmt::format("must be {}.", type),
                           fmt::format("Write it as {} = {}", file_key_of(spec.variable), example));
  };
  SettingValue value{.origin = origin};
  if (spec.is_boolean()) {
    if (!node.is_boolean()) throw wrong_type("true or false, without quotes", "true");
    value.flag = node.as_boolean()->get();
  } else if (spec.is_list()) {
    std::optional<std::vector<std::string>> items = list_of(node);
    if (!items) throw wrong_type("a list of strings", R"(["first", "second"])");
    value.items = std::move(*items);
  } else {
    if (!node.is_string()) throw wrong_type("a string", R"("text")");
    value.text = node.as_string()->get();
  }
  return value;
}

toml::table table_of(const std::string& text, const std::string& path) {
  try {
    return parse_toml(text);
  } catch (const toml::parse_error& error) {
    throw invalid_setting(fmt::format("{}:{}:", printable(path), error.source().begin.line),
                          fmt::format("not valid TOML: {}.", printable(error.description())),
                          R"(Write one setting a line, in UTF-8, as in evidence_roots = ["/srv/evidence"])");
  }
}

}  // namespace

SettingLayer parse_policy_file(const std::string& text, const std::string& path) {
  SettingLayer layer;
  const toml::table table = table_of(text, path);
  for (const auto& [key, node] : table) {
    const std::string origin =
        fmt::format("{}:{}: {}", printable(path), key.source().begin.line, printable(key.str()));
    const SettingSpec& spec = spec_for_key(key.str(), origin);
    SettingValue value = value_of(spec, node, origin);
    settle_value(spec, value, parent_of(path));
    layer.emplace(spec.variable, std::move(value));
  }
  return layer;
}

}  // namespace rea
