#include "broker/evidence/ledger.h"

#include <fmt/core.h>

#include <utility>

#include "broker/evidence/json_view.h"
#include "ipc/error.h"
#include "ipc/text.h"

namespace rea {
namespace {

void check_room(std::uint64_t bytes, std::uint64_t max_bytes) {
  if (bytes <= max_bytes) return;
  throw Failure(ErrorCode::truncated,
                fmt::format("The session's Evidence would exceed its limit of {}.", human_bytes(max_bytes)),
                "Save it with export_evidence_bundle, then call close_binary to start afresh.")
      .with("limit", static_cast<std::int64_t>(max_bytes));
}

}  // namespace

EvidencePtr Ledger::record(EvidencePtr evidence) {
  return record_all({std::move(evidence)}).front();
}

std::vector<EvidencePtr> Ledger::record_all(std::vector<EvidencePtr> records) {
  std::unique_lock lock(mutex_);
  decltype(records_) fresh;
  std::uint64_t bytes = bytes_;
  for (EvidencePtr& record : records) {
    if (const auto stored = records_.find(record->id); stored != records_.end()) {
      record = stored->second;
      continue;
    }
    const auto [entry, is_new] = fresh.emplace(record->id, record);
    if (is_new) bytes += record->json_size();
    record = entry->second;
  }
  if (fresh.empty()) return records;
  check_room(bytes, max_bytes_);
  records_.merge(fresh);
  bytes_ = bytes;
  lock.unlock();
  announce();
  return records;
}

EvidencePtr Ledger::find(std::string_view id) const {
  const std::lock_guard lock(mutex_);
  const auto found = records_.find(id);
  return found == records_.end() ? nullptr : found->second;
}

EvidencePtr Ledger::get(std::string_view id) const {
  if (EvidencePtr record = find(id)) return record;
  throw Failure(ErrorCode::evidence_integrity_mismatch,
                fmt::format("This session holds no Evidence {}.",
                            is_content_id(id, "ev_") ? std::string(id) : quote(id)),
                "Use an evidence_id that this session returned, or import the bundle that holds the record.")
      .with("evidence_id", std::string(id));
}

std::vector<EvidencePtr> Ledger::records() const {
  const std::lock_guard lock(mutex_);
  std::vector<EvidencePtr> all;
  all.reserve(records_.size());
  for (const auto& [id, record] : records_) all.push_back(record);
  return all;
}

EvidencePtr Ledger::resolve(const JsonView& argument, std::string_view field) const {
  if (argument.is_string()) return get(argument.string());
  if (!argument.is_object()) {
    throw Failure(ErrorCode::invalid_request, fmt::format("`{}` must be one Evidence id or record.", field),
                  "Pass the evidence_id that an earlier call returned.")
        .with("field", std::string(field));
  }
  const EvidencePtr given = read_evidence(argument);
  EvidencePtr stored = get(given->id);
  // The id vouches for everything but the subject's name and path.
  if (given->subject != stored->subject) {
    throw Failure(ErrorCode::evidence_integrity_mismatch,
                  fmt::format("Evidence {} in `{}` names another file than this session's copy does.",
                              given->id, field),
                  "Pass its evidence_id in place of the whole record.")
        .with("evidence_id", given->id);
  }
  return stored;
}

std::vector<EvidencePtr> Ledger::resolve_all(const JsonView& argument, std::string_view field) const {
  if (!argument.is_array()) return {resolve(argument, field)};
  std::vector<EvidencePtr> resolved;
  for (const JsonView& element : argument.elements()) resolved.push_back(resolve(element, field));
  return resolved;
}

EvidencePtr Ledger::resolve(const Json& argument, std::string_view field) const {
  return resolve(JsonView(CanonicalJson(argument)), field);
}

std::vector<EvidencePtr> Ledger::resolve_all(const Json& argument, std::string_view field) const {
  return resolve_all(JsonView(CanonicalJson(argument)), field);
}

void Ledger::clear() {
  std::unique_lock lock(mutex_);
  if (records_.empty()) return;
  records_.clear();
  bytes_ = 0;
  lock.unlock();
  announce();
}

void Ledger::announce() const {
  if (on_change) on_change();
}

}  // namespace rea
