#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/json_fwd.h"

// JSON lines, each holding the hash of the one before. A chain cannot show that its own end was cut
// off, so a small file beside the log, the head, holds the number and hash of the last line.
namespace rea {

std::string audit_head_path(const std::string& log);

// Adds one record with the members of `fields`. Any number of processes may share a log. Throws if
// the record cannot be written, and the caller must then not go ahead.
void append_audit_record(const std::string& log, std::string_view event, Json fields);

struct AuditFault {
  std::uint64_t line = 0;
  std::string problem;
};

struct AuditReading {
  std::uint64_t lines = 0;
  std::vector<std::string> last_lines;
  std::string last_hash;
  std::optional<AuditFault> fault;  // the first
};

AuditReading read_audit_log(const std::string& log, std::size_t keep_last);

}  // namespace rea
