// Instructions that move, repeat and rearrange lanes.

#include <algorithm>

#include "workers/native/semantics/arm64/lifter.h"

namespace rea::native::arm64 {
namespace {

// Between any two of a vector, a lane and a general register.
void move_lanes(Lifter& x, Sign sign) {
  Node* value = x.read(1);
  const unsigned width = x[0].total_width();
  x.write(0, value->width > width ? x.extract(value, width) : lanes::extend(x, value, width, sign));
}

void repeat_lane(Lifter& x) {
  x.write_lanes(Lanes(x[0].lane_count, x.extract(x.read(1), x.width())));
}

void repeat_immediate(Lifter& x, bool inverts) {
  Node* lane = x.read_modified(x[1], x.width());
  x.write_lanes(Lanes(x[0].lane_count, inverts ? x.bit_not(lane) : lane));
}

// For each of these three, the variant is 0 or 1.
void zip(Lifter& x) {
  const std::size_t half = x[0].lane_count / 2U;
  const Lanes even = lanes::slice(x.read_lanes(x[1]), x.variant() * half, half);
  x.write_lanes(lanes::interleaved(even, lanes::slice(x.read_lanes(x[2]), x.variant() * half, half)));
}

Lanes every_second(Lifter& x, const Operand& vector) {
  Lanes chosen;
  const Lanes all = x.read_lanes(vector);
  for (std::size_t index = x.variant(); index < all.size(); index += 2) chosen.push_back(all[index]);
  return chosen;
}

void unzip(Lifter& x) {
  const Lanes low = every_second(x, x[1]);
  x.write_lanes(lanes::joined(low, every_second(x, x[2])));
}

void transpose(Lifter& x) {
  const Lanes even = every_second(x, x[1]);
  x.write_lanes(lanes::interleaved(even, every_second(x, x[2])));
}

void extract_bytes(Lifter& x) {
  Node* low = x.read(1);
  x.write(0, lanes::bytes_from(x, low, x.read(2), static_cast<int>(x.number(3))));
}

void reverse_in_groups(Lifter& x) {
  const unsigned group = 16U << x.variant();
  Lanes groups = lanes::split(x, x.read(1), group);
  for (Node*& each : groups) {
    if (x.width() == 8) {
      each = x.apply(Op::byte_swap, each);
      continue;
    }
    Lanes parts = lanes::split(x, each, x.width());
    std::ranges::reverse(parts);
    each = x.pack(parts);
  }
  x.write_lanes(groups);
}

// An index past the table gives 0, or with tbx, what the lane held.
void look_up(Lifter& x, bool keeps) {
  Lanes result = keeps ? x.read_lanes(x[0]) : Lanes(x[0].lane_count, x.constant(8, 0));
  const Lanes indices = x.read_lanes(x[2]);
  for (unsigned part = x[1].register_count; part-- > 0;) {
    Node* table = x.builder.read(vector_register((x[1].number + part) % 32));
    for (std::size_t lane = 0; lane < result.size(); ++lane) {
      Node* is_within = x.apply_number(Op::ult, indices[lane], (part + 1) * Bits{16});
      result[lane] = x.select(is_within, lanes::pick(x, table, indices[lane], 8), result[lane]);
    }
  }
  x.write_lanes(result);
}

}  // namespace

void add_vector_move_rules(Rules<Lifter>& rules) {
  rules.add<move_lanes, Sign::as_unsigned>("mov umov");
  rules.add<move_lanes, Sign::as_signed>("smov");
  rules.add<repeat_lane>("dup");
  rules.add<repeat_immediate, false>("movi");
  rules.add<repeat_immediate, true>("mvni");
  rules.add<zip>("zip{1,2}");
  rules.add<unzip>("uzp{1,2}");
  rules.add<transpose>("trn{1,2}");
  rules.add<extract_bytes>("ext");
  rules.add<reverse_in_groups>("rev{16,32,64}");
  rules.add<look_up, false>("tbl");
  rules.add<look_up, true>("tbx");
}

}  // namespace rea::native::arm64
