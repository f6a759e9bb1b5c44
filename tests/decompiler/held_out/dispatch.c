// Switches, state machines and constant tables.
#include <stdbool.h>
#include <string.h>

#include "check.h"

const char *ordinal_suffix(unsigned number) {
  if (number % 100 - 11 < 3) return "th";
  switch (number % 10) {
    case 1: return "st";
    case 2: return "nd";
    case 3: return "rd";
    default: return "th";
  }
}
RETURNS(ordinal_suffix, ANY)

int precedence(char symbol, bool *right_to_left) {
  *right_to_left = false;
  switch (symbol) {
    case '=': *right_to_left = true; return 1;
    case '|': return 2;
    case '&': return 3;
    case '<':
    case '>': return 4;
    case '+':
    case '-': return 5;
    case '*':
    case '/':
    case '%': return 6;
    case '^': *right_to_left = true; return 7;
  }
  return 0;
}
RETURNS(precedence, IN(32, 126), BYTES(1))

int transcribe(char *strand) {
  for (int i = 0;; i++) {
    switch (strand[i]) {
      case 0: return i;
      case 'G': strand[i] = 'C'; break;
      case 'C': strand[i] = 'G'; break;
      case 'T': strand[i] = 'A'; break;
      case 'A': strand[i] = 'U'; break;
      default: return -i - 1;
    }
  }
}
RETURNS(transcribe, TEXT_OF("ACGTACGTACGTACGTN"))

int blackjack_value(const char *hand) {
  int total = 0, aces = 0;
  for (; *hand; hand++) {
    switch (*hand) {
      case 'A': aces++, total++;  // fall through
      case 'K':
      case 'Q':
      case 'J':
      case 'T': total += 10; break;
      default: total += *hand - '0';
    }
  }
  while (total > 21 && aces--) total -= 10;
  return total;
}
RETURNS(blackjack_value, TEXT_OF("AAKQJT259"))

enum link { CLOSED, LISTENING, OPENING, OPEN, CLOSING, LINGERING };

enum link next_link_state(enum link state, unsigned flags) {
  if (flags & 8) return CLOSED;
  switch (state) {
    case CLOSED: return flags ? CLOSED : LISTENING;
    case LISTENING: return flags & 1 ? OPENING : state;
    case OPENING: return (flags & 3) == 2 ? OPEN : state;
    case OPEN: return flags & 4 ? CLOSING : state;
    case CLOSING: return flags & 2 ? LINGERING : state;
    default: return CLOSED;
  }
}
RETURNS(next_link_state, IN(0, 5), IN(0, 9))

uint32_t execute_alu(uint32_t *registers, uint16_t word) {
  uint32_t *target = &registers[word >> 4 & 7], source = registers[word >> 7 & 7];
  switch (word & 15) {
    case 0: *target = source; break;
    case 1: *target += source; break;
    case 2: *target -= source; break;
    case 3: *target &= ~source; break;
    case 4: *target <<= source & 31; break;
    case 5: *target = (int32_t)*target >> (source & 31); break;
    case 6: *target = (int32_t)*target < (int32_t)source; break;
    case 7: *target = source ? *target % source : 0; break;
    case 9: *target = (int8_t)(word >> 8); break;
    case 10: *target = (int16_t)source; break;
    case 12: *target = (uint64_t)*target * source >> 32; break;
    default: return 0xdeadbeef;
  }
  return *target;
}
RETURNS(execute_alu, BYTES(32), IN(0, 65535))

bool evaluate_postfix(const char *program, double *result) {
  double stack[16];
  int top = 0;
  for (; *program; program++) {
    if (*program >= '0' && *program <= '9') {
      if (top == 16) return false;
      stack[top++] = *program - '0';
      continue;
    }
    if (top < 2) return false;
    double right = stack[--top];
    switch (*program) {
      case '+': stack[top - 1] += right; break;
      case '-': stack[top - 1] -= right; break;
      case '*': stack[top - 1] *= right; break;
      case '/':
        if (right == 0) return false;
        stack[top - 1] /= right;
        break;
      default: return false;
    }
  }
  if (top == 1) *result = stack[0];
  return top == 1;
}
RETURNS(evaluate_postfix, ONE_OF("12+", "93/7*", "50/", "1+", "123*-8/", "12", "34x"), DOUBLES(1))

void soundex(const char *name, char code[5]) {
  static const char digits[] = "01230120022455012623010202";
  int length = 0;
  for (char last = 0; *name && length < 4; name++) {
    unsigned letter = (*name | 32) - 'a';
    if (letter >= 26) continue;
    if (length == 0)
      code[length++] = 'A' + letter;
    else if (digits[letter] != '0' && digits[letter] != last)
      code[length++] = digits[letter];
    last = digits[letter];
  }
  while (length < 4) code[length++] = '0';
  code[4] = 0;
}
CHECK(soundex, f(TEXT, BYTES(5)))

size_t morse_digits(unsigned number, char *out) {
  static const char codes[10][6] = {"-----", ".----", "..---", "...--", "....-",
                                    ".....", "-....", "--...", "---..", "----."};
  *out = 0;
  for (unsigned place = 100; place; place /= 10) {
    strcat(out, codes[number / place % 10]);
    if (place > 1) strcat(out, " ");
  }
  return strlen(out);
}
RETURNS(morse_digits, ANY, BYTES(24))

long resistance(const char *first, const char *second, const char *scale) {
  static const char *const colours[] = {"black", "brown", "red", "orange", "yellow", "green", "blue"};
  const char *bands[] = {first, second, scale};
  int values[3];
  for (int b = 0; b < 3; b++) {
    for (values[b] = 0; strcmp(colours[values[b]], bands[b]);)
      if (++values[b] == 7) return -1;
  }
  long ohms = values[0] * 10 + values[1];
  while (values[2]--) ohms *= 10;
  return ohms;
}
RETURNS(resistance, ONE_OF("red", "blue"), ONE_OF("black", "green", "pink"), ONE_OF("brown", "yellow"))

uint32_t seven_segments(int value) {
  static const uint8_t glyphs[] = {0x3f, 0x06, 0x5b, 0x4f, 0x66, 0x6d, 0x7d, 0x07, 0x7f, 0x6f};
  uint32_t display = value < 0 ? 0x40000000 : 0;
  if (value < 0) value = -value;
  for (int shift = 0; shift < 24 && (value || !shift); shift += 8, value /= 10)
    display |= (uint32_t)glyphs[value % 10] << shift;
  return display;
}
RETURNS(seven_segments, INT)

int battery_percent(uint16_t millivolts) {
  static const struct {
    uint16_t millivolts;
    uint8_t percent;
  } curve[] = {{3300, 0}, {3600, 10}, {3700, 35}, {3850, 65}, {4000, 85}, {4200, 100}};
  if (millivolts <= curve[0].millivolts) return 0;
  for (size_t i = 1; i < sizeof curve / sizeof *curve; i++)
    if (millivolts < curve[i].millivolts)
      return curve[i - 1].percent + (millivolts - curve[i - 1].millivolts) *
                                        (curve[i].percent - curve[i - 1].percent) /
                                        (curve[i].millivolts - curve[i - 1].millivolts);
  return 100;
}
RETURNS(battery_percent, IN(3200, 4300))

double planet_years(int planet, int64_t seconds) {
  const double periods[] = {0.2408, 0.6152, 1, 1.8808, 11.8626, 29.4475, 84.0168, 164.7913};
  if (planet < 1 || planet > 8) return -1;
  return seconds / 31557600.0 / periods[planet - 1];
}
RETURNS(planet_years, IN(0, 9), ANY)

int turn_encoder(uint8_t *state, bool a, bool b) {
  static const int8_t steps[16] = {0, -1, 1, 0, 1, 0, 0, -1, -1, 0, 0, 1, 0, 1, -1, 0};
  *state = (*state << 2 | a << 1 | b) & 15;
  return steps[*state];
}
RETURNS(turn_encoder, BYTES(1), IN(0, 1), IN(0, 1))

int baud_code(long rate) {
  switch (rate) {
    case 300: return 7;
    case 1200: return 9;
    case 9600: return 13;
    case 19200: return 14;
    case 38400: return 15;
    case 57600: return 4097;
    case 115200: return 4098;
    default: return -22;
  }
}
CHECK(baud_code, SEE(f(300 << n % 8)); SEE(f(57600 * IN(0, 3))); SEE(f(ANY)))

int display_width(uint32_t code) {
  static const uint32_t wide[][2] = {{0x1100, 0x115f}, {0x2e80, 0xa4cf},   {0xac00, 0xd7a3},
                                     {0xf900, 0xfaff}, {0x1f300, 0x1f64f}, {0x20000, 0x3fffd}};
  if (code < 32 || (code >= 0x300 && code < 0x370)) return 0;
  for (int low = 0, high = 5; low <= high;) {
    int middle = (low + high) / 2;
    if (code > wide[middle][1])
      low = middle + 1;
    else if (code < wide[middle][0])
      high = middle - 1;
    else
      return 2;
  }
  return 1;
}
CHECK(display_width, SEE(f(IN(0, 0x22000))); SEE(f(IN(0, 1000))))

uint32_t mix_tail(const uint8_t *tail, size_t size, uint32_t hash) {
  uint32_t word = 0;
  switch (size & 3) {
    case 3: word ^= tail[2] << 16;  // fall through
    case 2: word ^= tail[1] << 8;   // fall through
    case 1:
      word = (word ^ tail[0]) * 0xcc9e2d51;
      hash ^= (word << 15 | word >> 17) * 0x1b873593;
  }
  return hash ^ size;
}
RETURNS(mix_tail, BYTES(3), n, ANY)

float ease(int curve, float t) {
  switch (curve) {
    case 1: return t * t;
    case 2: return t * (2 - t);
    case 3: return t < 0.5f ? 2 * t * t : -1 + (4 - 2 * t) * t;
    case 4: t -= 1; return t * t * t + 1;
    case 5: return t * t * (2.70158f * t - 1.70158f);
    default: return t;
  }
}
RETURNS(ease, IN(0, 6), n / 50.0f)

static struct {
  int keys[4];
  unsigned used, misses;
} recent;

unsigned touch_recent(int key) {
  unsigned at = 0;
  while (at < recent.used && recent.keys[at] != key) at++;
  if (at == recent.used) {
    recent.misses++;
    if (recent.used < 4)
      recent.used++;
    else
      at--;
  }
  for (; at; at--) recent.keys[at] = recent.keys[at - 1];
  recent.keys[0] = key;
  return recent.misses;
}
RETURNS(touch_recent, IN(0, 7))

uint64_t dice_state = 42;

int roll_dice(int count, unsigned sides) {
  int total = 0;
  while (count-- > 0) {
    dice_state = dice_state * 6364136223846793005u + 1442695040888963407u;
    total += (dice_state >> 33) % sides + 1;
  }
  return total;
}
CHECK(roll_dice, SEE(f(n % 5, IN(1, 20))); SEE(GLOBAL(dice_state)))
