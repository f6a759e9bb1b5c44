#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "workers/native/code/scanner.h"

namespace rea::native {

// A scanner for each processor.
class Crew {
 public:
  explicit Crew(const Image& image);

  [[nodiscard]] std::size_t size() const { return scanners_.size(); }
  [[nodiscard]] Scanner& scanner(std::size_t member = 0) const { return *scanners_[member]; }

  // For one of two builds that are analysed side by side.
  void keep_half() { scanners_.resize((size() + 1) / 2); }

  // Calls work(index, member) for each index below `count`, on all processors. Rethrows what it throws.
  void share(std::size_t count, const std::function<void(std::size_t, std::size_t)>& work) const;

 private:
  std::vector<std::unique_ptr<Scanner>> scanners_;
};

}  // namespace rea::native
