#include "broker/compare/explain/paths.h"

#include <algorithm>
#include <initializer_list>

#include "ipc/text.h"

namespace rea::explain {
namespace {

using content::Role;
using Words = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view text, Words words) {
  return std::find(words.begin(), words.end(), text) != words.end();
}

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

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}
bool is_upper(char c) {
  return c >= 'A' && c <= 'Z';
}
bool is_alphanumeric(char c) {
  return is_digit(c) || is_lower(c) || is_upper(c);
}

template <class Predicate>
std::size_t run_length(std::string_view text, Predicate belongs) {
  return std::find_if_not(text.begin(), text.end(), belongs) - text.begin();
}

// 1.2, v1.2.3, 3.0.17-1~deb12u2, 2.0.0-rc.1
std::size_t version_length(std::string_view text) {
  std::size_t at = text.starts_with('v') ? 1 : 0;
  const std::size_t major = run_length(text.substr(at), is_digit);
  at += major;
  if (major == 0 || at + 1 >= text.size() || text[at] != '.' || !is_digit(text[at + 1])) return 0;
  while (at + 1 < text.size() && std::string_view(".-+~").find(text[at]) != text.npos) {
    const std::string_view part = text.substr(at + 1, run_length(text.substr(at + 1), is_alphanumeric));
    if (part.empty() || !(is_digit(part[0]) || starts_with_any(part, {"rc", "alpha", "beta", "deb1"}))) break;
    at += 1 + part.size();
  }
  return at;
}

// Hex as webpack writes it, or the eight base64url characters before the extension that Vite does.
std::size_t hash_length(std::string_view text, bool follows_name) {
  const std::size_t hex = run_length(text, [](char c) { return is_digit(c) || (c >= 'a' && c <= 'f'); });
  if (hex >= 6 && hex == run_length(text, is_alphanumeric) &&
      (hex >= 8 || run_length(text, is_lower) < hex)) {
    return hex;
  }
  const std::string_view word =
      text.substr(0, run_length(text, [](char c) { return is_alphanumeric(c) || c == '_' || c == '-'; }));
  if (!follows_name || word.size() != 8 || !text.substr(8).starts_with('.')) return 0;
  return std::count_if(word.begin() + 1, word.end(), [](char c) { return is_upper(c) || is_digit(c); }) >= 2
             ? 8
             : 0;
}

}  // namespace

std::string_view file_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string_view folder_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return path.substr(0, slash == path.npos ? 0 : slash);
}

bool is_within(std::string_view path, std::string_view prefix) {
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

std::string without_versions(std::string_view path) {
  std::string skeleton;
  for (std::size_t at = 0; at < path.size();) {
    const char previous = at == 0 ? '/' : path[at - 1];
    std::size_t length = 0;
    if (!is_alphanumeric(previous)) {
      length = version_length(path.substr(at));
      if (length == 0) length = hash_length(path.substr(at), previous == '-' || previous == '.');
    }
    skeleton += length > 0 ? '\0' : path[at];
    at += std::max<std::size_t>(length, 1);
  }
  return skeleton;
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
