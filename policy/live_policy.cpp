#include "policy/live_policy.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/digest.h"
#include "ipc/json.h"
#include "ipc/text.h"
#include "policy/audit_log.h"
#include "policy/denial.h"
#include "policy/scope_json.h"

namespace rea {
namespace {

// A `once` grant is meant for the call that asked. If that never comes back, it must not lie in wait.
constexpr std::chrono::minutes once_grant_life(10);

// Spent connection grants are kept to explain denials and to show in `status`, but not for ever.
constexpr std::size_t max_spent_grants = 64;

bool is_spent(const Grant& grant, Instant now) {
  return grant.recorded_state != GrantState::live || (grant.expires_at && *grant.expires_at <= now);
}

void forget_oldest_spent(std::vector<Grant>& grants, Instant now) {
  const auto spent = [&](const Grant& grant) { return is_spent(grant, now); };
  while (static_cast<std::size_t>(std::count_if(grants.begin(), grants.end(), spent)) > max_spent_grants) {
    grants.erase(std::find_if(grants.begin(), grants.end(), spent));
  }
}

std::vector<Request> askable_among(const std::vector<Ruling>& rulings) {
  std::vector<Request> askable;
  for (const Ruling& ruling : rulings) {
    if (ruling.path_problem) return {};
    if (ruling.decision.allowed()) continue;
    if (!ruling.is_askable()) return {};
    const auto same = [&](const Request& other) {
      return other.scope == ruling.request.scope && other.identity == ruling.request.identity;
    };
    if (std::none_of(askable.begin(), askable.end(), same)) askable.push_back(ruling.request);
  }
  return askable;
}

}  // namespace

std::optional<Capability> administrator_capability(std::string_view id) {
  if (!id.starts_with(administrator_prefix)) return std::nullopt;
  return capability_named(id.substr(administrator_prefix.size()));
}

LivePolicy::LivePolicy(const char* const* environment, bool serves_mcp, Clock clock)
    : clock_(std::move(clock)),
      configuration_(std::make_shared<const Configuration>(environment)),
      revocations_(configuration_->settings()->state_folder) {
  // A server says at once what is wrong. A command fails only over what it uses.
  if (serves_mcp) configuration_->require_sound();
  const Settings& settings = *configuration_->settings();
  if (!settings.permission_project_store.empty()) {
    store_.emplace(settings.permission_project_root, settings.permission_project_store);
  }
  state_.serves_mcp = serves_mcp;
}

std::shared_ptr<const Configuration> LivePolicy::configuration() const {
  const std::lock_guard lock(configuration_mutex_);
  return configuration_;
}

const GrantStore& LivePolicy::store() const {
  if (store_) return *store_;
  throw Failure(ErrorCode::configuration_invalid, "No project store is configured.",
                "Set REA_PERMISSION_PROJECT_ROOT to the project's folder and REA_PERMISSION_PROJECT_STORE to "
                "a file for its grants, as the server has them.");
}

void LivePolicy::add_administrator_grants() {
  std::map<std::string, std::string> revoked;
  state_.revocations_problem.reset();
  try {
    revoked = revocations_.read();
  } catch (const Failure& problem) {
    state_.revocations_problem = problem.error();
  }
  for (const Scope& ceiling : state_.rules.ceilings) {
    Grant grant{.id = fmt::format("{}{}", administrator_prefix, name_of(ceiling.capability)),
                .scope = ceiling,
                .lifetime = Lifetime::administrator};
    if (state_.revocations_problem || revoked.contains(grant.id)) {
      grant.recorded_state = GrantState::revoked;
    } else if (!is_auto_granted(*state_.configuration->settings(), ceiling.capability)) {
      grant.recorded_state = GrantState::withheld;
    }
    state_.rules.grants.push_back(std::move(grant));
  }
}

void LivePolicy::refresh_project_grants() {
  state_.store_problem.reset();
  try {
    // Compared by content: two quick edits can leave the same size and times.
    std::optional<std::string> text = store_->read_text();
    const bool awaits_path =
        std::any_of(project_grants_.begin(), project_grants_.end(),
                    [](const Grant& grant) { return grant.recorded_state == GrantState::path_missing; });
    if (text && text == parsed_store_text_ && !awaits_path) return;
    project_grants_.clear();
    for (const StoredGrant& stored : store_->parse(text)) project_grants_.push_back(store_->resolve(stored));
    parsed_store_text_ = std::move(text);
  } catch (const Failure& problem) {
    project_grants_.clear();
    parsed_store_text_.reset();
    state_.store_problem = problem.error();
  }
}

void LivePolicy::refresh() {
  state_.configuration = configuration();
  state_.rules = {.ceilings = state_.configuration->ceilings()};
  add_administrator_grants();
  if (store_) refresh_project_grants();
  forget_oldest_spent(connection_grants_, now());
  for (const auto* grants : {&project_grants_, &connection_grants_}) {
    state_.rules.grants.insert(state_.rules.grants.end(), grants->begin(), grants->end());
  }
}

PolicyState LivePolicy::state() {
  const std::lock_guard lock(mutex_);
  refresh();
  return state_;
}

std::vector<Ruling> LivePolicy::admit(std::span<const Request> requests) {
  if (requests.empty()) return {};
  const std::lock_guard lock(mutex_);
  refresh();
  const Instant moment = now();
  std::vector<Ruling> asked;
  std::vector<Ruling> all;
  for (const Request& request : requests) {
    const std::vector<Ruling> rulings = rule_on(state_, request, moment);
    asked.push_back(rulings.front());
    all.insert(all.end(), rulings.begin(), rulings.end());
  }
  protect_from_copying(state_, all);

  const auto refused =
      std::find_if(all.begin(), all.end(), [](const Ruling& one) { return !one.decision.allowed(); });
  const auto unusable =
      std::find_if(all.begin(), all.end(), [](const Ruling& one) { return one.path_problem; });
  for (const Ruling& ruling : all) audit_decision(ruling, refused == all.end() && unusable == all.end());
  if (refused != all.end()) throw Denial(denial_for(state_, *refused), askable_among(all));
  if (unusable != all.end()) throw Failure(*unusable->path_problem);
  for (const Ruling& ruling : all) consume(ruling.decision.grant_id);
  return asked;
}

void LivePolicy::consume(const std::string& id) {
  for (Grant& grant : connection_grants_) {
    if (grant.id == id && grant.lifetime == Lifetime::once) grant.recorded_state = GrantState::consumed;
  }
}

ReloadReport LivePolicy::reload() {
  const std::lock_guard lock(mutex_);
  ReloadReport report;
  try {
    auto next = std::make_shared<const Configuration>(configuration()->reread());
    next->require_sound();
    const std::lock_guard swapping(configuration_mutex_);
    configuration_ = std::move(next);
    report.ceilings_reloaded = true;
  } catch (const Failure& problem) {
    report.problems.push_back(problem.error());
  }
  parsed_store_text_.reset();
  refresh();
  for (const Error& problem : state_.problems()) report.problems.push_back(problem);

  Json fields = {{"ceilings_reloaded", report.ceilings_reloaded}, {"problems", Json::array()}};
  for (const Error& problem : report.problems) fields["problems"].push_back(problem.message);
  for (const Scope& ceiling : state_.rules.ceilings) fields["ceilings"].push_back(to_json(ceiling));
  try {
    audit("reload", std::move(fields));
  } catch (const Failure& problem) {
    report.problems.push_back(problem.error());
  }
  return report;
}

void LivePolicy::grant_on_connection(const Request& request, Lifetime lifetime) {
  Grant grant{
      .id = std::string(elicited_prefix) + random_uuid(), .scope = request.scope, .lifetime = lifetime};
  if (lifetime == Lifetime::once) {
    grant.identity = request.identity;
    grant.expires_at = now() + once_grant_life;
  }
  const std::lock_guard lock(mutex_);
  refresh();
  if (!rule_on(state_, request, now()).front().is_askable()) return;
  audit("grant", {{"grant", to_json(grant, GrantState::live)}});
  connection_grants_.push_back(std::move(grant));
}

StoredGrant LivePolicy::grant_in_project(StoredGrant grant) {
  const GrantStore& project = store();
  const PolicyState current = state();
  const Ruling ruling = rule_on(current, {.scope = grant.scope, .mode = PathMode::creatable}, now()).front();
  if (!ruling.decision.ceiling && grant.scope.capability == Capability::target_read) {
    throw Failure(ErrorCode::invalid_request, "Targets need no grant while REA_TARGET_ROOTS_JSON is unset.",
                  "Set it first, to put a ceiling on targets.");
  }
  // A grant may hold REA's own files, as a ceiling may: each use of it is checked for those.
  Ruling against_ceiling = ruling;
  against_ceiling.decision = evaluate(current.rules, ruling.request.scope, "", now());
  if (against_ceiling.decision.verdict == Verdict::outside_administrator_ceiling) {
    throw Failure(denial_for(current, against_ceiling));
  }
  if (ruling.path_problem) throw Failure(*ruling.path_problem);

  grant.scope = ruling.request.scope;
  project.update([&](std::vector<StoredGrant>& grants) {
    if (std::any_of(grants.begin(), grants.end(),
                    [&](const StoredGrant& other) { return other.id == grant.id; })) {
      throw Failure(ErrorCode::invalid_request, fmt::format("There is already a grant {}.", quote(grant.id)),
                    "Choose another --id, or revoke that grant first.");
    }
    // Recorded first, so that no authority exists which the log does not show.
    audit("grant", {{"grant", to_json(project.resolve(grant), GrantState::live)}});
    grants.push_back(grant);
  });
  return grant;
}

std::optional<Grant> LivePolicy::revoke_in_project(const std::string& id) {
  const auto has_id = [&](const StoredGrant& grant) { return grant.id == id; };
  const std::vector<StoredGrant> before = store().parse(store().read_text());
  const auto found = std::find_if(before.begin(), before.end(), has_id);
  if (found == before.end()) return std::nullopt;
  store().update([&](std::vector<StoredGrant>& grants) { std::erase_if(grants, has_id); });
  return store().resolve(*found);
}

std::optional<Grant> LivePolicy::revoke(const std::string& id) {
  const std::lock_guard lock(mutex_);
  refresh();
  std::optional<Grant> revoked;
  if (const std::optional<Capability> capability = administrator_capability(id)) {
    const Scope* ceiling = state_.rules.ceiling(*capability);
    revoked = {
        .id = id, .scope = ceiling ? *ceiling : Scope{*capability}, .lifetime = Lifetime::administrator};
    static_cast<void>(revocations_.set_revoked(id, true));
  }
  for (Grant& grant : connection_grants_) {
    if (grant.id != id || grant.recorded_state == GrantState::revoked) continue;
    grant.recorded_state = GrantState::revoked;
    revoked = grant;
  }
  if (!revoked && store_) revoked = revoke_in_project(id);
  // Recorded last, so that a broken log cannot keep authority standing.
  try {
    if (revoked) audit("revocation", {{"grant", to_json(*revoked, GrantState::revoked)}});
  } catch (const Failure& problem) {
    throw Failure(problem.error().code,
                  fmt::format("{} is revoked, but that is not on record. {}", quote(id), problem.what()),
                  problem.error().remedy);
  }
  return revoked;
}

bool LivePolicy::restore(const std::string& id) {
  const std::lock_guard lock(mutex_);
  if (!revocations_.read().contains(id)) return false;
  audit("restoration", {{"grant_id", id}});
  return revocations_.set_revoked(id, false);
}

void LivePolicy::audit(std::string_view event, Json fields) const {
  const std::shared_ptr<const Settings> settings = configuration()->settings();
  if (!settings->audit_log.empty()) append_audit_record(settings->audit_log, event, std::move(fields));
}

void LivePolicy::audit_decision(const Ruling& ruling, bool call_proceeds) const {
  if (state_.configuration->settings()->audit_log.empty()) return;
  const Decision& decision = ruling.decision;
  audit("decision", {{"caller", state_.serves_mcp ? "mcp" : "cli"},
                     {"operation_identity", ruling.request.identity},
                     {"requested", to_json(ruling.request.scope)},
                     {"allowed", decision.allowed()},
                     {"reason", name_of(decision.verdict)},
                     {"grant_id", decision.grant_id.empty() ? Json() : Json(decision.grant_id)},
                     {"call_proceeds", call_proceeds}});
}

}  // namespace rea
