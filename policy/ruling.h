#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ipc/error.h"
#include "policy/configuration.h"
#include "policy/evaluator.h"

// One request held against the policy and the file system. A live call and `rea policy explain`
// both come through rule_on(), so they cannot disagree.
namespace rea {

// Everything that a decision depends on, at one moment.
struct PolicyState {
  std::shared_ptr<const Configuration> configuration;
  bool serves_mcp = false;
  std::string server;  // what `rea policy --server` takes to reach this process; empty without a socket
  Rules rules;
  std::optional<Error> store_problem;
  std::optional<Error> revocations_problem;

  [[nodiscard]] std::vector<Error> problems() const;
};

struct Ruling {
  Request request;  // with canonical paths
  Decision decision;
  std::vector<std::string> named_by_link;
  std::optional<Error> path_problem;  // reported only if the request is allowed

  // Inside the ceiling, and the administrator has not taken the capability away.
  [[nodiscard]] bool is_askable() const;
};

// The ruling on `request`, followed by those on what it implies. Consumes nothing.
std::vector<Ruling> rule_on(const PolicyState& state, const Request& request, Instant now);

// Refuses an extraction, among the rulings of one call, whose target holds one of REA's own files:
// the copy would be an ordinary file, open to any tool.
void protect_from_copying(const PolicyState& state, std::vector<Ruling>& call);

// The permission_required for a refused ruling, with the exact change that would allow it. A
// command that it gives also covers `askable`, the call's other requests that lack a grant.
Error denial_for(const PolicyState& state, const Ruling& ruling, std::span<const Request> askable = {},
                 std::span<const Ruling> call = {});

// Gives `error` the remedy, and the restart status, for turning on a flag that is off.
void advise_turning_on(Error& error, const PolicyState& state, std::string_view variable);

}  // namespace rea
