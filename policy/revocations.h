#pragma once

#include <map>
#include <string>

namespace rea {

// The administrator grants that this user has revoked. They are kept in the state folder, so they
// outlast reloads and restarts.
class Revocations {
 public:
  explicit Revocations(const std::string& state_folder);

  // When each was revoked, by grant id. Throws configuration_invalid.
  [[nodiscard]] std::map<std::string, std::string> read() const;

  // False if there was nothing to change.
  [[nodiscard]] bool set_revoked(const std::string& id, bool revoked) const;

 private:
  std::string path_;
};

}  // namespace rea
