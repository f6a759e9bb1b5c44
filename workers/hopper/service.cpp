#include "workers/hopper/service.h"

#include "ipc/analysis_wire.h"
#include "workers/hopper/bridge_client.h"
#include "workers/sandbox/serve.h"

namespace rea::hopper {
namespace {

using namespace analysis;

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
      const auto [address, near_matches] = bridge_.find_name(view(params.getName()));
      if (address) to_wire(results.initAddress(), *address);
      to_wire(results.initNearMatches(wire_size(near_matches)), near_matches);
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
      if (const auto text = bridge_.pseudocode(params.getAddress())) to_wire(results.initText(), *text);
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
};

}  // namespace

capnp::Capability::Client make_service(Jail jail) {
  return kj::heap<Service>(std::move(jail));
}

}  // namespace rea::hopper
