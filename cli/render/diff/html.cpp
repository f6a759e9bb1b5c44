#include <fmt/core.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "cli/render/diff/page_assets.h"
#include "cli/render/diff/renderers.h"
#include "cli/render/diff/treemap.h"
#include "cli/render/diff/view.h"
#include "ipc/shared/digest.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/session/diff/finding.h"
#include "workers/session/diff/paths.h"

// Every text passes through escaped(). As a second defence, the page's policy lets it load nothing
// and run only our own script.
namespace rea::cli {
namespace {

using namespace diff;

constexpr std::size_t most_summarised = 8;
constexpr std::size_t most_opened = 12;
constexpr std::size_t most_listed_values = 300;
constexpr std::size_t most_listed_functions = 1000;
constexpr Box treemap_frame{0, 0, 700, 420};

std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (c == '<' || c == '>' || c == '&' || c == '"' || c == '\'') {
      out += fmt::format("&#{};", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  return out;
}

std::string code(std::string_view text) {
  return "<code>" + escaped(text) + "</code>";
}

std::string badge(std::string_view level) {
  return fmt::format(R"(<span class="badge {0}">{0}</span>)", escaped(level));
}

std::string script_digest() {
  std::array<unsigned char, 45> base64{};
  EVP_EncodeBlock(base64.data(), sha256(page_script).bytes.data(), Digest::size);
  return reinterpret_cast<const char*>(base64.data());
}

std::string fact_html(Fact fact) {
  const std::size_t kept = std::min(fact.values.size(), most_listed_values);
  fact.more += fact.values.size() - kept;
  fact.values.resize(kept);
  for (std::string& value : fact.values) value = code(value);
  return fmt::format(R"(<div class="values"><b>{}</b> {}</div>)", escaped(fact.label), joined(fact));
}

// `number` is that of the line, or 0 for none, and moves on if lines are whole.
std::string cells(const Line* line, std::uint64_t& number, bool counts_lines) {
  if (line == nullptr) return R"(<td class="number"><td>)";
  const std::string_view text = line->text;
  const std::string label = counts_lines && number > 0 ? std::to_string(number++) : "";
  const char* tint = line->sign == '+' ? "gain" : line->sign == '-' ? "loss" : "";
  const std::string change = escaped(text.substr(line->change_begin, line->change_end - line->change_begin));
  return fmt::format(R"(<td class="number {0}">{1}<td class="{0}">{2}{3}{4})", tint, label,
                     escaped(text.substr(0, line->change_begin)),
                     change.empty() ? "" : "<mark>" + change + "</mark>",
                     escaped(text.substr(line->change_end)));
}

std::string hunk_html(const Hunk& hunk) {
  std::string out = R"(<table class="hunk">)";
  if (const std::string header = hunk.header(); !header.empty())
    out += "<caption>" + escaped(header) + "</caption>";
  std::uint64_t old_line = hunk.old_line;
  std::uint64_t new_line = hunk.new_line;
  const auto add_row = [&](const Line* left, const Line* right) {
    out += "<tr>" + cells(left, old_line, !hunk.has_fragments) + cells(right, new_line, !hunk.has_fragments);
  };
  for (auto line = hunk.lines.begin(); line != hunk.lines.end();) {
    const auto first_added =
        std::find_if(line, hunk.lines.end(), [](const Line& other) { return other.sign != '-'; });
    const auto end =
        std::find_if(first_added, hunk.lines.end(), [](const Line& other) { return other.sign != '+'; });
    for (auto left = line, right = first_added; left != first_added || right != end;) {
      add_row(left != first_added ? &*left++ : nullptr, right != end ? &*right++ : nullptr);
    }
    if (end != line) {
      line = end;
    } else if (line->sign == '\\') {
      out += R"(<tr><td class="number"><td class="soft" colspan="3">…)" + escaped(line++->text);
    } else {
      add_row(&*line, &*line);
      ++line;
    }
  }
  return out + "</table>";
}

std::string functions_html(const std::vector<Function>& functions) {
  constexpr std::size_t most_functions_opened = 12;
  if (functions.empty()) return {};
  std::string out = R"(<table class="functions"><tr><th>Function<th>Where and how long<th>Gained and lost)";
  for (const Function& function :
       std::span(functions).first(std::min(functions.size(), most_listed_functions))) {
    const char* tint = function.sign == '+' ? "gain" : function.sign == '-' ? "loss" : "";
    out +=
        fmt::format(R"(<tr><td class="{}">{}<div class="soft">{}</div><td>{}<div class="soft">{}</div><td>)",
                    tint, code(function.sign + (" " + function.name)), escaped(function.hint),
                    code(function.addresses), escaped(function.instructions));
    for (const Fact& list : function.changes) out += fact_html(list);
    if (function.hunks.empty()) continue;
    out += fmt::format(R"(<tr class="changes"><td colspan="3"><details{}><summary>{}</summary>)",
                       &function - functions.data() < std::ptrdiff_t{most_functions_opened} ? " open" : "",
                       counted(function.hunks.size(), "hunk"));
    for (const Hunk& hunk : function.hunks) out += hunk_html(hunk);
    out += "</details>";
  }
  if (functions.size() > most_listed_functions) {
    out += fmt::format(R"(<tr><td colspan="3">{})",
                       counted(functions.size() - most_listed_functions, "more function"));
  }
  return out + "</table>";
}

std::string places_html(const std::vector<Place>& places) {
  if (places.empty()) return {};
  std::string out = R"(<table class="places">)";
  for (const Place& place : std::span(places).first(std::min(places.size(), most_listed_functions))) {
    out += fmt::format(R"(<tr><td class="soft">{}<td>{}<td>{})", escaped(place.reach), code(place.where()),
                       code(place.text));
  }
  if (places.size() > most_listed_functions)
    out += R"(<tr><td colspan="3">)" + counted(places.size() - most_listed_functions, "more place");
  return out + "</table>";
}

// A review's finding is about many files, so its reason leads.
std::string reviewed_html(const Finding& finding, std::size_t index) {
  constexpr std::size_t most_places_opened = 40;
  const bool is_open = finding.level != "low" && finding.places.size() <= most_places_opened;
  std::string out = fmt::format(
      R"(<details class="finding {0}" id="finding-{1}"{2}><summary>{3} <b>{4}</b> <span class="soft">{5}</span></summary>)",
      escaped(finding.level), index, is_open ? " open" : "", badge(finding.level), escaped(finding.reason),
      escaped(finding.summary));
  for (const Fact& fact : finding.facts) out += fact_html(fact);
  out += places_html(finding.places);
  if (!finding.omitted.empty()) out += R"(<p class="soft">Not shown: )" + escaped(finding.omitted) + ".</p>";
  return out + "</details>\n";
}

std::string finding_html(const Finding& finding, const std::string& id, bool is_open) {
  std::string out = fmt::format(
      R"(<details class="finding {0}" id="{1}" data-level="{0}" data-path="{2}"{3}><summary>{4} <code>{2}</code> )"
      R"(<span class="soft">{5}</span></summary><p>{6}</p>)",
      escaped(finding.level), id, escaped(finding.path), is_open ? " open" : "", badge(finding.level),
      escaped(finding.summary), escaped(finding.reason));
  if (!finding.old_path.empty()) out += fact_html({"Was", {finding.old_path}});
  for (const Fact& fact : finding.facts) out += fact_html(fact);
  out += places_html(finding.places);
  out += functions_html(finding.functions);
  for (const Hunk& hunk : finding.hunks) out += hunk_html(hunk);
  if (!finding.omitted.empty())
    out +=
        R"(<p class="soft">Not shown: )" + escaped(finding.omitted) + ". Ask for this file with --path.</p>";
  return out + "</details>\n";
}

class HtmlPage {
 public:
  explicit HtmlPage(const View& view) : view_(view) {
    for (std::size_t index = 0; index < view.every_finding.size(); ++index) {
      first_finding_.try_emplace(view.every_finding[index].path, index);
    }
  }

  std::string write() && {
    out_ = fmt::format(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; base-uri 'none'; "
        "form-action 'none'; style-src 'unsafe-inline'; script-src 'sha256-{0}'\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<title>{1}</title>\n<style>{2}</style>\n<header><h1>{1}</h1><p>{3}. <b>{4}.</b></p>{5}</header>\n",
        script_digest(), escaped(view_.title), page_style, escaped(view_.file_totals),
        escaped(view_.finding_totals), view_.advisories.values.empty() ? "" : fact_html(view_.advisories));
    if (view_.is_review) {
      write_review();
    } else {
      write_comparison();
    }
    if (!view_.components.empty()) {
      out_ += R"(<section id="components"><h2>Components</h2>)";
      for (const Fact& fact : view_.components) out_ += fact_html(fact);
      out_ += "</section>\n";
    }
    out_ += "<footer>";
    for (const std::string& limitation : view_.limitations) out_ += "<p>" + escaped(limitation) + "</p>";
    out_ += fmt::format("<p>Evidence {}</p></footer>\n<script>{}</script>\n</html>\n",
                        code(view_.evidence_id), page_script);
    return std::move(out_);
  }

 private:
  void write_comparison() {
    out_ += R"(<div class="columns">)";
    write_summary();
    write_treemap();
    out_ += "</div>\n";
    write_observed();
    out_ += R"(<div class="columns files">)";
    write_tree();
    write_findings();
    out_ += "</div>\n";
  }

  void write_review() {
    out_ += R"(<section id="about">)";
    if (!view_.description.empty()) out_ += "<p>" + escaped(view_.description) + "</p>";
    for (const Fact& fact : view_.about) out_ += fact_html(fact);
    out_ += "</section>\n";
    write_observed();
    out_ += R"(<main id="findings"><h2>Findings</h2>)";
    for (std::size_t index = 0; index < view_.every_finding.size(); ++index)
      out_ += reviewed_html(view_.every_finding[index], index);
    out_ += "</main>\n";
  }

  // A finding that stands for a folder leads to the first file in it.
  [[nodiscard]] std::string link_to(const std::string& path) const {
    auto found = first_finding_.find(path);
    if (found == first_finding_.end()) found = first_finding_.lower_bound(path + "/");
    const bool exists = found != first_finding_.end() && explain::lies_under(found->first, path);
    return exists ? fmt::format("#finding-{}", found->second) : "#findings";
  }

  [[nodiscard]] std::string level_of(const Entry& entry) const {
    const auto found = first_finding_.find(entry.path);
    return found == first_finding_.end() ? "noise" : view_.every_finding[found->second].level;
  }

  // The opening tag of a link to an entry.
  [[nodiscard]] std::string anchor(const Entry& entry, std::string_view more_attributes = {}) const {
    const std::string noise = entry.noise.empty() ? "" : "; noise: " + entry.noise;
    return fmt::format(
        R"html(<a class="{0}" data-level="{0}" data-path="{1}" href="{2}" title="{1} ({3}, {4}{5})"{6}>)html",
        escaped(level_of(entry)), escaped(entry.path), entry.noise.empty() ? link_to(entry.path) : "#folded",
        escaped(entry.change), human_bytes(entry.size), escaped(noise), more_attributes);
  }

  void write_summary() {
    out_ += R"(<section><h2>Read first</h2><ol id="summary">)";
    for (const Finding& finding :
         std::span(view_.findings).first(std::min(view_.findings.size(), most_summarised))) {
      out_ += fmt::format(R"(<li>{}<div><a href="{}">{}</a> <span class="soft">{}</span><br>{}</div>)",
                          badge(finding.level), link_to(finding.path), code(finding.path),
                          escaped(finding.summary), escaped(finding.reason));
    }
    Fact groups;
    for (const Folded& group : view_.folded)
      groups.values.push_back(fmt::format("{} ({})", group.description, counted(group.files, "file")));
    if (!groups.values.empty())
      out_ +=
          fmt::format(R"(<li id="folded">{}<div>Folded: {}.</div>)", badge("noise"), escaped(joined(groups)));
    out_ += "</ol></section>\n";
  }

  void write_treemap() {
    std::vector<const Entry*> entries;
    for (const Entry& entry : view_.entries) entries.push_back(&entry);
    out_ += R"(<section><h2>Where it changed</h2><div id="treemap">)";
    write_tiles(entries, 0, treemap_frame);
    out_ += R"(</div><p class="soft">A tile for each file that differs, by folder, size and level; )"
            "noise is drawn small.</p></section>\n";
  }

  // The square root keeps a one-line script visible beside a bundle of megabytes.
  static double weight_of(const Entry& entry) {
    return std::sqrt(static_cast<double>(entry.size) + 2000) / (entry.noise.empty() ? 1 : 5);
  }

  // By the component of their paths that starts at `depth`; a folder's name ends in a slash.
  using Branches = std::map<std::string_view, std::vector<const Entry*>>;
  static Branches branches_of(const std::vector<const Entry*>& entries, std::size_t depth) {
    Branches branches;
    for (const Entry* entry : entries) {
      const std::string_view rest = std::string_view(entry->path).substr(depth);
      branches[rest.substr(0, std::min(rest.find('/'), rest.size()) + 1)].push_back(entry);
    }
    return branches;
  }

  void write_tiles(const std::vector<const Entry*>& entries, std::size_t depth, const Box& frame) {
    const Branches branches = branches_of(entries, depth);
    std::multimap<double, const Branches::value_type*, std::greater<>> by_weight;
    for (const auto& branch : branches) {
      double weight = 0;
      for (const Entry* entry : branch.second) weight += weight_of(*entry);
      by_weight.emplace(weight, &branch);
    }
    std::vector<double> weights;
    for (const auto& [weight, branch] : by_weight) weights.push_back(weight);
    auto next = by_weight.begin();
    for (const Box& box : squarify(weights, frame)) {
      const auto& [name, members] = *next++->second;
      if (name.ends_with('/')) {
        write_tiles(members, depth + name.size(), box);
        continue;
      }
      const std::string place =
          fmt::format(R"( style="left:{:.2f}%;top:{:.2f}%;width:{:.2f}%;height:{:.2f}%")",
                      100 * box.x / treemap_frame.width, 100 * box.y / treemap_frame.height,
                      100 * box.width / treemap_frame.width, 100 * box.height / treemap_frame.height);
      out_ +=
          anchor(*members.front(), place) + (box.width > 36 && box.height > 18 ? escaped(name) : "") + "</a>";
    }
  }

  void write_tree() {
    out_ +=
        R"(<nav><h2>Files</h2><input id="filter" type="search" placeholder="Filter by path" aria-label="Filter by path">)";
    for (const char* level : {"critical", "high", "medium", "low", "noise"}) {
      out_ += fmt::format(R"(<label><input type="checkbox" value="{0}" checked>{0}</label> )", level);
    }
    std::vector<const Entry*> entries;
    for (const Entry& entry : view_.entries) entries.push_back(&entry);
    out_ += R"(<div id="tree">)";
    write_branches(entries, 0);
    out_ += R"(</div><p id="no-match" class="soft" hidden>No file matches.</p></nav>)";
  }

  void write_branches(const std::vector<const Entry*>& entries, std::size_t depth) {
    for (const auto& [name, members] : branches_of(entries, depth)) {
      if (!name.ends_with('/')) {
        const Entry& entry = *members.front();
        const std::string& note = entry.noise.empty() ? entry.change : entry.noise;
        out_ += fmt::format("{}{} <small>{}</small></a>\n", anchor(entry), code(name), escaped(note));
        continue;
      }
      const bool is_open = members.size() == view_.entries.size() || view_.entries.size() <= 40;
      out_ += fmt::format("<details{}><summary>{} <small>{}</small></summary>", is_open ? " open" : "",
                          code(name), members.size());
      write_branches(members, depth + name.size());
      out_ += "</details>";
    }
  }

  void write_observed() {
    if (view_.observed_status.empty()) return;
    out_ += fmt::format(R"(<section id="scenario"><h2>{}</h2><p>Result: {}</p>)",
                        view_.is_installation ? "Installation" : "Scenario", escaped(view_.observed_status));
    for (std::size_t index = 0; index < view_.observed.size(); ++index) {
      out_ += finding_html(view_.observed[index], fmt::format("observed-{}", index), true);
    }
    out_ += "</section>\n";
  }

  void write_findings() {
    out_ += R"(<main id="findings"><h2>File by file</h2>)";
    bool has_opened = false;
    for (std::size_t index = 0; index < view_.every_finding.size(); ++index) {
      const Finding& finding = view_.every_finding[index];
      const bool is_long = finding.hunks.size() + finding.functions.size() > 30;
      // A changelog can be hundreds of lines, and would come before the fix that it speaks of.
      const bool is_open = finding.kind != "advisory" && (!has_opened || (index < most_opened && !is_long));
      has_opened |= is_open;
      out_ += finding_html(finding, fmt::format("finding-{}", index), is_open);
    }
    out_ += "</main>";
  }

  const View& view_;
  std::map<std::string, std::size_t> first_finding_;  // by path
  std::string out_;
};

}  // namespace

std::string render_diff_html(const Json& value, const Style& /*style*/) {
  return HtmlPage(view_of(value)).write();
}

}  // namespace rea::cli
