#include "workers/session/diff/changelog.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/session/diff/code_words.h"

namespace rea::explain {
namespace {

// On the scale of content::Appraisal.
constexpr int named_in_advisory = 90;
constexpr int named_in_fix = 60;
constexpr int named_in_other_entry = 30;
constexpr int shares_a_topic = 30;

constexpr std::size_t most_advisories = 1000;

struct ChangelogEntry {
  std::string text;  // on one line
  bool is_bullet = false;
  bool is_about_security = false;
};

bool speaks_of_security(std::string_view text) {
  const std::string lower = ascii_lower(text);
  return std::ranges::any_of(std::initializer_list<std::string_view>{"cve-",          "ghsa-",
                                                                     "can-2",         "dsa-",
                                                                     "security",      "vulnerab",
                                                                     "attack",        "malicious",
                                                                     "overflow",      "out-of-bounds",
                                                                     "out of bounds", "use-after-free",
                                                                     "double free",   "denial of service",
                                                                     "redos",         "injection",
                                                                     "traversal",     "pollution",
                                                                     "bypass",        "xss",
                                                                     "ssrf",          "smuggling"},
                             [&](std::string_view sign) { return lower.find(sign) != lower.npos; });
}

std::string without_link_targets(std::string_view line) {
  std::string text;
  for (std::size_t at = line.find("](http"); at != line.npos; at = line.find("](http")) {
    text += line.substr(0, at + 1);
    line.remove_prefix(std::min(line.find(')', at), line.size() - 1) + 1);
  }
  return text.append(line);
}

// An entry is a paragraph, or a bullet with what is indented beneath it.
std::vector<ChangelogEntry> entries_in(const content::Report& report) {
  std::vector<ChangelogEntry> entries;
  for (const content::Hunk& hunk : report.hunks) {
    std::optional<std::size_t> open_indent;
    bool is_in_security_section = false;
    for (const std::string& line : hunk.lines) {
      const std::string_view text = trim(std::string_view(line).substr(1));
      const bool is_heading = text.starts_with('#');
      if (is_heading) is_in_security_section = speaks_of_security(text);
      // Debian's first and last line name the suite and the uploader.
      if (line[0] != '+' || text.empty() || is_heading || text.starts_with("-- ") ||
          text.find("; urgency=") != text.npos) {
        open_indent.reset();
        continue;
      }
      const std::size_t indent = text.data() - line.data();
      const bool is_bullet = text.starts_with("* ") || text.starts_with("- ") || text.starts_with("+ ");
      if (!open_indent || (is_bullet && indent <= *open_indent)) {
        entries.push_back({without_link_targets(text), is_bullet, is_in_security_section});
        open_indent = indent;
      } else {
        entries.back().text += " " + without_link_targets(text);
      }
    }
  }
  for (ChangelogEntry& entry : entries) {
    // "Non-maintainer upload by the Security Team."
    const bool is_credit = entry.text.size() < 60 && entry.text.find("upload") != entry.text.npos &&
                           entry.text.find("eam") != entry.text.npos;
    entry.is_about_security = !is_credit && (entry.is_about_security || speaks_of_security(entry.text));
  }
  return entries;
}

bool is_capital(char c) {
  return c >= 'A' && c <= 'Z';
}

// Prose has a word in snake_case or camelCase, or with such punctuation, only when it names code.
bool names_code(std::string_view word, std::string_view text) {
  if (word.size() < 4 || std::isdigit(word[0]) != 0) return false;
  const std::string_view before = text.substr(0, word.data() - text.data());
  const std::string_view after = text.substr(before.size() + word.size());
  const bool has_lower = std::ranges::any_of(word, [](char c) { return c >= 'a' && c <= 'z'; });
  const bool is_member = after.size() > 1 && after[0] == '.' && std::isalpha(after[1]) != 0;
  return word.find('_') != word.npos ||
         (has_lower && std::any_of(word.begin() + 1, word.end(), is_capital)) || after.starts_with('(') ||
         after.starts_with('`') || is_member || before.ends_with('`') || before.ends_with("::") ||
         before.ends_with('#') || before.ends_with('$') || before.ends_with("--");
}

// "parseHTTPHeader" and "parse_http_header" both give parse, http and header.
std::vector<std::string> parts_of_name(std::string_view name) {
  std::vector<std::string> parts(1);
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool starts_part =
        at > 0 && is_capital(name[at]) &&
        (!is_capital(name[at - 1]) || (at + 1 < name.size() && std::islower(name[at + 1]) != 0));
    if (name[at] == '_' || starts_part) parts.emplace_back();
    if (name[at] != '_') parts.back() += static_cast<char>(std::tolower(name[at]));
  }
  return parts;
}

// So that "decompression" meets `decompressBody`.
std::string stem_of(std::string word) {
  constexpr std::size_t longest = 7;
  if (word.size() > 4 && word.ends_with('s')) word.pop_back();
  return word.substr(0, longest);
}

// Stems that any advisory could have, and any name.
bool is_commonplace(std::string_view word) {
  return word.size() < 4 ||
         is_one_of(word, {"after", "before",  "check",   "class",   "code",  "data", "default", "error",
                          "file",  "from",    "functio", "handle",  "index", "into", "main",    "name",
                          "only",  "patch",   "read",    "securit", "that",  "this", "type",    "upload",
                          "value", "version", "when",    "with",    "write"});
}

// A file, function or hunk, and the words of the changelog that fit it.
struct Mention {
  std::vector<const std::pair<const std::string, int>*> names;
  std::vector<const std::pair<const std::string, int>*> topics;
};

class MentionFinder {
 public:
  using Weights = std::unordered_map<std::string, int>;

  MentionFinder(const Weights& names, const Weights& topics, std::string_view package_name)
      : names_(names), topics_(topics), package_name_(ascii_lower(package_name)) {}

  void add_names(Mention& mention, std::string_view text) {
    for (const std::string_view word : words_in(text)) add(mention.names, names_, std::string(word));
  }

  void add_topics(Mention& mention, std::string_view name) {
    for (const std::string_view word : words_in(name)) {
      for (std::string& part : parts_of_name(word)) add(mention.topics, topics_, stem_of(std::move(part)));
    }
  }

  // Once all mentions have been found. A word that fits many places points at none.
  [[nodiscard]] int weight_of(const Mention& mention) const {
    const auto diluted = [&](const auto* word) { return word->second * 4 / std::max(fits_.at(word), 4); };
    int by_name = 0;
    int by_topic = 0;
    for (const auto* name : mention.names) by_name = std::max(by_name, diluted(name));
    for (const auto* topic : mention.topics) by_topic += diluted(topic);
    return std::max(by_name, std::min(by_topic, 2 * shares_a_topic));
  }

 private:
  void add(std::vector<const Weights::value_type*>& found, const Weights& known, const std::string& word) {
    constexpr std::size_t enough = 8;
    const auto entry = known.find(word);
    if (entry == known.end() || found.size() == enough || std::ranges::count(found, &*entry) > 0) return;
    // Every changelog speaks of its own package.
    if (package_name_.find(ascii_lower(word)) != std::string::npos) return;
    found.push_back(&*entry);
    ++fits_[&*entry];
  }

  const Weights& names_;
  const Weights& topics_;
  std::string package_name_;
  std::unordered_map<const Weights::value_type*, int> fits_;
};

struct Mentions {
  Mention file;
  std::vector<Mention> functions;
  std::vector<Mention> function_lines;
  std::vector<Mention> hunks;
};

void add_changed_lines(MentionFinder& finder, Mention& mention, const content::Hunk& hunk) {
  for (const std::string& line : hunk.lines) {
    if (line[0] != ' ') finder.add_names(mention, line);
  }
}

// Without its parameters and its package's path. Go has a receiver in brackets after a dot.
std::string_view bare_name(std::string_view name) {
  for (std::size_t at = name.find('('); at != name.npos; at = name.find('(', at + 1)) {
    if (at > 0 && name[at - 1] != '.') return file_name(name.substr(0, at));
  }
  return file_name(name);
}

Mentions mentions_in(const Finding& finding, MentionFinder& finder) {
  Mentions mentions;
  const std::string_view name = file_name(finding.path);
  const std::string_view stem = name.substr(0, name.find_first_of(".$"));
  finder.add_names(mentions.file, stem);
  finder.add_topics(mentions.file, stem);
  if (finding.functions.empty()) finder.add_topics(mentions.file, file_name(folder_of(finding.path)));
  for (const FunctionChange& function : finding.functions) {
    Mention& by_name = mentions.functions.emplace_back();
    Mention& by_lines = mentions.function_lines.emplace_back();
    if (function.seems_rebuilt()) continue;
    const std::string_view own_name = bare_name(function.likely_name());
    // A method's class has been counted as its file.
    for (const std::string_view word : words_in(own_name)) {
      if (word != stem) finder.add_names(by_name, word);
    }
    if (own_name.find(' ') == own_name.npos)
      finder.add_topics(by_name, own_name.substr(own_name.rfind('.') + 1));
    for (const content::Hunk& hunk : function.hunks) add_changed_lines(finder, by_lines, hunk);
  }
  for (const content::Hunk& hunk : finding.hunks) {
    Mention& mention = mentions.hunks.emplace_back();
    if (hunk.appraisal.weight == 0) continue;
    const std::string_view definition = std::string_view(hunk.heading).substr(0, hunk.heading.find('('));
    finder.add_names(mention, definition);
    finder.add_topics(mention, definition);
    add_changed_lines(finder, mention, hunk);
  }
  return mentions;
}

void raise_finding(Finding& finding, const Mentions& mentions, const MentionFinder& finder) {
  const auto is_named = [&](const Mention& mention) {
    return finder.weight_of({.names = mention.names}) >= named_in_other_entry;
  };
  const int best_before = finding.best_edit_weight();
  finding.is_in_changelog = finding.best_edit_weight() > 0 && is_named(mentions.file);
  for (std::size_t index = 0; index < finding.functions.size(); ++index) {
    FunctionChange& function = finding.functions[index];
    function.is_in_changelog = !mentions.functions[index].names.empty();
    function.appraisal.weight += std::max(finder.weight_of(mentions.functions[index]),
                                          finder.weight_of(mentions.function_lines[index]) / 2);
  }
  for (std::size_t index = 0; index < finding.hunks.size(); ++index)
    finding.hunks[index].appraisal.weight += finder.weight_of(mentions.hunks[index]) * 2 / 3;
  if (best_before > 0) finding.weight += finder.weight_of(mentions.file);
  finding.weight += finding.best_edit_weight() - best_before;
  finding.put_weightiest_functions_first();
}

}  // namespace

std::optional<content::Hunk> gist_of_changelog(const content::Report& report) {
  const std::vector<ChangelogEntry> entries = entries_in(report);
  if (entries.empty()) return std::nullopt;
  const auto best = std::ranges::max_element(entries, {}, [](const ChangelogEntry& entry) {
    return std::pair(entry.is_about_security, entry.is_bullet);
  });
  return content::Hunk{.lines = {"+" + std::string(utf8_prefix(best->text, content::max_line_bytes - 1))}};
}

void Changelog::read(const content::Report& report) {
  for (const content::Observation& observation : report.observations) {
    if (observation.topic != content::Topic::advisory) continue;
    for (const std::string& advisory : observation.values) {
      if (advisories.size() < most_advisories && std::ranges::count(advisories, advisory) == 0)
        advisories.push_back(advisory);
    }
  }
  for (const ChangelogEntry& entry : entries_in(report)) {
    const bool is_fix = ascii_lower(entry.text).find("fix") != std::string::npos;
    const int importance = entry.is_about_security ? named_in_advisory
                           : is_fix                ? named_in_fix
                                                   : named_in_other_entry;
    for (const std::string_view word : words_in(entry.text)) {
      std::string lower = stem_of(ascii_lower(word));
      if (names_code(word, entry.text) && !is_commonplace(ascii_lower(word))) {
        int& weight = names_[std::string(word)];
        weight = std::max(weight, importance);
      }
      if (entry.is_about_security && !is_commonplace(lower))
        topics_.emplace(std::move(lower), shares_a_topic);
    }
  }
}

void Changelog::raise_what_it_names(std::span<Finding> findings, std::string_view package_name) const {
  if (names_.empty() && topics_.empty()) return;
  MentionFinder finder(names_, topics_, package_name);
  std::vector<std::pair<Finding*, Mentions>> found;
  for (Finding& finding : findings) {
    if (is_edit(finding.kind) || !finding.functions.empty())
      found.emplace_back(&finding, mentions_in(finding, finder));
  }
  for (const auto& [finding, mentions] : found) raise_finding(*finding, mentions, finder);
}

}  // namespace rea::explain
