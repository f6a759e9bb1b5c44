#pragma once

#include "workers/session/evidence/evidence.h"

namespace rea::analysis {

// What a provider promises of its dossiers. Each carries them in its raw result, so that whoever compares two
// need not know the provider.
struct DossierTraits {
  // Assembly text holds no address and padding is `nop`, so any other difference is a change.
  bool position_independent = false;
  // The data that a function uses is digested.
  bool digests_data = false;
  // Pseudocode, signature and locals are inferred, from other functions too. The assembly says what it is.
  bool infers_pseudocode = false;

  [[nodiscard]] bool is_any() const { return position_independent || digests_data || infers_pseudocode; }
  void write(JsonWriter& out) const;
  static DossierTraits of(const Evidence& dossier);
};

}  // namespace rea::analysis
