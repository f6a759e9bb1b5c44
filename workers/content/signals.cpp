#include "workers/content/signals.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <map>
#include <optional>
#include <unordered_set>

#include "ipc/edit_kind.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/content/capabilities/script_signs.h"
#include "workers/content/comments.h"
#include "workers/content/pattern.h"

namespace rea::content {
namespace {

struct Capability {
  Topic topic;
  const char* expression;
};

// For text that has no syntax tree: other languages, code in data, and scripts that do not parse.
constexpr std::array<Capability, 5> capabilities{{
    {Topic::runs_programs,
     R"(\bchild_process\b|\b(?:execSync|execFileSync|execFile|spawnSync)\s*\(|\bsubprocess\.\w|)"
     R"(\bos\.(?:system|popen|exec\w+)\(|\|\s*(?:sudo )?(?:ba|z)?sh(?:\s|$)|/bin/(?:ba)?sh -c|)"
     R"(\b(?:powershell|cmd)\.exe\b|\bfrom subprocess import\b|\bIO\.popen\b|\bOpen3\.)"},
    {Topic::evaluates_code, R"((?:^|[^\w.$])eval\s*\(|\bnew Function\s*\(|\bvm\.runIn\w+\(|\._compile\(|)"
                            R"(\bexec\((?:base64|zlib|marshal|compile)\b|\bmarshal\.loads\()"},
    {Topic::uses_network,
     R"((?:require\s*\(|from|import\s*\()\s*["'](?:node:)?(?:https?|http2|net|tls|dgram|dns)["']|)"
     R"((?:^|[^\w.$])fetch\(|\bnew (?:XMLHttpRequest|WebSocket)\b|\.sendBeacon\(|\burlopen\(|)"
     R"(\brequests\.(?:get|post|put)\(|\bsocket\.socket\(|\b(?:curl|wget) +(?:-|["']?https?:)|/dev/tcp/|)"
     R"(\bNet::HTTP\b)"},
    {Topic::reads_secrets,
     R"(\.npmrc\b|\.pypirc\b|\.ssh/|\bid_(?:rsa|ed25519)\b|\.aws/credentials|/etc/shadow\b|)"
     R"(\.git-credentials\b|\b(?:NPM|GITHUB|GH)_TOKEN\b|\bAWS_SECRET_ACCESS_KEY\b|\bdocument\.cookie\b|)"
     R"((?:stringify|entries|dumps|dict|str)\((?:process\.env|os\.environ)\))"},
    {Topic::encoded_data, R"((?:\\x[0-9a-fA-F]{2}){24}|\b_0x[0-9a-f]{4,6}\(|)"
                          R"((?:atob|b64decode|Buffer\.from)\(\s*["'][A-Za-z0-9+/]{40})"},
}};

// One pass tells whether any capability is worth looking for, and most changes have none.
const Pattern& any_capability() {
  static const Pattern pattern(alternatives(capabilities, &Capability::expression));
  return pattern;
}

const Pattern& pattern_of(const Capability& capability) {
  static std::map<Topic, Pattern> compiled;
  return compiled.try_emplace(capability.topic, capability.expression).first->second;
}

void observe_if_new(Report& report, Topic topic, const Pattern& pattern, std::string_view added,
                    std::string_view before) {
  if (!pattern.is_in(added) || pattern.is_in(before)) return;
  constexpr std::size_t enough = 5;
  std::vector<std::string> excerpts;
  std::size_t seen = 0;
  pattern.each_match(added, [&](std::string_view match) {
    std::string excerpt = in_context(added, match);
    if (excerpts.empty() || excerpts.back() != excerpt) excerpts.push_back(std::move(excerpt));
    return ++seen < enough;
  });
  observe(report, topic, std::move(excerpts));
}

// For the topics that have no sighting yet.
void add_matches(std::vector<Sighting>& sightings, std::string_view bytes, CommentStyle style) {
  std::set<Topic> sighted;
  for (const Sighting& sighting : sightings) sighted.insert(sighting.topic);
  std::optional<Comments> comments;
  any_capability().each_match(bytes, [&](std::string_view match) {
    if (!comments) comments.emplace(bytes, style);
    for (const Capability& capability : capabilities) {
      if (!sighted.contains(capability.topic) && pattern_of(capability).matches(match) &&
          !comments->code_in(trim(match)).empty())
        sightings.push_back({capability.topic, trim(match)});
    }
    return true;
  });
}

ScriptSigns signs_in(std::string_view bytes, CommentStyle style) {
  ScriptSigns signs{.is_complete = false};
  if (style == CommentStyle::javascript || style == CommentStyle::typescript)
    signs = find_script_signs(bytes, scripts::Grammar::javascript, style == CommentStyle::typescript);
  if (style == CommentStyle::python && !declares_odd_encoding(bytes))
    signs = find_script_signs(bytes, scripts::Grammar::python);
  if (style == CommentStyle::shell) signs = find_shell_signs(bytes);
  if (!signs.is_complete) add_matches(signs.sightings, bytes, style);
  return signs;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char byte = 0;
    const bool is_escape = text[at] == '%' && digits.size() == 2 &&
                           std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    decoded += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return decoded;
}

// `found` is a view into `bytes`. A certificate gives the tag and the length of a URL before it, and the
// fields that follow open with what reads as "0" or "1" and a length. Anything else there is part of the URL,
// so that two odd bytes in front cannot hide the end of a host.
std::string_view within_der_field(std::string_view bytes, std::string_view found) {
  std::string_view before = bytes.substr(0, found.data() - bytes.data());
  if (before.size() < 2) return found;
  std::size_t length = static_cast<unsigned char>(before.back());
  before.remove_suffix(1);
  if (length >= 0x80 && before.ends_with('\x81')) {
    before.remove_suffix(1);
  } else if (before.size() >= 2 && before[before.size() - 2] == '\x82' &&
             static_cast<unsigned char>(before.back()) <= max_line_bytes >> 8) {
    length += std::size_t{static_cast<unsigned char>(before.back())} << 8;
    before.remove_suffix(2);
  }
  constexpr char uri_tag = '\x86';
  constexpr char ia5_string_tag = '\x16';
  if (!before.ends_with(uri_tag) && !before.ends_with(ia5_string_tag)) return found;
  // An address in numbers may have a 0 or a 1 in every other place.
  const std::string_view kept = found.substr(0, length);
  if (std::ranges::none_of(kept.substr(std::min(kept.find("://"), kept.size())),
                           [](unsigned char c) { return std::isalpha(c) != 0; }))
    return found;
  for (std::size_t tag = length; tag < found.size(); tag += 2) {
    if (found[tag] != '0' && found[tag] != '1') return found;
  }
  return kept;
}

// What a URL's parser takes for the user name at the start of `rest`, with its "@". `opener` stands before
// the URL. The search ends before the next "://".
std::string_view user_name_in(std::string_view rest, char opener) {
  const bool is_quoted = opener == '"' || opener == '\'' || opener == '`';
  const auto ends_it = [&](char c) {
    if (c <= ' ' || c > '~' || std::strchr("/?#\\", c) != nullptr) return true;
    return is_quoted ? c == opener : std::strchr("\"'`<>", c) != nullptr;
  };
  const std::string_view authority(rest.begin(), std::ranges::find_if(rest, ends_it));
  return authority.substr(0, authority.rfind('@') + 1);
}

std::vector<std::string_view> readable_runs(std::string_view bytes) {
  constexpr std::size_t shortest = 8;
  std::vector<std::string_view> runs;
  for (std::size_t at = 0, start = 0; at <= bytes.size(); ++at) {
    if (at < bytes.size() && bytes[at] >= ' ' && bytes[at] <= '~') continue;
    if (at - start >= shortest) runs.push_back(bytes.substr(start, at - start));
    start = at + 1;
  }
  return runs;
}

std::vector<std::string> only_in(const std::vector<std::string_view>& these,
                                 const std::vector<std::string_view>& others) {
  std::unordered_set<std::string_view> seen(others.begin(), others.end());
  std::vector<std::string> result;
  for (std::string_view text : these) {
    if (seen.insert(text).second) result.emplace_back(text);
  }
  return result;
}

}  // namespace

std::string in_context(std::string_view text, std::string_view match) {
  constexpr std::size_t lead = 40;
  constexpr std::size_t length = 140;
  const std::size_t at = match.data() - text.data() + (match.starts_with('\n') ? 1 : 0);
  std::size_t start = at;
  while (start > 0 && at - start < lead && text[start - 1] != '\n') --start;
  while (start < at && (text[start] & 0xc0) == 0x80) ++start;
  const std::string_view excerpt = utf8_prefix(text.substr(start), length);
  return std::string(trim(excerpt.substr(0, excerpt.find('\n'))));
}

void observe(Report& report, Topic topic, std::vector<std::string> values) {
  if (values.empty()) return;
  const auto total = static_cast<std::uint32_t>(values.size());
  values.resize(std::min(values.size(), max_observed_values));
  for (std::string& value : values) value.resize(utf8_prefix(value, max_line_bytes).size());
  report.observations.push_back({topic, std::move(values), total});
}

std::vector<std::string> missing_from(const std::set<std::string>& others,
                                      const std::set<std::string>& these) {
  std::vector<std::string> missing;
  std::set_difference(these.begin(), these.end(), others.begin(), others.end(), std::back_inserter(missing));
  return missing;
}

Subject subject_of(std::string_view changed_code) {
  struct Sign {
    Subject subject;
    Pattern pattern;
  };
  using enum EditKind;
  static const std::array<Sign, 5> signs{{
      {{Interest::addresses, touches_urls},
       Pattern(R"(\bnew URL\(|\burl\.parse\(|\burl(?:parse|join)\(|\w://\w)")},
      {{Interest::addresses, touches_redirects}, Pattern(R"((?i)redirect|proxy_?url)")},
      {{Interest::credentials, touches_credentials},
       Pattern(
           R"((?i)passw(?:or)?d|authori[sz]|authenticat|credential|[cx]srf|cookie|api_?key|access_?token|)"
           R"(\bsudo\b|\bchmod\b)")},
      {{Interest::credentials, touches_cryptography},
       Pattern(R"((?i)certificate|(?:en|de)crypt|private_?key|\brandom(?:Int|Bytes)?\()")},
      {{Interest::validation, touches_validation},
       Pattern(R"(__proto__|Object\.create\(null\)|)"
               R"(\binnerHTML\b|\bnew RegExp\(|(?i:saniti[sz]e|\bescape|\binvalid\b|forbidden|overflow))")},
  }};
  constexpr std::array kind_of_capability{touches_programs, touches_evaluation, touches_network,
                                          touches_secrets, touches_encoded_data};
  if (changed_code.empty()) return {Interest::comments};
  if (shows_a_capability(changed_code)) {
    for (std::size_t index = 0; index < capabilities.size(); ++index) {
      if (pattern_of(capabilities.at(index)).is_in(changed_code))
        return {Interest::capability, kind_of_capability.at(index)};
    }
  }
  const auto sign =
      std::ranges::find_if(signs, [&](const Sign& each) { return each.pattern.is_in(changed_code); });
  return sign != signs.end() ? sign->subject : Subject();
}

bool shows_a_capability(std::string_view code) {
  return any_capability().is_in(code);
}

std::set<Topic> capabilities_in(std::string_view code) {
  std::set<Topic> topics;
  for (const Capability& capability : capabilities) {
    if (pattern_of(capability).is_in(code)) topics.insert(capability.topic);
  }
  return topics;
}

std::vector<Sighting> find_capabilities(std::string_view path, std::string_view bytes) {
  return signs_in(bytes, comment_style_of(path, bytes)).sightings;
}

void observe_capabilities(Report& report, CommentStyle style, std::string_view before,
                          std::string_view after) {
  constexpr std::size_t enough = 5;
  const ScriptSigns signs = signs_in(after, style);
  if (std::ranges::count(signs.sightings, Topic::loads_code, &Sighting::topic) == std::ssize(signs.sightings))
    return;
  std::vector<Sighting> known = signs_in(before, style).sightings;
  // What only a pattern found may have been there, and as harmless, all along.
  if (!signs.is_complete) add_matches(known, before, style);
  for (const Capability& capability : capabilities) {
    if (std::ranges::count(known, capability.topic, &Sighting::topic) > 0) continue;
    std::vector<std::string> excerpts;
    for (const Sighting& sighting : signs.sightings) {
      if (sighting.topic != capability.topic || excerpts.size() == enough) continue;
      std::string excerpt = sighting.text.empty() ? in_context(after, sighting.match) : sighting.text;
      if (excerpts.empty() || excerpts.back() != excerpt) excerpts.push_back(std::move(excerpt));
    }
    observe(report, capability.topic, std::move(excerpts));
  }
}

// Searching for "://" is many times faster than running a pattern over a large file.
std::vector<std::string_view> urls_in(std::string_view text) {
  static const Pattern host(R"([\w.:@%\[\]-]+)");
  static const Pattern path(R"([/?#][\w./?#:@%&=+~!$*-]*)");
  std::vector<std::string_view> urls;
  const auto add = [&](std::size_t start, std::size_t from) {
    const auto name = host.find(text, from, text.npos, RE2::ANCHOR_START);
    if (!name) return;
    const std::size_t end = from + name->size();
    const auto rest = path.find(text, end, std::max(end, start + max_line_bytes), RE2::ANCHOR_START);
    std::string_view url = within_der_field(text, text.substr(start, end - start + rest.value_or("").size()));
    while (url.ends_with('.') || url.ends_with(':')) url.remove_suffix(1);
    urls.push_back(url);
  };
  for (std::size_t at = text.find("://"); at != text.npos; at = text.find("://", at + 3)) {
    const std::string lead =
        ascii_lower(text.substr(at - std::min<std::size_t>(at, 5), std::min<std::size_t>(at, 5)));
    for (std::string_view scheme : {"https", "http", "wss", "ws", "ftp"}) {
      if (!lead.ends_with(scheme)) continue;
      const std::size_t start = at - scheme.size();
      const std::string_view user = user_name_in(text.substr(at + 3), start > 0 ? text[start - 1] : ' ');
      // A shell reads the host of "http://a;b@c" as a, and a URL's parser as c, so both count.
      const bool is_split = user.find_first_of(";&|,()<>\"'`") != user.npos || user.find("IFS") != user.npos;
      if (is_split) add(start, at + 3);
      add(start, at + 3 + user.size());
      break;
    }
  }
  return urls;
}

std::string host_of(std::string_view url) {
  static const Pattern authority(R"(^\w+://(?:[^/?#]*@)?([^/?#]*))");
  // An IPv4 address may be written as one number.
  static const Pattern name(
      R"(^((?:[\w-]+\.)+[a-zA-Z][\w-]*|\d\w*(?:\.\d\w*)+|\[[\w:]+\]|(?:\d{8,12}|0[xX][[:xdigit:]]{7,})\b))");
  static const Pattern inert(
      R"((.*\.)?(example\.(com|org|net)|w3\.org|json-schema\.org)|127\.0\.0\.1|\[::1\])");
  std::string host;
  if (!authority.is_in(url, &host) || !name.is_in(percent_decoded(host), &host)) return {};
  host = ascii_lower(host);
  return inert.matches(host) ? std::string() : host;
}

void observe_matches(Report& report, std::string_view added, std::string_view before) {
  if (!shows_a_capability(added)) return;
  for (const Capability& capability : capabilities)
    observe_if_new(report, capability.topic, pattern_of(capability), added, before);
}

void observe_addresses(Report& report, std::string_view added, std::string_view before) {
  const std::vector<std::string_view> candidates = urls_in(added);
  if (candidates.empty()) return;
  const std::vector<std::string_view> known = urls_in(before);
  std::vector<std::string> gained = only_in(candidates, known);
  if (gained.empty()) return;
  std::unordered_set<std::string> known_hosts{""};
  for (std::string_view url : known) known_hosts.insert(host_of(url));

  std::vector<std::string> urls;
  std::vector<std::string> hosts;
  for (std::string& url : gained) {
    std::string host = host_of(url);
    if (host.empty()) continue;
    if (known_hosts.insert(host).second) hosts.push_back(std::move(host));
    urls.push_back(std::move(url));
  }
  observe(report, Topic::host, std::move(hosts));
  observe(report, Topic::url, std::move(urls));
}

void observe_advisories(Report& report, std::string_view added, std::string_view before) {
  static const Pattern advisory(
      R"(\b(?:(?:CVE|CAN)-\d{4}-\d{4,8}|GHSA(?:-[a-z0-9]{4}){3}|(?:DSA|DLA|USN)-\d{3,5}(?:-\d)?|)"
      R"((?:RUSTSEC|PYSEC|GO)-\d{4}-\d{1,5})\b)");
  const auto named_in = [](std::string_view text) {
    std::vector<std::string_view> names;
    advisory.each_match(text, [&](std::string_view name) {
      names.push_back(name);
      return true;
    });
    return names;
  };
  observe(report, Topic::advisory, only_in(named_in(added), named_in(before)));
}

std::string readable_text(std::string_view bytes) {
  std::string text;
  for (const std::string_view run : readable_runs(bytes)) {
    // The length of a field may be readable too.
    const std::size_t end =
        std::min(within_der_field(bytes, run).size(), 1 + within_der_field(bytes, run.substr(1)).size());
    text.append(run.substr(0, end)) += '\n';
  }
  return text;
}

void observe_strings(Report& report, std::string_view before, std::string_view after) {
  const std::vector<std::string_view> old_runs = readable_runs(before);
  const std::vector<std::string_view> new_runs = readable_runs(after);
  observe(report, Topic::string_gained, only_in(new_runs, old_runs));
  observe(report, Topic::string_lost, only_in(old_runs, new_runs));
}

}  // namespace rea::content
