#pragma once

// The arguments that every scanning operation shares.

#include <string>
#include <vector>

#include "ipc/artifact.h"
#include "ipc/scope.h"
#include "workers/session/catalog/input.h"

namespace rea {

class Session;

// The six limits. max_compression_ratio has no declared default, since giving it changes its reach.
std::vector<Field> scan_limit_fields();
// integrity_policy, integrity_continue_approved and max_integrity_mismatches.
std::vector<Field> integrity_fields();
Field expand_depth_field();
Field image_field();
// native_mount_approved. An operation that takes it must include disk_image_requests in its scopes.
Field disk_image_field();
std::vector<Request> disk_image_requests(const Arguments& arguments, const std::string& operation);

// Reads whichever of those fields `arguments` has. Throws unless record-and-continue, if it is asked
// for, is both approved in the call and enabled by the operator.
ScanOptions scan_options(const Arguments& arguments, const Session& session);

}  // namespace rea
