#pragma once

#include <array>
#include <map>
#include <memory>
#include <span>

#include "workers/engine/program.h"

namespace rea::engine {

// A program with its index in order, and the analyst's notes: the engine's answers about it.
class Browser {
 public:
  Browser(std::unique_ptr<Program> program, std::vector<File> files);

  [[nodiscard]] const Program& program() const { return *program_; }
  [[nodiscard]] const std::vector<File>& files() const { return files_; }

  [[nodiscard]] analysis::Page<analysis::Item> list(const analysis::ListQuery& query) const;
  [[nodiscard]] analysis::NameLookup find_name(std::string_view name) const;
  [[nodiscard]] analysis::Location locate(Address address) const;
  [[nodiscard]] std::vector<Address> references_to(Address address) const;
  // An import counts as a procedure with no code.
  [[nodiscard]] std::optional<analysis::Procedure> describe(const analysis::ProcedureQuery& query) const;
  bool annotate(const analysis::Annotation& annotation);

  // The innermost procedure or import.
  [[nodiscard]] const Symbol* procedure_holding(Address address) const;
  [[nodiscard]] const Symbol* symbol_at(Address address) const;
  [[nodiscard]] const analysis::Item* string_at(Address address) const;
  // Of its own code, and not of the procedures inside it; by source.
  [[nodiscard]] std::vector<Edge> edges_from(const Symbol& procedure) const;

 private:
  // From here to the start of the next.
  struct Stretch {
    Address start = 0;
    const Symbol* procedure = nullptr;
  };

  void complete_document();
  void lay_out_procedures();
  [[nodiscard]] const std::map<Address, std::string>& notes(analysis::AnnotationKind kind) const;
  [[nodiscard]] std::string name_of(const Symbol& symbol) const;
  [[nodiscard]] std::optional<analysis::Item> item_holding(Address address) const;
  [[nodiscard]] std::vector<Edge> edges_to(Address address) const;
  void add_scan(analysis::Procedure& procedure, std::vector<Edge> incoming, std::vector<Edge> outgoing,
                Address end) const;

  std::unique_ptr<Program> program_;
  std::vector<File> files_;
  std::vector<Stretch> stretches_;
  std::array<std::map<Address, std::string>, 4> notes_;  // by AnnotationKind
};

}  // namespace rea::engine
