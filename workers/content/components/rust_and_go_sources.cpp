#include <map>

#include "ipc/shared/words.h"
#include "workers/content/components/claims.h"
#include "workers/content/components/document.h"

namespace rea::content::components {
namespace {

void add_cargo_tables(Statement& file, const Document& owner) {
  for (const std::string_view table : {"dependencies", "build-dependencies", "dev-dependencies"}) {
    for (const Document& dependency : owner[table]) {
      // The workspace's own table names these.
      if (dependency.has("workspace") || (dependency.has("path") && !dependency.has("version"))) continue;
      file.require("cargo", dependency.has("package") ? dependency["package"].text : dependency.key,
                   dependency.members.empty() ? dependency.text : dependency["version"].text,
                   table == "dev-dependencies")
          .qualifiers = {{"vcs_url", dependency["git"].text}};
    }
  }
}

void read_cargo_toml(Statement& file) {
  const Document manifest = Document::of_toml(file.text);
  const Document& package = manifest["package"];
  Claim& own = file.own("cargo", package["name"].text, package["version"].text);
  own.license = package["license"].text;
  own.is_private = own.version.empty();
  add_cargo_tables(file, manifest);
  add_cargo_tables(file, manifest["workspace"]);
  for (const Document& target : manifest["target"]) add_cargo_tables(file, target);
}

void read_cargo_lock(Statement& file) {
  const Document lock = Document::of_toml(file.text);
  for (const Document& package : lock["package"]) {
    const std::string& source = package["source"].text;
    if (source.empty()) continue;  // a member of the workspace
    Claim& claim = file.add("cargo", package["name"].text, package["version"].text, Witness::lock_file);
    if (source.starts_with("git+")) claim.qualifiers = {{"vcs_url", source}};
  }
}

using GoModule = std::pair<std::string_view, std::string_view>;  // its path and version

GoModule take_go_module(std::string_view text) {
  std::string_view path = take_word(text);
  if (path.size() > 1 && path.starts_with('"')) path = path.substr(1, path.size() - 2);
  return {path, take_word(text)};
}

void read_go_mod(Statement& file) {
  std::vector<GoModule> required;
  std::map<GoModule, GoModule> replacements;
  std::string_view block;
  for (std::string_view text = file.text; !text.empty();) {
    std::string_view line = trim(split_at(take_line(text), "//").first);
    if (line.empty() || line == ")") {
      if (!line.empty()) block = {};
      continue;
    }
    if (block.empty() && line.ends_with('(')) {
      block = trim(line.substr(0, line.size() - 1));
      continue;
    }
    const std::string_view verb = block.empty() ? take_word(line) : block;
    const auto [original, replacement] = split_at(line, "=>");
    if (verb == "module") file.own("golang", take_go_module(line).first, {}).is_private = true;
    if (verb == "require") required.push_back(take_go_module(line));
    if (verb == "replace") replacements[take_go_module(original)] = take_go_module(replacement);
  }
  if (file.claims.empty() && !trim(file.text).empty()) throw MalformedSource("it names no module");
  for (GoModule module : required) {
    auto replaced = replacements.find(module);
    if (replaced == replacements.end()) replaced = replacements.find({module.first, {}});
    if (replaced != replacements.end()) module = replaced->second;
    // Only a folder has no version.
    if (!module.second.empty()) file.add("golang", module.first, module.second, Witness::requirement);
  }
}

// A module is in the folder only if a package of it follows its heading.
void read_vendored_modules(Statement& file) {
  GoModule module;
  for (std::string_view text = file.text; !text.empty();) {
    const std::string_view line = trim(take_line(text));
    if (line.starts_with("# ")) {
      const auto [original, replacement] = split_at(line.substr(2), "=>");
      module = take_go_module(replacement);
      if (module.second.empty())
        module = {take_go_module(original).first, replacement.empty() ? take_go_module(original).second : ""};
    } else if (!line.empty() && !line.starts_with('#') && !module.first.empty()) {
      file.add("golang", module.first, module.second, Witness::vendor_list);
      module = {};
    }
  }
}

}  // namespace

SourceKinds rust_and_go_sources() {
  return {{R"(Cargo\.toml)", read_cargo_toml},
          {R"(Cargo\.lock)", read_cargo_lock},
          {R"(go\.mod)", read_go_mod},
          {R"(vendor/modules\.txt)", read_vendored_modules}};
}

}  // namespace rea::content::components
