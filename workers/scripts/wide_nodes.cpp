// Before 0.20.8, tree-sitter counts a node's children in 16 bits and corrupts its heap past that, which a run
// of comments or of open brackets reaches. The linker sends its two functions that make nodes through here,
// where the excess goes into error nodes. The script then counts as having a syntax error.

#include <tree_sitter/api.h>

#include <algorithm>
#include <cstdint>

namespace rea::scripts {

// tree-sitter's list of subtrees.
struct Subtrees {
  void** items;
  std::uint32_t size;
  std::uint32_t capacity;
};

extern "C" void* (*ts_current_malloc)(std::size_t);
void* real_error_node(Subtrees*, bool, const TSLanguage*) asm("__real_ts_subtree_new_error_node");
void* real_node(TSSymbol, Subtrees*, unsigned, const TSLanguage*) asm("__real_ts_subtree_new_node");
void* narrow_error_node(Subtrees*, bool, const TSLanguage*) asm("__wrap_ts_subtree_new_error_node");
void* narrow_node(TSSymbol, Subtrees*, unsigned, const TSLanguage*) asm("__wrap_ts_subtree_new_node");

namespace {

Subtrees* narrowed(Subtrees* children, const TSLanguage* language) {
  constexpr std::uint32_t most = UINT16_MAX;
  while (children->size > most) {
    Subtrees excess{static_cast<void**>(ts_current_malloc(most * sizeof(void*))), most, most};
    children->size -= most;
    std::copy_n(children->items + children->size, most, excess.items);
    children->items[children->size++] = real_error_node(&excess, false, language);
  }
  return children;
}

}  // namespace

void* narrow_error_node(Subtrees* children, bool is_extra, const TSLanguage* language) {
  return real_error_node(narrowed(children, language), is_extra, language);
}

void* narrow_node(TSSymbol symbol, Subtrees* children, unsigned production, const TSLanguage* language) {
  return real_node(symbol, narrowed(children, language), production, language);
}

}  // namespace rea::scripts
