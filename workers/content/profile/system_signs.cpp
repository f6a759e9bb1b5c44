#include "workers/content/profile/system_signs.h"

#include <deque>
#include <initializer_list>
#include <optional>
#include <string>

#include "workers/content/pattern.h"

namespace rea::content {
namespace {

struct SignRule {
  std::optional<Topic> topic;  // none for text that is only passed over
  const char* expression;
};

// One pass finds the places, and only there is each rule tried.
class SignRules {
 public:
  SignRules(std::initializer_list<SignRule> rules)
      : rules_(rules), any_(alternatives(rules, &SignRule::expression)) {
    for (const SignRule& rule : rules) patterns_.emplace_back(rule.expression);
  }

  [[nodiscard]] std::vector<Sighting> find(std::string_view bytes) const {
    std::vector<Sighting> sightings;
    any_.each_match(bytes, [&](std::string_view match) {
      const std::size_t at = match.data() - bytes.data();
      for (std::size_t index = 0; index < rules_.size(); ++index) {
        if (!patterns_[index].find(bytes, at, at + match.size(), RE2::ANCHOR_BOTH)) continue;
        if (const std::optional<Topic> topic = rules_[index].topic) sightings.push_back({*topic, match});
        break;
      }
      return true;
    });
    return sightings;
  }

 private:
  std::vector<SignRule> rules_;
  Pattern any_;
  std::deque<Pattern> patterns_;
};

constexpr const char* start_up_places =
    R"([/"'`]\.(?:bashrc|zshrc|zshenv|bash_profile|zprofile)\b|[~}E]/\.profile\b|\bcrontab +-|/etc/cron[.t]|)"
    R"(/var/spool/cron|\bauthorized_keys\b|Library/Launch(?:Agents|Daemons)|CurrentVersion\\{1,2}Run|)"
    R"(\bschtasks(?:\.exe)? +/|\.config/(?:autostart|systemd/user)|/etc/ld\.so\.preload|\.git/hooks\b|)"
    R"(\bcore\.hooksPath\b)";

}  // namespace

std::vector<Sighting> find_system_signs(std::string_view text) {
  static const SignRules rules{
      {Topic::persists, start_up_places},
      {Topic::persists, R"(\b(?:systemctl|deb-systemd-helper) +(?:-[\w-]+ +)*enable +\S|)"
                        R"(\bupdate-rc\.d +\S{1,60} +(?:defaults|enable)|\blaunchctl +(?:load|bootstrap)\b)"},
      {Topic::reads_secrets,
       R"([/"'`][._]netrc\b|\.kube/config\b|\.docker/config\.json|\bwallet\.dat\b|[/\\"']Login Data\b|\bfind-generic-password\b)"},
      {Topic::takes_privileges,
       R"(\b(?:adduser|useradd|addgroup|groupadd|usermod) +(?:--?[a-zA-Z]|["$])|\bsetcap +["'$c-]|)"
       R"(\bchmod +(?:-\w+ +)?(?:[ugoa]*\+[rwx]*s|0?[2467][0-7]{3})\b|\bdpkg-statoverride +(?:-[\w-]+ +)*--add|)"
       R"(\b(?:process|os)\.set(?:e|re|res)?[ug]id\(|[(\[]["'`](?:sudo|pkexec|doas)["'` ]|(?m:^)[ \t]*sudo +[\w-]|)"
       R"((?:>|\btee(?: -a)?|\(["']) */etc/sudoers)"},
      {Topic::loads_code,
       R"(\bprocess\.dlopen\(|\b(?:CDLL|WinDLL|LoadLibrary)\(|\bimport_module\([a-zA-Z_]|\b__import__\([a-zA-Z_]|)"
       R"(\bspec_from_file_location\(|\bpickle\.loads?\(|\bWebAssembly\.(?:instantiate\w*|compile\w*|Module)\(|)"
       R"(\b(?:XSLoader::load|insmod +\S))"},
      // Or else each match among these options would make the search read to their end again.
      {std::nullopt, R"(\b(?:systemctl|deb-systemd-helper|dpkg-statoverride) +(?:-[\w-]+ +)+)"},
  };
  return rules.find(text);
}

std::vector<Sighting> find_binary_signs(std::string_view bytes) {
  // Go links statically and keeps its functions' names.
  static const SignRules rules{
      {Topic::persists, start_up_places},
      {Topic::reads_secrets, R"(/etc/g?shadow\b|\.ssh/id_|\.aws/credentials|\.git-credentials|\.netrc\b|)"
                             R"(\.npmrc\b|\.pypirc\b|\.kube/config|\.docker/config\.json)"},
      {Topic::runs_programs, R"(os/exec\.\(\*Cmd\)\.Start\x00)"},
      {Topic::uses_network, R"(\bnet\.\(\*(?:Dialer\)\.DialContext|ListenConfig\)\.Listen)\x00)"},
      {Topic::loads_code, R"(\bplugin\.Open\x00)"},
      {Topic::encoded_data, R"(This file is packed with the UPX\b)"},
  };
  return rules.find(bytes);
}

}  // namespace rea::content
