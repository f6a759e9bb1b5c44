#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/shared/json_fwd.h"

namespace rea {

// One typed argument. The JSON Schema, the validation, the defaults and the command-line flag all
// come from this declaration.
//
//   Field::integer("limit", "Items per page.").between(1, 500).or_default(100)
struct Field {
  enum class Type : std::uint8_t { text, integer, number, flag, choice, list, object, map, evidence, any };

  static Field text(std::string name, std::string description = {});
  static Field integer(std::string name, std::string description = {});
  static Field number(std::string name, std::string description = {});
  static Field flag(std::string name, std::string description = {});
  static Field choice(std::string name, std::vector<std::string> choices, std::string description = {});
  // A flag that must be true when it is given.
  static Field approval(std::string name, std::string description = {});
  static Field list(std::string name, Field item, std::string description = {});
  static Field object(std::string name, std::vector<Field> members, std::string description = {});
  // An object with keys of the caller's choosing.
  static Field map(std::string name, Field value, std::string description = {});
  // An id or a whole record, or a list of either; the handler resolves it against the ledger.
  static Field evidence(std::string name, std::string description = {});
  // Text or an object, passed through for the handler to check.
  static Field any(std::string name, std::string description = {});

  // A field is optional, and stays absent, unless it is required or has a default.
  Field required() &&;
  Field nullable() &&;
  // Bounds a number's value, a text's UTF-16 length or a list's size.
  Field between(double low, double high) &&;
  Field at_least(double low) &&;
  // Drops white space around a text before its length is checked.
  Field trimmed() &&;
  Field or_default(std::int64_t value) &&;
  Field or_default(int value) &&;
  Field or_default(bool value) &&;
  Field or_default(const char* value) &&;
  // An absent list or map is empty; an absent object takes its members' defaults.
  Field or_empty() &&;

  std::string name;
  std::string description;
  Type type = Type::any;
  bool is_required = false;
  bool is_nullable = false;
  bool is_trimmed = false;
  bool must_be_true = false;
  std::optional<double> minimum;
  std::optional<double> maximum;
  std::optional<std::string> default_json;
  std::vector<std::string> choices;
  std::vector<Field> members;  // for a list or a map, its one item
};

// A flat JSON Schema (no references, a plain object at the root) for arguments with these fields.
Json input_schema(const std::vector<Field>& fields);

// Arguments that passed their fields' checks, with defaults filled in.
// Asking for an absent value through a getter that cannot say so is a programming error.
class Arguments {
 public:
  // For keys at the top. Below it, an unknown key is always refused.
  enum class Unknown : std::uint8_t { drop, refuse };

  // Throws invalid_request naming the field. Null stands for an absent value unless the field is
  // nullable, and a value of any type may come as its JSON text, as some clients send it.
  Arguments(const std::vector<Field>& fields, const Json& given, Unknown unknown = Unknown::drop);

  // None at all.
  Arguments();

  // Removes a text argument and returns it.
  std::optional<std::string> take_text(std::string_view name);

  // A copy that lacks one argument, to pass on to another operation.
  [[nodiscard]] Arguments without(std::string_view name) const;

  // A copy in which one argument has this value.
  [[nodiscard]] Arguments with(std::string_view name, const Json& value) const;
  [[nodiscard]] Arguments with_count(std::string_view name, std::uint64_t count) const;
  // A copy without the defaults at the top, so that another operation can tell what the caller gave.
  [[nodiscard]] Arguments as_given() const;

  // By the caller, and not by default.
  [[nodiscard]] bool was_given(std::string_view name) const;
  // Of all that were given or defaulted, sorted.
  [[nodiscard]] std::vector<std::string> names() const;
  // Given or defaulted, and not null.
  [[nodiscard]] bool has(std::string_view name) const;

  [[nodiscard]] const std::string& text(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> optional_text(std::string_view name) const;
  [[nodiscard]] std::int64_t integer(std::string_view name) const;
  [[nodiscard]] std::uint64_t count(std::string_view name) const;  // an integer declared at least 0
  [[nodiscard]] double number(std::string_view name) const;
  [[nodiscard]] bool flag(std::string_view name) const;                       // false if absent
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;  // empty if absent
  [[nodiscard]] std::map<std::string, std::string> text_map(std::string_view name) const;
  [[nodiscard]] Arguments object(std::string_view name) const;
  [[nodiscard]] std::vector<Arguments> objects(std::string_view name) const;  // empty if absent

  [[nodiscard]] const Json& json() const { return *value_; }
  [[nodiscard]] const Json& json(std::string_view name) const;

 private:
  explicit Arguments(std::shared_ptr<Json> value) : value_(std::move(value)) {}

  std::shared_ptr<Json> value_;
  std::vector<std::string> defaulted_;  // at the top
};

}  // namespace rea
