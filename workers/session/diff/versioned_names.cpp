#include "workers/session/diff/versioned_names.h"

#include <algorithm>
#include <utility>

#include "ipc/shared/paths.h"
#include "ipc/shared/words.h"

namespace rea::explain {
namespace {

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

bool names_a_stage(std::string_view part) {
  return part.starts_with("rc") || part.starts_with("alpha") || part.starts_with("beta") ||
         part.starts_with("deb1");
}

// 1.2, v1.2.3, 3.0.17-1~deb12u2, 2.0.0-rc.1
std::size_t version_length(std::string_view text) {
  std::size_t at = text.starts_with('v') ? 1 : 0;
  const std::size_t major = run_length(text.substr(at), is_digit);
  at += major;
  if (major == 0 || at + 1 >= text.size() || text[at] != '.' || !is_digit(text[at + 1])) return 0;
  while (at + 1 < text.size() && std::string_view(".-+~").find(text[at]) != text.npos) {
    const std::string_view part = text.substr(at + 1, run_length(text.substr(at + 1), is_alphanumeric));
    if (part.empty() || !(is_digit(part[0]) || names_a_stage(part))) break;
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

template <class Rewrite>
std::string with_each_name(std::string_view path, Rewrite rewrite) {
  std::string rewritten;
  for (std::size_t end = path.find('/'); end != path.npos; end = path.find('/')) {
    rewritten += rewrite(path.substr(0, end)) + '/';
    path.remove_prefix(end + 1);
  }
  return rewritten + rewrite(path);
}

// After a package's name, or as a folder of its own. Four numbers alone are an address.
bool differ_by_version(std::string_view before, std::string_view after,
                       const content::VersionChange& version) {
  const std::size_t at = before.find(version.before);
  if (at == before.npos || (at == 0 && std::ranges::count(version.before, '.') > 2)) return false;
  if (at > 0 && std::string_view("-_v").find(before[at - 1]) == before.npos) return false;
  return std::string(before).replace(at, version.before.size(), version.after) == after;
}

}  // namespace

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

std::string with_plain_conda_parts(std::string_view path) {
  constexpr std::string_view suffix = ".tar.zst";
  if (path.find(suffix) == path.npos) return std::string(path);
  std::string_view previous = ".conda";
  return with_each_name(path, [&](std::string_view name) {
    const bool is_part = std::exchange(previous, name).ends_with(".conda") && name.ends_with(suffix) &&
                         (name.starts_with("pkg-") || name.starts_with("info-"));
    return is_part ? std::string(name.substr(0, name.find('-'))).append(suffix) : std::string(name);
  });
}

std::string without_archive_tags(std::string_view path) {
  return with_each_name(path, [](std::string_view name) {
    const std::string_view extension = name.substr(std::min(name.rfind('.'), name.size()));
    if (!is_one_of(extension, {".aar", ".apk", ".bz2", ".conda", ".deb", ".egg", ".gem", ".gz", ".jar",
                               ".nupkg", ".rpm", ".tar", ".tgz", ".war", ".whl", ".xz", ".zip", ".zst"}))
      return std::string(name);
    for (std::size_t at = 1; at < name.size(); ++at) {
      if (!is_alphanumeric(name[at - 1]) && version_length(name.substr(at)) > 0)
        return std::string(name.substr(0, at)).append(extension);
    }
    return std::string(name);
  });
}

bool is_build_output(std::string_view name) {
  if (name.starts_with("lib") && name.find(".so") != name.npos) return true;
  return is_one_of(name.substr(name.rfind('.') + 1),
                   {"js",   "cjs",  "mjs",  "ts",  "cts",   "mts",   "css", "html", "map",
                    "wasm", "node", "jar",  "dll", "dylib", "svg",   "png", "jpg",  "jpeg",
                    "gif",  "webp", "avif", "ico", "woff",  "woff2", "ttf", "otf",  "eot"});
}

bool is_routine_rename(std::string_view before, std::string_view after,
                       std::span<const content::VersionChange> versions) {
  for (bool is_last = true; !before.empty() || !after.empty(); is_last = false) {
    const std::string_view old_name = file_name(before);
    const std::string_view new_name = file_name(after);
    before = folder_of(before);
    after = folder_of(after);
    // A top folder with a name, and not only a number, is that of a release.
    const bool is_top =
        !is_last && (before.empty() || after.empty()) && !new_name.empty() && !is_digit(new_name[0]);
    if (old_name == new_name || is_top || (is_last && is_build_output(old_name) && is_build_output(new_name)))
      continue;
    if (std::ranges::none_of(versions,
                             [&](auto& version) { return differ_by_version(old_name, new_name, version); }))
      return false;
  }
  return true;
}

}  // namespace rea::explain
