#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "workers/content/ecosystems/ecosystem.h"
#include "workers/content/keys.h"
#include "workers/content/pattern.h"

namespace rea::content {
namespace {

using Manner = Reference::Manner;

void read_gem_dependencies(Manifest& manifest, const KeyedValues& values) {
  static const Pattern part(R"((dependencies\[\d+\])\.(name|type|requirement)\b.*)");
  struct Dependency {
    std::string name;
    std::string constraint;
    bool is_installed = true;
  };
  std::map<std::string, Dependency> dependencies;
  for (const auto& [key, value] : values) {
    std::string which;
    std::string what;
    if (!part.matches(key, &which, &what)) continue;
    Dependency& dependency = dependencies[which];
    if (what == "name") dependency.name = plain_text(value);
    if (what == "type") dependency.is_installed = plain_text(value) != ":development";
    if (what == "requirement") dependency.constraint += " " + plain_text(value);
  }
  for (const auto& [which, dependency] : dependencies) {
    if (dependency.is_installed) manifest.require(dependency.name + dependency.constraint);
  }
}

void start_extension(Manifest& manifest, const std::string& path) {
  const std::string folder = "./" + std::string(folder_of(path)) + "/";
  const std::string name = ascii_lower(file_name(path));
  manifest.start(Trigger::installation, Manner::script, "./" + path);
  if (name == "cargo.toml") manifest.start(Trigger::installation, Manner::code, "cargo", Language::shell);
  if (name.starts_with("rakefile") || name.starts_with("mkrf_conf")) {
    for (const char* tasks : {"Rakefile", "rakelib/*.rake"})
      manifest.start(Trigger::installation, Manner::script, folder + tasks);
  } else {
    // Then `make` is run. mkmf copies `depend` into the Makefile that it writes.
    for (const char* rules : {"depend", "*Makefile", "Makefile.in"})
      manifest.start(Trigger::installation, Manner::script, folder + rules, Language::configuration);
  }
}

std::optional<Manifest> read_specification(std::string_view text) {
  const std::optional<KeyedValues> values = flatten_yaml(text);
  if (!values) return std::nullopt;
  Manifest manifest{.versions = {""}};
  for (const auto& [key, quoted] : *values) {
    const std::string value = plain_text(quoted);
    if (key == "name") manifest.name = value;
    if (key == "version.version") manifest.versions = {value};
    if (key == "require_paths[]") accumulate(manifest.entry_points, "require_paths", value);
    if (key == "executables[]") {
      manifest.add_command(value, {});
      manifest.start(Trigger::entry_point, Manner::script, "*/" + value);
    }
    // `gem install` runs each: an extconf.rb, a Rakefile, a configure script.
    if (key.starts_with("extensions") && quoted != "[]") {
      manifest.install_scripts["extension " + value];
      start_extension(manifest, value);
    }
  }
  read_gem_dependencies(manifest, *values);
  return manifest;
}

}  // namespace

Ecosystem gem_ecosystem() {
  return {
      .manifests = {{R"((?:^|[^/]+\.gem/)metadata\.gz)", read_specification}},
      // Every `gem` command loads the plugins of all installed gems, and Bundler evaluates a specification.
      .hooks = {{R"(rubygems_plugin\.rb)", Trigger::installation},
                {R"(^[^/]+\.gemspec|^Gemfile|^Rakefile)", Trigger::development, Language::ruby}},
      .relocations = {{R"(data\.tar\.gz/)", ""}}};
}

}  // namespace rea::content
