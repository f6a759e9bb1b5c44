#include "workers/javascript/source_map.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/scripts/literals.h"
#include "workers/scripts/tokenizer.h"

namespace rea::javascript {
namespace {

// Takes one number in base 64 with a continuation bit, whose lowest bit is its sign.
std::optional<std::int64_t> take_vlq(std::string_view& text) {
  static constexpr std::array<std::int8_t, 256> digits = [] {
    std::array<std::int8_t, 256> table{};
    table.fill(-1);
    std::int8_t value = 0;
    for (const char c : std::string_view("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"))
      table[c] = value++;
    return table;
  }();
  std::int64_t value = 0;
  for (int shift = 0; shift <= 30 && !text.empty(); shift += 5) {
    const std::int64_t digit = digits[static_cast<unsigned char>(text[0])];
    if (digit < 0) break;
    text.remove_prefix(1);
    value |= (digit & 31) << shift;
    if ((digit & 32) == 0) return (value & 1) != 0 ? -(value >> 1) : value >> 1;
  }
  return std::nullopt;
}

// Turns the columns of one line, which count UTF-16 units, into offsets.
void place_columns(std::span<SourceMap::Mapping> mappings, std::string_view line, std::uint32_t line_offset) {
  if (!std::ranges::is_sorted(mappings, {}, &SourceMap::Mapping::offset))
    std::ranges::stable_sort(mappings, {}, &SourceMap::Mapping::offset);
  std::size_t at = 0;
  std::uint32_t column = 0;
  for (SourceMap::Mapping& mapping : mappings) {
    while (column < mapping.offset && at < line.size()) {
      const bool is_ascii = (line[at] & 0x80) == 0;
      column += is_ascii ? (++at, 1) : next_code_point(line, at) > 0xffff ? 2 : 1;
    }
    mapping.offset = line_offset + at;
  }
}

}  // namespace

// JSON's tokens are JavaScript's, and going by them leaves the large strings where they are.
std::unique_ptr<SourceMap> SourceMap::read(std::string_view json, std::string_view script) {
  using scripts::Token;
  auto map = std::make_unique<SourceMap>();
  if (json.starts_with(")]}")) take_line(json);
  scripts::Tokenizer tokenizer(json, scripts::Dialect::javascript);
  std::optional<std::string_view> mappings;
  std::string_view key;
  std::int64_t depth = 0;
  Token last;
  for (Token token = tokenizer.next(); token.kind != Token::Kind::end;
       last = token, token = tokenizer.next()) {
    depth += token.is("{") || token.is("[") ? 1 : token.is("}") || token.is("]") ? -1 : 0;
    if (token.kind == Token::Kind::mark) continue;
    if (depth == 1 && !last.is(":")) key = token.text;
    if (depth == 1 && last.is(":") && key == "mappings") mappings = token.text;
    auto* list = key == "sources"          ? &map->sources_
                 : key == "sourcesContent" ? &map->contents_
                 : key == "names"          ? &map->names_
                                           : nullptr;
    if (depth == 2 && list != nullptr) list->push_back(token.kind == Token::Kind::string ? token.text : "");
  }
  if (!mappings) return nullptr;
  map->decode(mappings->find('\\') == json.npos ? *mappings : scripts::unescaped(*mappings), script);
  return map;
}

void SourceMap::decode(std::string_view mappings, std::string_view script) {
  // The column in the script, then the source, its line, its column and the name. Each is relative to the
  // last.
  std::array<std::int64_t, 5> fields{};
  const auto index_below = [](std::int64_t index, std::size_t count) {
    return index >= 0 && index < static_cast<std::int64_t>(count) ? static_cast<std::uint32_t>(index)
                                                                  : absent;
  };
  for (std::string_view rest = script; !rest.empty() && !mappings.empty();) {
    const std::string_view line = take_line(rest);
    const std::size_t first = mappings_.size();
    for (fields[0] = 0; !mappings.empty() && mappings[0] != ';';) {
      std::size_t count = 0;
      for (std::optional<std::int64_t> delta; count < fields.size() && (delta = take_vlq(mappings)); ++count)
        fields[count] += *delta;
      if (mappings.starts_with(',')) {
        mappings.remove_prefix(1);
      } else if (!mappings.starts_with(';')) {
        mappings = {};
      }
      if (count == 0 || index_below(fields[0], line.size()) == absent) continue;
      mappings_.push_back({static_cast<std::uint32_t>(fields[0]),
                           count >= 4 ? index_below(fields[1], sources_.size()) : absent,
                           static_cast<std::uint32_t>(fields[2]),
                           count == 5 ? index_below(fields[4], names_.size()) : absent});
    }
    mappings.remove_prefix(mappings.empty() ? 0 : 1);
    place_columns(std::span(mappings_).subspan(first), line, line.data() - script.data());
  }
}

const SourceMap::Mapping* SourceMap::mapping_at(std::uint32_t offset) const {
  const auto after = std::ranges::upper_bound(mappings_, offset, {}, &Mapping::offset);
  return after != mappings_.begin() && after[-1].source != absent ? &after[-1] : nullptr;
}

std::string_view SourceMap::name_at(std::uint32_t offset) const {
  constexpr std::size_t longest = 100;
  const Mapping* mapping = mapping_at(offset);
  if (mapping == nullptr || mapping->offset != offset || mapping->name == absent) return {};
  const std::string_view name = names_[mapping->name];
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$'; };
  const bool is_name = !name.empty() && name.size() <= longest && std::ranges::all_of(name, is_plain) &&
                       (name[0] < '0' || name[0] > '9');
  return is_name && !is_one_of(name, {"this", "null", "true", "false", "undefined", "arguments"}) ? name : "";
}

std::string SourceMap::source_path(std::uint32_t source) const {
  std::string_view path = sources_[source];
  path.remove_prefix(path.size() - std::min<std::size_t>(path.size(), 200));
  if (const std::size_t scheme = path.find("://"); scheme != path.npos) path.remove_prefix(scheme + 3);
  if (const std::size_t here = path.rfind("./"); here != path.npos) path.remove_prefix(here + 2);
  return printable(scripts::unescaped(path.substr(path.starts_with('/') ? 1 : 0)));
}

std::string SourceMap::content(std::uint32_t source) const {
  return has_content(source) ? scripts::unescaped(contents_[source]) : std::string();
}

std::string_view source_map_url(std::string_view script) {
  constexpr std::string_view label = "# sourceMappingURL=";
  // Only comments may follow it.
  for (int lines = 0; lines < 4 && !(script = trim(script)).empty(); ++lines) {
    const std::string_view line = script.substr(script.rfind('\n') + 1);
    if (const std::size_t at = line.rfind(label); at != line.npos && at >= 2 && line[at - 2] == '/') {
      const std::string_view url = line.substr(at + label.size());
      return url.substr(0, url.find_first_of(" \t\"'`*"));
    }
    if (!line.starts_with("//")) break;
    script.remove_suffix(line.size());
  }
  return {};
}

}  // namespace rea::javascript
