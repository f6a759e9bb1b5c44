#pragma once

// What an artifact worker's answers must satisfy. A worker may have been taken over by the package that
// it read, so nothing downstream may have to doubt a path, an index or a size.

#include <cstdint>
#include <optional>
#include <string_view>

#include "ipc/artifact.h"
#include "ipc/search.h"
#include "workers/session/catalog/session.h"

namespace rea {

// What is wrong, completing "the worker sent ..."; none if nothing is.
using ReplyFault = std::optional<std::string_view>;

// UTF-8, relative, and without an empty, `.` or `..` part.
bool is_logical_path(std::string_view path);

ReplyFault fault_in(const TargetIdentity& identity, bool is_folder);
ReplyFault fault_in(const ScannedEntry& entry, const ScanLimits& limits);
// The root, and how its entries relate. Each entry has passed on its own.
ReplyFault fault_in(const Scan& scan, const ScanOptions& options, bool is_folder);
ReplyFault fault_in(const SearchResult& found, const SearchQuery& query, const ScanLimits& limits,
                    bool is_folder);
ReplyFault fault_in(const FetchedEntry& entry, const WantedEntry& wanted, std::uint64_t max_bytes);

}  // namespace rea
