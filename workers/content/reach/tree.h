#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ipc/content.h"

namespace rea::content {

struct PackageFile {
  SurveyedFile entry;
  std::optional<std::string_view> bytes;  // none if they were not fetched
};

// "name/" if everything lies in that one folder, and else nothing.
std::string_view top_folder(std::span<const PackageFile> files);

using FileId = std::uint32_t;  // the index of a file among those of its package
using FileIds = std::vector<FileId>;

// A package's files where an installer would put them. Case is ignored, as macOS and Windows ignore it.
class Tree {
 public:
  struct Exhausted {};  // thrown once the lookups have cost more than any honest package needs

  // `places` has one path for each file. The files must outlive the tree.
  Tree(std::span<const PackageFile> files, std::vector<std::string> places);

  [[nodiscard]] FileId size() const { return files_.size(); }
  [[nodiscard]] const PackageFile& operator[](FileId file) const { return files_[file]; }
  [[nodiscard]] const std::string& place_of(FileId file) const { return places_[file]; }

  enum class Gaps : std::uint8_t { within_a_name, across_folders };

  // The files at `pattern`, a path from the top in which "*" is a gap and a leading "*/" is any folder or
  // none. Links to folders are followed.
  FileIds find(std::string_view pattern, Gaps gaps = Gaps::within_a_name);

  // The places that more than one file is installed to.
  [[nodiscard]] std::vector<std::string_view> contested_places() const;

  // The pattern that a link's target amounts to.
  [[nodiscard]] std::string target_of(FileId link) const;

  // Counts work towards the limit.
  void spend(std::size_t effort);

 private:
  FileIds find_folded(const std::string& pattern, Gaps gaps, int hops_left);

  std::span<const PackageFile> files_;
  std::vector<std::string> places_;  // in lower case
  FileIds sorted_;                   // by place
  std::unordered_multimap<std::string_view, FileId> by_name_;
  std::unordered_map<std::string_view, FileId> links_;
  std::size_t effort_left_;
};

// Whether `text` is `pattern` with something in each gap.
bool fits(std::string_view text, std::string_view pattern);

}  // namespace rea::content
