#include "workers/session/diff/examiner.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <map>

#include "ipc/shared/paths.h"
#include "ipc/shared/words.h"
#include "workers/session/catalog/both_sides.h"
#include "workers/session/catalog/session.h"
#include "workers/session/diff/bytecode_comparison.h"
#include "workers/session/diff/contents.h"
#include "workers/session/diff/images/entries.h"
#include "workers/session/diff/program_comparison.h"

namespace rea::explain {
namespace {

// Hunks are kept for every file until they are ranked, so many files share one allowance.
constexpr std::size_t all_detail_bytes = 32 << 20;
constexpr std::size_t one_file_detail_bytes = 8 << 20;
constexpr std::size_t most_detail_bytes = 48 << 10;
constexpr std::size_t least_detail_bytes = 2 << 10;
// Removed files are read only to follow their code.
constexpr std::uint64_t all_removed_bytes = 4 << 20;
constexpr std::uint64_t most_removed_bytes = 256 << 10;

// Starting a second content worker costs about as much as comparing this much text.
constexpr std::uint64_t bytes_worth_a_launch = 4 << 20;

// Changed functions are kept until they are ranked too. A program may list its share of this many, or as many
// as a real program of its size could have, but never more than all of them.
constexpr std::uint64_t all_listed_functions = 100'000;
constexpr std::uint64_t least_bytes_per_function = 256;

// Decompiling is most of the time, and only the first functions of each program can make the first screen.
// A large program keeps more than its share.
constexpr std::uint64_t all_decompiled_instructions = 1'200'000;
constexpr std::uint64_t most_bytes_per_decompiled_instruction = 1024;

// A manifest speaks for the folder that it is in, or for the one above a folder of metadata.
std::string scope_of_manifest(std::string_view path) {
  const std::string_view folder = folder_of(path);
  const bool is_in_metadata = is_one_of(file_name(folder), {"DEBIAN", "RPM", "META-INF", "info"}) ||
                              folder.ends_with(".dist-info") || folder.ends_with(".egg-info");
  const std::string_view scope = is_in_metadata ? folder_of(folder) : folder;
  return std::string(scope.ends_with(".tar.zst") ? folder_of(scope) : scope);
}

// Members that could not be read are equal all the same if the archives around them are.
bool lies_in_equal_archives(const EntryPair& pair, const std::array<Package, 2>& packages) {
  if (pair.match != Match::same_path || pair.after->limitation.empty() || pair.after->contradiction)
    return false;
  if (!pair.before->container || !pair.after->container) return false;
  const std::optional<Digest>& digest = packages[1].entries[*pair.after->container].sha256;
  return digest && digest == packages[0].entries[*pair.before->container].sha256;
}

bool has_new_code(const Examination& file) {
  return file.report && file.report->form == content::Form::executable && file.report->noise.empty() &&
         !file.pair.has_same_content() && !file.report->caveats.contains(content::Caveat::same_code);
}

// A worker that fails on one file leaves only that one unknown.
void noting_failure(Examination& examination, const std::function<void()>& work) {
  try {
    work();
  } catch (const Failure& failure) {
    if (failure.error().code == ErrorCode::cancelled) throw;
    examination.obstacle = failure.error().message;
    examination.broke_sandbox = is_sandbox_violation(failure);
  }
}

class Examiner {
 public:
  Examiner(const Call& call, std::array<Package, 2>& packages, const Pairing& pairing, const Focus& focus)
      : call_(call),
        focus_(focus),
        contents_(call, packages, pairing.pairs),
        content_workers_{{{call.session().supervisor(), call.cancellation(), pairing.renames},
                          {call.session().supervisor(), call.cancellation(), pairing.renames}}} {}

  // Says how each file is used, and keeps the pairs of which there may be something to say.
  void survey(std::span<const EntryPair> pairs, Examined& examined) {
    std::vector<ContentWorker::Surveyed> files;
    std::unordered_map<const ScannedEntry*, std::size_t> indexes;
    for (const bool is_new : {false, true}) {
      for (const EntryPair& pair : pairs) {
        const ScannedEntry* entry = is_new ? pair.after : pair.before;
        if (entry == nullptr || entry->kind == EntryKind::directory) continue;
        indexes[entry] = files.size();
        files.push_back({as_surveyed(*entry, is_new), contents_.range_of(*entry)});
      }
    }
    content::Survey found = content_workers_[0].survey_or_gap(files, examined.gaps);
    examined.old_abilities = std::move(found.old_abilities);
    const auto use_of = [&](const ScannedEntry* entry) {
      const auto index = indexes.find(entry);
      return index == indexes.end() ? content::Use() : use_of_entry(*entry, found.uses[index->second]);
    };
    for (const EntryPair& pair : pairs) {
      Examination examination{.pair = pair, .old_use = use_of(pair.before), .use = use_of(&pair.latest())};
      const content::Use& use = examination.use;
      if (use.via) examination.reached_from = files[*use.via].file.path;
      examination.is_only_context = !focus_.includes(pair);
      if (examination.is_only_context && !use.is_manifest && use.role != content::Role::changelog) continue;
      if (!pair.is_unchanged() || examination.is_newly_used() || !pair.after->limitation.empty())
        examined.files.push_back(std::move(examination));
    }
  }

  void read(std::span<Examination> examinations) {
    to_read_ = std::ranges::count_if(examinations, &Examination::needs_reading);
    std::vector<Examination*> others;
    // Manifests go first, since they give the versions whose bump is noise elsewhere.
    for (Examination& examination : examinations) {
      if (!examination.needs_reading()) continue;
      if (!examination.use.is_manifest) {
        others.push_back(&examination);
        continue;
      }
      read(content_workers_[0], examination);
      if (!examination.report) continue;
      for (const content::VersionChange& version : examination.report->versions)
        versions_[scope_of_manifest(examination.pair.path())].push_back(version);
    }
    in_two_lanes("Comparing files", others,
                 [&](const Call&, ContentWorker& worker, Examination& file) { read(worker, file); });
  }

  // Only now is it known how many share the allowances: most of a kernel's modules were merely rebuilt.
  void read_programs(std::span<Examination> examinations) {
    std::vector<Examination*> programs;
    for (Examination& examination : examinations) {
      if (!has_new_code(examination)) continue;
      programs.push_back(&examination);
      program_bytes_ += examination.pair.after->size;
      if (examination.has_old_bytes()) ++changed_programs_;
    }
    in_two_lanes("Comparing programs", programs,
                 [&](const Call& part, ContentWorker& worker, Examination& file) {
                   noting_failure(file, [&] { compare_programs(part, comparison_of(file), worker, file); });
                 });
  }

  // Only if there is source that its lines may have gone to.
  void read_removed_scripts(std::span<Examination> examinations) {
    const auto is_source = [](const Examination& file) {
      return content::is_code(file.use.role) && file.report && file.report->form == content::Form::text;
    };
    if (std::ranges::none_of(examinations, is_source)) return;
    std::uint64_t bytes_left = all_removed_bytes;
    for (Examination& examination : examinations) {
      const ScannedEntry* file = examination.pair.after == nullptr ? examination.pair.before : nullptr;
      if (file == nullptr || file->magic != Magic::none ||
          file->size > std::min(bytes_left, most_removed_bytes) || !content::is_code(examination.use.role) ||
          file->path.ends_with(".class") || file->path.ends_with(".pyc"))
        continue;
      const std::optional<ByteRange> bytes = contents_.range_of(*file);
      if (!bytes || file->expanded) continue;
      bytes_left -= std::min(bytes_left, file->size + least_detail_bytes);
      const content::Question question{.use = {.role = content::Role::listing},
                                       .detail_bytes = 2 * most_removed_bytes};
      content_workers_[0].ensure_running();
      try {
        examination.lost_lines = content_workers_[0].compare(question, std::nullopt, *bytes).hunks;
      } catch (const Failure& failure) {
        // Otherwise its code merely counts as new where it arrives.
        if (failure.error().code == ErrorCode::cancelled || is_sandbox_violation(failure)) throw;
      }
      for (content::Hunk& hunk : examination.lost_lines) {
        std::swap(hunk.old_line, hunk.new_line);
        for (std::string& line : hunk.lines) line[0] = '-';
      }
    }
  }

  ComponentChanges components(const std::array<Package, 2>& packages, std::span<const EntryPair> pairs) {
    std::vector<const EntryPair*> included;
    for (const EntryPair& pair : pairs)
      if (focus_.includes(pair)) included.push_back(&pair);
    return compare_components(content_workers_[0], packages, contents_, included);
  }

  void read_bytecode(const std::array<Package, 2>& packages, std::span<const EntryPair> pairs,
                     std::span<Examination> examinations) {
    constexpr std::size_t least_functions = 200;
    compare_bytecode(call_,
                     {.packages = packages,
                      .contents = contents_,
                      .pairs = pairs,
                      .most_functions = std::max(all_listed_functions / (to_read_ + 1), least_functions),
                      .wanted_function = focus_.function.value_or(""),
                      .wants_assembly = focus_.wants_assembly},
                     examinations);
  }

 private:
  [[nodiscard]] content::Question question_for(const Examination& examination) const {
    const std::string& path = examination.pair.path();
    content::Question question{
        .path = path, .use = examination.use, .is_newly_used = examination.is_newly_used()};
    // Folded hunks are shown only for one file and in a report. A changelog's are read for function names.
    question.quotes_noise =
        focus_.is_one_file || focus_.is_for_report || question.use.role == content::Role::changelog;
    question.detail_bytes = std::clamp(all_detail_bytes / to_read_, least_detail_bytes, most_detail_bytes);
    // Code may have moved into a new file.
    if (!examination.has_old_bytes() && !content::is_code(examination.use.role))
      question.detail_bytes = least_detail_bytes;
    if (focus_.is_one_file) question.detail_bytes = one_file_detail_bytes;
    for (std::string_view scope = path; examination.has_old_bytes() && !scope.empty();) {
      scope = folder_of(scope);
      const auto known = versions_.find(scope);
      if (known == versions_.end()) continue;
      constexpr std::size_t most_per_folder = 8;
      const auto versions = std::span(known->second).first(std::min(known->second.size(), most_per_folder));
      question.versions.insert(question.versions.end(), versions.begin(), versions.end());
    }
    return question;
  }

  void in_two_lanes(const char* activity, std::vector<Examination*> files,
                    const std::function<void(const Call&, ContentWorker&, Examination&)>& examine_one) {
    // The largest takes longest.
    std::ranges::stable_sort(files, std::greater(),
                             [](const Examination* file) { return file->pair.after->size; });
    std::uint64_t bytes_beside_the_largest = 0;
    for (std::size_t index = 1; index < files.size(); ++index)
      bytes_beside_the_largest += files[index]->pair.after->size;

    std::atomic<std::size_t> next = 0;
    on_both_sides(call_, [&](const Call& part, std::size_t lane) {
      ContentWorker& worker = content_workers_[bytes_beside_the_largest > bytes_worth_a_launch ? lane : 0];
      for (std::size_t index = next++; index < files.size(); index = next++) {
        part.cancellation().check();
        if (lane == 0) call_.report({static_cast<double>(steps_ + index), steps_ + files.size(), activity});
        examine_one(part, worker, *files[index]);
      }
    });
    steps_ += files.size();
  }

  void read(ContentWorker& worker, Examination& examination) {
    const ScannedEntry& after = *examination.pair.after;
    const ScannedEntry* before = examination.has_old_bytes() ? examination.pair.before : nullptr;
    examination.obstacle = contents_.obstacle_to(after);
    if (examination.obstacle.empty() && before != nullptr)
      examination.obstacle = contents_.obstacle_to(*before);
    if (!examination.obstacle.empty()) return;

    worker.ensure_running();
    noting_failure(examination, [&] {
      examination.report = worker.compare(question_for(examination),
                                          before != nullptr ? contents_.range_of(*before) : std::nullopt,
                                          *contents_.range_of(after));
    });
  }

  [[nodiscard]] ProgramComparison comparison_of(const Examination& examination) const {
    const ScannedEntry& after = *examination.pair.after;
    const ScannedEntry* before = examination.has_old_bytes() ? examination.pair.before : nullptr;
    const std::uint64_t functions = all_listed_functions * after.size / (program_bytes_ + 1);
    const std::uint64_t instructions =
        std::max(all_decompiled_instructions / std::max<std::uint64_t>(changed_programs_, 1),
                 after.size / most_bytes_per_decompiled_instruction);
    // A program without a program's magic is a compressed one, and then so is its old build.
    const bool has_old_build =
        before != nullptr && (before->magic != Magic::none || after.magic == Magic::none);
    return {
        .old_file = has_old_build ? contents_.file_of(*before) : Fd(),
        .new_file = contents_.file_of(after),
        .most_functions = std::clamp(after.size / least_bytes_per_function, functions, all_listed_functions),
        .most_instructions = static_cast<std::uint32_t>(
            std::min<std::uint64_t>(instructions, analysis::most_decompiled_instructions)),
        .wanted_function = focus_.function.value_or(""),
        .wants_assembly = focus_.wants_assembly};
  }

  const Call& call_;
  const Focus& focus_;
  Contents contents_;
  std::array<ContentWorker, 2> content_workers_;  // the second only for large comparisons
  std::size_t to_read_ = 0;
  std::size_t steps_ = 0;            // of progress, which may only grow
  std::uint64_t program_bytes_ = 0;  // of those with new code
  std::uint64_t changed_programs_ = 0;
  std::map<std::string, std::vector<content::VersionChange>, std::less<>>
      versions_;  // by the folder that they hold for
};

}  // namespace

Examined examine(const Call& call, std::array<Package, 2>& packages, const Pairing& pairing,
                 const Focus& focus) {
  Examined examined;
  for (const Package& package : packages)
    std::ranges::move(package.gaps(), std::back_inserter(examined.gaps));
  if (std::ranges::all_of(pairing.pairs, &EntryPair::is_unchanged) && !pairing.renamed_top) return examined;

  Examiner examiner(call, packages, pairing, focus);
  examiner.survey(pairing.pairs, examined);
  for (Examination& examination : examined.files)
    examination.is_in_equal_archives = lies_in_equal_archives(examination.pair, packages);
  examiner.read(examined.files);
  examiner.read_programs(examined.files);
  examiner.read_removed_scripts(examined.files);
  examiner.read_bytecode(packages, pairing.pairs, examined.files);
  if (!focus.function) examined.components = examiner.components(packages, pairing.pairs);
  examined.owners = owners_of(packages, examined.files);
  return examined;
}

}  // namespace rea::explain
