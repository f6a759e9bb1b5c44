// The features that make up the catalog. Each declares itself, in its own folder.

#include "workers/session/catalog/catalog.h"

namespace rea {

void add_review(Catalog& catalog);
void add_explanations(Catalog& catalog);
void add_target_tools(Catalog& catalog);
void add_inventory(Catalog& catalog);
void add_versions(Catalog& catalog);
void add_search_artifact(Catalog& catalog);
void add_read_artifact(Catalog& catalog);
void add_extract_artifact(Catalog& catalog);
void add_session(Catalog& catalog);
void add_analysis(Catalog& catalog);
void add_apple_utilities(Catalog& catalog);
void add_evidence_reading(Catalog& catalog);
void add_bundles(Catalog& catalog);
void add_unknowns(Catalog& catalog);
void add_capture(Catalog& catalog);
void add_function_derivations(Catalog& catalog);
void add_changed_behavior(Catalog& catalog);
void add_judgements(Catalog& catalog);
void add_derived_commands(Catalog& catalog);
void add_policy(Catalog& catalog);
void add_reference_source(Catalog& catalog);
void add_installation(Catalog& catalog);
void add_snapshots(Catalog& catalog);

const Catalog& catalog() {
  static const Catalog whole = [] {
    Catalog declared;
    // In the order of tools/list and of the help.
    for (const auto add :
         {add_review,           add_explanations, add_search_artifact,  add_target_tools,
          add_inventory,        add_versions,     add_read_artifact,    add_extract_artifact,
          add_session,          add_analysis,     add_apple_utilities,  add_evidence_reading,
          add_bundles,          add_unknowns,     add_capture,          add_function_derivations,
          add_changed_behavior, add_judgements,   add_derived_commands, add_policy,
          add_reference_source, add_installation}) {
      add(declared);
    }
    add_snapshots(declared);  // last, since it serves whatever the others declared cacheable
    return declared;
  }();
  return whole;
}

}  // namespace rea
