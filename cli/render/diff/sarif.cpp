// SARIF 2.1.0. A rule is a kind of finding; a result is one place of a review, or one file of a comparison.
// Viewers give meaning to brackets and braces in a message, so messages hold only our own sentences, and
// package text goes into snippets, names and properties.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "cli/render/diff/renderers.h"
#include "cli/render/diff/view.h"
#include "ipc/shared/digest.h"
#include "ipc/shared/version.h"

namespace rea::cli {
namespace {

using namespace diff;

// GitHub refuses a run with more.
constexpr std::size_t most_results = 25'000;

std::string_view sarif_level(std::string_view level) {
  if (level == "low") return "note";
  return level == "medium" ? "warning" : "error";
}

// A relative reference, whatever the name: a colon would make a scheme of it.
std::string uri_of(std::string_view path) {
  std::string uri;
  for (const unsigned char c : path) {
    const bool is_plain = std::isalnum(c) != 0 ||
                          std::string_view("-._~").find(static_cast<char>(c)) != path.npos ||
                          (c == '/' && !uri.empty());
    uri += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return uri;
}

// Where a comparison's finding starts: its first added line, or its first function.
Place place_of(const Finding& finding) {
  Place place{.path = finding.path, .level = finding.level};
  if (!finding.functions.empty()) {
    place.function = finding.functions.front().name;
  } else if (!finding.hunks.empty() && finding.hunks.front().new_line > 0) {
    const Hunk& hunk = finding.hunks.front();
    const auto changed = std::ranges::find_if(hunk.lines, [](const Line& line) { return line.sign != ' '; });
    const auto added =
        std::find_if(changed, hunk.lines.end(), [](const Line& line) { return line.sign != '-'; });
    place.line = hunk.new_line + (hunk.has_fragments ? 0 : changed - hunk.lines.begin());
    if (added != hunk.lines.end() && added->sign == '+') place.text = added->text;
  }
  return place;
}

class SarifLog {
 public:
  explicit SarifLog(const View& view) : view_(view) {}

  std::string write() && {
    out_.begin_object().field("version", "2.1.0");
    out_.field("$schema",
               "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json");
    out_.key("runs").begin_array().begin_object().key("results").begin_array();
    // An installation's findings are about the whole package, and have a title where others have a path.
    std::vector<Finding> observed = view_.observed;
    for (Finding& finding : observed) {
      if (view_.is_installation) finding.reason = std::exchange(finding.path, ".") + ". " + finding.reason;
      write_finding(finding, view_.is_installation ? "installed_" + finding.kind : "observed");
    }
    for (const Finding& finding : view_.every_finding) write_finding(finding, finding.kind);
    out_.end_array();
    write_tool();
    write_invocation();
    out_.key("properties").begin_object();
    if (!view_.advisories.values.empty()) out_.field("advisories", joined(view_.advisories));
    out_.field("evidenceId", view_.evidence_id).field("subject", view_.title);
    out_.end_object().end_object().end_array().end_object();
    return pretty_json(out_.finish().text()) + "\n";
  }

 private:
  void write_message(std::string_view key, std::string_view text) {
    out_.key(key).begin_object().field("text", text).end_object();
  }

  void write_finding(const Finding& finding, const std::string& rule) {
    rules_.try_emplace(rule, &finding);
    if (finding.places.empty()) write_result(finding, rule, place_of(finding));
    for (const Place& place : finding.places) write_result(finding, rule, place);
  }

  void write_result(const Finding& finding, const std::string& rule, const Place& place) {
    if (++results_ > most_results) return;
    out_.begin_object().field("ruleId", rule).field("level", sarif_level(place.level));
    std::string message = finding.reason;
    if (finding.places.empty() && !finding.summary.empty()) message += " (" + finding.summary + ")";
    if (!place.reach.empty()) message += " (reach: " + place.reach + ")";
    write_message("message", message);
    write_location(place);
    // It outlasts a change of line, and tells like places in one file apart.
    const std::string identity =
        sha256(rule + '\0' + place.path + '\0' + place.function + '\0' + place.text).hex();
    out_.key("partialFingerprints").begin_object();
    out_.field("rea/v1", fmt::format("{:.32}:{}", identity, ++repeats_[identity])).end_object();
    out_.key("properties").begin_object().field("level", place.level);
    if (place.line == 0 && !place.text.empty()) out_.field("quoted", place.text);
    if (finding.places.empty() && !finding.facts.empty()) {
      out_.key("facts").begin_array();
      for (const Fact& fact : finding.facts) out_.value(fact.label + ": " + joined(fact));
      out_.end_array();
    }
    out_.end_object().end_object();
  }

  void write_location(const Place& place) {
    out_.key("locations").begin_array().begin_object().key("physicalLocation").begin_object();
    out_.key("artifactLocation").begin_object().field("uri", uri_of(place.path)).end_object();
    if (place.line > 0) {
      out_.key("region").begin_object().field("startLine", place.line);
      if (!place.text.empty()) write_message("snippet", place.text);
      out_.end_object();
    }
    out_.end_object();
    if (!place.function.empty()) {
      out_.key("logicalLocations").begin_array().begin_object().field("kind", "function");
      out_.field("name", place.function).end_object().end_array();
    }
    out_.end_object().end_array();
  }

  void write_tool() {
    out_.key("tool").begin_object().key("driver").begin_object();
    out_.field("name", view_.is_review ? "rea review" : "rea diff").field("version", package_version());
    out_.key("rules").begin_array();
    for (const auto& [id, finding] : rules_) {
      out_.begin_object().field("id", id);
      std::string words = id;
      std::ranges::replace(words, '_', ' ');
      write_message("shortDescription", finding->places.empty() ? words : finding->reason);
      out_.end_object();
    }
    out_.end_array().end_object().end_object();
  }

  void write_invocation() {
    std::vector<std::string> notes = view_.limitations;
    if (results_ > most_results)
      notes.push_back(fmt::format("Only the first {} of {} results are here.", most_results, results_));
    for (const Finding& finding : view_.every_finding) {
      if (view_.is_review && !finding.omitted.empty())
        notes.push_back(fmt::format("Not listed for {}: {}.", finding.kind, finding.omitted));
    }
    out_.key("invocations").begin_array().begin_object().field("executionSuccessful", true);
    out_.key("toolExecutionNotifications").begin_array();
    for (const std::string& note : notes) {
      out_.begin_object().field("level", "note");
      write_message("message", note);
      out_.end_object();
    }
    out_.end_array().end_object().end_array();
  }

  const View& view_;
  JsonWriter out_;
  std::map<std::string, const Finding*> rules_;  // each with its first finding
  std::map<std::string, std::size_t> repeats_;
  std::size_t results_ = 0;
};

}  // namespace

std::string render_sarif(const Json& value, const Style& /*style*/) {
  return SarifLog(view_of(value)).write();
}

}  // namespace rea::cli
