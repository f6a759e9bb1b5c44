// Documents, the cursor, and what is at an address.

#include <fmt/core.h>

#include <algorithm>

#include "workers/session/code/families.h"
#include "workers/session/code/shapes.h"

namespace rea::analysis {
namespace {

Location locate_mapped(const CodeBrowser& browser, Address address) {
  Location location = browser.locate(address);
  if (!location.is_mapped) {
    throw refusal(fmt::format("No segment holds {}.", address_text(address)),
                  "Give a virtual address within a range from list_segments.");
  }
  return location;
}

void list_documents(CodeBrowser& browser, JsonWriter& out) {
  out.begin_array();
  for (const Document& document : browser.documents()) out.value(document.name);
  out.end_array();
}

void current_document(CodeBrowser& browser, JsonWriter& out) {
  out.value(browser.document().name);
}

void set_current_document(CodeBrowser& browser, JsonWriter& out) {
  browser.make_default();
  current_document(browser, out);
}

void current_address(CodeBrowser& browser, JsonWriter& out) {
  out.value(address_text(browser.cursor()));
}

void current_procedure(CodeBrowser& browser, JsonWriter& out) {
  out.value(browser.procedure(address_text(browser.cursor())).id.text);
}

void goto_address(CodeBrowser& browser, JsonWriter& out) {
  const Address address = browser.address_or_cursor();
  locate_mapped(browser, address);
  browser.move_cursor(address);
  out.value(address_text(address));
}

void next_address(CodeBrowser& browser, JsonWriter& out) {
  const Location location = locate_mapped(browser, browser.address_or_cursor());
  out.value(address_text(location.object_start + std::max<std::uint64_t>(1, location.object_length)));
}

void prev_address(CodeBrowser& browser, JsonWriter& out) {
  out.value(address_text(locate_mapped(browser, browser.address_or_cursor() - 1).object_start));
}

void xrefs(CodeBrowser& browser, JsonWriter& out) {
  const Address address = browser.address_or_cursor();
  locate_mapped(browser, address);
  write_address_page(browser, out, browser.references_to(address));
}

void resolve_containing_procedure(CodeBrowser& browser, JsonWriter& out) {
  const Address address = browser.address_or_cursor();
  write_containing_procedure(out, address, browser.locate(address));
}

Tool text_at_address(std::string name, std::string description, std::optional<std::string> Location::* text) {
  return with_brief({std::move(name),
                     std::move(description),
                     {optional_address_field()},
                     [text](CodeBrowser& browser, JsonWriter& out) {
                       out.value(locate_mapped(browser, browser.address_or_cursor()).*text);
                     }});
}

}  // namespace

void add_navigation_tools(Catalog& catalog) {
  // Without an address, the answer depends on where the cursor is.
  const auto add = [&](Tool tool) {
    tool.is_cacheable = [](const Arguments& arguments, const TargetIdentity&) {
      return arguments.has("address");
    };
    add_inspection(catalog, std::move(tool));
  };
  add({.name = "xrefs",
       .description = "The addresses that refer to a function, import, string or datum.",
       .input = with_optional_paging({optional_address_field()}),
       .write = xrefs,
       .in_core_toolset = true,
       .pages = {{.usual = 2048}}});
  add({"resolve_containing_procedure",
       "The procedure that holds an address, or why none does.",
       {address_field()},
       resolve_containing_procedure});
  add(text_at_address("address_name", "The name at an address, or null.", &Location::name));
  add(text_at_address("comment", "The comment at an address, or null.", &Location::comment));
  add(text_at_address("inline_comment", "The inline comment at an address, or null.",
                      &Location::inline_comment));
  add({"current_address", "The cursor's address; at first the entry point.", {}, current_address});
  add({"current_procedure", "The name of the procedure at the cursor.", {}, current_procedure});
  add_inspection(catalog, {.name = "goto_address",
                           .description = "Move the cursor.",
                           .input = {address_field()},
                           .write = goto_address,
                           .is_cacheable = nullptr});
  add({"next_address",
       "The address after the instruction or datum at an address.",
       {optional_address_field()},
       next_address});
  add({"prev_address",
       "The start of the instruction or datum before an address.",
       {optional_address_field()},
       prev_address});
  add({"list_documents",
       "The program's documents: itself, or each slice of a universal binary.",
       {},
       list_documents});
  add({"current_document", "The document that tools use by default.", {}, current_document});
  add({.name = "set_current_document",
       .description = "Choose the default document: a slice, or a binary inside the open package.",
       .input = {Field::text("document", "From list_documents, or a path from inventory_artifact.")
                     .at_least(1)
                     .required()},
       .write = set_current_document,
       .mutation = Mutation::default_document});
}

}  // namespace rea::analysis
