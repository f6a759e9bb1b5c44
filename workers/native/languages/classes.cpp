#include "workers/native/languages/classes.h"

#include <fmt/core.h>

#include <algorithm>

#include "workers/native/sorted.h"

namespace rea::native {
namespace {

std::string offset_suffix(const VirtualTable& table) {
  return table.offset == 0 ? "" : fmt::format("_at_{}", table.offset);
}

}  // namespace

ClassHierarchy::ClassHierarchy(const Image& image, std::span<const Address> objects)
    : types_(read_runtime_types(image, objects)), tables_below_(types_.classes.size()) {
  for (std::uint32_t index = 0; index < types_.tables.size(); ++index) {
    const VirtualTable& table = types_.tables[index];
    by_slot_.resize(std::max(by_slot_.size(), table.methods.size()));
    for (std::uint32_t slot = 0; slot < table.methods.size(); ++slot) {
      if (table.methods[slot] == 0) continue;
      entries_.push_back({table.methods[slot], index, slot});
      by_slot_[slot].push_back(table.methods[slot]);
    }
    if (table.offset != 0) continue;
    for (const std::uint32_t base : types_.classes[table.owner].ancestors)
      tables_below_[base].push_back(index);
  }
  std::sort(entries_.begin(), entries_.end());
  for (std::vector<Address>& methods : by_slot_) sort_distinct(methods);
}

std::span<const ClassHierarchy::Entry> ClassHierarchy::uses_of(Address method) const {
  return all_within(entries_, method, method + 1, &Entry::method);
}

bool ClassHierarchy::derives_from(std::uint32_t derived, std::uint32_t base) const {
  const auto& ancestors = types_.classes[derived].ancestors;
  return std::ranges::find(ancestors, base) != ancestors.end();
}

std::vector<InferredName> ClassHierarchy::names() const {
  std::vector<InferredName> names;
  for (const VirtualTable& table : types_.tables)
    names.push_back({table.address, types_.classes[table.owner].name + "::vtable" + offset_suffix(table)});
  for (std::span<const Entry> rest = entries_; !rest.empty();) {
    const std::span<const Entry> uses = uses_of(rest.front().method);
    if (std::string name = name_of(uses); !name.empty())
      names.push_back({uses.front().method, std::move(name)});
    rest = rest.subspan(std::max<std::size_t>(uses.size(), 1));
  }
  return names;
}

// Empty if strangers share it, as after a linker has folded equal functions.
std::string ClassHierarchy::name_of(std::span<const Entry> uses) const {
  const auto rank = [&](const Entry& use) {
    const VirtualTable& table = types_.tables[use.table];
    return std::pair(table.offset != 0, types_.classes[table.owner].ancestors.size());
  };
  const Entry& first = *std::ranges::min_element(uses, {}, rank);
  const VirtualTable& table = types_.tables[first.table];
  for (const std::uint32_t owner : types_.classes[table.owner].ancestors) {
    const auto inherits = [&](const Entry& use) {
      return use.slot == first.slot && derives_from(types_.tables[use.table].owner, owner);
    };
    if (std::ranges::all_of(uses, inherits))
      return fmt::format("{}::virtual_{}{}", types_.classes[owner].name, first.slot, offset_suffix(table));
  }
  return {};
}

std::span<const Address> ClassHierarchy::methods_in(std::uint64_t slot) const {
  return slot < by_slot_.size() ? by_slot_[slot] : std::span<const Address>();
}

std::vector<Address> ClassHierarchy::methods_beside(Address method, std::uint64_t slot) const {
  // Else a program could make each of its calls cost as much as all its classes.
  std::size_t work_left = 4096;
  std::vector<Address> methods;
  const auto add = [&](const VirtualTable& table) {
    if (slot < table.methods.size() && table.methods[slot] != 0) methods.push_back(table.methods[slot]);
  };
  for (const Entry& use : uses_of(method)) {
    const VirtualTable& table = types_.tables[use.table];
    const std::vector<std::uint32_t>& heirs = tables_below_[table.owner];
    if (heirs.size() >= work_left) return {methods_in(slot).begin(), methods_in(slot).end()};
    work_left -= heirs.size() + 1;
    add(table);
    // An heir that overrides the method may still call it.
    if (table.offset != 0) continue;
    for (const std::uint32_t heir : heirs) add(types_.tables[heir]);
  }
  sort_distinct(methods);
  return methods;
}

}  // namespace rea::native
