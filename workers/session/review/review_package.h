#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "workers/session/diff/finding.h"
#include "workers/session/evidence/evidence.h"
#include "workers/session/packages/scan.h"

namespace rea::review {

inline constexpr std::size_t default_review_bytes = 16'000;

struct Inquiry {
  ScanOptions options;
  std::optional<std::string> path;  // only this file or folder
  std::optional<std::string> kind;  // only this finding, with every place
  std::optional<std::string> cursor;
  std::size_t max_bytes = default_review_bytes;  // of the whole Evidence record
  bool wants_every_place = false;
  bool wants_report = false;
};

// The records are sealed, but in no ledger yet.
struct Reviewed {
  EvidencePtr inventory;  // what `evidence` links to
  EvidencePtr evidence;
  std::optional<explain::Level> highest_level;  // on any page
  CanonicalJson report;  // {components, findings, sha256}, whole; null unless it was wanted
};

// The permit must allow revealing content.
Reviewed review_package(const Call& call, PackageRoot root, const Inquiry& inquiry);

}  // namespace rea::review
