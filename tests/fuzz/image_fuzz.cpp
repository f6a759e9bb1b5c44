// Layers and package lists, in an image whose digests are made to fit: the input is up to four tars, each
// after a line that says "layer", and what precedes the first is the image's settings. The session accepts
// whatever a scan reports, and a fetch finds the same bytes at each path. The manifests of whole images are
// the `package` target's.

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "ipc/shared/words.h"
#include "tests/fuzz/package_input.h"
#include "tests/fuzz/scanned_entries.h"
#include "workers/artifact/scanner.h"
#include "workers/session/packages/reply_rules.h"

namespace {

constexpr std::size_t block = 512;

std::string tar_member(std::string_view name, std::string_view bytes) {
  std::string header(block, '\0');
  header.replace(0, name.size(), name);
  header.replace(124, 11, fmt::format("{:011o}", bytes.size()));
  header.replace(148, 8, 8, ' ');
  const unsigned sum = std::accumulate(header.begin(), header.end(), 0U);
  header.replace(148, 7, fmt::format("{:06o}", sum) + '\0');
  return header.append(bytes).append(-bytes.size() % block, '\0');
}

// So that a change to a header reaches what reads it.
void mend_checksums(std::string& tar) {
  for (std::size_t at = 0; at + block <= tar.size(); at += block) {
    if (tar.compare(at + 257, 5, "ustar") != 0) continue;
    tar.replace(at + 148, 8, 8, ' ');
    unsigned sum = 0;
    for (const char byte : std::string_view(tar).substr(at, block)) sum += static_cast<unsigned char>(byte);
    tar.replace(at + 148, 7, fmt::format("{:06o}", sum) + '\0');
  }
}

std::string image_of(std::string_view input) {
  constexpr std::string_view divider = "\nlayer\n";
  const auto take_part = [&] {
    const std::string_view part = input.substr(0, input.find(divider));
    input.remove_prefix(std::min(part.size() + divider.size(), input.size()));
    return part;
  };
  const std::string_view settings = take_part();
  std::string layers;
  std::vector<std::string> names;
  std::vector<std::string> digests;
  while (!input.empty() && names.size() < 4) {
    std::string tar(take_part());
    mend_checksums(tar);
    layers += tar_member(std::to_string(names.size()), tar);
    names.push_back(fmt::format(R"("{}")", names.size()));
    digests.push_back(fmt::format(R"("sha256:{}")", rea::sha256(tar).hex()));
  }
  return tar_member("manifest.json",
                    fmt::format(R"([{{"Config":"config","Layers":[{}]}}])", rea::join(names))) +
         tar_member("config", fmt::format(R"({{"config":{},"rootfs":{{"diff_ids":[{}]}}}})", settings,
                                          rea::join(digests))) +
         layers + std::string(2 * block, '\0');
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace rea;
  using namespace rea::artifact;
  const std::string image = image_of({reinterpret_cast<const char*>(data), size});
  return read_as_file(reinterpret_cast<const std::uint8_t*>(image.data()), image.size(), [size](Source file) {
    const Root root{.name = "input", .file = file};
    const bool is_for_diff = size % 2 == 1;
    const ScanOptions options{.limits = fuzz_limits,
                              .expand_depth = is_for_diff ? 1U : 0U,
                              .tolerates_damaged_members = is_for_diff,
                              .special_files_are_empty = is_for_diff,
                              .describes_image = true};
    Activity activity;
    const Scan found = scan(root, options, Reach::everything, activity);
    if (!found.image || fault_in(found, options, false)) std::abort();
    check_entries(root, options, found, activity);
  });
}
