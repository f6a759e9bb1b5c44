#include "workers/session/status/availability.h"

#include <algorithm>
#include <map>

#include "ipc/shared/json.h"
#include "workers/session/apple/apple_worker.h"
#include "workers/session/broker/broker.h"
#include "workers/session/catalog/lack_of_grant.h"
#include "workers/session/catalog/session.h"
#include "workers/session/code/provider.h"
#include "workers/session/packages/graph/inventory.h"
#include "workers/session/status/identity.h"

namespace rea {
namespace {

// What answers the tools of one surface.
struct Backing {
  Provider provider;
  std::vector<std::string> limitations;
  bool may_show_ui = false;
  bool may_write_filesystem = false;
};

std::optional<Backing> backing_of(Surface surface, const Session& session) {
  switch (surface) {
    case Surface::artifact_provider: return Backing{artifact_provider()};
    case Surface::native_provider: return Backing{apple::provider()};
    case Surface::official_proxy:
    case Surface::enhanced: {
      const auto target = session.target();
      const analysis::AnalysisProvider& engine =
          analysis::provider_for(session, target ? target->format : "");
      return Backing{engine.identity,
                     {engine.limitation},
                     engine.effects.may_show_ui,
                     engine.effects.may_write_filesystem};
    }
    case Surface::session: break;
  }
  return std::nullopt;
}

std::vector<const Operation*> tools_by_name() {
  std::vector<const Operation*> tools;
  for (const Operation& tool : catalog().operations) tools.push_back(&tool);
  std::sort(tools.begin(), tools.end(),
            [](const auto* left, const auto* right) { return left->name < right->name; });
  return tools;
}

std::optional<Unavailable> own_obstacle(const Operation& tool, const Session& session) {
  return tool.availability ? tool.availability(session) : std::nullopt;
}

std::optional<Unavailable> first_obstacle(const Operation& tool, const Session& session,
                                          const std::optional<Unavailable>& to_targets) {
  std::optional<Unavailable> obstacle = own_obstacle(tool, session);
  if (obstacle && obstacle->reason == "policy_disabled") return obstacle;
  if (tool.target != TargetUse::none && to_targets) return to_targets;
  if (tool.surface != Surface::session && tool.target != TargetUse::none && !session.target()) {
    return Unavailable{"target_required", "Pass `target`, or call open_binary."};
  }
  return obstacle;
}

const Field* field_ending(const Operation& tool, std::string_view suffix) {
  for (const Field& field : tool.input) {
    if (field.name.ends_with(suffix)) return &field;
  }
  return nullptr;
}

Json capability_of(const Operation& tool, const Backing& backing, const Session& session) {
  std::optional<Unavailable> obstacle = own_obstacle(tool, session);
  if (obstacle && obstacle->reason.starts_with("target_")) obstacle.reset();
  const char* pagination = field_ending(tool, "cursor")   ? "cursor"
                           : field_ending(tool, "offset") ? "offset"
                                                          : "none";
  const Field* limit = field_ending(tool, "limit");
  const bool writes_files = tool.surface == Surface::artifact_provider && !tool.annotations.read_only;

  Json capability{{"operation", tool.name},
                  {"available", !obstacle},
                  {"reason", obstacle ? Json(obstacle->remediation) : Json()},
                  {"input_contract_version", 1},
                  {"output_contract_version", 1},
                  {"pagination", pagination},
                  {"exhaustive", limit == nullptr && tool.surface != Surface::enhanced},
                  {"limitations", backing.limitations}};
  capability["effects"] = {{"mutates_artifact", false},  // annotations stay in the engine
                           {"launches_process", true},   // a confined worker
                           {"may_show_ui", backing.may_show_ui},
                           {"may_access_network", false},
                           {"may_write_filesystem", backing.may_write_filesystem || writes_files},
                           {"changes_permissions", false},
                           {"requires_root", false}};
  capability["limits"] = {
      {"max_results", limit != nullptr && limit->maximum ? Json(*limit->maximum) : Json()},
      {"max_payload_bytes", nullptr},
      {"timeout_ms", nullptr}};
  return capability;
}

}  // namespace

std::vector<Provider> providers_of(const Session& session) {
  std::map<std::string, Provider> by_id;
  for (const Operation& tool : catalog().operations) {
    if (const auto backing = backing_of(tool.surface, session))
      by_id.emplace(backing->provider.id, backing->provider);
  }
  // Whichever of them reads the open target, another target may need the others.
  for (const analysis::AnalysisProvider* engine :
       {&analysis::preferred_provider(session), &analysis::builtin_provider(), &analysis::code_provider()})
    by_id.emplace(engine->identity.id, engine->identity);
  std::vector<Provider> providers;
  for (const auto& [id, provider] : by_id) providers.push_back(provider);
  return providers;
}

Json capability_report(const Session& session) {
  Json report = Json::array();
  for (const Operation* tool : tools_by_name()) {
    const auto backing = backing_of(tool->surface, session);
    if (backing) report.push_back(capability_of(*tool, *backing, session));
  }
  return report;
}

Json availability_report(const Session& session) {
  const std::optional<Unavailable> to_targets = lack_of_grant(session, Capability::target_read);
  Json report = Json::array();
  for (const Operation* tool : tools_by_name()) {
    const std::optional<Unavailable> obstacle = first_obstacle(*tool, session, to_targets);
    report.push_back({{"name", tool->name},
                      {"surface", name_of(tool->surface)},
                      {"available", !obstacle},
                      {"reason", obstacle ? obstacle->reason : "available"},
                      {"remediation", obstacle ? Json(obstacle->remediation) : Json()},
                      {"annotations", annotations_json(tool->annotations)}});
  }
  return report;
}

}  // namespace rea
