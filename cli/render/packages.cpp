#include "cli/render/packages.h"

#include <fmt/core.h>

#include "ipc/shared/json.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"

namespace rea::cli {
namespace {

const std::string& text_at(const Json& object, const char* key) {
  return object.at(key).get_ref<const std::string&>();
}

// Line ends and tabs keep their meaning; every other control character is spelled out.
std::string inert_lines(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::string_view run = text.substr(0, text.find_first_of("\t\r\n"));
    shown += printable(run);
    text.remove_prefix(run.size());
    if (text.starts_with("\r\n")) text.remove_prefix(1);
    if (text.empty()) break;
    shown += text[0] == '\r' ? printable("\r") : std::string(1, text[0]);
    text.remove_prefix(1);
  }
  return shown.empty() || shown.ends_with('\n') ? shown : shown + '\n';
}

std::string hex_dump(std::string_view hex, std::uint64_t offset, const Style& style) {
  constexpr std::size_t digits_per_line = 32;
  std::string dump;
  for (std::size_t start = 0; start < hex.size(); start += digits_per_line) {
    const std::string_view line = hex.substr(start, digits_per_line);
    std::string digits;
    std::string letters;
    for (std::size_t position = 0; position < line.size(); position += 2) {
      const std::string pair(line.substr(position, 2));
      const int byte = std::stoi(pair, nullptr, 16);
      digits += pair + ' ';
      letters += byte >= ' ' && byte <= '~' ? static_cast<char>(byte) : '.';
    }
    dump += fmt::format("{}  {:<48} {}\n",
                        style.paint(Tone::faint, fmt::format("{:08x}", offset + start / 2)), digits, letters);
  }
  return dump;
}

}  // namespace

std::string render_extraction(const Json& record, const Style& style) {
  const Json& page = record.at("normalized_result").at("artifacts");
  const auto total = page.at("total").get<std::uint64_t>();
  std::string text;
  for (const Json& file : page.at("items")) {
    const std::string size =
        fmt::format("{:>10}", human_bytes(file.at("bytes_written").get<std::uint64_t>()));
    text +=
        fmt::format("{}  {}\n", style.paint(Tone::faint, size), printable(text_at(file, "relative_path")));
  }
  if (page.at("items").size() < total)
    text += fmt::format("{:12}and {} more\n", "", total - page.at("items").size());
  const std::string summary =
      fmt::format("Extracted and verified {} file{} in {}", total, total == 1 ? "" : "s",
                  printable(text_at(record.at("parameters"), "output_root")));
  text += style.paint(Tone::bold, summary) + '\n';
  for (const Json& limitation : record.at("normalized_result").at("limitations"))
    text += printable(limitation.get_ref<const std::string&>()) + '\n';
  return text;
}

std::string render_matches(const Json& record, const Style& style) {
  const Json& result = record.at("normalized_result");
  const auto number = [](const Json& object, const char* key) { return object.at(key).get<std::uint64_t>(); };
  const auto path_of = [&](const Json& item) {
    const std::string& path = text_at(item, "path");
    return printable(path == "." ? text_at(record.at("subject"), "name") : path);
  };
  const auto more = [&](const Json& page, std::string_view flag) {
    if (page.at("next_offset").is_null()) return std::string();
    const std::uint64_t next = number(page, "next_offset");
    return style.paint(Tone::faint, fmt::format("[{} more; continue with {} {}]",
                                                counted(number(page, "total") - next, ""), flag, next)) +
           '\n';
  };
  std::string text;
  for (const Json& match : result.at("matches").at("items")) {
    std::string place = fmt::format("@{}", number(match, "offset"));
    if (match.contains("encoding")) place += ' ' + printable(text_at(match, "encoding"));
    if (match.contains("count"))
      place += fmt::format(" ({})", counted(number(match, "count"), "match", "matches"));
    text += fmt::format("{}:{} {}  {}{}{}\n", style.paint(Tone::cyan, path_of(match)), number(match, "line"),
                        style.paint(Tone::faint, place), printable(text_at(match, "before")),
                        style.paint(Tone::red, printable(text_at(match, "match"))),
                        printable(text_at(match, "after")));
  }
  text += more(result.at("matches"), "--offset");
  const Json& unread = result.at("unread");
  for (const Json& member : unread.at("items")) {
    text += fmt::format("{} {}: {}\n", style.paint(Tone::yellow, "unread"), path_of(member),
                        printable(text_at(member, "reason")));
  }
  text += more(unread, "--unread-offset");

  const Json& totals = result.at("totals");
  std::string summary = counted(number(totals, "matches"), "match", "matches") + " in ";
  if (number(totals, "matches") > 0) summary += counted(number(totals, "files_matched"), "") + " of ";
  summary += fmt::format("{} searched ({})", counted(number(totals, "files_searched"), "file"),
                         human_bytes(number(totals, "bytes_searched")));
  if (number(unread, "total") > 0)
    summary += fmt::format("; {} may hold more", counted(number(unread, "total"), "unread member"));
  return text + style.paint(Tone::bold, summary) + '\n';
}

std::string render_excerpt(const Json& record, const Style& style) {
  const Json& result = record.at("normalized_result");
  const auto offset = result.at("offset").get<std::uint64_t>();
  const auto length = result.at("length").get<std::uint64_t>();
  const auto size = result.at("size").get<std::uint64_t>();
  const std::string& content = text_at(result, "content");
  std::string text =
      text_at(result, "encoding") == "hex" ? hex_dump(content, offset, style) : inert_lines(content);
  if (length == size) return text;
  std::string note = fmt::format("[{} of {} bytes, from offset {}", length, size, offset);
  if (offset + length < size) note += fmt::format("; continue with --offset {}", offset + length);
  return text + style.paint(Tone::faint, note + ']') + '\n';
}

}  // namespace rea::cli
