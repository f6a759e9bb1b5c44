#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/shared/digest.h"
#include "ipc/shared/json_fwd.h"
#include "workers/session/json/json_scalars.h"

namespace rea {

struct Error;
class JsonView;
class JsonWriter;

template <class Value>
concept WritesJson = requires(const Value& value, JsonWriter& out) { value.write(out); };

// One JSON value as RFC 8785 text. Results are kept, hashed and sent in this form, so a large one
// never exists as a tree. JsonView reads one in place.
class CanonicalJson {
 public:
  CanonicalJson() = default;  // null
  explicit CanonicalJson(const Json& value);

  // For text that is canonical by construction.
  static CanonicalJson adopt(std::string text);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] Digest digest() const { return sha256(text_); }
  [[nodiscard]] Json parse() const;

  bool operator==(const CanonicalJson&) const = default;

 private:
  std::string text_ = "null";
};

// Writes canonical text piece by piece. An object's members may come in any order, and are sorted when it
// ends. A key given twice throws std::logic_error.
//
//   out.begin_object().field("count", 3).key("items").begin_array() ... .end_array().end_object();
class JsonWriter {
 public:
  JsonWriter& begin_object();
  JsonWriter& end_object();
  JsonWriter& begin_array();
  JsonWriter& end_array();
  JsonWriter& key(std::string_view name);

  JsonWriter& value(std::nullptr_t);
  JsonWriter& value(std::string_view text);  // invalid UTF-8 becomes U+FFFD
  JsonWriter& value(const char* text) { return value(std::string_view(text)); }
  JsonWriter& value(const std::string& text) { return value(std::string_view(text)); }
  JsonWriter& value(bool flag);
  JsonWriter& value(double number);
  JsonWriter& value(const Digest& digest);  // as hex
  JsonWriter& value(std::span<const std::string> texts);
  JsonWriter& value(const CanonicalJson& json);
  JsonWriter& value(const JsonView& json);
  template <WritesJson Value>
  JsonWriter& value(const Value& content) {
    content.write(*this);
    return *this;
  }
  template <WritesJson Value>
  JsonWriter& value(const std::vector<Value>& items) {
    begin_array();
    for (const Value& item : items) item.write(*this);
    return end_array();
  }
  template <std::integral Integer>
  JsonWriter& value(Integer number) {
    return value(static_cast<double>(number));
  }
  template <class Value>
  JsonWriter& value(const std::optional<Value>& maybe) {
    return maybe ? value(*maybe) : value(nullptr);
  }

  // A content id such as "art_" followed by hex.
  JsonWriter& id(std::string_view prefix, const Digest& digest);

  template <class Value>
  JsonWriter& field(std::string_view name, const Value& content) {
    return key(name).value(content);
  }

  // Hands over the text so far and goes on, so that a document can stream to a hasher or a file. What is
  // gone cannot be sorted, so the objects that are open must be given their keys in order.
  template <class Sink>
  void drain(Sink&& sink) {
    settle_open_objects();
    sink(std::string_view(text_));
    text_.clear();
  }

  [[nodiscard]] std::size_t size() const { return text_.size(); }

  // Puts a large value straight into `sink`, after the text so far, without copying it.
  template <class Sink>
  JsonWriter& stream(const CanonicalJson& json, Sink&& sink) {
    separate();
    drain(sink);
    sink(std::string_view(json.text()));
    return *this;
  }

  // The finished value; the writer is then ready for another.
  CanonicalJson finish();
  // Likewise, but the writer keeps its buffer.
  template <class Sink>
  void finish(Sink&& sink) {
    drain(sink);
    needs_comma_ = false;
  }

 private:
  struct OpenObject {
    std::size_t first_member = 0;            // in members_
    std::optional<std::string> drained_key;  // the last one that has been handed over
  };

  void separate();
  void settle_open_objects();
  void settle(OpenObject& object);

  std::string text_;
  std::vector<OpenObject> objects_;
  std::vector<json_scalars::Member> members_;  // of every open object, within text_
  bool needs_comma_ = false;
};

template <WritesJson Value>
CanonicalJson canonical(const Value& value) {
  return JsonWriter().value(value).finish();
}

// As to_json spells it.
CanonicalJson canonical(const Error& error);

// Canonical text laid out for people, two spaces a level, without a final newline.
std::string pretty_json(std::string_view canonical_text);

}  // namespace rea
