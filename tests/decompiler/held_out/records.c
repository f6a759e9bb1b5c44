// The structures of ordinary programs.
#include <stdbool.h>
#include <string.h>

#include "check.h"

struct fraction {
  int top, bottom;
};
struct moment {
  int64_t seconds, nanoseconds;
};
struct date {
  int16_t year;
  uint8_t month, day;
};
struct item {
  uint32_t code;
  uint16_t stock, minimum;
  double price;
};
struct student {
  char name[10];
  uint8_t marks[6];
  float average;
};
struct tally {
  int count;
  float mean;
  double squares;
};
struct robot {
  short x, y, heading;
};
struct matrix2 {
  uint64_t a, b, c, d;
};
struct bucket {
  uint64_t last;
  uint32_t tokens, rate, burst;
};
struct task {
  int remaining;
  signed char priority;
  unsigned char state;
  unsigned short waited;
};
struct editor {
  size_t gap_start, gap_end;
  char text[32];
};
struct options {
  int port, retries;
  double timeout;
  char host[16];
};
struct team {
  short won, drawn, scored, conceded;
};
struct __attribute__((packed)) frame_header {
  uint8_t kind;
  uint32_t sequence;
  uint16_t length;
  int64_t stamp;
};
struct shape {
  enum { CIRCLE, BOX, TRAPEZIUM } kind;
  union {
    float radius;
    struct {
      short width, height;
    } box;
    float sides[3];
  };
};

#define FRACTION ((struct fraction){INT, IN(1, 60)})
#define MOMENT ((struct moment){INT, IN(0, 999999999)})
#define DATE ((struct date){IN(1990, 1993), IN(1, 12), IN(1, 28)})

struct fraction add_fractions(struct fraction a, struct fraction b) {
  struct fraction sum = {a.top * b.bottom + b.top * a.bottom, a.bottom * b.bottom};
  int x = sum.top < 0 ? -sum.top : sum.top, y = sum.bottom;
  while (y) {
    int rest = x % y;
    x = y;
    y = rest;
  }
  sum.top /= x;
  sum.bottom /= x;
  return sum;
}
CHECK(add_fractions, SEE_OBJECT(f(FRACTION, FRACTION)))

struct moment time_between(struct moment start, struct moment end) {
  end.seconds -= start.seconds;
  if ((end.nanoseconds -= start.nanoseconds) < 0) {
    end.nanoseconds += 1000000000;
    end.seconds--;
  }
  return end;
}
CHECK(time_between, SEE_OBJECT(f(MOMENT, MOMENT)))

int age_on(struct date born, struct date today) {
  int age = today.year - born.year;
  if (today.month < born.month || (today.month == born.month && today.day < born.day)) age--;
  return age;
}
RETURNS(age_on, DATE, DATE)

double restock(struct item *items, size_t count) {
  double cost = 0;
  for (struct item *item = items; item < items + count; item++) {
    if (item->stock >= item->minimum) continue;
    unsigned order = (item->minimum - item->stock + 11) / 12 * 12;
    cost += order * item->price * (order >= 120 ? 0.9 : 1);
    item->stock += order;
  }
  return cost;
}
RETURNS(restock, ARRAY(struct item, n, ((struct item){i, IN(0, 200), IN(0, 300), REAL})), n)

int grade_class(struct student *students, int count) {
  int best = -1;
  for (int i = 0; i < count; i++) {
    int sum = 0;
    for (int j = 0; j < 6; j++) sum += students[i].marks[j];
    students[i].average = sum / 6.0f;
    if (best < 0 || students[i].average > students[best].average) best = i;
  }
  return best;
}
RETURNS(grade_class, BYTES(20 * n), n)

void order_by_mark(struct student *students, int count, int subject) {
  for (int i = 1; i < count; i++) {
    struct student held = students[i];
    int j = i;
    for (; j && students[j - 1].marks[subject] < held.marks[subject]; j--) students[j] = students[j - 1];
    students[j] = held;
  }
}
CHECK(order_by_mark, f(BYTES(20 * n), n, IN(0, 5)))

struct tally tally_sample(struct tally tally, float sample) {
  float before = sample - tally.mean;
  tally.mean += before / ++tally.count;
  tally.squares += (double)before * (sample - tally.mean);
  return tally;
}
CHECK(tally_sample, SEE_OBJECT(f((struct tally){n, REAL, REAL}, REAL)))

struct robot drive(struct robot robot, const char *orders) {
  for (; *orders; orders++) {
    if (*orders == 'L')
      robot.heading = (robot.heading + 3) % 4;
    else if (*orders == 'R')
      robot.heading = (robot.heading + 1) % 4;
    else if (robot.heading & 1)
      robot.x += 2 - robot.heading;
    else
      robot.y += 1 - robot.heading;
  }
  return robot;
}
CHECK(drive, SEE_OBJECT(f((struct robot){INT, INT, IN(0, 3)}, TEXT_OF("LRAA"))))

static struct matrix2 times(struct matrix2 x, struct matrix2 y) {
  return (struct matrix2){x.a * y.a + x.b * y.c, x.a * y.b + x.b * y.d, x.c * y.a + x.d * y.c,
                          x.c * y.b + x.d * y.d};
}

struct matrix2 matrix_power(struct matrix2 base, unsigned exponent) {
  struct matrix2 result = {1, 0, 0, 1};
  for (; exponent; exponent >>= 1) {
    if (exponent & 1) result = times(result, base);
    base = times(base, base);
  }
  return result;
}
CHECK(matrix_power, SEE_OBJECT(f((struct matrix2){ANY, ANY, 1, 0}, n)))

bool take_tokens(struct bucket *bucket, uint64_t now, uint32_t wanted) {
  uint64_t tokens = bucket->tokens + (now - bucket->last) * bucket->rate / 1000;
  bucket->tokens = tokens > bucket->burst ? bucket->burst : tokens;
  bucket->last = now;
  if (bucket->tokens < wanted) return false;
  bucket->tokens -= wanted;
  return true;
}
RETURNS(take_tokens, BYTES(24), ANY, ANY)

struct task *schedule(struct task *tasks, unsigned count) {
  struct task *chosen = NULL;
  for (unsigned i = 0; i < count; i++) {
    struct task *task = &tasks[i];
    if (task->state % 4 != 1 || task->remaining <= 0) continue;
    task->waited++;
    if (!chosen || task->priority + task->waited / 256 > chosen->priority + chosen->waited / 256)
      chosen = task;
  }
  if (chosen) {
    chosen->waited = 0;
    if (--chosen->remaining == 0) chosen->state = 3;
  }
  return chosen;
}
CHECK(schedule, SEE((void *)f(BYTES(8 * n), n)))

void move_gap(struct editor *editor, size_t to) {
  size_t gap = editor->gap_end - editor->gap_start;
  if (to < editor->gap_start)
    memmove(editor->text + to + gap, editor->text + to, editor->gap_start - to);
  else
    memmove(editor->text + editor->gap_start, editor->text + editor->gap_end, to - editor->gap_start);
  editor->gap_start = to;
  editor->gap_end = to + gap;
}
CHECK(move_gap, struct editor *e = BYTES(48); e->gap_end = (e->gap_start = IN(0, 24)) + 8; f(e, IN(0, 24)))

struct options default_options(bool secure, const char *host) {
  struct options options = {.port = secure ? 443 : 80, .retries = 3, .timeout = 2.5, .host = "unnamed"};
  if (host && *host) strncpy(options.host, host, sizeof options.host - 1);
  return options;
}
CHECK(default_options, SEE_OBJECT(f(IN(0, 1), n % 4 ? TEXT : NULL)))

int rank_teams(const struct team *a, const struct team *b) {
  int lead = (3 * b->won + b->drawn) - (3 * a->won + a->drawn);
  if (!lead) lead = (b->scored - b->conceded) - (a->scored - a->conceded);
  return lead ? lead : b->scored - a->scored;
}
RETURNS(rank_teams, (void *)ARRAY(short, 4, IN(0, 1)), (void *)ARRAY(short, 4, IN(0, 1)))

void acknowledge(struct frame_header *reply, const struct frame_header *request, int delay) {
  reply->kind = request->kind | 0x80;
  reply->sequence = request->sequence + request->length;
  reply->length = 0;
  reply->stamp = request->stamp / 2 + delay;
}
CHECK(acknowledge, f(BYTES(15), BYTES(15), ANY))

double shape_area(struct shape shape) {
  switch (shape.kind) {
    case CIRCLE: return 3.141592653589793 * shape.radius * shape.radius;
    case BOX: return shape.box.width * shape.box.height;
    case TRAPEZIUM: return (shape.sides[0] + shape.sides[1]) * shape.sides[2] / 2;
  }
  return -1;
}
RETURNS(shape_area, (struct shape){IN(0, 3), .sides = {REAL, REAL, REAL}})

struct date add_months(struct date date, int months) {
  int total = date.year * 12 + date.month - 1 + months;
  return (struct date){total / 12, total % 12 + 1, date.day};
}
CHECK(add_months, SEE_OBJECT(f(DATE, INT)))

size_t drop_item(struct item *items, size_t count, uint32_t code) {
  for (size_t i = 0; i < count;) {
    if (items[i].code == code)
      items[i] = items[--count];
    else
      i++;
  }
  return count;
}
RETURNS(drop_item, ARRAY(struct item, n, ((struct item){IN(0, 4), i, 1, REAL})), n, IN(0, 4))

void record_match(struct team *table, uint8_t home, uint8_t away, short goals, short against) {
  table[home].scored += goals;
  table[home].conceded += against;
  table[away].scored += against;
  table[away].conceded += goals;
  if (goals == against)
    table[home].drawn++, table[away].drawn++;
  else
    table[goals > against ? home : away].won++;
}
CHECK(record_match, f(BYTES(64), IN(0, 7), IN(0, 7), IN(0, 3), IN(0, 3)))

long invoice_line(int quantity, long unit, short discount, char band, bool member, struct fraction tax,
                  struct date due, unsigned char fee, int rebate) {
  long net = quantity * unit * (100 - discount) / 100;
  if (member && band == 'A') net -= rebate;
  return net + net * tax.top / tax.bottom + (due.month == 12 ? 0 : fee);
}
RETURNS(invoice_line, INT, INT, IN(0, 50), IN('A', 'B'), IN(0, 1), FRACTION, DATE, ANY, INT)
