#include "workers/edits/sequence_diff.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "ipc/shared/edit_path.h"

namespace rea {
namespace {

using Symbols = std::vector<std::uint32_t>;

// The steps of every path that is tried are kept, so their memory is the square of this.
constexpr int max_differences = 1500;
// Longer stretches are first cut at items that occur once on each side, as in patience diff.
constexpr std::uint32_t longest_direct_stretch = 400;

// Numbers distinct texts from 0.
class SymbolTable {
 public:
  explicit SymbolTable(std::size_t capacity) : slots_(std::bit_ceil(2 * capacity + 2)) {}

  Symbols number(std::span<const std::string_view> texts) {
    Symbols symbols;
    symbols.reserve(texts.size());
    for (std::string_view text : texts) symbols.push_back(number(text));
    return symbols;
  }

  [[nodiscard]] std::size_t size() const { return texts_.size(); }

 private:
  std::uint32_t number(std::string_view text) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = std::hash<std::string_view>{}(text)&mask;
    while (slots_[slot] != 0 && texts_[slots_[slot] - 1] != text) slot = (slot + 1) & mask;
    if (slots_[slot] == 0) {
      texts_.push_back(text);
      slots_[slot] = texts_.size();
    }
    return slots_[slot] - 1;
  }

  std::vector<std::uint32_t> slots_;
  std::vector<std::string_view> texts_;
};

struct Anchor {
  std::uint32_t old_index;
  std::uint32_t new_index;
};

// The most anchors that keep their order on both sides. They arrive in the old side's order.
std::vector<Anchor> longest_chain(const std::vector<Anchor>& anchors) {
  std::vector<int> tails;
  std::vector<int> previous(anchors.size());
  for (int index = 0; index < std::ssize(anchors); ++index) {
    const auto place = std::partition_point(tails.begin(), tails.end(), [&](int tail) {
      return anchors[tail].new_index < anchors[index].new_index;
    });
    previous[index] = place == tails.begin() ? -1 : *(place - 1);
    if (place == tails.end()) {
      tails.push_back(index);
    } else {
      *place = index;
    }
  }
  std::vector<Anchor> chain;
  for (int index = tails.empty() ? -1 : tails.back(); index >= 0; index = previous[index]) {
    chain.push_back(anchors[index]);
  }
  std::reverse(chain.begin(), chain.end());
  return chain;
}

class Aligner {
 public:
  Aligner(Symbols before, Symbols after, std::size_t symbol_count, std::int64_t effort)
      : old_(std::move(before)), new_(std::move(after)), tallies_(symbol_count), effort_(effort) {}

  EditScript run() && {
    pending_.push_back(
        {0, static_cast<std::uint32_t>(old_.size()), 0, static_cast<std::uint32_t>(new_.size())});
    while (!pending_.empty()) {
      const Edit stretch = pending_.back();
      pending_.pop_back();
      align(trimmed(stretch));
    }
    return std::move(script_);
  }

 private:
  struct TracedStep {
    EditStep step;
    int previous = -1;
  };

  struct Tally {
    std::uint32_t in_old = 0;
    std::uint32_t in_new = 0;
    std::uint32_t new_index = 0;
  };

  [[nodiscard]] Edit trimmed(Edit stretch) const {
    auto& [old_begin, old_end, new_begin, new_end] = stretch;
    while (old_begin < old_end && new_begin < new_end && old_[old_begin] == new_[new_begin]) {
      ++old_begin;
      ++new_begin;
    }
    while (old_begin < old_end && new_begin < new_end && old_[old_end - 1] == new_[new_end - 1]) {
      --old_end;
      --new_end;
    }
    return stretch;
  }

  void align(const Edit& stretch) {
    const std::uint32_t old_count = stretch.old_end - stretch.old_begin;
    const std::uint32_t new_count = stretch.new_end - stretch.new_begin;
    if (old_count == 0 || new_count == 0) return emit(stretch);
    if (effort_ > 0) {
      if (old_count + new_count > longest_direct_stretch && cut_at_anchors(stretch)) return;
      if (align_exactly(stretch)) return;
    }
    script_.is_coarse = true;
    emit(stretch);
  }

  // False if the stretch has items in common but none that is unique.
  bool cut_at_anchors(const Edit& stretch) {
    for (auto index = stretch.old_begin; index < stretch.old_end; ++index) ++tallies_[old_[index]].in_old;
    for (auto index = stretch.new_begin; index < stretch.new_end; ++index) {
      ++tallies_[new_[index]].in_new;
      tallies_[new_[index]].new_index = index;
    }
    std::vector<Anchor> anchors;
    bool shares_items = false;
    for (auto index = stretch.old_begin; index < stretch.old_end; ++index) {
      const Tally& tally = tallies_[old_[index]];
      shares_items |= tally.in_new > 0;
      if (tally.in_old == 1 && tally.in_new == 1) anchors.push_back({index, tally.new_index});
    }
    for (auto index = stretch.old_begin; index < stretch.old_end; ++index) tallies_[old_[index]] = {};
    for (auto index = stretch.new_begin; index < stretch.new_end; ++index) tallies_[new_[index]] = {};
    effort_ -= std::int64_t{3} * (stretch.old_end - stretch.old_begin + stretch.new_end - stretch.new_begin);

    if (!shares_items) emit(stretch);
    if (anchors.empty()) return !shares_items;

    // Last first, so that they come off the stack in order.
    const std::vector<Anchor> chain = longest_chain(anchors);
    Anchor end{stretch.old_end, stretch.new_end};
    for (auto anchor = chain.rbegin(); anchor != chain.rend(); end = *anchor++) {
      pending_.push_back({anchor->old_index + 1, end.old_index, anchor->new_index + 1, end.new_index});
    }
    pending_.push_back({stretch.old_begin, end.old_index, stretch.new_begin, end.new_index});
    return true;
  }

  bool align_exactly(const Edit& stretch) {
    trace_.clear();
    const std::optional<int> last = shortest_edit_path(
        std::span(std::as_const(old_)).subspan(stretch.old_begin, stretch.old_end - stretch.old_begin),
        std::span(std::as_const(new_)).subspan(stretch.new_begin, stretch.new_end - stretch.new_begin),
        max_differences, effort_, -1, [&](int previous, EditStep step) {
          trace_.push_back({step, previous});
          return static_cast<int>(trace_.size() - 1);
        });
    if (!last) return false;
    std::vector<Edit> steps;
    for (int at = *last; at >= 0; at = trace_[at].previous) {
      const EditStep& step = trace_[at].step;
      const std::uint32_t x = stretch.old_begin + step.old_index;
      const std::uint32_t y = stretch.new_begin + step.new_index;
      steps.push_back(step.is_insertion ? Edit{x, x, y, y + 1} : Edit{x, x + 1, y, y});
    }
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) emit(*step);
    return true;
  }

  void emit(const Edit& edit) {
    if (edit.old_begin == edit.old_end && edit.new_begin == edit.new_end) return;
    auto& edits = script_.edits;
    if (!edits.empty() && edits.back().old_end == edit.old_begin && edits.back().new_end == edit.new_begin) {
      edits.back().old_end = edit.old_end;
      edits.back().new_end = edit.new_end;
    } else {
      edits.push_back(edit);
    }
  }

  Symbols old_;
  Symbols new_;
  std::vector<Tally> tallies_;
  std::vector<TracedStep> trace_;
  std::vector<Edit> pending_;
  std::int64_t effort_;
  EditScript script_;
};

}  // namespace

EditScript diff_sequences(std::span<const std::string_view> before, std::span<const std::string_view> after,
                          std::int64_t effort) {
  if (before.empty() && !after.empty()) return {{{.new_end = static_cast<std::uint32_t>(after.size())}}};
  SymbolTable table(before.size() + after.size());
  Symbols old_symbols = table.number(before);
  Symbols new_symbols = table.number(after);
  return Aligner(std::move(old_symbols), std::move(new_symbols), table.size(), effort).run();
}

}  // namespace rea
