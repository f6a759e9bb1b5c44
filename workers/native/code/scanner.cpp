#include "workers/native/code/scanner.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

#include "workers/native/sorted.h"

namespace rea::native {
namespace {

// A function that is longer is scanned only this far; each instruction costs about 100 bytes.
constexpr std::uint64_t longest_function = 8 << 20;
constexpr std::uint64_t most_table_entries = 1 << 16;
constexpr std::size_t steps_reserved = 1 << 14;
constexpr std::size_t marks_added_ahead = 256;

}  // namespace

bool is_thumb_code(const Image& image, Address address) {
  if (image.machine != Machine::arm) return false;
  constexpr std::uint64_t unconditional = 0xe;
  return address % 4 != 0 || image.read(address, 4).value_or(0) >> 28 != unconditional;
}

Decoder& Scanner::decoder(bool is_thumb) {
  auto& made = decoders_[is_thumb ? 1 : 0];
  if (!made) made = std::make_unique<Decoder>(image_, is_thumb);
  return *made;
}

const Body& Scanner::scan(const Extent& extent, Surroundings surroundings) {
  extent_ = extent;
  surroundings_ = surroundings;
  code_ = image_.bytes_from(extent.start).substr(0, std::min(extent.limit - extent.start, longest_function));
  walk_all(ValueFlow::Depth::follow);
  // A field's offset would pass for an address, and be left out of the function's hash.
  if (flow_.may_have_mistaken_slot(body_)) walk_all(ValueFlow::Depth::ignore);
  if (const auto end = extent.is_declared ? std::nullopt : end_before_tail_call())
    return scan({extent.start, *end, false, extent.is_thumb}, surroundings);
  return body_;
}

void Scanner::walk_all(ValueFlow::Depth depth) {
  body_.start = body_.end = extent_.start;
  body_.steps.clear();
  walked_.clear();
  body_.tables.clear();
  body_.is_irregular = false;
  marks_.clear();
  if (code_.empty()) return;
  // Growing by copies would touch twice the memory.
  walked_.reserve(steps_reserved);
  body_.steps.reserve(steps_reserved);

  const bool is_stub = image_.section_at(extent_.start)->role == Section::Role::stubs ||
                       (!image_.has_section_table && code_.starts_with("\xff\xa3"));  // jmp [ebx + offset]
  flow_.begin_function(decoder(extent_.is_thumb).convention(), is_stub, depth);
  walk(extent_.start);
  follow_paths();
  if (extent_.is_declared) sweep_unreached();

  order_steps();
  std::erase_if(body_.tables, [](const JumpTable& table) { return table.targets.empty(); });
}

// Each walk has left a run of steps in order, so the runs are sorted instead of the far more numerous steps.
void Scanner::order_steps() {
  std::vector<std::span<const Step>> runs;
  for (auto first = walked_.begin(); first != walked_.end();) {
    auto end = first + 1;
    while (end != walked_.end() && end->address == (end - 1)->end()) ++end;
    runs.emplace_back(std::exchange(first, end), end);
  }
  std::ranges::sort(runs, {}, [](std::span<const Step> run) { return run.front().address; });
  body_.steps.reserve(walked_.size());
  for (const auto run : runs) body_.steps.insert(body_.steps.end(), run.begin(), run.end());
  // Runs interleave where a jump has led into the middle of an instruction.
  if (!std::ranges::is_sorted(body_.steps, {}, &Step::address))
    std::ranges::sort(body_.steps, {}, &Step::address);
}

// A plain jump over code that nothing here reaches has left the function.
std::optional<Address> Scanner::end_before_tail_call() {
  Address reach = 0;
  for (const JumpTable& table : body_.tables) {
    for (const Address target : table.targets) reach = std::max(reach, is_inside(target) ? target : 0);
  }
  for (std::size_t index = 0; index + 1 < body_.steps.size(); ++index) {
    const Step& step = body_.steps[index];
    if (step.flow == Flow::branch && is_inside(step.use.target)) reach = std::max(reach, step.use.target);
    const Address next = body_.steps[index + 1].address;
    if (reach >= next || step.end() >= next) continue;
    const Address unreached = skip_padding(step.end(), next, extent_.is_thumb);
    if (unreached == next || mark_at(unreached) != Mark::unseen) continue;
    const auto comes_back = [&](const Step& later) {
      return later.flow == Flow::branch && later.use.target > body_.start && later.use.target < next;
    };
    if (std::none_of(body_.steps.begin() + static_cast<std::ptrdiff_t>(index) + 1, body_.steps.end(),
                     comes_back))
      return step.end();
    return std::nullopt;
  }
  return std::nullopt;
}

Scanner::Mark Scanner::mark_at(Address address) const {
  const std::uint64_t offset = address - extent_.start;
  return offset < marks_.size() ? marks_[offset] : Mark::unseen;
}

void Scanner::mark(Address address, std::uint64_t size, Mark first, Mark rest) {
  if (!is_inside(address) || size == 0) return;
  const std::uint64_t offset = address - extent_.start;
  const std::uint64_t end = std::min<std::uint64_t>(offset + size, code_.size());
  if (marks_.size() < end) marks_.resize(end + marks_added_ahead);
  body_.end = std::max(body_.end, extent_.start + end);
  for (std::uint64_t at = offset; at < end; ++at) {
    if (marks_[at] == Mark::unseen) marks_[at] = at == offset ? first : rest;
  }
}

// Each instruction is seen once, with the registers of the first path to it. What follows a call
// waits for every branch, because the callee may never return and that path would then be false.
// Tables are read an entry at a time, so that the next table is known before one runs into it.
void Scanner::follow_paths() {
  const auto take = [&](std::vector<Path>& paths) {
    const Path path = paths.back();
    paths.pop_back();
    if (mark_at(path.address) == Mark::instruction) return;
    flow_.restore(path.state);
    walk(path.address);
  };
  while (true) {
    if (!branches_.empty()) {
      take(branches_);
    } else if (!open_tables_.empty() && (after_calls_.empty() || open_tables_.front().layout.count > 0)) {
      const OpenTable open = open_tables_.front();
      open_tables_.pop_front();
      if (read_table_entry(open)) open_tables_.push_back(open);
    } else if (!after_calls_.empty()) {
      std::pop_heap(after_calls_.begin(), after_calls_.end());
      take(after_calls_);
    } else {
      return;
    }
  }
}

void Scanner::walk(Address address) {
  Decoder& reader = decoder(extent_.is_thumb);
  while (mark_at(address) != Mark::instruction) {
    const auto instruction = is_inside(address) && mark_at(address) == Mark::unseen
                                 ? reader.decode(address, code_.substr(address - extent_.start))
                                 : std::nullopt;
    if (!instruction || mark_at(instruction->end() - 1) != Mark::unseen) {
      // Code that ends with a call that never returns may be followed by padding, then anything.
      const auto last =
          std::find_if(walked_.rbegin(), walked_.rend(), [](const Step& step) { return !step.is_padding; });
      if (last == walked_.rend() || !last->is_call()) body_.is_irregular = true;
      return;
    }
    mark(address, instruction->size, Mark::instruction, Mark::inside_instruction);
    walked_.push_back({*instruction});
    const Value destination = flow_.apply(walked_);
    if (!continue_after(walked_.back(), destination)) return;
    address = instruction->end();
  }
}

// Notes where `step` leads. True if the walk goes straight on.
bool Scanner::continue_after(const Step& step, const Value& destination) {
  if (step.use.kind == ReferenceKind::read)
    mark(step.use.target, step.width, step.is_indexed ? Mark::array : Mark::data, Mark::data);
  switch (step.flow) {
    case Flow::next: return true;
    case Flow::branch:
    case Flow::jump: {
      const auto state = flow_.fork(step);
      if (is_inside(step.use.target)) branches_.push_back({step.use.target, state});
      return step.flow == Flow::branch;
    }
    case Flow::call:
    case Flow::indirect_call: {
      const auto& dead_ends = surroundings_.dead_ends;
      if (step.use && std::binary_search(dead_ends.begin(), dead_ends.end(), step.use.target)) return false;
      if (!is_inside(step.end())) return false;
      after_calls_.push_back({step.end(), flow_.save()});
      std::push_heap(after_calls_.begin(), after_calls_.end());
      return false;
    }
    case Flow::indirect_jump: open_table(step, destination); return false;
    default: return false;
  }
}

void Scanner::open_table(const Step& jump, Value layout) {
  if (layout.kind != Value::Kind::entry || layout.width == 0 || layout.width > 8) return;
  body_.tables.push_back({.jump = jump.address, .start = layout.number, .end = layout.number});
  open_tables_.push_back({body_.tables.size() - 1, layout, flow_.save()});
}

// False once the table has ended.
bool Scanner::read_table_entry(const OpenTable& open) {
  const Value& layout = open.layout;
  JumpTable& table = body_.tables[open.table];
  const Address place = table.end;
  const bool is_bounded = layout.count > 0;
  if (table.targets.size() >= (is_bounded ? layout.count : most_table_entries)) return false;
  if (place != table.start) {
    const auto starts_here = [&](const JumpTable& other) { return other.start == place; };
    if (place >= next_after(surroundings_.objects, table.start)) return false;
    if (std::any_of(body_.tables.begin(), body_.tables.end(), starts_here)) return false;
  }
  const auto entry = image_.read(place, layout.width);
  if (!entry || mark_at(place) == Mark::instruction) return false;
  // Without a bound, zeros after the first entries are more likely alignment than cases.
  if (!is_bounded && *entry == 0 && table.targets.size() > 1 &&
      image_.read(place, std::min(8U, static_cast<unsigned>(4 - place % 4))) == 0) {
    return false;
  }

  const bool is_signed = layout.is_signed || (layout.width == 4 && layout.base != 0);
  const Pointer* pointer = layout.base == 0 ? image_.pointer_at(place) : nullptr;
  const std::uint64_t offset = is_signed ? sign_extend(*entry, layout.width * 8) : *entry;
  const Address target =
      image_.code_address(pointer != nullptr ? pointer->target : layout.base + (offset << layout.shift));
  // Only a bounded table is trusted to lead outside, as to the cold part of the function.
  if (is_inside(target) ? mark_at(target) > Mark::instruction : !(is_bounded && image_.is_code(target)))
    return false;

  mark(place, layout.width, Mark::data, Mark::data);
  table.targets.push_back(target);
  table.end += layout.width;
  if (is_inside(target)) branches_.push_back({target, open.state});
  return true;
}

// Landing pads, and the cases of a table that was not understood.
void Scanner::sweep_unreached() {
  marks_.resize(code_.size());
  const auto is_unseen = [](Mark mark) { return mark == Mark::unseen; };
  const auto is_a_start = [](Mark mark) { return mark == Mark::array || mark == Mark::instruction; };
  const auto address_of = [&](auto mark) { return extent_.start + (mark - marks_.begin()); };
  bool is_in_array = false;
  for (auto seen = marks_.begin(); seen != marks_.end();) {
    const auto gap = std::find_if(seen, marks_.end(), is_unseen);
    const auto before_gap = std::ranges::subrange(seen, gap) | std::views::reverse;
    if (const auto last = std::ranges::find_if(before_gap, is_a_start); last != before_gap.end())
      is_in_array = *last == Mark::array;
    seen = std::find_if_not(gap, marks_.end(), is_unseen);
    if (!is_in_array) sweep(address_of(gap), address_of(seen));
  }
}

void Scanner::sweep(Address address, Address end) {
  while (address < end && mark_at(address) == Mark::unseen) {
    address = skip_padding(address, end, extent_.is_thumb);
    if (address >= end) return;
    flow_.restore_preserved_anchors();
    walk(address);
    follow_paths();
    if (mark_at(address) != Mark::instruction) return;  // the rest is data
    while (address < end && mark_at(address) != Mark::unseen) ++address;
  }
}

Address Scanner::skip_padding(Address start, Address limit, bool is_thumb) {
  const bool is_x86 = image_.machine == Machine::x86 || image_.machine == Machine::x86_64;
  const unsigned unit = is_x86 ? 1 : (is_thumb ? 2 : 4);
  Address address = start + -start % unit;
  const std::string_view all = image_.bytes_from(start).substr(0, limit - start);
  while (address < limit) {
    const std::string_view bytes = clamp(all, address - start);
    const std::uint64_t first = read_number(bytes, 0, unit).value_or(0);
    // Linkers fill with zeros, with a trap or with the shortest nop.
    if (first == 0 || (is_x86 ? first == 0xcc || first == 0x90 : first == 0xd4d4d4d4)) {
      address += unit;
      continue;
    }
    const auto instruction = decoder(is_thumb).decode(address, bytes);
    if (!instruction || !instruction->is_padding) return address;
    address = instruction->end();
  }
  return limit;
}

}  // namespace rea::native
