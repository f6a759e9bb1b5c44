#include "workers/hopper/service.h"

#include <algorithm>

#include "ipc/analysis_wire.h"
#include "ipc/pseudocode_wire.h"
#include "workers/hopper/bridge_client.h"
#include "workers/sandbox/serve.h"

namespace rea::hopper {
namespace {

using namespace analysis;

// Hopper does not say which instructions a line stands for.
Pseudocode lines_of(std::string_view text) {
  Pseudocode code;
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    code.lines.push_back({.text = std::string(text.substr(start, end - start))});
    start = end + 1;
  }
  return code;
}

class Service final : public wire::code::Engine::Server {
 public:
  explicit Service(Jail jail) : bridge_(std::move(jail)) {}

 protected:
  // The jail already holds the target. Hopper runs the bridge only once it has analysed it.
  kj::Promise<void> open(OpenContext context) override {
    return answer(context,
                  [&](auto, auto results) { to_wire(results.initDocuments(1)[0], bridge_.describe()); });
  }

  kj::Promise<void> analyze(AnalyzeContext context) override {
    return answer(context, [](auto, auto results) { results.setFinished(true); });
  }

  kj::Promise<void> list(ListContext context) override {
    return answer(context, [&](auto params, auto results) {
      const Page<Item> page = bridge_.list(from_wire(params.getQuery()));
      results.setTotal(page.total);
      to_wire(results.initItems(wire_size(page.items)), page.items);
    });
  }

  kj::Promise<void> findName(FindNameContext context) override {
    return answer(context, [&](auto params, auto results) {
      const analysis::NameLookup found = bridge_.find_name(view(params.getName()));
      if (found.address) to_wire(results.initAddress(), *found.address);
      to_wire(results.initNearMatches(wire_size(found.near_matches)), found.near_matches);
    });
  }

  kj::Promise<void> locate(LocateContext context) override {
    return answer(context, [&](auto params, auto results) {
      to_wire(results.initLocation(), bridge_.locate(params.getAddress()));
    });
  }

  kj::Promise<void> referencesTo(ReferencesToContext context) override {
    return answer(context, [&](auto params, auto results) {
      const std::vector<Address> sources = bridge_.references_to(params.getAddress());
      to_wire(results.initSources(wire_size(sources)), sources);
    });
  }

  kj::Promise<void> procedure(ProcedureContext context) override {
    return answer(context, [&](auto params, auto results) {
      const ProcedureQuery query{params.getAddress(), params.getMaxInstructions(), params.getWithAssembly()};
      if (const auto found = bridge_.procedure(query)) to_wire(results.initProcedure(), *found);
    });
  }

  kj::Promise<void> pseudocode(PseudocodeContext context) override {
    return answer(context, [&](auto params, auto results) {
      pseudocode_.answer(params, results, [&](Address entry, PseudocodeForm form) {
        if (form == PseudocodeForm::compilable) throw no_compilable_form("what Hopper decompiles");
        return lines_of(bridge_.pseudocode(entry).value_or(""));
      });
    });
  }

  kj::Promise<void> annotate(AnnotateContext context) override {
    return answer(context, [&](auto params, auto results) {
      results.setApplied(bridge_.annotate({.kind = enum_from_wire(params.getKind(), AnnotationKind::bookmark),
                                           .address = params.getAddress(),
                                           .text = maybe_from_wire(params.hasText(), params.getText())}));
    });
  }

 private:
  BridgeClient bridge_;
  PseudocodePages pseudocode_;
};

}  // namespace

capnp::Capability::Client make_service(Jail jail) {
  return kj::heap<Service>(std::move(jail));
}

}  // namespace rea::hopper
