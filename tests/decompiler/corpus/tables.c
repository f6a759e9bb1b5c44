// Constant tables of numbers, strings and structures, and variables that outlive a call.
#include <stdbool.h>
#include <string.h>

#include "check.h"

int days_in_month(int month, bool is_leap) {
  static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  if (month < 1 || month > 12) return 0;
  return days[month - 1] + (month == 2 && is_leap);
}
RETURNS(days_in_month, IN(-1, 14), IN(0, 1))

int weekday(int year, int month, int day) {
  const int offsets[] = {0, 3, 2, 5, 0, 3, 5, 1, 4, 6, 2, 4};
  year -= month < 3;
  return (year + year / 4 - year / 100 + year / 400 + offsets[month - 1] + day) % 7;
}
RETURNS(weekday, IN(1, 3000), IN(1, 12), IN(1, 28))

static const char *const day_names[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                        "Thursday", "Friday", "Saturday"};

const char *day_name(unsigned day) {
  return day < 7 ? day_names[day] : "unknown";
}
RETURNS(day_name, IN(-1, 8))

int day_number(const char *name) {
  for (int day = 0; day < 7; day++)
    if (strncmp(name, day_names[day], 3) == 0) return day;
  return -1;
}
RETURNS(day_number, ONE_OF("Sun", "Monday", "Thu", "Sat", "Sa", "Fry"))

const char *month_abbreviation(int month) {
  static const char names[12][4] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                    "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  return names[month % 12];
}
RETURNS(month_abbreviation, n)

void to_hex(char *out, const uint8_t *data, size_t size) {
  for (size_t i = 0; i < size; i++) {
    *out++ = "0123456789abcdef"[data[i] >> 4];
    *out++ = "0123456789abcdef"[data[i] & 15];
  }
  *out = '\0';
}
CHECK(to_hex, f(BYTES(2 * n + 1), BYTES(n), n))

size_t to_base64(char *out, const uint8_t *data, size_t size) {
  static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  size_t length = 0;
  for (size_t i = 0; i < size; i += 3) {
    uint32_t group = data[i] << 16;
    if (i + 1 < size) group |= data[i + 1] << 8;
    if (i + 2 < size) group |= data[i + 2];
    out[length++] = alphabet[group >> 18];
    out[length++] = alphabet[group >> 12 & 63];
    out[length++] = i + 1 < size ? alphabet[group >> 6 & 63] : '=';
    out[length++] = i + 2 < size ? alphabet[group & 63] : '=';
  }
  return length;
}
RETURNS(to_base64, BYTES(100), BYTES(n), n)

uint16_t crc_by_nibbles(const uint8_t *data, size_t size) {
  static const uint16_t table[16] = {0x0000, 0x1081, 0x2102, 0x3183, 0x4204, 0x5285, 0x6306, 0x7387,
                                     0x8408, 0x9489, 0xa50a, 0xb58b, 0xc60c, 0xd68d, 0xe70e, 0xf78f};
  uint16_t crc = 0xffff;
  for (; size; size--, data++) {
    crc = crc >> 4 ^ table[(crc ^ *data) & 15];
    crc = crc >> 4 ^ table[(crc ^ *data >> 4) & 15];
  }
  return crc;
}
RETURNS(crc_by_nibbles, BYTES(n), n)

void to_roman(char *out, int number) {
  static const struct {
    int value;
    const char *letters;
  } numerals[] = {{100, "C"}, {90, "XC"}, {50, "L"}, {40, "XL"}, {10, "X"},
                  {9, "IX"},  {5, "V"},   {4, "IV"}, {1, "I"}};
  *out = '\0';
  for (int i = 0; number > 0; i++)
    for (; number >= numerals[i].value; number -= numerals[i].value) strcat(out, numerals[i].letters);
}
CHECK(to_roman, f(BYTES(32), IN(0, 399)))

const char *media_type(const char *extension) {
  static const char *const types[][2] = {
      {"html", "text/html"}, {"png", "image/png"}, {"json", "application/json"}, {NULL, NULL}};
  for (int i = 0; types[i][0]; i++)
    if (strcmp(extension, types[i][0]) == 0) return types[i][1];
  return "application/octet-stream";
}
RETURNS(media_type, ONE_OF("html", "png", "json", "jso", ""))

double income_tax(double income) {
  static const struct band {
    double floor, rate;
  } bands[] = {{600, 0.45}, {250, 0.4}, {50, 0.2}, {0, 0.05}};
  double tax = 0;
  for (const struct band *band = bands; band < bands + 4; band++)
    if (income > band->floor) {
      tax += (income - band->floor) * band->rate;
      income = band->floor;
    }
  return tax;
}
RETURNS(income_tax, REAL)

int knight_moves(int row, int column) {
  static const int8_t jumps[8][2] = {{1, 2}, {2, 1}, {2, -1}, {1, -2}, {-1, -2}, {-2, -1}, {-2, 1}, {-1, 2}};
  int moves = 0;
  for (int i = 0; i < 8; i++) {
    unsigned y = row + jumps[i][0], x = column + jumps[i][1];
    if (y < 8 && x < 8) moves++;
  }
  return moves;
}
RETURNS(knight_moves, IN(0, 7), IN(0, 7))

int decimal_digits(uint64_t value) {
  static const uint64_t limits[] = {10,       100,       1000,       10000,       100000,      1000000,
                                    10000000, 100000000, 1000000000, 10000000000, 100000000000};
  int digits = 1;
  while (digits <= 11 && value >= limits[digits - 1]) digits++;
  return digits;
}
RETURNS(decimal_digits, ANY)

float gain_curve(float position) {
  static const float points[] = {0.0f, 0.02f, 0.1f, 0.25f, 0.55f, 1.0f};
  if (position <= 0) return points[0];
  if (position >= 5) return points[5];
  int index = (int)position;
  return points[index] + (points[index + 1] - points[index]) * (position - index);
}
RETURNS(gain_curve, REAL / 150)

bool is_number(const char *text) {
  static const uint8_t next[4][3] = {{1, 3, 3}, {1, 2, 3}, {2, 3, 3}, {3, 3, 3}};
  int state = 0;
  for (; *text; text++) state = next[state][*text >= '0' && *text <= '9' ? 0 : *text == '.' ? 1 : 2];
  return state == 1 || state == 2;
}
RETURNS(is_number, TEXT_OF("01234567890123456789..x"))

int word_score(const char *word) {
  static const char scores[26] = {1, 3, 3, 2, 1, 4, 2, 4, 1, 8, 5, 1, 3,
                                  1, 1, 3, 10, 1, 1, 1, 1, 4, 4, 8, 4, 10};
  int score = 0;
  for (; *word; word++)
    if (*word >= 'a' && *word <= 'z') score += scores[*word - 'a'];
  return score;
}
RETURNS(word_score, TEXT)

unsigned next_ticket(unsigned step) {
  static unsigned ticket = 1000;
  ticket += step;
  return ticket;
}
RETURNS(next_ticket, ANY)

uint64_t cached_factorial(int number) {
  static uint64_t cache[21];
  if (!cache[0]) {
    cache[0] = 1;
    for (int i = 1; i <= 20; i++) cache[i] = cache[i - 1] * i;
  }
  return number > 20 ? 0 : cache[number];
}
RETURNS(cached_factorial, n)

static int history[8];
static int history_next;

int remember(int value) {
  int forgotten = history[history_next];
  history[history_next] = value;
  history_next = (history_next + 1) % 8;
  return forgotten;
}
RETURNS(remember, ANY)

int error_count;
int verbosity = 2;

bool note_error(int level) {
  if (level > verbosity) return false;
  error_count++;
  return true;
}
CHECK(note_error, GLOBAL(verbosity) = IN(0, 3); SEE(f(IN(0, 4))); SEE(GLOBAL(error_count)))

struct {
  long total;
  int samples, peak;
} traffic;

void count_traffic(int bytes) {
  traffic.total += bytes;
  traffic.samples++;
  if (bytes > traffic.peak) traffic.peak = bytes;
}
CHECK(count_traffic, f(INT); SEE_OBJECT(GLOBAL(traffic)))

const char *permission_text(unsigned mode) {
  static char text[10];
  for (int i = 0; i < 9; i++) text[i] = mode & 0400 >> i ? "rwx"[i % 3] : '-';
  return text;
}
RETURNS(permission_text, ANY)
