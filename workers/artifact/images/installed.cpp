#include "workers/artifact/images/installed.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "ipc/shared/words.h"
#include "workers/artifact/readers/attributes.h"
#include "workers/rpm/database.h"
#include "workers/rpm/folders.h"

namespace rea::artifact::images {
namespace {

// Beyond this, files are left to no package.
constexpr std::uint64_t max_bytes_of_lists = 256 << 20;

std::string_view take_field(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

// None if it is no number. Some runtimes keep only its low 32 bits.
std::optional<bool> is_zero_id(std::string_view text) {
  if (text.starts_with('+') || text.starts_with('-')) text.remove_prefix(1);
  const std::optional<std::uint64_t> id = parse_number(text);
  return id ? std::optional(static_cast<std::uint32_t>(*id) == 0) : std::nullopt;
}

// `user` is "name", "uid" or either with ":group". `passwd` is none if it could not be read.
bool is_root_user(std::string_view user, std::optional<std::string_view> passwd) {
  const std::string_view name = take_field(user, ':');
  if (const std::optional<bool> is_zero = is_zero_id(name)) return *is_zero;
  if (name.empty() || !passwd) return true;
  while (!passwd->empty()) {
    std::string_view line = trim(take_line(*passwd));
    if (take_field(line, ':') != name) continue;
    take_field(line, ':');
    // runc takes an id that is no number for 0.
    return is_zero_id(take_field(line, ':')).value_or(true);
  }
  return name == "root";
}

class InstalledFiles {
 public:
  InstalledFiles(ImageFacts& facts, FileSystem& files, std::span<const Layer> layers)
      : facts_(facts), files_(files), layers_(layers) {}

  void run(LayerCursor& cursor) && {
    const FileSystem::Node* passwd = want("etc/passwd");
    const FileSystem::Node* dpkg_status = want("var/lib/dpkg/status");
    const FileSystem::Node* apk = want("lib/apk/db/installed");
    if (apk == nullptr) apk = want("usr/lib/apk/db/installed");
    for_each_in("var/lib/dpkg/info", [&](std::string_view name, FileSystem::Node& node) {
      if (name.ends_with(".list")) want(node.path);
    });
    for_each_in("var/lib/dpkg/status.d", [&](auto, FileSystem::Node& node) { want(node.path); });
    for_each_in("var/lib/pacman/local", [&](auto, FileSystem::Node& node) { want(node.path + "/files"); });
    const std::string rpm = find_rpm_database();
    if (rpm.ends_with(".sqlite")) want(rpm);
    for (auto& [origin, text] : texts_)
      text = read_all(*cursor.open(origin), max_bytes_of_lists).value_or("");

    const std::vector<std::string>& user = facts_[ImageSetting::user];
    facts_.runs_as_root = is_root_user(
        user.empty() ? "" : user.front(),
        passwd != nullptr && !texts_.contains(passwd->inode) ? std::nullopt : std::optional(text_of(passwd)));
    read_dpkg(text_of(dpkg_status));
    read_distroless();
    read_apk(text_of(apk));
    read_pacman();
    if (!rpm.empty()) read_rpm(rpm);
  }

 private:
  // All that is wanted is read in one pass over the layers.
  const FileSystem::Node* want(const std::string& path) {
    const FileSystem::Node* node = files_.find(path, FileSystem::LastLink::followed);
    if (node == nullptr || node->kind != EntryKind::file) return nullptr;
    const ScannedEntry& entry = node->inode.in(layers_).entry;
    if (entry.sha256 && entry.size <= max_bytes_of_lists - bytes_wanted_) {
      bytes_wanted_ += entry.size;
      texts_[node->inode];
    }
    return node;
  }

  // Many names can lead to one text, so parsing has an allowance of its own.
  std::string_view text_of(const FileSystem::Node* node) {
    const auto text = node != nullptr ? texts_.find(node->inode) : texts_.end();
    if (text == texts_.end() || text->second.size() > max_bytes_of_lists - bytes_parsed_) return {};
    bytes_parsed_ += text->second.size();
    return text->second;
  }

  template <class Visit>
  void for_each_in(std::string_view folder, Visit visit) {
    if (const FileSystem::Node* node = files_.find(folder, FileSystem::LastLink::followed)) {
      for (const auto& [name, child] : node->children) visit(std::string_view(name), *child);
    }
  }

  // As ScannedEntry::package.
  std::uint32_t add_package(std::string_view name, std::string_view version) {
    if (name.empty() || facts_.packages.size() == ImageFacts::max_packages) return 0;
    facts_.packages.push_back({short_text(name), version.empty() ? "unversioned" : short_text(version)});
    return static_cast<std::uint32_t>(facts_.packages.size());
  }

  // Packages share folders. Their lists say /bin where that has become a link to /usr/bin.
  void claim(std::string_view path, std::uint32_t package) {
    claim(files_.find(path, FileSystem::LastLink::kept), package);
  }

  static void claim(FileSystem::Node* node, std::uint32_t package) {
    if (node != nullptr && node->kind != EntryKind::directory && node->package == 0) node->package = package;
  }

  std::map<std::string_view, std::uint32_t> add_dpkg_packages(std::string_view status) {
    std::map<std::string_view, std::uint32_t> numbers;
    while (!status.empty()) {
      std::map<std::string_view, std::string_view> fields;
      for (std::string_view line; !(line = take_line(status)).empty();) {
        const std::string_view key = take_field(line, ':');
        if (key == "Package" || key == "Version") fields.emplace(key, trim(line));
      }
      // Every architecture of a package has the same version.
      if (!numbers.contains(fields["Package"]))
        numbers.emplace(fields["Package"], add_package(fields["Package"], fields["Version"]));
    }
    return numbers;
  }

  // info/NAME.list or info/NAME:ARCHITECTURE.list, beside the package's scripts and checksums.
  void read_dpkg(std::string_view status) {
    const std::map<std::string_view, std::uint32_t> numbers = add_dpkg_packages(status);
    for_each_in("var/lib/dpkg/info", [&](std::string_view name, FileSystem::Node& node) {
      const auto package = numbers.find(name.substr(0, std::min(name.rfind('.'), name.find(':'))));
      if (package == numbers.end()) return;
      node.package = package->second;
      for (std::string_view list = name.ends_with(".list") ? text_of(&node) : ""; !list.empty();)
        claim(take_line(list), package->second);
    });
  }

  // status.d/NAME, and NAME.md5sums for its files.
  void read_distroless() {
    for_each_in("var/lib/dpkg/status.d", [&](std::string_view name, FileSystem::Node& node) {
      if (name.ends_with(".md5sums")) return;
      const std::map<std::string_view, std::uint32_t> numbers = add_dpkg_packages(text_of(&node));
      if (numbers.empty()) return;
      node.package = numbers.rbegin()->second;
      const std::string sums = node.path + ".md5sums";
      claim(sums, node.package);
      for (std::string_view list = text_of(files_.find(sums, FileSystem::LastLink::followed));
           !list.empty();) {
        std::string_view line = take_line(list);
        take_field(line, ' ');
        claim(trim(line), node.package);
      }
    });
  }

  // P and V name a package. F is a folder of it, and each R a file in that.
  void read_apk(std::string_view database) {
    constexpr std::size_t longest_folder = 1024;
    std::string_view name;
    std::string_view folder;
    std::uint32_t package = 0;
    while (!database.empty()) {
      std::string_view line = take_line(database);
      const std::string_view key = take_field(line, ':');
      if (key.empty()) name = folder = {};
      if (key == "P") name = line;
      if (key == "V") package = add_package(name, line);
      if (key == "F") folder = line;
      if (key == "R" && folder.size() <= longest_folder)
        claim(std::string(folder).append("/").append(line), package);
    }
  }

  // local/NAME-VERSION-RELEASE/files
  void read_pacman() {
    for_each_in("var/lib/pacman/local", [&](std::string_view name, FileSystem::Node& folder) {
      const std::size_t dash = name.substr(0, name.rfind('-')).rfind('-');
      if (dash == std::string_view::npos) return;
      const std::uint32_t package = add_package(name.substr(0, dash), name.substr(dash + 1));
      for (const auto& [own_name, node] : folder.children) claim(node->path, package);
      std::string_view list = text_of(files_.find(folder.path + "/files", FileSystem::LastLink::followed));
      if (take_line(list) != "%FILES%") return;
      for (std::string_view line; !(line = take_line(list)).empty();) claim(line, package);
    });
  }

  std::uint64_t size_of(const std::string& path) {
    const FileSystem::Node* node = files_.find(path, FileSystem::LastLink::followed);
    if (node == nullptr || node->kind != EntryKind::file) return 0;
    return node->inode.in(layers_).entry.declared_size.value_or(0);
  }

  // Empty if there is none. An upgrade can leave an older kind beside the newer.
  std::string find_rpm_database() {
    for (const char* name : {"rpmdb.sqlite", "Packages.db", "Packages"}) {
      for (const std::string_view folder : rpm_database_folders)
        if (std::string path = fmt::format("{}/{}", folder, name); size_of(path) > 0) return path;
    }
    return {};
  }

  void read_rpm(const std::string& path) try {
    if (!path.ends_with(".sqlite"))
      throw Damage(fmt::format("it is in the {} format", path.ends_with(".db") ? "ndb" : "Berkeley DB"));
    const std::string_view bytes = text_of(files_.find(path, FileSystem::LastLink::followed));
    if (bytes.empty()) throw Damage("it is too large");
    read_rpm_database(std::string(bytes), size_of(path + "-wal") > 0, [&](const InstalledRpm& package) {
      const std::string epoch = package.epoch.empty() ? "" : package.epoch + ':';
      claim_files(package.header, add_package(package.name, epoch + package.version));
    });
  } catch (const Damage& damage) {
    if (facts_.packages.size() == ImageFacts::max_packages) return;
    facts_.packages.push_back(
        {.name = fmt::format("unknown, RPM's database was not read: {}", damage.what())});
    claim_rest(*files_.find("", FileSystem::LastLink::kept),
               static_cast<std::uint32_t>(facts_.packages.size()));
  }

  void claim_files(const RpmHeader& header, std::uint32_t package) {
    std::vector<const FileSystem::Node*> folders;
    for (const std::string_view folder : header.texts(rpm_tag::folder_names))
      folders.push_back(files_.find(folder, FileSystem::LastLink::followed));
    const std::vector<std::string_view> names = header.texts(rpm_tag::base_names);
    const std::vector<std::uint64_t> numbers = header.numbers(rpm_tag::folder_indexes);
    for (std::size_t index = 0; index < names.size(); ++index) {
      if (index >= numbers.size() || numbers[index] >= folders.size())
        throw Damage("its RPM header is corrupt");
      const FileSystem::Node* folder = folders[numbers[index]];
      if (folder == nullptr) continue;
      if (const auto file = folder->children.find(names[index]); file != folder->children.end())
        claim(file->second.get(), package);
    }
  }

  static void claim_rest(FileSystem::Node& node, std::uint32_t package) {
    claim(&node, package);
    for (const auto& [name, child] : node.children) claim_rest(*child, package);
  }

  ImageFacts& facts_;
  FileSystem& files_;
  std::span<const Layer> layers_;
  std::map<Origin, std::string> texts_;
  std::uint64_t bytes_wanted_ = 0;
  std::uint64_t bytes_parsed_ = 0;
};

}  // namespace

void describe_installed(ImageFacts& facts, FileSystem& files, std::span<const Layer> layers,
                        LayerCursor& cursor) {
  InstalledFiles(facts, files, layers).run(cursor);
}

}  // namespace rea::artifact::images
