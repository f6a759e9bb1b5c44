#include "workers/session/packages/reply_rules.h"

#include <algorithm>
#include <vector>

#include "ipc/image.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/session/packages/graph/vocabulary.h"

namespace rea {
namespace {

// A link's target of 4096 bytes, every one of them escaped.
constexpr std::size_t longest_text = 16 << 10;
// Beyond this, a number does not survive JSON.
constexpr std::uint64_t largest_size = std::uint64_t{1} << 53;

bool is_archive_format(std::string_view format) {
  return format != "directory" && vocabulary::find(vocabulary::container_formats, format);
}

bool is_short_text(std::string_view text) {
  return text.size() <= longest_text && is_utf8(text);
}

bool suits_kind(std::string_view format, std::string_view kind) {
  if (kind == "executable")
    return is_one_of(format, {"elf", "mach-o", "pe", "java-class", "dex", "dotnet", "wasm", "pyc"});
  if (kind == "artifact") return is_one_of(format, {"plist", "source-map", "javascript", "file"});
  if (kind == "database") return format == "hopper";
  return kind == "archive" && (format == "directory" || is_archive_format(format));
}

// By sorting: the package's author chooses the paths, and could make them collide in a hash table.
bool repeats_a_path(const std::vector<ScannedEntry>& entries) {
  std::vector<std::string_view> paths;
  paths.reserve(entries.size());
  for (const ScannedEntry& entry : entries) paths.emplace_back(entry.path);
  std::stable_sort(paths.begin(), paths.end());
  return std::adjacent_find(paths.begin(), paths.end()) != paths.end();
}

bool lies_in(const ScannedEntry& entry, const ScannedEntry& container) {
  return container.expanded && entry.path.starts_with(container.path) &&
         entry.path[container.path.size()] == '/';
}

bool suits_image(const Scan& scan, const ScanLimits& limits) {
  static const ImageFacts none;
  const ImageFacts& image = scan.image ? *scan.image : none;
  const auto is_in_lists = [&](const ScannedEntry& entry) {
    return entry.layer <= image.layers.size() && entry.package <= image.packages.size();
  };
  const auto is_of_folder = [&](const ScannedEntry& entry) {
    return !scan.sha256 && !entry.container && !fault_in(entry, limits);
  };
  return std::ranges::all_of(scan.entries, is_in_lists) && std::ranges::all_of(image.layout, is_of_folder);
}

}  // namespace

bool is_logical_path(std::string_view path) {
  if (!is_utf8(path) || path.find('\0') != std::string_view::npos) return false;
  for (std::size_t start = 0; start <= path.size();) {
    const std::string_view part = path.substr(start, path.find('/', start) - start);
    if (part.empty() || part == "." || part == "..") return false;
    start += part.size() + 1;
  }
  return true;
}

ReplyFault fault_in(const TargetIdentity& identity, bool is_folder) {
  if (!suits_kind(identity.format, identity.kind)) return "an unknown format";
  if (identity.architecture && !is_one_of(*identity.architecture, {"x86", "x86_64", "arm", "arm64"}))
    return "an unknown architecture";
  const bool is_bundle = !identity.executable.empty();
  if (is_bundle &&
      (!is_folder || !is_short_text(identity.executable) || !is_logical_path(identity.executable) ||
       !identity.executable.starts_with("Contents/MacOS/"))) {
    return "an executable outside its bundle";
  }
  const bool is_plain_folder = is_folder && !is_bundle;
  if (is_plain_folder != (identity.format == "directory") || is_plain_folder == identity.sha256.has_value())
    return "a file for a folder, or a folder for a file";
  return std::nullopt;
}

ReplyFault fault_in(const ScannedEntry& entry, const ScanLimits& limits) {
  if (entry.path.size() > limits.max_path_bytes || !is_logical_path(entry.path) ||
      std::count(entry.path.begin(), entry.path.end(), '/') >= std::int64_t{limits.max_depth}) {
    return "an invalid path";
  }
  if (!is_short_text(entry.limitation) || !is_short_text(entry.capabilities) || !is_short_text(entry.owner) ||
      !is_short_text(entry.group) || !is_short_text(entry.ambiguity) ||
      !std::ranges::all_of(entry.attributes, is_short_text) ||
      (entry.link_target && !is_short_text(*entry.link_target)))
    return "invalid text";
  if (entry.mode > 07777U || entry.size > limits.max_total_bytes || entry.declared_size > largest_size ||
      entry.compressed_size > largest_size)
    return "a number out of range";
  const bool has_bytes = entry.kind == EntryKind::file || entry.kind == EntryKind::slice;
  if (entry.sha256 ? !has_bytes || entry.encrypted : has_bytes && entry.limitation.empty())
    return "a digest that does not suit its entry";
  if ((entry.expanded || entry.contradiction) && (!entry.sha256 || entry.kind != EntryKind::file))
    return "the content of an entry that was not read";
  if (entry.outside_members && entry.kind != EntryKind::file && entry.kind != EntryKind::symlink)
    return "a folder outside the members";
  if (entry.accounted && !entry.expanded) return "an account of an archive that was not opened";
  if (entry.expanded && entry.contradiction) return "members of contradictory bytes";
  return std::nullopt;
}

ReplyFault fault_in(const Scan& scan, const ScanOptions& options, bool is_folder) {
  const bool is_file_format =
      scan.format.empty() || scan.format == "mach-o-universal" || is_archive_format(scan.format);
  if ((is_folder ? scan.format != "directory" : !is_file_format) || scan.magic > Magic::pe)
    return "an unknown format";
  if (is_folder == scan.sha256.has_value() || scan.size > options.limits.max_total_bytes)
    return "an invalid root";
  if (scan.format.empty() && !scan.entries.empty()) return "entries of a plain file";
  if (!std::all_of(scan.limitations.begin(), scan.limitations.end(), is_short_text)) return "invalid text";

  if (repeats_a_path(scan.entries)) return "one path twice";
  if (!suits_image(scan, options.limits)) return "an entry that does not suit its image";
  std::uint32_t contradictions = 0;
  for (std::size_t index = 0; index < scan.entries.size(); ++index) {
    const ScannedEntry& entry = scan.entries[index];
    if (entry.container && (*entry.container >= index || !lies_in(entry, scan.entries[*entry.container])))
      return "an entry outside its container";
    if (entry.contradiction &&
        (!options.records_contradictions || ++contradictions > options.max_integrity_mismatches))
      return "a contradiction that it was not allowed to pass";
  }
  return std::nullopt;
}

ReplyFault fault_in(const SearchResult& found, const SearchQuery& query, const ScanLimits& limits,
                    bool is_folder) {
  if (is_folder == found.root_sha256.has_value()) return "an invalid root";
  if (std::max({found.match_count, found.files_searched, found.bytes_searched, found.unread_count}) >
          largest_size ||
      found.files_matched > std::min(found.match_count, found.files_searched))
    return "a number out of range";
  const auto page_size = [](std::uint64_t total, std::uint64_t offset, std::uint64_t limit) {
    return std::min(limit, total - std::min(total, offset));
  };
  const std::uint64_t listed = query.per_file ? found.files_matched : found.match_count;
  if (found.matches.size() != page_size(listed, query.offset, query.limit) ||
      found.unread.size() != page_size(found.unread_count, query.unread_offset, SearchQuery::max_unread))
    return "a page of the wrong size";
  const auto is_path = [&](const std::string& path) {
    return path == "." || (path.size() <= limits.max_path_bytes && is_logical_path(path));
  };
  for (const SearchMatch& match : found.matches) {
    if (!is_path(match.path)) return "an invalid path";
    if (std::max({match.line, match.offset, match.length, match.count}) > largest_size ||
        match.encoding > TextEncoding::utf16_be)
      return "a number out of range";
    if (match.before.size() + match.text.size() + match.after.size() > SearchMatch::max_text_bytes)
      return "an overlong excerpt";
  }
  for (const UnreadMember& member : found.unread)
    if (!is_path(member.path) || !is_short_text(member.reason)) return "invalid text";
  return std::nullopt;
}

ReplyFault fault_in(const FetchedEntry& entry, const WantedEntry& wanted, std::uint64_t max_bytes) {
  if (!entry.unavailable.empty())
    return is_short_text(entry.unavailable) ? std::nullopt : ReplyFault("invalid text");
  const std::uint64_t rest = entry.full_size - std::min(entry.full_size, wanted.offset);
  if (entry.full_size > largest_size || entry.length != std::min(rest, wanted.length.value_or(rest)) ||
      entry.length > max_bytes || entry.position > max_bytes - entry.length ||
      (entry.decompressed && !wanted.decompress)) {
    return "other bytes than were asked for";
  }
  return std::nullopt;
}

}  // namespace rea
