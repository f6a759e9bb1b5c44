#include "workers/dotnet/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ipc/shared/words.h"
#include "workers/bytecode/text.h"
#include "workers/dotnet/method_body.h"

namespace rea::dotnet {
namespace {

using bytecode::Code;
using bytecode::Symbol;

constexpr std::uint32_t access_mask = 7;
constexpr std::uint32_t is_interface = 0x20;
constexpr std::uint32_t has_fixed_layout = 0x18;
constexpr std::uint32_t is_machine_code = 1;

// Fields and methods share these flags.
std::string member_modifiers(std::uint32_t flags) {
  static constexpr std::array<std::string_view, 8> access{
      "privatescope", "private", "famandassem", "assembly", "family", "famorassem", "public", "public"};
  return std::string(access[flags & access_mask]) + ((flags & 0x10) != 0 ? " static" : "");
}

class Assembly final : public bytecode::Module {
 public:
  explicit Assembly(std::string_view file)
      : Module(file), image_(*this), metadata_(*this, image_), speller_(*this, metadata_) {
    architecture = "cil";
    for (const Table table : {Table::type_def, Table::field})
      each_row(table, [&](Token row) { speller_.define(row); });
    each_row(Table::method, [&](Token row) { define_method(row); });
    declare_types();
    each_row(Table::class_layout,
             [&](Token row) { sizes_[metadata_.token(row, 2)] = metadata_.number(row, 1); });
    each_row(Table::module, [&](Token row) { metadata_.guid(row, 2); });  // it is new in each build
    for (std::size_t table = 0; table < table_count; ++table) {
      if (!Metadata::wording(static_cast<Table>(table)).empty())
        each_row(static_cast<Table>(table), [&](Token row) { declare_row(row); });
    }
    attempt([&] {
      const Token start = Token::of(le32(image_.cli_header(), 20));
      if (start.row == 0) return;
      declare("entry point " + speller_.spell(start).text);
      if (start.table == Table::method) entry = speller_.spell(start).symbol;
    });
  }

  void finish() override {
    for (const Table table :
         {Table::method_spec, Table::member_ref, Table::signature, Table::type_spec, Table::type_ref}) {
      each_row(table, [&](Token row) {
        if (!speller_.was_spelled(row)) declare("unused reference to " + speller_.spell(row).text);
      });
    }
    attempt([&] {
      metadata_.declare_unused_heaps();
      image_.declare_the_rest();
    });
  }

 private:
  void each_row(Table table, const std::function<void(Token)>& read) {
    for (const Token row : metadata_.rows(table)) attempt([&] { read(row); });
  }

  [[nodiscard]] bool is_public(Token type) const {
    constexpr unsigned deepest = 16;
    for (unsigned depth = 0; depth < deepest && type.row != 0; ++depth, type = metadata_.owner(type)) {
      const std::uint32_t access = metadata_.number(type, 0) & access_mask;
      if (access != 2 && access != 4 && access != 7) return access == 1;  // those three are of nested types
    }
    return false;
  }

  // One without a body stays at its row.
  void define_method(Token row) {
    const std::uint32_t number = speller_.define(row);
    Symbol& symbol = symbols[number];
    if ((metadata_.number(row, 2) & access_mask) >= 4 && is_public(metadata_.owner(row)))
      exports.emplace_back(symbol.name + symbol.parameters, number);
    if (metadata_.number(row, 0) == 0 || (metadata_.number(row, 1) & is_machine_code) != 0) return;
    const std::string_view instructions = instructions_at(image_, metadata_.number(row, 0));
    symbol.offset = offset_of(instructions);
    symbol.size = static_cast<std::uint32_t>(instructions.size());
  }

  void declare_defined(Token row, std::string text) {
    const Symbol& symbol = symbols[speller_.spell(row).symbol.value_or(0)];
    declare(std::move(text), symbol.key, symbol.stem);
  }

  // The order of members matters where it settles a layout in memory, or the slots of a COM interface.
  void declare_types() {
    std::map<Token, std::string> interfaces;
    std::map<Token, std::string> orders;
    each_row(Table::interface, [&](Token row) {
      std::ignore = metadata_.bytes_of(metadata_.token(row, 0));
      std::string& list = interfaces[metadata_.token(row, 0)];
      list += (list.empty() ? " implements " : ", ") + speller_.spell(metadata_.token(row, 1)).text;
    });
    for (const Table table : {Table::field, Table::method}) {
      each_row(table, [&](Token row) {
        const Token type = metadata_.owner(row);
        const Speller::Spelled& member = speller_.spell(row);
        const bool is_field = table == Table::field;
        const std::uint32_t flags = metadata_.number(row, is_field ? 0 : 2);
        if (is_field)
          declare_defined(
              row, fmt::format("field {} {}, flags {:#x}", member_modifiers(flags), member.text, flags));
        if ((metadata_.number(type, 0) & (is_field ? has_fixed_layout : is_interface)) == 0) return;
        std::string& order = orders[type];
        order += (order.empty() ? ", in the order " : " ") +
                 bytecode::mention(symbols[member.symbol.value_or(0)].key,
                                   bytecode::name(metadata_.string(row, is_field ? 1 : 3)));
      });
    }
    each_row(Table::type_def, [&](Token row) {
      const Token base = metadata_.token(row, 3);
      const std::uint32_t flags = metadata_.number(row, 0);
      const Token outer = metadata_.owner(row);
      declare_defined(
          row,
          fmt::format("{} {}{}{}{}, flags {:#x}{}", (flags & is_interface) != 0 ? "interface" : "class",
                      speller_.spell(row).text, outer.row != 0 ? " in " + speller_.spell(outer).text : "",
                      base.row != 0 ? " extends " + speller_.spell(base).text : "", interfaces[row], flags,
                      orders[row]));
    });
  }

  // The method that a row says something about, by way of a parameter or a type parameter if need be.
  [[nodiscard]] std::optional<Token> method_of(Token row) const {
    for (int step = 0; step < 4 && row.row != 0; ++step) {
      if (row.table == Table::method) return row;
      const std::vector<Column>& columns = metadata_.columns(row.table);
      const auto subject = std::ranges::find(columns, Column::Kind::token, &Column::kind);
      if (row.table == Table::parameter) {
        row = metadata_.owner(row);
      } else if (subject != columns.end() && (step == 0 || row.table == Table::type_parameter)) {
        row = metadata_.token(row, subject - columns.begin());
      }
    }
    return std::nullopt;
  }

  // A field's first value is as long as its type.
  std::string_view data_of(Token row) {
    static constexpr std::array<std::uint8_t, 14> primitive_sizes{0, 0, 1, 2, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
    bytecode::ByteReader type(metadata_.blob(metadata_.token(row, 1), 2), 1);
    const std::uint8_t element = type.u8();
    std::uint32_t size = element < primitive_sizes.size() ? primitive_sizes[element] : 0;
    if (const std::uint32_t coded = element == 0x11 ? read_compressed(type) : 1; (coded & 3) == 0)
      size = sizes_[{Table::type_def, coded >> 2}];
    if (size == 0) throw Damage("a field has data of unknown size");
    return image_.claim(metadata_.number(row, 0), size);
  }

  std::string resource_of(Token row) {
    const std::uint32_t offset = metadata_.number(row, 0);
    const Token place = metadata_.token(row, 3);
    if (place.row != 0) return fmt::format("at {} in {}", offset, speller_.spell(place).text);
    const std::string_view all = image_.directory(image_.cli_header(), 24);
    return bytecode::opaque(image_.claim(field(all, offset, 4 + std::uint64_t{le32(all, offset)})).substr(4));
  }

  // An attribute's first argument is most often its one string: a route, a title, the name of a setting.
  void add_attribute_string(Token row) {
    const Token constructor = metadata_.token(row, 1);
    const std::string_view signature =
        metadata_.blob(constructor, constructor.table == Table::method ? 4 : 2);
    const std::string_view value = metadata_.blob(row, 2);
    if (!has_at(signature, 2, "\x01\x0e") || value.size() < 4 || value[2] == '\xff') return;
    bytecode::ByteReader in(value, 2);
    const std::string_view text = in.take(read_compressed(in));
    string_at(offset_of(text), text);
  }

  void declare_row(Token row) {
    if (const std::optional<Token> method = method_of(row)) {
      std::ignore = metadata_.bytes_of(*method);
      details_[*method].push_back(row);
    } else if (row.table == Table::field_data) {
      declare(speller_.describe(row) + ": " + bytecode::opaque(data_of(row)));
    } else {
      declare(speller_.describe(row) + (row.table == Table::resource ? ": " + resource_of(row) : ""));
    }
    if (row.table == Table::attribute) add_attribute_string(row);
  }

  // A method that is a function of a native library counts as calling it.
  void add_native_call(Token row, Code& code) {
    const std::string name(metadata_.string(row, 2));
    const std::string library(metadata_.string(metadata_.token(row, 3), 0));
    const std::uint32_t function = refer_to({.kind = Symbol::Kind::imported_procedure,
                                             .name = name,
                                             .key = library + '!' + name,
                                             .library = library});
    code.uses.push_back({0, bytecode::ReferenceKind::call, function});
    code.signature +=
        fmt::format(" pinvokeimpl({} as {})", bytecode::literal(library), bytecode::literal(name));
  }

  void decode(const Symbol& procedure, Code& code) override {
    const Token row{Table::method, procedure.origin};
    const std::uint32_t flags = metadata_.number(row, 2);
    const std::string_view kind = (flags & 0x400) != 0 ? " abstract" : (flags & 0x40) != 0 ? " virtual" : "";
    code.signature = fmt::format("{}{} {}", member_modifiers(flags), kind, speller_.spell(row).text);
    code.notes.push_back(
        fmt::format("flags {:#x}, implementation flags {:#x}", flags, metadata_.number(row, 1)));
    for (const Token detail : details_[row]) {
      code.notes.push_back(speller_.describe(detail));
      if (detail.table == Table::native_import) add_native_call(detail, code);
    }
    const std::uint32_t address = metadata_.number(row, 0);
    if (address == 0) return;
    if ((metadata_.number(row, 1) & is_machine_code) != 0) throw Damage("the code is native");
    read_body(address, *this, image_, metadata_, speller_, code);
  }

  Image image_;
  Metadata metadata_;
  Speller speller_;
  std::map<Token, std::uint32_t> sizes_;         // of types
  std::map<Token, std::vector<Token>> details_;  // the rows that are about each method
};

}  // namespace

std::unique_ptr<bytecode::Module> read_module(std::string_view /*path*/, std::string_view bytes) {
  return std::make_unique<Assembly>(bytes);
}

}  // namespace rea::dotnet
