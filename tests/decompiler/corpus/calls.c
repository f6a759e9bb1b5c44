// Callbacks, tables of functions, long argument lists and variadic functions.
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>

#include "check.h"

#ifdef CHECKING
static int seen_square(int x) { return SEE(x), x * x - 7; }
static bool seen_odd(int x) { return SEE(x), x & 1; }
static long seen_mix(long a, long b) { return SEE(a), SEE(b), a / 2 + b; }
static double seen_cubic(double x) { return SEE(x), x * x * x - 2; }
static int seen_visit(void *context, int index, const char *word) {
  return SEE(context), SEE(word), index == 3;
}
static void seen_event(void *context, int event) { SEE(context), SEE(event); }
static int by_first_byte(const void *a, const void *b) { return *(uint8_t *)a - *(uint8_t *)b; }
#endif

void map_values(int *values, int count, int (*change)(int)) {
  for (int i = 0; i < count; i++) values[i] = change(values[i]);
}
CHECK(map_values, f(INTS(n), n, seen_square))

int keep_if(int *values, int count, bool (*is_wanted)(int)) {
  int kept = 0;
  for (int i = 0; i < count; i++)
    if (is_wanted(values[i])) values[kept++] = values[i];
  return kept;
}
RETURNS(keep_if, INTS(n), n, seen_odd)

long fold(const int *values, size_t count, long start, long (*combine)(long, long)) {
  while (count--) start = combine(start, *values++);
  return start;
}
RETURNS(fold, INTS(n), n, INT, seen_mix)

double integrate(double (*curve)(double), double from, double to, int steps) {
  double width = (to - from) / steps, sum = (curve(from) + curve(to)) / 2;
  for (int i = 1; i < steps; i++) sum += curve(from + i * width);
  return sum * width;
}
RETURNS(integrate, seen_cubic, REAL, REAL, n + 1)

int visit_words(char **words, int (*visit)(void *, int, const char *), void *context) {
  for (int i = 0; words[i]; i++) {
    int status = visit(context, i, words[i]);
    if (status) return status;
  }
  return 0;
}
RETURNS(visit_words, ARRAY(char *, 7, (i < n % 7 ? TEXT : NULL)), seen_visit, BYTES(1))

int apply_or_keep(int (*change)(int), int value) {
  return change ? change(value + 1) : value;
}
RETURNS(apply_or_keep, n % 3 ? seen_square : NULL, INT)

void *greatest(void *items, size_t count, size_t size, int (*compare)(const void *, const void *)) {
  char *best = count ? items : NULL;
  for (size_t i = 1; i < count; i++) {
    char *item = (char *)items + i * size;
    if (compare(item, best) > 0) best = item;
  }
  return best;
}
RETURNS(greatest, BYTES(5 * n), n, IN(1, 5), by_first_byte)

struct listener {
  unsigned mask;
  void (*notify)(void *, int);
  void *context;
};

int broadcast(const struct listener *listeners, int count, int event) {
  int told = 0;
  for (int i = 0; i < count; i++) {
    if (!(listeners[i].mask & 1u << event)) continue;
    listeners[i].notify(listeners[i].context, event);
    told++;
  }
  return told;
}
RETURNS(broadcast, (struct listener[]){{ANY, seen_event, BYTES(1)}, {ANY, seen_event, NULL}},
        IN(0, 2), IN(0, 31))

struct methods {
  int (*scale)(int);
  long (*combine)(long, long);
};
struct object {
  const struct methods *methods;
  int size;
};

long measure(const struct object *object, long base) {
  int scaled = object->methods->scale(object->size);
  return object->methods->combine(base, scaled);
}
RETURNS(measure, &(struct object){&(struct methods){seen_square, seen_mix}, INT}, INT)

static int plus(int a, int b) { return a + b; }
static int minus(int a, int b) { return a - b; }
static int times(int a, int b) { return a * b; }
static int lesser(int a, int b) { return a < b ? a : b; }

int dispatch(unsigned operation, int a, int b) {
  static int (*const operations[])(int, int) = {plus, minus, times, lesser};
  if (operation >= 4) return 0;
  return operations[operation](a, b);
}
RETURNS(dispatch, IN(0, 4), INT, INT)

int reduce_by(const int *values, int count, bool wants_least) {
  int (*step)(int, int) = wants_least ? lesser : plus;
  int result = 0;
  for (int i = 0; i < count; i++) result = step(result, values[i]);
  return result;
}
RETURNS(reduce_by, INTS(n), n, IN(0, 1))

static int ascending(const void *a, const void *b) {
  int left = *(const int *)a, right = *(const int *)b;
  return (left > right) - (left < right);
}

int median(int *values, size_t count) {
  qsort(values, count, sizeof *values, ascending);
  return count % 2 ? values[count / 2] : (values[count / 2 - 1] + values[count / 2]) / 2;
}
RETURNS(median, INTS(n + 1), n + 1)

long position_of(const int *sorted, size_t count, int wanted) {
  const int *found = bsearch(&wanted, sorted, count, sizeof wanted, ascending);
  return found ? found - sorted : -1;
}
RETURNS(position_of, SORTED(n), n, IN(0, 3 * n))

long weigh_ten(int a, long b, short c, int d, long e, int g, signed char h, long i, unsigned short j, int k) {
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * g + 7 * h + 8 * i + 9 * j + 10 * k;
}
RETURNS(weigh_ten, INT, INT, ANY, INT, INT, INT, ANY, INT, ANY, INT)

long weigh_series(int start, int step) {
  return weigh_ten(start, step, 3, start + step, 5, start - step, -7, start * step, 9, step) + 1;
}
RETURNS(weigh_series, INT, INT)

double bilinear(double x, double y, double x0, double x1, double y0, double y1, double a, double b, double c,
                float d) {
  double u = (x - x0) / (x1 - x0), v = (y - y0) / (y1 - y0);
  return (a * (1 - u) + b * u) * (1 - v) + (c * (1 - u) + d * u) * v;
}
RETURNS(bilinear, REAL, REAL, REAL, REAL, REAL, REAL, REAL, REAL, REAL, REAL)

double price(int count, double each, bool is_member, float discount, long points, double shipping) {
  double total = count * each;
  if (is_member) total *= 1 - discount;
  return total - points / 100 + (total > 50 ? 0 : shipping);
}
RETURNS(price, n, REAL, IN(0, 1), REAL, INT, REAL)

void copy_block(uint8_t *to, int to_stride, int to_x, int to_y, const uint8_t *from, int from_stride,
                int width, int height, uint8_t transparent) {
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++) {
      uint8_t pixel = from[y * from_stride + x];
      if (pixel != transparent) to[(to_y + y) * to_stride + to_x + x] = pixel;
    }
}
CHECK(copy_block, f(BYTES(100), 10, IN(0, 4), IN(0, 4), ARRAY(uint8_t, 36, IN(0, 3)), 6,
                    IN(0, 6), IN(0, 6), n % 4))

int second_only(int unused, int value, int also_unused, int shift) {
  (void)unused;
  (void)also_unused;
  return value >> shift;
}
RETURNS(second_only, ANY, ANY, ANY, IN(0, 31))

long sum_arguments(int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  long sum = 0;
  while (count--) sum += va_arg(arguments, int);
  va_end(arguments);
  return sum;
}
RETURNS(sum_arguments, IN(0, 9), (int)INT, (int)INT, (int)INT, 4, 50, 600, (int)INT, (int)INT, (int)INT)

long sum_corners(const int *grid, int size) {
  return sum_arguments(4, grid[0], grid[size - 1], grid[size * (size - 1)], grid[size * size - 1]);
}
RETURNS(sum_corners, INTS(25), IN(1, 5))

static __attribute__((noinline)) void divide(long a, long b, long *quotient, long *rest) {
  *quotient = a / b;
  *rest = a % b;
}

long round_to_multiple(long value, long step) {
  long quotient, rest;
  divide(value, step, &quotient, &rest);
  return (quotient + (2 * rest >= step)) * step;
}
RETURNS(round_to_multiple, INT, IN(1, 50))
