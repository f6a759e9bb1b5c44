#include "workers/jvm/decompile/typing.h"

#include <algorithm>

#include "workers/jvm/decompile/passes.h"
#include "workers/jvm/names.h"

namespace rea::jvm {

Typing::Typing(MethodIr& method)
    : method_(method), result_(prototype_of(method.found.method.descriptor).result) {}

bool Typing::is_zero_or_one(const Node* value) {
  if (value->op == Op::select) return is_zero_or_one(value->operand(1)) && is_zero_or_one(value->operand(2));
  return value->op == Op::zext || (value->is_constant() && value->constant <= 1);
}

bool Typing::fits(std::int64_t number, Type type) {
  if (type == "Z") return number == 0 || number == 1;
  if (type == "B") return number == static_cast<std::int8_t>(number);
  if (type == "S") return number == static_cast<std::int16_t>(number);
  return type != "C" || number == static_cast<std::uint16_t>(number);
}

bool Typing::is_subtype(Type type, Type supertype) const {
  while (type.starts_with('[') && supertype.starts_with('[')) {
    type.remove_prefix(1);
    supertype.remove_prefix(1);
  }
  if (type == supertype) return true;
  method_.function.spend(64);
  return is_reference(type) && (supertype == object_type ||
                                method_.program.hierarchy().is_subtype(class_of(type), class_of(supertype)));
}

Type Typing::join(Type left, Type right) const {
  if (left.empty() || left == right) return right;
  if (right.empty()) return left;
  if (!is_reference(left) || !is_reference(right))
    return is_int_like(left) && is_int_like(right) ? "I" : left;
  return is_subtype(left, right) ? right : is_subtype(right, left) ? left : object_type;
}

// The bitwise operators of int serve boolean too.
Type Typing::of_binary(const Node* node, const Operation& operation) const {
  if (operation.type != "I" || operation.symbol.find_first_of("&|^") != 0) return operation.type;
  Type type;
  for (const Node* operand : node->operands) {
    const Type own = of(operand);
    if (own.empty() ? operand->is_constant() && !is_zero_or_one(operand) : own != "Z") return "I";
    type = join(type, own);
  }
  return type;
}

Type Typing::of(const Node* value) const {
  method_.function.spend(1);
  if (MethodIr::is_variable(value)) return method_.variable(value).type;
  if (value->op == Op::select) {
    const Type type = join(of(value->operand(1)), of(value->operand(2)));
    const auto is_too_large = [&](const Node* arm) {
      return arm->is_constant() && !fits(arm->signed_number(), type);
    };
    return std::ranges::any_of(value->operands, is_too_large) ? "I" : type;
  }
  const Operation* operation = method_.operation(value);
  if (operation == nullptr) return value->is_constant() || value->op == Op::zext ? "" : "Z";
  if (operation->kind == Operation::Kind::binary) return of_binary(value, *operation);
  if (operation->sets_variable()) return of(value->operand(0));
  if (operation->kind != Operation::Kind::read_element) return operation->type;
  const Type array = of(value->operand(0));
  return array.starts_with('[') ? array.substr(1) : array.empty() ? "" : operation->type;
}

Type Typing::wanted(const Node* node, std::size_t index) const {
  using enum Operation::Kind;
  const Operation& operation = *method_.operation(node);
  const Type stated = operation.wanted[index];
  switch (operation.kind) {
    case assign: return of(node->operand(0));
    case binary: return of(node) == "Z" ? "Z" : stated;
    case write_element:
    case fill_array: {
      const Type array = of(node->operand(0));
      return index >= (operation.kind == fill_array ? 1 : 2) && array.starts_with('[') ? array.substr(1)
                                                                                       : stated;
    }
    case test: {
      const Type type = stated.empty() ? join(of(node->operand(0)), of(node->operand(1))) : stated;
      const auto suits = [&](const Node* side) {
        return side->is_constant() ? fits(side->signed_number(), type)
                                   : type != "Z" || !of(side).empty() || is_zero_or_one(side);
      };
      if (is_reference(type)) return object_type;
      return std::ranges::all_of(node->operands, suits) &&
                     (operation.number <= 1 || (!type.empty() && type != "Z"))
                 ? type
                 : "I";
    }
    default: return stated;
  }
}

Type Typing::wanted(Exit exit, const Node* value) const {
  switch (exit) {
    case Exit::branch: return "Z";
    case Exit::give_back: return result_;
    case Exit::stop: return throwable_type;
    case Exit::attempt: return object_type;
    default: return method_.is(value, Operation::Kind::selector) ? of(value) : "I";
  }
}

namespace {

// What is assigned to a variable decides its type. For one that gets only constants, its uses do.
class Inference {
 public:
  explicit Inference(MethodIr& method) : method_(method), typing_(method), facts_(method.variables.size()) {}

  void run() {
    for (const Block* block : method_.function.blocks) {
      for (const auto& [target, value] : block->assignments) add_definitions(target, value);
      for (Node* value : block->values) add_definitions(nullptr, value);
    }
    for (LocalVariable& variable : method_.variables) {
      if (variable.debug != nullptr && is_plausible(variable)) fix(variable, variable.debug->descriptor);
    }
    for (int round = 0; round < 8; ++round) {
      propagate();
      if (!follow_uses()) break;
    }
    for (LocalVariable& variable : method_.variables) {
      if (variable.type.empty()) variable.type = default_type(variable);
    }
    propagate();
    take_parameters();
  }

 private:
  struct Facts {
    std::vector<const Node*> values;  // each arm of a choice by itself
    std::vector<Type> uses;
    bool is_fixed = false;
  };

  Facts& facts(const Node* variable) { return facts_[variable->number()]; }

  void add_value(const Node* variable, const Node* value) {
    if (value->op != Op::select) return facts(variable).values.push_back(value);
    add_value(variable, value->operand(1));
    add_value(variable, value->operand(2));
  }

  void add_definitions(const Node* target, Node* value) {
    if (target != nullptr) add_value(target, value);
    if (method_.is(value, Operation::Kind::parameter) && !method_.is_dalvik() &&
        method_.operation(value)->number >= 0)
      fix(method_.variable(target), method_.operation(value)->type);
    for_each_node(value, [&](const Node* node) {
      if (method_.is(node, Operation::Kind::assign)) add_value(node->operand(0), node->operand(1));
      if (method_.is(node, Operation::Kind::increment)) fix(method_.variable(node->operand(0)), "I");
    });
  }

  void fix(LocalVariable& variable, Type type) {
    variable.type = type;
    facts(variable.node).is_fixed = true;
  }

  // Nothing verifies debug information, and a false type would change what the code seems to do.
  bool is_plausible(const LocalVariable& variable) {
    const Type stated = variable.debug->descriptor;
    const bool is_valid = is_reference(stated) || is_int_like(stated) || is_wide(stated) || stated == "F";
    return is_valid && std::ranges::all_of(facts(variable.node).values, [&](const Node* value) {
             if (value->is_constant())
               return is_reference(stated) ? value->is(0)
                                           : is_wide(stated) == (value->width == 64) &&
                                                 Typing::fits(value->signed_number(), stated);
             const Type type = typing_.of(value);
             return type.empty() || type == stated || (is_reference(type) && is_reference(stated)) ||
                    (is_int_like(type) && stated == "I") || (type == "B" && stated == "S");
           });
  }

  void propagate() {
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      for (LocalVariable& variable : method_.variables) {
        method_.function.spend(1);
        if (facts(variable.node).is_fixed) continue;
        Type type = variable.type;
        for (const Node* value : facts(variable.node).values) type = typing_.join(type, typing_.of(value));
        for (const Node* value : facts(variable.node).values) {
          if (value->is_constant() && !Typing::fits(value->signed_number(), type)) type = "I";
        }
        has_changed |= std::exchange(variable.type, type) != type;
      }
    }
  }

  void add_uses(const Node* value, Type wanted) {
    if (MethodIr::is_variable(value) && !wanted.empty()) facts(value).uses.push_back(wanted);
    const bool is_operation = method_.operation(value) != nullptr;
    // Until a bitwise operation has a type, it wants of its operands what is wanted of it.
    const bool is_open = method_.is(value, Operation::Kind::binary) && typing_.of(value).empty();
    for (std::size_t index = 0; index < value->operands.size(); ++index) {
      add_uses(value->operand(index), is_open                                ? wanted
                                      : is_operation                         ? typing_.wanted(value, index)
                                      : value->op == Op::select && index > 0 ? wanted
                                                                             : "Z");
    }
  }

  Type type_from_uses(const LocalVariable& variable) {
    const Facts& known = facts(variable.node);
    Type type;
    for (const Type use : known.uses) {
      if (use != object_type)
        type = type.empty() || !typing_.is_subtype(use, type) ? typing_.join(type, use) : use;
    }
    if (variable.type.empty()) {
      const bool is_used = std::ranges::count(known.uses, object_type) > 0;
      return type.empty() && is_used ? object_type : type;
    }
    // Values of several classes, which the program uses as one class.
    const auto is_object = [&](const Node* value) {
      return typing_.of(value) == object_type && value != variable.node;
    };
    return !is_reference(type) || std::ranges::any_of(known.values, is_object) ? object_type : type;
  }

  bool follow_uses() {
    for (Facts& each : facts_) each.uses.clear();
    for (const Block* block : method_.function.blocks) {
      for (const auto& [target, value] : block->assignments)
        add_uses(value, target != nullptr ? typing_.of(target) : "");
      for (const Node* value : block->values) add_uses(value, typing_.wanted(block->exit, value));
    }
    bool has_changed = false;
    for (LocalVariable& variable : method_.variables) {
      if (facts(variable.node).is_fixed || !(variable.type.empty() || variable.type == object_type)) continue;
      const Type type = type_from_uses(variable);
      if (type == variable.type) continue;
      has_changed = true;
      facts(variable.node).is_fixed = !variable.type.empty();
      variable.type = type;
    }
    return has_changed;
  }

  Type default_type(const LocalVariable& variable) {
    const std::vector<const Node*>& values = facts(variable.node).values;
    if (std::ranges::all_of(values, Typing::is_zero_or_one) && !values.empty() && values[0]->width != 64)
      return "Z";
    for (const Node* value : values) {
      if (method_.is(value, Operation::Kind::read_element)) return method_.operation(value)->type;
    }
    return !values.empty() && values[0]->width == 64 ? "J" : "I";
  }

  // A register that starts as a parameter may go on to hold what that parameter could not.
  void take_parameters() {
    method_.count_mentions();
    std::vector<Assignment> kept;
    for (auto [target, value] : method_.function.blocks[0]->assignments) {
      if (!method_.is(value, Operation::Kind::parameter)) {
        kept.push_back({target, value});
        continue;
      }
      const Operation& parameter = *method_.operation(value);
      LocalVariable& variable = method_.variable(target);
      if (variable.type != parameter.type || (parameter.number < 0 && variable.writes > 1)) {
        variable.is_parameter = false;
        kept.push_back({target, method_.add_variable()});
        target = kept.back().value;
        method_.variable(target) = {
            .node = target, .debug = variable.debug, .type = parameter.type, .is_parameter = true};
      }
      method_.variable(target).is_this = parameter.number < 0;
      if (parameter.number >= 0) method_.parameters.push_back(target);
    }
    method_.function.blocks[0]->assignments = std::move(kept);
  }

  MethodIr& method_;
  Typing typing_;
  std::vector<Facts> facts_;
};

}  // namespace

void infer_types(MethodIr& method) {
  Inference(method).run();
}

}  // namespace rea::jvm
