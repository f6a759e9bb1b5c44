#include "workers/engine/browser.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/engine/matcher.h"
#include "workers/engine/name_lookup.h"

namespace rea::engine {
namespace {

using analysis::AnnotationKind;
using analysis::Item;

// Keeps a page of the longest strings within one message.
std::string within_a_page(std::string_view text) {
  return std::string(utf8_prefix(text, 65536));
}

template <class Element>
const Element* element_at(const std::vector<Element>& elements, Address address) {
  const auto found = std::ranges::lower_bound(elements, address, {}, &Element::address);
  return found != elements.end() && found->address == address ? &*found : nullptr;
}

void put_in_order(std::vector<Edge>& edges) {
  const auto ends = [](const Edge& edge) { return std::pair(edge.source, edge.target); };
  if (!std::ranges::is_sorted(edges, {}, ends)) std::ranges::stable_sort(edges, {}, ends);
  edges.erase(std::ranges::unique(edges, {}, ends).begin(), edges.end());
}

void append(std::vector<Edge>& edges, const std::vector<Edge>& more) {
  edges.insert(edges.end(), more.begin(), more.end());
}

// A reference to a procedure is there so that it can be called, as a lambda is.
bool leads_to_a_call(const Edge& edge) {
  return edge.kind == ReferenceKind::call || edge.kind == ReferenceKind::address;
}

}  // namespace

Browser::Browser(std::unique_ptr<Program> program, std::vector<File> files)
    : program_(std::move(program)), files_(std::move(files)) {
  Index& index = program_->index;
  std::ranges::stable_sort(index.symbols, {},
                           [](const Symbol& each) { return std::pair(each.address, each.kind); });
  std::ranges::stable_sort(index.strings, {}, &Item::address);
  put_in_order(index.edges);
  std::ranges::stable_sort(index.linkage.imports, {}, &analysis::Import::name);
  std::ranges::stable_sort(index.linkage.exports, {}, &analysis::Export::name);
  lay_out_procedures();
  complete_document();
}

void Browser::complete_document() {
  constexpr std::size_t most_named = 5;
  analysis::Document& document = program_->document;
  if (document.segments.empty() && !files_.empty())
    document.segments.push_back({{.name = "files", .end = files_.back().base + files_.back().bytes.size()}});
  std::set<std::uint32_t> damaged;
  for (const auto& [file, reason] : program_->damage) {
    if (damaged.insert(file).second && damaged.size() <= most_named)
      document.limitations.push_back(
          fmt::format("{} was not read in full: {}.", quote(files_.at(file).path), reason));
  }
  if (damaged.size() > most_named)
    document.limitations.push_back(
        fmt::format("The same goes for {}.", counted(damaged.size() - most_named, "more file")));
}

void Browser::lay_out_procedures() {
  std::vector<const Symbol*> open;
  const auto close_before = [&](Address address) {
    while (!open.empty() && open.back()->address + open.back()->size <= address) {
      const Address end = std::max(open.back()->address + open.back()->size, stretches_.back().start);
      open.pop_back();
      stretches_.push_back({end, open.empty() ? nullptr : open.back()});
    }
  };
  for (Symbol& symbol : program_->index.symbols) {
    if (symbol.kind == Symbol::Kind::other) continue;
    symbol.size = std::max<std::uint64_t>(symbol.size, 1);
    close_before(symbol.address);
    open.push_back(&symbol);
    stretches_.push_back({symbol.address, &symbol});
  }
  close_before(~Address{0});
}

const Symbol* Browser::procedure_holding(Address address) const {
  const auto next = std::ranges::upper_bound(stretches_, address, {}, &Stretch::start);
  return next == stretches_.begin() ? nullptr : std::prev(next)->procedure;
}

const Symbol* Browser::symbol_at(Address address) const {
  return element_at(program_->index.symbols, address);
}

const Item* Browser::string_at(Address address) const {
  return element_at(program_->index.strings, address);
}

const std::map<Address, std::string>& Browser::notes(AnnotationKind kind) const {
  return notes_.at(static_cast<std::size_t>(kind));
}

std::string Browser::name_of(const Symbol& symbol) const {
  const auto given = notes(AnnotationKind::name).find(symbol.address);
  return given != notes(AnnotationKind::name).end() ? given->second : symbol.shown();
}

std::optional<Item> Browser::item_holding(Address address) const {
  const Symbol* procedure = procedure_holding(address);
  return procedure != nullptr ? std::optional(Item{procedure->address, name_of(*procedure)}) : std::nullopt;
}

std::vector<Edge> Browser::edges_from(const Symbol& procedure) const {
  const std::vector<Edge>& all = program_->index.edges;
  std::vector<Edge> edges;
  for (auto edge = std::ranges::lower_bound(all, procedure.address, {}, &Edge::source);
       edge != all.end() && edge->source - procedure.address < procedure.size;) {
    const Symbol* holder = procedure_holding(edge->source);
    if (holder == &procedure || holder == nullptr) {
      edges.push_back(*edge++);
    } else {
      edge = std::ranges::lower_bound(edge + 1, all.end(), holder->address + holder->size, {}, &Edge::source);
    }
  }
  return edges;
}

// One pass takes a millisecond for a million edges, which is less than putting them in a second order would.
std::vector<Edge> Browser::edges_to(Address address) const {
  std::vector<Edge> edges;
  std::ranges::copy_if(program_->index.edges, std::back_inserter(edges),
                       [&](const Edge& edge) { return edge.target == address; });
  const Symbol* symbol = symbol_at(address);
  if (symbol != nullptr && symbol->kind == Symbol::Kind::procedure)
    append(edges, program_->possible_calls_to(address));
  return edges;
}

analysis::Page<Item> Browser::list(const analysis::ListQuery& query) const {
  const Matcher matcher(query);
  analysis::Page<Item> page;
  const auto offer = [&](Address address, std::string_view text) {
    if (query.address.value_or(address) != address || !matcher.matches(text)) return;
    if (page.total++ >= query.offset && page.items.size() < query.limit)
      page.items.push_back({address, within_a_page(text)});
  };
  const Index& index = program_->index;
  switch (query.listing) {
    case analysis::Listing::procedures:
      for (const Symbol& symbol : index.symbols) {
        if (symbol.kind != Symbol::Kind::other) offer(symbol.address, name_of(symbol));
      }
      break;
    case analysis::Listing::names: {
      const auto& given = notes(AnnotationKind::name);
      auto next = given.begin();
      for (const Symbol& symbol : index.symbols) {
        for (; next != given.end() && next->first <= symbol.address; ++next) offer(next->first, next->second);
        if (!given.contains(symbol.address)) offer(symbol.address, symbol.shown());
      }
      for (; next != given.end(); ++next) offer(next->first, next->second);
      break;
    }
    case analysis::Listing::strings:
      for (const Item& string : index.strings) offer(string.address, string.text);
      break;
    case analysis::Listing::bookmarks:
      for (const auto& [address, name] : notes(AnnotationKind::bookmark)) offer(address, name);
      break;
  }
  return page;
}

analysis::NameLookup Browser::find_name(std::string_view name) const {
  for (const auto& [address, given] : notes(AnnotationKind::name)) {
    if (given == name) return {address};
  }
  return find_symbol(program_->index.symbols, name);
}

analysis::Location Browser::locate(Address address) const {
  analysis::Location location{
      .object_start = address, .object_length = 1, .procedure = item_holding(address)};
  location.is_mapped = std::ranges::any_of(
      program_->document.segments,
      [&](const analysis::Segment& segment) { return address >= segment.start && address < segment.end; });
  const auto note = [&](AnnotationKind kind) {
    const auto found = notes(kind).find(address);
    return found != notes(kind).end() ? std::optional(found->second) : std::nullopt;
  };
  location.comment = note(AnnotationKind::comment);
  location.inline_comment = note(AnnotationKind::inline_comment);
  const Symbol* symbol = symbol_at(address);
  location.name = symbol != nullptr ? name_of(*symbol) : note(AnnotationKind::name);

  if (const Item* string = string_at(address))
    location.object_length = std::max<std::size_t>(string->text.size(), 1);
  const Symbol* procedure = procedure_holding(address);
  if (procedure == nullptr || procedure->kind != Symbol::Kind::procedure) return location;
  const std::vector<Item> lines = program_->body(procedure->address).lines;
  const auto next = std::ranges::upper_bound(lines, address, {}, &Item::address);
  if (next == lines.begin()) return location;
  location.object_start = std::prev(next)->address;
  location.object_length =
      (next != lines.end() ? next->address : procedure->address + procedure->size) - location.object_start;
  return location;
}

std::vector<Address> Browser::references_to(Address address) const {
  std::vector<Edge> edges = edges_to(address);
  const Symbol* procedure = procedure_holding(address);
  if (procedure != nullptr && procedure->kind == Symbol::Kind::procedure && string_at(address) == nullptr) {
    std::ranges::copy_if(program_->body(procedure->address).jumps, std::back_inserter(edges),
                         [&](const Edge& edge) { return edge.target == address; });
  }
  put_in_order(edges);
  std::vector<Address> sources;
  for (const Edge& edge : edges) sources.push_back(edge.source);
  return sources;
}

void Browser::add_scan(analysis::Procedure& procedure, std::vector<Edge> incoming, std::vector<Edge> outgoing,
                       Address end) const {
  const auto as_reference = [&](const Edge& edge) {
    return analysis::Reference{edge.source, edge.target, edge.kind, item_holding(edge.source),
                               item_holding(edge.target)};
  };
  put_in_order(incoming);
  put_in_order(outgoing);
  for (const Edge& edge : incoming) {
    if (edge.target < end) procedure.incoming.push_back(as_reference(edge));
  }
  for (const Edge& edge : outgoing) {
    if (edge.source >= end) break;
    procedure.outgoing.push_back(as_reference(edge));
    if (const Item* string = string_at(edge.target))
      procedure.strings.push_back({edge.target, within_a_page(string->text), edge.source});
    if (const Symbol* symbol = symbol_at(edge.target))
      procedure.names.push_back({edge.target, name_of(*symbol), edge.source});
  }
  for (const AnnotationKind kind : {AnnotationKind::comment, AnnotationKind::inline_comment}) {
    for (auto note = notes(kind).lower_bound(procedure.id.address);
         note != notes(kind).end() && note->first < end; ++note)
      procedure.comments.push_back({note->first, kind == AnnotationKind::inline_comment, note->second});
  }
  std::ranges::stable_sort(procedure.comments, {}, &analysis::Comment::address);
}

std::optional<analysis::Procedure> Browser::describe(const analysis::ProcedureQuery& query) const {
  const Symbol* symbol = procedure_holding(query.address);
  if (symbol == nullptr) return std::nullopt;
  analysis::Procedure procedure{.id = {symbol->address, name_of(*symbol)}};
  std::vector<Edge> incoming = edges_to(symbol->address);
  std::set<const Symbol*> callers;
  for (const Edge& edge : incoming) {
    if (const Symbol* caller = leads_to_a_call(edge) ? procedure_holding(edge.source) : nullptr)
      callers.insert(caller);
  }
  for (const Symbol* caller : callers) procedure.callers.push_back({caller->address, name_of(*caller)});
  if (symbol->kind != Symbol::Kind::procedure) return procedure;

  // What it certainly calls comes before what it may.
  std::vector<Edge> outgoing = edges_from(*symbol);
  append(outgoing, program_->possible_calls_from(symbol->address));
  std::set<const Symbol*> callees;
  for (const Edge& edge : outgoing) {
    const Symbol* callee = leads_to_a_call(edge) ? symbol_at(edge.target) : nullptr;
    if (callee != nullptr && callee->kind != Symbol::Kind::other && callees.insert(callee).second)
      procedure.callees.push_back({callee->address, name_of(*callee)});
  }

  Body body = program_->body(symbol->address);
  procedure.signature = std::move(body.signature);
  procedure.locals = std::move(body.locals);
  procedure.blocks = std::move(body.blocks);
  procedure.scanned =
      static_cast<std::uint32_t>(std::min<std::size_t>(body.lines.size(), query.max_instructions));
  procedure.is_scan_cut = procedure.scanned < body.lines.size();
  if (procedure.scanned > 0) {
    append(incoming, body.jumps);
    append(outgoing, body.jumps);
    add_scan(procedure, std::move(incoming), std::move(outgoing),
             procedure.is_scan_cut ? body.lines[procedure.scanned].address : symbol->address + symbol->size);
  }
  if (query.with_assembly) procedure.assembly = std::move(body.lines);
  return procedure;
}

bool Browser::annotate(const analysis::Annotation& annotation) {
  std::map<Address, std::string>& kept = notes_.at(static_cast<std::size_t>(annotation.kind));
  if (!annotation.text || (annotation.text->empty() && annotation.kind != AnnotationKind::bookmark)) {
    kept.erase(annotation.address);
    return true;
  }
  if (!locate(annotation.address).is_mapped) return false;
  if (annotation.kind == AnnotationKind::name) {
    const std::optional<Address> holder = find_name(*annotation.text).address;
    if (holder && holder != annotation.address && locate(*holder).name == annotation.text) return false;
  }
  kept[annotation.address] = *annotation.text;
  return true;
}

}  // namespace rea::engine
