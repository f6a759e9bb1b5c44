#pragma once

// What class files and DEX files have in common. Every text is modified UTF-8 (see names.h), and lives as
// long as its ClassSource and the file's bytes. A class is named as in "java/lang/String", an array as in
// "[I".

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace rea::jvm {

namespace access {
inline constexpr std::uint32_t is_public = 0x1;
inline constexpr std::uint32_t is_private = 0x2;
inline constexpr std::uint32_t is_protected = 0x4;
inline constexpr std::uint32_t is_static = 0x8;
inline constexpr std::uint32_t is_bridge = 0x40;  // of a method
inline constexpr std::uint32_t is_native = 0x100;
inline constexpr std::uint32_t is_interface = 0x200;
inline constexpr std::uint32_t is_abstract = 0x400;
inline constexpr std::uint32_t is_synthetic = 0x1000;
}  // namespace access

struct MemberRef {
  std::string_view owner;
  std::string_view name;
  std::string_view descriptor;  // "I", or "(ILjava/lang/String;)V"

  bool operator==(const MemberRef&) const = default;
};

// As a class file numbers them.
enum class HandleKind : std::uint8_t {
  none,
  get_field,
  get_static,
  put_field,
  put_static,
  invoke_virtual,
  invoke_static,
  invoke_special,
  new_invoke_special,
  invoke_interface,
};

struct Constant {
  enum class Kind : std::uint8_t {
    none,
    int32,  // this and the next three are in `bits`
    int64,
    float32,
    float64,
    name,    // in `text`: a bare Utf8 entry, or a module or package
    string,  // this and the next two are in `text`
    type,
    method_type,
    field,  // this and the rest are in `member`
    method,
    interface_method,
    method_handle,
    call_site,  // this and the next have no owner, but a bootstrap
    dynamic,
  };

  Kind kind = Kind::none;
  HandleKind handle = HandleKind::none;
  std::uint32_t id = 0;         // distinct in its file, and below ClassSource::constant_count
  std::uint32_t bootstrap = 0;  // in ClassSource::bootstraps
  std::uint64_t bits = 0;
  std::string_view text;
  MemberRef member;
};

struct Bootstrap {
  const Constant* method = nullptr;  // a handle
  std::vector<const Constant*> arguments;
};

// Offsets in code are in bytes from the method's first instruction, in DEX too.
struct Case {
  std::int32_t value = 0;
  std::uint32_t target = 0;
};

enum class Flow : std::uint8_t {
  next,
  branch,    // to `target`, or on; jsr too
  jump,      // to `target`
  dispatch,  // to one of `cases`, or else to `target`
  stop,      // returns or throws; ret too
  data,      // a table among DEX code, which is not run
};

// What an instruction does with its constant.
enum class Use : std::uint8_t { load, read, write, call, virtual_call };

struct Instruction {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
  std::uint8_t opcode = 0;  // under `wide`, that of the widened instruction
  Flow flow = Flow::next;
  Use use = Use::load;
  bool has_literal = false;
  bool is_range = false;  // the registers are `register_count` from the first on
  // DEX registers in the order in which they are written, or a class file's local, even that of `iload_1`.
  std::uint16_t register_count = 0;
  std::array<std::uint16_t, 5> registers{};
  std::uint32_t target = 0;  // always the start of an instruction, like those of `cases`
  std::uint32_t table = 0;   // where a DEX has its cases or elements
  // Sign-extended and, for const/high16, shifted. Also iinc's step, newarray's type, multianewarray's
  // dimensions, invokeinterface's count, and the size of each of fill-array-data's elements.
  std::int64_t literal = 0;
  const Constant* constant = nullptr;
  const Constant* prototype = nullptr;  // of invoke-polymorphic
  std::string_view elements;            // of fill-array-data, little-endian; of a table, all its bytes
  std::vector<Case> cases;

  [[nodiscard]] std::uint32_t register_at(unsigned index) const {
    return is_range ? registers[0] + index : registers[index];
  }
};

struct Handler {
  std::uint32_t start = 0;
  std::uint32_t end = 0;
  std::uint32_t target = 0;
  std::string_view type;  // empty for any
};

// From debug information, which nothing verifies.
struct Local {
  std::uint32_t start = 0;
  std::uint32_t end = 0;
  std::uint32_t slot = 0;  // or register
  std::string_view name;
  std::string_view descriptor;
  std::string_view signature;  // with type arguments; may be empty
};

struct Code {
  std::uint16_t slots = 0;            // locals, or registers
  std::uint16_t stack = 0;            // its greatest depth; in DEX, the most registers that a call passes
  std::uint16_t parameter_slots = 0;  // in DEX, where they are the last registers
  std::vector<Instruction> instructions;
  std::vector<Handler> handlers;  // the first that fits is taken
  std::vector<Local> locals;

  // The one that starts there, or null.
  [[nodiscard]] const Instruction* at(std::uint32_t offset) const;
};

struct Member {
  std::string_view name;
  std::string_view descriptor;
  std::uint32_t access = 0;
  std::uint32_t offset = 0;  // of its record in the file
  // Where a class file has its attributes, and a DEX its annotations (0 for none).
  std::uint32_t details = 0;
};

struct Field : Member {
  std::uint32_t value = 0;  // where a DEX has its first value, or 0
};

struct Method : Member {
  std::uint32_t code_offset = 0;  // of its first instruction in the file; 0 if it has none
  std::uint32_t code_size = 0;
  std::uint32_t parameter_annotations = 0;  // in a DEX
};

struct Class {
  std::string_view name;
  std::string_view super;  // empty for Object and modules
  std::vector<std::string_view> interfaces;
  std::uint32_t access = 0;
  std::uint32_t offset = 0;
  std::uint32_t details = 0;
  std::vector<Field> fields;
  std::vector<Method> methods;
};

class Sink;

enum class Machine : std::uint8_t { jvm, dalvik };
enum class DebugNames : std::uint8_t { skip, read };

// A class file or a DEX file. Its methods throw Damage, and are for one thread.
class ClassSource {
 public:
  ClassSource() = default;
  ClassSource(const ClassSource&) = delete;
  ClassSource& operator=(const ClassSource&) = delete;
  virtual ~ClassSource() = default;

  // Of a method that has some.
  [[nodiscard]] virtual Code code(const Class& owner, const Method& method, DebugNames names) const = 0;

  // All that the file says of a thing beyond these structs and Code, but for line tables and stack maps.
  // Each call of `next` begins a statement whose place among the others means nothing.
  virtual void describe(const Class& type, const std::function<Sink&()>& next) const = 0;
  virtual void describe(const Field& field, Sink& sink) const = 0;
  virtual void describe(const Method& method, Sink& sink) const = 0;
  // Whatever none of the above has read yet.
  virtual void describe_rest(const std::function<Sink&()>& next) const = 0;

  // Of a call site or a dynamic constant. A class that is cut short has lost them all.
  [[nodiscard]] const Bootstrap& bootstrap_of(const Constant& constant) const;

  Machine machine = Machine::jvm;
  std::string_view bytes;
  std::vector<Class> classes;
  std::vector<Bootstrap> bootstraps;
  std::uint32_t constant_count = 0;
  std::string damage;  // why some of its classes or members are missing; empty if none is
};

bool is_class_file(std::string_view bytes);
bool is_dex(std::string_view bytes);
bool is_bytecode(std::string_view bytes);

// Throws Damage if nothing can be made of the bytes, which must outlive the result.
std::unique_ptr<ClassSource> read_classes(std::string_view bytes);

std::string_view mnemonic_of(Machine machine, std::uint8_t opcode);

// Throws Damage unless every jump and handler leads to the start of an instruction.
void check_targets(const Code& code);

}  // namespace rea::jvm
