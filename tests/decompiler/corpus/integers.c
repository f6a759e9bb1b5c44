// Integers of every width and sign.
#include <limits.h>
#include <stdbool.h>

#include "check.h"

int clamp(int value, int low, int high) {
  if (value < low) return low;
  if (value > high) return high;
  return value;
}
RETURNS(clamp, ANY, ANY, ANY)

int sign_of(long value) {
  return (value > 0) - (value < 0);
}
RETURNS(sign_of, ANY)

unsigned distance(int a, int b) {
  return a > b ? (unsigned)a - b : (unsigned)b - a;
}
RETURNS(distance, ANY, ANY)

uint8_t add_saturated_u8(uint8_t a, uint8_t b) {
  unsigned sum = a + b;
  return sum > 255 ? 255 : sum;
}
RETURNS(add_saturated_u8, ANY, ANY)

int16_t add_saturated_i16(int16_t a, int16_t b) {
  int sum = a + b;
  if (sum > INT16_MAX) return INT16_MAX;
  if (sum < INT16_MIN) return INT16_MIN;
  return sum;
}
RETURNS(add_saturated_i16, ANY, ANY)

uint64_t subtract_saturated(uint64_t a, uint64_t b) {
  return a > b ? a - b : 0;
}
RETURNS(subtract_saturated, ANY, ANY)

int64_t mix_widths(int8_t a, uint8_t b, int16_t c, uint16_t d, int32_t e, uint32_t g) {
  return (int64_t)a * b + (int64_t)c * d - e + g;
}
RETURNS(mix_widths, ANY, ANY, ANY, ANY, ANY, ANY)

int8_t average_i8(int8_t a, int8_t b) {
  return (a + b) / 2;
}
RETURNS(average_i8, ANY, ANY)

int median_of_three(int a, int b, int c) {
  if (a > b) {
    int swap = a;
    a = b;
    b = swap;
  }
  if (b > c) b = c;
  return a > b ? a : b;
}
RETURNS(median_of_three, ANY, ANY, ANY)

bool add_checked(int a, int b, int *sum) {
  if ((b > 0 && a > INT_MAX - b) || (b < 0 && a < INT_MIN - b)) return false;
  *sum = a + b;
  return true;
}
RETURNS(add_checked, ANY, ANY, INTS(1))

size_t array_bytes(size_t count, size_t size) {
  size_t total;
  if (__builtin_mul_overflow(count, size, &total)) return SIZE_MAX;
  return total;
}
RETURNS(array_bytes, ANY, ANY)

long add_or_zero(long a, long b) {
  long sum;
  return __builtin_add_overflow(a, b, &sum) ? 0 : sum;
}
RETURNS(add_or_zero, ANY, ANY)

uint64_t multiply_high(uint64_t a, uint64_t b) {
  return (unsigned __int128)a * b >> 64;
}
RETURNS(multiply_high, ANY, ANY)

int32_t fixed_multiply(int32_t a, int32_t b) {
  int64_t product = (int64_t)a * b;
  return (product + 0x8000) >> 16;
}
RETURNS(fixed_multiply, ANY, ANY)

unsigned long gcd(unsigned long a, unsigned long b) {
  while (b != 0) {
    unsigned long rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}
RETURNS(gcd, ANY, ANY)

uint32_t power_mod(uint32_t base, uint32_t exponent, uint32_t modulus) {
  if (modulus < 2) return 0;
  uint64_t result = 1, square = base % modulus;
  for (; exponent; exponent >>= 1) {
    if (exponent & 1) result = result * square % modulus;
    square = square * square % modulus;
  }
  return result;
}
RETURNS(power_mod, ANY, ANY, ANY)

uint32_t integer_root(uint64_t value) {
  uint64_t root = 0, bit = 1ull << 62;
  while (bit > value) bit >>= 2;
  while (bit) {
    if (value >= root + bit) {
      value -= root + bit;
      root = (root >> 1) + bit;
    } else {
      root >>= 1;
    }
    bit >>= 2;
  }
  return root;
}
RETURNS(integer_root, ANY)

bool is_prime(int number) {
  if (number < 2) return false;
  if (number % 2 == 0) return number == 2;
  for (int divisor = 3; divisor * divisor <= number; divisor += 2)
    if (number % divisor == 0) return false;
  return true;
}
CHECK(is_prime, SEE(f(n)); SEE(f(IN(-5, 20000))))

int collatz_steps(uint64_t value) {
  int steps = 0;
  while (value > 1 && steps < 500) {
    value = value % 2 ? 3 * value + 1 : value / 2;
    steps++;
  }
  return steps;
}
RETURNS(collatz_steps, ANY)

long binomial(int total, int chosen) {
  if (chosen < 0 || chosen > total) return 0;
  if (chosen > total - chosen) chosen = total - chosen;
  long ways = 1;
  for (int i = 1; i <= chosen; i++) ways = ways * (total - chosen + i) / i;
  return ways;
}
RETURNS(binomial, IN(0, 40), IN(-2, 30))

int modular_inverse(int value, int modulus) {
  int old_rest = value, rest = modulus, old_factor = 1, factor = 0;
  while (rest != 0) {
    int quotient = old_rest / rest;
    int next = old_rest - quotient * rest;
    old_rest = rest;
    rest = next;
    next = old_factor - quotient * factor;
    old_factor = factor;
    factor = next;
  }
  if (old_rest != 1) return -1;
  return old_factor < 0 ? old_factor + modulus : old_factor;
}
RETURNS(modular_inverse, IN(1, 5000), IN(2, 5000))

bool sequence_before(uint16_t a, uint16_t b) {
  return (int16_t)(a - b) < 0;
}
RETURNS(sequence_before, ANY, ANY)

uint32_t add_long_numbers(uint64_t *sum, const uint64_t *a, const uint64_t *b, int limbs) {
  uint32_t carry = 0;
  for (int i = 0; i < limbs; i++) {
    uint64_t partial = a[i] + carry;
    carry = partial < carry;
    sum[i] = partial + b[i];
    carry += sum[i] < partial;
  }
  return carry;
}
RETURNS(add_long_numbers, BYTES(8 * n), ARRAY(uint64_t, n, ANY), ARRAY(uint64_t, n, ANY), n)

long sum_of_squares(int limit) {
  long sum = 0;
  for (int i = 1; i <= limit; i++) sum += (long)i * i;
  return sum;
}
RETURNS(sum_of_squares, INT)
