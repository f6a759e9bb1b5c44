// A function's code: its assembly and its pseudocode.

#include <algorithm>

#include "ipc/error.h"
#include "workers/session/code/code_lines.h"
#include "workers/session/code/families.h"

namespace rea::analysis {
namespace {

rea::Page lines_asked(CodeBrowser& browser, std::uint64_t total, std::optional<std::uint64_t> focus) {
  Arguments& arguments = browser.arguments;
  if (focus && arguments.has("limit") && !arguments.has("offset"))
    arguments = arguments.with_count("offset", offset_around(*focus, arguments.count("limit"), total));
  return bare_page(browser, total);
}

void procedure_assembly(CodeBrowser& browser, JsonWriter& out) {
  const Procedure procedure = browser.procedure(browser.arguments.text("procedure"), 0, true);
  const std::uint64_t total = procedure.assembly.size();
  const rea::Page page =
      lines_asked(browser, total, line_near(procedure.assembly, focus_asked(browser, procedure)));
  std::string text;
  for (std::uint64_t index = page.begin(total); index < page.end(total); ++index)
    text.append(text.empty() ? "" : "\n")
        .append(fitting_text(browser, assembly_line(procedure.assembly[index])));
  out.value(text);
}

// A script can be one line of megabytes.
std::string fitting_lines(CodeBrowser& browser, const Pseudocode& code, rea::Page page) {
  constexpr std::size_t longest_lone_line = 3000;
  std::string text = text_of(code, page);
  const bool is_one_line = page.end(code.lines.size()) - page.begin(code.lines.size()) == 1;
  return is_one_line && text.size() > longest_lone_line ? std::string(fitting_text(browser, text)) : text;
}

void procedure_pseudo_code(CodeBrowser& browser, JsonWriter& out) {
  const Procedure procedure = browser.procedure(browser.arguments.text("procedure"));
  const bool is_compilable = browser.arguments.optional_text("form") == "compilable";
  const Pseudocode& code = browser.pseudocode(
      procedure.id.address, is_compilable ? PseudocodeForm::compilable : PseudocodeForm::reading);
  const std::uint64_t total = code.lines.size();
  const std::optional<std::uint64_t> focus = line_near(code, focus_asked(browser, procedure));
  state_fidelity(browser, code);
  const rea::Page page = lines_asked(browser, total, focus);
  out.value(total == 0 ? std::nullopt : std::optional(fitting_lines(browser, code, page)));
  if (!browser.provider().capabilities.maps_lines) {
    if (browser.arguments.flag("line_addresses"))
      browser.limitations.emplace_back("This engine does not give the addresses of lines.");
    if (!code.failure) return;
  }

  JsonWriter facts;
  write_bare_page(facts.begin_object(), page, total);
  write_fidelity(facts, browser, code);
  if (focus) facts.field("focus_offset", *focus);
  if (browser.arguments.flag("line_addresses")) {
    facts.key("line_addresses").begin_array();
    for (std::uint64_t index = page.begin(total); index < page.end(total); ++index)
      write_addresses(facts, code.lines[index].addresses);
    facts.end_array();
  }
  browser.facts = facts.end_object().finish();
}

// The members of one item of a batch. Returns whether it is pseudocode.
bool write_decompiled(CodeBrowser& browser, JsonWriter& out, const std::string& address) {
  const Pseudocode& code = browser.pseudocode_of(address);
  const std::uint64_t total = code.lines.size();
  if (total == 0)
    throw Failure(ErrorCode::unreadable_output, "The decompiler gave nothing.", "Use procedure_assembly.");
  const rea::Page page{0, browser.arguments.has("max_lines") ? browser.arguments.count("max_lines") : total};
  out.field(code.failure ? "assembly" : "pseudocode", fitting_lines(browser, code, page));
  write_fidelity(out, browser, code);
  if (code.failure) {
    const Failure failure(ErrorCode::execution_failure, "The function could not be decompiled.",
                          "Read the assembly that is given.");
    out.field("error", canonical(failure.error()));
  }
  if (page.end(total) < total) {
    write_bare_page(out, page, total);
    constexpr std::string_view notice =
        "An item with a next_offset is partial: procedure_pseudo_code takes that as `offset`.";
    if (std::ranges::count(browser.limitations, notice) == 0) browser.limitations.emplace_back(notice);
  }
  return !code.failure;
}

void batch_decompile(CodeBrowser& browser, JsonWriter& out) {
  const std::vector<std::string> addresses = browser.arguments.texts("addresses");
  browser.decompile_together(addresses);
  std::size_t succeeded = 0;
  out.begin_object().key("items").begin_array();
  for (const std::string& address : addresses) {
    bool is_decompiled = false;
    out.begin_object().field("address", address);
    try {
      is_decompiled = write_decompiled(browser, out, address);
    } catch (const Failure& failure) {
      const ErrorCode code = failure.error().code;
      if (code != ErrorCode::execution_failure && code != ErrorCode::unreadable_output) throw;
      out.field("error", canonical(failure.error()));
    }
    out.field("status", is_decompiled ? "ok" : "error").end_object();
    succeeded += is_decompiled ? 1 : 0;
  }
  out.end_array().field("failed", addresses.size() - succeeded);
  out.field("succeeded", succeeded).field("total", addresses.size()).end_object();
}

}  // namespace

void add_code_tools(Catalog& catalog) {
  add_inspection(
      catalog,
      {.name = "procedure_pseudo_code",
       .description =
           "A procedure's decompiled text, in pages of lines. Given an inner address, the page around it.",
       .input = with_optional_paging(
           {procedure_field(),
            Field::choice("form", {"reading", "compilable"}, "compilable is a whole C file."),
            Field::flag("line_addresses", "Add each line's addresses.")}),
       .write = procedure_pseudo_code,
       .need = Need::decompiler,
       .in_core_toolset = true,
       .pages = {{.usual = 1024}}});
  add_inspection(catalog,
                 {.name = "procedure_assembly",
                  .description = "A procedure's assembly, with names and strings in place of addresses. "
                                 "Paged like procedure_pseudo_code.",
                  .input = with_optional_paging({procedure_field()}),
                  .write = procedure_assembly,
                  .pages = {{.usual = 1024}}});
  add_workflow(catalog, {.name = "batch_decompile",
                         .description = "Decompile several procedures.",
                         .input = {Field::list("addresses", Field::text("address")).between(0, 20).or_empty(),
                                   Field::integer("max_lines", "Of each.").at_least(1)},
                         .write = batch_decompile,
                         .need = Need::decompiler,
                         .pages = {{.limit = "max_lines", .offset = {}, .usual = 512}}});
}

}  // namespace rea::analysis
