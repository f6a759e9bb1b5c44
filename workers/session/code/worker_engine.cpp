#include "workers/session/code/worker_engine.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/shared/text.h"

namespace rea::analysis {
namespace {

class WorkerEngine final : public Engine {
 public:
  WorkerEngine(Binary binary, StartEngine start) : binary_(std::move(binary)), start_(std::move(start)) {}

  const std::vector<Document>& documents(const Call& call) override {
    if (documents_.empty()) running(call);
    return documents_;
  }

  const std::vector<Document>& old_documents(const Call& call) override {
    documents(call);
    return old_documents_;
  }

  Page<Item> list(const EngineRequest& request, const ListQuery& query) override {
    return analyzed(request).list(for_client(request), query);
  }

  NameLookup find_name(const EngineRequest& request, std::string_view name) override {
    return analyzed(request).find_name(for_client(request), name);
  }

  Location locate(const EngineRequest& request, Address address) override {
    return analyzed(request).locate(for_client(request), address);
  }

  std::vector<Address> references_to(const EngineRequest& request, Address address) override {
    return analyzed(request).references_to(for_client(request), address);
  }

  std::optional<Procedure> procedure(const EngineRequest& request, const ProcedureQuery& query) override {
    return analyzed(request).procedure(for_client(request), query);
  }

  bool annotate(const EngineRequest& request, const Annotation& annotation) override {
    if (!analyzed(request).annotate(for_client(request), annotation)) return false;
    binary_.annotations->emplace_back(request.document, annotation);
    replayed_ = binary_.annotations->size();
    return true;
  }

  Pseudocode pseudocode(const EngineRequest& request, Address entry, PseudocodeForm form) override {
    return analyzed(request).pseudocode(for_client(request), entry, form);
  }

  std::vector<Pseudocode> pseudocode_batch(const EngineRequest& request,
                                           const std::vector<Address>& addresses) override {
    return analyzed(request).pseudocode_batch(for_client(request), addresses);
  }

  Linkage linkage(const EngineRequest& request) override {
    return analyzed(request).linkage(for_client(request));
  }

  ProgramDiff compare(const EngineRequest& request, const ComparisonQuery& query) override {
    return running(request.call).compare(for_client(request), query);
  }

 private:
  static EngineClient::Request for_client(const EngineRequest& request) {
    return {request.document, request.call.cancellation()};
  }

  std::unique_ptr<EngineClient> start(const Cancellation& cancellation) {
    std::unique_ptr<EngineClient> client = start_(binary_, cancellation);
    const auto count = std::ssize(client->documents());
    if (binary_.old_build) client->open(binary_.old_build.get(), binary_.old_layout, cancellation);
    if (!documents_.empty()) return client;
    const std::vector<Document>& all = client->documents();
    documents_.assign(all.begin(), all.begin() + count);
    old_documents_.assign(all.begin() + count, all.end());
    for (Document& document : documents_)
      document.name = count == 1 ? binary_.name : binary_.name + "/" + document.architecture;
    std::ranges::copy(binary_.limitations, std::back_inserter(documents_.front().limitations));
    return client;
  }

  EngineClient& running(const Call& call) {
    if (!client_ || !client_->is_alive()) {
      client_.reset();
      replayed_ = 0;
      client_ = start(call.cancellation());
    }
    return *client_;
  }

  EngineClient& analyzed(const EngineRequest& request) {
    EngineClient& client = running(request.call);
    const auto report = [&](std::uint64_t done, std::uint64_t total) {
      request.call.report({static_cast<double>(done), static_cast<double>(total),
                           fmt::format("Disassembled {} of {}", human_bytes(done), human_bytes(total))});
    };
    try {
      client.analyze(for_client(request), report);
      for (; replayed_ < binary_.annotations->size(); ++replayed_) {
        const auto& [document, annotation] = (*binary_.annotations)[replayed_];
        client.analyze({document, request.call.cancellation()}, {});
        client.annotate({document, request.call.cancellation()}, annotation);
      }
    } catch (...) {
      client_.reset();  // or it would go on analysing for nobody
      throw;
    }
    return client;
  }

  Binary binary_;
  StartEngine start_;
  std::unique_ptr<EngineClient> client_;
  std::vector<Document> documents_;
  std::vector<Document> old_documents_;
  std::size_t replayed_ = 0;
};

}  // namespace

std::unique_ptr<Engine> make_worker_engine(Binary binary, StartEngine start) {
  return std::make_unique<WorkerEngine>(std::move(binary), std::move(start));
}

}  // namespace rea::analysis
