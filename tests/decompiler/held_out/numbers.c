// Exercises on whole numbers.
#include <stdbool.h>

#include "check.h"

unsigned totient(unsigned n) {
  unsigned result = n;
  for (unsigned p = 2; p * p <= n; p++) {
    if (n % p) continue;
    while (n % p == 0) n /= p;
    result -= result / p;
  }
  return n > 1 ? result - result / n : result;
}
RETURNS(totient, IN(0, 100000))

int abundance(int n) {
  if (n < 2) return -1;
  int sum = 1;
  for (int d = 2; d <= n / d; d++)
    if (n % d == 0) sum += d == n / d ? d : d + n / d;
  return (sum > n) - (sum < n);
}
RETURNS(abundance, n)

bool is_armstrong(unsigned number) {
  int digits = 0;
  for (unsigned rest = number; rest; rest /= 10) digits++;
  uint64_t sum = 0;
  for (unsigned rest = number; rest; rest /= 10) {
    uint64_t term = 1;
    for (int i = 0; i < digits; i++) term *= rest % 10;
    sum += term;
  }
  return sum == number;
}
CHECK(is_armstrong, SEE(f(ANY)); SEE(f(n + 350)))

bool is_happy(int n) {
  while (n > 1 && n != 4) {
    int next = 0;
    for (; n; n /= 10) next += (n % 10) * (n % 10);
    n = next;
  }
  return n == 1;
}
RETURNS(is_happy, ANY)

long factorial_zeros(long n) {
  long zeros = 0;
  while (n >= 5) zeros += n /= 5;
  return zeros;
}
RETURNS(factorial_zeros, ANY)

int jacobi(int a, int n) {
  int sign = 1;
  a = (a % n + n) % n;
  while (a) {
    for (; a % 2 == 0; a /= 2)
      if (n % 8 == 3 || n % 8 == 5) sign = -sign;
    int old = a;
    a = n;
    n = old;
    if (a % 4 == 3 && n % 4 == 3) sign = -sign;
    a %= n;
  }
  return n == 1 ? sign : 0;
}
RETURNS(jacobi, INT, 2 * IN(0, 5000) + 1)

int continued_fraction(int64_t top, int64_t bottom, int32_t *terms, int room) {
  int count = 0;
  while (bottom != 0 && count < room) {
    terms[count++] = (int32_t)(top / bottom);
    int64_t rest = top % bottom;
    top = bottom;
    bottom = rest;
  }
  return count;
}
RETURNS(continued_fraction, ANY, IN(0, 1000000), INTS(8), 8)

uint64_t catalan(uint8_t n) {
  uint64_t value = 1;
  for (uint8_t i = 0; i < n; i++) value = value * 2 * (2 * i + 1) / (i + 2);
  return value;
}
RETURNS(catalan, n)

int josephus(int people, int step) {
  int survivor = 0;
  for (int size = 2; size <= people; size++) survivor = (survivor + step) % size;
  return survivor + 1;
}
RETURNS(josephus, n, IN(1, 20))

unsigned pisano_period(unsigned short modulus) {
  if (modulus < 2) return 1;
  unsigned previous = 0, current = 1, period = 0;
  do {
    unsigned next = (previous + current) % modulus;
    previous = current;
    current = next;
    period++;
  } while (previous != 0 || current != 1);
  return period;
}
RETURNS(pisano_period, IN(0, 300))

int kaprekar_step(int number) {
  int seen[10] = {0}, low = 0, high = 0;
  for (int i = 0; i < 4; i++, number /= 10) seen[number % 10]++;
  for (int d = 0; d < 10; d++) {
    for (int k = 0; k < seen[d]; k++) low = low * 10 + d;
    for (int k = 0; k < seen[9 - d]; k++) high = high * 10 + 9 - d;
  }
  return high - low;
}
RETURNS(kaprekar_step, IN(0, 9999))

int persistence(unsigned long long number) {
  int steps = 0;
  for (; number > 9; steps++) {
    unsigned long long product = 1;
    do product *= number % 10;
    while (number /= 10);
    number = product;
  }
  return steps;
}
RETURNS(persistence, ANY)

size_t balanced_ternary(short value, signed char *trits) {
  size_t count = 0;
  for (int rest = value; rest != 0;) {
    int digit = (rest % 3 + 4) % 3 - 1;
    trits[count++] = (signed char)digit;
    rest = (rest - digit) / 3;
  }
  return count;
}
RETURNS(balanced_ternary, ANY, BYTES(16))

uint32_t cube_root_floor(uint64_t x) {
  uint32_t low = 0, high = 2642245;
  while (low < high) {
    uint64_t middle = low + (high - low + 1) / 2;
    if (middle * middle * middle <= x)
      low = middle;
    else
      high = middle - 1;
  }
  return low;
}
RETURNS(cube_root_floor, ANY)

int64_t divide_half_even(int64_t value, int32_t divisor) {
  int64_t quotient = value / divisor, twice = value % divisor * 2;
  if (twice < 0) twice = -twice;
  if (twice > divisor || (twice == divisor && quotient % 2)) quotient += value < 0 ? -1 : 1;
  return quotient;
}
RETURNS(divide_half_even, ANY, IN(1, 12))

uint64_t scale_ticks(uint64_t ticks, uint64_t numerator, uint32_t frequency) {
  if (frequency == 0) return 0;
  unsigned __int128 scaled = (unsigned __int128)ticks * numerator / frequency;
  return scaled > UINT64_MAX ? UINT64_MAX : (uint64_t)scaled;
}
RETURNS(scale_ticks, ANY, ANY, ANY)

void easter_date(int year, int *month, int *day) {
  int a = year % 19, b = year / 100, c = year % 100;
  int h = (19 * a + b - b / 4 - (b - (b + 8) / 25 + 1) / 3 + 15) % 30;
  int l = (32 + 2 * (b % 4) + 2 * (c / 4) - h - c % 4) % 7;
  int offset = h + l - 7 * ((a + 11 * h + 22 * l) / 451) + 114;
  *month = offset / 31;
  *day = offset % 31 + 1;
}
CHECK(easter_date, f(IN(1583, 4000), INTS(1), INTS(1)))

short clock_angle(unsigned char hour, unsigned char minute) {
  short angle = hour % 12 * 30 + minute / 2 - minute * 6;
  if (angle < 0) angle = -angle;
  return angle > 180 ? 360 - angle : angle;
}
RETURNS(clock_angle, ANY, IN(0, 59))

int nth_ugly(int n) {
  int ugly[80] = {1}, two = 0, three = 0, five = 0;
  for (int i = 1; i <= n; i++) {
    int a = ugly[two] * 2, b = ugly[three] * 3, c = ugly[five] * 5;
    ugly[i] = a < b ? (a < c ? a : c) : (b < c ? b : c);
    two += ugly[i] == a;
    three += ugly[i] == b;
    five += ugly[i] == c;
  }
  return ugly[n];
}
RETURNS(nth_ugly, n)

long long rescale(long long x, int from_low, int from_high, short to_low, short to_high) {
  if (from_low == from_high) return to_low;
  return (x - from_low) * (to_high - to_low) / (from_high - from_low) + to_low;
}
RETURNS(rescale, (int)ANY, INT, INT, ANY, ANY)
