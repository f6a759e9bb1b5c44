#include "workers/artifact/late_signatures.h"

#include "ipc/late_signature.h"
#include "workers/artifact/fetcher.h"
#include "workers/artifact/program_extent.h"
#include "workers/artifact/readers/outside.h"

namespace rea::artifact {
namespace {

constexpr std::uint64_t largest_signed_program = 256 << 20;

// A signed file that is being turned back into the one that was packed.
class Unsigning {
 public:
  Unsigning(std::string bytes, std::uint64_t packed_size, const Digest& declared)
      : bytes_(std::move(bytes)), packed_size_(packed_size), declared_(declared) {}

  bool restores_pe() {
    const auto [checksum, certificates] = pe_fields(bytes_);
    if (!cut_signature(le32(bytes_, certificates), le32(bytes_, certificates + 4))) return false;
    put(certificates, 0, 8);
    if (is_restored()) return true;
    put(checksum, 0, 4);
    if (is_restored()) return true;
    put(checksum, pe_checksum(), 4);
    return is_restored();
  }

  // Signing adds a last load command, and lengthens the last segment.
  bool restores_mach_o() {
    constexpr std::uint32_t segment_64 = 0x19, code_signature = 0x1d, command_size = 16;
    const std::uint64_t commands_size = le32(bytes_, 20);
    const std::uint64_t last = 32 + commands_size - command_size;
    if (le32(bytes_, last) != code_signature ||
        !cut_signature(le32(bytes_, last + 8), le32(bytes_, last + 12)))
      return false;
    put(16, le32(bytes_, 16) - 1, 4);
    put(20, commands_size - command_size, 4);
    put(last, 0, 8);
    put(last + 8, 0, 8);
    for (std::uint64_t at = 32; at < last && le32(bytes_, at + 4) > 0; at += le32(bytes_, at + 4))
      if (le32(bytes_, at) == segment_64 && has_at(bytes_, at + 8, "__LINKEDIT")) return restores_segment(at);
    return false;
  }

 private:
  bool restores_segment(std::uint64_t command) {
    const std::uint64_t size = packed_size_ - le64(bytes_, command + 40);
    put(command + 48, size, 8);
    // Linkers round its size in memory in different ways.
    for (const std::uint64_t page : {1, 4 << 10, 16 << 10}) {
      put(command + 32, (size + page - 1) / page * page, 8);
      if (is_restored()) return true;
    }
    return false;
  }

  // Only if nothing but its alignment was added with it.
  bool cut_signature(std::uint64_t start, std::uint64_t size) {
    constexpr std::uint64_t alignment = 16;
    if (size == 0 || start + size != bytes_.size() || start < packed_size_ ||
        start - packed_size_ >= alignment || !is_zeros(field(bytes_, packed_size_, start - packed_size_)))
      return false;
    bytes_.resize(packed_size_);
    return true;
  }

  [[nodiscard]] std::uint64_t pe_checksum() const {
    std::uint64_t sum = 0;
    for (std::size_t at = 0; at < bytes_.size(); ++at)
      sum += std::uint64_t{static_cast<std::uint8_t>(bytes_[at])} << (at % 2 * 8);
    while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
    return sum + bytes_.size();
  }

  void put(std::uint64_t offset, std::uint64_t value, std::size_t size) {
    put_number(bytes_, offset, value, size);
  }

  [[nodiscard]] bool is_restored() const { return sha256(bytes_) == declared_; }

  std::string bytes_;
  std::uint64_t packed_size_;
  const Digest& declared_;
};

bool may_be_signed_late(const ScannedEntry& entry) {
  return entry.unpacked && entry.contradiction && !entry.contradiction->block && entry.declared_size &&
         entry.declared_size < entry.size && entry.size <= largest_signed_program &&
         (entry.magic == Magic::pe || entry.magic == Magic::mach_o);
}

bool is_only_signed(const ScannedEntry& entry, Source bytes) try {
  Unsigning file(bytes.read(0, bytes.size), *entry.declared_size, entry.contradiction->declared);
  return entry.magic == Magic::pe ? file.restores_pe() : file.restores_mach_o();
} catch (const Damage&) {
  return false;
}

}  // namespace

void note_late_signatures(Scan& scan, const Root& root, const ScanOptions& options, Activity& activity) {
  std::vector<ScannedEntry*> suspects;
  std::vector<WantedEntry> wanted;
  for (ScannedEntry& entry : scan.entries) {
    if (!may_be_signed_late(entry)) continue;
    suspects.push_back(&entry);
    wanted.push_back({.path = entry.path});
  }
  if (suspects.empty()) return;
  // Its bytes may have passed before the ASAR that declares them, so they are read again.
  const Fd batch = make_memory_file("rea-signed");
  Gate unused{Fd()};
  const std::vector<FetchedEntry> fetched =
      fetch(root, options, wanted, {.batch = batch.get(), .gate = unused, .max_bytes = max_spooled_bytes},
            activity);
  for (std::size_t index = 0; index < suspects.size(); ++index) {
    ScannedEntry& entry = *suspects[index];
    const FetchedEntry& found = fetched[index];
    if (found.unavailable.empty() && found.sha256 == entry.sha256 &&
        is_only_signed(entry, {.fd = batch.get(), .start = found.position, .size = found.length}))
      entry.attributes.emplace_back(signed_after_packing);
  }
}

}  // namespace rea::artifact
