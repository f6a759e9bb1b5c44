#include "workers/session/packages/selection.h"

#include <fmt/core.h>

#include <unordered_map>

#include "ipc/path_glob.h"
#include "ipc/shared/text.h"

namespace rea {
namespace {

enum class Chosen : std::uint8_t { no, by_glob, by_id };

bool is_readable(const Occurrence& occurrence) {
  return !occurrence.is_root() && occurrence.status == HashStatus::verified &&
         (occurrence.kind == EntryKind::file || occurrence.kind == EntryKind::slice);
}

void choose_by_id(const ArtifactGraph& graph, const std::vector<std::string>& ids,
                  std::vector<Chosen>& chosen) {
  if (ids.empty()) return;
  std::unordered_map<Digest, std::size_t> positions;
  for (std::size_t index = 0; index < graph.occurrences.size(); ++index)
    positions.emplace(graph.occurrences[index].id, index);
  for (const std::string& id : ids) {
    const auto digest = digest_in_id(id, "occ_");
    const auto found = digest ? positions.find(*digest) : positions.end();
    if (found == positions.end()) {
      throw artifact_failure(ArtifactFault::unavailable,
                             fmt::format("The package has no occurrence {}.", quote(id)),
                             "Take ids from an inventory with the same expand_depth, or select by path with "
                             "path_globs (--glob).");
    }
    const Occurrence& occurrence = graph.occurrences[found->second];
    if (!is_readable(occurrence)) {
      throw artifact_failure(
          ArtifactFault::format,
          fmt::format("{} is not a file whose bytes can be read.", quote(occurrence.path)),
          "Select files whose hash_status is verified; for a folder, use a glob such as `folder/**`.");
    }
    if (std::exchange(chosen[found->second], Chosen::by_id) == Chosen::by_id)
      throw artifact_failure(ArtifactFault::path,
                             fmt::format("{} is selected twice.", quote(occurrence.path)),
                             "Give each id once.");
  }
}

void choose_by_glob(const ArtifactGraph& graph, const std::string& pattern, std::vector<Chosen>& chosen) {
  const PathGlob glob(pattern);
  bool has_matched = false;
  for (std::size_t index = 0; index < graph.occurrences.size(); ++index) {
    const Occurrence& occurrence = graph.occurrences[index];
    if (!is_readable(occurrence) ||
        !(occurrence.kind == EntryKind::slice ? names_slice(pattern, occurrence.path)
                                              : glob.matches(occurrence.path)))
      continue;
    has_matched = true;
    if (chosen[index] == Chosen::no) chosen[index] = Chosen::by_glob;
  }
  if (has_matched) return;
  throw artifact_failure(
      ArtifactFault::unavailable, fmt::format("No readable file matches {}.", quote(pattern)),
      "Check the path in an inventory. A folder needs `/**`, and a member of a nested archive expand_depth.");
}

void give_way_to_members(const ArtifactGraph& graph, std::vector<Chosen>& chosen) {
  for (std::size_t index = 0; index < chosen.size(); ++index) {
    if (chosen[index] == Chosen::no) continue;
    for (GraphIndex outer = graph.occurrences[index].container; outer != no_index;
         outer = graph.occurrences[outer].container) {
      if (std::exchange(chosen[outer], Chosen::no) != Chosen::by_id) continue;
      throw artifact_failure(
          ArtifactFault::path,
          fmt::format("{} cannot be written both as a file and as the folder of {}.",
                      quote(graph.occurrences[outer].path), quote(graph.occurrences[index].path)),
          "Extract the archive and its members into separate folders.");
    }
  }
}

}  // namespace

bool names_slice(const std::string& pattern, std::string_view path) {
  return path == pattern || (pattern.starts_with("\\[") && PathGlob(pattern).matches(path));
}

std::vector<const Occurrence*> select_files(const ArtifactGraph& graph,
                                            const std::vector<std::string>& occurrence_ids,
                                            const std::vector<std::string>& globs) {
  std::vector<Chosen> chosen(graph.occurrences.size());
  choose_by_id(graph, occurrence_ids, chosen);
  for (const std::string& pattern : globs) choose_by_glob(graph, pattern, chosen);
  give_way_to_members(graph, chosen);
  std::vector<const Occurrence*> files;
  for (std::size_t index = 0; index < chosen.size(); ++index)
    if (chosen[index] != Chosen::no) files.push_back(&graph.occurrences[index]);
  return files;
}

}  // namespace rea
