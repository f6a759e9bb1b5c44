#include "workers/wasm/opcodes.h"

#include <fmt/core.h>

#include <array>
#include <vector>

#include "workers/bytecode/text.h"
#include "workers/streams/bytes.h"

namespace rea::wasm {
namespace {

// In the order of their numbers, with a dash for each that is not used.
constexpr std::array<std::string_view, 5> opcode_pages{
    // no prefix
    "unreachable nop block:b loop:b if:b else try:b catch:i throw:i rethrow:i throw_ref end br:l br_if:l "
    "br_table:L return call:f call_indirect:ti return_call:f return_call_indirect:ti call_ref:t "
    "return_call_ref:t - - delegate:i catch_all drop select select:s - - try_table:bc local.get:i "
    "local.set:i local.tee:i global.get:g global.set:g table.get:i table.set:i - i32.load:m i64.load:m "
    "f32.load:m f64.load:m i32.load8_s:m i32.load8_u:m i32.load16_s:m i32.load16_u:m i64.load8_s:m "
    "i64.load8_u:m i64.load16_s:m i64.load16_u:m i64.load32_s:m i64.load32_u:m i32.store:m i64.store:m "
    "f32.store:m f64.store:m i32.store8:m i32.store16:m i64.store8:m i64.store16:m i64.store32:m "
    "memory.size:i memory.grow:i i32.const:I i64.const:J f32.const:F f64.const:D i32.eqz i32.eq i32.ne "
    "i32.lt_s i32.lt_u i32.gt_s i32.gt_u i32.le_s i32.le_u i32.ge_s i32.ge_u i64.eqz i64.eq i64.ne i64.lt_s "
    "i64.lt_u i64.gt_s i64.gt_u i64.le_s i64.le_u i64.ge_s i64.ge_u f32.eq f32.ne f32.lt f32.gt f32.le "
    "f32.ge f64.eq f64.ne f64.lt f64.gt f64.le f64.ge i32.clz i32.ctz i32.popcnt i32.add i32.sub i32.mul "
    "i32.div_s i32.div_u i32.rem_s i32.rem_u i32.and i32.or i32.xor i32.shl i32.shr_s i32.shr_u i32.rotl "
    "i32.rotr i64.clz i64.ctz i64.popcnt i64.add i64.sub i64.mul i64.div_s i64.div_u i64.rem_s i64.rem_u "
    "i64.and i64.or i64.xor i64.shl i64.shr_s i64.shr_u i64.rotl i64.rotr f32.abs f32.neg f32.ceil "
    "f32.floor f32.trunc f32.nearest f32.sqrt f32.add f32.sub f32.mul f32.div f32.min f32.max f32.copysign "
    "f64.abs f64.neg f64.ceil f64.floor f64.trunc f64.nearest f64.sqrt f64.add f64.sub f64.mul f64.div "
    "f64.min f64.max f64.copysign i32.wrap_i64 i32.trunc_f32_s i32.trunc_f32_u i32.trunc_f64_s "
    "i32.trunc_f64_u i64.extend_i32_s i64.extend_i32_u i64.trunc_f32_s i64.trunc_f32_u i64.trunc_f64_s "
    "i64.trunc_f64_u f32.convert_i32_s f32.convert_i32_u f32.convert_i64_s f32.convert_i64_u f32.demote_f64 "
    "f64.convert_i32_s f64.convert_i32_u f64.convert_i64_s f64.convert_i64_u f64.promote_f32 "
    "i32.reinterpret_f32 i64.reinterpret_f64 f32.reinterpret_i32 f64.reinterpret_i64 i32.extend8_s "
    "i32.extend16_s i64.extend8_s i64.extend16_s i64.extend32_s - - - - - - - - - - - ref.null:h "
    "ref.is_null ref.func:f ref.eq ref.as_non_null br_on_null:l br_on_non_null:l ",
    // 0xfb
    "struct.new:t struct.new_default:t struct.get:ti struct.get_s:ti struct.get_u:ti struct.set:ti "
    "array.new:t array.new_default:t array.new_fixed:ti array.new_data:ti array.new_elem:ti array.get:t "
    "array.get_s:t array.get_u:t array.set:t array.len array.fill:t array.copy:tt array.init_data:ti "
    "array.init_elem:ti ref.test:h ref.test:Nh ref.cast:h ref.cast:Nh br_on_cast:1lhh br_on_cast_fail:1lhh "
    "any.convert_extern extern.convert_any ref.i31 i31.get_s i31.get_u ",
    // 0xfc
    "i32.trunc_sat_f32_s i32.trunc_sat_f32_u i32.trunc_sat_f64_s i32.trunc_sat_f64_u i64.trunc_sat_f32_s "
    "i64.trunc_sat_f32_u i64.trunc_sat_f64_s i64.trunc_sat_f64_u memory.init:ii data.drop:i memory.copy:ii "
    "memory.fill:i table.init:ii elem.drop:i table.copy:ii table.grow:i table.size:i table.fill:i ",
    // 0xfd
    "v128.load:m v128.load8x8_s:m v128.load8x8_u:m v128.load16x4_s:m v128.load16x4_u:m v128.load32x2_s:m "
    "v128.load32x2_u:m v128.load8_splat:m v128.load16_splat:m v128.load32_splat:m v128.load64_splat:m "
    "v128.store:m v128.const:V i8x16.shuffle:V i8x16.swizzle i8x16.splat i16x8.splat i32x4.splat "
    "i64x2.splat f32x4.splat f64x2.splat i8x16.extract_lane_s:1 i8x16.extract_lane_u:1 i8x16.replace_lane:1 "
    "i16x8.extract_lane_s:1 i16x8.extract_lane_u:1 i16x8.replace_lane:1 i32x4.extract_lane:1 "
    "i32x4.replace_lane:1 i64x2.extract_lane:1 i64x2.replace_lane:1 f32x4.extract_lane:1 "
    "f32x4.replace_lane:1 f64x2.extract_lane:1 f64x2.replace_lane:1 i8x16.eq i8x16.ne i8x16.lt_s i8x16.lt_u "
    "i8x16.gt_s i8x16.gt_u i8x16.le_s i8x16.le_u i8x16.ge_s i8x16.ge_u i16x8.eq i16x8.ne i16x8.lt_s "
    "i16x8.lt_u i16x8.gt_s i16x8.gt_u i16x8.le_s i16x8.le_u i16x8.ge_s i16x8.ge_u i32x4.eq i32x4.ne "
    "i32x4.lt_s i32x4.lt_u i32x4.gt_s i32x4.gt_u i32x4.le_s i32x4.le_u i32x4.ge_s i32x4.ge_u f32x4.eq "
    "f32x4.ne f32x4.lt f32x4.gt f32x4.le f32x4.ge f64x2.eq f64x2.ne f64x2.lt f64x2.gt f64x2.le f64x2.ge "
    "v128.not v128.and v128.andnot v128.or v128.xor v128.bitselect v128.any_true v128.load8_lane:m1 "
    "v128.load16_lane:m1 v128.load32_lane:m1 v128.load64_lane:m1 v128.store8_lane:m1 v128.store16_lane:m1 "
    "v128.store32_lane:m1 v128.store64_lane:m1 v128.load32_zero:m v128.load64_zero:m "
    "f32x4.demote_f64x2_zero f64x2.promote_low_f32x4 i8x16.abs i8x16.neg i8x16.popcnt i8x16.all_true "
    "i8x16.bitmask i8x16.narrow_i16x8_s i8x16.narrow_i16x8_u f32x4.ceil f32x4.floor f32x4.trunc "
    "f32x4.nearest i8x16.shl i8x16.shr_s i8x16.shr_u i8x16.add i8x16.add_sat_s i8x16.add_sat_u i8x16.sub "
    "i8x16.sub_sat_s i8x16.sub_sat_u f64x2.ceil f64x2.floor i8x16.min_s i8x16.min_u i8x16.max_s i8x16.max_u "
    "f64x2.trunc i8x16.avgr_u i16x8.extadd_pairwise_i8x16_s i16x8.extadd_pairwise_i8x16_u "
    "i32x4.extadd_pairwise_i16x8_s i32x4.extadd_pairwise_i16x8_u i16x8.abs i16x8.neg i16x8.q15mulr_sat_s "
    "i16x8.all_true i16x8.bitmask i16x8.narrow_i32x4_s i16x8.narrow_i32x4_u i16x8.extend_low_i8x16_s "
    "i16x8.extend_high_i8x16_s i16x8.extend_low_i8x16_u i16x8.extend_high_i8x16_u i16x8.shl i16x8.shr_s "
    "i16x8.shr_u i16x8.add i16x8.add_sat_s i16x8.add_sat_u i16x8.sub i16x8.sub_sat_s i16x8.sub_sat_u "
    "f64x2.nearest i16x8.mul i16x8.min_s i16x8.min_u i16x8.max_s i16x8.max_u - i16x8.avgr_u "
    "i16x8.extmul_low_i8x16_s i16x8.extmul_high_i8x16_s i16x8.extmul_low_i8x16_u i16x8.extmul_high_i8x16_u "
    "i32x4.abs i32x4.neg - i32x4.all_true i32x4.bitmask - - i32x4.extend_low_i16x8_s "
    "i32x4.extend_high_i16x8_s i32x4.extend_low_i16x8_u i32x4.extend_high_i16x8_u i32x4.shl i32x4.shr_s "
    "i32x4.shr_u i32x4.add - - i32x4.sub - - - i32x4.mul i32x4.min_s i32x4.min_u i32x4.max_s i32x4.max_u "
    "i32x4.dot_i16x8_s - i32x4.extmul_low_i16x8_s i32x4.extmul_high_i16x8_s i32x4.extmul_low_i16x8_u "
    "i32x4.extmul_high_i16x8_u i64x2.abs i64x2.neg - i64x2.all_true i64x2.bitmask - - "
    "i64x2.extend_low_i32x4_s i64x2.extend_high_i32x4_s i64x2.extend_low_i32x4_u i64x2.extend_high_i32x4_u "
    "i64x2.shl i64x2.shr_s i64x2.shr_u i64x2.add - - i64x2.sub - - - i64x2.mul i64x2.eq i64x2.ne i64x2.lt_s "
    "i64x2.gt_s i64x2.le_s i64x2.ge_s i64x2.extmul_low_i32x4_s i64x2.extmul_high_i32x4_s "
    "i64x2.extmul_low_i32x4_u i64x2.extmul_high_i32x4_u f32x4.abs f32x4.neg - f32x4.sqrt f32x4.add "
    "f32x4.sub f32x4.mul f32x4.div f32x4.min f32x4.max f32x4.pmin f32x4.pmax f64x2.abs f64x2.neg - "
    "f64x2.sqrt f64x2.add f64x2.sub f64x2.mul f64x2.div f64x2.min f64x2.max f64x2.pmin f64x2.pmax "
    "i32x4.trunc_sat_f32x4_s i32x4.trunc_sat_f32x4_u f32x4.convert_i32x4_s f32x4.convert_i32x4_u "
    "i32x4.trunc_sat_f64x2_s_zero i32x4.trunc_sat_f64x2_u_zero f64x2.convert_low_i32x4_s "
    "f64x2.convert_low_i32x4_u i8x16.relaxed_swizzle i32x4.relaxed_trunc_f32x4_s "
    "i32x4.relaxed_trunc_f32x4_u i32x4.relaxed_trunc_f64x2_s_zero i32x4.relaxed_trunc_f64x2_u_zero "
    "f32x4.relaxed_madd f32x4.relaxed_nmadd f64x2.relaxed_madd f64x2.relaxed_nmadd i8x16.relaxed_laneselect "
    "i16x8.relaxed_laneselect i32x4.relaxed_laneselect i64x2.relaxed_laneselect f32x4.relaxed_min "
    "f32x4.relaxed_max f64x2.relaxed_min f64x2.relaxed_max i16x8.relaxed_q15mulr_s "
    "i16x8.relaxed_dot_i8x16_i7x16_s i32x4.relaxed_dot_i8x16_i7x16_add_s ",
    // 0xfe
    "memory.atomic.notify:m memory.atomic.wait32:m memory.atomic.wait64:m atomic.fence:1 - - - - - - - - - "
    "- - - i32.atomic.load:m i64.atomic.load:m i32.atomic.load8_u:m i32.atomic.load16_u:m "
    "i64.atomic.load8_u:m i64.atomic.load16_u:m i64.atomic.load32_u:m i32.atomic.store:m i64.atomic.store:m "
    "i32.atomic.store8:m i32.atomic.store16:m i64.atomic.store8:m i64.atomic.store16:m i64.atomic.store32:m "
    "i32.atomic.rmw.add:m i64.atomic.rmw.add:m i32.atomic.rmw8.add_u:m i32.atomic.rmw16.add_u:m "
    "i64.atomic.rmw8.add_u:m i64.atomic.rmw16.add_u:m i64.atomic.rmw32.add_u:m i32.atomic.rmw.sub:m "
    "i64.atomic.rmw.sub:m i32.atomic.rmw8.sub_u:m i32.atomic.rmw16.sub_u:m i64.atomic.rmw8.sub_u:m "
    "i64.atomic.rmw16.sub_u:m i64.atomic.rmw32.sub_u:m i32.atomic.rmw.and:m i64.atomic.rmw.and:m "
    "i32.atomic.rmw8.and_u:m i32.atomic.rmw16.and_u:m i64.atomic.rmw8.and_u:m i64.atomic.rmw16.and_u:m "
    "i64.atomic.rmw32.and_u:m i32.atomic.rmw.or:m i64.atomic.rmw.or:m i32.atomic.rmw8.or_u:m "
    "i32.atomic.rmw16.or_u:m i64.atomic.rmw8.or_u:m i64.atomic.rmw16.or_u:m i64.atomic.rmw32.or_u:m "
    "i32.atomic.rmw.xor:m i64.atomic.rmw.xor:m i32.atomic.rmw8.xor_u:m i32.atomic.rmw16.xor_u:m "
    "i64.atomic.rmw8.xor_u:m i64.atomic.rmw16.xor_u:m i64.atomic.rmw32.xor_u:m i32.atomic.rmw.xchg:m "
    "i64.atomic.rmw.xchg:m i32.atomic.rmw8.xchg_u:m i32.atomic.rmw16.xchg_u:m i64.atomic.rmw8.xchg_u:m "
    "i64.atomic.rmw16.xchg_u:m i64.atomic.rmw32.xchg_u:m i32.atomic.rmw.cmpxchg:m i64.atomic.rmw.cmpxchg:m "
    "i32.atomic.rmw8.cmpxchg_u:m i32.atomic.rmw16.cmpxchg_u:m i64.atomic.rmw8.cmpxchg_u:m "
    "i64.atomic.rmw16.cmpxchg_u:m i64.atomic.rmw32.cmpxchg_u:m ",
};

}  // namespace

const Opcode& opcode_of(std::uint8_t prefix, std::uint64_t number) {
  static const auto pages = [] {
    std::vector<std::vector<Opcode>> all;
    for (const std::string_view words : opcode_pages) {
      std::vector<Opcode>& page = all.emplace_back();
      for (const std::string_view word : bytecode::split(words)) {
        const std::vector<std::string_view> parts = bytecode::split(word, ':');
        page.push_back({parts[0], parts.size() > 1 ? parts[1] : ""});
      }
    }
    return all;
  }();
  const std::vector<Opcode>& page = pages[prefix == 0 ? 0 : prefix - 0xfa];
  if (number < page.size() && page[number].name != "-") return page[number];
  throw Damage(
      fmt::format("opcode {}{:#x} is not known", prefix == 0 ? "" : fmt::format("{:#x} ", prefix), number));
}

}  // namespace rea::wasm
