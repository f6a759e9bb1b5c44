#include "workers/content/ecosystems/ecosystem.h"
#include "workers/content/keys.h"

namespace rea::content {
namespace {

std::optional<Manifest> read_jar_manifest(std::string_view text) {
  const Fields fields(text);
  Manifest manifest{.name = fields.one("implementation-title"),
                    .versions = {fields.one("implementation-version"), fields.one("bundle-version")}};
  for (const char* field :
       {"main-class", "premain-class", "agent-class", "launcher-agent-class", "class-path"}) {
    for (const std::string& value : fields.all(field)) accumulate(manifest.entry_points, field, value);
  }
  return manifest;
}

std::optional<Manifest> read_bundle_info(std::string_view bytes) {
  const std::optional<KeyedValues> values = flatten_plist(bytes);
  if (!values) return std::nullopt;
  Manifest manifest{.versions = {"", ""}};
  for (const auto& [key, quoted] : *values) {
    const std::string value = plain_text(quoted);
    if (key == "CFBundleIdentifier") manifest.name = value;
    if (key == "CFBundleShortVersionString") manifest.versions[0] = value;
    if (key == "CFBundleVersion") manifest.versions[1] = value;
    if (key == "CFBundleExecutable" || key.starts_with("LSEnvironment")) manifest.entry_points[key] = value;
  }
  return manifest;
}

}  // namespace

Ecosystem application_ecosystem() {
  return {
      .manifests = {{R"(META-INF/MANIFEST\.MF)", read_jar_manifest}, {R"(Info\.plist)", read_bundle_info}},
      // What an NSIS, MSI, makeself or 7z installer runs, as its reader lists it.
      .hooks = {{R"(\[install commands\])", Trigger::installation, Language::shell},
                // Windows starts whatever an installer puts in these.
                {R"((?:StartupFolder|\$SMSTARTUP)/.+|\[autostart\])", Trigger::unasked}}};
}

}  // namespace rea::content
