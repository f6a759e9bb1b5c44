#pragma once

// The tables of a Windows Installer package. Each is a stream of its columns, one after another, whose texts
// are numbers in one pool.

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "workers/artifact/readers/installers/compound_file.h"

namespace rea::artifact {

// A stream's name, unpacked from the two characters to a code point that it is stored in. A table's begins
// with "!".
std::string msi_stream_name(std::string_view stored);

class MsiTable {
 public:
  struct Column {
    std::string_view name;
    std::size_t width = 0;
    bool is_text = false;
    bool is_stream = false;  // which is kept under the names of the table and the row
  };

  MsiTable(std::vector<Column> columns, std::string cells, const std::vector<std::string>& texts);

  [[nodiscard]] std::size_t size() const { return row_count_; }
  // Empty for a null, or for a column that the table lacks.
  [[nodiscard]] std::string_view text(std::size_t row, std::string_view column) const;
  [[nodiscard]] std::int64_t number(std::size_t row, std::string_view column) const;

  // The names of the columns, then the rows in sorted order, with tabs between the cells.
  [[nodiscard]] std::string as_text() const;
  // Those rows, with only the named columns.
  [[nodiscard]] std::vector<std::string> lines(std::initializer_list<std::string_view> columns) const;

 private:
  [[nodiscard]] std::size_t index_of(std::string_view column) const;
  [[nodiscard]] std::vector<std::string> lines_of(const std::vector<std::size_t>& columns) const;
  [[nodiscard]] std::uint32_t cell(std::size_t row, std::size_t column) const;
  [[nodiscard]] std::string_view text_at(std::size_t row, std::size_t column) const;
  [[nodiscard]] std::int64_t number_at(std::size_t row, std::size_t column) const;

  std::vector<Column> columns_;
  std::vector<std::size_t> starts_;  // of the columns, for one row
  std::string cells_;
  const std::vector<std::string>& texts_;
  std::size_t row_count_ = 0;
};

class MsiDatabase {
 public:
  // Takes the streams that it explains, by their unpacked names.
  explicit MsiDatabase(std::map<std::string, CompoundStream>& streams);
  MsiDatabase(const MsiDatabase&) = delete;
  MsiDatabase& operator=(const MsiDatabase&) = delete;

  // Those that have rows.
  [[nodiscard]] const std::map<std::string_view, MsiTable>& tables() const { return tables_; }
  [[nodiscard]] const MsiTable& table(std::string_view name) const;

 private:
  void read_texts(std::string_view pool, std::string_view data);

  std::vector<std::string> texts_{""};
  std::size_t text_width_ = 2;
  std::map<std::string_view, MsiTable> tables_;
  MsiTable no_rows_{{}, {}, texts_};
};

}  // namespace rea::artifact
