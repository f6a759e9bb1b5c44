#include "cli/setup/user_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "cli/setup/config_text.h"
#include "ipc/error.h"
#include "ipc/text.h"
#include "policy/paths.h"
#include "policy/private_file.h"

namespace rea::cli {
namespace {

constexpr std::uint64_t max_file_bytes = std::uint64_t{256} << 20;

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

void write_user_file(const std::string& path, std::string_view bytes) {
  const std::string folder = parent_of(path);
  make_private_folders(folder);
  const Place place{
      Fd(checked(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open " + quote(folder))),
      std::string(file_name(path)), path};
  AtomicFile file(place);
  file.write(bytes);
  file.commit(AtomicFile::Existing::replace);
}

Replacement replace_with_backup(const std::string& path, const std::optional<std::string>& before,
                                std::string_view after) {
  const std::string real_path = resolve_path(path, PathMode::creatable).path;
  Replacement result{.failed_step = "backup"};
  try {
    // A running client may have saved it while the plan was on the screen.
    if (read_user_file(path) != before) throw ConfigError("changed while REA was reading it");
    if (before) {
      write_user_file(path + ".rea.backup", *before);
      result.backup_path = path + ".rea.backup";
    }
    result.failed_step = "write";
    write_user_file(real_path, after);
    result.failed_step = "readback";
    if (read_user_file(path) != after) {
      before ? write_user_file(real_path, *before) : void(unlink(real_path.c_str()));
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
