#include <algorithm>

#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/content/capabilities/script_signs.h"
#include "workers/content/capabilities/vocabulary.h"
#include "workers/content/pattern.h"
#include "workers/content/reach/references.h"
#include "workers/scripts/shell.h"

namespace rea::content {
namespace {

class ShellSigns final : public scripts::ShellListener {
 public:
  explicit ShellSigns(std::string_view text) : text_(text) {
    static const Pattern secret(R"(\$\{?(?:(?:NPM|GITHUB|GH)_TOKEN|AWS_SECRET_ACCESS_KEY)\b)");
    secret.each_match(text, [&](std::string_view match) {
      secrets_.push_back(match.data() - text.data());
      return true;
    });
  }

  void on_command(const scripts::ShellCommand& command) override {
    const std::string line = join(command.words, " ");
    const std::string_view name =
        file_name(command.words[command.words[0] == "sudo" && command.words.size() > 1 ? 1 : 0]);
    std::set<Topic> topics = capabilities_in(line + "\n" + command.output);
    if (is_one_of(name, {"curl", "wget"})) topics.insert(Topic::uses_network);
    if (command.is_piped && is_one_of(name, {"sh", "bash", "zsh", "dash"}))
      topics.insert(Topic::runs_programs);
    // The code that an interpreter is given, as opposed to a message.
    if (language_run_by(name) != Language::unknown || !command.output.empty())
      topics.merge(capabilities_in(command.input));
    if (expands_a_secret(command.range)) topics.insert(Topic::reads_secrets);
    for (const Topic topic : topics)
      sight(topic, command.range, source_of(command.range).starts_with(command.words[0]) ? "" : line);
  }

  void on_assignment(std::string_view name, const std::string& value, scripts::Range range) override {
    constexpr std::size_t judged_bytes = 256;
    std::set<Topic> topics = capabilities_in(std::string(name) + "=" + value);
    if (expands_a_secret(range) ||
        topic_of_text(source_of(range).substr(0, judged_bytes)) == Topic::reads_secrets)
      topics.insert(Topic::reads_secrets);
    for (const Topic topic : topics) sight(topic, range, {});
  }

  void on_file_read(const std::string& path, scripts::Range range) override {
    if (const std::optional<Topic> topic = topic_of_text(path)) sight(*topic, range, {});
  }

  std::vector<Sighting> sightings;

 private:
  [[nodiscard]] std::string_view source_of(scripts::Range range) const {
    return text_.substr(range.begin, range.end - range.begin);
  }

  // Commands nest, so searching the text of each would cost the square of its length.
  [[nodiscard]] bool expands_a_secret(scripts::Range range) const {
    const auto next = std::ranges::lower_bound(secrets_, range.begin);
    return next != secrets_.end() && *next < range.end;
  }

  void sight(Topic topic, scripts::Range range, std::string_view meaning) {
    sightings.push_back(
        {.topic = topic, .match = source_of(range), .text = std::string(utf8_prefix(meaning, 140))});
  }

  std::string_view text_;
  std::vector<std::size_t> secrets_;  // where each is expanded
};

}  // namespace

ScriptSigns find_shell_signs(std::string_view text) {
  constexpr std::size_t longest_parsed = 256 << 10;
  ShellSigns signs(text);
  const bool is_parsed = scripts::read_shell_commands(text, signs, longest_parsed);
  return {std::move(signs.sightings), is_parsed};
}

}  // namespace rea::content
