#include "cli/render/diff/view.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/render/components/facts.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/session/diff/finding.h"
#include "workers/session/json/json_view.h"

namespace rea::cli::diff {
namespace {

std::string text_of(const JsonView& value) {
  if (!value.is_string()) return {};
  std::string text;
  for (const char c : value.string()) text += c == '\t' ? std::string_view("    ") : std::string_view(&c, 1);
  return printable(text);
}

std::uint64_t count_of(const JsonView& value) {
  return value.is_null() ? 0 : value.count();
}

template <class Read>
auto list_of(const JsonView& array, Read read) {
  std::vector<decltype(read(array))> items;
  if (array.is_null()) return items;
  for (const JsonView& item : array.elements()) items.push_back(read(item));
  return items;
}

void append(std::string& list, const std::string& item) {
  list += (list.empty() ? "" : ", ") + item;
}

Fact read_fact(const JsonView& fact) {
  return {text_of(fact["label"]), list_of(fact["values"], text_of), count_of(fact["more"])};
}

Function read_function(const JsonView& in) {
  const std::string old_address = text_of(in["old_address"]);
  const std::string new_address = text_of(in["new_address"]);
  const auto sizes = list_of(in["instructions"], count_of);
  Function function{.name = text_of(in["name"]), .more_hunks = count_of(in["more"]["hunks"])};
  for (const std::string& part :
       {text_of(in["hint"]), std::string(in["in_changelog"].is_true() ? "named in the changelog" : ""),
        text_of(in["note"])}) {
    if (!part.empty()) function.hint += (function.hint.empty() ? "" : "; ") + part;
  }
  if (old_address.empty() || new_address.empty()) {
    function.sign = old_address.empty() ? '+' : '-';
    function.addresses = old_address + new_address;
    function.instructions = counted(sizes.at(0) + sizes.at(1), "instruction");
  } else {
    function.addresses = old_address + " → " + new_address;
    function.instructions =
        (sizes.at(0) == sizes.at(1) ? "" : counted(sizes[0], "") + " → ") + counted(sizes[1], "instruction");
  }
  for (const auto& [key, label] : {std::pair("calls_gained", "+ calls"),
                                   {"calls_lost", "− calls"},
                                   {"strings_gained", "+ strings"},
                                   {"strings_lost", "− strings"}}) {
    Fact list{label, list_of(in[key], text_of), count_of(in["more"][key])};
    if (!list.values.empty()) function.changes.push_back(std::move(list));
  }
  return function;
}

void mark_change(Line& removed, Line& added) {
  const std::string_view a = removed.text;
  const std::string_view b = added.text;
  const auto is_inside_word = [](char c) { return (c & 0x80) != 0 || std::isalnum(c) != 0; };
  std::size_t lead = std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
  while (lead > 0 && is_inside_word(a[lead - 1])) --lead;
  std::size_t tail =
      std::mismatch(a.rbegin(), a.rend() - lead, b.rbegin(), b.rend() - lead).first - a.rbegin();
  while (tail > 0 && is_inside_word(a[a.size() - tail])) --tail;
  if (4 * (lead + tail) < std::min(a.size(), b.size())) return;
  for (Line* line : {&removed, &added}) {
    line->change_begin = lead;
    line->change_end = line->text.size() - tail;
  }
}

Hunk read_hunk(const JsonView& in) {
  Hunk hunk{count_of(in["old_line"]), count_of(in["new_line"]), in["fragments"].is_true(),
            text_of(in["heading"])};
  for (const std::string& line : list_of(in["lines"], text_of))
    hunk.lines.push_back({line.at(0), line.substr(1)});
  std::vector<Line>& lines = hunk.lines;
  for (std::size_t at = 0; at < lines.size();) {
    const std::size_t first_removed = at;
    while (at < lines.size() && lines[at].sign == '-') ++at;
    const std::size_t first_added = at;
    for (; at < lines.size() && lines[at].sign == '+'; ++at) {
      const std::size_t twin = first_removed + (at - first_added);
      if (twin < first_added) mark_change(lines[twin], lines[at]);
    }
    if (at == first_removed) ++at;
  }
  return hunk;
}

Place read_place(const JsonView& in) {
  std::string reach = text_of(in["reach"]);
  if (reach == "installation") reach = "install";
  if (reach == "maybe_installation") reach = "install?";
  if (reach == "entry_point") reach = "entry";
  return {text_of(in["path"]), count_of(in["line"]), text_of(in["function"]), reach,
          text_of(in["text"]), text_of(in["level"])};
}

// Deep in a function, the margin alone would fill a column.
Hunk without_margin(Hunk hunk) {
  std::size_t margin = std::string::npos;
  for (const Line& line : hunk.lines) {
    if (line.sign != '\\') margin = std::min(margin, line.text.find_first_not_of(' '));
  }
  for (Line& line : hunk.lines) {
    if (line.sign == '\\') continue;
    line.text.erase(0, margin);
    for (std::size_t* offset : {&line.change_begin, &line.change_end}) *offset -= std::min(*offset, margin);
  }
  return hunk;
}

// Each takes the hunks that have its name for a heading. Both lists are in one order.
void share_out_hunks(Details& details) {
  auto function = details.functions.begin();
  std::erase_if(details.hunks, [&](const Hunk& hunk) {
    const auto owner = std::ranges::find(function, details.functions.end(), hunk.heading, &Function::name);
    if (owner == details.functions.end()) return false;
    function = owner;
    owner->hunks.push_back(without_margin(hunk));
    owner->hunks.back().heading.clear();
    return true;
  });
  for (Function& each : details.functions) {
    std::string shown;
    for (const Hunk& hunk : each.hunks) {
      for (const Line& line : hunk.lines) shown += line.sign == ' ' ? "" : line.text;
    }
    for (Fact& list : each.changes)
      std::erase_if(list.values, [&](std::string_view value) {
        if (value.ends_with(".<init>")) value.remove_suffix(7);
        if (list.label.ends_with("calls")) value.remove_prefix(value.rfind('.') + 1);
        return shown.find(value) != shown.npos;
      });
    std::erase_if(each.changes, [](const Fact& list) { return list.values.empty(); });
  }
}

Details read_details(const JsonView& quoted) {
  Details details{list_of(quoted["facts"], read_fact), list_of(quoted["functions"], read_function),
                  list_of(quoted["hunks"], read_hunk), list_of(quoted["places"], read_place)};
  share_out_hunks(details);
  return details;
}

Finding read_finding(const JsonView& in) {
  Finding finding{read_details(in["quoted"]), text_of(in["level"]),  text_of(in["path"]),
                  text_of(in["old_path"]),    text_of(in["reason"]), text_of(in["summary"])};
  for (const auto& [key, noun] : {std::pair("functions", "more function"),
                                  {"hunks", "more hunk"},
                                  {"facts", "more list"},
                                  {"places", "more place"}}) {
    if (const std::uint64_t count = count_of(in["omitted"][key]))
      append(finding.omitted, counted(count, noun));
  }
  finding.kind = text_of(in["kind"]);
  return finding;
}

Entry read_entry(const JsonView& in) {
  Entry entry{.path = text_of(in["path"]), .change = text_of(in["change"]), .size = count_of(in["size"])};
  for (const std::string& noise : list_of(in["noise"], text_of)) append(entry.noise, noise);
  return entry;
}

JsonView observed_in(const JsonView& root) {
  return root.find("installation").value_or(root["scenario"]);
}

std::string title_of(const JsonView& result) {
  const std::string package = text_of(result["package"]);
  const char* key = package.empty() ? "name" : "version";
  return (package.empty() ? "" : package + " ") + text_of(result["left"][key]) + " → " +
         text_of(result["right"][key]);
}

std::string file_totals_of(const JsonView& totals) {
  std::string text;
  for (const char* change : {"changed", "added", "removed", "moved", "unknown", "unchanged"}) {
    const std::uint64_t count = count_of(totals[change]);
    if (count > 0) append(text, counted(count, text.empty() ? "file" : "") + " " + change);
  }
  return text.empty() ? "No files" : text;
}

void read_totals(View& view, const JsonView& result) {
  const JsonView totals = result.at("totals");
  std::string levels;
  for (const char* level : {"critical", "high", "medium", "low"}) {
    const std::uint64_t count = count_of(totals["levels"][level]);
    view.levels.emplace_back(level, count);
    if (count > 0) append(levels, counted(count, "") + " " + level);
  }
  const std::uint64_t findings = count_of(totals["findings"]);
  if (!view.is_review) view.file_totals = file_totals_of(totals);
  view.folded_files = count_of(totals["folded"]);
  view.remaining_findings = findings - count_of(result["offset"]) - view.findings.size();
  if (findings > 0) {
    view.finding_totals = counted(findings, "finding") + ": " + levels;
  } else if (view.is_review) {
    view.finding_totals = view.kind.empty() ? "No findings" : "No finding of that kind";
  } else {
    view.finding_totals =
        view.folded_files > 0 ? "No findings: only rebuild noise differs" : "No file differs";
  }
  if (const std::uint64_t unread = count_of(totals["not_examined"])) {
    view.finding_totals += "; " + counted(unread, "file") + " not examined in full";
  }
}

void read_about(View& view, const JsonView& result) {
  const JsonView about = result.at("about");
  const std::string name = text_of(about["name"]);
  view.title =
      name.empty() ? text_of(result["name"]) : std::string(trim(name + " " + text_of(about["version"])));
  std::string notes = text_of(about["ecosystem"]);
  if (about["license"].is_string()) append(notes, text_of(about["license"]));
  if (!notes.empty()) view.title += " (" + notes + ")";
  view.description = text_of(about["description"]);
  view.about = read_details(about["quoted"]).facts;
  view.file_totals = counted(count_of(result["totals"]["files"]), "file") + ", " +
                     human_bytes(count_of(result["totals"]["bytes"]));
}

void read_files(View& view, const JsonView& files) {
  for (const auto& [key, mark] :
       {std::pair("added", 'A'), {"removed", 'D'}, {"changed", 'M'}, {"unknown", '?'}}) {
    for (const std::string& path : files.at(key).strings()) view.files.emplace_back(mark, printable(path));
  }
  std::sort(view.files.begin(), view.files.end(),
            [](const auto& a, const auto& b) { return a.second < b.second; });
}

// To repeat in a hint. The record holds only the start of a very long one.
std::string as_typed(const JsonView& parameters, const std::string& name, const char* placeholder) {
  if (parameters[name + "_sha256"].is_string()) return placeholder;
  return parameters[name].optional_string().value_or("");
}

}  // namespace

std::string Hunk::header() const {
  if (old_line == 0 && new_line == 0) return heading;
  if (has_fragments)
    return fmt::format("@@ within line {} @@{}{}", new_line, heading.empty() ? "" : " ", heading);
  const auto count = [&](char other) {
    return std::count_if(lines.begin(), lines.end(),
                         [&](const Line& line) { return line.sign != other && line.sign != '\\'; });
  };
  return fmt::format("@@ -{},{} +{},{} @@{}{}", old_line, count('+'), new_line, count('-'),
                     heading.empty() ? "" : " ", heading);
}

std::string Place::where() const {
  return path + (line > 0 ? ":" + std::to_string(line) : "") + (function.empty() ? "" : " " + function);
}

std::string joined(const Fact& fact) {
  std::string text;
  for (const std::string& value : fact.values) append(text, value);
  return fact.more > 0 ? text + " and " + counted(fact.more, "") + " more" : text;
}

View view_of(const Json& value) {
  const CanonicalJson json(value);
  const JsonView root = json;
  const JsonView evidence = root.at("evidence");
  const JsonView result = evidence.at("normalized_result");
  const JsonView report = root["report"];
  View view{.is_review = evidence["operation"].is("review_package"),
            .title = title_of(result),
            .findings = list_of(result["findings"], read_finding),
            .folded = list_of(result["folded"],
                              [](const JsonView& group) {
                                return Folded{read_details(group["quoted"]), text_of(group["description"]),
                                              count_of(group["files"])};
                              }),
            .next_cursor = text_of(result["next_cursor"]),
            .path = as_typed(evidence["parameters"], "path", "PATH"),
            .kind = evidence["parameters"]["kind"].optional_string().value_or(""),
            .function = as_typed(evidence["parameters"], "function", "NAME"),
            .limitations = list_of(evidence["limitations"], text_of),
            .evidence_id = text_of(evidence["evidence_id"]),
            .is_installation = root["installation"].is_object(),
            .observed_status = text_of(observed_in(root)["status"]),
            .observed = list_of(observed_in(root)["findings"], read_finding),
            .shows_all = root["all"].is_true(),
            .entries = list_of(report["entries"], read_entry),
            .every_finding = list_of(report["findings"], read_finding)};
  // Every record without a subject opens with a sentence that says so, which tells a reader nothing.
  view.limitations.erase(view.limitations.begin());
  read_totals(view, result);
  view.advisories = read_fact(result["advisories"]);
  view.advisories.label = "Advisories";
  if (view.is_review) read_about(view, result);
  const JsonView components = report.is_null() ? result["components"] : report["components"];
  view.lists_components = view.shows_all || view.kind == "components" || !report.is_null();
  view.components = view.is_review ? component_facts(components, view.lists_components)
                                   : component_change_facts(components);
  if (view.kind == "components")
    view.finding_totals = view.components.empty() ? "No components" : "Its components";
  if (view.shows_all && !view.is_review) read_files(view, root.at("files"));
  return view;
}

}  // namespace rea::cli::diff
