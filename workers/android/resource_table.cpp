#include "workers/android/resource_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/shared/digest.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/streams/bytes.h"

namespace rea::android {
namespace {

constexpr std::uint16_t package_chunk = 0x0200;
constexpr std::uint16_t type_chunk = 0x0201;

constexpr std::uint16_t complex_entry = 0x1;
constexpr std::uint16_t compact_entry = 0x8;

// The common qualifiers as a folder's name has them, and a digest of any others.
std::string qualifiers_of(std::string_view stored) {
  std::string rest(stored.substr(0, 256));
  rest.resize(std::max<std::size_t>(rest.size(), 36));
  std::vector<std::string> parts;
  const auto take = [&](std::size_t at, std::size_t size) {
    const std::uint16_t value = size == 1 ? static_cast<std::uint8_t>(rest[at]) : le16(rest, at);
    rest.replace(at, size, size, '\0');
    return value;
  };
  const auto add_number = [&](std::string_view before, std::uint16_t value, std::string_view after) {
    if (value != 0) parts.push_back(fmt::format("{}{}{}", before, value, after));
  };
  rest.replace(0, 4, 4, '\0');
  for (const std::size_t at : {8, 10}) {
    if (static_cast<unsigned char>(rest[at] - '0') > 'z' - '0') continue;
    parts.push_back((at == 10 ? "r" : "") + printable(rest.substr(at, 2)));
    take(at, 2);
  }
  add_number("sw", take(30, 2), "dp");
  add_number("w", take(32, 2), "dp");
  add_number("h", take(34, 2), "dp");
  if (rest[12] == 1 || rest[12] == 2) parts.emplace_back(take(12, 1) == 1 ? "port" : "land");
  if (rest[29] == 0x10 || rest[29] == 0x20) parts.emplace_back(take(29, 1) == 0x10 ? "notnight" : "night");
  if (le16(rest, 14) >= 0xfffe) parts.emplace_back(take(14, 2) == 0xfffe ? "anydpi" : "nodpi");
  add_number("", take(14, 2), "dpi");
  add_number("v", take(24, 2), "");
  rest.resize(rest.find_last_not_of('\0') + 1);
  if (!rest.empty()) parts.push_back("x" + sha256(rest).hex().substr(0, 6));
  return parts.empty() ? "" : " [" + join(parts, "-") + "]";
}

}  // namespace

bool is_resource_table(std::string_view bytes) {
  return bytes.starts_with({"\2\0\x0c\0", 4}) && has_at(bytes, 12, {"\1\0\x1c\0", 4});
}

ResourceTable::ResourceTable(std::string_view bytes) : size_(bytes.size()) {
  try {
    for (std::string_view rest = bytes.substr(std::min<std::size_t>(le16(bytes, 2), bytes.size()));
         !rest.empty();) {
      const Chunk chunk = Chunk::take(rest);
      if (chunk.type == string_pool_chunk && !strings_.is_read()) strings_ = StringPool(chunk, size_);
      if (chunk.type == package_chunk) read_package(chunk);
    }
  } catch (const Damage& fault) {
    damage = fault.what();
  }
}

void ResourceTable::read_package(const Chunk& chunk) {
  constexpr std::size_t types_field = 268;
  constexpr std::size_t keys_field = 276;
  constexpr std::size_t first_type_field = 284;
  const std::size_t header_size = chunk.bytes.size() - chunk.body.size();
  const std::uint32_t first_type = header_size > first_type_field ? le32(chunk.bytes, first_type_field) : 0;
  Package& package = packages_.emplace_back();
  for (std::string_view rest = chunk.body; !rest.empty();) {
    const std::size_t offset = chunk.bytes.size() - rest.size();
    const Chunk part = Chunk::take(rest);
    if (offset == le32(chunk.bytes, types_field)) package.types = StringPool(part, chunk.bytes.size());
    if (offset == le32(chunk.bytes, keys_field)) package.keys = StringPool(part, chunk.bytes.size());
    if (part.type == type_chunk) read_type(part, le32(chunk.bytes, 8), first_type);
  }
}

void ResourceTable::read_type(const Chunk& chunk, std::uint32_t package_id, std::uint32_t first_type) {
  constexpr std::size_t configuration_field = 20;
  const auto type = little_endian<std::uint8_t>(chunk.bytes, 8);
  const auto flags = little_endian<std::uint8_t>(chunk.bytes, 9);
  const bool is_sparse = (flags & 1) != 0;
  const bool has_short_offsets = !is_sparse && (flags & 2) != 0;
  const std::string_view configuration =
      field(chunk.bytes, configuration_field, le32(chunk.bytes, configuration_field));
  for (std::uint64_t index = 0; index < le32(chunk.bytes, 12); ++index) {
    const std::uint32_t slot = has_short_offsets ? le16(chunk.body, 2 * index) : le32(chunk.body, 4 * index);
    if (!is_sparse && slot == (has_short_offsets ? 0xffff : 0xffffffff)) continue;
    const std::uint64_t start = std::uint64_t{le32(chunk.bytes, 16)} + (is_sparse           ? 4 * (slot >> 16)
                                                                        : has_short_offsets ? 4 * slot
                                                                                            : slot);
    field(chunk.bytes, start, 8);
    const std::uint32_t id =
        package_id << 24 | std::uint32_t{type} << 16 | ((is_sparse ? slot : index) & 0xffff);
    entries_.emplace(id, Entry{chunk.bytes.substr(start), configuration, &packages_.back(),
                               static_cast<std::uint8_t>(type - 1 - first_type)});
  }
}

std::optional<std::string> ResourceTable::name_of(std::uint32_t id) const {
  const auto found = entries_.lower_bound(id);
  if (found == entries_.end() || found->first != id) return std::nullopt;
  const Entry& entry = found->second;
  const std::uint32_t key =
      (le16(entry.bytes, 2) & compact_entry) != 0 ? le16(entry.bytes, 0) : le32(entry.bytes, 4);
  return printable(entry.package->types.at(entry.type) + '/' + entry.package->keys.at(key));
}

std::string ResourceTable::value_of(const Entry& entry) const {
  const ResourceNames names = [this](std::uint32_t id) { return name_of(id); };
  const auto text = [&](std::uint8_t type, std::uint32_t data) {
    const std::string value = value_text(type, data, strings_, names);
    return type == string_value ? '"' + printable(value) + '"' : value;
  };
  const auto text_at = [&](std::uint64_t at) {
    return text(little_endian<std::uint8_t>(entry.bytes, at + 3), le32(entry.bytes, at + 4));
  };
  const std::uint16_t flags = le16(entry.bytes, 2);
  if ((flags & compact_entry) != 0) return text(static_cast<std::uint8_t>(flags >> 8), le32(entry.bytes, 4));
  const std::uint64_t size = le16(entry.bytes, 0);
  if ((flags & complex_entry) == 0) return text_at(size);

  // A style, an array or the like. Only a style's keys are resources.
  std::string items = le32(entry.bytes, 8) != 0 ? text(1, le32(entry.bytes, 8)) + " {" : "{";
  for (std::uint64_t index = 0; index < le32(entry.bytes, 12); ++index) {
    const std::uint32_t key = le32(entry.bytes, size + 12 * index);
    items += index > 0 ? ", " : "";
    if ((key >> 16 & 0xff) != 0) items += text(1, key).substr(1) + ": ";
    items += text_at(size + 12 * index + 4);
  }
  return items + '}';
}

std::string ResourceTable::text(Ids ids) {
  std::string lines;
  try {
    for (const auto& [id, entry] : entries_) {
      if (lines.size() > 16 * size_ + (1 << 20))
        throw Damage("its values are shared far more than any build tool shares them");
      lines += fmt::format("{}{}{} = {}\n", ids == Ids::shown ? fmt::format("{:#010x} ", id) : "",
                           name_of(id).value(), qualifiers_of(entry.configuration), value_of(entry));
    }
  } catch (const Damage& fault) {
    if (damage.empty()) damage = fault.what();
  }
  return lines;
}

}  // namespace rea::android
