#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ipc/json_fwd.h"
#include "policy/grant_store.h"
#include "policy/revocations.h"
#include "policy/ruling.h"

namespace rea {

struct ReloadReport {
  bool ceilings_reloaded = false;  // false: the policy file is broken, and the last good ones stay
  std::vector<Error> problems;
};

// The policy as it changes over the life of one process. Every method first looks at the project
// store and the revocation file, so no change to them depends on a message arriving. Safe on any
// thread, but it reads files: not for the event loop.
class LivePolicy {
 public:
  using Clock = std::function<Instant()>;

  LivePolicy(const char* const* environment, bool serves_mcp, Clock clock = std::chrono::system_clock::now);

  // Never waits for a decision or a file.
  [[nodiscard]] std::shared_ptr<const Configuration> configuration() const;
  [[nodiscard]] Instant now() const { return clock_(); }

  [[nodiscard]] PolicyState state();

  // Decides all of one call's requests at one moment and records that. Returns a ruling for each,
  // or throws; `once` grants are consumed only if the whole call goes ahead.
  std::vector<Ruling> admit(std::span<const Request> requests);

  // Swaps in the policy file, the administrator grants and the project grants together.
  ReloadReport reload();

  // Grants exactly `request`, whose paths are canonical, on this connection, unless the policy has
  // changed so that the user may no longer be asked for it.
  void grant_on_connection(const Request& request, Lifetime lifetime);

  // Throws unless the store is configured and the grant lies inside the ceiling.
  StoredGrant grant_in_project(StoredGrant grant);
  [[nodiscard]] const GrantStore& store() const;

  // Takes away a grant of any kind and returns it, or nothing if there is none by that id.
  std::optional<Grant> revoke(const std::string& id);
  // False if that administrator grant was not revoked.
  bool restore(const std::string& id);

  // Writes to the audit log, if there is one.
  void audit(std::string_view event, Json fields) const;

 private:
  void refresh();
  void refresh_project_grants();
  void add_administrator_grants();
  std::optional<Grant> revoke_in_project(const std::string& id);
  void audit_decision(const Ruling& ruling, bool call_proceeds) const;
  void consume(const std::string& id);

  const Clock clock_;

  mutable std::mutex configuration_mutex_;
  std::shared_ptr<const Configuration> configuration_;

  const Revocations revocations_;
  std::optional<GrantStore> store_;

  std::mutex mutex_;
  PolicyState state_;
  std::optional<std::string> parsed_store_text_;
  std::vector<Grant> project_grants_;
  std::vector<Grant> connection_grants_;
};

// The capability of an id such as administrator:evidence_read.
std::optional<Capability> administrator_capability(std::string_view id);

}  // namespace rea
