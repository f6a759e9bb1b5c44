#include "workers/session/diff/quoting.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "ipc/edit_kind.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/session/diff/function_excerpt.h"

namespace rea::explain {
namespace {

using content::Hunk;
using Texts = std::span<const std::string>;

constexpr std::size_t brief_value_bytes = 120;
constexpr std::size_t brief_fact_bytes = 200;
constexpr std::size_t brief_line_bytes = 150;
constexpr std::size_t brief_path_bytes = 300;
constexpr std::size_t brief_gist_bytes = 160;
constexpr std::size_t function_name_bytes = 160;

std::size_t json_size(std::string_view text) {
  return text.size() + 3 +
         std::count_if(text.begin(), text.end(), [](char c) { return c == '"' || c == '\\' || c == '\t'; });
}

std::string inert_value(std::string_view value, std::size_t max_bytes) {
  return inert(value, max_bytes);
}

std::string inert_value(const analysis::SharedText& value, std::size_t max_bytes) {
  return inert(value.view(), max_bytes);
}

// As many of `values` as fit in `max_bytes`, and at least one.
template <class Values>
std::vector<std::string> leading(const Values& values, std::size_t value_bytes, std::size_t max_bytes) {
  std::vector<std::string> kept;
  std::size_t used = 0;
  for (const auto& value : values) {
    std::string text = inert_value(value, value_bytes);
    used += json_size(text);
    if (used > max_bytes && !kept.empty()) break;
    kept.push_back(std::move(text));
  }
  return kept;
}

Detail fact_detail(std::string_view label, const std::vector<std::string>& values, std::uint64_t more) {
  JsonWriter out;
  out.begin_object().field("label", label);
  if (more > 0) out.field("more", more);
  out.field("values", Texts(values)).end_object();
  return {Detail::List::facts, out.finish()};
}

Detail place_detail(const Place& place, std::size_t longest_path, std::size_t text_bytes) {
  JsonWriter out;
  out.begin_object();
  if (!place.function.empty()) out.field("function", inert(place.function, brief_value_bytes));
  out.field("level", name_of(place.level));
  if (place.line > 0) out.field("line", place.line);
  out.field("path", inert(place.path, longest_path));
  if (!place.reach.empty()) out.field("reach", place.reach);
  if (!place.text.empty()) out.field("text", inert(place.text, text_bytes));
  return {Detail::List::places, out.end_object().finish()};
}

std::string hint_of(const analysis::FunctionClue& clue, std::size_t max_bytes) {
  using Kind = analysis::FunctionClue::Kind;
  const std::string text(clue.text.view().substr(0, max_bytes));
  if (clue.kind == Kind::own_string) return inert("uses \"" + text + "\"", max_bytes);
  return inert((clue.kind == Kind::caller ? "called by " : "reached from ") + text, max_bytes);
}

std::string_view note_of(const FunctionChange& function) {
  using enum FunctionChange::Cause;
  switch (function.cause) {
    case other_variable: return "uses another variable";
    case data: return "its data changed";
    case unknown: return "unknown: its data may have changed";
    case line_numbers: return "seems to differ only in line numbers";
    case layout: return "seems to differ only in registers, block order or stack layout";
    case compiler: return "seems only to be compiled otherwise";
    case code: break;
  }
  return content::description_of(function.appraisal.kind);
}

Detail function_detail(const FunctionChange& function, std::size_t value_bytes, std::size_t list_bytes,
                       std::size_t more_hunks) {
  JsonWriter out;
  std::map<std::string_view, std::size_t> more;
  if (more_hunks > 0) more["hunks"] = more_hunks;
  const auto keep = [&](std::string_view name, const std::vector<analysis::SharedText>& values) {
    std::vector<std::string> kept = leading(values, value_bytes, list_bytes);
    if (kept.size() < values.size()) more[name] = values.size() - kept.size();
    return [&out, name, kept = std::move(kept)] {
      if (!kept.empty()) out.field(name, Texts(kept));
    };
  };
  const auto write_calls_gained = keep("calls_gained", function.calls.gained);
  const auto write_calls_lost = keep("calls_lost", function.calls.lost);
  const auto write_strings_gained = keep("strings_gained", function.strings.gained);
  const auto write_strings_lost = keep("strings_lost", function.strings.lost);

  out.begin_object();
  write_calls_gained();
  write_calls_lost();
  if (function.clue.kind != analysis::FunctionClue::Kind::none)
    out.field("hint", hint_of(function.clue, value_bytes + 12));
  if (function.is_in_changelog) out.field("in_changelog", true);
  out.key("instructions")
      .begin_array()
      .value(function.old_instructions)
      .value(function.new_instructions)
      .end_array();
  if (!more.empty()) {
    out.key("more").begin_object();
    for (const auto& [name, count] : more) out.field(name, count);
    out.end_object();
  }
  out.field("name", inert(function.name.view(), function_name_bytes));
  if (function.new_address) out.field("new_address", analysis::address_text(*function.new_address));
  if (!note_of(function).empty()) out.field("note", note_of(function));
  if (function.old_address) out.field("old_address", analysis::address_text(*function.old_address));
  write_strings_gained();
  write_strings_lost();
  return {Detail::List::functions, out.end_object().finish()};
}

// The lines are already inert.
Detail hunk_detail(const Hunk& hunk, bool has_whole_lines) {
  JsonWriter out;
  out.begin_object();
  if (!has_whole_lines && hunk.new_line > 0) out.field("fragments", true);
  if (!hunk.heading.empty()) out.field("heading", inert(hunk.heading, function_name_bytes));
  out.field("lines", Texts(hunk.lines));
  if (hunk.new_line > 0 || hunk.old_line > 0)
    out.field("new_line", hunk.new_line).field("old_line", hunk.old_line);
  return {Detail::List::hunks, out.end_object().finish()};
}

// As in a unified diff, a backslash marks a line that is not part of either file.
std::string omission(std::size_t count) {
  return "\\ " + counted(count, "more line");
}

void pass_over(Hunk& hunk, std::string_view line, bool has_whole_lines) {
  if (!has_whole_lines || (hunk.old_line == 0 && hunk.new_line == 0)) return;
  if (!line.starts_with('+')) ++hunk.old_line;
  if (!line.starts_with('-')) ++hunk.new_line;
}

// A long line is cut around where it parts from its counterpart.
std::string focused(std::string_view line, std::string_view counterpart) {
  constexpr std::size_t lead = 40;
  if (line.size() <= brief_line_bytes || counterpart.empty()) return inert(line, brief_line_bytes);
  const std::size_t shared =
      std::mismatch(line.begin() + 1, line.end(), counterpart.begin() + 1, counterpart.end()).first -
      line.begin();
  if (shared < brief_line_bytes - lead) return inert(line, brief_line_bytes);
  return line.front() + ("…" + inert(line.substr(utf8_prefix(line, shared - lead).size()), brief_line_bytes));
}

bool is_blank(std::string_view line) {
  return line.find_first_not_of(" \t", 1) == line.npos;
}

// One line of context at each end, and only the start of each long run of changed lines.
Hunk abridged(const Hunk& hunk, bool has_whole_lines, std::size_t max_bytes) {
  constexpr std::size_t most_removed = 3;
  const std::size_t most_lines = std::clamp<std::size_t>(max_bytes / 120, 14, 60);
  Hunk brief{.old_line = hunk.old_line, .new_line = hunk.new_line, .heading = hunk.heading};
  Texts lines = hunk.lines;
  // Unless all of it fits, start just before the edit that the focus is in, or at the focus if that edit is
  // long.
  const bool fits =
      lines.size() <= most_lines && leading(lines, brief_line_bytes, max_bytes).size() == lines.size();
  std::size_t skipped = fits ? 0 : hunk.focus;
  while (skipped > 0 && hunk.focus - skipped < most_removed && !lines[skipped].starts_with(' ')) --skipped;
  for (; skipped > 0; --skipped, lines = lines.subspan(1)) pass_over(brief, lines[0], has_whole_lines);
  const auto is_spare = [](const std::string& line, const std::string& inner) {
    return line.starts_with(' ') && (inner.starts_with(' ') || is_blank(line));
  };
  for (; lines.size() > 1 && is_spare(lines[0], lines[1]); lines = lines.subspan(1))
    pass_over(brief, lines[0], has_whole_lines);
  while (lines.size() > 1 && is_spare(lines.back(), lines[lines.size() - 2]))
    lines = lines.first(lines.size() - 1);

  const auto end_of_run = [&](std::size_t start) {
    std::size_t end = start;
    while (end < lines.size() && lines[end][0] == lines[start][0]) ++end;
    return end;
  };
  std::size_t at = 0;
  std::size_t run_start = 0;
  std::size_t previous_start = 0;
  bool shows_addition = false;
  for (std::size_t used = 0; at < lines.size(); ++at) {
    const char sign = lines[at][0];
    if (sign != lines[run_start][0]) previous_start = std::exchange(run_start, at);
    const std::size_t run_end = end_of_run(at);
    const bool is_replaced = sign == '-' && run_end < lines.size() && lines[run_end][0] == '+';
    const bool is_full = used > max_bytes || brief.lines.size() >= most_lines;
    if (is_replaced && !shows_addition && at > run_start &&
        (is_full || (at - run_start >= most_removed && run_end - at > 1))) {
      brief.lines.push_back(omission(run_end - at));
      at = run_end - 1;
      continue;
    }
    // What replaces a line is the point of showing it.
    const bool is_owed = !shows_addition && (is_replaced || sign == '+');
    if (is_full && !is_owed && at + 1 < lines.size()) break;
    std::string_view counterpart;
    if (is_replaced && run_end + (at - run_start) < lines.size())
      counterpart = lines[run_end + (at - run_start)];
    if (sign == '+' && lines[previous_start][0] == '-')
      counterpart = lines[previous_start + (at - run_start)];
    brief.lines.push_back(focused(lines[at], counterpart));
    used += json_size(brief.lines.back());
    shows_addition |= sign == '+';
  }
  for (; at < lines.size() && brief.lines.size() > 1 && brief.lines.back().starts_with(' '); --at)
    brief.lines.pop_back();
  if (const std::size_t left = lines.size() - at + hunk.omitted_lines; left > 0)
    brief.lines.push_back(omission(left));
  return brief;
}

// Makes only the details from `first` on, and only until one is certain not to fit.
class DetailWindow {
 public:
  DetailWindow(std::size_t first, std::size_t max_bytes) : to_skip_(first), max_bytes_(max_bytes) {}

  template <class Make>
  void add(Make make) {
    if (to_skip_ > 0) {
      --to_skip_;
    } else if (!is_full()) {
      if (!details.empty()) bytes_before_last_ += details.back().json.text().size();
      details.push_back(make());
    }
  }

  [[nodiscard]] bool is_full() const { return bytes_before_last_ > max_bytes_; }

  std::vector<Detail> details;

 private:
  std::size_t to_skip_;
  std::size_t max_bytes_;
  std::size_t bytes_before_last_ = 0;
};

void add_parts(DetailWindow& window, const Hunk& hunk, std::string_view heading, bool has_whole_lines,
               std::size_t part_bytes) {
  Hunk part{.old_line = hunk.old_line, .new_line = hunk.new_line, .heading = std::string(heading)};
  for (Texts rest = hunk.lines; !rest.empty() && !window.is_full();) {
    part.lines = leading(rest, content::max_line_bytes, part_bytes);
    const Texts taken = rest.first(part.lines.size());
    rest = rest.subspan(taken.size());
    if (rest.empty() && hunk.omitted_lines > 0) part.lines.push_back(omission(hunk.omitted_lines));
    window.add([&] { return hunk_detail(part, has_whole_lines); });
    for (const std::string& line : taken) pass_over(part, line, has_whole_lines);
  }
}

// The weightiest hunks, and of equals the earliest. Comments, style and repeats only if there is nothing
// else.
std::vector<const Hunk*> best_first(const Finding& finding) {
  constexpr int trivial_weight = 10;
  const auto weight_of = [&](const Hunk* hunk) {
    // A high finding is about what the code can do.
    const bool is_the_point =
        finding.level() <= Level::high && hunk->interest == content::Interest::capability;
    return hunk->appraisal.weight + (is_the_point ? 1000 : 0);
  };
  std::vector<const Hunk*> hunks;
  for (const Hunk& hunk : finding.hunks) hunks.push_back(&hunk);
  std::ranges::stable_sort(hunks, std::greater(), weight_of);
  // Whatever runs by itself is worth reading whole.
  if (finding.level() >= Level::medium && !hunks.empty() && weight_of(hunks.front()) > trivial_weight)
    std::erase_if(hunks, [&](const Hunk* hunk) { return weight_of(hunk) <= trivial_weight; });
  return hunks;
}

}  // namespace

std::string inert(std::string_view text, std::size_t max_bytes) {
  std::string_view rest = utf8_prefix(text, max_bytes);
  const bool was_cut = rest.size() < text.size();
  std::string result;
  for (std::size_t tab = rest.find('\t'); tab != rest.npos; tab = rest.find('\t')) {
    result += printable(rest.substr(0, tab)) + '\t';
    rest.remove_prefix(tab + 1);
  }
  result += printable(rest);
  if (!was_cut && result.size() <= max_bytes) return result;
  return std::string(utf8_prefix(result, max_bytes)) + "…";
}

Detail brief_function_detail(const FunctionChange& function, std::size_t hunks_shown) {
  return function_detail(function, 100, 90, hunks_shown == 0 ? 0 : function.hunks.size() - hunks_shown);
}

Detail brief_hunk_detail(const FunctionChange& function, const Hunk& hunk, std::size_t max_bytes) {
  Hunk brief = abridged(hunk, true, max_bytes - std::min(max_bytes, brief_line_bytes));
  brief.heading = function.name.view();
  // Deep in a function, indentation would be a third of the bytes.
  std::size_t margin = std::string::npos;
  for (const std::string& line : brief.lines) {
    if (line[0] != '\\') margin = std::min(margin, line.find_first_not_of(' ', 1) - 1);
  }
  for (std::string& line : brief.lines) {
    if (line[0] != '\\') line.erase(1, margin);
  }
  return hunk_detail(brief, true);
}

void write_details(JsonWriter& out, std::span<const Detail> details) {
  out.begin_object();
  using List = Detail::List;
  for (const auto& [list, name] : {std::pair(List::facts, "facts"),
                                   {List::functions, "functions"},
                                   {List::hunks, "hunks"},
                                   {List::places, "places"}}) {
    bool is_open = false;
    for (const Detail& detail : details) {
      if (detail.list != list) continue;
      if (!std::exchange(is_open, true)) out.key(name).begin_array();
      out.value(detail.json);
    }
    if (is_open) out.end_array();
  }
  out.end_object();
}

Excerpt excerpt_of(const Finding& finding, std::size_t max_bytes) {
  Excerpt excerpt{.more_facts = finding.facts.size(),
                  .more_functions = finding.functions.size() + finding.more_functions,
                  .more_hunks = finding.hunks.size() + finding.more_hunks,
                  .more_places = finding.places.size() + finding.more_places};
  std::size_t used = 0;
  const auto add = [&](Detail detail, std::uint64_t& more, std::size_t limit) {
    const std::size_t size = detail.json.text().size() + 1;
    if (used + size > limit && !excerpt.details.empty()) return false;
    used += size;
    --more;
    excerpt.details.push_back(std::move(detail));
    return true;
  };

  // Facts leave room for the code that they are about. Beside a function's own hunks they say little.
  const bool has_code = !finding.functions.empty() || !finding.hunks.empty();
  const std::size_t fact_bytes =
      !finding.functions.empty() && (finding.kind == Kind::native_code || finding.kind == Kind::code)
          ? max_bytes / 6
      : has_code ? max_bytes * 2 / 5
                 : max_bytes;
  for (const Fact& fact : finding.facts) {
    if (finding.gist && fact.label == "Advisories") continue;  // they head the answer
    const auto values =
        leading(fact.values, finding.facts.size() == 1 ? 2 * brief_value_bytes : brief_value_bytes,
                std::min(brief_fact_bytes, max_bytes / 2));
    if (!add(fact_detail(fact.label, values, fact.values.size() - values.size() + fact.more),
             excerpt.more_facts, fact_bytes))
      break;
  }
  for (const Place& place :
       std::span(finding.places).first(std::min(finding.places.size(), finding.brief_places))) {
    if (!add(place_detail(place, brief_path_bytes, brief_line_bytes), excerpt.more_places, max_bytes)) break;
  }
  for (Detail& detail : excerpt_of_functions(finding.functions, max_bytes - std::min(used, max_bytes))) {
    if (detail.list == Detail::List::functions) --excerpt.more_functions;
    used += detail.json.text().size() + 1;
    excerpt.details.push_back(std::move(detail));
  }
  if (finding.gist) {
    add(hunk_detail({.lines = {inert(finding.gist->lines.front(), brief_gist_bytes)}}, true),
        excerpt.more_hunks, SIZE_MAX);
    return excerpt;
  }
  for (const Hunk* hunk : best_first(finding)) {
    const std::size_t room = max_bytes - std::min(used + brief_line_bytes, max_bytes);
    if (room < 2 * brief_line_bytes && !excerpt.details.empty() &&
        excerpt.details.back().list == Detail::List::hunks)
      break;
    const Hunk brief = abridged(*hunk, finding.has_whole_lines, room);
    // The last line of a hunk may overrun the room.
    if (!add(hunk_detail(brief, finding.has_whole_lines), excerpt.more_hunks,
             max_bytes + 3 * brief_line_bytes))
      break;
  }
  return excerpt;
}

std::vector<Detail> details_of(const Finding& finding, std::size_t part_bytes, std::size_t first,
                               std::size_t max_bytes, std::size_t longest_path) {
  DetailWindow window(first, max_bytes);
  for (const Fact& fact : finding.facts) {
    for (Texts rest = fact.values; !rest.empty() && !window.is_full();) {
      const std::vector<std::string> values = leading(rest, content::max_line_bytes, part_bytes);
      rest = rest.subspan(values.size());
      window.add([&] { return fact_detail(fact.label, values, rest.empty() ? fact.more : 0); });
    }
  }
  for (const Place& place : finding.places)
    window.add([&] { return place_detail(place, longest_path, content::max_line_bytes); });
  for (const FunctionChange& function : finding.functions) {
    window.add([&] { return function_detail(function, 120, part_bytes / 5, 0); });
    for (const Hunk& hunk : function.hunks) add_parts(window, hunk, function.name.view(), true, part_bytes);
  }
  for (const Hunk& hunk : finding.hunks)
    add_parts(window, hunk, hunk.heading, finding.has_whole_lines, part_bytes);
  return std::move(window.details);
}

}  // namespace rea::explain
