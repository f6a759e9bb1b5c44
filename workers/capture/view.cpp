#include "workers/capture/view.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "workers/capture/paths.h"

namespace rea::capture {
namespace {

// Capabilities are dropped, but root still owns these.
constexpr const char* system_secrets[] = {
    "/etc/shadow",      "/etc/shadow-", "/etc/gshadow",   "/etc/gshadow-",         "/etc/ssh",
    "/etc/ssl/private", "/etc/sudoers", "/etc/sudoers.d", "/etc/security/opasswd", "/etc/krb5.keytab"};

// Runtimes size their thread pools by it.
constexpr const char* processor_folder = "/sys/devices/system/cpu";

std::optional<std::string> real_path(const char* path) {
  std::array<char, PATH_MAX> resolved;
  if (realpath(path, resolved.data()) == nullptr) return std::nullopt;
  return resolved.data();
}

std::vector<Tree> wanted_trees(Plan plan) {
  std::vector<Tree> trees;
  int descriptor = working_directory_descriptor;
  if (plan.hasWorkingDirectory())
    trees.push_back({plan.getWorkingDirectory().getCanonical(), true, descriptor++});
  for (const auto root : plan.getRoots()) trees.push_back({root.getCanonical(), true, descriptor++});
  trees.push_back({plan.getExecutable().getCanonical(), false, executable_descriptor});

  const auto add_readable = [&](const char* path) {
    // An executable root of "/" lets any program be captured; it does not show it every file.
    if (auto real = real_path(path); real && *real != "/") trees.push_back({std::move(*real)});
  };
  for (const char* folder : system_folders) add_readable(folder);
  add_readable(processor_folder);
  for (const auto root : plan.getExecutableRoots()) add_readable(root.cStr());
  // Often a link into /run.
  if (plan.getNetwork() == wire::CaptureNetwork::HOST) add_readable("/etc/resolv.conf");
  for (const auto input : plan.getInputs()) {
    trees.push_back({input, false, descriptor, S_ISDIR(status_of(descriptor).st_mode)});
    ++descriptor;
  }
  return trees;
}

const Tree* innermost(const std::vector<Tree>& trees, std::string_view path) {
  const auto found = std::find_if(trees.rbegin(), trees.rend(),
                                  [&](const Tree& tree) { return is_within(path, tree.path); });
  return found == trees.rend() ? nullptr : &*found;
}

}  // namespace

View View::of(Plan plan) {
  std::vector<std::string> holes;
  for (const auto path : plan.getHiddenPaths()) holes.emplace_back(path);
  for (const char* path : system_secrets) {
    if (access(path, R_OK) == 0) holes.emplace_back(path);
  }
  // Without it, resolvers ask the private loopback. A server that has no route is sent no question.
  if (plan.getRecordsLookups() && plan.getNetwork() == wire::CaptureNetwork::LOOPBACK) {
    if (auto real = real_path("/etc/resolv.conf")) holes.push_back(std::move(*real));
  }
  std::sort(holes.begin(), holes.end());

  View result;
  result.hidden = holes;
  std::vector<Tree> wanted = wanted_trees(plan);
  std::stable_sort(wanted.begin(), wanted.end(),
                   [](const Tree& a, const Tree& b) { return a.path < b.path; });
  for (Tree& tree : wanted) {
    const Tree* around = innermost(result.trees, tree.path);
    const bool is_shown = tree.writable ? result.lets_write(tree.path) : result.shows(tree.path);
    // Through an overlay, the executable would not be the file that was hashed.
    if (!is_shown || (around->is_overlaid && tree.descriptor == executable_descriptor)) {
      result.trees.push_back(std::move(tree));
    } else if (tree.is_overlaid && !around->is_overlaid && !around->writable) {
      result.trees.emplace_back(std::move(tree)).is_only_overlay = true;
    }
  }

  result.hidden.clear();
  for (std::string& hole : holes) {
    const Tree* around = innermost(result.trees, hole);
    if (around != nullptr && !around->writable && around->path != hole && result.shows(hole)) {
      result.hidden.push_back(std::move(hole));
    }
  }
  return result;
}

bool View::shows(std::string_view path) const {
  const Tree* tree = innermost(trees, path);
  if (tree == nullptr || tree->writable) return tree != nullptr;
  return std::none_of(hidden.begin(), hidden.end(), [&](const std::string& hole) {
    return hole.size() > tree->path.size() && is_within(path, hole);
  });
}

bool View::lets_write(std::string_view path) const {
  const Tree* tree = innermost(trees, path);
  return tree != nullptr && tree->writable;
}

bool View::leads_to_tree(std::string_view path) const {
  return std::any_of(trees.begin(), trees.end(),
                     [&](const Tree& tree) { return is_within(tree.path, path); });
}

void PathGrants::add(const std::string& path, PathAccess access) {
  Fd opened(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (!opened && (errno == ENOENT || errno == EACCES)) return;
  add(checked(opened.get(), "open a path that the program may use"), access);
  opened_.push_back(std::move(opened));
}

void PathGrants::add_around(const std::string& path, const std::vector<std::string>& holes) {
  const auto is_inside = [&](const std::string& hole) { return hole != path && is_within(hole, path); };
  if (std::none_of(holes.begin(), holes.end(), is_inside)) return add(path, PathAccess::execute);

  const Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  for (const std::string& name : list_folder(folder.get(), SIZE_MAX)) {
    const std::string member = path + "/" + name;
    if (std::find(holes.begin(), holes.end(), member) == holes.end()) add_around(member, holes);
  }
}

}  // namespace rea::capture
