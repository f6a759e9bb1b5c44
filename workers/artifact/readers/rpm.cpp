// libarchive skips an RPM's header, and with it the scripts that run as root and the modes, owners and
// capabilities that files are given. So the header is read here, and only the cpio payload there.

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <map>

#include "ipc/shared/text.h"
#include "workers/artifact/readers/attributes.h"
#include "workers/artifact/readers/outside.h"
#include "workers/artifact/readers/readers.h"
#include "workers/artifact/readers/rpm_header_files.h"
#include "workers/artifact/readers/rpm_stripped_cpio.h"

namespace rea::artifact {
namespace {

constexpr std::uint64_t lead_size = 96;

// In the signature header: its own bounds, and the package's sizes and digests.
bool is_size_or_digest(std::uint32_t tag, std::size_t size) {
  static constexpr auto tags = std::to_array<std::uint32_t>({62, 269, 270, 271, 273, 279, 1000, 1004, 1007});
  constexpr std::size_t longest_digest = 65;
  return size <= longest_digest && std::ranges::binary_search(tags, tag);
}

// The parts of a header's store that hold no value of a tag for which `is_explained` is true. `place` begins
// with the header.
std::vector<Source> unexplained(const RpmHeader& header, Source place,
                                bool (*is_explained)(std::uint32_t tag, std::size_t size)) {
  Coverage coverage(place.part(0, header.size()));
  coverage.claim(0, header.store_start());
  for (const std::uint32_t tag : header.tags()) {
    if (const auto [start, size] = header.extent_of(tag); is_explained(tag, size))
      coverage.claim(start, size);
  }
  return coverage.gaps();
}

// The payload's root is the system's, so an absolute name escapes nothing.
std::string_view relative(std::string_view name) {
  return name.substr(name.starts_with("./") ? 2 : name.starts_with('/') ? 1 : 0);
}

// rpm installs a file as the header describes it, whatever the payload says.
class FileTable {
 public:
  explicit FileTable(const RpmHeader& header)
      : modes_(header.numbers(rpm_tag::file_modes)),
        targets_(header.texts(rpm_tag::link_targets)),
        owners_(header.texts(rpm_tag::file_owners)),
        groups_(header.texts(rpm_tag::file_groups)),
        capabilities_(header.texts(rpm_tag::file_capabilities)) {
    const auto names = header.texts(rpm_tag::base_names);
    const auto folders = header.texts(rpm_tag::folder_names);
    const auto folder_numbers = header.numbers(rpm_tag::folder_indexes);
    const auto is_long = [](std::string_view text) { return text.size() > max_link_target_bytes; };
    if (names.size() > folder_numbers.size() || capabilities_.size() > names.size() ||
        std::ranges::any_of(folders, is_long) || std::ranges::any_of(capabilities_, is_long))
      throw Damage("its RPM header is corrupt");
    std::vector<Names*> by_number;
    for (const std::string_view folder : folders) by_number.push_back(&folders_[relative(folder)]);
    for (std::size_t index = 0; index < names.size(); ++index) {
      if (folder_numbers[index] >= folders.size()) throw Damage("its RPM header is corrupt");
      (*by_number[folder_numbers[index]])[names[index]] = index;
    }
  }

  void describe(ScannedEntry& entry) const {
    const std::string_view path = entry.path;
    const std::size_t name_start = path.rfind('/') + 1;
    const auto folder = folders_.find(path.substr(0, name_start));
    if (folder == folders_.end()) return;
    const auto name = folder->second.find(path.substr(name_start));
    if (name == folder->second.end()) return;
    const std::size_t index = name->second;
    if (index < owners_.size()) entry.owner = account_text(owners_[index], std::nullopt);
    if (index < groups_.size()) entry.group = account_text(groups_[index], std::nullopt);
    if (index < capabilities_.size()) entry.capabilities = to_valid_utf8(capabilities_[index]);
    if (index < targets_.size() && entry.link_target) entry.link_target = targets_[index];
    if (index >= modes_.size()) return;
    const auto mode = static_cast<std::uint32_t>(modes_[index]);
    set_mode(entry, mode);
    const bool is_plain = entry.kind == EntryKind::file && entry.limitation.empty();
    if (S_ISREG(mode) != is_plain || S_ISLNK(mode) != (entry.kind == EntryKind::symlink) ||
        S_ISDIR(mode) != (entry.kind == EntryKind::directory))
      entry.ambiguity =
          "The RPM's header gives it another type than the payload does, and rpm believes the header.";
  }

 private:
  using Names = std::map<std::string_view, std::size_t>;

  std::map<std::string_view, Names> folders_;
  std::vector<std::uint64_t> modes_;
  std::vector<std::string_view> targets_;
  std::vector<std::string_view> owners_;
  std::vector<std::string_view> groups_;
  std::vector<std::string_view> capabilities_;
};

class RpmReader final : public Container {
 public:
  // `rest` begins with the main header.
  RpmReader(std::vector<Source> signatures, Source rest) : header_(rest), files_(header_) {
    applies_owners = true;
    add_header_files(queued_, header_);
    add_outside(queued_, outside::signing_block, std::move(signatures));
    add_outside(queued_, outside::headers,
                unexplained(header_, rest, [](std::uint32_t, std::size_t) { return true; }));
    const Source payload = rest.from(header_.size());
    payload_ = is_stripped_cpio(payload) ? open_stripped_cpio(payload, header_) : open_cpio(payload);
  }

  std::optional<Member> next() override {
    if (auto member = next_queued()) return member;
    auto member = payload_->next();
    if (!member) {
      limitations = payload_->limitations;
      is_accounted = payload_->is_accounted;
      return std::nullopt;
    }
    member->entry.path = std::string(relative(member->entry.path));
    member->hard_link = std::string(relative(member->hard_link));
    files_.describe(member->entry);
    dispute_if_beneath(*member, "RPM/");
    return member;
  }

  StreamPtr open(std::size_t handle, ScannedEntry& entry) override { return payload_->open(handle, entry); }

 private:
  RpmHeader header_;
  FileTable files_;
  ContainerPtr payload_;
};

}  // namespace

ContainerPtr open_rpm(Source file) {
  const RpmHeader signature(file.from(lead_size));
  return std::make_unique<RpmReader>(unexplained(signature, file.from(lead_size), is_size_or_digest),
                                     file.from(lead_size + (signature.size() + 7) / 8 * 8));
}

}  // namespace rea::artifact
