// The derived tools that work on function dossiers.

#include <fmt/core.h>

#include <deque>
#include <set>

#include "ipc/shared/json.h"
#include "ipc/shared/text.h"
#include "workers/session/catalog/fitting.h"
#include "workers/session/catalog/session.h"
#include "workers/session/catalog/summary.h"
#include "workers/session/conclusions/call_path.h"
#include "workers/session/conclusions/derive.h"
#include "workers/session/conclusions/function_comparison.h"
#include "workers/session/evidence/derived.h"
#include "workers/session/evidence/ledger.h"

namespace rea {
namespace {

std::optional<OpenQuestion> function_question(const JsonView& result) {
  const JsonView status = result["status"];
  if (status.is("unchanged")) return std::nullopt;
  return OpenQuestion{
      .question = fmt::format("What follows from a function comparison whose status is {}?", status.string()),
      .domain = "function-comparison",
      .details = {
          .severity = status.is("changed") ? "medium" : "high",
          .required_authority = EvidenceAuthority::shipped_artifact,
          .recommended_probes = {{"analyze_function", "Get both dossiers whole, with their assembly."}}}};
}

Outcome compare_two(Call& call) {
  const auto compute = [&](Page page) {
    const FunctionDossier left = read_dossier(unshorten(call, records_in(call, "left")));
    const FunctionDossier right = read_dossier(unshorten(call, records_in(call, "right")));
    EvidencePtr comparison = compare_functions(left, right, page);
    link_closure(comparison->evidence_links, finder(call));
    return comparison;
  };
  return derive(call, compute, function_question);
}

std::optional<OpenQuestion> path_question(const JsonView& result) {
  if (!is_undecided(result["status"])) return std::nullopt;
  return OpenQuestion{
      .question =
          fmt::format("Which calls lead from {} to {}?", result["start"].string(), result["goal"].string()),
      .domain = "call-path",
      .details = {.severity = "high",
                  .required_authority = EvidenceAuthority::shipped_artifact,
                  .required_confidence = Confidence::derived,
                  .recommended_probes = {{"analyze_function", "Get the dossiers that the search lacked."}}}};
}

Failure bad_argument(const std::string& field, std::string_view predicate, std::string remedy) {
  return Failure(ErrorCode::invalid_request, fmt::format("Argument {} {}.", field, predicate),
                 std::move(remedy))
      .with("field", field);
}

// One end of a path, by address or else by name.
struct Endpoint {
  Endpoint(const Call& call, const char* field_name) : field(field_name) {
    const Arguments given = call.arguments().object(field);
    if (given.has("address") == given.has("name"))
      throw bad_argument(field, "needs `address` or `name`", "Give one of the two.");
    text = given.text(given.has("name") ? "name" : "address");
    if (given.has("name")) return;
    address = parse_hex_address(text);
    if (!address)
      throw bad_argument(field + ".address", "is not a hex address", "Write it as 0x401000, or give `name`.");
  }

  // The addresses of the functions of this name that the dossiers are about or call.
  [[nodiscard]] std::set<std::uint64_t> candidates(const std::vector<FunctionDossier>& functions) const {
    if (address) return {*address};
    std::set<std::uint64_t> found;
    for (const FunctionDossier& function : functions) {
      if (function.name == text) found.insert(function.address);
      for (const JsonView& callee : function.callees.items) {
        if (callee["name"].is(text)) found.insert(parse_hex_address(callee["address"].string()).value_or(0));
      }
    }
    return found;
  }

  [[nodiscard]] std::uint64_t resolve(const std::vector<FunctionDossier>& functions) const {
    const std::set<std::uint64_t> found = candidates(functions);
    if (found.size() == 1) return *found.begin();
    throw bad_argument(field,
                       fmt::format("names {}, which {} of the known functions are called", quote(text),
                                   found.empty() ? "none" : "several"),
                       "Give its `address`.");
  }

  std::string field;
  std::string text;
  std::optional<std::uint64_t> address;
};

// Decided once for the whole search, so that a grant for one call is enough and a revocation cannot cut it
// short.
std::vector<Request> path_scopes(const Arguments& arguments, const Session& session) {
  std::optional<std::string> path = arguments.optional_text("target");
  if (const auto open = session.target(); open && !path) path = open->path;
  if (!path || arguments.has("functions")) return {};
  return {{.scope = {.capability = Capability::target_read, .roots = {*path}},
           .identity = "build_call_path:target:" + *path}};
}

FunctionDossier fetch(const Call& call, const std::string& procedure) {
  Json arguments{{"procedure", procedure}, {"limit", 500}, {"include_pseudocode", false}};
  if (call.arguments().has("document")) arguments["document"] = call.arguments().text("document");
  return read_dossier({call.preview("analyze_function", arguments)});
}

// Breadth first, so that a budget that runs out costs the longest paths. Whatever is not fetched
// shows up in the result as a gap.
std::vector<FunctionDossier> fetch_reachable(const Call& call, const Endpoint& start, const Endpoint& goal) {
  std::vector<FunctionDossier> functions{fetch(call, start.text)};
  std::optional<FunctionDossier> named_goal;
  if (!goal.address) named_goal = fetch(call, goal.text);
  const std::uint64_t goal_address = named_goal ? named_goal->address : goal.address.value_or(0);
  std::set<std::uint64_t> seen{functions.front().address, goal_address};
  std::deque<std::pair<std::uint64_t, std::size_t>> queue;
  std::size_t edges = 0;
  const auto enqueue_callees = [&](std::size_t depth) {
    edges += functions.back().callees.items.size();
    for (const JsonView& callee : functions.back().callees.items) {
      const std::uint64_t address = parse_hex_address(callee["address"].string()).value_or(0);
      if (depth <= call.arguments().count("max_depth") && seen.insert(address).second)
        queue.emplace_back(address, depth);
    }
  };
  // Room is kept for one more full page of callees, and for the goal's.
  const auto has_room = [&] {
    return functions.size() + 1 < max_path_functions && edges + 1000 <= max_path_edges;
  };
  for (enqueue_callees(1); !queue.empty() && has_room(); queue.pop_front()) {
    try {
      functions.push_back(fetch(call, hex_address(queue.front().first)));
      enqueue_callees(queue.front().second + 1);
    } catch (const Failure& failure) {
      if (failure.error().code != ErrorCode::invalid_request) throw;  // else it has no body here
    }
  }
  if (named_goal && goal_address != functions.front().address) functions.push_back(std::move(*named_goal));
  return functions;
}

std::vector<FunctionDossier> given_dossiers(const Call& call) {
  const CanonicalJson given(call.arguments().json("functions"));
  std::vector<FunctionDossier> functions;
  for (const JsonView& pages : JsonView(given).elements()) {
    functions.push_back(
        read_dossier(unshorten(call, call.session().ledger().resolve_all(pages, "functions"))));
  }
  return functions;
}

Outcome find_paths(Call& call) {
  const Arguments& arguments = call.arguments();
  const Endpoint start(call, "start");
  const Endpoint goal(call, "goal");
  std::vector<EvidencePtr> pages;
  const auto compute = [&](Page page) {
    const auto functions =
        arguments.has("functions") ? given_dossiers(call) : fetch_reachable(call, start, goal);
    const CallPathQuery query{
        .start = arguments.has("functions") ? start.resolve(functions) : functions.front().address,
        .goal = goal.resolve(functions),
        .max_depth = arguments.count("max_depth"),
        .max_paths = arguments.count("max_paths"),
        .page = page};
    for (const FunctionDossier& function : functions)
      pages.insert(pages.end(), function.pages.begin(), function.pages.end());
    return build_call_path(functions, query,
                           [held = Bundle::of(pages), stored = finder(call)](std::string_view id) {
                             const EvidencePtr record = held.find(id);
                             return record ? record : stored(id);
                           });
  };
  return derive(call, compute, path_question, pages);
}

}  // namespace

void add_function_derivations(Catalog& catalog) {
  catalog.operations.push_back(
      {.name = "compare_functions",
       .description =
           "Compare two functions in eight dimensions: identity, pseudocode, assembly, comments, calls, "
           "references, strings_names, cfg. Run analyze_function with include_assembly on each first. "
           "Cite the result in find_changed_behavior or verify_reconstruction.",
       .input = derived_input(
           {Field::evidence("left", "An analyze_function id, or a list of its pages.").required(),
            Field::evidence("right", "Likewise.").required()}),
       .summarize = abridge_result,
       .handler = compare_two});
  const auto endpoint = [](const char* name) {
    return Field::object(name, {Field::text("address"), Field::text("name")}, "Its hex address or its name.")
        .required();
  };
  catalog.operations.push_back(
      {.name = "build_call_path",
       .description =
           "Find the chains of calls from one function to another, shortest first. Without `functions` it "
           "analyzes the target as needed. `unknown` means that the search had gaps; `not_found`, none.",
       .input = derived_input(
           {endpoint("start"), endpoint("goal"),
            Field::list("functions", Field::evidence("function"), "analyze_function ids to search instead.")
                .between(1, max_path_functions),
            Field::text("target", "Default: the open one."),
            Field::text("document", "As for analyze_function."),
            Field::integer("max_depth", "Most calls in a path.").between(0, 32).or_default(8),
            Field::integer("max_paths", "Most paths to find.").between(1, 100).or_default(10)}),
       .summarize = abridge_result,
       .scopes = path_scopes,
       .handler = find_paths});
}

}  // namespace rea
