#include <dirent.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include <array>
#include <cerrno>
#include <deque>
#include <mutex>

#include "ipc/text.h"
#include "workers/artifact/folder_access.h"
#include "workers/artifact/names.h"
#include "workers/artifact/readers/capabilities.h"
#include "workers/artifact/readers/readers.h"

namespace rea::artifact {
namespace {

struct Name {
  std::string text;
  std::uint32_t type = 0;  // the S_IFMT bits; 0 if the file system does not say
};

std::vector<Name> list_names(int folder) {
  std::vector<Name> names;
  alignas(dirent64) std::array<char, 32 << 10> buffer;
  for (ssize_t filled = 0; (filled = getdents64(folder, buffer.data(), buffer.size())) != 0;) {
    if (filled < 0) throw Damage(fmt::format("it could not be listed ({})", errno_text(errno)));
    for (ssize_t position = 0; position < filled;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + position);
      position += entry->d_reclen;
      const std::string_view text(entry->d_name);
      if (text != "." && text != "..")
        names.push_back({std::string(text), static_cast<std::uint32_t>(DTTOIF(entry->d_type))});
    }
  }
  return names;
}

// Their files are views of the running system, not content.
bool is_kernel_file_system(int folder) {
  struct statfs system{};
  checked(fstatfs(folder, &system), "examine a file system");
  return system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC;
}

std::string capabilities_of(int file) {
  std::array<char, 24> value{};
  const ssize_t size = fgetxattr(file, capability_attribute, value.data(), value.size());
  return size < 0 ? std::string() : capabilities_text({value.data(), static_cast<std::size_t>(size)});
}

// All of a folder's names, then each subfolder likewise. Files are not touched until they are opened,
// which happens on every core while the listing goes on.
class FolderReader final : public Container {
 public:
  FolderReader(const FolderAccess& folder, std::function<bool(const std::string&)> should_enter)
      : folder_(folder), should_enter_(std::move(should_enter)) {}

  std::optional<Member> next() override {
    while (listed_.empty() && !unlisted_.empty()) {
      const std::string path = std::move(unlisted_.back());
      unlisted_.pop_back();
      naming_damage(path.empty() ? "." : path, [&] { list(path); });
    }
    if (listed_.empty()) return std::nullopt;
    Member member = std::move(listed_.front());
    listed_.pop_front();
    return member;
  }

  StreamPtr open(std::size_t handle, ScannedEntry& entry) override {
    Fd file = folder_.open(stored_path(handle));
    const struct stat status = status_of(file.get());
    set_mode(entry, status.st_mode);
    entry.declared_size = status.st_size;
    if (entry.executable) entry.capabilities = capabilities_of(file.get());
    return open_disk_file(std::move(file), status);
  }

  [[nodiscard]] bool has_random_access() const override { return true; }

  [[nodiscard]] Neighbourhood neighbourhood(std::size_t handle) const override {
    return {.folder = &folder_, .prefix = stored_path(handle) + ".unpacked/"};
  }

 private:
  [[nodiscard]] const std::string& stored_path(std::size_t handle) const {
    const std::lock_guard lock(mutex_);
    return stored_paths_[handle];
  }

  void list(const std::string& path) {
    const Fd folder = folder_.open(path.empty() ? "." : path);
    if (is_kernel_file_system(folder.get())) {
      limitations.push_back(fmt::format("{} is a procfs or sysfs mount and was not entered.", quote(path)));
      return;
    }
    const std::vector<Name> names = list_names(folder.get());
    std::vector<std::string> subfolders;
    std::vector<std::string_view> texts;
    for (const Name& name : names) texts.emplace_back(name.text);
    for (const std::size_t index : collated_order(texts)) {
      const std::string child = path.empty() ? names[index].text : path + '/' + names[index].text;
      naming_damage(child, [&] { add(child, names[index].type, subfolders); });
    }
    unlisted_.insert(unlisted_.end(), subfolders.rbegin(), subfolders.rend());
  }

  void add(const std::string& path, std::uint32_t type, std::vector<std::string>& subfolders) {
    if (type == 0) type = folder_.mode_of(path).value_or(0);
    Member member{.entry = {.path = path}};
    if (S_ISREG(type)) {
      const std::lock_guard lock(mutex_);
      member.handle = stored_paths_.size();
      stored_paths_.push_back(path);
    } else if (S_ISLNK(type)) {
      member.entry.kind = EntryKind::symlink;
      member.entry.link_target = folder_.read_link(path);
      set_mode(member.entry, 0777);
    } else if (S_ISDIR(type)) {
      member.entry.kind = EntryKind::directory;
      if (should_enter_(path)) {
        set_mode(member.entry, status_of(folder_.open(path).get()).st_mode);
        subfolders.push_back(path);
      }
    } else {
      return;  // a FIFO, socket or device, which is never opened
    }
    listed_.push_back(std::move(member));
  }

  const FolderAccess& folder_;
  std::function<bool(const std::string&)> should_enter_;
  std::vector<std::string> unlisted_{""};
  std::deque<Member> listed_;
  mutable std::mutex mutex_;
  std::deque<std::string> stored_paths_;
};

}  // namespace

ContainerPtr open_folder(const FolderAccess& folder, std::function<bool(const std::string&)> should_enter) {
  return std::make_unique<FolderReader>(folder, std::move(should_enter));
}

}  // namespace rea::artifact
