#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workers/session/code/workbench.h"
#include "workers/session/evidence/unknown.h"

namespace rea::analysis {

// One call's turn with one document: the engine's queries, in the terms that tools use.
class CodeBrowser {
 public:
  // Waits for other calls on the same binary.
  CodeBrowser(const Call& caller, Workbench::Choice choice);

  const Call& call;
  // Those of the answer in hand, which may be a shorter page than the call's. Evidence records these.
  Arguments arguments;
  bool is_short = false;  // see MakePage
  // About a result that is bare text or a list. It is then the raw result, in place of a copy.
  std::optional<CanonicalJson> facts;
  std::vector<std::string> limitations;  // of this answer, beyond the provider's and the document's
  std::vector<OpenQuestion> questions;   // recorded as unknowns on approval

  // Forgets what belongs to an earlier answer.
  void begin_answer(Arguments page_arguments, bool is_short_page);

  [[nodiscard]] const AnalysisProvider& provider() const { return *binary_->provider; }
  [[nodiscard]] const OpenBinary& binary() const { return *binary_; }
  [[nodiscard]] const std::vector<Document>& documents() const { return binary_->engine->documents(call); }
  [[nodiscard]] const Document& document() const { return documents().at(index_); }
  void make_default() const;

  [[nodiscard]] Address cursor() const;
  void move_cursor(Address address) { binary_->cursors[index_] = address; }

  // From a name or hex. Without "0x" a name is tried first, since `add` could be either.
  [[nodiscard]] Address resolve(std::string_view text) const;
  [[nodiscard]] Address address_or_cursor() const;
  // The procedure that holds the address or has the name.
  [[nodiscard]] Procedure procedure(std::string_view text, std::uint32_t max_instructions = 0,
                                    bool with_assembly = false) const;

  [[nodiscard]] Page<Item> list(const ListQuery& query) const { return engine().list(request(), query); }
  [[nodiscard]] NameLookup find_name(std::string_view name) const {
    return engine().find_name(request(), name);
  }
  [[nodiscard]] Location locate(Address address) const { return engine().locate(request(), address); }
  [[nodiscard]] std::vector<Address> references_to(Address address) const {
    return engine().references_to(request(), address);
  }
  [[nodiscard]] const Pseudocode& pseudocode(Address entry,
                                             PseudocodeForm form = PseudocodeForm::reading) const;
  // Of the procedure that holds the address or has the name.
  [[nodiscard]] const Pseudocode& pseudocode_of(std::string_view text) const;
  // Makes pseudocode_of() quick for these, if the provider decompiles several at once.
  void decompile_together(const std::vector<std::string>& texts) const;
  // Null if this document cannot be decompiled.
  [[nodiscard]] const Pseudocode* pseudocode_if_any(Address entry) const;
  [[nodiscard]] const Linkage& linkage() const;
  bool annotate(const Annotation& annotation);

 private:
  [[nodiscard]] Engine& engine() const { return *binary_->engine; }
  [[nodiscard]] EngineRequest request() const { return {call, index_}; }
  [[nodiscard]] std::size_t find_document(const std::string& name) const;

  std::shared_ptr<OpenBinary> binary_;
  std::shared_ptr<const TargetIdentity> target_;
  std::unique_lock<std::timed_mutex> turn_;
  std::size_t index_ = 0;
  // An answer is written several times while it is shortened.
  mutable std::map<std::pair<Address, PseudocodeForm>, Pseudocode> pseudocode_;
  mutable std::map<std::string, Pseudocode, std::less<>> batch_;  // by the name or address that was given
  mutable std::optional<std::pair<ProcedureQuery, Procedure>> latest_procedure_;
};

}  // namespace rea::analysis
