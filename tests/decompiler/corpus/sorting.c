// Sorting, searching and heaps.
#include <stdbool.h>

#include "check.h"

static void swap(int *a, int *b) {
  int kept = *a;
  *a = *b;
  *b = kept;
}

void bubble_sort(int *values, int count) {
  bool has_swapped;
  do {
    has_swapped = false;
    for (int i = 1; i < count; i++)
      if (values[i - 1] > values[i]) {
        swap(&values[i - 1], &values[i]);
        has_swapped = true;
      }
    count--;
  } while (has_swapped);
}
CHECK(bubble_sort, f(INTS(n), n))

void insertion_sort(double *values, size_t count) {
  for (size_t i = 1; i < count; i++) {
    double value = values[i];
    size_t j = i;
    for (; j > 0 && values[j - 1] > value; j--) values[j] = values[j - 1];
    values[j] = value;
  }
}
CHECK(insertion_sort, f(DOUBLES(n), n))

void selection_sort(unsigned short *values, int count) {
  for (int i = 0; i < count - 1; i++) {
    int least = i;
    for (int j = i + 1; j < count; j++)
      if (values[j] < values[least]) least = j;
    unsigned short kept = values[i];
    values[i] = values[least];
    values[least] = kept;
  }
}
CHECK(selection_sort, f(BYTES(2 * n), n))

void shell_sort(long *values, int count) {
  for (int gap = count / 2; gap > 0; gap /= 2)
    for (int i = gap; i < count; i++) {
      long value = values[i];
      int j = i;
      while (j >= gap && values[j - gap] > value) {
        values[j] = values[j - gap];
        j -= gap;
      }
      values[j] = value;
    }
}
CHECK(shell_sort, f(BYTES(8 * n), n))

int partition(int *values, int low, int high) {
  int pivot = values[high], boundary = low;
  for (int i = low; i < high; i++)
    if (values[i] < pivot) swap(&values[i], &values[boundary++]);
  swap(&values[boundary], &values[high]);
  return boundary;
}
RETURNS(partition, INTS(n + 1), IN(0, n), n)

void quick_sort(int *values, int low, int high) {
  if (low >= high) return;
  int middle = partition(values, low, high);
  quick_sort(values, low, middle - 1);
  quick_sort(values, middle + 1, high);
}
CHECK(quick_sort, f(INTS(n), 0, n - 1))

int select_nth(int *values, int count, int wanted) {
  int low = 0, high = count - 1;
  for (;;) {
    int middle = partition(values, low, high);
    if (middle == wanted) return values[middle];
    if (middle < wanted)
      low = middle + 1;
    else
      high = middle - 1;
  }
}
RETURNS(select_nth, INTS(n + 1), n + 1, IN(0, n))

void merge(int *out, const int *a, int a_count, const int *b, int b_count) {
  int i = 0, j = 0;
  while (i < a_count && j < b_count) *out++ = a[i] <= b[j] ? a[i++] : b[j++];
  while (i < a_count) *out++ = a[i++];
  while (j < b_count) *out++ = b[j++];
}
CHECK(merge, int m = IN(0, 30); f(INTS(n + m), SORTED(n), n, SORTED(m), m))

void merge_sort(int *values, int *spare, int count) {
  if (count < 2) return;
  int half = count / 2;
  merge_sort(values, spare, half);
  merge_sort(values + half, spare, count - half);
  merge(spare, values, half, values + half, count - half);
  for (int i = 0; i < count; i++) values[i] = spare[i];
}
CHECK(merge_sort, f(INTS(n), INTS(n), n))

void sift_down(int *heap, int count, int parent) {
  for (int child; (child = 2 * parent + 1) < count; parent = child) {
    if (child + 1 < count && heap[child + 1] > heap[child]) child++;
    if (heap[parent] >= heap[child]) break;
    swap(&heap[parent], &heap[child]);
  }
}
CHECK(sift_down, f(INTS(n), n, IN(0, 3)))

void heap_sort(int *values, int count) {
  for (int i = count / 2 - 1; i >= 0; i--) sift_down(values, count, i);
  while (count > 1) {
    swap(&values[0], &values[--count]);
    sift_down(values, count, 0);
  }
}
CHECK(heap_sort, f(INTS(n), n))

size_t heap_push(float *heap, size_t count, float value) {
  size_t at = count;
  while (at > 0 && heap[(at - 1) / 2] > value) {
    heap[at] = heap[(at - 1) / 2];
    at = (at - 1) / 2;
  }
  heap[at] = value;
  return count + 1;
}
RETURNS(heap_push, FLOATS(n + 1), n, REAL)

void counting_sort(int *digits, int count) {
  int counts[10] = {0};
  for (int i = 0; i < count; i++) counts[digits[i]]++;
  for (int digit = 0; digit < 10; digit++)
    while (counts[digit]--) *digits++ = digit;
}
CHECK(counting_sort, f(DIGITS(n), n))

void radix_pass(uint32_t *out, const uint32_t *values, int count, int shift) {
  int starts[17] = {0};
  for (int i = 0; i < count; i++) starts[(values[i] >> shift & 15) + 1]++;
  for (int i = 1; i < 17; i++) starts[i] += starts[i - 1];
  for (int i = 0; i < count; i++) out[starts[values[i] >> shift & 15]++] = values[i];
}
CHECK(radix_pass, f(BYTES(4 * n), BYTES(4 * n), n, IN(0, 28)))

int binary_search(const int *values, int count, int wanted) {
  int low = 0, high = count - 1;
  while (low <= high) {
    int middle = low + (high - low) / 2;
    if (values[middle] == wanted) return middle;
    if (values[middle] < wanted)
      low = middle + 1;
    else
      high = middle - 1;
  }
  return -1;
}
RETURNS(binary_search, SORTED(n), n, IN(-1, 3 * n))

const int *lower_bound(const int *first, size_t count, int wanted) {
  while (count > 0) {
    size_t half = count / 2;
    if (first[half] < wanted) {
      first += half + 1;
      count -= half + 1;
    } else {
      count = half;
    }
  }
  return first;
}
CHECK(lower_bound, SEE((void *)f(SORTED(n), n, IN(-1, 3 * n))))

bool is_sorted(const int *values, size_t count) {
  for (size_t i = 1; i < count; i++)
    if (values[i - 1] > values[i]) return false;
  return true;
}
RETURNS(is_sorted, ARRAY(int, n, (i - (IN(0, 20) == 5) * 2)), n)

void three_way_split(int *values, int count, int pivot) {
  int low = 0, at = 0, high = count;
  while (at < high) {
    if (values[at] < pivot)
      swap(&values[low++], &values[at++]);
    else if (values[at] > pivot)
      swap(&values[at], &values[--high]);
    else
      at++;
  }
}
CHECK(three_way_split, f(DIGITS(n), n, IN(0, 9)))

bool next_permutation(int *values, int count) {
  int i = count - 2;
  while (i >= 0 && values[i] >= values[i + 1]) i--;
  if (i < 0) return false;
  int j = count - 1;
  while (values[j] <= values[i]) j--;
  swap(&values[i], &values[j]);
  for (i++, j = count - 1; i < j; i++, j--) swap(&values[i], &values[j]);
  return true;
}
RETURNS(next_permutation, DIGITS(n), n)

int count_common(const int *a, const int *a_end, const int *b, const int *b_end) {
  int common = 0;
  while (a < a_end && b < b_end) {
    if (*a < *b) {
      a++;
    } else {
      common += *a == *b;
      b++;
    }
  }
  return common;
}
CHECK(count_common, int *a = SORTED(n), *b = SORTED(20); SEE(f(a, a + n, b, b + 20)))
