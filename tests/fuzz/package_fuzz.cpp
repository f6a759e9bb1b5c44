// The whole worker, which reaches the RPM, gzip and universal headers and every reader. The broker
// accepts whatever an honest scan reports, and a fetch finds the same bytes at each path.

#include <cstdlib>

#include "tests/fuzz/package_input.h"
#include "tests/fuzz/scanned_entries.h"
#include "workers/artifact/identify.h"
#include "workers/artifact/scanner.h"
#include "workers/session/packages/reply_rules.h"

// libarchive allocates whatever length a cpio header declares. Such a malloc fails here, as it does at a
// worker's memory limit. Our own code uses `new`, which still ends the run.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __asan_default_options() {
  return "allocator_may_return_null=1:max_allocation_size_mb=1024";
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace rea;
  using namespace rea::artifact;
  return read_as_file(data, size, [size](Source file) {
    const Root root{.name = "input", .file = file};
    const bool is_for_diff = size % 2 == 1;
    const ScanOptions options{.limits = fuzz_limits,
                              .records_contradictions = true,
                              .expand_depth = 2,
                              .tolerates_damaged_members = is_for_diff,
                              .special_files_are_empty = is_for_diff};
    Activity activity;
    identify(root, activity);
    const Scan found = scan(root, options, Reach::everything, activity);
    if (fault_in(found, options, false)) std::abort();
    check_entries(root, options, found, activity);
  });
}
