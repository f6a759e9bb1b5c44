#include "workers/content/capabilities/electron.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <set>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/content/capabilities/script_signs.h"
#include "workers/content/reach/references.h"

namespace rea::content {
namespace {

using scripts::Field;
using scripts::Kind;
using scripts::Node;
using scripts::Relevance;

// Each by what stays the same from build to build, with what to show.
using ElectronFacts = std::map<Topic, std::map<std::string, std::string>>;

struct WebPreference {
  std::string_view name;
  bool safe_value;
  bool is_distinctive = true;  // its name alone says that it is Electron's
};

// From the security checklist in Electron's documentation.
constexpr auto web_preferences = std::to_array<WebPreference>({
    {"nodeIntegration", false},
    {"nodeIntegrationInWorker", false},
    {"nodeIntegrationInSubFrames", false},
    {"contextIsolation", true},
    {"webSecurity", true},
    {"allowRunningInsecureContent", false},
    {"enableRemoteModule", false},
    {"webviewTag", false},
    {"enableBlinkFeatures", false},
    {"sandbox", true, false},
    {"experimentalFeatures", false, false},
});

const WebPreference* web_preference_named(std::string_view name) {
  const auto found = std::ranges::find(web_preferences, name, &WebPreference::name);
  return found == web_preferences.end() ? nullptr : &*found;
}

bool is_addon_loader(std::string_view module) {
  return module.ends_with(".node") || module == "bindings" || module == "node-gyp-build";
}

Relevance electron_relevance(const scripts::Token& token) {
  const std::string_view text = token.text;
  if (token.is_text())
    return text.starts_with("electron") && text.size() < 20 ? Relevance::source
           : is_addon_loader(text)                          ? Relevance::needed
                                                            : Relevance::none;
  if (token.kind != scripts::Token::Kind::word || text.size() < 6) return Relevance::none;
  const bool is_needed = web_preference_named(text) != nullptr ||
                         is_one_of(text, {"ipcMain", "ipcRenderer", "contextBridge", "BrowserWindow",
                                          "webContents", "webPreferences", "preload", "dlopen"});
  return is_needed ? Relevance::source : Relevance::none;
}

class ElectronReader {
 public:
  explicit ElectronReader(scripts::Script& script) : script_(script), values_(script.values) {}

  ElectronFacts run() && {
    for (scripts::NodeId id = 0; id < script_.tree.size(); ++id) {
      const Node node = script_.tree[id];
      if (node.is(Kind::call, Kind::construct)) read_call(node);
      if (node.is(Kind::object)) read_preferences(node);
      if (node.is(Kind::import)) read_load(node[Field::source]);
      if (node.is(Kind::assignment) && node.first().is(Kind::member, Kind::subscript)) {
        const WebPreference* preference = web_preference_named(values_.key_of(node.first()));
        if (preference != nullptr && preference->is_distinctive) judge(*preference, node[Field::right]);
      }
    }
    return std::move(facts_);
  }

 private:
  void add(Topic topic, const std::string& fact, const std::string& detail = {}) {
    facts_[topic].emplace(fact, fact + detail);
  }

  std::string shown(Node node) {
    std::string text(utf8_prefix(values_.text_of(node), 160));
    std::ranges::replace(text, scripts::gap, '*');
    return text;
  }

  void read_call(Node call) {
    const std::string origin = "." + values_.origin_of(call[Field::function]);
    const std::string method = origin.substr(origin.rfind('.') + 1);
    const auto is_of = [&](std::string_view object) {
      return origin.ends_with(fmt::format(".{}.{}", object, method));
    };
    const Node first = call[Field::arguments].first();
    if (scripts::is_loader(origin.substr(1))) read_load(first);
    if (origin == ".process.dlopen") add(Topic::native_addon, shown(first.next()));
    if (origin.find("electron") == origin.npos && origin.find("ipc") == origin.npos &&
        origin.find("contextBridge") == origin.npos && !is_of("webContents") && method != "BrowserWindow")
      return;
    if (method == "BrowserWindow" || origin.starts_with(".electron.app.") || is_of("ipcMain"))
      add(Topic::electron_script, "main process");
    if (is_of("contextBridge") && method.starts_with("exposeIn")) {
      add(Topic::electron_script, "preload script");
      const Node key = method == "exposeInIsolatedWorld" ? first.next() : first;
      read_exposed(shown(key), key.next(), 0);
    }
    for (const std::string_view side : {"ipcMain", "ipcRenderer", "webContents"}) {
      const bool listens =
          side != "webContents" && is_one_of(method, {"handle", "handleOnce", "on", "once", "addListener"});
      if (!is_of(side) || !(listens || is_one_of(method, {"invoke", "send", "sendSync", "postMessage"})))
        continue;
      add(Topic::ipc_channel, fmt::format("{}.{} {}", side, method, shown(first)),
          listens ? handler_of(first.next()) : "");
    }
  }

  // With the offset that `rea decompile` takes.
  std::string handler_of(Node argument) {
    const Node handler = values_.definition_of(argument);
    if (!handler.is_function())
      return argument.weight() <= 8 ? " → " + std::string(utf8_prefix(argument.text(), 60)) : "";
    const std::string name = name_of_function(handler);
    return fmt::format(" → {} at {:#x}", name.empty() ? "function" : name, script_.range_of(handler).begin);
  }

  void read_exposed(const std::string& name, Node exposed, int depth) {
    constexpr int deepest = 3;
    const Node api = values_.definition_of(exposed);
    // One that is met again is not listed again, or objects that share members could multiply.
    if (!api.is(Kind::object) || !api.first() || depth == deepest || !exposed_.insert(api.id()).second)
      return add(Topic::exposed_api, name + whole_module(exposed));
    for (Node member = api.first(); member; member = member.next()) {
      const std::string member_name(utf8_prefix(values_.key_of(member), 80));
      const Node value = member.is(Kind::pair)    ? member[Field::value]
                         : member.is(Kind::other) ? member.first()
                                                  : member;
      read_exposed(name + "." + (member_name.empty() ? "*" : member_name), value, depth + 1);
    }
  }

  // A page that is given one of these can do all that the preload script can.
  std::string whole_module(Node value) {
    const std::string origin = values_.origin_of(value);
    const std::string_view root = std::string_view(origin).substr(0, origin.find('.'));
    return is_one_of(root, {"electron", "ipcRenderer", "require", "fs", "child_process", "eval"}) ||
                   origin == "process"
               ? " = " + origin
               : "";
  }

  void read_load(Node specifier) {
    if (const std::string name = shown(specifier); is_addon_loader(name)) {
      const Node addon = specifier.parent().parent().parent()[Field::arguments].first();
      add(Topic::native_addon, name.ends_with(".node")
                                   ? name
                                   : fmt::format("{}({})", name, addon == specifier ? "" : shown(addon)));
    }
  }

  void read_preferences(Node object) {
    bool is_electrons = values_.key_of(object.parent()) == "webPreferences" ||
                        object.parent().first().text() == "webPreferences";
    for (Node pair = object.first(); pair && !is_electrons; pair = pair.next()) {
      const WebPreference* preference = web_preference_named(values_.key_of(pair));
      is_electrons = preference != nullptr && preference->is_distinctive;
    }
    for (Node pair = object.first(); pair && is_electrons; pair = pair.next()) {
      const std::string name = values_.key_of(pair);
      const Node value = pair.is(Kind::pair) ? pair[Field::value] : pair;
      if (name == "preload") add(Topic::electron_script, "preloads " + shown(value));
      if (const WebPreference* preference = web_preference_named(name)) judge(*preference, value);
    }
  }

  void judge(const WebPreference& preference, Node value) {
    const std::string_view text = values_.definition_of(value).text();
    const bool is_true = is_one_of(text, {"true", "!0", "1"});
    const bool is_false = is_one_of(text, {"false", "!1", "0", "''", "\"\""});
    if ((preference.safe_value ? is_true : is_false) || text == "undefined" || text == "void 0") return;
    add(Topic::unsafe_preference, fmt::format("{}: {}", preference.name,
                                              is_true                      ? "true"
                                              : is_false                   ? "false"
                                              : values_.constant_of(value) ? shown(value)
                                                                           : "computed"));
  }

  scripts::Script& script_;
  scripts::Values& values_;
  ElectronFacts facts_;
  std::set<scripts::NodeId> exposed_;
};

bool may_concern_electron(std::string_view text) {
  return std::ranges::any_of(
      std::array<std::string_view, 8>{"electron", "webPreferences", "ipcMain", ".node\"", ".node'", ".node`",
                                      "node-gyp-build", "'bindings')"},
      [&](std::string_view word) {
        return memmem(text.data(), text.size(), word.data(), word.size()) != nullptr;
      });
}

ElectronFacts electron_facts_in(std::string_view text, bool is_typescript) {
  if (!may_concern_electron(text)) return {};
  RelevantPart part =
      parse_relevant_part(text, scripts::Grammar::javascript, is_typescript, electron_relevance);
  // No pattern stands in for these facts, so they are worth a whole tree.
  const bool is_worth_more = text.find("webPreferences") != text.npos || text.find("ipcMain") != text.npos ||
                             text.find("contextBridge") != text.npos;
  if (!part.script && !part.is_empty && is_worth_more)
    part.script = scripts::Script::parse(text, scripts::Grammar::javascript);
  if (part.script) return ElectronReader(*part.script).run();
  if (part.is_empty || !is_worth_more) return {};
  return {{Topic::unsafe_preference,
           {{fmt::format("unread {}", text.size()),
             "unknown: the script is too large or too tangled to parse"}}}};
}

}  // namespace

void compare_electron_scripts(Report& report, std::string_view path, std::optional<std::string_view> before,
                              std::string_view after) {
  if (language_of(path, after) != Language::javascript || path.ends_with(".d.ts")) return;
  const ElectronFacts current = electron_facts_in(after, is_typescript(path));
  if (current.empty()) return;
  ElectronFacts previous = electron_facts_in(before.value_or(""), is_typescript(path));
  for (const auto& [topic, facts] : current) {
    std::vector<std::string> gained;
    for (const auto& [key, text] : facts) {
      if (!previous[topic].contains(key)) gained.push_back(text);
    }
    observe(report, topic, std::move(gained));
  }
}

}  // namespace rea::content
