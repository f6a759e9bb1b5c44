#include "ipc/shared/json.h"
#include "ipc/shared/paths.h"
#include "workers/content/ecosystems/ecosystem.h"
#include "workers/content/ecosystems/javascript_json.h"
#include "workers/content/pattern.h"

namespace rea::content {
namespace {

using Manner = Reference::Manner;

// Run for a package that is installed from the registry. Releases of npm before 7 run the last three.
constexpr std::array install_scripts{"preinstall",   "install",   "postinstall",
                                     "preuninstall", "uninstall", "postuninstall"};
// Run when it is installed from Git or a folder, or in its own checkout.
constexpr std::array prepare_scripts{"prepublish",      "preprepare",   "prepare",
                                     "postprepare",     "prepack",      "postpack",
                                     "predependencies", "dependencies", "postdependencies"};
// Run for its publisher.
constexpr std::array release_scripts{"prepublishOnly", "publish", "postpublish",
                                     "preversion",     "version", "postversion"};

const Json& member(const Json& object, const char* key) {
  static const Json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.is_null() ? std::string() : json_text(value);
}

// Calls `visit` with every value that is no container, and the keys that lead to it.
template <class Visit>
void each_leaf(const Json& value, const std::string& path, const Visit& visit) {
  if (value.is_object() && path.size() < max_line_bytes) {
    for (const auto& [key, inner] : value.items())
      each_leaf(inner, path.empty() ? key : path + " > " + key, visit);
  } else if (value.is_array()) {
    for (const Json& inner : value) each_leaf(inner, path, visit);
  } else if (!value.is_null()) {
    visit(path, text_of(value));
  }
}

// npm takes a dozen forms of address for a version, so only a range or a tag is taken for one here.
void add_dependency(Manifest& manifest, const std::string& name, const std::string& wanted) {
  static const Pattern range(R"((?:\$[\w@/.-]+|[\w\s*^~<>=|+-][\w\s.*^~<>=|+-]*)?)");
  static const Pattern tarball(R"((?i)\.(?:tgz|tar\.gz|tar)\s*$)");
  static const Pattern alias(R"((npm:@?[\w./-]+)@([\w\s.*^~<>=|+-]*))");
  std::string package;
  std::string version;
  if (alias.matches(wanted, &package, &version)) {
    accumulate(manifest.sources, name, package);
    accumulate(manifest.dependencies, name, version);
  } else {
    const bool is_version = range.matches(wanted) && !tarball.is_in(wanted);
    accumulate(is_version ? manifest.dependencies : manifest.sources, name, wanted);
  }
}

void read_dependencies(Manifest& manifest, const Json& package) {
  for (const char* kind :
       {"dependencies", "optionalDependencies", "peerDependencies", "acceptDependencies"}) {
    each_leaf(member(package, kind), "", [&](const std::string& name, const std::string& wanted) {
      const std::string& shown = name.empty() ? wanted : name;
      // No name may pass for an override's.
      add_dependency(manifest, shown.find(' ') != shown.npos ? '"' + shown + '"' : shown, wanted);
    });
  }
  for (const Json* pins : {&member(package, "overrides"), &member(package, "resolutions"),
                           &member(member(package, "pnpm"), "overrides")}) {
    each_leaf(*pins, "", [&](const std::string& name, const std::string& wanted) {
      add_dependency(manifest, std::string(override_mark) + name, wanted);
    });
  }
}

void read_scripts(Manifest& manifest, const Json& package) {
  each_leaf(member(package, "scripts"), "",
            [&](const std::string& name, const std::string& command) { manifest.tasks[name] = command; });
  const auto declare = [&](const auto& names, Manifest::Table& table, Trigger trigger) {
    for (const char* name : names) {
      if (!manifest.tasks.contains(name)) continue;
      table[name] = manifest.tasks[name];
      if (trigger != Trigger::none) manifest.start(trigger, Manner::code, table[name], Language::shell);
    }
  };
  declare(install_scripts, manifest.install_scripts, Trigger::installation);
  declare(prepare_scripts, manifest.build_scripts, Trigger::development);
  declare(release_scripts, manifest.build_scripts, Trigger::none);

  // Without an install script, npm runs `node-gyp rebuild` if there is a gyp file.
  manifest.start(Trigger::installation, Manner::script, "./*.gyp", Language::configuration);
  if (member(package, "gypfile") == false) manifest.safeguards["gypfile"] = "no longer false";
  if (manifest.install_scripts.empty()) return;
  // Scripts get `config` in their environment, and `binary` says where a prebuilt addon is fetched from.
  for (const char* settings : {"config", "binary"}) {
    each_leaf(member(package, settings), settings, [&](const std::string& name, const std::string& value) {
      accumulate(manifest.install_scripts, name, value);
      if (language_of(value, {}) != Language::unknown)
        manifest.start(Trigger::installation, Manner::script, "./" + value);
    });
  }
}

void read_commands(Manifest& manifest, const Json& package) {
  const Json& commands = member(package, "bin");
  each_leaf(commands, "", [&](const std::string& key, const std::string& path) {
    const std::string name(file_name(commands.is_string() ? manifest.name : key.empty() ? path : key));
    manifest.add_command(name, path);
    manifest.start(Trigger::entry_point, Manner::script, "./" + path);
  });
  if (const std::string folder = text_of(member(member(package, "directories"), "bin")); !folder.empty()) {
    manifest.commands["every file in"] = folder;
    for (const char* files : {"/*", "/*/*"})
      manifest.start(Trigger::entry_point, Manner::script, "./" + folder + files);
  }
}

void read_entry_points(Manifest& manifest, const Json& package) {
  for (const char* field : {"main", "module", "browser", "exports", "imports"}) {
    each_leaf(member(package, field), "", [&](const std::string& keys, const std::string& target) {
      if (keys.ends_with("types") || keys.find("types > ") != keys.npos) return;
      const bool has_subpath = keys.starts_with('.') || keys.starts_with('#');
      const std::string subpath = has_subpath ? keys.substr(0, keys.find(" > ")) : ".";
      accumulate(manifest.entry_points, keys.empty() ? field : std::string(field) + " > " + keys, target);
      if (subpath.find('*') != subpath.npos) {
        manifest.export_patterns.emplace_back(subpath, target);
      } else {
        manifest.exports.emplace(subpath, target);
        manifest.start(Trigger::entry_point, Manner::module, "./" + target, Language::javascript);
      }
    });
  }
  if (!manifest.exports.contains(".")) {
    manifest.exports.emplace(".", "index");
    manifest.start(Trigger::entry_point, Manner::module, "./index", Language::javascript);
  }
  // An editor starts an extension on these events.
  each_leaf(member(package, "activationEvents"), "", [&](const std::string&, const std::string& event) {
    manifest.entry_points["activationEvents > " + event];
  });
}

std::optional<Manifest> read_package(std::string_view text) {
  const std::optional<Json> package = parse_as_javascript_does(text);
  if (!package) return std::nullopt;
  Manifest manifest{.name = text_of(member(*package, "name")),
                    .versions = {text_of(member(*package, "version"))}};
  read_dependencies(manifest, *package);
  read_scripts(manifest, *package);
  read_commands(manifest, *package);
  read_entry_points(manifest, *package);
  return manifest;
}

// Lock files of version 1 nest their entries under "dependencies"; later ones list them by path.
void read_locked(Manifest& manifest, const Json& entries) {
  static const Pattern registry(R"(https://registry\.(?:npmjs\.org|yarnpkg\.com)/(.+)/-/[\w.+-]+\.tgz)");
  if (!entries.is_object()) return;
  for (const auto& [key, entry] : entries.items()) {
    if (key.empty() || member(entry, "dev") == true) continue;
    const std::size_t modules = key.rfind("node_modules/");
    const std::string name = modules == key.npos ? key : key.substr(modules + 13);
    const std::string address = text_of(member(entry, "resolved"));
    std::string fetched;
    if (!address.empty() && !(registry.matches(address, &fetched) && fetched == name))
      accumulate(manifest.sources, name, fetched.empty() ? address : "npm:" + fetched);
    if (entry.contains("name") && member(entry, "name") != name)
      accumulate(manifest.sources, name, "npm:" + text_of(member(entry, "name")));
    if (entry.is_object()) add_dependency(manifest, name, text_of(member(entry, "version")));
    if (member(entry, "hasInstallScript") == true) manifest.install_scripts[name] = "has an install script";
    if (modules == key.npos) read_locked(manifest, member(entry, "dependencies"));
  }
}

std::optional<Manifest> read_lock(std::string_view text) {
  const std::optional<Json> lock = parse_as_javascript_does(text);
  if (!lock) return std::nullopt;
  Manifest manifest;
  read_locked(manifest, member(*lock, "packages"));
  read_locked(manifest, member(*lock, "dependencies"));
  return manifest;
}

}  // namespace

Ecosystem npm_ecosystem() {
  return {.manifests = {{R"((?i)package\.json)", read_package},
                        {R"((?i)npm-shrinkwrap\.json|package-lock\.json)", read_lock}},
          .hooks = {{R"((?i)^binding\.gyp)", Trigger::installation},
                    {R"((?i)node_modules/\.hooks/.*)", Trigger::installation, Language::shell},
                    {R"((?i)node_modules/\.bin/.*)", Trigger::entry_point, Language::shell},
                    {R"((?i)\.npmrc|\.yarnrc(?:\.yml)?|\.pnpmfile\.cjs|\.pnp\.cjs)", Trigger::unasked}}};
}

}  // namespace rea::content
