#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "workers/native/code/discovery.h"

namespace rea::native {

struct Name {
  Address address = 0;
  std::uint64_t size = 0;
  std::string_view text;    // demangled
  std::string_view linked;  // as the file spells it
  bool is_linkage = false;  // an import or export: it survives stripping, and other programs rely on it
  bool is_superseded = false;
  enum class Kind : std::uint8_t { code, data, stand_in /* a stub or a slot */ };
  Kind kind = Kind::code;
};

// A name that the file does not give, but that follows from what it holds.
struct InferredName {
  Address address = 0;
  std::string text;
};

// Ends the name of a function that was named after the text that it logs.
inline constexpr std::string_view inferred_suffix = "@inferred";

// What things are called: by the file, after the imports that they stand for, by inference, or by the
// analyst.
class Names {
 public:
  Names() = default;
  Names(const Image& image, const CodeMap& code, const ScannerPool& scanners);

  // The file's best name for exactly this address, or for the object that holds it.
  [[nodiscard]] const Name* original(Address address) const;
  [[nodiscard]] const Name* original_holding(Address address) const;
  // Where the file's next name is, or the greatest address there is.
  [[nodiscard]] Address next_after(Address address) const;

  // For addresses that have no name yet. No comparison of builds may rest on these: original() ignores them.
  void infer(std::vector<InferredName> names);

  // The analyst's name, else the file's, else an inferred one; empty if there is none.
  [[nodiscard]] std::string_view at(Address address) const;
  // One for each named address, in order.
  [[nodiscard]] std::vector<std::pair<Address, std::string_view>> all() const;

  // By a whole name, mangled or not; failing that, without parameters or decoration.
  [[nodiscard]] analysis::NameLookup find(std::string_view name) const;

  // An empty name restores the file's. False if another address has the name.
  bool rename(Address address, std::string name);

 private:
  void add_linkage_names(const Image& image, const CodeMap& code);
  [[nodiscard]] std::optional<Address> find_given(std::string_view name) const;
  // In order of address.
  [[nodiscard]] std::vector<const Name*> find_exactly(std::string_view name) const;
  [[nodiscard]] analysis::NameLookup among_namesakes(std::vector<const Name*> namesakes) const;
  [[nodiscard]] std::vector<std::string> near_matches(std::string_view name) const;

  std::vector<Name> names_;     // by address, the best first
  std::vector<Name> inferred_;  // by address
  std::deque<std::string> texts_;
  std::map<Address, std::string> renamed_;
};

}  // namespace rea::native
