#pragma once

// What an analysis engine is asked and what it answers, as the session and the workers both hold it.
// Text in an answer comes from the binary: it is untrusted and need not be UTF-8.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/shared/digest.h"

namespace rea::analysis {

using Address = std::uint64_t;

// "0x1f40"
std::string address_text(Address address);
// Hex in either case, with or without "0x".
std::optional<Address> parse_address(std::string_view text);

// A procedure, a name, a string or a bookmark, and where it is.
struct Item {
  Address address = 0;
  std::string text;

  bool operator==(const Item&) const = default;
};

struct Permissions {
  bool read = false;
  bool write = false;
  bool execute = false;
};

struct Region {
  std::string name;
  Address start = 0;
  Address end = 0;
  std::optional<Permissions> permissions;
};

struct Segment : Region {
  std::vector<Region> sections;
};

// One program: a file, or one slice of a universal binary.
struct Document {
  std::string name;
  std::string architecture;  // empty if unknown
  Address entry = 0;
  std::vector<Segment> segments;
  std::vector<std::string> limitations;  // what could not be read; the answers are partial there
  std::string format;                    // elf, mach-o or pe
  std::string variant;  // such as arm64e: what a document shares with its counterpart in another build
};

enum class Listing : std::uint8_t { procedures, names, strings, bookmarks };
enum class Matching : std::uint8_t { everything, literal, regex };

struct ListQuery {
  Listing listing = Listing::procedures;
  std::optional<Address> address;
  Matching matching = Matching::everything;
  std::string pattern;
  bool case_sensitive = false;
  std::uint64_t offset = 0;
  std::uint32_t limit = 0;
};

template <class Element>
struct Page {
  std::vector<Element> items;
  std::uint64_t total = 0;
};

struct NameLookup {
  std::optional<Address> address;
  std::vector<std::string> near_matches;  // when there is no such name
  static constexpr std::size_t max_namesakes = 64;
  std::vector<Address> namesakes;  // when several things have it
};

// What is at one address.
struct Location {
  bool is_mapped = false;
  Address object_start = 0;  // of the instruction, string or pointer that holds the address
  std::uint64_t object_length = 0;
  std::optional<std::string> name;
  std::optional<std::string> comment;
  std::optional<std::string> inline_comment;
  std::optional<Item> procedure;  // the one that contains it
};

// `address` takes the target's address without touching it; `pointer` is stored in data; `candidate` is one
// of the methods that a virtual call or a message may reach.
enum class ReferenceKind : std::uint8_t { unknown, call, jump, read, write, address, pointer, candidate };
std::string_view name_of(ReferenceKind kind);

struct Reference {
  Address source = 0;
  Address target = 0;
  ReferenceKind kind = ReferenceKind::unknown;
  std::optional<Item> source_procedure;
  std::optional<Item> target_procedure;
};

struct Block {
  Address start = 0;
  Address end = 0;
  std::vector<Address> successors;  // distinct, ascending
};

// A string or a name that the instruction at `source` refers to.
struct Mention {
  Address address = 0;
  std::string text;
  Address source = 0;
};

struct Comment {
  Address address = 0;
  bool is_inline = false;
  std::string text;
};

struct ProcedureQuery {
  Address address = 0;                 // anywhere inside it
  std::uint32_t max_instructions = 0;  // of the scan
  bool with_assembly = false;
};

// Of the tables, constants and first values that one function uses. Neither changes when they only move.
struct DataDigests {
  Digest own;  // of what it certainly uses
  // Of what it may use: what follows a table of unknown size, what lies behind further pointers, and the
  // whole file if one of its references was not resolved.
  Digest surroundings;

  bool operator==(const DataDigests&) const = default;
};

// Every list is in the order in which the tools give it.
struct Procedure {
  Item id;
  std::optional<std::string> signature;
  std::vector<std::string> locals;
  std::vector<Block> blocks;
  std::vector<Item> callers;
  std::vector<Item> callees;
  std::vector<Item> assembly;       // the whole body, if asked for
  std::optional<DataDigests> data;  // of the whole body, if any of it is scanned and the engine can tell

  // The rest covers only the scanned instructions.
  std::uint32_t scanned = 0;
  bool is_scan_cut = false;
  std::vector<Reference> incoming;  // from inside the procedure too
  std::vector<Reference> outgoing;
  std::vector<Mention> strings;
  std::vector<Mention> names;
  std::vector<Comment> comments;

  std::optional<std::string> source;  // "main.go:12", if the program says
};

enum class AnnotationKind : std::uint8_t { name, comment, inline_comment, bookmark };

struct Annotation {
  AnnotationKind kind = AnnotationKind::name;
  Address address = 0;
  std::optional<std::string> text;  // none removes it
};

struct Import {
  std::string name;       // as linked; "#7" for a PE import by ordinal
  std::string demangled;  // this and the next two are empty if there is none
  std::string library;
  std::string version;
  bool is_weak = false;
  std::optional<Address> slot;  // the GOT or IAT entry that the loader fills
  std::optional<Address> stub;
};

struct Export {
  std::string name;
  std::string demangled;
  std::string version;
  std::string forwarded_to;
  std::optional<Address> address;
  bool is_code = false;
};

struct Linkage {
  std::vector<std::string> libraries;  // in load order
  std::vector<Import> imports;         // by name, then library
  std::vector<Export> exports;         // by name
};

// Bytes of the file that were not read as code, though they may be or hold some.
struct UnreadPart {
  enum class Kind : std::uint8_t {
    overlay,    // in no section, and no header accounts for it
    unloaded,   // a section that is not loaded, and is not one that compilers and linkers make
    packed,     // compressed or encrypted
    embedded,   // an archive or a program, among the data
    managed,    // .NET
    unlinked,   // a relocatable object
    foreign,    // for a machine that is not disassembled
    ambiguous,  // the headers do not settle what the loader will see
    undecoded,  // much of a code section, in which no function was found
    leftover,   // a little of the same, or between sections, as ordinary programs have
  };

  Kind kind = Kind::overlay;
  std::string section;  // empty if it lies in none, or in several
  std::uint64_t file_offset = 0;
  std::uint64_t size = 0;
  Digest digest;  // known only in the worker
};

}  // namespace rea::analysis
