#include "workers/rpm/header.h"

#include <utility>

namespace rea {
namespace {

enum Type : std::uint8_t {
  int8 = 2,
  int16 = 3,
  int32 = 4,
  int64 = 5,
  string = 6,
  binary = 7,
  string_array = 8,
  translated = 9
};

constexpr std::uint32_t max_values = 1 << 22;

[[noreturn]] void throw_corrupt() {
  throw Damage("its RPM header is corrupt");
}

bool is_text(std::uint32_t type) {
  return type == string || type == string_array || type == translated;
}

std::size_t width_of(std::uint32_t type) {
  return type >= int8 && type <= int64 ? std::size_t{1} << (type - int8) : 1;
}

std::string read_header(Source rest) {
  const std::string start = rest.read(0, 16);
  if (!start.starts_with("\x8e\xad\xe8")) throw_corrupt();
  const std::uint64_t size = 16 + std::uint64_t{be32(start, 8)} * 16 + be32(start, 12);
  if (size > RpmHeader::max_bytes) throw Damage("its RPM header is over 256 MiB");
  return rest.read(0, size);
}

// `count` values from the start of `rest`.
std::string_view values_in(std::string_view rest, std::uint32_t type, std::uint32_t count) {
  if (type != binary && count > max_values) throw_corrupt();
  if (!is_text(type)) return field(rest, 0, std::uint64_t{count} * width_of(type));
  std::size_t size = 0;
  for (; count > 0; --count) {
    size = rest.find('\0', size);
    if (size++ == std::string_view::npos) throw_corrupt();
  }
  return rest.substr(0, size);
}

}  // namespace

RpmHeader::RpmHeader(Source rest) : bytes_(read_header(rest)) {
  constexpr std::size_t magic_size = 8;
  read_index(magic_size, Repeats::refused);  // with one, rpm could install what we do not show
}

// What installing changes, such as relocated paths, follows the signed values that it replaces.
RpmHeader::RpmHeader(std::string blob) : bytes_(std::move(blob)) {
  read_index(0, Repeats::replace);
}

void RpmHeader::read_index(std::size_t start, Repeats repeats) {
  const std::string_view index = field(bytes_, start + 8, std::uint64_t{be32(bytes_, start)} * 16);
  store_start_ = start + 8 + index.size();
  const std::string_view store = std::string_view(bytes_).substr(store_start_);
  std::uint64_t total = 0;
  for (std::size_t position = 0; position < index.size(); position += 16) {
    const std::uint32_t type = be32(index, position + 4);
    const std::uint32_t offset = be32(index, position + 8);
    if (offset > store.size()) throw_corrupt();
    const Value value{type, values_in(store.substr(offset), type, be32(index, position + 12))};
    const bool is_new = values_.insert_or_assign(be32(index, position), value).second;
    // rpm too refuses values that overlap.
    if ((total += value.bytes.size()) > store.size() || (!is_new && repeats == Repeats::refused))
      throw_corrupt();
  }
}

std::vector<std::uint32_t> RpmHeader::tags() const {
  std::vector<std::uint32_t> all;
  for (const auto& [tag, value] : values_) all.push_back(tag);
  return all;
}

std::string_view RpmHeader::text(std::uint32_t tag) const {
  const auto value = values_.find(tag);
  if (value == values_.end() || !is_text(value->second.type)) return {};
  return value->second.bytes.substr(0, value->second.bytes.find('\0'));
}

std::vector<std::string_view> RpmHeader::texts(std::uint32_t tag) const {
  std::vector<std::string_view> found;
  const auto value = values_.find(tag);
  if (value == values_.end() || !is_text(value->second.type)) return found;
  for (std::string_view rest = value->second.bytes; !rest.empty();
       rest.remove_prefix(found.back().size() + 1))
    found.push_back(rest.substr(0, rest.find('\0')));
  return found;
}

std::vector<std::uint64_t> RpmHeader::numbers(std::uint32_t tag) const {
  std::vector<std::uint64_t> found;
  const auto value = values_.find(tag);
  if (value == values_.end() || value->second.type < int8 || value->second.type > int64) return found;
  const std::size_t width = width_of(value->second.type);
  for (std::string_view rest = value->second.bytes; !rest.empty(); rest.remove_prefix(width)) {
    std::uint64_t& number = found.emplace_back();
    for (const char byte : rest.substr(0, width)) number = number << 8 | static_cast<unsigned char>(byte);
  }
  return found;
}

std::string_view RpmHeader::bytes(std::uint32_t tag) const {
  const auto value = values_.find(tag);
  if (value == values_.end()) return {};
  return value->second.type == binary || value->second.type < int8 || value->second.type > translated
             ? value->second.bytes
             : "";
}

RpmHeader::Extent RpmHeader::extent_of(std::uint32_t tag) const {
  const std::string_view bytes = values_.at(tag).bytes;
  return {static_cast<std::uint64_t>(bytes.data() - bytes_.data()), bytes.size()};
}

}  // namespace rea
