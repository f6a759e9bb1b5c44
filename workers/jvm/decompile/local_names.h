#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "workers/jvm/decompile/method_ir.h"

namespace rea::jvm {

// Java lets no local hide another, so a name is free again only when its scope ends.
class LocalNames {
 public:
  explicit LocalNames(MethodIr& method);

  // Its debug name, or else one that says what it holds.
  const std::string& declare(const Node* variable, const Node* first_value = nullptr);
  std::string declare_other(Type type);
  [[nodiscard]] const std::string& of(const Node* variable) const { return names_[variable->number()]; }
  [[nodiscard]] bool is_in_scope(std::string_view name) const { return in_scope_.contains(name); }

  // For a scope.
  [[nodiscard]] std::size_t mark() const { return declared_.size(); }
  void release(std::size_t mark);

 private:
  std::string take(const std::string& stem, bool is_debug_name);
  [[nodiscard]] std::string stem_for(Type type, const Node* value) const;

  MethodIr& method_;
  std::vector<std::string> names_;  // by variable
  std::set<std::string, std::less<>> in_scope_;
  std::vector<std::string> declared_;
  std::set<std::string_view> reserved_;  // for those with debug names
};

}  // namespace rea::jvm
