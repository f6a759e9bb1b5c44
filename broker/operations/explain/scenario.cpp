#include "broker/operations/explain/scenario.h"

#include <fmt/core.h>

#include "broker/compare/capture_comparison.h"
#include "broker/compare/capture_steps.h"
#include "broker/compare/explain/answer.h"
#include "broker/compare/explain/quoting.h"
#include "broker/operations/capture/documents.h"
#include "broker/operations/explain/content_worker.h"
#include "broker/operations/session.h"
#include "ipc/json.h"
#include "ipc/text.h"

namespace rea::explain {
namespace {

constexpr std::string_view placeholder = "{package}";
constexpr std::size_t excerpt_bytes = 1500;

// In the order of capture::dimension_names.
constexpr std::array<std::string_view, capture::dimension_names.size()> reasons{
    "The two versions printed different output.",
    "Input reached the two versions differently.",
    "The two versions ended differently.",
    "The two versions left different files, or tried different paths.",
    "The two versions used the network differently.",
    "The two versions started different programs.",
    "The two versions called the shimmed commands differently.",
};

std::string replaced(std::string text, std::string_view before, std::string_view after) {
  for (std::size_t at = text.find(before); at != text.npos; at = text.find(before, at + after.size())) {
    text.replace(at, before.size(), after);
  }
  return text;
}

// Only these three may differ between captures that are to be compared.
CanonicalJson for_version(const JsonView& scenario, const std::string& path) {
  const std::string quoted = JsonWriter().value(path).finish().text();
  JsonWriter out;
  out.begin_object();
  for (const JsonView& member : scenario.members()) {
    const std::string key = member.key();
    const bool may_vary = key == "executable" || key == "arguments" || key == "environment";
    const std::string text(member.text());
    out.field(key, CanonicalJson::adopt(
                       may_vary ? replaced(text, placeholder, quoted.substr(1, quoted.size() - 2)) : text));
  }
  return out.end_object().finish();
}

std::string line_for(const JsonView& step, std::size_t dimension) {
  if (dimension == capture::terminal) {
    std::string text = step["data"].optional_string().value_or("");
    while (text.ends_with('\n') || text.ends_with('\r')) text.pop_back();
    return text;
  }
  if (step["event"].is("exec")) {
    std::string text = "ran";
    for (const std::string& argument : step.at("arguments").strings()) text += " " + argument;
    return text;
  }
  if (const JsonView file = step["file"]; file.is_object()) {
    return fmt::format("{}: {}, mode {:o}, {} bytes, sha256 {:.12}", step.at("checkpoint").string(),
                       file.at("path").string(), file.at("mode").count(), file.at("size").count(),
                       file["sha256"].optional_string().value_or("none"));
  }
  return std::string(step.text());
}

// Where each version lies is ours to vary, and no difference between them.
std::string listing_of(const capture::Steps& steps, std::size_t dimension, const std::string& path) {
  std::string listing;
  for (const capture::Step& step : steps) {
    if (JsonView(step.content).find("output_sha256")) continue;
    listing +=
        inert(replaced(line_for(step.content, dimension), path, placeholder), content::max_line_bytes / 2) +
        "\n";
  }
  return listing;
}

}  // namespace

CanonicalJson observe_both(const Call& call, const Permit& file, const std::string& old_path,
                           const std::string& new_path) {
  const CanonicalJson scenario = capture::read_document(file, "scenario");
  if (!JsonView(scenario).is_object() || for_version(scenario, "") == scenario) {
    throw Failure(
        ErrorCode::invalid_request,
        fmt::format("The scenario {} would run the same thing twice.", quote(file.path())),
        "Put {package} in its executable, arguments or environment, where each version's path belongs.");
  }
  const auto run = [&](const std::string& path) {
    return call.invoke("capture_process_scenario", for_version(scenario, path).parse()).evidence;
  };
  const EvidencePtr before = run(old_path);
  const EvidencePtr after = run(new_path);
  const EvidencePtr comparison = capture::compare_captures(*before, *after);
  const JsonView result = comparison->normalized_result;
  const capture::StepsByDimension old_steps = capture::behaviour_steps(before->normalized_result);
  const capture::StepsByDimension new_steps = capture::behaviour_steps(after->normalized_result);

  ContentWorker worker(call.session().supervisor(), call.cancellation());
  JsonWriter out;
  out.begin_object().field("evidence", *comparison).key("findings").begin_array();
  for (std::size_t dimension = 0; dimension < reasons.size(); ++dimension) {
    const std::string_view name = capture::dimension_names[dimension];
    const std::string status = result.at(name).string();
    if (status == "unchanged") continue;
    Finding finding{.hunks = worker.compare_listings(listing_of(old_steps[dimension], dimension, old_path),
                                                     listing_of(new_steps[dimension], dimension, new_path))};
    for (content::Hunk& hunk : finding.hunks) hunk.old_line = hunk.new_line = 0;
    std::string_view reason = reasons[dimension];
    if (finding.hunks.empty())
      reason = "The records differ in no readable line, but perhaps in the versions' own paths.";
    if (status == "unknown" || status == "truncated")
      reason = "This was not recorded in full, so it may differ.";
    out.begin_object().field("level", "observed").field("path", name);
    write_details(out.key("quoted"), excerpt_of(finding, excerpt_bytes).details);
    out.field("reason", reason).field("summary", status).end_object();
  }
  return out.end_array().field("status", result.at("status")).end_object().finish();
}

}  // namespace rea::explain
