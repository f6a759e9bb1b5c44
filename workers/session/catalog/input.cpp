#include "workers/session/catalog/input.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "ipc/shared/json.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"

namespace rea {
namespace {

// Evidence is RFC 8785 JSON, whose numbers are doubles.
constexpr double largest_exact_integer = 0x1p53 - 1;

[[noreturn]] void refuse(const std::string& path, std::string_view fault,
                         std::string remedy = "Correct that argument and try again.") {
  throw Failure(ErrorCode::invalid_request, fmt::format("Argument {} {}.", path, fault), std::move(remedy))
      .with("field", path);
}

// Never the value itself, which may be a secret in the wrong place.
std::string_view kind_of(const Json& value) {
  if (value.is_string()) return "text";
  if (value.is_array()) return "a list";
  if (value.is_object()) return "an object";
  return value.is_number() ? "a number" : value.is_boolean() ? "a flag" : "null";
}

void expect(bool holds, const std::string& path, std::string_view wanted) {
  if (!holds) refuse(path, fmt::format("must be {}", wanted));
}

void expect(bool holds, const std::string& path, std::string_view wanted, const Json& value) {
  if (!holds) refuse(path, fmt::format("must be {}, not {}", wanted, kind_of(value)));
}

void check_bounds(const Field& field, const std::string& path, double amount, std::string_view what) {
  const auto& low = field.minimum;
  const auto& high = field.maximum;
  if ((!low || amount >= *low) && (!high || amount <= *high)) return;
  if (amount == 0 && field.type != Field::Type::integer && field.type != Field::Type::number) {
    refuse(path, "must not be empty");
  }
  const std::string range = !high         ? fmt::format("at least {}", *low)
                            : low == high ? fmt::format("{}", *high)
                                          : fmt::format("from {} to {}", low.value_or(0), *high);
  refuse(path, fmt::format("must {} {}", what, range));
}

std::string member_path(const std::string& parent, std::string_view key) {
  // A key such as "TOKEN=abc" is a value that lost its way.
  const bool is_name = key.size() <= 64 && std::all_of(key.begin(), key.end(), [](unsigned char byte) {
                         return std::isalnum(byte) != 0 || byte == '_' || byte == '-';
                       });
  return fmt::format("{}{}{}", parent, parent.empty() ? "" : ".", is_name ? key : "<key>");
}

// Some clients send every value that is not text as its JSON text, and a command line has only text.
std::optional<Json> decoded(const Field& field, const Json& value) {
  if (!value.is_string() || field.type == Field::Type::text || field.type == Field::Type::choice) return {};
  try {
    Json inner = parse_json(value.get_ref<const std::string&>());
    const bool may_be_text = field.type == Field::Type::evidence || field.type == Field::Type::any;
    if (inner.is_structured() || (!may_be_text && (inner.is_number() || inner.is_boolean()))) return inner;
  } catch (const JsonSyntaxError&) {
    // Plain text, then: the check of its type says what is wrong with that.
  }
  return {};
}

Json checked_value(const Field& field, const std::string& path, const Json& given);

Json checked_text(const Field& field, const std::string& path, const Json& value) {
  expect(value.is_string(), path, "text", value);
  std::string_view text = value.get_ref<const std::string&>();
  if (field.is_trimmed) text = trim(text);
  check_bounds(field, path, static_cast<double>(utf16_length(text)), "have a length");
  return text;
}

Json checked_integer(const Field& field, const std::string& path, const Json& value) {
  expect(value.is_number(), path, "a whole number", value);
  const auto number = value.get<double>();
  expect(number == std::trunc(number), path, "a whole number");
  check_bounds(field, path, number, "be");
  expect(std::abs(number) <= largest_exact_integer, path, "smaller than 2^53");
  return static_cast<std::int64_t>(number);
}

Json checked_list(const Field& field, const std::string& path, const Json& value) {
  expect(value.is_array(), path, "a list", value);
  check_bounds(field, path, static_cast<double>(value.size()), "have a size");
  Json list = Json::array();
  for (const Json& item : value) {
    list.push_back(checked_value(field.members.front(), fmt::format("{}[{}]", path, list.size()), item));
  }
  return list;
}

Json checked_map(const Field& field, const std::string& path, const Json& value) {
  expect(value.is_object(), path, "an object", value);
  check_bounds(field, path, static_cast<double>(value.size()), "have a size");
  Json map = Json::object();
  for (const auto& [key, item] : value.get_ref<const Json::object_t&>()) {
    map[key] = checked_value(field.members.front(), member_path(path, key), item);
  }
  return map;
}

void refuse_unknown_members(const std::vector<Field>& fields, const std::string& path, const Json& value) {
  std::vector<std::string> names;
  for (const Field& field : fields) names.push_back(field.name);
  for (const auto& [key, item] : value.get_ref<const Json::object_t&>()) {
    if (std::find(names.begin(), names.end(), key) != names.end()) continue;
    const auto meant = near_miss(key, names);
    refuse(member_path(path, key), "is not known",
           meant           ? fmt::format("Did you mean {}?", *meant)
           : names.empty() ? "Give no arguments."
                           : fmt::format("Use only: {}.", join(names, ", ")));
  }
}

Json checked_members(const std::vector<Field>& fields, const std::string& path, const Json& value,
                     bool is_strict) {
  expect(value.is_object(), path.empty() ? "list" : path, "an object", value);
  if (is_strict) refuse_unknown_members(fields, path, value);
  Json object = Json::object();
  for (const Field& field : fields) {
    const std::string field_path = member_path(path, field.name);
    const auto given = value.find(field.name);
    if (given != value.end() && (field.is_nullable || !given->is_null())) {
      object[field.name] = checked_value(field, field_path, *given);
    } else if (field.is_required) {
      std::vector<std::string> others;
      for (const Field& other : fields) {
        if (other.is_required && &other != &field && !value.contains(other.name))
          others.push_back(other.name);
      }
      const std::string also = others.empty() ? "" : fmt::format(", with {},", join(others, ", "));
      refuse(field_path, "is required",
             std::string(trim(fmt::format("Add it{} and try again. {}", also, field.description))));
    } else if (field.default_json) {
      Json fallback = parse_json(*field.default_json);
      object[field.name] = field.type == Field::Type::object ? checked_value(field, field_path, fallback)
                                                             : std::move(fallback);
    }
  }
  return object;
}

Json checked_value(const Field& field, const std::string& path, const Json& given) {
  if (given.is_null() && field.is_nullable) return nullptr;
  const std::optional<Json> inner = decoded(field, given);
  const Json& value = inner ? *inner : given;
  switch (field.type) {
    case Field::Type::text: return checked_text(field, path, value);
    case Field::Type::integer: return checked_integer(field, path, value);
    case Field::Type::list: return checked_list(field, path, value);
    case Field::Type::map: return checked_map(field, path, value);
    case Field::Type::object: return checked_members(field.members, path, value, true);
    case Field::Type::number:
      expect(value.is_number(), path, "a number", value);
      check_bounds(field, path, value.get<double>(), "be");
      break;
    case Field::Type::flag:
      expect(value.is_boolean(), path, "true or false", value);
      expect(!field.must_be_true || value.get<bool>(), path, "true");
      break;
    case Field::Type::choice:
      expect(value.is_string() && std::count(field.choices.begin(), field.choices.end(),
                                             value.get_ref<const std::string&>()) > 0,
             path, "one of " + join(field.choices, ", "));
      break;
    case Field::Type::evidence:
      expect(value.is_string() || value.is_structured(), path, "an id or a whole record", value);
      break;
    case Field::Type::any:
      expect(value.is_string() || value.is_structured(), path, "text or an object", value);
      break;
  }
  return value;
}

}  // namespace

Arguments::Arguments(const std::vector<Field>& fields, const Json& given, Unknown unknown) {
  const Json nothing = Json::object();
  value_ = std::make_shared<Json>(
      checked_members(fields, "", given.is_null() ? nothing : given, unknown == Unknown::refuse));
  for (const Field& field : fields) {
    const auto found = given.find(field.name);
    if (field.default_json && (found == given.end() || (found->is_null() && !field.is_nullable)))
      defaulted_.push_back(field.name);
  }
}

Arguments::Arguments() : value_(std::make_shared<Json>(Json::object())) {}

std::optional<std::string> Arguments::take_text(std::string_view name) {
  auto taken = optional_text(name);
  value_->erase(std::string(name));
  return taken;
}

Arguments Arguments::without(std::string_view name) const {
  Arguments rest(std::make_shared<Json>(*value_));
  rest.defaulted_ = defaulted_;
  rest.value_->erase(std::string(name));
  return rest;
}

Arguments Arguments::with(std::string_view name, const Json& value) const {
  Arguments changed = without(name);
  std::erase(changed.defaulted_, name);
  (*changed.value_)[std::string(name)] = value;
  return changed;
}

Arguments Arguments::with_count(std::string_view name, std::uint64_t count) const {
  return with(name, count);
}

Arguments Arguments::as_given() const {
  Arguments given(std::make_shared<Json>(*value_));
  for (const std::string& name : defaulted_) given.value_->erase(name);
  return given;
}

bool Arguments::was_given(std::string_view name) const {
  return has(name) && std::find(defaulted_.begin(), defaulted_.end(), name) == defaulted_.end();
}

std::vector<std::string> Arguments::names() const {
  std::vector<std::string> all;
  for (const auto& [name, value] : value_->get_ref<const Json::object_t&>()) all.push_back(name);
  return all;
}

bool Arguments::has(std::string_view name) const {
  const auto found = value_->find(name);
  return found != value_->end() && !found->is_null();
}

const Json& Arguments::json(std::string_view name) const {
  return value_->at(name);
}

const std::string& Arguments::text(std::string_view name) const {
  return json(name).get_ref<const std::string&>();
}

std::optional<std::string> Arguments::optional_text(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  return text(name);
}

std::int64_t Arguments::integer(std::string_view name) const {
  return json(name).get<std::int64_t>();
}

std::uint64_t Arguments::count(std::string_view name) const {
  return json(name).get<std::uint64_t>();
}

double Arguments::number(std::string_view name) const {
  return json(name).get<double>();
}

bool Arguments::flag(std::string_view name) const {
  return has(name) && json(name).get<bool>();
}

std::vector<std::string> Arguments::texts(std::string_view name) const {
  if (!has(name)) return {};
  return json(name).get<std::vector<std::string>>();
}

std::map<std::string, std::string> Arguments::text_map(std::string_view name) const {
  std::map<std::string, std::string> map;
  for (const auto& [key, value] : json(name).get_ref<const Json::object_t&>())
    map.emplace(key, value.get_ref<const std::string&>());
  return map;
}

Arguments Arguments::object(std::string_view name) const {
  return Arguments(std::shared_ptr<Json>(value_, &value_->at(name)));
}

std::vector<Arguments> Arguments::objects(std::string_view name) const {
  std::vector<Arguments> items;
  if (!has(name)) return items;
  for (Json& item : value_->at(name)) items.push_back(Arguments(std::shared_ptr<Json>(value_, &item)));
  return items;
}

}  // namespace rea
