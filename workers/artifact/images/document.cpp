#include "workers/artifact/images/document.h"

#include <fmt/core.h>

#include "ipc/shared/json.h"
#include "ipc/shared/text.h"
#include "workers/streams/bytes.h"

namespace rea::artifact::images {
namespace {

// Each key that is written has a colon outside any string.
std::size_t keys_written(std::string_view json) {
  std::size_t count = 0;
  bool is_in_string = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    if (json[at] == '\\') {
      ++at;
    } else if (json[at] == '"') {
      is_in_string = !is_in_string;
    } else if (json[at] == ':' && !is_in_string) {
      ++count;
    }
  }
  return count;
}

std::size_t keys_kept(const Json& json) {
  if (!json.is_structured()) return 0;
  std::size_t count = json.is_object() ? json.size() : 0;
  for (const Json& inner : json) count += keys_kept(inner);
  return count;
}

// Unicode folds the long s and the Kelvin sign to ASCII letters.
std::string folded_key(std::string_view key) {
  std::string folded;
  for (std::size_t at = 0; at < key.size();) {
    const char32_t letter = next_code_point(key, at);
    append_utf8(folded, letter == U'\u017f' ? U's' : letter == U'\u212a' ? U'k' : letter);
  }
  return ascii_lower(folded);
}

}  // namespace

struct Value::Document {
  std::string name;
  Json root;
};

Value::Value(std::shared_ptr<const Document> document, const Json* json, std::string_view key)
    : document_(std::move(document)), json_(json != nullptr && json->is_null() ? nullptr : json), key_(key) {}

Value Value::parse(std::string_view text, std::string name) {
  const auto document = std::make_shared<Document>();
  document->name = std::move(name);
  try {
    document->root = parse_json(text);
  } catch (const JsonSyntaxError& error) {
    throw Damage(fmt::format("{} is not JSON ({})", quote(document->name), error.what()));
  }
  if (keys_kept(document->root) != keys_written(text))
    throw Damage(fmt::format("{} repeats a key, and tools disagree on which counts", quote(document->name)));
  return {document, &document->root, {}};
}

void Value::require(bool holds, std::string_view type) const {
  if (holds) return;
  throw Damage(
      fmt::format("{}{} is not {}", key_.empty() ? "" : quote(key_) + " in ", quote(document_->name), type));
}

Value Value::operator[](std::string_view key) const {
  const std::string wanted = ascii_lower(key);
  const Json* found = nullptr;
  std::string_view spelling;
  if (!is_present()) return *this;
  require(json_->is_object(), "an object");
  for (const auto& [name, value] : json_->get_ref<const Json::object_t&>()) {
    if (folded_key(name) != wanted) continue;
    if (found != nullptr) {
      throw Damage(fmt::format("{} has both {} and {}, and tools disagree on which counts",
                               quote(document_->name), quote(spelling), quote(name)));
    }
    found = &value;
    spelling = name;
  }
  return {document_, found, spelling};
}

std::vector<Value> Value::elements() const {
  std::vector<Value> all;
  if (!is_present()) return all;
  require(json_->is_array(), "a list");
  for (const Json& element : *json_) all.push_back({document_, &element, key_});
  return all;
}

std::vector<std::pair<std::string, Value>> Value::members() const {
  std::vector<std::pair<std::string, Value>> all;
  if (!is_present()) return all;
  require(json_->is_object(), "an object");
  for (const auto& [name, value] : json_->get_ref<const Json::object_t&>())
    all.emplace_back(name, Value(document_, &value, name));
  return all;
}

std::string Value::text() const {
  if (!is_present()) return {};
  require(json_->is_string(), "a text");
  return json_->get_ref<const std::string&>();
}

std::vector<std::string> Value::texts() const {
  if (is_present() && json_->is_string())
    return text().empty() ? std::vector<std::string>() : std::vector{text()};
  std::vector<std::string> all;
  for (const Value& element : elements()) all.push_back(element.text());
  return all;
}

bool Value::is_true() const {
  return is_present() && json_->is_boolean() && json_->get<bool>();
}

}  // namespace rea::artifact::images
