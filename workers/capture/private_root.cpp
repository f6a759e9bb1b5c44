#include "workers/capture/private_root.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <thread>
#include <vector>

#include "ipc/shared/digest.h"
#include "ipc/shared/text.h"
#include "workers/capture/confinement.h"
#include "workers/capture/namespaces.h"
#include "workers/capture/paths.h"

namespace rea::capture {
namespace {

using namespace std::chrono_literals;

// Enters a folder whatever mode the program gave it, and never through a link.
Fd enter(int parent, const std::string& name) {
  const Fd folder(openat(parent, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!folder) return {};
  const std::string held = fmt::format("/proc/self/fd/{}", folder.get());
  if (fchmodat(AT_FDCWD, held.c_str(), S_IRWXU, 0) != 0) return {};
  return Fd(openat(folder.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

// Holds three descriptors and does not recurse, however deep the program nested its folders. Landlock looks
// at every folder above each file, so what lies deep is first moved to the top.
bool remove_tree(int parent, const std::string& name) {
  constexpr std::size_t deepest_visited = 32;
  struct Level {
    std::string name;
    std::vector<std::string> members;
  };
  Fd folder = enter(parent, name);
  if (!folder) return unlinkat(parent, name.c_str(), AT_REMOVEDIR) == 0 || errno == ENOENT;
  const Fd top = enter(parent, name);
  std::uint64_t moved = 0;
  std::vector<Level> levels{{name, list_folder(folder.get(), SIZE_MAX)}};

  while (levels.size() > 1 || !levels.back().members.empty()) {
    Level& level = levels.back();
    if (level.members.empty()) {
      folder = Fd(openat(folder.get(), "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
      if (unlinkat(folder.get(), level.name.c_str(), AT_REMOVEDIR) != 0) return false;
      levels.pop_back();
      continue;
    }
    const std::string member = std::move(level.members.back());
    level.members.pop_back();
    if (unlinkat(folder.get(), member.c_str(), 0) == 0 || errno == ENOENT) continue;
    Fd inner = enter(folder.get(), member);
    if (!inner) return false;
    if (levels.size() >= deepest_visited) {
      const std::string new_name = fmt::format("{}-{}", name, ++moved);
      if (renameat(folder.get(), member.c_str(), top.get(), new_name.c_str()) == 0) {
        levels.front().members.push_back(new_name);
        continue;
      }
    }
    folder = std::move(inner);
    levels.push_back({member, list_folder(folder.get(), SIZE_MAX)});
  }
  return unlinkat(parent, name.c_str(), AT_REMOVEDIR) == 0;
}

void run_janitor(int channel, int parent, const std::string& name) {
  keep_only({channel, parent});
  // A byte says that the folder is made. If the worker dies first, it may or may not be.
  char is_made = 0;
  checked(read(channel, &is_made, 1), "wait for the private folder");
  const Fd root(openat(parent, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!root && errno == ENOENT) return;
  confine_janitor(parent, checked(root.get(), "open the private folder"));
  read_all(channel, 0);

  // If the tracer was killed, its tracees may take a moment to follow.
  for (int tries = 0; tries < 20; ++tries) {
    if (remove_tree(parent, name)) return;
    std::this_thread::sleep_for(50ms);
  }
  _exit(1);
}

}  // namespace

PrivateRoot PrivateRoot::in_namespaces() {
  PrivateRoot root;
  root.path_ = namespaced_root;
  root.make_folders();
  return root;
}

PrivateRoot PrivateRoot::on_host(const std::string& parent) {
  const auto unusable = [&] {
    return capture_failure(fmt::format("Could not make the program's private folder in {}: {}.",
                                       quote(parent), errno_text(errno)),
                           "Set TMPDIR to a folder that REA can write to.");
  };
  const Fd folder(open(parent.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!folder) throw unusable();

  // The janitor comes first, so that the folder never exists without one.
  const std::string name = "rea-capture-" + to_hex(random_bytes(8));
  PrivateRoot root;
  root.path_ = resolve_lexically(parent, name);
  root.janitor_.emplace([&](int channel) { run_janitor(channel, folder.get(), name); });
  if (mkdirat(folder.get(), name.c_str(), S_IRWXU) != 0) throw unusable();
  write_all(root.janitor_->channel(), "\n");
  root.make_folders();
  return root;
}

void PrivateRoot::make_folders() const {
  for (const std::string& folder : {home(), temporary(), shims()}) {
    checked(mkdir(folder.c_str(), S_IRWXU), "make the program's private folders");
  }
}

bool PrivateRoot::remove() {
  if (!janitor_) return true;
  const bool removed = janitor_->finish(60s, 0).has_value();
  janitor_.reset();
  return removed;
}

}  // namespace rea::capture
