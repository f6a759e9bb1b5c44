#pragma once

#include <functional>
#include <map>

#include "workers/decompiler/c/expression_writer.h"
#include "workers/decompiler/structure/statement.h"

namespace rea::decompiler::c {

struct Line {
  std::string text;
  std::vector<Address> origins;    // of its effects and operations
  std::vector<Address> mentions;   // the places in the program that it refers to
  std::vector<std::string> notes;  // for a comment; they may hold text from the program
  std::vector<Assignment> evaluated;
  bool is_declaration = false;
};

// Writes one function that has left SSA form as C.
class FunctionWriter {
 public:
  FunctionWriter(Function& function, const Variables& variables, const Interface& interface, Unit& unit);

  [[nodiscard]] FunctionType type() const;
  [[nodiscard]] std::string signature(std::string_view name);
  [[nodiscard]] const Scope& scope() const { return scope_; }
  // As declared by the last write().
  [[nodiscard]] const std::vector<std::string>& locals() const { return locals_; }

  // In the compilable form, `storage_of` gives an expression for the address of each global.
  std::vector<Line> write(std::string_view name,
                          const std::function<std::string(const Node*, const Entity&)>& storage_of);

 private:
  void declare(const Statements& body);
  void declare_frame();
  void define_place(const Entity& entity, const std::string& address);

  Line& add_line(const std::string& text);
  void attribute(const Statement& statement);
  std::string assignment(const Statement& statement);
  void write_list(const Statements& list);
  void write_block(const std::string& head, const Statement& statement, const Statements& body,
                   bool needs_braces = false);
  void write_conditional(const Statement& statement, const std::string& prefix);
  void write_loop(const Statement& loop);
  void write_dispatch(const Statement& dispatch);
  void write_return(const Statement& statement);
  std::string label_of(const Block* block);

  Function& function_;
  const Variables& variables_;
  const Interface& interface_;
  Unit& unit_;
  Inference inference_;
  Scope scope_;
  ExpressionWriter expressions_;

  std::vector<Line> lines_;
  std::size_t depth_ = 0;
  std::set<const Statement*> declarations_;  // assignments that declare their variable
  std::map<const Block*, std::size_t> labels_;
  std::vector<std::string> macros_;
  std::vector<std::string> locals_;
};

}  // namespace rea::decompiler::c
