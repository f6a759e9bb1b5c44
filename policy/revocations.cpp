#include "policy/revocations.h"

#include <fmt/core.h>
#include <unistd.h>

#include "ipc/json.h"
#include "ipc/text.h"
#include "policy/paths.h"
#include "policy/private_file.h"

namespace rea {

Revocations::Revocations(const std::string& state_folder)
    : path_(state_folder.empty() ? "" : state_folder + "/revocations.json") {}

std::map<std::string, std::string> Revocations::read() const {
  // A user who cannot reach the state folder, as under another user's HOME, has recorded nothing.
  if (path_.empty() || access(parent_of(path_).c_str(), F_OK) != 0) return {};
  const std::optional<std::string> text = read_private_file(path_, "revocation file", Privacy::owner_writes);
  if (!text) return {};
  try {
    const Json document = parse_json(*text);
    if (document.at("schema_version") == 1)
      return document.at("revoked").get<std::map<std::string, std::string>>();
  } catch (const JsonSyntaxError&) {  // reported below
  } catch (const Json::exception&) {
  }
  throw Failure(
      ErrorCode::configuration_invalid,
      fmt::format("The revocation file {} is damaged, so every administrator grant counts as revoked.",
                  quote(path_)),
      "Remove the file, then revoke again what should stay revoked.");
}

bool Revocations::set_revoked(const std::string& id, bool revoked) const {
  if (read().contains(id) == revoked) return false;
  if (path_.empty()) {
    throw Failure(ErrorCode::configuration_invalid, "There is no home folder to record the revocation in.",
                  "Set HOME, for the servers too.");
  }
  const PrivateFileUpdate file(path_);
  std::map<std::string, std::string> times = read();
  if (revoked) {
    times.emplace(id, iso_time(std::chrono::system_clock::now()));
  } else {
    times.erase(id);
  }
  file.replace(json_text({{"schema_version", 1}, {"revoked", times}}, 2) + "\n");
  return true;
}

}  // namespace rea
