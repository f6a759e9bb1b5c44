#include "workers/session/conclusions/function_comparison.h"

#include <algorithm>
#include <utility>

#include "ipc/shared/text.h"
#include "workers/session/conclusions/function_projections.h"
#include "workers/session/conclusions/line_delta.h"
#include "workers/session/evidence/comparison_record.h"

namespace rea {
namespace {

using projections::Projection;

constexpr std::size_t max_text_edits = 10'000;
constexpr const char* engines_differ = "Text from two different analysis engines is not compared.";

struct Dimension {
  std::string_view name;
  std::string_view status;
  std::optional<Digest> left_digest;  // both or neither: set if the dimension was decided
  std::optional<Digest> right_digest;
  std::optional<std::size_t> left_count;
  std::optional<std::size_t> right_count;
  std::optional<LineDelta> text_delta;
  std::vector<std::string> limitations;

  void decide(const CanonicalJson& left, const CanonicalJson& right) {
    left_digest = left.digest();
    right_digest = right.digest();
    status = left == right ? "unchanged" : "changed";
  }

  void leave(std::string_view undecided_status, std::string reason = {}) {
    status = undecided_status;
    left_digest = right_digest = std::nullopt;
    if (!reason.empty()) limitations.push_back(std::move(reason));
  }
};

std::size_t code_points(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t position = 0; position < text.size(); ++count) next_code_point(text, position);
  return count;
}

Dimension of_projections(std::string_view name, const Projection& left, const Projection& right) {
  Dimension dimension{.name = name};
  if (left.count && right.count) {
    dimension.left_count = left.count;
    dimension.right_count = right.count;
  }
  if (!left.obstacle.empty() || !right.obstacle.empty()) {
    dimension.leave("unknown", left.obstacle.empty() ? right.obstacle : left.obstacle);
  } else if (!left.is_complete || !right.is_complete) {
    dimension.leave("truncated");
  } else {
    dimension.decide(left.value, right.value);
  }
  return dimension;
}

class FunctionComparison {
 public:
  FunctionComparison(const FunctionDossier& left, const FunctionDossier& right)
      : left_(left),
        right_(right),
        is_one_engine_(left.provider() == right.provider()),
        is_position_independent_(is_one_engine_ && left.traits.position_independent &&
                                 right.traits.position_independent),
        digests_data_(is_one_engine_ && left.traits.digests_data && right.traits.digests_data),
        infers_pseudocode_(left.traits.infers_pseudocode || right.traits.infers_pseudocode),
        links_(ids_of(left.pages)) {
    append(links_, ids_of(right.pages));
    const auto projected = [&](std::string_view name, Projection (*project)(const FunctionDossier&)) {
      return of_projections(name, project(left), project(right));
    };
    dimensions_ = {projected("identity", projections::identity),
                   pseudocode(),
                   assembly(),
                   projected("comments", projections::comments),
                   projected("calls", projections::calls),
                   references(),
                   projected("strings_names", projections::strings_and_names),
                   projected("cfg", projections::control_flow)};
    defer_to_assembly(dimensions_[1], dimensions_[2]);
  }

  [[nodiscard]] const std::vector<std::string>& links() const { return links_; }

  [[nodiscard]] std::vector<std::string> limitations() const {
    std::vector<std::string> all;
    for (const auto& [prefix, side] : {std::pair("Left: ", &left_), std::pair("Right: ", &right_)}) {
      for (const EvidencePtr& page : side->pages) {
        for (const std::string& limitation : page->limitations) all.push_back(prefix + limitation);
      }
    }
    if (!is_one_engine_) all.emplace_back(engines_differ);
    if (is_position_independent_) all.emplace_back("The bodies of callees are not compared.");
    return sorted_unique(std::move(all));
  }

  [[nodiscard]] CanonicalJson result(Page page) const {
    std::vector<const Dimension*> changes;
    for (const Dimension& dimension : dimensions_) {
      if (dimension.status != "unchanged" && dimension.status != "not_applicable")
        changes.push_back(&dimension);
    }
    JsonWriter out;
    out.begin_object().key("changes");
    write_page(out, page, changes.size(), [&](std::uint64_t index) { write(out, *changes[index]); });
    out.key("dimensions").begin_array();
    for (const Dimension& dimension : dimensions_) write(out, dimension);
    out.end_array().key("function_match").begin_object();
    out.field("left_name", left_.name)
        .field("method", match() == "matched" ? "symbol" : "explicit")
        .field("right_name", right_.name)
        .field("status", match())
        .end_object();
    out.field("left_subject_sha256", left_.subject)
        .field("limitations", limitations())
        .field("right_subject_sha256", right_.subject)
        .field("status", status());
    out.key("summary").begin_object();
    for (const char* status : {"changed", "truncated", "unchanged", "unknown"})
      out.field(status, count(status));
    return out.end_object().end_object().finish();
  }

 private:
  [[nodiscard]] std::ptrdiff_t count(std::string_view status) const {
    return std::count_if(dimensions_.begin(), dimensions_.end(),
                         [&](const Dimension& dimension) { return dimension.status == status; });
  }

  [[nodiscard]] std::string_view match() const {
    if (left_.name != right_.name) return "mismatched";
    return projections::is_generated_name(left_.name) ? "ambiguous" : "matched";
  }

  [[nodiscard]] std::string_view status() const {
    if (count("truncated") > 0) return "truncated";
    // Other engines' text holds addresses, so there a difference may be no more than a move.
    if (is_position_independent_ && count("changed") > 0) return "changed";
    if (count("unknown") > 0 || match() == "ambiguous") return "unknown";
    return count("changed") > 0 || match() == "mismatched" ? "changed" : "unchanged";
  }

  void compare_texts(Dimension& dimension, const std::string& left, const std::string& right,
                     bool is_complete) const {
    if (!is_complete) return dimension.leave("truncated");
    if (!is_one_engine_) return dimension.leave("unknown", engines_differ);
    dimension.text_delta = line_delta(left, right, max_text_edits);
    if (!dimension.text_delta) return dimension.leave("unknown", "The texts differ in over 10,000 lines.");
    dimension.decide(JsonWriter().value(left).finish(), JsonWriter().value(right).finish());
    dimension.left_count = code_points(left);
    dimension.right_count = code_points(right);
  }

  [[nodiscard]] Dimension pseudocode() const {
    const std::string left = projections::pseudocode_text(left_);
    const std::string right = projections::pseudocode_text(right_);
    Dimension dimension{
        .name = "pseudocode", .left_count = utf16_length(left), .right_count = utf16_length(right)};
    const bool is_complete = left_.has_all_pseudocode && right_.has_all_pseudocode;
    const bool has_none = is_complete && left.empty() && right.empty();
    if (is_position_independent_ &&
        (has_none || (infers_pseudocode_ && (!is_complete || left.empty() || right.empty())))) {
      dimension.leave("not_applicable",
                      "The pseudocode is not whole on both sides; the assembly is compared instead.");
    } else if (left_.is_pseudocode_left_out || right_.is_pseudocode_left_out) {
      dimension.leave("unknown", "A function was not decompiled.");
    } else if (has_none) {
      dimension.leave("unknown", "Neither function was decompiled.");
    } else {
      compare_texts(dimension, left, right, is_complete);
    }
    return dimension;
  }

  // A decompiler also draws on callers and callees, so the same instructions can read differently.
  void defer_to_assembly(Dimension& pseudocode, const Dimension& assembly) const {
    if (!is_position_independent_ || !infers_pseudocode_ || assembly.status != "unchanged") return;
    if (pseudocode.status != "changed" || count("changed") > 1) return;
    pseudocode.leave("not_applicable",
                     "The same instructions read differently, through what is inferred of other code.");
  }

  [[nodiscard]] Dimension assembly() const {
    const std::string left = projections::assembly_text(left_);
    const std::string right = projections::assembly_text(right_);
    Dimension dimension{
        .name = "assembly", .left_count = utf16_length(left), .right_count = utf16_length(right)};
    dimension.limitations.emplace_back(
        is_position_independent_
            ? "Addresses and padding are left out. The data that the code uses is compared under "
              "`references`."
            : "The text is compared with its addresses, so code that only moved differs.");
    if (left_.includes_assembly && right_.includes_assembly) {
      compare_texts(dimension, left, right, left_.assembly.is_complete && right_.assembly.is_complete);
    } else {
      dimension.leave("unknown", "Both functions must be analyzed with include_assembly.");
    }
    return dimension;
  }

  void compare_data(Dimension& dimension) const {
    const auto differ = [&](const char* digest) {
      return left_.data[digest].string() != right_.data[digest].string();
    };
    if (left_.data.is_null() || right_.data.is_null()) {
      if (projections::lacks_data(left_) || projections::lacks_data(right_))
        dimension.leave("unknown",
                        "A dossier says nothing of the data that its function uses. Analyze it again, "
                        "without a snapshot.");
    } else if (differ("sha256")) {
      dimension.decide(JsonWriter().value(left_.data).finish(), JsonWriter().value(right_.data).finish());
      dimension.limitations = {
          "A table, a constant or the first value of a variable that the code uses differs."};
    } else if (differ("surroundings_sha256")) {
      dimension.leave("unknown",
                      "Data that the code may use differs, a variable without a name may be another, or a "
                      "reference was not resolved.");
    }
  }

  [[nodiscard]] Dimension references() const {
    const bool has_kinds =
        projections::has_reference_kinds(left_) && projections::has_reference_kinds(right_);
    Dimension dimension = of_projections("references", projections::references(left_, has_kinds),
                                         projections::references(right_, has_kinds));
    if (digests_data_ && dimension.status != "changed" && dimension.status != "truncated")
      compare_data(dimension);
    const bool states_traits = digests_data_ || infers_pseudocode_;
    if (has_kinds && !states_traits && dimension.status == "unchanged" && projections::uses_data(right_))
      dimension.leave("unknown", "The references agree, but the engine does not tell what is in the data.");
    if (has_kinds) return dimension;
    if (dimension.status == "changed") {
      dimension.limitations.emplace_back(
          "The ends of the references differ; the engine does not tell their kinds.");
    } else if (dimension.status == "unchanged") {
      dimension.leave("unknown",
                      "The ends of the references agree, but the engine does not tell their kinds.");
    }
    return dimension;
  }

  void write(JsonWriter& out, const Dimension& dimension) const {
    std::string_view conclusion = dimension.left_digest ? "derived_relationship" : "unresolved_branch";
    if (dimension.status == "changed" && !is_one_engine_) conclusion = "contradiction";
    out.begin_object()
        .field("conclusion_kind", conclusion)
        .field("dimension", dimension.name)
        .field("evidence_links", links_)
        .field("left_count", dimension.left_count)
        .field("left_digest", dimension.left_digest)
        .field("limitations", dimension.limitations)
        .field("right_count", dimension.right_count)
        .field("right_digest", dimension.right_digest)
        .field("status", dimension.status)
        .key("text_delta");
    if (const auto& delta = dimension.text_delta) {
      out.begin_object().field("added_lines", delta->added_lines).field("hunks", delta->hunks);
      out.field("removed_lines", delta->removed_lines).end_object();
    } else {
      out.value(nullptr);
    }
    out.end_object();
  }

  const FunctionDossier& left_;
  const FunctionDossier& right_;
  bool is_one_engine_;
  bool is_position_independent_;
  bool digests_data_;
  bool infers_pseudocode_;
  std::vector<std::string> links_;
  std::vector<Dimension> dimensions_;
};

}  // namespace

EvidencePtr compare_functions(const FunctionDossier& left, const FunctionDossier& right, Page page) {
  const FunctionComparison comparison(left, right);
  EvidenceDraft draft = function_comparison_derivation.draft();
  JsonWriter out;
  out.begin_object()
      .field("left_evidence_ids", ids_of(left.pages))
      .field("limit", page.limit)
      .field("offset", page.offset)
      .field("right_evidence_ids", ids_of(right.pages));
  draft.parameters = out.end_object().finish();
  draft.normalized_result = comparison.result(page);
  draft.limitations = comparison.limitations();
  draft.evidence_links = comparison.links();
  return seal(std::move(draft));
}

}  // namespace rea
