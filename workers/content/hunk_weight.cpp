#include "workers/content/hunk_weight.h"

#include <algorithm>
#include <array>
#include <span>
#include <tuple>

#include "ipc/edit_kind.h"
#include "ipc/shared/words.h"
#include "workers/content/pattern.h"
#include "workers/content/signals.h"
#include "workers/edits/appraisal.h"

namespace rea::content {
namespace {

constexpr std::uint16_t weight_of_style = 5;
constexpr std::uint16_t weight_of_new_code = 30;
constexpr std::uint16_t weight_of_new_definition = 55;
constexpr std::uint16_t weight_of_limit = 80;
constexpr std::uint16_t weight_of_warning = 60;
// By Interest.
constexpr std::array<std::uint16_t, 6> weight_of_subject{0, 0, 20, 35, 30, 45};

// Without layout, optional punctuation and annotated types. It is a guess, and decides only what is read
// last.
std::string without_style(std::string_view code, CommentStyle style) {
  // After a parameter or a variable, and after a signature.
  static const Pattern annotation(
      R"((?m)(?:\??:|\s*->|\bas) *[A-Za-z_"][\w."]*(?:\[[\w., |"\[\]]*\]|<[\w., |<>\[\]]*>)?)"
      R"((?: *\| *[\w."\[\]]+)* *([,)={;]|:$|$))");
  static const Pattern optional(R"(\b(?:var|let|const)\s|[\s;,])");
  static const Pattern needs_brackets(R"(&&|\|\||[*/%!]\s*\(|\)\s*[*/%]|<<|>>)");
  std::string plain(code);
  if (style == CommentStyle::python || style == CommentStyle::typescript)
    annotation.replace_all(plain, R"(\1)");
  optional.replace_all(plain, "");
  if (!needs_brackets.is_in(code)) std::erase_if(plain, [](char c) { return c == '(' || c == ')'; });
  std::ranges::replace(plain, '\'', '"');
  return plain;
}

// An import, a declaration of types, or what a compiler to JavaScript adds.
bool is_boilerplate(std::string_view line) {
  static const Pattern boilerplate(
      R"(^\s*(?:import [\w{*"']|from [\w.]+ import |#include |use [\w:]+;|require(?:_relative)? ["']|)"
      R"((?:var|let|const) [\w${}, :]+ = (?:\w+\()?require\(["'][^"']+["']\)\)?;?\s*$|)"
      R"((?:export )?(?:declare |interface \w|type \w+(?:<.*>)? =)|if (?:\w+\.)?TYPE_CHECKING:|["']use strict["']|)"
      R"(Object\.defineProperty\(exports, |(?:exports\.\w+ = )+void 0;|)"
      R"(function _[a-z]\w+\([\w, ]*\) \{ .*\}\s*$|var __[a-z]\w+ = ))");
  return boilerplate.is_in(line);
}

// Makes context of the lines that say nothing, and of each run of changed lines that is only restyled.
void disregard_trivia(std::vector<std::string>& code, CommentStyle style) {
  for (auto run = code.begin(); run != code.end();) {
    const auto end = std::find_if(
        run + 1, code.end(), [&](const std::string& line) { return line[0] == ' ' || run->front() == ' '; });
    std::array<std::string, 2> sides;
    for (std::string& line : std::span(run, end)) {
      const std::string_view text = trim(std::string_view(line).substr(1));
      if (line[0] != ' ' && is_boilerplate(text)) line[0] = ' ';
      if (line[0] != ' ') sides.at(line[0] == '+' ? 1 : 0).append(text) += '\n';
    }
    if (!sides[0].empty() && !sides[1].empty() &&
        without_style(sides[0], style) == without_style(sides[1], style)) {
      for (std::string& line : std::span(run, end)) line[0] = ' ';
    }
    run = end;
  }
}

// Its checks guard nothing that was there before.
bool only_adds_a_definition(std::span<const std::string> code) {
  static const Pattern definition(R"(^\+\s*(?:export |static |async )*(?:function|def|sub|class|func|fn) )");
  const auto is_changed = [](const std::string& line) { return line[0] != ' ' && line.size() > 1; };
  const auto first = std::ranges::find_if(code, is_changed);
  return first != code.end() && definition.is_in(*first) &&
         std::ranges::none_of(code,
                              [&](const std::string& line) { return is_changed(line) && line[0] == '-'; });
}

bool sets_a_limit(std::string_view line) {
  static const Pattern limit(R"((?i:max|limit|depth)\w*["']?\s*[:=]\s*\d)");
  return limit.is_in(line);
}

// In a comment or a message, most often.
bool speaks_of_a_vulnerability(const Hunk& hunk) {
  static const Pattern words(R"(CVE-\d|GHSA-|\b(?:XSS|SSRF|CSRF|(?:Re)?DoS)\b|)"
                             R"((?i:vulnerab|attack|malicious|exploit|injection|pollution|path traversal))");
  const auto count = [&](char sign) {
    return std::ranges::count_if(
        hunk.lines, [&](const std::string& line) { return line[0] == sign && words.is_in(line); });
  };
  return count('+') > count('-');
}

// The first changed line with the most interesting subject, which is `enough` at most.
std::pair<Subject, std::uint32_t> find_subject(std::span<const std::string> code, Interest enough) {
  std::pair<Subject, std::uint32_t> best{{Interest::comments}, 0};
  for (std::uint32_t index = 0; index < code.size() && best.first.interest < enough; ++index) {
    if (code[index][0] == ' ') continue;
    const Subject subject = subject_of(std::string_view(code[index]).substr(1));
    if (subject.interest > best.first.interest) best = {subject, index};
  }
  return best;
}

}  // namespace

void weigh_hunk(Hunk& hunk, std::vector<std::string> code, CommentStyle style, bool is_new_file) {
  auto [subject, line] = find_subject(code, hunk.interest);
  hunk.interest =
      std::max(subject.interest, hunk.omitted_lines > 0 ? Interest::ordinary : Interest::comments);
  hunk.focus = line;
  if (hunk.interest == Interest::comments) return;

  edits::Appraised edit{{EditKind::plain, weight_of_new_code}, line};
  if (!is_new_file) {
    disregard_trivia(code, style);
    edit = edits::appraise(code);
    if (edit.appraisal.weight > 0 && edit.appraisal.kind <= EditKind::changes_constant &&
        sets_a_limit(code[edit.focus]))
      edit.appraisal = {EditKind::changes_bound, weight_of_limit};
    if (only_adds_a_definition(code))
      edit.appraisal.weight = std::min(edit.appraisal.weight, weight_of_new_definition);
    // An import of `child_process` is no trivia.
    if (hunk.interest != Interest::capability) std::tie(subject, line) = find_subject(code, hunk.interest);
  }
  hunk.appraisal = edit.appraisal;
  if (edit.appraisal.weight == 0) {
    hunk.appraisal = {hunk.omitted_lines > 0 ? EditKind::plain : EditKind::changes_style, weight_of_style};
  } else if (hunk.interest != Interest::capability) {
    hunk.focus = edit.focus;
  }
  if (edit.appraisal.weight > 0 && speaks_of_a_vulnerability(hunk))
    hunk.appraisal.weight += weight_of_warning;
  if (subject.interest <= Interest::ordinary) return;
  hunk.appraisal.weight += weight_of_subject.at(static_cast<std::size_t>(subject.interest));
  // What the edit does to a check says more than what the code is about.
  if (subject.interest == Interest::capability || edit.appraisal.kind < EditKind::changes_condition) {
    hunk.appraisal.kind = subject.kind;
    hunk.focus = line;
  }
}

}  // namespace rea::content
