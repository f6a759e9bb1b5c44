#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workers/native/binary_summary.h"

namespace rea::native {

enum class Format : std::uint8_t { elf, macho, pe };
enum class Machine : std::uint8_t { other, x86, x86_64, arm, arm64 };

struct Section {
  enum class Role : std::uint8_t {
    data,
    code,
    stubs,     // PLT entries and their like
    slots,     // pointers that the loader fills: the GOT
    metadata,  // for the loader, the unwinder or a debugger
    externs,   // made up, for the variables that an object file imports: each is a symbol here
  };

  std::string name;
  Address address = 0;
  std::uint64_t size = 0;  // in memory
  std::uint64_t file_offset = 0;
  std::string_view bytes;  // as much of it as the file holds
  analysis::Permissions permissions;
  Role role = Role::data;
  bool is_loaded = true;
  bool is_made_by_linker = false;  // as its type says: symbols, relocations, notes and the like

  [[nodiscard]] Address end() const { return address + size; }
  [[nodiscard]] bool holds_code() const { return role == Role::code || role == Role::stubs; }
  // Whether a plain number that falls within it is likely meant as an address. Linux keeps its per-CPU
  // variables at zero, among all the small numbers.
  [[nodiscard]] bool has_telling_addresses() const {
    return role != Role::metadata && (address != 0 || name != ".data..percpu");
  }
  [[nodiscard]] bool holds_variables() const {
    return permissions.write && role != Role::slots && !name.starts_with(".data.rel.ro") &&
           !name.ends_with(",__const");
  }
};

struct Symbol {
  Address address = 0;
  std::uint64_t size = 0;
  std::string_view name;
  bool is_exported = false;
  bool is_superseded = false;  // a version that is kept for programs linked earlier
};

// Where the file itself says that a function is. On 32-bit Arm an odd start means Thumb.
struct FunctionHint {
  Address start = 0;
  Address end = 0;  // 0 if it does not say
};

// A function as the table in a Go program describes it.
struct GoFunction {
  Address start = 0;
  std::string_view name;
  std::string_view file;
  std::uint32_t line = 0;
  // In the caller's frame: the arguments and results that are passed there, then room to spill the
  // arguments that are passed in registers. Results in registers do not count.
  std::optional<std::uint32_t> argument_bytes;
  bool uses_registers = false;  // Go's ABIInternal; else everything is on the stack
  bool is_assembly = false;     // so it may keep to either convention, or to one of its own
};

struct GoTable {
  std::vector<GoFunction> functions;  // by start; none unless this is a Go program
  Address start = 0;
  Address end = 0;
  Address module = 0;  // the runtime's record of where the linker put things; 0 if it was not found
  Address module_end = 0;
};

// A word that holds an address once the program is loaded.
struct Pointer {
  static constexpr std::uint32_t no_import = ~std::uint32_t{0};

  Address at = 0;
  Address target = 0;
  std::uint32_t import = no_import;  // if set, there is no target in this program

  [[nodiscard]] bool is_import() const { return import != no_import; }
};

struct FileRange {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  [[nodiscard]] bool overlaps(const FileRange& other) const {
    return size > 0 && other.size > 0 && (offset - other.offset < other.size || other.offset - offset < size);
  }
};

// Bytes that the headers alone show to be beyond the disassembler.
struct OpaqueRange : FileRange {
  analysis::UnreadPart::Kind kind;
};

// One program as its file describes it, whatever the format. Views point into the mapped file.
struct Image {
  std::string_view file;
  Format format = Format::elf;
  Machine machine = Machine::other;
  bool is_big_endian = false;
  bool has_fixed_addresses = false;  // so a plain number in code or data may be an address
  bool has_section_table = true;
  bool is_object = false;    // a relocatable file, whose addresses are made up
  bool is_unlinked = false;  // an object whose references could not be resolved
  unsigned word_size = 8;
  Address base = 0;
  Address entry = 0;
  Address offset_table = 0;  // what 32-bit x86 stubs expect in ebx

  std::vector<analysis::Segment> segments;
  std::vector<Section> sections;  // the loaded ones come first, by address
  std::size_t loaded_section_count = 0;
  std::vector<Symbol> symbols;
  std::vector<FunctionHint> function_hints;
  std::vector<Pointer> pointers;        // by `at`
  std::deque<std::string> built_names;  // for symbols whose names are not in the file as such
  std::string linked_copy;              // of an object, with its relocations applied; `file` is its start
  GoTable go;

  std::vector<FileRange> tables;      // what the format itself keeps outside the sections, such as headers
  std::vector<FileRange> executable;  // what the loader maps as code, whatever the sections say
  std::vector<OpaqueRange> opaque;

  // What needs no disassembly. Pointer::import counts its imports.
  BinarySummary outline;

  [[nodiscard]] const Section* section_at(Address address) const;
  // Past its first byte. Code names only the ends of such a table, as by _DYNAMIC, and without PIC the rest
  // lies among round numbers, just above 4 MiB.
  [[nodiscard]] bool is_inside_linker_table(Address address) const;
  [[nodiscard]] const Section* section_named(std::string_view name) const;
  [[nodiscard]] bool is_code(Address address) const;
  [[nodiscard]] const Pointer* pointer_at(Address address) const;
  // Where the pointer at `place` leads within the program; 0 if there is no such pointer.
  [[nodiscard]] Address follow(Address place) const;
  [[nodiscard]] const GoFunction* go_function_at(Address start) const;

  // From `address` to the end of its section; empty if the file holds nothing there.
  [[nodiscard]] std::string_view bytes_from(Address address) const;
  [[nodiscard]] std::optional<std::uint64_t> read(Address address, unsigned width) const;

  // On 32-bit Arm, `address` without the bit that selects Thumb.
  [[nodiscard]] Address code_address(Address address) const {
    return machine == Machine::arm ? address & ~Address{1} : address;
  }

  // For loaders. Call order_sections() before any lookup by address.
  void order_sections();
  void order_pointers();
  void add_symbol(Address address, std::string name);
  void add_limitation(std::string sentence);
  // Says that the whole file is opaque, and why.
  void give_up_on_file(analysis::UnreadPart::Kind kind, std::string sentence);
};

// The part of `bytes` that exists, however wild the offset and size.
std::string_view clamp(std::string_view bytes, std::uint64_t offset, std::uint64_t size = ~std::uint64_t{0});

// The NUL-terminated text at `offset`, or as much of it as exists.
std::string_view c_string(std::string_view bytes, std::uint64_t offset = 0);

// An unsigned number of 1 to 8 bytes.
std::optional<std::uint64_t> read_number(std::string_view bytes, std::uint64_t offset, unsigned width,
                                         bool is_big_endian = false);

std::int64_t sign_extend(std::uint64_t value, unsigned bits);

}  // namespace rea::native
