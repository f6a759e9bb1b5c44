// LLVM's reader ends the process on a malformed number, so it is not used here.

#include "workers/wasm/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ipc/shared/words.h"
#include "workers/bytecode/magic.h"
#include "workers/bytecode/text.h"
#include "workers/wasm/instructions.h"

namespace rea::wasm {
namespace {

using bytecode::Symbol;

enum class Section : std::uint8_t {
  custom,
  type,
  import,
  function,
  table,
  memory,
  global,
  exports,
  start,
  element,
  code,
  data,
  data_count,
  tag
};
constexpr std::array<std::string_view, 14> section_names{
    "custom", "type",  "import",  "function", "table", "memory",     "global",
    "export", "start", "element", "code",     "data",  "data count", "tag"};

// As imports and exports number them.
enum class External : std::uint8_t { function, table, memory, global, tag };
constexpr std::array<std::string_view, 5> external_names{"function", "table", "memory", "global", "tag"};

External read_external(ByteReader& in) {
  const std::uint8_t kind = in.u8();
  if (kind >= external_names.size()) throw Damage("an import or an export is of no known kind");
  return static_cast<External>(kind);
}

std::string read_limits(ByteReader& in) {
  const std::uint8_t flags = in.u8();
  if (flags > 7) throw Damage("the limits of a memory or a table are of no known kind");
  std::string text = fmt::format("of {}", read_unsigned(in, 64));
  if ((flags & 1) != 0) text += fmt::format(" to {}", read_unsigned(in, 64));
  return text + ((flags & 2) != 0 ? ", shared" : "") + ((flags & 4) != 0 ? ", 64-bit" : "");
}

// rustc ends each name with a hash, which changes with the compiler and the crate's version.
std::string_view without_rust_hash(std::string_view name) {
  constexpr std::size_t size = 19;
  const bool has_hash = name.size() > size && has_at(name, name.size() - size, "::h") &&
                        name.find_first_not_of("0123456789abcdef", name.size() - 16) == name.npos;
  return has_hash ? name.substr(0, name.size() - size) : name;
}

class BinaryModule final : public bytecode::Module {
 public:
  explicit BinaryModule(std::string_view file) : Module(file), spaces_(*this) {
    if (!bytecode::is_wasm(file))
      throw Damage(has_at(file, 1, "asm") ? "it is a component, or of another version than 1"
                                          : "it has no magic number");
    architecture = "wasm";
    attempt([&] { find_sections(); });
    if (sections_.empty() && !damage.empty()) throw Damage(damage);
    if (names_) attempt([&] { read_names(ByteReader(*names_)); });
    read(Section::type, [&](ByteReader& in) { spaces_.types.read_section(in, *this); });
    read_each(Section::import, [&](ByteReader& in) { read_import(in); });
    read_each(Section::function, [&](ByteReader& in) { function_types_.push_back(read_unsigned(in)); });
    read_each(Section::exports, [&](ByteReader& in) { read_export(in); });
    read_each(Section::code, [&](ByteReader& in) { read_function(in); });
    if (bodies_ != function_types_.size()) note_damage("some of its functions have no code");
    if (!function_names_.empty() && function_names_.rbegin()->first >= spaces_.functions.size())
      note_damage("it names a function that it lacks");
    declare_exports();
    read_each(Section::table, [&](ByteReader& in) { read_table(in); });
    read_each(Section::memory, [&](ByteReader& in) { declare(read_described(in, External::memory)); });
    read_each(Section::tag, [&](ByteReader& in) { declare(read_described(in, External::tag)); });
    read_each(Section::global, [&](ByteReader& in) {
      const std::string global = read_described(in, External::global);
      declare(global + " = " + read_constant(in));
    });
    read(Section::start, [&](ByteReader& in) {
      const Function& start = spaces_.function(read_unsigned(in));
      entry = start.symbol;
      declare("start " + start.spelled);
    });
    read_each(Section::element, [&](ByteReader& in) { read_elements(in); });
    read(Section::data_count, [&](ByteReader& in) { declare(counted(read_unsigned(in), "data segment")); });
    read_each(Section::data, [&](ByteReader& in) { read_data(in); });
  }

 private:
  struct Export {
    std::string_view name;
    External kind = External::function;
    std::uint64_t index = 0;
  };

  void find_sections() {
    std::vector<std::string> order;
    for (ByteReader in(bytes, 8); !in.is_at_end();) {
      const std::uint8_t id = in.u8();
      const std::uint64_t size = read_unsigned(in);
      const std::string_view content = in.take(std::min<std::uint64_t>(size, bytes.size() - in.position()));
      if (content.size() < size) note_damage("it is truncated");
      if (id == 0) {
        read_custom(content);
      } else if (id >= section_names.size() || !sections_.emplace(static_cast<Section>(id), content).second) {
        declare(fmt::format("section {}: {}", id, bytecode::opaque(content)));
        note_damage(fmt::format("section {} is not known, or is there twice", id));
      } else {
        order.emplace_back(section_names[id]);
      }
    }
    declare("sections " + join(order));
  }

  void read_custom(std::string_view content) {
    ByteReader in(content);
    const std::string_view name = read_sized(in);
    content.remove_prefix(in.position());
    const bool gives_names = name == "name" && !names_;
    if (gives_names) names_ = content;
    const std::size_t count = ++custom_counts_[name];
    declare(fmt::format("custom section {}{}{}", bytecode::literal(name),
                        count > 1 ? fmt::format(" #{}", count) : "",
                        gives_names ? "" : ": " + bytecode::opaque(content)));
  }

  // The names of functions are compared as their keys.
  void read_names(ByteReader in) {
    constexpr std::uint8_t of_functions = 1;
    constexpr std::uint8_t of_globals = 7;
    while (!in.is_at_end()) {
      const std::uint8_t id = in.u8();
      const std::string_view content = read_sized(in);
      if (id != of_functions) declare(fmt::format("names of kind {}: {}", id, bytecode::opaque(content)));
      if (id != of_functions && id != of_globals) continue;
      ByteReader map(content);
      for (std::uint64_t left = read_unsigned(map); left > 0; --left) {
        const std::uint64_t index = read_unsigned(map);
        if (!(id == of_functions ? function_names_ : spaces_.global_names)
                 .emplace(index, read_sized(map))
                 .second)
          throw Damage("it names one thing twice");
      }
      if (!map.is_at_end()) throw Damage("bytes follow its names");
    }
  }

  void read(Section section, const std::function<void(ByteReader&)>& read_content) {
    const auto found = sections_.find(section);
    if (found == sections_.end()) return;
    const std::string_view name = section_names[static_cast<std::size_t>(section)];
    ByteReader in(found->second);
    try {
      read_content(in);
      if (!in.is_at_end()) throw Damage("bytes follow the last entry");
    } catch (const Damage& fault) {
      note_damage(fmt::format("in the {} section, {}", name, fault.what()));
    }
  }

  void read_each(Section section, const std::function<void(ByteReader&)>& read_entry) {
    read(section, [&](ByteReader& in) {
      for (std::uint64_t left = read_unsigned(in); left > 0; --left) read_entry(in);
    });
  }

  // Instructions go by the numbers of these, so the number is part of each.
  std::string read_described(ByteReader& in, External kind) {
    const auto space = static_cast<std::size_t>(kind);
    std::string text = fmt::format("{} {} ", external_names[space], counts_[space]++);
    if (kind == External::global) return text + spaces_.types.read_variable(in);
    if (kind == External::table) text += spaces_.types.read_value(in) + ' ';
    if (kind != External::tag) return text + read_limits(in);
    if (in.u8() != 0) throw Damage("a tag is no exception");
    return text + spaces_.types.at(read_unsigned(in));
  }

  std::string read_constant(ByteReader& in, std::optional<std::uint64_t>* value = nullptr) {
    bytecode::Code code;
    const std::optional<std::uint64_t> number = read_expression(in, spaces_, code);
    if (value != nullptr && code.instructions.size() == 2) *value = number;
    std::vector<std::string> texts;
    for (bytecode::Code::Instruction& each : code.instructions) texts.push_back(std::move(each.text));
    texts.pop_back();
    return "(" + join(texts, "; ") + ")";
  }

  void read_import(ByteReader& in) {
    const std::string library(read_sized(in));
    const std::string_view field = read_sized(in);
    const std::string source = bytecode::literal(library) + ' ' + bytecode::literal(field);
    const External kind = read_external(in);
    libraries.push_back(library);
    if (kind == External::global)
      spaces_.global_names.try_emplace(counts_[static_cast<std::size_t>(kind)], field);
    if (kind != External::function) return declare("import " + source + " as " + read_described(in, kind));
    const std::string spelled = source + ' ' + spaces_.types.at(read_unsigned(in));
    const auto name = function_names_.find(spaces_.functions.size());
    declare("import " + spelled +
            (name != function_names_.end() && name->second != field ? " as " + bytecode::literal(name->second)
                                                                    : ""));
    const std::string dotted = library + '.' + std::string(field);
    const std::uint32_t symbol = refer_to(
        {.kind = Symbol::Kind::imported_procedure, .name = dotted, .key = dotted, .library = library});
    // A mention of what is no unit helps to match its callers, but would lose a digest.
    spaces_.functions.push_back(
        {symbol, spelled == bytecode::plain(spelled) ? bytecode::mention(spelled, spelled) : spelled});
  }

  void read_export(ByteReader& in) {
    const Export& each = exported_.emplace_back(Export{read_sized(in), read_external(in), read_unsigned(in)});
    if (each.kind == External::function) export_names_.try_emplace(each.index, each.name);
  }

  void declare_exports() {
    for (const Export& each : exported_) {
      attempt([&] {
        const bool is_function = each.kind == External::function;
        declare(fmt::format("export {} = {} {}", bytecode::literal(each.name),
                            external_names[static_cast<std::size_t>(each.kind)],
                            is_function ? spaces_.function(each.index).spelled : std::to_string(each.index)));
        if (is_function) exports.emplace_back(each.name, spaces_.function(each.index).symbol);
      });
    }
  }

  void read_function(ByteReader& in) {
    const std::string_view body = read_sized(in);
    if (bodies_ == function_types_.size()) throw Damage("a function has no type");
    const std::uint64_t index = spaces_.functions.size();
    Symbol symbol{.kind = Symbol::Kind::procedure,
                  .offset = offset_of(body),
                  .size = static_cast<std::uint32_t>(body.size()),
                  .origin = static_cast<std::uint32_t>(index)};
    const auto& names = function_names_.contains(index) ? function_names_ : export_names_;
    if (const auto name = names.find(index); name != names.end()) {
      symbol.name = without_rust_hash(name->second);
      symbol.key = bytecode::plain(bytecode::name(name->second));
      if (symbol.name != name->second) symbol.stem = symbol.name;
    } else {
      symbol.stem = "func";
      symbol.key = symbol.name = symbol.stem + std::to_string(index);
    }
    const std::uint32_t number = define(std::move(symbol));
    spaces_.functions.push_back({number, bytecode::mention(symbols[number].key, symbols[number].key)});
    ++bodies_;
  }

  void read_table(ByteReader& in) {
    const bool has_first_value = ByteReader(in).u8() == 0x40;
    if (has_first_value && in.le16() != 0x40) throw Damage("a table is of no known kind");
    const std::string table = read_described(in, External::table);
    declare(has_first_value ? table + " = " + read_constant(in) : table);
  }

  void read_elements(ByteReader& in) {
    const std::uint64_t flags = read_unsigned(in);
    if (flags > 7) throw Damage("a segment is of no known kind");
    const bool has_expressions = (flags & 4) != 0;
    const std::string key = fmt::format("elements {}", element_segments_++);
    std::string text = key;
    if ((flags & 1) != 0) {
      text += (flags & 2) != 0 ? " declared" : " passive";
    } else {
      text += fmt::format(" in table {}", (flags & 2) != 0 ? read_unsigned(in) : 0);
      text += " at " + read_constant(in);
    }
    if ((flags & 3) != 0)
      text += " of " + (has_expressions ? spaces_.types.read_value(in) : std::to_string(in.u8()));
    if (has_expressions) text += " as expressions";
    std::vector<std::string> elements;
    for (std::uint64_t left = read_unsigned(in); left > 0; --left) {
      elements.push_back(has_expressions ? read_constant(in) : spaces_.function(read_unsigned(in)).spelled);
      spend(sizeof(engine::Unit::Entry) + elements.back().size());
    }
    declare(std::move(text), key);
    declarations.back().entries = std::move(elements);
  }

  void read_data(ByteReader& in) {
    const std::uint64_t flags = read_unsigned(in);
    if (flags > 2) throw Damage("a segment is of no known kind");
    std::string text = fmt::format("data {}", data_segments_++);
    std::optional<std::uint64_t> address;
    if (flags == 2) text += fmt::format(" in memory {}", read_unsigned(in));
    text += flags == 1 ? " passive" : " at " + read_constant(in, &address);
    const std::string_view content = read_sized(in);
    declare(text + ": " + bytecode::opaque(content));
    spaces_.memory.add_segment(content, address);
  }

  void decode(const Symbol& procedure, bytecode::Code& code) override {
    const std::size_t imported = spaces_.functions.size() - bodies_;
    code.signature = spaces_.functions[procedure.origin].spelled + ' ';
    code.signature += spaces_.types.at(function_types_[procedure.origin - imported]);
    spend(code.signature.size());
    ByteReader in(bytes.substr(procedure.offset.value_or(0), procedure.size));
    for (std::uint64_t groups = read_unsigned(in); groups > 0; --groups) {
      const std::uint64_t count = read_unsigned(in);
      spend(code.locals.emplace_back(fmt::format("{} of {}", count, spaces_.types.read_value(in))).size());
    }
    read_expression(in, spaces_, code);
    if (!in.is_at_end()) throw Damage("bytes follow its last instruction");
  }

  Spaces spaces_;
  std::map<Section, std::string_view> sections_;
  std::map<std::string_view, std::size_t> custom_counts_;
  std::optional<std::string_view> names_;
  std::map<std::uint64_t, std::string_view> function_names_;
  std::map<std::uint64_t, std::string_view> export_names_;
  std::vector<std::uint64_t> function_types_;  // of those that are not imported
  std::vector<Export> exported_;
  std::array<std::uint64_t, external_names.size()> counts_{};
  std::size_t bodies_ = 0;
  std::size_t element_segments_ = 0;
  std::size_t data_segments_ = 0;
};

}  // namespace

std::unique_ptr<bytecode::Module> read_module(std::string_view /*path*/, std::string_view bytes) {
  return std::make_unique<BinaryModule>(bytes);
}

}  // namespace rea::wasm
