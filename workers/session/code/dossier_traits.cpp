#include "workers/session/code/dossier_traits.h"

#include "workers/session/json/json_view.h"

namespace rea::analysis {

void DossierTraits::write(JsonWriter& out) const {
  out.begin_object().field("digests_data", digests_data).field("position_independent", position_independent);
  out.field("infers_pseudocode", infers_pseudocode).end_object();
}

DossierTraits DossierTraits::of(const Evidence& dossier) {
  const JsonView traits = JsonView(dossier.raw_result)["traits"];
  // Records that REA 2.0 stored state none. This is what its built-in engine promised.
  if (traits.is_null() && dossier.provider.id == "rea-native")
    return {.position_independent = true, .digests_data = true};
  return {.position_independent = traits["position_independent"].is_true(),
          .digests_data = traits["digests_data"].is_true(),
          .infers_pseudocode = traits["infers_pseudocode"].is_true()};
}

}  // namespace rea::analysis
