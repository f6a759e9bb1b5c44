#include "workers/session/diff/finding.h"

#include <algorithm>
#include <array>

namespace rea::explain {
namespace {

constexpr std::array<std::string_view, 4> level_names{"critical", "high", "medium", "low"};

// clang-format off
constexpr auto kind_names = std::to_array<std::string_view>({
    "contradiction", "sandbox_violation", "setuid", "setgid", "file_capabilities", "install_script",
    "runs_as_root", "privileged_program", "autostart", "hidden_text", "ambiguous_archive", "shadowing", "new_capability",
    "dependency_source", "entitlement", "dangerous_permission", "android_setting", "web_preferences",
    "signer", "hardening_lost", "new_host", "outside_link",
    "world_writable", "not_examined", "image_setting", "advisory", "build_script", "install_input", "linkage",
    "dependency_added", "command_added", "entry_point", "electron", "native_addon", "replaces",
    "exported_component", "permission", "made_executable", "owner",
    "access_list", "program_added", "sensitive_code", "native_code", "notable_file_added", "link", "code",
    "code_loaded", "binary", "code_added", "rebuilt", "data",
    "dependency_changed", "changelog", "mode", "deleted_files", "container",
    "line_endings", "test", "documentation", "media", "added", "removed", "moved", "unopened",
    "obfuscated", "reads_secrets", "persists", "takes_privileges", "runs_programs", "uses_network",
    "evaluates_code", "loads_code", "hosts", "minified"});
// clang-format on
static_assert(kind_names.size() == static_cast<std::size_t>(Kind::minified) + 1);

struct NoiseWords {
  std::string_view name;
  std::string_view description;
};

constexpr auto noise_words = std::to_array<NoiseWords>({
    {"version", "version bumps"},
    {"source_map", "source maps"},
    {"build_id", "build ids"},
    {"debug_link", "debug links"},
    {"timestamp", "build timestamps"},
    {"signature", "signatures"},
    {"checksum", "checksums and sizes"},
    {"hashed_name", "versioned or hashed file names"},
    {"compression", "recompression"},
    {"formatting", "layout of JSON or property lists"},
    {"line_endings", "line endings"},
    {"bytecode", "constant order, line tables, stack maps and synthetic numbers"},
});
static_assert(noise_words.size() == static_cast<std::size_t>(content::last_noise) + 1);

}  // namespace

std::string_view name_of(Level level) {
  return level_names.at(static_cast<std::size_t>(level));
}

std::optional<Level> level_named(std::string_view name) {
  const auto found = std::find(level_names.begin(), level_names.end(), name);
  if (found == level_names.end()) return std::nullopt;
  return static_cast<Level>(found - level_names.begin());
}

std::string_view name_of(Kind kind) {
  return kind_names.at(static_cast<std::size_t>(kind));
}

std::vector<std::string> all_kind_names() {
  return {kind_names.begin(), kind_names.end()};
}

bool is_edit(Kind kind) {
  return kind == Kind::sensitive_code || kind == Kind::native_code || kind == Kind::code ||
         kind == Kind::code_loaded || kind == Kind::binary;
}

Level level_of(Kind kind) {
  if (kind < Kind::install_script) return Level::critical;
  if (kind < Kind::image_setting) return Level::high;
  return kind < Kind::code_added ? Level::medium : Level::low;
}

std::string_view name_of(content::Noise noise) {
  return noise_words.at(static_cast<std::size_t>(noise)).name;
}

std::string_view description_of(content::Noise noise) {
  return noise_words.at(static_cast<std::size_t>(noise)).description;
}

int Finding::best_edit_weight() const {
  int best = 0;
  for (const content::Hunk& hunk : hunks) best = std::max<int>(best, hunk.appraisal.weight);
  for (const FunctionChange& function : functions) best = std::max<int>(best, function.appraisal.weight);
  return best;
}

void Finding::put_weightiest_functions_first() {
  // In any other kind, the first is the one that brought in a capability.
  if (!is_edit(kind)) return;
  std::ranges::stable_sort(functions, {}, [](const FunctionChange& function) {
    return std::pair(function.cause >= FunctionChange::Cause::unknown, -function.appraisal.weight);
  });
}

void Finding::add_fact(std::string label, std::vector<std::string> values, std::uint64_t more) {
  if (!values.empty()) facts.push_back({std::move(label), std::move(values), more});
}

void Finding::add_facts(std::string_view subject, const analysis::ListChange<std::string>& change) {
  add_fact(std::string(subject) + " gained", change.gained);
  add_fact(std::string(subject) + " lost", change.lost);
}

}  // namespace rea::explain
