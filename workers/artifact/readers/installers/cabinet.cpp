// libmspack reads cabinets, because libarchive refuses those in which equal files share their bytes, as WiX
// makes them.

#include <mspack.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <map>
#include <new>
#include <tuple>
#include <utility>

#include "workers/artifact/readers/composite.h"
#include "workers/artifact/readers/installers/installers.h"
#include "workers/artifact/readers/outside.h"
#include "workers/artifact/readers/windows_text.h"

namespace rea::artifact {
namespace {

// All that the library can open: the cabinet to read, and a spool to write.
class CabinetFiles : public mspack_system {
 public:
  explicit CabinetFiles(Source cabinet)
      : mspack_system{on_open,    on_close, on_read,   on_write, on_seek, on_tell,
                      on_message, on_alloc, std::free, on_copy,  nullptr},
        cabinet_(cabinet) {}

  Spool* output = nullptr;
  std::exception_ptr failure;  // of ours, which says more than the library's account of it

 private:
  struct Handle : mspack_file {
    CabinetFiles& files;
    std::uint64_t position = 0;
  };

  static Handle& handle(mspack_file* file) { return *static_cast<Handle*>(file); }

  static mspack_file* on_open(mspack_system* self, const char* /*name*/, int /*mode*/) {
    return new (std::nothrow) Handle{{}, *static_cast<CabinetFiles*>(self)};
  }

  static void on_close(mspack_file* file) { delete static_cast<Handle*>(file); }

  static int on_read(mspack_file* file, void* buffer, int size) try {
    Handle& self = handle(file);
    const Source rest = self.files.cabinet_.from(std::min(self.position, self.files.cabinet_.size));
    const std::size_t count = std::min(rest.size, static_cast<std::uint64_t>(size));
    rest.read(0, {static_cast<char*>(buffer), count});
    self.position += count;
    return static_cast<int>(count);
  } catch (...) {
    handle(file).files.failure = std::current_exception();
    return -1;
  }

  static int on_write(mspack_file* file, void* buffer, int size) try {
    handle(file).files.output->append({static_cast<const char*>(buffer), static_cast<std::size_t>(size)});
    return size;
  } catch (...) {
    handle(file).files.failure = std::current_exception();
    return -1;
  }

  static int on_seek(mspack_file* file, off_t offset, int mode) {
    Handle& self = handle(file);
    const std::uint64_t base = mode == MSPACK_SYS_SEEK_START ? 0
                               : mode == MSPACK_SYS_SEEK_CUR ? self.position
                                                             : self.files.cabinet_.size;
    self.position = base + static_cast<std::uint64_t>(offset);
    return 0;
  }

  static off_t on_tell(mspack_file* file) { return static_cast<off_t>(handle(file).position); }
  static void on_message(mspack_file* /*file*/, const char* /*format*/, ...) {}
  static void* on_alloc(mspack_system* /*self*/, std::size_t size) { return std::malloc(size); }
  static void on_copy(void* from, void* to, std::size_t size) { std::memcpy(to, from, size); }

  Source cabinet_;
};

class SpooledBytes final : public Stream {
 public:
  explicit SpooledBytes(Spool spool) : spool_(std::move(spool)), bytes_(stream_of(spool_.source())) {}

  std::string_view next() override { return bytes_->next(); }
  [[nodiscard]] std::optional<Source> source() const override { return spool_.source(); }

 private:
  Spool spool_;
  StreamPtr bytes_;
};

class CabinetReader final : public Container {
 public:
  CabinetReader(Source file, std::function<std::string(const std::string&)> path_of)
      : files_(file), path_of_(std::move(path_of)) {
    // The library does not say which bytes of a block, or of a folder, it has not used.
    is_accounted = false;
    if (!library_) throw std::bad_alloc();
    const std::uint64_t size = le32(file.read(8, 4), 0);
    add_outside(queued_, outside::after, std::vector{file.from(size)});
    cabinet_ = library_->open(library_.get(), "");
    if (cabinet_ == nullptr) fail(library_->last_error(library_.get()));
    list_files();
  }

  ~CabinetReader() override { library_->close(library_.get(), cabinet_); }

  std::optional<Member> next() override {
    if (position_ == listed_.size()) return next_queued();
    const mscabd_file& file = *listed_[position_];
    const std::string name = from_code_page(file.filename);
    Member member{.entry = {.path = path_of_ ? path_of_(name) : names_.of(with_slashes(name)),
                            .executable = (file.attribs & MSCAB_ATTRIB_EXEC) != 0,
                            .declared_size = file.length},
                  .handle = position_++};
    if (file.length == 0) {
      member.content = [] { return stream_of(std::string()); };
    } else if (is_continued(*file.folder)) {
      member.entry.limitation = "The entry is compressed together with files of another cabinet of its set.";
    } else if (latest_ != nullptr && place_of(*latest_) == place_of(file)) {
      member.hard_link = latest_path_;
      member.entry.declared_size = 0;
    } else {
      note_detour_to(file);
      latest_ = &file;
      latest_path_ = member.entry.path;
    }
    return member;
  }

  StreamPtr open(std::size_t handle, ScannedEntry& /*entry*/) override {
    Spool spool;
    files_.output = &spool;
    const int status = library_->extract(library_.get(), listed_[handle], "");
    files_.output = nullptr;
    if (status != MSPACK_ERR_OK) fail(status);
    return std::make_unique<SpooledBytes>(std::move(spool));
  }

 private:
  [[nodiscard]] std::tuple<std::size_t, unsigned, unsigned> place_of(const mscabd_file& file) const {
    return {folder_numbers_.at(file.folder), file.offset, file.length};
  }

  // In the order of their bytes, since going back means decompressing again.
  void list_files() {
    for (const mscabd_folder* folder = cabinet_->folders; folder != nullptr; folder = folder->next)
      folder_numbers_.emplace(folder, folder_numbers_.size());
    for (mscabd_file* file = cabinet_->files; file != nullptr; file = file->next) listed_.push_back(file);
    std::ranges::stable_sort(listed_, {}, [&](const mscabd_file* file) { return place_of(*file); });
  }

  [[nodiscard]] bool is_continued(const mscabd_folder& folder) const {
    return (cabinet_->prevname != nullptr && &folder == cabinet_->folders) ||
           (cabinet_->nextname != nullptr && folder.next == nullptr);
  }

  // What is decompressed only to reach a file is charged to no member.
  void note_detour_to(const mscabd_file& file) {
    constexpr std::uint64_t max_detour = 256 << 20;
    const bool is_in_same_folder = latest_ != nullptr && latest_->folder == file.folder;
    const std::uint64_t reached = is_in_same_folder ? std::uint64_t{latest_->offset} + latest_->length : 0;
    detour_ += file.offset >= reached ? file.offset - reached : file.offset;
    if (detour_ > max_detour) throw Damage("its files overlap, or leave gaps, for over 256 MiB");
  }

  [[noreturn]] void fail(int status) const {
    if (files_.failure) std::rethrow_exception(files_.failure);
    if (status == MSPACK_ERR_NOMEMORY) throw std::bad_alloc();
    throw Damage(status == MSPACK_ERR_CHECKSUM ? "the cabinet's data fails its checksum"
                                               : "the cabinet is truncated or corrupt");
  }

  CabinetFiles files_;
  std::unique_ptr<mscab_decompressor, decltype(&mspack_destroy_cab_decompressor)> library_{
      mspack_create_cab_decompressor(&files_), mspack_destroy_cab_decompressor};
  mscabd_cabinet* cabinet_ = nullptr;
  std::function<std::string(const std::string&)> path_of_;
  UniqueNames names_;
  std::map<const mscabd_folder*, std::size_t> folder_numbers_;
  std::vector<mscabd_file*> listed_;
  std::size_t position_ = 0;
  const mscabd_file* latest_ = nullptr;  // that has bytes of its own
  std::string latest_path_;
  std::uint64_t detour_ = 0;
};

}  // namespace

ContainerPtr open_cabinet(Source file, std::function<std::string(const std::string&)> path_of) {
  return std::make_unique<CabinetReader>(file, std::move(path_of));
}

}  // namespace rea::artifact
