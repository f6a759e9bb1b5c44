#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "workers/native/program.h"

// The engine's answers about an analysed program.
namespace rea::native {

analysis::Page<analysis::Item> list(const Program& program, const analysis::ListQuery& query);
analysis::NameLookup find_name(const Program& program, std::string_view name);
analysis::Location locate(const Program& program, Address address);

// For a function or an import, also those that reach it through a stub or a slot.
std::vector<Address> references_to(const Program& program, Address address);

// The slot of an import that has no stub counts as a procedure with no code.
std::optional<analysis::Procedure> describe_procedure(const Program& program,
                                                      const analysis::ProcedureQuery& query);

}  // namespace rea::native
