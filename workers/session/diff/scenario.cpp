#include "workers/session/diff/scenario.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/shared/json.h"
#include "ipc/shared/text.h"
#include "workers/session/capture/capture_comparison.h"
#include "workers/session/capture/capture_steps.h"
#include "workers/session/capture/documents.h"
#include "workers/session/catalog/session.h"
#include "workers/session/diff/answer.h"
#include "workers/session/diff/content_worker.h"
#include "workers/session/diff/quoting.h"

namespace rea::explain {
namespace {

constexpr std::string_view placeholder = "{package}";
constexpr std::size_t excerpt_bytes = 1500;
constexpr std::size_t last_lines_shown = 3;

struct Difference {
  Level level;
  std::string_view reason;
};

// In the order of capture::dimension_names. What reaches beyond the terminal is high.
constexpr std::array<Difference, capture::dimension_names.size()> differences{{
    {Level::medium, "The two versions printed different output."},
    {Level::medium, "Input reached the two versions differently."},
    {Level::medium, "The two versions ended differently."},
    {Level::high, "The two versions left different files, or tried different paths."},
    {Level::high, "The two versions used the network differently."},
    {Level::high, "The two versions started different programs."},
    {Level::high, "The two versions called the shimmed commands differently."},
}};

std::string replaced(std::string text, std::string_view before, std::string_view after) {
  for (std::size_t at = text.find(before); at != text.npos; at = text.find(before, at + after.size())) {
    text.replace(at, before.size(), after);
  }
  return text;
}

// Only these may differ between captures that are to be compared.
CanonicalJson for_version(const JsonView& scenario, const std::string& path) {
  const std::string quoted = JsonWriter().value(path).finish().text();
  JsonWriter out;
  out.begin_object();
  for (const JsonView& member : scenario.members()) {
    const std::string key = member.key();
    const bool may_vary =
        key == "executable" || key == "arguments" || key == "environment" || key == "read_only_inputs";
    const std::string text(member.text());
    out.field(key, CanonicalJson::adopt(
                       may_vary ? replaced(text, placeholder, quoted.substr(1, quoted.size() - 2)) : text));
  }
  return out.end_object().finish();
}

std::string line_for(const JsonView& step, std::size_t dimension) {
  if (dimension == capture::terminal && step["data"].is_string()) {
    std::string text = step.at("data").string();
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
  if (step["target"].is_string()) return step.at("operation").string() + " " + step.at("target").string();
  return std::string(step.text());
}

std::string listing_of(std::span<const capture::Step> steps, std::size_t dimension) {
  std::string listing;
  for (const capture::Step& step : steps) {
    if (JsonView(step.content).find("output_sha256")) continue;
    listing += inert(line_for(step.content, dimension), content::max_line_bytes / 2) + "\n";
  }
  return listing;
}

struct VersionRun {
  explicit VersionRun(EvidencePtr evidence)
      : capture(std::move(evidence)),
        record(capture->normalized_result),
        steps(capture::behaviour_steps(record)) {}

  [[nodiscard]] bool has_failed() const {
    const JsonView exit = record.at("exit");
    return exit.at("code").text() != "0" || exit.at("signal").text() != "0";
  }

  [[nodiscard]] std::string ending() const {
    const JsonView exit = record.at("exit");
    if (!exit.at("reason").is("exited")) return "was stopped (" + exit.at("reason").string() + ")";
    if (exit.at("signal").text() != "0")
      return fmt::format("was killed by signal {}", exit.at("signal").text());
    return fmt::format("exited with {}", exit.at("code").text());
  }

  [[nodiscard]] std::vector<std::string> last_lines() const {
    std::vector<std::string> lines;
    const capture::Steps& output = steps[capture::terminal];
    for (auto step = output.rbegin(); step != output.rend() && lines.size() < last_lines_shown; ++step) {
      if (!JsonView(step->content)["data"].is_string()) continue;
      std::string line = line_for(step->content, capture::terminal);
      if (!line.empty()) lines.insert(lines.begin(), std::move(line));
    }
    return lines;
  }

  // Why it may differ in a dimension in which no difference was seen.
  void add_gaps(std::string_view dimension, std::vector<std::string>& gaps) const {
    for (const JsonView& unknown : record.at("residual_unknowns").elements()) {
      std::string reason = unknown.at("reason").string();
      if (unknown.at("scope").is(dimension) && std::count(gaps.begin(), gaps.end(), reason) == 0)
        gaps.push_back(std::move(reason));
    }
  }

  EvidencePtr capture;
  JsonView record;
  capture::StepsByDimension steps;
};

bool is_starting_state(const capture::Step& step) {
  return JsonView(step.content)["checkpoint"].is("before");
}

class ScenarioFindings {
 public:
  ScenarioFindings(const Call& call, const VersionRun& before, const VersionRun& after)
      : before_(before), after_(after), worker_(call.session().supervisor(), call.cancellation()) {
    list_.begin_array();
  }

  // Equal failures say nothing of what either version does when it works.
  void add_failure() {
    if (!before_.has_failed() || !after_.has_failed()) return;
    Finding finding;
    finding.add_fact("Old version printed", before_.last_lines());
    if (after_.last_lines() != before_.last_lines())
      finding.add_fact("New version printed", after_.last_lines());
    add("runs", Level::high, "unknown", finding,
        fmt::format(
            "Both runs failed: the old version {} and the new one {}. A program can read the versions "
            "only if read_only_inputs has {{package}}, or within REA_PROCESS_EXECUTABLE_ROOTS_JSON.",
            before_.ending(), after_.ending()));
  }

  void add_dimension(std::size_t dimension, const std::string& verdict) {
    if (verdict == "unchanged") return;
    const std::string_view name = capture::dimension_names[dimension];
    const auto& [level, reason] = differences[dimension];
    capture::Steps old_steps = before_.steps[dimension];
    capture::Steps new_steps = after_.steps[dimension];
    // The first state of the roots is nobody's behaviour.
    std::erase_if(old_steps, is_starting_state);
    std::erase_if(new_steps, is_starting_state);

    Finding finding{.hunks = worker_.compare_listings(listing_of(old_steps, dimension),
                                                      listing_of(new_steps, dimension))};
    for (content::Hunk& hunk : finding.hunks) hunk.old_line = hunk.new_line = 0;
    const bool are_equal = std::equal(old_steps.begin(), old_steps.end(), new_steps.begin(), new_steps.end(),
                                      [](const auto& a, const auto& b) { return a.content == b.content; });
    if (verdict == "unknown" || verdict == "truncated") {
      std::vector<std::string> gaps;
      for (const VersionRun* run : {&before_, &after_}) run->add_gaps(name, gaps);
      finding.add_fact("Not seen", std::move(gaps));
      add(name, level, verdict, finding, "This was not recorded in full, so it may differ.");
    } else if (are_equal) {
      add(name, level, "unknown", finding,
          "The old version changed filesystem_roots, so the new one found its work done. Have the scenario "
          "write beneath $HOME or $TMPDIR, which each run gets empty.");
    } else {
      add(name, level, verdict, finding, reason);
    }
  }

  CanonicalJson finish() { return list_.end_array().finish(); }

  std::string status = "unchanged";
  std::optional<Level> highest_level;

 private:
  void add(std::string_view path, Level level, const std::string& summary, const Finding& finding,
           std::string_view reason) {
    highest_level = std::min(level, highest_level.value_or(level));
    const bool is_undecided = summary == "unknown" || summary == "truncated";
    if (status != "changed") status = is_undecided ? summary : "changed";
    list_.begin_object().field("level", name_of(level)).field("path", path);
    write_details(list_.key("quoted"), excerpt_of(finding, excerpt_bytes).details);
    list_.field("reason", reason).field("summary", summary).end_object();
  }

  const VersionRun& before_;
  const VersionRun& after_;
  ContentWorker worker_;
  JsonWriter list_;
};

}  // namespace

VersionScenarios plan_both(const Call& call, const Permit& file, const std::string& old_path,
                           const std::string& new_path) {
  const CanonicalJson scenario = capture::read_scenario_file(file);
  if (!JsonView(scenario).is_object() || for_version(scenario, "") == scenario) {
    throw Failure(
        ErrorCode::invalid_request,
        fmt::format("The scenario {} would run the same thing twice.", quote(file.path())),
        "Put {package} in its executable, arguments or environment, where each version's path belongs.");
  }
  const auto plan = [&](const std::string& path) {
    Json arguments = for_version(scenario, path).parse();
    // Where each version lies is ours to vary, and no difference between them.
    arguments["package_root"] = path;
    call.expect("capture_process_scenario", arguments);
    return CanonicalJson(arguments);
  };
  return {plan(old_path), plan(new_path)};
}

ScenarioResult observe_both(const Call& call, const VersionScenarios& scenarios) {
  const VersionRun before(call.invoke("capture_process_scenario", scenarios[0].parse()).evidence);
  const VersionRun after(call.invoke("capture_process_scenario", scenarios[1].parse()).evidence);
  const EvidencePtr comparison = capture::compare_captures(*before.capture, *after.capture);
  const JsonView result = comparison->normalized_result;

  ScenarioFindings findings(call, before, after);
  findings.add_failure();
  for (std::size_t dimension = 0; dimension < differences.size(); ++dimension)
    findings.add_dimension(dimension, result.at(capture::dimension_names[dimension]).string());

  JsonWriter out;
  out.begin_object().field("evidence", *comparison).field("findings", findings.finish());
  out.key("runs").begin_object().field("new", after.record.at("exit")).field("old", before.record.at("exit"));
  out.end_object().field("status", findings.status);
  return {out.end_object().finish(), findings.highest_level};
}

}  // namespace rea::explain
