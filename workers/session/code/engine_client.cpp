#include "workers/session/code/engine_client.h"

#include "ipc/analysis_wire.h"
#include "ipc/error.h"
#include "ipc/pseudocode_wire.h"
#include "workers/session/code/diff_reader.h"
#include "workers/session/supervisor/worker.h"

namespace rea::analysis {
namespace {

using Service = wire::code::Engine;

constexpr std::size_t most_documents = 1 << 16;
constexpr std::size_t most_listing_bytes = 64 << 20;
// Of the worker's own time. Matching a browser's functions has nothing to count for over a minute.
constexpr auto longest_stall = std::chrono::minutes(4);

}  // namespace

template <class Prepare>
auto EngineClient::ask(Request request, Prepare prepare) {
  const auto about_document = [&](Service::Client& engine) {
    auto message = prepare(engine);
    message.setDocument(static_cast<std::uint32_t>(request.document));
    return message;
  };
  const bool is_kept = !deadlines_.kept_as.empty();
  try {
    return worker_->call<Service>(request.cancellation, about_document,
                                  {deadlines_.question, is_kept ? OnAbandon::keep : OnAbandon::kill});
  } catch (Failure& failure) {
    const ErrorCode code = failure.error().code;
    if (code == ErrorCode::provider_unavailable || code == ErrorCode::unreadable_output) is_broken_ = true;
    if (!is_kept || (code != ErrorCode::provider_timeout && code != ErrorCode::cancelled)) throw;
    throw std::move(failure).with("operation", deadlines_.kept_as);
  }
}

template <class Prepare, class Read>
void EngineClient::ask_all_pages(Request request, Prepare prepare, Read read) {
  std::uint64_t first = 0;
  do {
    const auto reply = ask(request, [&](Service::Client& engine) {
      auto message = prepare(engine);
      message.setFirst(first);
      return message;
    });
    if (reply->totalSize().wordCount * sizeof(capnp::word) > 3 * diff_page_bytes)
      worker_->reject("an oversized page");
    if (reply->getNext() != 0 && reply->getNext() <= first) worker_->reject("pages without end");
    read(*reply);
    first = reply->getNext();
  } while (first != 0);
}

template <class Prepare>
void EngineClient::ask_until_finished(Request request, Prepare prepare, const OnProgress& on_progress) {
  std::uint64_t done = 0;
  auto last_advance = worker_->time_taken();
  while (true) {
    const auto reply = ask(request, prepare);
    if (reply->getFinished()) return;
    if (reply->getDone() > done && reply->getDone() <= reply->getTotal()) {
      done = reply->getDone();
      last_advance = worker_->time_taken();
      if (on_progress) on_progress(done, reply->getTotal());
    } else if (worker_->time_taken() - last_advance > longest_stall) {
      throw Failure(ErrorCode::provider_timeout, "The analysis stopped making progress.",
                    "The file may be built to resist analysis; inventory_artifact still describes it.")
          .with("timeout_ms", std::int64_t{std::chrono::milliseconds(longest_stall).count()});
    }
  }
}

EngineClient::EngineClient(std::unique_ptr<Worker> worker, int descriptor, const Cancellation& cancellation,
                           EngineDeadlines deadlines, const Layout& layout)
    : worker_(std::move(worker)), deadlines_(std::move(deadlines)) {
  open(descriptor, layout, cancellation);
}

void EngineClient::open(int descriptor, const Layout& layout, const Cancellation& cancellation) {
  const std::uint32_t slot = worker_->lend(descriptor, cancellation);
  const auto prepare = [&](Service::Client& engine) {
    auto message = engine.openRequest();
    message.setSlot(slot);
    message.initLayout().setLanguage(as_data(layout.language));
    auto files = message.getLayout().initFiles(wire_size(layout.files));
    for (unsigned index = 0; index < files.size(); ++index) {
      files[index].setPath(as_data(layout.files[index].path));
      files[index].setOffset(layout.files[index].offset);
      files[index].setLength(layout.files[index].length);
      files[index].setIsContext(layout.files[index].is_context);
    }
    return message;
  };
  const auto reply = worker_->call<Service>(cancellation, prepare, {deadlines_.opening});
  if (reply->getDocuments().size() == 0 || reply->getDocuments().size() > most_documents)
    worker_->reject("an impossible number of documents");
  for (Document& document : list_from_wire(reply->getDocuments())) documents_.push_back(std::move(document));
}

EngineClient::~EngineClient() = default;

bool EngineClient::is_alive() const {
  return !is_broken_ && worker_->is_alive();
}

void EngineClient::analyze(Request request, const OnProgress& on_progress) {
  if (analyzed_.contains(request.document)) return;
  ask_until_finished(request, [](auto& engine) { return engine.analyzeRequest(); }, on_progress);
  analyzed_.insert(request.document);
}

Page<Item> EngineClient::list(Request request, const ListQuery& query) {
  const auto reply = ask(request, [&](auto& engine) {
    auto message = engine.listRequest();
    to_wire(message.initQuery(), query);
    return message;
  });
  const std::uint64_t total = reply->getTotal();
  if (reply->getItems().size() != std::min<std::uint64_t>(query.limit, total - std::min(total, query.offset)))
    worker_->reject("a page of the wrong size");
  return {list_from_wire(reply->getItems()), total};
}

NameLookup EngineClient::find_name(Request request, std::string_view name) {
  const auto reply = ask(request, [&](auto& engine) {
    auto message = engine.findNameRequest();
    message.setName(as_data(name));
    return message;
  });
  if (reply->getNearMatches().size() > 10) worker_->reject("too many near matches");
  if (reply->getNamesakes().size() > NameLookup::max_namesakes) worker_->reject("too many namesakes");
  return {maybe_from_wire(reply->hasAddress(), reply->getAddress()), list_from_wire(reply->getNearMatches()),
          list_from_wire(reply->getNamesakes())};
}

Location EngineClient::locate(Request request, Address address) {
  const auto reply = ask(request, [&](auto& engine) {
    auto message = engine.locateRequest();
    message.setAddress(address);
    return message;
  });
  return from_wire(reply->getLocation());
}

std::vector<Address> EngineClient::references_to(Request request, Address address) {
  const auto reply = ask(request, [&](auto& engine) {
    auto message = engine.referencesToRequest();
    message.setAddress(address);
    return message;
  });
  return list_from_wire(reply->getSources());
}

std::optional<Procedure> EngineClient::procedure(Request request, const ProcedureQuery& query) {
  const auto reply = ask(request, [&](auto& engine) {
    auto message = engine.procedureRequest();
    message.setAddress(query.address);
    message.setMaxInstructions(query.max_instructions);
    message.setWithAssembly(query.with_assembly);
    return message;
  });
  if (reply->getProcedure().getScanned() > query.max_instructions) worker_->reject("a scan beyond its limit");
  return maybe_from_wire(reply->hasProcedure(), reply->getProcedure());
}

bool EngineClient::annotate(Request request, const Annotation& annotation) {
  const auto reply = ask(request, [&](auto& engine) {
    auto message = engine.annotateRequest();
    message.setKind(static_cast<std::uint8_t>(annotation.kind));
    message.setAddress(annotation.address);
    if (annotation.text) to_wire(message.initText(), *annotation.text);
    return message;
  });
  return reply->getApplied();
}

Linkage EngineClient::linkage(Request request) {
  return from_wire(ask(request, [](auto& engine) { return engine.linkageRequest(); })->getLinkage());
}

Pseudocode EngineClient::pseudocode(Request request, Address entry, PseudocodeForm form) {
  Pseudocode whole;
  for (std::uint64_t bytes = 0;;) {
    const auto reply = ask(request, [&](auto& engine) {
      auto message = engine.pseudocodeRequest();
      message.setAddress(entry);
      message.setForm(static_cast<std::uint8_t>(form));
      message.setFirst(whole.lines.size());
      return message;
    });
    // A list of empty structs takes no room on the wire.
    const std::uint64_t lines = reply->getPage().getLines().size();
    const std::uint64_t page_bytes = reply->totalSize().wordCount * sizeof(capnp::word);
    bytes += page_bytes + lines * sizeof(PseudocodeLine);
    if (bytes > most_listing_bytes) {
      throw Failure(ErrorCode::truncated, "The function's pseudocode is longer than 64 MiB.",
                    "Read its assembly in pages with procedure_assembly.");
    }
    append_page(whole, reply->getPage());
    if (reply->getNext() == 0) return whole;
    if (lines == 0 || reply->getNext() != whole.lines.size() || page_bytes < pseudocode_page_bytes)
      worker_->reject("a page of the wrong size");
  }
}

std::vector<Pseudocode> EngineClient::pseudocode_batch(Request request,
                                                       const std::vector<Address>& addresses) {
  const auto reply = ask(request, [&](auto& engine) {
    auto message = engine.pseudocodeBatchRequest();
    to_wire(message.initAddresses(wire_size(addresses)), addresses);
    return message;
  });
  if (reply->getFunctions().size() != addresses.size()) worker_->reject("a batch of the wrong size");
  std::vector<Pseudocode> functions;
  std::uint64_t lines = 0;
  for (const auto function : reply->getFunctions()) {
    lines += function.getLines().size();
    if (lines > pseudocode_page_bytes / sizeof(capnp::word)) worker_->reject("an oversized page");
    append_page(functions.emplace_back(), function);
  }
  return functions;
}

Linkage EngineClient::declared_linkage(Request request) {
  return from_wire(ask(request, [](auto& engine) { return engine.declaredLinkageRequest(); })->getLinkage());
}

ProgramDiff EngineClient::compare(Request request, const ComparisonQuery& query) {
  const auto prepare = [&](Service::Client& engine) {
    auto message = engine.compareRequest();
    auto out = message.initQuery();
    if (query.old_document) out.setOldDocument(*query.old_document);
    if (query.file) out.setFile(*query.file);
    if (query.old_file) out.setOldFile(*query.old_file);
    out.setIsOutlineOnly(query.is_outline_only);
    out.setMostFunctions(query.most_functions);
    out.setMostInstructions(query.most_instructions);
    out.setWantedFunction(as_data(query.wanted_function));
    out.setWantsAssembly(query.wants_assembly);
    return message;
  };
  ask_until_finished(request, prepare, {});
  DiffReader reader(diff_bytes_left_);
  ask_all_pages(
      request, [](auto& engine) { return engine.changesRequest(); },
      [&](auto reply) { reader.read(reply.getPage()); });
  ProgramDiff diff = std::move(reader).finish();
  diff.architecture = documents_.at(request.document).variant;
  return diff;
}

}  // namespace rea::analysis
