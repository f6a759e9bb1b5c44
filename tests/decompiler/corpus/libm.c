// Calls to the mathematics library, and the instructions that replace some of them.
#include <math.h>
#include <stdbool.h>

#include "check.h"

double point_distance(double x1, double y1, double x2, double y2) {
  double dx = x2 - x1, dy = y2 - y1;
  return sqrt(dx * dx + dy * dy);
}
RETURNS(point_distance, ANY_REAL, REAL, REAL, REAL)

int solve_quadratic(double a, double b, double c, double *roots) {
  double discriminant = b * b - 4 * a * c;
  if (a == 0 || discriminant < 0) return 0;
  double root = sqrt(discriminant);
  roots[0] = (-b - root) / (2 * a);
  roots[1] = (-b + root) / (2 * a);
  return discriminant == 0 ? 1 : 2;
}
RETURNS(solve_quadratic, REAL, REAL, REAL, DOUBLES(2))

void from_polar(double radius, double angle, double *x, double *y) {
  *x = radius * cos(angle);
  *y = radius * sin(angle);
}
CHECK(from_polar, f(REAL, REAL, DOUBLES(1), DOUBLES(1)))

double bearing(double east, double north) {
  double degrees = atan2(east, north) * 180 / M_PI;
  return fmod(degrees + 360, 360);
}
RETURNS(bearing, ANY_REAL, ANY_REAL)

float sigmoid(float x) {
  return 1.0f / (1.0f + expf(-x));
}
RETURNS(sigmoid, ANY_REAL)

double decibels(double power) {
  return power > 0 ? 10 * log10(power) : -INFINITY;
}
RETURNS(decibels, ANY_REAL)

double monthly_payment(double loan, double yearly_rate, int months) {
  double rate = yearly_rate / 1200;
  if (rate == 0) return loan / months;
  return loan * rate / (1 - pow(1 + rate, -months));
}
RETURNS(monthly_payment, REAL, IN(0, 20), IN(1, 360))

bool nearly_equal(double a, double b) {
  return fabs(a - b) <= 1e-3 * fmax(fabs(a), fabs(b));
}
CHECK(nearly_equal, double a = ANY_REAL; SEE(f(a, a + REAL / 1000)))

double snap_to_grid(double value, double step) {
  return floor(value / step + 0.5) * step;
}
RETURNS(snap_to_grid, ANY_REAL, REAL)

long cents(double amount) {
  return lround(amount * 100);
}
RETURNS(cents, REAL)

int pages_for(float height, float page) {
  return (int)ceilf(height / page);
}
RETURNS(pages_for, REAL, IN(1, 50))

void normalize(float *vector, int count) {
  float squares = 0;
  for (int i = 0; i < count; i++) squares += vector[i] * vector[i];
  if (squares == 0) return;
  float scale = 1 / sqrtf(squares);
  for (int i = 0; i < count; i++) vector[i] *= scale;
}
CHECK(normalize, f(FLOATS(n), n))

void softmax(double *values, int count) {
  double largest = values[0], total = 0;
  for (int i = 1; i < count; i++)
    if (values[i] > largest) largest = values[i];
  for (int i = 0; i < count; i++) {
    values[i] = exp(values[i] - largest);
    total += values[i];
  }
  for (int i = 0; i < count; i++) values[i] /= total;
}
CHECK(softmax, f(DOUBLES(n + 1), n + 1))

double entropy(const int *counts, int kinds, int total) {
  double bits = 0;
  for (int i = 0; i < kinds; i++) {
    if (counts[i] == 0) continue;
    double share = (double)counts[i] / total;
    bits -= share * log2(share);
  }
  return bits;
}
RETURNS(entropy, DIGITS(n), n, IN(9, 300))

double halve_exponent(double value) {
  int exponent;
  double fraction = frexp(value, &exponent);
  return ldexp(fraction, exponent / 2);
}
RETURNS(halve_exponent, REAL)

int count_finite(const double *values, int count) {
  int finite = 0;
  for (int i = 0; i < count; i++)
    if (!isnan(values[i]) && !isinf(values[i])) finite++;
  return finite;
}
RETURNS(count_finite, ARRAY(double, n, ANY_REAL), n)

float signed_power(float value, float gamma) {
  return copysignf(powf(fabsf(value), gamma), value);
}
RETURNS(signed_power, REAL, REAL / 300)

double great_circle(double latitude1, double latitude2, double longitudes) {
  double a = sin((latitude2 - latitude1) / 2), b = sin(longitudes / 2);
  double h = a * a + cos(latitude1) * cos(latitude2) * b * b;
  return 2 * 6371.0 * asin(fmin(1.0, sqrt(h)));
}
RETURNS(great_circle, REAL / 700, REAL / 700, REAL)

int minutes_part(double hours) {
  double whole;
  return (int)trunc(modf(hours, &whole) * 60) + (whole < 0);
}
RETURNS(minutes_part, REAL)

void hann_window(float *window, int size) {
  for (int i = 0; i < size; i++) window[i] = 0.5 - 0.5 * cos(2 * M_PI * i / size);
}
CHECK(hann_window, f(FLOATS(n), n))
