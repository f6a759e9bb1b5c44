// What each file adds to a review. Modes, declarations and obstacles are judged by the code of a comparison,
// to which the file is one that was added.

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/session/diff/paths.h"
#include "workers/session/review/programs.h"
#include "workers/session/review/tally.h"

namespace rea::review {
namespace {

using content::Topic;
using explain::Finding;
using explain::Kind;
using explain::Level;

// So many places are shown on the first screen, if there are that many findings to share them.
constexpr std::size_t places_on_a_screen = 24;

bool is_address(std::string_view host) {
  const std::string_view last = host.substr(host.rfind('.') + 1);
  return host.starts_with('[') || (!last.empty() && last[0] >= '0' && last[0] <= '9');
}

bool is_or_lies_in(std::string_view host, std::initializer_list<std::string_view> domains) {
  return std::ranges::any_of(domains, [&](std::string_view domain) {
    return host.ends_with(domain) &&
           (host.size() == domain.size() || host[host.size() - domain.size() - 1] == '.');
  });
}

// A higher number for a host that is likelier to be contacted, and to matter if it is.
int interest_in_host(std::string_view host) {
  const bool is_local = host.starts_with("127.") || host.starts_with("[::") || host == "0.0.0.0";
  if (is_address(host)) return is_local ? 0 : 2;
  // Anyone can receive data or serve code at these, without a name of their own.
  if (is_or_lies_in(host,
                    {"pastebin.com", "webhook.site", "ngrok.io", "ngrok-free.app", "trycloudflare.com",
                     "pipedream.net", "requestbin.net", "oastify.com", "burpcollaborator.net", "oast.fun",
                     "interact.sh", "transfer.sh", "api.telegram.org", "duckdns.org", "onion"}))
    return 2;
  // These are cited in messages far more often than they are contacted.
  const bool is_cited =
      host.starts_with("docs.") || host.starts_with("bugs.") || host.starts_with("wiki.") ||
      is_or_lies_in(host, {"gnu.org", "apache.org", "opensource.org", "ietf.org", "rfc-editor.org",
                           "whatwg.org", "mozilla.org", "wikipedia.org", "stackoverflow.com",
                           "readthedocs.io", "xml.org", "translationproject.org", "peps.python.org",
                           "creativecommons.org", "invalid", "test", "example", "local", "localhost"}) ||
      host == "github.com" || host.starts_with("javax.");
  return is_cited ? 0 : 1;
}

// A table of encodings or entities lists invisible characters among many others. A hidden message has few
// different ones, or those that reorder text or carry a byte each.
bool is_table_of_characters(std::string_view text) {
  constexpr std::size_t least_different = 12;
  std::set<char32_t> different;
  for (std::size_t at = 0; at < text.size();) {
    const char32_t c = next_code_point(text, at);
    if ((c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069) || (c >= 0xfe01 && c <= 0xfe0d) ||
        c >= 0xe0000)
      return false;
    if (c >= 0x80) different.insert(c);
  }
  return different.size() >= least_different;
}

std::string text_of(const Finding& finding) {
  std::vector<std::string> parts;
  for (const explain::Fact& fact : finding.facts)
    parts.push_back(fact.label == "Now" || fact.label == "Cause"
                        ? join(fact.values)
                        : ascii_lower(fact.label) + " " + join(fact.values));
  return join(parts, "; ");
}

// Windows gives the owner, the group and the others the same rights, and the installer then applies none.
bool has_modes_of_windows(std::span<const ReviewedFile> files) {
  return std::ranges::any_of(files, [](const ReviewedFile& file) { return file.use.is_manifest; }) &&
         std::ranges::all_of(files, [](const ReviewedFile& file) {
           const ScannedEntry& entry = file.entry();
           const std::uint32_t mode = entry.mode.value_or(0);
           return entry.kind != EntryKind::file || (entry.owner.empty() && mode == (mode & 07) * 0111);
         });
}

// Android never unpacks an app, so its modes mean nothing.
bool is_android_app(std::span<const ReviewedFile> files) {
  return std::ranges::any_of(
             files, [](const ReviewedFile& file) { return file.entry().path == "AndroidManifest.xml"; }) &&
         std::ranges::all_of(files, [](const ReviewedFile& file) { return file.entry().owner.empty(); });
}

class Reviewer {
 public:
  Reviewer(std::span<const ReviewedFile> files, std::string_view name)
      : name_(name), ignores_modes_(has_modes_of_windows(files) || is_android_app(files)) {
    for (const ReviewedFile& file : files) {
      if (file.entry().path.ends_with(".py")) python_sources_.emplace(file.entry().path, &file);
    }
    for (const ReviewedFile& file : files) {
      if (file.is_only_context) continue;
      add_metadata(file);
      if (file.entry().kind != EntryKind::directory) add_use(file);
      add_obstacle(file);
      add_program(tally_, file);
      if (!file.report) continue;
      add_declared(file);
      add_signs(file);
      add_form(file);
    }
    add_hosts();
  }

  std::vector<Finding> findings() && {
    std::vector<Finding> findings = std::move(tally_).findings();
    for (Finding& finding : findings) {
      if (finding.kind != Kind::hosts) continue;
      finding.summary = counted(hosts_.size() + finding.more_places, "host");
      finding.add_fact("Hosts", std::move(hosts_), finding.more_places);
    }
    return findings;
  }

 private:
  struct NamedHost {
    const ReviewedFile* file;
    const content::Sign* sign;
    Level level;
    int interest;
  };

  void add_metadata(const ReviewedFile& file) {
    const ScannedEntry& entry = file.entry();
    std::vector<Finding> findings;
    explain::add_metadata_findings(findings, file.pair);
    for (Finding& finding : findings) {
      if (finding.kind == Kind::mode || (finding.kind == Kind::world_writable && ignores_modes_)) continue;
      if (!finding.summary.empty() && entry.mode)
        finding.add_fact("Mode", {fmt::format("{:04o}", *entry.mode)});
      const char* account = finding.kind != Kind::owner               ? ""
                            : finding.reason.starts_with("Its group") ? "group "
                                                                      : "owner ";
      tally_.add(finding.kind, file, {finding.level(), account + text_of(finding)}, finding.reason);
    }
    if (entry.link_target && entry.kind == EntryKind::symlink && entry.layer == 0 &&
        explain::leaves_package(entry.path, *entry.link_target)) {
      // A system's packages share one tree, and link across it all the time.
      tally_.add(Kind::outside_link, file,
                 {entry.owner.empty() ? Level::high : Level::low, "→ " + *entry.link_target});
    }
  }

  void add_use(const ReviewedFile& file) {
    const content::Use& use = file.use;
    const std::string& path = file.entry().path;
    const std::string& gist = file.profile.gist;
    const bool is_hook = file.reached_from.empty();
    Tally::Item item{.level = file.profile.starts_nothing ? Level::low : Level::high,
                     .text = gist,
                     .weight = (is_hook ? 8 : 0) + (gist.empty() ? 0 : 4)};
    if (gist.empty() && !is_hook) item.text = "from " + std::string(file_name(file.reached_from));
    if (item.text.empty() && file.entry().link_target) item.text = "→ " + *file.entry().link_target;
    // A manifest that a script loads is still told by what it declares.
    if (use.runs == content::Trigger::installation && (is_hook || !use.is_manifest)) {
      // What runs on installing comes before what runs on removal.
      item.weight +=
          (path.ends_with("rm") || path.ends_with("un") ? 0 : 2) + (path.ends_with("postinst") ? 1 : 0);
      tally_.add(Kind::install_script, file, std::move(item));
    } else if (use.runs == content::Trigger::unasked) {
      item.weight += gist.starts_with("Exec") || gist.find("; Exec") != gist.npos ? 2 : 0;
      tally_.add(Kind::autostart, file, std::move(item));
    }
    if (use.shadows) {
      // An installer's new version is meant to replace the old one.
      const bool is_upgrade =
          is_one_of(name_, {"pip", "setuptools", "wheel"}) && explain::lies_under(path, name_);
      tally_.add(Kind::shadowing, file, {is_upgrade ? Level::low : Level::high});
    }
    if (file.profile.is_masquerade)
      tally_.add(Kind::obfuscated, file, {Level::high, "is run as code by " + file.reached_from});
  }

  void add_obstacle(const ReviewedFile& file) {
    const ScannedEntry& entry = file.entry();
    std::string obstacle = file.obstacle.empty() ? entry.limitation : file.obstacle;
    if (obstacle.empty() && entry.kind == EntryKind::file && !entry.sha256)
      obstacle = "Its bytes could not be read.";
    if (obstacle.empty() && file.report && file.report->caveats.contains(content::Caveat::malformed))
      obstacle = "It could not be parsed or decompressed.";
    if (obstacle.empty() && !file.profile.damage.empty())
      obstacle = fmt::format("Only part of it was read: {}.", file.profile.damage);
    if (obstacle.empty()) return;
    const Finding finding = explain::unexamined(file, {});
    tally_.add(finding.kind, file, {finding.level(), obstacle});
  }

  void add_declared(const ReviewedFile& file) {
    const bool is_bundled = file.entry().path.find("node_modules/") != std::string::npos;
    std::vector<Finding> findings;
    explain::add_declarations(findings, file);
    std::unordered_set<std::string_view> seen;
    for (const Finding& finding : findings) {
      const Kind kind = finding.kind;
      // These say what the package is.
      if (kind == Kind::dependency_added || kind == Kind::command_added || kind == Kind::entry_point ||
          kind == Kind::replaces || (kind == Kind::build_script && is_bundled))
        continue;
      const bool is_idle =
          kind == Kind::build_script || (file.use.is_manifest && reach_of(file) == Reach::test);
      for (const explain::Fact& fact : finding.facts) {
        for (const std::string& value : fact.values) {
          Tally::Item item{.level = is_idle ? Level::low : finding.level(),
                           .text = value,
                           .more = &value == &fact.values.back() ? static_cast<std::uint32_t>(fact.more) : 0};
          // npm heeds only the overrides of the project that it installs into. The last value also stands
          // for those that were only counted, so nothing in it lowers its level.
          if (kind == Kind::dependency_source && value.starts_with(content::override_mark) && item.more == 0)
            item.level = std::max(item.level, Level::medium);
          if (kind == Kind::install_script) {
            seen.insert(value);
            add_install_script(file, std::move(item));
          } else if (kind == Kind::build_script) {
            item.weight = value.starts_with("prepare") ? 1 : 0;
            if (!seen.contains(value)) tally_.add(kind, file, std::move(item));
          } else {
            const bool is_of_android = kind == Kind::dangerous_permission || kind == Kind::android_setting ||
                                       kind == Kind::exported_component || kind == Kind::permission;
            if (kind != Kind::dependency_source && kind != Kind::entitlement && !is_of_android)
              item.text = fact.label + ": " + value;
            tally_.add(kind, file, std::move(item), finding.reason);
          }
        }
      }
    }
  }

  // A comparison stops at any change to these, and calls them all install scripts.
  void add_install_script(const ReviewedFile& file, Tally::Item item) {
    const std::string& text = item.text;
    if (text.starts_with("bin > ")) {
      item.text = "command " + text.substr(6);
      const std::string command = item.text.substr(8, item.text.find(':') - 8);
      // The installers bring their own.
      if ((name_ == "npm" && command == "npx") || (name_ == "pip" && command.starts_with("pip")))
        item.level = Level::low;
      return tally_.add(Kind::shadowing, file, std::move(item));
    }
    if (text.starts_with("egg_info.") || text.starts_with("setuptools."))
      return tally_.add(Kind::autostart, file, std::move(item));
    const bool is_setting = text.find(" > ") < text.find(": ");
    const bool is_hook = is_one_of(text.substr(0, text.find(':')), {"preinstall", "install", "postinstall"});
    item.weight = is_hook ? 200 : !is_setting ? 100 : text.find("://") != text.npos ? 50 : -1;
    if (item.weight < 0 && item.more == 0) item.level = std::max(item.level, Level::medium);
    tally_.add(Kind::install_script, file, std::move(item));
  }

  // Of a Python cache, if nothing suggests that it was made from another.
  [[nodiscard]] const ReviewedFile* source_of(const ReviewedFile& file) const {
    const std::string_view folder = folder_of(file.entry().path);
    if (file.use.shadows || !file.is_bytecode() || file_name(folder) != "__pycache__") return nullptr;
    const std::string_view name = file_name(file.entry().path);
    const auto source = python_sources_.find(
        fmt::format("{}{}.py", folder.substr(0, folder.rfind('/') + 1), name.substr(0, name.find('.'))));
    return source == python_sources_.end() ? nullptr : source->second;
  }

  void add_signs(const ReviewedFile& file) {
    const Level level = level_of_capability(file);
    // A cache counts only for what its source does not show.
    std::set<std::pair<Topic, std::string_view>> in_source;
    if (const ReviewedFile* source = source_of(file)) {
      for (const content::Sign& sign : source->profile.signs) in_source.emplace(sign.topic, sign.host);
    }
    for (const content::Sign& sign : file.profile.signs) {
      if (in_source.contains({sign.topic, sign.host})) continue;
      Tally::Item item{level, sign.text, sign.line, sign.function, sign.more};
      if (sign.topic == Topic::host) {
        named_hosts_.push_back({&file, &sign, level, interest_in_host(sign.host)});
      } else if (sign.topic == Topic::hidden_text) {
        item.level = level == Level::low || is_table_of_characters(sign.text) ? Level::low : Level::high;
        tally_.add(Kind::hidden_text, file, std::move(item));
      } else if (sign.topic == Topic::encoded_data && sign.text.find("AGFzbQ") != std::string::npos) {
        item.text = "WebAssembly, in base64";
        tally_.add(Kind::binary, file, std::move(item));
      } else if (const std::optional<Kind> kind = kind_of(sign.topic)) {
        if (level == Level::high && (kind == Kind::uses_network || kind == Kind::runs_programs))
          can_connect_unasked_ = true;
        // Encoded constants are common. The marks of an obfuscator or a packer are not.
        const bool is_deliberate =
            sign.text.find("_0x") != std::string::npos || sign.text.find("UPX") != std::string::npos;
        if (kind == Kind::obfuscated && is_deliberate && level == Level::medium) item.level = Level::high;
        tally_.add(*kind, file, std::move(item));
      }
    }
  }

  void add_form(const ReviewedFile& file) {
    const std::string size = human_bytes(file.entry().size);
    const std::string& language = file.profile.language;
    if (file.report->form == content::Form::minified) {
      const bool runs_unasked = level_of_capability(file) == Level::high;
      tally_.add(runs_unasked ? Kind::obfuscated : Kind::minified, file,
                 {runs_unasked ? Level::high : Level::low, runs_unasked ? "minified, " + size : size});
    }
    if (file.report->form != content::Form::binary || !content::is_code(file.use.role) ||
        language == "compressed native")
      return;
    // Bytecode that may not be that of its source is a finding of its own.
    const bool is_cache = file.entry().path.find("__pycache__/") != std::string::npos;
    const bool is_run =
        !is_cache && (file.use.runs >= content::Trigger::imported || language.starts_with("other "));
    tally_.add(
        Kind::binary, file,
        {is_run ? level_of_capability(file) : Level::low, language.empty() ? size : language + ", " + size});
  }

  // Each host once, at its most telling place.
  void add_hosts() {
    for (NamedHost& named : named_hosts_) {
      // An install script that cannot connect only prints its addresses.
      // Any of the hosts that were only counted could stand out.
      const bool stands_out =
          named.interest > 1 || named.sign->more > 0 || (named.level == Level::high && can_connect_unasked_);
      if (!stands_out) named.level = Level::low;
    }
    std::ranges::stable_sort(named_hosts_, {}, [](const NamedHost& named) {
      return std::tuple(named.level, reach_of(*named.file) <= Reach::build, -named.interest,
                        -static_cast<int>(reach_of(*named.file)));
    });
    std::unordered_set<std::string_view> seen;
    for (const auto& [file, sign, level, interest] : named_hosts_) {
      if (!seen.insert(sign->host).second && sign->more == 0) continue;
      hosts_.push_back(sign->host);
      tally_.add(Kind::hosts, *file, {level, sign->text, sign->line, sign->function, sign->more, interest});
    }
  }

  std::string_view name_;  // of the package
  bool ignores_modes_;
  bool can_connect_unasked_ = false;
  std::unordered_map<std::string_view, const ReviewedFile*> python_sources_;
  Tally tally_;
  std::vector<NamedHost> named_hosts_;
  std::vector<std::string> hosts_;
};

// How many of its places would each tell a reader something.
std::size_t telling_places(const Finding& finding) {
  const Level level = finding.level();
  if (level == Level::critical) return std::min<std::size_t>(finding.places.size(), 6);
  // Of the hosts that do not stand out, the list of names says it all.
  if (level == Level::low) return finding.kind == Kind::hosts || finding.places.empty() ? 0 : 1;
  const std::size_t most = level == Level::high && finding.kind != Kind::native_code ? 6 : 3;
  const bool takes_lesser = finding.kind != Kind::hosts && finding.kind != Kind::install_script;
  std::set<std::string_view> texts;
  std::size_t count = 0;
  for (const explain::Place& place : finding.places) {
    if (count == most || (place.level != level && !takes_lesser)) break;
    if (!texts.insert(place.text).second && count >= 2) break;
    ++count;
  }
  return count;
}

// Each finding gets a place, or three if it is high, and then they get more in turn.
void share_the_screen(std::vector<Finding>& findings) {
  std::size_t used = 0;
  for (Finding& finding : findings) {
    finding.brief_places =
        std::min<std::size_t>(telling_places(finding), finding.level() <= Level::high ? 3 : 1);
    used += finding.brief_places;
  }
  for (int round = 0; round < 3; ++round) {
    for (Finding& finding : findings) {
      if (used >= places_on_a_screen || finding.brief_places == telling_places(finding)) continue;
      ++finding.brief_places;
      ++used;
    }
  }
}

}  // namespace

std::vector<Finding> findings_of(std::span<const ReviewedFile> files, std::string_view name,
                                 std::vector<Finding> gaps) {
  std::vector<Finding> findings = Reviewer(files, name).findings();
  for (Finding& finding : findings) {
    if (finding.kind == Kind::native_code) add_hardening(finding, files);
  }
  std::ranges::move(gaps, std::back_inserter(findings));
  rank(findings);
  share_the_screen(findings);
  return findings;
}

}  // namespace rea::review
