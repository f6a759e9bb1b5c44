#pragma once

#include "workers/session/catalog/catalog.h"

// The parts of add_analysis().
namespace rea::analysis {

void add_overview(Catalog& catalog);
void add_listing_tools(Catalog& catalog);
void add_procedure_tools(Catalog& catalog);
void add_code_tools(Catalog& catalog);
void add_dossier(Catalog& catalog);
void add_tracing_tools(Catalog& catalog);
void add_navigation_tools(Catalog& catalog);
void add_annotation_tools(Catalog& catalog);
void add_apple_type_tools(Catalog& catalog);

}  // namespace rea::analysis
