#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "workers/scripts/scopes.h"

namespace rea::scripts {

// Stands in a folded text for what is known only when the script runs.
inline constexpr char gap = '\x1f';

// What the expressions of a JavaScript or Python script stand for, as far as that can be told without running
// it. The work is linear in the script, and recursion is cut off at a fixed depth.
class Values {
 public:
  Values(const SyntaxTree& tree, const Scopes& scopes);

  // With literals, sums, templates, variables that are set once, joins and the common encodings folded.
  std::string text_of(Node node) { return with_allowance().fold(node, 0); }
  // The same, if it has no gap.
  std::optional<std::string> constant_of(Node node);

  // The dotted path from a module or a global, through imports and aliases: "child_process.exec" for `run`
  // after `const {exec: run} = require("node:child_process")`. A root that is not known is "?", and a
  // variable that leads nowhere stands for itself.
  std::string origin_of(Node node) { return with_allowance().trace(node, 0); }

  // Whether a text was left as a gap to keep the work linear.
  [[nodiscard]] bool is_exhausted() const { return is_exhausted_; }

  // The expression that a variable is set to, if it is set once; else `node` itself.
  [[nodiscard]] Node definition_of(Node node) const;
  // The name of a member, a subscript, a pair or a method.
  std::string key_of(Node node) { return with_allowance().key(node, 0); }

  // The parts of a string or a template that lie between its substitutions: one more than there are of those.
  [[nodiscard]] std::vector<std::string> pieces_of(Node literal) const;

 private:
  std::string fold(Node node, int depth);
  std::string fold_call(Node call, int depth);
  std::string fold_variable(Node name, int depth);
  std::string fold_format(Node format, Node arguments, std::string_view mark, int depth);
  std::optional<std::vector<std::string>> fold_list(Node node, int depth);
  void append(std::string& text, std::string_view part);
  Values& with_allowance();
  bool can_afford(std::string_view text);

  std::string trace(Node node, int depth);
  std::string trace_call(Node call, int depth);
  std::string trace_variable(Node name, int depth);
  std::string trace_write(Node target, int depth);
  std::string key(Node node, int depth);

  const SyntaxTree& tree_;
  const Scopes& scopes_;
  std::int64_t work_left_;
  bool is_exhausted_ = false;
  std::unordered_map<BindingId, std::string> texts_;
  std::unordered_map<BindingId, std::string> origins_;
};

// The operands of `a + b + c`, without recursion. `signs` has the operators that count.
std::vector<Node> terms_of(Node sum, std::string_view signs = "+");
bool is_sum(Node node, std::string_view signs = "+");

// Whether a function of that origin loads the module that its first argument names.
bool is_loader(std::string_view origin);
// "fs" for "node:fs".
std::string_view module_name(std::string_view specifier);

// The name that a function or a class is declared with, assigned to or stored under, or nothing.
std::string name_of_function(Node function);

}  // namespace rea::scripts
