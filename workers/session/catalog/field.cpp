#include <cmath>

#include "ipc/shared/json.h"
#include "workers/session/catalog/input.h"

namespace rea {
namespace {

Field declare(Field::Type type, std::string name, std::string description, std::vector<Field> members = {}) {
  return {.name = std::move(name),
          .description = std::move(description),
          .type = type,
          .members = std::move(members)};
}

Json schema_of(const Field& field);

Json typed(const char* type) {
  return {{"type", type}};
}

// Several hosts map a schema onto a dialect with one `type` for each value, and without `const`.
Json any_of(std::initializer_list<Json> branches) {
  return {{"anyOf", Json::array_t(branches)}};
}

void add_bound(Json& schema, const char* keyword, std::optional<double> bound) {
  // Larger integers are refused anyway, so such a bound would only lengthen the schema.
  if (!bound || std::abs(*bound) >= 0x1p53 - 1) return;
  schema[keyword] = *bound == std::trunc(*bound) ? Json(static_cast<std::int64_t>(*bound)) : Json(*bound);
}

void add_bounds(Json& schema, const Field& field, const char* lower, const char* upper) {
  add_bound(schema, lower, field.minimum);
  add_bound(schema, upper, field.maximum);
}

// tools/list is sent with every prompt, so it leaves out what a caller takes for granted.
void add_size_bounds(Json& schema, const Field& field, double obvious, const char* lower, const char* upper) {
  if (field.minimum > obvious) add_bound(schema, lower, field.minimum);
  add_bound(schema, upper, field.maximum);
}

Json shape_of(const Field& field) {
  Json schema;
  switch (field.type) {
    case Field::Type::text:
      add_size_bounds(schema = typed("string"), field, 1, "minLength", "maxLength");
      break;
    case Field::Type::integer: add_bounds(schema = typed("integer"), field, "minimum", "maximum"); break;
    case Field::Type::number: add_bounds(schema = typed("number"), field, "minimum", "maximum"); break;
    case Field::Type::flag: return typed("boolean");
    case Field::Type::choice: (schema = typed("string"))["enum"] = field.choices; break;
    case Field::Type::list:
      (schema = typed("array"))["items"] = schema_of(field.members.front());
      add_size_bounds(schema, field, 0, "minItems", "maxItems");
      break;
    case Field::Type::map:
      (schema = typed("object"))["additionalProperties"] = schema_of(field.members.front());
      break;
    case Field::Type::object: return input_schema(field.members);
    case Field::Type::evidence:
      (schema = typed("array"))["items"] = any_of({typed("string"), typed("object")});
      return any_of({typed("string"), typed("object"), schema});
    case Field::Type::any: return any_of({typed("string"), typed("object")});
  }
  return schema;
}

Json schema_of(const Field& field) {
  Json schema = shape_of(field);
  if (field.is_nullable) {
    if (!schema.contains("anyOf")) schema = any_of({schema});
    schema["anyOf"].push_back(typed("null"));
  }
  if (!field.description.empty()) schema["description"] = field.description;
  const std::string fallback = field.default_json.value_or("false");
  if (fallback != "false" && fallback != "[]" && fallback != "{}") schema["default"] = parse_json(fallback);
  return schema;
}

}  // namespace

Json input_schema(const std::vector<Field>& fields) {
  Json schema;
  schema["type"] = "object";
  schema["properties"] = Json::object();
  schema["additionalProperties"] = false;
  for (const Field& field : fields) {
    schema["properties"][field.name] = schema_of(field);
    if (field.is_required) schema["required"].push_back(field.name);
  }
  return schema;
}

Field Field::text(std::string name, std::string description) {
  return declare(Type::text, std::move(name), std::move(description));
}

Field Field::integer(std::string name, std::string description) {
  return declare(Type::integer, std::move(name), std::move(description));
}

Field Field::number(std::string name, std::string description) {
  return declare(Type::number, std::move(name), std::move(description));
}

Field Field::flag(std::string name, std::string description) {
  return declare(Type::flag, std::move(name), std::move(description));
}

Field Field::choice(std::string name, std::vector<std::string> choices, std::string description) {
  Field field = declare(Type::choice, std::move(name), std::move(description));
  field.choices = std::move(choices);
  return field;
}

Field Field::approval(std::string name, std::string description) {
  Field field = flag(std::move(name), std::move(description));
  field.must_be_true = true;
  return field;
}

Field Field::list(std::string name, Field item, std::string description) {
  return declare(Type::list, std::move(name), std::move(description), {std::move(item)});
}

Field Field::object(std::string name, std::vector<Field> members, std::string description) {
  return declare(Type::object, std::move(name), std::move(description), std::move(members));
}

Field Field::map(std::string name, Field value, std::string description) {
  return declare(Type::map, std::move(name), std::move(description), {std::move(value)});
}

Field Field::evidence(std::string name, std::string description) {
  return declare(Type::evidence, std::move(name), std::move(description));
}

Field Field::any(std::string name, std::string description) {
  return declare(Type::any, std::move(name), std::move(description));
}

Field Field::required() && {
  is_required = true;
  return std::move(*this);
}

Field Field::nullable() && {
  is_nullable = true;
  return std::move(*this);
}

Field Field::between(double low, double high) && {
  minimum = low;
  maximum = high;
  return std::move(*this);
}

Field Field::at_least(double low) && {
  minimum = low;
  return std::move(*this);
}

Field Field::trimmed() && {
  is_trimmed = true;
  return std::move(*this);
}

Field Field::or_default(std::int64_t value) && {
  default_json = std::to_string(value);
  return std::move(*this);
}

Field Field::or_default(int value) && {
  return std::move(*this).or_default(std::int64_t{value});
}

Field Field::or_default(bool value) && {
  default_json = value ? "true" : "false";
  return std::move(*this);
}

Field Field::or_default(const char* value) && {
  default_json = json_text(value);
  return std::move(*this);
}

Field Field::or_empty() && {
  default_json = type == Type::list ? "[]" : "{}";
  return std::move(*this);
}

}  // namespace rea
