#include "ipc/json.h"
#include "ipc/text.h"
#include "workers/content/manifest.h"

namespace rea::content {
namespace {

std::string text_at(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : std::string();
}

Manifest::Table table_at(const Json& object, const char* key) {
  Manifest::Table table;
  const auto found = object.find(key);
  if (found == object.end() || !found->is_object()) return table;
  for (const auto& [name, value] : found->items()) {
    table[name] = value.is_string() ? value.get<std::string>() : json_text(value);
  }
  return table;
}

// JavaScript reads lone surrogates, invalid UTF-8, and numbers and nesting of any size, all of which our
// parser refuses. None may hide a script: surrogates become U+FFFD, numbers 0, and deep containers empty.
std::string within_strict_json(std::string_view text) {
  constexpr std::ptrdiff_t deepest = 16;
  std::string strict;
  std::ptrdiff_t depth = 0;
  for (bool in_string = false; !text.empty();) {
    const char first = text[0];
    std::string_view token = text.substr(0, in_string && first == '\\' ? 2 : 1);
    std::string_view replacement = token;
    if (token == "\\u" && ascii_lower(text.substr(2, 2)) >= "d8" && ascii_lower(text.substr(2, 2)) <= "df") {
      token = text.substr(0, 6);
      replacement = "\\ufffd";
    } else if (!in_string && first >= '0' && first <= '9') {
      token = text.substr(0, text.find_first_not_of("0123456789.eE+-"));
      replacement = "0";
    }
    in_string ^= first == '"';
    if (!in_string && (first == ']' || first == '}')) --depth;
    if (depth <= deepest) strict += replacement;
    if (!in_string && (first == '[' || first == '{')) ++depth;
    text.remove_prefix(token.size());
  }
  return to_valid_utf8(strict);
}

std::optional<Json> parse_package(std::string_view text) {
  try {
    return parse_json(text, {.max_depth = 1000});
  } catch (const JsonSyntaxError&) {
    return std::nullopt;
  }
}

}  // namespace

// Read as a tree, not by key, so that a repeated key means what it means to npm.
std::optional<Manifest> read_npm_manifest(std::string_view text) {
  std::optional<Json> parsed = parse_package(text);
  if (!parsed) parsed = parse_package(within_strict_json(text));
  if (!parsed) return std::nullopt;
  const Json& package = *parsed;
  Manifest manifest{.name = text_at(package, "name"), .versions = {text_at(package, "version")}};

  const Manifest::Table scripts = table_at(package, "scripts");
  for (const char* hook :
       {"preinstall", "install", "postinstall", "preuninstall", "uninstall", "postuninstall"}) {
    if (const auto script = scripts.find(hook); script != scripts.end())
      manifest.install_scripts.insert(*script);
  }
  // In npm's order of precedence.
  for (const char* kind : {"optionalDependencies", "dependencies", "peerDependencies"}) {
    manifest.dependencies.merge(table_at(package, kind));
  }
  manifest.commands = table_at(package, "bin");
  if (std::string command = text_at(package, "bin"); !command.empty())
    manifest.commands[manifest.name] = command;
  return manifest;
}

}  // namespace rea::content
