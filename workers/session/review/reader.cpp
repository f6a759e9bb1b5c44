#include "workers/session/review/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "ipc/shared/words.h"
#include "workers/session/catalog/both_sides.h"
#include "workers/session/code/provider.h"
#include "workers/session/diff/images/entries.h"
#include "workers/session/diff/paths.h"

namespace rea::review {
namespace {

using explain::ContentWorker;
using Files = std::span<ReviewedFile* const>;

// Signs are kept until they are ranked, so many files share one allowance.
constexpr std::size_t all_signs = 100'000;
constexpr std::size_t least_signs = 3;

constexpr std::size_t most_files_per_batch = 256;
constexpr std::uint64_t most_bytes_per_batch = 2 << 20;

// Each program costs a worker, and reading its code about a second for 8 MiB.
constexpr std::size_t most_programs = 500;
constexpr std::uint64_t most_disassembled_bytes = 64 << 20;
constexpr std::uint32_t most_functions_read = 50'000;

// Each may be a bomb, and is decompressed up to four times.
constexpr std::size_t most_embedded_files = 16;
constexpr std::uint64_t largest_embedded_file = 1 << 20;

// Only its profile tells a PE file from a .NET assembly, and a compressed program from other compressed
// files.
bool is_plainly_native(const ReviewedFile* file) {
  return file->entry().magic != Magic::none && file->entry().magic != Magic::pe;
}

bool has_proved_native(const ReviewedFile* file) {
  return (file->entry().magic == Magic::pe && !file->is_bytecode()) ||
         file->profile.language == "compressed native";
}

void note_failure(ReviewedFile& file, const Failure& failure) {
  if (failure.error().code == ErrorCode::cancelled) throw Failure(failure);
  file.obstacle = failure.error().message;
  file.broke_sandbox = explain::is_sandbox_violation(failure);
}

// How it is used changes nothing in its profile, unless it runs by itself.
bool is_plain_script(const ReviewedFile* file) {
  const std::string_view path = file->entry().path;
  return is_one_of(path.substr(std::min(path.rfind('.'), path.size())), {".js", ".mjs", ".cjs", ".py"});
}

std::vector<Files> batches_of(Files files) {
  std::vector<Files> batches;
  for (; !files.empty(); files = files.subspan(batches.back().size())) {
    std::size_t count = 0;
    for (std::uint64_t bytes = 0;
         count < std::min(files.size(), most_files_per_batch) && bytes < most_bytes_per_batch; ++count)
      bytes += files[count]->entry().size;
    batches.push_back(files.first(count));
  }
  return batches;
}

class Reader {
 public:
  Reader(const Call& call, const explain::Package& package, const explain::Contents& contents,
         const std::string& path)
      : call_(call),
        contents_(contents),
        is_single_file_(package.is_single_file),
        workers_{{{call.session().supervisor(), call.cancellation()},
                  {call.session().supervisor(), call.cancellation()}}} {
    std::vector<const ScannedEntry*> entries;
    for (const ScannedEntry& entry : package.entries) {
      if (entry.kind != EntryKind::slice) entries.push_back(&entry);
    }
    std::ranges::sort(entries, {}, &ScannedEntry::path);
    files_.reserve(entries.size());
    for (const ScannedEntry* entry : entries) {
      ReviewedFile& file = files_.emplace_back();
      file.pair.after = entry;
      file.is_only_context = !explain::lies_under(entry->path, path);
    }
  }

  std::vector<ReviewedFile> run(std::vector<explain::Finding>& gaps) && {
    std::vector<ReviewedFile*> readable;
    for (ReviewedFile& file : files_) {
      if (!file.needs_reading() || file.is_only_context) continue;
      file.obstacle = contents_.obstacle_to(file.entry());
      if (file.obstacle.empty()) readable.push_back(&file);
    }
    most_signs_ =
        std::clamp<std::size_t>(all_signs / (readable.size() + 1), least_signs, content::max_signs_per_topic);
    has_one_file_ = readable.size() == 1;
    std::vector<ReviewedFile*> programs = choose_programs(readable, is_plainly_native);
    std::vector<ReviewedFile*> scripts;
    std::ranges::copy_if(readable, std::back_inserter(scripts), is_plain_script);
    // The largest go first, so that neither lane is left with one at the end.
    std::ranges::stable_sort(scripts, std::greater(),
                             [](const ReviewedFile* file) { return file->entry().size; });
    const std::vector<Files> batches = batches_of(scripts);

    // The survey takes longest, so what does not depend on it goes on beside it.
    std::atomic<std::size_t> next = 0;
    on_both_sides(call_, [&](const Call& part, std::size_t lane) {
      if (lane == 0) survey(gaps);
      if (lane == 1 && programs.empty() && batches.size() < 2) return;
      const std::size_t total = programs.size() + batches.size();
      for (std::size_t index = next++; index < total; index = next++) {
        part.cancellation().check();
        if (lane == 0) call_.report({static_cast<double>(index), total, "Reading files"});
        if (index < programs.size()) {
          read_program(part, *programs[index]);
        } else {
          profile(workers_[lane], batches[index - programs.size()], Uses::unknown);
        }
      }
    });
    std::vector<ReviewedFile*> unprofiled = readable;
    std::erase_if(unprofiled, [](const ReviewedFile* file) {
      return is_plain_script(file) && file->use.runs < content::Trigger::unasked;
    });
    // They say what the package is, whatever was asked about.
    for (ReviewedFile& file : files_) {
      if (file.is_only_context && file.use.is_manifest && contents_.range_of(file.entry()))
        unprofiled.push_back(&file);
    }
    const std::vector<Files> rest = batches_of(unprofiled);
    next = 0;
    on_both_sides(call_, [&](const Call& part, std::size_t lane) {
      if (lane == 1 && rest.size() < 3) return;
      for (std::size_t index = next++; index < rest.size(); index = next++) {
        part.cancellation().check();
        profile(workers_[lane], rest[index], Uses::known);
      }
    });
    const std::vector<ReviewedFile*> later = choose_programs(readable, has_proved_native);
    next = 0;
    on_both_sides(call_, [&](const Call& part, std::size_t lane) {
      for (std::size_t index = next++; index < later.size(); index = next++) {
        if (lane == 0) call_.report({static_cast<double>(index), later.size(), "Reading programs"});
        read_program(part, *later[index]);
      }
    });
    programs.insert(programs.end(), later.begin(), later.end());
    for (ReviewedFile* program : programs) read_embedded_files(*program);
    return std::move(files_);
  }

 private:
  enum class Uses : std::uint8_t { unknown, known };

  void survey(std::vector<explain::Finding>& gaps) {
    std::vector<ContentWorker::Surveyed> surveyed;
    std::vector<ReviewedFile*> files;
    for (ReviewedFile& file : files_) {
      const ScannedEntry& entry = file.entry();
      if (entry.kind == EntryKind::directory) continue;
      surveyed.push_back({explain::as_surveyed(entry, true), contents_.range_of(entry)});
      files.push_back(&file);
    }
    content::Survey found = workers_[0].survey_or_gap(surveyed, gaps);
    for (std::size_t index = 0; index < files.size(); ++index) {
      content::Use& use = files[index]->use =
          explain::use_of_entry(files[index]->entry(), std::move(found.uses[index]));
      if (use.via) files[index]->reached_from = files[*use.via]->entry().path;
      // Whoever asks about one file means to use it, whatever it is called.
      if (!is_single_file_ || use.is_manifest) continue;
      use.role = content::Role::code;
      use.runs = std::max(use.runs, content::Trigger::entry_point);
    }
  }

  // The smallest have their code read, as far as the allowance goes. The largest starts first.
  std::vector<ReviewedFile*> choose_programs(Files files, bool (*is_program)(const ReviewedFile*)) {
    std::vector<ReviewedFile*> programs;
    std::ranges::copy_if(files, std::back_inserter(programs), is_program);
    std::ranges::stable_sort(programs, {}, [](const ReviewedFile* file) {
      // An image's own programs say more than those that its distribution installed.
      return std::pair(file->entry().package != 0, file->entry().size);
    });
    for (std::size_t index = programs_left_; index < programs.size(); ++index)
      programs[index]->obstacle =
          fmt::format("Only {} programs are read at once. Narrow the path.", most_programs);
    programs.resize(std::min(programs.size(), programs_left_));
    programs_left_ -= programs.size();
    for (ReviewedFile* program : programs) {
      const std::uint64_t size = program->entry().size;
      program->is_outline_only = size > code_bytes_left_ && !has_one_file_;
      if (size <= code_bytes_left_) code_bytes_left_ -= size;
    }
    std::ranges::reverse(programs);
    return programs;
  }

  void read_program(const Call& part, ReviewedFile& file) const {
    try {
      const std::unique_ptr<analysis::Engine> engine =
          analysis::comparing_provider_for(analysis::program_format(file.entry().magic))
              .open(part.session(), {.descriptor = contents_.file_of(file.entry())});
      const std::size_t documents = engine->documents(part).size();
      for (std::size_t document = 0; document < documents; ++document) {
        // Of a universal file, each slice has its own imports, but the first shows who calls them.
        analysis::ProgramDiff& program = file.programs.emplace_back(
            engine->compare({part, document}, {.is_outline_only = file.is_outline_only,
                                               .most_functions = document == 0 ? most_functions_read : 0}));
        program.strings = {};
        std::erase_if(program.functions, [](const analysis::FunctionChange& function) {
          return std::ranges::none_of(function.calls.gained, [](const analysis::SharedText& callee) {
            return content::topic_of_import(callee.view()).has_value();
          });
        });
        program.functions.shrink_to_fit();
      }
    } catch (const Failure& failure) {
      note_failure(file, failure);
    }
  }

  // Programs carry icons, pages and tables as small compressed files.
  void read_embedded_files(ReviewedFile& file) {
    // A part of a universal file is placed within its slice, and that of a compressed one within its content.
    const Magic magic = file.entry().magic;
    if (magic == Magic::mach_o_universal || magic == Magic::none || file.programs.empty()) return;
    std::erase_if(file.programs.front().unread, [&](const analysis::UnreadPart& part) {
      if (part.kind != analysis::UnreadPart::Kind::embedded || part.size > largest_embedded_file ||
          ++embedded_files_ > most_embedded_files)
        return false;
      std::optional<content::Profile> profile = profile_embedded(file, part);
      if (!profile) return false;
      for (content::Sign& sign : profile->signs) {
        sign.line = 0;
        sign.function = fmt::format("file at {:#x}", part.file_offset);
        file.profile.signs.push_back(std::move(sign));
      }
      return true;
    });
  }

  // Nothing unless the whole part is one compressed text or image.
  std::optional<content::Profile> profile_embedded(ReviewedFile& file, const analysis::UnreadPart& part) {
    // A part comes without its last zeros, of which the length that ends a gzip file has up to three.
    constexpr std::uint64_t most_zeros = 3;
    const explain::ByteRange whole = *contents_.range_of(file.entry());
    if (part.file_offset > whole.length) return std::nullopt;
    const std::uint64_t longest = std::min(part.size + most_zeros, whole.length - part.file_offset);
    try {
      for (std::uint64_t size = part.size; size <= longest; ++size) {
        const std::array asked{ContentWorker::Profiled{
            {.path = "embedded.gz"}, {whole.descriptor, whole.offset + part.file_offset, size}}};
        // Under that name, anything but whole compressed data is malformed.
        content::Profile profile = std::move(workers_[0].profile(asked, most_signs_).front());
        if (profile.report.caveats.contains(content::Caveat::malformed)) continue;
        const bool is_text = profile.report.form < content::Form::executable;
        if (is_text || profile.language == "compressed image") return profile;
        break;
      }
    } catch (const Failure& failure) {
      note_failure(file, failure);
    }
    return std::nullopt;
  }

  // A file that ends the worker costs only its own answer.
  void profile(ContentWorker& worker, Files files, Uses uses) const {
    std::vector<ContentWorker::Profiled> asked;
    for (const ReviewedFile* file : files)
      asked.push_back({{.path = file->entry().path, .use = uses == Uses::known ? file->use : content::Use()},
                       *contents_.range_of(file->entry())});
    worker.ensure_running();
    try {
      std::vector<content::Profile> profiles = worker.profile(asked, most_signs_);
      for (std::size_t index = 0; index < files.size(); ++index) {
        files[index]->report = std::move(profiles[index].report);
        files[index]->profile = std::move(profiles[index]);
      }
    } catch (const Failure& failure) {
      if (files.size() == 1 || failure.error().code == ErrorCode::cancelled)
        return note_failure(*files.front(), failure);
      profile(worker, files.first(files.size() / 2), uses);
      profile(worker, files.subspan(files.size() / 2), uses);
    }
  }

  const Call& call_;
  const explain::Contents& contents_;
  bool is_single_file_;
  std::array<ContentWorker, 2> workers_;
  std::vector<ReviewedFile> files_;
  std::uint32_t most_signs_ = least_signs;
  bool has_one_file_ = false;  // to read
  std::size_t programs_left_ = most_programs;
  std::uint64_t code_bytes_left_ = most_disassembled_bytes;
  std::size_t embedded_files_ = 0;  // that were tried
};

}  // namespace

std::vector<ReviewedFile> read_files(const Call& call, const explain::Package& package,
                                     const explain::Contents& contents, const std::string& path,
                                     std::vector<explain::Finding>& gaps) {
  return Reader(call, package, contents, path).run(gaps);
}

}  // namespace rea::review
