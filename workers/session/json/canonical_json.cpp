#include "workers/session/json/canonical_json.h"

#include <array>
#include <stdexcept>
#include <utility>

#include "workers/session/json/json_scalars.h"
#include "workers/session/json/json_view.h"

namespace rea {

CanonicalJson CanonicalJson::adopt(std::string text) {
  CanonicalJson json;
  json.text_ = std::move(text);
  return json;
}

void JsonWriter::separate() {
  if (needs_comma_) text_ += ',';
  needs_comma_ = true;
}

// Checks the order of the innermost members that are still in text_, which are `object`'s, and forgets them.
void JsonWriter::settle(OpenObject& object) {
  for (const auto& [start, key_size] : std::span(members_).subspan(object.first_member)) {
    std::string key = text_.substr(start + 1, key_size);
    if (object.drained_key && !json_scalars::key_less(*object.drained_key, key))
      throw std::logic_error("JSON key " + key + " must precede " + *object.drained_key);
    object.drained_key = std::move(key);
  }
  members_.resize(std::exchange(object.first_member, 0));
}

void JsonWriter::settle_open_objects() {
  for (auto object = objects_.rbegin(); object != objects_.rend(); ++object) settle(*object);
}

JsonWriter& JsonWriter::begin_object() {
  separate();
  text_ += '{';
  needs_comma_ = false;
  objects_.push_back({.first_member = members_.size()});
  return *this;
}

JsonWriter& JsonWriter::end_object() {
  OpenObject& object = objects_.back();
  if (object.drained_key) {
    settle(object);
  } else {
    if (const auto twice =
            json_scalars::sort_members(text_, std::span(members_).subspan(object.first_member)))
      throw std::logic_error("JSON key " + *twice + " is given twice");
    members_.resize(object.first_member);
  }
  objects_.pop_back();
  text_ += '}';
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::begin_array() {
  separate();
  text_ += '[';
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::end_array() {
  text_ += ']';
  needs_comma_ = true;
  return *this;
}

[[gnu::flatten]] JsonWriter& JsonWriter::key(std::string_view name) {
  separate();
  const std::size_t start = text_.size();
  json_scalars::append_string(text_, name);
  members_.push_back({.start = start, .key_size = text_.size() - start - 2});
  text_ += ':';
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::value(std::nullptr_t) {
  return value(JsonView());
}

[[gnu::flatten]] JsonWriter& JsonWriter::value(std::string_view text) {
  separate();
  json_scalars::append_string(text_, text);
  return *this;
}

JsonWriter& JsonWriter::value(bool flag) {
  separate();
  text_ += flag ? "true" : "false";
  return *this;
}

JsonWriter& JsonWriter::value(double number) {
  separate();
  json_scalars::append_number(text_, number);
  return *this;
}

JsonWriter& JsonWriter::value(const Digest& digest) {
  return id("", digest);
}

JsonWriter& JsonWriter::value(std::span<const std::string> texts) {
  begin_array();
  for (const std::string& text : texts) value(text);
  return end_array();
}

JsonWriter& JsonWriter::value(const CanonicalJson& json) {
  return value(JsonView(json));
}

JsonWriter& JsonWriter::value(const JsonView& json) {
  separate();
  text_ += json.text();
  return *this;
}

[[gnu::flatten]] JsonWriter& JsonWriter::id(std::string_view prefix, const Digest& digest) {
  // Arithmetic on a local array, which the compiler vectorizes: a large graph is mostly ids.
  const auto digit = [](std::uint8_t value) {
    return static_cast<char>(value + (value < 10 ? '0' : 'a' - 10));
  };
  std::array<char, 2 * Digest::size> hex{};
  for (std::size_t index = 0; index < Digest::size; ++index) {
    hex[2 * index] = digit(digest.bytes[index] >> 4);
    hex[(2 * index) + 1] = digit(digest.bytes[index] & 0xf);
  }
  separate();
  text_ += '"';
  text_.append(prefix).append(hex.data(), hex.size()) += '"';
  return *this;
}

CanonicalJson JsonWriter::finish() {
  needs_comma_ = false;
  objects_.clear();
  members_.clear();
  return CanonicalJson::adopt(std::exchange(text_, {}));
}

std::string pretty_json(std::string_view canonical_text) {
  const std::string_view text = canonical_text;
  std::string out;
  out.reserve(text.size() + (text.size() / 2));
  std::size_t depth = 0;
  const auto new_line = [&] { out.append("\n").append(2 * depth, ' '); };
  for (std::size_t position = 0; position < text.size();) {
    const std::string_view rest = text.substr(position);
    std::size_t length = rest.starts_with("{}") || rest.starts_with("[]") ? 2 : 1;
    if (rest.front() == '"') length = json_scalars::string_end(rest, 0);
    const std::string_view token = rest.substr(0, length);
    position += length;
    if (token == "}" || token == "]") {
      --depth;
      new_line();
    }
    out += token;
    if (token == "{" || token == "[") {
      ++depth;
      new_line();
    } else if (token == ",") {
      new_line();
    } else if (token == ":") {
      out += ' ';
    }
  }
  return out;
}

}  // namespace rea
