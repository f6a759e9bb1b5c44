#include <utility>

#include "workers/artifact/readers/readers.h"
#include "workers/streams/codecs.h"

namespace rea::artifact {
namespace {

// The name that gzip may have stored is not used, as gunzip does not use it.
std::string name_inside(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const std::string_view stem = name.substr(0, name.rfind('.'));
  return std::string(stem.find_first_not_of('.') == std::string_view::npos ? "content" : stem);
}

class CompressedFile final : public Container {
 public:
  CompressedFile(Source file, std::string_view name)
      : file_(file), member_(Member{.entry = {.path = name_inside(name), .compressed_size = file.size}}) {}

  std::optional<Member> next() override { return std::exchange(member_, std::nullopt); }

  StreamPtr open(std::size_t /*handle*/, ScannedEntry& /*entry*/) override {
    return decompress_if_needed(stream_of(file_));
  }

 private:
  Source file_;
  std::optional<Member> member_;
};

}  // namespace

ContainerPtr open_compressed_file(Source file, std::string_view name) {
  return std::make_unique<CompressedFile>(file, name);
}

}  // namespace rea::artifact
