#include "workers/session/diff/repeats.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include <set>
#include <tuple>
#include <unordered_map>

#include "ipc/shared/paths.h"
#include "ipc/shared/words.h"
#include "workers/session/diff/code_words.h"

namespace rea::explain {
namespace {

// A run of changed lines.
struct ChangedRun {
  std::string removed;
  std::string added;
};

std::vector<ChangedRun> changed_runs(const content::Hunk& hunk) {
  std::vector<ChangedRun> runs;
  bool is_open = false;
  for (const std::string& line : hunk.lines) {
    if (line[0] != ' ' && !is_open) runs.emplace_back();
    is_open = line[0] != ' ';
    if (is_open) (line[0] == '-' ? runs.back().removed : runs.back().added).append(line, 1) += '\n';
  }
  return runs;
}

// Without what bundlers and compilers to JavaScript choose: layout, quotes, `var`, and the 1 of `name$1`.
std::string without_build_style(std::string_view code) {
  std::string plain;
  while (!code.empty()) {
    const std::size_t skipped = code[0] == '$' && code.size() > 1 && std::isdigit(code[1]) != 0 ? 1 : 0;
    const std::size_t length =
        std::find_if_not(code.begin() + skipped, code.end(), is_word_character) - code.begin();
    const std::string_view token = code.substr(0, std::max<std::size_t>(length, 1));
    code.remove_prefix(token.size());
    if (skipped > 0 && token.size() <= 3) continue;
    if (!trim(token).empty() && !is_one_of(token, {";", "var", "let", "const"}))
      plain += token == "'" ? "\"" : token;
  }
  return plain;
}

// What differs, with a few characters around it. It outlasts a minifier if it lies in a literal.
std::string core_of(std::string_view removed, std::string_view added) {
  constexpr std::size_t margin = 4;
  const std::size_t head = std::ranges::mismatch(removed, added).in1 - removed.begin();
  const std::size_t tail =
      std::mismatch(removed.rbegin(), removed.rend() - head, added.rbegin(), added.rend() - head).first -
      removed.rbegin();
  const auto core = [&](std::string_view side) {
    side.remove_suffix(tail - std::min(tail, margin));
    return side.substr(head - std::min(head, margin));
  };
  return fmt::format("{}\n{}", core(removed), core(added));
}

// The words of `text` that `other` lacks, but for those that a minifier makes up or swaps.
std::set<std::string_view> lasting_words(std::string_view text, std::string_view other) {
  std::set<std::string_view> words;
  for (const std::string_view word : words_in(text)) {
    if (word.size() > 2 && !is_one_of(word, {"const", "else", "for", "function", "let", "null", "return",
                                             "this", "typeof", "var", "void"}))
      words.insert(word);
  }
  for (const std::string_view word : words_in(other)) words.erase(word);
  return words;
}

// sub_1a40 and data_8010 have other addresses in another program.
std::string without_addresses(std::string_view code) {
  std::string plain;
  const char* copied = code.data();
  for (const std::string_view word : words_in(code)) {
    const std::string_view digits = word.substr(word.rfind('_') + 1);
    if (digits.size() < 3 || digits.size() == word.size() ||
        digits.find_first_not_of("0123456789abcdef") != word.npos)
      continue;
    plain.append(copied, digits.data());
    copied = digits.data() + digits.size();
  }
  return plain.append(copied, code.data() + code.size());
}

std::string outline_of(const FunctionChange& function) {
  std::string outline =
      fmt::format("{} {} {}", function.name.view(), function.old_instructions, function.new_instructions);
  for (const auto* list :
       {&function.calls.gained, &function.calls.lost, &function.strings.gained, &function.strings.lost}) {
    outline += '\n';
    for (const analysis::SharedText& text : *list) outline.append(text.view().substr(0, 80)) += ',';
  }
  return without_addresses(outline);
}

std::ptrdiff_t code_hunks(const Finding& finding) {
  return std::ssize(finding.hunks) -
         std::ranges::count(finding.hunks, content::Interest::comments, &content::Hunk::interest);
}

// The earlier finding that has an edit too.
struct Original {
  Finding* finding = nullptr;
  bool is_apparent = false;  // the edits agree only in what a minifier leaves, or in outline
};

class RepeatFinder {
 public:
  void add(Finding& finding) {
    const bool may_be_built = !finding.functions.empty() || finding.origin != Origin::written ||
                              is_second_script_of_its_name(finding.path);
    const int best_before = finding.best_edit_weight();
    bool has_its_own = finding.more_hunks + finding.more_functions > 0 || has_own_facts(finding);
    Original original;
    int original_weight = -1;
    const auto judge = [&](content::Appraisal& appraisal, const std::optional<Original>& repeated) {
      has_its_own |= !repeated;
      if (!repeated) return;
      original.is_apparent |= repeated->is_apparent;
      if (appraisal.weight > original_weight) original.finding = repeated->finding;
      original_weight = std::max<int>(original_weight, appraisal.weight);
      appraisal.weight = may_be_built ? 0 : appraisal.weight / 2;
    };
    for (content::Hunk& hunk : finding.hunks) {
      if (hunk.interest != content::Interest::comments)
        judge(hunk.appraisal, original_of(hunk, may_be_built));
    }
    for (FunctionChange& function : finding.functions) {
      if (!function.seems_rebuilt()) judge(function.appraisal, original_of(function));
    }
    // Sources that share only some edit of style are no more one change than any others.
    if (!has_its_own && original.finding != nullptr &&
        (may_be_built || code_hunks(finding) == code_hunks(*original.finding)))
      return follow(finding, original);
    finding.weight += finding.best_edit_weight() - best_before;
    // What is left is most often the minifier's doing.
    if (original.finding != nullptr && finding.origin == Origin::minified) finding.weight /= 2;
    finding.put_weightiest_functions_first();
    learn(finding);
  }

 private:
  using Index = std::unordered_map<std::string, Finding*>;

  static Finding* look_up(const Index& index, const std::string& key) {
    const auto found = index.find(key);
    return found == index.end() ? nullptr : found->second;
  }

  static std::string key_of(const ChangedRun& run) {
    return without_build_style(run.removed) + '\n' + without_build_style(run.added);
  }

  static std::string core_key_of(const ChangedRun& run) {
    return core_of(without_build_style(run.removed), without_build_style(run.added));
  }

  static std::string key_of(const FunctionChange& function) {
    std::string key(function.name.view());
    for (const content::Hunk& hunk : function.hunks) {
      for (const ChangedRun& run : changed_runs(hunk)) key += "\n-" + run.removed + "+" + run.added;
    }
    return without_addresses(key);
  }

  // As with lib/parse.js and es/parse.js.
  bool is_second_script_of_its_name(std::string_view path) {
    const std::string_view name = file_name(path);
    const std::string_view stem = name.substr(0, name.rfind('.'));
    return is_one_of(name.substr(stem.size()), {".js", ".cjs", ".mjs", ".ts"}) && stem != "index" &&
           !script_names_.insert(stem).second;
  }

  bool has_own_facts(const Finding& finding) {
    bool has_any = false;
    for (const Fact& fact : finding.facts) {
      // Each build of a script is minified to names of its own.
      if (finding.origin == Origin::minified && fact.label.starts_with("Renamed")) continue;
      for (const std::string& value : fact.values) has_any |= facts_.insert(fact.label + '\n' + value).second;
    }
    return has_any;
  }

  [[nodiscard]] std::optional<Original> original_of(const FunctionChange& function) const {
    const bool has_code = !function.hunks.empty();
    Finding* finding = look_up(edits_, has_code ? key_of(function) : outline_of(function));
    return finding != nullptr ? std::optional(Original{finding, !has_code}) : std::nullopt;
  }

  [[nodiscard]] std::optional<Original> original_of(const content::Hunk& hunk, bool may_be_built) const {
    Original original;
    for (const ChangedRun& run : changed_runs(hunk)) {
      Finding* finding = look_up(edits_, key_of(run));
      original.is_apparent |= finding == nullptr;
      if (finding == nullptr && may_be_built) finding = apparent_original_of(run);
      if (finding == nullptr) return std::nullopt;
      if (original.finding == nullptr) original.finding = finding;
    }
    return hunk.omitted_lines == 0 && original.finding != nullptr ? std::optional(original) : std::nullopt;
  }

  // The edit must bring in no word that the others did not.
  [[nodiscard]] Finding* apparent_original_of(const ChangedRun& run) const {
    if (Finding* finding = look_up(cores_, core_key_of(run))) return finding;
    std::set<std::string_view> words = lasting_words(run.added, run.removed);
    const Index& known = words.empty() ? removed_words_ : added_words_;
    if (words.empty()) words = lasting_words(run.removed, run.added);
    std::string_view longest;
    for (const std::string_view word : words) {
      if (!known.contains(std::string(word))) return nullptr;
      if (word.size() > longest.size()) longest = word;
    }
    return look_up(known, std::string(longest));
  }

  void learn(Finding& finding) {
    for (const content::Hunk& hunk : finding.hunks) {
      if (hunk.interest == content::Interest::comments) continue;
      for (const ChangedRun& run : changed_runs(hunk)) {
        edits_.emplace(key_of(run), &finding);
        cores_.emplace(core_key_of(run), &finding);
        for (const std::string_view word : lasting_words(run.added, {})) added_words_.emplace(word, &finding);
        for (const std::string_view word : lasting_words(run.removed, {}))
          removed_words_.emplace(word, &finding);
      }
    }
    for (const FunctionChange& function : finding.functions) {
      if (function.seems_rebuilt()) continue;
      edits_.emplace(outline_of(function), &finding);
      if (!function.hunks.empty()) edits_.emplace(key_of(function), &finding);
    }
  }

  void follow(Finding& finding, const Original& original) {
    Finding& leader = *original.finding;
    if (leader.likeness.empty()) leader.likeness = "as in " + leader.path;
    finding.kind = leader.kind;
    finding.likeness = leader.likeness;
    finding.only_seems_alike = original.is_apparent;
    finding.weight = leader.weight - 1 - static_cast<int>(finding.origin);
  }

  Index edits_;
  Index cores_;
  Index added_words_;
  Index removed_words_;
  std::set<std::string> facts_;
  std::set<std::string_view> script_names_;
};

}  // namespace

void find_repeats(std::span<Finding> findings) {
  std::vector<Finding*> edits;
  for (Finding& finding : findings) {
    if (finding.kind == Kind::code || finding.kind == Kind::sensitive_code ||
        finding.kind == Kind::native_code)
      edits.push_back(&finding);
  }
  std::ranges::stable_sort(edits, {}, [](const Finding* finding) {
    const bool is_in_sources =
        finding->path.starts_with("src/") || finding->path.find("/src/") != std::string::npos;
    return std::tuple(finding->origin, !is_in_sources, -finding->weight);
  });
  RepeatFinder finder;
  for (Finding* finding : edits) finder.add(*finding);
}

}  // namespace rea::explain
