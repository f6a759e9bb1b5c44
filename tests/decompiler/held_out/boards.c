// Grids, games and small matrices.
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

struct square {
  int8_t file, rank;
};
struct hint {
  int exact, misplaced;
};

#define CELLS(count, low, high) (void *)ARRAY(uint8_t, count, IN(low, high))
#define SQUARE ((struct square){IN(0, 7), IN(0, 7)})

void fill_spiral(int size, int cells[size][size]) {
  int row = 0, column = -1, down = 0, across = 1, next = 1;
  for (int run = size; run > 0;) {
    for (int i = 0; i < run; i++) cells[row += down][column += across] = next++;
    if (across) run--;
    int old = down;
    down = across;
    across = -old;
  }
}
CHECK(fill_spiral, f(n % 7 + 1, BYTES(196)))

void magic_square(unsigned char *cells, int size) {
  memset(cells, 0, size * size);
  for (int value = 1, row = 0, column = size / 2; value <= size * size; value++) {
    cells[row * size + column] = value;
    int up = (row + size - 1) % size, right = (column + 1) % size;
    if (cells[up * size + right])
      row = (row + 1) % size;
    else
      row = up, column = right;
  }
}
CHECK(magic_square, f(BYTES(81), 2 * (n % 5) + 1))

void quarter_turn(short m[5][5]) {
  for (int ring = 0; ring < 2; ring++)
    for (int i = ring; i < 4 - ring; i++) {
      short held = m[ring][i];
      m[ring][i] = m[4 - i][ring];
      m[4 - i][ring] = m[4 - ring][4 - i];
      m[4 - ring][4 - i] = m[i][4 - ring];
      m[i][4 - ring] = held;
    }
}
CHECK(quarter_turn, f(BYTES(50)))

unsigned sudoku_candidates(const uint8_t grid[9][9], int row, int column) {
  unsigned used = 0;
  for (int i = 0; i < 9; i++) {
    used |= 1u << grid[row][i] | 1u << grid[i][column];
    used |= 1u << grid[row / 3 * 3 + i / 3][column / 3 * 3 + i % 3];
  }
  return ~used & 0x3fe;
}
RETURNS(sudoku_candidates, CELLS(81, 0, 9), IN(0, 8), IN(0, 8))

void mark_mines(char **rows, int height) {
  for (int y = 0; y < height; y++)
    for (int x = 0; rows[y][x]; x++) {
      if (rows[y][x] == '*') continue;
      int mines = 0;
      for (int v = y ? y - 1 : 0; v <= y + 1 && v < height; v++)
        for (int u = x ? x - 1 : 0; u <= x + 1; u++) mines += rows[v][u] == '*';
      if (mines) rows[y][x] = '0' + mines;
    }
}
CHECK(mark_mines, f(ARRAY(char *, 4, ONE_OF("*   *", "  *  ", "     ", " ** *")), n % 5))

int clear_full_rows(uint16_t *rows, int height) {
  int kept = 0;
  for (int y = 0; y < height; y++)
    if (rows[y] != 0x3ff) rows[kept++] = rows[y];
  for (int y = kept; y < height; y++) rows[y] = 0;
  return (height - kept) * (height - kept) * 100;
}
RETURNS(clear_full_rows, ARRAY(uint16_t, n, IN(0x3fc, 0x3ff)), n)

bool makes_four(const uint8_t board[6][7], int row, int column) {
  static const int steps[4][2] = {{0, 1}, {1, 0}, {1, 1}, {1, -1}};
  for (int d = 0; d < 4; d++) {
    int run = 1;
    for (int sign = -1; sign <= 1; sign += 2) {
      int r = row + sign * steps[d][0], c = column + sign * steps[d][1];
      for (; r >= 0 && r < 6 && c >= 0 && c < 7 && board[r][c] == board[row][column]; run++) {
        r += sign * steps[d][0];
        c += sign * steps[d][1];
      }
    }
    if (run >= 4) return true;
  }
  return false;
}
RETURNS(makes_four, CELLS(42, 1, 2), IN(0, 5), IN(0, 6))

bool queen_reaches(struct square from, struct square to, uint64_t occupied) {
  int across = to.file - from.file, up = to.rank - from.rank;
  if ((across && up && abs(across) != abs(up)) || (!across && !up)) return false;
  int step = ((up > 0) - (up < 0)) * 8 + (across > 0) - (across < 0);
  for (int at = from.rank * 8 + from.file + step; at != to.rank * 8 + to.file; at += step)
    if (occupied >> at & 1) return false;
  return true;
}
RETURNS(queen_reaches, SQUARE, SQUARE, ANY)

struct hint score_guess(const uint8_t secret[4], const uint8_t guess[4]) {
  struct hint hint = {0, 0};
  int spare[6] = {0};
  for (int i = 0; i < 4; i++) {
    if (secret[i] == guess[i]) {
      hint.exact++;
      continue;
    }
    if (spare[secret[i]]++ < 0) hint.misplaced++;
    if (spare[guess[i]]-- > 0) hint.misplaced++;
  }
  return hint;
}
CHECK(score_guess, SEE_OBJECT(f(CELLS(4, 0, 5), CELLS(4, 0, 5))))

const char *name_hand(const uint8_t cards[5]) {
  int pairs = 0;
  bool flush = true;
  for (int i = 0; i < 5; i++) {
    flush = flush && cards[i] / 13 == cards[0] / 13;
    for (int j = 0; j < i; j++) pairs += cards[i] % 13 == cards[j] % 13;
  }
  switch (pairs) {
    case 6: return "four of a kind";
    case 4: return "full house";
    case 3: return "three of a kind";
    case 2: return "two pairs";
    case 1: return "pair";
    default: return flush ? "flush" : "high card";
  }
}
RETURNS(name_hand, CELLS(5, 0, n % 52))

int coast_length(const uint8_t *land, int width, int height) {
  int length = 0;
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++, land++) {
      if (!*land) continue;
      length += 4;
      if (x > 0 && land[-1]) length -= 2;
      if (y > 0 && land[-width]) length -= 2;
    }
  return length;
}
RETURNS(coast_length, CELLS(64, 0, 1), IN(0, 8), IN(0, 8))

int largest_square(const bool cells[6][8]) {
  uint8_t side[7][9] = {{0}}, best = 0;
  for (int y = 1; y <= 6; y++)
    for (int x = 1; x <= 8; x++) {
      if (!cells[y - 1][x - 1]) continue;
      uint8_t least = side[y - 1][x] < side[y][x - 1] ? side[y - 1][x] : side[y][x - 1];
      if (side[y - 1][x - 1] < least) least = side[y - 1][x - 1];
      if ((side[y][x] = least + 1) > best) best = side[y][x];
    }
  return best * best;
}
RETURNS(largest_square, (void *)ARRAY(bool, 48, IN(0, 5)))

bool saddle_point(const int *cells, size_t rows, size_t columns, size_t *at) {
  for (size_t i = 0; i < rows * columns; i++) {
    for (size_t c = 0; c < columns; c++)
      if (cells[i - i % columns + c] > cells[i]) goto next;
    for (size_t r = 0; r < rows; r++)
      if (cells[r * columns + i % columns] < cells[i]) goto next;
    *at = i;
    return true;
  next:;
  }
  return false;
}
RETURNS(saddle_point, DIGITS(16), IN(0, 4), IN(1, 4), BYTES(8))

bool cholesky(double a[4][4]) {
  for (int i = 0; i < 4; i++)
    for (int j = 0; j <= i; j++) {
      double sum = a[i][j];
      for (int k = 0; k < j; k++) sum -= a[i][k] * a[j][k];
      if (i == j && sum <= 0) return false;
      a[i][j] = i == j ? sqrt(sum) : sum / a[j][j];
    }
  return true;
}
RETURNS(cholesky, (void *)ARRAY(double, 16, (REAL + (i % 5 ? 0 : 1200))))

bool invert_affine(const float m[6], float out[6]) {
  float determinant = m[0] * m[3] - m[1] * m[2];
  if (fabsf(determinant) < 1e-6f) return false;
  out[0] = m[3] / determinant;
  out[1] = -m[1] / determinant;
  out[2] = -m[2] / determinant;
  out[3] = m[0] / determinant;
  out[4] = -(m[4] * out[0] + m[5] * out[2]);
  out[5] = -(m[4] * out[1] + m[5] * out[3]);
  return true;
}
RETURNS(invert_affine, FLOATS(6), FLOATS(6))

double diffuse_heat(double plate[5][6]) {
  double change = 0;
  for (int y = 1; y < 4; y++)
    for (int x = 1; x < 5; x++) {
      double mean = 0.25 * (plate[y - 1][x] + plate[y + 1][x] + plate[y][x - 1] + plate[y][x + 1]);
      change = fmax(change, fabs(mean - plate[y][x]));
      plate[y][x] = mean;
    }
  return change;
}
RETURNS(diffuse_heat, (void *)DOUBLES(30))

void sparse_product(const int *starts, const uint16_t *columns, const float *cells, int rows,
                    const double *in, double *out) {
  for (int row = 0; row < rows; row++) {
    out[row] = 0;
    for (int k = starts[row]; k < starts[row + 1]; k++) out[row] += cells[k] * in[columns[k]];
  }
}
CHECK(sparse_product, f(SORTED(7), ARRAY(uint16_t, 24, IN(0, 5)), FLOATS(24), n % 7, DOUBLES(6), DOUBLES(6)))

int binary_rank(uint64_t *rows, int count) {
  int rank = 0;
  for (int i = 0; i < count; i++) {
    if (!rows[i]) continue;
    rank++;
    uint64_t pivot = rows[i] & -rows[i];
    for (int j = i + 1; j < count; j++)
      if (rows[j] & pivot) rows[j] ^= rows[i];
  }
  return rank;
}
RETURNS(binary_rank, ARRAY(uint64_t, n, ANY), n)

int sow_seeds(uint8_t pits[14], int pit) {
  int seeds = pits[pit];
  pits[pit] = 0;
  while (seeds) {
    pit = (pit + 1) % 14;
    if (pit != 13) pits[pit]++, seeds--;
  }
  if (pit < 6 && pits[pit] == 1) {
    pits[6] += pits[12 - pit] + 1;
    pits[pit] = pits[12 - pit] = 0;
  }
  return pit == 6;
}
RETURNS(sow_seeds, CELLS(14, 0, n % 16), IN(0, 5))

bool spells_word(char grid[4][4], int row, int column, const char *word) {
  if (!*word) return true;
  if (row < 0 || row > 3 || column < 0 || column > 3 || grid[row][column] != *word) return false;
  grid[row][column] = '#';
  bool found = spells_word(grid, row + 1, column, word + 1) || spells_word(grid, row - 1, column, word + 1) ||
               spells_word(grid, row, column + 1, word + 1) || spells_word(grid, row, column - 1, word + 1);
  grid[row][column] = *word;
  return found;
}
RETURNS(spells_word, CELLS(16, 'a', 'b'), IN(0, 3), IN(0, 3), ONE_OF("ab", "abba", "babab", "aaa"))
