#include "workers/scripts/shell.h"

#include <algorithm>
#include <map>
#include <utility>

#include "ipc/shared/words.h"
#include "workers/scripts/literals.h"

namespace rea::scripts {
namespace {

constexpr std::string_view unknown_word = "*";
constexpr std::string_view command_ends = "\n;&|()`";
constexpr std::size_t longest_variable = 2048;
constexpr std::string_view name_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

// After the first sign of %NAME% or %~dp0, as batch files write them.
std::size_t batch_variable_length(std::string_view rest) {
  if (rest.starts_with("~dp0")) return 4;
  const std::size_t end = rest.find_first_not_of(name_characters);
  return end > 1 && end != rest.npos && rest[end] == '%' ? end + 1 : 0;
}

std::string plain_word(std::string_view text) {
  // In the name of a script, a backslash is more likely the separator of a Windows path.
  const std::string_view ending = text.substr(std::min(text.rfind('.'), text.size()));
  const bool may_be_for_windows =
      is_one_of(ending, {".bat", ".cmd", ".exe", ".ps1", ".js", ".mjs", ".cjs", ".py", ".sh"});
  std::string word;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) {
      if (may_be_for_windows && name_characters.find(text[at + 1]) != text.npos) word += '/';
      if (text[++at] != '\n') word += text[at];
    } else if (const std::size_t length = text[at] == '%' ? batch_variable_length(text.substr(at + 1)) : 0;
               length > 0) {
      word.append(unknown_word).append(text[at + 1] == '~' ? "/" : "");
      at += length;
    } else {
      word += text[at];
    }
  }
  return word;
}

// $(command -v name) prints the path of that program.
std::string output_of(Node substitution) {
  std::string_view inside = substitution.first().text().substr(0, 100);
  for (const std::string_view lookup : {"command -v ", "which ", "type -p "}) {
    if (!inside.starts_with(lookup)) continue;
    inside.remove_prefix(lookup.size());
    inside = inside.substr(0, inside.find(' '));
    if (!inside.empty() && inside.find_first_of("$`\"'(") == inside.npos) return std::string(inside);
  }
  return std::string(unknown_word);
}

// The command at the start of `rest`, which is left at its end, without the line continuations in it.
std::string take_continued_command(std::string_view& rest) {
  std::string command;
  while (!rest.empty() && command_ends.find(rest.front()) == rest.npos) {
    const std::string_view next = rest.substr(0, rest.front() == '\\' ? 2 : 1);
    if (next != "\\\n") command += next;
    rest.remove_prefix(next.size());
  }
  return command;
}

// Of the line that `at` is in, or of the first of those that it continues.
std::size_t start_of_continued_line(std::string_view text, std::size_t at) {
  std::size_t start = text.rfind('\n', at) + 1;
  while (start >= 2 && text[start - 2] == '\\') start = text.rfind('\n', start - 2) + 1;
  return start;
}

class ShellReader {
 public:
  ShellReader(std::string_view text, ShellListener& listener) : text_(text), listener_(listener) {}

  void read_tree(const SyntaxTree& tree) {
    const auto enter = [&](Node node) {
      if (node.type() == "command") are_piped_.push_back(follows_pipe_);
      if (node.type() == "for_statement") read_loop(node);
      if (node.weight() == 1) follows_pipe_ = node.is_token("|") || node.is_token("|&");
      return true;
    };
    walk(tree.root(), enter, [&](Node node) { leave(node); });
  }

  // Without regard for quotes, here-documents or the patterns of a case.
  void read_loosely(std::size_t at, std::size_t end) {
    std::size_t joined_until = 0;
    for (bool is_piped = false; at < end;) {
      std::string_view rest = text_.substr(at, end - at);
      const bool is_comment = trim(rest.substr(0, 64)).starts_with("# ");
      const std::string_view part = rest.substr(0, rest.find_first_of(is_comment ? "\n`(" : command_ends));
      const Range range{static_cast<std::uint32_t>(at), static_cast<std::uint32_t>(at + part.size())};
      const bool is_command = !trim(part).starts_with('#');
      // Its lines are read apart as well, since a backslash continues nothing in a comment or a batch file.
      if (is_command && at >= joined_until && part.ends_with('\\')) {
        std::string_view after = rest;
        const std::string joined = take_continued_command(after);
        joined_until = end - after.size();
        read_loose_command(
            joined, {.is_piped = is_piped, .range = {range.begin, static_cast<std::uint32_t>(joined_until)}});
      }
      if (is_command) read_loose_command(part, {.is_piped = is_piped, .range = range});
      is_piped = rest.substr(part.size()).starts_with('|');
      at += part.size() + 1;
    }
  }

 private:
  void leave(Node node) {
    const std::string_view type = node.type();
    const Range range{node.begin(), node.end()};
    if (type == "command") {
      read_command(node);
    } else if (type == "variable_assignment") {
      assign(node.first().text(), word_of(node[Field::value]), range);
    } else if (type == "file_redirect" && sign_of(node) == "<") {
      listener_.on_file_read(word_of(node[Field::destination]), range);
    } else if (type == "heredoc_start") {
      is_heredoc_quoted_ = node.text().find_first_of("'\"\\") != text_.npos;
    } else if (type == "heredoc_body" && !is_heredoc_quoted_) {
      read_substitutions(node);
    }
  }

  // The grammar misses some of those in a here-document.
  void read_substitutions(Node body) {
    std::size_t at = body.begin();
    for (Node known = body.first();; known = known.next()) {
      if (known && known.type() != "command_substitution") continue;
      const std::size_t end = known ? known.begin() : body.end();
      for (; at < end; ++at) {
        const bool is_backquote = text_[at] == '`';
        if (text_[at] == '\\') ++at;
        if (!is_backquote && !(text_[at - 1] != '\\' && text_.substr(at, 2) == "$(")) continue;
        const std::size_t first = at + (is_backquote ? 1 : 2);
        at = std::min(text_.substr(0, end).find(is_backquote ? '`' : ')', first), end);
        read_loosely(first, at);
      }
      if (!known) return;
      at = known.end();
    }
  }

  static std::string_view sign_of(Node redirect) {
    const Node first = redirect.first_child();
    if (first.is(Kind::token)) return first.text();
    return first.text() == "2" ? "" : first.next_sibling().text();
  }

  void read_loop(Node loop) {
    ShellCommand command{.words = {"for"}, .range = {loop.begin(), loop[Field::body].begin()}};
    command.range.end = std::max(command.range.begin, command.range.end);
    for (Node child = loop.first(); child; child = child.next()) {
      if (child.field() == Field::value) add_word(command, child);
    }
    variables_[std::string(loop[Field::variable].text())] = unknown_word;
    listener_.on_command(command);
  }

  void read_command(Node node) {
    ShellCommand command{.is_piped = are_piped_.back(), .range = {node.begin(), node.end()}};
    are_piped_.pop_back();
    if (command.is_piped) command.input = echoed_;
    for (Node child = node.first(); child; child = child.next()) {
      if (child.field() == Field::name || child.field() == Field::argument) add_word(command, child);
      read_redirect(command, child);
    }
    // The grammar gives the redirections of the last command to the whole pipeline or list.
    Node whole = node;
    while (!whole.next() && is_one_of(whole.parent().type(), {"pipeline", "list", "negated_command"}))
      whole = whole.parent();
    if (whole.parent().type() == "redirected_statement") {
      for (Node redirect = whole.next(); redirect; redirect = redirect.next())
        read_redirect(command, redirect);
    }
    finish(command);
  }

  // It also takes the arguments that follow a redirection for part of it.
  void read_redirect(ShellCommand& command, Node redirect) {
    if (!redirect.type().ends_with("_redirect")) return;
    if (redirect.type() == "herestring_redirect") command.input = word_of(redirect.last());
    bool has_destination = false;
    for (Node child = redirect.first(); child; child = child.next()) {
      if (child.type() == "heredoc_body") {
        command.input = child.text();
      } else if (child.field() == Field::destination && !std::exchange(has_destination, true)) {
        if (sign_of(redirect).starts_with('>')) command.output = word_of(child);
      } else if (child.field() == Field::destination || child.field() == Field::argument) {
        add_word(command, child);
      }
    }
  }

  void read_loose_command(std::string_view part, ShellCommand command) {
    if (command.is_piped) command.input = echoed_;
    while (!(part = trim(part)).empty()) {
      const std::string_view text = part.substr(0, part.find_first_of(" \t"));
      part.remove_prefix(text.size());
      std::string word;
      for (std::string_view rest = text; !rest.empty();) {
        const std::string_view plain = rest.substr(0, rest.find_first_of("$\"'"));
        word += plain_word(plain);
        rest.remove_prefix(plain.size());
        const std::size_t end = rest.starts_with("${")  ? std::min(rest.find('}'), rest.size() - 1) + 1
                                : rest.starts_with('$') ? rest.find_first_not_of(name_characters, 1)
                                                        : 1;
        if (rest.starts_with('$')) word += value_of(rest.substr(0, end));
        rest.remove_prefix(std::min(end, rest.size()));
      }
      const std::size_t name_length = word.find_first_not_of(name_characters);
      if (!command.words.empty()) {
        command.words.push_back(std::move(word));
      } else if (name_length > 0 && name_length != word.npos && word[name_length] == '=') {
        assign(std::string_view(word).substr(0, name_length), word.substr(name_length + 1), command.range);
      } else if (!is_one_of(word, {"", "if", "then", "elif", "else", "while", "until", "do", "!", "{", "}",
                                   "export", "local"})) {
        command.words.push_back(std::move(word));
      }
    }
    finish(command);
  }

  void finish(ShellCommand& command) {
    std::vector<std::string>& words = command.words;
    const bool has_prefix =
        words.size() > 1 && is_one_of(words[0], {"time", "command", "builtin", "coproc"}) && words[1] != "-v";
    if (has_prefix) words.erase(words.begin());
    echoed_ = words.size() > 1 && (words[0] == "echo" || words[0] == "printf") ? words.back() : "";
    if (words.empty()) return;
    if (words.size() > 1 && words[0] == "read") variables_[words.back()] = unknown_word;
    if (words[0] == "env" || words[0] == "cross-env") {
      std::erase_if(words, [&](const std::string& word) {
        const std::size_t length = word.find_first_not_of(name_characters);
        const bool assigns = length > 0 && length != word.npos && word[length] == '=';
        if (assigns) assign(std::string_view(word).substr(0, length), word.substr(length + 1), command.range);
        return assigns;
      });
    }
    listener_.on_command(command);
  }

  void add_word(ShellCommand& command, Node node) {
    const std::string word = word_of(node);
    std::string_view rest = word == "{}" ? unknown_word : word;
    // The value of a variable is split into words.
    const bool is_split = node.text().starts_with('$') || node.text().ends_with("[@]}\"");
    for (std::size_t space = 0; is_split && (space = rest.find(' ')) != rest.npos;
         rest.remove_prefix(space + 1)) {
      if (space > 0) command.words.emplace_back(rest.substr(0, space));
    }
    command.words.emplace_back(rest);
  }

  std::string word_of(Node top) {
    std::string word;
    const auto enter = [&](Node node) {
      const std::string_view type = node.type();
      const std::string_view text = node.text();
      if (node.parent().type() == "array" && node != top && !word.empty() && !node.is(Kind::token))
        word += ' ';
      if (is_one_of(type, {"command_name", "concatenation", "string", "translated_string", "array"}))
        return true;
      if (type == "raw_string") {
        word += text.substr(1, text.size() - 2);
      } else if (type == "ansi_c_string") {
        word += unescaped(text.substr(2, text.size() - 3), StrayBackslash::kept);
      } else if (type == "simple_expansion" || type == "expansion") {
        word.append(text.substr(0, text.find('$'))) +=
            value_of(text.substr(std::min(text.find('$'), text.size())));
      } else if (type == "command_substitution") {
        word.append(text.substr(0, text.find_first_not_of(" \t\n"))) += output_of(node);
      } else if (node.weight() > 1) {
        word += unknown_word;
      } else if (node.is_token("\"")) {
        word += text.substr(0, text.find('"'));
      } else if (!node.is(Kind::token) || node.parent().type() != "array") {
        word += plain_word(text);
      }
      // The lines of a string are nodes, and the ends of lines are not.
      const Node next = node.next_sibling();
      if (next && node.parent().type() == "string")
        word += text_.substr(node.end(), next.begin() - node.end());
      return false;
    };
    walk(top, enter, [](Node) {});
    return word;
  }

  // Of $name or ${...}.
  std::string value_of(std::string_view expansion) {
    if (expansion.size() < 2) return std::string(expansion);
    std::string_view name =
        expansion.starts_with("${") ? expansion.substr(2, expansion.size() - 3) : expansion.substr(1);
    if (name.size() > longest_variable) return std::string(unknown_word);
    std::string_view suffix;
    // ${name:-default}
    if (const std::size_t at = name.find_first_of("-="); at != name.npos)
      listener_.on_possible_value(name.substr(at + 1));
    // ${name%suffix}
    if (const std::size_t at = name.find('%'); at != name.npos && name.find_first_of("*?[$") == name.npos) {
      suffix = name.substr(name.rfind('%') + 1);
      name = name.substr(0, at);
    }
    if (name.ends_with("[@]")) name.remove_suffix(3);
    // What npm tells its scripts.
    if (name == "npm_node_execpath" || name == "NODE") return "node";
    if (name == "npm_execpath") return "npm";
    const auto known = variables_.find(name);
    // The limit keeps a chain of doublings, and a long value that is used often, linear.
    if (known == variables_.end() || known->second.size() > expansion_left_) return std::string(unknown_word);
    expansion_left_ -= known->second.size();
    return known->second.substr(0,
                                known->second.size() - (known->second.ends_with(suffix) ? suffix.size() : 0));
  }

  // One that is set twice may have either value.
  void assign(std::string_view name, const std::string& value, Range range) {
    listener_.on_assignment(name, value, range);
    const auto [variable, is_first] = variables_.try_emplace(std::string(name), value);
    if (value.size() <= longest_variable && (is_first || variable->second == value)) return;
    listener_.on_possible_value(std::exchange(variable->second, unknown_word));
    listener_.on_possible_value(value);
  }

  std::string_view text_;
  ShellListener& listener_;
  std::size_t expansion_left_ = 4 * text_.size() + longest_variable;
  std::map<std::string, std::string, std::less<>> variables_;
  std::vector<bool> are_piped_;  // for each command that has begun
  std::string echoed_;           // by the last command
  bool follows_pipe_ = false;
  bool is_heredoc_quoted_ = false;
};

}  // namespace

bool read_shell_commands(std::string_view text, ShellListener& listener, std::size_t longest_parsed) {
  ShellReader reader(text, listener);
  const std::optional<SyntaxTree> tree =
      text.size() <= longest_parsed ? SyntaxTree::parse(text, Grammar::shell) : std::nullopt;
  if (tree) reader.read_tree(*tree);
  if (tree && !tree->first_error()) return true;
  reader.read_loosely(tree ? start_of_continued_line(text, *tree->first_error()) : 0, text.size());
  return false;
}

}  // namespace rea::scripts
