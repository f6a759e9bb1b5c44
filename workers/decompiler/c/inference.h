#pragma once

#include "workers/decompiler/c/layout.h"
#include "workers/decompiler/c/type.h"
#include "workers/decompiler/interface.h"
#include "workers/decompiler/ir/linear.h"
#include "workers/decompiler/structure/variables.h"

namespace rea::decompiler::c {

// Gives values C types by how they are used, after Steensgaard: values that flow together are one class. A
// wrong guess costs a cast, and never changes the meaning.
class Inference {
 public:
  Inference(Function& function, const Variables& variables, const Interface& interface, Types& types);

  const Type* type_of(const Node* node);
  // How a pointer is used; null if it is none.
  const Layout* layout_of(const Node* node);
  // `slot`, with what is known of the value in it.
  Slot refined(Slot slot, const Node* value);
  // The same for a function with one result.
  Slot result_slot(const Function& function);
  const Type* type_of(const Slot& slot);

  // An address as a sum, and the term of that which is the pointer.
  [[nodiscard]] Linear sum_of(Node* address, bool is_definition) const;
  Node* base_of(const Linear& sum, bool may_guess = false);

 private:
  static constexpr std::uint32_t no_layout = ~0U;

  struct Class {
    std::uint32_t parent = 0;
    std::uint32_t layout = no_layout;  // a pointer has one
    int floats = 0;                    // votes, against those for an integer
    int signs = 0;                     // likewise, against those for unsigned
    bool is_number = false;
  };

  std::uint32_t find(std::uint32_t id);
  Class& class_of(const Node* node) { return classes_[find(node->id)]; }
  void unite(std::uint32_t left, std::uint32_t right);
  void unite(const Node* left, const Node* right);
  void unite_layouts(std::uint32_t left, std::uint32_t right);
  std::uint32_t find_layout(std::uint32_t id);
  std::uint32_t make_pointer(const Node* node);

  void observe(const Node* node);
  void observe_slot(const Node* value, const Slot& slot);
  void vote(const Node* value, int signs, bool is_number = true);
  bool observe_access(const Node* access, bool may_guess);
  bool observe_sum(Node* sum, bool may_guess);
  void find_pointers(const Function& function);
  void spread_signs();

  const Type* type_of(std::uint32_t id, unsigned width, int depth);
  const Type* target_of(std::uint32_t layout, int depth);

  const Variables& variables_;
  const Interface& interface_;
  Types& types_;
  std::vector<Class> classes_;  // by node
  std::vector<Layout> layouts_;
  std::vector<std::uint32_t> layout_parents_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> waiting_;  // classes to unite
  std::vector<std::pair<const Node*, const Node*>> interior_;     // a pointer, and one at a distance from it
  std::map<std::uint32_t, const Type*> targets_;                  // by layout
};

}  // namespace rea::decompiler::c
