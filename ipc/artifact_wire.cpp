#include "ipc/artifact_wire.h"

#include "ipc/wire.h"

namespace rea {
namespace {

template <class Number>
Number plus_one(const std::optional<Number>& number) {
  return number ? *number + 1 : 0;
}

template <class Number>
std::optional<Number> minus_one(Number number) {
  return number == 0 ? std::nullopt : std::optional<Number>(number - 1);
}

}  // namespace

void to_wire(const ScanOptions& options, wire::Artifact::Options::Builder out) {
  out.setMaxEntries(options.limits.max_entries);
  out.setMaxTotalBytes(options.limits.max_total_bytes);
  out.setMaxEntryBytes(options.limits.max_entry_bytes);
  out.setMaxCompressionRatio(options.limits.max_compression_ratio);
  out.setMaxDepth(options.limits.max_depth);
  out.setMaxPathBytes(options.limits.max_path_bytes);
  out.setRatioAppliesAbove(options.limits.ratio_applies_above);
  out.setRecordsContradictions(options.records_contradictions);
  out.setMaxIntegrityMismatches(options.max_integrity_mismatches);
  out.setExpandDepth(options.expand_depth);
  out.setExpandsCompressedFiles(options.expands_compressed_files);
  out.setReadsDiskImages(options.reads_disk_images);
  out.setToleratesDamagedMembers(options.tolerates_damaged_members);
  out.setSpecialFilesAreEmpty(options.special_files_are_empty);
  out.setDescribesImage(options.describes_image);
  out.setImage(as_data(options.image));
}

ScanOptions from_wire(wire::Artifact::Options::Reader in) {
  return {.limits = {.max_entries = in.getMaxEntries(),
                     .max_total_bytes = in.getMaxTotalBytes(),
                     .max_entry_bytes = in.getMaxEntryBytes(),
                     .max_compression_ratio = in.getMaxCompressionRatio(),
                     .max_depth = in.getMaxDepth(),
                     .max_path_bytes = in.getMaxPathBytes(),
                     .ratio_applies_above = in.getRatioAppliesAbove()},
          .records_contradictions = in.getRecordsContradictions(),
          .max_integrity_mismatches = in.getMaxIntegrityMismatches(),
          .expand_depth = in.getExpandDepth(),
          .expands_compressed_files = in.getExpandsCompressedFiles(),
          .reads_disk_images = in.getReadsDiskImages(),
          .tolerates_damaged_members = in.getToleratesDamagedMembers(),
          .special_files_are_empty = in.getSpecialFilesAreEmpty(),
          .describes_image = in.getDescribesImage(),
          .image = std::string(view(in.getImage()))};
}

void to_wire(const ScannedEntry& entry, wire::Artifact::Entry::Builder out) {
  out.setPath(entry.path);
  out.setKind(static_cast<std::uint8_t>(entry.kind));
  out.setMagic(static_cast<std::uint8_t>(entry.magic));
  out.setExecutable(entry.executable);
  out.setEncrypted(entry.encrypted);
  out.setUnpacked(entry.unpacked);
  out.setExpanded(entry.expanded);
  out.setAccounted(entry.accounted);
  out.setOutsideMembers(entry.outside_members);
  out.setMode(plus_one(entry.mode));
  out.setContainer(plus_one(entry.container));
  out.setDeclaredSize(plus_one(entry.declared_size));
  out.setCompressedSize(plus_one(entry.compressed_size));
  out.setSize(entry.size);
  out.setLayer(entry.layer);
  out.setPackage(entry.package);
  if (entry.sha256) out.setSha256(as_data(*entry.sha256));
  if (entry.link_target) out.setLinkTarget(*entry.link_target);
  if (!entry.capabilities.empty()) out.setCapabilities(entry.capabilities);
  if (!entry.owner.empty()) out.setOwner(entry.owner);
  if (!entry.group.empty()) out.setGroup(entry.group);
  if (!entry.attributes.empty()) {
    auto attributes = out.initAttributes(static_cast<unsigned>(entry.attributes.size()));
    for (unsigned index = 0; index < attributes.size(); ++index)
      attributes.set(index, entry.attributes[index]);
  }
  if (!entry.ambiguity.empty()) out.setAmbiguity(entry.ambiguity);
  if (!entry.limitation.empty()) out.setLimitation(entry.limitation);
  if (entry.contradiction) {
    auto contradiction = out.initContradiction();
    contradiction.setDeclared(as_data(entry.contradiction->declared));
    contradiction.setObserved(as_data(entry.contradiction->observed));
    contradiction.setBlock(plus_one(entry.contradiction->block));
  }
}

std::optional<ScannedEntry> from_wire(wire::Artifact::Entry::Reader in) {
  ScannedEntry entry{.path = std::string(view(in.getPath())),
                     .kind = static_cast<EntryKind>(in.getKind()),
                     .magic = static_cast<Magic>(in.getMagic()),
                     .executable = in.getExecutable(),
                     .encrypted = in.getEncrypted(),
                     .unpacked = in.getUnpacked(),
                     .expanded = in.getExpanded(),
                     .accounted = in.getAccounted(),
                     .outside_members = in.getOutsideMembers(),
                     .mode = minus_one(in.getMode()),
                     .container = minus_one(in.getContainer()),
                     .declared_size = minus_one(in.getDeclaredSize()),
                     .compressed_size = minus_one(in.getCompressedSize()),
                     .sha256 = Digest::from_bytes(view(in.getSha256())),
                     .size = in.getSize(),
                     .capabilities = std::string(view(in.getCapabilities())),
                     .owner = std::string(view(in.getOwner())),
                     .group = std::string(view(in.getGroup())),
                     .ambiguity = std::string(view(in.getAmbiguity())),
                     .limitation = std::string(view(in.getLimitation())),
                     .layer = in.getLayer(),
                     .package = in.getPackage()};
  if (entry.kind > EntryKind::slice || entry.magic > Magic::pe) return std::nullopt;
  if (in.hasSha256() && !entry.sha256) return std::nullopt;
  if (in.getAttributes().size() > ScannedEntry::max_attributes) return std::nullopt;
  for (const auto attribute : in.getAttributes()) entry.attributes.emplace_back(view(attribute));
  if (in.hasLinkTarget()) entry.link_target = view(in.getLinkTarget());
  if (in.hasContradiction()) {
    const auto contradiction = in.getContradiction();
    const auto declared = Digest::from_bytes(view(contradiction.getDeclared()));
    const auto observed = Digest::from_bytes(view(contradiction.getObserved()));
    if (!declared || !observed) return std::nullopt;
    entry.contradiction = {*declared, *observed, minus_one(contradiction.getBlock())};
  }
  return entry;
}

void to_wire(const WantedEntry& wanted, wire::Artifact::Wanted::Builder out) {
  out.setPath(wanted.path);
  out.setDecompress(wanted.decompress);
  out.setOffset(wanted.offset);
  out.setLength(plus_one(wanted.length));
}

WantedEntry from_wire(wire::Artifact::Wanted::Reader in) {
  return {.path = std::string(view(in.getPath())),
          .decompress = in.getDecompress(),
          .offset = in.getOffset(),
          .length = minus_one(in.getLength())};
}

void to_wire(const FetchedEntry& fetched, wire::Artifact::Fetched::Builder out) {
  out.setUnavailable(fetched.unavailable);
  out.setSha256(as_data(fetched.sha256));
  out.setDecompressed(fetched.decompressed);
  out.setMagic(static_cast<std::uint8_t>(fetched.magic));
  out.setFullSize(fetched.full_size);
  out.setPosition(fetched.position);
  out.setLength(fetched.length);
}

std::optional<FetchedEntry> from_wire(wire::Artifact::Fetched::Reader in) {
  const auto digest = Digest::from_bytes(view(in.getSha256()));
  const auto magic = static_cast<Magic>(in.getMagic());
  if (!digest || magic > Magic::pe) return std::nullopt;
  return FetchedEntry{.unavailable = std::string(view(in.getUnavailable())),
                      .sha256 = *digest,
                      .decompressed = in.getDecompressed(),
                      .magic = magic,
                      .full_size = in.getFullSize(),
                      .position = in.getPosition(),
                      .length = in.getLength()};
}

}  // namespace rea
