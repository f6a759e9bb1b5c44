#include "workers/artifact/readers/7z_layout.h"

#include <algorithm>
#include <bit>

namespace rea::artifact {
namespace {

using Coder = PackedFolder::Coder;

constexpr std::uint64_t start_size = 32;
constexpr std::uint64_t most_listed = 1 << 22;

enum class Property : std::uint8_t {
  end = 0x00,
  header = 0x01,
  main_streams = 0x04,
  files_info = 0x05,
  pack_info = 0x06,
  unpack_info = 0x07,
  substreams_info = 0x08,
  size = 0x09,
  crc = 0x0a,
  folder = 0x0b,
  unpack_size = 0x0c,
  stream_count = 0x0d,
  empty_stream = 0x0e,
  empty_file = 0x0f,
  name = 0x11,
  created = 0x12,
  accessed = 0x13,
  modified = 0x14,
  attributes = 0x15,
  encoded_header = 0x17,
  padding = 0x19,
};

void require_usual(bool is_usual) {
  if (!is_usual) throw Unsupported("it is laid out in an unusual way");
}

std::uint8_t take_byte(Cursor& header) {
  return static_cast<std::uint8_t>(header.take(1)[0]);
}

// Each leading set bit of the first byte calls for one more; its other bits are the highest.
std::uint64_t take_number(Cursor& header) {
  const std::uint8_t first = take_byte(header);
  std::uint64_t value = 0;
  for (unsigned count = 0; count < 8; ++count) {
    if ((first & (0x80U >> count)) == 0)
      return value | std::uint64_t{first & (0x7fU >> count)} << (8 * count);
    value |= std::uint64_t{take_byte(header)} << (8 * count);
  }
  return value;
}

std::uint64_t take_count(Cursor& header) {
  const std::uint64_t count = take_number(header);
  require_usual(count <= most_listed);
  return count;
}

bool take_if(Cursor& header, Property property) {
  if (!header.peek(1).starts_with(static_cast<char>(property))) return false;
  header.consume(1);
  return true;
}

void expect(Cursor& header, Property property) {
  require_usual(take_if(header, property));
}

// Writers give one to every item or to none.
std::vector<std::uint32_t> take_checksums(Cursor& header, std::uint64_t count) {
  if (!take_if(header, Property::crc)) return {};
  require_usual(take_byte(header) == 1 && count <= most_listed);
  std::vector<std::uint32_t> checksums(count);
  std::ranges::generate(checksums, [&] { return le32(header.take(4), 0); });
  return checksums;
}

// Returns how many packed streams the folder reads.
std::uint64_t take_coders(Cursor& header, PackedFolder& folder) {
  constexpr unsigned has_many_streams = 0x10, has_options = 0x20;
  const std::uint64_t count = take_number(header);
  require_usual(count >= 1 && count <= 4);
  folder.coders.resize(count);
  std::uint64_t inputs = 0;
  for (Coder& coder : folder.coders) {
    const std::uint8_t flags = take_byte(header);
    coder.method = header.take(flags & 0x0fU);
    const std::uint64_t own_inputs = (flags & has_many_streams) != 0 ? take_count(header) : 1;
    require_usual(own_inputs >= 1 && ((flags & has_many_streams) == 0 || take_number(header) == 1));
    inputs += own_inputs;
    if ((flags & has_options) == 0) continue;
    const std::uint64_t size = take_number(header);
    require_usual(size <= 5);
    coder.options = header.take(size);
  }
  // The output of every coder but one is bound to an input.
  folder.first = folder.last = count * (count - 1) / 2;
  for (std::uint64_t bound = 1; bound < count; ++bound) {
    folder.first -= take_number(header);
    folder.last -= take_number(header);
  }
  folder.is_chain = inputs == count;
  require_usual(folder.last < count && (!folder.is_chain || folder.first < count));
  const std::uint64_t packed_count = inputs - (count - 1);
  for (std::uint64_t index = 0; !folder.is_chain && index < packed_count; ++index) take_number(header);
  return packed_count;
}

void take_substreams(Cursor& header, std::vector<PackedFolder>& folders) {
  std::uint64_t total = 0;
  if (take_if(header, Property::stream_count)) {
    for (PackedFolder& folder : folders) {
      const std::uint64_t count = take_count(header);
      require_usual(count > 0 && (total += count) <= most_listed);
      if (count > 1) folder.files.assign(count, {});
    }
  }
  const bool has_sizes = take_if(header, Property::size);
  std::vector<PackedFile*> unchecked;
  for (PackedFolder& folder : folders) {
    require_usual(has_sizes || folder.files.size() == 1);
    std::uint64_t left = folder.coders[folder.last].output_size;
    for (PackedFile& file : folder.files) {
      file.size = &file == &folder.files.back() ? left : take_number(header);
      require_usual(file.size <= left);
      left -= file.size;
      if (!file.crc) unchecked.push_back(&file);
    }
  }
  for (std::size_t index = 0; const std::uint32_t crc : take_checksums(header, unchecked.size()))
    unchecked[index++]->crc = crc;
  expect(header, Property::end);
}

std::vector<PackedFolder> take_streams(Cursor& header, Source file, Coverage& coverage) {
  expect(header, Property::pack_info);
  Source rest = file.from(start_size).from(take_number(header));
  std::vector<Source> packed;
  std::uint64_t count = take_count(header);
  for (expect(header, Property::size); count > 0; --count) {
    packed.push_back(rest.part(0, take_number(header)));
    coverage.claim(packed.back().start - file.start, packed.back().size);
    rest = rest.from(packed.back().size);
  }
  take_checksums(header, packed.size());
  for (const Property next : {Property::end, Property::unpack_info, Property::folder}) expect(header, next);
  const std::uint64_t folder_count = take_number(header);
  require_usual(folder_count <= packed.size() && take_byte(header) == 0);
  std::vector<PackedFolder> folders(folder_count);
  std::uint64_t used = 0;
  for (PackedFolder& folder : folders) {
    require_usual(used < packed.size());
    folder.packed = packed[used];
    used += take_coders(header, folder);
  }
  require_usual(used == packed.size());
  expect(header, Property::unpack_size);
  for (PackedFolder& folder : folders) {
    for (Coder& coder : folder.coders) coder.output_size = take_number(header);
    // The others are filters, which keep the length. A shorter output would leave some of it unread.
    require_usual(!folder.is_chain || std::ranges::count(folder.coders, folder.coders[0].output_size,
                                                         &Coder::output_size) == std::ssize(folder.coders));
    folder.files = {{.size = folder.coders[folder.last].output_size}};
  }
  for (std::size_t index = 0; const std::uint32_t crc : take_checksums(header, folders.size()))
    folders[index++].files[0].crc = crc;
  expect(header, Property::end);
  if (take_if(header, Property::substreams_info)) take_substreams(header, folders);
  expect(header, Property::end);
  return folders;
}

constexpr std::uint64_t most_lzma_bytes = 256 << 20;

// Reading it to its end is Damage if anything follows the data.
StreamPtr decode_lzma(const PackedFolder& folder) {
  require_usual(folder.is_chain);
  const Coder& coder = folder.coders[folder.first];
  require_usual(coder.method == lzma_method && coder.options.size() == 5 &&
                std::max(folder.packed.size, coder.output_size) <= most_lzma_bytes);
  std::string alone = coder.options;
  for (unsigned shift = 0; shift < 64; shift += 8) alone += static_cast<char>(coder.output_size >> shift);
  return decompress(Codec::lzma, stream_of(alone + folder.packed.read(0, folder.packed.size)));
}

// Its chunks give their own sizes, so nothing need be decoded.
void require_only_lzma2(Source packed, std::uint64_t output_size) {
  std::uint64_t output = 0;
  for (std::string head; (head = packed.read_some(0, 6)) != copy_method;) {
    require_usual(head.size() >= 4 && head[0] != 0);
    const auto control = static_cast<std::uint8_t>(head[0]);
    const std::uint64_t low_size = big_endian<std::uint16_t>(head, 1) + 1U;
    const bool is_stored = control < 0x80;
    require_usual(is_stored || head.size() == 6);
    output += is_stored ? low_size : low_size + ((control & 0x1fU) << 16);
    packed = packed.from(is_stored ? 3 + low_size
                                   : (control >= 0xc0 ? 6 : 5) + big_endian<std::uint16_t>(head, 3) + 1U);
  }
  require_usual(output == output_size);
}

void require_no_slack(const SevenZipLayout& layout) {
  std::uint64_t decoded = 0;
  for (const PackedFolder& folder : layout.folders) {
    require_usual(folder.is_chain);
    const Coder& coder = folder.coders[folder.first];
    if (coder.method == lzma2_method) {
      require_only_lzma2(folder.packed, coder.output_size);
    } else if (coder.method == copy_method) {
      require_usual(folder.packed.size == coder.output_size);
    } else {
      require_usual((decoded += coder.output_size) <= most_lzma_bytes);
      drain(*decode_lzma(folder));
    }
  }
}

// Returns how many have content.
std::uint64_t take_files(Cursor& header, SevenZipLayout& layout) {
  const std::uint64_t count = layout.file_count = take_count(header);
  const std::uint64_t flags_size = (count + 7) / 8;
  std::uint64_t with_content = count;
  for (std::uint32_t seen = 0; !take_if(header, Property::end);) {
    const Property property{take_byte(header)};
    const std::uint64_t size = take_number(header);
    require_usual(size <= most_lzma_bytes && property <= Property::padding);
    const std::string_view data = header.take(size);
    const std::uint32_t bit = 1U << static_cast<unsigned>(property);
    require_usual(property == Property::padding || (std::exchange(seen, seen | bit) & bit) == 0);
    switch (property) {
      case Property::empty_stream:
        for (const char flags : data) with_content -= std::popcount(static_cast<std::uint8_t>(flags));
        [[fallthrough]];
      case Property::empty_file:
        require_usual(size <= flags_size);
        (property == Property::empty_file ? layout.empty_files : layout.empty_streams) = data;
        break;
      case Property::name: layout.names = data; break;  // its readers take just as many as there are files
      case Property::created:
      case Property::accessed:
      case Property::modified: require_usual(size <= 2 + flags_size + 8 * count); break;
      case Property::attributes:
        require_usual(size <= 2 + flags_size + 4 * count);
        layout.attributes = data;
        break;
      default: require_usual(property == Property::padding && is_zeros(data));
    }
  }
  return with_content;
}

}  // namespace

Source seven_zip_header(Source file) {
  const std::string start = file.read(0, start_size);
  return file.from(start_size).part(le64(start, 12), le64(start, 20));
}

SevenZipLayout read_seven_zip_layout(Source file, Coverage& coverage) {
  const Source place = seven_zip_header(file);
  coverage.claim(0, start_size);
  coverage.claim(place.start - file.start, place.size);
  SevenZipLayout layout;
  if (place.size == 0) return layout;

  auto header = std::make_unique<Cursor>(stream_of(place));
  if (take_if(*header, Property::encoded_header)) {
    const std::vector<PackedFolder> encoded = take_streams(*header, file, coverage);
    require_usual(encoded.size() == 1 && header->peek(1).empty());
    header = std::make_unique<Cursor>(decode_lzma(encoded[0]));
  }
  expect(*header, Property::header);
  if (take_if(*header, Property::main_streams)) layout.folders = take_streams(*header, file, coverage);
  std::uint64_t with_content = 0;
  for (const PackedFolder& folder : layout.folders) with_content += folder.files.size();
  require_usual((take_if(*header, Property::files_info) ? take_files(*header, layout) : 0) == with_content);
  expect(*header, Property::end);
  require_usual(header->peek(1).empty());
  return layout;
}

bool add_seven_zip_gaps(std::deque<Member>& members, Source file) {
  Coverage coverage(file);
  bool is_accounted = true;
  try {
    require_no_slack(read_seven_zip_layout(file, coverage));
  } catch (const Changed&) {
    throw;
  } catch (const Damage&) {
    is_accounted = false;
    coverage.claim(0, seven_zip_header(file).start - file.start);
  }
  coverage.add_gaps(members);
  return is_accounted;
}

}  // namespace rea::artifact
