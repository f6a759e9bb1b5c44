#include <algorithm>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/content/ecosystems/ecosystem.h"
#include "workers/content/keys.h"
#include "workers/content/pattern.h"

namespace rea::content {
namespace {

using Manner = Reference::Manner;

constexpr std::string_view to_build = " (to build)";

// "package.module:object"
void start_module(Manifest& manifest, Trigger trigger, std::string_view object) {
  std::string path(trim(object.substr(0, object.find_first_of(":["))));
  std::ranges::replace(path, '.', '/');
  manifest.start(trigger, Manner::module, std::move(path), Language::python);
}

// Other groups are plugins, which tools such as pytest and setuptools load by themselves.
void add_entry_point(Manifest& manifest, std::string_view group, std::string_view name,
                     std::string_view object) {
  static const Pattern of_every_build(
      R"(setuptools\.(?:finalize_distribution_options|file_finders)|egg_info\.writers)");
  if (group.ends_with("scripts")) {
    manifest.add_command(std::string(name), object);
  } else {
    accumulate(of_every_build.is_in(group) ? manifest.install_scripts : manifest.entry_points,
               std::string(group).append(" > ").append(name), object);
  }
  start_module(manifest, Trigger::entry_point, object);
}

// "package.module.attribute"
void add_attribute(Manifest& manifest, std::string_view object) {
  const std::size_t dot = object.rfind('.');
  std::string module(dot == object.npos ? "__init__" : object.substr(0, dot));
  std::ranges::replace(module, '.', '/');
  manifest.attributes.emplace_back(std::move(module), object.substr(dot + 1));
}

// Calls `visit` with the section, name and value of each setting. A value that goes on over several lines
// is visited line by line.
template <class Visit>
void each_setting(std::string_view text, Visit visit) {
  std::string section;
  std::string name;
  while (!text.empty()) {
    const std::string_view whole = take_line(text);
    std::string_view line = trim(whole);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    if (line.starts_with('[') && line.ends_with(']')) {
      section = trim(line.substr(1, line.size() - 2));
      name.clear();
      continue;
    }
    if (name.empty() || line.data() == whole.data()) {
      const std::size_t sign = std::min(line.find_first_of("=:"), line.size());
      name = trim(line.substr(0, sign));
      line = trim(line.substr(std::min(sign + 1, line.size())));
    }
    if (!line.empty()) visit(section, name, line);
  }
}

std::optional<Manifest> read_metadata(std::string_view text) {
  const Fields fields(text);
  Manifest manifest{.name = fields.one("name"), .versions = {fields.one("version")}};
  for (const std::string& requirement : fields.all("requires-dist")) manifest.require(requirement);
  manifest.start(Trigger::installation, Manner::script, "./setup.py", Language::python);
  return manifest;
}

std::optional<Manifest> read_entry_point_list(std::string_view text) {
  Manifest manifest;
  each_setting(text,
               [&](auto& group, auto& name, auto object) { add_entry_point(manifest, group, name, object); });
  return manifest;
}

std::optional<Manifest> read_setup_settings(std::string_view text) {
  Manifest manifest;
  each_setting(text, [&](const std::string& section, std::string name, std::string_view value) {
    std::ranges::replace(name, '-', '_');
    const std::string_view object = trim(value.substr(value.find('=') + 1));
    if (name == "setup_requires" || name == "install_requires") {
      manifest.require(value, name == "setup_requires" ? to_build : "");
    } else if (section == "options.entry_points") {
      add_entry_point(manifest, name, trim(value.substr(0, value.find('='))), object);
    } else if (section == "easy_install" || name == "dependency_links") {
      accumulate(manifest.sources, name, value);
    } else if (is_one_of(name, {"cmdclass", "command_packages", "setup_hooks"})) {
      accumulate(manifest.install_scripts, name, value);
      start_module(manifest, Trigger::installation, object);
    } else if (value.starts_with("attr:")) {
      add_attribute(manifest, trim(value.substr(5)));
    }
  });
  manifest.start(Trigger::installation, Manner::script, "./setup.py", Language::python);
  return manifest;
}

// What a build backend runs without being told to.
std::string_view script_run_by(std::string_view backend) {
  if (backend.starts_with("pdm")) return "./pdm_build.py";
  if (backend.starts_with("mesonpy")) return "./meson.build";
  if (backend.starts_with("scikit_build")) return "./CMakeLists.txt";
  return backend.starts_with("maturin") ? "*/build.rs" : "";
}

void read_build_hook(Manifest& manifest, const std::string& key, const std::string& value) {
  accumulate(manifest.install_scripts, key, value);
  if (key.find(".custom") != key.npos)
    manifest.start(Trigger::installation, Manner::script, "./hatch_build.py");
  if (key.ends_with("backend-path[]")) {
    manifest.start(Trigger::installation, Manner::script, "./" + value + "/*.py");
  } else if (value.ends_with(".py")) {
    manifest.start(Trigger::installation, Manner::script, "./" + value);
  } else if (key.find(".cmdclass") != key.npos || key.ends_with("backend")) {
    start_module(manifest, Trigger::installation, value);
    manifest.start(Trigger::installation, Manner::script, std::string(script_run_by(value)));
  } else {
    manifest.start(Trigger::installation, Manner::code, value, Language::shell);
  }
}

std::optional<Manifest> read_project(std::string_view text) {
  static const Pattern build_hook(
      R"(build-system\.(?:build-backend|backend-path\[\])|tool\.(?:setuptools\.cmdclass|poetry\.build|)"
      R"(hatch\.(?:.*\.)?hooks|hatch\.version\.(?:source|expression)|pdm\.build\.(?:custom-hook|run-setuptools))\b.*)");
  static const Pattern entry_point(
      R"((?:project|tool\.poetry)\.((?:gui-)?scripts|(?:entry-points|plugins).*)\.([^.]+))");
  static const Pattern source(
      R"(tool\.(?:uv\.(?:sources|index)|(?:poetry|pdm)\.source|poetry\.dependencies\..*\.(?:git|url|path)).*)");
  const std::optional<KeyedValues> values = flatten_toml(text);
  if (!values) return std::nullopt;
  const bool runs_version_file = std::ranges::any_of(*values, [](const KeyedValue& setting) {
    return setting.key == "tool.hatch.version.source" && plain_text(setting.value) == "code";
  });
  Manifest manifest{.versions = {""}};
  for (const auto& [key, quoted] : *values) {
    const std::string value = plain_text(quoted);
    std::string group;
    std::string name;
    if (key == "project.name" || key == "tool.poetry.name") manifest.name = value;
    if (key == "project.version" || key == "tool.poetry.version") manifest.versions = {value};
    if (key == "build-system.requires[]") manifest.require(value, to_build);
    if (key == "project.dependencies[]") manifest.require(value);
    if (key.starts_with("tool.setuptools.dynamic.") && key.ends_with(".attr")) add_attribute(manifest, value);
    if (key == "tool.hatch.version.path" && runs_version_file)
      manifest.start(Trigger::installation, Manner::script, "./" + value);
    if (source.matches(key)) {
      accumulate(manifest.sources, key, value);
    } else if (key.starts_with("tool.poetry.dependencies.")) {
      manifest.require(key.substr(25) + " " + value);
    }
    if (entry_point.matches(key, &group, &name)) add_entry_point(manifest, group, name, value);
    if (build_hook.matches(key) && value != "setuptools.build_meta") read_build_hook(manifest, key, value);
  }
  manifest.start(Trigger::installation, Manner::script, "./setup.py", Language::python);
  return manifest;
}

std::optional<Manifest> read_requirements(std::string_view text) {
  Manifest manifest;
  while (!text.empty()) {
    const std::string_view line = trim(take_line(text));
    if (!line.starts_with('#') && !line.starts_with("--hash"))
      manifest.require(line.substr(0, line.find(" #")));
  }
  return manifest;
}

}  // namespace

Ecosystem python_ecosystem() {
  return {
      .manifests = {{R"(PKG-INFO|[^/]+\.dist-info/METADATA)", read_metadata},
                    {R"([^/]+\.(?:dist|egg)-info/entry_points\.txt)", read_entry_point_list},
                    {R"(pyproject\.toml)", read_project},
                    {R"(setup\.cfg)", read_setup_settings},
                    {R"(requirements\.txt)", read_requirements}},
      .hooks =
          {{R"((?i)^setup\.py)", Trigger::installation},
           // The interpreter runs these each time that it starts.
           {R"((?i)(?:^|[^/]+-packages/|[^/]+\.(?:whl|egg)/)[^/]*\.(?:pth|start))", Trigger::unasked,
            Language::python},
           {R"((?i)(?:__pycache__/)?(?:site|user)customize(?:\.[^/]*|/.*))", Trigger::unasked,
            Language::python},
           // These decide what every later installation, or every notebook server, runs.
           {R"((?i)[^/]+\.data/(?:scripts|data/bin)/(?:python|pip)[\d.]*(?:\.exe)?|^pip\.(?:conf|ini)|etc/pip\.conf)",
            Trigger::unasked},
           {R"(etc/(?:jupyter|ipython)/[^/]+\.py)", Trigger::unasked}},
      .relocations = {{R"([^/]+\.data/(?:purelib|platlib|data)/)", ""}, {R"([^/]+\.data/scripts/)", "bin/"}}};
}

}  // namespace rea::content
