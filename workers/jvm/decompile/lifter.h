#pragma once

#include <map>
#include <span>

#include "workers/decompiler/ir/builder.h"
#include "workers/jvm/decompile/method_ir.h"

namespace rea::jvm {

// What the two front ends share: blocks, handlers, locals, and the operations that both have.
class Lifter {
 public:
  explicit Lifter(MethodIr& method) : method_(method), builder_(method.function) {}
  Lifter(const Lifter&) = delete;
  Lifter& operator=(const Lifter&) = delete;
  virtual ~Lifter() = default;

  void run();

 protected:
  using Kind = Operation::Kind;
  enum class Role : std::uint8_t { plain, throws, locks, unlocks, takes_result };

  [[nodiscard]] virtual Role role_of(const Instruction& instruction) const = 0;
  // One that branches, dispatches, returns or throws must call the function of that name.
  virtual void lift(const Instruction& instruction) = 0;

  Node* read_local(std::uint32_t slot);
  void write_local(std::uint32_t slot, Node* value);
  // The operand stack. In DEX it holds only a call's result or an exception.
  void push_slot(Node* value);
  Node* pop_slot();

  Node* number(std::int64_t bits, bool is_wide = false);
  Node* literal(const Constant& constant);
  Node* emit(Operation operation, ir::Operands operands);
  Node* binary(std::string_view symbol, Type type, Node* left, Node* right);
  Node* negate(Type type, Node* value);
  Node* convert(unsigned conversion, Node* value);  // both sets list the 15 in one order
  static std::pair<Type, Type> conversion_types(unsigned conversion);
  Node* order(Type type, int if_unordered, Node* left, Node* right);
  Node* check_cast(const Constant& type, Node* value);
  Node* instance_of(const Constant& type, Node* value);
  Node* new_array(Type type, ir::Operands lengths);
  Node* access_field(Kind kind, const Constant& field, ir::Operands operands);
  // The types of a call's operands, the receiver's first.
  std::vector<Type> operand_types(Kind kind, const Instruction& call);
  Node* call(Kind kind, const Instruction& call, std::vector<Type> types, ir::Operands operands,
             bool is_super = false);
  [[nodiscard]] Type result_type(const Node* node) const { return method_.operation(node)->type; }

  void branch(Relation relation, Node* left, Node* right, Type type = {});
  void end_with(Exit exit, ir::Operands values);

  MethodIr& method_;
  ir::Builder builder_;
  std::uint32_t depth_ = 0;  // of the stack

 private:
  struct Start {
    Block* block = nullptr;
    std::uint32_t depth = 0;
  };

  void find_starts();
  [[nodiscard]] bool can_throw(const Instruction& instruction) const;
  [[nodiscard]] bool is_unlock_of_its_handler(const Instruction& unlock) const;
  [[nodiscard]] const Local* local_at(std::uint32_t slot, std::uint32_t offset) const;
  void define_parameters();
  Block* block_at(std::uint32_t offset);
  std::vector<const Clause*> clauses_at(std::uint32_t offset);
  void lift_from(std::uint32_t offset);
  void connect_exit(const Instruction& last);

  const Instruction* current_ = nullptr;
  std::map<std::uint32_t, Start> starts_;
  std::vector<std::uint32_t> waiting_;
  std::multimap<std::uint32_t, const Local*> locals_;  // by slot
  std::map<std::pair<std::uint32_t, std::vector<std::string_view>>, const Clause*> clauses_;
};

}  // namespace rea::jvm
