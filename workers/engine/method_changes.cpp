#include "workers/engine/method_changes.h"

#include <algorithm>
#include <span>

#include "workers/edits/code_diff.h"
#include "workers/edits/tokens.h"

namespace rea::engine {
namespace {

// Such as lambda$run$3, which the next build may number otherwise.
bool is_numbered(std::string_view word) {
  const std::size_t last = word.find_last_not_of("0123456789");
  return last != word.npos && last + 1 < word.size() && word[last] == '$';
}

std::optional<edits::Code> pseudocode_of(const Program* program, std::optional<Address> address) {
  edits::Code code;
  if (!address) return code;
  std::optional<analysis::Pseudocode> pseudocode = program->pseudocode(*address);
  if (!pseudocode || pseudocode->failure) return std::nullopt;
  for (const std::string& local : pseudocode->locals)
    code.made_up_names.insert(local.substr(local.rfind(' ') + 1));
  for (analysis::PseudocodeLine& line : pseudocode->lines) {
    for (const edits::Token& token : edits::tokens_of(line.text)) {
      if (token.kind == edits::Token::Kind::word && is_numbered(token.text))
        code.made_up_names.emplace(token.text);
    }
    code.lines.push_back({std::move(line.text)});
  }
  return code;
}

// A name that a person chose says that two statements are alike. With it left out, much would be aligned
// wrongly.
void keep_shared_names(edits::Code& before, edits::Code& after) {
  const auto is_chosen = [](const std::string& name) { return name.back() < '0' || name.back() > '9'; };
  for (auto name = before.made_up_names.begin(); name != before.made_up_names.end();) {
    const bool is_kept = !name->empty() && is_chosen(*name) && after.made_up_names.erase(*name) > 0;
    name = is_kept ? before.made_up_names.erase(name) : std::next(name);
  }
}

edits::Code listing_of(const Program* program, std::optional<Address> address) {
  return edits::code_of_listing(address ? program->listing(*address) : "");
}

edits::Code list_of(const std::vector<std::string>& targets) {
  edits::Code code;
  for (const std::string& target : targets) code.lines.push_back({"refers to " + target});
  return code;
}

// Modifiers and annotations, which pseudocode may not show, come before the size of the frame and the code.
bool has_same_head(const edits::Code& before, const edits::Code& after) {
  const auto head_of = [](const edits::Code& code) {
    return std::span(code.lines.begin(), std::ranges::find_if(code.lines, [](const edits::CodeLine& line) {
                       return line.text.find_first_of(" 0123456789") == 0;
                     }));
  };
  return std::ranges::equal(head_of(before), head_of(after), {}, &edits::CodeLine::text,
                            &edits::CodeLine::text);
}

// javac has had several ways to list the values of an enum, and to reach a private member of a nested class.
bool is_of_compiler(std::string_view name) {
  name.remove_prefix(name.rfind('.') + 1);
  return name == "$values" || name == "$VALUES" || name.starts_with("access$");
}

bool is_boilerplate(const analysis::FunctionChange& change, bool is_synthetic) {
  const auto is_compilers = [](const analysis::SharedText& name) { return is_of_compiler(name.view()); };
  if (!change.strings.empty() || !std::ranges::all_of(change.calls.gained, is_compilers)) return false;
  if (!change.old_address || !change.new_address) return is_synthetic && is_compilers(change.name);
  return !change.hunks.empty() && std::ranges::all_of(change.hunks, [](const content::Hunk& hunk) {
    return std::ranges::all_of(hunk.lines, [](std::string_view line) {
      const edits::Tokens tokens = edits::tokens_of(line.substr(1));
      return line[0] == ' ' || (!tokens.empty() && is_of_compiler(tokens[0].text));
    });
  });
}

}  // namespace

void add_hunks(analysis::FunctionChange& change, bool is_synthetic, const Targets& targets,
               const Program* before, const Program& after, const analysis::ComparisonQuery& query) {
  const bool is_wanted = !query.wanted_function.empty() && change.answers_to(query.wanted_function);
  const bool is_paired = change.old_address && change.new_address;
  if (!change.new_address && !is_wanted) return;
  std::optional<edits::Code> old_code = pseudocode_of(before, change.old_address);
  std::optional<edits::Code> new_code = pseudocode_of(&after, change.new_address);
  edits::CodeDiff diff;
  if (old_code && new_code) {
    keep_shared_names(*old_code, *new_code);
    diff = edits::compare_code(*old_code, *new_code, {.is_whole = is_wanted});
  }
  if (diff.hunks.empty() || (is_wanted && query.wants_assembly)) {
    const bool has_same_pseudocode = old_code && new_code && diff.hunks.empty();
    const edits::Code old_listing = listing_of(before, change.old_address);
    const edits::Code new_listing = listing_of(&after, change.new_address);
    diff.hunks = edits::compare_code(old_listing, new_listing, {.is_whole = is_wanted}).hunks;
    if (targets.before != targets.after && (has_same_pseudocode || diff.hunks.empty())) {
      const std::vector<content::Hunk> hunks =
          edits::compare_code(list_of(targets.before), list_of(targets.after)).hunks;
      diff.hunks.insert(diff.hunks.begin(), hunks.begin(), hunks.end());
    } else if (has_same_pseudocode && !diff.hunks.empty() && has_same_head(old_listing, new_listing)) {
      change.cause = analysis::FunctionChange::Cause::layout;
    }
    for (content::Hunk& hunk : diff.hunks) hunk.appraisal = {};
  }
  change.hunks = std::move(diff.hunks);
  if (is_boilerplate(change, is_synthetic)) change.cause = analysis::FunctionChange::Cause::compiler;
  if (!is_paired) diff.appraisal = {.weight = 15};
  change.appraisal = {diff.appraisal.kind,
                      static_cast<std::uint16_t>(change.appraisal.weight + diff.appraisal.weight)};
}

}  // namespace rea::engine
