#include "broker/operations/policy/administration.h"

#include <algorithm>

#include "ipc/json.h"
#include "policy/path_failure.h"
#include "policy/paths.h"
#include "policy/scope_json.h"

namespace rea::control {
namespace {

Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

// As the operations ask, so that an output which does not exist yet gets the answer that they would.
PathMode mode_for(Capability capability, bool says_write) {
  const bool may_be_new =
      says_write || writes(capability) || capability == Capability::investigation_workspace_read;
  return may_be_new ? PathMode::creatable : PathMode::existing;
}

Json explanation_of(const PolicyState& state, const Ruling& ruling) {
  const Decision& decision = ruling.decision;
  Json answer = {{"allowed", decision.allowed()},
                 {"reason", name_of(decision.verdict)},
                 {"requested", to_json(ruling.request.scope)},
                 {"ceiling", decision.ceiling ? to_json(*decision.ceiling) : Json()},
                 {"ceiling_set_by", state.configuration->origins(ruling.request.scope.capability)},
                 {"grants_tried", Json::array()}};
  for (const TriedGrant& tried : decision.tried) {
    answer["grants_tried"].push_back(to_json(tried.grant, tried.state));
    answer["grants_tried"].back()["covers"] = tried.covers;
  }
  if (!decision.allowed()) {
    answer["error"] = to_json(denial_for(state, ruling));
  } else if (ruling.path_problem) {
    answer["allowed"] = false;
    answer["reason"] = "path_unusable";
    answer["error"] = ruling.path_problem->message;
  } else {
    answer["grant_id"] = text_or_null(decision.grant_id);
  }
  return answer;
}

bool share_a_path(const Scope& left, const Scope& right) {
  return std::any_of(left.roots.begin(), left.roots.end(), [&](const std::string& one) {
    return std::any_of(right.roots.begin(), right.roots.end(), [&](const std::string& other) {
      return is_within(one, other) || is_within(other, one);
    });
  });
}

}  // namespace

Json problems_to_json(const std::vector<Error>& problems) {
  Json list = Json::array();
  for (const Error& problem : problems) list.push_back(problem.message + " " + problem.remedy);
  return list;
}

Json describe_policy(LivePolicy& policy) {
  const PolicyState state = policy.state();
  const Settings& settings = *state.configuration->settings();
  Json answer = {{"policy_file", text_or_null(settings.policy_file)},
                 {"project_store", text_or_null(settings.permission_project_store)},
                 {"audit_log", text_or_null(settings.audit_log)},
                 {"administrator_ceilings", Json::array()},
                 {"grants", Json::array()},
                 {"problems", problems_to_json(state.problems())}};
  for (const Scope& ceiling : state.configuration->ceilings(Configuration::Spelling::as_written)) {
    answer["administrator_ceilings"].push_back(to_json(ceiling));
    answer["ceilings_set_by"][name_of(ceiling.capability)] = state.configuration->origins(ceiling.capability);
  }
  for (const Grant& grant : state.rules.grants) {
    answer["grants"].push_back(to_json(grant, state_of(grant, state.rules, policy.now())));
  }
  return answer;
}

Json explain(LivePolicy& policy, const Json& question) {
  Request request{.scope = scope_from_json(question), .reveals_content = question.value("content", false)};
  request.mode = mode_for(request.scope.capability, question.value("write", false));
  PolicyState state = policy.state();
  // Only an MCP client is held to the rule on content, so that is who the question is about.
  if (request.reveals_content) state.serves_mcp = true;

  const std::vector<Ruling> rulings = rule_on(state, request, policy.now());
  const auto refused =
      std::find_if(rulings.begin(), rulings.end(), [](const Ruling& one) { return !one.decision.allowed(); });
  Json answer = explanation_of(state, refused == rulings.end() ? rulings.front() : *refused);
  answer["problems"] = problems_to_json(state.problems());
  return answer;
}

Json overlapping_grants(LivePolicy& policy, const Scope& scope) {
  const PolicyState state = policy.state();
  Json overlaps = Json::array();
  for (const Grant& grant : state.rules.grants) {
    if (grant.scope.capability != scope.capability) continue;
    if (state_of(grant, state.rules, policy.now()) != GrantState::live) continue;
    const bool whole = covers(grant.scope, scope);
    if (whole || share_a_path(grant.scope, scope))
      overlaps.push_back({{"grant_id", grant.id}, {"whole", whole}});
  }
  return overlaps;
}

Json revoke(LivePolicy& policy, const std::string& id) {
  const std::optional<Grant> grant = policy.revoke(id);
  if (!grant) return Json::object();
  return {{"scope", to_json(grant->scope)}, {"overlaps", overlapping_grants(policy, grant->scope)}};
}

}  // namespace rea::control
