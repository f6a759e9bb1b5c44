#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "ipc/digest.h"
#include "ipc/json_fwd.h"

namespace rea {

// One JSON value as RFC 8785 text. Results are kept, hashed and sent in this form, so a large one
// never exists as a tree.
class CanonicalJson {
 public:
  CanonicalJson() = default;  // null
  explicit CanonicalJson(const Json& value);

  // For text that is canonical by construction.
  static CanonicalJson adopt(std::string text);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] Digest digest() const { return sha256(text_); }
  [[nodiscard]] Json parse() const;

  // The member of this object under `key`, found without building a tree.
  [[nodiscard]] std::optional<CanonicalJson> member(std::string_view key) const;

  bool operator==(const CanonicalJson&) const = default;

 private:
  std::string text_ = "null";
};

// Writes canonical text piece by piece. The caller gives each object's keys in sorted order.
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

  // Hands over the text so far and goes on, so that a document can stream to a hasher or a file.
  template <class Sink>
  void drain(Sink&& sink) {
    sink(std::string_view(text_));
    text_.clear();
  }

  // The finished value; the writer is then ready for another.
  CanonicalJson finish();

 private:
  std::string text_;
  bool needs_comma_ = false;
};

}  // namespace rea
