#include "broker/operations/explain/examiner.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <map>

#include "broker/compare/explain/paths.h"
#include "broker/operations/analysis/native_binary.h"
#include "broker/operations/inventory/both_sides.h"
#include "broker/operations/packages/fetch.h"
#include "broker/operations/session.h"
#include "ipc/text.h"

namespace rea::explain {
namespace {

using analysis::BinarySummary;
using analysis::NativeBinary;

constexpr std::size_t old_side = 0;
constexpr std::size_t new_side = 1;

// Hunks are kept for every file until they are ranked, so many files share one allowance.
constexpr std::size_t all_detail_bytes = 32 << 20;
constexpr std::size_t one_file_detail_bytes = 8 << 20;
constexpr std::size_t most_detail_bytes = 48 << 10;
constexpr std::size_t least_detail_bytes = 2 << 10;

constexpr std::uint64_t bytes_worth_a_launch = 256 << 10;

struct Job {
  Examination* examination = nullptr;
  std::array<std::optional<std::size_t>, 2> fetched;  // its place in each side's batch

  [[nodiscard]] const std::string& path() const { return examination->pair.path(); }
  [[nodiscard]] const ScannedEntry* entry(std::size_t side) const {
    if (side == new_side) return examination->pair.after;
    return examination->has_old_bytes() ? examination->pair.before : nullptr;
  }
};

// A manifest speaks for the folder that it is in, or for the one above its own.
std::string scope_of_manifest(std::string_view path) {
  const bool stands_in_place = file_name(path) == "package.json" || file_name(path) == "Info.plist" ||
                               (file_name(path) == "PKG-INFO" && !folder_of(path).ends_with(".egg-info"));
  return std::string(stands_in_place ? folder_of(path) : folder_of(folder_of(path)));
}

std::string listing_of(NativeBinary* binary, std::optional<analysis::Address> address, std::size_t slice) {
  std::string listing;
  if (binary == nullptr || !address) return listing;
  for (const std::string& line : binary->assembly(*address, slice)) listing += line + "\n";
  return listing;
}

class Examiner {
 public:
  Examiner(const Call& call, Package& before, Package& after, std::span<const content::Substitution> renames,
           const Thoroughness& thoroughness)
      : call_(call), packages_{&before, &after}, renames_(renames), thoroughness_(thoroughness) {}

  void run(ContentWorker& first_worker, std::span<Examination> examinations) {
    for (Examination& examination : examinations) {
      if (examination.needs_reading()) jobs_.push_back({&examination});
    }
    if (jobs_.empty()) return;
    // What does not fit in a batch goes unread, so the most telling files go first.
    std::stable_sort(jobs_.begin(), jobs_.end(),
                     [](const Job& a, const Job& b) { return urgency(a) < urgency(b); });
    ContentWorker second_worker(call_.session().supervisor(), call_.cancellation());
    const bool has_work_for_two = bytes_beside_the_largest() > bytes_worth_a_launch;
    const auto launch = std::async(std::launch::async, [&] {
      if (has_work_for_two) second_worker.ensure_running();
    });
    const bool compares_programs = std::any_of(jobs_.begin(), jobs_.end(), [](const Job& job) {
      return job.entry(old_side) != nullptr && job.entry(old_side)->magic != Magic::none &&
             job.entry(new_side)->magic != Magic::none;
    });
    native_workers_ = std::make_unique<analysis::NativeWorkers>(
        call_.session().supervisor(), call_.cancellation(), compares_programs ? 2 : 0);
    on_both_sides(call_, [&](const Call& part, std::size_t side) { fetch(part, side); });

    // Manifests give the versions whose bump is noise elsewhere.
    const auto others = std::stable_partition(jobs_.begin(), jobs_.end(),
                                              [](const Job& job) { return is_manifest(job.path()); });
    std::stable_sort(others, jobs_.end(), [](const Job& a, const Job& b) {
      return a.entry(new_side)->size > b.entry(new_side)->size;
    });
    for (const Job& job : std::span(jobs_.begin(), others)) {
      read(call_, first_worker, job);
      if (const auto& report = job.examination->report) {
        for (const auto& version : report->versions)
          versions_.emplace(scope_of_manifest(job.path()), version);
      }
    }
    std::atomic<std::size_t> next = others - jobs_.begin();
    on_both_sides(call_, [&](const Call& part, std::size_t lane) {
      for (std::size_t index = next++; index < jobs_.size(); index = next++) {
        part.cancellation().check();
        if (lane == 0) call_.report({static_cast<double>(index), jobs_.size(), "Comparing files"});
        read(part, lane == 1 && has_work_for_two ? second_worker : first_worker, jobs_[index]);
      }
    });
  }

 private:
  [[nodiscard]] std::uint64_t bytes_beside_the_largest() const {
    std::uint64_t total = 0;
    std::uint64_t largest = 0;
    for (const Job& job : jobs_) {
      total += job.entry(new_side)->size;
      largest = std::max(largest, job.entry(new_side)->size);
    }
    return total - largest;
  }

  static int urgency(const Job& job) {
    return is_manifest(job.path()) || is_install_script(job.path()) ? -1
                                                                    : static_cast<int>(role_of(job.path()));
  }

  void fetch(const Call& part, std::size_t side) {
    Package& package = *packages_[side];
    const std::unique_ptr<PackageReader> reader = std::move(package.reader);
    std::vector<WantedEntry> wanted;
    for (Job& job : jobs_) {
      const ScannedEntry* entry = job.entry(side);
      if (entry == nullptr || entry->size > content::max_file_bytes) continue;
      job.fetched[side] = wanted.size();
      wanted.push_back({.path = package.is_single_file ? "." : entry->path});
    }
    if (!wanted.empty()) batches_[side] = std::move(*reader).fetch(part, wanted);
  }

  // Empty if that side's bytes are at hand, or there are none to have.
  [[nodiscard]] std::string obstacle_to(const Job& job, std::size_t side) const {
    const ScannedEntry* entry = job.entry(side);
    if (entry == nullptr) return {};
    if (!job.fetched[side])
      return fmt::format("Files over {} are not read.", human_bytes(content::max_file_bytes));
    const FetchedEntry& fetched = batches_[side].entries.at(*job.fetched[side]);
    if (fetched.unavailable.empty() && fetched.sha256 != entry->sha256) {
      throw artifact_failure(ArtifactFault::integrity,
                             fmt::format("{} in {} changed while it was being compared.", quote(entry->path),
                                         quote(packages_[side]->root.path())),
                             "Run the comparison again once nothing is writing to it.");
    }
    return fetched.unavailable;
  }

  [[nodiscard]] std::optional<ByteRange> range_of(const Job& job, std::size_t side) const {
    if (!job.fetched[side]) return std::nullopt;
    const FetchedEntry& fetched = batches_[side].entries[*job.fetched[side]];
    return ByteRange{batches_[side].file.get(), fetched.position, fetched.length};
  }

  [[nodiscard]] content::Question question_for(const Job& job) const {
    content::Question question{.path = job.path(), .role = role_of(job.path())};
    question.detail_bytes =
        std::clamp(all_detail_bytes / jobs_.size(), least_detail_bytes, most_detail_bytes);
    if (job.entry(old_side) == nullptr) question.detail_bytes = least_detail_bytes;
    if (thoroughness_.is_one_file) question.detail_bytes = one_file_detail_bytes;
    if (job.entry(old_side) == nullptr) return question;

    question.substitutions.assign(renames_.begin(), renames_.end());
    for (std::string_view scope = job.path(); !scope.empty();) {
      scope = folder_of(scope);
      const auto [first, last] = versions_.equal_range(std::string(scope));
      for (auto version = first; version != last; ++version)
        question.substitutions.push_back(version->second);
    }
    return question;
  }

  void read(const Call& part, ContentWorker& worker, const Job& job) const {
    Examination& examination = *job.examination;
    examination.obstacle = obstacle_to(job, new_side);
    if (examination.obstacle.empty()) examination.obstacle = obstacle_to(job, old_side);
    if (!examination.obstacle.empty()) return;
    worker.ensure_running();
    try {
      examination.report =
          worker.compare(question_for(job), range_of(job, old_side), *range_of(job, new_side));
      if (examination.report->form == content::Form::executable && examination.report->noise.empty()) {
        read_programs(part, worker, job);
      }
    } catch (const Failure& failure) {
      if (failure.error().code == ErrorCode::cancelled) throw;
      examination.obstacle = failure.error().message;
    }
  }

  void read_programs(const Call& part, ContentWorker& worker, const Job& job) const {
    std::array<std::optional<NativeBinary>, 2> binaries;
    std::array<std::vector<BinarySummary>, 2> slices;
    on_both_sides(part, [&](const Call&, std::size_t side) {
      if (job.entry(side) == nullptr || (side == old_side && job.entry(side)->magic == Magic::none)) return;
      const Fd file = batches_[side].file_of(*job.fetched[side]);
      NativeBinary& binary = binaries[side].emplace(*native_workers_, file.get(), part.cancellation());
      for (std::size_t slice = 0; slice < binary.slices().size(); ++slice) {
        slices[side].push_back(job.entry(old_side) != nullptr ? binary.summary(slice)
                                                              : binary.outline(slice));
      }
    });

    const std::vector<BinarySummary>& olds = slices[old_side];
    const BinarySummary nothing;
    for (std::size_t slice = 0; slice < slices[new_side].size(); ++slice) {
      const BinarySummary& after = slices[new_side][slice];
      auto before = std::find_if(olds.begin(), olds.end(),
                                 [&](auto& old) { return old.architecture == after.architecture; });
      if (olds.size() == 1 && slices[new_side].size() == 1) before = olds.begin();
      ProgramDiff diff = compare_programs(before == olds.end() ? nothing : *before, after);
      for (std::size_t rank = 0; rank < diff.functions.size(); ++rank) {
        FunctionChange& function = diff.functions[rank];
        if (!wants_assembly(function, rank)) continue;
        function.assembly =
            worker.compare_listings(listing_of(before == olds.end() ? nullptr : &*binaries[old_side],
                                               function.old_address, before - olds.begin()),
                                    listing_of(&*binaries[new_side], function.new_address, slice));
        for (content::Hunk& hunk : function.assembly) hunk.heading = function.name;
      }
      job.examination->programs.push_back(std::move(diff));
    }
    // Each waits for its worker to be gone.
    on_both_sides(part, [&](const Call&, std::size_t side) { binaries[side].reset(); });
  }

  [[nodiscard]] bool wants_assembly(const FunctionChange& function, std::size_t rank) const {
    return thoroughness_.function ? function.answers_to(*thoroughness_.function)
                                  : rank < thoroughness_.leading_functions;
  }

  const Call& call_;
  std::array<Package*, 2> packages_;
  std::span<const content::Substitution> renames_;
  const Thoroughness& thoroughness_;
  std::vector<Job> jobs_;
  std::array<FetchedBatch, 2> batches_;
  std::unique_ptr<analysis::NativeWorkers> native_workers_;
  std::multimap<std::string, content::Substitution> versions_;  // by the folder that they hold for
};

}  // namespace

void examine(const Call& call, ContentWorker& worker, Package& before, Package& after,
             std::span<Examination> examinations, std::span<const content::Substitution> renames,
             const Thoroughness& thoroughness) {
  Examiner(call, before, after, renames, thoroughness).run(worker, examinations);
}

}  // namespace rea::explain
