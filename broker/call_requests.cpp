// The requests that open and close a session, a call and its permits.

#include <csignal>

#include "broker/requests.h"
#include "ipc/broker_wire.h"
#include "ipc/shared/json.h"
#include "ipc/shared/text.h"
#include "ipc/wire.h"
#include "policy/live_policy.h"
#include "policy/paths.h"

namespace rea::broker {
namespace {

// For names that the session makes up and an administrator reads.
std::string label(capnp::Text::Reader text) {
  constexpr std::size_t longest = 200;
  return to_valid_utf8(utf8_prefix(view(text), longest));
}

control::Activity activity_of(const State& state) {
  control::Activity activity;
  for (const auto& call : state.handles.all<HeldCall>()) {
    if (!call->is_nested) activity.calls.emplace_back(call->origin.operation, call->started_at);
  }
  for (const auto& worker : state.handles.all<HeldWorker>()) {
    if (!worker->process->was_killed()) activity.workers.emplace_back(worker->kind, worker->process->pid());
  }
  return activity;
}

void audit_outcome(const State& state, const CallOrigin& origin, std::string_view outcome,
                   const std::string& evidence_id) {
  const LivePolicy& policy = state.authority->policy();
  if (!policy.is_audited()) return;
  policy.audit("outcome",
               {{"outcome", outcome}, {"evidence_id", evidence_id.empty() ? Json() : Json(evidence_id)}},
               &origin);
}

void describe_permit(const State& state, const Permit& permit, std::uint32_t index,
                     wire::BrokerReply::Permit::Builder out) {
  out.setIndex(index);
  to_wire(permit.scope(), out.initScope());
  if (permit.scope().capability != Capability::process_capture) return;
  std::vector<std::string> names = permit.scope().environment_names;
  std::erase_if(names, [&](const std::string& name) { return state.variable(name) == nullptr; });
  auto name = names.begin();
  for (auto variable : out.initEnvironment(names.size())) {
    variable.setName(*name);
    variable.setValue(state.variable(*name++));
  }
}

std::vector<Permit> decide(State& state, std::vector<Request> requests, const CallOrigin& origin) {
  try {
    if (state.serves_mcp) return state.authority->authorize(requests, &origin);
    state.command_scopes.admit(requests);
    std::vector<Permit> permits = state.authority->authorize(requests, &origin);
    // A link may have been swapped in since the paths were first resolved.
    for (const Permit& permit : permits) state.command_scopes.admit(permit.scope());
    return permits;
  } catch (const Failure& failure) {
    try {
      audit_outcome(state, origin, name_of(failure.error().code), {});
    } catch (const Failure&) {
      // The first cause is the one to report.
    }
    throw;
  }
}

}  // namespace

Permit Exchange::permit(wire::PermitId::Reader id) const {
  const auto call = state.handles.get<HeldCall>(id.getCall());
  const std::lock_guard lock(call->mutex);
  KJ_REQUIRE(id.getIndex() < call->permits.size(), "a permit that the call does not have");
  const Permit& found = call->permits[id.getIndex()];
  // A capture may have no root, and Permit::path refuses to name one then.
  const bool is_capture = found.scope().capability == Capability::process_capture;
  KJ_REQUIRE(id.getRoot() < found.scope().roots.size() || (is_capture && id.getRoot() == 0),
             "a root that the permit does not have");
  return found;
}

// The session says this before it has read any input, and cannot say it again.
void begin_session(Exchange& exchange) {
  State& state = exchange.state;
  state.serves_mcp = exchange.request.getBegin().getServesMcp();
  state.authority.emplace(state.environment,
                          state.serves_mcp ? Authority::Caller::mcp_client : Authority::Caller::terminal);
  if (state.serves_mcp) {
    state.control.emplace(
        state.authority->policy(), state.reload_bell, [&state] { return activity_of(state); },
        [&state] { state.signal_session(SIGHUP); });
  }
  state.is_ready = true;
}

void authorize(Exchange& exchange) {
  State& state = exchange.state;
  const auto asked = exchange.request.getAuthorize();
  std::vector<Request> requests = from_wire(asked.getRequests());
  if (asked.getOnlyReserves()) return state.serves_mcp ? void() : state.command_scopes.reserve(requests);

  const auto call = std::make_shared<HeldCall>();
  call->origin = {.number = ++state.calls_made, .operation = label(asked.getOperation())};
  if (asked.hasClient()) call->origin.client = label(asked.getClient());
  call->is_nested = asked.getIsNested();
  call->permits = decide(state, std::move(requests), call->origin);
  auto permits = exchange.reply.initPermits(call->permits.size());
  for (unsigned index = 0; index < permits.size(); ++index)
    describe_permit(state, call->permits[index], index, permits[index]);
  exchange.reply.setHandle(state.handles.add(call));
}

// The user's answer reaches us only through the client and the session. Either can make one up, so it
// grants nothing that the administrator has not left to the user.
void record_consent(Exchange& exchange) {
  const auto consent = exchange.request.getConsent();
  if (consent.getIsRenounced()) exchange.state.takes_consent = false;
  if (!exchange.state.takes_consent) return;
  for (const Request& request : from_wire(consent.getRequests()))
    exchange.state.authority->policy().grant_on_connection(
        request, consent.getIsForSession() ? Lifetime::session : Lifetime::once);
}

void narrow(Exchange& exchange) {
  constexpr std::size_t most_permits = 256;
  const auto asked = exchange.request.getNarrow();
  const Permit outer = exchange.permit(asked.getPermit());
  KJ_REQUIRE(outer.scope().capability == Capability::target_read, "narrowing what is no target");
  const std::optional<Permit> inner =
      exchange.state.authority->narrow(outer, resolve_path(view(asked.getPath())).path);
  if (!inner) return;
  const auto call = exchange.state.handles.get<HeldCall>(asked.getPermit().getCall());
  const std::lock_guard lock(call->mutex);
  KJ_REQUIRE(call->permits.size() < most_permits, "too many permits for one call");
  describe_permit(exchange.state, *inner, call->permits.size(), exchange.reply.initPermits(1)[0]);
  call->permits.push_back(*inner);
}

void publish(Exchange& exchange) {
  const auto asked = exchange.request.getPublish();
  Registry& registry = exchange.state.registry;
  if (!asked.isPiece()) return exchange.to_send.push_back(registry.start_afresh());
  const auto piece = asked.getPiece();
  exchange.reply.setNumber(
      registry.add(view(piece.getId()), piece.getSize(), piece.getOffset(), view(piece.getBytes())));
}

void release(Exchange& exchange) {
  const auto asked = exchange.request.getRelease();
  const std::shared_ptr<Held> held = exchange.state.handles.take(asked.getHandle());
  const std::lock_guard lock(held->mutex);
  exchange.reply.setFlag(true);
  if (auto* folder = dynamic_cast<HeldFolder*>(held.get())) {
    folder->is_released = true;
    if (!asked.getKeeps()) exchange.reply.setFlag(folder->tree.remove());
  } else if (const auto* call = dynamic_cast<HeldCall*>(held.get());
             call != nullptr && (!call->permits.empty() || asked.hasEvidenceId())) {
    audit_outcome(exchange.state, call->origin, label(asked.getOutcome()), label(asked.getEvidenceId()));
  }
}

}  // namespace rea::broker
