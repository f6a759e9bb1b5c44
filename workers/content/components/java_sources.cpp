#include <map>

#include "ipc/shared/paths.h"
#include "ipc/shared/words.h"
#include "workers/content/components/claims.h"
#include "workers/content/components/document.h"
#include "workers/content/pattern.h"

namespace rea::content::components {
namespace {

void read_pom_properties(Statement& file) {
  std::map<std::string_view, std::string> properties;
  for (std::string_view text = file.text; !text.empty();) {
    const std::string_view line = take_line(text);
    const std::string_view key = line.substr(0, line.find_first_of("=:"));
    if (key.size() < line.size()) properties[trim(key)] = trim(line.substr(key.size() + 1));
  }
  if (properties["groupId"].empty() || properties["artifactId"].empty())
    throw MalformedSource("it has no groupId and artifactId");
  file.own("maven", properties["groupId"] + ":" + properties["artifactId"], properties["version"]);
}

void add_pom(Statement& file, std::string_view text, bool has_properties) {
  const Document root = Document::of_xml(text);
  const Document& project = root["project"];
  const auto inherited = [&](std::string_view key) {
    return project.has(key) ? project[key].text : project["parent"][key].text;
  };
  std::map<std::string, std::string> properties{{"${project.version}", inherited("version")},
                                                {"${project.groupId}", inherited("groupId")}};
  for (const Document& property : project["properties"])
    properties["${" + property.key + "}"] = property.text;
  const auto resolved = [&](const std::string& value) {
    const auto found = properties.find(value);
    return found == properties.end() ? value : found->second;
  };
  const auto is_exact = [](const std::string& version) {
    return version.find_first_of("$[(") == std::string::npos;
  };
  if (!has_properties && project.has("artifactId")) {
    const std::string version = resolved(inherited("version"));
    file.own("maven", inherited("groupId") + ":" + project["artifactId"].text,
             is_exact(version) ? version : "");
  }
  for (const Document& dependency : project["dependencies"]) {
    const std::string version = resolved(dependency["version"].text);
    Claim& claim = file.require(
        "maven", resolved(dependency["groupId"].text) + ":" + resolved(dependency["artifactId"].text),
        version, dependency["scope"].text == "test");
    if (is_exact(version)) claim.version = version;
  }
}

void read_maven_metadata(Statement& file) {
  read_pom_properties(file);
  const std::string_view pom = file.file_at(std::string(folder_of(file.path)) + "/pom.xml");
  if (!pom.empty()) add_pom(file, pom, true);
}

// It has no group, so it is not passed off as one of Maven's.
void read_jar_manifest(Statement& file) {
  static const Pattern archive(R"((.+?)(?:-(\d+\.[\w.+-]*|\d+))?\.(?:[jwe]ar|[hj]pi)/?)");
  static const Pattern version_line(R"((?m)^(?:Implementation|Bundle)-Version: *([\w.+-]+))");
  std::string name;
  std::string version;
  if (!archive.matches(file.home.empty() ? file.package_name : file_name(folder_of(file.home)), &name,
                       &version))
    return;
  if (version.empty()) version_line.is_in(file.text, &version);
  file.own("generic", name, version);
}

// group:artifact:version=configurations
void read_gradle_lock(Statement& file) {
  static const Pattern entry(R"(\s*([^#:\s]+:[^:\s]+):([^=\s]+)=(\S*)\s*)");
  static const Pattern at_run_time("(?:^|,)(?:(?:release|production)R|r)untimeClasspath");
  for (std::string_view text = file.text; !text.empty();) {
    std::string name;
    std::string version;
    std::string uses;
    if (entry.matches(take_line(text), &name, &version, &uses))
      file.add("maven", name, version, Witness::lock_file).is_development = !at_run_time.is_in(uses);
  }
}

}  // namespace

SourceKinds java_sources() {
  constexpr auto installed = SourceKind::Use::installed;
  return {{R"(META-INF/maven/[^/]+/[^/]+/pom\.properties)", read_maven_metadata, installed},
          {R"(META-INF/MANIFEST\.MF)", read_jar_manifest, installed},
          {R"(pom\.xml)",
           [](Statement& file) {
             if (file.path.find("META-INF/maven/") == std::string_view::npos) add_pom(file, file.text, false);
           }},
          {R"(gradle\.lockfile)", read_gradle_lock}};
}

}  // namespace rea::content::components
