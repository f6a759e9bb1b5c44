// Lists, trees, queues and graphs.
#include <limits.h>
#include <stdbool.h>
#include <string.h>

#include "check.h"

struct link {
  struct link *next;
  long value;
};
struct branch {
  struct branch *left, *right, *parent;
  long key;
};
struct edge {
  uint8_t from, to;
  int16_t weight;
};
struct deque {
  int first, count, items[10];
};
struct extent {
  uint32_t start, size;
};

#ifdef CHECKING
static struct link *some_links(int count) {
  struct link *head = NULL;
  while (count--) head = ARRAY(struct link, 1, ((struct link){head, IN(0, 9)}));
  return head;
}
static struct branch *some_branches(struct branch *parent, long low, long high) {
  if (low > high || (parent && !IN(0, 5))) return NULL;
  struct branch *node = BYTES(sizeof *node);
  *node = (struct branch){NULL, NULL, parent, IN(low, high)};
  node->left = some_branches(node, low, node->key - 1);
  node->right = some_branches(node, node->key + 1, high);
  return node;
}
#endif
#define LINKS some_links(n % 12)
#define BRANCHES some_branches(NULL, 0, n % 24)
#define EDGES(low) ARRAY(struct edge, n % 14, ((struct edge){IN(0, 7), IN(0, 7), IN(low, 30)})), n % 14

struct link *swap_pairs(struct link *head) {
  struct link before = {head, 0};
  for (struct link *p = &before; p->next && p->next->next; p = p->next->next) {
    struct link *a = p->next, *b = a->next;
    a->next = b->next;
    b->next = a;
    p->next = b;
  }
  return before.next;
}
CHECK(swap_pairs, SEE((void *)f(LINKS)))

struct link *unlink_from_end(struct link **head, unsigned place) {
  struct link *lead = *head;
  for (; place; place--, lead = lead->next)
    if (!lead) return NULL;
  for (; lead; lead = lead->next) head = &(*head)->next;
  struct link *removed = *head;
  if (removed) *head = removed->next;
  return removed;
}
CHECK(unlink_from_end, SEE((void *)f(ARRAY(struct link *, 1, LINKS), IN(0, 6))))

struct link *small_ones_first(struct link *list, long pivot) {
  struct link *small = NULL, *large = NULL, **small_end = &small, **large_end = &large;
  for (; list; list = list->next) {
    if (list->value < pivot) {
      *small_end = list;
      small_end = &list->next;
    } else {
      *large_end = list;
      large_end = &list->next;
    }
  }
  *large_end = NULL;
  *small_end = large;
  return small;
}
CHECK(small_ones_first, SEE((void *)f(LINKS, IN(0, 9))))

int add_to_digits(struct link *digit, int amount) {
  if (!digit) return amount;
  long sum = digit->value + add_to_digits(digit->next, amount);
  digit->value = sum % 10;
  return sum / 10;
}
RETURNS(add_to_digits, LINKS, IN(0, 5000))

struct branch *successor(struct branch *node) {
  if (node->right) {
    for (node = node->right; node->left;) node = node->left;
    return node;
  }
  while (node->parent && node == node->parent->right) node = node->parent;
  return node->parent;
}
CHECK(successor, for (struct branch *b = BRANCHES; b; b = f(b)) SEE(b->key))

long common_ancestor(const struct branch *node, long a, long b) {
  while (node) {
    if (a < node->key && b < node->key)
      node = node->left;
    else if (a > node->key && b > node->key)
      node = node->right;
    else
      return node->key;
  }
  return -1;
}
RETURNS(common_ancestor, BRANCHES, IN(0, 20), IN(0, 20))

int widest_level(const struct branch *root) {
  const struct branch *queue[32];
  int head = 0, tail = 0, widest = 0;
  if (root) queue[tail++] = root;
  while (head < tail) {
    if (tail - head > widest) widest = tail - head;
    for (int end = tail; head < end; head++) {
      if (queue[head]->left) queue[tail++] = queue[head]->left;
      if (queue[head]->right) queue[tail++] = queue[head]->right;
    }
  }
  return widest;
}
RETURNS(widest_level, BRANCHES)

bool has_path_sum(const struct branch *node, long sum) {
  if (!node) return false;
  sum -= node->key;
  if (!node->left && !node->right) return sum == 0;
  return has_path_sum(node->left, sum) || has_path_sum(node->right, sum);
}
CHECK(has_path_sum, struct branch *b = BRANCHES; for (int i = 0; i < 30; i++) SEE(f(b, i)))

void flatten(struct branch *node) {
  for (; node; node = node->right) {
    if (!node->left) continue;
    struct branch *last = node->left;
    while (last->right) last = last->right;
    last->right = node->right;
    node->right = node->left;
    node->left = NULL;
  }
}
CHECK(flatten, f(BRANCHES))

struct branch *balanced_from(struct branch *nodes, size_t count, struct branch *parent) {
  if (count == 0) return NULL;
  struct branch *root = nodes + count / 2;
  root->parent = parent;
  root->left = balanced_from(nodes, count / 2, root);
  root->right = balanced_from(root + 1, (count - 1) / 2, root);
  return root;
}
CHECK(balanced_from, SEE((void *)f(BYTES(32 * n), n, NULL)))

int build_order(const struct edge *edges, int count, uint8_t order[8]) {
  int waiting[8] = {0}, size = 0;
  for (int i = 0; i < count; i++) waiting[edges[i].to]++;
  for (int node = 0; node < 8; node++)
    if (!waiting[node]) order[size++] = node;
  for (int done = 0; done < size; done++)
    for (int i = 0; i < count; i++)
      if (edges[i].from == order[done] && --waiting[edges[i].to] == 0) order[size++] = edges[i].to;
  return size;
}
RETURNS(build_order, EDGES(1), BYTES(8))

bool relax_edges(const struct edge *edges, size_t count, int cost[8]) {
  for (int i = 0; i < 8; i++) cost[i] = i ? INT_MAX : 0;
  for (int round = 0; round < 8; round++) {
    bool changed = false;
    for (const struct edge *e = edges; e != edges + count; e++)
      if (cost[e->from] != INT_MAX && cost[e->from] + e->weight < cost[e->to]) {
        cost[e->to] = cost[e->from] + e->weight;
        changed = true;
      }
    if (!changed) return true;
  }
  return false;
}
RETURNS(relax_edges, EDGES(-20), INTS(8))

int spanning_weight(const struct edge *edges, int count) {
  unsigned joined = 1;
  for (int total = 0;;) {
    const struct edge *best = NULL;
    for (int i = 0; i < count; i++)
      if ((joined >> edges[i].from ^ joined >> edges[i].to) & 1)
        if (!best || edges[i].weight < best->weight) best = &edges[i];
    if (!best) return total;
    joined |= 1u << best->from | 1u << best->to;
    total += best->weight;
  }
}
RETURNS(spanning_weight, EDGES(1))

int colour_greedily(const uint16_t *neighbours, int nodes, int8_t *colours) {
  int used = 0;
  for (int node = 0; node < nodes; node++) {
    bool taken[17] = {false};
    for (int other = 0; other < node; other++)
      if (neighbours[node] & 1 << other) taken[colours[other]] = true;
    int8_t colour = 0;
    while (taken[colour]) colour++;
    colours[node] = colour;
    if (colour >= used) used = colour + 1;
  }
  return used;
}
RETURNS(colour_greedily, BYTES(32), n % 17, BYTES(16))

void spread_rank(const struct edge *edges, int count, float rank[8]) {
  float next[8];
  int degree[8] = {0};
  for (int i = 0; i < 8; i++) next[i] = 0.15f / 8;
  for (int i = 0; i < count; i++) degree[edges[i].from]++;
  for (int i = 0; i < count; i++) next[edges[i].to] += 0.85f * rank[edges[i].from] / degree[edges[i].from];
  memcpy(rank, next, sizeof next);
}
CHECK(spread_rank, f(EDGES(1), FLOATS(8)))

void close_transitively(uint32_t *reaches, int nodes) {
  for (int via = 0; via < nodes; via++)
    for (int from = 0; from < nodes; from++)
      if (reaches[from] >> via & 1) reaches[from] |= reaches[via];
}
CHECK(close_transitively, f(ARRAY(uint32_t, 32, (1u << IN(0, 31))), n % 33))

bool push_either_end(struct deque *deque, int value, bool front) {
  if (deque->count == 10) return false;
  if (front) deque->first = (deque->first + 9) % 10;
  deque->items[front ? deque->first : (deque->first + deque->count) % 10] = value;
  deque->count++;
  return true;
}
RETURNS(push_either_end, (void *)ARRAY(int, 12, IN(0, 9 + i)), INT, IN(0, 1))

int64_t best_fit(struct extent *spaces, int *count, uint32_t size) {
  int best = -1;
  for (int i = 0; i < *count; i++)
    if (spaces[i].size >= size && (best < 0 || spaces[i].size < spaces[best].size)) best = i;
  if (best < 0) return -1;
  uint32_t start = spaces[best].start;
  spaces[best].start += size;
  if ((spaces[best].size -= size) == 0)
    memmove(spaces + best, spaces + best + 1, (--*count - best) * sizeof *spaces);
  return start;
}
RETURNS(best_fit, (void *)DIGITS(2 * n), ARRAY(int, 1, n), IN(1, 10))

int window_peaks(const int *values, int count, int width, int *peaks) {
  int queue[count + 1], head = 0, tail = 0, size = 0;
  for (int i = 0; i < count; i++) {
    while (tail > head && values[queue[tail - 1]] <= values[i]) tail--;
    queue[tail++] = i;
    if (queue[head] <= i - width) head++;
    if (i + 1 >= width) peaks[size++] = values[queue[head]];
  }
  return size;
}
RETURNS(window_peaks, INTS(n), n, IN(1, 6), INTS(n))

unsigned clock_victim(uint8_t *referenced, unsigned frames, unsigned *hand) {
  for (;;) {
    unsigned frame = *hand;
    *hand = frame + 1 == frames ? 0 : frame + 1;
    if (!referenced[frame]) return frame;
    referenced[frame] >>= 1;
  }
}
RETURNS(clock_victim, BYTES(n + 1), n + 1, ARRAY(unsigned, 1, IN(0, n)))
