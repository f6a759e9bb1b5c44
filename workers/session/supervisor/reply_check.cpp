#include "workers/session/supervisor/reply_check.h"

#include <capnp/dynamic.h>

#include <algorithm>
#include <array>
#include <vector>

#include "ipc/shared/text.h"
#include "ipc/wire.h"

namespace rea {
namespace {

constexpr std::size_t longest_message = 4096;
constexpr std::size_t longest_detail = 65535;  // the longest logical path
constexpr unsigned most_details = 32;

bool holds_pointers(capnp::Type type) {
  if (type.isStruct()) return type.asStruct().getProto().getStruct().getPointerCount() > 0;
  return type.isText() || type.isData() || type.isList();
}

// What the schema says of a field, looked up once for a whole list: that costs more than the check.
struct PointerField {
  capnp::StructSchema::Field field;
  capnp::Type type;
  std::optional<unsigned> slot;  // among the struct's pointers; none for a group, or a member of a union
};

using Fields = std::vector<PointerField>;

Fields pointer_fields(capnp::StructSchema schema) {
  Fields fields;
  for (const auto field : schema.getFields()) {
    const capnp::Type type = field.getType();
    if (!type.isStruct() && !holds_pointers(type)) continue;
    const auto proto = field.getProto();
    const bool has_own_slot =
        proto.isSlot() && proto.getDiscriminantValue() == capnp::schema::Field::NO_DISCRIMINANT;
    fields.push_back({field, type, has_own_slot ? std::optional(proto.getSlot().getOffset()) : std::nullopt});
  }
  return fields;
}

void visit(const capnp::DynamicValue::Reader& value);

void visit_fields(const capnp::DynamicStruct::Reader& record, const Fields& fields) {
  const auto pointers = capnp::AnyStruct::Reader(record).getPointerSection();
  for (const auto& [field, type, slot] : fields) {
    if (slot ? *slot >= pointers.size() || pointers[*slot].isNull() : !record.has(field)) continue;
    if (slot && type.isText()) {
      pointers[*slot].getAs<capnp::Text>();
    } else if (slot && type.isData()) {
      pointers[*slot].getAs<capnp::Data>();
    } else {
      visit(record.get(field));
    }
  }
}

void visit_list(const capnp::DynamicList::Reader& list) {
  const capnp::Type type = list.getSchema().getElementType();
  if (!holds_pointers(type)) return;
  if (!type.isStruct()) {
    for (const auto element : list) visit(element);
    return;
  }
  const Fields fields = pointer_fields(type.asStruct());
  for (const auto element : list) visit_fields(element.as<capnp::DynamicStruct>(), fields);
}

// Reading each pointer as its declared type is the check.
void visit(const capnp::DynamicValue::Reader& value) {
  if (value.getType() == capnp::DynamicValue::LIST) {
    visit_list(value.as<capnp::DynamicList>());
  } else if (value.getType() == capnp::DynamicValue::STRUCT) {
    const auto record = value.as<capnp::DynamicStruct>();
    visit_fields(record, pointer_fields(record.getSchema()));
  }
}

bool is_for_the_broker_to_decide(ErrorCode code) {
  return code == ErrorCode::permission_required || code == ErrorCode::cancelled ||
         code == ErrorCode::revision_conflict || code == ErrorCode::evidence_integrity_mismatch;
}

bool is_known_category(std::string_view category) {
  constexpr std::array<std::string_view, 7> known{
      "execution_failure", "integrity_mismatch", "invalid_input",       "timeout",
      "truncated",         "unavailable",        "unsupported_provider"};
  return std::find(known.begin(), known.end(), category) != known.end();
}

std::string sentence(capnp::Text::Reader text) {
  return printable(utf8_prefix(view(text), longest_message));
}

std::string detail_text(capnp::Text::Reader text) {
  return to_valid_utf8(utf8_prefix(view(text), longest_detail));
}

Detail read_detail(wire::Failure::Detail::Reader detail) {
  switch (detail.which()) {
    case wire::Failure::Detail::FLAG: return detail.getFlag();
    case wire::Failure::Detail::NUMBER: return detail.getNumber();
    case wire::Failure::Detail::TEXT: return detail_text(detail.getText());
    case wire::Failure::Detail::TEXTS: {
      std::vector<std::string> texts;
      for (const auto text : detail.getTexts()) {
        if (texts.size() < most_details) texts.push_back(detail_text(text));
      }
      return texts;
    }
    default: return nullptr;
  }
}

}  // namespace

void check_reply_shape(capnp::AnyPointer::Reader reply, capnp::StructSchema schema) {
  visit(reply.getAs<capnp::DynamicStruct>(schema));
}

std::optional<Error> read_reported_error(wire::Failure::Reader failure) {
  const auto code = error_code_named(view(failure.getCode()));
  if (!code || is_for_the_broker_to_decide(*code) || failure.getDetails().size() > most_details) {
    return std::nullopt;
  }
  const std::string_view category = view(failure.getCategory());
  Error error{.code = *code,
              .category = std::string(is_known_category(category) ? category : default_category(*code)),
              .message = sentence(failure.getMessage()),
              .remedy = sentence(failure.getRemedy())};
  for (const auto detail : failure.getDetails()) {
    error.details.emplace_back(sentence(detail.getKey()), read_detail(detail));
  }
  return error;
}

}  // namespace rea
