#include "ipc/heap.h"

#include <linux/mman.h>
#include <malloc.h>
#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace rea {
namespace {

constexpr std::size_t huge_page = 2 << 20;
constexpr std::size_t heap_room = 4 * huge_page;

}  // namespace

void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  mallopt(M_TOP_PAD, heap_room);
}

void prefer_huge_pages() {
#ifndef REA_SANITIZED  // whose allocator is its own
  // Too large to come from a cache, so it lies in the heap that glibc has made for this thread.
  const auto probe = std::make_unique_for_overwrite<char[]>(4096);
  char* const start = probe.get() - reinterpret_cast<std::uintptr_t>(probe.get()) % huge_page;
  madvise(start, heap_room, MADV_HUGEPAGE);
  madvise(start, huge_page, MADV_COLLAPSE);  // the first already holds small pages
#endif
}

}  // namespace rea
