#include "workers/artifact/readers/rpm_stripped_cpio.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <utility>

#include "workers/artifact/readers/composite.h"
#include "workers/artifact/readers/outside.h"
#include "workers/artifact/readers/readers.h"
#include "workers/streams/decoder.h"

namespace rea::artifact {
namespace {

constexpr std::string_view stripped_magic = "07070X";

class StrippedCpioReader final : public Container {
 public:
  StrippedCpioReader(Source payload, const RpmHeader& header)
      : bytes_(unpacked(payload, stray_)),
        names_(header.texts(rpm_tag::base_names)),
        folders_(header.texts(rpm_tag::folder_names)),
        folder_numbers_(header.numbers(rpm_tag::folder_indexes)),
        modes_(header.numbers(rpm_tag::file_modes)),
        sizes_(header.numbers(rpm_tag::file_sizes)),
        device_numbers_(header.numbers(rpm_tag::device_numbers)) {
    if (sizes_.empty()) sizes_ = header.numbers(rpm_tag::long_file_sizes);
    if (std::min({folder_numbers_.size(), modes_.size(), sizes_.size()}) < names_.size())
      throw Damage("its RPM header is corrupt");
    device_numbers_.resize(names_.size());
    group_hard_links(header);
  }

  std::optional<Member> next() override {
    if (!stray_) return next_queued();
    Cursor& input = bytes_.after_member();
    gather_padding(input.take(std::exchange(padding_size_, 0)));
    if (!input.peek(stripped_magic.size()).starts_with(stripped_magic)) {
      finish(input);
      return next_queued();
    }
    const std::string_view header = input.take(16);
    gather_padding(header.substr(14));
    const auto number = parse_number(header.substr(stripped_magic.size(), 8), 16);
    if (!number || *number >= names_.size()) throw Damage("its payload has a file that its header lacks");
    return begin_file(*number);
  }

  StreamPtr open(std::size_t /*handle*/, ScannedEntry& /*entry*/) override { return bytes_.open(); }

 private:
  struct LinkGroup {
    std::size_t last = 0;  // in the header's order. It alone has the bytes.
    std::string first_path;
  };

  void group_hard_links(const RpmHeader& header) {
    constexpr std::uint64_t ghost = 1 << 6;
    const auto devices = header.numbers(rpm_tag::file_devices);
    const auto inodes = header.numbers(rpm_tag::file_inodes);
    auto flags = header.numbers(rpm_tag::file_flags);
    flags.resize(names_.size());
    group_of_.resize(names_.size());
    for (std::size_t number = 0; number < std::min({names_.size(), devices.size(), inodes.size()});
         ++number) {
      if (!S_ISREG(modes_[number]) || (flags[number] & ghost) != 0 || inodes[number] == 0) continue;
      group_of_[number] = &groups_[{devices[number], inodes[number]}];
      group_of_[number]->last = number;
    }
  }

  Member begin_file(std::size_t number) {
    if (folder_numbers_[number] >= folders_.size()) throw Damage("its RPM header is corrupt");
    Member member{.entry = {.path = fmt::format("{}{}", folders_[folder_numbers_[number]], names_[number])}};
    ScannedEntry& entry = member.entry;
    const auto mode = static_cast<std::uint32_t>(modes_[number]);
    set_type(member, mode,
             fmt::format("{}:{}", device_numbers_[number] >> 8, device_numbers_[number] & 0xff));
    std::uint64_t size = S_ISREG(mode) || S_ISLNK(mode) ? sizes_[number] : 0;
    if (LinkGroup* group = group_of_[number]) {
      if (number != group->last) size = 0;
      member.hard_link = group->first_path;
      if (group->first_path.empty()) group->first_path = entry.path;
    }
    bytes_.begin_member(size);
    padding_size_ = -size % 4;
    if (entry.kind == EntryKind::symlink) entry.link_target = read_link_target(*bytes_.open());
    if (entry.kind == EntryKind::file && entry.limitation.empty()) entry.declared_size = size;
    return member;
  }

  void gather_padding(std::string_view bytes) {
    if (!is_zeros(bytes)) gather(padding_, bytes);
  }

  // The end marker is an ordinary cpio's.
  void finish(Cursor& input) {
    constexpr std::size_t fixed_size = 110;
    constexpr std::string_view name = "TRAILER!!!";
    const std::string_view marker = input.take(fixed_size + name.size());
    if (!marker.starts_with("070701") || !marker.ends_with(name))
      throw Damage("the header of the next entry is corrupt");
    // But for the magic, the count of links and the length of the name, its fields are zero.
    constexpr std::ptrdiff_t usual_zeros = fixed_size - 3 - 1 - 1;
    if (std::ranges::count(marker, '0') != usual_zeros) gather(padding_, marker);
    std::string rest;
    if (skip_zeros(input))
      for (std::string_view chunk; !(chunk = input.next()).empty();) gather(rest, chunk);
    add_outside(queued_, outside::between, std::move(padding_));
    add_outside(queued_, outside::after, std::move(rest));
    add_outside(queued_, std::move(*std::exchange(stray_, nullptr)));
  }

  StrayBytesPtr stray_ = std::make_shared<StrayBytes>();  // null once the payload has ended
  ConsecutiveBytes bytes_;
  std::vector<std::string_view> names_;
  std::vector<std::string_view> folders_;
  std::vector<std::uint64_t> folder_numbers_;
  std::vector<std::uint64_t> modes_;
  std::vector<std::uint64_t> sizes_;
  std::vector<std::uint64_t> device_numbers_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, LinkGroup> groups_;  // by device and inode
  std::vector<LinkGroup*> group_of_;
  std::size_t padding_size_ = 0;
  std::string padding_;
};

}  // namespace

bool is_stripped_cpio(Source payload) {
  return Cursor(decompress_if_needed(stream_of(payload)))
      .peek(stripped_magic.size())
      .starts_with(stripped_magic);
}

ContainerPtr open_stripped_cpio(Source payload, const RpmHeader& header) {
  return std::make_unique<StrippedCpioReader>(payload, header);
}

}  // namespace rea::artifact
