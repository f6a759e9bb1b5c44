// Parsers and encoders.
#include <stdbool.h>

#include "check.h"

long parse_decimal(const char *text) {
  unsigned long value = 0;
  while (*text == ' ') text++;
  bool is_negative = *text == '-';
  if (*text == '-' || *text == '+') text++;
  while (*text >= '0' && *text <= '9') value = value * 10 + (*text++ - '0');
  return is_negative ? -value : value;
}
RETURNS(parse_decimal, TEXT_OF(" -+0123456789"))

static int hex_digit(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  if (c >= 'a' && c <= 'f') return c - 'a' + 10;
  if (c >= 'A' && c <= 'F') return c - 'A' + 10;
  return -1;
}

bool parse_hex(const char *text, uint32_t *result) {
  uint32_t value = 0;
  if (text[0] == '0' && (text[1] == 'x' || text[1] == 'X')) text += 2;
  if (!*text) return false;
  for (; *text; text++) {
    int digit = hex_digit(*text);
    if (digit < 0 || value >> 28) return false;
    value = value << 4 | digit;
  }
  *result = value;
  return true;
}
CHECK(parse_hex, SEE(f(TEXT_OF("09afAFg"), BYTES(4)));
      SEE(f(ONE_OF("0x", "0X1f", "0xC0ffee", "0"), BYTES(4))))

int url_decode(char *out, const char *text) {
  int length = 0;
  while (*text) {
    if (*text == '%') {
      int high = hex_digit(text[1]);
      int low = high < 0 ? -1 : hex_digit(text[2]);
      if (low < 0) return -1;
      out[length++] = high * 16 + low;
      text += 3;
    } else {
      out[length++] = *text == '+' ? ' ' : *text;
      text++;
    }
  }
  return length;
}
RETURNS(url_decode, BYTES(48), TEXT_OF("%+0123456789abcdefABCDEFx"))

char *format_integer(char *out, int value, int base) {
  char digits[33];
  int count = 0;
  unsigned left = value < 0 ? -(unsigned)value : (unsigned)value;
  do {
    int digit = left % base;
    digits[count++] = digit < 10 ? '0' + digit : 'a' + digit - 10;
    left /= base;
  } while (left);
  char *at = out;
  if (value < 0) *at++ = '-';
  while (count) *at++ = digits[--count];
  *at = '\0';
  return out;
}
RETURNS(format_integer, BYTES(40), ANY, IN(2, 36))

double parse_real(const char *text) {
  double value = 0, scale = 1;
  for (; *text >= '0' && *text <= '9'; text++) value = value * 10 + (*text - '0');
  if (*text == '.')
    for (text++; *text >= '0' && *text <= '9'; text++) {
      scale /= 10;
      value += (*text - '0') * scale;
    }
  return value;
}
RETURNS(parse_real, TEXT_OF("0123456789..x"))

bool parse_dotted_quad(const char *text, uint8_t *parts) {
  for (int i = 0; i < 4; i++) {
    int value = 0, digits = 0;
    while (*text >= '0' && *text <= '9') {
      value = value * 10 + *text++ - '0';
      if (++digits > 3 || value > 255) return false;
    }
    if (digits == 0 || *text != (i == 3 ? '\0' : '.')) return false;
    parts[i] = value;
    text++;
  }
  return true;
}
RETURNS(parse_dotted_quad, ONE_OF("192.0.2.255", "1.2.3", "1.256.3.4", "0001.2.3.4", "1..2", "1.2.3.4x"),
        BYTES(4))

int compare_versions(const char *a, const char *b) {
  while (*a || *b) {
    unsigned left = 0, right = 0;
    while (*a && *a != '.') left = left * 10 + (*a++ - '0');
    while (*b && *b != '.') right = right * 10 + (*b++ - '0');
    if (left != right) return left < right ? -1 : 1;
    if (*a) a++;
    if (*b) b++;
  }
  return 0;
}
RETURNS(compare_versions, ONE_OF("1", "1.0", "1.2.10", "1.10", ""), ONE_OF("1.0.0", "1.2.9", "1.10", "2"))

int write_varint(uint8_t *out, uint64_t value) {
  int length = 0;
  while (value >= 0x80) {
    out[length++] = value | 0x80;
    value >>= 7;
  }
  out[length++] = value;
  return length;
}
RETURNS(write_varint, BYTES(10), ANY)

int read_varint(const uint8_t *data, size_t size, uint64_t *value) {
  *value = 0;
  for (size_t i = 0; i < size && i < 10; i++) {
    *value |= (uint64_t)(data[i] & 0x7f) << (7 * i);
    if (!(data[i] & 0x80)) return i + 1;
  }
  return -1;
}
RETURNS(read_varint, ARRAY(uint8_t, n, IN(100, 255)), n, BYTES(8))

int encode_utf8(uint8_t *out, uint32_t point) {
  if (point < 0x80) {
    out[0] = point;
    return 1;
  }
  if (point < 0x800) {
    out[0] = 0xc0 | point >> 6;
    out[1] = 0x80 | (point & 0x3f);
    return 2;
  }
  if (point < 0x10000) {
    out[0] = 0xe0 | point >> 12;
    out[1] = 0x80 | (point >> 6 & 0x3f);
    out[2] = 0x80 | (point & 0x3f);
    return 3;
  }
  if (point > 0x10ffff) return 0;
  out[0] = 0xf0 | point >> 18;
  out[1] = 0x80 | (point >> 12 & 0x3f);
  out[2] = 0x80 | (point >> 6 & 0x3f);
  out[3] = 0x80 | (point & 0x3f);
  return 4;
}
RETURNS(encode_utf8, BYTES(4), IN(0, 0x1fffff) >> IN(0, 16))

int32_t decode_utf8(const uint8_t **cursor) {
  const uint8_t *at = *cursor;
  int32_t point = *at++;
  int more = point >= 0xf0 ? 3 : point >= 0xe0 ? 2 : point >= 0xc0 ? 1 : 0;
  if (more) point &= 0x3f >> more;
  while (more--) {
    if ((*at & 0xc0) != 0x80) return -1;
    point = point << 6 | (*at++ & 0x3f);
  }
  *cursor = at;
  return point;
}
RETURNS(decode_utf8, ARRAY(const uint8_t *, 1, TEXT_OF("a\x80\x9f\xbf\x82\xc3\xe2\xf0")))

size_t run_length_encode(uint8_t *out, const uint8_t *data, size_t size) {
  size_t written = 0;
  for (size_t i = 0; i < size;) {
    size_t run = 1;
    while (i + run < size && run < 9 && data[i + run] == data[i]) run++;
    out[written++] = run;
    out[written++] = data[i];
    i += run;
  }
  return written;
}
RETURNS(run_length_encode, BYTES(2 * n), ARRAY(uint8_t, n, (IN(0, 7) == 1)), n)

long run_length_decode(uint8_t *out, size_t capacity, const uint8_t *data, size_t size) {
  size_t written = 0;
  for (size_t i = 0; i + 1 < size; i += 2) {
    if (data[i] > capacity - written) return -1;
    for (int j = 0; j < data[i]; j++) out[written++] = data[i + 1];
  }
  return written;
}
RETURNS(run_length_decode, BYTES(200), 200, ARRAY(uint8_t, n, IN(0, 40)), n)

uint64_t read_big_endian(const uint8_t *data) {
  uint64_t value = 0;
  for (int i = 0; i < 8; i++) value = value << 8 | data[i];
  return value;
}
RETURNS(read_big_endian, BYTES(8))

uint8_t *write_record_header(uint8_t *out, uint16_t type, uint32_t length) {
  *out++ = type >> 8;
  *out++ = type;
  *out++ = length;
  *out++ = length >> 8;
  *out++ = length >> 16;
  *out++ = length >> 24;
  return out;
}
CHECK(write_record_header, SEE((void *)f(BYTES(6), ANY, ANY)))

int find_option(const uint8_t *options, int size, uint8_t wanted) {
  int at = 0;
  while (at < size) {
    uint8_t kind = options[at];
    if (kind == 0) {
      at++;
      continue;
    }
    if (at + 1 >= size || at + 2 + options[at + 1] > size) return -2;
    if (kind == wanted) return at + 2;
    at += 2 + options[at + 1];
  }
  return -1;
}
RETURNS(find_option, ARRAY(uint8_t, n, IN(0, 4)), n, IN(1, 5))

bool brackets_balance(const char *text) {
  char open[16];
  int depth = 0;
  for (; *text; text++) {
    if (*text == '(' || *text == '[') {
      if (depth == sizeof open) return false;
      open[depth++] = *text;
    } else if (*text == ')' || *text == ']') {
      if (depth == 0 || open[--depth] != (*text == ')' ? '(' : '[')) return false;
    }
  }
  return depth == 0;
}
CHECK(brackets_balance, SEE(f(TEXT_OF("(([)]x"))); SEE(f(TEXT_OF("(["))); SEE(f(ONE_OF("([x])[]", "([)]"))))

bool luhn_is_valid(const char *digits, int length) {
  int sum = 0;
  for (int i = 0; i < length; i++) {
    int digit = digits[length - 1 - i] - '0';
    if (i % 2) digit *= 2;
    sum += digit > 9 ? digit - 9 : digit;
  }
  return length > 0 && sum % 10 == 0;
}
RETURNS(luhn_is_valid, ARRAY(char, n, IN('0', '9')), n)

int count_csv_fields(const char *line) {
  int fields = 1;
  bool is_quoted = false;
  for (; *line && (is_quoted || *line != '\n'); line++) {
    if (*line == '"')
      is_quoted = !is_quoted;
    else if (*line == ',' && !is_quoted)
      fields++;
  }
  return is_quoted ? -1 : fields;
}
RETURNS(count_csv_fields, TEXT_OF("abcd,,,\"\n"))

uint32_t read_bits(const uint8_t *data, size_t *position, int count) {
  uint32_t value = 0;
  while (count-- > 0) {
    value = value << 1 | (data[*position / 8] >> (7 - *position % 8) & 1);
    ++*position;
  }
  return value;
}
RETURNS(read_bits, BYTES(16), ARRAY(size_t, 1, n), IN(0, 32))
