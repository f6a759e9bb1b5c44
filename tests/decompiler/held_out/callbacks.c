// Callbacks, tables of functions and variable arguments.
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

struct pair {
  int first, second;
};
struct sink {
  long (*write)(void *context, const char *data, size_t size);
  void *context;
  size_t written;
};
struct animal_type {
  int (*legs)(int age);
  float (*weight)(float length, int age);
};
struct animal {
  const struct animal_type *type;
  int age;
  float length;
};

#ifdef CHECKING
static double curve(double x) { return SEE(x), x * x - 3 * x - 5; }
static double slope_at(double t, double y) { return SEE(t), SEE(y), t - y / 2; }
static int step(int x) { return SEE(x), (x * x + 1) % 31; }
static bool is_late(long x) { return SEE(x), x > 137; }
static int flaky(unsigned attempt) { return SEE(attempt), IN(-3, 0); }
static void pause_for(unsigned long delay) { SEE(delay); }
static long take_some(void *context, const char *data, size_t size) {
  return SEE(context), SEE(data), SEE(size), IN(-1, size);
}
static int next_byte(void *cursor) { return **(char **)cursor ? (unsigned char)*(*(char **)cursor)++ : -1; }
static short blend_two(short a, signed char b) { return SEE(a), SEE(b), a - 3 * b; }
static void put_pixel(int x, int y, float level) { SEE(x), SEE(y), SEE(level); }
static struct pair advance(struct pair p) { return SEE_OBJECT(p), (struct pair){p.second, p.first + 1}; }
static float weigh(float length, int age) { return SEE(length), SEE(age), length * age; }
static int compare_bytes(const void *a, const void *b) { return *(uint8_t *)a % 4 - *(uint8_t *)b % 4; }
static const struct animal_type cat = {step, weigh}, worm = {NULL, weigh};
#endif

double bisect(double (*function)(double), double low, double high, int steps) {
  double at_low = function(low);
  if (at_low * function(high) > 0) return NAN;
  while (steps--) {
    double middle = (low + high) / 2, value = function(middle);
    if ((value < 0) == (at_low < 0))
      low = middle, at_low = value;
    else
      high = middle;
  }
  return low;
}
RETURNS(bisect, curve, IN(-3, 4), REAL, n % 12)

double runge_kutta(double (*slope)(double, double), double t, double y, double h) {
  double k1 = slope(t, y), k2 = slope(t + h / 2, y + h * k1 / 2);
  double k3 = slope(t + h / 2, y + h * k2 / 2), k4 = slope(t + h, y + h * k3);
  return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
}
RETURNS(runge_kutta, slope_at, REAL, REAL, REAL)

int cycle_length(int (*next)(int), int start) {
  int power = 1, length = 1, slow = start;
  for (int fast = next(start); slow != fast; fast = next(fast), length++)
    if (power == length) {
      slow = fast;
      power *= 2;
      length = 0;
    }
  return length;
}
RETURNS(cycle_length, step, INT)

long first_bad(long good, long bad, bool (*is_bad)(long)) {
  while (bad - good > 1) {
    long middle = good + (bad - good) / 2;
    *(is_bad(middle) ? &bad : &good) = middle;
  }
  return bad;
}
RETURNS(first_bad, IN(-100, 140), IN(100, 100000), is_late)

int retry(int (*attempt)(unsigned), void (*wait)(unsigned long), unsigned limit) {
  unsigned long delay = 50;
  for (unsigned tries = 1;; tries++) {
    int status = attempt(tries);
    if (status == 0 || status == -3 || tries >= limit) return status;
    if (wait) wait(delay);
    delay = delay * 2 > 300 ? 300 : delay * 2;
  }
}
RETURNS(retry, flaky, n % 4 ? pause_for : NULL, IN(0, 6))

bool write_fully(struct sink *sink, const char *text) {
  for (size_t left = strlen(text); left > 0;) {
    long done = sink->write(sink->context, text, left);
    if (done < 0) return false;
    sink->written += done;
    text += done;
    left -= done;
  }
  return true;
}
CHECK(write_fully, struct sink s = {take_some, BYTES(1), n}; SEE(f(&s, TEXT)); SEE(s.written))

int read_line(int (*get)(void *), void *stream, char *line, int room) {
  int length = 0, c;
  while ((c = get(stream)) != EOF && c != '\n')
    if (c != '\r' && length + 1 < room) line[length++] = c;
  line[length] = 0;
  return c == EOF && length == 0 ? -1 : length;
}
RETURNS(read_line, next_byte, ARRAY(char *, 1, TEXT_OF("abcdefg\r\n")), BYTES(8), 8)

void zip_with(short *a, const signed char *b, size_t count, short (*combine)(short, signed char)) {
  for (size_t i = 0; i < count; i++) a[i] = combine(a[i], b[i]) / 2;
}
CHECK(zip_with, f(BYTES(2 * n), BYTES(n), n, blend_two))

void soft_brush(int cx, int cy, int radius, void (*plot)(int, int, float)) {
  for (int y = -radius; y <= radius; y++)
    for (int x = -radius; x <= radius; x++)
      if (x * x + y * y < radius * radius) plot(cx + x, cy + y, 1 - sqrtf(x * x + y * y) / radius);
}
CHECK(soft_brush, f(INT, INT, n % 4, put_pixel))

int iterate_pair(struct pair (*next)(struct pair), int seed, int times) {
  struct pair state = {seed, -seed};
  for (int i = 0; i < times; i++) state = next(state);
  return state.first * 3 - state.second;
}
RETURNS(iterate_pair, advance, INT, n % 6)

float load_per_leg(const struct animal *animal) {
  float weight = animal->type->weight(animal->length, animal->age);
  int legs = animal->type->legs ? animal->type->legs(animal->age) : 0;
  return legs ? weight / legs : weight;
}
RETURNS(load_per_leg, &(struct animal){n % 3 ? &cat : &worm, n, REAL})

size_t drop_adjacent(void *base, size_t count, size_t size, int (*compare)(const void *, const void *)) {
  if (count < 2) return count;
  char *last = base;
  for (char *item = last + size; item < (char *)base + count * size; item += size)
    if (compare(last, item) != 0) memmove(last += size, item, size);
  return (last - (char *)base) / size + 1;
}
RETURNS(drop_adjacent, BYTES(6 * n), n, IN(1, 6), compare_bytes)

static int by_length(const void *a, const void *b) {
  const char *x = *(const char *const *)a, *y = *(const char *const *)b;
  return strlen(x) != strlen(y) ? (strlen(x) < strlen(y) ? -1 : 1) : strcmp(x, y);
}

const char *middle_word(const char **words, size_t count) {
  if (!count) return "";
  qsort(words, count, sizeof *words, by_length);
  return words[count / 2];
}
RETURNS(middle_word, ARRAY(const char *, n % 8, TEXT), n % 8)

static int by_first(const void *a, const void *b) {
  return ((const struct pair *)a)->first - ((const struct pair *)b)->first;
}

int look_up_pair(const struct pair *table, size_t count, int key, int fallback) {
  struct pair wanted = {key, 0};
  const struct pair *found = bsearch(&wanted, table, count, sizeof wanted, by_first);
  return found ? found->second : fallback;
}
RETURNS(look_up_pair, (void *)ARRAY(int, 2 * n, i), n, IN(0, 2 * n), INT)

double call_by_name(const char *name, double argument) {
  static const struct {
    const char *name;
    double (*function)(double);
  } known[] = {{"atan", atan}, {"cbrt", cbrt}, {"floor", floor}, {"tanh", tanh}};
  for (size_t i = 0; i < sizeof known / sizeof known[0]; i++)
    if (strcmp(name, known[i].name) == 0) return known[i].function(argument);
  return argument;
}
RETURNS(call_by_name, ONE_OF("atan", "cbrt", "floor", "tanh", "other"), REAL)

static unsigned halve(unsigned x) { return x / 2; }
static unsigned triple(unsigned x) { return x * 3; }
static unsigned invert(unsigned x) { return ~x; }

unsigned run_pipeline(unsigned value, const char *stages) {
  unsigned (*const filters[])(unsigned) = {halve, triple, invert};
  while (*stages) value = filters[*stages++ - 'a'](value);
  return value;
}
RETURNS(run_pipeline, ANY, TEXT_OF("abc"))

double mean_of(int count, ...) {
  va_list values;
  double sum = 0;
  va_start(values, count);
  for (int i = 0; i < count; i++) sum += va_arg(values, double);
  va_end(values);
  return count ? sum / count : 0;
}
RETURNS(mean_of, n % 5, REAL, REAL, REAL, REAL)

size_t concatenate(char *out, const char *first, ...) {
  va_list rest;
  size_t size = 0;
  va_start(rest, first);
  for (const char *part = first; part; part = va_arg(rest, const char *)) {
    strcpy(out + size, part);
    size += strlen(part);
  }
  va_end(rest);
  return size;
}
RETURNS(concatenate, BYTES(128), TEXT, TEXT, n % 2 ? TEXT : NULL, (char *)NULL)

void log_line(int level, const char *format, ...) {
  if (level < 1) return;
  char message[48];
  va_list arguments;
  va_start(arguments, format);
  int size = vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  printf("[%c] %s%s\n", "DIWE"[level & 3], message, size >= (int)sizeof message ? "..." : "");
}
CHECK(log_line, f(IN(0, 3), "%s: %ld of %.2f", TEXT, INT, REAL))

double curvature(double (*function)(double), double x) {
  double h = 1e-4 * fmax(1, fabs(x)), before = function(x - h), here = function(x), after = function(x + h);
  double first = (after - before) / (2 * h);
  return fabs(after - 2 * here + before) / (h * h) / pow(1 + first * first, 1.5);
}
RETURNS(curvature, curve, REAL)
