#include "workers/content/roles.h"

#include <algorithm>
#include <initializer_list>

#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"

namespace rea::content {
namespace {

using Words = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Words prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(), [&](auto prefix) { return text.starts_with(prefix); });
}

bool contains_any(std::string_view text, Words parts) {
  return std::any_of(parts.begin(), parts.end(), [&](auto part) { return text.find(part) != text.npos; });
}

// Bytes beside an archive's members that describe it, as opposed to a stub or a trailer.
bool describes_archive(std::string_view name) {
  return is_one_of(name,
                   {"[archive comment]", "[member headers]", "[compression header]", "[signing block]"});
}

}  // namespace

std::string_view extension_of(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  return dot == name.npos ? std::string_view() : name.substr(dot + 1);
}

Role role_of(std::string_view path) {
  const std::string lower = "/" + ascii_lower(path);
  std::string_view name = file_name(lower);
  if (is_one_of(extension_of(name), {"gz", "xz", "bz2", "zst"})) name = name.substr(0, name.rfind('.'));
  const std::string_view extension = extension_of(name);
  const std::string_view folder = file_name(folder_of(lower));
  const bool is_command = extension.empty() && is_one_of(folder, {"bin", "sbin", "libexec", "scripts"});
  const bool may_be_prose =
      !is_command && is_one_of(extension, {"", "md", "markdown", "txt", "rst", "adoc", "debian"});

  if (may_be_prose && starts_with_any(name, {"changelog", "changes", "news", "history", "release"})) {
    return Role::changelog;
  }
  if (is_one_of(extension, {"png", "jpg", "jpeg", "gif", "webp", "ico", "icns", "bmp", "woff", "woff2", "ttf",
                            "otf", "eot", "mp3", "mp4", "ogg", "wav"})) {
    return Role::media;
  }
  // A conda package keeps a record of its build under info/, which is not installed.
  if (is_one_of(extension, {"md", "markdown", "rst", "adoc"}) || name.ends_with(".d.ts") ||
      name.ends_with(".d.mts") || name.ends_with(".d.cts") ||
      contains_any(lower, {"/share/doc/", "/share/man/", "/share/info/"}) ||
      starts_with_any(lower, {"/info/recipe/", "/info/licenses/", "/info/about.json", "/info/git"}) ||
      (may_be_prose &&
       starts_with_any(name, {"readme", "licen", "copying", "copyright", "notice", "authors"}))) {
    return Role::documentation;
  }
  if (contains_any(lower, {"/test/", "/tests/", "/__tests__/", ".test.", ".spec."})) return Role::test;
  const std::string_view exact_folder = file_name(folder_of(path));
  const bool is_metadata = exact_folder == "DEBIAN" || exact_folder == "RPM" || folder == "meta-inf" ||
                           folder.ends_with(".dist-info") || folder.ends_with(".egg-info") ||
                           folder_of(lower) == "/info" || describes_archive(name);
  if ((is_metadata && !is_one_of(extension, {"js", "py", "sh", "so", "class"})) ||
      is_one_of(extension, {"json",    "plist", "entitlements", "xml",        "yaml", "yml", "toml",
                            "ini",     "conf",  "cfg",          "properties", "csv",  "txt", "lock",
                            "strings", "mo",    "css",          "map",        "pc",   "arsc"})) {
    return Role::data;
  }
  if (contains_any(lower, {"/dist/", "/bundles/", ".min.", ".bundle."})) return Role::generated;
  return Role::code;
}

}  // namespace rea::content
