#include "cli/admin/setup/user_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "cli/admin/setup/config_text.h"
#include "ipc/error.h"
#include "ipc/shared/digest.h"
#include "ipc/shared/fd.h"
#include "ipc/shared/text.h"
#include "policy/paths.h"

namespace rea::cli {
namespace {

constexpr std::uint64_t max_file_bytes = std::uint64_t{256} << 20;
constexpr const char* acl_attribute = "system.posix_acl_access";

// Who may do what with a file.
struct Permissions {
  uid_t owner = static_cast<uid_t>(-1);  // as chown takes them, -1 leaves it to the kernel
  gid_t group = static_cast<gid_t>(-1);
  mode_t mode = 0600;
  std::string acl;
};

Permissions permissions_of(const std::string& path) {
  struct stat status{};
  checked(stat(path.c_str(), &status), "examine " + quote(path));
  // With an ACL, the group bits are only its mask: alone, they would let the whole group in.
  std::array<char, 65536> acl{};
  const ssize_t size = getxattr(path.c_str(), acl_attribute, acl.data(), acl.size());
  return {status.st_uid, status.st_gid, status.st_mode & 0777,
          std::string(acl.data(), size > 0 ? static_cast<std::size_t>(size) : 0)};
}

// Root may set up another account, which must be able to use what is made for it.
Permissions private_beside(const std::string& path) {
  if (geteuid() != 0) return {};
  const Permissions model = permissions_of(path);
  return {model.owner, model.group};
}

void make_folders(const std::string& path) {
  if (access(path.c_str(), F_OK) == 0) return;
  make_folders(parent_of(path));
  const Permissions wanted = private_beside(parent_of(path));
  checked(mkdir(path.c_str(), 0700), "create " + quote(path));
  checked(lchown(path.c_str(), wanted.owner, wanted.group), "set the owner of " + quote(path));
}

// Otherwise the account that root sets up could have root write to any file.
void refuse_foreign_links(const std::string& path) {
  std::string reached = destination_of(path);
  while (access(reached.c_str(), F_OK) != 0 && reached != "/") reached = parent_of(reached);
  for (const std::string& link : links_on_the_way(path)) {
    struct stat status{};
    if (geteuid() != 0 || lstat(link.c_str(), &status) != 0 || status.st_uid == 0) continue;
    if (status.st_uid != permissions_of(reached).owner) {
      throw Failure(ErrorCode::execution_failure,
                    fmt::format("The link {} leads out of its owner's files.", quote(link)),
                    "Run this command as that account.");
    }
  }
}

// The new file has its owner and permissions before it has its name, so no crash locks a client out.
void write_file(const std::string& path, std::string_view bytes, const Permissions& wanted, bool replaces) {
  const std::string step = "write " + quote(path);
  const std::string temporary = fmt::format("{}/.rea-{}.tmp", parent_of(path), to_hex(random_bytes(8)));
  const Fd file(checked(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), step));
  try {
    if (fchown(file.get(), wanted.owner, wanted.group) != 0) {
      throw Failure(ErrorCode::execution_failure,
                    fmt::format("{} would lose its owner or group, so it was not changed.", quote(path)),
                    "Run this command as the file's owner, or as root.");
    }
    if (wanted.acl.empty()) {
      fremovexattr(file.get(), acl_attribute);  // one that the folder handed down
      fchmod(file.get(), wanted.mode);          // a file system without modes refuses, which loses nothing
    } else {
      checked(fsetxattr(file.get(), acl_attribute, wanted.acl.data(), wanted.acl.size(), 0), step);
    }
    write_all(file.get(), bytes);
    checked(fsync(file.get()), step);
    const char* from = temporary.c_str();
    if (renameat2(AT_FDCWD, from, AT_FDCWD, path.c_str(), replaces ? 0 : RENAME_NOREPLACE) == 0) return;
    checked(errno == EINVAL ? link(from, path.c_str()) : -1, step);  // NFS lacks the flag
  } catch (const Failure&) {
    unlink(temporary.c_str());
    throw;
  }
  unlink(temporary.c_str());
}

}  // namespace

std::string variable_or_empty(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string home_folder() {
  const std::string home = variable_or_empty("HOME");
  if (home.starts_with('/')) return absolute_path(home);
  throw Failure(ErrorCode::configuration_invalid,
                "HOME does not name a folder, so no MCP client can be found.",
                "Set HOME to the absolute path of your home folder.");
}

std::optional<std::string> read_user_file(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file && errno == ENOENT) return std::nullopt;
  if (!file) throw ConfigError("cannot be read (" + errno_text(errno) + ")");
  if (!S_ISREG(status_of(file.get()).st_mode)) throw ConfigError("is not a regular file");
  std::optional<std::string> bytes = read_all(file.get(), max_file_bytes);
  if (!bytes) throw ConfigError("is larger than " + human_bytes(max_file_bytes));
  return bytes;
}

bool is_folder(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::string next_backup_path(const std::string& path) {
  std::string backup = path + ".rea.backup";
  struct stat status{};
  for (unsigned number = 2; lstat(backup.c_str(), &status) == 0; ++number) {
    backup = fmt::format("{}.rea.backup.{}", path, number);
  }
  return backup;
}

Replacement replace_with_backup(const std::string& path, const std::optional<std::string>& before,
                                std::string_view after) {
  Replacement result{.failed_step = "backup"};
  try {
    refuse_foreign_links(path);
    const std::string real_path = destination_of(path);
    // A running client may have saved it while the plan was on the screen.
    if (read_user_file(path) != before) throw ConfigError("changed while REA was reading it");
    if (before) {
      const std::string backup = next_backup_path(path);
      write_file(backup, *before, private_beside(real_path), /*replaces=*/false);
      result.backup_path = backup;
    }
    result.failed_step = "write";
    make_folders(parent_of(real_path));
    const Permissions permissions = before ? permissions_of(real_path) : private_beside(parent_of(real_path));
    write_file(real_path, after, permissions, /*replaces=*/before.has_value());
    result.failed_step = "readback";
    if (read_user_file(path) != after) {
      if (before) {
        write_file(real_path, *before, permissions, /*replaces=*/true);
      } else {
        unlink(real_path.c_str());
      }
      throw ConfigError("did not read back as it was written, and was restored");
    }
    result.failed_step.clear();
  } catch (const ConfigError& fault) {
    result.detail = quote(path) + " " + fault.what() + ". Try again.";
  } catch (const Failure& failure) {
    result.detail = failure.error().message + " " + failure.error().remedy;
  }
  return result;
}

}  // namespace rea::cli
