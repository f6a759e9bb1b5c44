#pragma once

// The record of installed packages, rpmdb.sqlite, as rpm has kept it since 4.16.

#include <functional>
#include <string>
#include <string_view>

#include "workers/rpm/header.h"

namespace rea {

struct InstalledRpm {
  std::string_view name;
  std::string version;  // with its release
  std::string epoch;    // empty if it has none
  const RpmHeader& header;
};

// Visits each package of the database with these bytes. Damage if not all of them can be read, or if
// `has_log`: a write-ahead log that is not empty may hold later changes.
void read_rpm_database(std::string bytes, bool has_log,
                       const std::function<void(const InstalledRpm&)>& visit);

}  // namespace rea
