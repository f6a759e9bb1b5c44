#include "workers/session/conclusions/function_projections.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "ipc/shared/text.h"
#include "ipc/shared/unicode.h"

namespace rea::projections {
namespace {

// A list that is compared without regard to the order in which an engine gave it.
class Bag {
 public:
  void add(JsonWriter& item) {
    CanonicalJson json = item.finish();
    std::string key = unicode::sort_key(json.text());
    items_.emplace(std::move(key), std::move(json));
  }

  [[nodiscard]] Projection projection(bool is_complete) const {
    JsonWriter out;
    out.begin_array();
    for (const auto& [key, item] : items_) out.value(item);
    return {.value = out.end_array().finish(), .count = items_.size(), .is_complete = is_complete};
  }

 private:
  std::multimap<std::string, CanonicalJson> items_;
};

// From the function's entry, in decimal.
std::optional<std::string> offset_of(const JsonView& address, const FunctionDossier& dossier) {
  const std::optional<std::uint64_t> parsed = parse_hex_address(address.string());
  if (!parsed || *parsed < dossier.address) return std::nullopt;
  return std::to_string(*parsed - dossier.address);
}

Projection blocked(std::string obstacle, std::optional<std::size_t> count) {
  return {.count = count, .obstacle = std::move(obstacle)};
}

// Without its address and its note, which may name one.
std::string_view instruction_of(std::string_view line) {
  if (const std::size_t colon = line.find(": "); colon != std::string_view::npos)
    line.remove_prefix(colon + 2);
  return line.substr(0, line.find(" ; "));
}

std::optional<CanonicalJson> block_graph(const std::vector<JsonView>& blocks) {
  std::map<std::uint64_t, JsonView> by_start;
  for (const JsonView& block : blocks) {
    const auto start = parse_hex_address(block["start"].string());
    if (!start || !by_start.emplace(*start, block).second) return std::nullopt;
  }
  std::map<std::optional<std::uint64_t>, std::size_t> index_of;
  for (const auto& [start, block] : by_start) index_of.emplace(start, index_of.size());

  JsonWriter out;
  out.begin_array();
  for (const auto& [start, block] : by_start) {
    const std::uint64_t end = parse_hex_address(block["end"].string()).value_or(0);
    if (end <= start) return std::nullopt;
    std::vector<std::size_t> successors;
    for (const std::string& successor : block["successors"].strings()) {
      const auto found = index_of.find(parse_hex_address(successor));
      if (found == index_of.end()) return std::nullopt;
      successors.push_back(found->second);
    }
    std::sort(successors.begin(), successors.end());
    out.begin_object().field("size", std::to_string(end - start)).key("successors").begin_array();
    for (const std::size_t successor : successors) out.value(successor);
    out.end_array().end_object();
  }
  return out.end_array().finish();
}

// Every address that the function has or refers to.
class KnownAddresses {
 public:
  explicit KnownAddresses(const FunctionDossier& dossier) {
    const auto parsed = [](const JsonView& text) {
      return text.is_string() ? parse_hex_address(text.string()).value_or(0) : 0;
    };
    all_.insert(dossier.address);
    for (const JsonView& block : dossier.basic_blocks.items) all_.insert(parsed(block["start"]));
    for (const JsonView& callee : dossier.callees.items) all_.insert(parsed(callee["address"]));
    for (const JsonView& edge : dossier.outgoing_references.items)
      all_.insert(parsed(edge["target_address"]));
  }

  // How many bytes at the end of a word spell an address, as in sub_1f40, data_2040 and 0x402040.
  [[nodiscard]] std::size_t spelled_in(std::string_view word) const {
    const bool is_number = word.starts_with("0x");
    const std::size_t start = is_number ? 2 : word.rfind('_') + 1;
    const auto address = parse_hex_address("0x" + std::string(word.substr(start)));
    if (start == 0 || !address) return 0;
    const bool is_made_up = word.starts_with("sub_") || word.starts_with("data_");
    return is_made_up || all_.contains(*address) ? word.size() - start : 0;
  }

 private:
  std::set<std::uint64_t> all_;
};

}  // namespace

bool is_generated_name(std::string_view name) {
  const std::string lower = ascii_lower(name);
  // An inferred name says no more than an address about which function it is.
  const std::size_t slot = lower.rfind("::virtual_");
  if (slot != lower.npos && lower.find_first_of("0123456789", slot) == slot + 10 && !lower.ends_with(')'))
    return true;
  return lower.starts_with("fcn.") || lower.ends_with("@inferred") ||
         (lower.starts_with("sub_") && lower.find_first_of("0123456789abcdef", 4) == 4);
}

bool has_reference_kinds(const FunctionDossier& dossier) {
  const auto all_have_kinds = [](const FunctionDossier::List& list) {
    return std::all_of(list.items.begin(), list.items.end(),
                       [](const JsonView& reference) { return reference["kind"]["available"].is_true(); });
  };
  return all_have_kinds(dossier.incoming_references) && all_have_kinds(dossier.outgoing_references);
}

bool lacks_data(const FunctionDossier& dossier) {
  return dossier.traits.digests_data && dossier.data.is_null() && uses_data(dossier);
}

bool uses_data(const FunctionDossier& dossier) {
  std::set<std::string_view> strings;
  for (const JsonView& string : dossier.referenced_strings.items) strings.insert(string["address"].text());
  return std::ranges::any_of(dossier.outgoing_references.items, [&](const JsonView& reference) {
    const JsonView kind = reference["kind"]["value"];
    return !kind.is("call") && !kind.is("jump") && !strings.contains(reference["target_address"].text());
  });
}

Projection identity(const FunctionDossier& dossier) {
  if (is_generated_name(dossier.name)) {
    return blocked("A name that was made up from an address does not identify a function.", std::nullopt);
  }
  // What is inferred is a part of the pseudocode.
  const bool is_declared = !dossier.traits.infers_pseudocode;
  std::vector<std::string> locals;
  for (const JsonView& local : dossier.procedure["locals"].elements()) {
    if (is_declared) locals.push_back(local["description"].string());
  }
  std::sort(locals.begin(), locals.end(), utf16_less);
  JsonWriter out;
  out.begin_object().field("locals", locals).field("name", dossier.name);
  return {.value = out.field("signature", is_declared ? dossier.procedure["signature"] : JsonView())
                       .end_object()
                       .finish()};
}

Projection comments(const FunctionDossier& dossier) {
  Bag bag;
  JsonWriter out;
  for (const JsonView& comment : dossier.comments.items) {
    const auto offset = offset_of(comment["address"], dossier);
    if (!offset)
      return blocked("A comment has no offset from the function's entry.", dossier.comments.items.size());
    out.begin_object().field("kind", comment["kind"]).field("offset", offset).field("text", comment["text"]);
    bag.add(out.end_object());
  }
  return bag.projection(dossier.comments.is_complete);
}

Projection calls(const FunctionDossier& dossier) {
  Bag bag;
  JsonWriter out;
  for (const auto& [direction, list] :
       {std::pair("in", &dossier.callers), std::pair("out", &dossier.callees)}) {
    for (const JsonView& neighbour : list->items) {
      if (is_generated_name(neighbour["name"].string())) {
        return blocked("A caller or callee has only a name that was made up from its address.",
                       dossier.callers.items.size() + dossier.callees.items.size());
      }
      bag.add(out.begin_object().field("direction", direction).field("name", neighbour["name"]).end_object());
    }
  }
  return bag.projection(dossier.callers.is_complete && dossier.callees.is_complete);
}

Projection references(const FunctionDossier& dossier, bool with_kinds) {
  const FunctionDossier::List& incoming = dossier.incoming_references;
  const FunctionDossier::List& outgoing = dossier.outgoing_references;
  Bag bag;
  JsonWriter out;
  bool has_generated_name = false;
  for (const auto& [direction, list] : {std::pair("in", &incoming), std::pair("out", &outgoing)}) {
    for (const JsonView& reference : list->items) {
      if (reference["kind"]["value"].is("candidate")) continue;  // these change with other classes
      const auto source = reference["source_procedure"]["name"].optional_string();
      const auto target = reference["target_procedure"]["name"].optional_string();
      has_generated_name |= is_generated_name(source.value_or("")) || is_generated_name(target.value_or(""));
      out.begin_object().field("direction", direction);
      if (with_kinds) out.field("kind", reference["kind"]["value"]);
      bag.add(out.field("source", source).field("target", target).end_object());
    }
  }
  Projection projection = bag.projection(incoming.is_complete && outgoing.is_complete);
  // Such a name changes whenever its function moves.
  if (with_kinds && has_generated_name && projection.is_complete) {
    return blocked("A reference involves a function whose name was made up from its address.",
                   projection.count);
  }
  return projection;
}

Projection strings_and_names(const FunctionDossier& dossier) {
  Bag bag;
  JsonWriter out;
  for (const auto& [kind, list] :
       {std::pair("string", &dossier.referenced_strings), std::pair("name", &dossier.referenced_names)}) {
    for (const JsonView& mention : list->items) {
      const auto offset = offset_of(mention["source_address"], dossier);
      if (!offset)
        return blocked("A string or name is used at no offset from the function's entry.", std::nullopt);
      out.begin_object().field("kind", kind).field("source_offset", offset).field("value", mention["value"]);
      bag.add(out.end_object());
    }
  }
  return bag.projection(dossier.referenced_strings.is_complete && dossier.referenced_names.is_complete);
}

Projection control_flow(const FunctionDossier& dossier) {
  const std::size_t count = dossier.basic_blocks.items.size();
  if (!dossier.basic_blocks.is_complete) return {.count = count, .is_complete = false};
  std::optional<CanonicalJson> graph = block_graph(dossier.basic_blocks.items);
  if (!graph) return blocked("The addresses of the basic blocks do not form a graph.", count);
  return {.value = std::move(*graph), .count = count};
}

std::string assembly_text(const FunctionDossier& dossier) {
  const bool drops_addresses = dossier.traits.position_independent;
  std::string text;
  for (const JsonView& item : dossier.assembly.items) {
    const std::string line = item.string();
    // Padding depends on where the code lies.
    if (drops_addresses && instruction_of(line) == "nop") continue;
    text.append(drops_addresses ? instruction_of(line) : line).append("\n");
  }
  if (!text.empty()) text.pop_back();
  return text;
}

std::string pseudocode_text(const FunctionDossier& dossier) {
  if (!dossier.traits.position_independent || !dossier.traits.infers_pseudocode) return dossier.pseudocode;
  const KnownAddresses known(dossier);
  const auto is_in_word = [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_'; };
  std::map<std::string_view, std::size_t> serial_numbers;
  std::string text;
  for (std::string_view rest = dossier.pseudocode; !rest.empty();) {
    const auto length = static_cast<std::size_t>(std::ranges::find_if_not(rest, is_in_word) - rest.begin());
    const std::string_view word = rest.substr(0, std::max<std::size_t>(length, 1));
    rest.remove_prefix(word.size());
    const std::size_t kept = word.size() - (length == 0 ? 0 : known.spelled_in(word));
    text += word.substr(0, kept);
    if (kept == word.size()) continue;
    text +=
        '#' + std::to_string(serial_numbers.emplace(word.substr(kept), serial_numbers.size()).first->second);
  }
  return text;
}

}  // namespace rea::projections
