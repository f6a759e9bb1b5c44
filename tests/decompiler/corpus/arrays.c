// Loops over arrays, many of which compilers turn into vector code.
#include <stdbool.h>

#include "check.h"

long sum_array(const int *values, size_t count) {
  long sum = 0;
  for (size_t i = 0; i < count; i++) sum += values[i];
  return sum;
}
RETURNS(sum_array, BYTES(4 * n), n)

int largest(const int *values, int count) {
  int best = values[0];
  for (int i = 1; i < count; i++)
    if (values[i] > best) best = values[i];
  return best;
}
RETURNS(largest, BYTES(4 * n + 4), n + 1)

int index_of_smallest(const short *values, int count) {
  int best = -1;
  for (int i = 0; i < count; i++)
    if (best < 0 || values[i] < values[best]) best = i;
  return best;
}
RETURNS(index_of_smallest, BYTES(2 * n), n)

void byte_range(const uint8_t *data, size_t size, uint8_t *low, uint8_t *high) {
  uint8_t min = 255, max = 0;
  for (size_t i = 0; i < size; i++) {
    if (data[i] < min) min = data[i];
    if (data[i] > max) max = data[i];
  }
  *low = min;
  *high = max;
}
CHECK(byte_range, f(BYTES(n), n, BYTES(1), BYTES(1)))

int count_between(const int *values, int count, int low, int high) {
  int found = 0;
  for (int i = 0; i < count; i++)
    if (values[i] >= low && values[i] <= high) found++;
  return found;
}
RETURNS(count_between, INTS(n), n, INT, INT)

void fill_steps(int *out, int count, int start, int step) {
  for (int i = 0; i < count; i++) out[i] = start + i * step;
}
CHECK(fill_steps, f(INTS(n), n, INT, INT))

void add_arrays(unsigned *sum, const unsigned *a, const unsigned *b, size_t count) {
  for (size_t i = 0; i < count; i++) sum[i] = a[i] + b[i];
}
CHECK(add_arrays, unsigned *a = BYTES(4 * n + 8); f(n % 3 ? BYTES(4 * n) : a + 1, a, BYTES(4 * n), n))

void reverse_array(long *values, size_t count) {
  for (size_t i = 0; i < count / 2; i++) {
    long swap = values[i];
    values[i] = values[count - 1 - i];
    values[count - 1 - i] = swap;
  }
}
CHECK(reverse_array, f(BYTES(8 * n), n))

void running_totals(int *values, int count) {
  for (int i = 1; i < count; i++) values[i] += values[i - 1];
}
CHECK(running_totals, f(INTS(n), n))

int remove_repeats(int *values, int count) {
  if (count == 0) return 0;
  int kept = 1;
  for (int i = 1; i < count; i++)
    if (values[i] != values[kept - 1]) values[kept++] = values[i];
  return kept;
}
RETURNS(remove_repeats, DIGITS(n), n)

int best_stretch(const int *values, int count) {
  int best = 0, current = 0;
  for (int i = 0; i < count; i++) {
    current = current > 0 ? current + values[i] : values[i];
    if (current > best) best = current;
  }
  return best;
}
RETURNS(best_stretch, INTS(n), n)

void histogram(unsigned bins[16], const uint8_t *data, size_t size) {
  for (int i = 0; i < 16; i++) bins[i] = 0;
  while (size--) bins[*data++ >> 4]++;
}
CHECK(histogram, f(BYTES(64), BYTES(n), n))

bool find_pair(const int *values, int count, int target, int *first, int *second) {
  for (int i = 0; i < count; i++)
    for (int j = i + 1; j < count; j++)
      if (values[i] + values[j] == target) {
        *first = i;
        *second = j;
        return true;
      }
  return false;
}
RETURNS(find_pair, DIGITS(n), n, IN(0, 20), INTS(1), INTS(1))

void insert_at(int *values, int count, int index, int value) {
  for (int i = count; i > index; i--) values[i] = values[i - 1];
  values[index] = value;
}
CHECK(insert_at, f(INTS(n + 1), n, IN(0, n), INT))

void brighten(uint8_t *pixels, int count, int amount) {
  for (int i = 0; i < count; i++) {
    int value = pixels[i] + amount;
    pixels[i] = value < 0 ? 0 : value > 255 ? 255 : value;
  }
}
CHECK(brighten, f(BYTES(n), n, IN(-150, 150)))

unsigned absolute_differences(const uint8_t *a, const uint8_t *b, int count) {
  unsigned total = 0;
  for (int i = 0; i < count; i++) total += a[i] > b[i] ? a[i] - b[i] : b[i] - a[i];
  return total;
}
RETURNS(absolute_differences, BYTES(n), BYTES(n), n)

void mix_to_mono(int16_t *mono, const int16_t *stereo, int frames) {
  for (int i = 0; i < frames; i++) mono[i] = (stereo[2 * i] + stereo[2 * i + 1]) / 2;
}
CHECK(mix_to_mono, f(BYTES(2 * n), BYTES(4 * n), n))

void moving_average(int *out, const int *values, int count, int window) {
  int sum = 0;
  for (int i = 0; i < count; i++) {
    sum += values[i];
    if (i >= window) sum -= values[i - window];
    out[i] = sum / (i < window ? i + 1 : window);
  }
}
CHECK(moving_average, f(INTS(n), INTS(n), n, IN(1, 6)))

int count_primes(int limit) {
  bool is_composite[200] = {false};
  int primes = 0;
  for (int i = 2; i < limit; i++) {
    if (is_composite[i]) continue;
    primes++;
    for (int j = i * i; j < limit; j += i) is_composite[j] = true;
  }
  return primes;
}
RETURNS(count_primes, IN(0, 200))

int majority(const int *votes, int count) {
  int leader = -1, margin = 0;
  for (const int *vote = votes; vote < votes + count; vote++) {
    if (margin == 0) leader = *vote;
    margin += *vote == leader ? 1 : -1;
  }
  return leader;
}
RETURNS(majority, DIGITS(n), n)

int trapped_water(const int *heights, int count) {
  int left = 0, right = count - 1, level = 0, water = 0;
  while (left < right) {
    int lower = heights[left] < heights[right] ? heights[left++] : heights[right--];
    if (lower > level) level = lower;
    water += level - lower;
  }
  return water;
}
RETURNS(trapped_water, DIGITS(n), n)

void rotate_by(int *values, int count, int shift) {
  int copy[count];
  for (int i = 0; i < count; i++) copy[(i + shift) % count] = values[i];
  for (int i = 0; i < count; i++) values[i] = copy[i];
}
CHECK(rotate_by, f(INTS(n + 1), n + 1, IN(0, 99)))
