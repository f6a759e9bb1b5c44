#include "policy/paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "ipc/error.h"

namespace rea {
namespace {

constexpr std::size_t max_links = 40;  // as the kernel allows

std::string working_directory() {
  std::array<char, PATH_MAX> buffer{};
  if (getcwd(buffer.data(), buffer.size()) == nullptr) throw_errno("find the working directory");
  return buffer.data();
}

}  // namespace

std::string absolute_path(std::string_view path, std::string_view base) {
  std::string folded;
  if (!path.starts_with('/')) folded = base.empty() ? working_directory() : std::string(base);
  if (folded == "/") folded.clear();
  while (!path.empty()) {
    const std::string_view component = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), component.size() + 1));
    if (component == "..") {
      if (!folded.empty()) folded.erase(folded.rfind('/'));
    } else if (!component.empty() && component != ".") {
      folded.append("/").append(component);
    }
  }
  return folded.empty() ? "/" : folded;
}

std::string parent_of(std::string_view path) {
  return std::string(path.substr(0, std::max<std::size_t>(path.rfind('/'), 1)));
}

ResolvedPath resolve_path(std::string_view typed, PathMode mode) {
  const std::string absolute = absolute_path(typed);
  if (absolute.size() >= PATH_MAX) return {.path = absolute, .error = ENAMETOOLONG};

  ResolvedPath resolved;
  struct stat status = {};
  resolved.is_link = lstat(absolute.c_str(), &status) == 0 && S_ISLNK(status.st_mode);

  // The longest prefix that exists still says whether the path would lie inside a root.
  std::array<char, PATH_MAX> buffer{};
  std::string existing = absolute;
  int missing_components = 0;
  while (realpath(existing.c_str(), buffer.data()) == nullptr) {
    if (existing == "/") throw_errno("resolve the root folder");
    if (missing_components++ == 0) resolved.error = errno;
    existing = parent_of(existing);
  }
  resolved.path = absolute_path("./" + absolute.substr(existing.size()), buffer.data());
  if (mode == PathMode::creatable && resolved.error == ENOENT && missing_components == 1) resolved.error = 0;
  return resolved;
}

std::string destination_of(std::string_view path) {
  ResolvedPath resolved = resolve_path(path);
  for (std::size_t links = 0; resolved.error != 0 && links < max_links; ++links) {
    // Only the first component that does not resolve can be a link.
    std::string link = resolved.path;
    while (access(parent_of(link).c_str(), F_OK) != 0 && link != "/") link = parent_of(link);
    std::array<char, PATH_MAX> target{};
    if (readlink(link.c_str(), target.data(), target.size() - 1) < 0) break;
    resolved =
        resolve_path(absolute_path(target.data(), parent_of(link)) + resolved.path.substr(link.size()));
  }
  return resolved.path;
}

std::vector<std::string> links_on_the_way(std::string_view path) {
  std::vector<std::string> links;
  std::string reached = "/";
  std::string rest(path);
  while (!rest.empty() && links.size() < max_links) {
    const std::size_t length = std::min(rest.find('/'), rest.size());
    std::string next = absolute_path(rest.substr(0, length), reached);
    rest.erase(0, length + 1);
    std::array<char, PATH_MAX> target{};
    if (readlink(next.c_str(), target.data(), target.size() - 1) < 0) {
      reached = std::move(next);
      continue;
    }
    links.push_back(std::move(next));
    rest.insert(0, "/").insert(0, target.data());
    if (target[0] == '/') reached = "/";
  }
  return links;
}

}  // namespace rea
