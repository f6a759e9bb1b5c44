#include "workers/content/components/components.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "workers/content/components/claims.h"
#include "workers/content/pattern.h"

namespace rea::content::components {
namespace {

constexpr std::size_t largest_source = 64 << 20;
constexpr std::size_t most_claims = 20 * ComponentList::max_components;

class SourceTable {
 public:
  SourceTable() {
    for (const auto sources : {system_sources, ruby_sources, java_sources, python_sources, npm_sources,
                               rust_and_go_sources, php_and_dotnet_sources}) {
      for (const SourceKind& kind : sources()) kinds.push_back(kind);
    }
    patterns_.resize(kinds.size());
    any_.emplace(fmt::format("(?:^|/)(?:{})$", alternatives(kinds, &SourceKind::path)));
  }

  // The kind's number, and the file's home.
  std::optional<std::pair<std::size_t, std::string_view>> find(std::string_view path) {
    if (!any_->is_in(path)) return std::nullopt;
    for (std::size_t number = 0; number < kinds.size(); ++number) {
      if (!patterns_[number]) patterns_[number].emplace(fmt::format("(?:^|/)({})$", kinds[number].path));
      std::string end;
      if (patterns_[number]->is_in(path, &end))
        return std::pair(number, path.substr(0, path.size() - end.size()));
    }
    return std::nullopt;
  }

  SourceKinds kinds;

 private:
  std::optional<Pattern> any_;
  std::deque<std::optional<Pattern>> patterns_;
};

// What was read of one file.
struct Account {
  std::uint32_t file = 0;
  std::size_t kind = 0;  // programs come after every other
  bool is_installed = false;
  std::string_view home;
  std::vector<Claim> claims;
};

bool is_in_sample(std::string_view path) {
  static const Pattern folder(
      R"((?i)(?:^|/)_*(?:tests?|testdata|(?:test[-_]?)?fixtures?|examples?|templates?|)"
      R"(benchmarks?|docs?|e2e)_*/)");
  // A bundled package may itself have such a name.
  const std::size_t modules = path.rfind("node_modules/");
  if (modules == std::string_view::npos) return folder.is_in(path);
  const std::string_view rest = path.substr(modules + std::string_view("node_modules/").size());
  return folder.is_in(split_at(rest.starts_with('@') ? split_at(rest, "/").second : rest, "/").second);
}

bool is_in_dependency(std::string_view path) {
  static const Pattern folder("(?:^|/)(?:node_modules|_?vendor(?:ed)?|(?:site|dist)-packages|gems/[^/]+)/");
  return folder.is_in(path);
}

// pip takes a carriage return alone for the end of a line, so one must hide nothing.
std::string text_of_source(std::string_view bytes) {
  std::string text = decode_saved_text(std::string(bytes));
  for (std::size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1))
    if (text[at + 1] != '\n') text[at] = '\n';
  return text;
}

std::string comparable(std::string_view name) {
  std::string plain = ascii_lower(name);
  std::ranges::replace_if(plain, [](char c) { return c == '_' || c == '.'; }, '-');
  return plain;
}

class ComponentFinder {
 public:
  ComponentFinder(std::span<const PackageFile> files, std::string_view package_name)
      : files_(files), package_name_(package_name) {}

  ComponentList run() && {
    for (std::uint32_t file = 0; file < files_.size(); ++file) read(file);
    drop_second_names_of_jars();
    const Claim* itself = own_claim();
    for (const Account& account : accounts_) merge(account, itself);
    settle_requirements();
    for (auto& [key, component] : merged_) {
      std::ranges::sort(component.testimonies, [](const Testimony& a, const Testimony& b) {
        return std::tuple(a.witness < Witness::metadata, a) < std::tuple(b.witness < Witness::metadata, b);
      });
      const auto repeats = std::ranges::unique(component.testimonies);
      component.testimonies.erase(repeats.begin(), repeats.end());
      component.testimony_count = static_cast<std::uint32_t>(component.testimonies.size());
      component.testimonies.resize(std::min(component.testimonies.size(), Component::max_testimonies));
      result_.components.push_back(std::move(component));
    }
    std::ranges::sort(result_.components, [](const Component& a, const Component& b) {
      return std::tie(a.presence, a.purl) < std::tie(b.presence, b.purl);
    });
    return std::move(result_);
  }

 private:
  using Key = std::tuple<std::string_view, std::string, std::string>;  // type, name and version

  void note_unread(std::uint32_t file, std::string reason) {
    if (noted_.insert(file).second) result_.unread.push_back({file, std::move(reason)});
  }

  std::string_view file_at(const std::string& path) {
    if (by_path_.empty())
      for (const PackageFile& file : files_) by_path_.emplace(file.entry.path, file.bytes.value_or(""));
    const auto found = by_path_.find(path);
    return found == by_path_.end() ? std::string_view() : found->second;
  }

  void read(std::uint32_t number) {
    static SourceTable table;
    const auto& [entry, bytes] = files_[number];
    if (entry.link_target) return;
    const bool is_program = entry.is_program || entry.path.ends_with(".wasm");
    const auto source = is_program ? std::nullopt : table.find(entry.path);
    if (!is_program && !source) return;
    if (!bytes) return note_unread(number, "Its bytes were not read.");
    if (source && bytes->size() > largest_source)
      return note_unread(number, fmt::format("It has over {}.", human_bytes(largest_source)));

    const bool is_text = source && !entry.path.ends_with(".gz") && !entry.path.ends_with(".sqlite");
    const std::string decoded = is_text ? text_of_source(*bytes) : "";
    Statement statement{.path = entry.path,
                        .home = source ? source->second : std::string_view(entry.path),
                        .text = is_text ? decoded : *bytes,
                        .package_name = package_name_,
                        .file_at = [this](const std::string& path) { return file_at(path); }};
    try {
      if (source) {
        table.kinds[source->first].read(statement);
      } else {
        read_go_program(statement);
        read_rust_program(statement);
      }
    } catch (const MalformedSource& fault) {
      // Tests keep broken files on purpose.
      if (is_program || !is_in_sample(entry.path))
        note_unread(number, fmt::format("It was not read in full: {}.", fault.what()));
    }
    std::erase_if(statement.claims, [&](const Claim& claim) {
      const bool is_overlong =
          std::max(claim.name.size(), claim.version.size()) > Component::max_text_bytes / 2;
      if (is_overlong) note_unread(number, "It has a name or version that is too long to be one.");
      return is_overlong || claim.name.empty();
    });
    if ((claim_count_ += statement.claims.size()) > most_claims) return note_unread(number, too_many);
    if (statement.claims.empty()) return;
    accounts_.push_back({number, source ? source->first : table.kinds.size(),
                         !source || table.kinds[source->first].use == SourceKind::Use::installed,
                         statement.home, std::move(statement.claims)});
  }

  // A JAR's manifest names it only if Maven's properties do not.
  void drop_second_names_of_jars() {
    std::set<std::string_view> named;
    for (const Account& account : accounts_)
      if (account.claims[0].type == "maven" && account.claims[0].is_own) named.insert(account.home);
    std::erase_if(accounts_, [&](const Account& account) {
      return account.claims[0].type == "generic" && named.contains(account.home);
    });
  }

  // The claim that describes the package itself, if one does.
  [[nodiscard]] const Claim* own_claim() const {
    const std::string_view top = top_folder(files_);
    // A project with bindings has a manifest for each language. How it was packed says which counts.
    const std::string_view packer = top == "package/"                   ? "npm"
                                    : package_name_.ends_with(".crate") ? "cargo"
                                                                        : "";
    std::size_t best_rank = SIZE_MAX;
    std::vector<const Claim*> candidates;
    for (const Account& account : accounts_) {
      const bool is_top = account.home.empty() || (account.home == top && !is_in_dependency(top)) ||
                          (files_.size() == 1 && account.home == files_[0].entry.path);
      for (const Claim& claim : account.claims) {
        const std::size_t rank = claim.type == packer ? 0 : account.kind + 1;
        if (!is_top || !claim.is_own || rank > best_rank) continue;
        if (rank < std::exchange(best_rank, rank)) candidates.clear();
        candidates.push_back(&claim);
      }
    }
    const auto is_the_first = [&](const Claim* claim) { return claim->name == candidates[0]->name; };
    if (std::ranges::all_of(candidates, is_the_first)) return candidates.empty() ? nullptr : candidates[0];
    // A shaded JAR has the metadata of all that went into it. Its file is named after one of them.
    const Claim* named = nullptr;
    std::size_t longest = 0;
    for (const Claim* claim : candidates) {
      const std::string name = comparable(claim->name.substr(claim->name.find(':') + 1));
      if (name.size() <= longest || !comparable(package_name_).starts_with(name)) continue;
      named = claim;
      longest = name.size();
    }
    return named;
  }

  void merge(const Account& account, const Claim* itself) {
    const std::string& path = files_[account.file].entry.path;
    const bool is_sample = account.home != path && is_in_sample(account.home);
    const bool is_foreign = is_in_dependency(account.home);
    const bool is_of_itself = std::ranges::any_of(account.claims, [&](const Claim& claim) {
      return itself != nullptr && claim.is_own && claim.name == itself->name && claim.type == itself->type;
    });
    for (const Claim& claim : account.claims) {
      Presence presence = claim.witness >= Witness::metadata ? Presence::shipped : Presence::declared;
      if (&claim == itself) {
        presence = Presence::itself;
      } else if (claim.is_own && (claim.is_private || (is_sample && !account.is_installed))) {
        continue;
      } else if (presence == Presence::declared) {
        // What a bundled package needs is bundled too, and nobody installs from its lock file.
        const bool is_met = (account.is_installed && !is_of_itself) || is_foreign;
        if (is_met && account.home != path) continue;
        if (claim.is_development || is_sample) presence = Presence::development;
      }
      add(claim, presence, account.file);
    }
  }

  void add(const Claim& claim, Presence presence, std::uint32_t file) {
    Key key{claim.type, claim.type == "nuget" ? ascii_lower(claim.name) : claim.name, claim.version};
    if (merged_.size() == ComponentList::max_components && !merged_.contains(key))
      return note_unread(file, too_many);
    const auto short_text = [](std::string_view text) {
      return std::string(utf8_prefix(to_valid_utf8(text), Component::max_text_bytes));
    };
    Component& component = merged_[std::move(key)];
    if (component.testimonies.empty() || presence < component.presence) {
      component.purl = package_url(claim);
      component.name = short_text(claim.name);
      component.version = short_text(claim.version);
      component.presence = presence;
      component.requirement = short_text(claim.version.empty() ? claim.requirement : "");
    }
    if (component.license.empty()) component.license = short_text(claim.license);
    component.testimonies.push_back({file, claim.witness});
  }

  // A range is settled by a version that is shipped or locked. Keys sort the one without a version first.
  void settle_requirements() {
    for (auto open = merged_.begin(); open != merged_.end();) {
      const auto is_namesake = [&](auto other) {
        return other != merged_.end() && std::get<0>(other->first) == std::get<0>(open->first) &&
               std::get<1>(other->first) == std::get<1>(open->first);
      };
      const auto next = std::next(open);
      Component& range = open->second;
      bool is_settled = false;
      for (auto other = next; range.version.empty() && is_namesake(other); ++other)
        is_settled = is_settled || other->second.presence <= std::max(range.presence, Presence::shipped);
      // Of several versions, it is not known which meets it.
      const bool is_only = is_namesake(next) && !is_namesake(std::next(next));
      if (range.version.empty() && range.presence >= Presence::declared && (is_settled || is_only)) {
        Component& version = next->second;
        if (is_only) {
          version.presence = std::min(version.presence, range.presence);
          version.testimonies.insert(version.testimonies.end(), range.testimonies.begin(),
                                     range.testimonies.end());
        }
        merged_.erase(open);
      }
      open = next;
    }
  }

  static constexpr const char* too_many = "The package names more components than are listed.";

  std::span<const PackageFile> files_;
  std::string_view package_name_;
  std::map<std::string_view, std::string_view> by_path_;
  std::vector<Account> accounts_;
  std::size_t claim_count_ = 0;
  std::map<Key, Component> merged_;
  std::set<std::uint32_t> noted_;
  ComponentList result_;
};

}  // namespace
}  // namespace rea::content::components

namespace rea::content {

ComponentList find_components(std::span<const PackageFile> files, std::string_view package_name) {
  return components::ComponentFinder(files, package_name).run();
}

}  // namespace rea::content
