#include "workers/native/decompile/parts.h"

#include <fmt/core.h>

#include <algorithm>

#include "workers/decompiler/ir/function.h"
#include "workers/native/languages/dynamic_calls.h"
#include "workers/native/sorted.h"

namespace rea::native {
namespace {

constexpr std::size_t most_parts = 16;
constexpr std::size_t most_candidates_named = 3;

}  // namespace

void give_up_on_length() {
  throw decompiler::GiveUp(fmt::format("it has more than {} instructions", Parts::most_instructions));
}

Parts::Parts(const Program& program, const Function& function, bool needs_notes, std::size_t thread)
    : program_(program), function_(function) {
  std::vector<const Function*> parts{&function};
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const Body& body = program.body_of(*parts[index], thread);
    if (steps_.size() + body.steps.size() > most_instructions) give_up_on_length();
    const auto add_target = [&](Address target) {
      leaders.insert(target);
      const Function* part =
          body.contains(target) || is_another_function(target) ? nullptr : program.function_holding(target);
      if (part != nullptr && parts.size() < most_parts && std::ranges::find(parts, part) == parts.end())
        parts.push_back(part);
    };
    for (const Step& step : body.steps) {
      if (step.is_direct_jump()) add_target(step.use.target);
    }
    for (const JumpTable& table : body.tables) {
      std::ranges::for_each(table.targets, add_target);
      if (!table.targets.empty()) tables[table.jump] = table;
    }
    const auto last = std::find_if(body.steps.rbegin(), body.steps.rend(),
                                   [](const Step& step) { return !step.is_padding; });
    if (last != body.steps.rend()) last_instructions.insert(last->address);
    steps_.insert(steps_.end(), body.steps.begin(), body.steps.end());
    if (needs_notes) add_notes(body, thread);
  }
  std::ranges::sort(steps_, {}, &Step::address);
}

void Parts::add_notes(const Body& body, std::size_t thread) {
  for (const DynamicCall& call : dynamic_calls_in(program_, body, thread)) {
    std::string& note = notes[call.site] =
        call.selector.empty() ? "" : fmt::format("sends {}", call.selector);
    const std::size_t named = std::min(call.candidates.size(), most_candidates_named);
    for (std::size_t index = 0; index < named; ++index) {
      const Function* method = program_.function_holding(call.candidates[index]);
      note += index > 0 ? ", " : note.empty() ? "may call " : "; may call ";
      note += method != nullptr ? program_.function_name(*method)
                                : analysis::address_text(call.candidates[index]);
    }
    if (call.candidates.size() > named) note += fmt::format(" or {} more", call.candidate_count - named);
  }
}

// Only the function itself jumps to its cold part.
bool Parts::is_another_function(Address target) const {
  const Function* other = program_.function_holding(target);
  if (other == nullptr || other->start != target || target == function_.start) return false;
  if (const Name* name = program_.names().original(target))
    return name->linked.find(".cold") == std::string_view::npos;
  const auto is_from_elsewhere = [&](const Edge& edge) {
    const Function* source = program_.function_holding(edge.source);
    return edge.kind != ReferenceKind::jump || source == nullptr ||
           (source != other && source->start != function_.start);
  };
  return other->is_stub() || std::ranges::any_of(program_.edges_to(target), is_from_elsewhere);
}

const Step* Parts::step_at(Address address) const {
  return first_at(steps_, address, &Step::address);
}

bool Parts::needs_no_fall_through(Address address) const {
  const Step* step = step_at(address);
  while (step != nullptr && step->is_padding && !leaders.contains(step->address)) step = step_at(step->end());
  return step == nullptr || leaders.contains(step->address);
}

std::size_t Parts::count_missing(const std::map<Address, Address>& lifted) const {
  // To discovery, a lock prefix is an instruction of its own.
  return std::ranges::count_if(steps_, [&](const Step& step) {
    return !step.is_padding && step.flow != Flow::trap && !lifted.contains(step.address) &&
           !lifted.contains(step.address - 1);
  });
}

}  // namespace rea::native
