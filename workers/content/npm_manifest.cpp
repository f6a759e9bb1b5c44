#include "ipc/json.h"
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

}  // namespace

// Read as a tree, not by key, so that a repeated key means what it means to npm.
std::optional<Manifest> read_npm_manifest(std::string_view text) {
  Json package;
  try {
    package = parse_json(text, {.max_depth = 1000});
  } catch (const JsonSyntaxError&) {
    return std::nullopt;
  }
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
