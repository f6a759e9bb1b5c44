#include "workers/session/diff/explain_changes.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "ipc/shared/text.h"
#include "workers/session/catalog/both_sides.h"
#include "workers/session/catalog/session.h"
#include "workers/session/diff/answer.h"
#include "workers/session/diff/examiner.h"
#include "workers/session/diff/images/findings.h"
#include "workers/session/diff/paths.h"

namespace rea::explain {
namespace {

// So that turning a page does not compare everything again.
struct LastExplanation {
  std::mutex mutex;
  Digest question;
  std::shared_ptr<const Explanation> explanation;
};

Failure bad_request(std::string message, std::string remedy) {
  return {ErrorCode::invalid_request, std::move(message), std::move(remedy)};
}

std::string suggestion(std::string_view typed, const std::vector<std::string>& candidates,
                       std::string_view otherwise) {
  const std::optional<std::string> near = near_miss(typed, candidates);
  return near ? fmt::format("Did you mean {}?", quote(*near)) : std::string(otherwise);
}

bool is_selected(const EntryPair& pair, std::string_view path) {
  return lies_under(pair.path(), path) || (pair.before != nullptr && lies_under(pair.before->path, path));
}

// The path as the packages spell it. The end of one will do, if it is the end of only one.
std::string resolve_path(std::string_view typed, const std::vector<EntryPair>& pairs) {
  if (typed.empty()) return {};
  if (std::any_of(pairs.begin(), pairs.end(),
                  [&](const EntryPair& pair) { return is_selected(pair, typed); })) {
    return std::string(typed);
  }
  std::vector<std::string> changed;
  for (const EntryPair& pair : pairs) {
    if (!pair.is_unchanged()) changed.push_back(pair.path());
  }
  return path_ending_in(typed, changed, "Neither package has");
}

void keep_only_function(Explanation& explanation, const std::string& wanted) {
  std::vector<std::string> names;
  for (Finding& finding : explanation.findings) {
    for (const FunctionChange& function : finding.functions)
      names.emplace_back(function.name.view().substr(0, 256));
    std::erase_if(finding.functions,
                  [&](const FunctionChange& function) { return !function.answers_to(wanted); });
    finding.facts.clear();
    finding.hunks.clear();
    finding.more_functions = 0;
  }
  std::erase_if(explanation.findings, [](const Finding& finding) { return finding.functions.empty(); });
  if (!explanation.findings.empty()) return;
  throw bad_request(fmt::format("No function called {} was added, removed or changed.", quote(wanted)),
                    suggestion(wanted, names, "Give a name or an address from the findings."));
}

class Comparison {
 public:
  Comparison(const Call& call, PackageRoot left, PackageRoot right, const Inquiry& inquiry)
      : call_(call),
        inquiry_(inquiry),
        packages_{Package{left, inquiry.options}, Package{right, inquiry.options}} {
    if (inquiry.left_image) packages_[0].options.image = *inquiry.left_image;
    const std::string leaf_name(file_name(right.path()));
    on_both_sides(call, [&](const Call& part, std::size_t side) { packages_[side].scan(part, leaf_name); });
    pairing_ = pair_entries(packages_[0].entries, packages_[1].entries, call.cancellation());
    path_ = tidy_path(inquiry.path.value_or(""));
    if (!asks_for_image_record()) path_ = resolve_path(path_, pairing_.pairs);
    is_one_file_ = asks_for_image_record() ||
                   std::any_of(pairing_.pairs.begin(), pairing_.pairs.end(), [&](const EntryPair& pair) {
                     const ScannedEntry& entry = pair.latest();
                     return (entry.path == path_ || (pair.before != nullptr && pair.before->path == path_)) &&
                            entry.kind != EntryKind::directory &&
                            (!entry.expanded || entry.magic != Magic::none);
                   });
    question_ = sha256(packages_[0].manifest_id + packages_[1].manifest_id + leaf_name + '\0' + path_ + '\0' +
                       inquiry.function.value_or("") + (inquiry.wants_assembly ? "\n" : ""));
  }

  Explained run() && {
    const Cursor start = starting_cursor();
    const std::shared_ptr<const Explanation> explanation = recalled_or_new();
    if (inquiry_.cursor && start.finding >= explanation->findings.size()) throw stale_cursor();
    result_.inventories = {packages_[0].inventory, packages_[1].inventory};
    result_.evidence = evidence_of(*explanation, start);
    if (!explanation->findings.empty()) result_.highest_level = explanation->findings.front().level();
    result_.files = list_files(packages_[0].entries, packages_[1].entries);
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool asks_for_image_record() const {
    return is_image_record(packages_[0], path_) || is_image_record(packages_[1], path_);
  }

  static Failure stale_cursor() {
    return bad_request(
        "The cursor is not one that this comparison gave.",
        "Pass next_cursor with the same packages, path and function, or start again without it.");
  }

  [[nodiscard]] Cursor starting_cursor() const {
    const std::string question = question_.hex().substr(0, 8);
    if (!inquiry_.cursor) return {question};
    const std::optional<Cursor> cursor = Cursor::parse(*inquiry_.cursor);
    if (!cursor || cursor->question != question) throw stale_cursor();
    return *cursor;
  }

  std::shared_ptr<const Explanation> recalled_or_new() {
    const auto last = call_.session().state<LastExplanation>();
    if (inquiry_.cursor && !inquiry_.wants_report) {
      const std::scoped_lock lock(last->mutex);
      if (last->explanation && last->question == question_) return last->explanation;
    }
    auto explanation = std::make_shared<const Explanation>(compare());
    const std::scoped_lock lock(last->mutex);
    last->question = question_;
    return last->explanation = explanation;
  }

  Explanation compare() {
    Examined examined =
        examine(call_, packages_, pairing_,
                {[&](const EntryPair& pair) { return is_selected(pair, path_); }, is_one_file_,
                 inquiry_.function, inquiry_.wants_assembly, inquiry_.wants_report});
    if (path_.empty() || asks_for_image_record()) {
      for (Finding& finding : image_changes(call_, packages_))
        if (lies_under(finding.path, path_)) examined.gaps.push_back(std::move(finding));
    }
    if (inquiry_.wants_report) result_.report = write_report(explain(examined, pairing_, Grouping::none));

    Explanation explanation =
        explain(examined, pairing_, path_.empty() ? Grouping::alike_as_one : Grouping::none);
    explanation.unchanged = std::ranges::count_if(pairing_.pairs, [&](const EntryPair& pair) {
      return pair.is_unchanged() && is_selected(pair, path_) && pair.after->kind != EntryKind::directory &&
             !pair.after->outside_members;
    });
    if (inquiry_.function) keep_only_function(explanation, *inquiry_.function);
    return explanation;
  }

  [[nodiscard]] CanonicalJson parameters() const {
    JsonWriter out;
    out.begin_object();
    if (inquiry_.wants_assembly) out.field("assembly", true);
    if (inquiry_.cursor) out.field("cursor", *inquiry_.cursor);
    if (inquiry_.function) write_parameter(out, "function", *inquiry_.function);
    out.field("left_manifest_id", packages_[0].manifest_id).field("max_bytes", inquiry_.max_bytes);
    if (!path_.empty()) write_parameter(out, "path", path_);
    return out.field("right_manifest_id", packages_[1].manifest_id).end_object().finish();
  }

  [[nodiscard]] EvidencePtr evidence_of(const Explanation& explanation, const Cursor& start) const {
    EvidenceDraft draft{
        .provider = {"rea-change-explainer", "REA change explainer", "1"},
        .predicate_type = "rea.change-explanation/v1",
        .operation = "explain_changes",
        .parameters = parameters(),
        .confidence = Confidence::derived,
        .authority = EvidenceAuthority::analyst_inference,
        .limitations = {"Findings are static candidates in reading order, not verdicts.",
                        "Not examined: what removed and still unused files hold, validity of signatures."},
        .evidence_links = {packages_[0].inventory->id, packages_[1].inventory->id}};
    const std::size_t envelope = seal(draft)->json().text().size();
    const auto side = [&](const Package& package) {
      return PackageSide{std::string(file_name(package.root.path())), package.manifest_id};
    };
    draft.normalized_result = write_answer(
        explanation, {.left = side(packages_[0]),
                      .right = side(packages_[1]),
                      .start = start,
                      .depth = is_one_file_ || inquiry_.function ? Depth::everything : Depth::excerpts,
                      .max_bytes = inquiry_.max_bytes - std::min(envelope, inquiry_.max_bytes),
                      .lists_folded_hunks = is_one_file_,
                      .limitations = draft.limitations});
    return seal(std::move(draft));
  }

  const Call& call_;
  const Inquiry& inquiry_;
  std::array<Package, 2> packages_;
  Pairing pairing_;
  std::string path_;
  bool is_one_file_ = false;
  Digest question_;
  Explained result_;
};

}  // namespace

Explained explain_changes(const Call& call, PackageRoot left, PackageRoot right, const Inquiry& inquiry) {
  return Comparison(call, left, right, inquiry).run();
}

}  // namespace rea::explain
