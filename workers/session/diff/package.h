#pragma once

#include <memory>
#include <string>
#include <vector>

#include "workers/session/diff/finding.h"
#include "workers/session/evidence/evidence.h"
#include "workers/session/packages/fetch.h"

namespace rea::explain {

// A package under review, or one side of a comparison.
struct Package {
  PackageRoot root;
  ScanOptions options;
  std::vector<ScannedEntry> entries;
  bool is_single_file = false;  // its one entry stands for the root itself
  std::vector<std::string> limitations;
  // Of a container image. Its records and its deleted files are not among `entries`.
  std::shared_ptr<const ImageFacts> image;
  std::vector<ScannedEntry> unseen;
  std::string manifest_id;
  EvidencePtr inventory;  // sealed, but in no ledger yet
  std::unique_ptr<PackageReader> reader;

  // Nested archives are opened whatever the options say. A single file's entry takes the name `leaf_name`, so
  // that any two files make a pair.
  void scan(const Call& call, const std::string& leaf_name);

  // A finding for what could not be listed, if there is any.
  [[nodiscard]] std::vector<Finding> gaps() const;
};

}  // namespace rea::explain
