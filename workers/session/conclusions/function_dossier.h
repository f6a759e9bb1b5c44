#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workers/session/code/dossier_traits.h"
#include "workers/session/evidence/evidence.h"
#include "workers/session/json/json_view.h"

namespace rea {

// One function, merged from the pages that analyze_function gave for it.
struct FunctionDossier {
  struct List {
    std::vector<JsonView> items;  // within `pages`
    bool is_complete = false;
  };

  std::vector<EvidencePtr> pages;
  Digest subject;
  analysis::DossierTraits traits;
  std::optional<std::string> architecture;  // tells the slices of one file apart
  JsonView procedure;
  std::string name;
  std::uint64_t address = 0;
  std::string pseudocode;
  bool has_all_pseudocode = false;
  bool is_pseudocode_left_out = false;  // on request, or because decompiling failed
  bool includes_assembly = false;
  JsonView data;  // the digests of what it uses; null unless the engine gave them
  List assembly;
  List comments;
  List callers;
  List callees;
  List incoming_references;
  List outgoing_references;
  List referenced_strings;
  List referenced_names;
  List basic_blocks;

  [[nodiscard]] const Provider& provider() const { return pages.front()->provider; }
};

// Equal for the pages of one analysis. Refuses a record that is no dossier.
std::string analysis_key(const Evidence& page);

// Refuses pages that are malformed, belong to different analyses or disagree where they overlap.
// Every item of the result has the members of its kind.
FunctionDossier read_dossier(std::vector<EvidencePtr> pages);

// From `0x` and hex digits in either case.
std::optional<std::uint64_t> parse_hex_address(std::string_view text);
std::string hex_address(std::uint64_t address);

}  // namespace rea
