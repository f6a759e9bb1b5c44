#include "workers/artifact/member_bytes.h"

#include <fmt/core.h>

#include "ipc/shared/text.h"
#include "workers/artifact/names.h"

namespace rea::artifact {

bool has_bytes(const Member& member) {
  return member.entry.kind == EntryKind::file && member.entry.limitation.empty() &&
         (member.hard_link.empty() || member.entry.declared_size > 0U);
}

std::uint64_t admit_bytes(Container& container, Member& member, std::optional<std::uint64_t> packed,
                          Budget& budget, const ScanOptions& options) {
  ScannedEntry& entry = member.entry;
  if (!member.damage.empty()) {
    const Failure failure = unreadable(entry.path, Damage(member.damage));
    if (!options.tolerates_damaged_members) throw failure;
    entry.kind = EntryKind::file;
    entry.limitation = failure.what();
  }
  if (member.is_special && options.special_files_are_empty) {
    entry.limitation.clear();
    entry.declared_size = 0;
    member.content = [] { return stream_of(std::string()); };
  }
  // An image's layer comes expanded, and is charged through its files.
  if (entry.kind == EntryKind::directory || !entry.declared_size || entry.expanded) return 0;
  const std::uint64_t size = *entry.declared_size;
  // Holes are not compression, and an unpacked file is not in its container.
  if (member.is_sparse || entry.unpacked) packed.reset();
  try {
    budget.check_entry(entry.path, size, entry.compressed_size ? entry.compressed_size : packed);
  } catch (const Failure& failure) {
    if (!options.tolerates_damaged_members && !entry.outside_members) throw;
    const bool is_in_the_way = has_bytes(member) && !container.has_random_access() && !member.content;
    entry.limitation = failure.what();
    if (size > options.limits.max_total_bytes) entry.declared_size.reset();
    if (!is_in_the_way) return 0;
    // The next member lies behind it, so it is unpacked all the same.
    budget.charge(entry.path, size);
    naming_damage(entry.path, [&] {
      const StreamPtr bytes = container.open(member.handle, entry);
      for (std::string_view chunk; !(chunk = bytes->next()).empty();) budget.count_read(chunk.size());
    });
    return size;
  }
  budget.charge(entry.path, size);
  return size;
}

MemberBytes::MemberBytes(Container& container, Member& member, Budget& budget)
    : entry_(member.entry),
      integrity_(member.integrity),
      budget_(budget),
      charged_(entry_.declared_size.value_or(0)) {
  bytes_ = naming_damage(
      entry_.path, [&] { return member.content ? member.content() : container.open(member.handle, entry_); });
  charge_up_to(entry_.declared_size.value_or(0), std::nullopt);
  if (integrity_ != nullptr && integrity_->block_size != 0 && !integrity_->blocks.empty() &&
      charged_ > integrity_->block_size)
    block_.emplace();
}

std::string_view MemberBytes::next() {
  return entry_.sha256 ? std::string_view() : naming_damage(entry_.path, [&] { return read(); });
}

std::string_view MemberBytes::read() {
  const std::string_view chunk = bytes_->next();
  entry_.size += chunk.size();
  // Signing an ASAR's companion changes its size. That is for the declared hash to report.
  if (const auto declared = entry_.declared_size; declared && !entry_.unpacked) {
    if (entry_.size > *declared) throw Damage("it holds more bytes than it declares");
    if (chunk.empty() && entry_.size < *declared)
      throw Damage(fmt::format("it is truncated, with {} of its {} bytes", entry_.size, *declared));
  }
  charge_up_to(entry_.size, entry_.compressed_size);
  budget_.count_read(chunk.size());
  whole_.update(chunk);
  if (block_) hash_blocks(chunk);
  if (chunk.empty()) finish();
  return chunk;
}

void MemberBytes::charge_up_to(std::uint64_t size, std::optional<std::uint64_t> packed) {
  if (size <= charged_) return;
  budget_.check_entry(entry_.path, size, packed);
  budget_.charge(entry_.path, size - std::exchange(charged_, size));
}

void MemberBytes::hash_blocks(std::string_view chunk) {
  while (!chunk.empty()) {
    const std::string_view part = chunk.substr(0, integrity_->block_size - block_filled_);
    chunk.remove_prefix(part.size());
    block_->update(part);
    block_filled_ = (block_filled_ + part.size()) % integrity_->block_size;
    if (block_filled_ == 0) check_block(block_->finish());
  }
}

void MemberBytes::check_block(const Digest& observed) {
  const std::size_t index = blocks_checked_++;
  if (!wrong_block_ && index < integrity_->blocks.size() && integrity_->blocks[index] != observed)
    wrong_block_ = {integrity_->blocks[index], observed, index};
}

void MemberBytes::finish() {
  const Digest observed = whole_.finish();
  entry_.sha256 = observed;
  if (entry_.outside_members) entry_.declared_size = entry_.size;
  if (integrity_ == nullptr) return;
  if (integrity_->whole && *integrity_->whole != observed) {
    entry_.contradiction = {*integrity_->whole, observed};
    return;
  }
  if (integrity_->block_size == 0 || integrity_->blocks.empty()) return;
  if (!block_ || block_filled_ > 0) check_block(block_ ? block_->finish() : observed);
  // Electron's packer adds an empty block after a last one that is full.
  if (blocks_checked_ + 1 == integrity_->blocks.size()) check_block(sha256(""));
  entry_.contradiction = wrong_block_;
  if (!wrong_block_ && blocks_checked_ != integrity_->blocks.size())
    throw Damage(
        fmt::format("it has {} blocks but hashes for {}", blocks_checked_, integrity_->blocks.size()));
}

Failure integrity_mismatch(const ScannedEntry& entry) {
  const IntegrityContradiction& contradiction = *entry.contradiction;
  const std::string subject = contradiction.block
                                  ? fmt::format("Block {} of {}", *contradiction.block, quote(entry.path))
                                  : quote(entry.path);
  const std::string_view cause =
      entry.unpacked
          ? "; its bytes are in the .unpacked folder. The likely cause is that the app was signed after it "
            "was packed, which Electron allows, since it does not check the hashes of unpacked files"
          : "";
  return Failure(
             ErrorCode::artifact_integrity_mismatch,
             fmt::format("{} does not match the SHA-256 that its ASAR declares{}.", subject, cause),
             fmt::format(
                 "{}To record the mismatch and go on, set REA_ARTIFACT_INTEGRITY_CONTINUE_ENABLED=true and "
                 "pass integrity_policy=record-and-continue with integrity_continue_approved "
                 "(--integrity-policy record-and-continue --integrity-continue-approved).",
                 entry.unpacked ? "" : "Get a fresh copy. "))
      .with("logical_path", entry.path)
      .with("declared_sha256", contradiction.declared.hex())
      .with("calculated_sha256", contradiction.observed.hex())
      .with("unpacked", entry.unpacked);
}

bool may_stay_leaf(const Failure& failure, const ScanOptions& options) {
  const Detail* detail = failure.error().detail("reason");
  const ErrorCode code = failure.error().code;
  if ((code != ErrorCode::artifact_operation_failed && code != ErrorCode::truncated) || detail == nullptr)
    return false;
  // An encrypted archive is not damaged; a file that changes under the scan spoils all of it.
  const auto& reason = std::get<std::string>(*detail);
  return reason == "unavailable" || (options.tolerates_damaged_members && reason != "integrity");
}

bool may_stay_unread(const Failure& failure, const Container& container, const ScanOptions& options) {
  if (dynamic_cast<const BudgetSpent*>(&failure) != nullptr) return false;
  // In a stream, nothing beyond damage can be found. A missing codec is none.
  return may_stay_leaf(failure, container.has_random_access() ? options : ScanOptions{});
}

}  // namespace rea::artifact
