#include "workers/content/minified.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

#include "ipc/content.h"
#include "ipc/shared/text.h"
#include "workers/scripts/layout.h"
#include "workers/scripts/script.h"

namespace rea::content {
namespace {

using scripts::BindingId;
using scripts::Exposure;
using scripts::no_binding;

constexpr std::int64_t alignment_effort = 60'000'000;
// With room for longer names, a piece stays within a line of a hunk.
constexpr std::size_t longest_laid_out_piece = 400;
// Text that goes on for this long without a line end is data, and is one piece.
constexpr std::size_t blob_bytes = 16 << 10;
constexpr std::size_t longest_renamed = 24;
constexpr std::size_t longest_minified_name = 3;

// One build, laid out and cut into pieces, without its tree.
struct LaidOutBuild {
  struct Use {
    std::uint32_t offset;
    BindingId binding;
  };
  struct Piece {
    std::uint32_t begin;
    std::uint32_t code;  // after the indentation
    std::uint32_t end;
    std::uint32_t first_use;
    std::uint32_t end_use;
    std::uint32_t line;  // in the file
    std::uint32_t function;
  };
  struct Variable {
    std::string_view name;
    Exposure exposure;
  };

  std::string text;
  std::vector<Use> uses;  // of the variables that can be renamed
  std::vector<Piece> pieces;
  std::vector<Variable> variables;
  std::vector<std::string> functions{""};

  [[nodiscard]] std::span<const Use> uses_in(const Piece& piece) const {
    return std::span(uses).subspan(piece.first_use, piece.end_use - piece.first_use);
  }

  // The piece from `at`, with whatever `write` appends for each variable.
  template <class Write>
  void render(std::string& out, const Piece& piece, std::uint32_t at, Write write) const {
    for (const Use& use : uses_in(piece)) {
      out.append(text, at, use.offset - at);
      write(use.binding);
      at = use.offset + variables[use.binding].name.size();
    }
    out.append(text, at, piece.end - at);
  }
};

// A long line is most often a long string. It is cut after the line ends that it spells, so that cuts fall
// into step again after an edit.
std::uint32_t end_of_piece(std::string_view text, std::uint32_t at, std::uint32_t line_end) {
  constexpr std::size_t long_line = 160;
  const std::string_view rest = text.substr(at, line_end - at);
  if (rest.size() <= long_line) return line_end;
  const std::size_t escape = rest.substr(0, blob_bytes).find("\\n");
  if (escape < longest_laid_out_piece) return at + escape + 2;
  if (escape == rest.npos && rest.size() > blob_bytes) return at + std::min(rest.find("\\n"), rest.size());
  return at + std::min(rest.size(), std::max(utf8_prefix(rest, longest_laid_out_piece).size(),
                                             longest_laid_out_piece - 3));
}

// Names the function that each line lies in, by the innermost that has a name.
class FunctionFinder {
 public:
  FunctionFinder(const scripts::SyntaxTree& tree, std::vector<std::string>& names)
      : tree_(tree), names_(names) {}

  std::uint32_t function_at(scripts::NodeId node) {
    for (; next_ <= node; ++next_) {
      while (!open_.empty() && open_.back().after <= next_) open_.pop_back();
      const scripts::Node function = tree_[next_];
      if (!function.is_function()) continue;
      const std::string name = name_of_function(function);
      if (name.empty() && !open_.empty() && open_.back().is_named) continue;
      open_.push_back({function.after(), static_cast<std::uint32_t>(names_.size()), !name.empty()});
      names_.push_back(
          fmt::format("{} at {:#x}", name.empty() ? "function" : utf8_prefix(name, 100), function.begin()));
    }
    return open_.empty() ? 0 : open_.back().name;
  }

 private:
  struct Open {
    scripts::NodeId after;
    std::uint32_t name;
    bool is_named;
  };
  const scripts::SyntaxTree& tree_;
  std::vector<std::string>& names_;
  std::vector<Open> open_;
  scripts::NodeId next_ = 0;
};

std::optional<LaidOutBuild> lay_out_build(std::string_view source) {
  const auto script = scripts::Script::parse(source, scripts::Grammar::javascript);
  if (!script || script->tree.first_error()) return std::nullopt;
  scripts::Layout layout = lay_out(script->tree, script->tree.root(), {.spells_out_shorthands = true});
  LaidOutBuild build{.text = std::move(layout.text)};
  for (BindingId binding = 0; binding < script->scopes.size(); ++binding)
    build.variables.push_back({script->scopes[binding].name, script->scopes[binding].exposure});
  for (const auto& [offset, node] : layout.names) {
    const BindingId binding = script->scopes.binding_of(script->tree[node]);
    if (binding != no_binding && build.variables[binding].exposure != Exposure::fixed &&
        build.variables[binding].name.size() <= longest_renamed)
      build.uses.push_back({offset, binding});
  }

  FunctionFinder functions(script->tree, build.functions);
  std::uint32_t use = 0;
  std::uint32_t line = 1;
  std::uint32_t counted_to = 0;
  for (std::size_t index = 0; index < layout.lines.size(); ++index) {
    const auto [offset, indent, node] = layout.lines[index];
    const std::uint32_t line_end =
        index + 1 < layout.lines.size() ? layout.lines[index + 1].offset : build.text.size();
    const std::uint32_t from = std::exchange(counted_to, std::max(counted_to, script->tree[node].begin()));
    line += std::ranges::count(source.substr(from, counted_to - from), '\n');
    for (std::uint32_t at = offset; at < line_end;) {
      const std::uint32_t code = at == offset ? at + indent : at;
      LaidOutBuild::Piece piece{
          at, code, end_of_piece(build.text, code, line_end), use, use, line, functions.function_at(node)};
      for (; use < build.uses.size() && build.uses[use].offset < piece.end; piece.end_use = ++use)
        piece.end = std::max<std::uint32_t>(
            piece.end, build.uses[use].offset + build.variables[build.uses[use].binding].name.size());
      build.pieces.push_back(piece);
      at = piece.end;
    }
  }
  return build;
}

// What the pieces are compared by: their text without variables, then where each of those stands, and its
// number.
class PieceKeys {
 public:
  template <class Number>
  PieceKeys(const LaidOutBuild& build, Number number_of) {
    std::vector<std::size_t> ends;
    std::vector<std::uint32_t> numbers;
    for (const LaidOutBuild::Piece& piece : build.pieces) {
      const std::size_t start = bytes_.size();
      numbers.clear();
      build.render(bytes_, piece, piece.code, [&](BindingId binding) {
        numbers.push_back(bytes_.size() - start);
        numbers.push_back(number_of(binding));
      });
      numbers.push_back(numbers.size());
      bytes_.append(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(std::uint32_t));
      ends.push_back(bytes_.size());
    }
    std::size_t start = 0;
    for (const std::size_t end : ends) {
      keys.push_back(std::string_view(bytes_).substr(start, end - start));
      start = end;
    }
  }

  std::vector<std::string_view> keys;

 private:
  std::string bytes_;
};

// The new variable of each old one. Lines that are alike but for their variables each cast a vote.
std::vector<BindingId> pair_variables(const LaidOutBuild& before, const LaidOutBuild& after) {
  const auto nameless = [](BindingId) { return 0U; };
  EditScript script =
      diff_sequences(PieceKeys(before, nameless).keys, PieceKeys(after, nameless).keys, alignment_effort);
  const auto old_count = static_cast<std::uint32_t>(before.pieces.size());
  script.edits.push_back({old_count, old_count, 0, 0});
  std::vector<std::pair<BindingId, BindingId>> votes;
  std::uint32_t old_at = 0;
  std::uint32_t new_at = 0;
  for (const Edit& edit : script.edits) {
    for (; old_at < edit.old_begin; ++old_at, ++new_at) {
      auto new_use = after.uses_in(after.pieces[new_at]).begin();
      for (const auto& use : before.uses_in(before.pieces[old_at]))
        votes.emplace_back(use.binding, (new_use++)->binding);
    }
    old_at = edit.old_end;
    new_at = edit.new_end;
  }
  std::ranges::sort(votes);
  std::vector<std::tuple<std::ptrdiff_t, BindingId, BindingId>> tally;  // the strongest sort first
  for (auto vote = votes.begin(); vote != votes.end();) {
    const auto end = std::find_if(vote, votes.end(), [&](const auto& other) { return other != *vote; });
    const bool keeps_name = before.variables[vote->first].name == after.variables[vote->second].name;
    tally.emplace_back(2 * (vote - end) - (keeps_name ? 1 : 0), vote->first, vote->second);
    vote = end;
  }
  std::ranges::sort(tally);
  std::vector<BindingId> partners(before.variables.size(), no_binding);
  std::vector<bool> is_taken(after.variables.size());
  for (const auto& [strength, old_one, new_one] : tally) {
    if (partners[old_one] != no_binding || is_taken[new_one]) continue;
    partners[old_one] = new_one;
    is_taken[new_one] = true;
  }
  return partners;
}

void list_renames(AlignedScripts& aligned, const LaidOutBuild& before, const LaidOutBuild& after,
                  const std::vector<BindingId>& partners) {
  for (const Exposure wanted : {Exposure::dynamic, Exposure::global, Exposure::function_name}) {
    for (BindingId binding = 0; binding < partners.size(); ++binding) {
      if (partners[binding] == no_binding) continue;
      const auto& [old_name, old_exposure] = before.variables[binding];
      const auto& [new_name, new_exposure] = after.variables[partners[binding]];
      aligned.has_renames |= old_name != new_name;
      if (old_name == new_name || std::max(old_exposure, new_exposure) != wanted) continue;
      const char* why = wanted == Exposure::dynamic  ? "in reach of eval or with"
                        : wanted == Exposure::global ? "top level"
                                                     : "function name";
      const bool is_redealt = std::max(old_name.size(), new_name.size()) <= longest_minified_name;
      (is_redealt ? aligned.redealt_names : aligned.observable_renames)
          .push_back(fmt::format("{} → {} ({})", old_name, new_name, why));
    }
  }
}

// An old variable without a partner keeps its name, and is marked if a neighbour has now taken that.
std::vector<std::string> old_names_now(const LaidOutBuild& before, const LaidOutBuild& after,
                                       const std::vector<BindingId>& partners) {
  constexpr std::size_t nearby_uses = 60;
  std::vector<std::string> names;
  for (BindingId binding = 0; binding < partners.size(); ++binding)
    names.emplace_back(partners[binding] == no_binding ? before.variables[binding].name
                                                       : after.variables[partners[binding]].name);
  for (std::size_t at = 0; at < before.uses.size(); ++at) {
    const BindingId own = before.uses[at].binding;
    if (partners[own] != no_binding) continue;
    for (std::size_t other = at - std::min(at, nearby_uses);
         other < std::min(at + nearby_uses, before.uses.size()); ++other) {
      const BindingId neighbour = before.uses[other].binding;
      if (partners[neighbour] != no_binding && names[neighbour] == names[own] &&
          before.variables[neighbour].name != names[own])
        names[own] += "_old";
    }
  }
  return names;
}

template <class Name>
void write_build(const LaidOutBuild& build, std::string& text, Fragments& lines, Name name_of) {
  std::vector<std::size_t> ends;
  for (const LaidOutBuild::Piece& piece : build.pieces) {
    build.render(text, piece, piece.begin, [&](BindingId binding) { text += name_of(binding); });
    ends.push_back(text.size());
    lines.lines.push_back(piece.line);
  }
  std::size_t start = 0;
  for (const std::size_t end : ends) {
    lines.pieces.push_back(std::string_view(text).substr(start, end - start));
    start = end;
  }
}

}  // namespace

bool align_scripts(AlignedScripts& aligned, std::string_view before, std::string_view after) {
  std::optional<LaidOutBuild> new_build = lay_out_build(after);
  const std::optional<LaidOutBuild> old_build = new_build ? lay_out_build(before) : std::nullopt;
  if (!old_build) return false;
  const std::vector<BindingId> partners = pair_variables(*old_build, *new_build);
  aligned.script =
      diff_sequences(PieceKeys(*old_build, [&](BindingId binding) { return partners[binding]; }).keys,
                     PieceKeys(*new_build, [](BindingId binding) { return binding; }).keys, alignment_effort);
  list_renames(aligned, *old_build, *new_build, partners);
  const std::vector<std::string> names = old_names_now(*old_build, *new_build, partners);
  write_build(*old_build, aligned.before, aligned.old_lines,
              [&](BindingId binding) { return names[binding]; });
  write_build(*new_build, aligned.after, aligned.new_lines,
              [&](BindingId binding) { return new_build->variables[binding].name; });
  for (const LaidOutBuild::Piece& piece : new_build->pieces)
    aligned.function_of_line.push_back(piece.function);
  aligned.functions = std::move(new_build->functions);
  return true;
}

}  // namespace rea::content
