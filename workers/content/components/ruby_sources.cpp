#include "ipc/shared/words.h"
#include "workers/content/components/claims.h"
#include "workers/content/components/document.h"
#include "workers/content/decompress.h"
#include "workers/content/pattern.h"

namespace rea::content::components {
namespace {

void read_gem_metadata(Statement& file) {
  const std::string text =
      is_compressed(file.text) ? decompress(file.text).value_or("") : std::string(file.text);
  if (!text.starts_with("--- !ruby/object:Gem::Specification")) return;
  for (const Document& gem : Document::of_yaml(text)) {
    Claim& own = file.own("gem", gem["name"].text, gem["version"]["version"].text);
    if (gem["licenses"].members.size() == 1) own.license = gem["licenses"].members[0].text;
    if (gem["platform"].text != "ruby") own.qualifiers = {{"platform", gem["platform"].text}};
    for (const Document& dependency : gem["dependencies"]) {
      std::vector<std::string> bounds;
      for (const Document& bound : dependency["requirement"]["requirements"])
        if (bound.members.size() == 2)
          bounds.push_back(bound.members[0].text + " " + bound.members[1]["version"].text);
      Claim& claim = file.require("gem", dependency["name"].text, join(bounds),
                                  dependency["type"].text == ":development");
      if (bounds.size() == 1 && bounds[0].starts_with("= ")) claim.version = bounds[0].substr(2);
    }
  }
}

// RubyGems begins each with a comment that spares it from running the rest.
void read_installed_gemspec(Statement& file) {
  static const Pattern stub(R"((?m)^# stub: (\S+) (\S+) (\S+))");
  std::string name;
  std::string version;
  std::string platform;
  if (!stub.is_in(file.text, &name, &version, &platform)) throw MalformedSource("it has no stub line");
  file.add("gem", name, version, Witness::database).qualifiers = {
      {"platform", platform == "ruby" ? "" : platform}};
}

void read_gemfile_lock(Statement& file) {
  static const Pattern spec(R"( {4}([^\s(]+) \(([^)-]+)(?:-[^)]+)?\)\s*)");
  std::string_view section;
  std::string_view remote;
  for (std::string_view text = file.text; !text.empty();) {
    const std::string_view line = take_line(text);
    if (!line.starts_with(' ') && !trim(line).empty()) section = trim(line);
    if (line.starts_with("  remote:")) remote = trim(split_at(line, ":").second);
    std::string name;
    std::string version;
    if (!is_one_of(section, {"GEM", "GIT"}) || !spec.matches(line, &name, &version)) continue;
    Claim& claim = file.add("gem", name, version, Witness::lock_file);
    if (section == "GIT") claim.qualifiers = {{"vcs_url", std::string(remote)}};
  }
  if (file.claims.empty() && file.text.find("DEPENDENCIES") == std::string_view::npos)
    throw MalformedSource("it has none of Bundler's sections");
}

// It is Ruby, of which only plain declarations are read.
void read_gemfile(Statement& file) {
  static const Pattern gem(R"(^\s*gem[\s(]+["']([\w.-]+)["'](?:\s*,\s*["']([^"']*)["'])?)");
  static const Pattern for_development(R"(\bgroups?\b.*\b(?:development|test)\b)");
  bool is_in_group = false;
  for (std::string_view text = file.text; !text.empty();) {
    const std::string_view line = take_line(text);
    if (line.starts_with("group")) is_in_group = for_development.is_in(line);
    if (line.starts_with("end")) is_in_group = false;
    std::string name;
    std::string range;
    if (gem.is_in(line, &name, &range))
      file.require("gem", name, range, is_in_group || for_development.is_in(line));
  }
}

}  // namespace

SourceKinds ruby_sources() {
  return {{R"(metadata\.gz(?:/metadata)?)", read_gem_metadata, SourceKind::Use::installed},
          {R"(specifications/(?:default/)?[^/]+\.gemspec)", read_installed_gemspec},
          {R"(Gemfile\.lock|gems\.locked)", read_gemfile_lock},
          {"Gemfile", read_gemfile}};
}

}  // namespace rea::content::components
