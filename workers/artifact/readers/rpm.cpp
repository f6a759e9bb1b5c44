// libarchive skips an RPM's header, and with it the scripts that run as root and the capabilities that
// files are given. So the header is read here, and only the cpio payload there.

#include <fmt/core.h>

#include <array>
#include <map>
#include <unordered_map>

#include "ipc/text.h"
#include "workers/artifact/readers/readers.h"
#include "workers/streams/codecs.h"
#include "workers/streams/parallel.h"

namespace rea::artifact {
namespace {

constexpr std::uint64_t lead_size = 96;
constexpr std::uint64_t max_header_bytes = 256 << 20;

struct NamedTag {
  std::string_view name;
  std::uint32_t tag;
};

constexpr auto metadata_tags = std::to_array<NamedTag>({
    {"Name", 1000},
    {"Version", 1001},
    {"Release", 1002},
    {"Architecture", 1022},
    {"License", 1014},
    {"URL", 1020},
    {"Summary", 1004},
    {"Requires", 1049},
    {"Provides", 1047},
    {"Conflicts", 1054},
    {"Obsoletes", 1090},
});

struct ScriptTags {
  std::string_view name;
  std::uint32_t body;
  std::uint32_t interpreter;
};

constexpr auto script_tags = std::to_array<ScriptTags>({
    {"pretrans", 1151, 1153},
    {"prein", 1023, 1085},
    {"postin", 1024, 1086},
    {"preun", 1025, 1087},
    {"postun", 1026, 1088},
    {"posttrans", 1152, 1154},
    {"preuntrans", 5103, 5105},
    {"postuntrans", 5104, 5106},
    {"verify", 1079, 1091},
    {"triggers", 1065, 1092},
    {"filetriggers", 5066, 5067},
    {"transfiletriggers", 5076, 5077},
});

enum FileTag : std::uint32_t {
  folder_indexes = 1116,
  base_names = 1117,
  folder_names = 1118,
  file_capabilities = 5010
};

// An index of 16-byte records (tag, type, offset, count), then the store that they point into.
class Header {
 public:
  static std::uint64_t size_at(Source rest) {
    const std::string start = rest.read(0, 16);
    if (!start.starts_with("\x8e\xad\xe8")) throw Damage("its RPM header is corrupt");
    const std::uint64_t size = 16 + std::uint64_t{be32(start, 8)} * 16 + be32(start, 12);
    if (size > max_header_bytes) throw Damage("its RPM header is over 256 MiB");
    return size;
  }

  explicit Header(Source rest) : bytes_(rest.read(0, size_at(rest))) {
    const std::string_view index = field(bytes_, 16, std::uint64_t{be32(bytes_, 8)} * 16);
    store_ = std::string_view(bytes_).substr(16 + index.size());
    for (std::size_t position = 0; position < index.size(); position += 16)
      records_.emplace(be32(index, position), index.substr(position, 16));
  }

  [[nodiscard]] std::uint64_t size() const { return bytes_.size(); }

  [[nodiscard]] std::vector<std::string_view> texts(std::uint32_t tag) const {
    constexpr std::uint32_t max_texts = 1 << 22;
    auto [rest, count] = find(tag);
    if (count > max_texts) throw Damage("its RPM header is corrupt");
    std::vector<std::string_view> found;
    while (found.size() < count) {
      found.push_back(field(rest, 0, rest.find('\0')));
      rest.remove_prefix(found.back().size() + 1);
    }
    return found;
  }

  [[nodiscard]] std::uint32_t number(std::uint32_t tag, std::size_t index) const {
    return be32(find(tag).first, index * 4);
  }

 private:
  // The store from the tag's first value on, and how many values it has.
  [[nodiscard]] std::pair<std::string_view, std::uint32_t> find(std::uint32_t tag) const {
    const auto record = records_.find(tag);
    if (record == records_.end()) return {};
    const std::uint32_t offset = be32(record->second, 8);
    if (offset > store_.size()) throw Damage("its RPM header is corrupt");
    return {store_.substr(offset), be32(record->second, 12)};
  }

  std::string bytes_;
  std::string_view store_;
  std::map<std::uint32_t, std::string_view> records_;
};

class RpmReader final : public Container {
 public:
  explicit RpmReader(Source file) {
    const std::uint64_t signature_size = (Header::size_at(file.from(lead_size)) + 7) / 8 * 8;
    const Source rest = file.from(lead_size + signature_size);
    const Header header(rest);
    add_metadata(header);
    add_scripts(header);
    read_capabilities(header);
    payload_ =
        open_cpio(read_ahead_if_large(decompress_if_needed(stream_of(rest.from(header.size()))), rest.size));
  }

  std::optional<Member> next() override {
    if (position_ < texts_.size()) {
      const auto& [name, text] = texts_[position_++];
      return Member{.entry = {.path = name, .declared_size = text.size()}, .handle = position_};
    }
    auto member = payload_->next();
    if (!member) {
      limitations = payload_->limitations;
      return std::nullopt;
    }
    make_relative(member->entry.path);
    make_relative(member->hard_link);
    if (const auto found = capabilities_.find(member->entry.path); found != capabilities_.end())
      member->entry.capabilities = found->second;
    return member;
  }

  // The payload's members all have the handle 0.
  StreamPtr open(std::size_t handle, ScannedEntry& entry) override {
    return handle == 0 ? payload_->open(handle, entry) : stream_of(texts_[handle - 1].second);
  }

 private:
  // The payload's root is the system's, so an absolute name escapes nothing.
  static void make_relative(std::string& name) {
    name.erase(0, name.starts_with("./") ? 2 : name.starts_with('/') ? 1 : 0);
  }

  void add_metadata(const Header& header) {
    std::string text;
    for (const auto& [name, tag] : metadata_tags)
      for (const std::string_view value : header.texts(tag)) text += fmt::format("{}: {}\n", name, value);
    for (const auto& script : script_tags)
      for (const std::string_view word : header.texts(script.interpreter))
        text += fmt::format("Interpreter({}): {}\n", script.name, word);
    texts_.emplace_back("RPM/metadata", std::move(text));
  }

  void add_scripts(const Header& header) {
    for (const auto& script : script_tags) {
      std::string text;
      for (const std::string_view body : header.texts(script.body))
        text.append(text.empty() ? "" : "\n").append(body);
      if (!text.empty()) texts_.emplace_back(fmt::format("RPM/{}", script.name), std::move(text));
    }
  }

  void read_capabilities(const Header& header) {
    const auto capabilities = header.texts(file_capabilities);
    if (capabilities.empty()) return;
    const auto names = header.texts(base_names);
    const auto folders = header.texts(folder_names);
    for (std::size_t index = 0; index < capabilities.size(); ++index) {
      if (capabilities[index].empty()) continue;
      const std::uint32_t folder = header.number(folder_indexes, index);
      if (index >= names.size() || folder >= folders.size() ||
          folders[folder].size() > max_link_target_bytes ||
          capabilities[index].size() > max_link_target_bytes) {
        throw Damage("its RPM header is corrupt");
      }
      std::string path = fmt::format("{}{}", folders[folder], names[index]);
      make_relative(path);
      capabilities_[path] = to_valid_utf8(capabilities[index]);
    }
  }

  std::vector<std::pair<std::string, std::string>> texts_;  // by path
  std::size_t position_ = 0;
  std::unordered_map<std::string, std::string> capabilities_;
  ContainerPtr payload_;
};

}  // namespace

ContainerPtr open_rpm(Source file) {
  return std::make_unique<RpmReader>(file);
}

}  // namespace rea::artifact
