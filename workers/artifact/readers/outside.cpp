#include "workers/artifact/readers/outside.h"

#include <algorithm>
#include <memory>

namespace rea::artifact {
namespace {

using Pieces = std::vector<Source>;

class JoinedPieces final : public Stream {
 public:
  explicit JoinedPieces(std::shared_ptr<const Pieces> pieces) : pieces_(std::move(pieces)) {}

  std::string_view next() override {
    std::string_view chunk = piece_ ? piece_->next() : std::string_view();
    while (chunk.empty() && position_ < pieces_->size()) {
      piece_ = stream_of((*pieces_)[position_++]);
      chunk = piece_->next();
    }
    return chunk;
  }

  [[nodiscard]] std::optional<Source> source() const override {
    return pieces_->size() == 1 ? std::optional(pieces_->front()) : std::nullopt;
  }

 private:
  std::shared_ptr<const Pieces> pieces_;
  std::size_t position_ = 0;
  StreamPtr piece_;
};

bool holds_only_zeros(Source piece) {
  const StreamPtr bytes = stream_of(piece);
  for (std::string_view chunk; !(chunk = bytes->next()).empty();)
    if (!is_zeros(chunk)) return false;
  return true;
}

}  // namespace

StreamPtr joined(std::vector<Source> pieces) {
  return std::make_unique<JoinedPieces>(std::make_shared<const Pieces>(std::move(pieces)));
}

Member* add_outside(std::deque<Member>& members, std::string_view name, std::string bytes) {
  if (is_zeros(bytes)) return nullptr;
  Member& member = members.emplace_back(made_member(name, std::move(bytes)));
  member.entry.outside_members = true;
  return &member;
}

Member* add_outside(std::deque<Member>& members, std::string_view name, std::vector<Source> pieces) {
  std::erase_if(pieces, holds_only_zeros);
  if (pieces.empty()) return nullptr;
  std::uint64_t size = 0;
  for (const Source& piece : pieces) size += piece.size;
  Member& member = members.emplace_back(
      Member{.entry = {.path = std::string(name), .outside_members = true, .declared_size = size}});
  member.content = [kept = std::make_shared<const Pieces>(std::move(pieces))]() -> StreamPtr {
    return std::make_unique<JoinedPieces>(kept);
  };
  return &member;
}

void add_outside(std::deque<Member>& members, StrayBytes stray) {
  add_outside(members, outside::compression_header, std::move(stray.header));
  add_outside(members, outside::after_compression, std::move(stray.trailer));
}

void Coverage::claim(std::uint64_t start, std::uint64_t size) {
  if (size == 0 || start >= file_.size) return;
  const std::uint64_t end = start + std::min(size, file_.size - start);
  if (!claims_.empty() && claims_.back().second == start) {
    claims_.back().second = end;
  } else {
    claims_.emplace_back(start, end);
  }
}

std::vector<Source> Coverage::gaps() {
  std::sort(claims_.begin(), claims_.end());
  Pieces found;
  std::uint64_t covered = 0;
  for (const auto& [start, end] : claims_) {
    if (start > covered) found.push_back(file_.part(covered, start - covered));
    covered = std::max(covered, end);
  }
  if (covered < file_.size) found.push_back(file_.from(covered));
  return found;
}

void Coverage::add_gaps(std::deque<Member>& members) {
  Pieces before;
  Pieces between;
  Pieces after;
  for (const Source& gap : gaps()) {
    const bool is_last = gap.start + gap.size == file_.start + file_.size;
    (gap.start == file_.start ? before : is_last ? after : between).push_back(gap);
  }
  add_outside(members, outside::before, std::move(before));
  add_outside(members, outside::between, std::move(between));
  add_outside(members, outside::after, std::move(after));
}

}  // namespace rea::artifact
