// The ELF, Mach-O and PE loaders refuse a file or give a program that can be analysed and summarized.

#include <atomic>
#include <cstdint>

#include "ipc/error.h"
#include "workers/native/diff/url_texts.h"
#include "workers/native/formats/loader.h"
#include "workers/native/languages/dynamic_calls.h"
#include "workers/native/queries.h"
#include "workers/native/summary.h"
#include "workers/native/unread.h"

namespace rea::native {
namespace {

void examine(std::string_view bytes) {
  Program program(bytes);
  outline_of(program);
  std::atomic<std::uint64_t> scanned = 0;
  program.analyze(Skeletons::keep, scanned);
  static_cast<void>(program.linkage());
  summarize_functions(program, program.code().functions);
  find_unread_parts(program);
  url_texts_of(program);
  for (const Function& function : program.code().functions) candidate_edges_to(program, function.start);
  for (const auto& procedure : list(program, {.limit = 4}).items)
    describe_procedure(program,
                       {.address = procedure.address, .max_instructions = 100, .with_assembly = true});
}

}  // namespace
}  // namespace rea::native

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace rea::native;
  try {
    for (const std::string_view slice : split_slices({reinterpret_cast<const char*>(data), size}))
      examine(slice);
  } catch (const rea::Failure&) {
  }
  return 0;
}
