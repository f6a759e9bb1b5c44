#include "workers/session/diff/moved_code.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "ipc/edit_kind.h"
#include "ipc/shared/words.h"
#include "workers/edits/appraisal.h"
#include "workers/edits/sequence_diff.h"

namespace rea::explain {
namespace {

// Shorter lines, such as `return null;`, are found anywhere.
constexpr std::size_t least_anchor_bytes = 14;
constexpr std::size_t least_anchors = 4;
// So many lines may be edited between two that are the same.
constexpr std::size_t longest_gap = 12;
constexpr std::size_t most_candidates = 4;
constexpr std::int64_t move_effort = 20'000'000;

// The lines that a hunk has of the old file, or of the new.
struct HunkSide {
  Finding* finding;
  const content::Hunk* hunk;
  char sign;
  std::vector<const std::string*> lines;

  [[nodiscard]] std::string_view text(std::size_t at) const {
    return trim(std::string_view(*lines[at]).substr(1));
  }
  [[nodiscard]] bool is_anchor(std::size_t at) const {
    return lines[at]->front() == sign && text(at).size() >= least_anchor_bytes;
  }
};

struct LineRange {
  const HunkSide* side = nullptr;
  std::size_t begin = 0;
  std::size_t end = 0;

  // Less the indentation of the first, since a function may have become a method.
  [[nodiscard]] std::vector<std::string_view> dedented() const {
    const auto indent_of = [](std::string_view line) {
      return std::min(line.find_first_not_of(" \t", 1), line.size());
    };
    std::vector<std::string_view> lines;
    for (std::size_t at = begin; at < end; ++at) {
      const std::string_view line = *side->lines[at];
      lines.push_back(line.substr(std::min(indent_of(line), indent_of(*side->lines[begin]))));
    }
    return lines;
  }
};

struct Move {
  LineRange from;
  LineRange to;
  std::size_t anchors = 0;
};

void appraise_anew(content::Hunk& hunk) {
  const edits::Appraised appraised = edits::appraise(hunk.lines);
  hunk.appraisal = appraised.appraisal;
  hunk.focus = appraised.focus;
}

bool holds_source_lines(const Finding& finding) {
  return finding.has_whole_lines && finding.functions.empty() &&
         (is_edit(finding.kind) || finding.kind == Kind::code_added || finding.kind == Kind::removed);
}

// One hunk for each edit, numbered by the file that the code left and the one that it came to.
std::vector<content::Hunk> edits_on_the_way(const Move& move, std::int64_t effort) {
  constexpr std::uint32_t context = 2;
  const std::vector<std::string_view> before = move.from.dedented();
  const std::vector<std::string_view> after = move.to.dedented();
  const std::vector<Edit> edits = diff_sequences(before, after, effort).edits;
  std::vector<content::Hunk> hunks;
  for (std::size_t index = 0; index < edits.size(); ++index) {
    const Edit& edit = edits[index];
    const std::uint32_t lead = std::min(context, edit.new_begin - (index > 0 ? edits[index - 1].new_end : 0));
    const std::size_t limit = index + 1 < edits.size() ? edits[index + 1].new_begin : after.size();
    content::Hunk& hunk = hunks.emplace_back(content::Hunk{
        .old_line = static_cast<std::uint32_t>(move.from.side->hunk->old_line + move.from.begin +
                                               edit.old_begin - lead),
        .new_line =
            static_cast<std::uint32_t>(move.to.side->hunk->new_line + move.to.begin + edit.new_begin - lead),
        .heading = "from " + move.from.side->finding->path});
    const auto add = [&](char sign, const auto& lines, std::size_t begin, std::size_t end) {
      for (; begin < end; ++begin) hunk.lines.push_back(sign + std::string(lines[begin]));
    };
    add(' ', after, edit.new_begin - lead, edit.new_begin);
    add('-', before, edit.old_begin, edit.old_end);
    add('+', after, edit.new_begin, edit.new_end);
    add(' ', after, edit.new_end, std::min<std::size_t>(edit.new_end + context, limit));
    appraise_anew(hunk);
  }
  return hunks;
}

class MoveFinder {
 public:
  explicit MoveFinder(std::span<Finding> findings) {
    for (Finding& finding : findings) {
      if (!holds_source_lines(finding)) continue;
      for (const content::Hunk& hunk : finding.hunks) {
        add_side(old_sides_, finding, hunk, '-');
        add_side(new_sides_, finding, hunk, '+');
      }
    }
    for (const HunkSide& side : old_sides_) {
      for (std::size_t at = 0; at < side.lines.size(); ++at) {
        if (!side.is_anchor(at)) continue;
        std::vector<LineRange>& places = lost_[side.text(at)];
        if (places.size() < most_candidates) places.push_back({&side, at, at + 1});
      }
    }
  }

  void run() && {
    for (const HunkSide& side : new_sides_) {
      for (std::size_t at = 0; at < side.lines.size() && effort_ > 0; ++at) {
        const std::optional<Move> move = side.is_anchor(at) ? best_move_from(side, at) : std::nullopt;
        if (!move) continue;
        record(*move);
        at = move->to.end - 1;
      }
    }
    for (auto& [finding, moves] : outcomes_) rewrite(*finding, std::move(moves));
  }

 private:
  struct Outcome {
    std::vector<std::string> moved_here;
    std::vector<std::string> moved_away;
    std::vector<content::Hunk> edits;
  };

  static void add_side(std::vector<HunkSide>& sides, Finding& finding, const content::Hunk& hunk, char sign) {
    HunkSide side{&finding, &hunk, sign};
    std::size_t changed = 0;
    for (const std::string& line : hunk.lines) {
      if (line[0] == sign || line[0] == ' ') side.lines.push_back(&line);
      changed += line[0] == sign ? 1 : 0;
    }
    if (changed >= least_anchors) sides.push_back(std::move(side));
  }

  [[nodiscard]] bool is_free(const HunkSide& side, std::size_t at) const {
    return at < side.lines.size() && !moved_.contains(side.lines[at]);
  }

  // Of equally long ones, that within the same build: the one from the nearest folder.
  std::optional<Move> best_move_from(const HunkSide& side, std::size_t at) {
    const auto places = lost_.find(side.text(at));
    if (places == lost_.end()) return std::nullopt;
    const auto merit = [&](const Move& move) {
      const std::string& path = side.finding->path;
      return std::pair(move.anchors,
                       std::ranges::mismatch(path, move.from.side->finding->path).in1 - path.begin());
    };
    std::optional<Move> best;
    for (const LineRange& place : places->second) {
      if (place.side->finding == side.finding || !is_free(*place.side, place.begin)) continue;
      Move move{place, {&side, at, at + 1}, 1};
      while (reach_next_anchor(move)) ++move.anchors;
      if (move.anchors >= least_anchors && (!best || merit(move) > merit(*best))) best = move;
    }
    if (best) widen(*best);
    return best;
  }

  bool reach_next_anchor(Move& move) {
    auto& [from, to, anchors] = move;
    for (std::size_t here = to.end; here <= to.end + longest_gap && is_free(*to.side, here); ++here) {
      if (!to.side->is_anchor(here)) continue;
      for (std::size_t there = from.end; there <= from.end + longest_gap && is_free(*from.side, there);
           ++there) {
        --effort_;
        if (!from.side->is_anchor(there) || from.side->text(there) != to.side->text(here)) continue;
        from.end = there + 1;
        to.end = here + 1;
        return true;
      }
    }
    return false;
  }

  // Over the short lines at both ends.
  void widen(Move& move) const {
    LineRange& from = move.from;
    LineRange& to = move.to;
    const auto agree = [&](std::size_t there, std::size_t here) {
      return is_free(*from.side, there) && is_free(*to.side, here) &&
             from.side->lines[there]->front() == '-' && to.side->lines[here]->front() == '+' &&
             from.side->text(there) == to.side->text(here);
    };
    for (; from.begin > 0 && to.begin > 0 && agree(from.begin - 1, to.begin - 1); --to.begin) --from.begin;
    for (; agree(from.end, to.end); ++to.end) ++from.end;
  }

  void record(const Move& move) {
    for (const LineRange& range : {move.from, move.to}) {
      for (std::size_t at = range.begin; at < range.end; ++at) {
        if (range.side->lines[at]->front() != ' ') moved_.emplace(range.side->lines[at]);
      }
    }
    const auto described = [](const LineRange& range) {
      const content::Hunk& hunk = *range.side->hunk;
      const std::size_t first = (range.side->sign == '-' ? hunk.old_line : hunk.new_line) + range.begin;
      return fmt::format("{}:{}-{}", range.side->finding->path, first, first + range.end - range.begin - 1);
    };
    outcomes_[move.from.side->finding].moved_away.push_back(described(move.to));
    Outcome& arrival = outcomes_[move.to.side->finding];
    arrival.moved_here.push_back(described(move.from));
    const auto effort = static_cast<std::int64_t>(4 * longest_gap * (move.to.end - move.to.begin));
    std::ranges::move(edits_on_the_way(move, effort), std::back_inserter(arrival.edits));
  }

  // The parts of `hunk` between its moved lines, if anything changed in them.
  void add_remains(std::vector<content::Hunk>& hunks, const content::Hunk& hunk) const {
    if (std::ranges::none_of(hunk.lines, [&](const std::string& line) { return moved_.contains(&line); }))
      return hunks.push_back(hunk);
    content::Hunk next{.old_line = hunk.old_line, .new_line = hunk.new_line, .heading = hunk.heading};
    content::Hunk part = next;
    const auto finish = [&] {
      const auto is_change = [](const std::string& line) { return line[0] != ' ' && trim(line).size() > 1; };
      if (std::ranges::any_of(part.lines, is_change) || (part.omitted_lines > 0 && !part.lines.empty())) {
        appraise_anew(part);
        hunks.push_back(std::move(part));
      }
      part = next;
    };
    for (const std::string& line : hunk.lines) {
      next.old_line += line[0] != '+' ? 1 : 0;
      next.new_line += line[0] != '-' ? 1 : 0;
      // The last line stays if more follow it that were not quoted.
      const bool stays = !moved_.contains(&line) || (&line == &hunk.lines.back() && hunk.omitted_lines > 0);
      stays ? part.lines.push_back(line) : finish();
    }
    part.omitted_lines = hunk.omitted_lines;
    finish();
  }

  void rewrite(Finding& finding, Outcome outcome) const {
    const int best_before = finding.best_edit_weight();
    // What was edited is no longer merely new.
    if (!outcome.edits.empty() && (finding.kind == Kind::code_added || finding.kind == Kind::code_loaded)) {
      finding.kind = Kind::code;
      finding.reason.clear();
    }
    std::vector<content::Hunk> hunks = std::move(outcome.edits);
    for (const content::Hunk& hunk : finding.hunks) add_remains(hunks, hunk);
    std::ranges::stable_sort(hunks, {}, &content::Hunk::new_line);
    finding.hunks = std::move(hunks);
    finding.weight += finding.best_edit_weight() - best_before;
    if (finding.hunks.empty() && finding.more_hunks == 0 && finding.reason.empty())
      finding.reason =
          outcome.moved_here.empty() ? "Code moved to another file." : "Code moved here from another file.";
    finding.add_fact("Moved here from", std::move(outcome.moved_here));
    finding.add_fact("Moved to", std::move(outcome.moved_away));
    finding.likeness.clear();
  }

  std::vector<HunkSide> old_sides_;
  std::vector<HunkSide> new_sides_;
  std::unordered_map<std::string_view, std::vector<LineRange>> lost_;
  std::unordered_set<const std::string*> moved_;
  std::map<Finding*, Outcome> outcomes_;
  std::int64_t effort_ = move_effort;
};

}  // namespace

void follow_moved_code(std::span<Finding> findings) {
  MoveFinder(findings).run();
}

}  // namespace rea::explain
