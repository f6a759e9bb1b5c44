#include "broker/operations/explain/examiner.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <map>

#include "broker/compare/explain/paths.h"
#include "broker/operations/explain/program_pair.h"
#include "broker/operations/inventory/both_sides.h"
#include "broker/operations/packages/fetch.h"
#include "ipc/text.h"

namespace rea::explain {
namespace {

constexpr std::size_t old_side = 0;
constexpr std::size_t new_side = 1;

// Hunks are kept for every file until they are ranked, so many files share one allowance.
constexpr std::size_t all_detail_bytes = 32 << 20;
constexpr std::size_t one_file_detail_bytes = 8 << 20;
constexpr std::size_t most_detail_bytes = 48 << 10;
constexpr std::size_t least_detail_bytes = 2 << 10;

// Starting a second content worker costs about as much as comparing this much text.
constexpr std::uint64_t bytes_worth_a_launch = 4 << 20;

constexpr std::size_t functions_in_report = 24;

struct Job {
  Examination* examination = nullptr;
  std::array<std::optional<std::size_t>, 2> fetched;  // its place in each side's batch
  std::unique_ptr<ProgramPair> early_programs;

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

class Examiner {
 public:
  Examiner(const Call& call, Workers& workers, Package& before, Package& after,
           std::span<const content::Substitution> renames, const Thoroughness& thoroughness)
      : call_(call),
        workers_(workers),
        packages_{&before, &after},
        renames_(renames),
        thoroughness_(thoroughness) {}

  void run(std::span<Examination> examinations) {
    for (Examination& examination : examinations) {
      if (examination.needs_reading()) jobs_.push_back({&examination});
    }
    if (jobs_.empty()) return;
    // What does not fit in a batch goes unread, so the most telling files go first.
    std::stable_sort(jobs_.begin(), jobs_.end(),
                     [](const Job& a, const Job& b) { return urgency(a) < urgency(b); });
    const bool has_work_for_two = bytes_beside_the_largest() > bytes_worth_a_launch;
    if (has_work_for_two) workers_.content[1].start_ahead();
    on_both_sides(call_, [&](const Call& part, std::size_t side) { fetch(part, side); });

    // Manifests give the versions whose bump is noise elsewhere.
    const auto others = std::stable_partition(jobs_.begin(), jobs_.end(),
                                              [](const Job& job) { return is_manifest(job.path()); });
    std::stable_sort(others, jobs_.end(), [](const Job& a, const Job& b) {
      return a.entry(new_side)->size > b.entry(new_side)->size;
    });
    // The largest file takes longest. If it is a program, it need not wait to hear whether it is only noise.
    if (others != jobs_.end() && has_two_programs(*others))
      others->early_programs = start_programs(call_, *others);
    for (Job& job : std::span(jobs_.begin(), others)) {
      read(call_, workers_.content[0], job);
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
        read(part, workers_.content[has_work_for_two ? lane : 0], jobs_[index]);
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
    std::vector<WantedEntry> wanted;
    for (Job& job : jobs_) {
      const ScannedEntry* entry = job.entry(side);
      if (entry == nullptr || entry->size > content::max_file_bytes) continue;
      job.fetched[side] = wanted.size();
      wanted.push_back({.path = package.is_single_file ? "." : entry->path});
    }
    if (wanted.empty()) {
      package.reader.reset();
    } else {
      batches_[side] = package.reader->fetch(part, wanted);
    }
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
    // Folded hunks are shown only for one file and in a report. A changelog's are read for function names.
    question.quotes_noise =
        thoroughness_.is_one_file || thoroughness_.is_for_report || question.role == content::Role::changelog;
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

  void read(const Call& part, ContentWorker& worker, Job& job) {
    // Owned here, so that it ends with this job whatever happens.
    std::unique_ptr<ProgramPair> programs = std::move(job.early_programs);
    Examination& examination = *job.examination;
    examination.obstacle = obstacle_to(job, new_side);
    if (examination.obstacle.empty()) examination.obstacle = obstacle_to(job, old_side);
    if (examination.obstacle.empty()) {
      worker.ensure_running();
      noting_obstacle(examination, [&] {
        examination.report =
            worker.compare(question_for(job), range_of(job, old_side), *range_of(job, new_side));
      });
    }
    if (++jobs_compared_ == jobs_.size() && !compares_assembly()) workers_.dismiss_content();

    const std::optional<content::Report>& report = examination.report;
    if (report && report->form == content::Form::executable && report->noise.empty()) {
      if (!programs) programs = start_programs(part, job);
      noting_obstacle(examination, [&] { programs->compare_into(examination, worker, part.cancellation()); });
    }
  }

  static void noting_obstacle(Examination& examination, const std::function<void()>& work) {
    try {
      work();
    } catch (const Failure& failure) {
      if (failure.error().code == ErrorCode::cancelled) throw;
      examination.obstacle = failure.error().message;
    }
  }

  [[nodiscard]] bool has_two_programs(const Job& job) const {
    return std::ranges::all_of(std::array{old_side, new_side}, [&](std::size_t side) {
      return job.entry(side) != nullptr && job.entry(side)->magic != Magic::none &&
             obstacle_to(job, side).empty();
    });
  }

  [[nodiscard]] std::unique_ptr<ProgramPair> start_programs(const Call& part, const Job& job) const {
    const auto file_on = [&](std::size_t side) {
      return [&batch = batches_[side], index = *job.fetched[side]] { return batch.file_of(index); };
    };
    ProgramPair::Plan plan{.new_file = file_on(new_side), .is_added = job.entry(old_side) == nullptr};
    if (!plan.is_added && job.entry(old_side)->magic != Magic::none) plan.old_file = file_on(old_side);
    if (compares_assembly()) plan.wants_assembly = std::bind_front(&Examiner::wants_assembly, this);
    return std::make_unique<ProgramPair>(workers_.native, part.cancellation(), std::move(plan));
  }

  [[nodiscard]] bool compares_assembly() const {
    return thoroughness_.function || thoroughness_.is_for_report;
  }

  [[nodiscard]] bool wants_assembly(const FunctionChange& function, std::size_t rank) const {
    return thoroughness_.function ? function.answers_to(*thoroughness_.function) : rank < functions_in_report;
  }

  const Call& call_;
  Workers& workers_;
  std::array<Package*, 2> packages_;
  std::span<const content::Substitution> renames_;
  const Thoroughness& thoroughness_;
  std::atomic<std::size_t> jobs_compared_ = 0;
  std::array<FetchedBatch, 2> batches_;
  std::vector<Job> jobs_;  // after the batches, which their analyses read
  std::multimap<std::string, content::Substitution> versions_;  // by the folder that they hold for
};

}  // namespace

void examine(const Call& call, Workers& workers, Package& before, Package& after,
             std::span<Examination> examinations, std::span<const content::Substitution> renames,
             const Thoroughness& thoroughness) {
  Examiner(call, workers, before, after, renames, thoroughness).run(examinations);
  workers.dismiss_content();
}

}  // namespace rea::explain
