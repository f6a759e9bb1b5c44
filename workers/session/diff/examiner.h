#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>

#include "workers/session/diff/explanation.h"
#include "workers/session/diff/package.h"

namespace rea::explain {

struct Focus {
  std::function<bool(const EntryPair&)> includes;
  bool is_one_file = false;             // keep as much of its hunks as anyone could page through
  std::optional<std::string> function;  // keep all hunks of the functions that answer to this
  bool wants_assembly = false;          // of those, in place of pseudocode
  bool is_for_report = false;
};

// Has the workers find what each package runs, and compare the files that changed or came into use. A file
// that cannot be fetched or parsed gets an obstacle, and the rest goes on.
Examined examine(const Call& call, std::array<Package, 2>& packages, const Pairing& pairing,
                 const Focus& focus);

}  // namespace rea::explain
