#include "workers/engine/service.h"

#include <deque>
#include <optional>

#include "ipc/analysis_wire.h"
#include "ipc/error.h"
#include "ipc/pseudocode_wire.h"
#include "workers/engine/browser.h"
#include "workers/engine/comparison.h"
#include "workers/engine/diff_pages.h"
#include "workers/engine/requests.h"

namespace rea::engine {
namespace {

using analysis::to_wire;
using analysis::wire_size;

std::vector<File> files_in(std::string_view bytes, wire::code::Layout::Reader layout) {
  constexpr Address alignment = 16;
  std::vector<File> files;
  Address base = 0;
  for (const auto file : layout.getFiles()) {
    files.push_back({std::string(view(file.getPath())), bytes.substr(file.getOffset(), file.getLength()),
                     base, file.getIsContext()});
    base += (files.back().bytes.size() / alignment + 1) * alignment;
  }
  return files;
}

class Service final : public wire::code::Engine::Server {
 public:
  Service(LentDescriptors& descriptors, OpenProgram open)
      : descriptors_(descriptors), open_(std::move(open)) {}

  // All is read here, since a document has to say at once what of it could not be.
  kj::Promise<void> open(OpenContext context) override {
    return answer(context, [&](auto params, auto results) {
      std::vector<File> files = files_in(map_file(descriptors_.take(params.getSlot())), params.getLayout());
      std::unique_ptr<Program> program = open_(view(params.getLayout().getLanguage()), files);
      const Browser& browser = browsers_.emplace_back(std::move(program), std::move(files));
      to_wire(results.initDocuments(1)[0], browser.program().document);
    });
  }

  kj::Promise<void> analyze(AnalyzeContext context) override {
    return answer(context, [](auto, auto results) { results.setFinished(true); });
  }

  kj::Promise<void> list(ListContext context) override {
    return query(context, [](const Browser& browser, auto params, auto results) {
      const auto page = browser.list(analysis::from_wire(params.getQuery()));
      to_wire(results.initItems(wire_size(page.items)), page.items);
      results.setTotal(page.total);
    });
  }

  kj::Promise<void> findName(FindNameContext context) override {
    return query(context, [](const Browser& browser, auto params, auto results) {
      const analysis::NameLookup found = browser.find_name(view(params.getName()));
      if (found.address) to_wire(results.initAddress(), *found.address);
      to_wire(results.initNearMatches(wire_size(found.near_matches)), found.near_matches);
    });
  }

  kj::Promise<void> locate(LocateContext context) override {
    return query(context, [](const Browser& browser, auto params, auto results) {
      to_wire(results.initLocation(), browser.locate(params.getAddress()));
    });
  }

  kj::Promise<void> referencesTo(ReferencesToContext context) override {
    return query(context, [](const Browser& browser, auto params, auto results) {
      const std::vector<Address> sources = browser.references_to(params.getAddress());
      to_wire(results.initSources(wire_size(sources)), sources);
    });
  }

  kj::Promise<void> procedure(ProcedureContext context) override {
    return query(context, [](const Browser& browser, auto params, auto results) {
      const auto found =
          browser.describe({params.getAddress(), params.getMaxInstructions(), params.getWithAssembly()});
      if (found) to_wire(results.initProcedure(), *found);
    });
  }

  kj::Promise<void> annotate(AnnotateContext context) override {
    return query(context, [](Browser& browser, auto params, auto results) {
      results.setApplied(browser.annotate(
          {analysis::enum_from_wire(params.getKind(), analysis::AnnotationKind::bookmark),
           params.getAddress(), analysis::maybe_from_wire(params.hasText(), params.getText())}));
    });
  }

  kj::Promise<void> linkage(LinkageContext context) override {
    return query(context, [](const Browser& browser, auto, auto results) {
      to_wire(results.initLinkage(), browser.program().index.linkage);
    });
  }

  kj::Promise<void> pseudocode(PseudocodeContext context) override {
    return query(context, [&](const Browser& browser, auto params, auto results) {
      pseudocode_.answer(params, results, [&](analysis::Address address, analysis::PseudocodeForm form) {
        const std::string language = browser.program().document.architecture + " code";
        if (form == analysis::PseudocodeForm::compilable) throw analysis::no_compilable_form(language);
        const Symbol* procedure = browser.procedure_holding(address);
        if (procedure == nullptr || procedure->kind != Symbol::Kind::procedure) return analysis::Pseudocode();
        std::optional<analysis::Pseudocode> code = browser.program().pseudocode(procedure->address);
        if (!code) throw analysis::no_decompiler(language);
        return std::move(*code);
      });
    });
  }

  kj::Promise<void> compare(CompareContext context) override {
    return query(context, [&](const Browser& browser, auto params, auto results) {
      const analysis::ComparisonQuery asked = comparison_query(params.getQuery());
      const std::pair builds(asked.old_document ? &browsers_.at(*asked.old_document) : nullptr, &browser);
      if (!comparison_ || compared_ != builds) comparison_.emplace(builds.first, browser);
      compared_ = builds;
      pages_.emplace(comparison_->changes(asked));
      results.setFinished(true);
    });
  }

  kj::Promise<void> changes(ChangesContext context) override {
    return answer(context, [&](auto params, auto results) {
      results.setNext(pages_.value().write(results.initPage(), params.getFirst()));
    });
  }

 private:
  template <class Context, class Body>
  kj::Promise<void> query(Context context, Body body) {
    return answer(context, [&](auto params, auto results) {
      body(browsers_.at(params.getDocument()), params, results);
    });
  }

  LentDescriptors& descriptors_;
  OpenProgram open_;
  std::deque<Browser> browsers_;
  std::pair<Browser*, const Browser*> compared_;
  std::optional<Comparison> comparison_;
  std::optional<DiffPages> pages_;
  analysis::PseudocodePages pseudocode_;
};

}  // namespace

capnp::Capability::Client make_service(LentDescriptors& descriptors, OpenProgram open) {
  return kj::heap<Service>(descriptors, std::move(open));
}

}  // namespace rea::engine
