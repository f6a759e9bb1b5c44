#include "workers/content/capabilities/vocabulary.h"

#include <deque>
#include <initializer_list>
#include <string>
#include <unordered_set>
#include <utility>

#include "ipc/shared/words.h"
#include "workers/content/pattern.h"
#include "workers/scripts/word_sieve.h"

namespace rea::content {
namespace {

class TopicTable {
 public:
  using Row = std::pair<Topic, const char*>;

  TopicTable(std::initializer_list<Row> rows, RE2::Anchor anchor)
      : any_(alternatives(rows, &Row::second)), anchor_(anchor) {
    for (const auto& [topic, expression] : rows) rows_.emplace_back(topic, expression);
  }

  [[nodiscard]] std::optional<Topic> find(std::string_view text) const {
    if (!any_.find(text, 0, text.size(), anchor_)) return std::nullopt;
    for (const auto& [topic, pattern] : rows_) {
      if (pattern.find(text, 0, text.size(), anchor_)) return topic;
    }
    return std::nullopt;
  }

 private:
  Pattern any_;
  RE2::Anchor anchor_;
  std::deque<std::pair<Topic, Pattern>> rows_;
};

const TopicTable& javascript_functions() {
  static const TopicTable table(
      {{Topic::runs_programs,
        R"(child_process\.(?:exec|spawn|fork)|execa(?:\.\w+)?|cross-spawn(?:\.\w+)?|shelljs\.exec|Deno\.Command|Bun\.spawn|)"
        R"((?:.*\.)?(?:execSync|execFileSync|execFile|spawnSync))"},
       {Topic::evaluates_code, R"(eval|Function|vm\.(?:runIn\w+|Script|compileFunction)|.*\._compile)"},
       {Topic::uses_network,
        R"(fetch|XMLHttpRequest|WebSocket|EventSource|.*\.sendBeacon|node-fetch|axios(?:\.(?:get|post|put|request))?|)"
        R"((?:https?|http2|net|tls|dgram|undici)\.(?:get|request|fetch|connect|Socket|create(?:Connection|Server|Socket))|)"
        R"(dns\.(?:promises\.)?(?:lookup|resolve\w*))"},
       {Topic::reads_secrets, R"(document\.cookie)"}},
      RE2::ANCHOR_BOTH);
  return table;
}

const TopicTable& python_functions() {
  static const TopicTable table(
      {{Topic::runs_programs,
        R"(subprocess\.(?:run|call|Popen|check_\w+|get\w*output)|os\.(?:system|popen|(?:exec|spawn)[lv]p?e?|posix_spawnp?)|)"
        R"(pty\.spawn|asyncio\.create_subprocess_(?:exec|shell))"},
       {Topic::evaluates_code, R"(eval|exec|marshal\.loads)"},
       {Topic::uses_network,
        R"((?:.*\.)?(?:urlopen|urlretrieve)|(?:requests|httpx)\.(?:get|post|put|request)|socket\.(?:socket|create_connection)|)"
        R"(http\.client\.HTTPS?Connection|ftplib\.FTP|smtplib\.SMTP)"}},
      RE2::ANCHOR_BOTH);
  return table;
}

}  // namespace

std::optional<Topic> topic_of_function(std::string_view origin, scripts::Grammar grammar) {
  return (grammar == scripts::Grammar::python ? python_functions() : javascript_functions()).find(origin);
}

std::optional<Topic> topic_of_module(std::string_view name) {
  if (name == "child_process") return Topic::runs_programs;
  return is_one_of(name, {"http", "https", "http2", "net", "tls", "dgram", "dns"})
             ? std::optional(Topic::uses_network)
             : std::nullopt;
}

std::optional<Topic> topic_of_text(std::string_view text) {
  static const TopicTable table(
      {{Topic::reads_secrets,
        R"(\.npmrc\b|\.pypirc\b|\.ssh/|\bid_(?:rsa|ed25519)\b|\.aws/credentials|/etc/shadow\b|\.git-credentials\b|)"
        R"(\b(?:NPM|GITHUB|GH)_TOKEN\b|\bAWS_SECRET_ACCESS_KEY\b)"},
       {Topic::runs_programs,
        R"(\bchild_process\b|\|\s*(?:sudo )?(?:ba|z)?sh(?:\s|$)|/bin/(?:ba)?sh -c|\b(?:powershell|cmd)\.exe\b)"},
       {Topic::uses_network, R"(\b(?:curl|wget) +(?:-|["']?https?:)|/dev/tcp/)"}},
      RE2::UNANCHORED);
  constexpr std::size_t shortest = 3;
  return text.size() < shortest ? std::nullopt : table.find(text);
}

bool is_telling_module(std::string_view name) {
  return topic_of_module(name) ||
         is_one_of(name, {"execa", "cross-spawn", "shelljs", "vm", "node-fetch", "axios", "undici"});
}

bool is_telling_word(std::string_view word, scripts::Grammar grammar) {
  // clang-format off
  static const std::unordered_set<std::string_view> javascript{
      "child_process", "execa", "cross-spawn", "shelljs", "Deno", "Bun", "execSync", "execFileSync", "execFile",
      "spawnSync", "eval", "Function", "vm", "_compile", "fetch", "XMLHttpRequest", "WebSocket", "EventSource",
      "sendBeacon", "node-fetch", "axios", "http", "https", "http2", "net", "tls", "dgram", "undici", "dns",
      "cookie", "require", "createRequire", "getBuiltinModule", "_load", "atob"};
  static const std::unordered_set<std::string_view> python{
      "subprocess", "system", "popen", "posix_spawn", "posix_spawnp", "pty", "create_subprocess_exec",
      "create_subprocess_shell", "eval", "exec", "marshal", "urlopen", "urlretrieve", "requests", "httpx",
      "socket", "HTTPConnection", "HTTPSConnection", "ftplib", "smtplib", "__import__", "import_module",
      "b64decode", "urlsafe_b64decode", "fromhex", "unhexlify"};
  // clang-format on
  static const scripts::WordSieve sieve = [] {
    scripts::WordSieve filled;
    for (const std::string_view telling : javascript) filled.add(telling);
    return filled;
  }();
  if (grammar != scripts::Grammar::python) return sieve.may_hold(word) && javascript.contains(word);
  return python.contains(word) || is_one_of(word.substr(0, 5), {"execl", "execv"}) ||
         is_one_of(word.substr(0, 6), {"spawnl", "spawnv"});
}

}  // namespace rea::content
