#include "workers/session/diff/content_worker.h"

#include <algorithm>

#include "ipc/components_wire.h"
#include "ipc/content_wire.h"
#include "ipc/edit_kind.h"
#include "ipc/shared/fd.h"
#include "workers/session/supervisor/worker.h"

namespace rea::explain {
namespace {

using Wire = wire::Content;

// With paths of the greatest length, a request still fits in a message.
constexpr std::size_t items_per_request = 4096;
constexpr Patience patience{.timeout = std::chrono::minutes(3)};

void encode(const content::Question& question, Wire::Question::Builder out) {
  out.setPath(as_data(question.path));
  encode(question.use, out.initUse());
  out.setIsNewlyUsed(question.is_newly_used);
  out.setDetailBytes(question.detail_bytes);
  out.setQuotesNoise(question.quotes_noise);
  auto versions = out.initVersions(question.versions.size());
  for (unsigned index = 0; index < versions.size(); ++index)
    encode(question.versions[index], versions[index]);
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
    content::Report report{
        .form = member(in.getForm(), content::last_form),
        .added_lines = in.getAddedLines(),
        .removed_lines = in.getRemovedLines(),
        .hunk_count = in.getHunkCount(),
        .change_digest = Digest::from_bytes(view(in.getChangeDigest())).value_or(Digest())};
    for (const auto noise : in.getNoise()) report.noise.insert(member(noise, content::last_noise));
    for (const auto caveat : in.getCaveats()) report.caveats.insert(member(caveat, content::last_caveat));
    require(in.getHunks().size() <= report.hunk_count, "more hunks than it counted");
    for (const auto hunk : in.getHunks()) report.hunks.push_back(read(hunk));
    require(in.getObservations().size() <= static_cast<unsigned>(content::last_topic) + 1,
            "too many observations");
    for (const auto observation : in.getObservations()) report.observations.push_back(read(observation));
    require(in.getVersions().size() <= 8, "too many versions");
    for (const auto version : in.getVersions())
      report.versions.push_back(
          {text(version.getPackage()), text(version.getBefore()), text(version.getAfter())});
    return report;
  }

  content::Profile read(Wire::Profile::Reader in, std::uint32_t most_signs) {
    content::Profile profile{.report = read(in.getReport()),
                             .language = text(in.getLanguage()),
                             .gist = text(in.getGist()),
                             .is_masquerade = in.getIsMasquerade(),
                             .starts_nothing = in.getStartsNothing(),
                             .is_object = in.getIsObject(),
                             .damage = text(in.getDamage())};
    const std::size_t topics = static_cast<std::size_t>(content::last_topic) + 1;
    require(in.getSigns().size() <= topics * most_signs + content::max_signs_per_topic, "too many signs");
    for (const auto sign : in.getSigns()) {
      profile.signs.push_back({member(sign.getTopic(), content::last_topic), sign.getLine(),
                               text(sign.getFunction()), text(sign.getText()), text(sign.getHost()),
                               sign.getMore()});
    }
    if (in.hasIdentity()) {
      const auto identity = in.getIdentity();
      profile.identity = {text(identity.getEcosystem()), text(identity.getName()),
                          text(identity.getVersion()), text(identity.getDescription()),
                          text(identity.getLicense())};
    }
    return profile;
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
                       .focus = in.getFocus(),
                       .appraisal = {member(in.getEditKind(), content::last_edit_kind), in.getWeight()}};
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

bool is_in_range(const content::Use& use, std::size_t file_count) {
  return use.role <= content::last_file_role && use.runs <= content::last_trigger &&
         use.read <= content::last_trigger && use.via.value_or(0) < file_count &&
         std::ranges::all_of(
             use.tasks,
             [](const auto& task) {
               return task.first.size() <= content::max_line_bytes && task.second <= content::last_trigger;
             });
}

}  // namespace

ContentWorker::ContentWorker(Supervisor& supervisor, const Cancellation& cancellation,
                             content::Renames renames)
    : supervisor_(supervisor), cancellation_(cancellation), renames_(std::move(renames)) {}

ContentWorker::~ContentWorker() = default;

void ContentWorker::ensure_running() {
  const std::scoped_lock lock(turn_);
  if (worker_ && worker_->is_alive()) return;
  slots_.clear();
  worker_ = supervisor_.launch({.kind = "content"}, cancellation_);
  auto rename = renames_.begin();
  for (std::size_t sent = 0; sent < renames_.size(); sent += items_per_request) {
    worker_->call<Wire>(cancellation_, [&](Wire::Client& content) {
      auto request = content.addRenamesRequest();
      for (auto out : request.initRenames(std::min(items_per_request, renames_.size() - sent))) {
        out.setBefore(as_data(rename->first));
        out.setAfter(as_data(rename++->second));
      }
      return request;
    });
  }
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

void ContentWorker::add_files(std::span<const Surveyed> files) {
  ensure_running();
  for (const Surveyed& surveyed : files) {
    if (surveyed.bytes) slot_of(surveyed.bytes->descriptor);
  }
  for (auto next = files.begin(); next != files.end();) {
    worker_->call<Wire>(cancellation_, [&](Wire::Client& content) {
      auto request = content.addFilesRequest();
      for (auto out : request.initFiles(std::min<std::size_t>(items_per_request, files.end() - next))) {
        const auto& [file, bytes] = *next++;
        out.setPath(as_data(file.path));
        out.setIsNew(file.is_new);
        out.setIsProgram(file.is_program);
        out.setIsRecord(file.is_record);
        if (file.link_target) out.setLinkTarget(as_data(*file.link_target));
        if (bytes) encode(*bytes, slots_.at(bytes->descriptor), out.initBytes());
      }
      return request;
    });
  }
}

content::ComponentList ContentWorker::components(std::span<const Surveyed> files,
                                                 std::string_view package_name) {
  const std::scoped_lock lock(turn_);
  add_files(files);
  const auto reply = worker_->call<Wire>(
      cancellation_,
      [&](Wire::Client& content) {
        auto request = content.componentsRequest();
        request.setPackageName(as_data(package_name));
        return request;
      },
      patience);
  std::optional<content::ComponentList> list = content::decode(reply->getComponents(), files.size());
  if (!list) worker_->reject("a component that is out of bounds");
  return std::move(*list);
}

content::Survey ContentWorker::survey(std::span<const Surveyed> files) {
  const std::scoped_lock lock(turn_);
  add_files(files);
  const auto reply = worker_->call<Wire>(
      cancellation_, [](Wire::Client& content) { return content.surveyRequest(); }, patience);
  if (reply->getUses().size() != files.size()) worker_->reject("a survey of other files than it was given");
  content::Survey survey;
  for (const auto use : reply->getUses()) {
    if (!is_in_range(survey.uses.emplace_back(content::decode(use)), files.size()))
      worker_->reject("a use that is out of range");
  }
  for (const auto topic : reply->getOldAbilities()) survey.old_abilities.insert(content::Topic{topic});
  return survey;
}

content::Survey ContentWorker::survey_or_gap(std::span<const Surveyed> files, std::vector<Finding>& gaps) {
  ensure_running();
  try {
    return survey(files);
  } catch (const Failure& failure) {
    if (failure.error().code == ErrorCode::cancelled) throw;
    gaps.push_back({.kind = is_sandbox_violation(failure) ? Kind::sandbox_violation : Kind::not_examined,
                    .path = ".",
                    .reason = "What the packages run could not be worked out.",
                    .facts = {{"Cause", {failure.error().message}}}});
    return {.uses = std::vector<content::Use>(files.size())};
  }
}

content::Report ContentWorker::compare(const content::Question& question, std::optional<ByteRange> before,
                                       ByteRange after) {
  const std::scoped_lock lock(turn_);
  ensure_running();
  const std::uint32_t old_slot = before ? slot_of(before->descriptor) : 0;
  const std::uint32_t new_slot = slot_of(after.descriptor);
  const auto reply = worker_->call<Wire>(
      cancellation_,
      [&](auto& content) {
        auto request = content.compareRequest();
        encode(question, request.initQuestion());
        if (before) encode(*before, old_slot, request.initLeft());
        encode(after, new_slot, request.initRight());
        return request;
      },
      patience);
  return ReportReader(*worker_, question).read(reply->getReport());
}

std::vector<content::Profile> ContentWorker::profile(std::span<const Profiled> files,
                                                     std::uint32_t most_signs) {
  const std::scoped_lock lock(turn_);
  ensure_running();
  for (const Profiled& file : files) slot_of(file.bytes.descriptor);
  const auto reply = worker_->call<Wire>(
      cancellation_,
      [&](Wire::Client& content) {
        auto request = content.profileRequest();
        request.setMostSigns(most_signs);
        auto next = files.begin();
        for (auto out : request.initFiles(files.size())) {
          encode(next->question, out.initQuestion());
          encode(next->bytes, slots_.at(next->bytes.descriptor), out.initBytes());
          ++next;
        }
        return request;
      },
      patience);
  if (reply->getProfiles().size() != files.size())
    worker_->reject("profiles of other files than it was given");
  std::vector<content::Profile> profiles;
  for (const auto profile : reply->getProfiles())
    profiles.push_back(ReportReader(*worker_, files[profiles.size()].question).read(profile, most_signs));
  return profiles;
}

std::vector<content::Hunk> ContentWorker::compare_listings(std::string_view before, std::string_view after) {
  return compare_texts({.use = {.role = content::Role::listing}, .detail_bytes = 1 << 20}, before, after)
      .hunks;
}

std::vector<content::Observation> ContentWorker::compare_addresses(std::string before, std::string after) {
  // As binary data, in which nothing else is looked for.
  const std::string zeros(16, '\0');
  std::vector<content::Observation> found =
      compare_texts({}, before.insert(0, zeros), after.insert(0, zeros)).observations;
  std::erase_if(found, [](const content::Observation& each) {
    return each.topic != content::Topic::host && each.topic != content::Topic::url;
  });
  return found;
}

content::Report ContentWorker::compare_texts(const content::Question& question, std::string_view before,
                                             std::string_view after) {
  const std::scoped_lock lock(turn_);
  const Fd file = make_memory_file("texts");
  write_all(file.get(), before);
  write_all(file.get(), after);
  seal_memory_file(file.get());
  ensure_running();
  slot_of(file.get());
  // The number will be another file's once this one is closed.
  const auto forget = kj::defer([&] { slots_.erase(file.get()); });
  return compare(question, ByteRange{file.get(), 0, before.size()},
                 {file.get(), before.size(), after.size()});
}

bool is_sandbox_violation(const Failure& failure) {
  const auto* code = std::get_if<std::string>(failure.error().detail("failure_code"));
  return code != nullptr && *code == "sandbox_violation";
}

}  // namespace rea::explain
