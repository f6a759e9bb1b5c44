#include <filesystem>

#include "workers/session/broker/broker.h"
#include "workers/session/catalog/fitting.h"
#include "workers/session/catalog/lack_of_grant.h"
#include "workers/session/catalog/paging.h"
#include "workers/session/catalog/session.h"
#include "workers/session/catalog/summary.h"
#include "workers/session/evidence/ledger.h"
#include "workers/session/json/json_view.h"
#include "workers/session/records/bundle_comparison.h"
#include "workers/session/records/bundle_file.h"

namespace rea {
namespace {

using Requests = std::vector<Request>;

Field overwrite_field() {
  return Field::flag("overwrite", "Replace the file if it exists.").or_default(false);
}

Outcome export_to(const Call& call, std::size_t permit, const std::string& typed_path, const Bundle& bundle) {
  const std::string path = std::filesystem::absolute(typed_path).lexically_normal();
  JsonWriter out;
  out.begin_object().field("bytes", save_bundle(call, permit, bundle)).field("path", path);
  return Outcome::of(out.field("records", bundle.records.size()).end_object().finish());
}

Outcome export_ledger(Call& call) {
  const Bundle bundle = call.session().ledger().bundle();
  if (!call.arguments().has("path")) return Outcome::of(bundle.json());
  return export_to(call, 0, call.arguments().text("path"), bundle);
}

Outcome import_file(Call& call) {
  const Bundle bundle = load_bundle(call, 0);
  call.cancellation().commit();
  Ledger& ledger = call.session().ledger();
  JsonWriter out;
  out.begin_object().field("imported", ledger.merge(bundle, Ledger::Known::replace));
  return Outcome::of(out.field("total", ledger.list().size()).end_object().finish());
}

std::optional<Unavailable> import_availability(const Session& session) {
  if (session.broker().settings().has_evidence_roots) {
    return lack_of_grant(session, Capability::evidence_read);
  }
  return Unavailable{.reason = "policy_disabled",
                     .remediation = "Name the folders that hold bundles in REA_EVIDENCE_ROOTS_JSON."};
}

Requests sides_that_are_files(const Arguments& arguments, const Session& /*session*/) {
  Requests requests;
  for (const char* side : {"left", "right"}) {
    const CanonicalJson given(arguments.json(side));
    if (JsonView(given).is_string())
      requests.push_back(evidence_read_request(arguments.text(side), "compare_bundles:"));
  }
  return requests;
}

Outcome compare_given(Call& call) {
  std::size_t next_permit = 0;
  const auto side = [&](const char* name) {
    const CanonicalJson given(call.arguments().json(name));
    if (JsonView(given).is_string()) return load_bundle(call, next_permit++);
    Bundle bundle = read_bundle(given);
    call.session().ledger().require_all(bundle, name);
    return bundle;
  };
  const Bundle left = side("left");
  const Bundle right = side("right");
  std::vector<RecordPair> pairs;
  for (const Arguments& pair : call.arguments().objects("record_pairs")) {
    pairs.push_back({.left_id = pair.text("left_evidence_id"), .right_id = pair.text("right_evidence_id")});
  }
  call.report({.done = 1, .total = 2, .message = "Comparing the bundles"});
  call.cancellation().check();
  const auto make = [&](const Arguments& arguments, bool /*is_short*/) {
    return compare_bundles(left, right, pairs, page_of(arguments));
  };
  return Outcome::of(call.publish(fit_page(call, make)));
}

void add_tools(Catalog& catalog) {
  catalog.operations.push_back(
      {.name = "export_evidence_bundle",
       .description =
           "Save this session's Evidence and unknowns, which are otherwise lost when it ends or on "
           "close_binary. With `path`, writes a file and returns its size; without, returns the bundle.",
       .annotations = {.destructive = true},
       .in_core_toolset = true,
       .input = {Field::text("path", "A file under the Evidence roots.").at_least(1), overwrite_field()},
       .summarize = abridge_result,
       .returns_evidence = false,
       .scopes =
           [](const Arguments& arguments, const Session&) {
             if (!arguments.has("path")) return Requests{};
             return Requests{evidence_write_request(arguments.text("path"), "export_evidence:")};
           },
       .handler = export_ledger});
  catalog.operations.push_back(
      {.name = "import_evidence_bundle",
       .description =
           "Verify a saved bundle and add its Evidence and unknowns to this session, so that other "
           "tools take their ids. A bundle with any fault is refused whole.",
       .input = {Field::text("path", "A file under the Evidence roots.").at_least(1).required()},
       .returns_evidence = false,
       .availability = import_availability,
       .scopes =
           [](const Arguments& arguments, const Session&) {
             return Requests{evidence_read_request(arguments.text("path"), "import_evidence:")};
           },
       .handler = import_file});
  const Field pair = Field::object(
      "pair", {Field::text("left_evidence_id").required(), Field::text("right_evidence_id").required()});
  catalog.operations.push_back(
      {.name = "compare_bundles",
       .description =
           "List the records and unknown revisions that only one of two bundles holds. It compares "
           "investigations, not programs: for those use compare_artifacts or compare_functions.",
       .input = with_paging(
           {Field::any("left", "A bundle file's path, or a bundle that this session holds.").required(),
            Field::any("right", "Likewise.").required(),
            Field::list("record_pairs", pair, "Records to treat as versions of each other.")
                .between(0, 500)
                .or_empty()},
           500),
       .pages = {{.page = {"changes"}}},
       .summarize = abridge_result,
       .scopes = sides_that_are_files,
       .handler = compare_given});
}

void add_commands(Catalog& catalog) {
  const auto file = [](const char* name, const char* description) {
    return Field::text(name, description).at_least(1).required();
  };
  catalog.commands.push_back(
      {.name = "evidence-import",
       .summary = "Verify an Evidence bundle and count its records.",
       .positionals = {"file"},
       .input = {file("file", "The bundle.")},
       .scopes = [](const Arguments& arguments,
                    const Session&) { return Requests{evidence_read_request(arguments.text("file"))}; },
       .handler = import_file});
  catalog.commands.push_back({.name = "evidence-export",
                              .summary = "Verify an Evidence bundle and write it in canonical form.",
                              .positionals = {"source", "output"},
                              .input = {file("source", "The bundle to read."),
                                        file("output", "The file to write."), overwrite_field()},
                              .scopes =
                                  [](const Arguments& arguments, const Session&) {
                                    return Requests{evidence_read_request(arguments.text("source")),
                                                    evidence_write_request(arguments.text("output"))};
                                  },
                              .handler =
                                  [](Call& call) {
                                    return export_to(call, 1, call.arguments().text("output"),
                                                     load_bundle(call, 0));
                                  }});
  catalog.commands.push_back(
      {.name = "compare",
       .aliases = {"compare-bundles"},
       .summary = "List what only one of two Evidence bundles holds.",
       .positionals = {"left", "right"},
       .input = with_paging({file("left", "The earlier bundle."), file("right", "The later bundle.")}, 500),
       .scopes =
           [](const Arguments& arguments, const Session&) {
             return Requests{evidence_read_request(arguments.text("left")),
                             evidence_read_request(arguments.text("right"))};
           },
       .handler =
           [](Call& call) {
             const Bundle left = load_bundle(call, 0);
             const EvidencePtr comparison =
                 compare_bundles(left, load_bundle(call, 1), {}, page_of(call.arguments()));
             call.cancellation().commit();
             return Outcome::of(comparison->normalized_result);
           }});
}

}  // namespace

void add_bundles(Catalog& catalog) {
  add_tools(catalog);
  add_commands(catalog);
}

}  // namespace rea
