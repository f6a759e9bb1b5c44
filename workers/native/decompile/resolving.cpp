// What the file says of the places that a function uses.

#include <algorithm>

#include "workers/decompiler/ir/graph.h"
#include "workers/decompiler/ir/linear.h"
#include "workers/decompiler/passes/passes.h"
#include "workers/decompiler/passes/stack.h"
#include "workers/native/decompile/routine.h"
#include "workers/native/sorted.h"

namespace rea::native {
namespace {

using ir::Op;

constexpr Address page_size = 4096;

class Resolving {
 public:
  explicit Resolving(Routine& routine)
      : routine_(routine),
        program_(routine.program),
        image_(program_.image()),
        code_(routine.code),
        make_(code_) {
    for (const auto& [address, used] : routine.instructions) {
      if (used != 0) used_.insert(used);
    }
  }

  void run() {
    ir::tidy(code_);
    if (drop_stack_checks()) ir::tidy(code_);
    bool has_changed = rewrite(code_, [&](Node* node, const Node*) { return as_address(node); });
    for (ir::Block* block : code_.blocks) {
      if (block->exit != ir::Exit::dispatch || routine_.has_indexed_tables) continue;
      index_table(block);
      has_changed = true;
    }
    routine_.has_indexed_tables = true;
    // A slot may lead to a pointer, and that to a constant.
    for (int round = 0; round < 3 && (fold_loads() || has_changed); ++round) {
      if (!rewrite(code_, [&](Node* node, const Node*) { return as_address(node); })) break;
      has_changed = true;
    }
    if (has_changed) ir::tidy(code_);
  }

 private:
  bool drop_stack_checks() {
    bool has_dropped = false;
    for (ir::Block* block : code_.blocks) {
      const Node* last =
          block->exit == ir::Exit::stop && !block->effects.empty() ? block->effects.back() : nullptr;
      if (last == nullptr || last->op != Op::call || !routine_.sites[last->number()].is_stack_check) continue;
      const auto is_visible = [&](const Node* effect) {
        return effect != last && writes_memory(effect->op) &&
               (effect->op != Op::store || !ir::frame_offset(effect->operand(0)));
      };
      if (std::ranges::any_of(block->effects, is_visible)) continue;
      for (std::vector<ir::Block*> waiting{block}; !waiting.empty();) {
        ir::Block* failing = waiting.back();
        waiting.pop_back();
        for (ir::Block* from : std::vector(failing->predecessors)) {
          code_.spend(1);
          if (from->exit == ir::Exit::jump && from->effects.empty()) waiting.push_back(from);
          if (from->exit != ir::Exit::branch || !is_stack_test(from->values[0])) continue;
          forget_difference(from->values[0]);
          jump_only_to(from, from->successors[from->successors[0] == failing ? 1 : 0]);
          has_dropped = true;
        }
      }
    }
    return has_dropped;
  }

  // Go compares the stack pointer with a limit, and C a word in the frame with the guard.
  [[nodiscard]] bool is_stack_test(const Node* test) const {
    const auto is_in_frame = [](const Node* node) { return node->op == Op::frame; };
    if (routine_.convention.is_go) return ir::mentions(test, is_in_frame);
    return (test->op == Op::eq || test->op == Op::ne) && test->operand(0)->op == Op::load &&
           test->operand(1)->op == Op::load && std::ranges::any_of(test->operands, [](const Node* load) {
             return load->operand(0)->op == Op::add;
           });
  }

  // Comparing the guard leaves a register with it, or with its difference from the copy. Neither is a result.
  void forget_difference(const Node* test) {
    if (routine_.convention.is_go) return;
    Node* left = test->operand(0);
    Node* right = test->operand(1);

    for (const Op op : {Op::sub, Op::bit_xor}) {
      for (const ir::Operands& sides : {ir::Operands{left, right}, ir::Operands{right, left}})
        code_.intern(op, left->width, sides)->replacement = make_.undefined(left->width);
    }
    for (Node* side : {left, right}) {
      if (side->operand(0)->op != Op::add) side->replacement = make_.undefined(side->width);
    }
  }

  Node* place(Address target) {
    if (const Function* function = image_.is_code(target) ? program_.function_holding(target) : nullptr;
        function != nullptr && function->is_stub() && function->start == target) {
      if (program_.import_behind(target) != nullptr) return import(target);
      target = program_.own_function_behind(target);
    }
    return make_.address(routine_.convention.word, target);
  }

  Node* import(Address through) {
    return code_.intern(Op::symbol, routine_.convention.word, {},
                        code_.name_number(linked_name(program_, through)));
  }

  Node* as_address(Node* node) {
    if (node->width != routine_.convention.word) return nullptr;
    if (node->op == Op::address ||
        (node->is_constant() && image_.has_fixed_addresses && used_.contains(node->number())))
      return place(node->number());
    if (!node->is_by_constant(Op::add)) return nullptr;
    // An index may have been added to a page, or to the offset table, before the rest of a table's address.
    ir::Linear sum(node);
    const auto anchor = std::ranges::find_if(sum.terms, [&](const ir::Term& term) {
      const Address address = term.value->number();
      return term.factor == 1 && term.value->op == Op::address &&
             (address == image_.offset_table ||
              (image_.machine == Machine::arm64 && address % page_size == 0));
    });
    if (anchor == sum.terms.end() || used_.empty()) return nullptr;
    const Address target =
        (anchor->value->number() + sum.offset) & static_cast<Address>(ir::mask_of(sum.width));
    const auto after = used_.upper_bound(target);
    const bool is_before_nearer =
        after == used_.end() || (after != used_.begin() && target - *std::prev(after) <= *after - target);
    const Address table = is_before_nearer ? *std::prev(after) : *after;
    anchor->value = make_.address(sum.width, table);
    sum.offset = static_cast<std::int64_t>(target - table);
    return sum.build(make_);
  }

  void index_table(ir::Block* block) {
    const JumpTable& table = routine_.tables.at(block->exit_origin);
    const auto size = static_cast<std::int64_t>((table.end - table.start) / table.targets.size());
    Node* index = nullptr;
    ir::mentions(block->values[0], [&](const Node* node) {
      if (node->op != Op::load || index != nullptr) return false;
      Node* start = make_.address(node->operand(0)->width, table.start);
      ir::Linear offset(node->operand(0));
      const auto base = std::ranges::find_if(offset.terms, [](const ir::Term& term) {
        return term.value->op == Op::address && term.factor == 1;
      });
      if (base == offset.terms.end()) return false;
      offset.add(make_.sub(base->value, start), 1);
      offset.terms.erase(base);
      const bool is_scaled =
          offset.offset % size == 0 &&
          std::ranges::all_of(offset.terms, [&](const ir::Term& term) { return term.factor % size == 0; });
      for (ir::Term& term : offset.terms) term.factor /= is_scaled ? size : 1;
      offset.offset /= is_scaled ? size : 1;
      index = make_.apply_number(Op::udiv, offset.build(make_), is_scaled ? 1 : size);
      return true;
    });
    if (index == nullptr) throw ir::GiveUp("it jumps through a table in a way that is not understood");
    block->values = {index};
  }

  Node* constant_at(Address address, unsigned width) {
    const Section* section = image_.section_at(address);
    if (section == nullptr || section->holds_variables()) return nullptr;
    const Address end = address + width / 8;
    const auto pointers = all_within(
        image_.pointers, address - std::min<Address>(address, image_.word_size - 1), end, &Pointer::at);
    if (!pointers.empty()) {
      if (pointers[0].at != address || width != routine_.convention.word) return nullptr;
      return pointers[0].is_import() ? import(address) : place(pointers[0].target);
    }
    const std::string_view bytes = image_.bytes_from(address);
    if (section->permissions.write || section->role == Section::Role::slots || bytes.size() < width / 8)
      return nullptr;
    ir::Bits value = 0;
    for (unsigned index = width / 8; index-- > 0;)
      value = value << 8 | static_cast<unsigned char>(bytes[index]);
    return make_.constant(width, value);
  }

  bool fold_loads() {
    bool has_folded = false;
    for (const ir::Block* block : code_.blocks) {
      for (Node* effect : block->effects) {
        if (effect->op != Op::load || effect->operand(0)->op != Op::address) continue;
        effect->replacement = constant_at(effect->operand(0)->number(), effect->width);
        has_folded |= effect->replacement != nullptr;
      }
    }
    return has_folded;
  }

  Routine& routine_;
  const Program& program_;
  const Image& image_;
  ir::Function& code_;
  ir::Expressions make_;
  std::set<Address> used_;  // the addresses that its instructions use
};

}  // namespace

void resolve(Routine& routine) {
  Resolving(routine).run();
}

}  // namespace rea::native
