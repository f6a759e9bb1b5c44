#include <fmt/core.h>

#include <set>

#include "workers/artifact/readers/ar_part.h"
#include "workers/artifact/readers/composite.h"
#include "workers/artifact/readers/outside.h"
#include "workers/artifact/readers/readers.h"

namespace rea::artifact {
namespace {

constexpr std::string_view control_prefix = "DEBIAN/";

// An ar of two tars: the control files, listed under DEBIAN/, and the payload, at its own paths.
class DebReader final : public Container {
 public:
  explicit DebReader(Source file) : rest_(file.from(ar_magic.size())) { applies_owners = true; }

  std::optional<Member> next() override {
    while (true) {
      if (auto member = next_of_tar()) return member;
      if (!queued_.empty() || has_ended_) return next_queued();
      read_part();
    }
  }

  StreamPtr open(std::size_t handle, ScannedEntry& entry) override { return tar_->open(handle, entry); }

 private:
  void read_part() {
    const std::optional<ArPart> part = take_ar_part(rest_);
    if (!part) {
      if (!tars_.contains("data.tar")) throw Damage("the package is truncated: it has no data.tar");
      add_outside(queued_, outside::after_package, std::vector{rest_});
      has_ended_ = true;
      return;
    }
    std::string_view name = part->name;
    if (name.ends_with('/')) name.remove_suffix(1);
    add_part(name, part->bytes);
  }

  void add_part(std::string_view name, Source part) {
    if (name == "debian-binary" && part.read_some(0, 5) == "2.0\n") return;
    is_in_control_ = name.starts_with("control.tar");
    const bool is_tar = is_in_control_ || name.starts_with("data.tar");
    if (is_tar && tars_.emplace(is_in_control_ ? "control.tar" : "data.tar").second) {
      tar_ = open_tar(part);
      return;
    }
    // A signature, as a rule.
    queued_.push_back(stored_member(fmt::format("{}{}", control_prefix, name), part));
    if (is_tar)
      queued_.back().entry.ambiguity =
          "The package has this part twice. dpkg takes the first, and other tools may not.";
  }

  std::optional<Member> next_of_tar() {
    if (!tar_) return std::nullopt;
    auto member = tar_->next();
    if (!member) {
      limitations.insert(limitations.end(), tar_->limitations.begin(), tar_->limitations.end());
      is_accounted = is_accounted && tar_->is_accounted;
      tar_.reset();
    } else if (is_in_control_) {
      member->entry.path.insert(0, control_prefix);
      member->entry.owner.clear();
      member->entry.group.clear();
      if (!member->hard_link.empty()) member->hard_link.insert(0, control_prefix);
    } else {
      dispute_if_beneath(*member, control_prefix);
    }
    return member;
  }

  Source rest_;
  ContainerPtr tar_;
  std::set<std::string_view> tars_;  // that have been begun
  bool is_in_control_ = false;
  bool has_ended_ = false;
};

}  // namespace

ContainerPtr open_deb(Source file) {
  return std::make_unique<DebReader>(file);
}

}  // namespace rea::artifact
