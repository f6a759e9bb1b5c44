#include "tests/workers/native/semantics/interpreter.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "workers/decompiler/ir/evaluate.h"
#include "workers/native/semantics/flags.h"

namespace rea::native {
namespace {

using decompiler::Bits;
using decompiler::Op;

struct UndefinedQuotient {};

class Interpreter {
 public:
  Interpreter(Machine machine, std::string_view code, const MachineState& state)
      : machine_(machine),
        word_(machine == Machine::x86 ? 32 : 64),
        code_(code),
        before_(state),
        after_(state) {
    builder_.enter(function_.add_block(0));
  }

  MachineState run(Semantics& semantics, Address place, bool folds) {
    for (unsigned number = 0; folds && number < variable_count; ++number) {
      const Variable variable = variable_of(machine_, number);
      if (variable.width != 0)
        builder_.write(variable, builder_.constant(variable.width, before_.variables[number]));
    }
    semantics.start(builder_);
    while (place != code_end) {
      const Transfer transfer = semantics.lift(builder_, place, code_.substr(place - code_start)).value();
      perform_effects();
      place = follow(transfer, place + transfer.size);
      if (transfer.flow != Flow::next && place != code_end) semantics.flush(builder_);
    }
    semantics.flush(builder_);
    for (unsigned number = 0; number < variable_count; ++number) {
      const Variable variable = variable_of(machine_, number);
      if (variable.width == 0) continue;
      const Node* last = builder_.read(variable);
      if (last->width != variable.width)
        throw std::runtime_error(fmt::format("variable {} changed width", number));
      after_.variables[number] = value(last);
    }
    return after_;
  }

 private:
  // Return addresses are the calling convention's concern, so here they are ours.
  Address follow(const Transfer& transfer, Address next) {
    const auto known = [&] { return static_cast<Address>(value(transfer.value)); };
    const Variable link = general_register(machine_ == Machine::arm64 ? 30 : 4, word_);
    if (transfer.flow == Flow::exit) {
      Node* held = builder_.read(link);
      if (machine_ == Machine::arm64) return static_cast<Address>(value(held));
      builder_.write(link, builder_.plus(held, word_ / 8 + transfer.popped));
      return static_cast<Address>(load(value(held), word_));
    }
    if (transfer.flow == Flow::call || transfer.flow == Flow::indirect_call) {
      const bool pushes = machine_ != Machine::arm64;
      builder_.write(link, pushes ? builder_.plus(builder_.read(link), -std::int64_t{word_} / 8)
                                  : builder_.constant(word_, next));
      if (pushes) store(value(builder_.read(link)), word_, next);
    }
    if (transfer.flow == Flow::next || (transfer.flow == Flow::branch && known() == 0)) return next;
    return transfer.flow == Flow::indirect_call || transfer.flow == Flow::indirect_jump ? known()
                                                                                        : transfer.target;
  }

  std::uint8_t* memory_at(Bits address, unsigned width) {
    if (address < data_start || address + width / 8 > data_start + data_size)
      throw std::runtime_error("an access is out of bounds");
    return &after_.memory[static_cast<std::size_t>(address - data_start)];
  }

  Bits load(Bits address, unsigned width) {
    Bits loaded = 0;
    const bool is_code = address >= code_start && address + width / 8 <= code_start + code_.size();
    std::memcpy(&loaded,
                is_code ? static_cast<const void*>(&code_[address - code_start]) : memory_at(address, width),
                width / 8);
    return loaded;
  }

  void store(Bits address, unsigned width, Bits stored) {
    std::memcpy(memory_at(address, width), &stored, width / 8);
  }

  std::optional<Bits>& known_value(const Node* node) {
    if (values_.size() <= node->id) values_.resize(function_.node_count());
    return values_[node->id];
  }

  void check_form(const Node* node) const {
    if (!is_well_formed(*node, word_))
      throw std::runtime_error(fmt::format("operation {} is ill-formed", static_cast<int>(node->op)));
  }

  Bits value(const Node* node) {
    if (const std::optional<Bits> known = known_value(node)) return *known;
    check_form(node);
    if (node->op == Op::parameter) return before_.variables[node->number()];
    if (is_leaf(node->op)) return node->constant;
    if (node->op == Op::select) return value(node->operand(value(node->operand(0)) != 0 ? 1 : 2));
    std::array<Bits, 3> operands{};
    for (std::size_t index = 0; index < node->operands.size(); ++index)
      operands[index] = value(node->operand(index));
    const auto result =
        decompiler::evaluate({node->op, node->width, node->operand(0)->width, node->constant}, operands);
    if (!result && is_division(node->op)) throw UndefinedQuotient();
    if (!result)
      throw std::runtime_error(fmt::format("operation {} is undefined", static_cast<int>(node->op)));
    return *(known_value(node) = result);
  }

  Bits perform_on_elements(Op op, unsigned width, const std::array<Bits, 3>& operands) {
    const auto& [first, second, count] = operands;
    for (Bits index = 0; index < count; ++index) {
      const Bits offset = index * (width / 8);
      const Bits other =
          op == Op::copy_elements || op == Op::find_difference ? load(second + offset, width) : second;
      if (op == Op::copy_elements || op == Op::fill_elements) {
        store(first + offset, width, other);
      } else if ((load(first + offset, width) == other) == (op == Op::find_element)) {
        return index;
      }
    }
    return count;
  }

  Bits perform(const Node* effect) {
    if (effect->op == Op::intrinsic)
      throw std::runtime_error("intrinsic " + function_.names[effect->number()]);
    check_form(effect);
    std::array<Bits, 3> operands{};
    for (std::size_t index = 0; index < effect->operands.size(); ++index)
      operands[index] = value(effect->operand(index));
    if (effect->op >= Op::copy_elements && effect->op <= Op::find_difference)
      return perform_on_elements(effect->op, static_cast<unsigned>(effect->constant), operands);
    const auto& [place, given, replacement] = operands;
    const unsigned width = effect->op == Op::store ? effect->operand(1)->width : effect->width;
    const Bits old = load(place, width);
    switch (effect->op) {
      case Op::load: break;
      case Op::atomic_add: store(place, width, old + given); break;
      case Op::atomic_and: store(place, width, old & given); break;
      case Op::atomic_or: store(place, width, old | given); break;
      case Op::atomic_xor: store(place, width, old ^ given); break;
      case Op::atomic_compare_exchange: store(place, width, old == given ? replacement : old); break;
      default: store(place, width, given);
    }
    return old;
  }

  void perform_effects() {
    for (const auto& effects = builder_.block()->effects; performed_ < effects.size(); ++performed_) {
      const Bits result = perform(effects[performed_]);
      known_value(effects[performed_]) = result;
    }
  }

  Machine machine_;
  unsigned word_;
  std::string_view code_;
  const MachineState& before_;
  MachineState after_;
  decompiler::Function function_;
  decompiler::Builder builder_{function_};
  std::vector<std::optional<Bits>> values_;  // by node
  std::size_t performed_ = 0;
};

bool is_among(unsigned width, std::initializer_list<unsigned> widths) {
  return std::ranges::find(widths, width) != widths.end();
}

}  // namespace

std::optional<MachineState> interpret(Machine machine, Semantics& semantics, std::string_view code,
                                      Address start, const MachineState& state, bool folds) {
  try {
    return Interpreter(machine, code, state).run(semantics, start, folds);
  } catch (const UndefinedQuotient&) {
    return std::nullopt;
  }
}

Variable variable_of(Machine machine, unsigned number) {
  const bool is_arm = machine == Machine::arm64;
  const unsigned registers = is_arm ? 32 : machine == Machine::x86 ? 8 : 16;
  if (number < registers) return general_register(number, machine == Machine::x86 ? 32 : 64);
  if (number >= 32 && number < 64 && number % 16 < registers) return vector_register(number - 32);
  if (number >= 64 && number < first_flag && !is_arm) return x87_register(number - 64);
  return {number, number >= first_flag && number < first_flag + flag_count - (is_arm ? 1 : 0) ? 1U : 0U};
}

bool is_well_formed(const Node& node, unsigned address_width) {
  const Op op = node.op;
  const unsigned width = node.width;
  if (op == Op::intrinsic) return true;
  const unsigned first = node.operands.empty() ? 0 : node.operand(0)->width;
  const auto all_from = [&](std::ptrdiff_t index, unsigned wanted) {
    return std::all_of(node.operands.begin() + index, node.operands.end(),
                       [&](const Node* operand) { return operand->width == wanted; });
  };
  if (op == Op::store) return first == address_width && node.operand(1)->width % 8 == 0;
  if (op >= Op::copy_elements && op <= Op::find_difference)
    return first == address_width && node.operand(2)->width == address_width;
  if (!is_among(width, {1, 8, 16, 32, 64, 80, 128})) return false;
  if (is_leaf(op) || op == Op::result) return true;
  if (is_effect(op)) return first == address_width && all_from(1, width);

  const bool takes_floats = op >= Op::fadd && op != Op::signed_to_float && op != Op::unsigned_to_float;
  if (takes_floats && !is_among(first, {32, 64, 80})) return false;
  if (op == Op::float_to_signed || op == Op::float_to_unsigned) return true;
  if (op >= Op::signed_to_float) return is_among(width, {32, 64, 80});
  if (is_comparison(op)) return width == 1 && all_from(0, first);
  if (op >= Op::shl && op <= Op::rotl) return first == width;
  switch (op) {
    case Op::select: return first == 1 && all_from(1, width);
    case Op::zext:
    case Op::sext: return first < width;
    case Op::extract: return width < first && node.constant % width == 0 && node.constant + width <= first;
    case Op::concat: return all_from(0, width / 2);
    default: return all_from(0, width);
  }
}

}  // namespace rea::native
