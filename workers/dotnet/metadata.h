#pragma once

// The tables and heaps of ECMA-335, partition II.

#include <array>
#include <cstdint>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "workers/dotnet/image.h"

namespace rea::dotnet {

enum class Table : std::uint8_t {
  module = 0,
  type_ref = 1,
  type_def = 2,
  field = 4,
  method = 6,
  parameter = 8,
  interface = 9,
  member_ref = 10,
  constant = 11,
  attribute = 12,
  class_layout = 15,
  signature = 17,
  event_map = 18,
  event = 20,
  property_map = 21,
  property = 23,
  module_ref = 26,
  type_spec = 27,
  native_import = 28,
  field_data = 29,
  assembly = 32,
  assembly_ref = 35,
  resource = 40,
  nested_class = 41,
  type_parameter = 42,
  method_spec = 43,
  user_string = 0x70,
};
inline constexpr std::size_t table_count = 45;

// A row of a table, from 1. Row 0 stands for none.
struct Token {
  Table table = Table::module;
  std::uint32_t row = 0;

  static Token of(std::uint32_t value) { return {static_cast<Table>(value >> 24), value & 0xffffff}; }
  auto operator<=>(const Token&) const = default;
};

struct Column {
  enum class Kind : char {
    number = '2',
    wide_number = '4',
    flags = 'x',
    wide_flags = 'X',
    string = 's',
    guid = 'g',
    blob = 'b',
    key = 'k',  // a blob with no text in it
    signature = 'y',
    token = '@',
  };

  Kind kind = Kind::number;
  std::vector<std::uint8_t> tables;  // that a token may be of
  bool is_sort_key = false;
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

class Metadata {
 public:
  // Throws Damage if the tables cannot be found.
  Metadata(bytecode::Module& module, Image& image);

  // How a row is declared, with $N for column N. Empty if other rows or the code speak for it.
  static std::string_view wording(Table table);
  [[nodiscard]] const std::vector<Column>& columns(Table table) const { return layout(table).columns; }
  [[nodiscard]] std::uint32_t count(Table table) const { return layout(table).count; }
  [[nodiscard]] auto rows(Table table) const {
    return std::views::iota(1U, count(table) + 1) |
           std::views::transform([table](std::uint32_t row) { return Token{table, row}; });
  }

  // These throw Damage for what is not there, and claim what they take from a heap.
  [[nodiscard]] std::string_view bytes_of(Token row) const;
  [[nodiscard]] std::uint32_t number(Token row, std::size_t column) const;
  [[nodiscard]] Token token(Token row, std::size_t column) const;
  std::string_view string(Token row, std::size_t column);
  std::string_view guid(Token row, std::size_t column);
  std::string_view blob(Token row, std::size_t column) { return take_sized(blobs_, number(row, column)); }
  std::string_view user_string(std::uint32_t offset) { return take_sized(user_strings_, offset); }

  // The type of a member, the method of a parameter, or the type around a nested one.
  [[nodiscard]] Token owner(Token row) const;

  void declare_unused_heaps();

 private:
  struct Layout {
    std::vector<Column> columns;
    std::uint32_t count = 0;
    std::uint32_t row_size = 0;
    std::string_view bytes;
    std::vector<Token> owners;  // by row
  };

  [[nodiscard]] const Layout& layout(Table table) const;
  std::string_view read_streams(std::string_view root);
  void read_tables(std::string_view stream);
  void lay_out(Layout& table, std::string_view schema, std::uint8_t wide_heaps) const;
  void check_order(Table table) const;
  void find_owners(Table lists, std::size_t column);
  void set_owner(Token row, Token owner);
  std::string_view take_sized(std::string_view heap, std::uint32_t offset);

  bytecode::Module& module_;
  Image& image_;
  std::string_view strings_;
  std::string_view user_strings_;
  std::string_view blobs_;
  std::string_view guids_;
  std::array<Layout, table_count> tables_;
};

// One, two or four bytes.
std::uint32_t read_compressed(bytecode::ByteReader& in);
// A lone surrogate keeps its value.
std::string from_utf16(std::string_view bytes);

}  // namespace rea::dotnet
