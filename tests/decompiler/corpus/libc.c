// Calls to the C library, formats among them.
#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "check.h"

int format_clock(char *out, size_t capacity, unsigned seconds) {
  return snprintf(out, capacity, "%u:%02u:%02u", seconds / 3600, seconds / 60 % 60, seconds % 60);
}
RETURNS(format_clock, BYTES(n), n, ANY)

void format_size(char *out, uint64_t bytes) {
  const char *units[] = {"B", "KB", "MB", "GB", "TB"};
  double amount = bytes;
  int unit = 0;
  while (amount >= 1024 && unit < 4) {
    amount /= 1024;
    unit++;
  }
  snprintf(out, 32, "%.1f %s", amount, units[unit]);
}
CHECK(format_size, f(BYTES(32), ANY))

void format_hardware_address(char *out, const uint8_t *bytes) {
  sprintf(out, "%02x:%02x:%02x:%02x:%02x:%02x", bytes[0], bytes[1], bytes[2], bytes[3], bytes[4], bytes[5]);
}
CHECK(format_hardware_address, f(BYTES(18), BYTES(6)))

int format_row(char *out, const char *name, int width, long count, float share, char mark) {
  return snprintf(out, 100, "%-*.8s|%6ld|%7.2f%%|%c", width, name, count, share * 100, mark);
}
RETURNS(format_row, BYTES(100), TEXT, IN(0, 12), ANY, REAL, IN('!', '~'))

size_t format_list(char *out, size_t capacity, const int *values, int count) {
  size_t used = 0;
  for (int i = 0; i < count; i++) {
    int length = snprintf(out + used, capacity - used, i ? ", %d" : "%d", values[i]);
    if (length < 0 || (size_t)length >= capacity - used) break;
    used += length;
  }
  return used;
}
RETURNS(format_list, BYTES(48), 48, INTS(n), n)

int format_message(char *out, size_t capacity, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(out, capacity, format, arguments);
  va_end(arguments);
  return length < (int)capacity ? length : -1;
}
RETURNS(format_message, BYTES(n), n, "%ld %s %.1f", INT, TEXT, REAL)

void print_report(const char *title, const int *values, int count) {
  printf("%s\n", title);
  for (int i = 0; i < count; i++) printf("%3d: %+d\n", i, values[i]);
  if (count == 0) puts("(empty)");
  putchar('\n');
}
CHECK(print_report, f(TEXT, INTS(4), IN(0, 4)))

void print_dump(const uint8_t *data, size_t size) {
  for (size_t i = 0; i < size; i++) {
    fprintf(stdout, "%02X", data[i]);
    fputc(i % 8 == 7 || i + 1 == size ? '\n' : ' ', stdout);
  }
}
CHECK(print_dump, f(BYTES(20), n % 20))

int scan_date(const char *text) {
  int year, month, day;
  if (sscanf(text, "%d-%d-%d", &year, &month, &day) != 3) return -1;
  if (month < 1 || month > 12 || day < 1 || day > 31) return -2;
  return year * 10000 + month * 100 + day;
}
RETURNS(scan_date, ONE_OF("2020-02-29", "1999-13-01", "1-1-0", "7-12-31", "2020-02", "x"))

double scan_weight(const char *text) {
  double amount;
  char unit[8];
  if (sscanf(text, "%lf %7s", &amount, unit) < 2) return -1;
  return strcmp(unit, "kg") == 0 ? amount * 1000 : amount;
}
RETURNS(scan_weight, ONE_OF("1.5 kg", "20 g", "3kg", "4", "2 kgs", "kg"))

int parse_port(const char *text) {
  char *end;
  errno = 0;
  long port = strtol(text, &end, 10);
  if (errno == ERANGE) return -2;
  if (end == text || *end || port < 1 || port > 65535) return -1;
  return port;
}
RETURNS(parse_port, TEXT_OF("01234567890123456789-x"))

double sum_numbers(const char *text) {
  double sum = 0;
  for (char *end;; text = end) {
    double value = strtod(text, &end);
    if (end == text) return sum;
    sum += value;
  }
}
RETURNS(sum_numbers, TEXT_OF("0123456789  ."))

int parse_switch(const char *text) {
  if (!strcasecmp(text, "yes") || !strcasecmp(text, "on") || !strcmp(text, "1")) return 1;
  if (!strcasecmp(text, "no") || !strcasecmp(text, "off") || !strcmp(text, "0")) return 0;
  return -1;
}
RETURNS(parse_switch, ONE_OF("YES", "on", "1", "No", "off", "0", "10", ""))

int parse_arguments(int argc, char **argv, int *jobs, const char **output) {
  int flags = 0;
  for (int i = 1; i < argc; i++) {
    if (strcmp(argv[i], "-v") == 0)
      flags |= 1;
    else if (strncmp(argv[i], "--jobs=", 7) == 0)
      *jobs = atoi(argv[i] + 7);
    else if (strcmp(argv[i], "-o") == 0 && i + 1 < argc)
      *output = argv[++i];
    else
      return -i;
  }
  return flags;
}
RETURNS(parse_arguments, IN(0, 5), ARRAY(char *, 5, ONE_OF("-v", "-o", "--jobs=12", "-vv")),
        INTS(1), BYTES(8))

bool has_suffix(const char *text, const char *suffix) {
  size_t length = strlen(text), suffix_length = strlen(suffix);
  return length >= suffix_length && memcmp(text + length - suffix_length, suffix, suffix_length) == 0;
}
RETURNS(has_suffix, TEXT_OF("ab"), ONE_OF("", "b", "ab", "abba"))

int count_occurrences(const char *text, const char *word) {
  int count = 0;
  for (; (text = strstr(text, word)); text += strlen(word)) count++;
  return count;
}
RETURNS(count_occurrences, TEXT_OF("ab"), ONE_OF("a", "ab", "bab"))

char *split_setting(char *line) {
  line[strcspn(line, "#\n")] = '\0';
  char *equals = strchr(line, '=');
  if (!equals) return NULL;
  *equals++ = '\0';
  return equals + strspn(equals, " \t");
}
RETURNS(split_setting, TEXT_OF("abcdef==  \t#"))

int path_depth(const char *path) {
  char copy[64], *rest;
  int depth = 0;
  strncpy(copy, path, sizeof copy - 1);
  copy[sizeof copy - 1] = '\0';
  for (char *part = strtok_r(copy, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
    if (strcmp(part, "..") == 0)
      depth--;
    else if (strcmp(part, ".") != 0)
      depth++;
  }
  return depth;
}
RETURNS(path_depth, TEXT_OF("a..//"))

void title_case(char *text) {
  bool is_start = true;
  for (; *text; text++) {
    unsigned char c = *text;
    *text = is_start ? toupper(c) : tolower(c);
    is_start = !isalnum(c);
  }
}
CHECK(title_case, f(TEXT))

int password_strength(const char *password) {
  int kinds = 0;
  for (const unsigned char *at = (const unsigned char *)password; *at; at++)
    kinds |= isdigit(*at) ? 1 : isupper(*at) ? 2 : islower(*at) ? 4 : ispunct(*at) ? 8 : 0;
  return strlen(password) < 8 ? 0 : kinds;
}
RETURNS(password_strength, TEXT)

size_t erase_range(char *data, size_t size, size_t start, size_t count) {
  assert(start <= size);
  if (count > size - start) count = size - start;
  memmove(data + start, data + start + count, size - start - count);
  memset(data + size - count, 0, count);
  return size - count;
}
RETURNS(erase_range, BYTES(n), n, IN(0, n), IN(0, 9))

int image_kind(const void *data, size_t size) {
  if (size >= 8 && memcmp(data, "\x89PNG\r\n\x1a\n", 8) == 0) return 1;
  if (size >= 6 && memcmp(data, "GIF89a", 6) == 0) return 2;
  return memchr(data, 0, size) ? 3 : 0;
}
RETURNS(image_kind, ONE_OF("\x89PNG\r\n\x1a\n", "GIF89a", "GIF87a", "\x89PNG\n"), IN(4, 9))

size_t make_greeting(char *out, const char *name) {
  char line[80] = "Good morning, ";
  strncat(line, *name ? name : "stranger", 20);
  strcat(line, "!");
  strcpy(out, line);
  return strlen(line);
}
RETURNS(make_greeting, BYTES(80), TEXT)
