#include "workers/native/service.h"

#include <deque>
#include <future>
#include <optional>
#include <utility>

#include "ipc/analysis_wire.h"
#include "ipc/error.h"
#include "ipc/pseudocode_wire.h"
#include "workers/engine/requests.h"
#include "workers/native/decompile/decompiler.h"
#include "workers/native/diff/build_pair.h"
#include "workers/native/formats/loader.h"
#include "workers/native/queries.h"
#include "workers/streams/codecs.h"

namespace rea::native {
namespace {

using namespace std::chrono_literals;
using analysis::to_wire;
using analysis::wire_size;

// Of one file. Any further slice is loaded again when it is asked about.
constexpr std::size_t most_slices_kept_loaded = 2;
constexpr auto progress_interval = 100ms;

// Some code is scanned more than once, so the total can grow.
template <class Results>
void report_progress(Results results, std::uint64_t done, std::uint64_t expected) {
  results.setDone(done);
  results.setTotal(std::max(expected, done));
}

class Slice {
 public:
  explicit Slice(std::string_view bytes) : bytes_(bytes) {}

  Program& program() {
    if (!program_) program_ = std::make_unique<Program>(bytes_);
    return *program_;
  }

  // Only once it has been analysed.
  Decompiler& decompiler() {
    if (!decompiler_) decompiler_.emplace(program());
    return *decompiler_;
  }

  // One that has not been analysed.
  std::unique_ptr<Program> take_program() {
    return program_ && !analysis_.valid() ? std::move(program_) : std::make_unique<Program>(bytes_);
  }

  void unload() { program_.reset(); }

  // On a thread of its own, so that progress can be asked for.
  const std::shared_future<void>& start_analysis() {
    if (!analysis_.valid())
      analysis_ = std::async(std::launch::async, &Program::analyze, &program(), Skeletons::drop,
                             std::ref(bytes_scanned_));
    return analysis_;
  }

  [[nodiscard]] std::uint64_t bytes_scanned() const { return bytes_scanned_; }

 private:
  std::string_view bytes_;
  std::unique_ptr<Program> program_;
  std::optional<Decompiler> decompiler_;
  std::atomic<std::uint64_t> bytes_scanned_ = 0;
  std::shared_future<void> analysis_;  // last, since its thread writes the others
};

class Service final : public wire::code::Engine::Server {
 public:
  explicit Service(LentDescriptors& descriptors) : descriptors_(descriptors) {}

  kj::Promise<void> open(OpenContext context) override {
    return answer(context, [&](auto params, auto results) {
      const std::string_view file = engine::map_file(descriptors_.take(params.getSlot()));
      if (file.empty()) throw_malformed("a program", "it is empty");
      std::vector<analysis::Document> documents;
      for (const std::string_view bytes : split_slices(unpacked(file))) {
        const Image& image = slices_.emplace_back(bytes).program().image();
        documents.push_back({.architecture = image.outline.architecture,
                             .entry = image.entry,
                             .segments = image.segments,
                             .limitations = image.outline.limitations,
                             .format = image.outline.format,
                             .variant = image.outline.variant});
        if (image.is_object && image.format == Format::elf)
          documents.back().limitations.emplace_back("This is an object file, so its addresses are made up.");
        if (documents.size() > most_slices_kept_loaded) slices_.back().unload();
      }
      to_wire(results.initDocuments(wire_size(documents)), documents);
    });
  }

  kj::Promise<void> analyze(AnalyzeContext context) override {
    return answer(context, [&](auto params, auto results) {
      Slice& slice = slices_.at(params.getDocument());
      results.setFinished(slice.start_analysis().wait_for(progress_interval) == std::future_status::ready);
      report_progress(results, slice.bytes_scanned(), slice.program().code_size());
    });
  }

  kj::Promise<void> list(ListContext context) override {
    return query(context, [](Program& program, auto params, auto results) {
      const auto page = native::list(program, analysis::from_wire(params.getQuery()));
      to_wire(results.initItems(wire_size(page.items)), page.items);
      results.setTotal(page.total);
    });
  }

  kj::Promise<void> findName(FindNameContext context) override {
    return query(context, [](Program& program, auto params, auto results) {
      const analysis::NameLookup found = find_name(program, view(params.getName()));
      if (found.address) to_wire(results.initAddress(), *found.address);
      to_wire(results.initNearMatches(wire_size(found.near_matches)), found.near_matches);
      to_wire(results.initNamesakes(wire_size(found.namesakes)), found.namesakes);
    });
  }

  kj::Promise<void> locate(LocateContext context) override {
    return query(context, [](Program& program, auto params, auto results) {
      to_wire(results.initLocation(), native::locate(program, params.getAddress()));
    });
  }

  kj::Promise<void> referencesTo(ReferencesToContext context) override {
    return query(context, [](Program& program, auto params, auto results) {
      const std::vector<Address> sources = references_to(program, params.getAddress());
      to_wire(results.initSources(wire_size(sources)), sources);
    });
  }

  kj::Promise<void> procedure(ProcedureContext context) override {
    return query(context, [](Program& program, auto params, auto results) {
      const auto found = describe_procedure(
          program, {params.getAddress(), params.getMaxInstructions(), params.getWithAssembly()});
      if (found) to_wire(results.initProcedure(), *found);
    });
  }

  kj::Promise<void> annotate(AnnotateContext context) override {
    return query(context, [](Program& program, auto params, auto results) {
      results.setApplied(program.annotate(
          {analysis::enum_from_wire(params.getKind(), analysis::AnnotationKind::bookmark),
           params.getAddress(), analysis::maybe_from_wire(params.hasText(), params.getText())}));
    });
  }

  kj::Promise<void> linkage(LinkageContext context) override {
    return query(context, [](Program& program, auto, auto results) {
      to_wire(results.initLinkage(), program.linkage());
    });
  }

  kj::Promise<void> pseudocode(PseudocodeContext context) override {
    return query(context, [&](Program& program, auto params, auto results) {
      pseudocode_.answer(params, results, [&](Address address, analysis::PseudocodeForm form) {
        const Function* function = program.function_holding(address);
        if (function == nullptr) return analysis::Pseudocode();
        return slices_.at(params.getDocument()).decompiler().decompile(*function, form);
      });
    });
  }

  kj::Promise<void> pseudocodeBatch(PseudocodeBatchContext context) override {
    return query(context, [&](Program&, auto params, auto results) {
      const std::vector<Address> addresses = analysis::list_from_wire(params.getAddresses());
      analysis::write_batch(results,
                            slices_.at(params.getDocument()).decompiler().decompile_together(addresses));
    });
  }

  kj::Promise<void> declaredLinkage(DeclaredLinkageContext context) override {
    return answer(context, [&](auto params, auto results) {
      to_wire(results.initLinkage(), slices_.at(params.getDocument()).program().declared_linkage());
    });
  }

  kj::Promise<void> compare(CompareContext context) override {
    return answer(context, [&](auto params, auto results) {
      if (!pair_ || compared_document_ != params.getDocument()) {
        pair_.reset();
        compared_document_ = params.getDocument();
        const analysis::ComparisonQuery query = engine::comparison_query(params.getQuery());
        pair_.emplace(query.old_document ? slices_.at(*query.old_document).take_program() : nullptr,
                      slices_.at(compared_document_).take_program(), query);
      }
      results.setFinished(pair_->finishes_within(progress_interval));
      report_progress(results, pair_->work_done(), pair_->work_in_all());
    });
  }

  kj::Promise<void> changes(ChangesContext context) override {
    return answer(context, [&](auto params, auto results) {
      results.setNext(pair_.value().pages().write(results.initPage(), params.getFirst()));
    });
  }

 private:
  // Distributions compress each kernel module by itself.
  std::string_view unpacked(std::string_view file) {
    constexpr std::size_t most_bytes = 64 << 20;
    const std::optional<Codec> codec = codec_of(file);
    if (!codec || file.size() > most_bytes) return file;
    try {
      std::optional<std::string> plain =
          read_all(*decompress(*codec, stream_of(std::string(file))), most_bytes);
      return plain ? std::string_view(unpacked_.emplace_back(std::move(*plain))) : file;
    } catch (const Damage&) {
      return file;
    }
  }

  template <class Context, class Body>
  kj::Promise<void> query(Context context, Body body) {
    return answer(context, [&](auto params, auto results) {
      Slice& slice = slices_.at(params.getDocument());
      slice.start_analysis().get();
      body(slice.program(), params, results);
    });
  }

  LentDescriptors& descriptors_;
  std::deque<std::string> unpacked_;
  std::deque<Slice> slices_;
  std::optional<BuildPair> pair_;  // one at a time, so that memory does not grow with the number of slices
  std::uint32_t compared_document_ = 0;
  analysis::PseudocodePages pseudocode_;
};

}  // namespace

capnp::Capability::Client make_service(LentDescriptors& descriptors) {
  return kj::heap<Service>(descriptors);
}

}  // namespace rea::native
