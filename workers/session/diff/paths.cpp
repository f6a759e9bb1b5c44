#include "workers/session/diff/paths.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "ipc/error.h"
#include "ipc/shared/text.h"

namespace rea::explain {

bool lies_under(std::string_view path, std::string_view prefix) {
  return prefix.empty() ||
         (path.starts_with(prefix) && (path.size() == prefix.size() || path[prefix.size()] == '/'));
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

std::string_view tidy_path(std::string_view typed) {
  while (typed.starts_with("./") || typed.starts_with('/')) typed.remove_prefix(typed.find('/') + 1);
  while (typed.ends_with('/')) typed.remove_suffix(1);
  return typed == "." ? std::string_view() : typed;
}

std::string path_ending_in(std::string_view typed, std::span<const std::string> paths,
                           std::string_view none_has) {
  const std::string ending = "/" + std::string(typed);
  std::vector<std::string> endings;
  for (const std::string& path : paths) {
    if (path.ends_with(ending) || printable(path) == typed) endings.push_back(path);
  }
  if (endings.size() == 1) return endings.front();
  if (endings.size() > 1) {
    throw Failure(ErrorCode::invalid_request,
                  fmt::format("{} paths end in {}.", endings.size(), quote(typed)),
                  fmt::format("Give more of the path, such as {}.", quote(endings.front())));
  }
  const std::optional<std::string> near = near_miss(typed, paths);
  throw Failure(
      ErrorCode::invalid_request, fmt::format("{} {}.", none_has, quote(typed)),
      near ? fmt::format("Did you mean {}?", quote(*near)) : "Give a path as the findings spell it.");
}

}  // namespace rea::explain
