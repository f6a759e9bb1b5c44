#pragma once

// One file of .NET, WebAssembly or Python bytecode, as its reader describes it. Texts are those of text.h.

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workers/engine/program.h"
#include "workers/jvm/byte_reader.h"

namespace rea::bytecode {

using engine::ReferenceKind;
using jvm::ByteReader;

struct Symbol {
  using Kind = engine::Symbol::Kind;

  Kind kind = Kind::other;
  std::string name;                     // as it is asked for
  std::string parameters;               // likewise; may be empty
  std::string key;                      // as it is mentioned
  std::string stem;                     // the key without its numbers, if a compiler has numbered it
  std::string library;                  // that it is imported from
  std::optional<std::uint32_t> offset;  // in the file
  std::uint32_t size = 0;
  std::uint32_t origin = 0;  // the reader's own number for it
};

// All that is no procedure. Together with those, a file's declarations must say everything that it holds.
struct Declaration {
  std::string text;
  std::string key;  // if anything mentions it
  std::string stem;
  std::vector<std::string> entries;  // of a table
};

// A procedure's content. Offsets count from its start.
struct Code {
  struct Instruction {
    std::uint32_t offset = 0;
    std::string text;  // without its targets
    std::vector<std::uint32_t> targets;
    bool falls_through = true;
  };
  struct Handler {
    std::string kind;  // "catch System.Exception"
    std::uint32_t start = 0;
    std::uint32_t end = 0;
    std::uint32_t target = 0;
    std::optional<std::uint32_t> target_end;
  };
  struct Use {
    std::uint32_t offset = 0;
    ReferenceKind kind = ReferenceKind::address;
    std::uint32_t target = 0;  // among the module's symbols, or its strings
    bool is_string = false;
  };

  std::string signature;
  std::vector<std::string> notes;  // whatever else the file says of it
  std::vector<std::string> locals;
  std::vector<Instruction> instructions;
  std::vector<Handler> handlers;
  std::vector<Use> uses;
  bool is_structured = false;  // the texts alone settle where jumps go
  std::string damage;          // why the rest of it was not read
};

class Module {
 public:
  explicit Module(std::string_view file);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  virtual ~Module() = default;

  // The first call for a procedure may add the strings and imports that it uses.
  Code code_of(const Symbol& procedure);
  // Once every procedure has been read, declares what none of them uses.
  virtual void finish() {}

  // Many parts may point at one, so a small file can stand for endless text. Each pass over the file may make
  // only so many bytes of it, and then meets Damage.
  void begin_pass();
  void spend(std::uint64_t steps);

  // A key that is taken gets a number.
  std::uint32_t define(Symbol symbol);
  // One symbol for each key, however often it is asked for.
  std::uint32_t refer_to(Symbol symbol);
  // One string for each text.
  std::uint32_t string_at(std::uint64_t offset, std::string_view text);
  void declare(std::string text, std::string key = {}, std::string stem = {});
  void add(Code& code, Code::Instruction instruction);
  void note_damage(std::string reason);
  // Damage to one part leaves the others to be read.
  void attempt(const std::function<void()>& read);

  // Of a view into `bytes`.
  [[nodiscard]] std::uint32_t offset_of(std::string_view part) const {
    return static_cast<std::uint32_t>(part.data() - bytes.data());
  }

  const std::string_view bytes;
  std::string architecture;
  std::deque<Symbol> symbols;
  std::vector<analysis::Item> strings;  // by offset in the file
  std::vector<Declaration> declarations;
  std::vector<std::string> libraries;
  std::vector<std::pair<std::string, std::uint32_t>> exports;  // their names and symbols
  std::optional<std::uint32_t> entry;
  std::string damage;  // the first reason why it was not read in full

 private:
  // Throws Damage, and leaves in `code` what it has read.
  virtual void decode(const Symbol& procedure, Code& code) = 0;

  std::uint64_t steps_left_ = 0;
  std::map<std::string, std::uint32_t, std::less<>> key_counts_;
  std::map<std::string, std::uint32_t, std::less<>> referred_;
  std::map<std::string, std::uint32_t, std::less<>> string_numbers_;
};

// A file format, and its reader.
struct Format {
  std::string_view name;
  std::string_view description;
  // Throws Damage if nothing of the file can be read.
  std::unique_ptr<Module> (*read)(std::string_view path, std::string_view bytes);
};

}  // namespace rea::bytecode
