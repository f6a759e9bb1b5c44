#include "workers/session/conclusions/function_dossier.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <utility>

#include "ipc/shared/text.h"
#include "workers/session/evidence/derived.h"

namespace rea {
namespace {

constexpr std::size_t max_pages = 100;
constexpr std::size_t max_items = 50'000;
constexpr std::size_t max_characters = 2'000'000;

void require_texts(const JsonView& item, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (!item.at(key).is_string()) item.at(key).must_be("text");
  }
}

void check_line(const JsonView& line) {
  if (!line.is_string()) line.must_be("lines of text");
}

void check_procedure(const JsonView& procedure) {
  require_texts(procedure, {"name"});
  if (!parse_hex_address(procedure.at("address").string())) procedure.at("address").must_be("a hex address");
}

void check_reference(const JsonView& reference) {
  for (const std::string_view end : {"source_procedure", "target_procedure"}) {
    if (!reference.at(end).is_null()) check_procedure(reference.at(end));
  }
}

void check_comment(const JsonView& comment) {
  require_texts(comment, {"address", "kind", "text"});
}
void check_mention(const JsonView& mention) {
  require_texts(mention, {"source_address", "value"});
}

void check_block(const JsonView& block) {
  require_texts(block, {"start", "end"});
  for (const JsonView& successor : block.at("successors").elements()) check_line(successor);
}

struct ListKind {
  std::string_view name;
  FunctionDossier::List FunctionDossier::* member;
  void (*check_item)(const JsonView&);
  bool needs_whole_scan;
};

constexpr std::array<ListKind, 9> list_kinds{{
    {"assembly", &FunctionDossier::assembly, check_line, false},
    {"callers", &FunctionDossier::callers, check_procedure, false},
    {"callees", &FunctionDossier::callees, check_procedure, false},
    {"comments", &FunctionDossier::comments, check_comment, true},
    {"incoming_references", &FunctionDossier::incoming_references, check_reference, true},
    {"outgoing_references", &FunctionDossier::outgoing_references, check_reference, true},
    {"referenced_strings", &FunctionDossier::referenced_strings, check_mention, true},
    {"referenced_names", &FunctionDossier::referenced_names, check_mention, true},
    {"basic_blocks", &FunctionDossier::basic_blocks, check_block, true},
}};

// The items of one part, as the pages supply them in any order.
class Pieces {
 public:
  Pieces(std::string_view name, std::size_t limit) : name_(name), limit_(limit) {}

  void expect(const JsonView& total) {
    const auto stated = total.is_null() ? std::nullopt : std::optional(total.count());
    if (has_page_ && stated != total_)
      throw JsonShapeError(fmt::format("its pages disagree on the size of `{}`", name_));
    total_ = stated;
    has_page_ = true;
  }

  // `text` identifies the item.
  bool add(std::uint64_t index, std::string_view text) {
    if (total_ && index >= *total_) throw JsonShapeError(fmt::format("`{}` runs past its own total", name_));
    const auto [held, is_new] = texts_.emplace(index, text);
    if (held->second != text)
      throw JsonShapeError(fmt::format("its pages disagree on `{}` at {}", name_, index));
    if (texts_.size() > limit_) throw JsonShapeError(fmt::format("`{}` is longer than {}", name_, limit_));
    return is_new;
  }

  [[nodiscard]] bool is_complete() const { return total_ == texts_.size(); }

  [[nodiscard]] std::string joined() const {
    std::string all;
    for (const auto& [index, text] : texts_) all += text;
    return all;
  }

 private:
  std::string_view name_;
  std::size_t limit_;
  bool has_page_ = false;
  std::optional<std::uint64_t> total_;
  std::map<std::uint64_t, std::string> texts_;
};

std::uint64_t offset_in(const JsonView& offset) {
  return offset.is_null() ? 0 : offset.count();
}

FunctionDossier::List merge_list(const std::vector<EvidencePtr>& pages, const ListKind& kind) {
  Pieces pieces(kind.name, max_items);
  std::map<std::uint64_t, JsonView> items;
  for (const EvidencePtr& page : pages) {
    const JsonView parameters = page->parameters;
    const JsonView list = JsonView(page->normalized_result).at(kind.name);
    pieces.expect(list.at("total"));
    std::uint64_t index = offset_in(kind.name == "assembly" ? parameters["assembly_offset"]
                                                            : parameters["collection_offset"][kind.name]);
    for (const JsonView& item : list.at("items").elements()) {
      kind.check_item(item);
      // Two texts that were cut may differ in what is missing.
      if (!(item.is_object() && item.find("is_cut")) && pieces.add(index, item.text()))
        items.emplace(index, item);
      ++index;
    }
  }
  FunctionDossier::List list{.is_complete = pieces.is_complete()};
  for (const auto& [index, item] : items) list.items.push_back(item);
  return list;
}

// Its offsets count code points.
void merge_pseudocode(FunctionDossier& dossier) {
  Pieces pieces("pseudocode", max_characters);
  for (const EvidencePtr& page : dossier.pages) {
    const JsonView part = JsonView(page->normalized_result).at("pseudocode");
    if (!part["failure"].is_null() || JsonView(page->parameters)["include_pseudocode"].text() == "false") {
      dossier.is_pseudocode_left_out = true;
      return;
    }
    pieces.expect(part.at("total_chars"));
    const std::string text = part.at("text").string();
    std::uint64_t index = offset_in(JsonView(page->parameters)["pseudocode_offset"]);
    for (std::size_t position = 0; position < text.size(); ++index) {
      const std::size_t start = position;
      next_code_point(text, position);
      pieces.add(index, std::string_view(text).substr(start, position - start));
    }
  }
  dossier.pseudocode = pieces.joined();
  dossier.has_all_pseudocode = pieces.is_complete();
}

void read_parts(FunctionDossier& dossier) {
  const Evidence& first = *dossier.pages.front();
  const JsonView result = first.normalized_result;
  if (first.subject) {
    dossier.subject = first.subject->sha256;
    dossier.architecture = first.subject->architecture;
  }
  dossier.procedure = result.at("procedure");
  check_procedure(dossier.procedure);
  for (const JsonView& local : dossier.procedure.at("locals").elements())
    require_texts(local, {"description"});
  dossier.name = dossier.procedure.at("name").string();
  dossier.address = parse_hex_address(dossier.procedure.at("address").string()).value_or(0);
  dossier.includes_assembly = JsonView(first.parameters)["include_assembly"].is_true();
  dossier.traits = analysis::DossierTraits::of(first);
  dossier.data = result["referenced_data"];
  if (!dossier.data.is_null()) require_texts(dossier.data, {"sha256", "surroundings_sha256"});
  merge_pseudocode(dossier);
  const bool is_scan_cut = result.at("instruction_scan").at("truncated").flag();
  // Code that the engine could not read looks alike on both sides without being so.
  const bool is_partly_read = JsonView(first.raw_result)["is_partly_read"].is_true();
  for (const ListKind& kind : list_kinds) {
    FunctionDossier::List& list = dossier.*kind.member;
    list = merge_list(dossier.pages, kind);
    if ((kind.needs_whole_scan && is_scan_cut) || is_partly_read) list.is_complete = false;
  }
}

}  // namespace

std::string analysis_key(const Evidence& page) {
  if (page.operation != "analyze_function" || page.predicate_type != "rea.analysis/v2" || !page.subject) {
    throw unusable(page, fmt::format("comes from {} and is not a function dossier", quote(page.operation)),
                   "Pass what analyze_function returned.");
  }
  JsonWriter out;
  out.begin_array().value(page.subject->sha256).value(page.provider);
  for (const char* key : {"document", "procedure", "include_assembly", "max_instructions"}) {
    out.value(JsonView(page.parameters)[key]);
  }
  for (const char* key : {"procedure", "instruction_scan"}) out.value(JsonView(page.normalized_result)[key]);
  return out.end_array().finish().text();
}

FunctionDossier read_dossier(std::vector<EvidencePtr> pages) {
  if (pages.empty() || pages.size() > max_pages) {
    throw Failure(
        ErrorCode::invalid_request,
        fmt::format("A function takes 1 to {} analyze_function records, not {}.", max_pages, pages.size()),
        "Analyze it with a higher `limit`, so that it needs fewer pages.");
  }
  const std::string analysis = analysis_key(*pages.front());
  for (const EvidencePtr& page : pages) {
    if (analysis_key(*page) == analysis) continue;
    throw unusable(*page, fmt::format("is not a page of the same analysis as {}", pages.front()->id),
                   "Pages must share the target, procedure, include_assembly and max_instructions.");
  }
  FunctionDossier dossier{.pages = std::move(pages)};
  try {
    read_parts(dossier);
  } catch (const JsonShapeError& error) {
    throw unusable(*dossier.pages.front(), fmt::format("is not a well-formed dossier: {}", error.what()),
                   "Run analyze_function again.");
  }
  return dossier;
}

std::optional<std::uint64_t> parse_hex_address(std::string_view text) {
  if (!text.starts_with("0x") && !text.starts_with("0X")) return std::nullopt;
  text.remove_prefix(2);
  std::uint64_t address = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), address, 16);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return address;
}

std::string hex_address(std::uint64_t address) {
  return fmt::format("{:#x}", address);
}

}  // namespace rea
