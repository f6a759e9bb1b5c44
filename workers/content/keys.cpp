#include "workers/content/keys.h"

#include <fmt/core.h>

#include <algorithm>

#include "workers/scripts/literals.h"

namespace rea::content {
namespace {

constexpr std::size_t deepest = 128;
// Every line repeats its path, so a small document can flatten to a huge one.
constexpr std::size_t most_bytes = std::size_t{64} << 20;

}  // namespace

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    if (c == '\n') {
      quoted += "\\n";
    } else if (static_cast<unsigned char>(c) < ' ') {
      quoted += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

std::string plain_text(std::string_view value) {
  return value.starts_with('"') ? scripts::unescaped(value.substr(1, value.size() - 2)) : std::string(value);
}

void Flattener::name(std::string_view key) {
  const std::string& parent = levels_.back().path;
  const bool is_plain = !key.empty() && std::all_of(key.begin(), key.end(), [](char c) {
    return static_cast<unsigned char>(c) > ' ' && std::string_view(".[]\"").find(c) == std::string_view::npos;
  });
  if (is_plain) {
    member_path_ = parent + (parent.empty() ? "" : ".") + std::string(key);
  } else {
    member_path_ = parent + "[" + json_string(key) + "]";
  }
}

bool Flattener::open(bool is_array) {
  std::string path;
  if (!levels_.empty()) {
    Level& parent = levels_.back();
    path = parent.is_array ? fmt::format("{}[{}]", parent.path, parent.count) : member_path_;
    ++parent.count;
    // Else two objects under one key would read as one, though a parser keeps only the last.
    if (!parent.is_array && !parent.containers.insert(path).second && !add(path, "(the key is repeated)"))
      return false;
  }
  levels_.push_back({std::move(path), is_array});
  return levels_.size() <= deepest;
}

bool Flattener::close() {
  Level level = std::move(levels_.back());
  levels_.pop_back();
  return level.count > 0 || add(std::move(level.path), level.is_array ? "[]" : "{}");
}

// Plain items go unnumbered, so that inserting one changes one line.
bool Flattener::scalar(std::string value) {
  if (levels_.empty()) return add({}, std::move(value));
  Level& parent = levels_.back();
  ++parent.count;
  return add(parent.is_array ? parent.path + "[]" : member_path_, std::move(value));
}

bool Flattener::add(std::string key, std::string value) {
  bytes_ += key.size() + value.size() + sizeof(KeyedValue);
  values_.push_back({std::move(key), std::move(value)});
  return bytes_ <= most_bytes;
}

std::string as_lines(KeyedValues values) {
  std::stable_sort(values.begin(), values.end(), [](const auto& a, const auto& b) { return a.key < b.key; });
  std::string lines;
  for (const auto& [key, value] : values) lines += key + ": " + value + "\n";
  return lines;
}

}  // namespace rea::content
