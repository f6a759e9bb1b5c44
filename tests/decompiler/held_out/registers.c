// Bit fields, unions and the arithmetic of small devices.
#include <stdbool.h>
#include <string.h>

#include "check.h"

struct timer_control {
  unsigned enabled : 1, mode : 3, prescale : 4, reload : 16;
  signed trim : 8;
};
struct motion {
  int dx : 11, dy : 11, wheel : 7;
  unsigned buttons : 3;
};
union page_entry {
  uint64_t raw;
  struct {
    uint64_t present : 1, writable : 1, user : 1, spare : 9, frame : 40, key : 11, no_execute : 1;
  };
};
union file_date {
  uint16_t word;
  struct {
    uint16_t day : 5, month : 4, year : 7;
  } part;
};
union register_pair {
  uint16_t whole;
  struct {
    uint8_t low, high;
  };
};
struct status {
  bool carry : 1, zero : 1, negative : 1, overflow : 1;
};

void configure_timer(struct timer_control *timer, uint32_t period, int trim) {
  timer->prescale = 0;
  for (; period > 0xffff && timer->prescale < 15; period >>= 1) timer->prescale++;
  timer->reload = period;
  timer->trim = trim;
  timer->mode = period ? 5 : 0;
  timer->enabled = 1;
}
CHECK(configure_timer, f(BYTES(4), ANY, IN(-128, 127)))

int motion_size(struct motion event) {
  int size = event.dx * event.dx + event.dy * event.dy;
  return event.buttons & 2 ? size + event.wheel : size - event.wheel * 3;
}
RETURNS(motion_size, *(struct motion *)BYTES(4))

int64_t translate_address(const union page_entry *table, uint32_t address, bool writing) {
  union page_entry entry = table[address >> 12 & 15];
  if (!entry.present) return -1;
  if (writing && !entry.writable) return -2;
  return (int64_t)entry.frame << 12 | (address & 0xfff);
}
RETURNS(translate_address, BYTES(128), ANY, IN(0, 1))

uint16_t next_month(uint16_t stored) {
  union file_date date = {stored};
  if (date.part.month >= 12) {
    date.part.month = 1;
    date.part.year++;
  } else {
    date.part.month++;
  }
  if (date.part.day > 28) date.part.day = 28;
  return date.word;
}
RETURNS(next_month, ANY)

uint16_t index_in_page(union register_pair base, int8_t offset, int *cycles) {
  union register_pair moved = base;
  moved.whole += offset;
  if (moved.high != base.high) ++*cycles;
  moved.low &= 0xfe;
  return moved.whole;
}
RETURNS(index_in_page, (union register_pair){ANY}, ANY, INTS(1))

uint8_t add_with_flags(uint8_t a, uint8_t b, struct status *flags) {
  unsigned sum = a + b + flags->carry;
  flags->carry = sum > 0xff;
  flags->zero = (uint8_t)sum == 0;
  flags->negative = sum & 0x80;
  flags->overflow = ~(a ^ b) & (a ^ sum) & 0x80;
  return sum;
}
RETURNS(add_with_flags, ANY, ANY, BYTES(1))

float half_to_float(uint16_t half) {
  union {
    uint32_t bits;
    float value;
  } result;
  uint32_t exponent = half >> 10 & 31, fraction = half & 1023;
  if (exponent == 0)
    result.value = fraction / 16777216.0f;
  else
    result.bits = (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13;
  result.bits |= (uint32_t)(half & 0x8000) << 16;
  return result.value;
}
RETURNS(half_to_float, ANY)

uint64_t sortable_key(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits >> 63 ? ~bits : bits | 1ull << 63;
}
RETURNS(sortable_key, ANY_REAL)

uint32_t next_combination(uint32_t set) {
  if (!set) return 0;
  uint32_t lowest = set & -set, ripple = set + lowest;
  return ripple | ((set ^ ripple) >> 2) / lowest;
}
RETURNS(next_combination, ANY)

uint64_t gather_bits(uint64_t value, uint64_t mask) {
  uint64_t result = 0;
  for (int at = 0; mask; mask &= mask - 1, at++) result |= (value >> __builtin_ctzll(mask) & 1) << at;
  return result;
}
RETURNS(gather_bits, ANY, ANY)

bool debounce(uint8_t *history, bool pressed) {
  *history = *history << 1 | pressed;
  if ((*history & 0x0f) != 0x03) return false;
  *history = 0xff;
  return true;
}
RETURNS(debounce, BYTES(1), IN(0, 1))

uint8_t to_mu_law(int16_t sample) {
  int sign = sample < 0 ? 0x80 : 0, size = sign ? -sample : sample, segment = 7;
  if (size > 32635) size = 32635;
  size += 132;
  for (int mask = 0x4000; !(size & mask) && segment > 0; mask >>= 1) segment--;
  return ~(sign | segment << 4 | (size >> (segment + 3) & 15));
}
RETURNS(to_mu_law, ANY)

int16_t q15_product(int16_t a, int16_t b) {
  int32_t product = (a * b + 0x4000) >> 15;
  return product > INT16_MAX ? INT16_MAX : (int16_t)product;
}
RETURNS(q15_product, ANY, ANY)

int prefix_length(uint32_t mask) {
  uint32_t hosts = ~mask;
  if (hosts & (hosts + 1)) return -1;
  return hosts ? __builtin_clz(hosts) : 32;
}
RETURNS(prefix_length, ANY)

uint8_t correct_hamming(uint8_t code) {
  unsigned syndrome = 0;
  for (unsigned bit = 1; bit <= 7; bit++)
    if (code >> (bit - 1) & 1) syndrome ^= bit;
  if (syndrome) code ^= 1 << (syndrome - 1);
  return (code >> 2 & 1) | (code >> 3 & 14);
}
RETURNS(correct_hamming, ANY)

void unpack_12_bits(const uint8_t *in, uint16_t *out, size_t pairs) {
  for (; pairs; pairs--, in += 3) {
    *out++ = in[0] | (in[1] & 15) << 8;
    *out++ = in[1] >> 4 | in[2] << 4;
  }
}
CHECK(unpack_12_bits, f(BYTES(3 * n), BYTES(4 * n), n))

uint64_t king_attacks(uint64_t kings) {
  uint64_t sides = (kings << 1 & 0xfefefefefefefefe) | (kings >> 1 & 0x7f7f7f7f7f7f7f7f);
  uint64_t row = sides | kings;
  return sides | row << 8 | row >> 8;
}
RETURNS(king_attacks, ANY)

int32_t branch_offset(uint32_t word) {
  uint32_t offset = (word >> 7 & 0x1e) | (word >> 20 & 0x7e0) | (word << 4 & 0x800);
  return word >> 31 ? (int32_t)offset - 4096 : (int32_t)offset;
}
RETURNS(branch_offset, ANY)

void shift_wide_left(uint64_t words[3], unsigned count) {
  if ((count &= 63) == 0) return;
  for (int i = 2; i > 0; i--) words[i] = words[i] << count | words[i - 1] >> (64 - count);
  words[0] <<= count;
}
CHECK(shift_wide_left, f(BYTES(24), ANY))

int wait_until_ready(volatile uint32_t *device, unsigned tries) {
  device[0] |= 0x11;
  while (!(device[1] & 0x80000000))
    if (tries-- == 0) return -110;
  device[0] &= ~0x10u;
  return device[2] >> 8 & 0x3ff;
}
RETURNS(wait_until_ready, BYTES(12), n)
