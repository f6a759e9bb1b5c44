#include "workers/native/diff/build_pair.h"

#include <malloc.h>

#include <algorithm>

#include "workers/engine/function_ranking.h"
#include "workers/engine/list_change.h"
#include "workers/native/diff/code_changes.h"
#include "workers/native/diff/compilers.h"
#include "workers/native/diff/moved_data.h"
#include "workers/native/diff/program_changes.h"
#include "workers/native/diff/url_texts.h"
#include "workers/native/languages/languages.h"
#include "workers/native/unread.h"

namespace rea::native {

BuildPair::BuildPair(std::unique_ptr<Program> before, std::unique_ptr<Program> after,
                     analysis::ComparisonQuery query)
    : query_(std::move(query)),
      old_{std::move(before)},
      new_{std::move(after)},
      compared_(std::async(std::launch::async, &BuildPair::compare, this)) {}

bool BuildPair::finishes_within(std::chrono::milliseconds patience) const {
  return compared_.wait_for(patience) == std::future_status::ready;
}

std::uint64_t BuildPair::work_done() const {
  return old_.bytes_scanned + old_.bytes_summarized + new_.bytes_scanned + new_.bytes_summarized;
}

std::uint64_t BuildPair::work_in_all() const {
  return 2 * (old_.code_size() + new_.code_size());
}

DiffPages& BuildPair::pages() {
  compared_.get();
  return pages_.value();
}

BuildPair::Reading BuildPair::read(Build& build) const {
  // What is remembered of the data that functions use, and the work that it may cost, go by the batch.
  constexpr std::size_t batch_size = 4096;
  // Beyond this, the few that fit would save little time, and memory is short.
  constexpr std::uint64_t most_code_for_skeletons = 64 << 20;
  if (!build.program) return {};
  Program& program = *build.program;
  Reading reading{outline_of(program)};
  if (query_.is_outline_only) {
    // Only its code says where the hosts that it names end.
    if (packs_strings(program.image())) program.analyze(Skeletons::drop, build.bytes_scanned);
    return reading;
  }

  program.use_cores(old_.program ? Cores::half : Cores::all);
  program.analyze(program.code_size() < most_code_for_skeletons ? Skeletons::keep : Skeletons::drop,
                  build.bytes_scanned);
  std::vector<FunctionSummary>& summaries = reading.summary.functions;
  summaries.reserve(program.code().functions.size());
  for (std::span<const Function> rest = program.code().functions; !rest.empty();) {
    const std::span<const Function> batch = rest.first(std::min(rest.size(), batch_size));
    for (FunctionSummary& summary : summarize_functions(program, batch))
      summaries.push_back(std::move(summary));
    for (const Function& function : batch) build.bytes_summarized += function.end - function.start;
    rest = rest.subspan(batch.size());
  }
  reading.summary.unread = find_unread_parts(program);
  reading.strings = StringSet(program);
  return reading;
}

void BuildPair::compare() {
  std::future<Reading> old_reading = std::async(std::launch::async, [this] { return read(old_); });
  Reading after = read(new_);
  Reading before = old_reading.get();
  before.summary.own_strings = before.strings.without(after.strings);
  after.summary.own_strings = after.strings.without(before.strings);
  // For a browser, what the readers' threads have freed is hundreds of megabytes that this one cannot reuse.
  before.strings = {};
  after.strings = {};
  malloc_trim(0);
  analysis::ProgramDiff diff = compare_outlines(before.summary, after.summary);
  const Counterparts counterparts =
      add_function_changes(diff, std::move(before.summary), std::move(after.summary));
  if (old_.program) {
    diff.compilers =
        engine::change_between(compilers_of(old_.program->image()), compilers_of(new_.program->image()));
    add_code_changes(diff, *old_.program, *new_.program, counterparts, query_, new_.bytes_summarized);
  }
  engine::rank_functions(diff, query_);
  if (diff.totals.edited() == 0 && diff.totals.rebuilt() > 0)
    drop_sections_that_only_follow_code(diff.sections, *old_.program, *new_.program, counterparts);
  if (new_.program->languages().packs_strings) {
    if (old_.program) diff.old_url_texts = url_texts_of(*old_.program);
    diff.new_url_texts = url_texts_of(*new_.program);
  }
  pages_.emplace(std::move(diff));
}

}  // namespace rea::native
