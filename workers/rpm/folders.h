#pragma once

#include <array>
#include <string_view>

namespace rea {

// Where a system keeps RPM's database. If several have one, the first counts.
inline constexpr auto rpm_database_folders =
    std::to_array<std::string_view>({"usr/lib/sysimage/rpm", "var/lib/rpm", "usr/share/rpm"});

}  // namespace rea
