// The heap, and allocators.
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

struct array {
  int *items;
  size_t count, capacity;
};
struct builder {
  char *text;
  size_t length, capacity;
};
struct cell {
  struct cell *next;
  long value;
};
struct blob {
  int references;
  uint32_t size;
  uint8_t bytes[];
};
struct pool {
  char *start;
  size_t used, size;
};

#define SEE_AND_FREE(value) ({ char *text = (value); SEE(text); free(text); })

char *duplicate(const char *text) {
  size_t size = strlen(text) + 1;
  char *copy = malloc(size);
  return copy ? memcpy(copy, text, size) : NULL;
}
CHECK(duplicate, SEE_AND_FREE(f(TEXT)))

char *join_path(const char *folder, const char *name) {
  size_t length = strlen(folder);
  char *path = malloc(length + strlen(name) + 2);
  if (!path) return NULL;
  strcpy(path, folder);
  if (length > 0 && folder[length - 1] != '/') path[length++] = '/';
  strcpy(path + length, name);
  return path;
}
CHECK(join_path, SEE_AND_FREE(f(TEXT_OF("ab/"), TEXT)))

char *repeat_text(const char *text, int times) {
  if (times < 0) return NULL;
  size_t length = strlen(text);
  char *result = calloc(length * times + 1, 1);
  if (!result) return NULL;
  for (int i = 0; i < times; i++) memcpy(result + i * length, text, length);
  return result;
}
CHECK(repeat_text, SEE_AND_FREE(f(TEXT, IN(-1, 5))))

char *substring(const char *text, size_t start, size_t length) {
  size_t total = strlen(text);
  if (start > total) return NULL;
  if (length > total - start) length = total - start;
  return strndup(text + start, length);
}
CHECK(substring, SEE_AND_FREE(f(TEXT, IN(0, 12), n)))

char *join_words(char **words, int count, char separator) {
  size_t size = 1;
  for (int i = 0; i < count; i++) size += strlen(words[i]) + 1;
  char *joined = malloc(size), *at = joined;
  if (!joined) return NULL;
  for (int i = 0; i < count; i++) {
    if (i) *at++ = separator;
    at = stpcpy(at, words[i]);
  }
  *at = '\0';
  return joined;
}
CHECK(join_words, SEE_AND_FREE(f(ARRAY(char *, 4, TEXT), IN(0, 4), IN(' ', '/'))))

int *make_range(int from, int to) {
  if (to <= from) return NULL;
  int *values = malloc((to - from) * sizeof *values);
  if (values)
    for (int i = from; i < to; i++) values[i - from] = i;
  return values;
}
CHECK(make_range, int from = INT, *values = f(from, from + n); SEE(!values);
      SEE_BYTES(values, 4 * n); free(values))

bool array_push(struct array *array, int item) {
  if (array->count == array->capacity) {
    size_t capacity = array->capacity ? array->capacity * 2 : 4;
    int *items = realloc(array->items, capacity * sizeof *items);
    if (!items) return false;
    array->items = items;
    array->capacity = capacity;
  }
  array->items[array->count++] = item;
  return true;
}
CHECK(array_push, struct array array = {0}; while (n--) SEE(f(&array, ANY)); SEE(array.capacity);
      SEE_BYTES(array.items, 4 * array.count); free(array.items))

struct array *array_new(size_t capacity) {
  struct array *array = malloc(sizeof *array);
  if (!array) return NULL;
  array->items = calloc(capacity, sizeof(int));
  if (!array->items) {
    free(array);
    return NULL;
  }
  array->count = 0;
  array->capacity = capacity;
  return array;
}
CHECK(array_new, struct array *array = f(n + 1); SEE(array->count); SEE(array->capacity);
      SEE_BYTES(array->items, 4 * n + 4); free(array->items); free(array); SEE(!f(SIZE_MAX / 2)))

int largest_factor(int number) {
  struct array factors = {NULL, 0, 0};
  for (int factor = 2; number > 1; factor++)
    for (; number % factor == 0; number /= factor) array_push(&factors, factor);
  int largest = factors.count ? factors.items[factors.count - 1] : 1;
  free(factors.items);
  return largest;
}
RETURNS(largest_factor, INT)

int builder_append(struct builder *builder, const char *text) {
  size_t length = strlen(text), needed = builder->length + length + 1;
  if (needed > builder->capacity) {
    size_t capacity = builder->capacity + 16;
    while (capacity < needed) capacity += capacity / 2;
    char *grown = realloc(builder->text, capacity);
    if (!grown) return -1;
    builder->text = grown;
    builder->capacity = capacity;
  }
  memcpy(builder->text + builder->length, text, length + 1);
  builder->length += length;
  return 0;
}
CHECK(builder_append, struct builder builder = {0}; for (int i = 0; i < 4; i++) SEE(f(&builder, TEXT));
      SEE(builder.capacity); SEE_AND_FREE(builder.text))

struct cell *cells_from(const long *values, int count) {
  struct cell *head = NULL;
  while (count--) {
    struct cell *cell = malloc(sizeof *cell);
    if (!cell) abort();
    cell->value = values[count];
    cell->next = head;
    head = cell;
  }
  return head;
}
CHECK(cells_from, for (struct cell *cell = f(BYTES(8 * n), n); cell; cell = cell->next) SEE(cell->value))

int free_cells(struct cell *cell) {
  int freed = 0;
  while (cell) {
    struct cell *next = cell->next;
    free(cell);
    cell = next;
    freed++;
  }
  return freed;
}
RETURNS(free_cells, cells_from(BYTES(8 * n), n))

bool pop_cell(struct cell **top, long *value) {
  struct cell *cell = *top;
  if (!cell) return false;
  *value = cell->value;
  *top = cell->next;
  free(cell);
  return true;
}
CHECK(pop_cell, struct cell *top = cells_from(BYTES(24), n % 4); SEE(f(&top, BYTES(8))); SEE(free_cells(top)))

struct blob *blob_new(const void *bytes, uint32_t size) {
  struct blob *blob = malloc(sizeof *blob + size);
  if (blob) {
    blob->references = 1;
    blob->size = size;
    memcpy(blob->bytes, bytes, size);
  }
  return blob;
}
CHECK(blob_new, struct blob *blob = f(BYTES(n), n); SEE_BYTES(blob, 8 + n); free(blob))

bool blob_release(struct blob *blob) {
  if (!blob || __atomic_sub_fetch(&blob->references, 1, __ATOMIC_ACQ_REL) > 0) return false;
  free(blob);
  return true;
}
CHECK(blob_release, struct blob *blob = blob_new("", 1); blob->references = 2; SEE(f(NULL)); SEE(f(blob));
      SEE(blob->references); SEE(f(blob)))

double **grid_new(int rows, int columns, double value) {
  double **grid = malloc(rows * sizeof *grid);
  if (!grid) return NULL;
  for (int row = 0; row < rows; row++) {
    grid[row] = malloc(columns * sizeof **grid);
    if (!grid[row]) {
      while (row--) free(grid[row]);
      free(grid);
      return NULL;
    }
    for (int column = 0; column < columns; column++) grid[row][column] = value;
  }
  return grid;
}
CHECK(grid_new, double **grid = f(3, n + 1, REAL); for (int i = 0; i < 3; i++) SEE_BYTES(grid[i], 8 * n + 8))

int count_distinct(const int *values, int count, int limit) {
  int distinct = -1;
  char *seen = calloc(limit, 1);
  if (!seen) goto done;
  distinct = 0;
  for (int i = 0; i < count; i++) {
    if (values[i] >= limit) {
      distinct = -2;
      goto done;
    }
    distinct += !seen[values[i]];
    seen[values[i]] = 1;
  }
done:
  free(seen);
  return distinct;
}
RETURNS(count_distinct, DIGITS(n), n, IN(8, 12))

void *pool_take(struct pool *pool, size_t size) {
  size_t start = (pool->used + 7) & ~(size_t)7;
  if (start > pool->size || size > pool->size - start) return NULL;
  pool->used = start + size;
  return memset(pool->start + start, 0, size);
}
CHECK(pool_take, struct pool pool = {BYTES(61), IN(0, 61), 61}; SEE(f(&pool, n)); SEE(pool.used))

void *thread_free_list(void *memory, size_t block_size, size_t count) {
  void *first = NULL;
  for (size_t i = count; i-- > 0;) {
    void **block = (void **)((char *)memory + i * block_size);
    *block = first;
    first = block;
  }
  return first;
}
RETURNS(thread_free_list, BYTES(24 * n), 8 * IN(1, 3), n)
