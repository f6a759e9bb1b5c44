#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "ipc/artifact.h"
#include "workers/streams/bytes.h"

namespace rea::artifact {

// Bytes that a scan has unpacked, for the fetch that follows it: reading a compressed member again
// would cost as much as the scan did. They go to the start of the batch, so that the fetch has only to
// say where they lie. What does not fit is read again.
class KeptFiles {
 public:
  explicit KeptFiles(int batch) : batch_(batch) {}

  // `bytes`, unchanged. They are kept once they have been read to the end and `entry` has their digest.
  StreamPtr keep(StreamPtr bytes, const ScannedEntry& entry);

  // Gives the kept bytes the paths under which a finished scan lists them.
  void name(const Scan& scan);

  using File = std::pair<const Digest, Source>;
  // Null if it was not kept.
  [[nodiscard]] const File* find(const std::string& path) const;
  // Where the rest of the batch begins.
  [[nodiscard]] std::uint64_t end() const { return used_; }

 private:
  class Recorder;

  std::mutex mutex_;
  int batch_;
  std::uint64_t used_ = 0;
  std::map<Digest, Source> files_;
  std::map<std::string, const File*> by_path_;
};

}  // namespace rea::artifact
