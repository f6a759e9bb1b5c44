// Switches, dense and sparse, and recursion.
#include <stdbool.h>

#include "check.h"

long calculate(char operator, long a, long b) {
  switch (operator) {
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '/': return b ? a / b : 0;
    case '%': return b ? a % b : 0;
    case '&': return a & b;
    default: return -1;
  }
}
RETURNS(calculate, IN('$', '0'), INT, IN(-9, 9))

const char *status_text(int status) {
  switch (status) {
    case 200: return "OK";
    case 204: return "No Content";
    case 301: return "Moved Permanently";
    case 400: return "Bad Request";
    case 403: return "Forbidden";
    case 404: return "Not Found";
    case 500: return "Internal Server Error";
    default: return NULL;
  }
}
RETURNS(status_text, 100 * IN(2, 5) + IN(0, 4))

const char *level_name(int level) {
  switch (level) {
    case 0: return "trace";
    case 1: return "debug";
    case 2: return "info";
    case 3: return "warning";
    case 4: return "error";
    case 5: return "fatal";
  }
  return "?";
}
RETURNS(level_name, IN(-1, 7))

int type_size(unsigned char type) {
  switch (type) {
    case 1: case 2: case 6: case 7: return 1;
    case 3: case 8: return 2;
    case 4: case 9: case 11: return 4;
    case 5: case 10: case 12: return 8;
    default: return 0;
  }
}
RETURNS(type_size, IN(-1, 14))

int count_vowels(const char *text) {
  int vowels = 0;
  for (; *text; text++) switch (*text) {
      case 'a': case 'e': case 'i': case 'o': case 'u': vowels++;
    }
  return vowels;
}
RETURNS(count_vowels, TEXT)

void escape_text(char *out, const char *text) {
  for (; *text; text++) {
    char escaped;
    switch (*text) {
      case '\n': escaped = 'n'; break;
      case '\t': escaped = 't'; break;
      case '\r': escaped = 'r'; break;
      case '"':
      case '\\': escaped = *text; break;
      default: *out++ = *text; continue;
    }
    *out++ = '\\';
    *out++ = escaped;
  }
  *out = '\0';
}
CHECK(escape_text, f(BYTES(96), TEXT_OF("ab\n\t\r\v\"\\\xe9")))

uint64_t to_bytes(uint64_t amount, char unit) {
  switch (unit) {
    case 'T': amount *= 1024;  // falls through
    case 'G': amount *= 1024;  // falls through
    case 'M': amount *= 1024;  // falls through
    case 'K': amount *= 1024;  // falls through
    case 'B': break;
    default: amount = 0;
  }
  return amount;
}
RETURNS(to_bytes, ANY, "TGMKBAHk"[n % 8])

unsigned run_machine(const uint8_t *code, int size, unsigned accumulator) {
  unsigned saved = 0;
  for (int at = 0; at < size; at++) {
    switch (code[at]) {
      case 0: accumulator++; break;
      case 1: accumulator -= saved; break;
      case 2: accumulator <<= 1; break;
      case 3: saved = accumulator; break;
      case 4: accumulator ^= saved >> 3; break;
      case 5:
        if (accumulator & 1) at++;
        break;
      case 6:
        if (++at < size) accumulator *= code[at];
        break;
      case 8: return ~accumulator;
    }
  }
  return accumulator;
}
RETURNS(run_machine, ARRAY(uint8_t, n, IN(0, 9)), n, ANY)

int strip_comments(char *out, const char *code) {
  enum { CODE, SLASH, COMMENT, STAR } state = CODE;
  int length = 0;
  for (; *code; code++) {
    switch (state) {
      case CODE:
        if (*code == '/')
          state = SLASH;
        else
          out[length++] = *code;
        break;
      case SLASH:
        state = *code == '*' ? COMMENT : CODE;
        if (state == CODE) {
          out[length++] = '/';
          out[length++] = *code;
        }
        break;
      case COMMENT:
        if (*code == '*') state = STAR;
        break;
      case STAR: state = *code == '/' ? CODE : *code == '*' ? STAR : COMMENT; break;
    }
  }
  return length;
}
RETURNS(strip_comments, BYTES(48), TEXT_OF("/*a"))

double convert_length(int unit, double value) {
  switch (unit) {
    case -2: return value / 100;
    case -1: return value / 10;
    case 0: return value;
    case 1: return value * 0.3048;
    case 2: return value * 1609.344;
    case 3: return value * value;
    default: return 0;
  }
}
RETURNS(convert_length, IN(-3, 4), REAL)

int file_kind(uint32_t magic, int version) {
  switch (magic) {
    case 0x464c457f: return 1;
    case 0xfeedfacf: return 2;
    case 0x04034b50: return 3;
    case 0xcafebabe:
      switch (version) {
        case 1 ... 20: return 4;
        case 45 ... 70: return 5;
      }
  }
  return 0;
}
RETURNS(file_kind, (uint32_t[]){0x464c457f, 0xfeedfacf, 0x04034b50, 0xcafebabe, ANY}[IN(0, 4)], IN(0, 75))

char grade(int score, bool is_late) {
  if (is_late) score -= 10;
  if (score >= 90) return 'A';
  else if (score >= 80) return 'B';
  else if (score >= 65) return 'C';
  else if (score >= 50 && !is_late) return 'D';
  return 'F';
}
RETURNS(grade, IN(40, 105), IN(0, 1))

uint64_t factorial(unsigned number) {
  return number < 2 ? 1 : number * factorial(number - 1);
}
RETURNS(factorial, n)

int fibonacci(int index) {
  if (index < 2) return index;
  return fibonacci(index - 1) + fibonacci(index - 2);
}
RETURNS(fibonacci, IN(-1, 12))

unsigned ackermann(unsigned m, unsigned n) {
  if (m == 0) return n + 1;
  if (n == 0) return ackermann(m - 1, 1);
  return ackermann(m - 1, ackermann(m, n - 1));
}
RETURNS(ackermann, IN(0, 2), IN(0, 5))

char *hanoi(char *moves, int discs, char from, char to, char spare) {
  if (discs == 0) return moves;
  moves = hanoi(moves, discs - 1, from, spare, to);
  *moves++ = from;
  *moves++ = to;
  return hanoi(moves, discs - 1, spare, to, from);
}
CHECK(hanoi, SEE((void *)f(BYTES(64), IN(0, 5), 'a', 'b', ANY)))

int count_queens(unsigned all, unsigned columns, unsigned left, unsigned right) {
  if (columns == all) return 1;
  int ways = 0;
  for (unsigned open = all & ~(columns | left | right); open; open &= open - 1) {
    unsigned bit = open & -open;
    ways += count_queens(all, columns | bit, (left | bit) << 1, (right | bit) >> 1);
  }
  return ways;
}
RETURNS(count_queens, (1 << IN(0, 6)) - 1, 0, IN(0, 1), 0)

bool subset_reaches(const int *values, int count, int target) {
  if (target == 0) return true;
  if (count == 0 || target < 0) return false;
  return subset_reaches(values + 1, count - 1, target - *values) ||
         subset_reaches(values + 1, count - 1, target);
}
RETURNS(subset_reaches, DIGITS(7), IN(0, 7), IN(0, 30))

int flood_fill(uint8_t grid[6][6], int x, int y) {
  if (x < 0 || y < 0 || x >= 6 || y >= 6 || grid[y][x]) return 0;
  grid[y][x] = 9;
  int filled = 1 + flood_fill(grid, x + 1, y);
  filled += flood_fill(grid, x - 1, y);
  filled += flood_fill(grid, x, y + 1);
  return filled + flood_fill(grid, x, y - 1);
}
RETURNS(flood_fill, (void *)ARRAY(uint8_t, 36, (IN(0, 2) == 0)), IN(0, 5), IN(0, 5))

unsigned evaluate_sum(const char **cursor);

static unsigned evaluate_term(const char **cursor) {
  if (**cursor != '(') return *(*cursor)++ - '0';
  ++*cursor;
  unsigned value = evaluate_sum(cursor);
  ++*cursor;
  return value;
}

unsigned evaluate_sum(const char **cursor) {
  unsigned value = evaluate_term(cursor);
  while (**cursor == '+' || **cursor == '-') {
    char sign = *(*cursor)++;
    unsigned term = evaluate_term(cursor);
    value = sign == '+' ? value + term : value - term;
  }
  return value;
}
RETURNS(evaluate_sum, ARRAY(const char *, 1, ONE_OF("7", "1+2-9", "8-(3-1)", "((4+5)-(1-(2+6)))+3")))
