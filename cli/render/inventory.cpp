#include "cli/render/inventory.h"

#include <fmt/core.h>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/session/json/json_view.h"

namespace rea::cli {
namespace {

std::string labelled(const Style& style, std::string_view label, std::string_view value) {
  return fmt::format("{} {}\n", style.paint(Tone::faint, fmt::format("{:<9}", label)), value);
}

std::string limitation_lines(const JsonView& limitations, const Style& style) {
  std::string lines;
  for (const std::string& text : limitations.strings()) {
    lines += labelled(style, "note", wrap(printable(text), 10, style.width));
  }
  return lines;
}

// As ls shows them. A format that records no mode gets dots, and an x if it marks the file executable.
std::string permissions_of(const JsonView& entry) {
  const JsonView kind = entry.at("entry_kind");
  std::string text = kind.is("directory") ? "d" : kind.is("symlink") ? "l" : "-";
  if (entry["mode"].is_null()) return text + (entry.at("executable").flag() ? "..x......" : ".........");
  const std::uint64_t mode = entry["mode"].count();
  for (unsigned bit = 0; bit < 9; ++bit) text += (mode & (0400U >> bit)) != 0 ? "rwx"[bit % 3] : '-';
  for (unsigned group = 0; group < 3; ++group) {
    char& execute = text[3 * (group + 1)];
    if ((mode & (04000U >> group)) != 0) execute = (execute == 'x' ? "sst" : "SST")[group];
  }
  return text;
}

std::string remarks_on(const JsonView& entry, const Style& style) {
  std::string text;
  if (entry["link_target"].is_string()) text += " -> " + printable(entry["link_target"].string());
  if (entry["capabilities"].is_string())
    text += " " + style.paint(Tone::yellow, printable(entry["capabilities"].string()));
  // Nearly every file of an installed package is root's, which needs saying only of a set-id one.
  const bool is_set_id = !entry["mode"].is_null() && (entry["mode"].count() & 06000) != 0;
  for (const char* key : {"owner", "group"}) {
    if (entry[key].is_string() && (is_set_id || !entry[key].is("root")))
      text += " " + style.paint(Tone::yellow, fmt::format("{}={}", key, printable(entry[key].string())));
  }
  if (entry["attributes"].is_array())
    text += "  " + style.paint(Tone::yellow, printable(join(entry["attributes"].strings(), "; ")));
  if (!entry["layer"].is_null())
    text += "  " + style.paint(Tone::faint, fmt::format("layer {}", entry["layer"].count()));
  if (entry["link_target"].is_string()) return text;
  const Tone tone = entry.at("hash_status").is("mismatched") ? Tone::red : Tone::yellow;
  for (const std::string& remark : entry.at("limitations").strings())
    text += "  " + style.paint(tone, printable(remark));
  return text;
}

std::string entry_line(const JsonView& entry, const Style& style) {
  const JsonView size = entry.at("declared_size");
  const bool is_folder = entry.at("entry_kind").is("directory");
  const std::string path = printable(entry.at("logical_path").string());
  return fmt::format("{} {:>10}  {}{}\n", style.paint(Tone::faint, permissions_of(entry)),
                     size.is_null() || is_folder ? "" : human_bytes(size.count()),
                     is_folder ? style.paint(Tone::cyan, path + "/") : path, remarks_on(entry, style));
}

std::string paging_line(const JsonView& page) {
  const std::uint64_t total = page.at("total").count();
  const std::uint64_t shown = page.at("items").size();
  const std::uint64_t offset = page.at("offset").count();
  if (total == 0) return "No path matches.\n";
  if (shown == 0)
    return fmt::format("The offset is past the last of {}.\n", counted(total, "entry", "entries"));
  if (shown == total) return "";
  const JsonView next = page.at("next_offset");
  return fmt::format("Entries {} to {} of {}.{}\n", offset + 1, offset + shown, total,
                     next.is_null() ? "" : fmt::format(" For more, add --offset {}.", next.count()));
}

// The finding that stands for what a comparison left out is named as a file `coverage` would be. Such a
// file can be unresolved only as unknown, and then needs no limitation of the comparison to explain it.
bool is_coverage_gap(const JsonView& finding, const JsonView& summary) {
  return finding.at("dimension").is("artifact:coverage") &&
         finding.at("classification").is("unresolved_branch") && summary.at("unresolved").count() == 1 &&
         (!finding.at("status").is("unknown") || finding.at("limitations").size() > 0);
}

// The result's sentence on changes beyond the run's limit, which no count in it includes.
std::string unkept_changes(const JsonView& result) {
  for (const std::string& text : result.at("limitations").strings()) {
    if (text.ends_with("changes were seen.")) return printable(text);
  }
  return {};
}

std::string finding_line(const JsonView& finding, const Style& style) {
  constexpr std::string_view prefix = "artifact:";
  const std::string status = finding.at("status").string();
  const Tone tone = status == "added"                                  ? Tone::green
                    : status == "removed" || status == "contradiction" ? Tone::red
                                                                       : Tone::yellow;
  return fmt::format("{} {}\n", style.paint(tone, fmt::format("{:<13}", printable(status))),
                     printable(finding.at("dimension").string().substr(prefix.size())));
}

std::string finding_lines(const JsonView& result, const Style& style) {
  const JsonView findings = result.at("findings");
  std::string lines;
  bool has_gap = false;
  for (const JsonView& finding : findings.at("items").elements()) {
    if (is_coverage_gap(finding, result.at("summary"))) {
      has_gap = true;
    } else {
      lines += finding_line(finding, style);
    }
  }
  if (const std::string unkept = unkept_changes(result); !unkept.empty())
    return lines + style.paint(Tone::yellow, unkept + " For the rest, raise --change-limit.") + '\n';
  if (const std::uint64_t more = findings.at("total").count() - findings.at("items").size(); more > 0)
    lines += fmt::format("{} more are in the workspace.\n", more);
  if (has_gap) lines += style.paint(Tone::yellow, "Not everything could be compared: see the notes.") + '\n';
  return lines;
}

std::string run_headline(const JsonView& summary) {
  const std::uint64_t changes = summary.at("static_candidates").count();
  const std::uint64_t contradictions = summary.at("contradictions").count();
  const std::uint64_t unresolved = summary.at("unresolved").count();
  if (changes + contradictions + unresolved == 0) return "No path differs";
  std::string text = counted(changes, "path differs", "paths differ");
  if (contradictions > 0) text += ", " + counted(contradictions, "contradiction", "contradictions");
  if (unresolved > 0) text += fmt::format(", {} unresolved", unresolved);
  return text;
}

}  // namespace

std::string render_inventory(const Json& record, const Style& style) {
  const CanonicalJson text(record);
  const JsonView evidence = text;
  const JsonView result = evidence.at("normalized_result");
  const JsonView manifest = result.at("manifest");
  const JsonView page = result.at("occurrences");
  std::string out = fmt::format("{}: {}, {}\n\n",
                                style.paint(Tone::bold, printable(evidence["subject"].at("name").string())),
                                manifest.at("root_format").string(),
                                counted(manifest.at("occurrence_count").count(), "entry", "entries"));
  for (const JsonView& entry : page.at("items").elements()) out += entry_line(entry, style);
  out += paging_line(page) + "\n";
  for (const JsonView& found : result.at("integrity_contradictions").elements()) {
    out += labelled(style, "untrusted", style.paint(Tone::red, printable(found.at("logical_path").string())));
    out += labelled(style, " declared", found.at("declared_sha256").string());
    out += labelled(style, " observed", found.at("observed_sha256").string());
  }
  out += labelled(style, "sha256", manifest.at("root_sha256").string());
  out += labelled(style, "manifest", manifest.at("manifest_id").string());
  out += labelled(style, "evidence", evidence.at("evidence_id").string());
  return out + limitation_lines(result.at("limitations"), style);
}

std::string render_version_run(const Json& record, const Style& style) {
  const CanonicalJson text(record);
  const JsonView evidence = text;
  const JsonView result = evidence.at("normalized_result");
  const JsonView run = result.at("investigation_run");
  const std::string headline =
      (unkept_changes(result).empty() ? "" : "At least ") + run_headline(result.at("summary"));
  std::string out = style.paint(Tone::bold, headline) + "\n\n";
  if (const std::string lines = finding_lines(result, style); !lines.empty()) out += lines + "\n";
  out += labelled(style, "run", run.at("run_id").string());
  out += labelled(style, "evidence", evidence.at("evidence_id").string());
  return out + limitation_lines(run.at("limitations"), style);
}

}  // namespace rea::cli
