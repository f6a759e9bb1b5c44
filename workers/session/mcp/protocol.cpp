#include "workers/session/mcp/protocol.h"

#include <fmt/core.h>

#include <array>

#include "ipc/shared/json.h"
#include "ipc/shared/version.h"

namespace rea::mcp {
namespace {

constexpr std::array<std::string_view, 5> names{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25",
                                                "2026-07-28"};

// Public answers are fixed for the life of the executable; private ones belong to one session.
constexpr int public_cache_ms = 300'000;

std::string stateless_members(const Result& result) {
  std::string members =
      fmt::format(R"("resultType":"{}","_meta":{{"io.modelcontextprotocol/serverInfo":{}}})", result.type,
                  server_info().text());
  if (!result.cache_scope.empty()) {
    members += fmt::format(R"(,"cacheScope":"{}","ttlMs":{})", result.cache_scope,
                           result.cache_scope == "public" ? public_cache_ms : 0);
  }
  return members;
}

}  // namespace

std::string_view name_of(Revision revision) {
  return names.at(static_cast<std::size_t>(revision));
}

std::optional<Revision> revision_named(std::string_view name) {
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (names.at(index) == name) return static_cast<Revision>(index);
  }
  return std::nullopt;
}

std::vector<std::string> revision_names() {
  return {names.rbegin(), names.rend()};
}

std::string result_message(std::string_view id, const Result& result, Revision revision) {
  const std::string_view after_brace = std::string_view(result.body.text()).substr(1);
  std::string first_members = revision == stateless ? stateless_members(result) : "";
  if (!first_members.empty() && after_brace != "}") first_members += ',';
  return fmt::format(R"({{"jsonrpc":"2.0","id":{},"result":{{{}{}}})", id, first_members, after_brace);
}

std::string error_message(std::string_view id, const RpcError& error) {
  JsonWriter out;
  out.begin_object().field("code", static_cast<int>(error.code));
  if (error.data) out.field("data", *error.data);
  out.field("message", error.message).end_object();
  if (id.empty()) return fmt::format(R"({{"jsonrpc":"2.0","error":{}}})", out.finish().text());
  return fmt::format(R"({{"jsonrpc":"2.0","id":{},"error":{}}})", id, out.finish().text());
}

std::string notification_message(std::string_view method, const CanonicalJson& params) {
  return fmt::format(R"({{"jsonrpc":"2.0","method":"{}","params":{}}})", method, params.text());
}

std::string request_message(std::string_view id, std::string_view method, const CanonicalJson& params) {
  return fmt::format(R"({{"jsonrpc":"2.0","id":{},"method":"{}","params":{}}})", id, method, params.text());
}

CanonicalJson server_info() {
  return JsonWriter()
      .begin_object()
      .field("name", "rea")
      .field("version", package_version())
      .end_object()
      .finish();
}

const std::string& text_param(const Json& params, std::string_view name) {
  const auto found = params.find(name);
  if (found == params.end() || !found->is_string()) {
    throw RpcError{RpcCode::invalid_params, fmt::format("Parameter {} must be given, as text.", name)};
  }
  return found->get_ref<const std::string&>();
}

const Json& object_param(const Json& params, std::string_view name) {
  static const Json nothing = Json::object();
  const auto found = params.find(name);
  if (found == params.end() || found->is_null()) return nothing;
  if (!found->is_object()) {
    throw RpcError{RpcCode::invalid_params, fmt::format("Parameter {} must be an object.", name)};
  }
  return *found;
}

}  // namespace rea::mcp
