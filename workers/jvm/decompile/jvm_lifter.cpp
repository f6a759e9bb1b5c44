#include <array>
#include <bit>

#include "workers/jvm/class_file/jvm_opcodes.h"
#include "workers/jvm/decompile/lifter.h"
#include "workers/jvm/decompile/passes.h"

namespace rea::jvm {
namespace {

// A long or a double takes two slots of the stack, as in the specification, so `dup2` need not know types.
class JvmLifter final : public Lifter {
 public:
  using Lifter::Lifter;

 private:
  [[nodiscard]] Role role_of(const Instruction& instruction) const override {
    const unsigned code = instruction.opcode;
    if (code == op::monitorenter) return Role::locks;
    if (code == op::monitorexit) return Role::unlocks;
    const bool resolves =
        code >= op::ldc && code <= op::ldc2_w && instruction.constant->kind > Constant::Kind::string;
    const bool throws = resolves || (code >= op::iaload && code <= op::saload) ||
                        (code >= op::iastore && code <= op::sastore) || code == op::idiv ||
                        code == op::ldiv || code == op::irem || code == op::lrem ||
                        (code >= op::getstatic && code <= op::multianewarray);
    return throws ? Role::throws : Role::plain;
  }

  void push(Node* value, Type type) {
    if (type != "V") push_slot(value);
    if (is_wide(type)) push_slot(builder_.undefined(32));
  }
  void push_result(Node* value) { push(value, result_type(value)); }

  Node* pop(Type type = "I") {
    if (is_wide(type)) pop_slot();
    return pop_slot();
  }

  ir::Operands pop_all(const std::vector<Type>& types) {
    ir::Operands operands(types.size());
    for (std::size_t index = types.size(); index-- > 0;) operands[index] = pop(types[index]);
    return operands;
  }

  // Of the instruction that is `index` places after the one for ints.
  static Type type_at(unsigned index) {
    static constexpr std::array<Type, 8> types{"I", "J", "F", "D", object_type, "B", "C", "S"};
    return types.at(index);
  }

  void lift(const Instruction& in) override {
    const unsigned code = in.opcode;
    if (code == op::nop) return;
    if (code <= op::ldc2_w) return lift_constant(in);
    if (code <= op::aload_3) {
      Node* copy = builder_.effect(Op::copy, 32, {read_local(in.registers[0])});
      return push(copy, type_at(code <= op::aload ? code - op::iload : (code - op::iload_0) / 4));
    }
    if (code <= op::saload) {
      const Type type = type_at(code - op::iaload);
      return push_result(
          emit({.kind = Kind::read_element, .type = type, .wanted = {"", "I"}}, pop_all({"", "I"})));
    }
    if (code <= op::astore_3) {
      return write_local(in.registers[0],
                         pop(type_at(code <= op::astore ? code - op::istore : (code - op::istore_0) / 4)));
    }
    if (code <= op::sastore) {
      const std::vector<Type> types{"", "I", type_at(code - op::iastore)};
      return push_result(emit({.kind = Kind::write_element, .type = "V", .wanted = types}, pop_all(types)));
    }
    if (code <= op::swap) return shuffle(code);
    if (code <= op::dcmpg) return lift_arithmetic(in);
    if (code <= op::return_ || code >= op::ifnull) return lift_flow(code);
    if (code <= op::invokedynamic) return lift_member(in);
    lift_object(in);
  }

  void lift_constant(const Instruction& in) {
    const int code = in.opcode;
    if (code == op::aconst_null) return push_slot(number(0));
    if (code <= op::iconst_5) return push_slot(number(code - op::iconst_0));
    if (code <= op::lconst_1) return push(number(code - op::lconst_0, true), "J");
    if (code <= op::fconst_2)
      return push_slot(number(std::bit_cast<std::int32_t>(static_cast<float>(code - op::fconst_0))));
    if (code <= op::dconst_1)
      return push(number(std::bit_cast<std::int64_t>(static_cast<double>(code - op::dconst_0)), true), "D");
    if (code <= op::sipush) return push_slot(number(in.literal));
    push(literal(*in.constant), code == op::ldc2_w ? "J" : "I");
  }

  void shuffle(unsigned code) {
    // How many slots each takes, then those that it puts back; 0 is the top.
    static constexpr std::array<std::string_view, 9> orders{"1",     "2",      "100",     "2010", "30210",
                                                            "21010", "310210", "4103210", "201"};
    const std::string_view order = orders.at(code - op::pop);
    std::array<Node*, 4> taken{};
    for (int index = 0; index < order[0] - '0'; ++index) taken.at(index) = pop_slot();
    for (const char index : order.substr(1)) push_slot(taken.at(index - '0'));
  }

  void lift_arithmetic(const Instruction& in) {
    static constexpr std::array<std::string_view, 5> of_any{"+", "-", "*", "/", "%"};
    static constexpr std::array<std::string_view, 6> of_integers{"<<", ">>", ">>>", "&", "|", "^"};
    const unsigned code = in.opcode;
    const auto apply = [&](std::string_view symbol, Type type) {
      const ir::Operands operands = pop_all({type, symbol.size() > 1 ? "I" : type});
      push_result(binary(symbol, type, operands[0], operands[1]));
    };
    if (code <= op::drem) return apply(of_any.at((code - op::iadd) / 4), type_at((code - op::iadd) % 4));
    if (code <= op::dneg) return push_result(negate(type_at(code - op::ineg), pop(type_at(code - op::ineg))));
    if (code <= op::lxor) return apply(of_integers.at((code - op::ishl) / 2), type_at((code - op::ishl) % 2));
    if (code == op::iinc)
      return write_local(in.registers[0], binary("+", "I", read_local(in.registers[0]), number(in.literal)));
    if (code <= op::i2s)
      return push_result(convert(code - op::i2l, pop(conversion_types(code - op::i2l).first)));
    const Type type = code == op::lcmp ? "J" : code <= op::fcmpg ? "F" : "D";
    const ir::Operands operands = pop_all({type, type});
    push_result(order(type, code == op::fcmpl || code == op::dcmpl ? -1 : 1, operands[0], operands[1]));
  }

  void lift_flow(unsigned code) {
    if (code <= op::ifle) return branch(static_cast<Relation>(code - op::ifeq), pop(), number(0));
    if (code <= op::if_acmpne) {
      Node* right = pop();
      return branch(static_cast<Relation>((code - op::if_icmpeq) % 6), pop(), right,
                    code >= op::if_acmpeq ? object_type : "");
    }
    switch (code) {
      case op::goto_:
      case op::goto_w: return;
      case op::jsr:
      case op::jsr_w:
      case op::ret: throw GiveUp("it has subroutines (jsr and ret), which compilers gave up with Java 6");
      case op::tableswitch:
      case op::lookupswitch: return end_with(Exit::dispatch, {pop()});
      case op::ifnull:
      case op::ifnonnull:
        return branch(static_cast<Relation>(code - op::ifnull), pop(), number(0), object_type);
      case op::return_: return end_with(Exit::give_back, {});
      default: return end_with(Exit::give_back, {pop(type_at(code - op::ireturn))});
    }
  }

  void lift_member(const Instruction& in) {
    const unsigned code = in.opcode;
    if (code <= op::putfield) {
      std::vector<Type> types(code >= op::getfield ? 1 : 0);
      if (in.use == Use::write) types.push_back(in.constant->member.descriptor);
      return push_result(access_field(in.use == Use::write ? Kind::write_field : Kind::read_field,
                                      *in.constant, pop_all(types)));
    }
    static constexpr std::array kinds{Kind::call_virtual, Kind::call_special, Kind::call_static,
                                      Kind::call_virtual, Kind::call_site};
    const Kind kind = kinds.at(code - op::invokevirtual);
    const std::vector<Type> types = operand_types(kind, in);
    push_result(call(kind, in, types, pop_all(types)));
  }

  void lift_object(const Instruction& in) {
    static constexpr std::array<Type, 8> arrays{"[Z", "[C", "[F", "[D", "[B", "[S", "[I", "[J"};
    const auto named = [&] { return method_.type_of_class(in.constant->text); };
    switch (in.opcode) {
      case op::new_: return push_result(emit({.kind = Kind::allocate, .type = named()}, {}));
      case op::newarray:
        if (in.literal < 4 || in.literal > 11) throw GiveUp("it makes an array of no known type");
        return push_result(new_array(arrays.at(in.literal - 4), {pop()}));
      case op::anewarray:
        return push_result(new_array(method_.keep(std::string("[").append(named())), {pop()}));
      case op::multianewarray: return push_result(new_array(named(), pop_all(std::vector<Type>(in.literal))));
      case op::arraylength: return push_result(emit({.kind = Kind::length, .type = "I"}, {pop()}));
      case op::athrow: return end_with(Exit::stop, {pop()});
      case op::checkcast: return push_result(check_cast(*in.constant, pop()));
      case op::instanceof: return push_result(instance_of(*in.constant, pop()));
      default:
        emit({.kind = in.opcode == op::monitorenter ? Kind::lock : Kind::unlock,
              .type = "V",
              .wanted = {object_type}},
             {pop()});
    }
  }
};

}  // namespace

void lift_jvm(MethodIr& method) {
  JvmLifter(method).run();
}

}  // namespace rea::jvm
