#pragma once

// How two builds of a program differ: all that leaves the worker which compared them. Its text is untrusted.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/analysis.h"
#include "ipc/content.h"

namespace rea::analysis {

// A name or string that is held once, however many functions mention it.
class SharedText {
 public:
  SharedText() = default;
  explicit SharedText(std::string_view text) : text_(std::make_shared<const std::string>(text)) {}

  [[nodiscard]] std::string_view view() const {
    return text_ ? std::string_view(*text_) : std::string_view();
  }

 private:
  std::shared_ptr<const std::string> text_;
};

// What one list has gained and lost, each in its list's order.
template <class Element>
struct ListChange {
  std::vector<Element> gained;
  std::vector<Element> lost;

  [[nodiscard]] bool empty() const { return gained.empty() && lost.empty(); }
};

// What tells a reader which function is meant, when the binary gives it no name.
struct FunctionClue {
  enum class Kind : std::uint8_t { none, own_string, caller, indirect_caller };

  Kind kind = Kind::none;
  SharedText text;  // without a kind: a short form of its name, by which it was asked for
};

struct FunctionChange {
  // Why it is listed.
  enum class Cause : std::uint8_t {
    code,
    // Its instructions are the same.
    other_variable,
    data,
    unknown,
    // Its source seems to be the same, which is not proved.
    line_numbers,
    layout,    // registers, the order of blocks or the stack
    compiler,  // another has made it, with the same calls, strings, constants and conditions
  };

  Cause cause = Cause::code;
  SharedText name;  // sub_ADDRESS if the binary gives none
  FunctionClue clue;
  std::optional<Address> old_address;  // none if it was added
  std::optional<Address> new_address;
  std::uint32_t old_instructions = 0;
  std::uint32_t new_instructions = 0;
  ListChange<SharedText> calls;  // imports too
  ListChange<SharedText> strings;

  content::Appraisal appraisal;
  // Of its pseudocode and its data; of its assembly if that was asked for, or is all that there is.
  std::vector<content::Hunk> hunks;
  bool is_in_changelog = false;  // which the session adds

  // Its name, or else the string that only it uses.
  [[nodiscard]] std::string_view likely_name() const;
  [[nodiscard]] bool seems_rebuilt() const { return cause >= Cause::line_numbers; }
  // Whether `wanted` is its name, or its address in either build.
  [[nodiscard]] bool answers_to(std::string_view wanted) const;

  // In the order that numbers them on the wire.
  auto lists() { return std::array{&calls.gained, &calls.lost, &strings.gained, &strings.lost}; }
};

// Of all functions, listed or not.
struct FunctionTotals {
  std::uint32_t changed = 0;
  std::uint32_t added = 0;
  std::uint32_t removed = 0;
  std::uint32_t unknown = 0;
  std::uint32_t unchanged = 0;
  std::uint32_t only_in_data = 0;  // among the changed
  // Those that seem only rebuilt, by cause. They are not among the changed.
  std::uint32_t line_numbers = 0;
  std::uint32_t layout = 0;
  std::uint32_t compiler = 0;

  void count(const FunctionChange& function);
  [[nodiscard]] std::uint64_t edited() const { return std::uint64_t{changed} + added + removed; }
  [[nodiscard]] std::uint64_t rebuilt() const { return std::uint64_t{line_numbers} + layout + compiler; }
  [[nodiscard]] std::uint64_t differing() const { return edited() + rebuilt() + unknown; }
  [[nodiscard]] bool has_other_code() const { return edited() + rebuilt() > only_in_data; }
};

struct ProgramDiff {
  std::string architecture;  // the document's variant
  ListChange<std::string> libraries;
  ListChange<std::string> loader_settings;  // the interpreter, search paths, own name and architecture
  ListChange<std::string> hardening;
  ListChange<std::string> imports;
  ListChange<std::string> exports;
  ListChange<std::string> strings;
  ListChange<std::string> compilers;      // as far as the files name them
  std::vector<FunctionChange> functions;  // most telling first, and no more than were asked for
  FunctionTotals totals;
  std::vector<std::string> sections;  // whose bytes differ
  std::vector<UnreadPart> unread;     // those that the old build lacks
  std::vector<std::string> limitations;
  // Only for a program that packs its strings end to end: each text with a URL, cut where its string ends.
  std::vector<std::string> old_url_texts;
  std::vector<std::string> new_url_texts;
  // Of bytecode and scripts only.
  ListChange<std::string> declarations;  // all that is no procedure, such as classes and fields
  std::vector<std::string> renames;      // "old -> new", of what is otherwise the same

  // In the order that numbers them on the wire.
  auto lists() {
    return std::array{&libraries.gained, &libraries.lost, &loader_settings.gained, &loader_settings.lost,
                      &hardening.gained, &hardening.lost, &imports.gained,         &imports.lost,
                      &exports.gained,   &exports.lost,   &strings.gained,         &strings.lost,
                      &sections,         &limitations,    &declarations.gained,    &declarations.lost,
                      &renames,          &old_url_texts,  &new_url_texts,          &compilers.gained,
                      &compilers.lost};
  }
};

// One of the files of a program, as part of a larger one.
struct PackedFile {
  std::string path;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
  bool is_context = false;  // in a comparison: both builds have it, and it may refer to what changed
};

// What a descriptor of bytecode or scripts holds.
struct Layout {
  std::string language;  // empty if the bytes are to say
  std::vector<PackedFile> files;
};

// Of each build of one program. It takes a few seconds, and is more than any security update has needed.
inline constexpr std::uint32_t most_decompiled_instructions = 200'000;

struct ComparisonQuery {
  std::optional<std::uint32_t> old_document;                       // without one, everything is gained
  bool is_outline_only = false;                                    // no code or strings are read
  std::uint32_t most_functions = UINT32_MAX;                       // the rest are only counted
  std::uint32_t most_instructions = most_decompiled_instructions;  // of machine code; the rest gets no hunks
  std::string wanted_function;  // those that answer to it are listed whatever their rank
  bool wants_assembly = false;  // of those, in place of pseudocode
  // Of a program of several files: only what is in this one, or was in that one. Both count in their layouts.
  std::optional<std::uint32_t> file;
  std::optional<std::uint32_t> old_file;
};

// A page of a comparison ends once it has this many bytes, and no text on it is longer.
inline constexpr std::size_t diff_page_bytes = 1 << 20;

// Whether importing `name` lets a program start others, load code, reach the network or change user.
bool is_powerful_import(std::string_view name);

}  // namespace rea::analysis
