#include "cli/render/components/cyclonedx.h"

#include <fmt/core.h>

#include <map>

#include "ipc/shared/version.h"
#include "workers/session/json/json_view.h"

namespace rea::cli {
namespace {

void write_property(JsonWriter& out, std::string_view name, std::string_view value) {
  out.begin_object().field("name", name).field("value", value).end_object();
}

// The members of a component's object, but for its type.
void write_component(JsonWriter& out, const JsonView& item, const std::string& reference) {
  const std::string purl = item.at("purl").string();
  std::string name = item["name"].optional_string().value_or("");
  const std::size_t split = purl.starts_with("pkg:maven/") ? name.find(':')
                            : purl.starts_with("pkg:npm/") || purl.starts_with("pkg:composer/")
                                ? name.find('/')
                                : std::string::npos;
  if (split != std::string::npos) out.field("group", name.substr(0, split));
  out.field("bom-ref", reference).field("name", name.substr(split + 1)).field("purl", purl);
  if (item["version"].is_string()) out.field("version", item["version"]);
  // As a name, since only the package vouches that it is an SPDX expression.
  if (item["license"].is_string()) {
    out.key("licenses").begin_array().begin_object().key("license").begin_object();
    out.field("name", item["license"])
        .field("acknowledgement", "declared")
        .end_object()
        .end_object()
        .end_array();
  }
  out.key("evidence").begin_object().key("occurrences").begin_array();
  for (const JsonView& evidence : item.at("evidence").elements())
    out.begin_object()
        .field("location", evidence["path"])
        .field("additionalContext", evidence["source"])
        .end_object();
  out.end_array().end_object().key("properties").begin_array();
  write_property(out, "rea:presence", item.at("presence").string());
  if (item["requirement"].is_string()) write_property(out, "rea:requirement", item["requirement"].string());
  if (!item["more_evidence"].is_null())
    write_property(out, "rea:more_evidence", item["more_evidence"].text());
  out.end_array();
}

}  // namespace

std::string render_cyclonedx(const Json& value, const Style& /*style*/) {
  const CanonicalJson json(value);
  const JsonView root = json;
  const JsonView components = root.at("report").at("components");
  std::optional<JsonView> itself;
  std::map<std::string, int> uses;
  JsonWriter out;
  out.begin_object().field("bomFormat", "CycloneDX").field("specVersion", "1.6").field("version", 1);
  out.key("components").begin_array();
  for (const JsonView& item : components.at("items").elements()) {
    if (item["presence"].is("itself")) {
      itself = item;
      continue;
    }
    const std::string purl = item.at("purl").string();
    const int earlier = uses[purl]++;
    out.begin_object().field("type", "library");
    out.field("scope", item["presence"].is("development") ? "excluded" : "required");
    write_component(out, item, earlier == 0 ? purl : fmt::format("{} {}", purl, earlier));
    out.end_object();
  }
  out.end_array().key("metadata").begin_object().key("component").begin_object().field("type", "application");
  if (itself) {
    write_component(out, *itself, "package");
  } else {
    out.field("bom-ref", "package").field("name", root["evidence"]["normalized_result"]["name"]);
  }
  if (const JsonView digest = root["report"]["sha256"]; digest.is_string())
    out.key("hashes")
        .begin_array()
        .begin_object()
        .field("alg", "SHA-256")
        .field("content", digest)
        .end_object()
        .end_array();
  out.end_object().key("tools").begin_object().key("components").begin_array().begin_object();
  out.field("type", "application").field("name", "rea").field("version", package_version());
  out.end_object().end_array().end_object().key("properties").begin_array();
  write_property(out, "rea:evidence_id", root["evidence"].at("evidence_id").string());
  for (const JsonView& gap : components.at("unread").at("items").elements())
    write_property(out, "rea:unread", gap.at("path").string() + ": " + gap.at("reason").string());
  // Code that was copied or linked in need leave no name behind, so no list is known to be complete.
  out.end_array().end_object().key("compositions").begin_array().begin_object();
  out.field("aggregate", components["unread"].at("total").count() > 0 ? "incomplete" : "unknown");
  out.key("assemblies").begin_array().value("package").end_array().end_object().end_array();
  return pretty_json(out.end_object().finish().text()) + "\n";
}

}  // namespace rea::cli
