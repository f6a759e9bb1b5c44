// npm, Yarn, pnpm and Bun.

#include <map>
#include <tuple>

#include "ipc/shared/paths.h"
#include "ipc/shared/words.h"
#include "workers/content/components/claims.h"
#include "workers/content/components/document.h"
#include "workers/content/pattern.h"

namespace rea::content::components {
namespace {

constexpr std::string_view modules_folder = "node_modules/";

// "@scope/name@^1.0" gives the name and the range.
std::pair<std::string_view, std::string_view> split_specifier(std::string_view specifier) {
  const std::size_t at = specifier.find('@', 1);
  if (at == std::string_view::npos) return {specifier, {}};
  return {specifier.substr(0, at), specifier.substr(at + 1)};
}

bool is_exact_version(std::string_view range) {
  static const Pattern version(R"(\d+\.\d+\.\d+(?:[-+][\w.+-]+)?)");
  return version.matches(range);
}

// Another folder of the same project.
bool is_local_range(std::string_view range) {
  return is_one_of(split_at(range, ":").first, {"workspace", "link", "portal"}) ||
         (range.starts_with("file:") && !range.ends_with("gz"));
}

// A package that is not the registry's must not pass for it.
void note_origin(Claim& claim, std::string_view origin) {
  static const Pattern elsewhere(
      R"(^(?:git|https?|ssh|file|bitbucket|gist)[\w+]*[:@]|^[\w.-]+/[\w.-]+(?:#|$))");
  if (!elsewhere.is_in(origin)) return;
  // Every registry and mirror keeps a release at this path.
  const std::string release = std::string(file_name(claim.name)) + "-" + claim.version + ".tgz";
  if (split_at(origin, "#").first.ends_with("/-/" + release) ||
      origin.ends_with("/-/" + claim.name + "-" + claim.version + ".tgz"))
    return;
  const bool is_download = origin.starts_with("http") || origin.starts_with("file");
  claim.qualifiers = {{is_download ? "download_url" : "vcs_url", std::string(origin)}};
}

// `version` may be an alias or a URL.
void add_locked_package(Statement& file, std::string_view name, std::string_view version,
                        std::string_view origin, bool is_development, std::string_view license = {}) {
  if (is_local_range(version)) return;
  if (version.starts_with("npm:") && version.find('@', 5) != std::string_view::npos)
    std::tie(name, version) = split_specifier(version.substr(4));
  if (version.starts_with("npm:")) version.remove_prefix(4);
  const bool is_url = version.find_first_of(":/") != std::string_view::npos;
  Claim& claim = file.add("npm", name, is_url ? "" : version, Witness::lock_file);
  claim.is_development = is_development;
  claim.license = license;
  note_origin(claim, is_url ? version : origin);
}

void read_package_json(Statement& file) {
  static const Pattern bundled("(?:^|/)node_modules/((?:@[^/]+/)?[^/.][^/]*)/$");
  static const Pattern vendored("(?:^|/)(?:_?vendor(?:ed)?|compiled|third[-_]party)/(?:@[^/]+/)?[^/]+/$");
  static const Pattern valid_name("(?:@[^/ ]+/)?[^/ .][^/ ]*");
  const Document manifest = Document::of_json(file.text);
  std::string folder;
  const bool is_bundled = bundled.is_in(file.home, &folder);
  const std::string& version = manifest["version"].text;
  const std::string& name = manifest.has("name") ? manifest["name"].text : folder;
  // Most others only tell a loader about a folder of the package around them.
  if (valid_name.matches(name)) {
    Claim& own = file.own("npm", name, version);
    const Document& license = manifest["license"];
    own.license = license.members.empty() ? license.text : license["type"].text;
    own.is_private =
        !is_bundled && !vendored.is_in(file.home) && (version.empty() || manifest["private"].is_true());
  }
  for (const std::string_view list :
       {"dependencies", "optionalDependencies", "peerDependencies", "devDependencies"}) {
    for (const Document& dependency : manifest[list]) {
      std::string_view wanted = dependency.key;
      std::string_view range = trim(dependency.text);
      if (is_local_range(range)) continue;
      if (range.starts_with("npm:")) std::tie(wanted, range) = split_specifier(range.substr(4));
      Claim& claim = file.require("npm", wanted, range, list == "devDependencies");
      if (is_exact_version(range)) claim.version = range;
      note_origin(claim, range);
    }
  }
}

void add_lock_tree(Statement& file, const Document& dependencies) {
  for (const Document& package : dependencies) {
    add_locked_package(file, package.key, package["version"].text, package["resolved"].text,
                       package["dev"].is_true());
    add_lock_tree(file, package["dependencies"]);
  }
}

void read_package_lock(Statement& file) {
  const Document lock = Document::of_json(file.text);
  if (!lock.has("packages")) return add_lock_tree(file, lock["dependencies"]);
  for (const Document& package : lock["packages"]) {
    const std::size_t modules = package.key.rfind(modules_folder);
    if (modules == std::string::npos || package["link"].is_true()) continue;
    add_locked_package(
        file,
        package.has("name") ? package["name"].text : package.key.substr(modules + modules_folder.size()),
        package["version"].text, package["resolved"].text, package["dev"].is_true(), package["license"].text);
  }
}

std::string_view without_quotes(std::string_view text) {
  text = trim(text);
  if (text.starts_with('"') || text.starts_with('\'')) text.remove_prefix(1);
  return text.ends_with('"') || text.ends_with('\'') ? text.substr(0, text.size() - 1) : text;
}

// Yarn 1 writes `version "1.0.0"`, and later ones `version: 1.0.0`.
void read_yarn_lock(Statement& file) {
  std::string_view heading;
  std::map<std::string_view, std::string_view> fields;
  const auto finish_entry = [&] {
    if (heading.empty() || heading == "__metadata") return;
    if (fields["version"].empty()) throw MalformedSource("an entry has no version");
    auto [name, range] = split_specifier(fields.contains("resolution") ? fields["resolution"] : heading);
    if (range.starts_with("npm:") && range.find('@', 5) != std::string_view::npos)
      name = split_specifier(range.substr(4)).first;
    if (is_local_range(range)) return;
    add_locked_package(file, name, fields["version"],
                       fields.contains("resolved") ? fields["resolved"] : range, false);
  };
  for (std::string_view text = file.text; !text.empty();) {
    std::string_view line = take_line(text);
    if (trim(line).empty() || trim(line).starts_with('#')) continue;
    if (line[0] != ' ' && line[0] != '\t') {
      finish_entry();
      line = trim(line);
      if (!line.ends_with(':')) throw MalformedSource("a line is neither a heading nor a field");
      heading = without_quotes(split_at(line.substr(0, line.size() - 1), ",").first);
      fields.clear();
    } else {
      // An entry's own fields come before its dependencies, which could have the same names.
      const std::string_view key = without_quotes(split_at(take_word(line), ":").first);
      if (key.ends_with("ependencies")) fields["end"];
      if (!fields.contains("end")) fields.emplace(key, without_quotes(line));
    }
  }
  finish_entry();
}

// Keys are /name/1.0.0_peers in version 5, /name@1.0.0(peers) in 6, and name@1.0.0 in 9.
void read_pnpm_lock(Statement& file) {
  static const Pattern oldest_key(R"(/((?:@[^/]+/)?[^/@]+)/(\d[^_/]*)(?:_.*)?)");
  for (const Document& lock : Document::of_yaml(file.text)) {
    for (const Document& package : lock["packages"]) {
      const std::string_view key = std::string_view(package.key).substr(package.key.starts_with('/') ? 1 : 0);
      const auto parts = split_specifier(split_at(key, "(").first);
      std::string name(parts.first);
      std::string version(parts.second);
      oldest_key.matches(package.key, &name, &version);
      const Document& resolution = package["resolution"];
      if (resolution.has("directory")) continue;
      add_locked_package(file, package.has("name") ? package["name"].text : name,
                         package.has("version") ? package["version"].text : version,
                         resolution.has("repo") ? resolution["repo"].text : resolution["tarball"].text,
                         package["dev"].is_true());
    }
  }
}

// JSON with trailing commas.
void read_bun_lock(Statement& file) {
  static const Pattern trailing_comma(R"(,(\s*[\]}]))");
  std::string text(file.text);
  trailing_comma.replace_all(text, "\\1");
  const Document lock = Document::of_json(text);
  for (const Document& package : lock["packages"]) {
    if (package.members.empty()) continue;
    const auto [name, version] = split_specifier(package.members[0].text);
    add_locked_package(file, name, version, {}, false);
  }
}

}  // namespace

SourceKinds npm_sources() {
  return {
      {R"(package\.json)", read_package_json},
      {R"((?:package-lock|npm-shrinkwrap)\.json)", read_package_lock},
      {R"(yarn\.lock)", read_yarn_lock},
      {R"(pnpm-lock\.yaml)", read_pnpm_lock},
      {R"(bun\.lock)", read_bun_lock},
      {R"(bun\.lockb)", [](Statement&) { throw MalformedSource("REA does not read Bun's binary format"); }}};
}

}  // namespace rea::content::components
