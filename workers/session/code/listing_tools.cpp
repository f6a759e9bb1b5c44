// What a program holds: segments, procedures, names, strings, imports and exports.

#include <algorithm>

#include "ipc/shared/text.h"
#include "workers/session/code/families.h"
#include "workers/session/code/shapes.h"

namespace rea::analysis {
namespace {

constexpr std::uint64_t longest_match = 4096;

void write_region(JsonWriter& out, const CodeBrowser& browser, const Region& region,
                  const std::vector<Region>* sections) {
  const auto may = [&](bool Permissions::* which) {
    return region.permissions ? std::optional((*region.permissions).*which) : std::nullopt;
  };
  out.begin_object().field("end", address_text(region.end)).field("executable", may(&Permissions::execute));
  out.field("name", region.name)
      .key("permissions")
      .begin_object()
      .field("available", region.permissions.has_value());
  if (!region.permissions) out.field("reason", "The engine does not give permissions.");
  out.end_object()
      .field("provenance", browser.provider().provenance)
      .field("readable", may(&Permissions::read));
  if (sections != nullptr) {
    out.key("sections").begin_array();
    for (const Region& section : *sections) write_region(out, browser, section, nullptr);
    out.end_array();
  }
  out.field("start", address_text(region.start)).field("writable", may(&Permissions::write)).end_object();
}

void write_segments(CodeBrowser& browser, JsonWriter& out) {
  out.begin_array();
  for (const Segment& segment : browser.document().segments)
    write_region(out, browser, segment, &segment.sections);
  out.end_array();
}

void write_items(CodeBrowser& browser, JsonWriter& out, Listing listing) {
  const Arguments& arguments = browser.arguments;
  const rea::Page page = page_asked(arguments);
  ListQuery query{.listing = listing, .offset = page.offset, .limit = static_cast<std::uint32_t>(page.limit)};
  if (arguments.has("address")) query.address = browser.resolve(arguments.text("address"));
  const bool is_search = arguments.has("pattern");
  if (is_search) {
    query.matching = arguments.text("mode") == "regex" ? Matching::regex : Matching::literal;
    query.pattern = arguments.text("pattern");
    query.case_sensitive = arguments.flag("case_sensitive");
  }
  const Page<Item> found = browser.list(query);
  write_list(out, page, found.total, [&](std::uint64_t index) {
    const Item& item = found.items.at(index - page.offset);
    const std::string_view value =
        fitting_text(browser, is_search ? code_point_prefix(item.text, longest_match) : item.text);
    out.begin_object().field("address", address_text(item.address)).field("value", value);
    if (is_search || value.size() < item.text.size())
      out.field("value_truncated", value.size() < item.text.size());
    out.end_object();
  });
}

Tool listing_tool(std::string name, std::string description, Listing listing, std::vector<Field> input) {
  return {std::move(name), std::move(description), std::move(input),
          [listing](CodeBrowser& browser, JsonWriter& out) { write_items(browser, out, listing); }};
}

Tool search_tool(std::string name, std::string description, Listing listing) {
  Tool tool = listing_tool(
      std::move(name), std::move(description), listing,
      {Field::text("pattern", "Text to find; RE2 syntax in regex mode.").between(1, 256).required(),
       Field::choice("mode", {"literal", "regex"}).or_default("literal"),
       Field::flag("case_sensitive").or_default(false), offset_field(), limit_field(100, 100)});
  tool.in_core_toolset = listing == Listing::strings;
  return tool;
}

std::optional<std::string_view> view_unless_empty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

std::optional<std::string> maybe_address(std::optional<Address> address) {
  return address ? std::optional(address_text(*address)) : std::nullopt;
}

std::string_view library_of(const Import& import) {
  return import.library;
}

std::string_view library_of(const Export& exported) {
  return exported.forwarded_to;
}

void write_symbol(JsonWriter& out, const Import& import) {
  out.begin_object()
      .field("demangled", view_unless_empty(import.demangled))
      .field("library", view_unless_empty(import.library));
  out.field("name", import.name)
      .field("slot", maybe_address(import.slot))
      .field("stub", maybe_address(import.stub));
  out.field("version", view_unless_empty(import.version)).field("weak", import.is_weak).end_object();
}

void write_symbol(JsonWriter& out, const Export& exported) {
  out.begin_object().field("address", maybe_address(exported.address));
  out.field("demangled", view_unless_empty(exported.demangled))
      .field("forwarded_to", view_unless_empty(exported.forwarded_to));
  out.field("kind", !exported.forwarded_to.empty() ? "forwarder" : (exported.is_code ? "code" : "data"));
  out.field("name", exported.name).field("version", view_unless_empty(exported.version)).end_object();
}

template <class Symbol>
void write_symbols(const CodeBrowser& browser, JsonWriter& out, const std::vector<Symbol>& symbols) {
  const std::string pattern = ascii_lower(browser.arguments.optional_text("pattern").value_or(""));
  const auto holds_pattern = [&](std::string_view text) {
    return !std::ranges::search(text, pattern, {}, [](char letter) {
              return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
            }).empty();
  };
  std::vector<const Symbol*> matches;
  for (const Symbol& symbol : symbols) {
    if (pattern.empty() || holds_pattern(symbol.name) || holds_pattern(symbol.demangled) ||
        holds_pattern(library_of(symbol)))
      matches.push_back(&symbol);
  }
  write_list(out, page_asked(browser.arguments), matches.size(),
             [&](std::uint64_t index) { write_symbol(out, *matches[index]); });
}

std::vector<Field> symbol_fields() {
  return {Field::text("pattern", "Only those with this in their name or library.").between(1, 256),
          offset_field(), limit_field(500, 100)};
}

void write_overview(CodeBrowser& browser, JsonWriter& out) {
  const bool is_detailed = browser.arguments.text("detail") == "detailed";
  const std::uint64_t limit = browser.arguments.count("limit");
  const auto count = [&](Listing listing) { return browser.list({.listing = listing}).total; };
  const Linkage* linkage = browser.provider().capabilities.reads_linkage ? &browser.linkage() : nullptr;
  const Document document = browser.document();

  out.begin_object().field("detail", browser.arguments.text("detail")).field("document", document.name);
  out.key("documents").begin_array();
  for (const Document& each : browser.documents()) out.value(each.name);
  out.end_array().field("entry_point",
                        maybe_address(document.entry != 0 ? std::optional(document.entry) : std::nullopt));
  if (linkage != nullptr) {
    out.field("export_count", linkage->exports.size()).field("import_count", linkage->imports.size());
    out.field("libraries", std::span(linkage->libraries));
  }
  out.field("procedure_count", count(Listing::procedures)).field("segment_count", document.segments.size());
  out.key("segments").begin_array();
  for (const Segment& segment :
       std::span(document.segments).first(std::min<std::size_t>(limit, document.segments.size()))) {
    out.begin_object().field("end", address_text(segment.end));
    if (is_detailed) out.field("length", segment.end - segment.start);
    out.field("name", segment.name).field("start", address_text(segment.start)).end_object();
  }
  out.end_array().field("string_count", count(Listing::strings)).end_object();
}

}  // namespace

void add_overview(Catalog& catalog) {
  add_workflow(
      catalog,
      {.name = "binary_overview",
       .description = "Start here for an ELF, Mach-O or PE program: its libraries, segments, and counts of "
                      "procedures, strings, imports and exports. Then use list_imports or trace_feature.",
       .input = {Field::choice("detail", {"concise", "detailed"}).or_default("concise"), limit_field(50, 10)},
       .write = write_overview,
       .in_core_toolset = true,
       .has_brief = true});
}

void add_listing_tools(Catalog& catalog) {
  add_inspection(
      catalog,
      {.name = "list_imports",
       .description = "What the program takes from other libraries, by name. Pass a name to xrefs or "
                      "procedure_callers to see who uses it.",
       .input = symbol_fields(),
       .write = [](CodeBrowser& browser,
                   JsonWriter& out) { write_symbols(browser, out, browser.linkage().imports); },
       .need = Need::linkage,
       .in_core_toolset = true});
  add_inspection(catalog,
                 {.name = "list_exports",
                  .description = "What the program offers to others, by name, with addresses.",
                  .input = symbol_fields(),
                  .write = [](CodeBrowser& browser,
                              JsonWriter& out) { write_symbols(browser, out, browser.linkage().exports); },
                  .need = Need::linkage});
  add_inspection(catalog, with_brief({"list_segments",
                                      "Segments and their sections, with ranges and permissions.",
                                      {},
                                      write_segments}));

  const Field only = Field::text("address", "Only the one at this address.");
  const Field limit = limit_field(500, 100);
  add_inspection(catalog,
                 listing_tool("list_procedures", "Procedures by address. Unnamed ones are sub_ADDRESS.",
                              Listing::procedures, {offset_field(), limit}));
  add_inspection(catalog, listing_tool("list_names", "Named addresses: symbols, imports and your own names.",
                                       Listing::names, {only, offset_field(), limit}));
  add_inspection(catalog, listing_tool("list_strings", "Strings by address. Prefer search_strings.",
                                       Listing::strings, {only, offset_field(), limit}));
  add_inspection(catalog,
                 search_tool("search_procedures", "Find procedures by demangled name.", Listing::procedures));
  add_inspection(catalog,
                 search_tool("search_strings",
                             "Find strings in a program. Pass an address to xrefs to see who uses one.",
                             Listing::strings));
}

}  // namespace rea::analysis
