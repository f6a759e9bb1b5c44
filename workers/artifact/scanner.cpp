#include "workers/artifact/scanner.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <mutex>
#include <stop_token>
#include <thread>

#include "ipc/shared/text.h"
#include "workers/artifact/companions.h"
#include "workers/artifact/images/image.h"
#include "workers/artifact/late_signatures.h"
#include "workers/artifact/member_bytes.h"
#include "workers/artifact/member_names.h"
#include "workers/artifact/member_table.h"
#include "workers/artifact/names.h"
#include "workers/artifact/readers/readers.h"
#include "workers/artifact/slice_hasher.h"
#include "workers/artifact/unread_parts.h"
#include "workers/streams/codecs.h"
#include "workers/streams/parallel.h"

namespace rea::artifact {
namespace {

// Threads take turns with spools above this size, so that memory does not grow with the core count.
constexpr std::uint64_t large_spool = 32 << 20;
constexpr std::size_t files_worth_a_thread = 64;

// Where a container stands among the archives around it.
struct Level {
  std::string name;                     // for messages
  std::string prefix;                   // of its members' paths
  std::optional<std::uint64_t> packed;  // its size; none for the folder
  std::uint32_t expansions_left = 0;
  std::uint64_t spooled = 0;
  bool has_spool_turn = false;
};

// How far the listing of one container has come.
struct Listing {
  MemberNames names;
  std::uint64_t charged = 0;
};

class Scanner {
 public:
  Scanner(const Root& root, const ScanOptions& options, Reach reach, Activity& activity, KeptFiles* kept,
          const Watch& watch)
      : root_(root),
        options_(options),
        reach_(reach),
        kept_(kept),
        watch_(watch),
        activity_(activity),
        budget_(options.limits, activity) {}

  Scan run() && {
    if (root_.file) {
      naming_damage(root_.name, [&] { scan_file(*root_.file); });
    } else {
      scan_folder();
    }
    adopt_companions(scan_.entries, awaited_hashes_);
    check_contradictions();
    quarantine_companions(scan_.entries);
    note_late_signatures(scan_, root_, options_, activity_);
    std::sort(scan_.limitations.begin(), scan_.limitations.end());
    if (kept_ != nullptr) kept_->name(scan_);
    return std::move(scan_);
  }

 private:
  using Row = MemberTable::Row;

  [[nodiscard]] Level top_level() const {
    return {.name = root_.name,
            .packed = root_.file ? std::optional(root_.file->size) : std::nullopt,
            .expansions_left = options_.expand_depth};
  }

  [[nodiscard]] bool is_leaf(Format format) const {
    return format == Format::none || (format == Format::compressed && !options_.expands_compressed_files);
  }

  void scan_folder() {
    scan_.format = "directory";
    ContainerPtr container = open_as_image();
    if (!container) container = open_folder(*root_.folder, options_, [](const std::string&) { return true; });
    scan_.entries = scan_container(*container, top_level());
    scan_.accounted = container->is_accounted;
  }

  // Null unless the root is a container image.
  ContainerPtr open_as_image() {
    using images::Reading;
    const auto image = reach_ == Reach::everything ? images::load_image(root_, options_, activity_) : nullptr;
    if (!image) return nullptr;
    scan_.image = image->facts;
    const bool reads_files = kept_ != nullptr || options_.expand_depth > 0;
    return open_image(image,
                      watch_        ? Reading::everything
                      : reads_files ? Reading::files
                                    : Reading::nothing,
                      activity_);
  }

  void scan_file(Source file) {
    budget_.check_root(root_.name, file.size);
    const std::string head = file.read_some(0, head_size);
    const Format format = detect_format(file, root_.name);
    scan_.magic = magic_of(head);
    scan_.size = file.size;
    if (is_leaf(format) || (reach_ == Reach::loose_files && format != Format::asar))
      return scan_leaf(file, head, format);

    scan_.format = format_name(format, file, root_.name);
    // The root's hash cannot be split among cores, so it starts first and runs beside the members.
    std::packaged_task<Digest(std::stop_token)> hashing(
        [&](const std::stop_token& stop) { return hash_root(file, nullptr, stop); });
    std::future<Digest> digest = hashing.get_future();
    const std::jthread hasher(std::move(hashing));
    ContainerPtr container = format == Format::tar ? open_as_image() : nullptr;
    if (!container) container = open_root_file(format, root_, options_.limits);
    if (container) {
      scan_.entries = scan_container(*container, top_level());
      scan_.accounted = container->is_accounted;
    } else {
      scan_.limitations.push_back(
          fmt::format("{} Its size is {}.", unapproved_image, human_bytes(file.size)));
    }
    scan_.sha256 = digest.get();
  }

  void scan_leaf(Source file, std::string_view head, Format format) {
    std::optional<SliceHasher> slices;
    if (scan_.magic == Magic::mach_o_universal && reach_ == Reach::everything) slices.emplace(head);
    scan_.sha256 = hash_root(file, slices ? &*slices : nullptr, {});
    if (format == Format::none && !slices) {
      if (std::string unread = unread_part(file); !unread.empty())
        scan_.limitations.push_back(std::move(unread));
    }
    if (!slices) return;
    std::string limitation;
    scan_.format = "mach-o-universal";
    scan_.entries = admitted(slices->finish("", limitation));
    if (!limitation.empty()) scan_.limitations.push_back(std::move(limitation));
  }

  Digest hash_root(Source file, SliceHasher* slices, const std::stop_token& stop) {
    Sha256 hasher;
    const StreamPtr bytes = stream_of(file);
    for (std::string_view chunk; !stop.stop_requested() && !(chunk = bytes->next()).empty();) {
      hasher.update(chunk);
      if (slices != nullptr) slices->update(chunk);
      budget_.count_read(chunk.size());
    }
    return hasher.finish();
  }

  Entries admitted(Entries entries) {
    for (const ScannedEntry& entry : entries) admit(entry.path);
    return entries;
  }

  void admit(std::string_view path) {
    budget_.admit(path);
    check_path_length(options_.limits, path);
    check_path_depth(options_.limits, path);
  }

  Entries scan_container(Container& container, const Level& level) {
    MemberTable table(options_);
    Listing listing{.names = {level.prefix, options_}};
    const auto read = [&](Row& row) { read_or_excuse(container, row, level); };
    ParallelJobs reading;
    while (auto member = next_or_refund(container, level, table, listing)) {
      Row& row = table.add(std::move(*member));
      if (!has_bytes(row.member) || row.member.entry.sha256) continue;
      if (!container.has_random_access()) {
        read(row);
        continue;
      }
      // Large members go first, so that no core is left with one at the end; the rest keep their order on
      // disk.
      const bool is_large = row.member.entry.declared_size > chunk_size * 8;
      reading.add([&read, &row] { read(row); },
                  is_large ? ParallelJobs::Turn::early : ParallelJobs::Turn::in_order);
      // An archive's declared sizes are all charged before any is read. A folder declares none.
      if (!level.packed && table.size() % files_worth_a_thread == 0) reading.start();
    }
    reading.finish();

    // An image of a whole system, or a package of pacman's or Alpine's, is unpacked by root as it stands.
    const bool applies_owners = container.applies_owners || table.contains(level.prefix + "etc/passwd") ||
                                table.contains(level.prefix + ".PKGINFO");
    Entries entries = std::move(table).finish(budget_, applies_owners);
    const std::lock_guard lock(mutex_);
    for (const std::string& limitation : container.limitations)
      scan_.limitations.push_back(
          level.prefix.empty() ? limitation : fmt::format("{}: {}", quote(level.name), limitation));
    return entries;
  }

  // A nested bomb that is refused before any of it is read must leave the budget to its siblings.
  std::optional<Member> next_or_refund(Container& container, const Level& level, MemberTable& earlier,
                                       Listing& listing) {
    try {
      return next_member(container, level, earlier, listing);
    } catch (...) {
      if (container.has_random_access() && level.packed) budget_.refund(listing.charged);
      throw;
    }
  }

  // With its full path, and within the limits.
  std::optional<Member> next_member(Container& container, const Level& level, MemberTable& earlier,
                                    Listing& listing) {
    while (auto member = next_stored(container, earlier)) {
      ScannedEntry& entry = member->entry;
      const bool is_covered = reach_ == Reach::loose_files && level.packed && !entry.unpacked;
      if (is_covered || !listing.names.place(*member)) {
        budget_.admit(level.name);
        continue;
      }
      admit(entry.path);
      listing.charged += admit_bytes(container, *member, level.packed, budget_, options_);
      if (reach_ == Reach::loose_files) member->integrity = nullptr;
      if (entry.unpacked && !entry.limitation.empty() && member->integrity != nullptr &&
          member->integrity->whole) {
        const std::lock_guard lock(mutex_);
        awaited_hashes_.emplace(entry.path, *member->integrity->whole);
      }
      return member;
    }
    return std::nullopt;
  }

  static std::optional<Member> next_stored(Container& container, MemberTable& earlier) {
    try {
      return container.next();
    } catch (const Unsupported&) {
      throw;
    } catch (const Damage& damage) {
      if (earlier.size() == 0 || container.has_random_access()) throw;
      throw Damage(fmt::format("after its entry {}, {}", quote(earlier[earlier.size() - 1].member.entry.path),
                               damage.what()));
    }
  }

  [[nodiscard]] bool should_try_expanding(const Member& member, std::string_view head,
                                          const Level& level) const {
    const ScannedEntry& entry = member.entry;
    if (reach_ != Reach::everything) return false;
    if (level.expansions_left > 0)
      return member.open_nested || may_be_container(head, entry.path) ||
             may_hold_payload(head, entry.declared_size);
    return !level.packed && !scan_.image && has_suffix(entry.path, ".asar");
  }

  void read_or_excuse(Container& container, Row& row, const Level& level) {
    try {
      read_member(container, row, level);
    } catch (const Failure& failure) {
      ScannedEntry& entry = row.member.entry;
      if (entry.sha256 || !may_stay_unread(failure, container, options_)) throw;
      entry.size = 0;
      entry.magic = Magic::none;
      entry.limitation = failure.what();
    }
  }

  void read_member(Container& container, Row& row, const Level& level) {
    ScannedEntry& entry = row.member.entry;
    StreamPtr stored = std::make_unique<MemberBytes>(container, row.member, budget_);
    const bool is_costly_to_reread = !container.has_random_access() ||
                                     (entry.compressed_size && entry.compressed_size != entry.declared_size);
    if (kept_ != nullptr && is_costly_to_reread) stored = kept_->keep(std::move(stored), entry);
    if (watch_) stored = watch_(std::move(stored), entry);
    Cursor bytes(std::move(stored));
    const std::string_view head =
        bytes.peek(1).size() == entry.declared_size ? bytes.peek(1) : bytes.peek(head_size);
    entry.magic = magic_of(head);
    if (entry.magic == Magic::mach_o_universal && reach_ == Reach::everything)
      return read_universal(bytes, head, row);
    const std::string unopened = level.expansions_left > 0 ? unopened_format(head) : "";
    if (should_try_expanding(row.member, head, level)) {
      read_archive(container, bytes, row, level);
    } else {
      drain(bytes);
      fail_on_contradiction(entry);
    }
    if (!unopened.empty() && !entry.expanded && entry.limitation.empty())
      entry.limitation = unopened_file(unopened, entry.size);
  }

  void read_universal(Stream& bytes, std::string_view head, Row& row) {
    ScannedEntry& entry = row.member.entry;
    SliceHasher slices(head);
    for (std::string_view chunk; !(chunk = bytes.next()).empty();) slices.update(chunk);
    fail_on_contradiction(entry);
    if (entry.contradiction) return;
    row.contents = admitted(slices.finish(entry.path + '/', entry.limitation));
    entry.expanded = !row.contents.empty();
  }

  void read_archive(const Container& container, Stream& bytes, Row& row, const Level& level) {
    ScannedEntry& entry = row.member.entry;
    Level inner{.name = entry.path,
                .prefix = entry.path + '/',
                .expansions_left = std::max(level.expansions_left, 1U) - 1,
                .spooled = level.spooled,
                .has_spool_turn = level.has_spool_turn};
    std::unique_lock turn(spool_turn_, std::defer_lock);
    std::optional<Spool> spool;
    if (!bytes.source()) spool.emplace();
    for (std::string_view chunk; !(chunk = bytes.next()).empty();) {
      if (!spool) continue;
      inner.spooled += chunk.size();
      if (inner.spooled > large_spool && !std::exchange(inner.has_spool_turn, true)) turn.lock();
      if (inner.spooled <= max_spooled_bytes) spool->append(chunk);
    }
    fail_on_contradiction(entry);
    if (entry.contradiction) return;
    if (inner.spooled > max_spooled_bytes) {
      entry.limitation = too_large_to_spool;
      return;
    }
    inner.packed = entry.size;
    expand(row, spool ? spool->source() : *bytes.source(), container.neighbourhood(row.member.handle), inner,
           level.expansions_left == 0);
  }

  // Null for what stays a leaf.
  ContainerPtr open_nested(ScannedEntry& entry, Source file, const Neighbourhood& companions,
                           bool only_asar) const {
    const Format format = detect_format(file, entry.path);
    if (is_leaf(format) || (only_asar && format != Format::asar)) return nullptr;
    if (!is_disk_image(format)) return open_container(format, file, entry.path, companions, options_.limits);
    entry.limitation = nested_image;
    return nullptr;
  }

  void expand(Row& row, Source file, Neighbourhood companions, const Level& level, bool only_asar) {
    ScannedEntry& entry = row.member.entry;
    try {
      naming_damage(entry.path, [&] {
        const ContainerPtr container = row.member.open_nested
                                           ? row.member.open_nested(file)
                                           : open_nested(entry, file, companions, only_asar);
        if (!container) return;
        row.contents = scan_container(*container, level);
        entry.expanded = true;
        entry.magic = Magic::none;  // the program of an installer is among its entries
        entry.accounted = container->is_accounted;
      });
    } catch (const Failure& failure) {
      // Outside bytes often begin like an archive without being one.
      if (!may_stay_leaf(failure,
                         entry.outside_members ? ScanOptions{.tolerates_damaged_members = true} : options_))
        throw;
      entry.limitation = fmt::format("The archive ({}) was hashed but not expanded. {}",
                                     human_bytes(entry.size), failure.what());
    }
  }

  void fail_on_contradiction(const ScannedEntry& entry) const {
    if (entry.contradiction && !options_.records_contradictions) throw integrity_mismatch(entry);
  }

  void check_contradictions() const {
    std::uint32_t count = 0;
    for (const ScannedEntry& entry : scan_.entries) {
      fail_on_contradiction(entry);
      if (!entry.contradiction || ++count <= options_.max_integrity_mismatches) continue;
      throw artifact_failure(
          ArtifactFault::limit,
          fmt::format("At {}, more entries contradict their declared hashes than the limit of {}.",
                      quote(entry.path), options_.max_integrity_mismatches),
          "Get a fresh copy, or raise max_integrity_mismatches (--max-integrity-mismatches).");
    }
  }

  const Root& root_;
  const ScanOptions& options_;
  Reach reach_;
  KeptFiles* kept_;
  const Watch& watch_;
  Activity& activity_;
  Budget budget_;
  std::mutex spool_turn_;
  std::mutex mutex_;  // for the scan's limitations and for what follows
  std::map<std::string, Digest> awaited_hashes_;
  Scan scan_;
};

}  // namespace

Scan scan(const Root& root, const ScanOptions& options, Reach reach, Activity& activity, KeptFiles* kept,
          const Watch& watch) {
  return Scanner(root, options, reach, activity, kept, watch).run();
}

}  // namespace rea::artifact
