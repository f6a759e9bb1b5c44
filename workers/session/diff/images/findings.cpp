#include "workers/session/diff/images/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "ipc/scope_wording.h"
#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/session/catalog/session.h"
#include "workers/session/diff/content_worker.h"

namespace rea::explain {
namespace {

using Texts = std::vector<std::string>;

struct SettingRule {
  ImageSetting setting;
  Kind kind;
  std::string_view noun;
  std::string_view reason;
};

constexpr auto setting_rules = std::to_array<SettingRule>({
    {ImageSetting::entry_point, Kind::image_setting, "entry point",
     "Containers start with another entry point."},
    {ImageSetting::command, Kind::image_setting, "command", "Containers start with another command."},
    {ImageSetting::health_check, Kind::image_setting, "health check",
     "The health check, which runs by itself in every container, has changed."},
    {ImageSetting::on_build, Kind::image_setting, "build triggers",
     "Other steps run when an image is built on this one."},
    {ImageSetting::environment, Kind::image_setting, "environment", "Containers get another environment."},
    {ImageSetting::ports, Kind::image_setting, "ports", "Containers expose other ports."},
    {ImageSetting::volumes, Kind::image_setting, "volumes", "Containers have other volumes."},
    {ImageSetting::working_folder, Kind::image_setting, "working folder",
     "Containers start in another folder."},
    {ImageSetting::labels, Kind::data, "labels", "The image's labels changed."},
});

Finding about_config(Kind kind, std::string_view noun, std::string_view reason) {
  return {.kind = kind,
          .path = std::string(image_path::config),
          .reason = std::string(reason),
          .summary = std::string(noun)};
}

Texts only_in(const Texts& texts, const Texts& others) {
  const std::set<std::string_view> known(others.begin(), others.end());
  Texts only;
  std::ranges::copy_if(texts, std::back_inserter(only),
                       [&](const std::string& text) { return !known.contains(text); });
  return only;
}

// Of a name that is set twice, programs disagree on which value counts, so their order is kept.
Texts by_variable(const Texts& environment) {
  std::map<std::string_view, std::string> variables;
  for (const std::string& text : environment) {
    std::string& joined = variables[std::string_view(text).substr(0, text.find('='))];
    joined += (joined.empty() ? "" : ", then ") + text;
  }
  Texts texts;
  for (auto& [name, joined] : variables) texts.push_back(std::move(joined));
  return texts;
}

// By the names that tools give the files in which they keep them.
bool may_hold_credentials(std::string_view path) {
  const std::string_view name = file_name(path);
  return is_one_of(name,
                   {"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", ".npmrc", ".netrc", ".pypirc", ".pgpass",
                    ".env", ".git-credentials", ".dockercfg", "credentials", "credentials.toml"}) ||
         path.ends_with("/.docker/config.json") || path.ends_with("/.kube/config");
}

// Only the start of a value is shown, so one that begins like its other version is quoted from where they
// part.
Texts late_differences(const Texts& texts, const Texts& others) {
  constexpr std::size_t context = 30;
  const bool is_pair = texts.size() == 1 && others.size() == 1;
  const auto name_of = [&](std::string_view text) { return text.substr(0, is_pair ? 0 : text.find('=')); };
  std::map<std::string_view, std::string_view> by_name;
  for (const std::string& text : others) by_name.emplace(name_of(text), text);
  Texts differences;
  for (const std::string& text : texts) {
    const std::string_view other = by_name[name_of(text)];
    const std::size_t common = std::ranges::mismatch(text, other).in1 - text.begin();
    if (common < 3 * context || text == other) continue;
    differences.push_back(fmt::format("{}…{}", utf8_prefix(text, context),
                                      text.substr(utf8_prefix(text, common - context).size())));
  }
  return differences;
}

class ImageComparison {
 public:
  ImageComparison(const Call& call, std::vector<Finding>& findings, const std::array<Package, 2>& packages)
      : findings_(findings),
        packages_(packages),
        before_(*packages[0].image),
        after_(*packages[1].image),
        worker_(call.session().supervisor(), call.cancellation()) {}

  void run() && {
    compare_users();
    for (const SettingRule& rule : setting_rules) compare(rule);
    if (before_.platform != after_.platform) {
      add(about_config(Kind::image_setting, "platform", "The images are for different platforms."),
          {after_.platform}, {before_.platform});
    }
    compare_records();
  }

 private:
  void add(Finding finding, Texts now, Texts was) {
    finding.add_fact("Now ends", late_differences(now, was));
    finding.add_fact("Before ends", late_differences(was, now));
    finding.add_fact("Now", std::move(now));
    finding.add_fact("Before", std::move(was));
    findings_.push_back(std::move(finding));
  }

  // The same name becomes root if etc/passwd gives it the id 0.
  void compare_users() {
    const std::string was = spelled_user(before_);
    const std::string now = spelled_user(after_);
    if (after_.runs_as_root && !before_.runs_as_root) {
      add(about_config(Kind::runs_as_root, "user", "Containers now run as root."), {now}, {was});
    } else if (now != was) {
      add(about_config(Kind::image_setting, "user", "The user that containers run as has changed."), {now},
          {was});
    }
  }

  void compare(const SettingRule& rule) {
    const Texts old_texts = spelled(before_, rule.setting);
    const Texts new_texts = spelled(after_, rule.setting);
    if (old_texts == new_texts) return;
    Finding finding = about_config(rule.kind, rule.noun, rule.reason);
    finding.weight = setting_rules.data() + setting_rules.size() - &rule;
    Texts now = only_in(new_texts, old_texts);
    Texts was = only_in(old_texts, new_texts);
    if (now.empty() && was.empty()) std::tie(now, was) = std::pair(new_texts, old_texts);
    if (rule.setting == ImageSetting::environment &&
        std::ranges::any_of(only_in(after_[rule.setting], before_[rule.setting]), injects_code)) {
      finding.kind = Kind::autostart;
      finding.reason = "A new variable makes programs in the container load code that they did not ask for.";
    }
    if (rule.kind != Kind::data)
      add_new_hosts(finding, join(before_[rule.setting], "\n"), join(after_[rule.setting], "\n"));
    add(std::move(finding), std::move(now), std::move(was));
  }

  void add_new_hosts(Finding& finding, std::string before, std::string after) {
    if (after.find("://") == std::string::npos) return;
    for (content::Observation& found : worker_.compare_addresses(std::move(before), std::move(after))) {
      if (found.topic != content::Topic::host) continue;
      finding.kind = std::min(finding.kind, Kind::new_host);
      finding.reason += " It names a host that it did not name before.";
      const std::uint64_t more = found.total - found.values.size();
      finding.add_fact("New hosts", std::move(found.values), more);
    }
  }

  static Texts layers_only_in(const ImageFacts& image, const ImageFacts& other) {
    std::set<Digest> shared;
    for (const ImageFacts::Layer& layer : other.layers) shared.insert(layer.diff_id);
    Texts texts;
    for (std::size_t number = 1; const auto& [diff_id, created_by] : image.layers) {
      if (!shared.contains(diff_id))
        texts.push_back(
            fmt::format("{}: {}", number, created_by.empty() ? "sha256:" + diff_id.hex() : created_by));
      ++number;
    }
    return texts;
  }

  static Texts records_of(const Package& package, std::string_view prefix) {
    Texts records;
    for (const ScannedEntry& entry : package.unseen) {
      if (!entry.path.starts_with(prefix)) continue;
      records.push_back(fmt::format("{}\n{:o} {} {} {}\n{}", entry.sha256 ? entry.sha256->hex() : "",
                                    entry.mode.value_or(0), entry.capabilities, join(entry.attributes),
                                    entry.link_target.value_or(""), entry.path));
    }
    std::ranges::sort(records);
    return records;
  }

  // The configuration holds the digest of every layer, so with the records this covers each byte that the
  // comparison of files does not.
  void compare_records() {
    const auto differ = [&](std::string_view prefix) {
      return records_of(packages_[0], prefix) != records_of(packages_[1], prefix);
    };
    const bool is_another_image = differ(image_path::config);
    if (!is_another_image && !differ(image_path::records)) return;
    Texts gained = layers_only_in(after_, before_);
    Texts lost = layers_only_in(before_, after_);
    Finding finding{
        .kind = Kind::container,
        .path = std::string(folder_of(image_path::records)),
        .reason = !is_another_image ? "The same image, but with other tags, manifests, blobs or compression."
                  : gained.empty() && lost.empty()
                      ? "The image's configuration differs."
                      : "The layers differ. Their files were compared as a container sees them.",
        .summary = fmt::format("{}, {} new", counted(after_.layers.size(), "layer"), gained.size())};
    finding.add_fact("New layers", std::move(gained));
    finding.add_fact("Dropped layers", std::move(lost));
    findings_.push_back(std::move(finding));
  }

  std::vector<Finding>& findings_;
  const std::array<Package, 2>& packages_;
  const ImageFacts& before_;
  const ImageFacts& after_;
  ContentWorker worker_;
};

}  // namespace

std::vector<std::string> spelled(const ImageFacts& image, ImageSetting setting) {
  Texts texts = image[setting];
  if (setting == ImageSetting::environment) return by_variable(texts);
  const bool is_command = setting == ImageSetting::entry_point || setting == ImageSetting::command ||
                          setting == ImageSetting::health_check;
  if (!is_command || texts.empty()) return texts;
  std::ranges::transform(texts, texts.begin(), shell_word);
  return {join(texts, " ")};
}

std::string spelled_user(const ImageFacts& image) {
  const std::string user = join(image[ImageSetting::user]);
  if (user.empty()) return "root";
  return image.runs_as_root && user != "root" ? user + " (root)" : user;
}

bool injects_code(std::string_view variable) {
  const std::size_t sign = std::min(variable.find('='), variable.size());
  const std::string_view name = variable.substr(0, sign);
  // Node.js and Java take quotes off their options.
  std::string value(variable.substr(sign));
  std::erase_if(value, [](char letter) { return letter == '"' || letter == '\'' || letter == '\\'; });
  const auto has_any = [&](std::initializer_list<std::string_view> options) {
    return std::ranges::any_of(options, [&](auto option) { return value.find(option) != value.npos; });
  };
  if (is_one_of(name, {"LD_PRELOAD", "LD_AUDIT", "BASH_ENV", "DOTNET_STARTUP_HOOKS"}))
    return variable.size() > sign + 1;
  if (name == "NODE_OPTIONS") return has_any({"--require", "-r ", "--import", "loader"});
  if (is_one_of(name, {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"}))
    return has_any({"-javaagent", "-agentpath", "-agentlib"});
  return (name == "RUBYOPT" && has_any({"-r"})) || (name == "PERL5OPT" && has_any({"-M", "-m"}));
}

std::optional<Finding> deleted_files(const Package& package, const Package* known) {
  std::set<Digest> known_bytes;
  if (known != nullptr) {
    for (const auto* entries : {&known->entries, &known->unseen}) {
      for (const ScannedEntry& entry : *entries) known_bytes.insert(entry.sha256.value_or(Digest()));
    }
  }
  Texts credentials;
  Texts others;
  std::uint64_t bytes = 0;
  for (const ScannedEntry& entry : package.unseen) {
    const bool is_news =
        entry.sha256 ? entry.size > 0 && !known_bytes.contains(*entry.sha256) : !entry.link_target;
    if (!entry.path.starts_with(image_path::deleted) || !is_news) continue;
    (may_hold_credentials(entry.path) ? credentials : others).push_back(entry.path);
    bytes += entry.size;
  }
  if (credentials.empty() && others.empty()) return std::nullopt;
  Finding finding{
      .kind = Kind::deleted_files,
      .path = std::string(folder_of(image_path::deleted)),
      .reason = credentials.empty() ? "Still holds files that later layers delete or replace."
                                    : "Still holds deleted files with the names of credentials.",
      .summary = fmt::format(
          "{}, {}", counted(credentials.size() + others.size(), known != nullptr ? "new file" : "file"),
          human_bytes(bytes)),
      .could_be = credentials.empty() ? Level::low : Level::high};
  finding.add_fact("Credentials", std::move(credentials));
  finding.add_fact("Files", std::move(others));
  return finding;
}

bool is_image_record(const Package& package, std::string_view path) {
  return package.image && is_one_of(path, {image_path::config, folder_of(image_path::records),
                                           folder_of(image_path::deleted)});
}

std::vector<Finding> image_changes(const Call& call, const std::array<Package, 2>& packages) {
  std::vector<Finding> findings;
  const auto& [before, after] = packages;
  if (before.image && after.image) {
    ImageComparison(call, findings, packages).run();
  } else if (before.image || after.image) {
    findings.push_back(about_config(
        Kind::not_examined, {},
        fmt::format(
            "Only the {} version opened as a container image, so no user, command or layer was compared.",
            before.image ? "old" : "new")));
  }
  if (auto finding = deleted_files(after, &before)) findings.push_back(std::move(*finding));
  return findings;
}

}  // namespace rea::explain
