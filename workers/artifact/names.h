#pragma once

// Entry names: their one normal form, their order, and failures that cite them.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/artifact.h"
#include "workers/streams/bytes.h"

namespace rea::artifact {

// A stored name as UTF-8 in NFC, without `.` parts or spare slashes; empty for the root itself. Throws if
// it could lead outside the root.
std::string normal_path(std::string_view stored);

[[noreturn]] void throw_escaping_name(std::string_view stored);
[[noreturn]] void throw_repeated_name(std::string_view path);
// For any other way in which a path has two meanings.
[[noreturn]] void throw_ambiguous(std::string message);

void check_path_length(const ScanLimits& limits, std::string_view path);
void check_path_depth(const ScanLimits& limits, std::string_view path);

// `suffix` is in lower case and matches in any.
bool has_suffix(std::string_view name, std::string_view suffix);

// The numbers below `count`, in the ICU order of their names; equal ones by their bytes.
std::vector<std::uint32_t> collated_order(std::span<const std::string_view> names);

Failure unreadable(std::string_view name, const Damage& damage);

// Runs `work`, and turns any Damage into a Failure that names what was being read.
template <class Work>
auto naming_damage(std::string_view name, Work work) {
  try {
    return work();
  } catch (const Damage& damage) {
    throw unreadable(name, damage);
  }
}

}  // namespace rea::artifact
