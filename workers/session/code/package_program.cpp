#include "workers/session/code/package_program.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/session/code/languages.h"
#include "workers/session/packages/fetch.h"

namespace rea::analysis {
namespace {

// An APK in an npm package, or the JARs in a WAR in an EAR.
constexpr std::uint32_t nested_archives = 3;

struct CodeFiles {
  std::vector<const ScannedEntry*> entries;
  std::uint64_t bytes = 0;
};

// Native programs are under the empty name. NuGet keeps its own in folders that are named so.
std::map<std::string_view, CodeFiles> files_by_language(const Scan& scan, std::string_view package) {
  const bool is_nuget = language_of_package(package) == "dotnet";
  std::map<std::string_view, CodeFiles> found;
  for (const ScannedEntry& entry : scan.entries) {
    const bool is_native = entry.magic != Magic::none;
    const bool is_assembly =
        is_nuget && entry.magic == Magic::pe && entry.path.find("/native/") == std::string::npos;
    const std::string_view language = is_assembly ? "dotnet" : is_native ? "" : language_of_path(entry.path);
    if (entry.kind != EntryKind::file || entry.expanded || (language.empty() && !is_native)) continue;
    found[language].entries.push_back(&entry);
    found[language].bytes += entry.size;
  }
  return found;
}

// An npm package or an Electron application is its scripts, however large the runtime or the tools it ships.
bool is_run_by_node(const Scan& scan, std::string_view top) {
  return std::ranges::any_of(scan.entries, [&](const ScannedEntry& entry) {
    const std::string_view path = std::string_view(entry.path).substr(top.size());
    return (file_name(path) == "package.json" && std::ranges::count(path, '/') <= 1) ||
           file_name(path) == "app.asar" || ascii_lower(path).ends_with("resources/app/package.json");
  });
}

std::string_view main_language(const std::map<std::string_view, CodeFiles>& found, std::string_view package,
                               bool is_for_node) {
  const std::string_view named = language_of_package(package);
  if (!named.empty() && found.contains(named)) return named;
  if (is_for_node && found.contains(script_language)) return script_language;
  const auto most = std::ranges::max_element(found, {}, [](const auto& each) { return each.second.bytes; });
  return most != found.end() ? most->first : "";
}

void note_other_code(Binary& binary, const std::map<std::string_view, CodeFiles>& found,
                     std::string_view package) {
  for (const auto& [language, files] : found) {
    if (language == binary.layout.language) continue;
    binary.remarks.push_back(
        language.empty() ? fmt::format("The package also has {}, such as {}; name one with `document`.",
                                       counted(files.entries.size(), "native binary", "native binaries"),
                                       quote(files.entries[0]->path))
                         : fmt::format("The package also has {} of {}; set `document` to {}.",
                                       counted(files.entries.size(), "file"), language,
                                       quote(fmt::format("{}/{}", package, language))));
  }
}

[[noreturn]] void throw_changed_package(const TargetIdentity& target) {
  throw artifact_failure(ArtifactFault::integrity,
                         fmt::format("{} changed while it was being read.", quote(target.path)),
                         "Ask again once nothing is writing to it.");
}

}  // namespace

std::optional<Binary> program_in_package(const Call& call, const TargetIdentity& target, PackagePart part) {
  PackageReader reader(call, call.target(),
                       {.expand_depth = nested_archives,
                        .expands_compressed_files = false,
                        .tolerates_damaged_members = true});
  Scan scan = reader.scan(call);
  // The digest of an application bundle is that of its main program.
  if (target.executable.empty() && scan.sha256 != target.sha256) throw_changed_package(target);
  const std::string_view package = file_name(target.path);
  const std::string top = part.path.empty() ? "" : fmt::format("{}/", part.path);
  Binary binary{
      .identity = target,
      .name = part.language.empty() ? std::string(package) : fmt::format("{}/{}", package, part.language)};
  if (!top.empty()) {
    const auto own = std::ranges::find(scan.entries, part.path, &ScannedEntry::path);
    binary.identity = {.path = target.path,
                       .kind = "executable",
                       .sha256 = own != scan.entries.end() ? own->sha256 : std::nullopt};
    binary.name = part.path;
    std::erase_if(scan.entries, [&](const ScannedEntry& entry) { return !entry.path.starts_with(top); });
  }
  const std::map<std::string_view, CodeFiles> found =
      files_by_language(scan, part.path.empty() ? package : part.path);
  const std::string_view language =
      part.language.empty() ? main_language(found, binary.name, is_run_by_node(scan, top)) : part.language;
  if (language.empty() || !found.contains(language)) return std::nullopt;
  binary.layout.language = language;

  std::vector<const ScannedEntry*> entries = found.at(language).entries;
  for (const ScannedEntry& entry : scan.entries) {
    if (language == script_language && entry.kind == EntryKind::file && entry.path.ends_with(".map"))
      entries.push_back(&entry);
  }
  std::vector<WantedEntry> wanted;
  for (const ScannedEntry* entry : entries) wanted.push_back({.path = entry->path});
  FetchedBatch batch = reader.fetch(call, wanted);
  std::vector<std::string> unread;
  Sha256 contents;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const FetchedEntry& fetched = batch.entries[index];
    const std::string& path = entries[index]->path;
    if (!fetched.unavailable.empty()) {
      unread.push_back(fmt::format("{} was not read. {}", quote(path), fetched.unavailable));
      continue;
    }
    if (fetched.sha256 != entries[index]->sha256) throw_changed_package(target);
    binary.layout.files.push_back({path, fetched.position, fetched.length});
    contents.update(fetched.sha256.hex() + path + '\0');
  }
  for (const ScannedEntry& entry : scan.entries) {
    const bool may_hold_code = entry.kind == EntryKind::directory || (entry.sha256 && !entry.expanded) ||
                               !language_of_package(entry.path).empty();
    if (!entry.limitation.empty() && may_hold_code)
      unread.push_back(fmt::format("{} was not opened. {}", quote(entry.path), entry.limitation));
  }
  if (binary.layout.files.empty())
    throw Failure(ErrorCode::target_unavailable, unread.front(), "Get a whole copy of the package.");
  binary.limitations = scan.limitations;
  if (!unread.empty()) binary.limitations.push_back(unread.front());
  if (unread.size() > 1)
    binary.limitations.push_back(
        fmt::format("The same goes for {}.", counted(unread.size() - 1, "more file")));
  note_other_code(binary, found, package);
  binary.descriptor = std::move(batch.file);
  binary.content_digest = contents.finish();
  // A folder has no digest of its own.
  if (!binary.identity.sha256) binary.identity.sha256 = binary.content_digest;
  return binary;
}

}  // namespace rea::analysis
