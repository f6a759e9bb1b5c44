#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "workers/scripts/tree.h"

namespace rea::scripts {

using BindingId = std::uint32_t;
inline constexpr BindingId no_binding = UINT32_MAX;

// What renaming a variable everywhere would do, from the least to the most.
enum class Exposure : std::uint8_t {
  none,
  function_name,  // it names a function or a class that is handed on, whose `name` can be read
  global,         // it is declared at the top of what may be a classic script
  dynamic,        // a direct `eval` or a `with` can look it up
  fixed,          // it is not declared, or is exported, or the language gives its name a meaning
};

// A variable or a label.
struct Binding {
  std::string_view name;
  Node declaration;  // its first; none for a global that the script does not declare
  std::uint32_t reads = 0;
  Exposure exposure = Exposure::none;
  bool is_parameter = false;
};

// Which variable each name of a JavaScript or Python script means. Python's are resolved only as well as
// following values needs, and have no exposure.
class Scopes {
 public:
  explicit Scopes(const SyntaxTree& tree);

  [[nodiscard]] std::size_t size() const { return bindings_.size(); }
  [[nodiscard]] const Binding& operator[](BindingId binding) const { return bindings_[binding]; }
  [[nodiscard]] BindingId binding_of(Node name) const { return name ? binding_of_[name.id()] : no_binding; }

  // The names that give it a value, in source order.
  [[nodiscard]] std::span<const NodeId> writes_to(BindingId binding) const {
    return std::span(writes_).subspan(first_write_[binding],
                                      first_write_[binding + 1] - first_write_[binding]);
  }

 private:
  friend class ScopeResolver;

  std::vector<Binding> bindings_;
  std::vector<BindingId> binding_of_;
  std::vector<NodeId> writes_;
  std::vector<std::uint32_t> first_write_;
};

// The expression that a write assigns as a whole, or the function or class that it declares.
Node value_written_at(Node name);

}  // namespace rea::scripts
