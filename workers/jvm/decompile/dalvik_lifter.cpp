#include <array>
#include <bit>

#include "workers/jvm/byte_reader.h"
#include "workers/jvm/decompile/lifter.h"
#include "workers/jvm/decompile/passes.h"
#include "workers/jvm/dex/dalvik_opcodes.h"

namespace rea::jvm {
namespace {

// A long or a double is known by the first of its two registers.
class DalvikLifter final : public Lifter {
 public:
  using Lifter::Lifter;

 private:
  // Of an instruction from add-int on.
  static std::pair<std::string_view, Type> operator_of(unsigned code) {
    static constexpr std::array<std::string_view, 11> symbols{"+", "-", "*",  "/",  "%",  "&",
                                                              "|", "^", "<<", ">>", ">>>"};
    if (code >= dalvik::add_int_lit8) return {symbols.at(code - dalvik::add_int_lit8), "I"};
    if (code >= dalvik::add_int_lit16) return {symbols.at(code - dalvik::add_int_lit16), "I"};
    const unsigned index = (code - dalvik::add_int) % (dalvik::add_int_2addr - dalvik::add_int);
    if (index < 22) return {symbols.at(index % 11), index < 11 ? "I" : "J"};
    return {symbols.at((index - 22) % 5), index < 27 ? "F" : "D"};
  }

  [[nodiscard]] Role role_of(const Instruction& instruction) const override {
    using namespace dalvik;
    const unsigned code = instruction.opcode;
    if (code == monitor_enter) return Role::locks;
    if (code == monitor_exit) return Role::unlocks;
    if (code >= move_result && code <= move_result_object) return Role::takes_result;
    bool throws = (code >= const_class && code <= throw_) ||
                  (code >= aget && code <= invoke_interface_range) || code >= invoke_polymorphic;
    if (code >= add_int && code <= ushr_int_lit8) {
      const auto [symbol, type] = operator_of(code);
      throws = (symbol == "/" || symbol == "%") && (type == "I" || type == "J");
    }
    return throws ? Role::throws : Role::plain;
  }

  Node* read(const Instruction& in, unsigned index) {
    if (index >= in.register_count) throw GiveUp("a call has too few registers for its method");
    return read_local(in.register_at(index));
  }
  void write(const Instruction& in, Node* value) { write_local(in.registers[0], value); }

  void leave_result(Node* value) {
    depth_ = 0;
    push_slot(value->width != 0 ? value : builder_.undefined(32));
  }

  void lift(const Instruction& in) override {
    using namespace dalvik;
    const unsigned code = in.opcode;
    if (code == nop || (code >= goto_ && code <= goto_32)) return;
    if (code <= move_object_16) return write(in, read(in, 1));
    if (code <= move_exception) {
      depth_ = 1;
      return write(in, pop_slot());
    }
    if (code == return_void) return end_with(Exit::give_back, {});
    if (code <= return_object) return end_with(Exit::give_back, {read(in, 0)});
    if (code <= const_wide_high16) return write(in, number(in.literal, code >= const_wide_16));
    if (code <= const_class || code >= const_method_handle) return write(in, literal(*in.constant));
    if (code <= throw_) return lift_object(in);
    if (code <= sparse_switch) return end_with(Exit::dispatch, {read(in, 0)});
    if (code <= cmp_long) {
      const Type type = code == cmp_long ? "J" : code <= cmpg_float ? "F" : "D";
      Node* left = read(in, 1);
      return write(in, order(type, code == cmpl_float || code == cmpl_double ? -1 : 1, left, read(in, 2)));
    }
    if (code <= if_lez) {
      Node* left = read(in, 0);
      return branch(static_cast<Relation>((code - if_eq) % 6), left, code <= if_le ? read(in, 1) : number(0));
    }
    if (code <= aput_short) return lift_element(in);
    if (code <= sput_short) return lift_field(in);
    if (code <= invoke_interface_range || code >= invoke_polymorphic) return lift_call(in);
    write(in, arithmetic(in));
  }

  void lift_object(const Instruction& in) {
    const auto named = [&] { return method_.type_of_class(in.constant->text); };
    switch (in.opcode) {
      case dalvik::check_cast: return write(in, check_cast(*in.constant, read(in, 0)));
      case dalvik::instance_of: return write(in, instance_of(*in.constant, read(in, 1)));
      case dalvik::array_length: return write(in, emit({.kind = Kind::length, .type = "I"}, {read(in, 1)}));
      case dalvik::new_instance: return write(in, emit({.kind = Kind::allocate, .type = named()}, {}));
      case dalvik::new_array: return write(in, new_array(named(), {read(in, 1)}));
      case dalvik::filled_new_array:
      case dalvik::filled_new_array_range: {
        ir::Operands elements;
        for (unsigned index = 0; index < in.register_count; ++index) elements.push_back(read(in, index));
        const Type type = named();
        return leave_result(emit({.kind = Kind::array_literal,
                                  .type = type,
                                  .wanted = std::vector(elements.size(), type.substr(1))},
                                 elements));
      }
      case dalvik::fill_array_data: return fill_array(in);
      case dalvik::throw_: return end_with(Exit::stop, {read(in, 0)});
      default:
        emit({.kind = in.opcode == dalvik::monitor_enter ? Kind::lock : Kind::unlock,
              .type = "V",
              .wanted = {object_type}},
             {read(in, 0)});
    }
  }

  void fill_array(const Instruction& in) {
    const auto size = static_cast<unsigned>(in.literal);
    if (size > 8 || !std::has_single_bit(size))
      throw GiveUp("it fills an array with elements of no known size");
    method_.function.spend(in.elements.size() / size * 256);
    ir::Operands operands{read(in, 0)};
    for (ByteReader elements(in.elements); !elements.is_at_end();) {
      const auto value = static_cast<std::int64_t>(ir::as_signed(elements.little(size), size * 8));
      operands.push_back(number(value, size == 8));
    }
    emit({.kind = Kind::fill_array, .type = "V"}, std::move(operands));
  }

  void lift_element(const Instruction& in) {
    // The first two serve floats and doubles too.
    static constexpr std::array<Type, 7> types{"I", "J", object_type, "Z", "B", "C", "S"};
    const Type type = types.at((in.opcode - dalvik::aget) % types.size());
    if (in.opcode < dalvik::aput)
      return write(in, emit({.kind = Kind::read_element, .type = type, .wanted = {"", "I"}},
                            {read(in, 1), read(in, 2)}));
    emit({.kind = Kind::write_element, .type = "V", .wanted = {"", "I", type}},
         {read(in, 1), read(in, 2), read(in, 0)});
  }

  void lift_field(const Instruction& in) {
    ir::Operands operands;
    if (in.opcode < dalvik::sget) operands.push_back(read(in, 1));
    if (in.use == Use::read) return write(in, access_field(Kind::read_field, *in.constant, operands));
    operands.push_back(read(in, 0));
    access_field(Kind::write_field, *in.constant, operands);
  }

  void lift_call(const Instruction& in) {
    static constexpr std::array kinds{Kind::call_virtual, Kind::call_special, Kind::call_special,
                                      Kind::call_static, Kind::call_virtual};
    const Kind kind = in.opcode >= dalvik::invoke_custom ? Kind::call_site
                      : in.opcode >= dalvik::invoke_polymorphic
                          ? Kind::call_virtual
                          : kinds.at((in.opcode - dalvik::invoke_virtual) % 6);
    const std::vector<Type> types = operand_types(kind, in);
    ir::Operands operands;
    for (unsigned index = 0; const Type type : types) {
      operands.push_back(read(in, index));
      index += is_wide(type) ? 2 : 1;
    }
    const bool is_super = in.opcode == dalvik::invoke_super || in.opcode == dalvik::invoke_super_range;
    leave_result(call(kind, in, types, std::move(operands), is_super));
  }

  Node* arithmetic(const Instruction& in) {
    using namespace dalvik;
    const unsigned code = in.opcode;
    if (code == not_int || code == not_long)
      return binary("^", code == not_int ? "I" : "J", read(in, 1), number(-1, code == not_long));
    if (code <= neg_double) return negate(Type("I.J.FD").substr(code - neg_int, 1), read(in, 1));
    if (code <= int_to_short) return convert(code - int_to_long, read(in, 1));
    const auto [symbol, type] = operator_of(code);
    const bool is_in_place = code >= add_int_2addr && code < add_int_lit16;
    Node* left = read(in, is_in_place ? 0 : 1);
    Node* right = in.has_literal ? number(in.literal) : read(in, is_in_place ? 1 : 2);
    if (code == rsub_int || code == rsub_int_lit8) std::swap(left, right);
    return binary(symbol, type, left, right);
  }
};

}  // namespace

void lift_dalvik(MethodIr& method) {
  DalvikLifter(method).run();
}

}  // namespace rea::jvm
