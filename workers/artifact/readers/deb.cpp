#include "workers/artifact/readers/readers.h"
#include "workers/streams/codecs.h"
#include "workers/streams/parallel.h"

namespace rea::artifact {
namespace {

// An ar of two tars: the control files, listed under DEBIAN/, and the payload, at its own paths.
class DebReader final : public Container {
 public:
  explicit DebReader(Source file) : parts_(open_ar(file)) {}

  std::optional<Member> next() override {
    while (true) {
      if (auto member = next_of_tar()) return member;
      auto part = parts_->next();
      if (!part) break;
      const std::string& name = part->entry.path;
      if (name.starts_with("control.tar") || name.starts_with("data.tar")) {
        begin_tar(*part);
      } else if (name != "debian-binary") {
        part->entry.path.insert(0, control_prefix);  // a signature
        return part;
      }
    }
    if (!has_payload_) throw Damage("the package is truncated: it has no data.tar");
    return std::nullopt;
  }

  StreamPtr open(std::size_t handle, ScannedEntry& entry) override {
    return (tar_ ? tar_ : parts_)->open(handle, entry);
  }

 private:
  static constexpr std::string_view control_prefix = "DEBIAN/";

  void begin_tar(Member& part) {
    is_in_control_ = part.entry.path.starts_with("control");
    has_payload_ = has_payload_ || !is_in_control_;
    StreamPtr bytes = decompress_if_needed(parts_->open(part.handle, part.entry));
    tar_ = open_tar(read_ahead_if_large(std::move(bytes), part.entry.declared_size.value_or(0)));
  }

  std::optional<Member> next_of_tar() {
    if (!tar_) return std::nullopt;
    auto member = tar_->next();
    if (!member) {
      limitations.insert(limitations.end(), tar_->limitations.begin(), tar_->limitations.end());
      tar_.reset();
    } else if (is_in_control_) {
      member->entry.path.insert(0, control_prefix);
      if (!member->hard_link.empty()) member->hard_link.insert(0, control_prefix);
    }
    return member;
  }

  ContainerPtr parts_;
  ContainerPtr tar_;  // reads from the current member of parts_
  bool is_in_control_ = false;
  bool has_payload_ = false;
};

}  // namespace

ContainerPtr open_deb(Source file) {
  return std::make_unique<DebReader>(file);
}

}  // namespace rea::artifact
