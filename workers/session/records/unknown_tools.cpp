#include <fmt/core.h>

#include "workers/session/catalog/call.h"
#include "workers/session/catalog/session.h"
#include "workers/session/evidence/ledger.h"
#include "workers/session/evidence/page.h"
#include "workers/session/json/json_view.h"

namespace rea {
namespace {

Field severity_field() {
  return Field::choice("severity", {"low", "medium", "high", "critical"});
}

Field status_field() {
  return Field::choice("status", {"open", "investigating", "blocked", "contradicted", "resolved"});
}

Field sentence(const char* name) {
  return Field::text(name).trimmed().between(1, max_question_length).required();
}

Field id_list(const char* name) {
  return Field::list(name, Field::text("id")).between(0, max_cited_ids);
}

// An update must restate both lists of ids: by default it would silently drop contradicting Evidence.
std::vector<Field> with_details(std::vector<Field> fields, Field (Field::*absent_ids)() &&) {
  const auto name = [](const char* member, double length) {
    return Field::text(member).between(1, length).nullable();
  };
  const Field probe =
      Field::object("probe", {Field::text("operation").between(1, 200).required(), sentence("rationale")});
  const Field relationship = Field::object(
      "relationship", {Field::choice("type", {"contradicts", "depends-on", "related-to"}).required(),
                       Field::text("unknown_id").required()});
  fields.insert(fields.begin(), Field::approval("approved", "The user agrees to this change.").required());
  fields.insert(
      fields.end(),
      {severity_field().required(), (id_list("supporting_evidence_ids").*absent_ids)(),
       (id_list("contradicting_evidence_ids").*absent_ids)(),
       Field::choice("required_authority",
                     {"shipped-artifact", "controlled-replay", "historical-reference", "external-service",
                      "analyst-inference"},
                     "Of the Evidence that could verify an answer.")
           .nullable()
           .required(),
       Field::choice("required_confidence", {"observed", "derived", "inferred"}).required(),
       Field::object(
           "required_environment",
           {name("id", 200), name("platform", 100), name("architecture", 100),
            Field::choice("isolation", {"none", "process", "container", "virtual-machine"}).nullable()})
           .nullable()
           .required(),
       Field::list("recommended_probes", probe).between(0, 20).required(),
       Field::list("relationships", relationship).between(0, 100).required()});
  return fields;
}

template <class Read>
auto read_arguments(const Call& call, Read read) {
  try {
    return read(CanonicalJson(call.arguments().json()));
  } catch (const JsonShapeError& error) {
    throw Failure(ErrorCode::invalid_request, fmt::format("Argument {}.", error.what()),
                  "Give each id whole, as a tool returned it.");
  }
}

std::optional<Subject> open_subject(const Session& session) {
  const auto target = session.target();
  if (!target || !target->sha256) return std::nullopt;
  return Subject{.name = target->path.substr(target->path.rfind('/') + 1),
                 .sha256 = *target->sha256,
                 .format = target->format,
                 .architecture = target->architecture,
                 .local_path = target->path};
}

std::vector<UnknownPtr> named_history(const Call& call) {
  const std::string& id = call.arguments().text("unknown_id");
  std::vector<UnknownPtr> history = call.session().ledger().history(id);
  if (history.empty()) {
    throw unknown_failure(UnknownFault::not_found, id, "is not in this session",
                          "Take an id from list_unknowns.");
  }
  return history;
}

ResourceLink link_to(const Unknown& unknown) {
  return {.uri = "rea://unknown/" + unknown.id, .name = unknown.id, .description = unknown.question};
}

Outcome commit(const Call& call, const UnknownMutation& mutation) {
  call.cancellation().commit();
  call.session().ledger().append(mutation);
  return Outcome::of(canonical(*mutation.revision));
}

Outcome record_unknown(Call& call) {
  OpenQuestion question{.question = call.arguments().text("question"),
                        .domain = call.arguments().text("domain"),
                        .details = read_arguments(call, read_unknown_details)};
  return commit(call, first_revision(std::move(question), open_subject(call.session())));
}

Outcome update_unknown(Call& call) {
  const UnknownPtr head = named_history(call).back();
  if (const std::uint64_t expected = call.arguments().count("expected_revision");
      expected != head->revision) {
    throw stale_revision(head->id, head->revision, expected);
  }
  return commit(
      call, next_revision(*head, read_arguments(call, read_unknown_update), open_subject(call.session())));
}

CanonicalJson list_of(const std::vector<UnknownPtr>& unknowns) {
  JsonWriter out;
  out.begin_array();
  for (const UnknownPtr& unknown : unknowns) out.value(*unknown);
  return out.end_array().finish();
}

Outcome list_unknowns(Call& call) {
  const auto differs = [&](const char* filter, const std::string& value) {
    return call.arguments().optional_text(filter).value_or(value) != value;
  };
  std::vector<UnknownPtr> heads = call.session().ledger().heads();
  std::erase_if(heads, [&](const UnknownPtr& head) {
    return differs("status", head->status) || differs("severity", head->details.severity) ||
           differs("domain", head->domain);
  });
  Page page{.offset = call.arguments().count("offset"),
            .limit = call.arguments().has("limit") ? call.arguments().count("limit") : heads.size()};
  std::vector<UnknownPtr> shown;
  std::size_t bytes = 0;
  for (std::uint64_t index = page.begin(heads.size()); index < page.end(heads.size()); ++index) {
    bytes += canonical(*heads[index]).text().size() + 1;
    if (!shown.empty() && bytes > call.room().value_or(bytes)) break;
    shown.push_back(heads[index]);
  }
  page.limit = shown.size();
  Outcome outcome = Outcome::of(list_of(shown));
  if (shown.size() == heads.size()) return outcome;
  JsonWriter out;
  out.begin_object().field("next_offset", page.next_offset(heads.size())).field("offset", page.offset);
  outcome.page = out.field("total", heads.size()).end_object().finish();
  return outcome;
}

// The ledger admits no verified revision without its proof, so the head's word is enough.
Outcome verify_resolution(Call& call) {
  const UnknownPtr head = named_history(call).back();
  JsonWriter out;
  out.begin_object().field("truthVerified", head->is_verified()).field("unknown", *head);
  return Outcome::of(out.field("valid", head->is_resolved()).end_object().finish());
}

std::vector<UnknownPtr> unresolved(Session& session) {
  std::vector<UnknownPtr> heads = session.ledger().heads();
  std::erase_if(heads, [](const UnknownPtr& head) { return head->is_resolved(); });
  return heads;
}

std::vector<std::string> ids_of(const std::vector<UnknownPtr>& unknowns) {
  std::vector<std::string> ids;
  ids.reserve(unknowns.size());
  for (const UnknownPtr& unknown : unknowns) ids.push_back(unknown->id);
  return ids;
}

std::optional<CanonicalJson> read_history(Session& session, const Resource::Variables& variables) {
  const std::vector<UnknownPtr> history = session.ledger().history(variables.at("unknownId"));
  if (history.empty()) return std::nullopt;
  JsonWriter out;
  return out.begin_object()
      .field("current", *history.back())
      .field("history", list_of(history))
      .end_object()
      .finish();
}

void add_unknown_tools(Catalog& catalog) {
  const Field resolution =
      Field::object("resolution",
                    {Field::choice("disposition", {"verified", "withdrawn", "out-of-scope"}).required(),
                     sentence("rationale"), id_list("evidence_ids").required()},
                    "Null unless the status is resolved.");
  catalog.operations.push_back(
      {.name = "list_unknowns",
       .description = "List the questions recorded as unknowns, each at its latest revision. Check it before "
                      "you report a conclusion.",
       .annotations = {.read_only = true},
       .input = {status_field(), severity_field(), Field::text("domain").trimmed().between(1, 100),
                 Field::integer("offset").at_least(0).or_default(0), Field::integer("limit").at_least(1)},
       .pages = {PagedList()},
       .returns_evidence = false,
       .handler = list_unknowns});
  catalog.operations.push_back(
      {.name = "record_unknown",
       .description =
           "Record a question that the Evidence leaves open, in place of guessing. Until update_unknown "
           "resolves it, claims on the Evidence that it cites cannot pass verify_reconstruction.",
       .annotations = {.idempotent = false},
       .input = with_details(
           {sentence("question"), Field::text("domain", "A topic.").trimmed().between(1, 100).required()},
           &Field::or_empty),
       .returns_evidence = false,
       .handler = record_unknown});
  catalog.operations.push_back(
      {.name = "update_unknown",
       .description =
           "Add a revision to an unknown, restating all its details. `verified` needs a supporting record "
           "that meets its requirements, and nothing against it.",
       .annotations = {.idempotent = false},
       .input =
           with_details({Field::text("unknown_id").required(),
                         Field::integer("expected_revision", "Its current revision.").at_least(1).required(),
                         status_field().required(), Field(resolution).nullable().required()},
                        &Field::required),
       .returns_evidence = false,
       .handler = update_unknown});
  catalog.operations.push_back(
      {.name = "verify_unknown_resolution",
       .description = "Tell whether an unknown is resolved (`valid`), and whether Evidence settled it "
                      "(`truthVerified`) or it was only set aside.",
       .annotations = {.read_only = true},
       .input = {Field::text("unknown_id").required()},
       .returns_evidence = false,
       .handler = verify_resolution});
}

}  // namespace

void add_unknowns(Catalog& catalog) {
  add_unknown_tools(catalog);
  catalog.resources.push_back(
      {.name = "active-residual-unknowns",
       .uri_template = "rea://unknowns/active",
       .description = "Every unknown that is not resolved.",
       .read = [](Session& session, const Resource::Variables&) { return list_of(unresolved(session)); }});
  catalog.resources.push_back({.name = "residual-unknown",
                               .uri_template = "rea://unknown/{unknownId}",
                               .description = "An unknown and all its revisions.",
                               .read = read_history,
                               .instances = [](Session& session) {
                                 std::vector<ResourceLink> links;
                                 for (const UnknownPtr& head : session.ledger().heads())
                                   links.push_back(link_to(*head));
                                 return links;
                               }});
  catalog.completers["unknownId"] = [](Session& session) { return ids_of(session.ledger().heads()); };
  catalog.completers["unknown_id"] = [](Session& session) { return ids_of(unresolved(session)); };
}

}  // namespace rea
