#include "workers/decompiler/passes/stack.h"

#include <algorithm>
#include <map>
#include <set>

#include "workers/decompiler/ir/builder.h"
#include "workers/decompiler/ir/rewrite.h"

namespace rea::decompiler {
namespace {

constexpr std::int64_t largest_frame = 1 << 26;
// An index may be biased, so that a[i - 1] is a pointer to a[1] in the code.
constexpr std::int64_t reach_below_array = 16;
// How many of a variadic function's arguments on the stack become parameters.
constexpr std::int64_t further_arguments = 8;
constexpr std::uint32_t first_local_variable = 1 << 20;

struct Access {
  Node* effect = nullptr;
  std::int64_t offset = 0;

  [[nodiscard]] bool is_store() const { return effect->op == Op::store; }
  [[nodiscard]] unsigned width() const { return is_store() ? effect->operand(1)->width : effect->width; }
  [[nodiscard]] std::int64_t end() const { return offset + width() / 8; }
};

// Accesses that overlap. A promoted slot is a row of equal variables.
struct Slot {
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::vector<Access> accesses;
  unsigned cell = 0;  // the width of each variable; 0 if it stays in memory

  [[nodiscard]] auto stores() const { return std::ranges::count_if(accesses, &Access::is_store); }
  [[nodiscard]] bool is_read_and_written() const { return stores() > 0 && stores() < std::ssize(accesses); }
  // What its one store gives it.
  [[nodiscard]] const Node* only_value() const {
    if (stores() != 1) return nullptr;
    const Node* value = std::ranges::find_if(accesses, &Access::is_store)->effect->operand(1);
    return value->is_truncation() ? value->operand(0) : value;
  }
};

// `sum` with `base` in place of `frame`, or null if that is not one of its terms.
Node* rebased(Expressions& make, Node* sum, Node* base, int depth = 0) {
  if (sum->op == Op::frame) return base;
  if (depth == 6 || (sum->op != Op::add && sum->op != Op::sub)) return nullptr;
  if (Node* left = rebased(make, sum->operand(0), base, depth + 1))
    return make.apply(sum->op, left, sum->operand(1));
  Node* right = sum->op == Op::add ? rebased(make, sum->operand(1), base, depth + 1) : nullptr;
  return right != nullptr ? make.add(sum->operand(0), right) : nullptr;
}

class Promotion {
 public:
  Promotion(Function& function, const StackRules& rules)
      : function_(function), rules_(rules), builder_(function) {}

  Frame run() {
    survey();
    for (auto& [start, slot] : slots_) {
      if (can_promote(slot)) slot.cell = cell_for(slot);
    }
    find_objects();
    for (Block* block : function_.blocks) promote_in(block);
    builder_.finish();
    rewrite(function_, [&](Node* node, const Node*) { return with_local_base(node); });
    rewrite(function_, [&](const Node* node, const Node*) {
      return node->op == Op::frame ? local_address(0) : nullptr;
    });
    Frame frame{.bottom = lowest_offset(),
                .holds_parameters = keeps_parameters_in_slots_,
                .takes_further_arguments = takes_further_arguments_};
    for (const auto& [start, slot] : slots_) {
      if (slot.cell != 0 && !objects_.empty() && start > *objects_.rbegin())
        frame.top = std::min(frame.top, start);
    }
    return frame;
  }

 private:
  // Where the stack pointer went. Code that calls nothing may also use the red zone below that.
  [[nodiscard]] std::int64_t lowest_offset() const {
    constexpr std::int64_t red_zone = 128;
    std::int64_t lowest = 0;
    for (const Node& node : function_.all_nodes()) {
      if (node.is_by_constant(Op::add) && node.operand(0)->op == Op::frame)
        lowest = std::min(lowest, node.operand(1)->signed_number());
    }
    return std::max(lowest, -largest_frame) - red_zone;
  }

  void survey() {
    std::vector<Access> accesses;
    std::size_t homed = 0;
    bool uses_registers = false;
    NodeMap<char> is_in_frame(function_);
    const auto note_use = [&](const Node* value, const Node* user) {
      if (const auto offset = frame_offset(value);
          offset && (value->op != Op::frame || user->op > Op::sub) && !is_comparison(user->op)) {
        taken_.insert(*offset);
        if (user->op == Op::phi) indexed_.insert(*offset);
        // A va_list.
        takes_further_arguments_ |=
            *offset >= rules_.first_argument && (user->op == Op::store || user->op == Op::phi);
      }
      const Node* whole = value->is_truncation() ? value->operand(0) : value;
      if (whole->op != Op::parameter || is_saved(whole) || (user->is_truncation())) return;
      const bool is_stored = user->op == Op::store && frame_offset(user->operand(0));
      homed += is_stored ? 1 : 0;
      if (is_stored && frame_offset(user->operand(0)) >= rules_.first_argument)
        first_spill_ = std::min(first_spill_, frame_offset(user->operand(0)).value_or(0));
      uses_registers |= !is_stored;
    };
    // What a register happens to hold at the return says nothing of the frame.
    NodeMap<char> matters(function_);
    for (const Block* block : function_.blocks) {
      for (Node* effect : block->effects) mark_needed(matters, effect);
      if (block->exit != Exit::give_back && !block->values.empty()) mark_needed(matters, block->values[0]);
    }
    for (Node* node : live_nodes(function_)) {
      if (matters[node] == 0) continue;
      const bool is_access = node->op == Op::load || node->op == Op::store;
      const auto offset = is_access ? frame_offset(node->operand(0)) : std::nullopt;
      if (offset) accesses.push_back({node, *offset});
      for (std::size_t index = offset ? 1 : 0; index < node->operands.size(); ++index)
        note_use(node->operand(index), node);
      const bool is_sum = node->op == Op::add || node->op == Op::sub;
      is_in_frame[node] =
          static_cast<char>(node->op == Op::frame || (is_sum && is_in_frame[node->operand(0)] != 0) ||
                            (node->op == Op::add && is_in_frame[node->operand(1)] != 0));
      if (node->is_by_constant(Op::add) && is_in_frame[node] != 0 && !frame_offset(node)) {
        taken_.insert(node->operand(1)->signed_number());
        indexed_.insert(node->operand(1)->signed_number());
      }
    }
    if (rules_.returns_in_arguments) taken_.insert(rules_.first_argument);
    takes_further_arguments_ &= !rules_.spills_after_arguments;
    keeps_parameters_in_slots_ = homed > 0 && !uses_registers;
    reloads_needlessly_ = keeps_parameters_in_slots_ && reloads_needlessly();
    gather(accesses);
  }

  // Whether it loads what it has just stored, as no optimised code does.
  [[nodiscard]] bool reloads_needlessly() const {
    for (const Block* block : function_.blocks) {
      std::set<Address> calls;  // the loads of their arguments are not the program's own
      for (const Node* effect : block->effects) {
        if (effect->op == Op::call) calls.insert(effect->origin);
      }
      std::set<const Node*> stored;
      for (const Node* effect : block->effects) {
        const auto offset = effect->op == Op::load || effect->op == Op::store
                                ? frame_offset(effect->operand(0))
                                : std::nullopt;
        if (!offset && writes_memory(effect->op)) stored.clear();
        if (offset && effect->op == Op::store) stored.insert(effect->operand(0));
        if (offset && effect->op == Op::load && stored.contains(effect->operand(0)) &&
            !calls.contains(effect->origin))
          return true;
      }
    }
    return false;
  }

  void gather(std::vector<Access>& accesses) {
    std::ranges::stable_sort(accesses, {}, &Access::offset);
    const std::int64_t word = rules_.word / 8;
    Slot* last = nullptr;
    for (const Access& access : accesses) {
      // Arguments are whole words, whatever parts of them are read.
      const bool is_argument = access.offset >= rules_.first_argument && access.width() != 80;
      const std::int64_t start = is_argument ? access.offset & -word : access.offset;
      if (last == nullptr || start >= last->end) last = &(slots_[start] = {start, start});
      last->end = std::max(last->end, is_argument ? (access.end() + word - 1) & -word : access.end());
      last->accesses.push_back(access);
    }
  }

  [[nodiscard]] bool is_saved(const Node* value) const {
    return value != nullptr && value->op == Op::parameter && value->constant < 128 &&
           (rules_.preserved >> value->constant & 1) != 0;
  }

  bool can_promote(const Slot& slot) {
    const auto above = taken_.lower_bound(slot.start);
    if (above != taken_.end() && *above < slot.end) {
      last_reachable_end_ = slot.end;
      return false;
    }
    const Node* value = slot.only_value();
    if (taken_.empty() || is_saved(value)) return true;
    if (slot.start >= 0) return above == taken_.begin() || *std::prev(above) < 0;
    const bool is_junk = value != nullptr && slot.accesses.size() == 1 && value->op == Op::undefined;
    const bool is_guard = value != nullptr && value->op == Op::load && rules_.is_guard(value->operand(0)) &&
                          slot.accesses.size() == 1;
    if (is_junk || is_guard) return true;
    // Optimised code stores a parameter above an object only to fill a field of that.
    if (keeps_parameters_in_slots_ && !takes_further_arguments_ && value != nullptr && is_home(slot) &&
        (reloads_needlessly_ || above == taken_.begin())) {
      if (slot.start != last_reachable_end_) return true;
      last_reachable_end_ = slot.end;  // the second half of a struct whose address is taken
      return false;
    }
    const auto array = indexed_.lower_bound(slot.end);
    return above == taken_.begin() && slot.is_read_and_written() &&
           (array == indexed_.end() || *array - slot.end >= reach_below_array || keeps_parameters_in_slots_);
  }

  [[nodiscard]] static bool is_home(const Slot& slot) { return slot.only_value()->op == Op::parameter; }

  // The greatest width for which each access is a part of one variable, or whole variables.
  [[nodiscard]] unsigned cell_for(const Slot& slot) const {
    if (std::ranges::any_of(slot.accesses, [](const Access& access) { return access.width() == 80; }))
      return slot.end - slot.start == 10 &&
                     std::ranges::all_of(slot.accesses,
                                         [](const Access& access) { return access.width() == 80; })
                 ? 80
                 : 0;
    std::int64_t size = slot.start >= rules_.first_argument ? 8 : 16;
    const auto fits = [&](const Access& access) {
      return (access.offset - slot.start) % std::min<std::int64_t>(size, access.width() / 8) == 0;
    };
    const auto is_filled = [&](const Access& access) { return access.width() / 8 >= size; };
    while ((slot.end - slot.start) % size != 0 || !std::ranges::all_of(slot.accesses, fits) ||
           (std::ranges::none_of(slot.accesses, is_filled) &&
            (slot.start < rules_.first_argument || size * 8 > rules_.word)))
      size /= 2;
    return static_cast<unsigned>(size * 8);
  }

  // An object starts where an address is taken, and at a slot that is used like a variable of its own.
  void find_objects() {
    objects_ = taken_;
    for (const auto& [start, slot] : slots_) {
      if (slot.cell != 0) continue;
      const bool follows_object = !objects_.empty() && *objects_.begin() <= start;
      if (!follows_object || (slot.is_read_and_written() && slot.end - start <= 8)) objects_.insert(start);
    }
  }

  [[nodiscard]] Variable cell_at(const Slot& slot, std::int64_t offset) const {
    const std::int64_t size = slot.cell / 8;
    const std::int64_t start = slot.start + (offset - slot.start) / size * size;
    const bool is_argument = start >= rules_.first_argument && start < most_bytes_of_arguments;
    return {static_cast<std::uint32_t>(is_argument ? first_stack_parameter + start
                                                   : first_local_variable + largest_frame + start),
            slot.cell};
  }

  void start_entry() {
    for (const auto& [start, slot] : slots_) {
      for (std::int64_t offset = start; slot.cell != 0 && offset < slot.end; offset += slot.cell / 8) {
        if (const Variable cell = cell_at(slot, offset); cell.number >= first_local_variable)
          builder_.write(cell, builder_.undefined(slot.cell));
      }
    }
    // Arguments whose address is taken start out in memory.
    const auto first = taken_.lower_bound(rules_.first_argument);
    if (first == taken_.end() || *first >= most_bytes_of_arguments) return;
    const std::int64_t word = rules_.word / 8;
    std::int64_t end = std::max(slots_.empty() ? 0 : slots_.rbegin()->second.end,
                                *taken_.rbegin() + word * (takes_further_arguments_ ? further_arguments : 1));
    if (rules_.spills_after_arguments) end = std::min(end, first_spill_);
    for (std::int64_t offset = *first & -word; offset < std::min(end, most_bytes_of_arguments);
         offset += word) {
      builder_.store(builder_.plus(function_.intern(Op::frame, rules_.word), offset),
                     function_.intern(Op::parameter, rules_.word, {}, first_stack_parameter + offset));
    }
  }

  void promote_in(Block* block) {
    builder_.enter(block);
    const std::vector<Node*> effects = std::exchange(block->effects, {});
    if (block->id == 0) start_entry();
    for (Node* effect : effects) {
      const auto offset =
          effect->op == Op::load || effect->op == Op::store ? frame_offset(effect->operand(0)) : std::nullopt;
      const Slot* slot = offset ? &std::prev(slots_.upper_bound(*offset))->second : nullptr;
      function_.origin = effect->origin;
      if (slot != nullptr && slot->cell != 0) {
        promote(*slot, {effect, *offset});
      } else {
        block->effects.push_back(effect);
      }
    }
  }

  void promote(const Slot& slot, const Access& access) {
    const unsigned part = std::min(access.width(), slot.cell);
    const auto from = static_cast<unsigned>((access.offset - slot.start) * 8 % slot.cell);
    std::vector<Node*> parts;
    for (unsigned done = 0; done < access.width(); done += part) {
      const Variable cell = cell_at(slot, access.offset + done / 8);
      if (!access.is_store()) {
        parts.push_back(builder_.extract(builder_.read(cell), part, from));
        continue;
      }
      Node* value = builder_.extract(access.effect->operand(1), part, done);
      builder_.write(cell, part == slot.cell ? value : builder_.insert(builder_.read(cell), value, from));
    }
    if (!access.is_store()) access.effect->replacement = builder_.pack(parts);
  }

  Node* local_address(std::int64_t offset) {
    const auto after = objects_.upper_bound(offset);
    const std::int64_t start = after != objects_.begin() ? *std::prev(after) : offset;
    return builder_.plus(
        function_.intern(Op::local, rules_.word, {}, static_cast<Bits>(start) & mask_of(rules_.word)),
        offset - start);
  }

  Node* with_local_base(Node* node) {
    if (!node->is_by_constant(Op::add) || node->width != rules_.word) return nullptr;
    const bool is_in_frame = mentions(node, [](const Node* part) { return part->op == Op::frame; });
    return is_in_frame ? rebased(builder_, node->operand(0), local_address(node->operand(1)->signed_number()))
                       : nullptr;
  }

  Function& function_;
  StackRules rules_;
  Builder builder_;
  std::map<std::int64_t, Slot> slots_;
  std::set<std::int64_t> taken_;    // offsets whose address is used for more than one access
  std::set<std::int64_t> indexed_;  // those of them that this function steps through
  std::set<std::int64_t> objects_;
  std::int64_t first_spill_ = INT64_MAX;  // of a register parameter, among the arguments
  std::int64_t last_reachable_end_ = INT64_MIN;
  bool keeps_parameters_in_slots_ = false;
  bool reloads_needlessly_ = false;
  bool takes_further_arguments_ = false;
};

}  // namespace

std::optional<std::int64_t> frame_offset(const Node* address) {
  if (address->op == Op::frame) return 0;
  if (!address->is_by_constant(Op::add) || address->operand(0)->op != Op::frame) return std::nullopt;
  const std::int64_t offset = address->operand(1)->signed_number();
  if (offset < -largest_frame || offset > largest_frame)
    throw GiveUp("its stack frame is too large to be one");
  return offset;
}

Frame promote_stack(Function& function, const StackRules& rules) {
  return Promotion(function, rules).run();
}

}  // namespace rea::decompiler
