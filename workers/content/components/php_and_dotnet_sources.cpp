#include "ipc/shared/text.h"
#include "workers/content/components/claims.h"
#include "workers/content/components/document.h"

namespace rea::content::components {
namespace {

Claim& add_composer_package(Statement& file, const Document& package, Witness witness) {
  Claim& claim = file.add("composer", ascii_lower(package["name"].text), package["version"].text, witness);
  const Document& license = package["license"];
  claim.license = license.members.size() == 1 ? license.members[0].text : license.text;
  return claim;
}

void read_composer_json(Statement& file) {
  const Document manifest = Document::of_json(file.text);
  Claim& own = add_composer_package(file, manifest, Witness::metadata);
  own.is_own = true;
  own.is_private = own.version.empty();
  for (const std::string_view list : {"require", "require-dev"}) {
    for (const Document& dependency : manifest[list]) {
      // PHP and its extensions have no vendor.
      if (dependency.key.find('/') != std::string::npos)
        file.require("composer", ascii_lower(dependency.key), dependency.text, list != "require");
    }
  }
}

void read_composer_lock(Statement& file) {
  const Document lock = Document::of_json(file.text);
  for (const std::string_view list : {"packages", "packages-dev"}) {
    for (const Document& package : lock[list])
      add_composer_package(file, package, Witness::lock_file).is_development = list != "packages";
  }
}

// Composer 1 wrote the bare list.
void read_composer_database(Statement& file) {
  const Document installed = Document::of_json(file.text);
  for (const Document& package : installed.has("packages") ? installed["packages"] : installed)
    add_composer_package(file, package, Witness::database);
}

void read_nuspec(Statement& file) {
  const Document root = Document::of_xml(file.text);
  const Document& metadata = root["package"]["metadata"];
  if (metadata["id"].text.find('$') == std::string::npos)
    file.own("nuget", metadata["id"].text, metadata["version"].text);
}

void read_dotnet_deps(Statement& file) {
  const Document application = Document::of_json(file.text);
  for (const Document& library : application["libraries"]) {
    const auto [name, version] = split_at(library.key, "/");
    if (library["type"].text == "package") file.add("nuget", name, version, Witness::vendor_list);
  }
}

void read_nuget_lock(Statement& file) {
  const Document lock = Document::of_json(file.text);
  for (const Document& framework : lock["dependencies"]) {
    for (const Document& package : framework)
      if (package.has("resolved"))
        file.add("nuget", package.key, package["resolved"].text, Witness::lock_file);
  }
}

}  // namespace

SourceKinds php_and_dotnet_sources() {
  return {{R"(composer\.json)", read_composer_json},
          {R"(composer\.lock)", read_composer_lock},
          {R"(vendor/composer/installed\.json)", read_composer_database},
          {R"([^/]+\.nuspec)", read_nuspec, SourceKind::Use::installed},
          {R"([^/]+\.deps\.json)", read_dotnet_deps},
          {R"(packages\.lock\.json)", read_nuget_lock}};
}

}  // namespace rea::content::components
