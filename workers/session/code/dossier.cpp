// analyze_function: everything about one procedure, and the resource that keeps it.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>

#include "workers/session/code/code_lines.h"
#include "workers/session/code/families.h"
#include "workers/session/code/shapes.h"
#include "workers/session/evidence/ledger.h"
#include "workers/session/json/json_view.h"

namespace rea::analysis {
namespace {

constexpr std::array dossier_collections{
    "comments",           "callers",          "callees",     "incoming_references", "outgoing_references",
    "referenced_strings", "referenced_names", "basic_blocks"};

void write_block(JsonWriter& out, const Block& block) {
  out.begin_object().field("end", address_text(block.end)).field("start", address_text(block.start));
  write_addresses(out.key("successors"), block.successors);
  out.end_object();
}

void write_comment(JsonWriter& out, const Comment& comment) {
  out.begin_object().field("address", address_text(comment.address));
  out.field("kind", comment.is_inline ? "inline" : "comment").field("text", comment.text).end_object();
}

void write_mention(CodeBrowser& browser, JsonWriter& out, const Mention& mention) {
  const std::string_view text = fitting_text(browser, mention.text);
  out.begin_object().field("address", address_text(mention.address));
  if (text.size() < mention.text.size()) out.field("is_cut", true);
  out.field("source_address", address_text(mention.source)).field("value", text).end_object();
}

void write_line(JsonWriter& out, const Item& instruction) {
  out.value(assembly_line(instruction));
}

// Moves a page that the caller did not place so that it shows `focus`.
void centre_page(CodeBrowser& browser, std::string_view offset, std::optional<std::uint64_t> focus,
                 std::uint64_t limit, std::uint64_t total) {
  if (focus && !browser.arguments.was_given(offset))
    browser.arguments = browser.arguments.with_count(offset, offset_around(*focus, limit, total));
}

const Pseudocode* pseudocode_asked(CodeBrowser& browser, const Procedure& procedure) {
  const Arguments& arguments = browser.arguments;
  if (arguments.has("include_pseudocode") && !arguments.flag("include_pseudocode")) return nullptr;
  const Pseudocode* code = browser.pseudocode_if_any(procedure.id.address);
  if (code != nullptr) {
    state_fidelity(browser, *code);
  } else {
    browser.limitations.emplace_back(
        "There is no pseudocode, since there is no decompiler for this code: read the assembly.");
  }
  return code;
}

// Every page repeats them, and a large function has thousands.
void abridge_locals(CodeBrowser& browser, Procedure& procedure) {
  constexpr std::size_t most_locals = 64;
  if (procedure.locals.size() <= most_locals) return;
  browser.limitations.push_back(
      fmt::format("`locals` has the first {} of {}. The pseudocode declares them all.", most_locals,
                  procedure.locals.size()));
  procedure.locals.resize(most_locals);
}

// Returns where the line of `focus` starts. Offsets count code points.
std::optional<std::uint64_t> write_pseudocode(CodeBrowser& browser, JsonWriter& out, const Pseudocode* code,
                                              std::optional<Address> focus) {
  // After a failure its lines are the assembly, which is not given twice.
  const bool is_shown = code != nullptr && !(code->failure && browser.arguments.flag("include_assembly"));
  const std::string whole = is_shown ? text_of(*code, {0, code->lines.size()}) : "";
  const std::uint64_t total = code_point_count(whole);
  std::optional<std::uint64_t> focus_offset = is_shown ? line_near(*code, focus) : std::nullopt;
  if (focus_offset > 0U) focus_offset = code_point_count(text_of(*code, {0, *focus_offset})) + 1;
  const std::uint64_t limit = browser.arguments.count("max_pseudocode_chars");
  centre_page(browser, "pseudocode_offset", focus_offset, limit, total);
  const rea::Page page{browser.arguments.count("pseudocode_offset"), limit};
  const std::string_view rest = std::string_view(whole).substr(code_point_prefix(whole, page.offset).size());
  out.begin_object().field("next_offset", page.next_offset(total));
  out.field("returned_chars", page.end(total) - page.begin(total))
      .field("text", code_point_prefix(rest, page.limit));
  if (code != nullptr) write_fidelity(out, browser, *code);
  out.field("total_chars", total).field("truncated", page.end(total) < total).end_object();
  return focus_offset;
}

void analyze_function(CodeBrowser& browser, JsonWriter& out) {
  const Arguments& arguments = browser.arguments;
  const std::uint32_t max_instructions = max_instructions_asked(arguments);
  Procedure procedure =
      browser.procedure(arguments.text("procedure"), max_instructions, arguments.flag("include_assembly"));
  std::erase_if(procedure.incoming, [&](const Reference& reference) {
    return reference.source_procedure && reference.source_procedure->address == procedure.id.address;
  });
  const Arguments offsets = arguments.object("collection_offset");
  const auto collection = [&](std::string_view name, const auto& items, bool is_cut, auto write_item) {
    write_bounded(out.key(name), items, {offsets.count(name), arguments.count("limit")}, is_cut, write_item);
  };
  const bool is_cut = procedure.is_scan_cut;
  const Pseudocode* code = pseudocode_asked(browser, procedure);
  const bool are_locals_inferred = procedure.locals.empty();
  add_declarations(procedure, code);
  if (are_locals_inferred) abridge_locals(browser, procedure);
  const std::optional<Address> focus = focus_asked(browser, procedure);
  const std::optional<std::uint64_t> focus_line = line_near(procedure.assembly, focus);
  const std::uint64_t lines =
      arguments.has("assembly_limit") ? arguments.count("assembly_limit") : max_instructions;
  centre_page(browser, "assembly_offset", focus_line, lines, procedure.assembly.size());

  out.begin_object();
  write_bounded(out.key("assembly"), procedure.assembly, {arguments.count("assembly_offset"), lines}, false,
                write_line);
  collection("basic_blocks", procedure.blocks, false, write_block);
  collection("callees", procedure.callees, false, write_id);
  collection("callers", procedure.callers, false, write_id);
  collection("comments", procedure.comments, is_cut, write_comment);
  collection("incoming_references", procedure.incoming, is_cut, write_edge);
  out.key("instruction_scan")
      .begin_object()
      .field("scanned", procedure.scanned)
      .field("truncated", is_cut)
      .end_object();
  collection("outgoing_references", procedure.outgoing, is_cut, write_edge);
  out.key("procedure").begin_object().field("address", address_text(procedure.id.address));
  write_locals(out.key("locals"), browser, procedure);
  out.field("name", procedure.id.text).field("signature", procedure.signature);
  if (procedure.source) out.field("source", *procedure.source);
  out.end_object();
  const auto focus_offset = write_pseudocode(browser, out.key("pseudocode"), code, focus);
  if (focus) {
    out.key("focus").begin_object().field("address", address_text(*focus));
    out.field("assembly_offset", focus_line).field("pseudocode_offset", focus_offset).end_object();
  }
  if (procedure.data) {
    out.key("referenced_data").begin_object().field("sha256", procedure.data->own);
    out.field("surroundings_sha256", procedure.data->surroundings).end_object();
  }
  const auto write_fitting = std::bind_front(write_mention, std::ref(browser));
  collection("referenced_names", procedure.names, is_cut, write_fitting);
  collection("referenced_strings", procedure.strings, is_cut, write_fitting);
  out.end_object();
}

Field collection_offset_field() {
  std::vector<Field> members;
  for (const char* name : dossier_collections) members.push_back(offset_field(name));
  return Field::object("collection_offset", std::move(members)).or_empty();
}

// The code is what a reader came for, so the lists give way first.
std::vector<PagedList> dossier_pages() {
  std::vector<PagedList> pages{
      {.limit = "max_pseudocode_chars", .offset = {"pseudocode_offset"}, .page = {"pseudocode"}, .weight = 5},
      {.limit = "assembly_limit",
       .offset = {"assembly_offset"},
       .page = {"assembly"},
       .usual = 500,
       .weight = 3},
      {.limit = "max_instructions", .offset = {}, .weight = 0}};
  for (const char* name : dossier_collections)
    pages.push_back({.offset = {"collection_offset", name}, .page = {name}});
  return pages;
}

// Those in the ledger, by id.
std::vector<EvidencePtr> retained_dossiers(const Session& session) {
  std::vector<EvidencePtr> records = session.ledger().records("analyze_function");
  std::erase_if(records, [](const EvidencePtr& record) {
    return !record->subject || !JsonView(record->normalized_result)["procedure"]["address"].is_string();
  });
  return records;
}

std::string address_of(const EvidencePtr& dossier) {
  return JsonView(dossier->normalized_result)["procedure"]["address"].string();
}

std::optional<CanonicalJson> read_function(Session& session, const Resource::Variables& variables) {
  const auto address = parse_address(variables.at("address"));
  std::vector<EvidencePtr> dossiers = retained_dossiers(session);
  std::ranges::stable_partition(dossiers, [](const EvidencePtr& dossier) { return !is_shortened(*dossier); });
  for (const EvidencePtr& dossier : dossiers) {
    if (address && dossier->subject->sha256.hex() == variables.at("targetSha256") &&
        parse_address(address_of(dossier)) == address)
      return dossier->json();
  }
  return std::nullopt;
}

template <class Get>
Completer from_dossiers(Get get) {
  return [get](Session& session) {
    std::vector<std::string> values;
    for (const EvidencePtr& dossier : retained_dossiers(session)) values.push_back(get(dossier));
    return values;
  };
}

}  // namespace

void add_dossier(Catalog& catalog) {
  add_workflow(
      catalog,
      {.name = "analyze_function",
       .description =
           "One procedure's dossier: pseudocode, callers, callees, strings, references, blocks and, on "
           "request, assembly. Its Evidence id feeds compare_functions.",
       .input = {procedure_field(), Field::flag("include_assembly").or_default(false), limit_field(500, 100),
                 Field::integer("max_pseudocode_chars").between(1, 100000).or_default(20000),
                 max_instructions_field(), offset_field("pseudocode_offset"), offset_field("assembly_offset"),
                 Field::integer("assembly_limit", "Lines; default: max_instructions.").between(1, 5000),
                 Field::flag("include_pseudocode", "Default: true."), collection_offset_field()},
       .write = analyze_function,
       .in_core_toolset = true,
       .states_traits = true,
       .pages = dossier_pages(),
       .unshortened = Unshortened::keep,
       .has_brief = true});
  catalog.resources.push_back(
      {.name = "function-dossier",
       .uri_template = "rea://function/{targetSha256}/{address}",
       .description = "An analyze_function record of this session, by binary and entry address.",
       .read = read_function});
  catalog.completers["targetSha256"] =
      from_dossiers([](const EvidencePtr& dossier) { return dossier->subject->sha256.hex(); });
  catalog.completers["address"] = from_dossiers(address_of);
}

}  // namespace rea::analysis
