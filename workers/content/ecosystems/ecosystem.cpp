#include "workers/content/ecosystems/ecosystem.h"

#include <algorithm>
#include <deque>

#include "workers/content/decompress.h"
#include "workers/content/pattern.h"

namespace rea::content {
namespace {

const Ecosystem& all_ecosystems() {
  static const Ecosystem all = [] {
    Ecosystem merged;
    for (const Ecosystem& one : {npm_ecosystem(), python_ecosystem(), system_ecosystem(), gem_ecosystem(),
                                 conda_ecosystem(), application_ecosystem(), workspace_ecosystem()}) {
      merged.manifests.insert(merged.manifests.end(), one.manifests.begin(), one.manifests.end());
      merged.hooks.insert(merged.hooks.end(), one.hooks.begin(), one.hooks.end());
      merged.relocations.insert(merged.relocations.end(), one.relocations.begin(), one.relocations.end());
    }
    return merged;
  }();
  return all;
}

std::string whole_components(const std::string& path) {
  return "(?s)(?:^|/)(?:" + path + ")$";
}

// Nearly every path matches no rule, and one pass tells so.
template <class Rule>
class Rules {
 public:
  explicit Rules(const std::vector<Rule>& rules)
      : rules_(rules), any_(whole_components(alternatives(rules, &Rule::path))) {}

  // Calls `visit` with each rule that matches and the part of the path before its match.
  template <class Visit>
  void each_match(std::string_view path, Visit visit) {
    if (!any_.is_in(path)) return;
    for (std::size_t index = 0; index < rules_.size(); ++index) {
      if (index == patterns_.size()) patterns_.emplace_back(whole_components(rules_[index].path));
      if (const auto match = patterns_[index].find(path))
        visit(rules_[index], path.substr(0, match->data() - path.data()));
    }
  }

 private:
  const std::vector<Rule>& rules_;
  Pattern any_;
  std::deque<Pattern> patterns_;
};

const ManifestFormat* format_of(std::string_view path) {
  static Rules formats(all_ecosystems().manifests);
  const ManifestFormat* found = nullptr;
  formats.each_match(path, [&](const ManifestFormat& format, std::string_view) { found = &format; });
  return found;
}

}  // namespace

bool Hook::is_automatic(std::optional<std::string_view> text) const {
  return std::ranges::any_of(automatic_with, [&](std::string_view word) {
    // JSON can spell any letter as an escape.
    return !text || text->find(word) != text->npos || text->find("\\u00") != text->npos;
  });
}

std::string installed_place(std::string path) {
  static const std::deque<Pattern> patterns = [] {
    std::deque<Pattern> compiled;
    for (const Relocation& relocation : all_ecosystems().relocations)
      compiled.emplace_back(std::string("^") + relocation.from);
    return compiled;
  }();
  for (std::size_t index = 0; index < patterns.size(); ++index) {
    if (patterns[index].replace_first(path, all_ecosystems().relocations[index].to)) break;
  }
  return path;
}

const Hook* find_hook(std::string_view path, std::string_view place) {
  static Rules hooks(all_ecosystems().hooks);
  // A copy of etc/cron.d among the examples or fixtures is not where cron looks.
  static const Pattern showcase(
      R"((?:^|/)(?:tests?|__tests__|fixtures|docs?|examples?|node_modules)(?:/|$))");
  const Hook* found = nullptr;
  for (const std::string_view spelling : {path, place}) {
    hooks.each_match(spelling, [&](const Hook& hook, std::string_view lead) {
      if ((found == nullptr || hook.trigger > found->trigger) && !showcase.is_in(lead)) found = &hook;
    });
  }
  return found;
}

bool is_manifest(std::string_view path) {
  return format_of(path) != nullptr;
}

std::optional<Manifest> read_manifest(std::string_view path, std::string_view bytes) {
  const ManifestFormat* format = format_of(path);
  if (format == nullptr) return std::nullopt;
  if (!is_compressed(bytes)) return format->read(bytes);
  const std::optional<std::string> text = decompress(bytes);
  return text ? format->read(*text) : std::nullopt;
}

}  // namespace rea::content
