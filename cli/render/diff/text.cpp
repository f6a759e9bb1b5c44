#include "ipc/shared/text.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/render/diff/renderers.h"
#include "cli/render/diff/view.h"
#include "ipc/scope_wording.h"
#include "ipc/shared/words.h"
#include "workers/session/diff/finding.h"

namespace rea::cli {
namespace {

using namespace diff;

// Beyond this many findings, the low ones get a line each.
constexpr std::size_t few_findings = 5;

// The bytes of `text` that fill `columns`.
std::size_t bytes_in(std::string_view text, std::size_t columns) {
  std::size_t at = 0;
  for (; at < text.size() && columns > 0; --columns) next_code_point(text, at);
  return at;
}

std::string cut_to(std::string_view text, std::size_t columns) {
  if (bytes_in(text, columns) == text.size()) return std::string(text);
  return std::string(text.substr(0, bytes_in(text, columns - 1))) + "…";
}

// Without the folder that an archive wraps everything in, and within `columns` if its end will do.
// --path takes what is left.
std::string short_path(std::string_view path, std::size_t columns) {
  constexpr std::string_view conda_part = ".tar.zst/";
  if (const std::size_t end = path.find('/') + 1;
      path.substr(0, end).ends_with(conda_part) || path.starts_with("package/"))
    path.remove_prefix(end);
  const std::size_t whole = path.size();
  while (utf16_length(path) > columns && path.find('/') != path.npos) path.remove_prefix(path.find('/') + 1);
  return (path.size() < whole ? "…/" : "") + std::string(path);
}

std::string label_of(std::string level) {
  std::ranges::transform(level, level.begin(), [](unsigned char c) { return std::toupper(c); });
  return level;
}

Tone tone_of(std::string_view level) {
  if (level == "low") return Tone::faint;
  return level == "medium" ? Tone::yellow : Tone::red;
}

class TextPage {
 public:
  TextPage(const View& view, const Style& style)
      : view_(view), style_(style), width_(std::max<std::size_t>(style.width, 40)) {}

  std::string write() && {
    out_ += style_.paint(Tone::bold, view_.title) + "\n";
    if (!view_.description.empty()) out_ += "  " + cut_to(view_.description, width_ - 2) + "\n";
    for (const Fact& fact : view_.about) write_list(fact);
    if (view_.is_review && !view_.lists_components)
      for (const Fact& fact : view_.components) write_list(fact);
    out_ += wrap(view_.file_totals + ". " + view_.finding_totals + ".", 0, width_) + "\n";
    if (!view_.advisories.values.empty()) write_fact(view_.advisories, 0);
    if (view_.is_installation) write_installation();
    if (view_.is_review) {
      for (const Finding& finding : view_.findings) write_reviewed(finding);
    } else {
      write_findings();
    }
    write_components();
    if (!view_.is_installation) write_observed();
    write_folded();
    write_files();
    write_footer();
    return std::move(out_);
  }

 private:
  void write_findings() {
    const bool is_brief = !view_.shows_all && view_.findings.size() > few_findings;
    bool follows_brief = false;
    for (const Finding& finding : view_.findings) {
      const bool takes_one_line = is_brief && finding.level == "low";
      if (!takes_one_line || !follows_brief) out_ += '\n';
      follows_brief = takes_one_line;
      write_heading(finding, takes_one_line);
      if (!takes_one_line) write_body(finding);
    }
  }

  void write_heading(const Finding& finding, bool takes_one_line) {
    const Tone tone = tone_of(finding.level);
    const std::string label = label_of(finding.level);
    const std::string note = takes_one_line
                                 ? finding.summary + (finding.summary.empty() ? "" : ". ") + finding.reason
                                 : finding.summary;
    const bool fits = label.size() + utf16_length(finding.path) + utf16_length(note) + 4 <= width_;
    out_ += style_.paint(tone, label) + "  " +
            (takes_one_line ? finding.path : style_.paint(Tone::bold, finding.path));
    if (!note.empty())
      out_ += fits ? "  " + style_.paint(Tone::faint, note)
                   : "\n  " + style_.paint(Tone::faint, wrap(note, 2, width_));
    out_ += '\n';
  }

  // A review's finding is about many files, so its reason leads.
  void write_reviewed(const Finding& finding) {
    out_ +=
        "\n" + style_.paint(tone_of(finding.level), label_of(finding.level)) + "  " +
        style_.paint(Tone::bold, finding.reason) + "  " +
        style_.paint(Tone::faint, trim(finding.summary + (shows_whole() ? "" : "  [" + finding.kind + "]"))) +
        "\n";
    for (const Place& place : finding.places) write_place(place);
    for (const Fact& fact : finding.facts) write_list(fact);
    if (shows_whole() && !finding.omitted.empty())
      out_ += "  " + style_.paint(Tone::faint, "… " + finding.omitted) + "\n";
  }

  [[nodiscard]] bool shows_whole() const {
    return view_.shows_all || !view_.kind.empty() || !view_.path.empty();
  }

  void write_place(Place place) {
    constexpr std::size_t reach_columns = 10;
    constexpr std::size_t least_text_columns = 24;
    if (!shows_whole()) {
      place.path = short_path(place.path, width_ * 2 / 5);
      place.function = cut_to(place.function, width_ / 4);
    }
    const std::string reach = place.reach.empty() ? "" : fmt::format("{:{}}", place.reach, reach_columns);
    const std::string where = place.where();
    const std::size_t column = 2 + reach.size() + utf16_length(where) + 2;
    out_ += "  " + style_.paint(Tone::faint, reach) + style_.paint(Tone::cyan, where);
    if (place.text.empty()) {
      out_ += '\n';
    } else if (column + utf16_length(place.text) <= width_ ||
               (!shows_whole() && column + least_text_columns <= width_)) {
      out_ += "  " + cut_to(place.text, width_ - column) + "\n";
    } else {
      out_ +=
          "\n      " + (shows_whole() ? wrap(place.text, 6, width_) : cut_to(place.text, width_ - 6)) + "\n";
    }
  }

  // On one line, unless all was asked for.
  void write_list(Fact fact) {
    while (!shows_whole() && fact.values.size() > 1 && utf16_length(fact.label + joined(fact)) + 4 > width_) {
      fact.values.pop_back();
      ++fact.more;
    }
    const std::string text = wrap(fact.label + ": " + joined(fact), 4, width_ + 2);
    out_ += "  " + style_.paint(Tone::cyan, fact.label + ":") + text.substr(fact.label.size() + 1) + "\n";
  }

  // A changelog's finding is its heading and one line of it.
  bool write_gist(const Finding& finding) {
    if ((finding.kind != "advisory" && finding.kind != "changelog") || finding.hunks.size() != 1)
      return false;
    const Hunk& gist = finding.hunks.front();
    if (gist.new_line > 0 || gist.lines.size() != 1) return false;
    write_line({'+', cut_to(gist.lines.front().text, width_ - 4)}, 0, 2);
    return true;
  }

  void write_body(const Finding& finding) {
    if (write_gist(finding)) return;
    // Each function gives its own reason.
    const bool leads_with_code =
        is_one_of(finding.kind, {"native_code", "code"}) && !finding.functions.empty();
    if (!leads_with_code) out_ += "  " + wrap(finding.reason, 2, width_) + "\n";
    if (!finding.old_path.empty()) write_fact({"Was", {finding.old_path}}, 2);
    write_details(finding, leads_with_code && !shows_whole());
    if (!finding.omitted.empty()) out_ += "  " + style_.paint(Tone::faint, "… " + finding.omitted) + "\n";
  }

  void write_details(const Details& details, bool leads_with_code = false) {
    const auto write_facts = [&] {
      for (const Fact& fact : details.facts) write_fact(fact, 2);
    };
    if (!leads_with_code) write_facts();
    for (const Place& place : details.places) write_place(place);
    for (const Function& function : details.functions) write_function(function);
    if (leads_with_code) write_facts();
    for (const Hunk& hunk : details.hunks) write_hunk(hunk, 2);
  }

  // Values with spaces in them are quoted or given a line each, so that it is plain where each ends.
  void write_fact(Fact fact, std::size_t indent) {
    const bool has_phrases =
        fact.values.size() > 1 && std::any_of(fact.values.begin(), fact.values.end(),
                                              [](auto& value) { return value.find(' ') != value.npos; });
    out_.append(indent, ' ');
    if (has_phrases && fact.label.find("trings") == fact.label.npos && indent == 2) {
      out_ += style_.paint(Tone::cyan, fact.label + ":") + "\n";
      for (const std::string& value : fact.values) out_ += "    " + wrap(value, 6, width_) + "\n";
      if (fact.more > 0) out_ += "    and " + counted(fact.more, "") + " more\n";
      return;
    }
    if (fact.label.find("trings") != fact.label.npos) {
      for (std::string& value : fact.values) value = '"' + value + '"';
    }
    const std::string text = wrap(fact.label + ": " + joined(fact), indent + 2, width_);
    out_ += style_.paint(Tone::cyan, fact.label + ":") + text.substr(fact.label.size() + 1) + "\n";
  }

  void write_function(const Function& function) {
    const Tone tone = function.sign == '+' ? Tone::green : function.sign == '-' ? Tone::red : Tone::yellow;
    const bool has_figures =
        shows_whole() || !view_.function.empty() || (function.hunks.empty() && function.hint.empty());
    const std::string figures = has_figures ? "  " + function.addresses + ", " + function.instructions : "";
    out_ += "  " + style_.paint(tone, std::string(1, function.sign) + " " + function.name) +
            (has_figures ? style_.paint(Tone::faint, figures) : "");
    const bool fits = utf16_length(function.name + figures + function.hint) + 6 <= width_;
    if (!function.hint.empty()) out_ += (fits ? "  " : "\n      ") + wrap(function.hint, 6, width_);
    out_ += '\n';
    for (const Hunk& hunk : function.hunks) {
      if (&hunk != function.hunks.data()) out_ += "    " + style_.paint(Tone::cyan, "⋮") + "\n";
      write_hunk(hunk, 4);
    }
    if (function.more_hunks > 0)
      out_ += "    " + style_.paint(Tone::faint, "… " + counted(function.more_hunks, "more hunk")) + "\n";
    for (const Fact& list : function.changes) write_fact(list, 6);
  }

  void write_hunk(const Hunk& hunk, std::size_t indent) {
    const std::string header = hunk.header();
    if (!header.empty())
      out_ += "  " + style_.paint(Tone::cyan, header.substr(0, bytes_in(header, width_ - 2))) + "\n";
    std::size_t margin = std::string::npos;
    for (const Line& line : hunk.lines) {
      if (line.sign != '\\') margin = std::min(margin, line.text.find_first_not_of(' '));
    }
    for (const Line& line : hunk.lines) {
      if (line.sign == '\\') {
        out_.append(indent + 2, ' ') += style_.paint(Tone::faint, "…" + line.text) + "\n";
      } else {
        write_line(line, std::min(margin, line.text.size()), indent);
      }
    }
  }

  // We fold long lines ourselves: left to the terminal, package text could pose as a line of ours.
  void write_line(const Line& line, std::size_t at, std::size_t indent) {
    const Tone tone = line.sign == '+' ? Tone::green : line.sign == '-' ? Tone::red : Tone::faint;
    std::string mark = std::string(1, line.sign) + " ";
    do {
      const std::size_t end =
          at + bytes_in(std::string_view(line.text).substr(at), width_ - indent - mark.size());
      const std::size_t begin_change = std::clamp(line.change_begin, at, end);
      const std::size_t end_change = std::clamp(line.change_end, at, end);
      out_.append(indent, ' ') += style_.paint(tone, mark + line.text.substr(at, begin_change - at));
      out_ += style_.paint(Tone::bold,
                           style_.paint(tone, line.text.substr(begin_change, end_change - begin_change)));
      out_ += style_.paint(tone, line.text.substr(end_change, end - end_change));
      while (out_.ends_with(' ')) out_.pop_back();
      out_ += '\n';
      at = end;
      mark = "    ";
    } while (at < line.text.size());
  }

  void write_components() {
    if (view_.components.empty() || (view_.is_review && !view_.lists_components)) return;
    out_ += '\n';
    for (const Fact& fact : view_.components) view_.lists_components ? write_fact(fact, 2) : write_list(fact);
  }

  // What was seen to happen comes before what the code could do.
  void write_installation() {
    out_ += "\n" + style_.paint(Tone::bold, "Installed in the sandbox:") + " " + view_.observed_status +
            (view_.is_review && view_.observed.empty() ? ", and did nothing else" : "") + "\n";
    for (const Finding& finding : view_.observed) {
      write_heading({{}, finding.level, finding.path, {}, {}, finding.reason}, false);
      for (const Fact& fact : finding.facts) write_fact(fact, 2);
    }
    if (!view_.findings.empty()) out_ += "\n" + style_.paint(Tone::bold, "From its files:") + "\n";
  }

  void write_observed() {
    if (view_.observed_status.empty()) return;
    out_ += "\n" + style_.paint(Tone::bold, "Scenario:") + " " + view_.observed_status + "\n";
    for (const Finding& finding : view_.observed) {
      write_heading(finding, false);
      write_body(finding);
    }
  }

  void write_folded() {
    if (view_.folded.empty()) return;
    Fact groups{"Folded as noise"};
    for (const Folded& group : view_.folded)
      groups.values.push_back(fmt::format("{} ({})", group.description, counted(group.files, "file")));
    out_ += "\n" + wrap(groups.label + ": " + joined(groups) + ".", 0, width_) + "\n";
    for (const Folded& group : view_.folded) write_details(group);
  }

  void write_files() {
    if (view_.files.empty()) return;
    out_ += "\n" + style_.paint(Tone::bold, counted(view_.files.size(), "file") + " by exact path") + "\n";
    for (const auto& [mark, path] : view_.files) {
      const Tone tone = mark == 'A' ? Tone::green : mark == 'D' ? Tone::red : Tone::yellow;
      out_ += style_.paint(tone, std::string(1, mark)) + " " + path + "\n";
    }
  }

  void write_footer() {
    std::string footer;
    if (!view_.next_cursor.empty()) {
      std::string flags = view_.path.empty() ? "" : "--path " + shell_word(view_.path) + " ";
      if (!view_.function.empty()) flags += "--function " + shell_word(view_.function) + " ";
      if (!view_.kind.empty()) flags += "--kind " + shell_word(view_.kind) + " ";
      const std::string rest =
          view_.remaining_findings > 0 ? counted(view_.remaining_findings, "more finding") : "More";
      out_ += fmt::format("\n{}: --all, or {}--cursor {}\n", rest, flags, view_.next_cursor);
    }
    const bool has_functions = std::any_of(view_.findings.begin(), view_.findings.end(),
                                           [](const Finding& finding) { return !finding.functions.empty(); });
    std::string hints;
    if (view_.path.empty() && !view_.findings.empty()) hints += " --path FILE shows one file in full;";
    if (has_functions && view_.function.empty()) hints += " --function NAME shows one in full;";
    if (view_.is_review && !shows_whole() && !view_.findings.empty())
      hints += " --kind KIND lists a finding's places; --all lists them all;";
    if (!view_.is_review && !view_.shows_all && (!view_.findings.empty() || view_.folded_files > 0))
      hints += " --all lists every file;";
    if (!hints.empty()) footer = wrap(hints.substr(1, hints.size() - 2) + ".", 0, width_) + "\n";
    for (std::size_t index = view_.findings.empty() && !view_.is_review ? 1 : 0;
         index < view_.limitations.size(); ++index) {
      footer += wrap(view_.limitations[index], 0, width_) + "\n";
    }
    footer.pop_back();
    out_ += "\n" + style_.paint(Tone::faint, footer) + "\n";
  }

  const View& view_;
  const Style& style_;
  std::size_t width_;
  std::string out_;
};

}  // namespace

std::string render_diff_text(const Json& value, const Style& style) {
  return TextPage(view_of(value), style).write();
}

}  // namespace rea::cli
