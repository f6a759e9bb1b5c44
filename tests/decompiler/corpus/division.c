// Division and remainders, mostly by constants.
#include <stdbool.h>

#include "check.h"

int third(int value) {
  return value / 3;
}
RETURNS(third, ANY)

unsigned whole_weeks(unsigned days) {
  return days / 7;
}
RETURNS(whole_weeks, ANY)

int signed_eighths(int value, int *rest) {
  *rest = value % 8;
  return value / 8;
}
RETURNS(signed_eighths, ANY, INTS(1))

int64_t to_milliseconds(int64_t nanoseconds) {
  return nanoseconds / 1000000;
}
RETURNS(to_milliseconds, ANY)

uint64_t modulo_prime(uint64_t value) {
  return value % 1000000007;
}
RETURNS(modulo_prime, ANY)

uint64_t fourteenths(uint64_t value) {
  return value / 14 + value / 7;
}
RETURNS(fourteenths, ANY)

long negative_divisor(long value) {
  return value / -5 + value % -9;
}
RETURNS(negative_divisor, ANY)

uint8_t to_bcd(uint8_t value) {
  return (value / 10 % 10) << 4 | value % 10;
}
RETURNS(to_bcd, ANY)

int16_t to_celsius(int16_t fahrenheit) {
  return (fahrenheit - 32) * 5 / 9;
}
RETURNS(to_celsius, ANY)

int8_t small_quotient(int8_t a, int8_t b) {
  return b == 0 ? a % 3 : a / b;
}
RETURNS(small_quotient, ANY, ANY)

uint8_t blend(uint8_t front, uint8_t back, uint8_t alpha) {
  return (front * alpha + back * (255 - alpha) + 127) / 255;
}
RETURNS(blend, ANY, ANY, ANY)

bool is_leap_year(int year) {
  return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}
CHECK(is_leap_year, SEE(f(ANY)); SEE(f(100 * INT)))

int digit_sum(unsigned long value) {
  int sum = 0;
  do {
    sum += value % 10;
    value /= 10;
  } while (value);
  return sum;
}
RETURNS(digit_sum, ANY)

long reverse_digits(int value) {
  long reversed = 0;
  while (value != 0) {
    reversed = reversed * 10 + value % 10;
    value /= 10;
  }
  return reversed;
}
RETURNS(reverse_digits, ANY)

void split_seconds(uint32_t total, int *hours, int *minutes, int *seconds) {
  *hours = total / 3600;
  *minutes = total % 3600 / 60;
  *seconds = total % 60;
}
CHECK(split_seconds, f(ANY, INTS(1), INTS(1), INTS(1)))

int floor_divide(int a, int b) {
  int quotient = a / b;
  if (a % b != 0 && (a < 0) != (b < 0)) quotient--;
  return quotient;
}
RETURNS(floor_divide, INT, IN(-20, 20) | 1)

size_t blocks_needed(size_t bytes, size_t block) {
  if (block == 0) return 0;
  return bytes / block + (bytes % block != 0);
}
RETURNS(blocks_needed, ANY, ANY)

int wrap_degrees(int angle) {
  angle %= 360;
  return angle < 0 ? angle + 360 : angle;
}
RETURNS(wrap_degrees, ANY)

int fizz_buzz_kind(unsigned number) {
  if (number % 15 == 0) return 3;
  if (number % 5 == 0) return 2;
  return number % 3 == 0;
}
RETURNS(fizz_buzz_kind, ANY)

long days_since_epoch(int year, int month, int day) {
  if (month <= 2) {
    year--;
    month += 12;
  }
  long days = 365L * year + year / 4 - year / 100 + year / 400;
  return days + (153 * (month - 3) + 2) / 5 + day - 719469;
}
RETURNS(days_since_epoch, IN(-400, 3000), IN(1, 12), IN(1, 28))

struct triple {
  int x, y, z;
};

long triples_between(const struct triple *first, const struct triple *last) {
  return last - first;
}
CHECK(triples_between, struct triple *all = BYTES(12 * n); SEE(f(all + IN(0, n), all + IN(0, n))))

uint64_t multiply_mod(uint64_t a, uint64_t b, uint64_t modulus) {
  return (unsigned __int128)a * b % modulus;
}
RETURNS(multiply_mod, ANY, ANY, ANY | 1)
