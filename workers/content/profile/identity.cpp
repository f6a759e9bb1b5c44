#include "workers/content/profile/identity.h"

#include <deque>
#include <string>
#include <vector>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/content/ecosystems/ecosystem.h"
#include "workers/content/keys.h"
#include "workers/content/pattern.h"

namespace rea::content {
namespace {

// The name and version are the manifest's. The keys here are tried in order, where it gives none.
struct SelfDescription {
  using Keys = std::vector<std::string>;

  const char* path;
  const char* ecosystem;
  std::optional<KeyedValues> (*flatten)(std::string_view);  // none for "Name: value" lines
  Keys description;
  Keys license;
  Keys name;
};

const std::vector<SelfDescription>& self_descriptions() {
  static const std::vector<SelfDescription> all{
      {R"(package\.json)", "npm", flatten_json, {"description"}, {"license"}},
      {R"(info/index\.json)", "conda", flatten_json, {}, {"license"}},
      {R"(info/about\.json)", "conda", flatten_json, {"summary"}},
      {"DEBIAN/control", "Debian", nullptr, {"description"}},
      {"RPM/metadata", "RPM", nullptr, {"summary"}, {"license"}},
      {R"([^/]+\.dist-info/METADATA|PKG-INFO)",
       "Python",
       nullptr,
       {"summary"},
       {"license-expression", "license"}},
      {R"(pyproject\.toml)",
       "Python",
       flatten_toml,
       {"project.description"},
       {"project.license"},
       {"project.name"}},
      {R"(^metadata\.gz)", "Ruby", nullptr},
      {R"(META-INF/MANIFEST\.MF)",
       "Java",
       nullptr,
       {"bundle-description"},
       {},
       {"bundle-name", "bundle-symbolicname", "automatic-module-name"}},
      {R"(Info\.plist)", "Apple", flatten_plist},
  };
  return all;
}

const SelfDescription* self_description_at(std::string_view path) {
  static const std::deque<Pattern> patterns = [] {
    std::deque<Pattern> compiled;
    for (const SelfDescription& one : self_descriptions())
      compiled.emplace_back(std::string("(?:^|/)(?:") + one.path + ")$");
    return compiled;
  }();
  for (std::size_t index = 0; index < patterns.size(); ++index) {
    if (patterns[index].is_in(path)) return &self_descriptions()[index];
  }
  return nullptr;
}

// Fields joins a folded value, but Debian's summary is only the first line of its description.
std::string_view debian_summary(std::string_view control) {
  constexpr std::string_view field = "Description:";
  while (!control.empty()) {
    const std::string_view line = take_line(control);
    if (line.starts_with(field)) return trim(line.substr(field.size()));
  }
  return {};
}

}  // namespace

std::optional<Identity> identity_in(std::string_view path, std::string_view bytes) {
  const SelfDescription* format = self_description_at(path);
  if (format == nullptr) return std::nullopt;
  const KeyedValues values = format->flatten ? format->flatten(bytes).value_or(KeyedValues()) : KeyedValues();
  std::string lines(format->flatten ? std::string_view() : bytes);
  // A JAR's manifest is folded at 72 bytes, wherever that falls.
  static const Pattern fold(R"(\r?\n )");
  if (path.ends_with(".MF")) fold.replace_all(lines, "");
  const Fields fields(lines);
  const auto first_of = [&](const SelfDescription::Keys& keys) {
    for (const std::string& key : keys) {
      for (const KeyedValue& value : values) {
        if (value.key == key) return plain_text(value.value);
      }
      if (std::string value = fields.one(key); !value.empty()) return value;
    }
    return std::string();
  };
  const Manifest manifest = read_manifest(path, bytes).value_or(Manifest());
  Identity identity{.ecosystem = format->ecosystem,
                    .name = manifest.name.empty() ? first_of(format->name) : manifest.name,
                    .description = first_of(format->description),
                    .license = first_of(format->license)};
  if (identity.ecosystem == "Debian") identity.description = debian_summary(bytes);
  for (const std::string& version : manifest.versions) {
    if (identity.version.empty()) identity.version = version;
  }
  for (std::string* text : {&identity.name, &identity.version, &identity.description, &identity.license})
    *text = std::string(trim(utf8_prefix(*text, max_line_bytes)));
  return identity;
}

}  // namespace rea::content
