// The files of an MSI's cabinets under the names that its tables give them, the tables as texts, and its
// other streams.

#include <fmt/core.h>

#include <set>
#include <utility>

#include "ipc/shared/text.h"
#include "workers/artifact/budget.h"
#include "workers/artifact/names.h"
#include "workers/artifact/readers/composite.h"
#include "workers/artifact/readers/installers/autostart.h"
#include "workers/artifact/readers/installers/installers.h"
#include "workers/artifact/readers/installers/msi_database.h"
#include "workers/artifact/readers/outside.h"
#include "workers/artifact/readers/windows_text.h"

namespace rea::artifact {
namespace {

using namespace std::string_view_literals;

// "SHORT|Long name", or for a folder "TARGET:SOURCE" of two such.
std::string_view installed_name(std::string_view names) {
  names = names.substr(0, names.find(':'));
  return names.substr(names.find('|') + 1);
}

std::map<std::string, CompoundStream> streams_of(Source file, const ScanLimits& limits) {
  std::map<std::string, CompoundStream> streams;
  for (CompoundStream& stream : read_compound_file(file, limits)) {
    const std::string name = msi_stream_name(stream.path);
    if (!streams.emplace(name, std::move(stream)).second) throw_repeated_name(name);
  }
  return streams;
}

class MsiPackage {
 public:
  MsiPackage(Source file, const ScanLimits& limits)
      : limits_(limits), streams_(streams_of(file, limits)), database_(streams_), stream_(streams_.begin()) {
    for (const char* name : {"File", "Component", "Directory"}) {
      const MsiTable& table = database_.table(name);
      for (std::size_t row = 0; row < table.size(); ++row) rows_[name].emplace(table.text(row, name), row);
    }
  }

  // Each cabinet, then all the rest.
  ContainerPtr next_part() {
    for (; stream_ != streams_.end(); ++stream_) {
      const auto& [name, stream] = *stream_;
      // One in a table is a file that an action uses.
      const bool is_media = !name.starts_with("Binary.") && name.find('/') == name.npos;
      if (is_media && Cursor(joined(stream.pieces)).peek(cabinet_magic.size()).starts_with(cabinet_magic))
        return open_cabinet(in_one_piece(stream_++->second),
                            [this](const auto& key) { return path_of(key); });
      add_outside(rest_, "[streams]/" + name.substr(name.starts_with('\5') ? 1 : 0), stream.pieces);
    }
    if (std::exchange(has_ended_, true)) return nullptr;
    add_missing_files();
    add_tables();
    add_autostart();
    ContainerPtr rest = container_of(std::move(rest_));
    rest->is_accounted = false;  // free sectors, and texts that no table uses
    return rest;
  }

 private:
  Source in_one_piece(const CompoundStream& stream) {
    if (stream.pieces.size() == 1) return stream.pieces.front();
    if (stream.size > max_spooled_bytes) throw Unsupported("it has a cabinet of over 2 GiB");
    Spool& spool = spool_.emplace();
    const StreamPtr bytes = joined(stream.pieces);
    for (std::string_view chunk; !(chunk = bytes->next()).empty();) spool.append(chunk);
    return spool.source();
  }

  // Empty if the table has no such row.
  std::string_view look_up(std::string_view table, std::string_view key, std::string_view column) {
    const auto& rows = rows_[table];
    const auto row = rows.find(key);
    return row == rows.end() ? "" : database_.table(table).text(row->second, column);
  }

  // Windows puts these two where it will, whatever name the table gives them.
  std::string_view name_of_folder(std::string_view key) {
    if (key == "ProgramFilesFolder") return "Program Files";
    return key == "StartupFolder" ? key : installed_name(look_up("Directory", key, "DefaultDir"));
  }

  std::string path_of(const std::string& key) {
    found_files_.insert(key);
    std::string path(installed_name(look_up("File", key, "FileName")));
    if (path.empty()) return names_.of(with_slashes(key));
    std::string_view folder = look_up("Component", look_up("File", key, "Component_"), "Directory_");
    for (std::uint64_t depth = 0; depth <= rows_["Directory"].size() && depth < 4 * limits_.max_depth;
         ++depth) {
      const std::string_view parent = look_up("Directory", folder, "Directory_Parent");
      if (parent.empty() || parent == folder) return names_.of(with_slashes(path));
      const std::string_view name = name_of_folder(folder);
      if (name != ".") path = fmt::format("{}/{}", name, path);
      check_path_length(limits_, path);
      folder = parent;
    }
    throw Damage(fmt::format("the folders around {} have no root", quote(key)));
  }

  void add_missing_files() {
    for (const auto& [key, row] : rows_["File"]) {
      if (found_files_.contains(std::string(key))) continue;
      rest_.push_back(
          {.entry = {.path = path_of(std::string(key)),
                     .limitation = "The file is kept beside the installer, loose or in a cabinet."}});
      check_entry_count(limits_, rest_.size(), key);
    }
  }

  void add_tables() {
    for (const auto& [name, table] : database_.tables()) {
      rest_.push_back({.entry = {.path = name == "CustomAction" ? std::string(outside::install_commands)
                                                                : fmt::format("[tables]/{}", name),
                                 .outside_members = true},
                       .content = [rows = &table] { return stream_of(rows->as_text()); }});
    }
  }

  // Without the keys of rows and components, which a build may make anew.
  void add_autostart() {
    std::string text;
    for (const std::string& line : database_.table("Registry").lines({"Root", "Key", "Name", "Value"}))
      if (names_autostart_place(line)) text += "Registry\t" + line;
    for (const std::string& line :
         database_.table("Shortcut").lines({"Directory_", "Name", "Target", "Arguments"}))
      if (line.starts_with("StartupFolder\t")) text += "Shortcut\t" + line;
    for (const std::string& line :
         database_.table("ServiceInstall").lines({"Name", "StartType", "StartName", "Arguments"}))
      text += "Service\t" + line;
    add_outside(rest_, autostart_entry, std::move(text));
  }

  const ScanLimits& limits_;
  std::map<std::string, CompoundStream> streams_;  // that are no tables
  MsiDatabase database_;
  std::map<std::string, CompoundStream>::const_iterator stream_;              // the next
  std::map<std::string_view, std::map<std::string_view, std::size_t>> rows_;  // by table and key
  std::set<std::string> found_files_;
  UniqueNames names_;
  std::optional<Spool> spool_;
  std::deque<Member> rest_;
  bool has_ended_ = false;
};

}  // namespace

// A package or a merge module, but not a patch or a transform, whose tables hold only changes.
bool is_msi(Source file) {
  return compound_file_class(file) == "\x84\x10\x0c\0\0\0\0\0\xc0\0\0\0\0\0\0\x46"sv;
}

ContainerPtr open_msi(Source file, const ScanLimits& limits) {
  return in_turn([package = std::make_shared<MsiPackage>(file, limits)] { return package->next_part(); });
}

}  // namespace rea::artifact
