#pragma once

#include <memory>
#include <span>
#include <vector>

#include "policy/permit.h"
#include "policy/scope.h"

namespace rea {

struct Settings;

// The policy in force for one connection or one command. Safe on any thread.
class Authority {
 public:
  enum class Caller : std::uint8_t { terminal, mcp_client };

  // Reads the settings from `environment` (as `environ`). Throws configuration_invalid.
  Authority(const char* const* environment, Caller caller);
  Authority(const Authority&) = delete;
  Authority& operator=(const Authority&) = delete;
  ~Authority();

  // One permit per request, or permission_required for the first that is refused.
  std::vector<Permit> authorize(std::span<const Request> requests);

  // The settings now in force (policy/settings.h). A reload never changes a returned value.
  [[nodiscard]] std::shared_ptr<const Settings> settings() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rea
