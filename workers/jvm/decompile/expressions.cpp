// Java evaluates from left to right. A value moves down to its one use only past what cannot tell.

#include <algorithm>
#include <ranges>

#include "workers/jvm/decompile/passes.h"

namespace rea::jvm {
namespace {

// How many statements back it looks.
constexpr std::size_t farthest_definition = 24;

class ExpressionBuilder {
  using Kind = Operation::Kind;

 public:
  explicit ExpressionBuilder(MethodIr& method) : method_(method) {}

  bool run() {
    method_.count_mentions();
    for (Block* block : method_.function.blocks) rebuild(block);
    return has_changed_;
  }

 private:
  // What evaluating something does.
  struct Traits {
    bool has_effect = false;
    bool is_seen_by_handlers = false;  // it sets a variable that a handler may read
    ir::Operands reads;
    ir::Operands writes;
  };

  struct Leaf {
    Node** place = nullptr;
    bool is_conditional = false;
    bool is_captured = false;
    unsigned depth = 0;
  };

  void add_own(Traits& traits, Node* node) {
    method_.function.spend(1);
    traits.has_effect |= method_.has_effect(node);
    if (MethodIr::is_variable(node)) traits.reads.push_back(node);
    const Operation* operation = method_.operation(node);
    if (operation != nullptr && operation->sets_variable()) add_write(traits, node->operand(0));
  }

  void add_write(Traits& traits, Node* variable) {
    traits.writes.push_back(variable);
    traits.is_seen_by_handlers |= is_protected_ && method_.variable(variable).writes > 1;
  }

  Traits traits_of(const Assignment& assignment) {
    Traits traits;
    for_each_node(assignment.value, [&](Node* node) { add_own(traits, node); });
    if (assignment.target != nullptr) add_write(traits, assignment.target);
    return traits;
  }

  // Adds what is evaluated before `place`. True once it is reached.
  bool add_before(Traits& traits, Node*& node, Node* const* place) {
    if (&node == place) return true;
    for (Node*& operand : node->operands) {
      if (add_before(traits, operand, place)) return true;
    }
    add_own(traits, node);
    return false;
  }

  static bool holds(const ir::Operands& variables, const Node* variable) {
    return std::ranges::find(variables, variable) != variables.end();
  }

  [[nodiscard]] bool commute(const Traits& a, const Traits& b) const {
    const auto disturbs = [&](const Traits& one, const Traits& other) {
      method_.function.spend(one.writes.size() * (other.reads.size() + other.writes.size()));
      return (one.has_effect && (other.has_effect || other.is_seen_by_handlers)) ||
             std::ranges::any_of(one.writes, [&](const Node* variable) {
               return holds(other.reads, variable) || holds(other.writes, variable);
             });
    };
    return !disturbs(a, b) && !disturbs(b, a);
  }

  void find_leaves(Node*& node, Leaf leaf, std::vector<Leaf>& leaves) const {
    leaf.place = &node;
    if (MethodIr::is_variable(node)) return leaves.push_back(leaf);
    const Operation* operation = method_.operation(node);
    ++leaf.depth;
    leaf.is_captured = method_.is(node, Kind::lambda);
    for (std::size_t index = operation != nullptr && operation->sets_variable() ? 1 : 0;
         index < node->operands.size(); ++index) {
      leaf.is_conditional |= operation == nullptr && index > 0;
      find_leaves(node->operands[index], leaf, leaves);
    }
  }

  // The index of the latest statement that assigns to it, or the number of statements.
  [[nodiscard]] std::size_t definition_of(const Node* variable) const {
    for (std::size_t back = 1; back <= std::min(done_.size(), farthest_definition); ++back) {
      if (done_[done_.size() - back].target == variable) return done_.size() - back;
    }
    return done_.size();
  }

  bool can_move(std::size_t index, const Traits& moved, Node*& root, const Leaf& leaf) {
    if (leaf.is_conditional && (moved.has_effect || !moved.writes.empty())) return false;
    Traits before;
    add_before(before, root, leaf.place);
    return commute(moved, before) &&
           std::ranges::all_of(done_ | std::views::drop(index + 1),
                               [&](const Assignment& passed) { return commute(moved, traits_of(passed)); });
  }

  void erase(std::size_t index) {
    done_.erase(done_.begin() + static_cast<std::ptrdiff_t>(index));
    has_changed_ = true;
  }

  void try_to_inline(Node*& root, const Leaf& leaf, bool is_assigned) {
    LocalVariable& variable = method_.variable(*leaf.place);
    const std::size_t index = variable.is_temporary() ? definition_of(variable.node) : done_.size();
    if (index == done_.size() || leaf.is_captured) return;
    Node* value = done_[index].value;
    // An exception is taken first, or not at all.
    if (method_.is(value, Kind::caught) && !(is_assigned && leaf.depth == 0 && done_.size() == 1)) return;
    if ((variable.reads > 1 && !MethodIr::is_variable(value)) ||
        leaf.depth + depth_of(value) > deepest_java_expression ||
        !can_move(index, traits_of({nullptr, value}), root, leaf))
      return;
    *leaf.place = value;
    has_changed_ = true;
    if (--variable.reads == 0) return erase(index);
    ++method_.variable(value).reads;
  }

  void inline_into(Node*& root, bool is_assigned) {
    std::vector<Leaf> leaves;
    find_leaves(root, {}, leaves);
    method_.function.spend(leaves.size() * farthest_definition / 4);
    for (const Leaf& leaf : leaves | std::views::reverse) try_to_inline(root, leaf, is_assigned);
  }

  // False if nothing is left of it.
  bool drop_unused_target(Assignment& statement) {
    if (statement.target == statement.value) return false;
    if (statement.target == nullptr) return true;
    const LocalVariable& variable = method_.variable(statement.target);
    if (variable.reads > 0 || variable.debug != nullptr || variable.is_parameter ||
        method_.is(statement.value, Kind::caught))
      return true;
    const Traits traits = traits_of({nullptr, statement.value});
    if (!traits.has_effect && traits.writes.empty()) return false;
    // Java has no other expression that can be a statement.
    const Operation* operation = method_.operation(statement.value);
    if (operation != nullptr && operation->kind != Kind::call_site &&
        !method_.calls(statement.value, "java/lang/StringBuilder", "toString") &&
        (operation->is_call() || operation->kind == Kind::construct || operation->sets_variable()))
      statement.target = nullptr;
    return true;
  }

  // The statement `back` places before the end, if it sets that variable and nothing else does.
  Assignment* sole_definition(const Node* variable, std::size_t back = 1) {
    if (done_.size() < back || !MethodIr::is_variable(variable)) return nullptr;
    Assignment& found = done_[done_.size() - back];
    return found.target == variable && method_.variable(variable).writes == 1 ? &found : nullptr;
  }

  bool is_read_by(Node* value, const Node* variable) {
    return holds(traits_of({nullptr, value}).reads, variable);
  }

  // `t = e; x = t;` becomes `x = e; t = x;`, after which `t` can go.
  void prefer_target(Assignment& statement) {
    Assignment* before = statement.target != nullptr ? sole_definition(statement.value) : nullptr;
    if (before == nullptr || !method_.variable(statement.value).is_temporary() ||
        method_.variable(statement.target).is_temporary() || MethodIr::is_variable(before->value))
      return;
    const LocalVariable& target = method_.variable(statement.target);
    if (target.debug == nullptr && method_.is(before->value, Kind::caught)) return;
    --method_.variable(statement.value).reads;
    ++method_.variable(statement.target).reads;
    before->target = statement.target;
    std::swap(statement.target, statement.value);
  }

  // `t = x; x = x + 1;`
  bool join_increment(const Assignment& statement) {
    Node* sum = statement.value;
    if (done_.empty() || statement.target == nullptr || done_.back().value != statement.target ||
        done_.back().target == nullptr || !method_.variable(done_.back().target).is_temporary() ||
        method_.variable(done_.back().target).reads != 1 || !method_.is(sum, Kind::binary))
      return false;
    const Operation& operation = *method_.operation(sum);
    const Local* debug = method_.variable(statement.target).debug;
    if (operation.symbol != "+" || operation.type != "I" || sum->operand(0) != statement.target ||
        !(sum->operand(1)->is(1) || sum->operand(1)->is_all_ones()) ||
        (debug != nullptr && debug->descriptor != "I"))
      return false;
    method_.function.origin = sum->origin;
    done_.back().value = method_.make(
        {.kind = Kind::increment, .type = "I", .wanted = {"I"}, .number = sum->operand(1)->signed_number()},
        {statement.target});
    return true;
  }

  // A dexer knows that `append` returns its receiver, and goes on with the register that it has.
  bool join_append(const Assignment& statement) {
    constexpr std::string_view builder = "java/lang/StringBuilder";
    Node* call = statement.value;
    if (statement.target != nullptr || !method_.calls(call, builder, "append") || call->operands.size() != 2)
      return false;
    Assignment* before = sole_definition(call->operand(0));
    if (before == nullptr || !method_.variable(before->target).is_temporary() ||
        !(method_.calls(before->value, builder, "append") ||
          method_.calls(before->value, builder, "<init>")) ||
        is_read_by(call->operand(1), before->target) || depth_of(before->value) >= deepest_java_expression ||
        depth_of(call) >= deepest_java_expression)
      return false;
    --method_.variable(before->target).reads;
    call->operands[0] = std::exchange(before->value, call);
    return true;
  }

  // `a = new T[2]; a[0] = x; a[1] = y;`
  bool join_array(const Assignment& statement) {
    Node* last = statement.value;
    const bool is_fill = method_.is(last, Kind::fill_array);
    if (!is_fill && !(method_.is(last, Kind::write_element) && last->operand(1)->is_constant())) return false;
    Node* array = last->operand(0);
    const std::size_t length = is_fill ? last->operands.size() - 1 : last->operand(1)->number() + 1;
    const std::size_t stores = is_fill ? 0 : length - 1;
    Assignment* made = sole_definition(array, stores + 1);
    if (made == nullptr || !method_.is(made->value, Kind::new_array) || made->value->operands.size() != 1 ||
        !made->value->operand(0)->is(length))
      return false;
    ir::Operands elements(last->operands.begin() + 1,
                          is_fill ? last->operands.end() : last->operands.begin() + 1);
    for (std::size_t index = 0; !is_fill && index < length; ++index) {
      const Node* store = index < stores ? done_[done_.size() - stores + index].value : last;
      if (!method_.is(store, Kind::write_element) || store->operand(0) != array ||
          !store->operand(1)->is(index) || is_read_by(store->operand(2), array) ||
          depth_of(store) > deepest_java_expression)
        return false;
      elements.push_back(store->operand(2));
    }
    const Type type = method_.operation(made->value)->type;
    method_.function.origin = made->value->origin;
    made->value = method_.make(
        {.kind = Kind::array_literal, .type = type, .wanted = std::vector(length, type.substr(1))}, elements);
    method_.variable(array).reads -= stores + 1;
    done_.resize(done_.size() - stores);
    return true;
  }

  // D8 moves a variable between registers, and gives each its name.
  void forget_second_name(const Assignment& statement) {
    if (statement.target == nullptr || !MethodIr::is_variable(statement.value)) return;
    const Local* name = method_.variable(statement.target).debug;
    LocalVariable& source = method_.variable(statement.value);
    if (name == nullptr || source.debug == nullptr || source.debug->name != name->name ||
        source.writes != 1 || source.reads != 1 || source.is_parameter)
      return;
    source.debug = nullptr;
    has_changed_ = true;
  }

  void add(Assignment statement) {
    forget_second_name(statement);
    if (!drop_unused_target(statement)) {
      has_changed_ = true;
      return;
    }
    inline_into(statement.value, statement.target != nullptr);
    if (join_increment(statement) || join_append(statement) || join_array(statement)) {
      has_changed_ = true;
      return;
    }
    prefer_target(statement);
    done_.push_back(statement);
  }

  // `while ((line = next()) != null)`, and the same after && or ||.
  void embed_assignment(Block* block) {
    if (block->exit != Exit::branch || done_.size() != 1 || done_[0].target == nullptr || block->id == 0 ||
        method_.is(done_[0].value, Kind::caught) || !method_.protections.empty())
      return;
    const auto is_later = [&](const Block* from) { return from->id >= block->id; };
    const Block* first = block->predecessors[0];
    const auto is_shared = [&](const Block* next) { return std::ranges::count(first->successors, next) > 0; };
    const bool is_second_test = block->predecessors.size() == 1 && first->exit == Exit::branch &&
                                first->region == block->region &&
                                std::ranges::any_of(block->successors, is_shared);
    if (!is_second_test && std::ranges::none_of(block->predecessors, is_later)) return;
    std::vector<Leaf> leaves;
    find_leaves(block->values[0], {}, leaves);
    const auto leaf =
        std::ranges::find(leaves, done_[0].target, [](const Leaf& each) { return *each.place; });
    if (leaf == leaves.end() || leaf->is_captured || leaf->depth + depth_of(done_[0].value) > 12 ||
        !can_move(0, traits_of(done_[0]), block->values[0], *leaf))
      return;
    method_.function.origin = block->exit_origin;
    *leaf->place = method_.make({.kind = Kind::assign}, {done_[0].target, done_[0].value});
    erase(0);
  }

  void rebuild(Block* block) {
    const auto protection = method_.protections.find(block);
    is_protected_ = block->region != nullptr ||
                    (protection != method_.protections.end() && !protection->second.clauses.empty());
    done_.clear();
    for (const Assignment& statement : block->assignments) add(statement);
    for (Node*& value : block->values) inline_into(value, false);
    embed_assignment(block);
    block->assignments = done_;
  }

  MethodIr& method_;
  std::vector<Assignment> done_;
  bool is_protected_ = false;
  bool has_changed_ = false;
};

}  // namespace

bool build_expressions(MethodIr& method) {
  return ExpressionBuilder(method).run();
}

}  // namespace rea::jvm
