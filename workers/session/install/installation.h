#pragma once

// What `install` adds to a review or a diff.

#include <string>
#include <string_view>

#include "workers/session/catalog/call.h"
#include "workers/session/install/scenario.h"

namespace rea::install {

Field install_field();

struct Installation {
  CanonicalJson json;              // {evidence_ids, findings, status}, in at most about 5 KB
  std::string_view highest_level;  // empty without findings
};

// Each takes what capture_installation gave.
Installation describe_installation(const Evidence& capture);
// `are_identical` says that the two packages have the same content.
Installation compare_installations(const Evidence& before, const Evidence& after, bool are_identical);

// A record like `findings`, whose result also has the member `installation`.
EvidencePtr with_installation(const Evidence& findings, const Installation& installation);

}  // namespace rea::install
