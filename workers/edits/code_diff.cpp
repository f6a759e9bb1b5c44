#include "workers/edits/code_diff.h"

#include <algorithm>
#include <bit>
#include <map>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/edits/appraisal.h"
#include "workers/edits/name_matching.h"
#include "workers/edits/sequence_diff.h"

namespace rea::edits {
namespace {

using content::EditKind;
using content::Hunk;

constexpr std::int64_t alignment_effort = 2'000'000;
// More lines than this with other offsets mean that a record has a new field, and not that one was mistaken.
constexpr std::size_t few_offsets = 2;
// With no more edited lines than this, none of them is what a compiler made of another.
constexpr std::size_t few_lines = 6;
constexpr std::size_t most_hunk_lines = 300;

// A line at three degrees of detail.
struct Keys {
  std::string shape;     // without names and offsets
  std::string named;     // with names
  std::string exact;     // with both
  bool is_flow = false;  // a brace, a jump or a label, which a compiler's choices bring and take away
};

bool is_offset(const Tokens& tokens, std::size_t at) {
  return at > 1 && tokens[at - 2].text == "field" && tokens[at].kind == Token::Kind::number;
}

int indent_of(const Code& code, std::uint32_t line) {
  const std::string& text = code.lines[line].text;
  return static_cast<int>(std::min(text.find_first_not_of(' '), text.size()));
}

struct Version {
  explicit Version(const Code& source) : code(source), keys(source.lines.size()) {
    for (const CodeLine& line : code.lines)
      tokens.push_back(tokens_of(line.meaning.empty() ? line.text : line.meaning));
    for (std::size_t line = 0; line < tokens.size(); ++line) {
      keys[line].shape = key(line, [](std::string_view) { return "_"; }, false);
      keys[line].is_flow = std::ranges::all_of(tokens[line], [&](const Token& token) {
        return token.kind == Token::Kind::mark || code.made_up_names.contains(token.text) ||
               is_one_of(token.text, {"else", "goto", "do"});
      });
      ++shapes[keys[line].shape];
    }
  }

  template <class Rename>
  [[nodiscard]] std::string key(std::size_t line, Rename rename, bool has_offsets) const {
    std::string text;
    const Tokens& all = tokens[line];
    for (std::size_t at = 0; at < all.size(); ++at) {
      if (!has_offsets && is_offset(all, at)) continue;
      text +=
          code.made_up_names.contains(all[at].text) ? std::string_view(rename(all[at].text)) : all[at].text;
      text += ' ';
    }
    return text;
  }

  // Its operations, constants, strings and callees.
  template <class Visit>
  void for_each_fixed_token(std::size_t line, Visit visit) const {
    const Tokens& all = tokens[line];
    for (std::size_t at = 0; at < all.size(); ++at) {
      const bool is_syntax =
          !code.lines[line].meaning.empty() &&
          (all[at].kind == Token::Kind::mark || is_one_of(all[at].text, {"if", "while", "for", "field"}));
      if (!is_syntax && !is_offset(all, at) && !code.made_up_names.contains(all[at].text))
        visit(all[at].text);
    }
  }

  template <class Rename>
  void name_lines(Rename rename) {
    for (std::size_t line = 0; line < keys.size(); ++line) {
      keys[line].named = key(line, rename, false);
      keys[line].exact = key(line, rename, true);
    }
  }

  [[nodiscard]] std::vector<std::string_view> all(std::string Keys::* which) const {
    std::vector<std::string_view> views;
    for (const Keys& each : keys) views.emplace_back(each.*which);
    return views;
  }

  const Code& code;
  std::vector<Tokens> tokens;
  std::vector<Keys> keys;
  std::unordered_map<std::string_view, int> shapes;
};

// Calls `visit` with each old line that no edit touches, and the new line that it became.
template <class Visit>
void for_each_kept(const std::vector<Edit>& edits, std::size_t old_size, Visit visit) {
  std::uint32_t old_line = 0;
  std::uint32_t new_line = 0;
  for (const Edit& edit : edits) {
    while (old_line < edit.old_begin) visit(old_line++, new_line++);
    old_line = edit.old_end;
    new_line = edit.new_end;
  }
  while (old_line < old_size) visit(old_line++, new_line++);
}

class CodeComparison {
 public:
  CodeComparison(const Code& before, const Code& after, const CodeDiffOptions& options)
      : options_(options), old_(before), new_(after), names_(before.made_up_names, after.made_up_names) {}

  CodeDiff run() && {
    match_names();
    edits_ = align(&Keys::named);
    std::size_t other_offsets = 0;
    for_each_kept(edits_, old_.keys.size(), [&](std::uint32_t old_line, std::uint32_t new_line) {
      if (old_.keys[old_line].exact != new_.keys[new_line].exact) ++other_offsets;
    });
    if (other_offsets > 0 && (options_.is_whole || edits_.empty() || other_offsets <= few_offsets))
      edits_ = align(&Keys::exact);
    trim_edits();
    count_surplus();
    for (const Tokens& line : old_.tokens) {
      for (const Token& token : line) {
        if (token.kind == Token::Kind::string) old_texts_.insert(token.text);
      }
    }

    CodeDiff diff;
    const std::uint32_t context = options_.is_whole ? 6 : 2;
    for (std::span<const Edit> rest = edits_; !rest.empty();) {
      std::size_t count = 1;
      while (count < rest.size() && rest[count].old_begin - rest[count - 1].old_end <= 2 * context) ++count;
      add_hunks(diff.hunks, rest.first(count), context);
      rest = rest.subspan(count);
    }
    diff.appraisal = appraisal_of(diff.hunks);
    return diff;
  }

 private:
  [[nodiscard]] std::vector<Edit> align(std::string Keys::* which) const {
    return diff_sequences(old_.all(which), new_.all(which), alignment_effort).edits;
  }

  void match_names() {
    for_each_kept(align(&Keys::shape), old_.keys.size(), [&](std::uint32_t old_line, std::uint32_t new_line) {
      // Lines that look like many others are often aligned wrongly.
      const int weight = old_line == 0 ? 100 : old_.shapes[old_.keys[old_line].shape] == 1 ? 4 : 1;
      names_.vote(old_.tokens[old_line], new_.tokens[new_line], weight);
    });
    names_.count_votes();
    old_.name_lines([&](std::string_view name) { return names_.new_name(name); });
    new_.name_lines([](std::string_view name) { return name; });
  }

  // The IR has several forms for what prints as one statement.
  void trim_edits() {
    const auto reads_alike = [&](std::uint32_t old_line, std::uint32_t new_line) {
      const CodeLine& before = old_.code.lines[old_line];
      const CodeLine& after = new_.code.lines[new_line];
      return before.remark == after.remark && trim(names_.renamed(before.text)) == trim(after.text);
    };
    for (auto& [old_begin, old_end, new_begin, new_end] : edits_) {
      for (; old_begin < old_end && new_begin < new_end && reads_alike(old_begin, new_begin); ++new_begin)
        ++old_begin;
      for (; old_begin < old_end && new_begin < new_end && reads_alike(old_end - 1, new_end - 1); --new_end)
        --old_end;
    }
    std::erase_if(edits_, [](const Edit& edit) {
      return edit.old_begin == edit.old_end && edit.new_begin == edit.new_end;
    });
  }

  void count_surplus() {
    const auto count = [&](const Version& version, std::uint32_t line, int step) {
      surplus_[version.keys[line].shape] += step;
      edited_lines_ += version.keys[line].is_flow ? 0 : 1;
      version.for_each_fixed_token(line, [&](std::string_view token) { token_surplus_[token] += step; });
    };
    for (const Edit& edit : edits_) {
      for (auto line = edit.old_begin; line < edit.old_end; ++line) count(old_, line, -1);
      for (auto line = edit.new_begin; line < edit.new_end; ++line) count(new_, line, 1);
    }
  }

  [[nodiscard]] bool is_small() const { return edited_lines_ <= few_lines && options_.telling == nullptr; }

  // Not if it only moved, or has other variables or offsets.
  [[nodiscard]] bool is_weighed(const Version& version, std::uint32_t line) {
    const Keys& keys = version.keys[line];
    if (is_small()) return !keys.is_flow;
    if (keys.is_flow || surplus_[keys.shape] * (&version == &new_ ? 1 : -1) <= 0) return false;
    return options_.telling == nullptr ||
           std::ranges::any_of(version.code.lines[line].traits,
                               [&](const std::string& trait) { return options_.telling->contains(trait); });
  }

  struct Draft {
    Hunk hunk;
    std::vector<std::string> weighed;   // the same lines, with the sign of context on those that do not count
    bool has_novelty = false;           // a line like no other in the other build
    bool has_other_operations = false;  // and not the same ones, arranged otherwise
    bool has_other_text = false;        // among its telling traits is a string or a callee
    bool has_new_text = false;          // a string or a callee that the old code has nowhere
    bool has_other_names = false;
    bool has_other_offsets = false;
  };

  void add_line(Draft& draft, char sign, const Version& version, std::uint32_t line, std::string text) {
    const bool counts = sign != ' ' && is_weighed(version, line);
    if (counts) {
      ++extent_;
      draft.has_novelty |= !(&version == &new_ ? old_ : new_).shapes.contains(version.keys[line].shape);
      version.for_each_fixed_token(line, [&](std::string_view token) {
        draft.has_other_operations |= token_surplus_[token] * (sign == '+' ? 1 : -1) > 0;
        draft.has_new_text |= sign == '+' && token.starts_with('"') && !old_texts_.contains(token);
      });
      for (const std::string& trait : version.code.lines[line].traits)
        draft.has_other_text |=
            options_.telling != nullptr && trait.starts_with('"') && options_.telling->contains(trait);
    }
    if (text.size() >= content::max_line_bytes)
      text = std::string(utf8_prefix(text, content::max_line_bytes - 8)) + "…";
    draft.weighed.push_back((counts ? sign : ' ') + text);
    draft.hunk.lines.push_back(sign + text);
  }

  void add_edit(Draft& draft, const Edit& edit) {
    // Removed lines are indented to suit the new ones around them.
    const int shift = edit.old_begin > 0 && edit.new_begin > 0 ? indent_of(new_.code, edit.new_begin - 1) -
                                                                     indent_of(old_.code, edit.old_begin - 1)
                                                               : 0;
    std::vector<std::string> removed;
    std::vector<std::string> added;
    for (auto line = edit.old_begin; line < edit.old_end; ++line)
      removed.push_back(std::string(std::max(indent_of(old_.code, line) + shift, 0), ' ') +
                        names_.renamed(trim(old_.code.lines[line].text)));
    for (auto line = edit.new_begin; line < edit.new_end; ++line) added.push_back(new_.code.lines[line].text);
    for (std::uint32_t at = 0; at < std::min(removed.size(), added.size()); ++at) {
      const Keys& old_keys = old_.keys[edit.old_begin + at];
      const Keys& new_keys = new_.keys[edit.new_begin + at];
      if (old_keys.shape == new_keys.shape && !new_keys.is_flow)
        (old_keys.named == new_keys.named ? draft.has_other_offsets : draft.has_other_names) = true;
      const std::string& old_remark = old_.code.lines[edit.old_begin + at].remark;
      const std::string& new_remark = new_.code.lines[edit.new_begin + at].remark;
      if (trim(removed[at]) != trim(added[at]) || old_remark == new_remark) continue;
      if (!old_remark.empty()) removed[at] += "  /* " + old_remark + " */";
      if (!new_remark.empty()) added[at] += "  /* " + new_remark + " */";
    }
    for (std::uint32_t at = 0; at < removed.size(); ++at)
      add_line(draft, '-', old_, edit.old_begin + at, std::move(removed[at]));
    for (std::uint32_t at = 0; at < added.size(); ++at)
      add_line(draft, '+', new_, edit.new_begin + at, std::move(added[at]));
  }

  // A compiler moves, merges and copies code around an edit, and each of those may look like one.
  [[nodiscard]] content::Appraisal tempered(content::Appraisal appraisal, const Draft& draft) const {
    if (is_small() && draft.has_other_offsets && !draft.has_other_names && !draft.has_other_operations)
      return {EditKind::changes_offsets, 8};
    if (is_small() && appraisal.weight > 0) {
      const bool has_moved = appraisal.kind == EditKind::moves_code ||
                             (!draft.has_novelty && !draft.has_other_names && !draft.has_other_operations);
      return has_moved ? content::Appraisal{EditKind::moves_code, 45} : appraisal;
    }
    if (appraisal.weight == 0 && options_.telling != nullptr) return {EditKind::plain, 1};
    if (appraisal.weight == 0 && !draft.has_other_names)
      return draft.has_other_offsets ? content::Appraisal{EditKind::changes_offsets, 8}
                                     : content::Appraisal{EditKind::moves_code, 5};
    if (!draft.has_other_operations) return {EditKind::plain, 20};
    if (draft.has_new_text) appraisal.weight += appraisal.weight / 8;
    if (!draft.has_novelty) appraisal.weight -= appraisal.weight / 3;
    if (options_.telling != nullptr && !draft.has_other_text) appraisal.weight -= appraisal.weight / 3;
    return appraisal;
  }

  void add_hunks(std::vector<Hunk>& hunks, std::span<const Edit> edits, std::uint32_t context) {
    Draft draft;
    const auto add_context = [&](std::uint32_t line, std::uint32_t end) {
      for (; line < end; ++line) add_line(draft, ' ', new_, line, new_.code.lines[line].text);
    };
    std::uint32_t next = edits[0].new_begin - std::min({context, edits[0].old_begin, edits[0].new_begin});
    for (const Edit& edit : edits) {
      add_context(next, edit.new_begin);
      add_edit(draft, edit);
      next = edit.new_end;
    }
    add_context(next, std::min<std::uint32_t>(next + context, new_.keys.size()));

    // In parts, so that none is too large to send.
    for (std::size_t first = 0; first < draft.weighed.size(); first += most_hunk_lines) {
      const std::size_t count = std::min(most_hunk_lines, draft.weighed.size() - first);
      const auto lines = std::span(draft.hunk.lines).subspan(first, count);
      auto [appraisal, focus] = appraise(std::span(draft.weighed).subspan(first, count));
      appraisal = tempered(appraisal, draft);
      while (focus + 1 < count && lines[focus][0] == ' ') ++focus;
      hunks.push_back({.lines = {lines.begin(), lines.end()},
                       .focus = static_cast<std::uint32_t>(focus),
                       .appraisal = appraisal});
    }
  }

  // That of the best hunk, and less if much else changed.
  [[nodiscard]] content::Appraisal appraisal_of(const std::vector<Hunk>& hunks) const {
    if (hunks.empty()) return {};
    content::Appraisal best =
        std::ranges::max(hunks, {}, [](const Hunk& hunk) { return hunk.appraisal.weight; }).appraisal;
    best.weight = static_cast<std::uint16_t>(best.weight * 10U / (10 + std::bit_width(extent_ / 16)));
    // Another compiler leaves hunks all over a function, and a fix does not.
    if (options_.telling != nullptr)
      best.weight = static_cast<std::uint16_t>(best.weight * std::size_t{9} /
                                               (7 + std::clamp<std::size_t>(hunks.size(), 2, 8)));
    return best;
  }

  const CodeDiffOptions& options_;
  Version old_;
  Version new_;
  NameMatching names_;
  std::vector<Edit> edits_;
  std::unordered_map<std::string_view, int> surplus_;  // by shape: lines added less lines removed
  std::unordered_map<std::string_view, int> token_surplus_;
  std::unordered_set<std::string_view> old_texts_;
  std::size_t edited_lines_ = 0;
  std::size_t extent_ = 0;  // in lines that are weighed
};

}  // namespace

CodeDiff compare_code(const Code& before, const Code& after, const CodeDiffOptions& options) {
  return CodeComparison(before, after, options).run();
}

Code code_of_listing(std::string_view text) {
  Code code;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    code.lines.push_back({std::string(line)});
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
  return code;
}

}  // namespace rea::edits
