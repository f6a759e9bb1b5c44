#include "workers/session/code/shapes.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/shared/text.h"

namespace rea::analysis {

Field address_field() {
  return Field::text("address", "Hex or a name.").required();
}

Field optional_address_field() {
  return Field::text("address", "Hex or a name; default: the cursor.");
}

Field procedure_field() {
  return Field::text("procedure", "Name, or any address in it.").required();
}

Field offset_field(std::string name) {
  return Field::integer(std::move(name)).at_least(0).or_default(0);
}

Field limit_field(int most, int usual) {
  return Field::integer("limit").between(1, most).or_default(usual);
}

Field max_instructions_field() {
  return Field::integer("max_instructions").between(1, 5000).or_default(500);
}

std::vector<Field> with_optional_paging(std::vector<Field> fields) {
  fields.push_back(Field::integer("offset").at_least(0));
  fields.push_back(Field::integer("limit").at_least(1));
  return fields;
}

rea::Page bare_page(CodeBrowser& browser, std::uint64_t total) {
  const Arguments& arguments = browser.arguments;
  const rea::Page page{arguments.has("offset") ? arguments.count("offset") : 0,
                       arguments.has("limit") ? arguments.count("limit") : total};
  const std::uint64_t shown = page.end(total) - page.begin(total);
  if (shown < total)
    browser.limitations.push_back(
        fmt::format("Only {} of {} are given, from offset {}.", shown, total, page.offset));
  if (shown < total || browser.is_short) {
    JsonWriter out;
    write_bare_page(out.begin_object(), page, total);
    browser.facts = out.end_object().finish();
  }
  return page;
}

void write_bare_page(JsonWriter& out, rea::Page page, std::uint64_t total) {
  out.field("next_offset", page.next_offset(total)).field("offset", page.offset).field("total", total);
}

void write_address_page(CodeBrowser& browser, JsonWriter& out, const std::vector<Address>& addresses) {
  const rea::Page page = bare_page(browser, addresses.size());
  out.begin_array();
  for (std::uint64_t index = page.begin(addresses.size()); index < page.end(addresses.size()); ++index)
    out.value(address_text(addresses[index]));
  out.end_array();
}

std::string_view fitting_text(CodeBrowser& browser, std::string_view text) {
  constexpr std::size_t longest = 1024;
  constexpr std::string_view notice =
      "Texts are cut at 1,024 bytes; a call that gives a `limit` has them whole.";
  if (!browser.is_short || text.size() <= longest) return text;
  if (std::ranges::count(browser.limitations, notice) == 0) browser.limitations.emplace_back(notice);
  return utf8_prefix(text, longest);
}

rea::Page page_asked(const Arguments& arguments) {
  return {arguments.count("offset"), arguments.count("limit")};
}

std::uint32_t max_instructions_asked(const Arguments& arguments) {
  return static_cast<std::uint32_t>(arguments.count("max_instructions"));
}

void write_addresses(JsonWriter& out, const std::vector<Address>& addresses) {
  out.begin_array();
  for (const Address address : addresses) out.value(address_text(address));
  out.end_array();
}

void write_entries(JsonWriter& out, const std::vector<Item>& procedures) {
  out.begin_array();
  for (const Item& procedure : procedures) out.value(address_text(procedure.address));
  out.end_array();
}

void write_id(JsonWriter& out, const std::optional<Item>& procedure) {
  if (!procedure) {
    out.value(nullptr);
    return;
  }
  out.begin_object()
      .field("address", address_text(procedure->address))
      .field("name", procedure->text)
      .end_object();
}

void write_edge(JsonWriter& out, const Reference& reference) {
  const bool has_kind = reference.kind != ReferenceKind::unknown;
  out.begin_object().key("kind").begin_object().field("available", has_kind);
  if (has_kind) {
    out.field("value", name_of(reference.kind));
  } else {
    out.field("reason", "The engine does not say what kind a reference is.");
  }
  out.end_object().field("source_address", address_text(reference.source));
  write_id(out.key("source_procedure"), reference.source_procedure);
  out.field("target_address", address_text(reference.target));
  write_id(out.key("target_procedure"), reference.target_procedure);
  out.end_object();
}

void write_locals(JsonWriter& out, const CodeBrowser& browser, const Procedure& procedure) {
  out.begin_array();
  for (const std::string& local : procedure.locals)
    out.begin_object()
        .field("description", local)
        .field("provenance", browser.provider().provenance)
        .end_object();
  out.end_array();
}

void write_containing_procedure(JsonWriter& out, Address address, const Location& location) {
  out.begin_object().field("found", location.procedure.has_value());
  write_id(out.key("procedure"), location.procedure);
  out.field("query_address", address_text(address));
  if (!location.procedure) out.field("reason", location.is_mapped ? "not_in_procedure" : "outside_segments");
  out.end_object();
}

std::string assembly_line(const Item& instruction) {
  return address_text(instruction.address) + ": " + instruction.text;
}

std::string_view code_point_prefix(std::string_view text, std::uint64_t count) {
  std::size_t position = 0;
  for (; count > 0 && position < text.size(); --count) next_code_point(text, position);
  return text.substr(0, position);
}

std::uint64_t code_point_count(std::string_view text) {
  std::uint64_t count = 0;
  for (std::size_t position = 0; position < text.size(); ++count) next_code_point(text, position);
  return count;
}

}  // namespace rea::analysis
