#include "workers/artifact/readers/rpm_header_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "workers/artifact/readers/attributes.h"
#include "workers/streams/codecs.h"

namespace rea::artifact {
namespace {

struct NamedTag {
  std::string_view name;
  std::uint32_t tag;
};

constexpr auto metadata_tags = std::to_array<NamedTag>({
    {"Name", rpm_tag::name},
    {"Version", rpm_tag::version},
    {"Release", rpm_tag::release},
    {"Architecture", rpm_tag::architecture},
    {"License", rpm_tag::license},
    {"URL", 1020},
    {"Summary", 1004},
    {"Requires", 1049},
    {"Provides", 1047},
    {"Conflicts", 1054},
    {"Obsoletes", 1090},
});

// Others are shown by their number.
constexpr auto other_tags = std::to_array<NamedTag>({
    {"Epoch", rpm_tag::epoch},
    {"Description", 1005},
    {"Distribution", 1010},
    {"Vendor", rpm_tag::vendor},
    {"Packager", 1015},
    {"Group", 1016},
    {"OS", 1021},
    {"Source RPM", 1044},
    {"Prefixes", 1098},
    {"Compiler flags", 1122},
    {"Platform", 1132},
    {"Package format", 5114},
    {"Source package", 5120},
});

// When, where and how the package was built, and what it repeats or derives from the files of the payload.
constexpr auto routine_tags = std::to_array<std::uint32_t>(
    {63,   100,  1006, 1007, 1009, 1028, 1030, 1033, 1034, 1035, 1036, 1039, 1040, 1045, 1046, 1064, 1080,
     1094, 1095, 1096, 1097, 1116, 1117, 1118, 1124, 1125, 1126, 1140, 1141, 1142, 1143, 1144, 1145, 1146,
     5008, 5009, 5010, 5011, 5062, 5092, 5093, 5097, 5112, 5113, 5115, 5116, 5121, 5122, 5123, 5124});

// Three lists of one length.
struct RelationTags {
  std::string_view name;
  std::uint32_t names;
  std::uint32_t flags;
  std::uint32_t versions;
};

constexpr auto dependency_tags = std::to_array<RelationTags>({
    {"requires", 1049, 1048, 1050},
    {"provides", 1047, 1112, 1113},
    {"conflicts", 1054, 1053, 1055},
    {"obsoletes", 1090, 1114, 1115},
    {"recommends", 5046, 5048, 5047},
    {"suggests", 5049, 5051, 5050},
    {"supplements", 5052, 5054, 5053},
    {"enhances", 5055, 5057, 5056},
});

struct ScriptTags {
  std::string_view name;
  std::uint32_t body;
  std::uint32_t interpreter;
  std::uint32_t flags;  // whether macros in the body are expanded, which can run commands
};

constexpr auto script_tags = std::to_array<ScriptTags>({
    {"pretrans", 1151, 1153, 5024},
    {"prein", 1023, 1085, 5020},
    {"postin", 1024, 1086, 5021},
    {"preun", 1025, 1087, 5022},
    {"postun", 1026, 1088, 5023},
    {"posttrans", 1152, 1154, 5025},
    {"preuntrans", 5103, 5105, 5107},
    {"postuntrans", 5104, 5106, 5108},
    {"verify", 1079, 1091, 5026},
    {"triggers", 1065, 1092, 5027},
    {"filetriggers", 5066, 5067, 5068},
    {"transfiletriggers", 5076, 5077, 5078},
});

struct TriggerTags {
  RelationTags conditions;
  std::uint32_t script_numbers;
  std::uint32_t bodies;
};

constexpr auto trigger_tags = std::to_array<TriggerTags>({
    {{"triggers", 1066, 1068, 1067}, 1069, 1065},
    {{"filetriggers", 5069, 5072, 5071}, 5070, 5066},
    {{"transfiletriggers", 5079, 5082, 5081}, 5080, 5076},
});

template <class Value>
Value at_or_empty(const std::vector<Value>& values, std::uint64_t index) {
  return index < values.size() ? values[index] : Value{};
}

// The words whose bits are set in `flags`, joined by `separator`.
std::string flag_words(std::uint64_t flags,
                       std::initializer_list<std::pair<unsigned, std::string_view>> words,
                       std::string_view separator) {
  std::string text;
  for (const auto& [bit, word] : words)
    if ((flags >> bit & 1) != 0) text.append(text.empty() ? "" : separator).append(word);
  return text;
}

class HeaderFiles {
 public:
  HeaderFiles(std::deque<Member>& members, const RpmHeader& header) : members_(members), header_(header) {}

  void add_all() {
    add_metadata();
    for (const ScriptTags& script : script_tags) add_script(script);
    for (const TriggerTags& trigger : trigger_tags) add_conditions(trigger);
    for (const RelationTags& tags : dependency_tags) {
      std::string text;
      for (const std::string& relation : relations(tags)) text += relation + '\n';
      add(tags.name, std::move(text));
    }
    add_changelog();
    add_the_rest();
  }

 private:
  void add(std::string_view name, std::string text) {
    if (!text.empty()) members_.push_back(made_member(fmt::format("RPM/{}", name), std::move(text)));
  }

  std::vector<std::string_view> texts(std::uint32_t tag) { return noting(tag, header_.texts(tag)); }
  std::vector<std::uint64_t> numbers(std::uint32_t tag) { return noting(tag, header_.numbers(tag)); }

  template <class Values>
  Values noting(std::uint32_t tag, Values values) {
    if (!values.empty()) shown_.insert(tag);
    return values;
  }

  void add_metadata() {
    std::string text;
    for (const auto& [name, tag] : metadata_tags)
      for (const std::string_view value : texts(tag)) text += fmt::format("{}: {}\n", name, value);
    for (const auto& script : script_tags)
      for (const std::string_view word : texts(script.interpreter))
        text += fmt::format("Interpreter({}): {}\n", script.name, word);
    members_.push_back(made_member("RPM/metadata", std::move(text)));
  }

  // rpm runs the interpreter with its arguments even where there is no body.
  void add_script(const ScriptTags& script) {
    std::string body;
    for (const std::string_view part : texts(script.body)) body.append(body.empty() ? "" : "\n").append(part);
    std::string interpreter;
    for (const std::string_view word : texts(script.interpreter)) interpreter += fmt::format("{}\n", word);
    const std::vector<std::uint64_t> flags = numbers(script.flags);
    for (std::size_t index = 0; index < flags.size(); ++index)
      if (flags[index] != 0)
        interpreter += fmt::format("(script {} has the flags {})\n", index, flags[index]);
    if (!body.empty() && interpreter == "/bin/sh\n") interpreter.clear();
    add(script.name, std::move(body));
    add(fmt::format("{}.interpreter", script.name), std::move(interpreter));
  }

  // "glibc >= 2.3"
  std::vector<std::string> relations(const RelationTags& tags) {
    const auto flags = numbers(tags.flags);
    const auto versions = texts(tags.versions);
    std::vector<std::string> found;
    for (const std::string_view name : texts(tags.names)) {
      const std::string_view version = at_or_empty(versions, found.size());
      const std::string sign =
          flag_words(at_or_empty(flags, found.size()), {{1, "<"}, {2, ">"}, {3, "="}}, "");
      found.push_back(version.empty() ? std::string(name) : fmt::format("{} {} {}", name, sign, version));
    }
    return found;
  }

  void add_conditions(const TriggerTags& trigger) {
    const auto flags = numbers(trigger.conditions.flags);
    const auto script_numbers = numbers(trigger.script_numbers);
    const auto bodies = texts(trigger.bodies);
    std::string text;
    for (std::size_t index = 0; const std::string& condition : relations(trigger.conditions)) {
      const std::uint64_t script = at_or_empty(script_numbers, index);
      const std::string moment = flag_words(at_or_empty(flags, index++),
                                            {{25, "prein"}, {16, "in"}, {17, "un"}, {18, "postun"}}, ",");
      text += fmt::format("{} {}: script {} of {} bytes\n", moment, condition, script,
                          at_or_empty(bodies, script).size());
    }
    add(fmt::format("{}.conditions", trigger.conditions.name), std::move(text));
  }

  void add_changelog() {
    const auto authors = texts(1081);
    const auto notes = texts(1082);
    std::string text;
    for (std::size_t index = 0; index < std::max(authors.size(), notes.size()); ++index)
      text += fmt::format("* {}\n{}\n\n", at_or_empty(authors, index), at_or_empty(notes, index));
    add("changelog", std::move(text));
  }

  // What the payload does not show: a ghost is not in it, and a changed config file is not overwritten.
  std::string flagged_files() {
    const auto flags = numbers(rpm_tag::file_flags);
    const auto folder_numbers = header_.numbers(rpm_tag::folder_indexes);
    const auto names = header_.texts(rpm_tag::base_names);
    const auto folders = header_.texts(rpm_tag::folder_names);
    std::string text;
    for (std::size_t index = 0; index < std::min(flags.size(), names.size()); ++index) {
      const std::string words =
          flag_words(flags[index], {{0, "config"}, {3, "missingok"}, {4, "noreplace"}, {6, "ghost"}}, ", ");
      if (words.empty()) continue;
      gather(text, fmt::format("File {}{}: {}\n", at_or_empty(folders, at_or_empty(folder_numbers, index)),
                               names[index], words));
    }
    return text;
  }

  void add_the_rest() {
    const std::string files = flagged_files();
    std::string text;
    for (const std::uint32_t tag : header_.tags()) {
      if (shown_.contains(tag) || std::ranges::binary_search(routine_tags, tag)) continue;
      const auto* const known = std::ranges::find(other_tags, tag, &NamedTag::tag);
      const std::string name =
          known != other_tags.end() ? std::string(known->name) : fmt::format("Tag {}", tag);
      for (const std::string_view value : header_.texts(tag))
        gather(text, fmt::format("{}: {}\n", name, value));
      for (const std::uint64_t value : header_.numbers(tag))
        gather(text, fmt::format("{}: {}\n", name, value));
      if (!header_.bytes(tag).empty())
        gather(text, fmt::format("{}: {}\n", name, short_text(header_.bytes(tag))));
    }
    add("header", text + files);
  }

  std::deque<Member>& members_;
  const RpmHeader& header_;
  std::set<std::uint32_t> shown_;
};

}  // namespace

void add_header_files(std::deque<Member>& members, const RpmHeader& header) {
  HeaderFiles(members, header).add_all();
}

}  // namespace rea::artifact
