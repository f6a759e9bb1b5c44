// Compilers write out a short memcpy, memset or assignment of a struct as a run of wide moves.

#include <algorithm>
#include <optional>

#include "workers/decompiler/ir/expressions.h"
#include "workers/decompiler/ir/rewrite.h"
#include "workers/decompiler/passes/passes.h"

namespace rea::decompiler {
namespace {

constexpr std::int64_t shortest_run = 24;
constexpr std::int64_t farthest_offset = std::int64_t{1} << 48;

struct Based {
  Node* base = nullptr;
  std::int64_t offset = 0;

  explicit Based(Node* address) : base(address) {
    if (address->op == Op::address) *this = Based(nullptr, address->signed_number());
    if (address->is_by_constant(Op::add))
      *this = Based(address->operand(0), address->operand(1)->signed_number());
  }
  Based(Node* from, std::int64_t distance) : base(from), offset(distance) {}
};

// Stores that fill one range, all with zeros or all from one other range.
class Run {
 public:
  explicit Run(std::span<Node* const> effects) : effects_(effects) {}

  // False if the effect at `index` cannot join.
  bool take(std::size_t index) {
    const Node* store = effects_[index];
    if (store->op != Op::store || store->operand(1)->width == 80) return false;
    const Node* value = store->operand(1);
    const Based to(store->operand(0));
    const std::size_t loaded = std::ranges::find(effects_.first(index), value) - effects_.begin();
    if (!value->is(0) && (value->op != Op::load || loaded == index)) return false;
    const Based from(value->is(0) ? store->operand(0) : value->operand(0));
    const auto is_near = [](const Based& place) {
      return place.offset > -farthest_offset && place.offset < farthest_offset;
    };
    if (!is_near(to) || !is_near(from)) return false;
    const Shape shape{to.base, from.base, from.offset - to.offset, value->is(0)};
    if (shape != shape_.value_or(shape)) return false;
    shape_ = shape;
    pieces_.push_back({to.offset, value->width / 8, index, value->is(0) ? index : loaded});
    return true;
  }

  // Stores from `first` up to `end` have been taken. Null if they are no copy worth the name.
  Node* merged(Function& function, std::size_t first, std::size_t end) {
    if (pieces_.size() < 2 ||
        std::ranges::none_of(pieces_, [](const Piece& piece) { return piece.size == 16; }))
      return nullptr;
    std::ranges::sort(pieces_, {}, &Piece::offset);
    std::int64_t size = 0;
    for (const Piece& piece : pieces_) {
      if (piece.offset > pieces_[0].offset + size) return nullptr;
      size = std::max(size, piece.offset + piece.size - pieces_[0].offset);
    }
    if (size < shortest_run || !is_like_one_move(first, end, size)) return nullptr;
    Expressions make(function);
    const Node* lowest = effects_[pieces_[0].store];
    function.origin = lowest->origin;
    Node* count = make.constant(lowest->operand(0)->width, size);
    if (shape_->is_fill)
      return function.make_effect(lowest->block, Op::fill_elements, 0,
                                  {lowest->operand(0), make.constant(8, 0), count}, 8);
    return function.make_effect(lowest->block, Op::move_bytes, 0,
                                {lowest->operand(0), lowest->operand(1)->operand(0), count});
  }

 private:
  struct Shape {
    const Node* to = nullptr;
    const Node* from = nullptr;
    std::int64_t distance = 0;
    bool is_fill = false;

    bool operator==(const Shape&) const = default;
  };
  struct Piece {
    std::int64_t offset = 0;
    std::int64_t size = 0;
    std::size_t store = 0;
    std::size_t load = 0;
  };

  [[nodiscard]] bool is_like_one_move(std::size_t first, std::size_t end, std::int64_t size) const {
    const auto is_own_load = [&](std::size_t index) {
      return std::ranges::find(pieces_, index, &Piece::load) != pieces_.end();
    };
    bool is_interleaved = false;
    for (std::size_t index = std::ranges::min(pieces_, {}, &Piece::load).load; index < end; ++index) {
      const Op op = effects_[index]->op;
      if (index < first ? writes_memory(op) : op == Op::load && !is_own_load(index)) return false;
      is_interleaved |= index > first && op == Op::load;
    }
    // A store could change what a later load reads, unless the two ranges lie apart.
    const auto is_own_object = [](const Node* base) { return base != nullptr && base->op == Op::local; };
    return !is_interleaved ||
           (shape_->to == shape_->from ? std::abs(shape_->distance) >= size
                                       : is_own_object(shape_->to) || is_own_object(shape_->from));
  }

  std::span<Node* const> effects_;
  std::optional<Shape> shape_;
  std::vector<Piece> pieces_;
};

}  // namespace

bool recover_copies(Function& function) {
  constexpr std::size_t window = 64;
  bool has_changed = false;
  for (Block* block : function.blocks) {
    const std::vector<Node*> effects = std::exchange(block->effects, {});
    for (std::size_t first = 0; first < effects.size();) {
      const std::size_t start = first - std::min(first, window);
      const std::span<Node* const> nearby =
          std::span(effects).subspan(start, std::min(effects.size() - start, 2 * window));
      Run run(nearby);
      std::size_t end = first;
      for (std::size_t index = first; effects[first]->op == Op::store && index < start + nearby.size();
           ++index) {
        function.spend(1);
        if (effects[index]->op == Op::load) continue;
        if (!run.take(index - start)) break;
        end = index + 1;
      }
      Node* merged = run.merged(function, first - start, end - start);
      has_changed |= merged != nullptr;
      if (merged == nullptr) {
        block->effects.push_back(effects[first++]);
        continue;
      }
      // What else uses the loads still finds the old bytes.
      for (; first < end; ++first) {
        if (effects[first]->op == Op::load) block->effects.push_back(effects[first]);
      }
      block->effects.push_back(merged);
    }
  }
  return has_changed;
}

}  // namespace rea::decompiler
