#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/artifact.h"
#include "ipc/program_diff.h"
#include "ipc/pseudocode.h"
#include "ipc/shared/fd.h"
#include "workers/session/catalog/call.h"
#include "workers/session/catalog/session.h"
#include "workers/session/code/dossier_traits.h"

namespace rea::analysis {

// On whose behalf a question is asked, and about which of the engine's documents.
struct EngineRequest {
  const Call& call;  // for cancellation and progress
  std::size_t document = 0;
};

// One provider at work on one binary. Its methods run one at a time and may block. It starts on the
// first question, so that an answer from a cache costs no launch, and again after a failure. The
// cursor and the selected document are not its concern.
class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  // At least one. The reference holds until the next question.
  virtual const std::vector<Document>& documents(const Call& call) = 0;

  virtual Page<Item> list(const EngineRequest& request, const ListQuery& query) = 0;
  virtual NameLookup find_name(const EngineRequest& request, std::string_view name) = 0;
  virtual Location locate(const EngineRequest& request, Address address) = 0;
  virtual std::vector<Address> references_to(const EngineRequest& request, Address address) = 0;
  // Nothing if no procedure holds the address.
  virtual std::optional<Procedure> procedure(const EngineRequest& request, const ProcedureQuery& query) = 0;
  // True if it reads back as asked.
  virtual bool annotate(const EngineRequest& request, const Annotation& annotation) = 0;

  // The rest are asked only of a provider that has the capability.
  // No lines if there is no code there. Throws capability_unavailable if this document lacks that form.
  virtual Pseudocode pseudocode(const EngineRequest& request, Address entry, PseudocodeForm form) = 0;
  // One for each address. Those without lines are to be asked for alone.
  virtual std::vector<Pseudocode> pseudocode_batch(const EngineRequest& request,
                                                   const std::vector<Address>& addresses) = 0;
  virtual Linkage linkage(const EngineRequest& request) = 0;
  // Those of Binary::old_build. Requests number them on from the last of documents().
  virtual const std::vector<Document>& old_documents(const Call& call) = 0;
  virtual ProgramDiff compare(const EngineRequest& request, const ComparisonQuery& query) = 0;
};

struct Capabilities {
  bool decompiles = false;
  bool decompiles_batches = false;
  bool reads_linkage = false;
  bool compares_builds = false;
  bool maps_lines = false;  // its pseudocode has the addresses of each line, and counts intrinsics
};

// Beyond starting a confined worker, which every provider does.
struct SideEffects {
  bool may_show_ui = false;
  bool may_write_filesystem = false;
};

// What the analyst has set, oldest first, each with the number of its document.
using AnnotationLog = std::vector<std::pair<std::size_t, Annotation>>;

// The bytes that an engine works on: the target, or a member of it.
struct Binary {
  TargetIdentity identity;  // for a member, its own but for `path`, which is the package's
  std::string name;         // the file's name, or the member's logical path
  Fd descriptor;            // sealed, so it goes on having the digest of `identity`
  Fd old_build;             // if there is one to compare it with
  // Of bytecode and scripts: the files in those two.
  Layout layout;
  Layout old_layout;
  // Of a package that is read as one program.
  Digest content_digest;
  std::vector<std::string> limitations;  // what of it could not be fetched
  std::vector<std::string> remarks;      // what other code it has
  // The engine applies these, and adds to them. They outlast its worker, and the engine itself.
  std::shared_ptr<AnnotationLog> annotations = std::make_shared<AnnotationLog>();
};

// A kind of engine, as plain data.
struct AnalysisProvider {
  Provider identity;                      // named by the Evidence that it answers
  std::string limitation;                 // of every answer
  std::string provenance;                 // of its regions and locals
  std::vector<std::string_view> formats;  // that it reads, as targets are identified
  Capabilities capabilities;
  DossierTraits traits;
  SideEffects effects;
  // Why it cannot run on this host, found without starting it.
  std::function<std::optional<Unavailable>(const Session&)> missing;
  std::function<std::unique_ptr<Engine>(Session&, Binary)> open;

  [[nodiscard]] bool reads(std::string_view format) const;
};

const AnalysisProvider& builtin_provider();
const AnalysisProvider& code_provider();
const AnalysisProvider& hopper_provider();

// The one place where REA_ANALYSIS_PROVIDER decides.
const AnalysisProvider& preferred_provider(const Session& session);
// The preferred one if it reads that format, else one of REA's own that does. If none does, the preferred
// one, which will say what is wrong with the file.
const AnalysisProvider& provider_for(const Session& session, std::string_view format);
// Likewise, among those that compare builds.
const AnalysisProvider& comparing_provider_for(std::string_view format);

// Empty for Magic::none.
std::string_view program_format(Magic magic);

}  // namespace rea::analysis
