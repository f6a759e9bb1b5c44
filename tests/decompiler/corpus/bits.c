// Shifts, masks and bit fields.
#include <stdbool.h>

#include "check.h"

int count_ones(uint64_t value) {
  int count = 0;
  for (; value; value &= value - 1) count++;
  return count;
}
RETURNS(count_ones, ANY)

uint32_t count_ones_parallel(uint32_t x) {
  x -= (x >> 1) & 0x55555555;
  x = (x & 0x33333333) + ((x >> 2) & 0x33333333);
  x = (x + (x >> 4)) & 0x0f0f0f0f;
  return x * 0x01010101 >> 24;
}
RETURNS(count_ones_parallel, ANY)

int hamming_distance(uint64_t a, uint64_t b) {
  return __builtin_popcountll(a ^ b);
}
RETURNS(hamming_distance, ANY, ANY)

int floor_log2(uint32_t value) {
  return value ? 31 - __builtin_clz(value) : -1;
}
RETURNS(floor_log2, ANY)

int first_free_slot(uint64_t used) {
  if (used == UINT64_MAX) return -1;
  return __builtin_ctzll(~used);
}
RETURNS(first_free_slot, ANY)

uint32_t rotate_left(uint32_t value, unsigned count) {
  count &= 31;
  return value << count | value >> (-count & 31);
}
RETURNS(rotate_left, ANY, ANY)

uint8_t rotate_byte(uint8_t value) {
  return value >> 3 | value << 5;
}
RETURNS(rotate_byte, ANY)

uint32_t swap_bytes(uint32_t x) {
  return x << 24 | (x & 0xff00) << 8 | (x >> 8 & 0xff00) | x >> 24;
}
RETURNS(swap_bytes, ANY)

uint16_t reverse_bits(uint16_t value) {
  uint16_t reversed = 0;
  for (int i = 0; i < 16; i++) {
    reversed = reversed << 1 | (value & 1);
    value >>= 1;
  }
  return reversed;
}
RETURNS(reverse_bits, ANY)

uint32_t next_power_of_two(uint32_t value) {
  value--;
  value |= value >> 1;
  value |= value >> 2;
  value |= value >> 4;
  value |= value >> 8;
  value |= value >> 16;
  return value + 1;
}
RETURNS(next_power_of_two, ANY)

bool is_power_of_two(size_t value) {
  return value != 0 && (value & (value - 1)) == 0;
}
RETURNS(is_power_of_two, ANY)

size_t align_up(size_t offset, int shift) {
  size_t mask = ((size_t)1 << shift) - 1;
  return (offset + mask) & ~mask;
}
RETURNS(align_up, ANY, IN(0, 63))

int32_t sign_extend(uint32_t value, int bits) {
  int unused = 32 - bits;
  return (int32_t)(value << unused) >> unused;
}
RETURNS(sign_extend, ANY, IN(1, 32))

uint64_t insert_field(uint64_t word, uint64_t field, int position, int width) {
  uint64_t mask = ((1ull << width) - 1) << position;
  return (word & ~mask) | (field << position & mask);
}
RETURNS(insert_field, ANY, ANY, IN(0, 40), IN(0, 24))

uint16_t pack_rgb565(uint8_t red, uint8_t green, uint8_t blue) {
  return (red >> 3) << 11 | (green >> 2) << 5 | blue >> 3;
}
RETURNS(pack_rgb565, ANY, ANY, ANY)

uint32_t from_gray_code(uint32_t gray) {
  uint32_t value = gray;
  while (gray >>= 1) value ^= gray;
  return value;
}
RETURNS(from_gray_code, ANY)

uint64_t zigzag(int64_t value) {
  return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}
RETURNS(zigzag, ANY)

uint32_t interleave(uint16_t x, uint16_t y) {
  uint32_t code = 0;
  for (int i = 0; i < 16; i++) code |= (x & 1u << i) << i | (y & 1u << i) << (i + 1);
  return code;
}
RETURNS(interleave, ANY, ANY)

bool test_and_set(uint64_t *bitmap, unsigned index) {
  uint64_t bit = 1ull << index % 64;
  bool was_set = bitmap[index / 64] & bit;
  bitmap[index / 64] |= bit;
  return was_set;
}
RETURNS(test_and_set, BYTES(64), IN(0, 511))

void clear_bit_range(uint8_t *bitmap, int first, int last) {
  for (int i = first; i <= last; i++) bitmap[i >> 3] &= ~(1 << (i & 7));
}
CHECK(clear_bit_range, f(BYTES(16), IN(0, 60), IN(0, 127)))

struct header {
  unsigned version : 4;
  unsigned length : 4;
  int offset : 13;
  unsigned urgent : 1;
  unsigned hops : 10;
};

int forward_header(struct header *header) {
  if (header->hops == 0 || header->version > 11) return -1;
  header->hops--;
  header->urgent = header->offset < 0;
  return header->offset + header->length * 4;
}
RETURNS(forward_header, BYTES(4))

int odd_parity(uint32_t value) {
  value ^= value >> 16;
  value ^= value >> 8;
  value ^= value >> 4;
  return 0x6996 >> (value & 15) & 1;
}
RETURNS(odd_parity, ANY)

int longest_run_of_ones(uint64_t value) {
  int length = 0;
  while (value) {
    value &= value << 1;
    length++;
  }
  return length;
}
RETURNS(longest_run_of_ones, ANY)
