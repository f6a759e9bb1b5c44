// The analysis family: its tools, commands and completers.

#include <map>

#include "ipc/shared/json.h"
#include "workers/session/code/families.h"
#include "workers/session/code/shapes.h"
#include "workers/session/json/json_view.h"

namespace rea::analysis {
namespace {

std::vector<Field> input_of(const Catalog& catalog, std::string_view tool) {
  return catalog.find_operation(tool)->input;
}

Outcome search(Call& call) {
  return call.invoke("search_" + call.arguments().text("kind"),
                     call.arguments().without("kind").without("snapshot").json());
}

// Bare addresses tell a person little, so for a terminal each comes with its procedure.
Outcome xrefs_command(Call& call) {
  Outcome outcome = call.invoke("xrefs", call.arguments().without("snapshot").json());
  if (call.front_end().format != "text") return outcome;
  const CodeBrowser browser(call, call.session().state<Workbench>()->choose(call));
  JsonWriter out;
  out.begin_object()
      .field("limitations", std::span(outcome.evidence->limitations))
      .key("sources")
      .begin_array();
  for (const std::string& source : JsonView(outcome.evidence->normalized_result).strings()) {
    const Address address = parse_address(source).value();
    write_containing_procedure(out, address, browser.locate(address));
  }
  return Outcome::of(out.end_array().end_object().finish());
}

// What goes to a compiler is a whole C file, or nothing.
Outcome decompile_command(Call& call) {
  const Arguments arguments = call.arguments().without("snapshot");
  if (call.front_end().format != "c") return call.invoke("procedure_pseudo_code", arguments.json());
  Outcome outcome =
      call.invoke("procedure_pseudo_code",
                  arguments.without("offset").without("limit").with("form", "compilable").json());
  const JsonView failure = JsonView(outcome.evidence->raw_result)["failure"];
  if (failure.is_null() && JsonView(outcome.evidence->normalized_result).is_string()) return outcome;
  throw Failure(ErrorCode::execution_failure,
                "The function could not be decompiled. " +
                    failure.optional_string().value_or("Its code is not in this file."),
                "Leave out --format c to see what there is of it.");
}

void add_commands(Catalog& catalog) {
  const auto add = [&](std::string name, std::string summary, std::string tool,
                       std::vector<std::string> positionals) {
    catalog.commands.push_back({.name = std::move(name),
                                .summary = std::move(summary),
                                .operation = std::move(tool),
                                .positionals = std::move(positionals),
                                .takes_snapshot = true});
  };
  add("analyze", "Summarize a native program.", "binary_overview", {"target"});
  catalog.commands.back().aliases = {"inspect"};
  add("imports", "List what a program takes from other libraries.", "list_imports", {"target"});
  add("exports", "List what a program offers to others.", "list_exports", {"target"});

  std::vector<Field> search_input = input_of(catalog, "search_strings");
  search_input.push_back(
      Field::choice("kind", {"strings", "procedures"}, "What to search.").or_default("strings"));
  catalog.commands.push_back({.name = "search",
                              .summary = "Find strings or procedures in a program.",
                              .positionals = {"target", "pattern"},
                              .target = TargetUse::examines,
                              .input = std::move(search_input),
                              .takes_snapshot = true,
                              .handler = search});
  add("trace", "Go from a word to the functions that use it.", "trace_feature", {"target", "query"});

  std::vector<Field> xrefs_input = input_of(catalog, "xrefs");
  xrefs_input.front() = address_field();
  catalog.commands.push_back({.name = "xrefs",
                              .summary = "List what refers to an address, symbol or import.",
                              .positionals = {"target", "address"},
                              .target = TargetUse::examines,
                              .input = std::move(xrefs_input),
                              .takes_snapshot = true,
                              .handler = xrefs_command});
  add("function", "Show a function's callers, callees, strings and code.", "analyze_function",
      {"target", "procedure"});

  std::vector<Field> decompile_input = input_of(catalog, "procedure_pseudo_code");
  std::erase_if(decompile_input, [](const Field& field) { return field.name == "form"; });
  catalog.commands.push_back(
      {.name = "decompile",
       .summary = "Show a function's pseudocode, or with --format c a file that compiles.",
       .positionals = {"target", "procedure"},
       .target = TargetUse::examines,
       .input = std::move(decompile_input),
       .takes_snapshot = true,
       .handler = decompile_command});
}

// Completion offers what calls have already opened; it never reads a target by itself.
template <class Offer>
Completer from_latest_binary(Offer offer) {
  return [offer](Session& session) -> std::vector<std::string> {
    const auto binary = session.state<Workbench>()->latest();
    if (!binary) return {};
    const std::unique_lock turn(binary->mutex, std::try_to_lock);
    if (!turn || !binary->last_document) return {};
    Cancellation never("completion");
    const Call call(session, "completion", Arguments(), never, {});
    try {
      return offer(*binary->engine, EngineRequest{call, *binary->last_document});
    } catch (const Failure&) {
      return {};
    }
  };
}

std::vector<std::string> document_names(Engine& engine, const EngineRequest& request) {
  std::vector<std::string> names;
  for (const Document& document : engine.documents(request.call)) names.push_back(document.name);
  return names;
}

std::vector<std::string> procedure_names(Engine& engine, const EngineRequest& request) {
  constexpr std::uint32_t most = 50000;
  std::vector<std::string> values;
  std::map<std::string, unsigned> uses;
  for (Item& procedure : engine.list(request, {.listing = Listing::procedures, .limit = most}).items) {
    values.push_back(address_text(procedure.address));
    ++uses[std::move(procedure.text)];
  }
  for (const auto& [name, count] : uses) {
    if (count == 1) values.push_back(name);
  }
  return values;
}

}  // namespace
}  // namespace rea::analysis

namespace rea {

void add_analysis(Catalog& catalog) {
  analysis::add_overview(catalog);
  analysis::add_tracing_tools(catalog);
  analysis::add_dossier(catalog);
  analysis::add_code_tools(catalog);
  analysis::add_listing_tools(catalog);
  analysis::add_procedure_tools(catalog);
  analysis::add_navigation_tools(catalog);
  analysis::add_annotation_tools(catalog);
  analysis::add_apple_type_tools(catalog);
  analysis::add_commands(catalog);
  catalog.completers["document"] = analysis::from_latest_binary(analysis::document_names);
  catalog.completers["procedure"] = analysis::from_latest_binary(analysis::procedure_names);
}

}  // namespace rea
