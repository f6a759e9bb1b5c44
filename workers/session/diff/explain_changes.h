#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>

#include "workers/session/diff/finding.h"
#include "workers/session/diff/pairing.h"
#include "workers/session/evidence/evidence.h"
#include "workers/session/packages/scan.h"

namespace rea::explain {

inline constexpr std::size_t default_answer_bytes = 8000;

struct Inquiry {
  ScanOptions options;
  std::optional<std::string> left_image;  // if it is another than that of the options
  std::optional<std::string> path;        // only this file or folder
  std::optional<std::string> function;    // only this function, in full
  bool wants_assembly = false;
  std::optional<std::string> cursor;
  std::size_t max_bytes = default_answer_bytes;  // of the whole Evidence record
  bool wants_report = false;
};

// The records are sealed, but in no ledger yet.
struct Explained {
  std::array<EvidencePtr, 2> inventories;  // what `evidence` links to
  EvidencePtr evidence;
  std::optional<Level> highest_level;  // on any page
  FileLists files;
  CanonicalJson report;  // see write_report; null unless it was wanted
};

// The permits must allow revealing content. Nested archives are opened whatever the options say.
Explained explain_changes(const Call& call, PackageRoot left, PackageRoot right, const Inquiry& inquiry);

}  // namespace rea::explain
