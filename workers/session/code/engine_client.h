#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "ipc/program_diff.h"
#include "ipc/pseudocode.h"
#include "workers/session/supervisor/supervisor.h"

namespace rea::analysis {

struct EngineDeadlines {
  std::chrono::milliseconds opening = std::chrono::seconds(60);
  std::chrono::milliseconds question = std::chrono::seconds(60);
  // Set for an engine that is too costly to restart: its worker outlives a question that timed out
  // or was cancelled, and those errors give this name as their operation.
  std::string kept_as;
};

// A file in a worker that serves wire::code::Engine. Everything that comes back is checked.
// A cancelled or failed request ends the worker; is_alive() then says so.
class EngineClient {
 public:
  // For one of the file's documents, on behalf of one operation.
  struct Request {
    std::size_t document;
    const Cancellation& cancellation;
  };
  using OnProgress = std::function<void(std::uint64_t done, std::uint64_t total)>;

  EngineClient(std::unique_ptr<Worker> worker, int descriptor, const Cancellation& cancellation,
               EngineDeadlines deadlines = {}, const Layout& layout = {});
  ~EngineClient();

  // Adds the documents of a further file.
  void open(int descriptor, const Layout& layout, const Cancellation& cancellation);

  [[nodiscard]] bool is_alive() const;
  // At least one.
  [[nodiscard]] const std::vector<Document>& documents() const { return documents_; }

  // Returns once the document is analysed, at once if it was before.
  void analyze(Request request, const OnProgress& on_progress);

  Page<Item> list(Request request, const ListQuery& query);
  NameLookup find_name(Request request, std::string_view name);
  Location locate(Request request, Address address);
  std::vector<Address> references_to(Request request, Address address);
  std::optional<Procedure> procedure(Request request, const ProcedureQuery& query);
  bool annotate(Request request, const Annotation& annotation);
  Linkage linkage(Request request);
  Pseudocode pseudocode(Request request, Address entry, PseudocodeForm form);
  std::vector<Pseudocode> pseudocode_batch(Request request, const std::vector<Address>& addresses);

  // These need no analyze().
  Linkage declared_linkage(Request request);
  ProgramDiff compare(Request request, const ComparisonQuery& query);

 private:
  template <class Prepare>
  auto ask(Request request, Prepare prepare);
  template <class Prepare, class Read>
  void ask_all_pages(Request request, Prepare prepare, Read read);
  template <class Prepare>
  void ask_until_finished(Request request, Prepare prepare, const OnProgress& on_progress);

  std::unique_ptr<Worker> worker_;
  EngineDeadlines deadlines_;
  bool is_broken_ = false;
  std::vector<Document> documents_;
  std::set<std::size_t> analyzed_;
  std::uint64_t diff_bytes_left_ = 256 << 20;  // for the comparisons of all its documents
};

}  // namespace rea::analysis
