#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rea::cli {

// The value of an environment variable, or empty.
std::string variable_or_empty(const char* name);

// Throws configuration_invalid if this account has none.
std::string home_folder();

// The bytes of a file, or nothing if there is none. Throws ConfigError.
std::optional<std::string> read_user_file(const std::string& path);

// Atomically, with mode 0600, making missing folders. Throws a Failure.
void write_user_file(const std::string& path, std::string_view bytes);

struct Replacement {
  std::string backup_path;  // empty if there was no file
  std::string failed_step;  // "backup", "write" or "readback"; empty on success
  std::string detail;
};

// Copies `before` to PATH.rea.backup, writes `after`, reads it back, and restores on a mismatch. A
// link, as dotfile managers make, stays a link. Writes nothing if the file no longer holds `before`.
Replacement replace_with_backup(const std::string& path, const std::optional<std::string>& before,
                                std::string_view after);

}  // namespace rea::cli
