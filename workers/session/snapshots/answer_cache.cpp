#include "workers/session/snapshots/answer_cache.h"

#include <algorithm>

#include "ipc/error.h"
#include "workers/session/catalog/fitting.h"
#include "workers/session/code/provider.h"
#include "workers/session/evidence/ledger.h"
#include "workers/session/json/json_view.h"
#include "workers/session/packages/identify.h"

namespace rea {
namespace {

constexpr std::string_view approval = "unknown_registry_approved";
constexpr const char* served_from_snapshot =
    "Served from an analysis snapshot: the provider did not run again.";

// The arguments that differ from their defaults, so that one question has one spelling.
std::map<std::string, std::string> question_of(const Operation& tool, const CanonicalJson& parameters) {
  std::map<std::string, std::string> question;
  for (const JsonView& member : JsonView(parameters).members()) {
    const auto field =
        std::find_if(tool.input.begin(), tool.input.end(),
                     [key = member.key()](const Field& declared) { return declared.name == key; });
    const bool is_default = field != tool.input.end() && field->default_json == member.text();
    if (!member.is_null() && !is_default) question.emplace(member.key(), member.text());
  }
  // How an inventory records that the caller left the ratio at its default.
  if (question.erase("ratio_exempt_bytes") > 0) question.erase("max_compression_ratio");
  return question;
}

// A page that was shortened to fit answers only a call that would be shortened too, whatever limits it took.
bool answers_call(const EvidenceDraft& entry, const Call& call, const Operation& tool,
                  const std::map<std::string, std::string>& question) {
  auto answered = question_of(tool, entry.parameters);
  const std::optional<std::size_t> room = call.room();
  if (!is_shortened(entry)) return answered == question && (!room || seal(entry)->json_size() <= *room);
  for (const PagedList& list : tool.pages) answered.erase(list.limit);
  return room && answered == question;
}

}  // namespace

std::optional<SnapshotTarget> snapshot_target(const TargetIdentity& identity) {
  if (!identity.sha256) return std::nullopt;
  return SnapshotTarget{*identity.sha256, identity.format, identity.architecture, identity.loader_args};
}

Handler AnswerCache::in_front_of(const Operation& tool) {
  return [ask_provider = tool.handler](Call& call) {
    return call.session().state<AnswerCache>()->answer(call, *find_operation(call.name()), ask_provider);
  };
}

Outcome AnswerCache::answer(Call& call, const Operation& tool, const Handler& ask_provider) {
  const bool concerns_a_snapshot = [&] {
    const auto open = call.session().target();
    return tool.surface == Surface::official_proxy || (open && open->path == call.target().path());
  }();
  if (!concerns_a_snapshot) return ask_provider(call);
  // Hashed anew if the file has changed since it was opened.
  const auto identity = identify_target(call, call.target());
  const auto target = snapshot_target(*identity);
  if (!target) return ask_provider(call);

  bool is_cacheable = false;
  {
    const std::lock_guard lock(mutex_);
    Shelf& shelf = shelves_[target->sha256];
    shelf.saved.target = *target;
    // Before the change: even one that fails may have altered something.
    if (tool.mutation == Mutation::annotations) shelf = {.is_annotated = true};
    if (tool.mutation == Mutation::default_document) shelf.has_selection = true;
    is_cacheable = !shelf.is_annotated && tool.is_cacheable &&
                   (!shelf.has_selection || call.arguments().has("document")) &&
                   tool.is_cacheable(call.arguments(), *identity);
  }
  if (is_cacheable && !call.arguments().flag(approval)) {
    if (const EvidencePtr known = recall(call, tool, *identity)) return Outcome::of(call.publish(known));
  }

  Outcome outcome = ask_provider(call);
  const std::lock_guard lock(mutex_);
  has_new_answers_ = true;
  Shelf& shelf = shelves_[target->sha256];
  // A member of a package has a digest of its own, which the package's may not cover.
  const bool is_about_target =
      outcome.evidence && outcome.evidence->subject && outcome.evidence->subject->sha256 == target->sha256;
  if (is_cacheable && is_about_target && !shelf.is_annotated) shelf.saved.add(outcome.evidence);
  return outcome;
}

EvidencePtr AnswerCache::recall(const Call& call, const Operation& tool, const TargetIdentity& target) const {
  const std::lock_guard lock(mutex_);
  const Shelf& shelf = shelves_.at(*target.sha256);
  if (shelf.loaded.empty()) return nullptr;

  const auto question = question_of(tool, CanonicalJson(call.arguments().json()));
  const bool is_analysis = tool.surface == Surface::official_proxy || tool.surface == Surface::enhanced;
  const Provider& engine = analysis::provider_for(call.session(), target.format).identity;
  const auto found = std::find_if(shelf.loaded.begin(), shelf.loaded.end(), [&](const auto& entry) {
    return entry->operation == tool.name && (!is_analysis || entry->provider == engine) &&
           answers_call(*entry, call, tool, question);
  });
  if (found == shelf.loaded.end()) return nullptr;

  EvidenceDraft draft = **found;
  for (const EvidencePtr& record : shelf.loaded_records) {
    if (record->operation == draft.operation && record->parameters == draft.parameters &&
        record->provider == draft.provider && record->limitations == draft.limitations) {
      return record;
    }
  }
  if (!draft.subject) draft.subject = Subject{.format = target.format, .architecture = target.architecture};
  draft.subject->sha256 = *target.sha256;
  draft.subject->local_path = target.path;
  draft.subject->name = target.path.substr(target.path.rfind('/') + 1);
  draft.confidence = tool.surface == Surface::enhanced ? Confidence::derived : Confidence::observed;
  draft.limitations.emplace_back(served_from_snapshot);
  return seal(std::move(draft));
}

void AnswerCache::load(const Snapshot& snapshot, Replay replay) {
  const std::lock_guard lock(mutex_);
  Shelf& shelf = shelves_[snapshot.target.sha256];
  if (shelf.is_annotated) return;
  shelf.saved.target = snapshot.target;
  shelf.loaded.clear();
  for (const auto& [id, entry] : snapshot.entries) {
    shelf.saved.add(entry);
    shelf.loaded.push_back(entry);
  }
  if (replay == Replay::unchanged) shelf.loaded_records = snapshot.bundle.records;
}

Snapshot AnswerCache::snapshot_of(const SnapshotTarget& target, const Ledger& ledger) const {
  Snapshot snapshot{.target = target, .bundle = bundle_about(ledger.bundle(), target.sha256)};
  const std::lock_guard lock(mutex_);
  const auto shelf = shelves_.find(target.sha256);
  if (shelf == shelves_.end()) return snapshot;
  if (shelf->second.is_annotated) {
    throw Failure(
        ErrorCode::evidence_integrity_mismatch,
        "Names, comments or bookmarks of this target were changed, so its answers no longer follow "
        "from its bytes alone and cannot be saved as a snapshot.",
        "Keep the Evidence with export_evidence_bundle, then call close_binary without snapshot_path.");
  }
  for (const auto& [id, entry] : shelf->second.saved.entries) snapshot.add(entry);
  return snapshot;
}

bool AnswerCache::has_new_answers() const {
  const std::lock_guard lock(mutex_);
  return has_new_answers_;
}

}  // namespace rea
