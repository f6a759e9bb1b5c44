#pragma once

#include <map>
#include <set>

#include "workers/decompiler/c/scope.h"
#include "workers/edits/code_diff.h"
#include "workers/native/decompile/routine.h"

namespace rea::native {

// Writes what statements do as calls of the IR's operations. Unlike C, that does not depend on the types
// which were inferred, and those may differ between two builds for the same statement.
class MeaningWriter {
 public:
  enum class Names : std::uint8_t { as_printed, by_first_use };

  MeaningWriter(const Routine& routine, const ir::c::Scope& scope, ir::c::Surroundings& surroundings,
                Names names);

  void write(edits::CodeLine& line, const ir::Assignment& assignment);
  // Writes a test or its negation, whichever is the usual form. True if it is the negation.
  bool write_test(edits::CodeLine& line, const Node* test);
  std::string name_of(const Node* node);

  std::vector<const Node*> globals;        // the data that was mentioned, in order of first use
  std::vector<std::int64_t> line_numbers;  // that were left out
  bool has_doubtful_lines = false;

 private:
  // Among the operands of a call; 0 for none.
  struct LineOperand {
    std::size_t line = 0;
    std::size_t file = 0;
    bool is_sure = false;
  };

  void find_line_numbers();
  [[nodiscard]] LineOperand line_operand_of(const Node* call) const;
  [[nodiscard]] bool takes_no_position(const Node* call) const;
  [[nodiscard]] std::size_t arguments_end(const Node* call) const;
  [[nodiscard]] std::optional<std::string_view> text_of(const Node* node) const;
  [[nodiscard]] std::string origin_of(const Node* value) const;

  std::string value(const Node* node);
  std::string operation(const Node* node);
  std::string comparison(const Node* node, bool& is_negated);
  std::string place(const Node* address);
  std::string line_number(const Node* node);
  std::string trait(std::string text);

  const Routine& routine_;
  const ir::Variables& variables_;
  const ir::c::Scope& scope_;
  ir::c::Surroundings& surroundings_;
  Names names_;
  std::map<const ir::c::Entity*, std::size_t> numbers_;
  std::set<const Node*> line_variables_;
  std::set<std::uint64_t> line_constants_;
  edits::CodeLine* line_ = nullptr;  // being written
};

// "ssl/statem.c" and the like.
bool is_source_file(std::string_view text);

}  // namespace rea::native
