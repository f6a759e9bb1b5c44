// Single facts about procedures, and the call graph.

#include <set>

#include "ipc/error.h"
#include "workers/session/code/code_lines.h"
#include "workers/session/code/families.h"
#include "workers/session/code/shapes.h"

namespace rea::analysis {
namespace {

Procedure procedure_asked(const CodeBrowser& browser) {
  return browser.procedure(browser.arguments.text("procedure"));
}

void procedure_address(CodeBrowser& browser, JsonWriter& out) {
  out.value(address_text(procedure_asked(browser).id.address));
}

template <std::vector<Item> Procedure::* neighbours>
void procedure_neighbours(CodeBrowser& browser, JsonWriter& out) {
  const Procedure procedure = procedure_asked(browser);
  std::vector<Address> entries;
  for (const Item& neighbour : procedure.*neighbours) entries.push_back(neighbour.address);
  write_address_page(browser, out, entries);
}

void procedure_info(CodeBrowser& browser, JsonWriter& out) {
  Procedure procedure = procedure_asked(browser);
  if (browser.provider().traits.infers_pseudocode)
    add_declarations(procedure, browser.pseudocode_if_any(procedure.id.address));
  std::uint64_t length = 0;
  for (const Block& block : procedure.blocks) length += block.end - block.start;
  out.begin_object().field("basicblock_count", procedure.blocks.size());
  out.field("entrypoint", address_text(procedure.id.address)).field("length", length);
  write_locals(out.key("locals"), browser, procedure);
  out.field("name", procedure.id.text).field("signature", procedure.signature);
  if (procedure.source) out.field("source", *procedure.source);
  out.end_object();
}

void procedure_references(CodeBrowser& browser, JsonWriter& out) {
  const Arguments& arguments = browser.arguments;
  Procedure procedure = browser.procedure(arguments.text("procedure"), max_instructions_asked(arguments));
  const std::string& direction = arguments.text("direction");
  out.begin_object().field("direction", direction).field("instruction_scan_truncated", procedure.is_scan_cut);
  write_id(out.field("instructions_scanned", procedure.scanned).key("procedure"), procedure.id);
  std::vector<Reference>& references = direction == "incoming" ? procedure.incoming : procedure.outgoing;
  const rea::Page page = page_asked(arguments);
  // After a cut scan the way on is a higher max_instructions, so no next page is offered.
  if (procedure.is_scan_cut && !browser.is_short) references.resize(page.end(references.size()));
  write_bounded(out.key("references"), references, page, procedure.is_scan_cut, write_edge);
  out.end_object();
}

// Writes the item for one address of a batch. A failure of that item alone becomes the item.
template <class Get, class WriteFields>
void write_batch_item(JsonWriter& out, const std::string& address, Get get, WriteFields write_fields) {
  out.begin_object().field("address", address);
  try {
    write_fields(get());
    out.field("status", "ok").end_object();
  } catch (const Failure& failure) {
    const ErrorCode code = failure.error().code;
    if (code != ErrorCode::execution_failure && code != ErrorCode::unreadable_output) throw;
    out.field("error", canonical(failure.error())).field("status", "error").end_object();
  }
}

void get_call_graph(CodeBrowser& browser, JsonWriter& out) {
  const bool is_forward = browser.arguments.text("direction") == "forward";
  std::vector<std::string> level{browser.arguments.text("address")};
  std::set<Address> seen;
  out.begin_object();
  for (std::uint64_t depth = 0; depth < browser.arguments.count("depth") && !level.empty(); ++depth) {
    out.key(std::to_string(depth)).begin_array();
    for (const std::string& address : std::exchange(level, {})) {
      write_batch_item(
          out, address, [&] { return browser.procedure(address); },
          [&](const Procedure& procedure) {
            const std::vector<Item>& neighbours = is_forward ? procedure.callees : procedure.callers;
            write_entries(out.key("calls"), neighbours);
            out.field("name", procedure.id.text);
            seen.insert(procedure.id.address);
            for (const Item& neighbour : neighbours) {
              if (seen.insert(neighbour.address).second) level.push_back(address_text(neighbour.address));
            }
          });
    }
    out.end_array();
  }
  out.end_object();
}

}  // namespace

void add_procedure_tools(Catalog& catalog) {
  const auto add = [&](Tool tool) { add_inspection(catalog, std::move(tool)); };
  const Field procedure = procedure_field();
  add({"procedure_address", "A procedure's entry address.", {procedure}, procedure_address});
  add({.name = "procedure_callers",
       .description = "The entries of the procedures that call a procedure or import.",
       .input = with_optional_paging({procedure}),
       .write = procedure_neighbours<&Procedure::callers>,
       .pages = {{.usual = 2048}}});
  add({.name = "procedure_callees",
       .description = "The entries of the procedures and imports that a procedure calls.",
       .input = with_optional_paging({procedure}),
       .write = procedure_neighbours<&Procedure::callees>,
       .pages = {{.usual = 2048}}});
  add(with_brief({"procedure_info",
                  "A procedure's name, signature, locals, entry, length and block count.",
                  {procedure},
                  procedure_info}));
  add({.name = "procedure_references",
       .description = "References to or from a procedure's instructions, with their kinds.",
       .input = {procedure, Field::choice("direction", {"incoming", "outgoing"}).or_default("outgoing"),
                 offset_field(), limit_field(500, 100), max_instructions_field()},
       .write = procedure_references,
       .pages = {{.page = {"references"}}}});
  add_workflow(
      catalog,
      with_brief({"get_call_graph",
                  "Callees (forward) or callers (backward) of a procedure, level by level.",
                  {address_field(), Field::choice("direction", {"forward", "backward"}).or_default("forward"),
                   Field::integer("depth").between(1, 5).or_default(2)},
                  get_call_graph}));
}

}  // namespace rea::analysis
