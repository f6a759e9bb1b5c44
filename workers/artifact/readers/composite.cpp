#include "workers/artifact/readers/composite.h"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace rea::artifact {
namespace {

class MemberList final : public Container {
 public:
  explicit MemberList(std::deque<Member> members) { queued_ = std::move(members); }

  std::optional<Member> next() override { return next_queued(); }
  StreamPtr open(std::size_t /*handle*/, ScannedEntry& /*entry*/) override {
    throw std::logic_error("a listed member has no content");
  }
  [[nodiscard]] bool has_random_access() const override { return true; }
};

class Sequence final : public Container {
 public:
  explicit Sequence(OpenPart next_part) : next_part_(std::move(next_part)), part_(next_part_()) {}

  std::optional<Member> next() override {
    while (part_) {
      std::optional<Member> member = part_->next();
      if (!member) {
        begin_next_part();
      } else if (settle_name(*member)) {
        return member;
      }
    }
    return std::nullopt;
  }

  StreamPtr open(std::size_t handle, ScannedEntry& entry) override { return part_->open(handle, entry); }

 private:
  struct FirstUse {
    std::size_t part = 0;
    std::optional<std::string> link_target;
    std::uint64_t copies = 1;
  };

  void begin_next_part() {
    limitations.insert(limitations.end(), part_->limitations.begin(), part_->limitations.end());
    is_accounted = is_accounted && part_->is_accounted;
    renamed_.clear();
    ++part_number_;
    part_.reset();
    part_ = next_part_();
  }

  // False for a link that only repeats an earlier part's.
  bool settle_name(Member& member) {
    ScannedEntry& entry = member.entry;
    if (const auto target = renamed_.find(member.hard_link); target != renamed_.end())
      member.hard_link = target->second;
    const std::string name = entry.path.substr(entry.path.starts_with("./") ? 2 : 0);
    FirstUse& first = uses_.try_emplace(name, FirstUse{part_number_, entry.link_target}).first->second;
    if (first.part == part_number_ || entry.kind == EntryKind::directory) return true;
    if (entry.link_target && entry.link_target == first.link_target && first.copies == 1) return false;
    std::string& copy = renamed_[entry.path];
    entry.path = copy = fmt::format("{} [copy {}]", name, ++first.copies);
    if (!entry.outside_members)
      entry.ambiguity =
          "An earlier archive in the file has this name too. Unpacking them all leaves this copy.";
    return true;
  }

  OpenPart next_part_;
  ContainerPtr part_;
  std::size_t part_number_ = 0;
  std::map<std::string, FirstUse> uses_;
  std::map<std::string, std::string> renamed_;  // in this part, for its hard links
};

class BorrowedStream final : public Stream {
 public:
  explicit BorrowedStream(Stream& input) : input_(input) {}
  std::string_view next() override { return input_.next(); }
  [[nodiscard]] std::optional<Source> source() const override { return input_.source(); }

 private:
  Stream& input_;
};

class NextBytes final : public Stream {
 public:
  NextBytes(Cursor& input, std::uint64_t& left) : input_(input), left_(left) {}

  std::string_view next() override {
    if (left_ == 0) return {};
    const std::string_view chunk = input_.take_some(left_);
    if (chunk.empty()) throw_truncated();
    left_ -= chunk.size();
    return chunk;
  }

 private:
  Cursor& input_;
  std::uint64_t& left_;
};

}  // namespace

ContainerPtr container_of(std::deque<Member> members) {
  return std::make_unique<MemberList>(std::move(members));
}

ContainerPtr in_turn(OpenPart next_part) {
  return std::make_unique<Sequence>(std::move(next_part));
}

ContainerPtr in_sequence(std::deque<OpenPart> parts) {
  return in_turn([parts = std::move(parts), opened = std::size_t{0}]() mutable {
    return opened < parts.size() ? parts[opened++]() : nullptr;
  });
}

OpenPart part_of(std::deque<Member> members) {
  return [members = std::move(members)]() mutable { return container_of(std::move(members)); };
}

Member stored_member(std::string path, Source bytes) {
  return {.entry = {.path = std::move(path), .declared_size = bytes.size},
          .content = [bytes] { return stream_of(bytes); }};
}

StreamPtr borrowed(Stream& input) {
  return std::make_unique<BorrowedStream>(input);
}

std::string UniqueNames::of(const std::string& name) {
  std::uint64_t& uses = uses_[name];
  if (++uses == 1) return name;
  for (;; ++uses) {
    std::string copy = fmt::format("{} [copy {}]", name, uses);
    if (uses_.emplace(copy, 1).second) return copy;
  }
}

Cursor& ConsecutiveBytes::after_member() {
  drain(*open());
  return input_;
}

void ConsecutiveBytes::begin_member(std::uint64_t size) {
  after_member();
  left_ = size;
}

StreamPtr ConsecutiveBytes::open() {
  return std::make_unique<NextBytes>(input_, left_);
}

}  // namespace rea::artifact
