#include "workers/content/hunks.h"

#include <algorithm>
#include <span>
#include <utility>

#include "ipc/text.h"
#include "workers/content/fragments.h"
#include "workers/content/pattern.h"
#include "workers/content/sequence_diff.h"
#include "workers/content/signals.h"

namespace rea::content {
namespace {

// More edits than this in a minified file suggest that its names were dealt out anew.
constexpr std::size_t edits_before_ignoring_names = 12;
constexpr std::size_t line_overhead = 16;

// Edits close enough to share their context.
struct Cluster {
  std::span<const Edit> edits;
  Interest interest = Interest::ordinary;
};

std::vector<std::string> name_free(const Fragments& fragments) {
  std::vector<std::string> keys;
  keys.reserve(fragments.pieces.size());
  for (std::string_view piece : fragments.pieces) keys.push_back(without_short_names(piece));
  return keys;
}

EditScript diff_ignoring_names(const Fragments& before, const Fragments& after) {
  const std::vector<std::string> old_keys = name_free(before);
  const std::vector<std::string> new_keys = name_free(after);
  return diff_sequences(std::vector<std::string_view>(old_keys.begin(), old_keys.end()),
                        std::vector<std::string_view>(new_keys.begin(), new_keys.end()));
}

std::size_t indent_of(std::string_view line) {
  return std::min(line.find_first_not_of(" \t"), line.size());
}

// The nearest definition above piece `index` that is indented less than it.
std::string heading_above(const Fragments& text, std::uint32_t index) {
  static const Pattern definition(
      R"(\b(?:function|class|def|fn|func|interface|struct)\b|^\s*[\w:<>*& ]+\(.*\{\s*$)");
  static const Pattern control(R"(^\W*(?:if|else|for|while|switch|catch|do|try)\b)");
  constexpr std::uint32_t furthest = 400;
  if (index >= text.pieces.size() || text.is_minified) return {};
  std::size_t indent = indent_of(text.pieces[index]);
  for (std::uint32_t above = index; indent > 0 && above-- > index - std::min(index, furthest);) {
    const std::string_view line = text.pieces[above];
    if (indent_of(line) >= indent || trim(line).size() <= 1) continue;
    indent = indent_of(line);
    if (RE2::PartialMatch(line, definition) && !RE2::PartialMatch(line, control)) {
      return std::string(utf8_prefix(trim(line), 120));
    }
  }
  return {};
}

class TextDiff {
 public:
  TextDiff(Report& report, std::string_view before, std::string_view after, Layout layout)
      : report_(report),
        layout_(layout),
        old_(cut_into_fragments(before, layout == Layout::code ? LongLines::cut_at_tokens : LongLines::keep)),
        new_(cut_into_fragments(after, layout == Layout::code ? LongLines::cut_at_tokens : LongLines::keep)),
        context_(layout == Layout::keys ? 0 : 3),
        hides_returns_((before.empty() || before.find("\r\n") != before.npos) &&
                       after.find("\r\n") != after.npos) {
    if (new_.is_minified) report_.form = Form::minified;
  }

  std::string run(const NoiseProver* prover, std::size_t detail_bytes) {
    script_ = diff_sequences(old_.pieces, new_.pieces);
    std::vector<Cluster> clusters = real_clusters(prover);
    std::string added = added_text(clusters);
    if (new_.is_minified && (script_.is_coarse || script_.edits.size() > edits_before_ignoring_names)) {
      clusters = ignoring_names(prover);
    }
    if (script_.is_coarse) report_.caveats.insert(Caveat::coarse);
    measure(clusters);
    quote_best(clusters, detail_bytes);
    return added;
  }

 private:
  [[nodiscard]] std::string_view removed_by(const Edit& edit) const {
    return old_.joined(edit.old_begin, edit.old_end);
  }
  [[nodiscard]] std::string_view added_by(const Edit& edit) const {
    return new_.joined(edit.new_begin, edit.new_end);
  }

  [[nodiscard]] std::vector<Cluster> real_clusters(const NoiseProver* prover) const {
    std::vector<Cluster> clusters;
    for (std::span<const Edit> rest = script_.edits; !rest.empty();) {
      std::size_t count = 1;
      while (count < rest.size() && rest[count].old_begin - rest[count - 1].old_end <= 2 * context_) ++count;
      const std::span<const Edit> edits = rest.first(count);
      rest = rest.subspan(count);
      const bool is_noise = std::all_of(edits.begin(), edits.end(), [&](const Edit& edit) {
        return prover != nullptr && prover->prove(removed_by(edit), added_by(edit)).has_value();
      });
      if (!is_noise) clusters.push_back({edits});
    }
    return clusters;
  }

  // Where names are all that differs they are the change, and are shown.
  std::vector<Cluster> ignoring_names(const NoiseProver* prover) {
    EditScript exact = std::exchange(script_, diff_ignoring_names(old_, new_));
    std::vector<Cluster> clusters = real_clusters(prover);
    if (clusters.empty() || (!exact.is_coarse && 2 * script_.edits.size() > exact.edits.size())) {
      script_ = std::move(exact);
      return real_clusters(prover);
    }
    report_.caveats.insert(Caveat::short_names_ignored);
    return clusters;
  }

  [[nodiscard]] std::string added_text(const std::vector<Cluster>& clusters) const {
    std::string added;
    for (const Cluster& cluster : clusters) {
      for (const Edit& edit : cluster.edits) {
        added += added_by(edit);
        if (!added.ends_with('\n')) added += '\n';
      }
    }
    return added;
  }

  void measure(std::vector<Cluster>& clusters) {
    Sha256 digest;
    for (Cluster& cluster : clusters) {
      std::string code;
      for (const Edit& edit : cluster.edits) {
        report_.removed_lines += edit.old_end - edit.old_begin;
        report_.added_lines += edit.new_end - edit.new_begin;
        for (std::string_view side : {removed_by(edit), added_by(edit)}) {
          digest.update(std::to_string(side.size()) + ":");
          digest.update(side);
          if (layout_ == Layout::code) append_code(code, side);
        }
      }
      if (layout_ == Layout::code) cluster.interest = interest_of(code);
    }
    report_.hunk_count = clusters.size();
    report_.change_digest = digest.finish();
  }

  void quote_best(std::vector<Cluster>& clusters, std::size_t detail_bytes) {
    std::stable_sort(clusters.begin(), clusters.end(),
                     [](const Cluster& a, const Cluster& b) { return a.interest > b.interest; });
    std::vector<std::pair<const Edit*, Hunk>> quoted;
    for (const Cluster& cluster : clusters) {
      if (detail_bytes == 0) break;
      // One vast hunk must leave room for the others.
      std::size_t share = &cluster == &clusters.back() ? detail_bytes : (detail_bytes + 1) / 2;
      detail_bytes -= share;
      quoted.emplace_back(cluster.edits.data(), quote(cluster, share));
      detail_bytes += share;
      if (detail_bytes < 2 * max_line_bytes) break;
    }
    std::sort(quoted.begin(), quoted.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    for (auto& [position, hunk] : quoted) report_.hunks.push_back(std::move(hunk));
  }

  Hunk quote(const Cluster& cluster, std::size_t& room) const {
    const Edit& first = cluster.edits.front();
    const std::uint32_t lead = std::min({context_, first.old_begin, first.new_begin});
    Hunk hunk{.interest = cluster.interest};
    if (layout_ != Layout::keys) {
      hunk.old_line = line_at(old_, first.old_begin - lead);
      hunk.new_line = line_at(new_, first.new_begin - lead);
    }
    if (layout_ == Layout::code) hunk.heading = heading_above(new_, first.new_begin);

    std::uint32_t next = first.new_begin - lead;
    for (const Edit& edit : cluster.edits) {
      add_lines(hunk, ' ', new_, next, edit.new_begin, room);
      add_lines(hunk, '-', old_, edit.old_begin, edit.old_end, room);
      add_lines(hunk, '+', new_, edit.new_begin, edit.new_end, room);
      next = edit.new_end;
    }
    add_lines(hunk, ' ', new_, next, std::min<std::uint32_t>(next + context_, new_.pieces.size()), room);
    return hunk;
  }

  static std::uint32_t line_at(const Fragments& text, std::uint32_t index) {
    if (text.lines.empty()) return 0;
    return index < text.lines.size() ? text.lines[index] : text.lines.back() + 1;
  }

  void add_lines(Hunk& hunk, char sign, const Fragments& text, std::uint32_t begin, std::uint32_t end,
                 std::size_t& room) const {
    for (; begin < end && room > 0; ++begin) {
      std::string_view piece = text.pieces[begin];
      if (piece.ends_with('\n')) piece.remove_suffix(hides_returns_ && piece.ends_with("\r\n") ? 2 : 1);
      hunk.lines.push_back(sign + std::string(piece));
      room -= std::min(room, piece.size() + line_overhead);
    }
    hunk.omitted_lines += end - begin;
  }

  Report& report_;
  Layout layout_;
  Fragments old_;
  Fragments new_;
  std::uint32_t context_;
  bool hides_returns_;  // unless line ends are what changed
  EditScript script_;
};

}  // namespace

std::string diff_text(Report& report, std::string_view before, std::string_view after, Layout layout,
                      const NoiseProver* prover, std::size_t detail_bytes) {
  return TextDiff(report, before, after, layout).run(prover, detail_bytes);
}

}  // namespace rea::content
