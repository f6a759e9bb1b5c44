#include <fmt/core.h>

#include <algorithm>

#include "broker/compare/explain/examination.h"
#include "ipc/text.h"
#include "ipc/words.h"

namespace rea::explain {
namespace {

std::string function_totals(const ProgramDiff& program) {
  std::string totals;
  for (std::string_view change : {"changed", "added", "removed"}) {
    const auto count =
        std::count_if(program.functions.begin(), program.functions.end(),
                      [&](const FunctionChange& function) { return function.change() == change; });
    if (count > 0) totals += fmt::format("{} {}, ", counted(count, totals.empty() ? "function" : ""), change);
  }
  return totals + counted(program.unchanged_functions, totals.empty() ? "function" : "") + " unchanged";
}

std::string reason_for_code(const std::vector<FunctionChange>& functions) {
  const auto slight = std::count_if(functions.begin(), functions.end(),
                                    [](auto& function) { return function.has_same_outline(); });
  if (slight == 0 || functions.size() == 1) return "Machine code changed.";
  return fmt::format("Machine code changed. Listed last: {} with the same length, calls and strings.",
                     counted(slight, "function"));
}

std::vector<std::string> powerful_among(const std::vector<std::string>& imports) {
  std::vector<std::string> powerful;
  std::copy_if(imports.begin(), imports.end(), std::back_inserter(powerful), is_powerful_import);
  return powerful;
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
    findings_.push_back(code_finding());
  }

 private:
  [[nodiscard]] Finding about(Kind kind, std::string reason) const {
    Finding finding = finding_about(examination_.pair, kind, std::move(reason));
    if (examination_.programs.size() > 1) finding.add_fact("Slice", {program_.architecture});
    return finding;
  }

  [[nodiscard]] Finding code_finding() const {
    const content::Report& report = *examination_.report;
    Finding finding = about(Kind::native_code, reason_for_code(program_.functions));
    finding.summary = function_totals(program_);
    finding.functions = program_.functions;
    finding.weight = std::ssize(program_.functions);
    if (program_.functions.empty()) {
      finding.kind = Kind::binary;
      // What differs in a universal file may all lie in its other slices.
      const bool may_be_equal =
          examination_.programs.size() + examination_.dropped_slices.size() > 1 && program_.sections.empty();
      finding.reason =
          may_be_equal
              ? "No function or section of this slice changed, but its headers may have."
              : "No function changed, but data or headers did, in ways not proved to be rebuild noise.";
      finding.hunks = report.hunks;
      finding.has_whole_lines = false;
    }
    if (add_observed(finding, report, content::Topic::host, "New hosts")) {
      finding.kind = Kind::new_host;
      finding.reason = "Names a host that this program did not name before.";
    }
    if (!powerful_among(program_.imports.gained).empty()) {
      finding.kind = Kind::new_capability;
      finding.reason =
          "Newly imports a function that starts programs, loads code, changes user or uses the network.";
    }
    Turnover imports = program_.imports;
    std::stable_partition(imports.gained.begin(), imports.gained.end(), is_powerful_import);
    finding.add_facts("Imports", imports);
    finding.add_facts("Exports", program_.exports);
    if (program_.hardening.lost.empty()) finding.add_facts("Hardening", program_.hardening);
    add_observed(finding, report, content::Topic::url, "New URLs");
    finding.add_facts("Strings", program_.strings);
    if (program_.functions.empty()) {
      finding.add_fact("Sections that differ", program_.sections);
    } else {
      finding.add_fact("Data that changed or moved", data_among(program_.sections));
    }
    finding.add_fact("Not examined", program_.limitations);
    return finding;
  }

  std::vector<Finding>& findings_;
  const Examination& examination_;
  const ProgramDiff& program_;
};

}  // namespace

void add_program_findings(std::vector<Finding>& findings, const Examination& examination) {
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
