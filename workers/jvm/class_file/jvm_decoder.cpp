#include <fmt/core.h>

#include <array>

#include "workers/jvm/class_file/class_file.h"
#include "workers/jvm/class_file/jvm_opcodes.h"

namespace rea::jvm {
namespace {

// clang-format off
constexpr std::array<std::string_view, op::jsr_w + 1> jvm_mnemonics{
    "nop", "aconst_null", "iconst_m1", "iconst_0", "iconst_1", "iconst_2", "iconst_3", "iconst_4",
    "iconst_5", "lconst_0", "lconst_1", "fconst_0", "fconst_1", "fconst_2", "dconst_0", "dconst_1",
    "bipush", "sipush", "ldc", "ldc_w", "ldc2_w", "iload", "lload", "fload", "dload", "aload", "iload_0",
    "iload_1", "iload_2", "iload_3", "lload_0", "lload_1", "lload_2", "lload_3", "fload_0", "fload_1",
    "fload_2", "fload_3", "dload_0", "dload_1", "dload_2", "dload_3", "aload_0", "aload_1", "aload_2",
    "aload_3", "iaload", "laload", "faload", "daload", "aaload", "baload", "caload", "saload", "istore",
    "lstore", "fstore", "dstore", "astore", "istore_0", "istore_1", "istore_2", "istore_3", "lstore_0",
    "lstore_1", "lstore_2", "lstore_3", "fstore_0", "fstore_1", "fstore_2", "fstore_3", "dstore_0",
    "dstore_1", "dstore_2", "dstore_3", "astore_0", "astore_1", "astore_2", "astore_3", "iastore",
    "lastore", "fastore", "dastore", "aastore", "bastore", "castore", "sastore", "pop", "pop2", "dup",
    "dup_x1", "dup_x2", "dup2", "dup2_x1", "dup2_x2", "swap", "iadd", "ladd", "fadd", "dadd", "isub",
    "lsub", "fsub", "dsub", "imul", "lmul", "fmul", "dmul", "idiv", "ldiv", "fdiv", "ddiv", "irem", "lrem",
    "frem", "drem", "ineg", "lneg", "fneg", "dneg", "ishl", "lshl", "ishr", "lshr", "iushr", "lushr",
    "iand", "land", "ior", "lor", "ixor", "lxor", "iinc", "i2l", "i2f", "i2d", "l2i", "l2f", "l2d", "f2i",
    "f2l", "f2d", "d2i", "d2l", "d2f", "i2b", "i2c", "i2s", "lcmp", "fcmpl", "fcmpg", "dcmpl", "dcmpg",
    "ifeq", "ifne", "iflt", "ifge", "ifgt", "ifle", "if_icmpeq", "if_icmpne", "if_icmplt", "if_icmpge",
    "if_icmpgt", "if_icmple", "if_acmpeq", "if_acmpne", "goto", "jsr", "ret", "tableswitch", "lookupswitch",
    "ireturn", "lreturn", "freturn", "dreturn", "areturn", "return", "getstatic", "putstatic", "getfield",
    "putfield", "invokevirtual", "invokespecial", "invokestatic", "invokeinterface", "invokedynamic", "new",
    "newarray", "anewarray", "arraylength", "athrow", "checkcast", "instanceof", "monitorenter",
    "monitorexit", "wide", "multianewarray", "ifnull", "ifnonnull", "goto_w", "jsr_w"};
// clang-format on

class JvmDecoder {
 public:
  JvmDecoder(std::string_view code, const ClassFile& file) : in_(code), file_(file) {}

  [[nodiscard]] bool is_at_end() const { return in_.is_at_end(); }

  void decode(Instruction& out) {
    out.offset = in_.position();
    out.opcode = in_.u8();
    const bool is_wide = out.opcode == op::wide;
    if (is_wide) out.opcode = in_.u8();
    if (out.opcode > op::jsr_w || (!read_local(out, is_wide) && is_wide))
      throw Damage(fmt::format("it has the unknown opcode {:#x}", out.opcode));
    read_operands(out, is_wide);
    out.size = in_.position() - out.offset;
  }

 private:
  static bool is_within(const Instruction& out, std::uint8_t first, std::uint8_t last) {
    return out.opcode >= first && out.opcode <= last;
  }

  // Whether the local is an operand, which `wide` can widen.
  bool read_local(Instruction& out, bool is_wide) {
    const bool is_operand = is_within(out, op::iload, op::aload) || is_within(out, op::istore, op::astore) ||
                            out.opcode == op::iinc || out.opcode == op::ret;
    if (is_operand) {
      out.registers[0] = is_wide ? in_.be16() : in_.u8();
    } else if (is_within(out, op::iload_0, op::aload_3)) {
      out.registers[0] = (out.opcode - op::iload_0) % 4;
    } else if (is_within(out, op::istore_0, op::astore_3)) {
      out.registers[0] = (out.opcode - op::istore_0) % 4;
    } else {
      return false;
    }
    out.register_count = 1;
    return is_operand;
  }

  static void set_literal(Instruction& out, std::int64_t value) {
    out.has_literal = true;
    out.literal = value;
  }

  std::int32_t signed_number(bool is_wide) {
    return is_wide ? static_cast<std::int16_t>(in_.be16()) : std::int32_t{static_cast<std::int8_t>(in_.u8())};
  }

  void read_constant(Instruction& out, Use use, Constant::Kind first, Constant::Kind last) {
    out.use = use;
    out.constant = &file_.constant(out.opcode == op::ldc ? in_.u8() : in_.be16());
    if (out.constant->kind < first || out.constant->kind > last || out.constant->kind == Constant::Kind::name)
      throw Damage(fmt::format("its {} has a constant of the wrong kind", jvm_mnemonics[out.opcode]));
  }

  void read_zeros(unsigned count) {
    if (in_.big(count) != 0) throw Damage("an instruction has operands that must be zero and are not");
  }

  void read_operands(Instruction& out, bool is_wide) {
    using enum Constant::Kind;
    switch (out.opcode) {
      case op::bipush:
      case op::sipush: return set_literal(out, signed_number(out.opcode == op::sipush));
      case op::iinc: return set_literal(out, signed_number(is_wide));
      case op::newarray: return set_literal(out, in_.u8());
      case op::ldc:
      case op::ldc_w:
      case op::ldc2_w: return read_constant(out, Use::load, int32, dynamic);
      case op::getstatic:
      case op::getfield: return read_constant(out, Use::read, field, field);
      case op::putstatic:
      case op::putfield: return read_constant(out, Use::write, field, field);
      case op::invokevirtual: return read_constant(out, Use::virtual_call, method, method);
      case op::invokespecial:
      case op::invokestatic: return read_constant(out, Use::call, method, interface_method);
      case op::invokeinterface:
        read_constant(out, Use::virtual_call, interface_method, interface_method);
        out.literal = in_.u8();
        return read_zeros(1);
      case op::invokedynamic: read_constant(out, Use::load, call_site, call_site); return read_zeros(2);
      case op::new_:
      case op::anewarray:
      case op::checkcast:
      case op::instanceof: return read_constant(out, Use::load, type, type);
      case op::multianewarray: read_constant(out, Use::load, type, type); return set_literal(out, in_.u8());
      case op::tableswitch:
      case op::lookupswitch: return read_switch(out);
      default: return read_flow(out);
    }
  }

  void read_flow(Instruction& out) {
    if (is_within(out, op::ifeq, op::jsr) || is_within(out, op::ifnull, op::jsr_w)) {
      out.flow = out.opcode == op::goto_ || out.opcode == op::goto_w ? Flow::jump : Flow::branch;
      out.target = out.offset +
                   (out.opcode >= op::goto_w ? in_.be32() : static_cast<std::uint32_t>(signed_number(true)));
    } else if (is_within(out, op::ireturn, op::return_) || out.opcode == op::athrow ||
               out.opcode == op::ret) {
      out.flow = Flow::stop;
    }
  }

  void read_switch(Instruction& out) {
    const auto number = [&] { return static_cast<std::int32_t>(in_.be32()); };
    in_.take(-in_.position() % 4);
    out.flow = Flow::dispatch;
    out.target = out.offset + in_.be32();
    if (out.opcode == op::lookupswitch) {
      for (std::uint32_t count = in_.be32(); count > 0; --count)
        out.cases.push_back({number(), out.offset + in_.be32()});
      return;
    }
    const std::int64_t low = number();
    const std::int64_t high = number();
    if (high < low) throw Damage("a switch has its bounds the wrong way round");
    for (std::int64_t value = low; value <= high; ++value)
      out.cases.push_back({static_cast<std::int32_t>(value), out.offset + in_.be32()});
  }

  ByteReader in_;
  const ClassFile& file_;
};

}  // namespace

std::string_view jvm_mnemonic(std::uint8_t opcode) {
  return jvm_mnemonics.at(opcode);
}

std::vector<Instruction> decode_jvm(std::string_view code, const ClassFile& file) {
  constexpr std::size_t longest_method = 65535;
  if (code.size() > longest_method) throw Damage("a method is longer than a class file allows");
  std::vector<Instruction> instructions;
  instructions.reserve(code.size() / 2 + 1);
  for (JvmDecoder decoder(code, file); !decoder.is_at_end();) decoder.decode(instructions.emplace_back());
  return instructions;
}

}  // namespace rea::jvm
