// Statistics, signals and numerical methods.
#include <float.h>
#include <math.h>
#include <stdbool.h>

#include "check.h"

bool fit_line(const double *x, const double *y, int count, double *slope, double *intercept) {
  double sx = 0, sy = 0, sxx = 0, sxy = 0;
  for (int i = 0; i < count; i++) {
    sx += x[i];
    sy += y[i];
    sxx += x[i] * x[i];
    sxy += x[i] * y[i];
  }
  double spread = count * sxx - sx * sx;
  if (fabs(spread) < DBL_EPSILON) return false;
  *slope = (count * sxy - sx * sy) / spread;
  *intercept = (sy - *slope * sx) / count;
  return true;
}
RETURNS(fit_line, DOUBLES(n), DOUBLES(n), n, DOUBLES(1), DOUBLES(1))

float root_mean_square(const int16_t *samples, size_t count) {
  float sum = 0;
  for (size_t i = 0; i < count; i++) {
    float level = samples[i] / 32768.0f;
    sum += level * level;
  }
  return count ? sqrtf(sum / count) : 0;
}
RETURNS(root_mean_square, BYTES(2 * n), n)

double geometric_mean(const float *values, unsigned count) {
  double logs = 0;
  for (unsigned i = 0; i < count; i++) {
    if (values[i] <= 0) return NAN;
    logs += log(values[i]);
  }
  return exp(logs / count);
}
RETURNS(geometric_mean, ARRAY(float, n, (IN(0, 900) / 7.0)), n % 6)

double percentile(const int *sorted, size_t count, double fraction) {
  double rank = fraction * (count - 1);
  size_t below = (size_t)rank;
  if (below + 1 >= count) return sorted[count - 1];
  return sorted[below] + (rank - below) * (sorted[below + 1] - sorted[below]);
}
RETURNS(percentile, SORTED(n + 1), n + 1, IN(0, 100) / 100.0)

double sine_series(double x) {
  x = remainder(x, 2 * M_PI);
  double term = x, sum = x;
  for (int k = 1; fabs(term) > 1e-12; k++) {
    term *= -x * x / ((2 * k) * (2 * k + 1));
    sum += term;
  }
  return sum;
}
RETURNS(sine_series, REAL)

double leibniz_pi(long terms) {
  double sum = 0;
  for (long k = 0; k < terms; k++) sum += (k % 2 ? -4.0 : 4.0) / (2 * k + 1);
  return sum;
}
RETURNS(leibniz_pi, n)

void biquad(float *samples, int count, const float taps[5], float state[2]) {
  for (int i = 0; i < count; i++) {
    float in = samples[i], out = taps[0] * in + state[0];
    state[0] = taps[1] * in - taps[3] * out + state[1];
    state[1] = taps[2] * in - taps[4] * out;
    samples[i] = out;
  }
}
CHECK(biquad, f(FLOATS(n), n, ARRAY(float, 5, (INT / 1500.0)), FLOATS(2)))

double tone_power(const float *samples, int count, double frequency, int rate) {
  double factor = 2 * cos(2 * M_PI * frequency / rate), last = 0, before = 0;
  for (int i = 0; i < count; i++) {
    double now = samples[i] + factor * last - before;
    before = last;
    last = now;
  }
  return last * last + before * before - factor * last * before;
}
RETURNS(tone_power, FLOATS(n), n, REAL, IN(8000, 48000))

double lagrange(const double *xs, const double *ys, int count, double x) {
  double sum = 0;
  for (int i = 0; i < count; i++) {
    double term = ys[i];
    for (int j = 0; j < count; j++)
      if (j != i) term *= (x - xs[j]) / (xs[i] - xs[j]);
    sum += term;
  }
  return sum;
}
RETURNS(lagrange, ARRAY(double, 6, (i * 1.5)), DOUBLES(6), n % 7, REAL)

double normal_between(double low, double high, double mean, double deviation) {
  if (!(deviation > 0) || low > high) return 0;
  double scale = deviation * M_SQRT2;
  return 0.5 * (erf((high - mean) / scale) - erf((low - mean) / scale));
}
RETURNS(normal_between, REAL, REAL, REAL, ANY_REAL)

double poisson(unsigned events, double rate) {
  if (rate <= 0) return events == 0;
  return exp(events * log(rate) - rate - lgamma(events + 1.0));
}
RETURNS(poisson, n, REAL / 10)

int nearest_note(float hertz, float *detune) {
  float note = 69 + 12 * log2f(hertz / 440);
  long nearest = lroundf(note);
  if (detune) *detune = (note - nearest) * 100;
  return (int)nearest;
}
RETURNS(nearest_note, IN(20, 9000), n % 3 ? FLOATS(1) : NULL)

float wind_chill(float celsius, float speed) {
  if (celsius > 10 || speed < 4.8f) return celsius;
  float factor = powf(speed, 0.16f);
  return 13.12 + 0.6215 * celsius - 11.37 * factor + 0.3965 * celsius * factor;
}
RETURNS(wind_chill, REAL, REAL)

double solve_kepler(double mean, double eccentricity) {
  double angle = eccentricity < 0.8 ? mean : M_PI;
  for (int tries = 0; tries < 20; tries++) {
    double step = (angle - eccentricity * sin(angle) - mean) / (1 - eccentricity * cos(angle));
    angle -= step;
    if (fabs(step) < 1e-9) break;
  }
  return angle;
}
RETURNS(solve_kepler, REAL / 200, IN(0, 95) / 100.0)

int update_ratings(int *winner, int *loser, unsigned char weight) {
  double expected = 1 / (1 + pow(10, (*loser - *winner) / 400.0));
  int change = (int)ceil(weight * (1 - expected));
  *winner += change;
  *loser -= change;
  return change;
}
RETURNS(update_ratings, INTS(1), INTS(1), ANY)

float quantize(const float *in, int8_t *out, size_t count) {
  float peak = 0;
  for (size_t i = 0; i < count; i++) peak = fmaxf(peak, fabsf(in[i]));
  float scale = peak ? 127 / peak : 1;
  for (size_t i = 0; i < count; i++) out[i] = (int8_t)rintf(in[i] * scale);
  return 1 / scale;
}
RETURNS(quantize, FLOATS(n), BYTES(n), n)

void leaky_rectify(double *values, int count, float slope) {
  for (int i = 0; i < count; i++)
    if (values[i] < 0) values[i] *= slope;
}
CHECK(leaky_rectify, f(DOUBLES(n), n, REAL))

char describe_real(double value) {
  switch (fpclassify(value)) {
    case FP_NAN: return '?';
    case FP_INFINITE: return signbit(value) ? '<' : '>';
    case FP_ZERO: return '0';
    case FP_SUBNORMAL: return '~';
    default: return value == trunc(value) ? 'i' : 'r';
  }
}
RETURNS(describe_real, ANY_REAL)

uint64_t seconds_left(uint64_t done, uint64_t total, float elapsed) {
  if (done == 0 || done >= total || elapsed <= 0) return 0;
  double left = (double)(total - done) * elapsed / done;
  return left < 1.8e19 ? (uint64_t)left : UINT64_MAX;
}
RETURNS(seconds_left, ANY, ANY, REAL)

double worst_drawdown(const double *prices, int count) {
  double peak = -HUGE_VAL, worst = 0;
  for (int i = 0; i < count; i++) {
    peak = prices[i] > peak ? prices[i] : peak;
    if (peak > 0 && (peak - prices[i]) / peak > worst) worst = (peak - prices[i]) / peak;
  }
  return worst * 100;
}
RETURNS(worst_drawdown, DOUBLES(n), n)
