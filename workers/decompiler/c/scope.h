#pragma once

#include <map>
#include <set>

#include "workers/decompiler/c/inference.h"
#include "workers/decompiler/c/unit.h"

namespace rea::decompiler::c {

// A variable of the function, or a named place in memory.
struct Entity {
  std::string name;
  const Type* type = nullptr;  // of an array, its element; of a function or a string, its value
  enum class Kind : std::uint8_t { variable, object, array, function, string } kind = Kind::variable;
  std::int64_t size = 0;  // of a place; 0 if it is not known
};

// The names and types of all that one function mentions.
class Scope {
 public:
  Scope(Function& function, const Variables& variables, const Interface& interface, Inference& inference,
        Unit& unit);

  // For a named value, or an `address`, `symbol` or `local`.
  const Entity& of(const Node* node) const {
    return entities_.at(variables_.is_named(node) ? variables_.of(node)->id : node->id);
  }
  const Entity& parameter(std::size_t index) const { return of(interface_.parameters[index]); }
  const Type* result() const { return result_; }
  const Type* type_of_results(const std::vector<Slot>& results);

  // The objects in the frame, by offset, and the nodes for those outside it.
  [[nodiscard]] const std::map<std::int64_t, const Node*>& frame() const { return frame_; }
  [[nodiscard]] const std::vector<const Node*>& globals() const { return globals_; }

 private:
  void add_global(const Node* node, const std::set<Address>& compared);
  void add_frame();
  void describe_object(const Node* node, Entity& entity);
  void choose_result();
  void find_hints();
  void add_variable(const Node* node, const Type* type, std::string_view stem);
  std::string unused_name(std::string_view hint, std::string_view stem);
  const Type* type_of_variable(const Node* node);

  Function& function_;
  const Variables& variables_;
  const Interface& interface_;
  Inference& inference_;
  Unit& unit_;
  std::map<std::uint32_t, Entity> entities_;  // by node
  std::map<std::uint32_t, std::string_view> hints_;
  std::map<std::string, unsigned, std::less<>>
      taken_;  // each name, and the last number that was put after it
  std::map<std::int64_t, const Node*> frame_;
  std::vector<const Node*> globals_;
  std::set<const Node*> escaping_;  // addresses that are used for more than an access
  const Type* result_ = nullptr;
};

}  // namespace rea::decompiler::c
