#include <bit>

#include "ipc/shared/words.h"
#include "workers/native/machine/lifter.h"

namespace rea::native {
namespace {

constexpr std::uint64_t page_mask = 0xfff;

enum class Shape : std::uint8_t {
  other,
  hint,
  undefined,
  conditional,
  page,
  near_address,
  add_immediate,
  add_shifted,
  add_extended,
  move,
  move_immediate,
  or_immediate,
  compare,
  scaled_access,
  unscaled_access,
  indexed_access,
  pair_access,
  literal_load,
};

struct Form {
  Flow flow = Flow::next;
  Shape shape = Shape::other;
  std::uint8_t width = 0;
  bool is_store = false;
  bool is_signed = false;
};

Flow flow_of(std::string_view name) {
  if (name == "BL") return Flow::call;
  if (name == "B") return Flow::jump;
  if (is_one_of(name, {"Bcc", "BCcc"}) || starts_with_one_of(name, {"CBZ", "CBNZ", "TBZ", "TBNZ"}))
    return Flow::branch;
  if (name.starts_with("BLR")) return Flow::indirect_call;
  if (name == "BR" || name.starts_with("BRA")) return Flow::indirect_jump;
  if (starts_with_one_of(name, {"RET", "ERET"})) return Flow::exit;
  return is_one_of(name, {"BRK", "UDF", "HLT"}) ? Flow::trap : Flow::next;
}

Shape shape_of(std::string_view name) {
  if (name == "HINT") return Shape::hint;
  if (name == "UDF") return Shape::undefined;
  if (name == "Bcc") return Shape::conditional;
  if (name == "ADRP") return Shape::page;
  if (name == "ADR") return Shape::near_address;
  if (name == "ADDXri") return Shape::add_immediate;
  if (name == "ADDXrs") return Shape::add_shifted;
  if (name == "ADDXrx") return Shape::add_extended;
  if (is_one_of(name, {"ORRXrs", "ORRWrs"})) return Shape::move;
  if (is_one_of(name, {"MOVZXi", "MOVZWi"})) return Shape::move_immediate;
  if (name == "ORRXri") return Shape::or_immediate;
  if (is_one_of(name, {"SUBSWri", "SUBSXri"})) return Shape::compare;
  if (starts_with_one_of(name, {"LDUR", "STUR"})) return Shape::unscaled_access;
  if (is_one_of(name, {"LDPXi", "LDPWi", "LDPQi", "LDPDi", "STPXi", "STPWi", "STPQi", "STPDi"}))
    return Shape::pair_access;
  if (!starts_with_one_of(name, {"LDR", "STR", "PRFM"})) return Shape::other;
  if (name.ends_with("ui")) return Shape::scaled_access;
  if (name.ends_with("roW") || name.ends_with("roX")) return Shape::indexed_access;
  return name.ends_with('l') ? Shape::literal_load : Shape::other;
}

// LDRBBui, LDRSHWroX and LDURQi say what they access right after their stem.
void read_width(std::string_view name, Form& form) {
  std::string_view kind = name.substr(name[2] == 'U' ? 4 : 3);
  form.is_store = name.starts_with("ST");
  form.is_signed = starts_with_one_of(kind, {"SB", "SH", "SW"});
  if (form.is_signed) kind.remove_prefix(1);
  switch (kind.front()) {
    case 'B': form.width = 1; break;
    case 'H': form.width = 2; break;
    case 'W':
    case 'S': form.width = 4; break;
    case 'Q': form.width = 16; break;
    default: form.width = 8;
  }
}

// The value of a 64-bit logical immediate that is one rotated run of ones, as Go writes lengths; else 0.
std::uint64_t run_of_ones(std::uint64_t encoded) {
  if ((encoded >> 12 & 1) == 0) return 0;
  return std::rotr((std::uint64_t{2} << (encoded & 63)) - 1, static_cast<int>(encoded >> 6 & 63));
}

class Arm64Lifter final : public Lifter {
 public:
  explicit Arm64Lifter(Vocabulary& vocabulary) : words_(vocabulary), forms_(vocabulary) {
    for (Register number = 0; number < 29; ++number)
      vocabulary.number_register("X" + std::to_string(number), number);
    vocabulary.number_register("FP", 29);
    vocabulary.number_register("LR", 30);
    vocabulary.number_register("SP", 31);
  }

  [[nodiscard]] Convention convention() const override {
    return {.preserved = 0xbff80000, .stack = 0xa0000000};  // x19 to x29 and sp; x29 and sp
  }

  void lift(const llvm::MCInst& raw, Instruction& instruction) override {
    const Form& form = forms_.get(raw, [&] {
      const std::string_view name = words_.name(raw);
      Form made{flow_of(name), shape_of(name)};
      if (made.shape >= Shape::scaled_access) read_width(name, made);
      return made;
    });
    instruction.flow = form.flow;
    if (instruction.is_direct()) {
      instruction.value_operand = static_cast<std::uint8_t>(raw.getNumOperands() - 1);
      instruction.value = instruction.address + Vocabulary::number(raw, instruction.value_operand) * 4;
      if (form.shape == Shape::conditional) instruction.guard = arm_guard(Vocabulary::number(raw, 0));
    } else if (form.flow == Flow::indirect_call || form.flow == Flow::indirect_jump) {
      instruction.effect = Effect::copy;
      instruction.base = words_.general(raw, 0);
    } else if (form.shape >= Shape::scaled_access) {
      lift_access(raw, form, instruction);
    } else if (form.shape == Shape::hint || form.shape == Shape::undefined) {
      instruction.is_padding = Vocabulary::number(raw, 0) == 0;
      instruction.is_unlikely = form.shape == Shape::undefined;
    } else if (form.shape != Shape::other) {
      lift_arithmetic(raw, form.shape, instruction);
    }
  }

 private:
  void lift_arithmetic(const llvm::MCInst& raw, Shape shape, Instruction& instruction) const {
    const std::int64_t modifier = Vocabulary::number(raw, 3);
    instruction.effect = Effect::sum;
    instruction.data = words_.general(raw, 0);
    instruction.base = words_.general(raw, 1);
    switch (shape) {
      case Shape::page:
      case Shape::near_address: return lift_pc_relative(shape, Vocabulary::number(raw, 1), instruction);
      case Shape::add_immediate:
        instruction.value = Vocabulary::number(raw, 2) << (modifier & 63);
        instruction.value_operand = 2;
        return;
      case Shape::add_shifted:
      case Shape::add_extended:
        instruction.index = words_.general(raw, 2);
        instruction.shift = static_cast<std::uint8_t>(modifier & (shape == Shape::add_shifted ? 63 : 7));
        instruction.is_signed = shape == Shape::add_extended && modifier >> 3 >= 4;
        return;
      case Shape::move:  // an `orr` with the zero register
        instruction.effect = instruction.base == no_register && modifier == 0 ? Effect::copy : Effect::none;
        instruction.base = words_.general(raw, 2);
        return;
      case Shape::move_immediate:
        instruction.effect = Effect::constant;
        instruction.value = Vocabulary::number(raw, 1) << (Vocabulary::number(raw, 2) & 63);
        return;
      case Shape::or_immediate:
        instruction.value = run_of_ones(Vocabulary::number(raw, 2));
        instruction.effect =
            instruction.base == no_register && instruction.value != 0 ? Effect::constant : Effect::none;
        return;
      default:
        instruction.effect = Effect::compare;
        instruction.data = no_register;
        instruction.immediate = Vocabulary::number(raw, 2) << (modifier & 63);
    }
  }

  static void lift_pc_relative(Shape shape, std::int64_t offset, Instruction& instruction) {
    instruction.value = shape == Shape::page ? (instruction.address & ~page_mask) + offset * 4096
                                             : instruction.address + offset;
    instruction.value_operand = 1;
    instruction.is_pc_relative = true;
    // In the last two words of a page, a linker turns adrp into adr.
    const bool was_page = (instruction.address & page_mask) >= 0xff8 && (instruction.value & page_mask) == 0;
    if (shape == Shape::page || was_page) instruction.effect = Effect::anchor;
  }

  void lift_access(const llvm::MCInst& raw, const Form& form, Instruction& instruction) const {
    instruction.effect = form.is_store ? Effect::store : Effect::load;
    instruction.width = form.width;
    instruction.is_signed = form.is_signed;
    instruction.data = words_.general(raw, 0);
    instruction.base = words_.general(raw, 1);
    switch (form.shape) {
      case Shape::scaled_access:
        instruction.value = Vocabulary::number(raw, 2) * form.width;
        instruction.value_operand = 2;
        return;
      case Shape::unscaled_access: instruction.value = Vocabulary::number(raw, 2); return;
      case Shape::indexed_access:
        instruction.index = words_.general(raw, 2);
        if (Vocabulary::number(raw, 4) != 0)
          instruction.shift = static_cast<std::uint8_t>(llvm::countr_zero(form.width));
        return;
      case Shape::pair_access:
        instruction.second_data = words_.general(raw, 1);
        instruction.base = words_.general(raw, 2);
        instruction.value = Vocabulary::number(raw, 3) * form.width;
        return;
      default:
        instruction.value = instruction.address + Vocabulary::number(raw, 1) * 4;
        instruction.value_operand = 1;
        instruction.is_pc_relative = true;
    }
  }

  const Vocabulary& words_;
  FormCache<Form> forms_;
};

}  // namespace

std::unique_ptr<Lifter> make_arm64_lifter(Vocabulary& vocabulary) {
  return std::make_unique<Arm64Lifter>(vocabulary);
}

}  // namespace rea::native
