#pragma once

#include <cstdint>

namespace rea::jvm::dalvik {

// The opcodes of a DEX file. C++ reserves four of the names.
// clang-format off
enum Opcode : std::uint8_t {
  nop, move, move_from16, move_16, move_wide, move_wide_from16, move_wide_16, move_object,
  move_object_from16, move_object_16, move_result, move_result_wide, move_result_object, move_exception,
  return_void, return_, return_wide, return_object, const_4, const_16, const_, const_high16, const_wide_16,
  const_wide_32, const_wide, const_wide_high16, const_string, const_string_jumbo, const_class,
  monitor_enter, monitor_exit, check_cast, instance_of, array_length, new_instance, new_array,
  filled_new_array, filled_new_array_range, fill_array_data, throw_, goto_, goto_16, goto_32, packed_switch,
  sparse_switch, cmpl_float, cmpg_float, cmpl_double, cmpg_double, cmp_long, if_eq, if_ne, if_lt, if_ge,
  if_gt, if_le, if_eqz, if_nez, if_ltz, if_gez, if_gtz, if_lez, aget = 0x44, aget_wide, aget_object,
  aget_boolean, aget_byte, aget_char, aget_short, aput, aput_wide, aput_object, aput_boolean, aput_byte,
  aput_char, aput_short, iget, iget_wide, iget_object, iget_boolean, iget_byte, iget_char, iget_short, iput,
  iput_wide, iput_object, iput_boolean, iput_byte, iput_char, iput_short, sget, sget_wide, sget_object,
  sget_boolean, sget_byte, sget_char, sget_short, sput, sput_wide, sput_object, sput_boolean, sput_byte,
  sput_char, sput_short, invoke_virtual, invoke_super, invoke_direct, invoke_static, invoke_interface,
  invoke_virtual_range = 0x74, invoke_super_range, invoke_direct_range, invoke_static_range,
  invoke_interface_range, neg_int = 0x7b, not_int, neg_long, not_long, neg_float, neg_double, int_to_long,
  int_to_float, int_to_double, long_to_int, long_to_float, long_to_double, float_to_int, float_to_long,
  float_to_double, double_to_int, double_to_long, double_to_float, int_to_byte, int_to_char, int_to_short,
  add_int, sub_int, mul_int, div_int, rem_int, and_int, or_int, xor_int, shl_int, shr_int, ushr_int,
  add_long, sub_long, mul_long, div_long, rem_long, and_long, or_long, xor_long, shl_long, shr_long,
  ushr_long, add_float, sub_float, mul_float, div_float, rem_float, add_double, sub_double, mul_double,
  div_double, rem_double, add_int_2addr, sub_int_2addr, mul_int_2addr, div_int_2addr, rem_int_2addr,
  and_int_2addr, or_int_2addr, xor_int_2addr, shl_int_2addr, shr_int_2addr, ushr_int_2addr, add_long_2addr,
  sub_long_2addr, mul_long_2addr, div_long_2addr, rem_long_2addr, and_long_2addr, or_long_2addr,
  xor_long_2addr, shl_long_2addr, shr_long_2addr, ushr_long_2addr, add_float_2addr, sub_float_2addr,
  mul_float_2addr, div_float_2addr, rem_float_2addr, add_double_2addr, sub_double_2addr, mul_double_2addr,
  div_double_2addr, rem_double_2addr, add_int_lit16, rsub_int, mul_int_lit16, div_int_lit16, rem_int_lit16,
  and_int_lit16, or_int_lit16, xor_int_lit16, add_int_lit8, rsub_int_lit8, mul_int_lit8, div_int_lit8,
  rem_int_lit8, and_int_lit8, or_int_lit8, xor_int_lit8, shl_int_lit8, shr_int_lit8, ushr_int_lit8,
  invoke_polymorphic = 0xfa, invoke_polymorphic_range, invoke_custom, invoke_custom_range,
  const_method_handle, const_method_type,
};
// clang-format on

}  // namespace rea::jvm::dalvik
