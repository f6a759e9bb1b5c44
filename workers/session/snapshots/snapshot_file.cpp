#include "workers/session/snapshots/snapshot_file.h"

#include <fmt/core.h>

#include <utility>

#include "ipc/shared/text.h"
#include "workers/session/broker/broker.h"
#include "workers/session/evidence/ledger.h"

namespace rea {

Request snapshot_request(Capability capability, const std::string& path, PathMode mode,
                         std::string_view purpose) {
  return {.scope = {.capability = capability, .roots = {path}},
          .mode = mode,
          .identity = fmt::format("{}:{}", purpose, path)};
}

SnapshotTarget require_snapshot_target(const Session& session, const TargetIdentity* identity) {
  if (identity == nullptr) {
    throw Failure(ErrorCode::target_unavailable, "No target is open, so there is nothing to save.",
                  "Call open_binary first, or leave out snapshot_path.");
  }
  if (!session.broker().settings().hopper_loader_args.empty()) {
    throw Failure(ErrorCode::capability_unavailable,
                  "Snapshots are off while HOPPER_LOADER_ARGS_JSON changes how targets are loaded.",
                  "Unset it, or go without a snapshot.");
  }
  if (auto target = snapshot_target(*identity)) return std::move(*target);
  throw Failure(ErrorCode::capability_unavailable,
                "A plain folder has no digest to which a snapshot could be tied.",
                "Keep its Evidence with export_evidence_bundle instead.");
}

void load_snapshot(const Call& call, const Permit& file, const TargetIdentity& identity,
                   AnswerCache::Replay replay) {
  const SnapshotTarget target = require_snapshot_target(call.session(), &identity);
  Snapshot snapshot;
  read_stored_file(file.open(), file.path(), StoredKind::document, call.cancellation(),
                   [&](JsonReader& reader) { snapshot = read_snapshot(reader); });
  // A file that was of no known format when the snapshot was made may be of one now.
  const bool was_unknown =
      snapshot.target.format == "file" || (snapshot.target.format == "pe" && target.format == "dotnet");
  if (snapshot.target.sha256 == target.sha256 && was_unknown) snapshot.target = target;
  if (snapshot.target != target) {
    throw Failure(ErrorCode::evidence_integrity_mismatch,
                  fmt::format("The snapshot {} is of another target than {}.", quote(file.path()),
                              quote(identity.path)),
                  "Open the file that it was made from, or use another snapshot path.");
  }
  call.session().ledger().merge(snapshot.bundle, Ledger::Known::keep);
  call.session().state<AnswerCache>()->load(snapshot, replay);
}

Snapshot current_snapshot(const Session& session) {
  const SnapshotTarget target = require_snapshot_target(session, session.target().get());
  return session.state<AnswerCache>()->snapshot_of(target, session.ledger());
}

CanonicalJson save_snapshot(const Call& call, const Permit& file, OutputFile::Existing existing) {
  const Snapshot snapshot = current_snapshot(call.session());
  const auto write = [&](const TextSink& sink) {
    snapshot.stream(sink);
    sink("\n");
    call.cancellation().commit();
  };
  const std::uint64_t bytes =
      write_stored_file(file, existing, StoredKind::document, call.cancellation(), write);
  JsonWriter out;
  out.begin_object()
      .field("bytes", bytes)
      .field("entries", snapshot.entries.size())
      .field("path", file.path());
  return out.end_object().finish();
}

}  // namespace rea
