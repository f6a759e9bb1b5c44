// Jumps, calls, returns and traps.

#include "workers/native/semantics/x86/lifter.h"

namespace rea::native::x86 {
namespace {

void go_to_target(Lifter& x, Flow flow) {
  x.transfer.flow = flow;
  x.transfer.target =
      (x.next + static_cast<Address>(x[0].value)) & static_cast<Address>(decompiler::mask_of(x.word));
}

void trap(Lifter& x) {
  x.transfer.flow = Flow::trap;
}

// Control leaves for another segment or privilege level.
void leave_for_good(Lifter& x) {
  x.intrinsic();
  trap(x);
}

void go_anywhere(Lifter& x, Flow direct, Flow indirect) {
  if (x[0].is_immediate()) return go_to_target(x, direct);
  if (x.width() != x.word) return direct == Flow::call ? x.intrinsic() : leave_for_good(x);
  x.transfer.flow = indirect;
  x.transfer.value = x.read(0);
}

void call(Lifter& x) {
  // 32-bit code learns where it is by calling the next instruction, which pops the return address.
  const bool pop_follows = !x.following.empty() && (x.following[0] & 0xf8) == 0x58;
  if (x.word == 32 && x[0].is_immediate() && x[0].value == 0 && pop_follows)
    return x.push(x.address(32, x.next));
  go_anywhere(x, Flow::call, Flow::indirect_call);
}

void branch_on(Lifter& x, Node* condition) {
  go_to_target(x, Flow::branch);
  x.transfer.value = condition;
}

void branch(Lifter& x) {
  branch_on(x, x.condition(x.variant()));
}

void branch_if_no_count(Lifter& x) {
  branch_on(x, x.is_zero(x.read(general(cx, 16U << x.variant()))));
}

void loop(Lifter& x) {
  const Operand counter = general(cx, x.statement.has_address_prefix ? x.word / 2 : x.word);
  x.write(counter, x.plus(x.read(counter), -1));
  Node* goes_on = x.apply_number(Op::ne, x.read(counter), 0);
  constexpr unsigned equal = 4;
  branch_on(x, x.variant() == 0 ? goes_on : x.bit_and(goes_on, x.condition(equal + x.variant() - 1)));
}

// If a transaction aborts, control goes to the target with the reason in eax.
void begin_transaction(Lifter& x) {
  Node* started = x.builder.intrinsic("xbegin", {x.read(general(ax, 32))});
  x.write(general(ax, 32), x.builder.result(started, 0, 32));
  branch_on(x, x.apply_number(Op::ne, x.builder.result(started, 1, 32), 0));
}

void give_back(Lifter& x) {
  x.transfer.flow = Flow::exit;
  x.transfer.popped = static_cast<std::uint16_t>(x[0].value);
}

}  // namespace

void add_control_rules(Rules<Lifter>& rules) {
  rules.add<go_anywhere, Flow::jump, Flow::indirect_jump>("jmp");
  rules.add<call>("call");
  rules.add<branch>("j" + std::string(condition_names));
  rules.add<branch_if_no_count>("j{,e,r}cxz");
  rules.add<loop>("loop{,e,ne}");
  rules.add<begin_transaction>("xbegin");
  rules.add<give_back>("ret");
  rules.add<trap>("ud1 ud2 int3 hlt");
  rules.add<leave_for_good>("ljmp jmpabs retf{,q} iret{,d,q} sys{ret,exit}{,q}");
}

}  // namespace rea::native::x86
