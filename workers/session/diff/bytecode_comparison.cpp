#include "workers/session/diff/bytecode_comparison.h"

#include <fmt/core.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <unordered_map>

#include "ipc/shared/words.h"
#include "workers/session/code/languages.h"
#include "workers/session/code/provider.h"

namespace rea::explain {
namespace {

using content::Topic;

// The files of one build that the worker is to read, copied one after another.
class PackedBuild {
 public:
  void add(const ScannedEntry& entry, std::string path, ByteRange bytes, bool is_context) {
    numbers_[&entry] = static_cast<std::uint32_t>(files.size());
    files.push_back({std::move(path), size_, bytes.length, is_context});
    size_ += bytes.length;
    for (auto offset = static_cast<off_t>(bytes.offset); bytes.length > 0;) {
      const ssize_t count = checked(
          TEMP_FAILURE_RETRY(sendfile(file_.get(), bytes.descriptor, &offset, bytes.length)), "copy a class");
      if (count == 0) throw_errno("copy all of a class");
      bytes.length -= static_cast<std::uint64_t>(count);
    }
  }

  [[nodiscard]] std::optional<std::uint32_t> number_of(const ScannedEntry* entry) const {
    const auto found = numbers_.find(entry);
    return found != numbers_.end() ? std::optional(found->second) : std::nullopt;
  }

  Fd seal() {
    seal_memory_file(file_.get());
    return std::move(file_);
  }

  std::vector<analysis::PackedFile> files;

 private:
  Fd file_ = make_memory_file("rea-bytecode");
  std::uint64_t size_ = 0;
  std::unordered_map<const ScannedEntry*, std::uint32_t> numbers_;
};

struct BytecodeGroup {
  std::vector<const EntryPair*> pairs;
  std::vector<Examination*> examinations;
};

// "a/Outer" for a/Outer$1.class. Only within such a nest does a compiler refer to what it has numbered.
std::string_view nest_of(std::string_view path) {
  return path.substr(0, path.find_first_of("$.", path.rfind('/') + 1));
}

// The path of the archive that an entry lies in, with its slash.
std::string_view archive_of(const ScannedEntry& entry, std::span<const ScannedEntry> entries) {
  return std::string_view(entry.path)
      .substr(0, entry.container ? entries[*entry.container].path.size() + 1 : 0);
}

bool is_proved_same(const ProgramDiff& diff) {
  return diff.totals.differing() == 0 && diff.declarations.empty() && diff.renames.empty() &&
         diff.limitations.empty();
}

// A method that came from another file, or under another name, is no more capable than it was.
void drop_capabilities_that_only_moved(content::Report& report, const ProgramDiff& diff) {
  if (diff.functions.size() < diff.totals.differing() || !diff.limitations.empty()) return;
  std::set<std::string_view> changed;
  for (const FunctionChange& function : diff.functions)
    changed.insert(function.name.view().substr(0, function.name.view().find_first_of("( :")));
  for (content::Observation& observation : report.observations) {
    if (observation.topic < Topic::runs_programs || observation.topic > Topic::takes_privileges) continue;
    observation.total -=
        static_cast<std::uint32_t>(std::erase_if(observation.values, [&](std::string_view value) {
          return !changed.contains(value.substr(0, value.find_first_of("( :")));
        }));
  }
  std::erase_if(report.observations, [](const content::Observation& each) { return each.total == 0; });
}

class GroupComparer {
 public:
  GroupComparer(const Call& call, const BytecodeComparison& comparison)
      : call_(call), comparison_(comparison) {}

  void run(std::string_view language, const BytecodeGroup& group) {
    is_java_ = language == "java";
    pack(group.pairs);
    if (builds_[0].files.empty()) return;
    analysis::Binary binary{.descriptor = builds_[1].seal(),
                            .old_build = builds_[0].seal(),
                            .layout = {std::string(language), std::move(builds_[1].files)},
                            .old_layout = {std::string(language), std::move(builds_[0].files)}};
    if (binary.layout.files.empty()) return;
    engine_ = analysis::code_provider().open(call_.session(), std::move(binary));
    for (Examination* examination : group.examinations) compare(*examination);
  }

 private:
  void pack(const std::vector<const EntryPair*>& pairs) {
    std::set<std::string_view> changed_nests;
    for (const EntryPair* pair : pairs) {
      if (!pair->has_same_content()) changed_nests.insert(nest_of(pair->path()));
    }
    for (const EntryPair* pair : pairs) {
      if (!changed_nests.contains(nest_of(pair->path()))) continue;
      for (const bool is_new : {false, true}) {
        const ScannedEntry* entry = is_new ? pair->after : pair->before;
        const auto bytes = entry != nullptr ? comparison_.contents.range_of(*entry) : std::nullopt;
        if (!bytes) continue;
        // Loose files keep the path of their pair, so that a renamed top folder moves none of them.
        // So do all but classes, since only a class says its own name.
        const std::size_t archive =
            is_java_ ? archive_of(*entry, comparison_.packages[is_new].entries).size() : 0;
        builds_[is_new].add(*entry, archive > 0 ? entry->path.substr(archive) : pair->path(), *bytes,
                            pair->has_same_content());
      }
    }
  }

  void compare(Examination& examination) {
    const analysis::ComparisonQuery query{
        .old_document = 1,
        .most_functions = static_cast<std::uint32_t>(comparison_.most_functions),
        .wanted_function = comparison_.wanted_function,
        .wants_assembly = comparison_.wants_assembly,
        .file = builds_[1].number_of(examination.pair.after),
        .old_file = builds_[0].number_of(examination.pair.before)};
    if (!query.file && !query.old_file) return;
    ProgramDiff& diff = examination.programs.emplace_back(engine_->compare({call_, 0}, query));
    if (!examination.report) {
      examination.is_renumbered = is_proved_same(diff);
      return;
    }
    if (!diff.limitations.empty()) examination.report->caveats.erase(content::Caveat::malformed);
    if (is_java_) drop_capabilities_that_only_moved(*examination.report, diff);
    if (is_proved_same(diff) && !examination.is_newly_used())
      examination.report->noise = {content::Noise::bytecode};
  }

  const Call& call_;
  const BytecodeComparison& comparison_;
  bool is_java_ = false;
  std::array<PackedBuild, 2> builds_;
  std::unique_ptr<analysis::Engine> engine_;
};

}  // namespace

void compare_bytecode(const Call& call, const BytecodeComparison& comparison,
                      std::span<Examination> examinations) {
  // An archive that has a version in its name goes by its new one.
  std::map<std::string_view, std::string_view> new_names;
  const auto archive = [&](const ScannedEntry* entry, std::size_t side) {
    return archive_of(*entry, comparison.packages[side].entries);
  };
  for (const EntryPair& pair : comparison.pairs) {
    if (pair.is_paired() && pair.after->container)
      new_names.try_emplace(archive(pair.before, 0), archive(pair.after, 1));
  }
  // By language and archive. A file whose name tells no language is compared by itself.
  using Key = std::pair<std::string_view, std::string_view>;
  const auto key_of = [&](const EntryPair& pair) -> Key {
    const std::string_view language = analysis::language_of_path(pair.path());
    if (language.empty() || language == analysis::script_language) return {{}, pair.path()};
    if (pair.after != nullptr) return {language, archive(pair.after, 1)};
    const auto renamed = new_names.find(archive(pair.before, 0));
    return {language, renamed != new_names.end() && !renamed->first.empty() ? renamed->second
                                                                            : archive(pair.before, 0)};
  };

  std::map<Key, BytecodeGroup> groups;
  for (Examination& examination : examinations) {
    const std::optional<content::Report>& report = examination.report;
    if (report && report->form == content::Form::bytecode && report->noise.empty() &&
        !examination.pair.has_same_content())
      groups[key_of(examination.pair)].examinations.push_back(&examination);
  }
  if (groups.empty()) return;
  for (Examination& examination : examinations) {
    const auto group =
        examination.pair.after == nullptr ? groups.find(key_of(examination.pair)) : groups.end();
    if (group != groups.end() && !examination.pair.is_out_of_sight)
      group->second.examinations.push_back(&examination);
  }
  for (const EntryPair& pair : comparison.pairs) {
    if (const auto group = groups.find(key_of(pair)); group != groups.end())
      group->second.pairs.push_back(&pair);
  }
  for (const auto& [key, group] : groups) {
    try {
      GroupComparer(call, comparison).run(key.first, group);
    } catch (const Failure& failure) {
      if (failure.error().code == ErrorCode::cancelled) throw;
      for (Examination* examination : group.examinations) {
        if (!examination->programs.empty() || !examination->report) continue;
        examination->obstacle = failure.error().message;
        examination->broke_sandbox = is_sandbox_violation(failure);
      }
    }
  }
}

void describe_bytecode(std::vector<Finding>& findings, Finding& finding, const Examination& examination) {
  if (examination.programs.empty()) return;
  const ProgramDiff& diff = examination.programs.front();
  if (!diff.limitations.empty()) {
    findings.push_back(
        unexamined(examination, "Part of this bytecode could not be read, so it could hold anything."));
    findings.back().add_fact("Cause", diff.limitations);
  }
  const bool is_all_new = diff.totals.added == diff.totals.differing() && diff.totals.unchanged == 0;
  if (!examination.has_old_bytes() && is_all_new && diff.renames.empty()) {
    finding.functions = diff.functions;
    return;
  }
  if (content::is_code(examination.use.role)) {
    finding.kind = Kind::code;
    finding.reason = diff.totals.differing() > 0   ? "Bytecode changed."
                     : !diff.declarations.empty()  ? "No method changed, but declarations did."
                     : !diff.renames.empty()       ? "The same code has other names."
                     : examination.is_newly_used() ? "The code is the same."
                                                   : "Nothing changed in what could be read.";
  }
  const std::string size_change = finding.summary;
  const bool has_functions =
      is_one_of(analysis::language_of_path(examination.pair.path()), {"wasm", "python"});
  add_functions(finding, diff, has_functions ? "function" : "method");
  if (finding.summary.empty()) finding.summary = size_change;
  if (finding.kind == Kind::code && diff.totals.rebuilt() > 0 &&
      diff.totals.rebuilt() == diff.totals.differing() && diff.declarations.empty() && diff.renames.empty()) {
    finding.kind = Kind::rebuilt;
    finding.reason = "Other bytecode gives the same pseudocode, as after a change of compiler.";
  }
  finding.add_facts("Declarations", diff.declarations);
  finding.add_fact("Renamed", diff.renames);
}

}  // namespace rea::explain
