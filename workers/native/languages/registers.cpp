#include "workers/native/languages/registers.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <vector>

namespace rea::native {
namespace {

// One function's registers at each of its labels.
class LabelStates {
 public:
  using Visit = std::function<void(const Step&, const Registers&)>;

  LabelStates(const Body& body, const Image& image, Convention convention)
      : body_(body), image_(image), convention_(convention), labels_(body.labels()) {
    constexpr int most_passes = 8;
    constexpr std::size_t most_labels = 1 << 16;
    if (labels_.size() <= most_labels) states_.resize(labels_.size());
    for (int passes = 0; !states_.empty() && pass({}); ++passes) {
      if (passes == most_passes) states_.clear();
    }
  }

  // True if a jump backwards has changed what was known.
  bool pass(const Visit& visit) {
    constexpr Register ecx = 1;
    Registers now;
    const auto arguments = argument_registers(image_);
    if (!arguments.empty() || image_.format == Format::pe)
      now.set(arguments.empty() ? ecx : arguments.front(), {Held::Kind::receiver});
    bool is_reached = true;
    bool has_changed = false;
    std::size_t label = 0;
    Address expected = body_.start;
    for (const Step& step : body_.steps) {
      is_reached = is_reached && step.address == expected;
      if (label < labels_.size() && labels_[label] == step.address) {
        if (is_reached) arrive(step.address, now);
        is_reached = !states_.empty() && states_[label].has_value();
        if (is_reached) now = *states_[label];
        ++label;
      }
      if (!is_reached) now = {};
      if (visit) visit(step, now);
      now.run(step, image_, convention_);
      const auto jump_to = [&](Address target) {
        has_changed |= arrive(target, now) && target <= step.address;
      };
      if (step.is_direct_jump()) jump_to(step.use.target);
      if (step.flow == Flow::indirect_jump) {
        const auto table = std::ranges::find(body_.tables, step.address, &JumpTable::jump);
        if (table != body_.tables.end()) std::ranges::for_each(table->targets, jump_to);
      }
      // Padding that nothing reaches must not count as a path into the label after it.
      is_reached = step.falls_through() && (is_reached || !step.is_padding);
      expected = step.end();
    }
    return has_changed;
  }

 private:
  bool arrive(Address target, const Registers& registers) {
    const auto label = std::ranges::lower_bound(labels_, target);
    if (states_.empty() || label == labels_.end() || *label != target) return false;
    std::optional<Registers>& state = states_[label - labels_.begin()];
    if (state) return state->meet(registers);
    state = registers;
    return true;
  }

  const Body& body_;
  const Image& image_;
  Convention convention_;
  std::vector<Address> labels_;
  std::vector<std::optional<Registers>> states_;  // none at all if they are too many or do not settle
};

}  // namespace

Held Registers::result_of(const Step& step, const Image& image) const {
  using enum Held::Kind;
  if (step.effect == Effect::copy) return (*this)[step.base];
  if (step.effect == Effect::constant) return {step.immediate_use ? address : number, false, step.value};
  if (step.effect == Effect::store || step.effect == Effect::compare || step.is_indexed) return {};
  if (step.use.kind == ReferenceKind::address) return {address, false, step.use.target};
  if (step.effect != Effect::load || step.width != image.word_size || step.index != no_register) return {};
  if (step.immediate_use) return {address, false, step.immediate_use.target};  // from Arm's literal pool
  if (step.use) return {loaded, false, step.use.target};
  const Held base = (*this)[step.base];
  if (base.kind == first_word) return {slot, base.is_of_receiver, step.value};
  // The first word of a first word: either a method, or the table of an object that was pointed to.
  if (base.kind == slot && base.number == 0) return {slot, false, step.value};
  return step.value == 0 ? Held{first_word, base.kind == receiver} : Held{};
}

void Registers::run(const Step& step, const Image& image, Convention convention) {
  const Held result = result_of(step, image);
  const std::uint32_t lost = step.clobbered | (step.is_call() ? ~convention.preserved : 0);
  for (std::uint32_t rest = lost; rest != 0; rest &= rest - 1) held_[std::countr_zero(rest)] = {};
  if (step.effect != Effect::store && step.effect != Effect::none) set(step.data, result);
}

bool Registers::meet(const Registers& other) {
  bool has_changed = false;
  for (std::size_t index = 0; index < held_.size(); ++index) {
    if (held_[index].kind == Held::Kind::unknown || held_[index] == other.held_[index]) continue;
    held_[index] = {};
    has_changed = true;
  }
  return has_changed;
}

std::span<const Register> argument_registers(const Image& image) {
  static constexpr std::array<Register, 6> system_v{7, 6, 2, 1, 8, 9};
  static constexpr std::array<Register, 4> windows{1, 2, 8, 9};
  static constexpr std::array<Register, 8> in_order{0, 1, 2, 3, 4, 5, 6, 7};
  switch (image.machine) {
    case Machine::x86_64: return image.format == Format::pe ? std::span<const Register>(windows) : system_v;
    case Machine::arm64: return in_order;
    case Machine::arm: return std::span(in_order).first(4);
    default: return {};
  }
}

void follow_registers(const Body& body, const Image& image, Convention convention,
                      const std::function<void(const Step&, const Registers&)>& visit) {
  LabelStates(body, image, convention).pass(visit);
}

}  // namespace rea::native
