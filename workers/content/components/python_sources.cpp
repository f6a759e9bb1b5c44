#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/content/components/claims.h"
#include "workers/content/components/document.h"
#include "workers/content/ecosystems/manifest.h"
#include "workers/content/pattern.h"

namespace rea::content::components {
namespace {

// As PEP 503 compares them.
std::string pypi_name(std::string_view name) {
  static const Pattern separators("[-_.]+");
  std::string normal = ascii_lower(name);
  separators.replace_all(normal, "-");
  return normal;
}

// "idna[all] (>=2.5) ; extra == 'test'". Null for anything else, such as a path.
Claim* add_requirement(Statement& file, std::string_view line, bool is_development) {
  static const Pattern requirement(
      R"(\s*(\w[\w.-]*)\s*(?:\[[^\]]*\])?\s*\(?((?:[<>=!~@][^;)]*)?)\)?\s*(?:;(.*))?)");
  static const Pattern pin(R"(===?\s*([\w.!+-]+)\s*)");
  static const Pattern extra_for_development(R"(extra\s*==\s*.(?:dev|test|doc|lint|typ|check|cover|bench))");
  std::string name;
  std::string range;
  std::string marker;
  if (!requirement.matches(line, &name, &range, &marker)) return nullptr;
  Claim& claim =
      file.require("pypi", pypi_name(name), range, is_development || extra_for_development.is_in(marker));
  pin.matches(range, &claim.version);
  if (range.starts_with('@'))
    claim.qualifiers = {{"download_url", std::string(trim(std::string_view(range).substr(1)))}};
  return &claim;
}

bool names_development(std::string_view name) {
  static const Pattern word("(?i)(?:^|[^a-z])(?:dev|test|doc|lint|typ|check|cover|bench|ci\\b|build)");
  return word.is_in(name);
}

void read_core_metadata(Statement& file) {
  const Fields fields(file.text);
  if (fields.one("name").empty()) throw MalformedSource("it has no Name");
  const std::string license = fields.one("license");
  Claim& own = file.own("pypi", pypi_name(fields.one("name")), fields.one("version"));
  own.license = fields.one("license-expression");
  // The older field often has the whole text.
  if (own.license.empty() && license.size() <= 80 && license != "UNKNOWN") own.license = license;
  for (const std::string& line : fields.all("requires-dist")) add_requirement(file, line, false);
}

void add_requirement_lines(Statement& file, Witness witness) {
  static const Pattern remark(R"((?:^|\s)(?:#|--hash|--config-settings|\\\s*$).*)");
  static const Pattern egg(R"(([\w+]+://[^#\s]+)#(?:\S*&)?egg=([\w.-]+))");
  const bool is_development = names_development(file_name(file.path));
  bool has_other_lines = false;
  for (std::string_view text = file.text; !text.empty();) {
    std::string line(take_line(text));
    remark.replace_first(line, "");
    std::string url;
    std::string name;
    if (egg.is_in(line, &url, &name)) line = name.append(" @ ").append(url);
    const std::string_view rest = trim(line);
    if (rest.empty() || rest.find_first_of("-./;") == 0) continue;  // options and local folders
    Claim* claim = add_requirement(file, rest, is_development);
    if (claim != nullptr) claim->witness = witness;
    has_other_lines = has_other_lines || claim == nullptr;
  }
  if (has_other_lines) throw MalformedSource("a line names no package");
}

void add_poetry_table(Statement& file, const Document& table, bool is_development) {
  for (const Document& dependency : table) {
    if (dependency.key == "python" || dependency.has("path")) continue;
    file.require("pypi", pypi_name(dependency.key),
                 dependency.members.empty() ? dependency.text : dependency["version"].text, is_development);
  }
}

void read_pyproject(Statement& file) {
  const Document project_file = Document::of_toml(file.text);
  const Document& poetry = project_file["tool"]["poetry"];
  const Document& project = project_file.has("project") ? project_file["project"] : poetry;
  Claim& own = file.own("pypi", pypi_name(project["name"].text), project["version"].text);
  own.license = project["license"].text;
  own.is_private = own.version.empty();
  const auto add_list = [&](const Document& list, bool is_development) {
    for (const Document& line : list) add_requirement(file, line.text, is_development);
  };
  add_list(project_file["project"]["dependencies"], false);
  for (const Document& extra : project["optional-dependencies"])
    add_list(extra, names_development(extra.key));
  for (const Document& group : project_file["dependency-groups"]) add_list(group, true);
  add_list(project_file["build-system"]["requires"], true);
  add_poetry_table(file, poetry["dependencies"], false);
  add_poetry_table(file, poetry["dev-dependencies"], true);
  for (const Document& group : poetry["group"])
    add_poetry_table(file, group["dependencies"], group.key != "main");
}

// Poetry's, uv's, PDM's and that of PEP 751.
void read_toml_lock(Statement& file) {
  const Document lock = Document::of_toml(file.text);
  for (const Document& package : lock[lock.has("packages") ? "packages" : "package"]) {
    const Document& source = package["source"];
    if (source.has("editable") || source.has("virtual") || source.has("directory") ||
        package.has("directory") || source["type"].text == "directory")
      continue;
    Claim& claim =
        file.add("pypi", pypi_name(package["name"].text), package["version"].text, Witness::lock_file);
    claim.is_development = package["category"].text == "dev" || !package["groups"].members.empty();
    for (const Document& group : package["groups"])
      if (is_one_of(group.text, {"main", "default"})) claim.is_development = false;
    claim.qualifiers = {{"vcs_url", source["type"].text == "git" ? source["url"].text : source["git"].text}};
  }
}

void read_pipfile_lock(Statement& file) {
  for (const Document& group : Document::of_json(file.text)) {
    if (group.key == "_meta") continue;
    for (const Document& package : group) {
      if (package.has("path")) continue;
      Claim& claim = file.add("pypi", pypi_name(package.key), split_at(package["version"].text, "==").second,
                              Witness::lock_file);
      claim.is_development = group.key != "default";
      claim.qualifiers = {{"vcs_url", package["git"].text}};
    }
  }
}

}  // namespace

SourceKinds python_sources() {
  constexpr auto installed = SourceKind::Use::installed;
  return {{R"([^/]+\.dist-info/METADATA|(?:[^/]+\.egg-info|EGG-INFO)/PKG-INFO|[^/]+\.egg-info)",
           read_core_metadata, installed},
          {"PKG-INFO", read_core_metadata, installed},
          {R"(pyproject\.toml)", read_pyproject},
          {R"(_?vendor(?:ed)?/vendor(?:ed)?\.txt)",
           [](Statement& file) { add_requirement_lines(file, Witness::vendor_list); }},
          {R"((?:[\w.-]+[-_.])?requirements(?:[-_.][\w.-]+|/[\w.-]+)?\.txt)",
           [](Statement& file) { add_requirement_lines(file, Witness::requirement); }},
          {R"((?:poetry|uv|pdm)\.lock|pylock(?:\.[^/.]+)?\.toml)", read_toml_lock},
          {R"(Pipfile\.lock)", read_pipfile_lock}};
}

}  // namespace rea::content::components
