#include "workers/native/decompile/callers.h"

#include <algorithm>

#include "workers/native/sorted.h"

namespace rea::native {
namespace {

constexpr std::size_t most_call_sites = 8;
constexpr int most_instructions_per_site = 24;

class SiteReader {
 public:
  SiteReader(const Routine& callee, Semantics& semantics)
      : image_(callee.program.image()), semantics_(semantics) {
    for (const Variable argument : callee.convention.argument_registers()) arguments_ |= bit_of(argument);
    for (const Variable result : callee.convention.results)
      results_ |= result.width != 80 ? bit_of(result) : 0;
    first_results_ = bit_of(callee.convention.results[0]) |
                     bit_of(callee.convention.results[callee.convention.integer_results]);
    builder_.enter(scratch_.add_block(0));
    semantics.start(builder_);
  }

  void read_after(Address call) {
    const auto transfer = lift(call);
    if (!transfer) return;
    std::vector<std::pair<Address, ir::Bits>> paths{{call + transfer->size, results_}};
    for (int left = most_instructions_per_site; !paths.empty(); --left) {
      const auto [address, held] = paths.back();
      paths.pop_back();
      const auto next = left > 0 ? lift(address) : std::nullopt;
      const ir::Builder::Traffic traffic = builder_.traffic;
      // What is read and written at once may be only a part of the register.
      if (next) read |= held & traffic.read & ~traffic.written;
      const bool stays =
          next && (next->flow == Flow::next || next->flow == Flow::branch || next->flow == Flow::jump);
      const bool calls = next && (next->flow == Flow::call || next->flow == Flow::indirect_call);
      may_be_read |= held & (stays ? traffic.read : calls ? arguments_ | traffic.read : first_results_);
      const ir::Bits kept = held & ~traffic.written;
      if (!stays || kept == 0) continue;
      if (next->flow != Flow::next) paths.emplace_back(next->target, kept);
      if (next->flow != Flow::jump) paths.emplace_back(address + next->size, kept);
    }
  }

  ir::Bits read = 0;
  ir::Bits may_be_read = 0;

 private:
  std::optional<Transfer> lift(Address address) {
    builder_.traffic = {};
    return semantics_.lift(builder_, address, image_.bytes_from(address));
  }

  const Image& image_;
  Semantics& semantics_;
  ir::Function scratch_;
  ir::Builder builder_{scratch_};
  ir::Bits arguments_ = 0;
  ir::Bits results_ = 0;
  ir::Bits first_results_ = 0;
};

}  // namespace

const std::vector<UsualArguments::Approach>& UsualArguments::approaches_in(const Function& caller) {
  const auto [known, is_new] = approaches_.try_emplace(caller.start);
  if (!is_new) return known->second;
  const std::vector<Step>& steps = program_.body_of(caller, thread_).steps;
  std::size_t run = 0;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const std::size_t length = std::min<std::size_t>(run, most_instructions_per_site);
    run = steps[index].flow == Flow::next ? run + 1 : 0;
    if (run == 0) known->second.push_back({steps[index - length].address, steps[index].address});
  }
  return known->second;
}

// The registers that the instructions just before a call write and do not read again.
ir::Bits UsualArguments::registers_set_for(Address call) {
  const Function* caller = program_.function_holding(call);
  const Approach* approach =
      caller != nullptr ? first_at(approaches_in(*caller), call, &Approach::transfer) : nullptr;
  if (approach == nullptr) return 0;
  ir::Function scratch;
  ir::Builder builder(scratch);
  builder.enter(scratch.add_block(0));
  semantics_.start(builder);
  ir::Bits fresh = 0;
  for (Address address = approach->start; address < call;) {
    builder.traffic = {};
    const auto lifted = semantics_.lift(builder, address, program_.image().bytes_from(address));
    if (!lifted) return 0;
    fresh = (fresh & ~builder.traffic.read) | builder.traffic.written;
    address += lifted->size;
  }
  return fresh;
}

std::size_t UsualArguments::count(Address target, const CallingConvention& convention) {
  const auto [known, is_new] = counts_.try_emplace({target, convention.is_go});
  if (!is_new) return known->second;
  const auto edges = program_.edges_to(target);
  std::vector<std::size_t> counts;
  for (const Edge& edge : edges.first(std::min(edges.size(), most_call_sites))) {
    if (edge.kind != ReferenceKind::call && edge.kind != ReferenceKind::jump) continue;
    const ir::Bits fresh = registers_set_for(edge.source);
    std::size_t count = convention.integers.size();
    while (count > 0 && (fresh & bit_of(convention.integers[count - 1])) == 0) --count;
    if (count > 0) counts.push_back(count);
  }
  std::ranges::sort(counts);
  return known->second = counts.empty() ? 0 : counts[counts.size() / 2];
}

ResultUse result_use(const Routine& callee, Semantics& semantics) {
  const Address start = callee.function.start;
  const auto edges = callee.program.edges_to(start);
  if (edges.empty()) return {};
  SiteReader reader(callee, semantics);
  const auto is_call = [](const Edge& edge) { return edge.kind == ReferenceKind::call; };
  for (const Edge& edge : edges.first(std::min(edges.size(), most_call_sites))) {
    if (is_call(edge)) reader.read_after(edge.source);
  }
  const Name* name = callee.program.names().original(start);
  const bool knows_all_callers = edges.size() <= most_call_sites && std::ranges::all_of(edges, is_call) &&
                                 (name == nullptr || !name->is_linkage);
  return {reader.read, knows_all_callers && (reader.may_be_read & bit_of(callee.convention.results[0])) == 0};
}

}  // namespace rea::native
