// 7-Zip is run twice: once for its technical listing, and once to write every file's bytes, in that
// order, to a pipe. Its output is no more trusted than the image.

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "ipc/gate.h"
#include "ipc/shared/text.h"
#include "workers/artifact/budget.h"
#include "workers/artifact/readers/attributes.h"
#include "workers/artifact/readers/composite.h"
#include "workers/artifact/readers/outside.h"
#include "workers/artifact/readers/readers.h"

namespace rea::artifact {
namespace {

[[noreturn]] void throw_unavailable(std::string message, std::string remedy) {
  throw artifact_failure(ArtifactFault::unavailable, std::move(message), std::move(remedy));
}

// What one run writes. It ends cleanly only if 7-Zip did.
class RunOutput final : public Stream {
 public:
  RunOutput(Gate& seven_zip, const std::string& command) : seven_zip_(seven_zip) {
    GateReply reply = seven_zip.ask(GateRequest::run, command);
    if (reply.error == ENOENT)
      throw_unavailable("Disk images are read with 7-Zip, which is not installed.",
                        "Install the 7zip package.");
    if (reply.error == ENOSYS) {
      throw_unavailable(
          "7-Zip opens paths, which only Landlock can confine, and Landlock is not available here.",
          "Use Linux 5.13 or later with Landlock enabled; `rea doctor` says how.");
    }
    if (!reply.file)
      throw_unavailable(fmt::format("7-Zip could not be started: {}.", errno_text(reply.error)),
                        "Try again.");
    pipe_ = std::move(reply.file);
  }

  std::string_view next() override {
    const ssize_t count =
        checked(TEMP_FAILURE_RETRY(read(pipe_.get(), buffer_.data(), buffer_.size())), "read from 7-Zip");
    if (count == 0) check_status(seven_zip_.ask(GateRequest::wait).error);
    return {buffer_.data(), static_cast<std::size_t>(count)};
  }

 private:
  static void check_status(int status) {
    if (WIFSIGNALED(status))
      throw Damage(WTERMSIG(status) == SIGSYS ? "7-Zip broke the rules of its sandbox on it"
                                              : "7-Zip crashed on it");
    if (status != 0)
      throw Damage("7-Zip finds the image truncated, corrupt or compressed in a way that it lacks");
  }

  Gate& seven_zip_;
  Fd pipe_;
  Buffer buffer_{chunk_size};
};

std::optional<std::string> read_line(Cursor& text) {
  constexpr std::size_t longest_line = 1 << 20;
  std::string line;
  for (std::string_view bytes; !(bytes = text.peek(1)).empty();) {
    const std::size_t end = bytes.find('\n');
    line += text.take_some(end);
    if (line.size() > longest_line) throw Damage("a name in the image is over 1 MiB long");
    if (end == std::string_view::npos) continue;
    text.consume(1);
    return line;
  }
  return std::nullopt;
}

// "drwxr-sr-t"
std::uint32_t parse_mode(std::string_view text) {
  static constexpr std::string_view type_letters = "?pc?d?b?-?l?s";  // by the value of the S_IFMT bits
  if (text.size() < 10) return 0;
  const std::size_t type = type_letters.find(text[0]);
  std::uint32_t mode = type == std::string_view::npos ? 0 : static_cast<std::uint32_t>(type << 12);
  for (unsigned index = 0; index < 9; ++index) {
    const char letter = text[1 + index];
    if (letter != '-' && letter != 'S' && letter != 'T') mode |= 0400U >> index;
    if (std::string_view("sStT").find(letter) != std::string_view::npos) mode |= 04000U >> index / 3;
  }
  return mode;
}

struct Item {
  std::string path;
  std::uint64_t size = 0;
  std::uint32_t mode = 0;
  std::optional<std::uint64_t> owner;
  std::optional<std::uint64_t> group;
  bool is_folder = false;
};

class DiskImageReader final : public Container {
 public:
  DiskImageReader(Source file, Gate& seven_zip, const std::string& kind, const ScanLimits& limits) {
    // 7-Zip shows neither free space, nor forks, nor extended attributes.
    is_accounted = false;
    Cursor listing(std::make_unique<RunOutput>(seven_zip, "list-" + kind));
    read_file_system(listing, file);
    read_items(listing, limits);
    output_.emplace(std::make_unique<RunOutput>(seven_zip, "read-" + kind));
  }

  std::optional<Member> next() override {
    while (position_ < items_.size()) {
      const Item& item = items_[position_++];
      output_->begin_member(item.is_folder ? 0 : item.size);
      if (auto member = describe(item)) return member;
    }
    if (!output_->after_member().peek(1).empty()) throw Damage("the image holds more bytes than it lists");
    return next_queued();
  }

  StreamPtr open(std::size_t /*handle*/, ScannedEntry& /*entry*/) override { return output_->open(); }

 private:
  // Each layer that was opened, from the image inward, has a Type.
  void read_file_system(Cursor& listing, Source file) {
    std::optional<std::uint64_t> start;
    std::optional<std::uint64_t> size;
    unsigned layers = 0;
    for (std::optional<std::string> line; (line = read_line(listing)) && *line != "----------";) {
      if (line->starts_with("Type = ")) {
        file_system_ = line->substr(7);
        ++layers;
      }
      if (layers != 1 || size) continue;
      if (line->starts_with("Offset = ")) start = parse_number(line->substr(9));
      if (line->starts_with("Physical Size = ")) size = parse_number(line->substr(16));
    }
    Coverage coverage(file);
    coverage.claim(start.value_or(0), size.value_or(file.size));
    coverage.add_gaps(queued_);
    if (file_system_ == "Dmg")
      limitations.emplace_back(
          "The image has no single volume that REA reads, so its partitions are listed as files.");
  }

  void read_items(Cursor& listing, const ScanLimits& limits) {
    while (const auto line = read_line(listing)) {
      if (line->starts_with("Path = ")) {
        items_.push_back({.path = line->substr(7)});
        check_entry_count(limits, items_.size(), items_.back().path);
      }
      if (items_.empty()) continue;
      Item& item = items_.back();
      if (line->starts_with("Size = ")) item.size = parse_number(line->substr(7)).value_or(0);
      if (line->starts_with("User ID = ")) item.owner = parse_number(line->substr(10));
      if (line->starts_with("Group ID = ")) item.group = parse_number(line->substr(11));
      if (line->starts_with("Mode = ")) item.mode = parse_mode(line->substr(7));
      item.is_folder = item.is_folder || *line == "Folder = +" || S_ISDIR(item.mode);
    }
  }

  std::optional<Member> describe(const Item& item) {
    Member member{.entry = {.path = item.path}};
    ScannedEntry& entry = member.entry;
    if (file_system_ == "HFS") {
      // 7-Zip puts the volume's name first, and shows two folders that macOS hides.
      entry.path.erase(0, std::min(entry.path.find('/'), entry.path.size() - 1) + 1);
      if (entry.path == "[HFS+ Private Data]" || entry.path == ".HFS+ Private Directory Data\r")
        return std::nullopt;
    }
    set_type(member, item.is_folder ? S_IFDIR : item.mode);
    entry.owner = account_text({}, item.owner);
    entry.group = account_text({}, item.group);
    if (item.mode != 0) set_mode(entry, item.mode);
    if (entry.kind == EntryKind::symlink) entry.link_target = read_link_target(*open(0, entry));
    if (entry.kind == EntryKind::file) entry.declared_size = item.size;
    return member;
  }

  std::string file_system_;
  std::vector<Item> items_;
  std::size_t position_ = 0;
  std::optional<ConsecutiveBytes> output_;
};

}  // namespace

ContainerPtr open_dmg(Source file, Gate& seven_zip, const ScanLimits& limits) {
  return std::make_unique<DiskImageReader>(file, seven_zip, "dmg", limits);
}

ContainerPtr open_squashfs(Source file, Gate& seven_zip, const ScanLimits& limits) {
  return std::make_unique<DiskImageReader>(file, seven_zip, "squashfs", limits);
}

}  // namespace rea::artifact
