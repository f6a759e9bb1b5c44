#include "workers/content/hunks.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "ipc/edit_kind.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/content/fragments.h"
#include "workers/content/hunk_weight.h"
#include "workers/content/minified.h"
#include "workers/content/pattern.h"
#include "workers/content/signals.h"
#include "workers/edits/sequence_diff.h"

namespace rea::content {
namespace {

// More changed pieces than this suggest that a file was indented anew, or its names dealt out anew.
constexpr std::size_t extent_before_leniency = 60;
// How much of each side of an edit decides how interesting it is: more is never quoted.
constexpr std::size_t judged_bytes = 16 << 10;
// A few edits in a larger minified script do not repay parsing it.
constexpr std::size_t always_parsed_bytes = 512 << 10;
constexpr std::size_t line_overhead = 16;
constexpr std::uint16_t weight_of_version_bump = 8;
constexpr std::int64_t effort = 20'000'000;

// Edits close enough to share their context.
struct Cluster {
  std::span<const Edit> edits;
  Interest interest = Interest::ordinary;
  std::size_t extent = 0;                // in changed pieces
  std::optional<EditKind> version_bump;  // if that is all that it is
};

template <class Key>
EditScript diff_by(const Fragments& before, const Fragments& after, Key (*key_of)(std::string_view)) {
  std::vector<Key> keys;
  keys.reserve(before.pieces.size() + after.pieces.size());
  for (const Fragments* text : {&before, &after}) {
    for (std::string_view piece : text->pieces) keys.push_back(key_of(piece));
  }
  const std::vector<std::string_view> views(keys.begin(), keys.end());
  return diff_sequences(std::span(views).first(before.pieces.size()),
                        std::span(views).last(after.pieces.size()), effort);
}

std::size_t extent_of(const EditScript& script) {
  std::size_t pieces = 0;
  for (const Edit& edit : script.edits)
    pieces += edit.old_end - edit.old_begin + edit.new_end - edit.new_begin;
  return pieces;
}

std::size_t indent_of(std::string_view line) {
  return std::min(line.find_first_not_of(" \t"), line.size());
}

// The nearest definition above piece `index` that is indented less than it.
std::string heading_above(const Fragments& text, std::uint32_t index) {
  static const Pattern definition(
      R"(\b(?:function|class|def|sub|fn|func|interface|struct)\b|^\s*[\w:<>*& ]+\(.*\{\s*$)");
  static const Pattern control(R"(^\W*(?:if|else|for|while|switch|catch|do|try)\b)");
  constexpr std::uint32_t furthest = 400;
  if (index >= text.pieces.size() || text.is_minified) return {};
  std::size_t indent = indent_of(text.pieces[index]);
  for (std::uint32_t above = index; indent > 0 && above-- > index - std::min(index, furthest);) {
    const std::string_view line = text.pieces[above];
    if (indent_of(line) >= indent || trim(line).size() <= 1) continue;
    indent = indent_of(line);
    if (definition.is_in(line) && !control.is_in(line)) {
      return std::string(utf8_prefix(trim(line), 120));
    }
  }
  return {};
}

class TextDiff {
 public:
  TextDiff(Report& report, const Versions& versions, Layout layout, Fragments before, Fragments after,
           EditScript script)
      : report_(report),
        layout_(layout),
        old_text_(versions.before),
        new_text_(versions.after),
        old_(std::move(before)),
        new_(std::move(after)),
        old_comments_(layout == Layout::code ? old_text_ : "", versions.comment_style),
        new_comments_(layout == Layout::code ? new_text_ : "", versions.comment_style),
        comment_style_(versions.comment_style),
        context_(layout == Layout::keys ? 0 : 3),
        hides_returns_((old_text_.empty() || old_text_.find("\r\n") != old_text_.npos) &&
                       new_text_.find("\r\n") != new_text_.npos),
        script_(std::move(script)) {}

  TextDiff(Report& report, AlignedScripts& aligned)
      : TextDiff(report, {aligned.before, aligned.after, CommentStyle::javascript}, Layout::code,
                 std::move(aligned.old_lines), std::move(aligned.new_lines), std::move(aligned.script)) {
    aligned_ = &aligned;
  }

  Added run(const NoiseProver* prover, std::size_t detail_bytes) {
    std::vector<Cluster> clusters = real_clusters(prover);
    Added added = added_in(clusters);
    const std::size_t extent =
        old_.pieces.empty() || layout_ != Layout::code || aligned_ != nullptr ? 0 : extent_of(script_);
    if (new_.is_minified && extent > extent_before_leniency) {
      clusters = preferring(diff_by(old_, new_, without_short_names), Caveat::short_names_ignored, prover);
    } else if (extent > extent_before_leniency && extent > new_.pieces.size() / 2) {
      clusters = preferring(diff_by(old_, new_, trim), Caveat::indentation_ignored, prover);
    }
    if (script_.is_coarse) report_.caveats.insert(Caveat::coarse);
    measure(clusters);
    if (prover != nullptr && layout_ == Layout::code) find_version_bumps(clusters, *prover);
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
        return prover != nullptr &&
               prover->is_noise({old_text_, removed_by(edit)}, {new_text_, added_by(edit)});
      });
      if (!is_noise) clusters.push_back({edits});
    }
    return clusters;
  }

  // Takes the lenient script if it is far shorter. Where it is empty, what it overlooks is the change.
  std::vector<Cluster> preferring(EditScript lenient, Caveat caveat, const NoiseProver* prover) {
    EditScript exact = std::exchange(script_, std::move(lenient));
    std::vector<Cluster> clusters = real_clusters(prover);
    if (clusters.empty() || 2 * extent_of(script_) > extent_of(exact)) {
      script_ = std::move(exact);
      return real_clusters(prover);
    }
    report_.caveats.insert(caveat);
    return clusters;
  }

  [[nodiscard]] Added added_in(const std::vector<Cluster>& clusters) const {
    Added added;
    for (const Cluster& cluster : clusters) {
      for (const Edit& edit : cluster.edits) {
        added.text += added_by(edit);
        if (!added.text.ends_with('\n')) added.text += '\n';
        if (layout_ == Layout::code) added.code += new_comments_.code_in(added_by(edit));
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
        cluster.extent += edit.old_end - edit.old_begin + edit.new_end - edit.new_begin;
        for (std::string_view side : {removed_by(edit), added_by(edit)}) {
          digest.update(std::to_string(side.size()) + ":");
          digest.update(side);
        }
        if (layout_ != Layout::code) continue;
        code += old_comments_.code_in(removed_by(edit).substr(0, judged_bytes));
        code += new_comments_.code_in(added_by(edit).substr(0, judged_bytes));
      }
      if (layout_ == Layout::code) cluster.interest = subject_of(code).interest;
    }
    report_.hunk_count = clusters.size();
    report_.change_digest = digest.finish();
  }

  void find_version_bumps(std::vector<Cluster>& clusters, const NoiseProver& prover) const {
    for (Cluster& cluster : clusters) {
      const auto bumps_between = [&](std::string_view open, std::string_view close) {
        return std::ranges::all_of(cluster.edits, [&](const Edit& edit) {
          return prover.only_replaces_version(removed_by(edit), added_by(edit), open, close);
        });
      };
      if (!bumps_between("\"", "\"") && !bumps_between("'", "'")) continue;
      // Only a bundler writes ${"1.2.3"}. After a hyphen, on a line that runs and fetches nothing, it is part
      // of a name.
      const bool is_inlined = comment_style_ == CommentStyle::javascript &&
                              cluster.interest == Interest::ordinary && bumps_between("-${\"", "\"}");
      cluster.version_bump = is_inlined ? EditKind::inlines_version : EditKind::changes_text;
    }
  }

  void quote_best(std::vector<Cluster>& clusters, std::size_t detail_bytes) {
    // If not all of the code can be quoted, a fix is more often among its short edits.
    std::ranges::stable_sort(clusters, {}, [&](const Cluster& cluster) {
      return std::pair(-static_cast<int>(cluster.interest), layout_ == Layout::code ? cluster.extent : 0);
    });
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
    if (aligned_ != nullptr && first.new_begin < aligned_->function_of_line.size()) {
      hunk.heading = aligned_->functions[aligned_->function_of_line[first.new_begin]];
    } else if (layout_ == Layout::code) {
      hunk.heading = heading_above(new_, first.new_begin);
    }

    std::vector<std::string_view> pieces;  // one for each line of the hunk
    std::uint32_t next = first.new_begin - lead;
    for (const Edit& edit : cluster.edits) {
      add_lines(hunk, pieces, ' ', new_, next, edit.new_begin, room);
      add_lines(hunk, pieces, '-', old_, edit.old_begin, edit.old_end, room);
      add_lines(hunk, pieces, '+', new_, edit.new_begin, edit.new_end, room);
      next = edit.new_end;
    }
    add_lines(hunk, pieces, ' ', new_, next, std::min<std::uint32_t>(next + context_, new_.pieces.size()),
              room);
    if (layout_ != Layout::code) return hunk;
    weigh(hunk, pieces);
    if (cluster.version_bump) hunk.appraisal = {*cluster.version_bump, weight_of_version_bump};
    // A hunk may run over several definitions. An excerpt shows the one with the focus.
    const auto above_focus = std::count_if(hunk.lines.begin(), hunk.lines.begin() + hunk.focus,
                                           [](const std::string& line) { return line[0] != '-'; });
    if (std::string heading = heading_above(new_, first.new_begin - lead + above_focus);
        aligned_ == nullptr && !heading.empty())
      hunk.heading = std::move(heading);
    return hunk;
  }

  void weigh(Hunk& hunk, std::span<const std::string_view> pieces) const {
    std::vector<std::string> code;
    for (std::size_t index = 0; index < hunk.lines.size(); ++index) {
      const char sign = hunk.lines[index][0];
      code.push_back(sign + (sign == '-' ? old_comments_ : new_comments_).code_in(pieces[index]));
    }
    weigh_hunk(hunk, std::move(code), comment_style_, old_.pieces.empty());
  }

  static std::uint32_t line_at(const Fragments& text, std::uint32_t index) {
    if (text.lines.empty()) return 0;
    return index < text.lines.size() ? text.lines[index] : text.lines.back() + 1;
  }

  void add_lines(Hunk& hunk, std::vector<std::string_view>& quoted, char sign, const Fragments& text,
                 std::uint32_t begin, std::uint32_t end, std::size_t& room) const {
    for (; begin < end && room > 0; ++begin) {
      std::string_view piece = text.pieces[begin];
      if (piece.ends_with('\n')) piece.remove_suffix(hides_returns_ && piece.ends_with("\r\n") ? 2 : 1);
      const std::string rest =
          piece.size() < max_line_bytes ? "" : "… " + human_bytes(piece.size()) + " in all";
      if (!rest.empty()) piece = utf8_prefix(piece, 100);
      hunk.lines.push_back(sign + std::string(piece) + rest);
      quoted.push_back(piece);
      room -= std::min(room, piece.size() + line_overhead);
    }
    hunk.omitted_lines += end - begin;
  }

  Report& report_;
  Layout layout_;
  std::string_view old_text_;
  std::string_view new_text_;
  Fragments old_;
  Fragments new_;
  Comments old_comments_;
  Comments new_comments_;
  CommentStyle comment_style_;
  std::uint32_t context_;
  bool hides_returns_;  // unless line ends are what changed
  EditScript script_;
  const AlignedScripts* aligned_ = nullptr;
};

std::optional<Added> diff_by_function(Report& report, const Versions& versions, const NoiseProver* prover,
                                      std::size_t detail_bytes) {
  AlignedScripts aligned;
  if (!align_scripts(aligned, versions.before, versions.after)) return std::nullopt;
  // Then the layout is the change.
  if (aligned.script.edits.empty() && !aligned.has_renames) return std::nullopt;
  report.caveats.insert(Caveat::by_function);
  Added added = TextDiff(report, aligned).run(prover, detail_bytes);
  // Any edit makes a minifier deal its names out anew, and the edit is what there is to read.
  if (report.hunk_count == 0) {
    std::ranges::move(aligned.redealt_names, std::back_inserter(aligned.observable_renames));
  } else if (!aligned.redealt_names.empty()) {
    aligned.observable_renames.push_back(counted(aligned.redealt_names.size(), "minified name"));
  }
  if (report.hunk_count == 0 && aligned.observable_renames.empty())
    report.caveats.insert(Caveat::same_but_for_names);
  observe(report, Topic::observable_rename, std::move(aligned.observable_renames));
  return added;
}

}  // namespace

Added diff_text(Report& report, const Versions& versions, Layout layout, const NoiseProver* prover,
                std::size_t detail_bytes) {
  const LongLines long_lines = layout == Layout::code ? LongLines::cut_at_tokens : LongLines::keep;
  Fragments before = cut_into_fragments(versions.before, long_lines);
  Fragments after = cut_into_fragments(versions.after, long_lines);
  EditScript script = diff_sequences(before.pieces, after.pieces, effort);
  if (after.is_minified) report.form = Form::minified;
  if (after.is_minified && versions.comment_style == CommentStyle::javascript && prover != nullptr &&
      !before.pieces.empty() &&
      (versions.after.size() <= always_parsed_bytes || extent_of(script) > extent_before_leniency)) {
    if (std::optional<Added> added = diff_by_function(report, versions, prover, detail_bytes))
      return std::move(*added);
  }
  return TextDiff(report, versions, layout, std::move(before), std::move(after), std::move(script))
      .run(prover, detail_bytes);
}

}  // namespace rea::content
