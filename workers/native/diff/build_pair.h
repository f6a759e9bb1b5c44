#pragma once

#include <atomic>
#include <chrono>
#include <future>
#include <memory>
#include <optional>
#include <string>

#include "workers/engine/diff_pages.h"
#include "workers/native/summary.h"

namespace rea::native {

using engine::DiffPages;

// Two builds of one program. They are compared on other threads, so that progress can be asked for.
class BuildPair {
 public:
  // `before` is null if there is nothing to compare with.
  BuildPair(std::unique_ptr<Program> before, std::unique_ptr<Program> after, analysis::ComparisonQuery query);

  [[nodiscard]] bool finishes_within(std::chrono::milliseconds patience) const;
  [[nodiscard]] std::uint64_t work_done() const;
  [[nodiscard]] std::uint64_t work_in_all() const;

  // Waits for the comparison, and throws what it threw.
  DiffPages& pages();

 private:
  struct Build {
    std::unique_ptr<Program> program;
    std::atomic<std::uint64_t> bytes_scanned = 0;
    std::atomic<std::uint64_t> bytes_summarized = 0;

    [[nodiscard]] std::uint64_t code_size() const { return program ? program->code_size() : 0; }
  };
  struct Reading {
    BinarySummary summary;
    StringSet strings;
  };

  [[nodiscard]] Reading read(Build& build) const;
  void compare();

  analysis::ComparisonQuery query_;
  Build old_;
  Build new_;
  std::optional<DiffPages> pages_;
  std::shared_future<void> compared_;  // last, since its thread writes the others
};

}  // namespace rea::native
