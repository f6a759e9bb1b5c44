// Printing and reading text with the C library.
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "check.h"

void print_diamond(int size) {
  for (int row = 1 - size; row < size; row++) {
    for (int i = 0; i < abs(row); i++) printf(" ");
    for (int i = 0; i < 2 * (size - abs(row)) - 1; i++) printf("*");
    printf("\n");
  }
}
CHECK(print_diamond, f(n % 6))

void print_calendar(int first_weekday, int days) {
  puts("Mo Tu We Th Fr Sa Su");
  printf("%*s", 3 * first_weekday, "");
  for (int day = 1; day <= days; day++)
    printf("%2d%c", day, (day + first_weekday) % 7 == 0 || day == days ? '\n' : ' ');
}
CHECK(print_calendar, f(IN(0, 6), IN(28, 31)))

void sing_bottles(unsigned from, unsigned verses) {
  for (; verses--; from--) {
    if (from == 0) {
      puts("The shelf is empty.");
      return;
    }
    printf("%u bottle%s on the shelf\n", from, from == 1 ? "" : "s");
  }
}
CHECK(sing_bottles, f(IN(0, 6), IN(0, 4)))

double print_savings(double balance, float rate, short years) {
  for (short year = 1; year <= years; year++) {
    double interest = balance * rate / 100;
    balance += interest;
    printf("%3hd %10.2f %12.2f (%g%%)\n", year, interest, balance, rate);
  }
  return balance;
}
RETURNS(print_savings, REAL, IN(0, 40) / 4.0f, n % 4)

void print_progress(size_t done, size_t total) {
  char bar[21];
  size_t filled = total ? done * 20 / total : 20;
  memset(bar, '.', 20);
  memset(bar, '#', filled < 20 ? filled : 20);
  bar[20] = 0;
  fprintf(stdout, "\r[%s] %zu/%zu", bar, done, total);
  if (done >= total) fputs(" done\n", stdout);
}
CHECK(print_progress, f(IN(0, 70), n))

char *group_thousands(int64_t amount, char *out) {
  char digits[24], *p = out;
  int length = sprintf(digits, "%" PRIu64, amount < 0 ? -(uint64_t)amount : (uint64_t)amount);
  if (amount < 0) *p++ = '-';
  for (int i = 0; i < length; i++) {
    if (i && (length - i) % 3 == 0) *p++ = ',';
    *p++ = digits[i];
  }
  *p = 0;
  return out;
}
RETURNS(group_thousands, ANY, BYTES(32))

int describe_ranges(const int *values, int count, char *out) {
  int size = 0;
  for (int i = 0, j; i < count; i = j + 1) {
    for (j = i; j + 1 < count && values[j + 1] <= values[j] + 2;) j++;
    size += sprintf(out + size, i ? ",%d" : "%d", values[i]);
    if (j > i) size += sprintf(out + size, "-%d", values[j]);
  }
  return size;
}
RETURNS(describe_ranges, SORTED(n), n, BYTES(400))

void format_latitude(double degrees, char *out, size_t room) {
  char side = degrees < 0 ? 'S' : 'N';
  if (degrees < 0) degrees = -degrees;
  int whole = degrees, minutes = (degrees - whole) * 60;
  snprintf(out, room, "%d %02d'%04.1f\"%c", whole, minutes, (degrees - whole) * 3600 - minutes * 60, side);
}
CHECK(format_latitude, f(REAL / 11, BYTES(20), IN(8, 20)))

void raindrops(int number, char *sound) {
  sound[0] = '\0';
  if (number % 3 == 0) strcat(sound, "Drip");
  if (number % 5 == 0) strcat(sound, "Splash");
  if (number % 7 == 0) strcat(sound, "Plop");
  if (!sound[0]) sprintf(sound, "%d", number);
}
CHECK(raindrops, f(INT, BYTES(16)))

long parse_duration(const char *text) {
  long total = 0;
  while (*text) {
    char *end;
    long amount = strtol(text, &end, 10);
    if (end == text || amount < 0) return -1;
    if (*end == 'h')
      amount *= 3600;
    else if (*end == 'm')
      amount *= 60;
    else if (*end != 's')
      return -1;
    total += amount;
    text = end + 1;
  }
  return total;
}
RETURNS(parse_duration, ONE_OF("1h30m", "45s", "2h5m7s", "h", "12", "-4s", "", "3d"))

int parse_capacity(const char *text, uint64_t *bytes) {
  char *end;
  errno = 0;
  uint64_t value = strtoull(text, &end, 0);
  if (errno) return -errno;
  static const char units[] = "KMGT";
  const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
  if (end == text || (*end && !unit)) return -EINVAL;
  int shift = unit ? 10 * (unit - units + 1) : 0;
  if (value > UINT64_MAX >> shift) return -ERANGE;
  *bytes = value << shift;
  return 0;
}
RETURNS(parse_capacity, TEXT_OF("01234567899kGTx"), BYTES(8))

int32_t parse_colour(const char *text) {
  unsigned char red, green, blue;
  unsigned packed;
  if (sscanf(text, "rgb(%hhu,%hhu,%hhu)", &red, &green, &blue) == 3) return red << 16 | green << 8 | blue;
  if (sscanf(text, "#%6x", &packed) == 1) return packed;
  return strcasecmp(text, "white") == 0 ? 0xffffff : -1;
}
RETURNS(parse_colour, ONE_OF("rgb(1,200,33)", "rgb(4,5)", "#a0b1c2", "WHITE", "#", "teal"))

double total_basket(const char *list) {
  char name[12];
  int quantity, used;
  double total = 0;
  for (float price; sscanf(list, "%11s %d %f%n", name, &quantity, &price, &used) == 3; list += used)
    if (name[0] != '#') total += quantity * price;
  return total;
}
RETURNS(total_basket, ONE_OF("tea 2 1.5 jam 1 3.25", "#old 9 9 egg 12 .2", "milk x", ""))

double parse_ratio(const char *text) {
  char *rest;
  double value = strtod(text, &rest);
  if (*rest == '%') return value / 100;
  if (*rest == '/' || *rest == ':') return value / atof(rest + 1);
  return value;
}
RETURNS(parse_ratio, TEXT_OF("1234567.%/:"))

const char *header_value(const char *headers, const char *name) {
  size_t size = strlen(name);
  for (const char *line = headers; line; line = strchr(line, '\n')) {
    if (*line == '\n') line++;
    if (strncasecmp(line, name, size) == 0 && line[size] == ':')
      return line + size + 1 + strspn(line + size + 1, " \t");
    if (!*line) break;
  }
  return NULL;
}
RETURNS(header_value, ONE_OF("Age: 4\nVary:\t x\n", "Aged: 1\nage:2", ""), ONE_OF("age", "VARY", "via"))

char *parent_folder(char *path) {
  size_t length = strlen(path);
  while (length > 1 && path[length - 1] == '/') path[--length] = 0;
  char *slash = strrchr(path, '/');
  if (!slash) return strcpy(path, ".");
  slash[slash == path] = 0;
  return path;
}
RETURNS(parent_folder, TEXT_OF("ab./"))

size_t format_stamp(int year, int month, int day, long seconds, char *out) {
  struct tm when = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
  ldiv_t minutes = ldiv(seconds, 60);
  when.tm_sec = minutes.rem;
  when.tm_min = minutes.quot % 60;
  when.tm_hour = minutes.quot / 60;
  return strftime(out, 32, "%d %b %Y %H:%M:%S", &when);
}
RETURNS(format_stamp, IN(1970, 2100), IN(1, 12), IN(1, 28), IN(0, 86399), BYTES(32))

int count_settings(char *text) {
  FILE *file = fmemopen(text, strlen(text) + 1, "r");
  if (!file) return -1;
  char line[64];
  int count = 0;
  while (fgets(line, sizeof line, file)) {
    line[strcspn(line, "#\n")] = 0;
    if (strchr(line, '=')) count++;
  }
  fclose(file);
  return count;
}
RETURNS(count_settings, TEXT_OF("abc=#\n"))

void print_json_string(const unsigned char *text) {
  putchar('"');
  for (; *text; text++) {
    if (*text == '"' || *text == '\\')
      printf("\\%c", *text);
    else if (iscntrl(*text))
      printf("\\u%04x", *text);
    else
      putchar(*text);
  }
  puts("\"");
}
CHECK(print_json_string, f((void *)TEXT))

int format_identifier(const uint8_t id[16], char *out) {
  uint32_t first;
  uint16_t middle[2];
  memcpy(&first, id, 4);
  memcpy(middle, id + 4, 4);
  return sprintf(out, "{%08X-%04X-%04X-%02X%02X-%02X%02X%02X}", first, middle[0], middle[1], id[8], id[9],
                 id[10], id[11], id[12]);
}
RETURNS(format_identifier, BYTES(16), BYTES(40))
