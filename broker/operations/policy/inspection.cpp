#include <fmt/core.h>

#include "broker/operations/policy/actions.h"
#include "broker/operations/policy/administration.h"
#include "ipc/json.h"
#include "policy/audit_log.h"
#include "policy/scope_json.h"

namespace rea::control {
namespace {

// A line that is not a record is still shown, as text: hiding it would help whoever put it there.
Json record_from(const std::string& line) {
  try {
    if (Json record = parse_json(line); record.is_object()) return record;
  } catch (const JsonSyntaxError&) {
    // Shown below.
  }
  return {{"unreadable", line}};
}

}  // namespace

Outcome show_status(const Invocation& invocation) {
  invocation.policy.configuration()->require_sound();
  Json answer = describe_policy(invocation.policy);
  answer["reload"] = "SIGHUP";
  answer["restart_required"] = false;
  answer["servers"] = invocation.ask_servers({{"action", "status"}});
  return outcome_of(answer);
}

Outcome list_grants(const Invocation& invocation) {
  const GrantStore& store = invocation.policy.store();
  const PolicyState state = invocation.policy.state();
  state.configuration->require_policy_file();
  Json grants = Json::array();
  for (const StoredGrant& stored : store.parse(store.read_text())) {
    grants.push_back(to_json(stored));
    grants.back()["state"] = name_of(state_of(store.resolve(stored), state.rules, invocation.policy.now()));
  }
  return outcome_of({{"grants", grants}});
}

Outcome explain_request(const Invocation& invocation) {
  Json question = to_json(scope_from_flags(invocation));
  question["write"] = invocation.arguments.flag("write");
  question["content"] = invocation.arguments.flag("content");
  if (!invocation.server) return outcome_of(explain(invocation.policy, question));

  question["action"] = "explain";
  Json answer = invocation.ask_servers(question).front();
  if (answer.contains("failure")) {
    answer["error"] =
        fmt::format("Server {} could not say. {}", *invocation.server, answer.value("failure", ""));
  }
  return outcome_of(answer);
}

Outcome show_audit(const Invocation& invocation) {
  const std::string log = invocation.policy.configuration()->settings()->audit_log;
  if (log.empty()) {
    throw Failure(ErrorCode::configuration_invalid, "No audit log is configured.",
                  "Set REA_AUDIT_LOG to the file, as the server has it.");
  }
  const bool verifies = invocation.arguments.flag("verify");
  const std::size_t by_default = verifies ? 0 : 20;
  const AuditReading reading = read_audit_log(
      log, invocation.arguments.has("limit") ? invocation.arguments.count("limit") : by_default);

  Json answer = {{"audit_log", log}, {"total", reading.lines}, {"records", Json::array()}};
  for (const std::string& line : reading.last_lines) answer["records"].push_back(record_from(line));
  if (!verifies) return outcome_of(answer);

  answer["verified"] = !reading.fault;
  if (reading.fault) {
    answer["line"] = reading.fault->line;
    answer["error"] =
        fmt::format("The audit log fails at line {}: {}.", reading.fault->line, reading.fault->problem);
  } else {
    answer["last_hash"] = reading.last_hash;
  }
  return outcome_of(answer);
}

}  // namespace rea::control
