#include "workers/hopper/bridge_client.h"

#include <array>

#include "ipc/shared/json.h"
#include "ipc/shared/text.h"
#include "workers/engine/matcher.h"

namespace rea::hopper {
namespace {

using namespace analysis;

// In the order of Listing and of AnnotationKind.
constexpr std::array listing_names{"procedures", "names", "strings", "bookmarks"};
constexpr std::array annotation_names{"name", "comment", "inline_comment", "bookmark"};

// The library would turn a negative or fractional number into some address.
std::uint64_t number(const Json& in) {
  if (!in.is_number_unsigned()) throw JsonSyntaxError("a number is not an unsigned integer");
  return in;
}

std::string text(const Json& in) {
  return in.get<std::string>();
}

template <class Read>
auto each(const Json& in, Read read) {
  std::vector<decltype(read(in))> values;
  for (const Json& element : in.get_ref<const Json::array_t&>()) values.push_back(read(element));
  return values;
}

template <class Read>
auto maybe(const Json& in, Read read) {
  return in.is_null() ? std::nullopt : std::optional(read(in));
}

Item item(const Json& in) {
  return {number(in.at("address")), text(in.at("text"))};
}

Region region(const Json& in) {
  return {.name = text(in.at("name")), .start = number(in.at("start")), .end = number(in.at("end"))};
}

Segment segment(const Json& in) {
  return {region(in), each(in.at("sections"), region)};
}

Block block(const Json& in) {
  return {number(in.at("start")), number(in.at("end")), each(in.at("successors"), number)};
}

Reference reference(const Json& in) {
  return {.source = number(in.at("source")),
          .target = number(in.at("target")),
          .source_procedure = maybe(in.at("source_procedure"), item),
          .target_procedure = maybe(in.at("target_procedure"), item)};
}

Mention mention(const Json& in) {
  return {number(in.at("address")), text(in.at("text")), number(in.at("source"))};
}

Comment comment(const Json& in) {
  return {number(in.at("address")), in.at("is_inline").get<bool>(), text(in.at("text"))};
}

Location location(const Json& in) {
  return {.is_mapped = true,
          .object_start = number(in.at("start")),
          .object_length = number(in.at("length")),
          .name = maybe(in.at("name"), text),
          .comment = maybe(in.at("comment"), text),
          .inline_comment = maybe(in.at("inline_comment"), text),
          .procedure = maybe(in.at("procedure"), item)};
}

Procedure whole_procedure(const Json& in) {
  return {.id = item(in.at("id")),
          .signature = maybe(in.at("signature"), text),
          .locals = each(in.at("locals"), text),
          .blocks = each(in.at("blocks"), block),
          .callers = each(in.at("callers"), item),
          .callees = each(in.at("callees"), item),
          .assembly = each(in.at("assembly"), item),
          .scanned = static_cast<std::uint32_t>(number(in.at("scanned"))),
          .is_scan_cut = in.at("is_scan_cut").get<bool>(),
          .incoming = each(in.at("incoming"), reference),
          .outgoing = each(in.at("outgoing"), reference),
          .strings = each(in.at("strings"), mention),
          .names = each(in.at("names"), mention),
          .comments = each(in.at("comments"), comment)};
}

Failure unreadable() {
  return {ErrorCode::unreadable_output, "Hopper's bridge sent an answer of the wrong shape.",
          "Treat the target as hostile. If you trust it, this version of Hopper may differ from the "
          "documented one."};
}

}  // namespace

template <class Read>
auto BridgeClient::ask(std::string_view method, const Json& arguments, Read read) {
  try {
    return read(channel_.ask(method, arguments));
  } catch (const Json::exception&) {
    throw unreadable();
  } catch (const JsonSyntaxError&) {
    throw unreadable();
  }
}

Document BridgeClient::describe() {
  return ask("describe", Json::object(), [](const Json& in) {
    return Document{.entry = number(in.at("entry")), .segments = each(in.at("segments"), segment)};
  });
}

const std::vector<Item>& BridgeClient::all_of(Listing listing) {
  if (const auto known = listings_.find(listing); known != listings_.end()) return known->second;
  const auto read_page = [](const Json& in) {
    return Page<Item>{each(in.at("items"), item), number(in.at("total"))};
  };
  std::vector<Item> items;
  while (true) {
    const Json arguments = {{"listing", listing_names.at(static_cast<std::size_t>(listing))},
                            {"offset", items.size()}};
    Page<Item> page = ask("items", arguments, read_page);
    std::move(page.items.begin(), page.items.end(), std::back_inserter(items));
    if (items.size() == page.total) return listings_[listing] = std::move(items);
    if (page.items.empty() || items.size() > page.total) throw unreadable();
  }
}

Page<Item> BridgeClient::list(const ListQuery& query) {
  const engine::Matcher matcher(query);
  Page<Item> page;
  for (const Item& candidate : all_of(query.listing)) {
    if ((query.address && candidate.address != *query.address) || !matcher.matches(candidate.text)) continue;
    if (page.total++ >= query.offset && page.items.size() < query.limit) page.items.push_back(candidate);
  }
  return page;
}

NameLookup BridgeClient::find_name(std::string_view name) {
  NameLookup lookup{
      .address = ask("address_of", {{"name", name}}, [](const Json& in) { return maybe(in, number); })};
  if (lookup.address) return lookup;
  std::vector<std::string> names;
  for (const Item& known : all_of(Listing::names)) names.push_back(known.text);
  if (auto nearest = near_miss(name, names)) lookup.near_matches.push_back(std::move(*nearest));
  return lookup;
}

Location BridgeClient::locate(Address address) {
  return ask("locate", {{"address", address}},
             [](const Json& in) { return maybe(in, location).value_or(Location{}); });
}

std::vector<Address> BridgeClient::references_to(Address address) {
  return ask("references_to", {{"address", address}}, [](const Json& in) { return each(in, number); });
}

std::optional<Procedure> BridgeClient::procedure(const ProcedureQuery& query) {
  const Json arguments = {{"address", query.address},
                          {"max_instructions", query.max_instructions},
                          {"with_assembly", query.with_assembly}};
  return ask("procedure", arguments, [](const Json& in) { return maybe(in, whole_procedure); });
}

std::optional<std::string> BridgeClient::pseudocode(Address entry) {
  return ask("pseudocode", {{"entry", entry}}, [](const Json& in) { return maybe(in, text); });
}

bool BridgeClient::annotate(const Annotation& annotation) {
  listings_.clear();
  const Json arguments = {{"kind", annotation_names.at(static_cast<std::size_t>(annotation.kind))},
                          {"address", annotation.address},
                          {"text", annotation.text ? Json(*annotation.text) : Json()}};
  return ask("annotate", arguments, [](const Json& in) { return in.get<bool>(); });
}

}  // namespace rea::hopper
