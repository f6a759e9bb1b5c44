// Recursion and dynamic programming.
#include <limits.h>
#include <stdbool.h>
#include <string.h>

#include "check.h"

int fewest_coins(const int *coins, int kinds, int amount) {
  int best[amount + 1];
  best[0] = 0;
  for (int sum = 1; sum <= amount; sum++) {
    best[sum] = INT_MAX;
    for (int k = 0; k < kinds; k++)
      if (coins[k] <= sum && best[sum - coins[k]] < best[sum] - 1) best[sum] = best[sum - coins[k]] + 1;
  }
  return best[amount] == INT_MAX ? -1 : best[amount];
}
RETURNS(fewest_coins, ARRAY(int, 3, IN(1, 12)), 3, n)

int longest_rise(const int *values, int count) {
  int tails[72], length = 0;
  for (int i = 0; i < count; i++) {
    int at = length;
    while (at > 0 && tails[at - 1] >= values[i]) at--;
    tails[at] = values[i];
    if (at == length) length++;
  }
  return length;
}
RETURNS(longest_rise, INTS(n), n)

long count_partitions(int total, int largest) {
  if (total == 0) return 1;
  if (total < 0 || largest == 0) return 0;
  return count_partitions(total - largest, largest) + count_partitions(total, largest - 1);
}
RETURNS(count_partitions, n % 13, IN(0, 10))

unsigned long count_decodings(const char *digits) {
  unsigned long before = 0, ways = 1;
  for (size_t i = 0; digits[i]; i++) {
    unsigned long next = digits[i] != '0' ? ways : 0;
    if (i && (digits[i - 1] == '1' || (digits[i - 1] == '2' && digits[i] <= '6'))) next += before;
    before = ways;
    ways = next;
  }
  return ways;
}
RETURNS(count_decodings, TEXT_OF("111222670"))

int chain_cost(const int *sizes, int matrices) {
  int cost[8][8];
  for (int i = 0; i < matrices; i++) cost[i][i] = 0;
  for (int span = 1; span < matrices; span++)
    for (int i = 0, j = span; j < matrices; i++, j++) {
      cost[i][j] = INT_MAX;
      for (int k = i; k < j; k++) {
        int total = cost[i][k] + cost[k + 1][j] + sizes[i] * sizes[k + 1] * sizes[j + 1];
        if (total < cost[i][j]) cost[i][j] = total;
      }
    }
  return cost[0][matrices - 1];
}
RETURNS(chain_cost, ARRAY(int, 9, IN(1, 40)), IN(1, 8))

bool matches_pattern(const char *pattern, const char *text) {
  if (!*pattern) return !*text;
  bool first = *text && (*pattern == '.' || *pattern == *text);
  if (pattern[1] == '*')
    return matches_pattern(pattern + 2, text) || (first && matches_pattern(pattern, text + 1));
  return first && matches_pattern(pattern + 1, text + 1);
}
RETURNS(matches_pattern, ONE_OF("a*b*", ".*ab", "a.*a", "b.", ""), TEXT_OF("ab"))

int write_brackets(char *line, int at, int open, int close, char **out) {
  if (!open && !close) {
    memcpy(*out, line, at);
    *out += at;
    return 1;
  }
  int count = 0;
  if (open) {
    line[at] = '(';
    count += write_brackets(line, at + 1, open - 1, close + 1, out);
  }
  if (close) {
    line[at] = ')';
    count += write_brackets(line, at + 1, open, close - 1, out);
  }
  return count;
}
RETURNS(write_brackets, BYTES(8), 0, n % 5, 0, ARRAY(char *, 1, BYTES(128)))

int alpha_beta(const short *leaves, int depth, int node, int alpha, int beta) {
  if (depth == 0) return leaves[node];
  for (int move = 0; move < 3; move++) {
    int score = -alpha_beta(leaves, depth - 1, node * 3 + move, -beta, -alpha);
    if (score >= beta) return beta;
    if (score > alpha) alpha = score;
  }
  return alpha;
}
RETURNS(alpha_beta, BYTES(162), n % 5, 0, -40000, 40000)

int ninety_one(int n) {
  if (n > 100) return n - 10;
  return ninety_one(ninety_one(n + 11));
}
RETURNS(ninety_one, IN(60, 140))

int takeuchi(int x, int y, int z) {
  if (y >= x) return z;
  return takeuchi(takeuchi(x - 1, y, z), takeuchi(y - 1, z, x), takeuchi(z - 1, x, y));
}
RETURNS(takeuchi, IN(0, 7), IN(0, 5), IN(0, 4))

double legendre(unsigned degree, double x) {
  if (degree < 2) return degree ? x : 1;
  return ((2 * degree - 1) * x * legendre(degree - 1, x) - (degree - 1) * legendre(degree - 2, x)) / degree;
}
RETURNS(legendre, n % 9, REAL)

long build_segments(long *tree, const int *values, int node, int low, int high) {
  if (low == high) return tree[node] = values[low];
  int middle = low + (high - low) / 2;
  long left = build_segments(tree, values, 2 * node, low, middle);
  long right = build_segments(tree, values, 2 * node + 1, middle + 1, high);
  return tree[node] = left + right;
}
RETURNS(build_segments, BYTES(32 * n + 32), INTS(n + 1), 1, 0, n)

unsigned best_loot(const uint16_t *houses, size_t count) {
  unsigned taken = 0, skipped = 0;
  while (count--) {
    unsigned better = taken > skipped ? taken : skipped;
    taken = skipped + *houses++;
    skipped = better;
  }
  return taken > skipped ? taken : skipped;
}
RETURNS(best_loot, BYTES(2 * n), n)

int egg_drops(int eggs, unsigned floors) {
  uint64_t covered[9] = {0};
  int drops = 0;
  for (; covered[eggs] < floors; drops++)
    for (int e = eggs; e > 0; e--) covered[e] += covered[e - 1] + 1;
  return drops;
}
RETURNS(egg_drops, IN(2, 8), IN(0, 20000))

bool splits_into_words(const char *text, const char *const *words) {
  bool reached[48] = {true};
  size_t length = strlen(text);
  for (size_t i = 0; i < length; i++) {
    if (!reached[i]) continue;
    for (const char *const *word = words; *word; word++)
      if (strncmp(text + i, *word, strlen(*word)) == 0) reached[i + strlen(*word)] = true;
  }
  return reached[length];
}
RETURNS(splits_into_words, TEXT_OF("ab"), ARRAY(const char *, 4, (i < 3 ? ONE_OF("a", "ab", "bb") : NULL)))

double dice_chance(int dice, int target) {
  double chance[40] = {1};
  for (int roll = 0; roll < dice; roll++)
    for (int sum = 39; sum >= 0; sum--) {
      chance[sum] = 0;
      for (int face = 1; face <= 6 && face <= sum; face++) chance[sum] += chance[sum - face] / 6;
    }
  return target >= 0 && target < 40 ? chance[target] : 0;
}
RETURNS(dice_chance, IN(0, 4), IN(-1, 16))

int shortest_tour(const uint8_t cost[5][5], int city, unsigned visited) {
  if (visited == 31) return cost[city][0];
  int best = INT_MAX;
  for (int next = 0; next < 5; next++) {
    if (visited & 1u << next) continue;
    int total = cost[city][next] + shortest_tour(cost, next, visited | 1u << next);
    if (total < best) best = total;
  }
  return best;
}
RETURNS(shortest_tour, BYTES(25), 0, 1)

char *spell_base(unsigned long value, unsigned base, char *out) {
  if (value >= base) out = spell_base(value / base, base, out);
  unsigned digit = value % base;
  *out++ = digit < 10 ? '0' + digit : 'A' + digit - 10;
  *out = 0;
  return out;
}
CHECK(spell_base, SEE((void *)f(ANY, IN(2, 36), BYTES(66))))

static int hofstadter_male(int n);
static int hofstadter_female(int n) { return n ? n - hofstadter_male(hofstadter_female(n - 1)) : 1; }
static int hofstadter_male(int n) { return n ? n - hofstadter_female(hofstadter_male(n - 1)) : 0; }

int hofstadter_gaps(int limit) {
  int gaps = 0;
  for (int i = 0; i < limit; i++) gaps += hofstadter_female(i) != hofstadter_male(i);
  return gaps;
}
RETURNS(hofstadter_gaps, n % 10)

int triangle_path(int *cells, int rows) {
  for (int row = rows - 2; row >= 0; row--) {
    int *here = cells + row * (row + 1) / 2, *below = here + row + 1;
    for (int i = 0; i <= row; i++) here[i] += below[i] > below[i + 1] ? below[i] : below[i + 1];
  }
  return cells[0];
}
RETURNS(triangle_path, INTS(78), IN(1, 12))
