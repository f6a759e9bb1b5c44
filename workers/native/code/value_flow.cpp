#include "workers/native/code/value_flow.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace rea::native {
namespace {

using Kind = Value::Kind;

constexpr std::uint64_t largest_table = 1 << 16;

constexpr std::uint64_t bit(unsigned slot) {
  return std::uint64_t{1} << slot;
}

// Thumb's table follows the instruction, and counts halfwords from there.
Value inline_table(const Step& step, const Value& index) {
  return {.kind = Kind::entry,
          .width = step.width,
          .shift = 1,
          .count = index.kind == Kind::bounded ? index.count : 0,
          .number = step.end(),
          .base = step.end()};
}

}  // namespace

void ValueFlow::begin_function(Convention convention, bool is_stub, Depth depth) {
  constexpr Register ebx = 3;
  convention_ = convention;
  known_ = 0;
  stack_depth_ = depth == Depth::follow && convention.pushing != no_register ? 0 : Step::no_depth;
  has_relied_on_depth_ = has_lost_depth_ = false;
  last_anchors_.fill(0);
  comparison_.reset();
  spills_.clear();
  saved_.clear();
  if (is_stub && image_.machine == Machine::x86)
    set(ebx, {.kind = Kind::anchor, .number = image_.offset_table});
}

bool ValueFlow::may_have_mistaken_slot(const Body& body) const {
  return has_relied_on_depth_ && (has_lost_depth_ || !body.has_balanced_stack());
}

Value ValueFlow::get(unsigned slot) const {
  return slot < values_.size() && (known_ & bit(slot)) != 0 ? values_[slot] : Value{};
}

void ValueFlow::set(unsigned slot, const Value& value) {
  if (slot >= values_.size()) return;
  known_ &= ~bit(slot);
  if (value.kind == Kind::unknown) return;
  known_ |= bit(slot);
  values_[slot] = value;
  if (value.kind == Kind::anchor && slot < first_spill) last_anchors_[slot] = value.number;
}

Address ValueFlow::wrap(Address address) const {
  return image_.word_size == 4 ? static_cast<std::uint32_t>(address) : address;
}

bool ValueFlow::is_program_address(Address address) const {
  if (!image_.has_fixed_addresses) return false;
  // One past the end of an array is an address too.
  const Section* section = image_.section_at(address);
  if (section == nullptr) section = image_.section_at(address - 1);
  // Only its name may make a section metadata, and code that reads a table there depends on its values.
  return section != nullptr && (section->has_telling_addresses() || section->role == Section::Role::metadata);
}

ValueFlow::Snapshot ValueFlow::save() {
  const Snapshot snapshot{known_, saved_.size(), stack_depth_};
  for (std::uint64_t rest = known_; rest != 0; rest &= rest - 1)
    saved_.push_back(values_[std::countr_zero(rest)]);
  return snapshot;
}

void ValueFlow::restore(Snapshot snapshot) {
  known_ = snapshot.known;
  stack_depth_ = snapshot.stack_depth;
  comparison_.reset();
  for (std::uint64_t rest = known_; rest != 0; rest &= rest - 1)
    values_[std::countr_zero(rest)] = saved_[snapshot.first_value++];
}

void ValueFlow::restore_preserved_anchors() {
  restore({});
  // On x86-64 the registers that outlive a call are too few to go on holding one thing.
  if (image_.machine == Machine::x86_64) return;
  for (unsigned slot = 0; slot < first_spill; ++slot) {
    if ((convention_.preserved & bit(slot)) != 0 && last_anchors_[slot] != 0)
      set(slot, {.kind = Kind::anchor, .number = last_anchors_[slot]});
  }
}

void ValueFlow::bound_compared(std::uint64_t extra) {
  if (!comparison_ || comparison_->limit >= largest_table) return;
  set(comparison_->subject,
      {.kind = Kind::bounded, .count = static_cast<std::uint32_t>(comparison_->limit + extra)});
}

ValueFlow::Snapshot ValueFlow::fork(const Step& branch) {
  const bool bounds_taken = branch.guard == Guard::below || branch.guard == Guard::below_or_equal;
  if (bounds_taken) bound_compared(branch.guard == Guard::below ? 0 : 1);
  const Snapshot taken = save();
  if (bounds_taken && comparison_) set(comparison_->subject, {});
  if (branch.guard == Guard::above || branch.guard == Guard::above_or_equal)
    bound_compared(branch.guard == Guard::above ? 1 : 0);
  comparison_.reset();
  return taken;
}

Value ValueFlow::apply(std::vector<Step>& steps) {
  Step& step = steps.back();
  step.stack_depth = stack_depth_;
  // Some padding is a sum or a move of a register to itself, which must go on holding what it held.
  if (step.is_padding && step.flow == Flow::next) return {};
  if (step.immediate_operand != Instruction::no_operand && is_program_address(step.immediate) &&
      !image_.is_inside_linker_table(step.immediate))
    step.immediate_use = {step.immediate, ReferenceKind::address, true};
  if (step.base != no_register && (convention_.stack & bit(step.base)) != 0 && move_through_stack(step))
    return {};

  const Value result = step.has_inline_table ? inline_table(step, get(step.index)) : evaluate(steps);
  const ReferenceKind transfer = step.is_call() ? ReferenceKind::call : ReferenceKind::jump;
  if (step.is_direct()) {
    step.use = {image_.code_address(step.value), transfer, true};
  } else if (step.flow == Flow::indirect_call || step.flow == Flow::indirect_jump) {
    if (result.kind == Kind::loaded || result.kind == Kind::address)
      step.use = {image_.code_address(result.number), transfer, step.use.is_in_operand};
  }

  if (stack_depth_ != Step::no_depth) move_stack_pointer(step);
  known_ &= ~std::uint64_t{step.clobbered};
  if (comparison_ && step.effect != Effect::compare && (step.clobbered & bit(comparison_->subject)) != 0)
    comparison_.reset();
  if (step.is_call() && step.effect != Effect::anchor)
    known_ &= convention_.preserved | (bit(compared_memory) - bit(first_spill));
  if (step.effect != Effect::store && step.effect != Effect::none) set(step.data, result);
  return result;
}

void ValueFlow::move_stack_pointer(const Step& step) {
  // A call takes back what it pushed, as does the pop that gives an anchor.
  const bool comes_back = step.is_call() || step.effect == Effect::anchor || step.flow == Flow::exit;
  if (comes_back || (step.clobbered & bit(convention_.pushing)) == 0) return;
  const std::int64_t depth = std::int64_t{stack_depth_} + step.stack_growth;
  if (step.stack_growth == 0 || depth < 0 || depth > INT32_MAX) {
    has_lost_depth_ = true;
    stack_depth_ = Step::no_depth;
    return;
  }
  if (step.stack_growth > 0)
    overwrite({convention_.pushing, static_cast<std::uint64_t>(-depth)}, step.stack_growth);
  stack_depth_ = static_cast<std::int32_t>(depth);
}

void ValueFlow::overwrite(Spill start, std::uint64_t size) {
  for (unsigned index = 0; index < spills_.size(); ++index) {
    const auto& [base, offset] = spills_[index];
    if (base == start.base && (offset - start.offset < size || start.offset - offset < image_.word_size))
      set(first_spill + index, {});
  }
}

// True if the step stores an anchor on the stack or takes one back.
bool ValueFlow::move_through_stack(const Step& step) {
  const bool is_store = step.effect == Effect::store;
  if ((!is_store && step.effect != Effect::load) || step.index != no_register || get(step.base).locates())
    return false;
  const bool needs_depth = step.base == convention_.pushing;
  if (needs_depth && stack_depth_ == Step::no_depth) return false;
  bool has_moved = false;
  std::uint64_t offset = step.value - (needs_depth ? stack_depth_ : 0);
  if (is_store)
    overwrite({step.base, offset}, std::uint64_t{step.width} * (step.second_data != no_register ? 2 : 1));
  for (const Register data : {step.data, step.second_data}) {
    const Spill place{step.base, std::exchange(offset, offset + step.width)};
    if (data == no_register) continue;
    const auto slot = first_spill + static_cast<unsigned>(std::find(spills_.begin(), spills_.end(), place) -
                                                          spills_.begin());
    const Value value = get(is_store ? data : slot);
    if (value.kind != Kind::anchor || slot >= compared_memory) continue;
    if (is_store) {
      if (slot - first_spill == spills_.size()) spills_.push_back(place);
      set(slot, value);
    } else {
      if (!has_moved) known_ &= ~std::uint64_t{step.clobbered};
      set(data, value);
      has_relied_on_depth_ = has_relied_on_depth_ || needs_depth;
    }
    has_moved = true;
  }
  return has_moved;
}

Value ValueFlow::evaluate(std::vector<Step>& steps) {
  Step& step = steps.back();
  const auto here = static_cast<std::uint32_t>(steps.size() - 1);
  switch (step.effect) {
    case Effect::none: return {};
    case Effect::constant:
      if (step.immediate_use) return {.kind = Kind::address, .number = step.value};
      if (image_.machine != Machine::arm) return {};
      return {.kind = Kind::constant, .origin = here, .number = step.value};
    case Effect::high_half: {
      const Value low = get(step.base);
      const Address whole = step.value << 16 | low.number;
      if (low.kind != Kind::constant || !is_program_address(whole)) return {};
      steps[low.origin].holds_partial_address = true;
      step.use = {whole, ReferenceKind::address, true};
      return {.kind = Kind::address, .number = whole};
    }
    case Effect::anchor:
      step.holds_partial_address = !step.is_direct();
      return {.kind = Kind::anchor, .number = step.is_direct() ? step.end() : step.value};
    case Effect::advance:
      if (get(step.base).kind != Kind::anchor) return add(steps);
      step.holds_partial_address = true;
      return {.kind = Kind::anchor, .number = wrap(get(step.base).number + step.value)};
    case Effect::copy: return get(step.base);
    case Effect::sum: return add(steps);
    case Effect::compare:
      comparison_ = Comparison{step.width != 0 ? compared_memory : step.base, step.immediate};
      if (comparison_->subject >= values_.size()) comparison_.reset();
      return step.width != 0 ? access(steps) : Value{};
    default: return access(steps);
  }
}

// The address that the last step's sum amounts to, leaving out an index that is not known.
Use ValueFlow::locate(std::vector<Step>& steps) {
  Step& step = steps.back();
  Value base = get(step.base);
  Value index = get(step.index);
  const bool is_swapped = !base.locates() && index.locates() && step.shift == 0;
  if (is_swapped) std::swap(base, index);
  step.is_indexed = (is_swapped ? step.base : step.index) != no_register;

  const bool can_name = step.value_operand != Instruction::no_operand;
  Address offset = step.value;
  if (index.kind == Kind::constant && step.shift == 0 && (step.is_pc_relative || base.locates())) {
    // 32-bit Arm loads a distance from a literal pool and adds the program counter to it.
    steps[index.origin].holds_partial_address = true;
    step.is_indexed = false;
    offset += index.number;
  }
  if (step.is_pc_relative) return {wrap(offset), ReferenceKind::address, can_name};
  if (base.kind == Kind::anchor) return {wrap(base.number + offset), ReferenceKind::address, can_name};
  const bool is_arithmetic = step.effect == Effect::sum && image_.is_inside_linker_table(step.value);
  if (image_.machine != Machine::arm64 && can_name && !is_arithmetic && is_program_address(wrap(offset))) {
    step.is_indexed = step.base != no_register || step.index != no_register;
    return {wrap(offset), ReferenceKind::address, true};
  }
  if (base.kind == Kind::address) return {wrap(base.number + offset), ReferenceKind::address, false};
  return {};
}

Value ValueFlow::add(std::vector<Step>& steps) {
  Step& step = steps.back();
  Value base = get(step.base);
  Value index = get(step.index);
  if (base.kind == Kind::entry && step.shift == 0) std::swap(base, index);
  if (index.kind == Kind::entry && base.locates()) {
    index.base = base.number;
    index.shift = step.shift;
    index.is_signed = index.is_signed || step.is_signed;
    return index;
  }
  if (step.base == no_register && step.value == 0 && index.kind == Kind::bounded) return index;

  const Use use = locate(steps);
  if (!use) return {};
  // A few bytes on from a known address is a pointer on its way through an array, not a new object.
  const bool names_object =
      step.index != no_register ? !step.is_indexed : image_.machine == Machine::arm64 && step.value >= 8;
  if (use.is_in_operand || step.is_pc_relative || names_object) step.use = use;
  return step.is_indexed ? Value{} : Value{.kind = Kind::address, .number = use.target};
}

Value ValueFlow::access(std::vector<Step>& steps) {
  Step& step = steps.back();
  const Value compared = get(compared_memory);
  set(compared_memory, {});
  const Use use = locate(steps);
  if (!use) return step.effect == Effect::load ? compared : Value{};

  // x86 names every object in the operand; an offset from a register there is just a field.
  const bool is_x86 = image_.machine == Machine::x86 || image_.machine == Machine::x86_64;
  if (use.is_in_operand || (!is_x86 && !step.is_indexed)) {
    step.use = use;
    step.use.kind = step.effect == Effect::store ? ReferenceKind::write : ReferenceKind::read;
  }
  if (step.effect != Effect::load) return {};
  if (step.is_indexed) {
    const Value index = get(step.index).kind == Kind::bounded ? get(step.index) : get(step.base);
    return {.kind = Kind::entry,
            .width = step.width,
            .is_signed = step.is_signed,
            .count = index.kind == Kind::bounded ? index.count : 0,
            .number = use.target};
  }
  if (image_.machine == Machine::arm && step.is_pc_relative && step.width == 4) {
    const Address literal = image_.read(use.target, 4).value_or(0);
    if (!is_program_address(literal))
      return {
          .kind = Kind::constant, .origin = static_cast<std::uint32_t>(steps.size() - 1), .number = literal};
    step.holds_partial_address = true;
    step.immediate_use = {literal, ReferenceKind::address, false};
    return {.kind = Kind::address, .number = literal};
  }
  if (compared.kind == Kind::bounded) return compared;
  const bool may_be_slot =
      step.use && step.width == image_.word_size && image_.pointer_at(use.target) != nullptr;
  return may_be_slot ? Value{.kind = Kind::loaded, .number = use.target} : Value{};
}

}  // namespace rea::native
