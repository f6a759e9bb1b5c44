// The short rules and conversions that most programs are made of.
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "check.h"

const char *mass_category(float kilograms, unsigned char centimetres) {
  float metres = centimetres / 100.0f, index = kilograms / (metres * metres);
  if (index < 18.5f) return "under";
  if (index < 25) return "normal";
  return index < 30 ? "over" : "obese";
}
RETURNS(mass_category, IN(40, 120), IN(140, 210))

int parking_fee(unsigned short arrived, unsigned short left, bool weekend) {
  int minutes = (left - arrived + 1440) % 1440;
  if (minutes <= 15) return 0;
  int fee = 250 + (minutes - 1) / 30 * (weekend ? 60 : 110);
  return fee > 1800 ? 1800 : fee;
}
RETURNS(parking_fee, IN(0, 1439), IN(0, 1439), IN(0, 1))

double weekly_pay(double hours, int cents_per_hour) {
  double paid = hours <= 40 ? hours : hours <= 50 ? 40 + (hours - 40) * 1.5 : 55 + (hours - 50) * 2;
  return floor(paid * cents_per_hour + 0.5) / 100;
}
RETURNS(weekly_pay, IN(0, 280) / 4.0, IN(900, 9000))

void make_change(unsigned cents, uint8_t *quarters, uint8_t *dimes, uint8_t *nickels, uint8_t *pennies) {
  *quarters = cents / 25;
  cents %= 25;
  *dimes = cents / 10;
  cents %= 10;
  *nickels = cents / 5;
  *pennies = cents % 5;
}
CHECK(make_change, f(IN(0, 5000), BYTES(1), BYTES(1), BYTES(1), BYTES(1)))

void share_cost(long long total, const unsigned *weights, int people, long long *shares) {
  long long sum = 0, given = 0;
  for (int i = 0; i < people; i++) sum += weights[i];
  if (!sum) return;
  for (int i = 0; i < people; i++) given += shares[i] = total * weights[i] / sum;
  for (int i = 0; given < total; i++, given++) shares[i]++;
}
CHECK(share_cost, f(IN(0, 10000000000), (void *)DIGITS(n), n, BYTES(8 * n)))

long column_number(const char *letters) {
  long number = 0;
  for (; *letters >= 'A' && *letters <= 'Z'; letters++) {
    if (number > (LONG_MAX - 26) / 26) return -1;
    number = number * 26 + (*letters - 'A' + 1);
  }
  return number;
}
RETURNS(column_number, TEXT_OF("ABCMXYZABCMXYZ1"))

int working_days(int weekday, int days, uint64_t holidays) {
  int count = 0;
  for (int day = 0; day < days; day++, holidays >>= 1)
    if ((weekday + day) % 7 < 5 && !(holidays & 1)) count++;
  return count;
}
RETURNS(working_days, IN(0, 6), n, ANY)

bool thermostat(bool heating, int16_t tenths, int16_t target, uint8_t band) {
  if (tenths == INT16_MIN) return false;
  return heating ? tenths < target + band : tenths <= target - band;
}
RETURNS(thermostat, IN(0, 1), ANY, ANY, ANY)

float steer(float state[2], float error, float seconds, float limit) {
  float integral = state[0] + error * seconds;
  float output = 1.2f * error + 0.4f * integral + 0.05f * (error - state[1]) / seconds;
  state[1] = error;
  if (output > limit) return limit;
  if (output < -limit) return -limit;
  state[0] = integral;
  return output;
}
RETURNS(steer, FLOATS(2), REAL, IN(1, 100) / 100.0f, IN(1, 2000))

size_t resolve_index(ptrdiff_t index, size_t length) {
  if (index >= 0) return (size_t)index < length ? (size_t)index : length;
  size_t back = -(size_t)index;
  return back > length ? 0 : length - back;
}
RETURNS(resolve_index, ANY, ANY)

int scroll_to_show(int top, int cursor, int height, int lines) {
  int margin = height / 4;
  if (cursor < top + margin) top = cursor - margin;
  if (cursor >= top + height - margin) top = cursor - height + margin + 1;
  if (top > lines - height) top = lines - height;
  return top < 0 ? 0 : top;
}
RETURNS(scroll_to_show, IN(0, 100), IN(0, 100), IN(1, 40), IN(0, 150))

bool may_access(unsigned short mode, uint32_t owner, uint32_t group, uint32_t user, const uint32_t *groups,
                int count, int wanted) {
  if (user == 0) return !(wanted & 1) || (mode & 0111);
  int shift = user == owner ? 6 : 0;
  for (int i = 0; !shift && i < count; i++)
    if (groups[i] == group) shift = 3;
  return (mode >> shift & wanted) == wanted;
}
RETURNS(may_access, IN(0, 0777), IN(0, 3), IN(0, 9), IN(0, 3), (void *)DIGITS(5), n % 6, IN(1, 7))

double tick_step(double span, int ticks) {
  double raw = fabs(span) / ticks;
  if (raw == 0) return 1;
  double unit = pow(10, floor(log10(raw))), leading = raw / unit;
  return unit * (leading < 1.5 ? 1 : leading < 3 ? 2 : leading < 7 ? 5 : 10);
}
RETURNS(tick_step, REAL, IN(1, 12))

void feet_and_inches(double metres, long *feet, float *inches) {
  double whole;
  *inches = modf(metres / 0.3048, &whole) * 12;
  *feet = (long)whole;
}
CHECK(feet_and_inches, f(REAL, BYTES(8), FLOATS(1)))

signed char signal_bars(signed char strength, signed char noise) {
  signed char margin = (strength - noise) / 2;
  if (strength < -100 || margin <= 0) return 0;
  return margin >= 20 ? 5 : 1 + margin / 5;
}
RETURNS(signal_bars, IN(-110, -30), IN(-100, -60))

void order_three(long long *a, long long *b, long long *c) {
  long long held;
  if (*a > *b) held = *a, *a = *b, *b = held;
  if (*b > *c) held = *b, *b = *c, *c = held;
  if (*a > *b) held = *a, *a = *b, *b = held;
}
CHECK(order_three, long long *v = ARRAY(long long, 3, ANY); f(v, v + 1, v + 2))

int hex_grid_steps(int q1, int r1, int q2, int r2) {
  int dq = q1 - q2, dr = r1 - r2;
  return (abs(dq) + abs(dr) + abs(dq + dr)) / 2;
}
RETURNS(hex_grid_steps, INT, INT, INT, INT)

uint16_t timer_divisor(uint32_t clock, uint32_t rate, int8_t *error_percent) {
  uint32_t divisor = (clock + rate * 8) / (rate * 16);
  if (divisor == 0 || divisor > UINT16_MAX) return 0;
  *error_percent = ((int64_t)(clock / (16 * divisor)) - rate) * 100 / rate;
  return divisor;
}
RETURNS(timer_divisor, IN(1000, 48000000), IN(30, 1000000), BYTES(1))

double compound(double principal, double rate, unsigned periods) {
  long double amount = principal;
  while (periods--) amount += amount * rate / 1200;
  return (double)amount;
}
RETURNS(compound, REAL, IN(0, 80) / 8.0, n)

int award_seat(const uint32_t *votes, uint8_t *seats, int parties) {
  int best = 0;
  for (int i = 1; i < parties; i++)
    if ((uint64_t)votes[i] * (seats[best] + 1) > (uint64_t)votes[best] * (seats[i] + 1)) best = i;
  seats[best]++;
  return best;
}
RETURNS(award_seat, BYTES(4 * n + 4), BYTES(n + 1), n + 1)
