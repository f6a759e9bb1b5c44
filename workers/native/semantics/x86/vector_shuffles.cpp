// Instructions that rearrange lanes.

#include <algorithm>

#include "workers/native/semantics/x86/lifter.h"

namespace rea::native::x86 {
namespace {

// Each group of four lanes is rearranged by the control byte. Of every `stride` lanes, it starts at `first`.
void shuffle_by_fours(Lifter& x, unsigned lane_width, unsigned first, unsigned stride) {
  const Lanes from = x.read_lanes(x[1], lane_width);
  Lanes result = from;
  for (std::size_t group = first; group < from.size(); group += stride) {
    for (unsigned index = 0; index < 4; ++index)
      result[group + index] = from[group + (x.control_byte() >> 2 * index & 3)];
  }
  x.write_lanes(x[0], result);
}

void shuffle_singles(Lifter& x) {
  const unsigned control = x.control_byte();
  x.for_each_block(32, [&](const Lanes& a, const Lanes& b, unsigned) {
    return Lanes{a[control & 3], a[control >> 2 & 3], b[control >> 4 & 3], b[control >> 6]};
  });
}

void shuffle_doubles(Lifter& x) {
  x.for_each_block(64, [&](const Lanes& a, const Lanes& b, unsigned block) {
    const unsigned control = x.control_byte() >> 2 * block;
    return Lanes{a[control & 1], b[control >> 1 & 1]};
  });
}

void duplicate_lanes(Lifter& x, unsigned lane_width, unsigned kept) {
  const Lanes from = x.read_lanes(x[1], lane_width);
  Lanes result(x.width() / lane_width);
  for (std::size_t index = 0; index < result.size(); ++index) result[index] = from[index / 2 * 2 + kept];
  x.write_lanes(x[0], result);
}

// The variant is 0 for the low halves and 1 for the high.
void unpack(Lifter& x, unsigned lane_width) {
  x.for_each_block(lane_width, [&](const Lanes& a, const Lanes& b, unsigned) {
    const std::size_t half = a.size() / 2;
    return lanes::interleaved(lanes::slice(a, x.variant() * half, half),
                              lanes::slice(b, x.variant() * half, half));
  });
}

void align_bytes(Lifter& x) {
  x.for_each_block(std::min(x.width(), 128U), [&](const Lanes& a, const Lanes& b, unsigned) {
    return Lanes{lanes::bytes_from(x, b[0], a[0], static_cast<int>(x.control_byte()))};
  });
}

void shift_bytes(Lifter& x, int direction) {
  Lanes blocks = x.read_lanes(x.source(0), 128);
  for (Node*& block : blocks)
    block = lanes::bytes_from(x, block, x.constant(128, 0), direction * static_cast<int>(x.control_byte()));
  x.write_lanes(x[0], blocks);
}

void shuffle_bytes(Lifter& x) {
  x.for_each_block(std::min(x.width(), 128U), [&](const Lanes& a, const Lanes& b, unsigned) {
    Lanes result = lanes::split(x, b[0], 8);
    for (Node*& lane : result) {
      Node* picked = lanes::pick(x, a[0], lane, 8);
      Node* is_cleared = x.is_negative(lane);
      lane = x.select(is_cleared, x.constant(8, 0), picked);
    }
    return result;
  });
}

void permute_within_blocks(Lifter& x, unsigned lane_width) {
  if (!x[2].is_immediate()) {
    return x.for_each_block(128, [&](const Lanes& a, const Lanes& b, unsigned) {
      Lanes result = lanes::split(x, b[0], lane_width);
      for (Node*& lane : result)
        lane = lanes::pick(x, a[0], lane_width == 64 ? x.apply_number(Op::lshr, lane, 1) : lane, lane_width);
      return result;
    });
  }
  if (lane_width == 32) return shuffle_by_fours(x, 32, 0, 4);
  const Lanes from = x.read_lanes(x[1], 64);
  Lanes result = from;
  for (std::size_t index = 0; index < from.size(); ++index)
    result[index] = from[index / 2 * 2 + (x.control_byte() >> index & 1)];
  x.write_lanes(x[0], result);
}

void permute_across_blocks(Lifter& x) {
  const Lanes halves = x.read_lanes(x[2], 128);
  Lanes result = x.read_lanes(x[1], 32);
  for (Node*& lane : result) {
    Node* low = lanes::pick(x, halves[0], lane, 32);
    Node* high = lanes::pick(x, halves[1], lane, 32);
    lane = x.select(lanes::bit_at(x, lane, 2), high, low);
  }
  x.write_lanes(x[0], result);
}

void permute_blocks(Lifter& x) {
  const Lanes first = x.read_lanes(x[1], 128);
  const Lanes all = lanes::joined(first, x.read_lanes(x[2], 128));
  const auto choose = [&](unsigned control) {
    return (control & 8) != 0 ? x.constant(128, 0) : all[control & 3];
  };
  x.write_lanes(x[0], {choose(x.control_byte()), choose(x.control_byte() >> 4)});
}

void blend_by_control(Lifter& x, unsigned lane_width) {
  Lanes result = x.read_lanes(x.source(0), lane_width);
  const Lanes other = x.read_lanes(x.source(1), lane_width);
  for (std::size_t index = 0; index < result.size(); ++index) {
    if ((x.control_byte() >> index % 8 & 1) != 0) result[index] = other[index];
  }
  x.write_lanes(x[0], result);
}

void blend_by_signs(Lifter& x, unsigned lane_width) {
  Lanes result = x.read_lanes(x.source(0), lane_width);
  const Lanes other = x.read_lanes(x.source(1), lane_width);
  const Lanes mask = x.read_lanes(x.source(2), lane_width);
  for (std::size_t index = 0; index < result.size(); ++index)
    result[index] = x.select(x.is_negative(mask[index]), other[index], result[index]);
  x.write_lanes(x[0], result);
}

}  // namespace

void add_vector_shuffle_rules(Rules<Lifter>& rules) {
  rules.add<shuffle_by_fours, 16U, 0U, 8U>("pshuflw pshufw");
  rules.add<shuffle_by_fours, 16U, 4U, 8U>("pshufhw");
  rules.add<shuffle_by_fours, 32U, 0U, 4U>("pshufd");
  rules.add<shuffle_by_fours, 64U, 0U, 4U>("vperm{q,pd}");
  rules.add<shuffle_singles>("shufps");
  rules.add<shuffle_doubles>("shufpd");
  rules.add<duplicate_lanes, 32U, 0U>("movsldup");
  rules.add<duplicate_lanes, 32U, 1U>("movshdup");
  rules.add<duplicate_lanes, 64U, 0U>("movddup");
  rules.add<unpack, 8U>("punpck{l,h}bw");
  rules.add<unpack, 16U>("punpck{l,h}wd");
  rules.add<unpack, 32U>("punpck{l,h}dq unpck{l,h}ps");
  rules.add<unpack, 64U>("punpck{l,h}qdq unpck{l,h}pd");
  rules.add<align_bytes>("palignr");
  rules.add<shift_bytes, -1>("pslldq");
  rules.add<shift_bytes, 1>("psrldq");
  rules.add<shuffle_bytes>("pshufb");
  rules.add<permute_within_blocks, 32U>("vpermilps");
  rules.add<permute_within_blocks, 64U>("vpermilpd");
  rules.add<permute_across_blocks>("vperm{d,ps}");
  rules.add<permute_blocks>("vperm2{f,i}128");
  rules.add<blend_by_control, 16U>("pblendw");
  rules.add<blend_by_control, 32U>("blendps vpblendd");
  rules.add<blend_by_control, 64U>("blendpd");
  rules.add<blend_by_signs, 8U>("pblendvb");
  rules.add<blend_by_signs, 32U>("blendvps");
  rules.add<blend_by_signs, 64U>("blendvpd");
}

}  // namespace rea::native::x86
