#include "workers/native/code/shared_scans.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "workers/native/sorted.h"

namespace rea::native {
namespace {

// A scan reads one more entry of a table, to learn that it has ended.
constexpr std::uint64_t widest_table_entry = 8;

// Whether the two answer alike whatever a scan asks, but for what bytes and pointers hold.
bool have_one_layout(const Image& first, const Image& second) {
  const auto kind = [](const Image& image) {
    return std::tie(image.format, image.machine, image.is_big_endian, image.has_fixed_addresses,
                    image.word_size, image.base);
  };
  const auto loaded = [](const Image& image) {
    return std::span(image.sections).first(image.loaded_section_count);
  };
  const auto place = [](const Section& section) {
    return std::tuple(section.address, section.size, section.bytes.size(), section.role);
  };
  return kind(first) == kind(second) && std::ranges::equal(loaded(first), loaded(second), {}, place, place) &&
         std::ranges::equal(first.pointers, second.pointers, {}, &Pointer::at, &Pointer::at);
}

}  // namespace

std::shared_ptr<SharedScans> SharedScans::between(const Image& first, const Image& second) {
  // On 32-bit machines a scan also reads other functions and literal pools.
  const bool reads_only_tables = first.machine == Machine::x86_64 || first.machine == Machine::arm64;
  return reads_only_tables && have_one_layout(first, second) ? std::make_shared<SharedScans>(first, second)
                                                             : nullptr;
}

bool SharedScans::admits(const std::vector<Address>& dead_ends) {
  const std::scoped_lock lock(mutex_);
  if (!dead_ends_) dead_ends_ = dead_ends;
  return dead_ends == *dead_ends_;
}

void SharedScans::offer(const Extent& extent, std::shared_ptr<const Skeleton> skeleton) {
  const auto is_equal = [&](const JumpTable& table) {
    return are_equal(table.start, table.end - table.start + widest_table_entry);
  };
  if (skeleton->has_dropped_table || !are_equal(extent.start, extent.limit - extent.start) ||
      !std::ranges::all_of(skeleton->tables, is_equal))
    return;
  const std::scoped_lock lock(mutex_);
  skeletons_.emplace(extent, std::move(skeleton));
}

std::shared_ptr<const Skeleton> SharedScans::find(const Extent& extent) const {
  const std::scoped_lock lock(mutex_);
  const auto found = skeletons_.find(extent);
  return found != skeletons_.end() ? found->second : nullptr;
}

// False for a range that leaves its section.
bool SharedScans::are_equal(Address start, std::uint64_t size) const {
  const auto bytes = [&](const Image& image) { return image.bytes_from(start).substr(0, size); };
  const auto pointers = [&](const Image& image) {
    return all_within(image.pointers, start, start + size, &Pointer::at);
  };
  return bytes(first_).size() == size && bytes(first_) == bytes(second_) &&
         std::ranges::equal(pointers(first_), pointers(second_), {}, &Pointer::target, &Pointer::target);
}

}  // namespace rea::native
