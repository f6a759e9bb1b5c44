#include "policy/authority.h"

#include "policy/live_policy.h"

namespace rea {

Authority::Authority(const char* const* environment, Caller caller)
    : policy_(std::make_unique<LivePolicy>(environment, caller == Caller::mcp_client)) {
  if (caller != Caller::administrator) policy_->configuration()->require_policy_file();
}

Authority::~Authority() = default;

std::vector<Permit> Authority::authorize(std::span<const Request> requests) {
  std::vector<Permit> permits;
  for (Ruling& ruling : policy_->admit(requests)) {
    Permit permit;
    permit.scope_ = std::move(ruling.request.scope);
    permit.named_by_link_ = std::move(ruling.named_by_link);
    permit.own_paths_ = own_paths();
    permits.push_back(std::move(permit));
  }
  return permits;
}

std::shared_ptr<const Settings> Authority::settings() const {
  return policy_->configuration()->settings();
}

std::vector<std::string> Authority::own_paths() const {
  return policy_->configuration()->own_paths();
}

}  // namespace rea
