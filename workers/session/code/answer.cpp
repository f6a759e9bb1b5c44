// The one way by which a tool reaches a provider. Capabilities, health and Evidence are settled here.

#include "workers/session/code/answer.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/error.h"
#include "ipc/shared/text.h"
#include "workers/session/catalog/publish.h"
#include "workers/session/catalog/summary.h"
#include "workers/session/code/languages.h"
#include "workers/session/json/json_view.h"

namespace rea::analysis {
namespace {

constexpr std::string_view approval = "unknown_registry_approved";

// What the provider cannot do that the tool needs.
struct Lack {
  std::string reason;
  std::string what;
  std::string remedy;
};

std::optional<Lack> lack_of(const AnalysisProvider& provider, Need need) {
  if (need == Need::decompiler && !provider.capabilities.decompiles) {
    return Lack{"no_decompiler", "has no decompiler",
                "Read the assembly with procedure_assembly or `rea function --include-assembly`."};
  }
  if (need == Need::linkage && !provider.capabilities.reads_linkage)
    return Lack{"no_linkage", "does not list imports or exports", "Set REA_ANALYSIS_PROVIDER=builtin."};
  return std::nullopt;
}

std::optional<Unavailable> availability(const Session& session, Need need) {
  const auto workbench = session.state<Workbench>();
  const auto target = session.target();
  const AnalysisProvider& provider = provider_for(session, target ? target->format : "");
  // Whether a package of any other name has bytecode or scripts is known only once it has been read.
  const bool is_program = target && provider.reads(target->format) &&
                          (target->kind != "archive" || !language_of_package(target->path).empty());
  if (target && !is_program && workbench->selection(*target).empty())
    return Unavailable{"target_unsupported",
                       "Open a program, or name one inside the target with `document`."};
  if (auto missing = provider.missing(session)) return missing;
  if (const auto lack = lack_of(provider, need)) return Unavailable{"provider_missing", lack->remedy};
  if (const auto failure = target ? workbench->failure(*target) : std::nullopt)
    return Unavailable{"provider_unavailable", *failure + " Call the tool again to retry."};
  return std::nullopt;
}

bool is_provider_fault(const Error& error) {
  return error.code == ErrorCode::provider_unavailable || error.code == ErrorCode::provider_timeout ||
         error.code == ErrorCode::unreadable_output;
}

CanonicalJson parameters_of(const Arguments& arguments, const Tool& tool, Surface surface) {
  const CanonicalJson given(arguments.without(approval).json());
  JsonWriter out;
  out.begin_object();
  for (const JsonView& argument : JsonView(given).members()) out.field(argument.key(), argument);
  for (const Field& field : tool.input) {
    if (surface == Surface::official_proxy && field.type == Field::Type::text &&
        !JsonView(given).find(field.name))
      out.field(field.name, nullptr);
  }
  return out.end_object().finish();
}

// They must depend neither on how a limitation is worded nor on which provider answered.
CanonicalJson facts_for_derived_tools(const CodeBrowser& browser, const Tool& tool) {
  const bool is_partly_read = !browser.document().limitations.empty();
  const bool has_traits = tool.states_traits && browser.provider().traits.is_any();
  if (!is_partly_read && !has_traits) return {};
  JsonWriter out;
  out.begin_object();
  if (is_partly_read) out.field("is_partly_read", true);
  if (has_traits) browser.provider().traits.write(out.key("traits"));
  return out.end_object().finish();
}

EvidenceDraft draft_of(const CodeBrowser& browser, const Tool& tool, Surface surface, CanonicalJson result) {
  const OpenBinary& binary = browser.binary();
  const Document& document = browser.document();
  const bool is_inspection = surface == Surface::official_proxy;
  const bool is_known_architecture = document.architecture == "x86" || document.architecture == "x86_64" ||
                                     document.architecture == "arm" || document.architecture == "arm64";
  EvidenceDraft draft{
      .subject = Subject{.name = binary.name.substr(binary.name.rfind('/') + 1),
                         .sha256 = binary.identity.sha256.value(),
                         .format = binary.is_member ? document.format : binary.identity.format,
                         .architecture =
                             is_known_architecture ? document.architecture : binary.identity.architecture,
                         .local_path = binary.identity.path},
      .provider = browser.provider().identity,
      .operation = tool.name,
      .parameters = parameters_of(browser.arguments, tool, surface),
      .raw_result = browser.facts                        ? *browser.facts
                    : is_inspection && !browser.is_short ? result
                                                         : CanonicalJson(),
      .normalized_result = std::move(result),
      .confidence = is_inspection ? Confidence::observed : Confidence::derived,
      .limitations = {browser.provider().limitation}};
  if (!is_inspection) draft.raw_result = facts_for_derived_tools(browser, tool);
  for (const std::string& sentence : document.limitations) draft.limitations.push_back(printable(sentence));
  draft.limitations.insert(draft.limitations.end(), binary.remarks.begin(), binary.remarks.end());
  draft.limitations.insert(draft.limitations.end(), browser.limitations.begin(), browser.limitations.end());
  if (binary.is_member) {
    JsonWriter out;
    out.begin_array().begin_object().field("kind", "artifact-path").field("path", binary.name).end_object();
    draft.locations = out.end_array().finish();
  }
  return draft;
}

EvidencePtr ask_provider(const Call& call, const Tool& tool, Surface surface) {
  const auto workbench = call.session().state<Workbench>();
  const Workbench::Choice choice = workbench->choose(call);
  const AnalysisProvider& provider = *choice.binary->provider;
  if (const auto lack = lack_of(provider, tool.need)) {
    throw Failure(ErrorCode::capability_unavailable,
                  fmt::format("The {} {}.", provider.identity.name, lack->what), lack->remedy)
        .with("provider_id", provider.identity.id)
        .with("reason", lack->reason);
  }
  const auto note_health = [&](std::optional<std::string> failure) {
    if (workbench->set_failure(*choice.target, std::move(failure))) call.session().announce_tools_changed();
  };
  try {
    CodeBrowser browser(call, choice);
    const auto make = [&](const Arguments& arguments, bool is_short) {
      browser.begin_answer(arguments, is_short);
      JsonWriter out;
      tool.write(browser, out);
      return seal(draft_of(browser, tool, surface, out.finish()));
    };
    const EvidencePtr evidence = fit_page(call, make, tool.unshortened);
    note_health(std::nullopt);
    return publish_with_unknowns(call, evidence, std::move(browser.questions));
  } catch (const Failure& failure) {
    if (is_provider_fault(failure.error())) note_health(failure.error().message);
    throw;
  }
}

Outcome answer(const Call& call, const Tool& tool, Surface surface) {
  try {
    return Outcome::of(ask_provider(call, tool, surface));
  } catch (const Failure& failure) {
    if (failure.error().code == ErrorCode::capability_unavailable) {
      record_unknown_if_approved(
          call, open_question(fmt::format("What would {} show? It is unavailable here.", tool.name),
                              "analysis-capability", tool.name, failure.error().remedy));
    }
    throw;
  }
}

void add(Catalog& catalog, Tool tool, Surface surface) {
  const auto declares = [&](std::string_view name) {
    return std::any_of(tool.input.begin(), tool.input.end(),
                       [&](const Field& field) { return field.name == name; });
  };
  if (!declares("document") && tool.name != "current_document")
    tool.input.push_back(Field::text("document", "Path in a package, or slice."));
  if (tool.pages.empty() && declares("offset") && declares("limit")) tool.pages.emplace_back();
  Operation operation{.name = tool.name,
                      .surface = surface,
                      .description = tool.description,
                      .annotations = {.read_only = surface == Surface::enhanced && !declares(approval),
                                      .destructive = tool.is_destructive},
                      .in_core_toolset = tool.in_core_toolset,
                      .target = TargetUse::examines,
                      .input = tool.input,
                      .pages = tool.pages,
                      .summarize = tool.has_brief ? abridge_result : nullptr,
                      .mutation = tool.mutation,
                      .is_cacheable = tool.mutation == Mutation::none ? tool.is_cacheable : nullptr};
  if (surface == Surface::official_proxy) operation.input.push_back(Field::approval(std::string(approval)));
  operation.availability = [need = tool.need](const Session& session) { return availability(session, need); };
  operation.handler = [tool = std::move(tool), surface](Call& call) { return answer(call, tool, surface); };
  catalog.operations.push_back(std::move(operation));
}

}  // namespace

Tool with_brief(Tool tool) {
  tool.has_brief = true;
  return tool;
}

void add_inspection(Catalog& catalog, Tool tool) {
  add(catalog, std::move(tool), Surface::official_proxy);
}

void add_workflow(Catalog& catalog, Tool tool) {
  add(catalog, std::move(tool), Surface::enhanced);
}

OpenQuestion open_question(std::string question, std::string domain, std::string tool, std::string how) {
  return {.question = std::move(question),
          .domain = std::move(domain),
          .details = {.severity = "medium",
                      .required_authority = EvidenceAuthority::shipped_artifact,
                      .recommended_probes = {{std::move(tool), std::move(how)}}}};
}

}  // namespace rea::analysis
