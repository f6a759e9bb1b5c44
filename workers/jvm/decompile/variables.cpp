// No value is propagated in SSA form, so the values that meet in a phi were all in one local, and can share a
// variable without any copy.

#include <algorithm>
#include <map>

#include "workers/decompiler/ir/graph.h"
#include "workers/decompiler/ir/rewrite.h"
#include "workers/decompiler/passes/passes.h"
#include "workers/jvm/decompile/passes.h"

namespace rea::jvm {
namespace {

class VariableRecovery {
  using Kind = Operation::Kind;

 public:
  explicit VariableRecovery(MethodIr& method)
      : method_(method), function_(method.function), values_(function_) {}

  void run() {
    ir::order_blocks(function_);
    drop_redundant_phis();
    if (method_.is_dalvik()) {
      look_through_casts();
      // A dexer lets all paths share one return.
      while (ir::split_returns(function_)) ir::order_blocks(function_);
      drop_redundant_phis();
    }
    join_constructors();
    for (auto [value, local] : method_.debug_names) {
      while (value->replacement != nullptr) value = value->replacement;
      name(value, local);
    }
    propagate_constants();
    isolate_stack_phis();
    find_webs();
    for (Block* block : function_.blocks) write_assignments(block);
    for (Block* block : function_.blocks) block->phis.clear();
    for (Block* block : function_.blocks) {
      if (block->exit == Exit::jump && block->successors.size() > 1)
        ir::jump_only_to(block, block->successors[0]);
    }
  }

 private:
  struct Value {
    Node* parent = nullptr;  // towards the one that stands for its web
    const Local* debug = nullptr;
    Node* constant = nullptr;  // that a copy without a name holds
    Node* variable = nullptr;
    bool is_shared = false;  // with other values
    bool is_on_stack = false;
  };

  static bool is_stored(const Node* node) { return node->op == Op::copy && node->constant == stored; }
  static bool is_unset(const Node* node) { return node->op == Op::parameter || node->op == Op::undefined; }

  Node* source_of(Node* value) const {
    for (; value->op == Op::copy; value = value->operand(0)) function_.spend(1);
    return value;
  }

  void drop_redundant_phis() {
    while (ir::replace_redundant_phis(function_)) ir::rewrite(function_);
  }

  [[nodiscard]] bool is_stored_cast(const Node* value) const {
    return is_stored(value) && method_.is(value->operand(0), Kind::cast) &&
           method_.has_effect(value->operand(0));
  }

  // Where a register was cast on one path only, what goes on is the value that it had before.
  void look_through_casts() {
    for (const Block* block : function_.blocks) {
      for (Node* phi : block->phis) {
        for (Node*& operand : phi->operands) {
          if (!is_stored_cast(operand)) continue;
          function_.spend(phi->operands.size());
          Node* before = operand->operand(0)->operand(0);
          if (before == phi || std::ranges::find(phi->operands, before) != phi->operands.end())
            operand = before;
        }
      }
    }
  }

  // An object is made where its constructor is called, and the copies of it that came before must wait.
  void join_constructors() {
    struct Object {
      std::vector<Node*> calls;
      std::vector<Node*> copies;
    };
    std::map<std::uint32_t, Object> objects;
    for (const Block* block : function_.blocks) {
      for (Node* effect : block->effects) {
        const bool is_call = method_.is(effect, Kind::call_special) && method_.calls(effect, "", "<init>");
        const Node* made = effect->op == Op::copy || is_call ? source_of(effect->operand(0)) : effect;
        if (made == effect || !method_.is(made, Kind::allocate)) continue;
        Object& object = objects[made->id];
        if (is_call || object.calls.empty()) (is_call ? object.calls : object.copies).push_back(effect);
      }
    }
    for (const auto& [id, object] : objects) {
      if (object.calls.size() != 1) continue;
      Node* call = object.calls[0];
      Node* made = source_of(call->operand(0));
      if (method_.operation(call)->wanted[0] != method_.operation(made)->type) continue;
      make_construction(method_, call);
      made->replacement = call;
      std::vector<Node*>& effects = call->block->effects;
      function_.spend((effects.size() + made->block->effects.size()) * (object.copies.size() + 1) / 8);
      for (Node* copy : object.copies) std::erase(std::exchange(copy->block, call->block)->effects, copy);
      effects.insert(std::ranges::find(effects, call) + 1, object.copies.begin(), object.copies.end());
    }
    ir::rewrite(function_);
  }

  void name(Node* value, const Local* local) {
    if ((value->op == Op::phi || is_stored(value)) && values_[value].debug == nullptr)
      values_[value].debug = local;
  }

  // DEX uses one register's zero as null, false and 0.0 alike.
  void propagate_constants() {
    const auto update = [&](ir::Operands& operands) {
      for (Node*& operand : operands) {
        if (Node* constant = values_[operand].constant) operand = constant;
      }
    };
    for (Block* block : function_.blocks) {
      for (Node* effect : block->effects) {
        update(effect->operands);
        if (effect->op == Op::copy && values_[effect].debug == nullptr &&
            (effect->operand(0)->is_constant() || effect->operand(0)->op == Op::symbol))
          values_[effect].constant = effect->operand(0);
      }
      update(block->values);
    }
  }

  // Values that meet on the stack can have been anywhere, so copies keep them apart.
  void isolate_stack_phis() {
    const auto is_on_stack = [&](const Node* value) {
      return value->op == Op::phi ? values_[value].is_on_stack : !is_stored(value) && !is_unset(value);
    };
    std::vector<Node*> found;
    for (std::size_t known = SIZE_MAX; std::exchange(known, found.size()) != found.size();) {
      for (const Block* block : function_.blocks) {
        for (Node* phi : block->phis) {
          function_.spend(phi->operands.size());
          if (is_on_stack(phi) || std::ranges::none_of(phi->operands, is_on_stack)) continue;
          values_[phi].is_on_stack = true;
          found.push_back(phi);
        }
      }
    }
    for (Node* phi : found) {
      Block* block = phi->block;
      function_.spend(block->phis.size() + block->effects.size());
      Node* inner = function_.make_effect(block, Op::phi, 32);
      for (std::size_t index = 0; Block * from : block->predecessors) {
        Node* value = phi->operand(index++);
        if (Node* constant = values_[value].constant) value = constant;
        function_.origin = from->exit_origin;
        if (!is_unset(value))
          value = from->effects.emplace_back(function_.make_effect(from, Op::copy, 32, {value}));
        inner->operands.push_back(value);
      }
      std::ranges::replace(block->phis, phi, inner);
      phi->op = Op::copy;
      phi->operands = {inner};
      block->effects.insert(block->effects.begin(), phi);
    }
  }

  Node* web_of(Node* value) {
    Node* root = value;
    while (values_[root].parent != nullptr) root = values_[root].parent;
    while (value != root) value = std::exchange(values_[value].parent, root);
    return root;
  }

  void unite(Node* kept, Node* other) {
    kept = web_of(kept);
    other = web_of(other);
    if (kept == other) return;
    const Local* debug = values_[other].debug;
    values_[other].parent = kept;
    values_[kept].is_shared = true;
    if (values_[kept].debug == nullptr) values_[kept].debug = debug;
  }

  void find_webs() {
    std::map<const Local*, Node*> by_name;
    const auto unite_by_name = [&](Node* value) {
      if (const Local* local = values_[value].debug)
        unite(by_name.try_emplace(local, value).first->second, value);
    };
    for (const Block* block : function_.blocks) {
      std::ranges::for_each(block->phis, unite_by_name);
      std::ranges::for_each(block->effects, unite_by_name);
    }
    std::vector<std::pair<Node*, Node*>> constants;
    for (const Block* block : function_.blocks) {
      for (Node* phi : block->phis) {
        values_[web_of(phi)].is_shared = true;
        for (Node* operand : phi->operands) {
          if (values_[operand].constant != nullptr) {
            constants.emplace_back(operand, phi);
          } else if (!is_unset(operand)) {
            unite(phi, operand);
          }
        }
      }
    }
    for (const auto& [copy, phi] : constants) {
      std::vector<Node*>& webs = takers_[copy];
      function_.spend(webs.size());
      if (std::ranges::find(webs, web_of(phi)) == webs.end()) webs.push_back(web_of(phi));
    }
  }

  Node* variable_of(Node* value) {
    if (is_unset(value)) throw GiveUp("it reads a local that nothing has set");
    if (ir::is_leaf(value->op)) return value;
    Value& web = values_[web_of(value)];
    if (web.variable == nullptr) {
      web.variable = method_.add_variable();
      method_.variable(web.variable).debug = web.debug;
    }
    return web.variable;
  }

  void write_copy(Block* block, Node* copy) {
    Node* source = copy->operand(0);
    if (values_[copy].constant != nullptr) {
      for (Node* web : takers_[copy]) assign(block, variable_of(web), source, copy->origin);
      return;
    }
    Node* from = variable_of(source);
    const Value own = values_[web_of(copy)];
    const bool is_settled = MethodIr::is_variable(from) && !values_[web_of(source)].is_shared;
    if (method_.is(source, Kind::parameter)) {
      method_.variable(variable_of(copy)).is_parameter = true;
      block->assignments.back().target = variable_of(copy);
    } else if (is_settled && !own.is_shared && own.debug == nullptr && own.variable == nullptr) {
      values_[copy].variable = from;
    } else {
      assign(block, variable_of(copy), from, copy->origin);
    }
  }

  // A shared constant cannot say where it was assigned, so each such assignment has one of its own.
  void assign(Block* block, Node* target, Node* value, Address origin) {
    if (value->is_constant()) {
      function_.origin = origin;
      value = function_.make_unshared(Op::constant, value->width, {}, value->constant);
    }
    block->assignments.push_back({target, value});
  }

  void write_assignments(Block* block) {
    for (Node* effect : std::exchange(block->effects, {})) {
      if (effect->op == Op::copy) {
        write_copy(block, effect);
        continue;
      }
      if (method_.is(effect, Kind::lock) || method_.is(effect, Kind::unlock))
        method_.operations[effect->number()].monitor = source_of(effect->operand(0));
      for (Node*& operand : effect->operands) operand = variable_of(operand);
      block->assignments.push_back({effect->width != 0 ? variable_of(effect) : nullptr, effect});
    }
    for (Node*& value : block->values) value = variable_of(value);
  }

  MethodIr& method_;
  ir::Function& function_;
  ir::NodeMap<Value> values_;
  std::map<const Node*, std::vector<Node*>> takers_;  // the webs into which each constant flows
};

}  // namespace

void recover_variables(MethodIr& method) {
  VariableRecovery(method).run();
}

}  // namespace rea::jvm
