#include "broker/compare/explain/paths.h"

#include <algorithm>
#include <initializer_list>

#include "ipc/text.h"
#include "ipc/words.h"

namespace rea::explain {
namespace {

using content::Role;
using Words = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Words prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(), [&](auto prefix) { return text.starts_with(prefix); });
}

bool contains_any(std::string_view text, Words parts) {
  return std::any_of(parts.begin(), parts.end(), [&](auto part) { return text.find(part) != text.npos; });
}

std::string_view extension_of(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  return dot == name.npos ? std::string_view() : name.substr(dot + 1);
}

}  // namespace

bool lies_under(std::string_view path, std::string_view prefix) {
  return prefix.empty() ||
         (path.starts_with(prefix) && (path.size() == prefix.size() || path[prefix.size()] == '/'));
}

Role role_of(std::string_view path) {
  const std::string lower = "/" + ascii_lower(path);
  std::string_view name = file_name(lower);
  if (is_one_of(extension_of(name), {"gz", "xz", "bz2", "zst"})) name = name.substr(0, name.rfind('.'));
  const std::string_view extension = extension_of(name);
  const bool is_command =
      extension.empty() && is_one_of(file_name(folder_of(lower)), {"bin", "sbin", "libexec", "scripts"});
  const bool may_be_prose =
      !is_command && is_one_of(extension, {"", "md", "markdown", "txt", "rst", "adoc", "debian"});

  if (is_install_script(path)) return Role::code;
  if (may_be_prose && starts_with_any(name, {"changelog", "changes", "news", "history", "release"})) {
    return Role::changelog;
  }
  if (is_one_of(extension, {"png", "jpg", "jpeg", "gif", "webp", "ico", "icns", "bmp", "woff", "woff2", "ttf",
                            "otf", "eot", "mp3", "mp4", "ogg", "wav"})) {
    return Role::media;
  }
  if (is_one_of(extension, {"md", "markdown", "rst", "adoc"}) || name.ends_with(".d.ts") ||
      name.ends_with(".d.mts") || name.ends_with(".d.cts") ||
      contains_any(lower, {"/share/doc/", "/share/man/", "/share/info/"}) ||
      (may_be_prose &&
       starts_with_any(name, {"readme", "licen", "copying", "copyright", "notice", "authors"}))) {
    return Role::documentation;
  }
  if (contains_any(lower, {"/test/", "/tests/", "/__tests__/", ".test.", ".spec."})) return Role::test;
  if (is_manifest(path) || contains_any(lower, {"/debian/", "/meta-inf/"}) ||
      is_one_of(extension, {"json", "plist", "entitlements", "xml", "yaml", "yml", "toml", "ini", "conf",
                            "cfg", "properties", "csv", "txt", "lock", "strings", "mo", "css"})) {
    return Role::data;
  }
  if (contains_any(lower, {"/dist/", "/bundles/", ".min.", ".bundle."})) return Role::generated;
  return Role::code;
}

bool is_manifest(std::string_view path) {
  return is_one_of(file_name(path), {"package.json", "Info.plist", "PKG-INFO", "METADATA", "MANIFEST.MF"}) ||
         (file_name(path) == "control" && file_name(folder_of(path)) == "DEBIAN");
}

bool is_install_script(std::string_view path) {
  const std::string_view name = file_name(path);
  const std::string_view folder = file_name(folder_of(path));
  if (folder == "DEBIAN") return is_one_of(name, {"preinst", "postinst", "prerm", "postrm", "config"});
  if (folder == "RPM" || folder == "Scripts") {
    return starts_with_any(name, {"pre", "post", "trigger", "filetrigger", "transfiletrigger", "verify"});
  }
  return is_one_of(name, {"binding.gyp", "setup.py"});
}

bool takes_effect_unasked(std::string_view path) {
  const std::string rooted = "/" + std::string(path);
  return (extension_of(rooted) == "pth" &&
          (folder_of(path).empty() || folder_of(path).ends_with("-packages"))) ||
         contains_any(rooted, {"/etc/cron", "/etc/sudoers", "/etc/ld.so.", "/etc/profile", "/etc/init.d/",
                               "/etc/pam.d/", "/etc/apt/", "/etc/xdg/autostart/", "/systemd/system/",
                               "/systemd/user/", "/udev/rules.d/", "/polkit-1/", "/LaunchDaemons/",
                               "/LaunchAgents/", "/.ssh/authorized_keys", "/sitecustomize.py"});
}

bool leaves_package(std::string_view path, std::string_view link_target) {
  if (link_target.starts_with('/')) return true;
  auto depth = std::count(path.begin(), path.end(), '/');
  while (!link_target.empty() && depth >= 0) {
    const std::string_view part = link_target.substr(0, link_target.find('/'));
    link_target.remove_prefix(std::min(part.size() + 1, link_target.size()));
    if (!part.empty() && part != ".") depth += part == ".." ? -1 : 1;
  }
  return depth < 0;
}

}  // namespace rea::explain
