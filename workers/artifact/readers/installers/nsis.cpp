// After an NSIS installer's program come blocks, each after its size: the script, then the files. They are
// compressed one by one, or all together. 7-Zip could list them, but it shows neither the script nor the size
// of a file that is compressed by itself.

#include <libdeflate.h>

#include <algorithm>
#include <utility>

#include "workers/artifact/formats.h"
#include "workers/artifact/program_extent.h"
#include "workers/artifact/readers/composite.h"
#include "workers/artifact/readers/installers/autostart.h"
#include "workers/artifact/readers/installers/installers.h"
#include "workers/artifact/readers/installers/nsis_script.h"
#include "workers/artifact/readers/outside.h"
#include "workers/streams/deflate64.h"
#include "workers/streams/nsis_bzip2.h"
#include "workers/streams/parallel.h"

namespace rea::artifact {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t nsis_alignment = 512;
constexpr std::uint64_t nsis_start_size = 28;
constexpr std::uint32_t is_compressed_block = 0x80000000;

std::optional<std::uint64_t> find_nsis_data(Source file, std::string_view head) {
  if (begins_with_nsis_data(head)) return 0;
  if (magic_of(head) != Magic::pe) return std::nullopt;
  const std::uint64_t from = program_end(file, head) / nsis_alignment * nsis_alignment;
  const std::string window = file.read_some(from, 128 * nsis_alignment);
  for (std::size_t at = 0; at < window.size(); at += nsis_alignment)
    if (begins_with_nsis_data(std::string_view(window).substr(at))) return from + at;
  return std::nullopt;
}

bool is_nsis_lzma(std::string_view head) {
  return head.starts_with("\x5d\0\0"sv) && has_at(head, 5, "\0"sv);
}

// Only the program knows the codec, but no two begin alike.
StreamPtr decompress_nsis(Source packed, StrayBytesPtr stray) {
  const std::string head = packed.read_some(0, 6);
  if (is_nsis_lzma(head)) {
    const LzmaFilter lzma{LzmaFilter::lzma1, head.substr(0, 5)};
    return decompress_raw_lzma(stream_of(packed.from(5)), {&lzma, 1}, std::nullopt, std::move(stray));
  }
  return (head.starts_with('\x31') ? decompress_nsis_bzip2 : inflate_nsis)(stream_of(packed),
                                                                           std::move(stray));
}

void check_nsis_crc(Source covered, std::uint32_t declared) {
  std::uint32_t crc = 0;
  const StreamPtr bytes = stream_of(covered);
  for (std::string_view chunk; !(chunk = bytes->next()).empty();)
    crc = libdeflate_crc32(crc, chunk.data(), chunk.size());
  if (crc != declared) throw Damage("the installer fails its CRC check");
}

class NsisBlocks {
 public:
  struct Block {
    std::uint64_t offset = 0;  // as the script counts, from the end of the first block
    std::optional<std::uint64_t> size;
    std::optional<std::uint64_t> compressed_size;
  };

  NsisBlocks(Source data, std::uint64_t script_size, const ScanLimits& limits)
      : rest_(data), limits_(limits) {
    const std::string head = data.read(0, 6);
    const std::uint32_t first = le32(head, 0);
    // Unless the data is solid, it begins with the size of the script, as it is or packed into less.
    const bool is_packed_size = first >= is_compressed_block && first - is_compressed_block <= script_size;
    const bool is_solid = first != script_size && (is_nsis_lzma(head) || !is_packed_size);
    if (is_solid) solid_.emplace(read_ahead_if_large(decompress_nsis(data, stray_), data.size));
  }

  std::optional<Block> next() {
    pass_current();
    if (solid_ ? solid_->after_member().peek(1).empty() : rest_.size == 0) return std::nullopt;
    const std::uint32_t stored = solid_ ? le32(solid_->after_member().take(4), 0) : le32(rest_.read(0, 4), 0);
    const std::uint64_t size = stored & ~is_compressed_block;
    Block block{.offset = offset_.value_or(0), .size = size};
    offset_ = offset_ ? *offset_ + 4 + size : 0;
    if (solid_) {
      solid_->begin_member(size);
      current_ = std::make_unique<Cursor>(solid_->open());
      return block;
    }
    const Source bytes = rest_.part(4, size);
    rest_ = rest_.from(4 + size);
    if (stored != size) block.compressed_size = std::exchange(block.size, std::nullopt);
    current_ = std::make_unique<Cursor>(block.size ? stream_of(bytes) : decompress_nsis(bytes, stray_));
    return block;
  }

  [[nodiscard]] Stream& bytes() const { return *current_; }
  [[nodiscard]] StrayBytes take_stray() const { return std::move(*stray_); }

 private:
  void pass_current() {
    std::uint64_t size = 0;
    for (std::string_view chunk; current_ && !(chunk = current_->next()).empty();)
      if ((size += chunk.size()) > limits_.max_entry_bytes ||
          (passed_ += chunk.size()) > limits_.max_total_bytes)
        throw Damage("it holds more bytes than the limits allow");
    current_.reset();
  }

  Source rest_;
  const ScanLimits& limits_;
  StrayBytesPtr stray_ = std::make_shared<StrayBytes>();
  std::optional<ConsecutiveBytes> solid_;
  std::unique_ptr<Cursor> current_;
  std::optional<std::uint64_t> offset_;
  std::uint64_t passed_ = 0;
};

class NsisReader final : public Container {
 public:
  NsisReader(std::string_view fields, Source data, std::deque<Member> program, const ScanLimits& limits)
      : blocks_(data, le32(fields, 20), limits) {
    const std::uint64_t script_size = le32(fields, 20);
    constexpr std::size_t max_script_bytes = 64 << 20;
    if (script_size > max_script_bytes) throw Damage("its script is over 64 MiB");
    const auto header = blocks_.next() ? read_all(blocks_.bytes(), script_size) : std::nullopt;
    if (!header || header->size() != script_size)
      throw Damage("its script is not of the size that it declares");
    script_ = read_nsis_script(*header);
    std::ranges::sort(script_.uninstallers);
    queued_ = std::move(program);
    add_outside(queued_, outside::install_commands, std::move(script_.commands));
    add_outside(queued_, autostart_entry, std::move(script_.autostart));
    add_outside(queued_, "[install script]", std::move(script_.listing));
    // The flags before it say whether the installer is silent.
    add_outside(queued_, "[compiled script]", std::string(fields.substr(0, 4)) + script_.settled_header);
  }

  std::optional<Member> next() override {
    if (!queued_.empty() || has_ended_) return next_queued();
    if (const auto block = blocks_.next()) return member_for(*block);
    if (!script_.files.empty()) throw Damage("its script writes a file that it does not hold");
    has_ended_ = true;
    add_outside(queued_, blocks_.take_stray());
    return next_queued();
  }

  StreamPtr open(std::size_t /*handle*/, ScannedEntry& /*entry*/) override {
    // It stays with the reader, which must reach its end whether or not anyone reads it.
    return borrowed(blocks_.bytes());
  }

 private:
  // Equal files share one block.
  Member member_for(const NsisBlocks::Block& block) {
    Member member{.entry = {.declared_size = block.size, .compressed_size = block.compressed_size}};
    ScannedEntry& entry = member.entry;
    const bool is_icon = std::ranges::binary_search(script_.uninstallers, block.offset);
    const bool is_uninstaller = std::exchange(follows_icon_, is_icon);
    const auto paths = script_.files.extract(block.offset);
    entry.outside_members = paths.empty();
    entry.path = names_.of(paths            ? paths.mapped().front()
                           : is_icon        ? "[uninstaller icon]"
                           : is_uninstaller ? "[uninstaller]"
                                            : "[unnamed block]");
    if (!paths) return member;
    for (const std::string& path : std::span(paths.mapped()).subspan(1))
      queued_.push_back({.entry = {.path = names_.of(path), .declared_size = 0}, .hard_link = entry.path});
    return member;
  }

  NsisBlocks blocks_;
  NsisScript script_;
  UniqueNames names_;
  bool follows_icon_ = false;
  bool has_ended_ = false;
};

}  // namespace

bool begins_with_nsis_data(std::string_view head) {
  return has_at(head, 4,
                "\xef\xbe\xad\xde"
                "NullsoftInst") &&
         le32(head, 0) < 0x10;
}

bool is_nsis(Source file, std::string_view head) {
  return find_nsis_data(file, head).has_value();
}

ContainerPtr open_nsis(Source file, const ScanLimits& limits) {
  constexpr std::uint32_t has_no_crc = 4;
  const std::optional<std::uint64_t> start = find_nsis_data(file, file.read_some(0, head_size));
  if (!start) throw Changed();
  const std::string fields = file.read(*start, nsis_start_size);
  const Source whole = file.part(*start, le32(fields, 24));
  const std::uint64_t crc_size = (le32(fields, 0) & has_no_crc) != 0 ? 0 : 4;
  const Source data = whole.part(nsis_start_size, whole.size - nsis_start_size - crc_size);
  // It covers the program too, but for the part that signing changes.
  if (crc_size > 0 && *start > 0)
    check_nsis_crc(file.part(nsis_alignment, *start + whole.size - crc_size - nsis_alignment),
                   le32(whole.read(whole.size - crc_size, crc_size), 0));
  Coverage coverage(file);
  coverage.claim(*start, whole.size);
  std::deque<Member> program;
  coverage.add_gaps(program);
  return std::make_unique<NsisReader>(fields, data, std::move(program), limits);
}

}  // namespace rea::artifact
