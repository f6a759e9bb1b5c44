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

// JavaScript reads lone surrogates, invalid UTF-8 and numbers of any size, which our parser refuses.
// None of them may hide a script, so surrogates become U+FFFD and numbers 0.
std::string within_strict_json(std::string_view text) {
  std::string strict;
  for (bool in_string = false; !text.empty();) {
    std::size_t length = in_string && text[0] == '\\' ? std::min<std::size_t>(2, text.size()) : 1;
    const std::string start = in_string && length == 2 ? ascii_lower(text.substr(0, 4)) : "";
    if (text.size() >= 6 && start >= "\\ud8" && start <= "\\udf") {
      length = 6;
      strict += "\\ufffd";
    } else if (!in_string && text[0] >= '0' && text[0] <= '9') {
      length = std::min(text.find_first_not_of("0123456789.eE+-"), text.size());
      strict += '0';
    } else {
      in_string ^= text[0] == '"';
      strict += text.substr(0, length);
    }
    text.remove_prefix(length);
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
