#pragma once

#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "ipc/content.h"
#include "workers/content/own_version.h"

namespace rea::content {

// Proves that two texts are equal but for noise, by walking both in step: wherever they part, a
// rule must account for the difference, or there is no proof.
class NoiseProver {
 public:
  // The arguments must outlive the prover.
  NoiseProver(std::string_view path, Role role, const std::vector<VersionChange>& versions,
              const Renames& renames);

  // The kinds of noise met on the way, which are none for equal texts.
  [[nodiscard]] std::optional<std::set<Noise>> prove(std::string_view before, std::string_view after) const;

  // The same for binaries, where nothing may change its length.
  [[nodiscard]] std::optional<std::set<Noise>> prove_in_place(std::string_view before,
                                                              std::string_view after) const;

  // Part of a text, whose surroundings still say what it is.
  struct Part {
    std::string_view whole;
    std::string_view part;  // a view into `whole`
  };
  [[nodiscard]] bool is_noise(Part before, Part after) const;

  // Whether `after` is `before` with the package's new version wherever the old one stands between `open` and
  // `close`. That is no noise, since the code may use it for anything.
  [[nodiscard]] bool only_replaces_version(std::string_view before, std::string_view after,
                                           std::string_view open, std::string_view close) const;

 private:
  struct Parting;
  struct Step;

  [[nodiscard]] std::optional<std::set<Noise>> walk(Part before, Part after, bool in_place) const;
  [[nodiscard]] std::optional<Step> by_version(const Parting& parting) const;
  [[nodiscard]] std::optional<Step> by_rename(const Parting& parting) const;
  [[nodiscard]] std::optional<Step> by_line(const Parting& parting) const;
  static std::optional<Step> by_timestamp(const Parting& parting);

  std::vector<OwnVersion> versions_;
  const Renames& renames_;
  bool is_manifest_ = false;
};

// True for a list of the package's own files with their digests and nothing else, such as Debian's
// md5sums. Those files are compared themselves.
bool is_checksum_list(std::string_view path, std::string_view text);

}  // namespace rea::content
