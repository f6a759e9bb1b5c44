#include "workers/artifact/kept_files.h"

#include <unistd.h>

namespace rea::artifact {
namespace {

// One wanted file beyond this costs a second pass over the whole stream, which in xz takes seconds. A
// comparison reads as much of unchanged files anyway.
constexpr std::uint64_t most_bytes = 256 << 20;

}  // namespace

class KeptFiles::Recorder final : public Stream {
 public:
  Recorder(KeptFiles& kept, StreamPtr input, const ScannedEntry& entry, Source place)
      : kept_(kept), input_(std::move(input)), entry_(entry), place_(place) {}

  std::string_view next() override {
    const std::string_view chunk = input_->next();
    if (!chunk.empty()) {
      is_whole_ = is_whole_ && write(chunk);
    } else if (is_whole_ && written_ == place_.size && entry_.sha256) {
      const std::lock_guard lock(kept_.mutex_);
      kept_.files_.emplace(*entry_.sha256, place_);
    }
    return chunk;
  }

  [[nodiscard]] std::optional<Source> source() const override { return input_->source(); }

 private:
  bool write(std::string_view chunk) {
    if (chunk.size() > place_.size - written_) return false;
    const auto offset = static_cast<off_t>(place_.start + written_);
    written_ += chunk.size();
    return pwrite(place_.fd, chunk.data(), chunk.size(), offset) == std::ssize(chunk);
  }

  KeptFiles& kept_;
  StreamPtr input_;
  const ScannedEntry& entry_;
  Source place_;
  std::uint64_t written_ = 0;
  bool is_whole_ = true;
};

StreamPtr KeptFiles::keep(StreamPtr bytes, const ScannedEntry& entry) {
  const std::lock_guard lock(mutex_);
  if (!entry.declared_size || *entry.declared_size > most_bytes - used_) return bytes;
  const Source place{.fd = batch_, .start = used_, .size = *entry.declared_size};
  used_ += place.size;
  return std::make_unique<Recorder>(*this, std::move(bytes), entry, place);
}

void KeptFiles::name(const Scan& scan) {
  for (const ScannedEntry& entry : scan.entries) {
    const auto file = entry.sha256 ? files_.find(*entry.sha256) : files_.end();
    if (file != files_.end()) by_path_.emplace(entry.path, &*file);
  }
}

const KeptFiles::File* KeptFiles::find(const std::string& path) const {
  const auto found = by_path_.find(path);
  return found == by_path_.end() ? nullptr : found->second;
}

}  // namespace rea::artifact
