#include "broker/operations/explain/program_pair.h"

#include <algorithm>

namespace rea::explain {

ProgramPair::ProgramPair(analysis::NativeWorkers& workers, const Cancellation& cancellation, Plan plan)
    : plan_(std::move(plan)),
      cancellation_(cancellation.operation()),
      forward_(cancellation, [this] { cancellation_.cancel(); }),
      summarized_(std::async(std::launch::async, [this, &workers] { summarize(workers); })) {}

ProgramPair::~ProgramPair() {
  cancellation_.cancel();
}

void ProgramPair::summarize(analysis::NativeWorkers& workers) {
  analysis::NativeBinary& first = new_.binary.emplace(workers, plan_.new_file().get(), cancellation_);
  if (plan_.old_file) old_.binary.emplace(first, plan_.old_file().get());
  while (plan_.is_added && new_.has_more_slices()) new_.add_outline();
  // The two builds' slices are analysed side by side, a pair at a time.
  while (new_.has_more_slices() || old_.has_more_slices()) {
    std::vector<Build*> builds{&new_, &old_};
    std::erase_if(builds, std::not_fn(&Build::has_more_slices));
    for (Build* build : builds) build->binary->start_analysis(build->slices.size());
    for (Build* build : builds) build->add_outline();
    for (Build* build : builds) build->binary->complete(build->slices.back(), build->slices.size() - 1);
  }
  if (!plan_.wants_assembly) first.dismiss();
}

std::optional<std::size_t> ProgramPair::take_counterpart(std::size_t slice,
                                                         std::set<std::size_t>& unmatched) const {
  const bool are_thin = old_.slices.size() == 1 && new_.slices.size() == 1;
  const auto found = std::ranges::find_if(unmatched, [&](std::size_t old_slice) {
    return are_thin || old_.slices[old_slice].variant == new_.slices[slice].variant;
  });
  return found != unmatched.end() ? std::optional(unmatched.extract(found).value()) : std::nullopt;
}

std::string ProgramPair::Build::listing(std::optional<analysis::Address> address, std::size_t slice) {
  std::string text;
  if (!binary || !address) return text;
  for (const std::string& line : binary->assembly(*address, slice)) text += line + "\n";
  return text;
}

void ProgramPair::compare_into(Examination& examination, ContentWorker& listings,
                               const Cancellation& caller) {
  const Cancellation::Watch forward(caller, [this] { cancellation_.cancel(); });
  summarized_.get();
  const analysis::BinarySummary nothing;
  std::set<std::size_t> unmatched;
  for (std::size_t slice = 0; slice < old_.slices.size(); ++slice) unmatched.insert(slice);
  for (std::size_t slice = 0; slice < new_.slices.size(); ++slice) {
    const std::optional<std::size_t> old_slice = take_counterpart(slice, unmatched);
    ProgramDiff diff = compare_programs(old_slice ? old_.slices[*old_slice] : nothing, new_.slices[slice]);
    for (std::size_t rank = 0; plan_.wants_assembly && rank < diff.functions.size(); ++rank) {
      FunctionChange& function = diff.functions[rank];
      if (!plan_.wants_assembly(function, rank)) continue;
      function.assembly = listings.compare_listings(old_.listing(function.old_address, old_slice.value_or(0)),
                                                    new_.listing(function.new_address, slice));
      for (content::Hunk& hunk : function.assembly) hunk.heading = function.name;
    }
    examination.programs.push_back(std::move(diff));
  }
  for (const std::size_t slice : unmatched) examination.dropped_slices.push_back(old_.slices[slice].variant);
}

}  // namespace rea::explain
