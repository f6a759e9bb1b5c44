#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "workers/session/conclusions/function_dossier.h"

// Each dimension of a function, in a form that does not depend on where the function lies.
namespace rea::projections {

struct Projection {
  CanonicalJson value;
  std::optional<std::size_t> count;
  bool is_complete = true;
  std::string obstacle;  // why it cannot be compared, if it cannot
};

// One that an engine made up from an address.
bool is_generated_name(std::string_view name);

bool has_reference_kinds(const FunctionDossier& dossier);
// Whether it uses data of whose content the dossier says nothing, as in those that REA 2.0 made.
bool lacks_data(const FunctionDossier& dossier);
bool uses_data(const FunctionDossier& dossier);

Projection identity(const FunctionDossier& dossier);
Projection comments(const FunctionDossier& dossier);
Projection calls(const FunctionDossier& dossier);
Projection references(const FunctionDossier& dossier, bool with_kinds);
Projection strings_and_names(const FunctionDossier& dossier);
Projection control_flow(const FunctionDossier& dossier);

std::string assembly_text(const FunctionDossier& dossier);

// For a position-independent engine, with a serial number in place of each address.
std::string pseudocode_text(const FunctionDossier& dossier);

}  // namespace rea::projections
