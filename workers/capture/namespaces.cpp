#include "workers/capture/namespaces.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "ipc/shared/fd.h"
#include "ipc/shared/text.h"
#include "workers/capture/confinement.h"
#include "workers/capture/helper.h"
#include "workers/capture/paths.h"

namespace rea::capture {
namespace {

// The new root is put together here, over the host's folder, before it takes the old root's place.
constexpr const char* assembly_point = "/tmp";
constexpr const char* scratch_options = "mode=1777,size=1g,nr_inodes=256k";

void write_setting(const char* path, std::string_view value) {
  const Fd file(checked(open(path, O_WRONLY | O_CLOEXEC), fmt::format("open {}", path)));
  checked(write(file.get(), value.data(), value.size()), fmt::format("write {}", path));
}

void map_identity(uid_t user, gid_t group) {
  write_setting("/proc/self/setgroups", "deny");
  write_setting("/proc/self/uid_map", fmt::format("{0} {0} 1", user));
  write_setting("/proc/self/gid_map", fmt::format("{0} {0} 1", group));
}

void raise_loopback() {
  const Fd control(checked(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "configure the private loopback"));
  ifreq request{};
  std::strcpy(request.ifr_name, "lo");
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  checked(ioctl(control.get(), SIOCSIFFLAGS, &request), "bring up the private loopback");
}

void restrict_mount(int mount, std::uint64_t attributes, unsigned flags = 0) {
  mount_attr change{.attr_set = attributes};
  checked(mount_setattr(mount, "", AT_EMPTY_PATH | flags, &change, sizeof change), "restrict a mount");
}

// A detached copy of the mounts at `path`.
Fd copy_of(const std::string& path, std::uint64_t attributes) {
  Fd copy(checked(open_tree(AT_FDCWD, path.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE),
                  fmt::format("bind {}", quote(path))));
  restrict_mount(copy.get(), attributes | MOUNT_ATTR_NOSUID, AT_RECURSIVE);
  return copy;
}

// A descriptor of another mount namespace cannot be bound, so the path is used and then checked.
Fd copy_of(const Tree& tree) {
  Fd copy = copy_of(tree.path, MOUNT_ATTR_NODEV | (tree.writable ? 0 : MOUNT_ATTR_RDONLY));
  if (tree.descriptor >= 0 && !is_same_file(status_of(copy.get()), status_of(tree.descriptor))) {
    throw capture_failure(fmt::format("{} was replaced after it was authorized.", quote(tree.path)), {});
  }
  return copy;
}

// Builds the program's file system. Paths are as the program will see them.
class RootBuilder {
 public:
  RootBuilder() {
    checked(mount("tmpfs", assembly_point, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755"), "mount a new root");
    checked(chdir(assembly_point), "enter the new root");
    to_seal_.push_back("/");
  }

  void mount_new(const std::string& path, const char* type, unsigned long flags, const char* options) {
    make_place(path, true);
    checked(mount(type, here(path).c_str(), type, flags | MS_NOSUID, options),
            fmt::format("mount {} on {}", type, quote(path)));
  }

  void mount_scratch(const std::string& path) {
    mount_new(path, "tmpfs", MS_NODEV, scratch_options);
    scratch_.push_back(path);
  }

  void mount_sealed(const std::string& path, const char* type, const char* options) {
    mount_new(path, type, MS_NODEV | MS_NOEXEC, options);
    to_seal_.push_back(path);
  }

  void attach(const Fd& copy, const std::string& path) {
    const Fd place = make_place(path, S_ISDIR(status_of(copy.get()).st_mode));
    checked(move_mount(copy.get(), "", place.get(), "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH),
            fmt::format("mount {}", quote(path)));
  }

  // An overlay has inodes of its own, to which no socket of the host is bound, whenever it was made. If the
  // kernel refuses one, as it does for a folder with mounts in it, the copy itself shows and this is false.
  bool attach_overlaid(const Fd& copy, const std::string& path) {
    // With nothing to write to, an overlay needs a second layer.
    mount_new(path, "tmpfs", MS_RDONLY, nullptr);
    const Fd empty = make_place(path, true);
    attach(copy, path);

    struct statvfs beneath{};
    checked(fstatvfs(copy.get(), &beneath), fmt::format("examine the mount of {}", quote(path)));
    const unsigned long flags =
        MS_RDONLY | MS_NOSUID | MS_NODEV | ((beneath.f_flag & ST_NOEXEC) != 0 ? MS_NOEXEC : 0);
    // Without xino, files would seem to be on another device than their folders.
    const std::string layers =
        fmt::format("xino=on,lowerdir=/proc/self/fd/{}:/proc/self/fd/{}", copy.get(), empty.get());
    return mount("overlay", here(path).c_str(), "overlay", flags, layers.c_str()) == 0;
  }

  static void link(const std::string& path, const std::string& target) {
    checked(symlink(target.c_str(), here(path).c_str()), fmt::format("link {}", quote(path)));
  }

  // A folder becomes an empty one, and a file a device that cannot be opened.
  void hide(const std::string& path) {
    const Fd hidden = open_beneath(AT_FDCWD, here(path), O_PATH);
    if (!hidden) return;
    if (S_ISDIR(status_of(hidden.get()).st_mode)) return mount_sealed(path, "tmpfs", "mode=755");
    attach(copy_of("/dev/null", MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV), path);
  }

  void enter() {
    for (const std::string& path : to_seal_) {
      restrict_mount(Fd(open(here(path).c_str(), O_PATH | O_CLOEXEC)).get(), MOUNT_ATTR_RDONLY);
    }
    checked(syscall(SYS_pivot_root, ".", "."), "switch to the new root");
    checked(umount2(".", MNT_DETACH), "let go of the host's root");
    checked(chdir("/"), "enter the new root");
  }

 private:
  static std::string here(const std::string& path) { return "." + path; }

  // Follows no link, so that no mount can be steered out of the new root.
  Fd make_place(const std::string& path, bool is_folder) {
    Fd place = open_beneath(AT_FDCWD, here(path), O_PATH);
    if (place) return place;

    const std::string parent = path.substr(0, path.rfind('/'));
    if (!parent.empty() && !open_beneath(AT_FDCWD, here(parent), O_PATH)) make_way(parent);
    checked(is_folder ? mkdir(here(path).c_str(), 0755) : mknod(here(path).c_str(), S_IFREG | 0444, 0),
            fmt::format("make a mount point for {}", quote(path)));
    return open_beneath(AT_FDCWD, here(path), O_PATH);
  }

  // A folder that only leads to a mount must not be writable just because it is in /tmp: writing
  // beside a declared root has to fail, not to seem to work.
  void make_way(const std::string& folder) {
    const std::string parent = folder.substr(0, folder.rfind('/'));
    if (std::find(scratch_.begin(), scratch_.end(), parent) == scratch_.end()) {
      make_place(folder, true);
    } else {
      mount_sealed(folder, "tmpfs", "mode=755");
    }
  }

  std::vector<std::string> to_seal_;
  std::vector<std::string> scratch_;
};

void add_devices(RootBuilder& root) {
  for (const char* device : harmless_devices) {
    if (access(device, F_OK) == 0) root.attach(copy_of(device, MOUNT_ATTR_RDONLY), device);
  }
  root.mount_new("/dev/pts", "devpts", MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620,max=64");
  root.mount_scratch("/dev/shm");
  RootBuilder::link("/dev/ptmx", "pts/ptmx");
  RootBuilder::link("/dev/fd", "/proc/self/fd");
  RootBuilder::link("/dev/stdin", "/proc/self/fd/0");
  RootBuilder::link("/dev/stdout", "/proc/self/fd/1");
  RootBuilder::link("/dev/stderr", "/proc/self/fd/2");
}

// Hosts that lack the setting give the program pid 2, which is then not normalized.
void choose_next_pid() {
  const Fd setting(open("./proc/sys/kernel/ns_last_pid", O_WRONLY | O_CLOEXEC));
  const std::string last = std::to_string(namespaced_root_pid - 1);
  [[maybe_unused]] const ssize_t written = write(setting.get(), last.data(), last.size());
}

InputSockets build_file_system(const View& view) {
  checked(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make the mounts private");
  // Before the assembly point covers any of them.
  std::vector<Fd> copies;
  for (const Tree& tree : view.trees) copies.push_back(copy_of(tree));

  RootBuilder root;
  for (const char* folder : system_folders) {
    if (const auto target = read_link(AT_FDCWD, folder)) RootBuilder::link(folder, *target);
  }
  add_devices(root);
  // Read-only, because the host's root user needs no capability to write kernel settings.
  root.mount_sealed("/proc", "proc", nullptr);
  choose_next_pid();
  root.mount_scratch("/tmp");
  root.mount_scratch(namespaced_root);

  InputSockets sockets = InputSockets::unreachable;
  // In path order, so that a declared root inside a hidden folder is mounted over the cover.
  auto hole = view.hidden.begin();
  for (std::size_t index = 0; index < copies.size(); ++index) {
    const Tree& tree = view.trees[index];
    for (; hole != view.hidden.end() && *hole < tree.path; ++hole) root.hide(*hole);
    if (!tree.is_overlaid) {
      root.attach(copies[index], tree.path);
    } else if (!root.attach_overlaid(copies[index], tree.path)) {
      sockets = InputSockets::reachable;
    }
  }
  for (; hole != view.hidden.end(); ++hole) root.hide(*hole);
  root.enter();
  return sockets;
}

// So that the session tells a crash or a violation inside from an ordinary end.
[[noreturn]] void end_as(const siginfo_t& end) {
  if (end.si_code != CLD_EXITED) raise(end.si_status);
  _exit(end.si_status);
}

}  // namespace

std::string run_in_namespaces(Plan plan, const View& view, const std::function<void(InputSockets)>& work) {
  constexpr std::string_view ready = "\n";
  const uid_t user = geteuid();
  const gid_t group = getegid();
  const auto first_process = [&](int channel) {
    InputSockets sockets = InputSockets::reachable;
    try {
      checked(prctl(PR_SET_PDEATHSIG, SIGKILL), "tie the sandbox to its worker");
      map_identity(user, group);
      if (plan.getNetwork() == wire::CaptureNetwork::LOOPBACK) raise_loopback();
      sockets = build_file_system(view);
    } catch (const Failure& refusal) {
      return write_all(channel, refusal.error().message);
    }
    // Also fails if the parent died too soon for its death to be signalled.
    write_all(channel, ready);
    close(channel);
    work(sockets);
  };

  std::optional<Helper> inside;
  try {
    const bool shares_network = plan.getNetwork() == wire::CaptureNetwork::HOST;
    inside.emplace(first_process, CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWIPC |
                                      (shares_network ? 0 : CLONE_NEWNET));
  } catch (const Failure& refusal) {
    return refusal.error().message;
  }
  const std::string report = read_all(inside->channel(), 65536).value_or("");
  if (report != ready) {
    inside->reap();
    return report.empty() ? "The process that sets up namespaces was killed." : report;
  }

  try {
    confine_keeper();
  } catch (...) {
    _exit(exit_unconfined);
  }
  end_as(inside->reap());
}

}  // namespace rea::capture
