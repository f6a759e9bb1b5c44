#include "workers/native/decompile/storage.h"

#include <fmt/core.h>

#include <algorithm>

#include "workers/decompiler/c/text.h"
#include "workers/native/decompile/routine.h"
#include "workers/native/sorted.h"

namespace rea::native {
namespace {

constexpr std::uint64_t most_bytes = 1 << 20;
constexpr std::uint64_t largest_object = 64 << 10;
// An index may be biased, and other code may refer to the middle of a table.
constexpr std::uint64_t margin_before = 16;
constexpr std::uint64_t margin_after = 256;
constexpr std::uint64_t alignment = 16;
constexpr int most_inner_references = 16;
constexpr std::size_t line_length = 96;

// The next place that other code refers to. Code that uses a table may also refer to its middle.
Address likely_end(const Program& program, Address start) {
  const auto users_of = [&](Address address) {
    std::set<const Function*> users;
    for (const Edge& edge : program.edges_to(address)) users.insert(program.function_holding(edge.source));
    return users;
  };
  const std::set<const Function*> own = users_of(start);
  Address end = next_after(program.objects(), start);
  for (int passed = 0;
       passed < most_inner_references && !own.contains(nullptr) && std::ranges::includes(own, users_of(end));
       ++passed)
    end = next_after(program.objects(), end);
  return end;
}

}  // namespace

void Storage::need(Address first, std::uint64_t first_size) {
  const Image& image = program_.image();
  for (waiting_.emplace_back(first, first_size); !waiting_.empty();) {
    const auto [address, size] = waiting_.back();
    waiting_.pop_back();
    const Section* section = image.section_at(address);
    if (section == nullptr) section = image.section_at(address - 1);
    if (section == nullptr || (!needed_.insert(address).second && size != 0)) continue;
    const Name* name = program_.names().original_holding(address);
    if (name != nullptr && name->is_linkage && name->size != 0 && section->holds_variables()) {
      const bool is_copied = bytes_ < most_bytes && name->size <= largest_object;
      if (exported_
              .try_emplace(name->address, Range{name->address + name->size,
                                                unit_.surroundings.at(name->address).name, is_copied})
              .second &&
          is_copied)
        follow_pointers(name->address, name->address + name->size);
      continue;
    }
    const Address guess = size != 0                            ? address + size
                          : name != nullptr && name->size != 0 ? name->address + name->size
                                                               : likely_end(program_, address);
    const Address end = std::min(guess, section->end());
    const bool has_bytes = !image.bytes_from(address).empty();
    const Address copied_end = has_bytes ? std::min(end, address + largest_object) : end;
    Address start = size != 0 ? address : address - std::min(margin_before, address - section->address);
    const Address far_end = size != 0 ? end
                                      : std::max(std::min(copied_end + margin_after, section->end()),
                                                 end_of_offset_table(address, copied_end, start));
    if (bytes_ >= most_bytes) continue;
    bytes_ += has_bytes ? far_end - start : 0;
    add_range(start / alignment * alignment, std::max(far_end, address + 1));
    follow_pointers(address, copied_end);
  }
}

// A table of strings may hold their distances from its own start.
Address Storage::end_of_offset_table(Address start, Address end, Address& lowest) const {
  const Image& image = program_.image();
  Address last = 0;
  for (Address entry = start; entry + 4 <= end; entry += 4) {
    const Address target = start + sign_extend(image.read(entry, 4).value_or(0), 32);
    if (target - start < end - start || image.section_at(target) != image.section_at(start) ||
        image.read(target - 1, 1).value_or(0) >= 0x7f)
      break;
    if (std::max(target, start) - std::min(target, start) > largest_object) break;
    lowest = std::min(lowest, target);
    last = std::max(last, target + c_string(image.bytes_from(target).substr(0, largest_object)).size() + 1);
  }
  return last;
}

void Storage::add_range(Address start, Address end) {
  auto next = ranges_.upper_bound(end);
  while (next != ranges_.begin() && std::prev(next)->second.end >= start) {
    start = std::min(start, std::prev(next)->first);
    end = std::max(end, std::prev(next)->second.end);
    ranges_.erase(std::prev(next));
  }
  ranges_[start] = {end};
}

void Storage::follow_pointers(Address start, Address end) {
  for (const Pointer& pointer : all_within(program_.image().pointers, start, end, &Pointer::at)) {
    if (!pointers_.insert(pointer.at).second || pointer.is_import()) continue;
    const decompiler::c::Referent target = unit_.surroundings.at(pointer.target);
    if (target.is_function) {
      need_function_(pointer.target);
    } else if (!target.text || !target.is_only_text) {
      waiting_.emplace_back(pointer.target, 0);
    }
  }
}

std::string Storage::name_of(Address start, const Range& range) const {
  return range.name.empty() ? fmt::format("memory_{:x}", start) : range.name;
}

std::string Storage::address_of(Address address, bool is_in_function) const {
  for (const auto* ranges : {&exported_, &ranges_}) {
    const auto after = ranges->upper_bound(address);
    if (after == ranges->begin() || address >= std::prev(after)->second.end) continue;
    const auto& [start, range] = *std::prev(after);
    // In a function, an exported variable's own name is a macro.
    return fmt::format("(char *){}{} + {}", is_in_function && !range.name.empty() ? "start_of_" : "",
                       name_of(start, range), address - start);
  }
  return *unit_.external.insert(fmt::format("memory_at_{:x}", address)).first;
}

std::string Storage::word_at(Address address) {
  const Image& image = program_.image();
  if (!pointers_.contains(address)) {
    const std::uint64_t number =
        image.pointer_at(address) == nullptr ? image.read(address, image.word_size).value_or(0) : 0;
    return number == 0 ? "0" : fmt::format("(void *){:#x}", number);
  }
  const Pointer& pointer = *image.pointer_at(address);
  if (pointer.is_import())
    return *unit_.external.insert(unit_.surroundings.spelling(linked_name(program_, address))).first;
  const decompiler::c::Referent target = unit_.surroundings.at(pointer.target);
  if (target.is_function) return *unit_.external.insert(target.name).first;
  return target.text && target.is_only_text ? decompiler::c::string_literal(*target.text)
                                            : address_of(pointer.target, false);
}

void Storage::define(Address start, const Range& range, std::vector<std::string>& lines) {
  const Image& image = program_.image();
  const auto first_pointer = pointers_.lower_bound(start);
  const bool has_pointers = first_pointer != pointers_.end() && *first_pointer < range.end;
  const std::uint64_t unit = has_pointers ? image.word_size : 1;
  std::vector<std::string> items;
  for (Address address = start; address < std::min(range.end, start + 2 * most_bytes); address += unit)
    items.push_back(has_pointers ? word_at(address) : std::to_string(image.read(address, 1).value_or(0)));
  while (!items.empty() && items.back() == "0") items.pop_back();
  // Another definition of an exported variable wins, so that the two are one.
  const std::string head = fmt::format(
      "{} _Alignas({}) {}{}[{}]", range.name.empty() ? "static" : "__attribute__((weak))", alignment,
      has_pointers ? "void *" : "uint8_t ", name_of(start, range), (range.end - start + unit - 1) / unit);
  if (has_pointers) lines.insert(lines.begin(), head + ";");
  if (!has_pointers && items.empty()) return static_cast<void>(lines.insert(lines.begin(), head + ";"));
  std::vector<std::string> definition{head + " = {", " "};
  for (const std::string& item : items) {
    if (definition.back().size() + item.size() > line_length) definition.emplace_back(" ");
    definition.back() += " " + item + ",";
  }
  definition.emplace_back("};");
  // Those with pointers come last, since they may point to any.
  lines.insert(has_pointers ? lines.end() : lines.begin(), definition.begin(), definition.end());
}

std::vector<std::string> Storage::definitions() {
  std::vector<std::string> lines;
  for (const auto* ranges : {&exported_, &ranges_}) {
    for (const auto& [start, range] : *ranges) {
      if (range.is_copied) {
        define(start, range, lines);
      } else {
        unit_.external.insert(range.name);
      }
    }
  }
  for (const auto& [start, range] : exported_)
    lines.push_back(fmt::format("static void *const start_of_{0} = {0};", range.name));
  return lines;
}

}  // namespace rea::native
