// Structures, by pointer, by value and on the stack.
#include <stdbool.h>

#include "check.h"

struct point {
  int x, y;
};
struct rectangle {
  struct point low, high;
};
struct vector {
  float x, y, z;
};
struct complex {
  double real, imaginary;
};
struct slice {
  const char *data;
  size_t size;
};
struct summary {
  long sum, least, most, count;
};
struct colour {
  uint8_t red, green, blue, alpha;
};
struct reading {
  long time;
  double value;
};
struct account {
  char name[12];
  uint16_t flags;
  int8_t level;
  int64_t balance;
};
struct ring {
  uint8_t data[16];
  unsigned head, count;
};

#define POINT ((struct point){INT, INT})
#define VECTOR ((struct vector){REAL, REAL, REAL})

struct point midpoint(struct point a, struct point b) {
  return (struct point){(a.x + b.x) / 2, (a.y + b.y) / 2};
}
CHECK(midpoint, SEE_OBJECT(f(POINT, POINT)))

bool contains(const struct rectangle *area, struct point point) {
  return point.x >= area->low.x && point.x < area->high.x && point.y >= area->low.y && point.y < area->high.y;
}
RETURNS(contains, (void *)ARRAY(int, 4, (INT + (i < 2 ? -900 : 900))), POINT)

struct rectangle bounding_box(const struct point *points, int count) {
  struct rectangle box = {points[0], points[0]};
  for (int i = 1; i < count; i++) {
    if (points[i].x < box.low.x) box.low.x = points[i].x;
    if (points[i].y < box.low.y) box.low.y = points[i].y;
    if (points[i].x > box.high.x) box.high.x = points[i].x;
    if (points[i].y > box.high.y) box.high.y = points[i].y;
  }
  return box;
}
CHECK(bounding_box, SEE_OBJECT(f((void *)INTS(2 * n + 2), n + 1)))

long twice_area(const struct point *corners, int count) {
  long sum = 0;
  for (int i = 0, j = count - 1; i < count; j = i++)
    sum += (long)corners[j].x * corners[i].y - (long)corners[i].x * corners[j].y;
  return sum < 0 ? -sum : sum;
}
RETURNS(twice_area, (void *)INTS(2 * n), n)

struct vector cross_product(struct vector a, struct vector b) {
  struct vector result = {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
  return result;
}
CHECK(cross_product, SEE_OBJECT(f(VECTOR, VECTOR)))

struct complex complex_product(struct complex a, struct complex b) {
  return (struct complex){a.real * b.real - a.imaginary * b.imaginary,
                          a.real * b.imaginary + a.imaginary * b.real};
}
CHECK(complex_product, SEE_OBJECT(f((struct complex){REAL, REAL}, (struct complex){REAL, REAL})))

struct slice skip_zeros(struct slice text) {
  while (text.size > 1 && *text.data == '0') {
    text.data++;
    text.size--;
  }
  return text;
}
CHECK(skip_zeros, SEE_OBJECT(f((struct slice){TEXT_OF("0001"), n})))

struct summary summarize(const int *values, int count) {
  struct summary summary = {0, INT32_MAX, INT32_MIN, count};
  for (int i = 0; i < count; i++) {
    summary.sum += values[i];
    if (values[i] < summary.least) summary.least = values[i];
    if (values[i] > summary.most) summary.most = values[i];
  }
  return summary;
}
CHECK(summarize, SEE_OBJECT(f(INTS(n), n)))

long spread_per_item(struct summary summary, int scale) {
  if (summary.count <= 0) return summary.sum;
  return (summary.most - summary.least) * scale / summary.count;
}
RETURNS(spread_per_item, (struct summary){INT, INT, INT, IN(-1, 9)}, INT)

long range_of(const int *values, int count) {
  struct summary summary = summarize(values, count);
  return summary.count ? summary.most - summary.least : 0;
}
RETURNS(range_of, INTS(n), n)

struct colour to_grey(struct colour colour) {
  uint8_t grey = (colour.red * 77 + colour.green * 150 + colour.blue * 29) >> 8;
  colour.red = colour.green = colour.blue = grey;
  return colour;
}
CHECK(to_grey, SEE_OBJECT(f(*(struct colour *)BYTES(4))))

struct reading later_reading(struct reading a, struct reading b) {
  if (a.time == b.time) a.value = (a.value + b.value) / 2;
  return a.time >= b.time ? a : b;
}
CHECK(later_reading, SEE_OBJECT(f((struct reading){IN(0, 3), REAL}, (struct reading){IN(0, 3), REAL})))

int transfer(struct account *from, struct account *to, int amount) {
  if (amount <= 0) return -1;
  if ((from->flags | to->flags) & 0x100) return -2;
  if (from->balance < amount && from->level < 3) return -3;
  from->balance -= amount;
  to->balance += amount;
  to->flags |= 1;
  return 0;
}
RETURNS(transfer, BYTES(24), BYTES(24), IN(-100, 1000))

void open_account(struct account *account, const char *name, int level) {
  int i = 0;
  for (; i < 11 && name[i]; i++) account->name[i] = name[i];
  account->name[i] = '\0';
  account->flags = 0;
  account->level = level;
  account->balance = level > 0 ? 500 : 0;
}
CHECK(open_account, f(BYTES(24), TEXT, IN(-3, 3)))

const struct account *richest(const struct account *accounts, size_t count) {
  const struct account *best = NULL;
  for (size_t i = 0; i < count; i++)
    if (accounts[i].level >= 0 && (!best || accounts[i].balance > best->balance)) best = &accounts[i];
  return best;
}
CHECK(richest, SEE((void *)f(BYTES(24 * n), n)))

void swap_summaries(struct summary *a, struct summary *b) {
  struct summary kept = *a;
  *a = *b;
  *b = kept;
}
CHECK(swap_summaries, f(BYTES(32), BYTES(32)))

bool ring_push(struct ring *ring, uint8_t byte) {
  if (ring->count == sizeof ring->data) return false;
  ring->data[(ring->head + ring->count++) % sizeof ring->data] = byte;
  return true;
}
CHECK(ring_push, struct ring *ring = BYTES(24); ring->count = IN(0, 16); SEE(f(ring, ANY)))

int last_queued(const char *text) {
  struct ring ring = {.head = 5};
  while (*text && ring_push(&ring, *text)) text++;
  return ring.count ? ring.data[(ring.head + ring.count - 1) % 16] : -1;
}
RETURNS(last_queued, TEXT)

struct particle {
  struct vector position, velocity;
  int life;
};

int advance_particles(struct particle *particles, int count, float step) {
  int alive = 0;
  for (struct particle *p = particles; p < particles + count; p++) {
    if (p->life <= 0) continue;
    p->velocity.y -= 9.81f * step;
    p->position.x += p->velocity.x * step;
    p->position.y += p->velocity.y * step;
    p->position.z += p->velocity.z * step;
    alive += --p->life > 0;
  }
  return alive;
}
RETURNS(advance_particles, (void *)FLOATS(7 * n), n, REAL)

struct value {
  enum { INTEGER, FRACTION, TRUTH } kind;
  union {
    long integer;
    double fraction;
    bool truth;
  };
};

double as_number(const struct value *value) {
  if (value->kind == INTEGER) return value->integer;
  if (value->kind == FRACTION) return value->fraction;
  return value->truth ? 1.0 : 0.0;
}
CHECK(as_number, SEE(f(&(struct value){INTEGER, .integer = ANY}));
      SEE(f(&(struct value){FRACTION, .fraction = REAL})); SEE(f(&(struct value){TRUTH, .truth = n % 2})))

struct __attribute__((packed)) entry {
  uint8_t kind;
  uint32_t offset;
  uint16_t size;
};

uint64_t furthest_end(const struct entry *entries, int count) {
  uint64_t furthest = 0;
  for (int i = 0; i < count; i++) {
    uint64_t end = (uint64_t)entries[i].offset + entries[i].size;
    if (entries[i].kind & 1 && end > furthest) furthest = end;
  }
  return furthest;
}
RETURNS(furthest_end, BYTES(7 * n), n)

struct settings {
  int values[60];
  long generation;
};

void save_settings(struct settings *saved, struct settings *current) {
  *saved = *current;
  *current = (struct settings){.generation = saved->generation ^ 1};
}
CHECK(save_settings, f(BYTES(248), BYTES(248)))
