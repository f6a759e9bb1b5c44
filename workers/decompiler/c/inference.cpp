#include "workers/decompiler/c/inference.h"

#include <algorithm>
#include <ranges>

namespace rea::decompiler::c {
namespace {

constexpr int pointer_rounds = 6;
constexpr int deepest_pointer = 12;

bool is_arithmetic(Op op) {
  return (op >= Op::add && op <= Op::mul) || (op >= Op::bit_and && op <= Op::shl);
}

// It negates a float, or takes its magnitude, if its operand is one.
bool may_change_sign(const Node* node) {
  return node->width >= 32 && ((node->op == Op::bit_xor && node->operand(1)->is(sign_bit(node->width))) ||
                               (node->op == Op::bit_and && node->operand(1)->is(~sign_bit(node->width))));
}

std::uint64_t magnitude(std::int64_t value) {
  return value < 0 ? -static_cast<std::uint64_t>(value) : value;
}

}  // namespace

Inference::Inference(Function& function, const Variables& variables, const Interface& interface, Types& types)
    : variables_(variables), interface_(interface), types_(types), classes_(function.node_count()) {
  for (std::uint32_t id = 0; id < classes_.size(); ++id) classes_[id].parent = id;
  for (const Node* node : variables.nodes()) observe(node);
  for (std::size_t index = 0; index < interface.parameters.size(); ++index)
    observe_slot(interface.parameters[index], interface.parameter_slots[index]);
  for (const Block* block : function.blocks) {
    for (std::size_t index = 0; block->exit == Exit::give_back && index < block->values.size(); ++index)
      observe_slot(block->values[index], interface.results[index]);
  }
  find_pointers(function);
  spread_signs();
}

std::uint32_t Inference::find(std::uint32_t id) {
  while (id >= classes_.size()) classes_.push_back({static_cast<std::uint32_t>(classes_.size())});
  while (classes_[id].parent != id) id = classes_[id].parent = classes_[classes_[id].parent].parent;
  return id;
}

std::uint32_t Inference::find_layout(std::uint32_t id) {
  while (layout_parents_[id] != id) id = layout_parents_[id] = layout_parents_[layout_parents_[id]];
  return id;
}

void Inference::unite(const Node* left, const Node* right) {
  // One constant serves values that have nothing to do with each other.
  const auto is_shared = [](const Node* node) { return node->is_constant() || node->op == Op::undefined; };
  if (!is_shared(left) && !is_shared(right)) unite(left->id, right->id);
}

void Inference::unite(std::uint32_t left, std::uint32_t right) {
  waiting_.emplace_back(left, right);
  while (!waiting_.empty()) {
    const std::uint32_t kept = find(waiting_.back().first);
    const std::uint32_t other = find(waiting_.back().second);
    waiting_.pop_back();
    if (kept == other) continue;
    const Class gone = classes_[other];
    classes_[other].parent = kept;
    Class& whole = classes_[kept];
    whole.floats += gone.floats;
    whole.signs += gone.signs;
    whole.is_number |= gone.is_number;
    if (whole.layout == no_layout) whole.layout = gone.layout;
    if (gone.layout != no_layout) unite_layouts(whole.layout, gone.layout);
  }
}

// The classes of fields that coincide are left waiting.
void Inference::unite_layouts(std::uint32_t left, std::uint32_t right) {
  left = find_layout(left);
  right = find_layout(right);
  if (left == right) return;
  if (layouts_[left].uses.size() < layouts_[right].uses.size()) std::swap(left, right);
  layout_parents_[right] = left;
  Layout& whole = layouts_[left];
  const Layout gone = std::move(layouts_[right]);
  whole.strides.insert(gone.strides.begin(), gone.strides.end());
  whole.is_stepped |= gone.is_stepped;
  whole.is_text |= gone.is_text;
  for (const auto& [place, use] : gone.uses) {
    Layout::Use& known = whole.uses.try_emplace(place, use).first->second;
    known.is_indexed |= use.is_indexed;
    waiting_.emplace_back(known.value, use.value);
  }
}

std::uint32_t Inference::make_pointer(const Node* node) {
  Class& own = class_of(node);
  if (own.layout == no_layout) {
    own.layout = static_cast<std::uint32_t>(layouts_.size());
    layouts_.emplace_back();
    layout_parents_.push_back(own.layout);
  }
  return find_layout(own.layout);
}

void Inference::vote(const Node* value, int signs, bool is_number) {
  if (value->is_constant()) return;
  Class& own = class_of(value);
  own.signs += signs;
  own.is_number |= is_number;
}

void Inference::observe_slot(const Node* value, const Slot& slot) {
  if (value->is_constant() || value->op == Op::undefined) return;
  class_of(value).floats += slot.kind == Slot::Kind::floating ? 4 : -1;
  if (slot.kind == Slot::Kind::is_signed || slot.kind == Slot::Kind::is_unsigned)
    vote(value, slot.kind == Slot::Kind::is_signed ? 1 : -1,
         slot.width < interface_.word || !slot.name.empty());
  if ((slot.kind == Slot::Kind::pointer || slot.kind == Slot::Kind::text) &&
      value->width == interface_.word) {
    const std::uint32_t layout = make_pointer(value);
    layouts_[layout].is_text |= slot.kind == Slot::Kind::text;
  }
}

void Inference::observe(const Node* node) {
  if (variables_.is_named(node)) unite(variables_.of(node), node);
  const Op op = node->op;
  if (op >= Op::address && op <= Op::thread_pointer) make_pointer(node);
  if (op == Op::allocate) make_pointer(node);
  if (op == Op::phi || op == Op::copy || op == Op::select || may_change_sign(node)) {
    for (const Node* operand : node->operands | std::views::drop(op == Op::select ? 1 : 0)) {
      unite(node, operand);
      if (op == Op::phi && operand->is_constant() &&
          (!operand->is(0) || std::ranges::any_of(node->operands, [&](const Node* other) {
            return other->op == Op::add && other->operand(0) == node;
          })))
        vote(node, 0);
    }
  } else if (op == Op::call) {
    const Call& call = interface_.calls[node->number()];
    for (std::size_t index = 0; index < call.arguments.size(); ++index)
      observe_slot(node->operand(index + 1), call.arguments[index]);
    if (call.results.size() == 1) observe_slot(node, call.results[0]);
    if (node->operand(0)->width == interface_.word && !node->operand(0)->is_constant())
      make_pointer(node->operand(0));
  } else if (op == Op::result && node->operand(0)->op == Op::call) {
    observe_slot(node, interface_.calls[node->operand(0)->number()].results[node->number()]);
  } else if (op >= Op::fadd && op <= Op::float_to_float) {
    const bool takes_integer = op == Op::signed_to_float || op == Op::unsigned_to_float;
    const bool gives_integer = op == Op::float_to_signed || op == Op::float_to_unsigned;
    for (const Node* operand : node->operands) {
      if (takes_integer) vote(operand, op == Op::signed_to_float ? 2 : -2);
      if (!operand->is_constant()) class_of(operand).floats += takes_integer ? -2 : 2;
    }
    if (gives_integer) vote(node, op == Op::float_to_signed ? 2 : -2);
    class_of(node).floats += gives_integer || is_comparison(op) ? -2 : 4;
  } else if (!is_effect(op) && !is_leaf(op) && op != Op::result) {
    const bool is_signed = op == Op::sdiv || op == Op::srem || op == Op::ashr || op == Op::slt ||
                           op == Op::sle || op == Op::sext;
    const bool is_unsigned = op == Op::udiv || op == Op::urem || op == Op::lshr || op == Op::ult ||
                             op == Op::ule || op == Op::zext || op == Op::rotl;
    // x86 zero-extends whether or not anything asked for it, and a range check is unsigned whatever it
    // checks.
    const bool is_weak = (op == Op::zext && node->operand(0)->width == 32) ||
                         (op == Op::ult && node->operand(1)->is_constant());
    const int signs = (is_signed ? 2 : is_unsigned ? -2 : 0) / (is_weak ? 2 : 1);
    const bool is_number = op != Op::add && op != Op::sub && op != Op::bit_and && op != Op::extract &&
                           (op < Op::eq || op > Op::ule);
    for (const Node* operand : node->operands | std::views::take(op >= Op::shl && op <= Op::rotl ? 1 : 2)) {
      vote(operand, signs, is_number);
      if (!operand->is_constant() && op != Op::extract && op != Op::concat) class_of(operand).floats -= 1;
    }
    vote(node, node->is_extension() ? 0 : signs, is_number && op != Op::concat);
    if (op == Op::mul && node->operand(1)->is_constant() && node->operand(1)->signed_number() > 1 << 20)
      vote(node, -1);
  }
}

Linear Inference::sum_of(Node* address, bool is_definition) const {
  if (is_definition || !variables_.is_named(address))
    return Linear(address, [this](const Node* node) { return variables_.is_named(node); });
  Linear whole(address->width);
  whole.add(address, 1);
  return whole;
}

Node* Inference::base_of(const Linear& sum, bool may_guess) {
  Node* guess = nullptr;
  int candidates = 0;
  for (const auto& [value, factor] : sum.terms) {
    if (class_of(value).layout != no_layout && factor == 1) return value;
    if (factor != 1 || (class_of(value).is_number && sum.terms.size() > 1) || value->is_extension()) continue;
    if (candidates++ == 0) guess = value;
  }
  return may_guess ? guess : nullptr;
}

bool Inference::observe_access(const Node* access, bool may_guess) {
  const Linear sum = sum_of(access->operand(0), false);
  const auto is_possible = [&](const Term& term) {
    return term.factor == 1 && !class_of(term.value).is_number;
  };
  const Node* base = base_of(sum, may_guess || std::ranges::count_if(sum.terms, is_possible) <= 1);
  if (base == nullptr) return false;
  const Node* value = access->op == Op::store ? access->operand(1) : access;
  const std::uint32_t id = value->is_constant() || value->op == Op::undefined ? access->id : value->id;
  Layout& layout = layouts_[make_pointer(base)];
  for (const Term& term : sum.terms) {
    if (term.value == base) continue;
    layout.strides.insert(magnitude(term.factor));
    if (class_of(term.value).layout == no_layout) vote(term.value, 0);
  }
  Layout::Use& use = layout.uses.try_emplace({sum.offset, value->width}, Layout::Use{id}).first->second;
  use.is_indexed |= sum.terms.size() > 1;
  unite(use.value, id);
  return true;
}

// A pointer plus a number is a pointer, and so is one term of a sum that is.
bool Inference::observe_sum(Node* node, bool may_guess) {
  const Linear sum = sum_of(node, true);
  const auto is_subtracted_pointer = [&](const Term& term) {
    return term.factor == -1 && class_of(term.value).layout != no_layout;
  };
  const bool is_pointer = class_of(node).layout != no_layout;
  if (!is_pointer && (class_of(node).is_number || std::ranges::any_of(sum.terms, is_subtracted_pointer)))
    return false;
  const Node* base = base_of(sum, is_pointer && (may_guess || sum.terms.size() == 1));
  if (base == nullptr) return false;
  const std::uint32_t own = make_pointer(node);
  const std::uint32_t layout = make_pointer(base);
  for (const Term& term : sum.terms) {
    if (term.value != base) layouts_[layout].strides.insert(magnitude(term.factor));
  }
  if (own == layout && sum.offset != 0) layouts_[layout].strides.insert(magnitude(sum.offset));
  layouts_[layout].is_stepped |= own == layout;
  if (sum.offset != 0) {
    interior_.emplace_back(base, node);
  } else {
    unite(base, node);
  }
  return true;
}

void Inference::find_pointers(const Function& function) {
  // Sums that are values of their own, and not just a part of an address.
  NodeMap<char> is_whole(function);
  for (const Block* block : function.blocks) {
    for (const Node* value : block->values) is_whole[value] = 1;
  }
  const auto is_sum = [](const Node* node) { return node->op == Op::add || node->op == Op::sub; };
  const auto is_access = [](const Node* node) { return node->op == Op::load || node->op == Op::store; };
  for (const Node* node : variables_.nodes()) {
    for (const Node* operand : node->operands | std::views::drop(is_sum(node) ? 2 : is_access(node) ? 1 : 0))
      is_whole[operand] = 1;
  }
  std::vector<Node*> open;
  std::ranges::copy_if(variables_.nodes(), std::back_inserter(open), [&](const Node* node) {
    if (node->op >= Op::eq && node->op <= Op::ule) return node->operand(0)->width == interface_.word;
    return is_access(node) || (is_sum(node) && node->width == interface_.word &&
                               (is_whole[node] != 0 || variables_.is_named(node)));
  });
  for (int round = 0; round < pointer_rounds; ++round) {
    const bool may_guess = round >= pointer_rounds / 2;
    std::erase_if(open, [&](Node* node) {
      if (is_access(node)) return observe_access(node, may_guess);
      if (is_sum(node)) return observe_sum(node, may_guess);
      const bool has_pointer =
          std::ranges::any_of(node->operands, [&](const Node* side) { return layout_of(side) != nullptr; });
      if (has_pointer) unite(node->operand(0), node->operand(1));
      return has_pointer;
    });
  }
  // A pointer into an array is one to the same elements. One to a field of a struct is not.
  for (const auto& [base, inner] : interior_) {
    const Layout::Shape outer = layout_of(base)->shape();
    const Layout::Shape part = layout_of(inner)->shape();
    const auto is_array = [&](const Node* pointer) {
      return !layout_of(pointer)->strides.empty() || layout_of(pointer)->is_text;
    };
    const bool is_alike = outer.parts.empty() || part.parts.empty() ||
                          outer.parts[0].first.second == part.parts[0].first.second;
    if (!outer.is_record && !part.is_record && is_alike && (is_array(base) || is_array(inner)))
      unite(base, inner);
  }
  for (std::uint32_t id = 0; id < layouts_.size(); ++id) {
    const Layout::Shape shape = find_layout(id) == id ? layouts_[id].shape() : Layout::Shape();
    for (const auto& [place, use] : shape.parts) {
      if (!shape.is_record) unite(shape.parts[0].second.value, use.value);
    }
  }
}

// A value that nothing says is signed or unsigned is like those that it is computed with.
void Inference::spread_signs() {
  const auto spread = [&](Node* node) {
    if (!is_arithmetic(node->op) && node->op != Op::eq && node->op != Op::ne) return;
    int signs = 0;
    Operands values(node->operands.begin(), node->operands.begin() + (node->op == Op::shl ? 1 : 2));
    if (is_arithmetic(node->op)) values.push_back(node);
    for (const Node* value : values) signs += class_of(value).signs;
    for (const Node* value : values) {
      if (class_of(value).signs == 0) vote(value, std::clamp(signs, -1, 1), false);
    }
  };
  std::ranges::for_each(variables_.nodes() | std::views::reverse, spread);
  std::ranges::for_each(variables_.nodes(), spread);
}

const Layout* Inference::layout_of(const Node* node) {
  const std::uint32_t layout = class_of(node).layout;
  return layout != no_layout ? &layouts_[find_layout(layout)] : nullptr;
}

const Type* Inference::type_of(const Node* node) {
  if (node->op == Op::copy && !variables_.is_named(node)) return type_of(node->operand(0));
  if (node->op >= Op::address && node->op <= Op::thread_pointer)
    return types_.pointer(target_of(make_pointer(node), 1));
  return type_of(node->id, node->width, 0);
}

const Type* Inference::type_of(std::uint32_t id, unsigned width, int depth) {
  const Class own = classes_[find(id)];
  if (width == 80 || (own.floats > 0 && (width == 32 || width == 64))) return types_.floating(width);
  if (own.layout == no_layout || width != interface_.word)
    return types_.integer(width, own.signs >= 0 && width < 128);
  return types_.pointer(target_of(find_layout(own.layout), depth + 1));
}

const Type* Inference::target_of(std::uint32_t layout, int depth) {
  const auto [known, is_new] = targets_.try_emplace(layout, types_.none());
  if (!is_new || depth > deepest_pointer) return known->second;
  Layout::Shape shape = layouts_[layout].shape();
  if (layouts_[layout].is_text && !shape.is_record &&
      (shape.parts.empty() || shape.parts[0].first.second == 8))
    return known->second = types_.integer(
               8, shape.parts.empty() || classes_[find(shape.parts[0].second.value)].signs > -4);
  if (shape.parts.empty()) return known->second;
  const auto& [first_place, first_use] = shape.parts[0];
  const std::uint32_t inner = classes_[find(first_use.value)].layout;
  const bool is_linked =
      inner != no_layout && find_layout(inner) == layout && first_place.first == 0 && shape.parts.size() == 1;
  if (!shape.is_record && !is_linked)
    return known->second = type_of(first_use.value, first_place.second, depth);

  Type* record = types_.add_record();
  known->second = record;
  const Layout::Place last = shape.parts.back().first;
  record->is_in_array = shape.record_size != 0;
  record->width =
      static_cast<unsigned>(record->is_in_array ? shape.record_size * 8 : last.first * 8 + last.second);
  for (const auto& [place, use] : shape.parts)
    record->fields.push_back({place.first, type_of(use.value, place.second, depth), use.is_indexed});
  return record;
}

Slot Inference::refined(Slot slot, const Node* value) {
  if (slot.kind != Slot::Kind::bits) return slot;
  const Type* type = type_of(value);
  if (type->is_pointer()) slot.kind = type->target->is_byte() ? Slot::Kind::text : Slot::Kind::pointer;
  if (type->is_integer() && (slot.width < interface_.word || class_of(value).signs != 0))
    slot.kind = type->is_signed ? Slot::Kind::is_signed : Slot::Kind::is_unsigned;
  return slot;
}

Slot Inference::result_slot(const Function& function) {
  Slot best = interface_.results[0];
  for (const Block* block : function.blocks) {
    if (block->exit != Exit::give_back || block->values[0]->is_constant()) continue;
    const Slot slot = refined(interface_.results[0], block->values[0]);
    if (best.kind == Slot::Kind::bits ||
        (best.kind < Slot::Kind::pointer && slot.kind >= Slot::Kind::pointer))
      best = slot;
  }
  return best;
}

const Type* Inference::type_of(const Slot& slot) {
  switch (slot.kind) {
    case Slot::Kind::floating: return types_.floating(slot.width);
    case Slot::Kind::text: return types_.text();
    case Slot::Kind::pointer: return types_.pointer(types_.none());
    default: return types_.integer(slot.width, slot.kind != Slot::Kind::is_unsigned);
  }
}

}  // namespace rea::decompiler::c
