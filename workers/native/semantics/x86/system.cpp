// Instructions that have no semantics here, and those that do nothing.

#include "workers/native/semantics/x86/lifter.h"

namespace rea::native::x86 {
namespace {

// Of a zmm register, only the half that is a ymm register has variables.
Operand register_for_intrinsic(std::string name) {
  if (name.starts_with("zmm")) name[0] = 'y';
  return parse_register(name);
}

void nothing(Lifter&) {}

// LLVM does not know the kernel's convention. This is Linux's, which covers that of macOS.
void system_call(Lifter& x) {
  if (x.word == 32) return x.intrinsic();
  x.intrinsic({.reads = {"rax", "rdi", "rsi", "rdx", "r10", "r8", "r9"}, .writes = {"rax", "rcx", "r11"}});
}

void interrupt(Lifter& x) {
  constexpr unsigned windows_fast_fail = 0x29;
  if (x.control_byte() == 3 || x.control_byte() == windows_fast_fail) {
    x.transfer.flow = Flow::trap;
    return;
  }
  x.intrinsic({.reads = {"eax", "ebx", "ecx", "edx", "esi", "edi", "ebp"}, .writes = {"eax"}});
}

// LLVM does not list the registers that these save and restore.
void transfer_vector_state(Lifter& x, bool restores) {
  const bool is_extended = x.statement.mnemonic.starts_with('x');
  Accesses accesses{.may_store = !restores};
  if (is_extended) accesses.reads = {"eax", "edx"};
  for (unsigned number = 0; number < x.word / 4; ++number) {
    const std::string name = (is_extended ? "ymm" : "xmm") + std::to_string(number);
    (restores ? accesses.writes : accesses.reads).push_back(name);
  }
  x.intrinsic(accesses);
}

// The word has more flags than those that have variables.
void push_flags(Lifter& x) {
  const unsigned width = 16U << x.variant();
  x.push(x.builder.result(x.builder.intrinsic("pushf", {x.flags_word(width)}), 0, width));
}

void pop_flags(Lifter& x) {
  Node* value = x.pop(16U << x.variant());
  x.builder.intrinsic("popf", {value});
  x.set_flags_from(value);
}

}  // namespace

void Lifter::intrinsic(const Accesses& accesses) {
  decompiler::Operands inputs;
  const auto take = [&](const Operand& operand) {
    if (operand.kind == Operand::Kind::other) return;
    for (Node* part : read_lanes(operand, 128)) inputs.push_back(part);
  };
  for (const std::string& name : accesses.reads)
    name == "eflags" ? inputs.push_back(flags_word(32)) : take(register_for_intrinsic(name));

  // A value in place of its address keeps a stack slot from escaping. Masks can keep memory from being read.
  const bool only_loads = !accesses.may_store && statement.repeat == Repeat::once &&
                          statement.mnemonic.find("mask") == std::string::npos;
  bool has_address = false;
  for (unsigned index = 0; index < statement.count; ++index) {
    const Operand& operand = (*this)[index];
    if (operand.is_immediate()) inputs.push_back(constant(32, static_cast<Bits>(operand.value)));
    if (operand.kind == Operand::Kind::scattered)
      inputs.insert(inputs.end(),
                    {constant(32, operand.scale), constant(32, static_cast<Bits>(operand.value))});
    if (!operand.is_memory()) continue;
    has_address = true;
    only_loads&& index > 0 && operand.width != 0 ? take(operand) : inputs.push_back(address_of(operand));
  }
  if (!has_address) {
    for (const std::string& name : accesses.address_reads) take(register_for_intrinsic(name));
  }

  const std::string_view prefix = statement.repeat == Repeat::once          ? ""
                                  : statement.repeat == Repeat::while_equal ? "rep_"
                                                                            : "repne_";
  Node* call =
      builder.intrinsic(std::string(statement.is_locked ? "lock_" : prefix) + statement.mnemonic, inputs);
  unsigned count = 0;
  for (const std::string& name : accesses.writes) {
    if (name == "eflags") set_flags_from(builder.result(call, count++, 32));
    const Operand output = register_for_intrinsic(name);
    if (output.kind == Operand::Kind::other) continue;
    Lanes parts(output.width == 256 ? 2 : 1);
    for (Node*& part : parts) part = builder.result(call, count++, std::min<unsigned>(output.width, 128));
    write_lanes(output, parts);
  }
}

void add_system_rules(Rules<Lifter>& rules) {
  rules.add<nothing>("nop endbr{32,64} pause wait fnop prefetch{,w,wt1,nta,t0,t1,t2,it0,it1} emms femms");
  // Without a shadow stack, which code must allow for, this leaves its register alone.
  rules.add<nothing>("rdssp{d,q}");
  rules.add<system_call>("syscall");
  rules.add<interrupt>("int");
  rules.add<transfer_vector_state, false>("fxsave{,64} xsave{,c,s,opt}{,64}");
  rules.add<transfer_vector_state, true>("fxrstor{,64} xrstor{,s}{,64}");
  rules.add<push_flags>("pushf{,d,q}");
  rules.add<pop_flags>("popf{,d,q}");
}

}  // namespace rea::native::x86
