#include "workers/native/queries.h"

#include <fmt/core.h>

#include <set>

#include "ipc/shared/text.h"
#include "workers/engine/matcher.h"
#include "workers/native/assembly.h"
#include "workers/native/data_usage.h"
#include "workers/native/languages/dynamic_calls.h"
#include "workers/native/languages/languages.h"
#include "workers/native/sorted.h"

namespace rea::native {
namespace {

using analysis::AnnotationKind;
using analysis::Item;

// Keeps a page of the longest strings within one message.
constexpr std::size_t longest_text = 65536;

std::string bounded(std::string_view text) {
  return std::string(utf8_prefix(text, longest_text));
}

std::optional<Item> procedure_holding(const Program& program, Address address) {
  const Function* function = program.function_holding(address);
  if (function == nullptr) return std::nullopt;
  return Item{function->start, program.function_name(*function)};
}

// The slot of an import, under the import's own name.
std::optional<Item> imported_procedure(const Program& program, Address address) {
  if (program.import_behind(address) == nullptr) return std::nullopt;
  const std::string_view name = program.names().at(address);
  return Item{
      address,
      std::string(name.ends_with("@got") || name.ends_with("@iat") ? name.substr(0, name.size() - 4) : name)};
}

// Stubs and slots only pass a reference on, so those who use them take their place.
std::vector<Edge> edges_through_linkage(const Program& program, Address address) {
  std::vector<Address> aliases{address};
  const Function* own = program.function_holding(address);
  if (own != nullptr && own->is_stub() && program.import_behind(address) != nullptr)
    aliases.push_back(own->slot);

  std::vector<Edge> found;
  for (std::size_t index = 0; index < aliases.size(); ++index) {
    for (const Edge& edge : program.edges_to(aliases[index])) {
      const Function* source = program.function_holding(edge.source);
      const Section* section = program.image().section_at(edge.source);
      if (source != nullptr && source->is_stub()) {
        if (std::find(aliases.begin(), aliases.end(), source->start) == aliases.end())
          aliases.push_back(source->start);
      } else if (section == nullptr || section->role != Section::Role::slots) {
        found.push_back(edge);
      }
    }
  }
  return found;
}

bool transfers_control(const Edge& edge) {
  return edge.kind == ReferenceKind::call || edge.kind == ReferenceKind::jump;
}

std::vector<Edge> edges_from(const Program& program, const Body& body) {
  std::vector<Edge> edges;
  for (const Step& step : body.steps) add_edges(program.image(), step, edges);
  for (const JumpTable& table : body.tables) {
    for (const Address target : table.targets) edges.push_back({target, table.jump, ReferenceKind::jump});
  }
  const auto implied = all_within(program.languages().implied_edges, body.start, body.end, &Edge::source);
  edges.insert(edges.end(), implied.begin(), implied.end());
  sort_distinct(edges);
  return edges;
}

std::vector<Item> in_order(const std::map<Address, std::string>& by_address) {
  std::vector<Item> items;
  for (const auto& [address, name] : by_address) items.push_back({address, name});
  return items;
}

std::vector<Item> callers_of(const Program& program, Address entry) {
  std::map<Address, std::string> callers;
  for (const Edge& edge : edges_through_linkage(program, entry)) {
    const Function* caller = transfers_control(edge) ? program.function_holding(edge.source) : nullptr;
    if (caller != nullptr && !callers.contains(caller->start))
      callers[caller->start] = program.function_name(*caller);
  }
  return in_order(callers);
}

std::vector<Item> callees_in(const Program& program, const Body& body, const std::vector<Edge>& outgoing) {
  std::map<Address, std::string> callees;
  for (const Edge& edge : outgoing) {
    if (!transfers_control(edge) || (edge.kind == ReferenceKind::jump && body.contains(edge.target)))
      continue;
    const Address target = program.own_function_behind(edge.target);
    auto callee = procedure_holding(program, target);
    if (!callee) callee = imported_procedure(program, target);
    if (callee && callee->address == target) callees[target] = std::move(callee->text);
  }
  return in_order(callees);
}

std::vector<analysis::Reference> as_references(const Program& program, std::vector<Edge> edges) {
  const auto ends = [](const Edge& edge) { return std::pair(edge.source, edge.target); };
  std::sort(edges.begin(), edges.end(), [&](const Edge& left, const Edge& right) {
    return std::pair(ends(left), left.kind) < std::pair(ends(right), right.kind);
  });
  std::vector<analysis::Reference> references;
  for (std::size_t index = 0; index < edges.size(); ++index) {
    const Edge& edge = edges[index];
    if (index > 0 && ends(edges[index - 1]) == ends(edge)) continue;
    references.push_back({edge.source, edge.target, edge.kind, procedure_holding(program, edge.source),
                          procedure_holding(program, edge.target)});
  }
  return references;
}

void add_scan(const Program& program, const Body& body, std::vector<Edge> outgoing,
              std::span<const Edge> possible_calls, std::uint32_t max_instructions,
              analysis::Procedure& procedure) {
  procedure.scanned = static_cast<std::uint32_t>(std::min<std::size_t>(body.steps.size(), max_instructions));
  procedure.is_scan_cut = procedure.scanned < body.steps.size();
  if (procedure.scanned == 0) return;
  const Address end = body.steps[procedure.scanned - 1].end();

  std::vector<Edge> incoming = edges_through_linkage(program, body.start);
  const auto within = all_within(program.code().edges, body.start + 1, end, &Edge::target);
  incoming.insert(incoming.end(), within.begin(), within.end());
  incoming.insert(incoming.end(), possible_calls.begin(), possible_calls.end());
  std::copy_if(outgoing.begin(), outgoing.end(), std::back_inserter(incoming),
               [&](const Edge& edge) { return edge.target >= body.start && edge.target < end; });
  procedure.incoming = as_references(program, std::move(incoming));

  std::erase_if(outgoing, [&](const Edge& edge) { return edge.source >= end; });
  for (const Edge& edge : outgoing) {
    if (edge.kind == ReferenceKind::candidate) continue;
    if (const Literal* string = program.string_at(edge.target))
      procedure.strings.push_back({edge.target, bounded(string->text), edge.source});
    if (const std::string_view name = program.names().at(edge.target); !name.empty())
      procedure.names.push_back({edge.target, std::string(name), edge.source});
  }
  procedure.outgoing = as_references(program, std::move(outgoing));

  for (const AnnotationKind kind : {AnnotationKind::comment, AnnotationKind::inline_comment}) {
    const auto& notes = program.notes(kind);
    for (auto note = notes.lower_bound(body.start); note != notes.end() && note->first < end; ++note)
      procedure.comments.push_back({note->first, kind == AnnotationKind::inline_comment, note->second});
  }
  std::stable_sort(procedure.comments.begin(), procedure.comments.end(),
                   [](const auto& left, const auto& right) { return left.address < right.address; });
}

std::string describe(const Program& program, const DynamicCall& call) {
  constexpr std::size_t most_named = 4;
  constexpr std::size_t longest_name = 96;
  std::string text =
      call.slot ? fmt::format("virtual slot {}", *call.slot) : fmt::format("@selector({})", call.selector);
  for (std::size_t index = 0; index < std::min(call.candidates.size(), most_named); ++index) {
    const auto method = procedure_holding(program, call.candidates[index]);
    text += index == 0 ? ", candidates: " : " | ";
    text += method ? std::string(utf8_prefix(method->text, longest_name))
                   : analysis::address_text(call.candidates[index]);
  }
  if (call.candidate_count > most_named)
    text += fmt::format("{} {} candidates in all", call.candidates.empty() ? "," : " | ...",
                        call.candidate_count);
  return printable(text);
}

}  // namespace

analysis::Page<Item> list(const Program& program, const analysis::ListQuery& query) {
  const engine::Matcher matcher(query);
  analysis::Page<Item> page;
  const auto offer = [&](Address address, std::string_view text) {
    if (query.address.value_or(address) != address || !matcher.matches(text)) return;
    if (page.total++ >= query.offset && page.items.size() < query.limit)
      page.items.push_back({address, bounded(text)});
  };
  switch (query.listing) {
    case analysis::Listing::procedures: {
      const auto& functions = program.code().functions;
      const bool is_plain = query.matching == analysis::Matching::everything && !query.address;
      if (is_plain) page.total = std::min<std::uint64_t>(query.offset, functions.size());
      for (std::size_t index = page.total; index < functions.size(); ++index) {
        if (is_plain && page.items.size() == query.limit) break;
        offer(functions[index].start, program.function_name(functions[index]));
      }
      if (is_plain) page.total = functions.size();
      break;
    }
    case analysis::Listing::names:
      for (const auto& [address, name] : program.names().all()) offer(address, name);
      break;
    case analysis::Listing::strings:
      for (const Literal& literal : program.strings()) offer(literal.address, literal.text);
      break;
    case analysis::Listing::bookmarks:
      for (const auto& [address, name] : program.notes(AnnotationKind::bookmark)) offer(address, name);
      break;
  }
  return page;
}

analysis::NameLookup find_name(const Program& program, std::string_view name) {
  const auto numbered = name.starts_with("sub_") ? analysis::parse_address(name.substr(4)) : std::nullopt;
  const Function* function = numbered ? program.function_holding(*numbered) : nullptr;
  if (function != nullptr && function->start == *numbered) return {numbered};
  return program.names().find(name);
}

analysis::Location locate(const Program& program, Address address) {
  const Image& image = program.image();
  analysis::Location location{.object_start = address, .object_length = 1};
  location.is_mapped = std::any_of(image.segments.begin(), image.segments.end(), [&](const auto& segment) {
    return address >= segment.start && address < segment.end;
  });
  const auto note = [&](AnnotationKind kind) -> std::optional<std::string> {
    const auto found = program.notes(kind).find(address);
    return found != program.notes(kind).end() ? std::optional(found->second) : std::nullopt;
  };
  location.comment = note(AnnotationKind::comment);
  location.inline_comment = note(AnnotationKind::inline_comment);
  location.procedure = procedure_holding(program, address);
  if (const std::string_view name = program.names().at(address); !name.empty()) location.name = name;
  if (location.procedure && location.procedure->address == address) location.name = location.procedure->text;

  const auto consider = [&](Address start, std::uint64_t length) {
    if (address - start >= length) return;
    location.object_start = start;
    location.object_length = length;
  };
  if (const Literal* string = last_at_or_before(program.strings(), address, &Literal::address))
    consider(string->address, string->size + (image.read(string->address + string->size, 1) == 0 ? 1 : 0));
  if (const Pointer* pointer = last_at_or_before(image.pointers, address, &Pointer::at))
    consider(pointer->at, image.word_size);
  if (const Function* function = program.function_holding(address)) {
    if (const Step* step = program.body_of(*function).step_at(address)) consider(step->address, step->size);
  }
  return location;
}

std::vector<Address> references_to(const Program& program, Address address) {
  std::vector<Address> sources;
  for (const Edge& edge : edges_through_linkage(program, address)) sources.push_back(edge.source);
  if (const Function* function = program.function_holding(address)) {
    for (const Edge& edge : edges_from(program, program.body_of(*function))) {
      if (edge.target == address) sources.push_back(edge.source);
    }
  }
  sort_distinct(sources);
  return sources;
}

std::optional<analysis::Procedure> describe_procedure(const Program& program,
                                                      const analysis::ProcedureQuery& query) {
  const Function* function = program.function_holding(query.address);
  auto id = function != nullptr ? procedure_holding(program, query.address)
                                : imported_procedure(program, query.address);
  if (!id) return std::nullopt;
  analysis::Procedure procedure{.id = *id, .callers = callers_of(program, id->address)};
  if (function == nullptr) return procedure;

  if (const GoFunction* go = program.image().go_function_at(function->start);
      go != nullptr && !go->file.empty())
    procedure.source = fmt::format("{}:{}", go->file, go->line);

  // First, since finding them scans other functions.
  const auto possible_calls =
      query.max_instructions > 0 ? candidate_edges_to(program, function->start) : std::span<const Edge>();
  AssemblyWriter writer(program, *function, AssemblyWriter::Purpose::reading);
  const Body& body = writer.body();
  std::vector<Edge> outgoing = edges_from(program, body);
  procedure.blocks = body.blocks();
  if (!function->is_stub()) procedure.callees = callees_in(program, body, outgoing);
  const std::vector<DynamicCall> calls = query.max_instructions > 0 || query.with_assembly
                                             ? dynamic_calls_in(program, body)
                                             : std::vector<DynamicCall>();
  for (const DynamicCall& call : calls) {
    for (const Address target : call.candidates)
      outgoing.push_back({target, call.site, ReferenceKind::candidate});
  }
  add_scan(program, body, std::move(outgoing), possible_calls, query.max_instructions, procedure);
  if (query.max_instructions > 0) {
    procedure.data =
        DataReader(program, DataReader::Purpose::dossier).usage_of(*program.skeleton(*function)).digests;
  }
  if (!query.with_assembly) return procedure;
  for (const Step& step : body.steps) {
    std::string note = writer.note(step);
    if (const DynamicCall* call = first_at(calls, step.address, &DynamicCall::site))
      note += (note.empty() ? "" : ", ") + describe(program, *call);
    procedure.assembly.push_back({step.address, writer.text(step) + (note.empty() ? "" : " ; " + note)});
  }
  return procedure;
}

}  // namespace rea::native
