// From a word or a name to the code that uses it.

#include <algorithm>
#include <deque>

#include "ipc/shared/words.h"
#include "workers/session/catalog/publish.h"
#include "workers/session/code/code_lines.h"
#include "workers/session/code/families.h"
#include "workers/session/code/shapes.h"

namespace rea::analysis {
namespace {

constexpr std::uint64_t longest_value = 4096;
constexpr std::uint64_t longest_line = 300;

class Trace {
 public:
  explicit Trace(CodeBrowser& browser)
      : browser_(browser),
        offset_(browser.arguments.has("offset") ? browser.arguments.count("offset") : 0),
        limit_(browser.arguments.count("limit")),
        budget_(browser.arguments.count("max_operations")) {
    search(Listing::strings, "string");
    search(Listing::procedures, "procedure");
    for (Match& match : matches_) match.is_followed = follow(match.item.address);
  }

  [[nodiscard]] const std::vector<std::string>& residuals() const { return residuals_; }

  void write(JsonWriter& out) const {
    out.begin_object().key("matches").begin_array();
    for (const Match& match : matches_) {
      out.begin_object().field("address", address_text(match.item.address)).field("type", match.type);
      out.field("followed", match.is_followed);
      out.field("value", fitting_text(browser_, code_point_prefix(match.item.text, longest_value)))
          .end_object();
    }
    out.end_array().field("operation_budget", budget_).field("operations_used", used_);
    out.field("next_offset", next_offset())
        .field("total", is_searched_ ? std::optional(total_) : std::nullopt);
    out.field("query", browser_.arguments.text("query")).key("references").begin_array();
    for (const Found& reference : references_) {
      write_containing_procedure(out.begin_object().key("containing_procedure"), reference.source,
                                 reference.location);
      out.field("line", line_of(reference)).field("source_address", address_text(reference.source));
      out.field("target_address", address_text(reference.target)).end_object();
    }
    out.end_array().field("residual_unknowns", std::span(residuals_)).field("search_mode", "literal");
    out.field("truncated", !residuals_.empty()).end_object();
  }

 private:
  struct Match {
    const char* type;
    Item item;
    bool is_followed = false;  // all its references are given
  };
  struct Found {
    Address target;
    Address source;
    Location location;
  };

  // The first match that was not followed, unless no page could do better with it than this one.
  [[nodiscard]] std::optional<std::uint64_t> next_offset() const {
    if (matches_.empty()) return std::nullopt;
    const auto left = std::find_if(matches_.begin() + 1, matches_.end(),
                                   [](const Match& match) { return !match.is_followed; });
    const std::uint64_t next = offset_ + static_cast<std::uint64_t>(left - matches_.begin());
    return next < total_ ? std::optional(next) : std::nullopt;
  }

  // Of the pseudocode.
  [[nodiscard]] std::optional<std::string_view> line_of(const Found& reference) const {
    const std::optional<Item>& procedure = reference.location.procedure;
    if (!procedure || !browser_.provider().capabilities.maps_lines) return std::nullopt;
    const Pseudocode* code = browser_.pseudocode_if_any(procedure->address);
    if (code == nullptr) return std::nullopt;
    for (const PseudocodeLine& line : code->lines) {
      // A line of a script has only the address that it starts at.
      if (std::ranges::count(line.addresses, reference.source) > 0 ||
          std::ranges::count(line.addresses, reference.location.object_start) > 0)
        return code_point_prefix(trim(line.text), longest_line);
    }
    return std::nullopt;
  }

  void leave(const char* residual) {
    if (std::find(residuals_.begin(), residuals_.end(), residual) == residuals_.end())
      residuals_.emplace_back(residual);
  }

  // A residual is left only by work that was wanted and not done.
  bool spend(const char* otherwise) {
    if (used_ == budget_) leave(otherwise);
    return used_ < budget_ && ++used_ > 0;
  }

  // Offsets count the strings, then the procedures.
  void search(Listing listing, const char* type) {
    is_searched_ = spend("The operation budget ran out before every list was searched.");
    if (!is_searched_) return;
    const std::uint64_t skipped = offset_ - std::min(offset_, total_);
    Page<Item> found = browser_.list({.listing = listing,
                                      .matching = Matching::literal,
                                      .pattern = browser_.arguments.text("query"),
                                      .case_sensitive = browser_.arguments.flag("case_sensitive"),
                                      .offset = skipped,
                                      .limit = static_cast<std::uint32_t>(limit_ - matches_.size())});
    total_ += found.total;
    if (found.total > skipped + found.items.size()) leave("There are more matches than the limit.");
    for (Item& item : found.items) matches_.push_back({type, std::move(item)});
  }

  // A string that only a table points to is used by whoever uses the table, so that is one more hop.
  // False if it stopped short.
  bool follow(Address match) {
    std::deque<Address> targets{match};
    for (; !targets.empty(); targets.pop_front()) {
      if (!spend("The operation budget ran out while following references.")) return false;
      for (const Address source : browser_.references_to(targets.front())) {
        if (references_.size() == limit_) {
          leave("There are more references than the limit.");
          return false;
        }
        if (!spend("The operation budget ran out while finding the procedures that hold references."))
          return false;
        references_.push_back({targets.front(), source, browser_.locate(source)});
        if (!references_.back().location.procedure && targets.front() == match) targets.push_back(source);
      }
    }
    return true;
  }

  CodeBrowser& browser_;
  std::uint64_t offset_;
  std::uint64_t limit_;
  std::uint64_t budget_;
  std::uint64_t used_ = 0;
  std::uint64_t total_ = 0;  // of matches
  bool is_searched_ = false;
  std::vector<Match> matches_;
  std::vector<Found> references_;
  std::vector<std::string> residuals_;
};

void trace_feature(CodeBrowser& browser, JsonWriter& out) {
  const Trace trace(browser);
  trace.write(out);
  for (const std::string& residual : trace.residuals())
    browser.questions.push_back(
        open_question(residual, "control-flow", "trace_feature", "Narrow the query or raise its limits."));
}

void find_xrefs_to_name(CodeBrowser& browser, JsonWriter& out) {
  const std::string& name = browser.arguments.text("name");
  const NameLookup found = browser.find_name(name);
  out.begin_object();
  if (found.address) {
    out.field("address", address_text(*found.address)).field("name", name).field("status", "resolved");
    write_addresses(out.key("xrefs"), browser.references_to(*found.address));
  } else if (!found.namesakes.empty()) {
    write_addresses(out.key("addresses"), found.namesakes);
    out.field("name", name).field("reason", "name_is_shared").field("status", "unresolved");
  } else {
    out.field("name", name).field("near_matches", std::span(found.near_matches));
    out.field("reason", "name_not_found").field("status", "unresolved");
  }
  out.end_object();
}

}  // namespace

void add_tracing_tools(Catalog& catalog) {
  add_workflow(
      catalog,
      {.name = "trace_feature",
       .description =
           "From a word to code: finds strings and procedure names that hold it, and the "
           "lines that use them. A match with followed=false may have more uses: go on from next_offset.",
       .input = {Field::text("query", "The text to look for.").between(1, 4096).required(),
                 Field::flag("case_sensitive").or_default(false), Field::integer("offset").at_least(0),
                 limit_field(100, 20),
                 Field::integer("max_operations", "Budget of lookups.").between(1, 100).or_default(20),
                 unknown_approval_field()},
       .write = trace_feature,
       .in_core_toolset = true});
  add_workflow(catalog, with_brief({"find_xrefs_to_name",
                                    "The addresses that refer to a symbol or import, or else similar names.",
                                    {Field::text("name").required()},
                                    find_xrefs_to_name}));
}

}  // namespace rea::analysis
