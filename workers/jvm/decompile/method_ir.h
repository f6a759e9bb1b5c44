#pragma once

// One method in the shared decompiler's IR.
//
// Bytecode is close to its source, and nearly any instruction can throw. So each is an `intrinsic` effect
// that keeps its place, whose `constant` numbers an Operation, and no rule for machine arithmetic touches it.
// Numbers and null are constants without a type: where one is used says what it is.

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "workers/decompiler/ir/function.h"
#include "workers/jvm/java_program.h"

namespace rea::jvm {

namespace ir = decompiler;
using ir::Assignment;
using ir::Block;
using ir::Exit;
using ir::GiveUp;
using ir::Node;
using ir::Op;

// A descriptor. Empty if it is not known.
using Type = std::string_view;

inline constexpr Type object_type = "Ljava/lang/Object;";
inline constexpr Type string_type = "Ljava/lang/String;";
inline constexpr Type throwable_type = "Ljava/lang/Throwable;";

inline bool is_reference(Type type) {
  return type.size() > 1;
}

inline bool is_wide(Type type) {
  return type == "J" || type == "D";
}

// Those that the virtual machine holds as an int.
inline bool is_int_like(Type type) {
  return type.size() == 1 && std::string_view("ZBSCI").find(type[0]) != std::string_view::npos;
}

// One `catch`. Its landing is a block that only takes the exception and goes to the handler's code.
struct Clause {
  std::vector<Type> types;  // none for any
  Block* landing = nullptr;
};

// In the order of both instruction sets. Each is next to its opposite.
enum class Relation : std::uint8_t { eq, ne, lt, ge, gt, le };

struct Operation {
  enum class Kind : std::uint8_t {
    parameter,  // number `number`; `this` is -1
    caught,     // by `clause`
    string,     // `constant`. Its node is a `symbol`, which any number of places may use.
    literal,    // any other `constant` that is no number
    binary,     // `symbol`
    unary,
    cast,
    order,  // -1, 0 or 1, and `number` for a NaN
    test,   // `number` is a Relation
    instance_of,
    length,
    read_field,  // ([object])
    write_field,
    read_element,
    write_element,
    allocate,   // an object before its constructor
    construct,  // both at once
    new_array,  // (lengths...)
    array_literal,
    fill_array,  // (array, elements...)
    call_static,
    call_virtual,
    call_special,  // `number` is 1 if it goes to a superclass, whichever class it names
    call_site,
    lambda,    // (captures...)
    selector,  // its operand, as what a switch with `case_labels` is on
    each,      // of its operand's elements in turn, as the setup of a loop
    lock,
    unlock,
    assign,     // (variable, value), within an expression
    increment,  // (variable), by `number`; gives what it was before
  };

  Kind kind = Kind::literal;
  Type type;                 // of its value; "V" for none
  std::vector<Type> wanted;  // of its operands
  std::string_view symbol;   // an operator, or the type that instance_of asks for
  std::int64_t number = 0;
  const Constant* constant = nullptr;
  const Clause* clause = nullptr;
  const Node* monitor = nullptr;  // tells which `lock` an `unlock` belongs to

  [[nodiscard]] bool is_call() const { return kind >= Kind::call_static && kind <= Kind::call_site; }
  [[nodiscard]] bool sets_variable() const { return kind >= Kind::assign; }
};

// After SSA form. Its node is a phi without operands, whose `constant` numbers it.
struct LocalVariable {
  Node* node = nullptr;
  const Local* debug = nullptr;
  Type type;
  bool is_parameter = false;
  bool is_this = false;
  std::uint32_t reads = 0;  // as count_mentions() last found them
  std::uint32_t writes = 0;

  // Made by the compiler or by us to hold one value.
  [[nodiscard]] bool is_temporary() const { return writes == 1 && debug == nullptr && !is_parameter; }
};

// Until try statements are recovered.
struct Protection {
  std::vector<const Clause*> clauses;  // innermost first
  bool can_throw = false;
};

enum class Attempt : std::uint8_t { catches, finally, synchronized };

// The `constant` of a copy into a local or register. Others read a local onto the stack.
inline constexpr ir::Bits stored = 2;

struct MethodIr {
  MethodIr(const JavaProgram& whole, Address start, const JavaProgram::FoundMethod& method, Code decoded)
      : program(whole), address(start), found(method), code(std::move(decoded)) {}

  const JavaProgram& program;
  Address address;
  const JavaProgram::FoundMethod& found;
  Code code;

  ir::Function function;
  std::deque<Operation> operations;
  std::deque<Clause> clauses;
  std::map<const Block*, Protection> protections;
  std::vector<std::pair<Node*, const Local*>> debug_names;  // of values in SSA form
  std::deque<LocalVariable> variables;
  std::vector<Node*> parameters;
  std::map<const Block*, Attempt> attempts;
  // For a switch on strings or an enum, the string literal or name that each case value stands for.
  std::map<const Node*, std::vector<std::string>> case_labels;

  [[nodiscard]] bool is_dalvik() const { return found.source->machine == Machine::dalvik; }
  Type type_of_class(std::string_view name);
  Type keep(std::string type) { return types_.emplace_back(std::move(type)); }

  // In no block.
  Node* make(Operation operation, ir::Operands operands);
  // Null unless the node has one.
  [[nodiscard]] const Operation* operation(const Node* node) const {
    return node->op == Op::intrinsic || node->op == Op::symbol ? &operations[node->number()] : nullptr;
  }
  [[nodiscard]] bool is(const Node* node, Operation::Kind kind) const {
    return operation(node) != nullptr && operation(node)->kind == kind;
  }
  [[nodiscard]] bool calls(const Node* node, std::string_view owner, std::string_view name) const;
  // Whether the operation itself can throw, or reads or changes anything but variables.
  [[nodiscard]] bool has_effect(const Node* node) const;
  [[nodiscard]] bool has_effect_within(const Node* node) const;

  Node* add_variable();
  static bool is_variable(const Node* node) { return node->op == Op::phi; }
  LocalVariable& variable(const Node* node) { return variables[node->number()]; }
  [[nodiscard]] std::vector<Node*> variable_nodes() const;
  void count_mentions();

  // Moves the assignments from `index` on, and the exit, to a new block.
  Block* split(Block* block, std::size_t index);
  // The reverse.
  void absorb_successor(Block* block);

 private:
  std::deque<std::string> types_;
};

// The printer and most passes recurse over expressions.
inline constexpr unsigned deepest_java_expression = 160;

unsigned depth_of(const Node* value);

template <class Visit>
void for_each_node(Node* value, const Visit& visit) {
  visit(value);
  for (Node* operand : value->operands) for_each_node(operand, visit);
}

}  // namespace rea::jvm
