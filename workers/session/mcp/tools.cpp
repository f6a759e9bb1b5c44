#include <fmt/core.h>

#include <chrono>

#include "ipc/shared/json.h"
#include "ipc/shared/log.h"
#include "ipc/shared/text.h"
#include "workers/session/broker/broker.h"
#include "workers/session/catalog/dispatcher.h"
#include "workers/session/catalog/session.h"
#include "workers/session/mcp/elicitation.h"
#include "workers/session/mcp/exchange.h"
#include "workers/session/status/tool_contract.h"

namespace rea::mcp {
namespace {

void write_tool(JsonWriter& out, const Operation& tool, Revision revision) {
  out.begin_object();
  if (revision >= with_annotations) {
    const Annotations& hints = tool.annotations;
    out.key("annotations").begin_object();
    out.field("destructiveHint", hints.destructive).field("idempotentHint", hints.idempotent);
    out.field("openWorldHint", hints.open_world).field("readOnlyHint", hints.read_only).end_object();
  }
  out.field("description", tool.description).field("inputSchema", tool_input_schema(tool));
  out.field("name", tool.name);
  if (revision >= with_structure) out.field("outputSchema", tool_output_schema(tool));
  out.end_object();
}

const Operation& tool_named(const std::string& name) {
  if (const Operation* tool = find_operation(name)) return *tool;
  std::vector<std::string> names;
  for (const Operation& tool : catalog().operations) names.push_back(tool.name);
  const auto meant = near_miss(name, names);
  throw RpcError{RpcCode::invalid_params,
                 fmt::format("There is no tool {}. {}", quote(name),
                             meant ? "Did you mean " + *meant + "?" : "See tools/list.")};
}

// A tool's answer before it is fitted to a revision. Text and structure each carry all of it,
// because clients differ in which they show to the model.
struct Answer {
  std::string text;
  CanonicalJson structure;
  std::vector<ResourceLink> links;
  std::vector<std::string> notes;
  bool is_error = false;
};

Result result_of(const Answer& answer, Revision revision) {
  JsonWriter out;
  out.begin_object().key("content").begin_array();
  out.begin_object().field("text", answer.text).field("type", "text").end_object();
  for (const ResourceLink& link : answer.links) {
    out.begin_object().field("description", link.description).field("mimeType", "application/json");
    out.field("name", link.name).field("type", "resource_link").field("uri", link.uri).end_object();
  }
  for (const std::string& note : answer.notes) {
    out.begin_object().field("text", note).field("type", "text").end_object();
  }
  out.end_array();
  if (answer.is_error) out.field("isError", true);
  if (revision >= with_structure) out.field("structuredContent", answer.structure);
  return {.body = out.end_object().finish()};
}

CanonicalJson wrapped(std::string_view key, const CanonicalJson& value) {
  return JsonWriter().begin_object().field(key, value).end_object().finish();
}

Result failure_result(const Error& error, Revision revision) {
  return result_of({.text = error.message + "\n" + error.remedy,
                    .structure = wrapped("error", CanonicalJson(to_json(error))),
                    .is_error = true},
                   revision);
}

Failure too_large(const Outcome& outcome) {
  Failure failure(ErrorCode::truncated, "The answer is too large for one MCP message, which may be 10 MiB.",
                  outcome.evidence ? fmt::format("It is kept as {}: page through it with read_evidence.",
                                                 outcome.evidence->id)
                                   : "Ask for a smaller page, or give a path to write it to.");
  if (outcome.evidence) failure = std::move(failure).with("evidence_id", outcome.evidence->id);
  return std::move(failure)
      .with("limit", "bytes")
      .with("maximum", static_cast<std::int64_t>(max_result_bytes))
      .with("truncated", true);
}

std::vector<ResourceLink> links_of(const Outcome& outcome) {
  std::vector<ResourceLink> links;
  if (const EvidencePtr& record = outcome.evidence) {
    links.push_back({"rea://evidence/" + record->id, record->id, "Evidence from " + record->operation});
  }
  links.insert(links.end(), outcome.links.begin(), outcome.links.end());
  return links;
}

Result success_result(const Operation& tool, const Outcome& outcome, const Exchange& exchange,
                      bool has_links) {
  const CanonicalJson value = outcome.summary    ? *outcome.summary
                              : outcome.evidence ? outcome.evidence->json()
                                                 : outcome.value;
  if (value.text().size() > max_result_bytes) throw too_large(outcome);
  Answer answer{.text = value.text() == "null" ? "OK" : value.text(),
                .structure = wraps_result(tool) ? wrapped("result", value) : value,
                .links = has_links ? links_of(outcome) : std::vector<ResourceLink>(),
                .notes = outcome.notes};
  if (outcome.page) {
    answer.structure =
        JsonWriter().begin_object().field("page", *outcome.page).field("result", value).end_object().finish();
    answer.notes.push_back("This is a part of the list: " + outcome.page->text());
  }
  Result result = result_of(answer, exchange.revision);
  if (result.body.text().size() > max_result_bytes) throw too_large(outcome);
  return result;
}

}  // namespace

Result list_tools(const Exchange& exchange) {
  const bool core_only = exchange.session.broker().settings().mcp_toolset == McpToolset::core;
  JsonWriter out;
  out.begin_object().key("tools").begin_array();
  for (const Operation& tool : catalog().operations) {
    if (tool.in_core_toolset || !core_only) write_tool(out, tool, exchange.revision);
  }
  // Private, because a setting chooses the toolset and a reload may change it.
  return {.body = out.end_array().end_object().finish(), .cache_scope = "private"};
}

Result call_tool(const Exchange& exchange) {
  const Operation& tool = tool_named(text_param(exchange.params, "name"));
  const Json& arguments = object_param(exchange.params, "arguments");
  const Dispatcher dispatcher(
      exchange.session, exchange.cancellation,
      {.progress = exchange.progress, .client = exchange.client, .wants_short_answers = true});
  const SessionSettings settings = exchange.session.broker().settings();
  const auto started = std::chrono::steady_clock::now();
  const auto log_call = [&](LogLevel level, std::string_view outcome) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;
    log(settings.log_level, level, "tool_call",
        {{"tool", tool.name}, {"outcome", outcome}, {"duration", fmt::format("{:.3f}s", elapsed.count())}});
  };
  try {
    const Outcome outcome = run_with_consent(exchange, [&] { return dispatcher.run(tool, arguments); });
    Result result = success_result(tool, outcome, exchange,
                                   exchange.revision >= with_structure && settings.mcp_resource_links);
    log_call(LogLevel::info, "ok");
    return result;
  } catch (const InputRequired& question) {
    return question.result;
  } catch (const Failure& failure) {
    log_call(LogLevel::warn, name_of(failure.error().code));
    return failure_result(failure.error(), exchange.revision);
  }
}

}  // namespace rea::mcp
