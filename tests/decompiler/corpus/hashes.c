// Checksums, hashes, random numbers and cipher rounds.
#include <string.h>

#include "check.h"

uint32_t fnv1a(const char *text) {
  uint32_t hash = 2166136261u;
  while (*text) hash = (hash ^ (unsigned char)*text++) * 16777619;
  return hash;
}
RETURNS(fnv1a, TEXT)

unsigned long times_33(const char *text) {
  unsigned long hash = 5381;
  for (int c; (c = *text++);) hash = (hash << 5) + hash + c;
  return hash;
}
RETURNS(times_33, TEXT)

uint32_t crc32_bitwise(const uint8_t *data, size_t size) {
  uint32_t crc = ~0u;
  for (size_t i = 0; i < size; i++) {
    crc ^= data[i];
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc;
}
RETURNS(crc32_bitwise, BYTES(n), n)

uint16_t crc16_step(uint16_t crc, uint8_t byte) {
  crc ^= byte << 8;
  for (int i = 0; i < 8; i++) crc = crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1;
  return crc;
}
RETURNS(crc16_step, ANY, ANY)

uint32_t adler(const uint8_t *data, int size) {
  uint32_t a = 1, b = 0;
  while (size--) {
    a = (a + *data++) % 65521;
    b = (b + a) % 65521;
  }
  return b << 16 | a;
}
RETURNS(adler, BYTES(n), n)

uint16_t ones_complement_sum(const uint16_t *words, int count) {
  uint32_t sum = 0;
  for (int i = 0; i < count; i++) sum += words[i];
  while (sum >> 16) sum = (sum & 0xffff) + (sum >> 16);
  return ~sum;
}
RETURNS(ones_complement_sum, BYTES(2 * n), n)

uint8_t xor_checksum(const uint8_t *data, size_t size) {
  uint8_t sum = 0;
  for (size_t i = 0; i < size; i++) sum ^= data[i];
  return sum;
}
RETURNS(xor_checksum, BYTES(n), n)

uint64_t scramble(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}
RETURNS(scramble, ANY)

uint32_t xorshift(uint32_t *state) {
  uint32_t x = *state;
  x ^= x << 13;
  x ^= x >> 17;
  x ^= x << 5;
  return *state = x;
}
RETURNS(xorshift, BYTES(4))

static inline uint32_t rotate(uint32_t value, int count) {
  return value << count | value >> (32 - count);
}

void quarter_round(uint32_t *state, int a, int b, int c, int d) {
  state[a] += state[b];
  state[d] = rotate(state[d] ^ state[a], 16);
  state[c] += state[d];
  state[b] = rotate(state[b] ^ state[c], 12);
  state[a] += state[b];
  state[d] = rotate(state[d] ^ state[a], 8);
  state[c] += state[d];
  state[b] = rotate(state[b] ^ state[c], 7);
}
CHECK(quarter_round, f(BYTES(64), IN(0, 5), IN(4, 9), IN(8, 13), IN(12, 15)))

uint32_t hash_words(const void *key, size_t size, uint32_t seed) {
  const uint8_t *at = key;
  for (; size >= 4; size -= 4, at += 4) {
    uint32_t word;
    memcpy(&word, at, 4);
    seed = rotate(seed ^ word * 0x9e3779b1, 13) * 5 + 0x7f4a7c15;
  }
  switch (size) {
    case 3: seed ^= at[2] << 16;  // falls through
    case 2: seed ^= at[1] << 8;   // falls through
    case 1: seed ^= at[0]; seed *= 0x85ebca6b;
  }
  return seed ^ seed >> 15;
}
RETURNS(hash_words, BYTES(n), n, ANY)

void feistel_encrypt(uint32_t block[2], const uint32_t key[4]) {
  uint32_t left = block[0], right = block[1], sum = 0;
  for (int round = 0; round < 32; round++) {
    left += ((right << 4 ^ right >> 5) + right) ^ (sum + key[sum & 3]);
    sum += 0x9e3779b9;
    right += ((left << 4 ^ left >> 5) + left) ^ (sum + key[sum >> 11 & 3]);
  }
  block[0] = left;
  block[1] = right;
}
CHECK(feistel_encrypt, f(BYTES(8), BYTES(16)))

void xor_with_key(uint8_t *data, size_t size, const uint8_t *key, size_t key_size) {
  for (size_t i = 0; i < size; i++) data[i] ^= key[i % key_size];
}
CHECK(xor_with_key, f(BYTES(n), n, BYTES(9), IN(1, 9)))

void key_permutation(uint8_t box[256], const uint8_t *key, int key_size) {
  for (int i = 0; i < 256; i++) box[i] = i;
  uint8_t j = 0;
  for (int i = 0; i < 256; i++) {
    j += box[i] + key[i % key_size];
    uint8_t swap = box[i];
    box[i] = box[j];
    box[j] = swap;
  }
}
CHECK(key_permutation, f(BYTES(256), BYTES(n + 1), n + 1))

uint8_t field_multiply(uint8_t a, uint8_t b) {
  uint8_t product = 0;
  while (b) {
    if (b & 1) product ^= a;
    a = a << 1 ^ (a & 0x80 ? 0x1b : 0);
    b >>= 1;
  }
  return product;
}
RETURNS(field_multiply, ANY, ANY)

int equal_in_constant_time(const uint8_t *a, const uint8_t *b, size_t size) {
  unsigned difference = 0;
  for (size_t i = 0; i < size; i++) difference |= a[i] ^ b[i];
  return (difference - 1) >> 8 & 1;
}
RETURNS(equal_in_constant_time, ARRAY(uint8_t, n, 7), ARRAY(uint8_t, n, (IN(0, n) == 2 ? 135 : 7)), n)

void shuffle(int *items, int count, uint64_t seed) {
  for (int i = count - 1; i > 0; i--) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    int j = (seed >> 33) % (i + 1);
    int swap = items[i];
    items[i] = items[j];
    items[j] = swap;
  }
}
CHECK(shuffle, f(INTS(n), n, ANY))

int probe_insert(uint32_t *slots, unsigned mask, uint32_t key) {
  unsigned index = key * 2654435761u >> 20 & mask;
  for (unsigned tries = 0; tries <= mask; tries++) {
    if (slots[index] == key) return 0;
    if (slots[index] == 0) {
      slots[index] = key;
      return 1;
    }
    index = (index + 1) & mask;
  }
  return -1;
}
RETURNS(probe_insert, ARRAY(uint32_t, 8, IN(0, 9)), 7, IN(1, 12))

uint32_t expand_schedule(const uint32_t *block) {
  uint32_t words[32];
  for (int i = 0; i < 16; i++) words[i] = __builtin_bswap32(block[i]);
  for (int i = 16; i < 32; i++) words[i] = rotate(words[i - 3] ^ words[i - 8] ^ words[i - 16], 1);
  return words[31] + words[block[0] % 32];
}
RETURNS(expand_schedule, BYTES(64))
