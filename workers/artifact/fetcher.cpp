#include "workers/artifact/fetcher.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <map>

#include "ipc/shared/text.h"
#include "workers/artifact/companions.h"
#include "workers/artifact/formats.h"
#include "workers/artifact/images/image.h"
#include "workers/artifact/member_bytes.h"
#include "workers/artifact/member_names.h"
#include "workers/artifact/names.h"
#include "workers/artifact/readers/composite.h"
#include "workers/artifact/readers/readers.h"
#include "workers/artifact/readers/universal.h"
#include "workers/streams/codecs.h"

namespace rea::artifact {
namespace {

// The numbers of the wanted entries that are still to be found, by the path at which to look.
using Search = std::multimap<std::string, std::size_t>;

// A hard link, or an ASAR's companion, can point to bytes that a pass has already left behind.
constexpr int max_passes = 6;

// Removes and returns the part of `search` at `path`.
Search take_only(Search& search, const std::string& path) {
  Search taken;
  while (auto node = search.extract(path)) taken.insert(std::move(node));
  return taken;
}

// The same, with what lies beneath it.
Search take_at(Search& search, const std::string& path) {
  Search taken = take_only(search, path);
  const std::string prefix = path + '/';
  for (auto next = search.lower_bound(prefix); next != search.end() && next->first.starts_with(prefix);)
    taken.insert(search.extract(next++));
  return taken;
}

[[noreturn]] void throw_unwritten(std::string_view path, int error) {
  throw artifact_failure(
      ArtifactFault::io, fmt::format("Could not write {}: {}.", quote(path), errno_text(error)),
      error == ENAMETOOLONG ? "Leave it out of the selection; read_artifact (rea read-artifact) can show it."
                            : "Make room in the output folder, or choose another.");
}

// Tracks which name holds the bytes of each empty-looking member of a sequential archive.
class HardLinks {
 public:
  void note(const Member& member) {
    if (member.hard_link.empty()) return;
    if (member.entry.declared_size > 0U) {
      holders_[member.hard_link] = member.entry.path;
    } else {
      // A link to a link leads straight to the end of the chain, which would else cost a pass a step.
      const auto onward = targets_.find(member.hard_link);
      targets_.emplace(member.entry.path, onward == targets_.end() ? member.hard_link : onward->second);
    }
  }

  [[nodiscard]] std::string holder_of(std::string path) const {
    if (const auto target = targets_.find(path); target != targets_.end()) path = target->second;
    const auto holder = holders_.find(path);
    return holder == holders_.end() ? path : holder->second;
  }

 private:
  std::map<std::string, std::string> targets_;
  std::map<std::string, std::string> holders_;
};

class Fetcher {
 public:
  Fetcher(const Root& root, const ScanOptions& options, std::span<const WantedEntry> wanted,
          const Destination& destination, Activity& activity)
      : root_(root), options_(options), wanted_(wanted), destination_(destination), activity_(activity) {}

  std::vector<FetchedEntry> run(const KeptFiles* kept) && {
    results_.assign(wanted_.size(), {.unavailable = "The package has no such entry."});
    if (kept != nullptr) written_ = kept->end();
    for (std::size_t number = 0; number < wanted_.size(); ++number) {
      if (kept == nullptr || !point_to_kept(*kept, number)) next_pass_.emplace(wanted_[number].path, number);
    }
    for (int pass = 0; pass < max_passes && !next_pass_.empty(); ++pass) {
      budget_.emplace(options_.limits, activity_);
      naming_damage(root_.name, [&] { search_root(std::exchange(next_pass_, {})); });
    }
    return std::move(results_);
  }

 private:
  struct Level {
    std::string path;  // of the container; empty for the root
    std::optional<std::uint64_t> packed;
    std::uint64_t spooled = 0;
    std::uint32_t depth = 0;
  };

  bool point_to_kept(const KeptFiles& kept, std::size_t number) {
    const WantedEntry& wanted = wanted_[number];
    const KeptFiles::File* file = kept.find(wanted.path);
    if (file == nullptr || wanted.offset > 0 || wanted.length || wanted.decompress) return false;
    const auto& [digest, place] = *file;
    if (place.start + place.size > destination_.max_bytes) return false;
    results_[number] = {
        .sha256 = digest, .full_size = place.size, .position = place.start, .length = place.size};
    return true;
  }

  void search_root(Search search) {
    const Search itself = take_only(search, ".");
    if (!root_.file) {
      refuse(itself, "The entry is a folder.");
      if (search_image(search)) return;
      const auto leads_to_wanted = [&](const std::string& stored) {
        const std::string prefix = normal_path(stored) + '/';
        const auto next = search.lower_bound(prefix);
        return next != search.end() && next->first.starts_with(prefix);
      };
      return search_container(*open_folder(*root_.folder, options_, leads_to_wanted), search, {});
    }
    if (!itself.empty()) {
      budget_->check_root(root_.name, root_.file->size);
      const Digest digest = digest_of(*stream_of(*root_.file), activity_);
      for (const auto& [path, number] : itself)
        if (deliver(number, *stream_of(*root_.file))) results_[number].sha256 = digest;
    }
    if (search.empty()) return;
    const Format format = detect_format(*root_.file, root_.name);
    if (format == Format::tar && search_image(search)) return;
    if (!is_disk_image(format)) return search_file(*root_.file, {.folder = root_.folder}, search, {});
    const ContainerPtr image = open_root_file(format, root_, options_.limits);
    if (!image) return refuse(search, unapproved_image);
    search_container(*image, search, {.packed = root_.file->size});
  }

  // False unless the root is a container image.
  bool search_image(Search& search) {
    const auto image = images::load_image(root_, options_, activity_);
    if (image) search_container(*open_image(image, images::Reading::on_request, activity_), search, {});
    return image != nullptr;
  }

  void search_file(Source file, const Neighbourhood& companions, Search& search, Level level) {
    const std::string& name = level.path.empty() ? root_.name : level.path;
    const Format format = detect_format(file, name);
    level.packed = file.size;
    if (is_disk_image(format)) return refuse(search, nested_image);
    if (format != Format::none) {
      search_container(*open_container(format, file, name, companions, options_.limits), search, level);
    } else if (is_universal(file.read_some(0, head_size))) {
      search_container(*open_universal(file), search, level);
    }
  }

  // Every container is listed to its end: that is where a checksum, or a second meaning of a name, may be.
  void search_container(Container& container, Search& search, const Level& level) {
    MemberNames names(level.path.empty() ? "" : level.path + '/', options_);
    const bool is_sequential = !container.has_random_access();
    HardLinks links;
    std::map<std::string, Search> looked_empty;
    std::map<std::string, std::optional<Digest>> served;
    while (auto member = container.next()) {
      budget_->admit(member->entry.path);
      if (!names.place(*member)) continue;
      const ScannedEntry& entry = member->entry;
      const auto earlier = served.find(entry.path);
      Search here = (entry.kind == EntryKind::directory ? take_only : take_at)(search, entry.path);
      if (is_sequential || !here.empty() || earlier != served.end())
        admit_bytes(container, *member, level.packed, *budget_, options_);
      links.note(*member);
      if (earlier != served.end()) {
        check_repeat(container, *member, earlier->second);
      } else if (here.empty()) {
        if (is_sequential) skip(container, *member);
      } else if (is_sequential && entry.declared_size == 0U && entry.limitation.empty()) {
        served.emplace(entry.path, sha256(""));
        looked_empty.emplace(entry.path, std::move(here));
      } else {
        serve(container, *member, std::move(here), level);
        served.emplace(entry.path, entry.sha256);
      }
    }
    for (auto& [path, here] : looked_empty) serve_empty(path, links.holder_of(path), here);
  }

  void check_repeat(Container& container, Member& member, const std::optional<Digest>& earlier) {
    if (!earlier || !member.hard_link.empty()) return;
    if (has_bytes(member)) drain(*std::make_unique<MemberBytes>(container, member, *budget_));
    if (member.entry.sha256 != earlier) throw_repeated_name(member.entry.path);
  }

  // A reader skips silently, and over a huge member that would look like a hang.
  void skip(Container& container, Member& member) {
    constexpr std::uint64_t huge = 256 << 20;
    if (has_bytes(member) && !member.content && member.entry.declared_size > huge)
      drain(*std::make_unique<MemberBytes>(container, member, *budget_));
  }

  void serve_empty(const std::string& path, const std::string& holder, Search& search) {
    if (holder != path) return redirect(search, path, holder);
    for (const auto& [same_path, number] : take_only(search, path))
      if (deliver(number, *stream_of(std::string()))) results_[number].sha256 = sha256("");
  }

  void redirect(const Search& search, const std::string& from, const std::string& to) {
    for (const auto& [path, number] : search) next_pass_.emplace(to + path.substr(from.size()), number);
  }

  void refuse(const Search& search, const std::string& reason) {
    for (const auto& [path, number] : search) results_[number].unavailable = reason;
  }

  void serve(Container& container, Member& member, Search search, const Level& level) {
    const ScannedEntry& entry = member.entry;
    if (entry.kind == EntryKind::directory) return refuse(search, "The entry is a folder.");
    if (entry.kind == EntryKind::symlink)
      return refuse(search, fmt::format("{} is a link to {}, and links are never followed.",
                                        quote(entry.path), quote(entry.link_target.value_or(""))));
    if (entry.limitation.empty()) return read(container, member, std::move(search), level);
    refuse(search, entry.limitation);
    if (!entry.unpacked || level.path.empty()) return;
    const std::string companion = companion_path(level.path, entry.path);
    if (member.integrity != nullptr) companion_hashes_[companion] = {.whole = member.integrity->whole};
    redirect(search, entry.path, companion);
  }

  void read(Container& container, Member& member, Search beneath, const Level& level) {
    const ScannedEntry& entry = member.entry;
    if (const auto declared = companion_hashes_.find(entry.path); declared != companion_hashes_.end())
      member.integrity = &declared->second;
    const Search itself = take_only(beneath, entry.path);
    MemberBytes bytes(container, member, *budget_);
    Level inner{.path = entry.path, .spooled = level.spooled, .depth = level.depth + 1};

    // One reader takes the bytes as they pass. More need them kept.
    const bool has_one_reader = itself.size() == 1 && beneath.empty();
    std::optional<Spool> spool;
    if (has_one_reader && !deliver(itself.begin()->second, bytes)) return;
    if (!has_one_reader && !bytes.source()) spool.emplace();
    for (std::string_view chunk; !(chunk = bytes.next()).empty();) {
      if (spool && (inner.spooled += chunk.size()) <= max_spooled_bytes) spool->append(chunk);
    }
    if (entry.contradiction && !options_.records_contradictions) throw integrity_mismatch(entry);
    for (const auto& [path, number] : itself) results_[number].sha256 = *entry.sha256;
    if (has_one_reader) return;
    if (inner.spooled > max_spooled_bytes) {
      refuse(itself, too_large_to_spool);
      return refuse(beneath, too_large_to_spool);
    }

    const Source file = spool ? spool->source() : *bytes.source();
    for (const auto& [path, number] : itself) deliver(number, *stream_of(file));
    if (entry.contradiction)
      return refuse(beneath,
                    fmt::format("{} contradicts its declared hash, so it is not opened.", quote(entry.path)));
    if (!beneath.empty()) search_nested(container, member, file, beneath, inner);
  }

  void search_nested(const Container& container, const Member& member, Source file, Search& search,
                     const Level& level) {
    // One more than a scan expands, for the slices of a universal binary at the bottom.
    if (level.depth > ScanOptions::max_expand_depth + 1)
      return refuse(search, "The entry is nested too deeply.");
    const Search all = search;
    try {
      naming_damage(level.path, [&] {
        if (member.open_nested) return search_container(*member.open_nested(file), search, level);
        search_file(file, container.neighbourhood(member.handle), search, level);
      });
    } catch (const Failure& failure) {
      if (!may_stay_leaf(failure, options_)) throw;
      refuse(all, failure.what());
    }
  }

  // Writes the wanted range of `stored`. On false, the result says why not.
  bool deliver(std::size_t number, Stream& stored) {
    FetchedEntry& result = results_[number];
    auto cursor = std::make_unique<Cursor>(borrowed(stored));
    const auto codec = wanted_[number].decompress ? codec_of(cursor->peek(codec_magic_size)) : std::nullopt;
    const StreamPtr bytes = codec ? decompress(*codec, std::move(cursor)) : std::move(cursor);
    result = {.sha256 = result.sha256,
              .decompressed = codec.has_value(),
              .position = destination_.batch ? written_ : 0};
    try {
      copy_range(number, *bytes);
    } catch (const Damage& damage) {
      if (dynamic_cast<const Changed*>(&damage) != nullptr) throw;
      result.unavailable = fmt::format("The entry could not be decompressed: {}.", damage.what());
    }
    if (result.unavailable.empty()) written_ += result.length;
    return result.unavailable.empty();
  }

  void copy_range(std::size_t number, Stream& bytes) {
    const WantedEntry& wanted = wanted_[number];
    FetchedEntry& result = results_[number];
    const GateReply own_file =
        destination_.batch ? GateReply{} : destination_.gate.ask(GateRequest::output, std::to_string(number));
    if (own_file.error != 0) throw_unwritten(wanted.path, own_file.error);
    const std::uint64_t most = wanted.length.value_or(std::numeric_limits<std::uint64_t>::max());
    for (std::string_view chunk; !(chunk = bytes.next()).empty();) {
      const std::uint64_t skipped =
          std::min<std::uint64_t>(chunk.size(), wanted.offset - std::min(wanted.offset, result.full_size));
      const std::string_view part = chunk.substr(skipped, most - result.length);
      if (result.full_size == 0) result.magic = magic_of(chunk);
      result.full_size += chunk.size();
      if (result.decompressed) budget_->count_read(chunk.size());
      if (written_ + result.length + part.size() > destination_.max_bytes ||
          (result.decompressed && result.full_size > options_.limits.max_entry_bytes)) {
        result.unavailable = "The entry is too large to be read here.";
        return;
      }
      write_at(destination_.batch.value_or(own_file.file.get()), part, result.position + result.length,
               wanted.path);
      result.length += part.size();
    }
  }

  static void write_at(int file, std::string_view bytes, std::uint64_t offset, std::string_view path) {
    while (!bytes.empty()) {
      const ssize_t count =
          TEMP_FAILURE_RETRY(pwrite(file, bytes.data(), bytes.size(), static_cast<off_t>(offset)));
      if (count < 0) throw_unwritten(path, errno);
      bytes.remove_prefix(static_cast<std::size_t>(count));
      offset += static_cast<std::uint64_t>(count);
    }
  }

  const Root& root_;
  const ScanOptions& options_;
  std::span<const WantedEntry> wanted_;
  const Destination& destination_;
  Activity& activity_;
  std::optional<Budget> budget_;  // of the current pass
  Search next_pass_;
  std::map<std::string, DeclaredIntegrity> companion_hashes_;
  std::vector<FetchedEntry> results_;
  std::uint64_t written_ = 0;
};

}  // namespace

std::vector<FetchedEntry> fetch(const Root& root, const ScanOptions& options,
                                std::span<const WantedEntry> wanted, const Destination& destination,
                                Activity& activity, const KeptFiles* kept) {
  return Fetcher(root, options, wanted, destination, activity).run(kept);
}

}  // namespace rea::artifact
