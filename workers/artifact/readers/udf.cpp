#include "workers/artifact/readers/udf.h"

#include <fmt/core.h>
#include <udfread/blockinput.h>
#include <udfread/udfread.h>

#include <algorithm>
#include <memory>
#include <new>
#include <set>

#include "ipc/shared/text.h"
#include "workers/artifact/budget.h"
#include "workers/artifact/names.h"

namespace rea::artifact {
namespace {

using UdfFile = std::unique_ptr<UDFFILE, decltype(&udfread_file_close)>;
using UdfFolder = std::shared_ptr<UDFDIR>;

// The image as libudfread reads it.
class UdfVolume : udfread_block_input {
 public:
  explicit UdfVolume(Source file) : udfread_block_input{.read = on_read, .size = on_size}, file_(file) {
    if (!library_) throw std::bad_alloc();
  }

  bool mount() { return udfread_open_input(library_.get(), this) == 0; }
  [[nodiscard]] UDFDIR* open_root() const { return udfread_opendir(library_.get(), "/"); }

  Coverage* claims = nullptr;  // of every block that is asked for
  bool only_claims = false;    // and then it is not read

 private:
  static int on_read(udfread_block_input* input, std::uint32_t first, void* buffer, std::uint32_t count,
                     int /*flags*/) try {
    const auto& self = *static_cast<UdfVolume*>(input);
    const Source blocks =
        self.file_.part(std::uint64_t{first} * UDF_BLOCK_SIZE, std::uint64_t{count} * UDF_BLOCK_SIZE);
    if (self.claims != nullptr) self.claims->claim(blocks.start - self.file_.start, blocks.size);
    if (!self.only_claims) blocks.read(0, {static_cast<char*>(buffer), blocks.size});
    return static_cast<int>(count);
  } catch (const std::exception&) {
    return -1;
  }

  static std::uint32_t on_size(udfread_block_input* input) {
    return static_cast<std::uint32_t>(static_cast<UdfVolume*>(input)->file_.size / UDF_BLOCK_SIZE);
  }

  Source file_;
  std::unique_ptr<udfread, decltype(&udfread_close)> library_{udfread_init(), udfread_close};
};

class UdfBytes final : public Stream {
 public:
  explicit UdfBytes(std::shared_ptr<UDFFILE> file)
      : file_(std::move(file)), left_(static_cast<std::uint64_t>(udfread_file_size(file_.get()))) {
    udfread_file_seek(file_.get(), 0, UDF_SEEK_SET);
  }

  std::string_view next() override {
    if (left_ == 0) return {};
    const ssize_t count = udfread_file_read(file_.get(), buffer_.data(), std::min(left_, buffer_.size()));
    if (count <= 0) throw Damage("its blocks are missing from the image");
    left_ -= static_cast<std::uint64_t>(count);
    return {buffer_.data(), static_cast<std::size_t>(count)};
  }

 private:
  std::shared_ptr<UDFFILE> file_;
  std::uint64_t left_;
  Buffer buffer_{chunk_size};
};

class UdfListing {
 public:
  UdfListing(std::shared_ptr<UdfVolume> volume, const ScanLimits& limits,
             const std::function<bool(const std::string&)>& is_wanted)
      : volume_(std::move(volume)), limits_(limits), is_wanted_(is_wanted) {}

  std::deque<Member> run() && {
    add_folder(volume_->open_root(), "");
    return std::move(members_);
  }

 private:
  // libudfread finds each name by going through its folder from the start.
  static constexpr std::size_t max_names_in_folder = 20'000;

  void add_folder(UDFDIR* opened, const std::string& prefix) {
    if (opened == nullptr) throw Damage(fmt::format("its UDF folder {} is corrupt", quote(prefix)));
    const UdfFolder folder(opened, [volume = volume_](UDFDIR* each) { udfread_closedir(each); });
    std::set<std::string> names;
    for (udfread_dirent item{}; udfread_readdir(opened, &item) != nullptr;) {
      const std::string name = item.d_name;
      if (name.empty() || name == "." || name == "..") continue;
      const std::string path = prefix + name;
      if (!names.insert(name).second) throw_repeated_name(path);
      if (names.size() > max_names_in_folder) throw Unsupported("a UDF folder has over 20,000 names");
      check_entry_count(limits_, ++entry_count_, path);
      check_path_depth(limits_, path);
      check_path_length(limits_, path);
      if (item.d_type == UDF_DT_DIR) {
        if (is_wanted_(path)) members_.push_back({.entry = {.path = path, .kind = EntryKind::directory}});
        add_folder(udfread_opendir_at(opened, name.c_str()), path + '/');
      } else if (is_wanted_(path)) {
        add_file(folder, name, path);
      }
    }
  }

  static std::shared_ptr<UDFFILE> open_file(const UdfFolder& folder, const std::string& name) {
    UdfFile file(udfread_file_openat(folder.get(), name.c_str()), udfread_file_close);
    if (!file || udfread_file_size(file.get()) < 0)
      throw Damage(fmt::format("its UDF entry for {} is corrupt", quote(name)));
    return file;
  }

  void add_file(const UdfFolder& folder, const std::string& name, const std::string& path) {
    const std::shared_ptr<UDFFILE> file = open_file(folder, name);
    const auto size = static_cast<std::uint64_t>(udfread_file_size(file.get()));
    members_.push_back(
        {.entry = {.path = path, .declared_size = size}, .content = [folder, name]() -> StreamPtr {
           return std::make_unique<UdfBytes>(open_file(folder, name));
         }});
    // The library tells where a file lies by asking for it. Beyond the limit, the scan is refused.
    if (size > limits_.max_total_bytes - claimed_bytes_) return;
    claimed_bytes_ += size;
    volume_->only_claims = true;
    drain(*std::make_unique<UdfBytes>(file));
    volume_->only_claims = false;
  }

  std::shared_ptr<UdfVolume> volume_;
  const ScanLimits& limits_;
  const std::function<bool(const std::string&)>& is_wanted_;
  std::deque<Member> members_;
  std::uint64_t entry_count_ = 0;
  std::uint64_t claimed_bytes_ = 0;
};

}  // namespace

bool has_udf(Source file) {
  constexpr std::uint64_t descriptors_size = 16 * UDF_BLOCK_SIZE;
  const std::string descriptors = file.read_some(descriptors_size, descriptors_size);
  for (std::size_t at = 0; at < descriptors.size(); at += UDF_BLOCK_SIZE)
    if (has_at(descriptors, at + 1, "NSR0")) return true;
  return false;
}

std::optional<std::deque<Member>> read_udf(Source file, const ScanLimits& limits, Coverage& coverage,
                                           const std::function<bool(const std::string&)>& is_wanted) {
  const auto volume = std::make_shared<UdfVolume>(file);
  if (!volume->mount()) return std::nullopt;
  volume->claims = &coverage;
  std::deque<Member> members = UdfListing(volume, limits, is_wanted).run();
  volume->claims = nullptr;
  return members;
}

}  // namespace rea::artifact
