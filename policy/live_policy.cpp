#include "policy/live_policy.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "ipc/denial.h"
#include "ipc/shared/json.h"
#include "ipc/shared/text.h"
#include "policy/grant_json.h"
#include "policy/host.h"
#include "policy/journal.h"

namespace rea {
namespace {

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

Configuration::Source file_of(LivePolicy::Keeper keeper) {
  return keeper == LivePolicy::Keeper::host ? Configuration::Source::host : Configuration::Source::file;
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
      configuration_(std::make_shared<const Configuration>(environment, serves_mcp)),
      host_store_("/", host_store_file, Privacy::host) {
  // A server says at once what is wrong. A command fails only over what it uses.
  if (serves_mcp) configuration_->require_sound();
  const Settings& settings = *configuration_->settings();
  if (!settings.permission_project_store.empty()) {
    project_store_.emplace(settings.permission_project_root, settings.permission_project_store);
  }
  state_.serves_mcp = serves_mcp;
}

std::shared_ptr<const Configuration> LivePolicy::configuration() const {
  const std::lock_guard lock(configuration_mutex_);
  return configuration_;
}

const GrantStore& LivePolicy::store(Keeper keeper) const {
  if (keeper == Keeper::host) return host_store_;
  if (project_store_) return *project_store_;
  throw Failure(
      ErrorCode::configuration_invalid, "No project store is configured.",
      "Set REA_PERMISSION_PROJECT_ROOT to the project's folder and REA_PERMISSION_PROJECT_STORE to "
      "a file for its grants, as the server has them. To grant to one live server, pass --server PID.");
}

Revocations LivePolicy::revocations(Keeper keeper) const {
  return keeper == Keeper::host ? Revocations(host_folder, Privacy::host)
                                : Revocations(configuration()->settings()->state_folder);
}

std::string LivePolicy::policy_file(Keeper keeper) const {
  return keeper == Keeper::host ? host_policy_file : configuration()->settings()->policy_file;
}

// Otherwise deleting the line that withholds the administrator grant would give back what was revoked.
void LivePolicy::keep_withheld(Capability capability, Keeper keeper) const {
  if (configuration()->auto_grant_in(file_of(keeper), capability) != false) return;
  const std::string id = configuration()->administrator_grant({capability}).id;
  static_cast<void>(revocations(keeper).set_revoked(RevocationEntry{id, policy_file(keeper)}.text(), true));
}

void LivePolicy::add_administrator_grants() {
  const Configuration& current = *state_.configuration;
  for (const Scope& ceiling : state_.rules.ceilings) {
    state_.rules.grants.push_back(current.administrator_grant(ceiling));
  }
  state_.revocations_problem.reset();
  for (const Keeper keeper : {Keeper::host, Keeper::user}) {
    std::optional<std::map<std::string, std::string>> revoked;
    try {
      revoked = revocations(keeper).read();
    } catch (const Failure& problem) {
      state_.revocations_problem = problem.error();
    }
    if (revoked && revoked->empty()) continue;
    for (Grant& grant : state_.rules.grants) {
      // A file that turns the grant on, or still withholds it, says what it means.
      const std::optional<bool> said = current.auto_grant_in(file_of(keeper), grant.scope.capability);
      const bool came_back = !said || (!*said && grant.recorded_state == GrantState::live);
      const auto holds_back = [&](const auto& record) {
        const RevocationEntry entry = RevocationEntry::parse(record.first);
        return entry.grant_id == grant.id &&
               (entry.policy_file.empty() || (came_back && entry.is_under(policy_file(keeper))));
      };
      if (!revoked || std::any_of(revoked->begin(), revoked->end(), holds_back)) {
        grant.recorded_state = GrantState::revoked;
        grant.is_held_by_host = grant.is_held_by_host || keeper == Keeper::host;
      }
    }
  }
}

void LivePolicy::add_other_grants() {
  const auto add = [&](const std::vector<Grant>& grants) {
    for (Grant grant : grants) {
      overrule_if_held(grant, state_.rules);
      state_.rules.grants.push_back(std::move(grant));
    }
  };
  state_.store_problem.reset();
  for (GrantStore* store : {&host_store_, project_store_ ? &*project_store_ : nullptr}) {
    try {
      if (store != nullptr) add(store->grants());
    } catch (const Failure& problem) {
      state_.store_problem = problem.error();
    }
  }
  forget_oldest_spent(connection_grants_, now());
  add(connection_grants_);
}

void LivePolicy::refresh() {
  if (std::optional<Configuration> next = configuration()->after_host_change()) {
    const std::lock_guard swapping(configuration_mutex_);
    configuration_ = std::make_shared<const Configuration>(std::move(*next));
  }
  state_.configuration = configuration();
  state_.rules = {.ceilings = state_.configuration->ceilings()};
  add_administrator_grants();
  add_other_grants();
}

PolicyState LivePolicy::state() {
  const std::lock_guard lock(mutex_);
  refresh();
  return state_;
}

void LivePolicy::note_control_socket(std::string server) {
  const std::lock_guard lock(mutex_);
  state_.server = std::move(server);
}

std::vector<Ruling> LivePolicy::admit(std::span<const Request> requests, const CallOrigin* origin) {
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
  for (const Ruling& ruling : all)
    audit_decision(ruling, refused == all.end() && unusable == all.end(), origin);
  if (refused != all.end()) {
    const std::vector<Request> askable = askable_among(all);
    throw Denial(denial_for(state_, *refused, askable, all), askable);
  }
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
  host_store_.forget();
  if (project_store_) project_store_->forget();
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

bool LivePolicy::is_audited() const {
  const std::shared_ptr<const Settings> settings = configuration()->settings();
  return settings->audit_journal || !settings->audit_log.empty();
}

void LivePolicy::audit(std::string_view event, Json fields, const CallOrigin* origin) const {
  const std::shared_ptr<const Settings> settings = configuration()->settings();
  fields.update({{"event", event},
                 {"time", iso_time(std::chrono::system_clock::now())},
                 {"pid", getpid()},
                 {"uid", geteuid()}});
  if (origin != nullptr) {
    fields.update({{"call", origin->number},
                   {"operation", origin->operation},
                   {"client", origin->client ? Json(*origin->client) : Json()}});
  }
  // First, so that an account cannot keep a record from the journal by breaking its own log.
  if (settings->audit_journal) send_to_journal(event, fields);
  if (!settings->audit_log.empty()) append_audit_record(settings->audit_log, fields);
}

void LivePolicy::audit_decision(const Ruling& ruling, bool call_proceeds, const CallOrigin* origin) const {
  if (!is_audited()) return;
  const Decision& decision = ruling.decision;
  audit("decision",
        {{"caller", state_.serves_mcp ? "mcp" : "cli"},
         {"operation_identity", ruling.request.identity},
         {"requested", to_json(ruling.request.scope)},
         {"allowed", decision.allowed()},
         {"reason", name_of(decision.verdict)},
         {"grant_id", decision.grant_id.empty() ? Json() : Json(decision.grant_id)},
         {"call_proceeds", call_proceeds}},
        origin);
}

}  // namespace rea
