#pragma once

// An ASAR keeps some members beside itself: the bytes of `app.asar/x.node` are `app.asar.unpacked/x.node`.

#include <map>
#include <string>
#include <string_view>

#include "workers/artifact/member_table.h"

namespace rea::artifact {

std::string companion_path(std::string_view asar, std::string_view member);

// Inside another archive, an ASAR cannot open its companions, but the scan lists them too. Gives each
// unpacked member without bytes those of its companion, and compares them with `declared`, by path.
void adopt_companions(Entries& entries, const std::map<std::string, Digest>& declared);

// Contradictory bytes are not expanded under their other name either.
void quarantine_companions(Entries& entries);

}  // namespace rea::artifact
