#include "policy/private_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "ipc/error.h"
#include "ipc/text.h"
#include "policy/paths.h"
#include "policy/wording.h"

namespace rea {
namespace {

constexpr std::uint64_t max_private_file_bytes = 16 << 20;

Failure refused(std::string_view role, const std::string& path, std::string_view problem,
                std::string remedy) {
  return {ErrorCode::configuration_invalid, fmt::format("The {} {} {}.", role, quote(path), problem),
          std::move(remedy)};
}

Failure cannot(std::string_view step, const std::string& path) {
  const std::string cause = errno_text(errno);
  return Failure(ErrorCode::execution_failure, fmt::format("Could not {} {}: {}.", step, quote(path), cause),
                 "Check the path, its permissions and the free space.")
      .with("reason", "io");
}

void check_privacy(int fd, const std::string& path, std::string_view role, Privacy privacy) {
  struct stat status = status_of(fd);
  if (!S_ISREG(status.st_mode)) throw refused(role, path, "is not a regular file", "Name a file.");

  const bool owner_only = privacy == Privacy::owner_only;
  if (status.st_uid != geteuid() && (owner_only || status.st_uid != 0)) {
    throw refused(role, path, fmt::format("belongs to another user (uid {})", status.st_uid),
                  "Run rea as that user, or change the file's owner.");
  }
  if ((status.st_mode & (owner_only ? 077 : 022)) != 0) {
    throw refused(role, path,
                  fmt::format("is refused, since others can {} it (mode {:04o})",
                              owner_only ? "reach" : "write", status.st_mode & 07777),
                  fmt::format("Run `chmod {} {}`.", owner_only ? "600" : "go-w", shell_word(path)));
  }
  const std::string folder = parent_of(resolve_path(path).path);
  if (stat(folder.c_str(), &status) == 0 && (status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH) {
    throw refused(role, path, "is refused, since anyone can replace the files of its folder",
                  fmt::format("Run `chmod o-w {}`.", shell_word(folder)));
  }
}

}  // namespace

std::optional<std::string> read_private_file(const std::string& path, std::string_view role,
                                             Privacy privacy) {
  const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (!file) {
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    throw refused(role, path, "cannot be read: " + errno_text(errno), "Check its permissions.");
  }
  check_privacy(file.get(), path, role, privacy);
  std::optional<std::string> bytes = read_all(file.get(), max_private_file_bytes);
  if (!bytes) {
    throw refused(role, path, "is larger than " + human_bytes(max_private_file_bytes), "Check the path.");
  }
  return decode_saved_text(std::move(*bytes));
}

void lock_exclusively(int fd, const std::string& path) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  while (flock(fd, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK && errno != EINTR) throw cannot("lock", path);
    if (std::chrono::steady_clock::now() > deadline) {
      throw Failure(ErrorCode::execution_failure,
                    fmt::format("Another process keeps {} locked.", quote(path)),
                    "Find it with `lslocks`, let it finish and try again.")
          .with("reason", "locked");
    }
    std::this_thread::sleep_for(1ms);
  }
}

void make_private_folders(const std::string& path) {
  if (access(path.c_str(), F_OK) == 0) return;
  make_private_folders(parent_of(path));
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) throw cannot("create", path);
}

PrivateFileUpdate::PrivateFileUpdate(const std::string& path) {
  place_.path = destination_of(path);
  place_.name = file_name(place_.path);
  const std::string folder = parent_of(place_.path);
  make_private_folders(folder);
  place_.folder = Fd(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!place_.folder) throw cannot("open", folder);
  // The folder is locked because the file is replaced, and a lock would stay with the old one.
  lock_exclusively(place_.folder.get(), folder);
}

void PrivateFileUpdate::replace(std::string_view text) const {
  AtomicFile file(place_);
  file.write(text);
  file.commit(AtomicFile::Existing::replace);
}

}  // namespace rea
