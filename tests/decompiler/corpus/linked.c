// Linked lists and trees.
#include <stdbool.h>

#include "check.h"

struct node {
  int value;
  struct node *next;
};
struct link {
  struct link *previous, *next;
};
struct tree {
  long key;
  struct tree *left, *right;
};

#ifdef CHECKING
static struct node *some_list(const int *values, int count) {
  if (count == 0) return NULL;
  struct node *node = BYTES(sizeof *node);
  node->value = *values;
  node->next = some_list(values + 1, count - 1);
  return node;
}

// A search tree with the even keys from 2 * low to below 2 * high.
static struct tree *some_tree(int low, int high) {
  if (low >= high) return NULL;
  struct tree *tree = BYTES(sizeof *tree);
  int middle = IN(low, high - 1);
  *tree = (struct tree){2 * middle, some_tree(low, middle), some_tree(middle + 1, high)};
  return tree;
}

static struct link *some_ring(int count) {
  struct link *links = BYTES(count * sizeof *links);
  for (int i = 0; i < count; i++)
    links[i] = (struct link){&links[(i + count - 1) % count], &links[(i + 1) % count]};
  return links;
}
#endif
#define LIST some_list(DIGITS(n), n)
#define TREE some_tree(0, n)

size_t list_length(const struct node *node) {
  size_t length = 0;
  for (; node; node = node->next) length++;
  return length;
}
RETURNS(list_length, LIST)

struct node *list_find(struct node *node, int value) {
  while (node && node->value != value) node = node->next;
  return node;
}
CHECK(list_find, SEE((void *)f(LIST, IN(0, 10))))

struct node *list_reverse(struct node *node) {
  struct node *reversed = NULL;
  while (node) {
    struct node *next = node->next;
    node->next = reversed;
    reversed = node;
    node = next;
  }
  return reversed;
}
CHECK(list_reverse, SEE((void *)f(LIST)))

int list_remove_all(struct node **link, int value) {
  int removed = 0;
  while (*link) {
    if ((*link)->value == value) {
      *link = (*link)->next;
      removed++;
    } else {
      link = &(*link)->next;
    }
  }
  return removed;
}
RETURNS(list_remove_all, ARRAY(struct node *, 1, LIST), IN(0, 9))

struct node *list_insert_sorted(struct node *head, struct node *added) {
  if (!head || added->value < head->value) {
    added->next = head;
    return added;
  }
  struct node *before = head;
  while (before->next && before->next->value <= added->value) before = before->next;
  added->next = before->next;
  before->next = added;
  return head;
}
CHECK(list_insert_sorted, SEE((void *)f(some_list(SORTED(n), n), some_list(ARRAY(int, 1, IN(-2, 3 * n)), 1))))

struct node *list_merge(struct node *a, struct node *b) {
  struct node start, *tail = &start;
  while (a && b) {
    struct node **lesser = a->value <= b->value ? &a : &b;
    tail = tail->next = *lesser;
    *lesser = tail->next;
  }
  tail->next = a ? a : b;
  return start.next;
}
CHECK(list_merge, SEE((void *)f(some_list(SORTED(n), n), some_list(SORTED(9), IN(0, 9)))))

int list_middle(const struct node *head) {
  if (!head) return -1;
  const struct node *slow = head;
  for (const struct node *fast = head; fast->next && fast->next->next; fast = fast->next->next)
    slow = slow->next;
  return slow->value;
}
RETURNS(list_middle, LIST)

bool list_has_cycle(const struct node *slow) {
  const struct node *fast = slow;
  while (fast && fast->next) {
    slow = slow->next;
    fast = fast->next->next;
    if (slow == fast) return true;
  }
  return false;
}
CHECK(list_has_cycle, struct node *head = LIST, *seven = list_find(head, 7); if (seven) seven->next = head;
      SEE(f(head)))

bool lists_equal(const struct node *a, const struct node *b) {
  for (; a && b; a = a->next, b = b->next)
    if (a->value != b->value) return false;
  return a == b;
}
CHECK(lists_equal, int *values = DIGITS(n + 1); SEE(f(LIST, LIST));
      SEE(f(some_list(values, n), some_list(values, n + IN(0, 1)))))

void move_to_front(struct link *head, struct link *item) {
  item->previous->next = item->next;
  item->next->previous = item->previous;
  item->next = head->next;
  item->previous = head;
  head->next->previous = item;
  head->next = item;
}
CHECK(move_to_front, struct link *ring = some_ring(n + 2); f(ring, ring + IN(1, n + 1)))

struct task {
  long cost;
  struct link link;
};

long total_cost(const struct link *head) {
  long total = 0;
  for (const struct link *at = head->next; at != head; at = at->next)
    total += ((const struct task *)((const char *)at - offsetof(struct task, link)))->cost;
  return total;
}
CHECK(total_cost, struct task *tasks = BYTES(24 * (n + 1));
      for (int i = 0; i <= n; i++) tasks[i] = (struct task){INT, {NULL, &tasks[(i + 1) % (n + 1)].link}};
      SEE(f(&tasks->link)))

bool tree_contains(const struct tree *tree, long key) {
  while (tree && tree->key != key) tree = key < tree->key ? tree->left : tree->right;
  return tree != NULL;
}
RETURNS(tree_contains, TREE, IN(-1, 2 * n))

int tree_height(const struct tree *tree) {
  if (!tree) return 0;
  int left = tree_height(tree->left), right = tree_height(tree->right);
  return 1 + (left > right ? left : right);
}
RETURNS(tree_height, TREE)

long tree_sum(const struct tree *tree) {
  return tree ? tree->key + tree_sum(tree->left) + tree_sum(tree->right) : 0;
}
RETURNS(tree_sum, TREE)

struct tree *tree_insert(struct tree *tree, struct tree *leaf) {
  if (!tree) return leaf;
  if (leaf->key < tree->key)
    tree->left = tree_insert(tree->left, leaf);
  else if (leaf->key > tree->key)
    tree->right = tree_insert(tree->right, leaf);
  return tree;
}
CHECK(tree_insert, struct tree *leaf = some_tree(0, 1); leaf->key = IN(-1, 2 * n); SEE((void *)f(TREE, leaf)))

void tree_mirror(struct tree *tree) {
  if (!tree) return;
  struct tree *left = tree->left;
  tree->left = tree->right;
  tree->right = left;
  tree_mirror(tree->left);
  tree_mirror(tree->right);
}
CHECK(tree_mirror, f(TREE))

int tree_keys(const struct tree *tree, long *keys) {
  const struct tree *stack[72];
  int depth = 0, count = 0;
  while (tree || depth) {
    for (; tree; tree = tree->left) stack[depth++] = tree;
    tree = stack[--depth];
    keys[count++] = tree->key;
    tree = tree->right;
  }
  return count;
}
RETURNS(tree_keys, TREE, BYTES(8 * n))

bool tree_within(const struct tree *tree, long low, long high) {
  if (!tree) return true;
  if (tree->key < low || tree->key > high) return false;
  return tree_within(tree->left, low, tree->key - 1) && tree_within(tree->right, tree->key + 1, high);
}
RETURNS(tree_within, TREE, IN(-3, 1), 2 * n + IN(-4, 3))

struct tree *rotate_right(struct tree *tree) {
  if (!tree || !tree->left) return tree;
  struct tree *top = tree->left;
  tree->left = top->right;
  top->right = tree;
  return top;
}
CHECK(rotate_right, SEE((void *)f(TREE)))

void tree_remove(struct tree **link, long key) {
  while (*link && (*link)->key != key) link = key < (*link)->key ? &(*link)->left : &(*link)->right;
  struct tree *found = *link;
  if (!found) return;
  if (!found->left || !found->right) {
    *link = found->left ? found->left : found->right;
    return;
  }
  for (link = &found->right; (*link)->left;) link = &(*link)->left;
  found->key = (*link)->key;
  *link = (*link)->right;
}
CHECK(tree_remove, f(ARRAY(struct tree *, 1, TREE), IN(0, 2 * n)))
