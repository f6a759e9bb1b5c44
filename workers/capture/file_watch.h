#pragma once

#include <ctime>
#include <optional>
#include <set>
#include <string>

#include "workers/capture/attempts.h"
#include "workers/capture/private_folders.h"
#include "workers/capture/random_names.h"
#include "workers/capture/snapshot.h"
#include "workers/capture/view.h"

namespace rea::capture {

// A call that names a path, as it was when the call began.
struct PathUse {
  std::optional<std::string> path;    // absolute; none if it could not be read, or is too long to be
  std::optional<std::string> source;  // of a rename or a link
  std::uint64_t flags = 0;            // of an open
  std::uint64_t mode = 0;             // of an open or a mkdir
  bool is_too_deep = false;           // for a new folder
};

// Follows the paths that the program names. What the sandbox refuses goes to the attempts. What it
// does in HOME, and what it looks for in vain in temporary or hidden folders, are its accesses.
class FileWatch {
 public:
  // `view` includes the private folders.
  FileWatch(Plan plan, const RunClock& clock, const View& view, const PrivateFolders& folders,
            AttemptLog& attempts);

  // Nothing if the call's result is of no interest.
  [[nodiscard]] std::optional<PathUse> on_entry(Tracee caller, const CallRule& rule,
                                                const SystemCall& call) const;
  void on_return(Tracee caller, const CallRule& rule, const PathUse& use, long result);

  [[nodiscard]] const AttemptLog& accesses() const { return accesses_; }
  [[nodiscard]] bool has_missed_some() const { return has_unread_path_ || accesses_.is_truncated(); }

  // Once the run is over. `declared` is the last snapshot.
  RandomWords random_words(const Leftovers& leftovers, const Snapshot& declared);

 private:
  [[nodiscard]] const PrivateFolder* private_folder_of(const std::string& path) const;
  [[nodiscard]] bool is_hidden(const std::string& path) const;
  void record(const CallRule& rule, const PathUse& use, const std::string& path, long result);
  void record_opened(Tracee caller, const CallRule& rule, const PathUse& use, long descriptor);
  void note_name(const CallRule& rule, const PathUse& use, long result);
  void note_given_texts();

  Plan plan_;
  const View& view_;
  const PrivateFolders& folders_;
  AttemptLog& attempts_;
  AttemptLog accesses_;
  RandomNames names_;
  std::set<std::string> own_files_;  // that it read or ran, outside the system's folders
  timespec start_{};
  bool has_unread_path_ = false;
};

}  // namespace rea::capture
