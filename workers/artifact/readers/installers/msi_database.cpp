#include "workers/artifact/readers/installers/msi_database.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "ipc/shared/text.h"
#include "workers/artifact/readers/outside.h"
#include "workers/artifact/readers/windows_text.h"

namespace rea::artifact {
namespace {

constexpr std::size_t max_msi_table_bytes = 64 << 20;

[[noreturn]] void throw_vast_table() {
  throw Damage("one of its tables is over 64 MiB");
}

void require_database(bool is_sound) {
  if (!is_sound) throw Damage("its Windows Installer tables are corrupt");
}

// Empty if there is no such stream, as for a table without rows.
std::string take_table(std::map<std::string, CompoundStream>& streams, std::string_view name) {
  auto stream = streams.extract('!' + std::string(name));
  if (!stream) return {};
  std::optional<std::string> bytes =
      read_all(*joined(std::move(stream.mapped().pieces)), max_msi_table_bytes);
  if (!bytes) throw_vast_table();
  return std::move(*bytes);
}

// A text of 64 KiB or more takes two records. Writers disagree on which holds the high half of its length.
std::vector<std::uint64_t> text_lengths(std::string_view pool, bool is_high_half_first) {
  std::vector<std::uint64_t> lengths;
  for (std::size_t at = 4; at < pool.size(); at += 4) {
    std::uint64_t length = le16(pool, at);
    if (length == 0 && le16(pool, at + 2) != 0) {
      length = std::uint64_t{le16(pool, at + (is_high_half_first ? 2 : 6))} << 16 | le16(pool, at + 4);
      at += 4;
    }
    lengths.push_back(length);
  }
  return lengths;
}

}  // namespace

std::string msi_stream_name(std::string_view stored) {
  constexpr std::string_view alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz._";
  constexpr char32_t first_pair = 0x3800, first_single = 0x4800, table_mark = 0x4840;
  std::string name;
  for (std::size_t position = 0; position < stored.size();) {
    const char32_t code = next_code_point(stored, position);
    if (code < first_pair || code > table_mark) {
      append_utf8(name, code);
    } else if (code == table_mark) {
      name += '!';
    } else {
      name += alphabet[code % 64];
      if (code < first_single) name += alphabet[(code - first_pair) / 64];
    }
  }
  return name;
}

MsiTable::MsiTable(std::vector<Column> columns, std::string cells, const std::vector<std::string>& texts)
    : columns_(std::move(columns)), cells_(std::move(cells)), texts_(texts) {
  std::size_t row_size = 0;
  for (const Column& column : columns_) starts_.push_back(std::exchange(row_size, row_size + column.width));
  if (cells_.empty()) return;
  require_database(row_size > 0 && cells_.size() % row_size == 0);
  row_count_ = cells_.size() / row_size;
}

std::size_t MsiTable::index_of(std::string_view column) const {
  return static_cast<std::size_t>(std::ranges::find(columns_, column, &Column::name) - columns_.begin());
}

std::uint32_t MsiTable::cell(std::size_t row, std::size_t column) const {
  const std::size_t width = columns_[column].width;
  std::string bytes = cells_.substr(starts_[column] * row_count_ + row * width, width);
  bytes.resize(4);
  return le32(bytes, 0);
}

std::string_view MsiTable::text_at(std::size_t row, std::size_t column) const {
  const std::uint32_t number = cell(row, column);
  require_database(number < texts_.size());
  return texts_[number];
}

// Its sign bit is inverted, so that zero can stand for null.
std::int64_t MsiTable::number_at(std::size_t row, std::size_t column) const {
  const std::int64_t stored = cell(row, column);
  return stored == 0 ? 0 : stored - (std::int64_t{1} << (8 * columns_[column].width - 1));
}

std::string_view MsiTable::text(std::size_t row, std::string_view column) const {
  const std::size_t index = index_of(column);
  return index < columns_.size() && columns_[index].is_text ? text_at(row, index) : "";
}

std::int64_t MsiTable::number(std::size_t row, std::string_view column) const {
  const std::size_t index = index_of(column);
  return index < columns_.size() ? number_at(row, index) : 0;
}

std::vector<std::string> MsiTable::lines_of(const std::vector<std::size_t>& columns) const {
  std::vector<std::string> rows(row_count_);
  std::size_t size = 0;
  for (std::size_t row = 0; row < row_count_; ++row) {
    for (const std::size_t column : columns) {
      if (columns_[column].is_text) {
        rows[row] += text_at(row, column);
      } else if (cell(row, column) != 0 && !columns_[column].is_stream) {
        rows[row] += std::to_string(number_at(row, column));
      }
      rows[row] += column == columns.back() ? '\n' : '\t';
    }
    if ((size += rows[row].size()) > max_msi_table_bytes) throw_vast_table();
  }
  // They are stored in the order of the pool, which any new text disturbs.
  std::ranges::sort(rows);
  return rows;
}

std::vector<std::string> MsiTable::lines(std::initializer_list<std::string_view> columns) const {
  std::vector<std::size_t> found;
  for (const std::string_view name : columns)
    if (index_of(name) < columns_.size()) found.push_back(index_of(name));
  return lines_of(found);
}

std::string MsiTable::as_text() const {
  std::string text;
  for (const Column& column : columns_) text.append(column.name) += &column == &columns_.back() ? '\n' : '\t';
  std::vector<std::size_t> all(columns_.size());
  std::iota(all.begin(), all.end(), std::size_t{0});
  for (const std::string& line : lines_of(all)) text += line;
  return text;
}

MsiDatabase::MsiDatabase(std::map<std::string, CompoundStream>& streams) {
  constexpr std::int64_t text_type = 0x0800, stream_type = 0x0900, nullable = 0x1000;
  constexpr std::size_t max_columns = 32;
  read_texts(take_table(streams, "_StringPool"), take_table(streams, "_StringData"));
  streams.erase("!_Tables");  // their names, which the columns repeat
  const MsiTable schema(
      {{"Table", text_width_, true}, {"Number", 2}, {"Name", text_width_, true}, {"Type", 2}},
      take_table(streams, "_Columns"), texts_);
  std::map<std::string_view, std::map<std::int64_t, MsiTable::Column>> layouts;
  for (std::size_t row = 0; row < schema.size(); ++row) {
    const std::int64_t type = schema.number(row, "Type");
    const bool is_stream = (type & ~nullable) == stream_type;
    const bool is_text = !is_stream && (type & text_type) != 0;
    const std::size_t width = is_text ? text_width_ : !is_stream && (type & 0xff) == 4 ? 4 : 2;
    layouts[schema.text(row, "Table")][schema.number(row, "Number")] = {schema.text(row, "Name"), width,
                                                                        is_text, is_stream};
  }
  for (const auto& [name, layout] : layouts) {
    require_database(layout.size() <= max_columns);
    std::vector<MsiTable::Column> columns;
    for (const auto& [number, column] : layout) columns.push_back(column);
    if (std::string cells = take_table(streams, name); !cells.empty())
      tables_.try_emplace(name, std::move(columns), std::move(cells), texts_);
  }
}

void MsiDatabase::read_texts(std::string_view pool, std::string_view data) {
  constexpr std::uint32_t has_many_texts = 0x80000000;
  if (!pool.empty() && (le32(pool, 0) & has_many_texts) != 0) text_width_ = 3;
  std::vector<std::uint64_t> lengths = text_lengths(pool, true);
  if (std::reduce(lengths.begin(), lengths.end()) != data.size()) lengths = text_lengths(pool, false);
  for (const std::uint64_t length : lengths) {
    texts_.push_back(from_code_page(field(data, 0, length)));
    data.remove_prefix(length);
  }
}

const MsiTable& MsiDatabase::table(std::string_view name) const {
  const auto found = tables_.find(name);
  return found == tables_.end() ? no_rows_ : found->second;
}

}  // namespace rea::artifact
