// Floats and doubles: arithmetic, comparisons and conversions.
#include <stdbool.h>
#include <string.h>

#include "check.h"

double interpolate(double from, double to, double share) {
  return from + (to - from) * share;
}
RETURNS(interpolate, ANY_REAL, ANY_REAL, REAL)

float smooth_step(float low, float high, float x) {
  float t = (x - low) / (high - low);
  if (t < 0.0f) t = 0.0f;
  if (t > 1.0f) t = 1.0f;
  return t * t * (3.0f - 2.0f * t);
}
RETURNS(smooth_step, REAL, REAL, ANY_REAL)

int compare_reals(double a, double b) {
  if (a < b) return -1;
  if (a > b) return 1;
  return a == b ? 0 : 2;
}
RETURNS(compare_reals, ANY_REAL, ANY_REAL)

bool is_outside(float value, float low, float high) {
  return !(value >= low && value <= high);
}
RETURNS(is_outside, ANY_REAL, ANY_REAL, ANY_REAL)

double larger_or_number(double a, double b) {
  if (a != a) return b;
  return b > a ? b : a;
}
RETURNS(larger_or_number, ANY_REAL, ANY_REAL)

int round_to_int(double value) {
  return value < 0 ? (int)(value - 0.5) : (int)(value + 0.5);
}
RETURNS(round_to_int, REAL)

double percentage(uint64_t part, uint64_t whole) {
  return whole ? 100.0 * part / whole : 0.0;
}
RETURNS(percentage, ANY, ANY)

uint64_t to_unsigned(double value) {
  if (!(value > 0)) return 0;
  if (value >= 18446744073709551616.0) return UINT64_MAX;
  return (uint64_t)value;
}
CHECK(to_unsigned, SEE(f(ANY_REAL)); SEE(f(ANY)))

float mixed_precision(float a, double b, int c, unsigned d) {
  return a * b + (float)c / 3 - d * 0.25f;
}
RETURNS(mixed_precision, ANY_REAL, REAL, ANY, ANY)

double polynomial(const double *coefficients, int count, double x) {
  double sum = 0;
  while (count-- > 0) sum = sum * x + coefficients[count];
  return sum;
}
RETURNS(polynomial, DOUBLES(n), n, REAL)

float dot_product(const float *a, const float *b, size_t count) {
  float sum = 0;
  for (size_t i = 0; i < count; i++) sum += a[i] * b[i];
  return sum;
}
RETURNS(dot_product, FLOATS(n), FLOATS(n), n)

void scale_and_add(float *y, const float *x, float factor, int count) {
  for (int i = 0; i < count; i++) y[i] += factor * x[i];
}
CHECK(scale_and_add, f(FLOATS(n), FLOATS(n), REAL, n))

double careful_sum(const double *values, int count) {
  double sum = 0, lost = 0;
  for (int i = 0; i < count; i++) {
    double term = values[i] - lost;
    double next = sum + term;
    lost = (next - sum) - term;
    sum = next;
  }
  return sum;
}
RETURNS(careful_sum, DOUBLES(n), n)

double variance(const double *values, int count) {
  if (count < 2) return 0;
  double mean = 0, squares = 0;
  for (int i = 0; i < count; i++) mean += values[i];
  mean /= count;
  for (int i = 0; i < count; i++) squares += (values[i] - mean) * (values[i] - mean);
  return squares / (count - 1);
}
RETURNS(variance, DOUBLES(n), n)

double newton_root(double value) {
  if (value <= 0) return 0;
  double guess = value;
  for (int i = 0; i < 40; i++) {
    double better = 0.5 * (guess + value / guess);
    if (better == guess) break;
    guess = better;
  }
  return guess;
}
RETURNS(newton_root, ANY_REAL)

int exponent_of(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return (int)(bits >> 23 & 0xff) - 127;
}
RETURNS(exponent_of, ANY_REAL)

double unit_interval(uint64_t random) {
  union {
    uint64_t bits;
    double value;
  } number = {random >> 12 | 0x3ff0000000000000};
  return number.value - 1.0;
}
RETURNS(unit_interval, ANY)

int escape_time(double real, double imaginary, int limit) {
  double x = 0, y = 0;
  int steps = 0;
  while (steps < limit && x * x + y * y <= 4.0) {
    double next = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next;
    steps++;
  }
  return steps;
}
RETURNS(escape_time, REAL / 600, REAL / 800, n)

void to_samples(int16_t *samples, const float *signal, int count) {
  for (int i = 0; i < count; i++) {
    float scaled = signal[i] * 64.0f;
    samples[i] = scaled > 32767.0f ? 32767 : scaled < -32768.0f ? -32768 : (int16_t)scaled;
  }
}
CHECK(to_samples, f(BYTES(2 * n), FLOATS(n), n))

double integer_power(double base, int exponent) {
  double result = 1;
  unsigned left = exponent < 0 ? -exponent : exponent;
  for (; left; left /= 2) {
    if (left & 1) result *= base;
    base *= base;
  }
  return exponent < 0 ? 1 / result : result;
}
RETURNS(integer_power, ANY_REAL, IN(-12, 12))

float dead_zone(float value, float width) {
  float size = value < 0 ? -value : value;
  if (size <= width) return 0;
  return value < 0 ? -(size - width) : size - width;
}
RETURNS(dead_zone, ANY_REAL, REAL)

void widen_scaled(double *out, const int *values, int count) {
  for (int i = 0; i < count; i++) out[i] = values[i] / 1024.0;
}
CHECK(widen_scaled, f(DOUBLES(n), BYTES(4 * n), n))
