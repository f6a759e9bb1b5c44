#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workers/session/json/canonical_json.h"

namespace rea::mcp {

// Oldest first, so that `revision >= with_x` asks whether a feature may be sent.
enum class Revision : std::uint8_t { v2024_11_05, v2025_03_26, v2025_06_18, v2025_11_25, v2026_07_28 };

inline constexpr Revision with_annotations = Revision::v2025_03_26;  // and completions, progress messages
inline constexpr Revision with_batches = Revision::v2025_03_26;      // this one alone
inline constexpr Revision with_structure = Revision::v2025_06_18;    // and resource links, titles
inline constexpr Revision last_with_handshake = Revision::v2025_11_25;
inline constexpr Revision stateless = Revision::v2026_07_28;

std::string_view name_of(Revision revision);
std::optional<Revision> revision_named(std::string_view name);
std::vector<std::string> revision_names();  // newest first

inline constexpr std::size_t max_line_bytes = std::size_t{32} << 20;
inline constexpr std::size_t max_values = 2'000'000;  // in one line
inline constexpr std::size_t max_id_bytes = 1024;     // ids and progress tokens are kept, and sent back often
inline constexpr std::size_t max_nesting = 128;
// The official clients drop the connection at 10 MiB. The rest is room for the envelope.
inline constexpr std::size_t max_result_bytes = (std::size_t{10} << 20) - (std::size_t{128} << 10);

enum class RpcCode : std::int16_t {
  parse_error = -32700,
  invalid_request = -32600,
  method_not_found = -32601,
  invalid_params = -32602,
  internal_error = -32603,
  resource_not_found = -32002,
  unsupported_version = -32022,
};

// Thrown to answer a request with a JSON-RPC error.
struct RpcError {
  RpcCode code;
  std::string message;
  std::optional<CanonicalJson> data;
};

// The answer to a request: an object, less the members that the stateless revision adds to all.
struct Result {
  CanonicalJson body = CanonicalJson::adopt("{}");
  std::string_view type = "complete";  // or "input_required"
  std::string_view cache_scope;        // "public" or "private" where the method is cacheable
};

// Whole messages. `id` is JSON text, so that it goes back exactly as it came. An error leaves out an
// empty one.
std::string result_message(std::string_view id, const Result& result, Revision revision);
std::string error_message(std::string_view id, const RpcError& error);
std::string notification_message(std::string_view method, const CanonicalJson& params);
std::string request_message(std::string_view id, std::string_view method, const CanonicalJson& params);

CanonicalJson server_info();

// Members of `params`, or invalid_params naming the member.
const std::string& text_param(const Json& params, std::string_view name);
const Json& object_param(const Json& params, std::string_view name);  // empty if absent

}  // namespace rea::mcp
