#pragma once

// The arguments and JSON shapes that several analysis tools share.

#include <optional>
#include <string_view>
#include <vector>

#include "workers/session/code/answer.h"
#include "workers/session/evidence/page.h"

namespace rea::analysis {

Field address_field();
Field optional_address_field();
Field procedure_field();
Field offset_field(std::string name = "offset");
Field limit_field(int most, int usual);
Field max_instructions_field();

// `fields`, then an `offset` and a `limit` without defaults, for a result that is bare text or a bare list.
std::vector<Field> with_optional_paging(std::vector<Field> fields);
// What those two ask for. If that is a part, the browser's facts and limitations say so.
rea::Page bare_page(CodeBrowser& browser, std::uint64_t total);
// Its members `offset`, `next_offset` and `total`.
void write_bare_page(JsonWriter& out, rea::Page page, std::uint64_t total);
void write_address_page(CodeBrowser& browser, JsonWriter& out, const std::vector<Address>& addresses);

// The start of a text from the binary that is too long for a shortened page. The limitations then say so.
std::string_view fitting_text(CodeBrowser& browser, std::string_view text);

rea::Page page_asked(const Arguments& arguments);
std::uint32_t max_instructions_asked(const Arguments& arguments);

void write_addresses(JsonWriter& out, const std::vector<Address>& addresses);
void write_entries(JsonWriter& out, const std::vector<Item>& procedures);
void write_id(JsonWriter& out, const std::optional<Item>& procedure);
void write_edge(JsonWriter& out, const Reference& reference);
void write_locals(JsonWriter& out, const CodeBrowser& browser, const Procedure& procedure);
void write_containing_procedure(JsonWriter& out, Address address, const Location& location);
std::string assembly_line(const Item& instruction);

// The first `count` code points of `text`, and how many it has.
std::string_view code_point_prefix(std::string_view text, std::uint64_t count);
std::uint64_t code_point_count(std::string_view text);

// A page of a list whose total is known. `write_item(index)` counts from the start of the list.
template <class WriteItem>
void write_list(JsonWriter& out, rea::Page page, std::uint64_t total, WriteItem write_item) {
  out.begin_object().field("has_more", page.end(total) < total).key("items").begin_array();
  for (std::uint64_t index = page.begin(total); index < page.end(total); ++index) write_item(index);
  out.end_array().field("limit", page.limit).field("next_offset", page.next_offset(total));
  out.field("offset", page.offset).field("total", total).end_object();
}

// A page of what an instruction scan found; if that was cut, the total is not known.
template <class Element, class WriteItem>
void write_bounded(JsonWriter& out, const std::vector<Element>& items, rea::Page page, bool is_cut,
                   WriteItem write_item) {
  const std::uint64_t held = items.size();
  out.begin_object().key("items").begin_array();
  for (std::uint64_t index = page.begin(held); index < page.end(held); ++index) write_item(out, items[index]);
  out.end_array()
      .field("next_offset", page.next_offset(held))
      .field("returned", page.end(held) - page.begin(held));
  out.field("total", is_cut ? std::nullopt : std::optional(held));
  out.field("truncated", is_cut || page.end(held) < held).end_object();
}

}  // namespace rea::analysis
