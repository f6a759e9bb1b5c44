// Functions that allocate, grow and free memory.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

struct entry {
  char *key;
  long value;
  struct entry *next;
};
struct bitset {
  size_t bits;
  uint64_t words[];
};
struct series {
  double *values;
  size_t count;
};
struct trie {
  struct trie *child[4];
  int words;
};

#define SEE_AND_FREE(call) \
  char *text = call;       \
  SEE(text);               \
  free(text)

char *replace_all(const char *text, const char *from, const char *to) {
  size_t from_size = strlen(from), to_size = strlen(to), hits = 0;
  for (const char *p = text; (p = strstr(p, from)); p += from_size) hits++;
  char *result = malloc(strlen(text) + hits * (to_size - from_size) + 1), *out = result;
  if (!result) return NULL;
  for (const char *hit; (hit = strstr(text, from)); text = hit + from_size) {
    memcpy(out, text, hit - text);
    out = stpcpy(out + (hit - text), to);
  }
  strcpy(out, text);
  return result;
}
CHECK(replace_all, SEE_AND_FREE(f(TEXT, ONE_OF("a", "ab", " "), ONE_OF("", "xyz"))))

char *centre_text(const char *text, int width, char fill) {
  int length = strlen(text);
  if (length >= width) return strdup(text);
  char *line = malloc(width + 1);
  if (line == NULL) return NULL;
  memset(line, fill, width);
  memcpy(line + (width - length) / 2, text, length);
  line[width] = '\0';
  return line;
}
CHECK(centre_text, SEE_AND_FREE(f(TEXT, n, IN(33, 46))))

char *look_and_say(int steps) {
  char *term = strdup("1");
  while (term && steps-- > 0) {
    char *next = malloc(2 * strlen(term) + 1), *out = next;
    for (const char *p = term; next && *p;) {
      const char *run = p;
      while (*p == *run) p++;
      *out++ = '0' + (p - run);
      *out++ = *run;
      *out = 0;
    }
    free(term);
    term = next;
  }
  return term;
}
CHECK(look_and_say, SEE_AND_FREE(f(n % 11)))

unsigned *prime_factors(unsigned number, size_t *count) {
  unsigned *factors = NULL;
  *count = 0;
  for (unsigned p = 2; number > 1; p += p == 2 ? 1 : 2)
    for (; number % p == 0; number /= p) {
      unsigned *grown = realloc(factors, (*count + 1) * sizeof *grown);
      if (!grown) {
        free(factors);
        return NULL;
      }
      factors = grown;
      factors[(*count)++] = p;
    }
  return factors;
}
CHECK(prime_factors, size_t *c = BYTES(8); unsigned *p = f(IN(1, 3000), c); SEE_BYTES(p, *c * 4); free(p))

char *long_product(const char *a, const char *b) {
  size_t m = strlen(a), n = strlen(b), start = 0;
  int *columns = calloc(m + n + 1, sizeof(int));
  char *text = calloc(m + n + 2, 1);
  if (!columns || !text) goto done;
  for (size_t i = 0; i < m; i++)
    for (size_t j = 0; j < n; j++) columns[i + j + 2] += (a[i] - '0') * (b[j] - '0');
  for (size_t k = m + n; k > 0; k--) columns[k - 1] += columns[k] / 10;
  while (start < m + n && columns[start] % 10 == 0) start++;
  for (size_t k = start; k <= m + n; k++) text[k - start] = '0' + columns[k] % 10;
done:
  free(columns);
  return text;
}
CHECK(long_product, SEE_AND_FREE(f(TEXT_OF("0123456789"), TEXT_OF("0179"))))

char **split_on(const char *text, char separator) {
  size_t parts = 1;
  for (const char *p = text; *p; p++) parts += *p == separator;
  char **list = calloc(parts + 1, sizeof *list);
  for (size_t i = 0; list && i < parts; i++) {
    const char *end = strchr(text, separator);
    list[i] = end ? strndup(text, end - text) : strdup(text);
    if (end) text = end + 1;
  }
  return list;
}
CHECK(split_on, char **l = f(TEXT_OF("abc,"), ','); for (char **p = l; *p; p++) SEE(*p), free(*p); free(l))

long bump_entry(struct entry **list, const char *key, long amount) {
  for (; *list; list = &(*list)->next)
    if (!strcmp((*list)->key, key)) return (*list)->value += amount;
  struct entry *entry = malloc(sizeof *entry);
  if (!entry) return -1;
  *entry = (struct entry){strdup(key), amount, NULL};
  *list = entry;
  return amount;
}
CHECK(bump_entry, struct entry *l = NULL; for (int i = 0; i < 5; i++) SEE(f(&l, ONE_OF("a", "b", "cd"), INT)))

struct bitset *bitset_of(const uint8_t *members, int count, size_t bits) {
  struct bitset *set = calloc(1, sizeof *set + (bits + 63) / 64 * sizeof(uint64_t));
  if (!set) return NULL;
  set->bits = bits;
  for (int i = 0; i < count; i++)
    if (members[i] < bits) set->words[members[i] / 64] |= 1ull << members[i] % 64;
  return set;
}
CHECK(bitset_of, struct bitset *s = f(BYTES(n), n, IN(129, 192)); SEE_BYTES(s, 32); free(s))

struct series evenly_spaced(double first, double last, size_t count) {
  struct series series = {NULL, 0};
  if (count < 2 || !(series.values = malloc(count * sizeof(double)))) return series;
  for (; series.count < count; series.count++)
    series.values[series.count] = first + (last - first) * series.count / (count - 1);
  return series;
}
CHECK(evenly_spaced, struct series s = f(REAL, REAL, n); SEE_BYTES(s.values, 8 * s.count); free(s.values))

int trie_add(struct trie *node, const char *word) {
  int created = 0;
  for (; *word; word++) {
    struct trie **slot = &node->child[*word - 'a'];
    if (!*slot) {
      if (!(*slot = calloc(1, sizeof **slot))) return -1;
      created++;
    }
    node = *slot;
  }
  return created * 10 + node->words++;
}
CHECK(trie_add, struct trie t = {0}; for (int i = 0; i < 4; i++) SEE(f(&t, ONE_OF("", "ab", "abd", "cab"))))

long stirling_number(int items, int groups) {
  long **table = malloc((items + 1) * sizeof *table);
  if (!table) abort();
  for (int i = 0; i <= items; i++) {
    if (!(table[i] = calloc(groups + 1, sizeof(long)))) abort();
    table[i][0] = i == 0;
    for (int k = 1; i && k <= groups; k++) table[i][k] = k * table[i - 1][k] + table[i - 1][k - 1];
  }
  long result = table[items][groups];
  for (int i = 0; i <= items; i++) free(table[i]);
  free(table);
  return result;
}
RETURNS(stirling_number, n % 20, IN(0, 8))

char *shell_quote(const char *word) {
  if (*word && !strpbrk(word, " '\"$")) return strdup(word);
  char *quoted = malloc(4 * strlen(word) + 3);
  if (!quoted) return NULL;
  size_t at = 0;
  quoted[at++] = '\'';
  for (; *word; word++) {
    if (*word == '\'') {
      memcpy(quoted + at, "'\\'", 3);
      at += 3;
    }
    quoted[at++] = *word;
  }
  strcpy(quoted + at, "'");
  return realloc(quoted, at + 2);
}
CHECK(shell_quote, SEE_AND_FREE(f(TEXT_OF("abcdef' $"))))

char *backup_name(const char *name, unsigned generation, long stamp) {
  int size = snprintf(NULL, 0, "%s.%ld.~%u~", name, stamp, generation);
  char *text = size < 0 ? NULL : malloc(size + 1);
  if (text) snprintf(text, size + 1, "%s.%ld.~%u~", name, stamp, generation);
  return text;
}
CHECK(backup_name, SEE_AND_FREE(f(TEXT, ANY, ANY)))

int median_of_copy(const uint8_t *values, size_t count) {
  size_t *counts = calloc(256, sizeof *counts), seen = 0;
  if (!counts) return -1;
  for (size_t i = 0; i < count; i++) counts[values[i]]++;
  int level = 0;
  while (level < 255 && (seen += counts[level]) <= count / 2) level++;
  free(counts);
  return level;
}
RETURNS(median_of_copy, BYTES(n), n)

bool riffle(short *cards, size_t count) {
  short small[16], *copy = count <= 16 ? small : malloc(count * sizeof *copy);
  if (!copy) return false;
  memcpy(copy, cards, count * sizeof *copy);
  for (size_t i = 0; i < count; i++) cards[i] = copy[i / 2 + (i % 2 ? (count + 1) / 2 : 0)];
  if (copy != small) free(copy);
  return true;
}
RETURNS(riffle, BYTES(2 * n), n)

int append_line(char **text, size_t *room, const char *line) {
  size_t used = *text ? strlen(*text) : 0, needed = used + strlen(line) + 2;
  if (needed > *room) {
    size_t grown = *room ? *room : 8;
    while (grown < needed) grown += grown / 2;
    char *moved = realloc(*text, grown);
    if (!moved) return -1;
    *text = moved;
    *room = grown;
  }
  return sprintf(*text + used, "%s\n", line);
}
CHECK(append_line, char *t = NULL; size_t r = 0; f(&t, &r, TEXT); SEE(f(&t, &r, TEXT)); SEE(t); SEE(r);
      free(t))

uint8_t *pad_block(const void *data, size_t size, size_t block, size_t *padded) {
  uint8_t padding = block - size % block;
  uint8_t *copy = malloc(*padded = size + padding);
  if (copy) memset((uint8_t *)memcpy(copy, data, size) + size, padding, padding);
  return copy;
}
CHECK(pad_block, size_t *s = BYTES(8); uint8_t *p = f(BYTES(n), n, IN(1, 16), s); SEE_BYTES(p, *s); free(p))

int factorial_digit_sum(int n) {
  size_t used = 1;
  uint32_t *limbs = calloc(n + 1, sizeof *limbs);
  if (!limbs) return -1;
  limbs[0] = 1;
  for (int factor = 2; factor <= n; factor++) {
    uint64_t carry = 0;
    for (size_t i = 0; i < used; i++, carry /= 1000000000) {
      carry += (uint64_t)limbs[i] * factor;
      limbs[i] = carry % 1000000000;
    }
    if (carry) limbs[used++] = carry;
  }
  int sum = 0;
  while (used--)
    for (uint32_t limb = limbs[used]; limb; limb /= 10) sum += limb % 10;
  free(limbs);
  return sum;
}
RETURNS(factorial_digit_sum, n)

char *longest_token(const char *text) {
  char *copy = strdup(text), *state, *best = NULL;
  if (!copy) return NULL;
  for (char *token = strtok_r(copy, " ,.", &state); token; token = strtok_r(NULL, " ,.", &state))
    if (!best || strlen(token) > strlen(best)) best = token;
  if (best) best = strdup(best);
  free(copy);
  return best;
}
CHECK(longest_token, SEE_AND_FREE(f(TEXT)))

float *outer_product(const float *a, unsigned rows, const float *b, unsigned columns) {
  float *cells = malloc(sizeof(float) * rows * columns);
  if (!cells) return NULL;
  for (unsigned r = 0; r < rows; r++)
    for (unsigned c = 0; c < columns; c++) cells[r * columns + c] = a[r] * b[c];
  return cells;
}
CHECK(outer_product, float *p = f(FLOATS(3), 3, FLOATS(n + 1), n + 1); SEE_BYTES(p, 12 * n + 12); free(p))
