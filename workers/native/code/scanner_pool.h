#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "workers/native/code/scanner.h"

namespace rea::native {

enum class Cores : std::uint8_t { all, half };

// A scanner for each processor.
class ScannerPool {
 public:
  explicit ScannerPool(const Image& image);

  [[nodiscard]] std::size_t size() const { return scanners_.size(); }
  [[nodiscard]] Scanner& scanner(std::size_t thread = 0) const { return *scanners_[thread]; }

  void use(Cores cores) { cores_ = cores; }

  // Calls work(index, thread) for each index below `count`, on the cores in use. Rethrows what it throws.
  void share(std::size_t count, const std::function<void(std::size_t, std::size_t)>& work,
             std::size_t least_for_a_thread = 16) const;

 private:
  std::vector<std::unique_ptr<Scanner>> scanners_;
  std::atomic<Cores> cores_ = Cores::all;
};

}  // namespace rea::native
