#include <fmt/core.h>

#include <algorithm>

#include "ipc/profile.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/session/diff/examination.h"

namespace rea::explain {
namespace {

using analysis::is_powerful_import;
using analysis::UnreadPart;

std::string_view description_of(UnreadPart::Kind kind) {
  using enum UnreadPart::Kind;
  switch (kind) {
    case overlay: return "data outside the program's sections";
    case unloaded: return "a section that is not loaded";
    case packed: return "packed or encrypted content";
    case embedded: return "an embedded program or archive";
    case managed: return "a .NET assembly, whose managed code is not read";
    case unlinked: return "an unlinked object, whose references are not resolved";
    case foreign: return "code for a machine that is not disassembled";
    case ambiguous: return "a file whose headers leave open what is loaded";
    default: return "bytes in which no function was found";
  }
}

std::vector<std::string> compiler_change(const ProgramDiff& program) {
  const auto& [gained, lost] = program.compilers;
  if (!gained.empty()) return {lost.empty() ? "now " + join(gained) : join(lost) + " → " + join(gained)};
  if (!lost.empty()) return {"no longer " + join(lost)};
  if (program.totals.compiler > 0) return {"it or its options seem to have changed"};
  return {};
}

std::vector<std::string> powerful_among(const std::vector<std::string>& imports) {
  std::vector<std::string> powerful;
  std::copy_if(imports.begin(), imports.end(), std::back_inserter(powerful), is_powerful_import);
  return powerful;
}

std::string power_of(std::string_view import) {
  const auto has = [&](std::string_view part) { return import.find(part) != import.npos; };
  const std::optional<content::Topic> topic = content::topic_of_import(import);
  if (topic == content::Topic::runs_programs) return "starts programs";
  if (topic == content::Topic::uses_network) return "uses the network";
  if (topic == content::Topic::takes_privileges)
    return has("gid") ? "changes group" : has("uid") ? "changes user" : "changes privileges";
  if (has("memfd")) return "makes files in memory";
  return has("dlopen") ? "loads code" : "reaches into other processes";
}

std::string powers_of(const std::vector<std::string>& imports) {
  std::set<std::string> powers;
  for (const std::string& import : powerful_among(imports)) powers.insert(power_of(import));
  return join(std::vector(powers.begin(), powers.end()), ", and one that ");
}

// Those that hold variables, constants and constructors, in ELF, PE and Mach-O.
std::vector<std::string> data_among(const std::vector<std::string>& sections) {
  std::vector<std::string> data;
  std::copy_if(sections.begin(), sections.end(), std::back_inserter(data), [](const std::string& name) {
    return name.find("data") != name.npos || name.ends_with("_array") || name.ends_with("__const");
  });
  std::erase_if(data, [](const std::string& name) { return name == ".pdata" || name == ".xdata"; });
  return data;
}

class ProgramFindings {
 public:
  ProgramFindings(std::vector<Finding>& findings, const Examination& examination, const ProgramDiff& program)
      : findings_(findings), examination_(examination), program_(program) {}

  void add_new_program() {
    Finding finding =
        about(Kind::program_added, "A new native program or library, whose source cannot be read here.");
    finding.summary = "added, " + human_bytes(examination_.pair.after->size);
    finding.add_fact("Powerful imports", powerful_among(program_.imports.gained));
    add_observed(finding, *examination_.report, content::Topic::host, "Hosts");
    finding.weight = std::ssize(finding.facts);
    finding.add_fact("Libraries", program_.libraries.gained);
    finding.add_fact("Hardening", program_.hardening.gained);
    finding.add_fact("Exports", program_.exports.gained);
    findings_.push_back(std::move(finding));
  }

  void add_changes() {
    if (!program_.hardening.lost.empty()) {
      Finding finding =
          about(Kind::hardening_lost, "Is built with fewer defences against exploits than before.");
      finding.add_facts("Hardening", program_.hardening);
      findings_.push_back(std::move(finding));
    }
    if (!program_.libraries.empty() || !program_.loader_settings.empty()) {
      Finding finding = about(Kind::linkage, "Loads other libraries than before, or from other places.");
      finding.add_facts("Libraries", program_.libraries);
      finding.add_facts("Loader settings", program_.loader_settings);
      findings_.push_back(std::move(finding));
    }
    const bool hides_code = could_hide_code(program_);
    if (hides_code) findings_.push_back(unread_finding());
    Finding finding = code_finding();
    if (!hides_code) finding.add_fact("Not read as code", describe(program_.unread));
    if (!hides_code || finding.kind != Kind::binary || has_more_to_tell())
      findings_.push_back(std::move(finding));
  }

 private:
  [[nodiscard]] Finding about(Kind kind, std::string reason) const {
    Finding finding = finding_about(examination_.pair, kind, std::move(reason));
    if (examination_.programs.size() > 1) finding.add_fact("Slice", {program_.architecture});
    return finding;
  }

  // Else a count of unchanged functions would seem to speak for a file whose change lies elsewhere.
  [[nodiscard]] bool has_more_to_tell() const {
    const bool has_real_strings = program_.unread.front().kind != UnreadPart::Kind::packed;
    return (has_real_strings && !program_.strings.empty()) || !program_.imports.empty() ||
           program_.totals.differing() > program_.totals.unknown;
  }

  [[nodiscard]] Finding unread_finding() const {
    Finding finding =
        about(Kind::not_examined, "Part of this program changed that could hold code and was not read.");
    std::uint64_t bytes = 0;
    for (const UnreadPart& part : program_.unread) bytes += part.size;
    finding.summary = human_bytes(bytes) + " not read";
    finding.add_fact("Not read", describe(program_.unread));
    std::vector<std::string> causes = program_.limitations;
    // What its headers describe may lie in or beyond the archive, and then seems to be missing.
    if (examination_.pair.latest().outside_members && !causes.empty())
      causes.insert(causes.begin(), "These bytes were read without the archive that the same file holds.");
    finding.add_fact("Cause", std::move(causes));
    return finding;
  }

  [[nodiscard]] std::string reason_without_code() const {
    if (!program_.unread.empty()) return "Bytes that were not read as code changed.";
    if (program_.totals.only_in_data > 0) return "No instruction changed, but data did.";
    if (!program_.functions.empty())
      return "No instruction changed, but data did, which these functions may use.";
    // What differs in a universal file may all lie in its other slices.
    if (examination_.programs.size() + examination_.dropped_slices.size() > 1 && program_.sections.empty())
      return "No function or section of this slice changed, but its headers may have.";
    return "No function changed, but data or headers did, in ways not proved to be rebuild noise.";
  }

  [[nodiscard]] bool seems_only_rebuilt() const {
    const analysis::FunctionTotals& totals = program_.totals;
    if (totals.compiler > 0 && program_.compilers.empty()) return false;
    return totals.rebuilt() > 0 && totals.rebuilt() == totals.differing() && program_.imports.empty() &&
           program_.exports.empty() && program_.strings.empty() && data_among(program_.sections).empty();
  }

  [[nodiscard]] Finding code_finding() const {
    const content::Report& report = *examination_.report;
    Finding finding = about(Kind::native_code, "Machine code changed.");
    add_functions(finding, program_, "function");
    if (finding.summary.empty()) finding.summary = "0 functions unchanged";
    if (could_hide_code(program_)) finding.summary += " in what was read";
    finding.add_fact("Compiler", compiler_change(program_));
    if (seems_only_rebuilt()) {
      finding.kind = Kind::rebuilt;
      finding.reason = "Seems to be the same source, built again. That is not proved.";
    }
    if (!program_.totals.has_other_code()) {
      finding.kind = Kind::binary;
      finding.reason = reason_without_code();
      if (program_.functions.empty() || program_.functions.front().hunks.empty())
        finding.hunks = report.hunks;
      finding.has_whole_lines = false;
    }
    if (add_observed(finding, report, content::Topic::host, "New hosts")) {
      finding.kind = Kind::new_host;
      finding.reason = "Names a host that this program did not name before.";
    }
    // A call of such a function may be bound to the system's although the program has its own.
    if (!powerful_among(program_.exports.gained).empty()) {
      finding.kind = Kind::new_capability;
      finding.reason = fmt::format("Newly exports a function under the name of one that {}.",
                                   powers_of(program_.exports.gained));
    }
    if (!powerful_among(program_.imports.gained).empty()) {
      finding.kind = Kind::new_capability;
      finding.reason = fmt::format("Newly imports a function that {}.", powers_of(program_.imports.gained));
    }
    analysis::ListChange<std::string> imports = program_.imports;
    std::stable_partition(imports.gained.begin(), imports.gained.end(), is_powerful_import);
    finding.add_facts("Imports", imports);
    finding.add_facts("Exports", program_.exports);
    if (program_.hardening.lost.empty()) finding.add_facts("Hardening", program_.hardening);
    add_observed(finding, report, content::Topic::url, "New URLs");
    finding.add_facts("Strings", program_.strings);
    if (!program_.totals.has_other_code()) {
      finding.add_fact("Sections that differ", program_.sections);
    } else {
      finding.add_fact("Data that changed or moved", data_among(program_.sections));
    }
    if (!could_hide_code(program_)) finding.add_fact("Not examined", program_.limitations);
    return finding;
  }

  std::vector<Finding>& findings_;
  const Examination& examination_;
  const ProgramDiff& program_;
};

}  // namespace

void add_functions(Finding& finding, const ProgramDiff& program, std::string_view noun) {
  const analysis::FunctionTotals& totals = program.totals;
  std::string& text = finding.summary;
  text.clear();
  const auto say = [&](std::uint32_t count, std::string_view separator, std::string_view what) {
    if (count > 0)
      text += fmt::format("{}{} {}", text.empty() ? "" : separator, counted(count, text.empty() ? noun : ""),
                          what);
  };
  const auto say_apart = [&](std::uint32_t count, std::string_view cause) {
    say(count, "; ", fmt::format("differ{} only in {}", count == 1 ? "s" : "", cause));
  };
  say(totals.changed, ", ", "changed");
  say(totals.added, ", ", "added");
  say(totals.removed, ", ", "removed");
  say(totals.unknown, ", ", "unknown");
  say(totals.unchanged, ", ", "unchanged");
  say_apart(totals.line_numbers, "line numbers");
  say_apart(totals.layout, "registers or layout");
  say_apart(totals.compiler, "what the compiler chose");

  finding.functions = program.functions;
  finding.more_functions = totals.differing() - program.functions.size();
  finding.weight =
      totals.edited() > 0 && !program.functions.empty() ? program.functions.front().appraisal.weight : 0;
}

std::vector<std::string> describe(const std::vector<UnreadPart>& parts) {
  std::vector<std::string> lines;
  for (const UnreadPart& part : parts) {
    lines.push_back(fmt::format("{} at {:#x}{}{}: {}", human_bytes(part.size), part.file_offset,
                                part.section.empty() ? "" : " in ", part.section, description_of(part.kind)));
  }
  return lines;
}

bool could_hide_code(const ProgramDiff& program) {
  constexpr std::uint64_t largest_table = 64 << 10;
  const bool is_rebuilt = program.totals.has_other_code();
  return std::ranges::any_of(program.unread, [&](const UnreadPart& part) {
    // Ordinary programs have a few such bytes, which change when code or data moves.
    if (part.kind == UnreadPart::Kind::leftover)
      return !is_rebuilt && program.sections == std::vector{part.section};
    // New code for a cipher or a checksum comes with tables that look random.
    const bool may_be_table =
        part.kind == UnreadPart::Kind::packed && !part.section.empty() && part.size <= largest_table;
    return !may_be_table || !is_rebuilt;
  });
}

void add_program_findings(std::vector<Finding>& findings, const Examination& examination) {
  if (examination.report->caveats.contains(content::Caveat::same_code)) {
    findings.push_back(
        finding_about(examination.pair, Kind::rebuilt,
                      "A kernel module with the same code and data, rebuilt: its release, symbol "
                      "checksums, type information, line numbers or signature differ."));
    findings.back().likeness = "rebuilt module";
    return;
  }
  if (examination.programs.empty() && examination.obstacle.empty()) {
    findings.push_back(
        finding_about(examination.pair, Kind::binary, "Has the header of a program but no code."));
  }
  if (!examination.dropped_slices.empty()) {
    findings.push_back(finding_about(examination.pair, Kind::binary,
                                     "No longer has code for every architecture that it had."));
    findings.back().add_fact("Architectures lost", examination.dropped_slices);
  }
  for (const ProgramDiff& program : examination.programs) {
    ProgramFindings writer(findings, examination, program);
    if (examination.has_old_bytes()) {
      writer.add_changes();
    } else {
      writer.add_new_program();
    }
  }
}

}  // namespace rea::explain
