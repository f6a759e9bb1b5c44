// Arrays of two dimensions, graphs and dynamic programming.
#include <stdbool.h>

#include "check.h"

void multiply_3x3(int out[3][3], int a[3][3], int b[3][3]) {
  for (int row = 0; row < 3; row++)
    for (int column = 0; column < 3; column++) {
      int sum = 0;
      for (int k = 0; k < 3; k++) sum += a[row][k] * b[k][column];
      out[row][column] = sum;
    }
}
CHECK(multiply_3x3, f(BYTES(36), (void *)INTS(9), (void *)INTS(9)))

void transform_point(float out[4], float matrix[4][4], const float point[4]) {
  for (int row = 0; row < 4; row++) {
    out[row] = 0;
    for (int k = 0; k < 4; k++) out[row] += matrix[row][k] * point[k];
  }
}
CHECK(transform_point, f(FLOATS(4), (void *)FLOATS(16), FLOATS(4)))

double determinant(double m[3][3]) {
  return m[0][0] * (m[1][1] * m[2][2] - m[1][2] * m[2][1]) -
         m[0][1] * (m[1][0] * m[2][2] - m[1][2] * m[2][0]) +
         m[0][2] * (m[1][0] * m[2][1] - m[1][1] * m[2][0]);
}
RETURNS(determinant, (void *)DOUBLES(9))

void transpose(int *out, const int *matrix, int rows, int columns) {
  for (int row = 0; row < rows; row++)
    for (int column = 0; column < columns; column++)
      out[column * rows + row] = matrix[row * columns + column];
}
CHECK(transpose, f(INTS(54), INTS(54), IN(0, 6), IN(0, 9)))

void make_identity(int size, double matrix[size][size]) {
  for (int i = 0; i < size; i++)
    for (int j = 0; j < size; j++) matrix[i][j] = i == j;
}
CHECK(make_identity, f(IN(1, 7), BYTES(8 * 49)))

long diagonal_sum(int **rows, int size) {
  long sum = 0;
  for (int i = 0; i < size; i++) sum += rows[i][i] + rows[i][size - 1 - i];
  return sum;
}
RETURNS(diagonal_sum, ARRAY(int *, 6, INTS(6)), IN(0, 6))

bool is_symmetric(short matrix[][5], int size) {
  for (int i = 0; i < size; i++)
    for (int j = 0; j < i; j++)
      if (matrix[i][j] != matrix[j][i]) return false;
  return true;
}
RETURNS(is_symmetric, (void *)ARRAY(short, 25, (IN(0, 12) == 1)), IN(0, 5))

int live_neighbours(char board[8][8], int row, int column) {
  int alive = 0;
  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++) {
      int y = row + dy, x = column + dx;
      if ((dx == 0 && dy == 0) || y < 0 || y >= 8 || x < 0 || x >= 8) continue;
      alive += board[y][x] != 0;
    }
  return alive;
}
RETURNS(live_neighbours, (void *)ARRAY(char, 64, IN(0, 1)), IN(0, 7), IN(0, 7))

char winner(char board[3][3]) {
  for (int i = 0; i < 3; i++) {
    if (board[i][0] && board[i][0] == board[i][1] && board[i][1] == board[i][2]) return board[i][0];
    if (board[0][i] && board[0][i] == board[1][i] && board[1][i] == board[2][i]) return board[0][i];
  }
  char centre = board[1][1];
  if ((board[0][0] == centre && board[2][2] == centre) || (board[0][2] == centre && board[2][0] == centre))
    return centre;
  return 0;
}
RETURNS(winner, (void *)ARRAY(char, 9, IN(0, 2)))

void sharpen(uint8_t *out, const uint8_t *image, int width, int height) {
  for (int y = 1; y < height - 1; y++)
    for (int x = 1; x < width - 1; x++) {
      const uint8_t *at = image + y * width + x;
      int value = 5 * at[0] - at[-1] - at[1] - at[-width] - at[width];
      out[y * width + x] = value < 0 ? 0 : value > 255 ? 255 : value;
    }
}
CHECK(sharpen, f(BYTES(5 * n), BYTES(5 * n), n, IN(0, 5)))

void draw_line(uint8_t canvas[16][16], int x, int y, int end_x, int end_y) {
  int dx = end_x > x ? end_x - x : x - end_x, step_x = x < end_x ? 1 : -1;
  int dy = end_y > y ? y - end_y : end_y - y, step_y = y < end_y ? 1 : -1;
  int error = dx + dy;
  for (;;) {
    canvas[y][x] = 255;
    if (x == end_x && y == end_y) break;
    int twice = 2 * error;
    if (twice >= dy) {
      error += dy;
      x += step_x;
    }
    if (twice <= dx) {
      error += dx;
      y += step_y;
    }
  }
}
CHECK(draw_line, f(BYTES(256), IN(0, 15), IN(0, 15), IN(0, 15), IN(0, 15)))

int edit_distance(const char *a, const char *b) {
  int row[41], length = 0;
  row[0] = 0;
  for (; b[length]; length++) row[length + 1] = length + 1;
  for (int i = 0; a[i]; i++) {
    int diagonal = row[0]++;
    for (int j = 1; j <= length; j++) {
      int best = diagonal + (a[i] != b[j - 1]);
      if (row[j] + 1 < best) best = row[j] + 1;
      if (row[j - 1] + 1 < best) best = row[j - 1] + 1;
      diagonal = row[j];
      row[j] = best;
    }
  }
  return row[length];
}
RETURNS(edit_distance, TEXT_OF("abc"), TEXT_OF("abc"))

int common_subsequence(const int *a, int a_count, const int *b, int b_count) {
  uint8_t table[13][13] = {{0}};
  for (int i = 1; i <= a_count; i++)
    for (int j = 1; j <= b_count; j++) {
      if (a[i - 1] == b[j - 1])
        table[i][j] = table[i - 1][j - 1] + 1;
      else
        table[i][j] = table[i - 1][j] > table[i][j - 1] ? table[i - 1][j] : table[i][j - 1];
    }
  return table[a_count][b_count];
}
RETURNS(common_subsequence, DIGITS(12), IN(0, 12), DIGITS(12), IN(0, 12))

int knapsack(const int *weights, const int *worths, int count, int capacity) {
  int best[33] = {0};
  for (int i = 0; i < count; i++)
    for (int room = capacity; room >= weights[i]; room--)
      if (best[room - weights[i]] + worths[i] > best[room]) best[room] = best[room - weights[i]] + worths[i];
  return best[capacity];
}
RETURNS(knapsack, DIGITS(n), INTS(n), n, IN(0, 32))

void shortest_paths(int distance[6][6], int count) {
  for (int via = 0; via < count; via++)
    for (int from = 0; from < count; from++)
      for (int to = 0; to < count; to++)
        if (distance[from][via] + distance[via][to] < distance[from][to])
          distance[from][to] = distance[from][via] + distance[via][to];
}
CHECK(shortest_paths, f((void *)DIGITS(36), IN(0, 6)))

int hops_between(bool linked[8][8], int start, int goal) {
  int queue[8], hops[8], head = 0, tail = 0;
  for (int i = 0; i < 8; i++) hops[i] = -1;
  hops[start] = 0;
  queue[tail++] = start;
  while (head < tail) {
    int node = queue[head++];
    if (node == goal) return hops[node];
    for (int next = 0; next < 8; next++)
      if (linked[node][next] && hops[next] < 0) {
        hops[next] = hops[node] + 1;
        queue[tail++] = next;
      }
  }
  return -1;
}
RETURNS(hops_between, (void *)ARRAY(bool, 64, (IN(0, 3) == 0)), IN(0, 7), IN(0, 7))

int find_root(int *parents, int node) {
  while (parents[node] != node) {
    parents[node] = parents[parents[node]];
    node = parents[node];
  }
  return node;
}
RETURNS(find_root, ARRAY(int, n + 1, IN(i / 2, i ? i - 1 : 0)), n)

bool back_substitute(double upper[4][5], double *solution) {
  for (int row = 3; row >= 0; row--) {
    if (upper[row][row] == 0) return false;
    double rest = upper[row][4];
    for (int column = row + 1; column < 4; column++) rest -= upper[row][column] * solution[column];
    solution[row] = rest / upper[row][row];
  }
  return true;
}
RETURNS(back_substitute, (void *)DOUBLES(20), DOUBLES(4))

void pascal_row(unsigned *row, int number) {
  for (int i = 0; i <= number; i++) {
    row[i] = 1;
    for (int j = i - 1; j > 0; j--) row[j] += row[j - 1];
  }
}
CHECK(pascal_row, f(BYTES(4 * n + 4), n))
