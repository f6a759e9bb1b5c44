// Branches, calls, returns and traps.

#include "workers/native/semantics/arm64/lifter.h"

namespace rea::native::arm64 {
namespace {

void go_to_target(Lifter& x, Flow flow) {
  x.transfer.flow = flow;
  x.transfer.target = x.target();
}

void go_to_register(Lifter& x, Flow flow) {
  x.transfer.flow = flow;
  x.transfer.value = x.read(0);
}

void branch_on(Lifter& x, Node* condition) {
  go_to_target(x, Flow::branch);
  x.transfer.value = condition;
}

void branch(Lifter& x) {
  constexpr unsigned always = 14;
  x.variant() >= always ? go_to_target(x, Flow::jump) : branch_on(x, x.condition(x.variant()));
}

void branch_by_value(Lifter& x) {
  branch_on(x, x.apply_number(x.variant() == 0 ? Op::eq : Op::ne, x.read(0), 0));
}

void branch_by_bit(Lifter& x) {
  Node* is_set = lanes::bit_at(x, x.read(0), x.number(1));
  branch_on(x, x.variant() == 0 ? x.bit_not(is_set) : is_set);
}

void end_with(Lifter& x, Flow flow) {
  x.transfer.flow = flow;
}

void leave_for_good(Lifter& x) {
  x.intrinsic();
  end_with(x, Flow::trap);
}

}  // namespace

void add_control_rules(Rules<Lifter>& rules) {
  rules.add<go_to_target, Flow::jump>("b");
  rules.add<go_to_target, Flow::call>("bl");
  rules.add<go_to_register, Flow::indirect_jump>("br bra{a,b}{,z}");
  rules.add<go_to_register, Flow::indirect_call>("blr blra{a,b}{,z}");
  for (const std::string stem : {"b.", "bc."})
    rules.add<branch>(stem + "{eq,ne,hs,lo,mi,pl,vs,vc,hi,ls,ge,lt,gt,le,al,nv}");
  rules.add<branch_by_value>("cb{z,nz}");
  rules.add<branch_by_bit>("tb{z,nz}");
  rules.add<end_with, Flow::exit>("ret reta{a,b}{,sppc,sppcr}");
  rules.add<end_with, Flow::trap>("brk udf hlt");
  rules.add<leave_for_good>("eret{,aa,ab} drps");
}

}  // namespace rea::native::arm64
