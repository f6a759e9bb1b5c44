#include <array>

#include "ipc/shared/words.h"
#include "workers/native/machine/lifter.h"

namespace rea::native {
namespace {

using namespace std::string_view_literals;

// In encoding order, so that a register's number here is the one in its instructions.
constexpr std::array<std::string_view, 16> register_names{"RAX", "RCX", "RDX", "RBX", "RSP", "RBP",
                                                          "RSI", "RDI", "R8",  "R9",  "R10", "R11",
                                                          "R12", "R13", "R14", "R15"};
constexpr Register stack_pointer = 4;

enum class Shape : std::uint8_t {
  other,
  padding,
  lea,
  load,
  store,
  move,
  extend_accumulator,
  move_immediate,
  add,
  add_immediate,
  compare_immediate,
  pop,
};

// The last two move the stack pointer if it is the register that they name.
enum class StackMove : std::uint8_t { none, push, pop, subtract, add };

struct Form {
  Flow flow = Flow::next;
  Shape shape = Shape::other;
  StackMove stack_move = StackMove::none;
  std::uint8_t memory_operand = Instruction::no_operand;  // the first of base, scale, index, offset, segment
  std::uint8_t width = 0;
  bool is_absolute = false;  // the memory operand is only an offset and a segment
  bool is_store = false;
  bool has_wide_immediate = false;
  bool is_unlikely = false;
};

Flow flow_of(std::string_view name, const llvm::MCInstrDesc& description, bool is_direct) {
  if (is_one_of(name, {"TRAP", "INT3", "HLT"}) || name.starts_with("UD1")) return Flow::trap;
  if (description.isReturn() || starts_with_one_of(name, {"RET", "LRET", "IRET"})) return Flow::exit;
  if (description.isCall()) return is_direct ? Flow::call : Flow::indirect_call;
  if (is_direct) return name.starts_with("JMP") ? Flow::jump : Flow::branch;
  return starts_with_one_of(name, {"JMP", "FARJMP"}) ? Flow::indirect_jump : Flow::next;
}

Shape shape_of(std::string_view name) {
  if (name.starts_with("NOOP") || is_one_of(name, {"INT3", "XCHG16ar"})) return Shape::padding;
  if (is_one_of(name, {"LEA64r", "LEA32r", "LEA64_32r"})) return Shape::lea;
  if (is_one_of(name, {"MOV64rm", "MOV32rm"})) return Shape::load;
  if (name == "MOV64mr") return Shape::store;
  if (starts_with_one_of(name, {"MOVSX", "MOVZX"}))
    return name.find("rm") != std::string_view::npos ? Shape::load : Shape::move;
  if (starts_with_one_of(name, {"MOV64rr", "MOV32rr"})) return Shape::move;
  if (name == "CDQE") return Shape::extend_accumulator;
  if (starts_with_one_of(name, {"MOV32ri", "MOV64ri"})) return Shape::move_immediate;
  if (starts_with_one_of(name, {"ADD64rr", "ADD32rr"})) return Shape::add;
  if (is_one_of(name, {"ADD32ri", "ADD32i32"})) return Shape::add_immediate;
  if (starts_with_one_of(name, {"CMP8", "CMP16", "CMP32", "CMP64"}) &&
      name.find('i') != std::string_view::npos)
    return Shape::compare_immediate;
  return name == "POP32r" ? Shape::pop : Shape::other;
}

StackMove stack_move_of(std::string_view name) {
  if (starts_with_one_of(name, {"PUSH32", "PUSHF32"})) return StackMove::push;
  if (starts_with_one_of(name, {"POP32", "POPF32"})) return StackMove::pop;
  if (name.starts_with("SUB32ri")) return StackMove::subtract;
  return name.starts_with("ADD32ri") ? StackMove::add : StackMove::none;
}

// LLVM says how much an instruction accesses only when it prints it.
std::uint8_t width_in(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, std::uint8_t>, 8> widths{{{" byte ptr", 1},
                                                                                    {" word ptr", 2},
                                                                                    {" dword ptr", 4},
                                                                                    {" qword ptr", 8},
                                                                                    {" tbyte ptr", 10},
                                                                                    {" xmmword ptr", 16},
                                                                                    {" ymmword ptr", 32},
                                                                                    {" zmmword ptr", 64}}};
  for (const auto& [phrase, width] : widths) {
    if (text.find(phrase) != std::string_view::npos) return width;
  }
  return 0;
}

Guard guard_of(std::int64_t condition) {
  switch (condition) {
    case 2: return Guard::below;
    case 3: return Guard::above_or_equal;
    case 6: return Guard::below_or_equal;
    case 7: return Guard::above;
    default: return Guard::none;
  }
}

class X86Lifter final : public Lifter {
 public:
  X86Lifter(Vocabulary& vocabulary, const Image& image)
      : words_(vocabulary),
        image_(image),
        forms_(vocabulary),
        rip_(vocabulary.register_named("RIP")),
        fs_(vocabulary.register_named("FS")),
        gs_(vocabulary.register_named("GS")) {
    Register number = 0;
    for (const std::string_view name : register_names) vocabulary.number_register(name, number++);
  }

  [[nodiscard]] Convention convention() const override {
    constexpr std::uint32_t everywhere = 0xf038;  // rbx, rsp, rbp, r12 to r15
    constexpr std::uint32_t rsi_and_rdi = 0x00c0;
    const bool keeps_more = image_.format == Format::pe || is_narrow();
    return {.preserved = everywhere | (keeps_more ? rsi_and_rdi : 0),
            .stack = 0x0030,
            .pushing = is_narrow() ? stack_pointer : no_register};
  }

  void lift(const llvm::MCInst& raw, Instruction& instruction) override {
    const Form& form = forms_.get(raw, [&] { return classify(raw); });
    instruction.flow = form.flow;
    instruction.is_unlikely = form.is_unlikely;
    instruction.is_padding = form.shape == Shape::padding;
    if (instruction.is_padding) return;
    if (instruction.is_direct()) return lift_direct(raw, instruction);

    if (form.memory_operand != Instruction::no_operand) {
      lift_memory(raw, form, instruction);
    } else if (form.flow == Flow::indirect_call || form.flow == Flow::indirect_jump) {
      instruction.effect = Effect::copy;
      instruction.base = words_.general(raw, 0);
    } else {
      lift_registers(raw, form.shape, instruction);
    }
    // The pop that gives an anchor only takes back what the call before it pushed.
    if (form.stack_move != StackMove::none && instruction.effect != Effect::anchor)
      instruction.stack_growth = stack_growth(raw, form.stack_move);
    if (form.has_wide_immediate || form.shape == Shape::compare_immediate) {
      const unsigned last = raw.getNumOperands() - 1;
      instruction.immediate = as_address(Vocabulary::number(raw, last));
      if (form.has_wide_immediate) instruction.immediate_operand = static_cast<std::uint8_t>(last);
    }
  }

 private:
  [[nodiscard]] bool is_narrow() const { return image_.machine == Machine::x86; }

  [[nodiscard]] Address as_address(std::uint64_t value) const {
    return is_narrow() ? static_cast<std::uint32_t>(value) : value;
  }

  [[nodiscard]] Form classify(const llvm::MCInst& raw) const {
    const std::string_view name = words_.name(raw);
    const llvm::MCInstrDesc& description = words_.describe(raw);
    const auto operands = description.operands();
    const bool is_direct = !operands.empty() && operands[0].OperandType == llvm::MCOI::OPERAND_PCREL;
    Form form{.flow = flow_of(name, description, is_direct), .shape = shape_of(name)};
    if (is_narrow()) form.stack_move = stack_move_of(name);
    form.is_store = description.mayStore() && !starts_with_one_of(name, {"PUSH", "CALL"});
    form.has_wide_immediate =
        is_one_of(name, {"MOV32ri", "MOV64ri", "MOV64ri32", "MOV32mi", "MOV64mi32", "PUSH32i", "PUSH64i32",
                         "CMP32ri", "CMP32mi", "CMP32i32", "CMP64ri32", "CMP64mi32", "CMP64i32", "ADD64ri32",
                         "ADD64i32", "SUB64ri32", "SUB64i32"});
    form.is_unlikely = starts_with_one_of(
        name, {"IN8",   "IN32",    "INSB",    "INSW",    "INSL",    "OUT",  "FAR",  "LRET", "IRET",
               "ENTER", "LOOP",    "ADD8mr",  "ADC8",    "SBB8",    "XLAT", "CLI",  "STI",  "XCHG32ar",
               "LODS",  "MOV16sm", "MOV16ms", "MOV32sr", "MOV32rs", "SAHF", "WAIT", "CMC"});

    const auto* memory = llvm::find_if(operands, [](const llvm::MCOperandInfo& info) {
      return info.OperandType == llvm::MCOI::OPERAND_MEMORY;
    });
    const auto first = static_cast<unsigned>(form.shape == Shape::lea ? 1 : memory - operands.begin());
    const auto is_number = [&](unsigned at) {
      return at < raw.getNumOperands() && raw.getOperand(at).isImm();
    };
    form.is_absolute = memory != operands.end() && is_number(first);
    if (form.is_absolute || (is_number(first + 1) && is_number(first + 3))) {
      form.memory_operand = static_cast<std::uint8_t>(first);
      form.width = width_in(words_.print(raw));
    }
    return form;
  }

  [[nodiscard]] std::int32_t stack_growth(const llvm::MCInst& raw, StackMove move) const {
    if (move == StackMove::push || move == StackMove::pop) return move == StackMove::push ? 4 : -4;
    if (words_.general(raw, 0) != stack_pointer) return 0;
    const std::uint64_t bytes = Vocabulary::number(raw, 2);
    return static_cast<std::int32_t>(move == StackMove::subtract ? bytes : -bytes);
  }

  void lift_direct(const llvm::MCInst& raw, Instruction& instruction) const {
    instruction.value = as_address(instruction.end() + Vocabulary::number(raw, 0));
    instruction.value_operand = 0;
    if (instruction.flow == Flow::branch) instruction.guard = guard_of(Vocabulary::number(raw, 1));
    if (instruction.flow != Flow::call || !is_narrow()) return;
    // 32-bit code learns where it is by calling `mov REGISTER, [esp]; ret`.
    const std::uint64_t callee = image_.read(instruction.value, 4).value_or(0);
    if ((callee & 0xffffc7ff) != 0xc324048b) return;
    instruction.effect = Effect::anchor;
    instruction.data = static_cast<Register>(callee >> 11 & 7);
  }

  void lift_memory(const llvm::MCInst& raw, const Form& form, Instruction& instruction) const {
    const unsigned first = form.memory_operand;
    const unsigned offset = form.is_absolute ? first : first + 3;
    const bool is_in_segment =
        Vocabulary::is_register(raw, offset + 1, fs_) || Vocabulary::is_register(raw, offset + 1, gs_);
    // Only Linux's per-CPU variables are named by an address there. Any other offset is a field of the
    // thread.
    if (is_in_segment && (form.is_absolute || !Vocabulary::is_register(raw, first, rip_))) return;
    instruction.effect = form.is_store ? Effect::store : Effect::load;
    if (form.shape == Shape::lea) instruction.effect = Effect::sum;
    if (form.shape == Shape::compare_immediate) instruction.effect = Effect::compare;
    if (form.shape == Shape::lea || form.shape == Shape::load) instruction.data = words_.general(raw, 0);
    if (form.is_store && (is_narrow() || form.shape == Shape::store))
      instruction.data = words_.general(raw, first + 5);
    instruction.width = form.width;
    instruction.value = Vocabulary::number(raw, offset);
    instruction.value_operand = static_cast<std::uint8_t>(offset);
    if (form.is_absolute) return;

    instruction.base = words_.general(raw, first);
    instruction.index = words_.general(raw, first + 2);
    instruction.shift = static_cast<std::uint8_t>(
        llvm::countr_zero(static_cast<std::uint8_t>(Vocabulary::number(raw, first + 1))));
    instruction.is_pc_relative = Vocabulary::is_register(raw, first, rip_);
    if (instruction.is_pc_relative) instruction.value += instruction.end();
    // Microsoft's compiler reaches tables from the image base.
    if (form.shape == Shape::lea && instruction.is_pc_relative && image_.format == Format::pe &&
        instruction.value == image_.base) {
      instruction.effect = Effect::anchor;
    }
    // GNU as pads 32-bit code with `lea esi, [esi]`.
    instruction.is_padding = form.shape == Shape::lea && is_narrow() &&
                             instruction.base == instruction.data && instruction.index == no_register &&
                             instruction.value == 0;
  }

  void lift_registers(const llvm::MCInst& raw, Shape shape, Instruction& instruction) const {
    // The short forms leave the accumulator unsaid.
    const Register first = raw.getNumOperands() > 1 || shape == Shape::pop ? words_.general(raw, 0) : 0;
    const auto set = [&](Effect effect, Register data, Register base) {
      instruction.effect = effect;
      instruction.data = data;
      instruction.base = base;
    };
    switch (shape) {
      case Shape::move: return set(Effect::copy, first, words_.general(raw, 1));
      case Shape::extend_accumulator: return set(Effect::copy, 0, 0);
      case Shape::compare_immediate: return set(Effect::compare, no_register, first);
      case Shape::move_immediate:
        instruction.value = as_address(Vocabulary::number(raw, 1));
        return set(Effect::constant, first, no_register);
      case Shape::add: instruction.index = words_.general(raw, 2); return set(Effect::sum, first, first);
      case Shape::add_immediate:
        instruction.value_operand = static_cast<std::uint8_t>(raw.getNumOperands() - 1);
        instruction.value = Vocabulary::number(raw, instruction.value_operand);
        return set(Effect::advance, first, first);
      case Shape::pop:  // or by calling the next instruction and popping the return address
        if (!is_narrow() || !image_.bytes_from(instruction.address - 5).starts_with("\xe8\0\0\0\0"sv)) return;
        instruction.value = instruction.address;
        return set(Effect::anchor, first, no_register);
      default: return;
    }
  }

  const Vocabulary& words_;
  const Image& image_;
  FormCache<Form> forms_;
  unsigned rip_;
  unsigned fs_;
  unsigned gs_;
};

}  // namespace

std::unique_ptr<Lifter> make_x86_lifter(Vocabulary& vocabulary, const Image& image) {
  return std::make_unique<X86Lifter>(vocabulary, image);
}

}  // namespace rea::native
