#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "workers/session/catalog/call.h"

namespace rea {

inline constexpr std::string_view identity_uri = "rea://server/identity";
inline constexpr std::string_view skill_name = "rea-analysis";
// Raise it whenever the skill's text changes, so that `rea doctor` reports older copies.
inline constexpr std::string_view skill_version = "101";

// What a caller believes the server to be. Nothing is assumed of what it leaves out.
struct Expectations {
  std::optional<std::string> package_version;
  std::optional<std::string> catalog_digest;
  std::optional<std::string> server_path;
};

// Counts, digests and a row for each tool. The digests cover every schema and description.
const Json& catalog_identity();
Json sdk_identity();
Json server_identity(const Session& session, const std::optional<McpClient>& client,
                     const Expectations& expected = {});

Json annotations_json(const Annotations& annotations);

}  // namespace rea
