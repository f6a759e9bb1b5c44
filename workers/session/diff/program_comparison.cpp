#include "workers/session/diff/program_comparison.h"

#include <algorithm>
#include <map>

#include "workers/session/code/provider.h"

namespace rea::explain {
namespace {

using analysis::Document;

struct DocumentPairing {
  std::vector<std::optional<std::uint32_t>> old_of;  // for each new document, as requests number them
  std::vector<std::string> dropped;
};

DocumentPairing pair_documents(const std::vector<Document>& before, const std::vector<Document>& after) {
  // Two thin files are compared whatever their machines.
  if (before.size() == 1 && after.size() == 1) return {.old_of = {1U}};
  std::multimap<std::string_view, std::size_t> unpaired;
  for (std::size_t index = 0; index < before.size(); ++index) unpaired.emplace(before[index].variant, index);
  std::vector<bool> is_paired(before.size());
  DocumentPairing pairing;
  for (const Document& document : after) {
    std::optional<std::uint32_t>& counterpart = pairing.old_of.emplace_back();
    const auto found = unpaired.lower_bound(document.variant);
    if (found == unpaired.end() || found->first != document.variant) continue;
    counterpart = static_cast<std::uint32_t>(after.size() + found->second);
    is_paired[found->second] = true;
    unpaired.erase(found);
  }
  for (std::size_t index = 0; index < before.size(); ++index) {
    if (!is_paired[index]) pairing.dropped.push_back(before[index].variant);
  }
  return pairing;
}

// In the bytes of a Go or Rust program, a URL runs on into whichever string the linker has put next.
void correct_addresses(content::Report& report, const std::vector<ProgramDiff>& programs,
                       ContentWorker& worker) {
  std::string before;
  std::string after;
  for (const ProgramDiff& program : programs) {
    if (program.new_url_texts.empty()) return;
    for (const std::string& text : program.old_url_texts) (before += text) += '\0';
    for (const std::string& text : program.new_url_texts) (after += text) += '\0';
  }
  std::erase_if(report.observations, [](const content::Observation& each) {
    return each.topic == content::Topic::host || each.topic == content::Topic::url;
  });
  if (before == after) return;
  for (content::Observation& observation : worker.compare_addresses(std::move(before), std::move(after)))
    report.observations.push_back(std::move(observation));
}

}  // namespace

void compare_programs(const Call& call, ProgramComparison comparison, ContentWorker& worker,
                      Examination& examination) {
  constexpr std::size_t least_functions_listed = 50;
  const std::unique_ptr<analysis::Engine> engine =
      analysis::comparing_provider_for(analysis::program_format(examination.pair.after->magic))
          .open(call.session(),
                {.descriptor = std::move(comparison.new_file), .old_build = std::move(comparison.old_file)});
  DocumentPairing pairing = pair_documents(engine->old_documents(call), engine->documents(call));
  const auto most_functions = static_cast<std::uint32_t>(
      std::max(comparison.most_functions / pairing.old_of.size(), least_functions_listed));
  std::vector<ProgramDiff> programs;
  for (std::uint32_t document = 0; document < pairing.old_of.size(); ++document) {
    programs.push_back(engine->compare({call, document}, {.old_document = pairing.old_of[document],
                                                          .is_outline_only = !examination.has_old_bytes(),
                                                          .most_functions = most_functions,
                                                          .most_instructions = comparison.most_instructions,
                                                          .wanted_function = comparison.wanted_function,
                                                          .wants_assembly = comparison.wants_assembly}));
  }
  if (examination.report) correct_addresses(*examination.report, programs, worker);
  examination.programs = std::move(programs);
  examination.dropped_slices = std::move(pairing.dropped);
}

}  // namespace rea::explain
