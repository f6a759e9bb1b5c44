#include <fmt/core.h>

#include <algorithm>

#include "cli/render/diff/renderers.h"
#include "cli/render/diff/view.h"
#include "ipc/shared/words.h"
#include "workers/session/diff/finding.h"

// Package text appears only within code spans and fences, where no markup, link, mention or issue
// reference has any effect. Tables are avoided, since a bar ends a cell even within a code span.
namespace rea::cli {
namespace {

using namespace diff;

// More backticks than any run in `text`, so that the text cannot close what they open.
std::string backticks_for(std::string_view text, std::size_t least) {
  std::size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  return std::string(least, '`');
}

std::string code_span(const std::string& text) {
  const std::string ticks = backticks_for(text, 1);
  const char* padding = ticks.size() > 1 || text.empty() ? " " : "";
  return ticks + padding + text + padding + ticks;
}

std::string fenced(std::string_view language, const std::string& lines) {
  const std::string ticks = backticks_for(lines, 3);
  return fmt::format("{0}{1}\n{2}{0}\n\n", ticks, language, lines);
}

std::string fact_line(Fact fact) {
  for (std::string& value : fact.values) value = code_span(value);
  return fact.label + ": " + joined(fact) + "\n";
}

std::string hunks_text(const std::vector<Hunk>& hunks) {
  std::string lines;
  for (const Hunk& hunk : hunks) {
    const std::string header = hunk.header();
    if (!header.empty() || !lines.empty()) lines += (header.empty() ? "@@" : header) + "\n";
    for (const Line& line : hunk.lines) lines += line.sign + line.text + "\n";
  }
  return lines.empty() ? "" : fenced("diff", lines);
}

std::string details_text(const Details& details) {
  std::string out;
  for (const Fact& fact : details.facts) out += "- " + fact_line(fact);
  for (const Place& place : details.places) {
    out += "- " + code_span(place.where()) + (place.reach.empty() ? "" : " (" + place.reach + ")") +
           (place.text.empty() ? "" : ": " + code_span(place.text)) + "\n";
  }
  for (const Function& function : details.functions) {
    const char* change = function.sign == '+' ? "Added" : function.sign == '-' ? "Removed" : "Changed";
    out += fmt::format("- {} {} at {}, {}{}\n", change, code_span(function.name), function.addresses,
                       function.instructions,
                       function.hint.empty() ? "" : " (" + code_span(function.hint) + ")");
    for (const Fact& list : function.changes)
      out += "  - " + std::string(list.label.starts_with('+') ? "\\" : "") + fact_line(list);
    if (!function.hunks.empty()) out += '\n' + hunks_text(function.hunks);
  }
  if (!out.empty()) out += '\n';

  return out + hunks_text(details.hunks);
}

std::string finding_text(const Finding& finding) {
  std::string out =
      finding.places.empty() && finding.kind != "hosts"
          ? fmt::format("### {}: {}\n\n{}", finding.level, code_span(finding.path), finding.reason)
          : fmt::format("### {}: {}", finding.level, finding.reason);
  if (!finding.summary.empty()) out += " (" + finding.summary + ")";
  if (!finding.old_path.empty()) out += " Was " + code_span(finding.old_path) + ".";
  out += "\n\n" + details_text(finding);
  return finding.omitted.empty() ? out : out + "Not shown: " + finding.omitted + ".\n\n";
}

std::string observed_text(const View& view, std::string_view title) {
  if (view.observed_status.empty()) return {};
  std::string out = fmt::format("## {}\n\nResult: {}\n\n", title, view.observed_status);
  for (const Finding& finding : view.observed) out += finding_text(finding);
  return out;
}

}  // namespace

std::string render_diff_markdown(const Json& value, const Style& /*style*/) {
  const View view = view_of(value);
  std::string out = "## " + code_span(view.title) + "\n\n";
  if (!view.description.empty()) out += code_span(view.description) + "\n\n";
  out += details_text({.facts = view.about});
  out += fmt::format("{}. **{}.**\n\n", view.file_totals, view.finding_totals);
  if (!view.advisories.values.empty()) out += fact_line(view.advisories) + "\n";
  if (view.is_installation) {
    out += observed_text(view, "Installation");
    if (!view.findings.empty()) out += "## From its files\n\n";
  }
  for (const Finding& finding : view.findings) out += finding_text(finding);
  if (!view.next_cursor.empty()) {
    out += fmt::format(
        "{} not shown: add `--all`.\n\n",
        view.remaining_findings > 0 ? counted(view.remaining_findings, "more finding") : "The rest is");
  }
  if (!view.components.empty()) out += "### Components\n\n" + details_text({.facts = view.components});
  if (!view.is_installation) out += observed_text(view, "Scenario");

  if (!view.folded.empty()) out += "### Folded as noise\n\n";
  for (const Folded& group : view.folded)
    out += fmt::format("- {}: {}\n", group.description, counted(group.files, "file"));
  if (!view.folded.empty()) out += '\n';
  for (const Folded& group : view.folded) out += details_text(group);

  std::string files;
  for (const auto& [mark, path] : view.files) files += fmt::format("{} {}\n", mark, path);
  if (!files.empty()) out += "### Files by exact path\n\n" + fenced("text", files);
  for (const std::string& limitation : view.limitations) out += limitation + "\n";
  return out + "Evidence " + code_span(view.evidence_id) + ".\n";
}

}  // namespace rea::cli
