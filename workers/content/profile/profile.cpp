#include "workers/content/profile/profile.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>
#include <utility>

#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/content/build_stamps.h"
#include "workers/content/bytecode.h"
#include "workers/content/capabilities/vocabulary.h"
#include "workers/content/comments.h"
#include "workers/content/compare.h"
#include "workers/content/continued_urls.h"
#include "workers/content/declarations.h"
#include "workers/content/decompress.h"
#include "workers/content/ecosystems/ecosystem.h"
#include "workers/content/hidden_text.h"
#include "workers/content/module_code.h"
#include "workers/content/pattern.h"
#include "workers/content/profile/gist.h"
#include "workers/content/profile/identity.h"
#include "workers/content/profile/system_signs.h"
#include "workers/content/roles.h"
#include "workers/content/signals.h"

namespace rea::content {
namespace {

constexpr std::size_t sign_lead_bytes = 28;
constexpr std::size_t sign_bytes = 120;

std::string_view name_of(Language language) {
  switch (language) {
    case Language::javascript: return "JavaScript";
    case Language::python: return "Python";
    case Language::ruby: return "Ruby";
    case Language::perl: return "Perl";
    case Language::shell: return "shell";
    default: return {};
  }
}

// Source in which no calls are recognised.
std::string_view other_language_of(std::string_view path) {
  static const std::map<std::string_view, std::string_view> by_ending{
      {"c", "C"},           {"cc", "C++"},    {"cpp", "C++"},       {"cxx", "C++"},
      {"m", "Objective-C"}, {"go", "Go"},     {"rs", "Rust"},       {"java", "Java"},
      {"kt", "Kotlin"},     {"cs", "C#"},     {"swift", "Swift"},   {"php", "PHP"},
      {"lua", "Lua"},       {"tcl", "Tcl"},   {"el", "Emacs Lisp"}, {"ps1", "PowerShell"},
      {"vbs", "VBScript"},  {"pyx", "Cython"}};
  const auto found = by_ending.find(extension_of(path));
  return found == by_ending.end() ? "" : found->second;
}

// Bytecode that REA does not read: a WebAssembly component, or that of an old or unreleased Python.
std::string_view other_bytecode_of(std::string_view path, std::string_view bytes) {
  if (bytes.starts_with(std::string_view("\0asm", 4))) return "other WebAssembly";
  return path.ends_with(".pyc") ? "other Python bytecode" : "";
}

// A loader carries its payload as a resource or a constant.
bool embeds_a_program(std::string_view bytes) {
  static const Pattern start(R"(\x7fELF[\x01\x02]{2}\x01\C\x00{8}|MZ)");
  bool is_found = false;
  start.each_match(bytes.substr(1), [&](std::string_view match) {
    return !(is_found = is_executable(bytes.substr(match.data() - bytes.data())));
  });
  return is_found;
}

// "Process.Start" or "WebClient..ctor". A namespace would fill the line.
std::string class_and_member(const std::string& name) {
  const std::size_t member = name.rfind('.');
  if (member == name.npos || member < 2) return name;
  return name.substr(name.rfind('.', member - 2) + 1);
}

void sight_urls(std::string_view text, std::vector<Sighting>& sightings) {
  for (std::string_view url : urls_in(text)) {
    if (url.ends_with('$')) url.remove_suffix(1);  // the start of a template's substitution
    sightings.push_back({Topic::host, url});
  }
}

// Both readings of a continued URL count, since not every language joins such lines.
void sight_urls_of_script(std::string_view path, std::string_view text, std::vector<Sighting>& sightings) {
  sight_urls(text, sightings);
  for (ContinuedUrl& url : continued_urls(path, text)) {
    if (url.joined.ends_with('$')) url.joined.pop_back();
    sightings.push_back({Topic::host, url.start, {}, std::move(url.joined)});
  }
}

// With the URLs that it names.
std::vector<Sighting> signs_in_string(std::string_view text) {
  std::vector<Sighting> sightings = find_binary_signs(text);
  std::ranges::move(find_system_signs(text), std::back_inserter(sightings));
  if (topic_of_text(text)) std::ranges::move(find_capabilities({}, text), std::back_inserter(sightings));
  sight_urls(text, sightings);
  return sightings;
}

// ELF's ET_REL in either byte order, or Mach-O's MH_OBJECT.
bool is_object(std::string_view bytes) {
  static const Pattern header(
      R"(^(?:\x7fELF\C(?:\x01\C{10}\x01\x00|\x02\C{10}\x00\x01)|[\xce\xcf]\xfa\xed\xfe\C{8}\x01\x00))");
  return header.is_in(bytes.substr(0, 18));
}

bool is_picture(std::string_view bytes) {
  return bytes.starts_with("\x89PNG") || bytes.starts_with("\xff\xd8\xff") || bytes.starts_with("GIF8") ||
         bytes.starts_with(std::string_view("\0\0\1\0", 4));  // an icon
}

bool looks_minified(std::string_view text) {
  constexpr std::size_t long_line = 1000;
  std::size_t in_long_lines = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (line.size() > long_line && !line.starts_with("//")) in_long_lines += line.size();
  }
  return in_long_lines > text.size() / 2;
}

// From the start of the match's line or string if that is near, and else from a word shortly before it.
std::string excerpt_at(std::string_view bytes, std::size_t at, bool is_binary) {
  const auto ends_it = [&](char c) { return is_binary ? c < ' ' || c > '~' : c == '\n'; };
  for (int skipped = 0; skipped < 2 && at < bytes.size() && ends_it(bytes[at]); ++skipped) ++at;
  std::size_t start = at;
  while (start > 0 && at - start < sign_bytes && !ends_it(bytes[start - 1])) --start;
  while (start < at && (bytes[start] == ' ' || bytes[start] == '\t')) ++start;
  if (at - start > sign_lead_bytes) {
    const std::size_t gap = bytes.substr(at - sign_lead_bytes, sign_lead_bytes).find_first_of(" ;,={(");
    start = gap == bytes.npos || is_binary ? at : at - sign_lead_bytes + gap + 1;
    while (start < at && (bytes[start] == ' ' || bytes[start] == '=')) ++start;
  }
  const std::string_view rest = utf8_prefix(bytes.substr(start), sign_bytes);
  return std::string(trim({rest.begin(), std::ranges::find_if(rest, ends_it)}));
}

bool is_manual(std::string_view path) {
  static const Pattern page(R"((?:^|/)man/(?:[^/]+/)?man\w+/[^/]+$)");
  return page.is_in(path);
}

void sort_by_place(std::vector<Sighting>& sightings) {
  std::ranges::stable_sort(sightings, {}, [](const Sighting& one) { return one.match.data(); });
}

// There, "#" opens a rule and not a comment.
bool has_selectors(std::string_view path) {
  return is_one_of(extension_of(path), {"css", "scss", "less", "html", "htm", "svg", "vue"});
}

// In a file of settings, where a comment needs no space after its mark.
void drop_remarks(std::string_view text, std::vector<Sighting>& sightings) {
  sort_by_place(sightings);
  std::string_view line;
  std::erase_if(sightings, [&](const Sighting& one) {
    while (!text.empty() && text.data() <= one.match.data()) line = trim(take_line(text));
    return (line.starts_with('#') && !line.starts_with("#define")) || line.starts_with("Documentation=");
  });
}

// A name that is computed, but can only be that of a bundle's own module or of a JSON file.
bool loads_nothing_new(const Sighting& sighting) {
  static const Pattern load(
      R"([\w$]+\((?:\d+|[\w$.]+\.(?:join|resolve)\((?:[\w$."'/ -]|\(\)|,)*\.json["']\))\))");
  return sighting.topic == Topic::loads_code && load.matches(sighting.match);
}

class Profiler {
 public:
  Profiler(const Question& question, std::string_view bytes, std::uint32_t most_signs)
      : question_(question), use_(question.use), bytes_(bytes), most_signs_(most_signs) {}

  Profile run() && {
    const std::string& path = question_.path;
    if (path.find("node_modules/") == path.npos) profile_.identity = identity_in(path, bytes_);
    const std::vector<std::string> install_scripts =
        compare_declarations(report_, question_, std::nullopt, bytes_);
    if (profile_.identity && !profile_.identity->name.empty()) observe_entry_points();
    if (is_executable(bytes_)) {
      is_module_code(bytes_) ? read_module() : read_program();
    } else if (!is_prose(use_.role) && use_.role != Role::media) {
      unwrap();
      // A compressed archive may begin with a long text.
      if (is_text(question_, bytes_) && plain_.find('\0') == std::string::npos) {
        read_text();
      } else if (is_module_code(bytes_)) {
        read_module();
      } else if (is_bytecode(bytes_)) {
        read_classes();
      } else {
        read_binary();
      }
    }
    profile_.is_object = is_object(bytes_);
    profile_.is_masquerade = is_masquerade();
    list_signs();
    for (const std::string& script : install_scripts) list_signs_in_install_script(script);
    return std::move(profile_);
  }

 private:
  // Bundlers import real images, and install scripts copy examples into place.
  [[nodiscard]] bool is_masquerade() const {
    if (!use_.is_disguised || use_.is_guess || !use_.via) return false;
    const std::string& path = question_.path;
    const bool is_named_as_prose = path.ends_with(".md") || path.ends_with(".txt") || path.ends_with(".rst");
    return role_of(path) == Role::media ? report_.form != Form::binary
                                        : is_named_as_prose && !path.ends_with("CMakeLists.txt") &&
                                              std::ranges::any_of(sightings_, [](const Sighting& one) {
                                                return one.topic != Topic::host;
                                              });
  }

  // A comparison leaves out those of a package that is new.
  void observe_entry_points() {
    std::vector<std::string> targets;
    const Manifest manifest = read_manifest(question_.path, bytes_).value_or(Manifest());
    for (const auto& [key, target] : manifest.entry_points) targets.push_back(key + ": " + target);
    if (std::ranges::count(report_.observations, Topic::entry_point, &Observation::topic) == 0)
      observe(report_, Topic::entry_point, std::move(targets));
  }

  void unwrap() {
    if ((is_compressed(bytes_) || question_.path.ends_with(".gz")) && is_code(use_.role)) {
      std::optional<std::string> plain = decompress(bytes_);
      if (plain) bytes_ = plain_ = std::move(*plain);
      if (!plain) report_.caveats.insert(Caveat::malformed);
    }
    if (bytes_.starts_with("\xff\xfe") || bytes_.starts_with("\xfe\xff"))
      bytes_ = plain_ = decode_saved_text(std::string(bytes_));
  }

  void read_program() {
    report_.form = Form::executable;
    compare_entitlements(report_, {}, find_build_stamps(bytes_).entitlements);
    sightings_ = find_binary_signs(bytes_);
    sight_urls(bytes_, sightings_);
  }

  void read_classes() {
    report_.form = Form::bytecode;
    const bool is_dex = bytes_.starts_with("dex\n");
    profile_.language = is_dex ? "DEX" : "Java class";
    bool is_partial = false;
    sightings_ = find_bytecode_capabilities(bytes_, is_partial);
    if (is_partial) report_.caveats.insert(Caveat::malformed);
    // The path of a class file already names the class.
    if (!is_dex) {
      for (Sighting& sighting : sightings_) sighting.function.erase(0, sighting.function.rfind('.') + 1);
    }
    std::ranges::move(find_binary_signs(bytes_), std::back_inserter(sightings_));
    sight_urls(bytes_, sightings_);
  }

  void read_module() {
    // Python's functions are named after the path, which a place has already.
    ModuleCode code = read_module_code(file_name(question_.path), bytes_);
    if (is_executable(bytes_)) {
      for (ModuleCode::Call& call : code.calls)
        call = {call.topic, class_and_member(call.caller), class_and_member(call.callee)};
      for (ModuleCode::String& string : code.strings) string.user = class_and_member(string.user);
    }
    report_.form = Form::bytecode;
    profile_.language = code.language;
    profile_.damage = utf8_prefix(code.damage, max_line_bytes);
    if (code.damage.empty() && embeds_a_program(bytes_)) profile_.damage = "it embeds another program";
    for (const ModuleCode::Call& call : code.calls)
      add_sign({call.topic, {}, call.caller}, 0,
               [&] { return std::string(utf8_prefix(call.callee, sign_bytes)); });

    // A string may be part of a longer one, and is stored in the file as well. Its user says the most.
    std::ranges::stable_partition(code.strings, [](const auto& string) { return !string.user.empty(); });
    std::set<std::string_view> sighted;
    for (const ModuleCode::String& string : code.strings) {
      if (string.is_documentation) continue;
      for (Sighting& sighting : signs_in_string(string.text)) {
        if (!sighted.insert(sighting.match).second && string.user.empty()) continue;
        sighting.function = string.user;
        add_sign(sighting, 0,
                 [&] { return excerpt_at(string.text, sighting.match.data() - string.text.data(), false); });
      }
    }
    if (!code.has_other_parts) return;
    sightings_ = find_binary_signs(bytes_);
    sight_urls(bytes_, sightings_);
    std::erase_if(sightings_, [&](const Sighting& one) { return sighted.contains(one.match); });
  }

  void read_binary() {
    report_.form = Form::binary;
    profile_.language =
        is_executable(bytes_) ? "compressed native" : other_bytecode_of(question_.path, bytes_);
    if (!plain_.empty() && is_picture(bytes_)) profile_.language = "compressed image";
    if (!is_code(use_.role) && profile_.language.empty()) return;
    // A script with stray bytes in it still runs, but bytecode holds only names.
    if (profile_.language.empty()) sightings_ = find_capabilities(question_.path, bytes_);
    std::vector<Sighting> named;
    if (std::ranges::all_of(sightings_, [](const Sighting& one) { return one.function.empty(); }))
      named = find_binary_signs(bytes_);
    if (profile_.language.empty() && may_be_script(question_, bytes_)) return add_named(std::move(named));
    std::ranges::move(named, std::back_inserter(sightings_));
    if (!profile_.language.empty()) return sight_urls(bytes_, sightings_);
    sight_urls_of_script(question_.path, bytes_, sightings_);
  }

  // With the paths, commands and URLs that a script names outside its comments.
  void add_named(std::vector<Sighting> named = {}) {
    std::ranges::move(find_system_signs(bytes_), std::back_inserter(named));
    sight_urls_of_script(question_.path, bytes_, named);
    if (named.empty()) return;
    const Comments comments(bytes_, comment_style_of(question_.path, bytes_));
    std::erase_if(named, [&](const Sighting& one) { return comments.code_in(one.match).empty(); });
    std::ranges::move(named, std::back_inserter(sightings_));
  }

  void read_text() {
    const std::string& path = question_.path;
    Language language = language_of(path, bytes_);
    const bool is_script = !name_of(language).empty();
    const bool is_install_input = use_.read >= Trigger::unasked && path.ends_with(".json");
    if (!is_code(use_.role) && !is_script && !is_install_input) return;
    // Manual pages and type declarations name what they do not do.
    const bool is_surely_run =
        use_.runs >= Trigger::unasked || (use_.runs != Trigger::none && !use_.is_guess);
    if (use_.is_manifest || (!is_surely_run && (path.ends_with(".d.ts") || (!is_script && is_manual(path)))))
      return;
    if (use_.runs >= Trigger::unasked) {
      const Hook* hook = find_hook(path, installed_place(path));
      if (language == Language::unknown && hook != nullptr) language = hook->language;
      profile_.gist = utf8_prefix(gist_of_hook(path, bytes_, language), max_line_bytes);
      profile_.starts_nothing = starts_nothing(path, bytes_, language);
    }
    const bool is_other = !other_language_of(path).empty() && !bytes_.starts_with("#!");
    if (!path.ends_with("DEBIAN/triggers"))
      profile_.language = is_other ? other_language_of(path) : name_of(language);
    if (language == Language::javascript && looks_minified(bytes_)) report_.form = Form::minified;

    sightings_ = find_capabilities(path, bytes_);
    std::erase_if(sightings_, loads_nothing_new);
    add_named();
    if (!is_script && !has_selectors(path)) drop_remarks(bytes_, sightings_);
    sight_hidden_text();
  }

  void sight_hidden_text() {
    Report hidden;
    observe_hidden_text(hidden, bytes_, {}, use_.role);
    for (const Observation& observation : hidden.observations) {
      for (const std::string& excerpt : observation.values) {
        const std::size_t at = bytes_.find(excerpt);
        sightings_.push_back({Topic::hidden_text, bytes_.substr(at == bytes_.npos ? 0 : at, 0), {}, excerpt});
      }
    }
  }

  void list_signs() {
    const bool is_binary = report_.form >= Form::executable;
    sort_by_place(sightings_);
    std::uint32_t line = 1;
    const char* counted_to = bytes_.data();
    for (const Sighting& sighting : sightings_) {
      const char* start = sighting.match.data();
      if (!is_binary) line += std::count(std::exchange(counted_to, start), start, '\n');
      add_sign(sighting, is_binary ? 0 : line,
               [&] { return excerpt_at(bytes_, start - bytes_.data(), is_binary); });
    }
  }

  // A manifest's commands are code, though the rest of it is not.
  void list_signs_in_install_script(std::string_view script) {
    const std::string_view command = script.substr(script.find(": ") + 1);
    std::vector<Sighting> sightings = find_capabilities("install.sh", command);
    std::ranges::move(find_system_signs(command), std::back_inserter(sightings));
    sight_urls_of_script("install.sh", command, sightings);
    for (const Sighting& sighting : sightings) {
      add_sign(sighting, 0, [&] {
        const std::size_t at = sighting.match.data() - script.data();
        return at < sign_bytes ? std::string(utf8_prefix(script, 2 * sign_bytes))
                               : excerpt_at(script, at, false);
      });
    }
  }

  template <class Excerpt>
  void add_sign(const Sighting& sighting, std::uint32_t line, Excerpt excerpt) {
    Sign sign{sighting.topic, line, std::string(utf8_prefix(sighting.function, sign_bytes))};
    sign.text = utf8_prefix(sighting.text, 2 * sign_bytes);
    if (sighting.topic == Topic::host) {
      const std::string_view url = sighting.text.empty() ? sighting.match : sighting.text;
      sign.text = utf8_prefix(url, sign_bytes);
      sign.host = utf8_prefix(host_of(url), 2 * sign_bytes);
      if (sign.host.empty() || !hosts_.insert(sign.host).second) return;
    }
    Tally& tally = tallies_[sighting.topic];
    if (sign.text.empty()) sign.text = excerpt();
    if (tally.listed > 0 && sighting.topic != Topic::host) {
      const Sign& last = tally.previous;
      // A line counts once, unless it is a whole minified file. Without lines, a text does.
      const bool is_same_place = line > 0 ? report_.form != Form::minified
                                          : last.text == sign.text && last.function == sign.function;
      if (last.line == line && is_same_place) return;
    }
    tally.previous = sign;
    if (tally.listed == (sighting.topic == Topic::host ? max_signs_per_topic : most_signs_)) {
      ++profile_.signs[tally.last].more;
    } else {
      ++tally.listed;
      tally.last = profile_.signs.size();
      profile_.signs.push_back(std::move(sign));
    }
  }

  struct Tally {
    std::uint32_t listed = 0;
    std::size_t last = 0;  // among the profile's signs
    Sign previous;         // listed or not
  };

  const Question& question_;
  const Use& use_;
  std::string_view bytes_;
  std::uint32_t most_signs_;
  std::string plain_;
  std::vector<Sighting> sightings_;
  std::map<Topic, Tally> tallies_;
  std::unordered_set<std::string> hosts_;
  Profile profile_;
  Report& report_ = profile_.report;
};

}  // namespace

Profile profile_of(const Question& question, std::string_view bytes, std::uint32_t most_signs) {
  return Profiler(question, bytes, std::clamp(most_signs, 1U, max_signs_per_topic)).run();
}

}  // namespace rea::content
