#pragma once

// Bytecode or scripts, as the engine sees them. A language derives from Program and fills its index; the
// engine answers every tool from that, and compares two builds by their units.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ipc/analysis.h"
#include "ipc/pseudocode.h"

namespace rea::engine {

using analysis::Address;
using analysis::ReferenceKind;

// The files of a program lie one after another in its address space, so in a lone file an address is an
// offset.
struct File {
  std::string path;
  std::string_view bytes;  // outlive the program
  Address base = 0;
  bool is_context = false;  // in a comparison: both builds have it, and it may refer to what changed
};

// Anything that has a name. It is shown as `name + qualifier`, and found by any unique suffix of `name`.
struct Symbol {
  enum class Kind : std::uint8_t { procedure, imported_procedure, other };

  Address address = 0;
  std::uint64_t size = 0;  // procedures may nest, but no two start at one address
  Kind kind = Kind::other;
  bool is_secondary = false;  // made by a compiler, or a later copy: others of its name are found first
  std::string name;           // "pkg.Class.method"
  std::string parameters;     // "(int, java.lang.String)", by which it can be asked for; may be empty
  std::string qualifier;      // only what is needed to tell it from others of its name

  [[nodiscard]] std::string shown() const { return name + qualifier; }
};

struct Edge {
  Address source = 0;
  Address target = 0;
  ReferenceKind kind = ReferenceKind::unknown;
};

// In any order. The engine sorts it by address before it asks anything.
struct Index {
  std::vector<Symbol> symbols;
  std::vector<analysis::Item> strings;
  std::vector<Edge> edges;  // to strings and symbols. Jumps inside a procedure are its Body's.
  analysis::Linkage linkage;
};

struct Body {
  std::optional<std::string> signature;
  std::vector<std::string> locals;
  std::vector<analysis::Item> lines;  // instructions, or lines of source; by address
  std::vector<analysis::Block> blocks;
  std::vector<Edge> jumps;
};

// What two builds are compared by: a procedure, or a declaration such as a class or a field. Together, the
// units of a file must say all that matters in it, since a file whose units are all the same is called noise.
struct Unit {
  enum class Naming : std::uint8_t {
    chosen,      // by a person: the same key is the same thing
    obfuscated,  // it may go to something else in the next build
    numbered,    // by a compiler: a new key with the same stem is no change
  };

  struct Entry {
    std::string text;
    std::optional<std::uint32_t> mention;  // which of `mentions` it is
  };

  std::string key;   // distinct in its program; this is how `mentions` name it. Empty if it has no name.
  std::string stem;  // the key without its numbers, if numbered
  Naming naming = Naming::chosen;
  std::string label;           // for a reader. Of a declaration, all that it says but for its entries.
  std::vector<Entry> entries;  // of a table
  std::uint32_t file = 0;
  std::optional<Address> procedure;  // none for a declaration
  std::uint32_t length = 0;          // in instructions or lines

  Digest shape;                       // of all of it but its own name and the names in `mentions`
  std::vector<std::string> mentions;  // keys, in order of use; those of no unit are compared as text
  std::uint64_t hint = 0;             // tells apart units of one shape when matching, and proves nothing
};

class Program {
 public:
  Program() = default;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  virtual ~Program() = default;

  // `address` is always the start of a procedure of the index.
  [[nodiscard]] virtual Body body(Address address) const = 0;
  // Nothing if this language has no decompiler.
  [[nodiscard]] virtual std::optional<analysis::Pseudocode> pseudocode(Address /*address*/) const {
    return std::nullopt;
  }

  // Procedures that the calls of this one may reach besides their stated targets, and the reverse.
  [[nodiscard]] virtual std::vector<Edge> possible_calls_from(Address /*address*/) const { return {}; }
  [[nodiscard]] virtual std::vector<Edge> possible_calls_to(Address /*address*/) const { return {}; }

  [[nodiscard]] virtual std::vector<Unit> units() const = 0;
  // The procedure as lines of text that hold no address, for a reader to compare with another build's.
  [[nodiscard]] virtual std::string listing(Address address) const = 0;

  analysis::Document document;  // without segments, it gets one that holds all files
  Index index;
  // The files that were not read in full, by number, and why. The engine adds them to the limitations.
  std::vector<std::pair<std::uint32_t, std::string>> damage;
};

}  // namespace rea::engine
