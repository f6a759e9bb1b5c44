// System registers, instructions that have no semantics here, and those that do nothing.

#include "workers/native/semantics/arm64/lifter.h"

namespace rea::native::arm64 {
namespace {

void nothing(Lifter&) {}

// Of SVE's z registers, only the part that is a v register has a variable.
Operand register_for_intrinsic(std::string name) {
  if (name.starts_with('z')) name[0] = 'q';
  return parse_register(name);
}

void read_system_register(Lifter& x) {
  const std::string& name = x.statement.names;
  if (name == "_tpidr_el0") return x.write(0, x.function().intern(Op::thread_pointer, 64));
  if (name == "_tpidrro_el0") return x.write(0, x.function().intern(Op::thread_pointer, 64, {}, 1));
  if (name == "_nzcv") return x.write(0, x.flags_word());
  x.write(0, x.builder.result(x.builder.intrinsic("mrs" + name, {}), 0, 64));
}

void write_system_register(Lifter& x) {
  x.statement.names == "_nzcv" ? x.set_flags_from(x.extract(x.read(1), 32)) : x.intrinsic();
}

// LLVM does not know the kernel's convention. Linux numbers its calls in x8, and macOS, which uses
// `svc #0x80`, in x16.
void system_call(Lifter& x) {
  if (x.number(0) == 0)
    return x.intrinsic({.reads = {"x8", "x0", "x1", "x2", "x3", "x4", "x5"}, .writes = {"x0"}});
  x.intrinsic(
      {.reads = {"x16", "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7"}, .writes = {"x0", "x1", "nzcv"}});
}

}  // namespace

void Lifter::intrinsic() {
  reader_.decode(bytes_);
  intrinsic(reader_.accesses());
}

void Lifter::intrinsic(const Accesses& accesses) {
  decompiler::Operands inputs;
  for (const std::string& name : accesses.reads) {
    if (name == "nzcv") inputs.push_back(flags_word());
    const Operand input = register_for_intrinsic(name);
    if (input.kind != Operand::Kind::name) inputs.push_back(read(input));
  }
  for (unsigned index = 0; index < statement.count; ++index) {
    const Operand& operand = (*this)[index];
    if (operand.is_one_lane()) inputs.push_back(constant(32, operand.lane));
    if (operand.kind == Operand::Kind::condition) inputs.push_back(condition(number(index)));
    if (operand.is_immediate() || operand.kind == Operand::Kind::real)
      inputs.push_back(read_modified(operand, 64));
    if (operand.is_memory() && operand.value != 0)
      inputs.push_back(constant(64, static_cast<Bits>(operand.value)));
  }

  // A vector's arrangement is part of what the instruction does.
  std::string name = statement.mnemonic;
  const Operand& first = (*this)[0];
  if (first.is_vector() && first.lane_count > 1)
    name += "_" + std::to_string(first.width) + "x" + std::to_string(first.lane_count);
  Node* call = builder.intrinsic(name + statement.names, inputs);

  unsigned count = 0;
  for (const std::string& written : accesses.writes) {
    if (written == "nzcv") set_flags_from(builder.result(call, count++, 32));
    const Operand output = register_for_intrinsic(written);
    if (output.kind != Operand::Kind::name) write(output, builder.result(call, count++, output.width));
  }
}

void add_system_rules(RuleSets& rules) {
  for (Rules<Lifter>* each : {&rules.general, &rules.named})
    each->add<nothing>("nop hint yield wfe sev sevl clrex csdb bti prfm prfum");
  // Code that passes its checks sees the pointers that it signed.
  rules.general.add<nothing>("{pac,aut}{i,d}{a,b,za,zb} {pac,aut}i{a,b}{sp,z,1716} xpac{i,d,lri}");
  rules.general.add<system_call>("svc");
  rules.named.add<read_system_register>("mrs");
  rules.named.add<write_system_register>("msr");
}

}  // namespace rea::native::arm64
