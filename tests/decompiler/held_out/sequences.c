// Arrays of integers.
#include <limits.h>
#include <stdbool.h>
#include <string.h>

#include "check.h"

int best_trade(const int *prices, size_t days) {
  int cheapest = INT_MAX, profit = 0;
  for (size_t i = 0; i < days; i++) {
    if (prices[i] < cheapest)
      cheapest = prices[i];
    else if (prices[i] - cheapest > profit)
      profit = prices[i] - cheapest;
  }
  return profit;
}
RETURNS(best_trade, INTS(n), n)

void products_of_others(const uint32_t *in, uint64_t *out, int count) {
  uint64_t product = 1;
  for (int i = 0; i < count; product *= in[i++]) out[i] = product;
  product = 1;
  for (int i = count - 1; i >= 0; product *= in[i--]) out[i] *= product;
}
CHECK(products_of_others, f(BYTES(4 * n), BYTES(8 * n), n))

void days_until_warmer(const int8_t *degrees, uint8_t *wait, int count) {
  int stack[72], top = 0;
  for (int i = 0; i < count; i++) {
    wait[i] = 0;
    while (top && degrees[stack[top - 1]] < degrees[i]) {
      int day = stack[--top];
      wait[day] = i - day;
    }
    stack[top++] = i;
  }
}
CHECK(days_until_warmer, f(BYTES(n), BYTES(n), n))

int fewest_jumps(const int *reach, int count) {
  int jumps = 0, edge = 0, furthest = 0;
  for (int i = 0; i < count - 1; i++) {
    if (i + reach[i] > furthest) furthest = i + reach[i];
    if (i < edge) continue;
    if (furthest <= i) return -1;
    jumps++;
    edge = furthest;
  }
  return jumps;
}
RETURNS(fewest_jumps, DIGITS(n), n)

int first_missing(int *values, int count) {
  for (int i = 0; i < count; i++)
    while (values[i] > 0 && values[i] <= count && values[values[i] - 1] != values[i]) {
      int value = values[i];
      values[i] = values[value - 1];
      values[value - 1] = value;
    }
  int i = 0;
  while (i < count && values[i] == i + 1) i++;
  return i + 1;
}
RETURNS(first_missing, DIGITS(n), n)

long balance_point(const short *weights, long count) {
  long right = 0, left = 0;
  for (long i = 0; i < count; i++) right += weights[i];
  for (long i = 0; i < count; i++) {
    right -= weights[i];
    if (left == right) return i;
    left += weights[i];
  }
  return -1;
}
RETURNS(balance_point, ARRAY(short, n, IN(-2, 2)), n)

size_t shortest_window(const uint16_t *values, size_t count, uint32_t target) {
  size_t best = SIZE_MAX, left = 0;
  uint32_t sum = 0;
  for (size_t right = 0; right < count; right++)
    for (sum += values[right]; sum >= target; sum -= values[left++])
      if (right - left + 1 < best) best = right - left + 1;
  return best == SIZE_MAX ? 0 : best;
}
RETURNS(shortest_window, BYTES(2 * n), n, IN(1, 300000))

bool second_highest(const int64_t *begin, const int64_t *end, int64_t *result) {
  int64_t first = INT64_MIN, second = INT64_MIN;
  for (; begin != end; ++begin) {
    if (*begin > first) {
      second = first;
      first = *begin;
    } else if (*begin > second && *begin != first) {
      second = *begin;
    }
  }
  *result = second;
  return second != INT64_MIN;
}
CHECK(second_highest, int64_t *a = ARRAY(int64_t, n, ANY); SEE(f(a, a + n, BYTES(8))))

unsigned count_inversions(const int *values, unsigned count) {
  unsigned inversions = 0;
  for (unsigned i = 0; i < count; i++)
    for (unsigned j = i + 1; j < count; j++) inversions += values[i] > values[j];
  return inversions;
}
RETURNS(count_inversions, INTS(n), n)

int merge_intervals(int spans[][2], int count) {
  int kept = 0;
  for (int i = 0; i < count; i++) {
    if (kept && spans[i][0] <= spans[kept - 1][1]) {
      if (spans[i][1] > spans[kept - 1][1]) spans[kept - 1][1] = spans[i][1];
    } else {
      spans[kept][0] = spans[i][0];
      spans[kept++][1] = spans[i][1];
    }
  }
  return kept;
}
RETURNS(merge_intervals, (void *)ARRAY(int, 2 * n, (i / 2 * 4 + i % 2 * IN(0, 7))), n)

int search_rotated(const int *values, int count, int key) {
  for (int low = 0, high = count - 1; low <= high;) {
    int middle = (low + high) >> 1;
    if (values[middle] == key) return middle;
    bool left = values[low] <= values[middle] ? values[low] <= key && key < values[middle]
                                              : !(values[middle] < key && key <= values[high]);
    if (left)
      high = middle - 1;
    else
      low = middle + 1;
  }
  return -1;
}
RETURNS(search_rotated, ARRAY(int, n, ((i + 7) % n)), n, IN(-1, n))

void comb_sort(long *values, size_t count) {
  size_t gap = count;
  for (bool swapped = true; gap > 1 || swapped;) {
    gap = gap * 10 / 13;
    if (gap < 1) gap = 1;
    swapped = false;
    for (size_t i = 0; i + gap < count; i++) {
      if (values[i] <= values[i + gap]) continue;
      long held = values[i];
      values[i] = values[i + gap];
      values[i + gap] = held;
      swapped = true;
    }
  }
}
CHECK(comb_sort, f(BYTES(8 * n), n))

void split_channels(const int16_t *restrict frames, int16_t *restrict left, int16_t *restrict right, int n) {
  while (n-- > 0) {
    *left++ = *frames++;
    *right++ = *frames++;
  }
}
CHECK(split_channels, f(BYTES(4 * n), BYTES(2 * n), BYTES(2 * n), n))

int zero_crossings(const signed char *samples, int count) {
  int crossings = 0;
  for (int i = 1; i < count; i++)
    if ((samples[i - 1] < 0) != (samples[i] < 0)) crossings++;
  return crossings;
}
RETURNS(zero_crossings, BYTES(n), n)

int widest_container(const int *heights, int count) {
  int best = 0;
  for (int i = 0, j = count - 1; i < j;) {
    int width = j - i;
    int area = width * (heights[i] < heights[j] ? heights[i++] : heights[j--]);
    if (area > best) best = area;
  }
  return best;
}
RETURNS(widest_container, DIGITS(n), n)

int slide_tiles(uint16_t row[4]) {
  uint16_t packed[4] = {0};
  int score = 0, at = 0;
  for (int i = 0; i < 4; i++) {
    if (!row[i]) continue;
    if (packed[at] == row[i]) {
      score += packed[at++] *= 2;
    } else {
      if (packed[at]) at++;
      packed[at] = row[i];
    }
  }
  memcpy(row, packed, sizeof packed);
  return score;
}
RETURNS(slide_tiles, ARRAY(uint16_t, 4, (2 * IN(0, 2))))

int bowling_score(const uint8_t *rolls) {
  int score = 0;
  for (int frame = 0; frame < 10; frame++) {
    score += rolls[0] + rolls[1];
    if (rolls[0] == 10 || rolls[0] + rolls[1] == 10) score += rolls[2];
    rolls += rolls[0] == 10 ? 1 : 2;
  }
  return score;
}
RETURNS(bowling_score, ARRAY(uint8_t, 22, IN(0, 10)))

int fenwick_add(int *tree, int size, int index, int amount) {
  for (int i = index; i <= size; i += i & -i) tree[i] += amount;
  int sum = 0;
  for (int i = index; i > 0; i &= i - 1) sum += tree[i];
  return sum;
}
RETURNS(fenwick_add, INTS(n + 2), n + 1, IN(1, n + 1), INT)

uint32_t masked_total(const uint32_t *values, const bool *chosen, size_t count) {
  uint32_t total = 0;
  for (size_t i = 0; i < count; i++) total += chosen[i] ? values[i] : 1;
  return total;
}
RETURNS(masked_total, BYTES(4 * n), ARRAY(bool, n, IN(0, 1)), n)

void convolve(const short *a, int a_size, const short *b, int b_size, long long *out) {
  memset(out, 0, (a_size + b_size - 1) * sizeof *out);
  for (int i = 0; i < a_size; i++)
    for (int j = 0; j < b_size; j++) out[i + j] += a[i] * b[j];
}
CHECK(convolve, f(BYTES(10), 5, BYTES(2 * n), n, BYTES(8 * n + 32)))
