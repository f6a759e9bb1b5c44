#include "broker/operations/explain/content_worker.h"

#include "broker/supervisor/worker.h"
#include "ipc/content.capnp.h"
#include "ipc/fd.h"

namespace rea::explain {
namespace {

using Wire = wire::Content;

void encode(const content::Question& question, Wire::Question::Builder out) {
  out.setPath(as_data(question.path));
  out.setRole(static_cast<std::uint8_t>(question.role));
  out.setDetailBytes(question.detail_bytes);
  out.setQuotesNoise(question.quotes_noise);
  auto substitutions = out.initSubstitutions(question.substitutions.size());
  for (unsigned index = 0; index < substitutions.size(); ++index) {
    const auto& [before, after, noise] = question.substitutions[index];
    substitutions[index].setBefore(as_data(before));
    substitutions[index].setAfter(as_data(after));
    substitutions[index].setNoise(static_cast<std::uint8_t>(noise));
  }
}

void encode(ByteRange range, std::uint32_t slot, Wire::Source::Builder out) {
  out.setSlot(slot);
  out.setOffset(range.offset);
  out.setLength(range.length);
}

// Reads a report, and rejects the worker at the first thing that is out of bounds.
class ReportReader {
 public:
  ReportReader(Worker& worker, const content::Question& question)
      : worker_(worker), hunk_bytes_left_(question.detail_bytes + 4 * content::max_line_bytes) {}

  content::Report read(Wire::Report::Reader in) {
    content::Report report{.form = member(in.getForm(), content::last_form),
                           .added_lines = in.getAddedLines(),
                           .removed_lines = in.getRemovedLines(),
                           .hunk_count = in.getHunkCount(),
                           .change_digest = Digest::from_bytes(view(in.getChangeDigest())).value_or(Digest()),
                           .package_name = text(in.getPackageName()),
                           .install_commands = text(in.getInstallCommands())};
    for (const auto noise : in.getNoise()) report.noise.insert(member(noise, content::last_noise));
    for (const auto caveat : in.getCaveats()) report.caveats.insert(member(caveat, content::last_caveat));
    require(in.getHunks().size() <= report.hunk_count, "more hunks than it counted");
    for (const auto hunk : in.getHunks()) report.hunks.push_back(read(hunk));
    require(in.getObservations().size() <= static_cast<unsigned>(content::last_topic) + 1,
            "too many observations");
    for (const auto observation : in.getObservations()) report.observations.push_back(read(observation));
    require(in.getVersions().size() <= 8, "too many versions");
    for (const auto version : in.getVersions())
      report.versions.push_back({text(version.getBefore()), text(version.getAfter())});
    return report;
  }

 private:
  void require(bool holds, std::string_view fault) {
    if (!holds) worker_.reject(fault);
  }

  template <class Enumeration>
  Enumeration member(std::uint8_t number, Enumeration last) {
    require(number <= static_cast<std::uint8_t>(last), "an unknown enumeration value");
    return static_cast<Enumeration>(number);
  }

  std::string text(capnp::Data::Reader data) {
    require(data.size() <= content::max_line_bytes, "an overlong text");
    return std::string(view(data));
  }

  content::Hunk read(Wire::Hunk::Reader in) {
    content::Hunk hunk{.old_line = in.getOldLine(),
                       .new_line = in.getNewLine(),
                       .heading = text(in.getHeading()),
                       .omitted_lines = in.getOmittedLines(),
                       .interest = member(in.getInterest(), content::last_interest),
                       .focus = in.getFocus()};
    require(hunk.focus < in.getLines().size(), "a hunk without the line that it points to");
    for (const auto data : in.getLines()) {
      const std::string& line = hunk.lines.emplace_back(text(data));
      require(line.find_first_of(" -+") == 0, "a hunk line without a sign");
      hunk_bytes_left_ -= std::ssize(line);
      require(hunk_bytes_left_ >= 0, "more text than it was asked for");
    }
    return hunk;
  }

  content::Observation read(Wire::Observation::Reader in) {
    content::Observation observation{.topic = member(in.getTopic(), content::last_topic),
                                     .total = in.getTotal()};
    const std::size_t count = in.getValues().size();
    require(count > 0 && count <= observation.total && count <= content::max_observed_values,
            "a miscounted observation");
    for (const auto value : in.getValues()) observation.values.push_back(text(value));
    return observation;
  }

  Worker& worker_;
  std::int64_t hunk_bytes_left_;
};

}  // namespace

ContentWorker::ContentWorker(Supervisor& supervisor, const Cancellation& cancellation)
    : supervisor_(supervisor), cancellation_(cancellation) {}

ContentWorker::~ContentWorker() = default;

void ContentWorker::start_ahead() {
  if (!is_started_ahead_.exchange(true))
    start_ = std::async(std::launch::async, [this] { ensure_running(); });
}

void ContentWorker::ensure_running() {
  const std::scoped_lock lock(turn_);
  if (worker_ && worker_->is_alive()) return;
  slots_.clear();
  worker_ = supervisor_.launch({.kind = "content"}, cancellation_);
}

void ContentWorker::dismiss() {
  const std::scoped_lock lock(turn_);
  if (worker_) worker_->dismiss();
}

std::uint32_t ContentWorker::slot_of(int descriptor) {
  const auto known = slots_.find(descriptor);
  if (known != slots_.end()) return known->second;
  return slots_.emplace(descriptor, worker_->lend(descriptor, cancellation_)).first->second;
}

content::Report ContentWorker::compare(const content::Question& question, std::optional<ByteRange> before,
                                       ByteRange after) {
  const std::scoped_lock lock(turn_);
  ensure_running();
  const std::uint32_t old_slot = before ? slot_of(before->descriptor) : 0;
  const std::uint32_t new_slot = slot_of(after.descriptor);
  const auto reply = worker_->call<Wire>(cancellation_,
                                         [&](auto& content) {
                                           auto request = content.compareRequest();
                                           encode(question, request.initQuestion());
                                           if (before) encode(*before, old_slot, request.initLeft());
                                           encode(after, new_slot, request.initRight());
                                           return request;
                                         },
                                         {.timeout = std::chrono::minutes(3)});
  return ReportReader(*worker_, question).read(reply->getReport());
}

std::vector<content::Hunk> ContentWorker::compare_listings(std::string_view before, std::string_view after) {
  const std::scoped_lock lock(turn_);
  const Fd file = make_memory_file("listings");
  write_all(file.get(), before);
  write_all(file.get(), after);
  seal_memory_file(file.get());
  ensure_running();
  slot_of(file.get());
  // The number will be another file's once this one is closed.
  const auto forget = kj::defer([&] { slots_.erase(file.get()); });
  return compare({.role = content::Role::listing, .detail_bytes = 1 << 20},
                 ByteRange{file.get(), 0, before.size()}, {file.get(), before.size(), after.size()})
      .hunks;
}

}  // namespace rea::explain
