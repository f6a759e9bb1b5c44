#include "workers/dotnet/metadata.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>

#include "ipc/shared/digest.h"
#include "ipc/shared/text.h"
#include "workers/bytecode/text.h"

namespace rea::dotnet {
namespace {

struct Schema {
  std::string_view columns;  // each a Column::Kind. A token's tables follow it, and * marks the sort key.
  std::string_view wording;
};

constexpr std::array<Schema, table_count> schemas{{
    {"2 s g g g", "module $1, generation $0$3$4"},
    {"@0,26,35,1 s s"},
    {"X s s @2,1,27 @4 @6"},
    {"@4"},
    {"x s y"},
    {"@6"},
    {"X x x s y @8"},
    {"@8"},
    {"x 2 s", "parameter $1 $2, flags $0"},
    {"*@2 @2,1,27"},
    {"@2,1,26,6,27 s y"},
    {"x *@4,8,23 k", "constant of $1, of kind $0: $2"},
    {"*@6,4,1,2,8,9,10,0,14,23,20,17,26,27,32,35,38,39,40,42,44,43 @63,63,6,10,63 b",
     "attribute of $0: $1 = $2"},
    {"*@4,8 k", "marshalling of $0: $1"},
    {"2 *@2,6,32 b", "permissions of $1, action $0: $2"},
    {"2 4 *@2", "layout of $2: packed by $0, size $1"},
    {"4 *@4", "offset of $1: $0"},
    {"y"},
    {"@2 @20"},
    {"@20"},
    {"x s @2,1,27", "event $1 of type $2, flags $0"},
    {"@2 @23"},
    {"@23"},
    {"x s y", "property $1 of type $2, flags $0"},
    {"x @6 *@20,23", "accessor of kind $0 for $2: $1"},
    {"*@2 @6,10 @6,10", "in $0, $1 overrides $2"},
    {"s", "native library $0"},
    {"y"},
    {"x *@4,6 s @26", "$1 is $2 in $3, flags $0"},
    {"X *@4", "data of $1"},
    {"X X", "edit of $0, kind $1"},
    {"X", "edited $0"},
    {"X 2 2 2 2 X k s s", "assembly $7 $1.$2.$3.$4, culture $8, flags $5, hash $0, key $6"},
    {"X", "processor $0"},
    {"4 4 4", "system $0 $1.$2"},
    {"2 2 2 2 X k s s k", "reference to $6 $0.$1.$2.$3, culture $7, flags $4, key $5, hash $8"},
    {"X @35", "processor $0 of $1"},
    {"4 4 4 @35", "system $0 $1.$2 of $3"},
    {"X s k", "file $1, flags $0, hash $2"},
    {"X X s s @38,35,39", "exported type $3 $2 from $4, flags $0, hint $1"},
    {"X X s @38,35,39", "resource $2, flags $1"},
    {"*@2 @2"},
    {"2 x *@2,6 s", "type parameter $0 of $2: $3, flags $1"},
    {"@6,10 y"},
    {"*@42 @2,1,27", "constraint on $0: $1"},
}};

// Those through which a debugger's edits reorder other tables.
constexpr std::uint64_t pointer_tables = 1 << 3 | 1 << 5 | 1 << 7 | 1 << 19 | 1 << 22;

unsigned tag_bits(const Column& column) {
  return std::bit_width(column.tables.size() - 1);
}

}  // namespace

std::uint32_t read_compressed(bytecode::ByteReader& in) {
  const std::uint32_t first = in.u8();
  if (first < 0x80) return first;
  if (first >= 0xe0) throw Damage("a number in its metadata is malformed");
  return first < 0xc0 ? (first & 0x3f) << 8 | in.u8()
                      : (first & 0x1f) << 24 | static_cast<std::uint32_t>(in.big(3));
}

std::string from_utf16(std::string_view bytes) {
  std::string text;
  for (; bytes.size() >= 2; bytes.remove_prefix(2)) {
    char32_t unit = le16(bytes, 0);
    if (unit >> 10 == 0x36 && bytes.size() >= 4 && le16(bytes, 2) >> 10 == 0x37) {
      bytes.remove_prefix(2);
      unit = 0x10000 + ((unit & 0x3ff) << 10 | (le16(bytes, 0) & 0x3ff));
    }
    if (unit >> 11 == 0x1b) {
      text += {'\xed', static_cast<char>(0x80 | (unit >> 6 & 0x3f)), static_cast<char>(0x80 | (unit & 0x3f))};
    } else {
      append_utf8(text, unit);
    }
  }
  return text;
}

Metadata::Metadata(bytecode::Module& module, Image& image) : module_(module), image_(image) {
  const std::string_view root =
      image.from(le32(image.cli_header(), 8)).substr(0, le32(image.cli_header(), 12));
  strings_ = user_strings_ = blobs_ = guids_ = root.substr(0, 0);
  read_tables(read_streams(root));
  for (std::size_t table = 0; table < table_count; ++table)
    module.attempt([&] { check_order(static_cast<Table>(table)); });
  for (const auto& list : {std::pair(Table::type_def, 4),
                           {Table::type_def, 5},
                           {Table::method, 5},
                           {Table::event_map, 1},
                           {Table::property_map, 1}})
    module.attempt([&] { find_owners(list.first, list.second); });
  for (const Token row : rows(Table::nested_class))
    module.attempt([&] { set_owner(token(row, 0), token(row, 1)); });
}

std::string_view Metadata::read_streams(std::string_view root) {
  bytecode::ByteReader in(root);
  if (in.take(4) != "BSJB") throw Damage("its metadata has no signature");
  const std::string format = to_hex(in.take(8));
  const std::string_view version = in.take(in.le32());
  std::string text = fmt::format("metadata {}, format {}, flags {}, streams",
                                 bytecode::literal(version.substr(0, version.find_last_not_of('\0') + 1)),
                                 format, in.le16());
  std::string_view tables;
  std::map<std::string_view, std::string_view*> wanted{{"#~", &tables},         {"#-", &tables},
                                                       {"#Strings", &strings_}, {"#US", &user_strings_},
                                                       {"#Blob", &blobs_},      {"#GUID", &guids_}};
  for (unsigned left = in.le16(); left > 0; --left) {
    const std::string_view place = in.take(8);
    const std::string_view name =
        root.substr(in.position(), 32).substr(0, root.substr(in.position(), 32).find('\0'));
    in.take(name.size() / 4 * 4 + 4);
    text += ' ' + bytecode::literal(name);
    const std::string_view stream =
        root.substr(std::min<std::size_t>(le32(place, 0), root.size()), le32(place, 4));
    if (stream.size() < le32(place, 4)) module_.note_damage("its metadata is truncated");
    const auto found = wanted.find(name);
    // Readers disagree on which of two streams counts, and obfuscators rely on that.
    if (found == wanted.end() || !found->second->empty())
      module_.note_damage(fmt::format("its stream {} is not known, or is there twice", quote(name)));
    if (found != wanted.end()) *found->second = stream;
  }
  image_.claim(root.substr(0, in.position()));
  module_.declare(std::move(text));
  if (tables.empty()) throw Damage("its metadata has no tables");
  return tables;
}

void Metadata::lay_out(Layout& table, std::string_view schema, std::uint8_t wide_heaps) const {
  using Kind = Column::Kind;
  for (std::string_view word : bytecode::split(schema)) {
    Column column{.is_sort_key = word.starts_with('*'), .offset = table.row_size};
    word.remove_prefix(column.is_sort_key ? 1 : 0);
    column.kind = static_cast<Kind>(word[0]);
    std::uint32_t most_rows = 0;
    for (const std::string_view target : bytecode::split(word.substr(1), ',')) {
      column.tables.push_back(static_cast<std::uint8_t>(parse_number(target).value_or(0)));
      if (column.tables.back() < table_count)
        most_rows = std::max(most_rows, tables_[column.tables.back()].count);
    }
    bool is_wide = column.kind == Kind::wide_number || column.kind == Kind::wide_flags;
    if (column.kind == Kind::token) is_wide = most_rows >= 0x10000U >> tag_bits(column);
    if (column.kind == Kind::string) is_wide = (wide_heaps & 1) != 0;
    if (column.kind == Kind::guid) is_wide = (wide_heaps & 2) != 0;
    if (column.kind == Kind::blob || column.kind == Kind::key || column.kind == Kind::signature)
      is_wide = (wide_heaps & 4) != 0;
    table.row_size += column.size = is_wide ? 4 : 2;
    table.columns.push_back(std::move(column));
  }
}

void Metadata::read_tables(std::string_view stream) {
  constexpr std::uint8_t has_extra_word = 0x40;
  bytecode::ByteReader in(stream);
  const std::string format = to_hex(in.take(6));
  const std::uint8_t wide_heaps = in.u8();
  in.u8();  // reserved
  const std::uint64_t present = in.little(8);
  module_.declare(
      fmt::format("tables of format {}, flags {:#x}, sorted {:#x}", format, wide_heaps & ~7U, in.little(8)));
  if (present >> table_count != 0) throw Damage("it has tables that are not known");
  for (std::size_t table = 0; table < table_count; ++table) {
    tables_[table].count = (present >> table & 1) != 0 ? in.le32() : 0;
    if (tables_[table].count > 0xffffff) throw Damage("a table has too many rows");
    if (tables_[table].count > 0 && (pointer_tables >> table & 1) != 0)
      module_.note_damage(
          "its tables are in the order of a debugger's edits, so members may be under the wrong types");
  }
  if ((wide_heaps & has_extra_word) != 0) module_.declare(fmt::format("extra word {:#x}", in.le32()));
  for (std::size_t number = 0; number < table_count; ++number) {
    Layout& table = tables_[number];
    lay_out(table, schemas[number].columns, wide_heaps);
    table.bytes = in.take(std::uint64_t{table.count} * table.row_size);
  }
  image_.claim(stream.substr(0, in.position()));
}

// The runtime searches these by halving, so a row out of order may count or not.
void Metadata::check_order(Table table) const {
  const std::vector<Column>& all = columns(table);
  const auto key = static_cast<std::size_t>(std::ranges::find_if(all, &Column::is_sort_key) - all.begin());
  for (std::uint32_t row = 1; key < all.size() && row < count(table); ++row) {
    if (number({table, row}, key) > number({table, row + 1}, key))
      throw Damage("one of its tables is out of order");
  }
}

// A row's list goes on to where the next row's begins.
void Metadata::find_owners(Table lists, std::size_t column) {
  const auto members = static_cast<Table>(columns(lists)[column].tables[0]);
  const bool is_map = lists == Table::event_map || lists == Table::property_map;
  std::uint32_t next = 1;
  for (const Token list : rows(lists)) {
    const std::uint32_t end = list.row < count(lists) ? number({lists, list.row + 1}, column) : UINT32_MAX;
    if (number(list, column) != next && next <= count(members))
      throw Damage("its lists of members overlap, or leave gaps");
    for (; next < std::min(end, count(members) + 1); ++next)
      set_owner({members, next}, is_map ? token(list, 0) : list);
  }
  if (next <= count(members)) throw Damage("some of its members belong to nothing");
}

void Metadata::set_owner(Token row, Token owner) {
  std::ignore = bytes_of(row);
  std::vector<Token>& owners = tables_[static_cast<std::size_t>(row.table)].owners;
  owners.resize(count(row.table) + 1);
  if (std::exchange(owners[row.row], owner).row != 0) throw Damage("a type is nested twice");
}

Token Metadata::owner(Token row) const {
  const std::vector<Token>& owners = layout(row.table).owners;
  return row.row < owners.size() ? owners[row.row] : Token();
}

std::string_view Metadata::wording(Table table) {
  return schemas.at(static_cast<std::size_t>(table)).wording;
}

const Metadata::Layout& Metadata::layout(Table table) const {
  if (static_cast<std::size_t>(table) >= table_count) throw Damage("a token is of no table");
  return tables_[static_cast<std::size_t>(table)];
}

std::string_view Metadata::bytes_of(Token row) const {
  const Layout& table = layout(row.table);
  if (row.row == 0 || row.row > table.count) throw Damage("a token is beyond its table");
  return table.bytes.substr(std::size_t{row.row - 1} * table.row_size, table.row_size);
}

std::uint32_t Metadata::number(Token row, std::size_t column) const {
  const Column& cell = columns(row.table).at(column);
  return cell.size == 4 ? le32(bytes_of(row), cell.offset) : le16(bytes_of(row), cell.offset);
}

Token Metadata::token(Token row, std::size_t column) const {
  const Column& cell = columns(row.table).at(column);
  const std::uint32_t value = number(row, column);
  const std::uint32_t tag = value & ((1U << tag_bits(cell)) - 1);
  if (tag >= cell.tables.size()) throw Damage("a token is of no table");
  return {static_cast<Table>(cell.tables[tag]), value >> tag_bits(cell)};
}

std::string_view Metadata::string(Token row, std::size_t column) {
  if (number(row, column) >= strings_.size()) throw Damage("a name is beyond its heap");
  return image_.claim_text(strings_.substr(number(row, column)));
}

std::string_view Metadata::guid(Token row, std::size_t column) {
  const std::uint64_t index = number(row, column);
  return index == 0 ? std::string_view() : image_.claim(field(guids_, 16 * (index - 1), 16));
}

std::string_view Metadata::take_sized(std::string_view heap, std::uint32_t offset) {
  if (offset == 0 && heap.empty()) return heap;
  bytecode::ByteReader in(heap, offset);
  const std::string_view content = in.take(read_compressed(in));
  image_.claim(heap.substr(offset, in.position() - offset));
  return content;
}

void Metadata::declare_unused_heaps() {
  image_.declare_unclaimed(strings_, "names");
  image_.declare_unclaimed(user_strings_, "strings");
  image_.declare_unclaimed(blobs_, "blobs");
  image_.declare_unclaimed(guids_, "GUIDs");
}

}  // namespace rea::dotnet
