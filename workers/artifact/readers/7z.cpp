#include <utility>

#include "workers/artifact/readers/7z_filters.h"
#include "workers/artifact/readers/7z_layout.h"
#include "workers/artifact/readers/libarchive.h"
#include "workers/artifact/readers/readers.h"

namespace rea::artifact {
namespace {

class SevenZipReader final : public ArchiveReader {
 public:
  explicit SevenZipReader(Source file) : ArchiveReader(archive_read_support_format_7zip, file), file_(file) {}

  // After a missing codec libarchive goes no further. Begun afresh, it lists without decoding.
  std::optional<Member> next() override {
    constexpr unsigned max_restarts = 16;
    if (handle_->lacks_codec()) restart();
    std::optional<Member> member;
    try {
      member = ArchiveReader::next();
    } catch (const Unsupported&) {
      restart();
      member = ArchiveReader::next();
    }
    if (member && restarts_ >= max_restarts && !member->content && member->entry.declared_size > 0U)
      member->entry.limitation =
          "The entry was not read: it follows others that are compressed in a way that REA does not read.";
    return member;
  }

 private:
  void restart() {
    ++restarts_;
    handle_ = std::make_shared<ArchiveHandle>(archive_read_support_format_7zip, stream_of(file_), file_);
    for (const std::uint64_t listed = std::exchange(stored_count_, 0); stored_count_ < listed;)
      if (!next_stored()) throw Changed();
  }

  void finish() override { is_accounted = add_seven_zip_gaps(queued_, file_); }

  Source file_;
  unsigned restarts_ = 0;
};

}  // namespace

ContainerPtr open_7z(Source file) {
  seven_zip_header(file);
  const OpenPart with_libarchive = [file] { return std::make_unique<SevenZipReader>(file); };
  ContainerPtr filtered = open_7z_with_new_filters(file, with_libarchive);
  return filtered ? std::move(filtered) : with_libarchive();
}

}  // namespace rea::artifact
