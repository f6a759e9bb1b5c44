#include <fmt/core.h>

#include <set>

#include "cli/admin/setup/config_text.h"
#include "ipc/shared/json.h"
#include "ipc/shared/text.h"
#include "ipc/shared/toml.h"
#include "ipc/shared/words.h"

namespace rea::cli {
namespace {

toml::table parse_table(std::string_view text) {
  try {
    return parse_toml(text);
  } catch (const toml::parse_error& fault) {
    throw ConfigError(fmt::format("is not valid TOML (line {}: {})", fault.source().begin.line,
                                  printable(fault.description())));
  }
}

// Dates and fractions, which no registration holds and no edit touches, become null.
Json json_of(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* number = node.as_integer()) return number->get();
  if (const auto* flag = node.as_boolean()) return flag->get();
  Json json;
  if (const auto* array = node.as_array()) {
    json = Json::array();
    for (const toml::node& item : *array) json.push_back(json_of(item));
  } else if (const auto* table = node.as_table()) {
    json = Json::object();
    for (const auto& [key, member] : *table) json[std::string(key.str())] = json_of(member);
  }
  return json;
}

// Lines count from 1. `text` ends with a newline.
std::size_t start_of_line(std::string_view text, std::size_t line) {
  std::size_t at = 0;
  for (; line > 1 && at < text.size(); --line) at = text.find('\n', at) + 1;
  return at;
}

std::size_t offset_of(std::string_view text, toml::source_position position) {
  std::size_t at = start_of_line(text, position.line);
  for (auto column = position.column; column > 1 && at < text.size(); --column) next_code_point(text, at);
  return at;
}

// The lines of a table's headers and settings. Comments on lines of their own are not among them.
void collect_lines(const toml::node& node, std::set<std::size_t>& lines) {
  const toml::table* table = node.as_table();
  const bool has_header = table != nullptr && !table->is_inline();
  const auto& source = node.source();
  for (auto line = source.begin.line; line <= (has_header ? source.begin : source.end).line; ++line)
    lines.insert(line);
  if (!has_header) return;
  for (const auto& [key, member] : *table) collect_lines(member, lines);
}

std::string without_table(std::string text, const toml::node& node) {
  std::set<std::size_t> lines;
  collect_lines(node, lines);
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    const std::size_t start = start_of_line(text, *line);
    text.erase(start, start_of_line(text, *line + 1) - start);
  }
  // The blank line that stood before a last table.
  if (text.ends_with("\n\n")) text.pop_back();
  if (text.ends_with("\r\n\r\n")) text.resize(text.size() - 2);
  return text;
}

std::string with_table(std::string text, const toml::table& table, const std::string& setting,
                       std::string_view newline) {
  const toml::source_position start = table.source().begin;
  if (table.is_inline())
    return text.insert(offset_of(text, start) + 1, " " + setting + (table.empty() ? " " : ","));
  return text.insert(start_of_line(text, start.line + 1), setting + std::string(newline));
}

}  // namespace

Json parse_toml_config(std::string_view text) {
  return json_of(parse_table(text));
}

// The values are texts and lists of texts, which TOML writes as JSON does; the keys need no quotes.
std::vector<std::string> toml_edits(std::string text, KeyPath path, const Json& value,
                                    std::string_view newline) {
  if (!text.empty() && !text.ends_with('\n')) text += newline;
  const toml::table root = parse_table(text);
  std::vector<const toml::node*> chain{&root};  // as far along `path` as there is anything
  for (const std::string& key : path) {
    const toml::node* next = chain.back()->as_table()->get(key);
    if (next == nullptr) break;
    chain.push_back(next);
  }
  if (chain.size() > path.size()) {
    if (value.is_null()) return {without_table(text, *chain.back())};
    const std::size_t start = offset_of(text, chain.back()->source().begin);
    return {text.replace(start, offset_of(text, chain.back()->source().end) - start, json_text(value))};
  }

  // A table may have a header, be inline, or exist only through dotted keys above it.
  const auto setting_from = [&](std::size_t depth) {
    return join(path.subspan(depth), ".") + " = " + json_text(value);
  };
  std::vector<std::string> edits{
      fmt::format("{1}{2}[{3}]{0}{4}{0}", newline, text, text.empty() ? "" : newline,
                  join(path.first(path.size() - 1), "."), setting_from(path.size() - 1))};
  for (std::size_t depth = chain.size() - 1; depth > 0; --depth) {
    edits.push_back(with_table(text, *chain[depth]->as_table(), setting_from(depth), newline));
  }
  edits.push_back(setting_from(0) + std::string(newline) + text);
  return edits;
}

}  // namespace rea::cli
