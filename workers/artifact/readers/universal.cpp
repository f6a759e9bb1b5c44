#include "workers/artifact/readers/universal.h"

#include <fmt/core.h>

#include <algorithm>

namespace rea::artifact {
namespace {

constexpr std::uint32_t narrow_magic = 0xcafebabe;
constexpr std::uint32_t wide_magic = 0xcafebabf;
constexpr std::uint32_t max_slices = 44;  // a class file has its version here, and those start at 45

bool is_swapped(std::string_view head) {
  return le32(head, 0) == narrow_magic || le32(head, 0) == wide_magic;
}

std::string architecture_name(std::uint32_t cpu_type, std::uint32_t subtype) {
  subtype &= 0x00ffffff;  // the rest are feature bits
  switch (cpu_type) {
    case 7: return "i386";
    case 0x01000007: return subtype == 8 ? "x86_64h" : "x86_64";
    case 12: return subtype == 9 ? "armv7" : subtype == 11 ? "armv7s" : subtype == 12 ? "armv7k" : "arm";
    case 0x0100000c: return subtype == 2 ? "arm64e" : "arm64";
    case 0x0200000c: return "arm64_32";
    case 18: return "ppc";
    case 0x01000012: return "ppc64";
    default: return fmt::format("cpu-{:x}", cpu_type);
  }
}

void add_slice(std::vector<Slice>& slices, Slice slice) {
  if (slice.offset + slice.size < slice.offset) throw_truncated();
  for (const Slice& earlier : slices) {
    if (slice.offset < earlier.offset + earlier.size && earlier.offset < slice.offset + slice.size)
      throw Damage("its slices overlap");
  }
  if (std::any_of(slices.begin(), slices.end(),
                  [&](const Slice& earlier) { return earlier.name == slice.name; }))
    slice.name += fmt::format(".{}", slices.size());
  slices.push_back(std::move(slice));
}

class UniversalReader final : public Container {
 public:
  explicit UniversalReader(Source file)
      : file_(file), slices_(read_slices(file.read_some(0, universal_header_size))) {}

  std::optional<Member> next() override {
    if (position_ == slices_.size()) return std::nullopt;
    const Slice& slice = slices_[position_];
    return Member{.entry = {.path = slice.name, .declared_size = slice.size}, .handle = position_++};
  }

  StreamPtr open(std::size_t handle, ScannedEntry& /*entry*/) override {
    return stream_of(file_.part(slices_[handle].offset, slices_[handle].size));
  }

  [[nodiscard]] bool has_random_access() const override { return true; }

 private:
  Source file_;
  std::vector<Slice> slices_;
  std::size_t position_ = 0;
};

}  // namespace

bool is_universal(std::string_view head) {
  if (head.size() < 8) return false;
  const auto word = is_swapped(head) ? le32 : be32;
  return (word(head, 0) == narrow_magic || word(head, 0) == wide_magic) && word(head, 4) <= max_slices;
}

std::vector<Slice> read_slices(std::string_view head) {
  const auto word = is_swapped(head) ? le32 : be32;
  const auto wide_word = is_swapped(head) ? le64 : be64;
  const bool is_wide = word(head, 0) == wide_magic;
  const std::uint64_t record_size = is_wide ? 32 : 20;
  std::vector<Slice> slices;
  for (std::uint32_t index = 0; index < word(head, 4); ++index) {
    const std::string_view record = field(head, 8 + index * record_size, record_size);
    add_slice(slices, {.name = architecture_name(word(record, 0), word(record, 4)),
                       .cpu_type = word(record, 0),
                       .offset = is_wide ? wide_word(record, 8) : word(record, 8),
                       .size = is_wide ? wide_word(record, 16) : word(record, 12)});
  }
  if (slices.empty()) throw Damage("it lists no slices");
  return slices;
}

ContainerPtr open_universal(Source file) {
  return std::make_unique<UniversalReader>(file);
}

}  // namespace rea::artifact
