#include "ipc/shared/json.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/session/catalog/call.h"
#include "workers/session/catalog/session.h"
#include "workers/session/status/availability.h"
#include "workers/session/status/identity.h"

namespace rea {
namespace {

Json provider_json(const Provider& provider) {
  return {{"id", provider.id},
          {"name", provider.name},
          {"version", provider.version ? Json(*provider.version) : Json()}};
}

std::vector<std::string> provider_ids(const Session& session) {
  std::vector<std::string> ids;
  for (const Provider& provider : providers_of(session)) ids.push_back(provider.id);
  return ids;
}

Expectations expectations_in(const Arguments& arguments) {
  std::optional<std::string> digest = arguments.optional_text("expected_catalog_digest");
  if (digest) digest = ascii_lower(*digest);
  if (digest && !Digest::from_hex(*digest)) {
    throw Failure(ErrorCode::invalid_request, "Argument expected_catalog_digest must be 64 hex digits.",
                  "Use identity.catalog.digests.combined_sha256 from `rea doctor --json`.")
        .with("field", "expected_catalog_digest");
  }
  return {.package_version = arguments.optional_text("expected_package_version"),
          .catalog_digest = digest,
          .server_path = arguments.optional_text("expected_server_path")};
}

Json session_status(const Call& call) {
  const Session& session = call.session();
  const auto target = session.target();
  Json status{{"open", target != nullptr}, {"providers", Json::array()}};
  if (target) {
    status["path"] = target->path;
    status["format"] = target->format;
    status["kind"] = target->kind;
    status["sha256"] = target->sha256 ? Json(target->sha256->hex()) : Json();
    status["architecture"] = target->architecture ? Json(*target->architecture) : Json();
  }
  for (const Provider& provider : providers_of(session))
    status["providers"].push_back(provider_json(provider));
  status["provider"] = provider_json({"composite:" + join(provider_ids(session), "+"), "REA providers"});
  status["capabilities"] = capability_report(session);
  status["server_identity"] =
      server_identity(session, call.front_end().client, expectations_in(call.arguments()));
  return status;
}

// The tools are only named, under their reason.
void abridge(Json& status) {
  for (const Json& tool : status["tool_availability"]) {
    Json& group = status["tools_by_reason"][tool["reason"].get<std::string>()];
    group["tools"].push_back(tool["name"]);
    if (tool["remediation"].is_null()) continue;
    Json& remedies = group["remediations"];
    if (std::find(remedies.begin(), remedies.end(), tool["remediation"]) == remedies.end()) {
      remedies.push_back(tool["remediation"]);
    }
  }
  status.erase("tool_availability");
}

// What tools/list says too, and what each provider promises of each operation.
void drop_tables(Json& status) {
  status.erase("capabilities");
  status["server_identity"]["catalog"].erase("tools");
  for (Json& tool : status["tool_availability"]) tool.erase("annotations");
}

Outcome binary_session(Call& call) {
  Json status = session_status(call);
  const McpClient client = call.front_end().client.value_or(McpClient{});
  status["client_features"] = {{"elicitation_form", client.elicitation_form},
                               {"elicitation_url", client.elicitation_url},
                               {"roots", client.roots},
                               {"sampling", client.sampling}};
  status["tool_availability"] = availability_report(call.session());
  if (!call.arguments().flag("tables")) drop_tables(status);
  if (call.arguments().flag("brief")) abridge(status);
  return Outcome::of(CanonicalJson(status));
}

}  // namespace

void add_session(Catalog& catalog) {
  catalog.operations.push_back({
      .name = "binary_session",
      .description =
          "Says what is open, which tools can run now and how to enable the others, and which build of "
          "REA this is. Call it with brief=true at the start or when a tool is unavailable. Give "
          "expected_* values to learn whether the server needs a restart.",
      .annotations = {.read_only = true},
      .in_core_toolset = true,
      .input = {Field::flag("brief", "Only name the tools, grouped by reason."),
                Field::flag("tables", "Add each operation's effects and limits: 45 KB."),
                Field::text("expected_package_version").at_least(1),
                Field::text("expected_catalog_digest", "combined_sha256 from `rea doctor`."),
                Field::text("expected_server_path").at_least(1)},
      .returns_evidence = false,
      .handler = binary_session,
  });
  catalog.resources.push_back({
      .name = "server-identity",
      .uri_template = std::string(identity_uri),
      .description = "The package, server, protocol, skill and catalog identities of this connection.",
      .read = [](Session& session,
                 const Resource::Variables&) { return CanonicalJson(server_identity(session, {})); },
  });
  catalog.completers["provider_id"] = provider_ids;
}

void add_installation(Catalog& catalog) {
  const Handler status = [](Call& call) { return Outcome::of(CanonicalJson(session_status(call))); };
  const Field yes = Field::flag("yes", "Go ahead without asking.");
  const std::vector<Command> commands{
      {.name = "mcp", .summary = "Serve MCP on standard input and output."},
      {.name = "setup",
       .summary = "Register REA with the MCP clients of this account and install the agent skill.",
       .flags = {{"-y", "yes"}},
       .input = {yes, Field::list("target_root", Field::text("").at_least(1),
                                  "A folder that agents may examine without asking.")}},
      {.name = "doctor",
       .summary = "Check the settings, the sandbox layers of this host and the client registrations.",
       .input = {Field::text("target", "Also check that this file or folder may be opened.")}},
      {.name = "uninstall",
       .summary = "Remove the client registrations and the agent skill.",
       .flags = {{"-y", "yes"}},
       .input = {yes, Field::flag("dry_run", "Show the plan and change nothing."),
                 Field::flag("purge_data",
                             "Also delete ~/.rea/cache, and ~/.rea/state unless it holds a revocation.")}},
      {.name = "capabilities", .summary = "List what the providers can do on this host.", .handler = status},
      {.name = "providers", .summary = "List the providers behind the tools.", .handler = status},
      {.name = "completions",
       .summary = "Print the completion script for a shell.",
       .positionals = {"shell"},
       .input = {Field::choice("shell", {"bash", "fish", "zsh"}, "The shell.").required()}},
      {.name = "manual",
       .summary = "Print the reference of all commands and tools, or the man page.",
       .positionals = {"markup"},
       .input = {Field::choice("markup", {"markdown", "man"}, "The markup.").or_default("markdown")}},
  };
  catalog.commands.insert(catalog.commands.end(), commands.begin(), commands.end());
}

}  // namespace rea
