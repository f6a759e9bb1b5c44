#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>

#include "ipc/components.h"
#include "ipc/error.h"
#include "ipc/profile.h"
#include "workers/session/diff/finding.h"
#include "workers/session/supervisor/supervisor.h"

namespace rea::explain {

// Part of a sealed file, which must stay open for as long as the worker that was shown it.
struct ByteRange {
  int descriptor = -1;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
};

// A content worker that is replaced when it dies, so that one hostile file costs only its own answer.
// Threads take turns with it.
class ContentWorker {
 public:
  ContentWorker(Supervisor& supervisor, const Cancellation& cancellation, content::Renames renames = {});
  ContentWorker(const ContentWorker&) = delete;
  ContentWorker& operator=(const ContentWorker&) = delete;
  ~ContentWorker();

  // Starts the worker unless it is running. A failure here is the host's fault, not a file's.
  void ensure_running();
  // Ends the worker without waiting for it.
  void dismiss();

  struct Surveyed {
    content::SurveyedFile file;
    std::optional<ByteRange> bytes;
  };
  // The old package's files come first.
  content::Survey survey(std::span<const Surveyed> files);
  // If that fails, every file counts as code, and a gap says that none is known to be harmless.
  content::Survey survey_or_gap(std::span<const Surveyed> files, std::vector<Finding>& gaps);

  // Of the files of one package.
  content::ComponentList components(std::span<const Surveyed> files, std::string_view package_name);

  content::Report compare(const content::Question& question, std::optional<ByteRange> before,
                          ByteRange after);

  struct Profiled {
    content::Question question;
    ByteRange bytes;
  };
  // One for each file.
  std::vector<content::Profile> profile(std::span<const Profiled> files, std::uint32_t most_signs);

  // The hunks between two listings that the session holds as text.
  std::vector<content::Hunk> compare_listings(std::string_view before, std::string_view after);
  // The hosts and URLs that are in `after` alone.
  std::vector<content::Observation> compare_addresses(std::string before, std::string after);

 private:
  void add_files(std::span<const Surveyed> files);
  content::Report compare_texts(const content::Question& question, std::string_view before,
                                std::string_view after);
  std::uint32_t slot_of(int descriptor);

  Supervisor& supervisor_;
  const Cancellation& cancellation_;
  content::Renames renames_;
  std::recursive_mutex turn_;
  std::unique_ptr<Worker> worker_;
  std::map<int, std::uint32_t> slots_;
};

bool is_sandbox_violation(const Failure& failure);

}  // namespace rea::explain
