#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/profile.h"
#include "workers/session/diff/components/listing.h"
#include "workers/session/diff/examination.h"
#include "workers/session/diff/finding.h"

namespace rea::review {

// An entry, examined as a comparison examines one that was added.
struct ReviewedFile : explain::Examination {
  content::Profile profile;      // its report has moved to `report`
  bool is_outline_only = false;  // of a program: its headers were read, and its code was not

  [[nodiscard]] const ScannedEntry& entry() const { return *pair.after; }
  [[nodiscard]] bool is_bytecode() const { return report && report->form == content::Form::bytecode; }
};

// What a package is.
struct About {
  content::Identity identity;
  std::vector<explain::Fact> facts;
};

struct Review {
  About about;
  explain::Components components;
  std::vector<explain::Finding> findings;  // in reading order
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
  std::uint64_t not_examined = 0;  // files and gaps
};

About about(std::span<const ReviewedFile> files);

// One finding for each thing that the files among `files` which are not mere context can do.
// `gaps` are what is not known of the package as a whole.
std::vector<explain::Finding> findings_of(std::span<const ReviewedFile> files, std::string_view name,
                                          std::vector<explain::Finding> gaps);

// The names of the kinds that a review can have.
std::vector<std::string> kind_names();

}  // namespace rea::review
