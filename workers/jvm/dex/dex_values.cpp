// The values and annotations of a DEX file, and what is left when all else has been read.

#include <fmt/core.h>

#include <string>

#include "workers/jvm/dex/dex_file.h"
#include "workers/jvm/sink.h"

namespace rea::jvm {
namespace {

enum ValueKind : std::uint8_t {
  byte_value = 0x00,
  short_value = 0x02,
  char_value,
  int_value,
  long_value = 0x06,
  float_value = 0x10,
  double_value,
  method_type_value = 0x15,
  method_handle_value,
  string_value,
  type_value,
  field_value,
  method_value,
  enum_value,
  array_value,
  annotation_value,
  null_value,
  boolean_value,
};

}  // namespace

Constant DexFile::read_simple_value(std::uint8_t head, ByteReader& in) const {
  const unsigned size = (head >> 5U) + 1;
  if ((head & 0x1f) == boolean_value) return {.kind = Constant::Kind::int32, .bits = size - 1};
  const std::uint64_t bits = in.little(size);
  const unsigned unused_bits = 64 - 8 * size;
  const auto extended =
      static_cast<std::uint64_t>(static_cast<std::int64_t>(bits << unused_bits) >> unused_bits);
  const auto index = static_cast<std::uint32_t>(bits);
  switch (head & 0x1f) {
    case byte_value:
    case short_value:
    case int_value: return {.kind = Constant::Kind::int32, .bits = extended};
    case char_value: return {.kind = Constant::Kind::int32, .bits = bits};
    case long_value: return {.kind = Constant::Kind::int64, .bits = extended};
    case float_value: return {.kind = Constant::Kind::float32, .bits = bits << unused_bits >> 32};
    case double_value: return {.kind = Constant::Kind::float64, .bits = bits << unused_bits};
    case method_type_value: return constant(protos, index);
    case method_handle_value: return constant(handles, index);
    case string_value: return constant(strings, index);
    case type_value: return constant(types, index);
    case field_value:
    case enum_value: return constant(fields, index);
    case method_value: return constant(methods, index);
    default: throw Damage("it has a value of an unknown kind");
  }
}

void DexFile::read_value(ByteReader& in, Sink& sink, unsigned depth) const {
  check_depth(depth);
  sink.spend(1);
  const std::uint8_t head = in.u8();
  switch (head & 0x1f) {
    case null_value: return sink.word("null");
    case boolean_value: return sink.word(head >> 5 != 0 ? "true" : "false");
    case annotation_value: return read_annotation(in, sink, depth + 1);
    case array_value:
      sink.word("{");
      for (std::uint32_t count = in.uleb(); count > 0; --count) {
        read_value(in, sink, depth + 1);
        if (count > 1) sink.word(", ");
      }
      return sink.word("}");
    case byte_value: sink.word("(B) "); break;
    case short_value: sink.word("(S) "); break;
    case char_value: sink.word("(C) "); break;
    case enum_value: sink.word("enum "); break;
    default: break;
  }
  sink.constant(read_simple_value(head, in));
}

void DexFile::read_annotation(ByteReader& in, Sink& sink, unsigned depth) const {
  sink.annotation(descriptor_of(in.uleb()));
  sink.word("(");
  for (std::uint32_t count = in.uleb(); count > 0; --count) {
    sink.name(constant(strings, in.uleb()).text);
    sink.word(" = ");
    read_value(in, sink, depth);
    if (count > 1) sink.word(", ");
  }
  sink.word(")");
}

void DexFile::read_annotation_set(std::uint32_t offset, const std::function<Sink&()>& next) const {
  constexpr std::uint8_t at_run_time = 1;
  if (offset == 0) return;
  ByteReader set(bytes, offset);
  for (std::uint32_t count = set.le32(); count > 0; --count) {
    const std::uint32_t start = set.le32();
    ByteReader in(bytes, start);
    Sink& sink = next();
    sink.spend(4);
    const std::uint8_t visibility = in.u8();
    if (visibility != at_run_time) sink.word(visibility == 0 ? "for compilers " : "for the system ");
    read_annotation(in, sink, 0);
    cover(start, in.position());
  }
  cover(offset, set.position());
}

void DexFile::describe(const Class& type, const std::function<Sink&()>& next) const {
  if (const std::uint32_t source_file = le32(bytes, type.offset + 16); source_file != no_index) {
    Sink& sink = next();
    sink.word("SourceFile ");
    sink.name(constant(strings, source_file).text);
  }
  read_annotation_set(type.details, next);
}

void DexFile::describe(const Field& field, Sink& sink) const {
  if (field.value != 0) {
    ByteReader in(bytes, field.value);
    sink.word(" = ");
    read_value(in, sink, 0);
  }
  read_annotation_set(field.details, [&]() -> Sink& {
    sink.word(" ");
    return sink;
  });
}

void DexFile::describe(const Method& method, Sink& sink) const {
  std::string lead = "\n";
  const auto next = [&]() -> Sink& {
    sink.word(lead);
    return sink;
  };
  read_annotation_set(method.details, next);
  if (method.parameter_annotations == 0) return;
  ByteReader list(bytes, method.parameter_annotations);
  for (std::uint32_t index = 0, count = list.le32(); index < count; ++index) {
    sink.spend(4);
    lead = fmt::format("\nparameter {} ", index + 1);
    read_annotation_set(list.le32(), next);
  }
  cover(method.parameter_annotations, list.position());
}

void DexFile::describe_rest(const std::function<Sink&()>& next) const {
  Sink& version = next();
  version.word("DEX version ");
  version.name(bytes.substr(4, 3));
  for (std::size_t index = 0; index < is_string_used_.size(); ++index) {
    if (is_string_used_[index]) continue;
    Sink& sink = next();
    sink.word("unused string ");
    sink.string(tables_[strings][index].text);
  }
  // Zeros only align what follows them.
  const auto is_left = [&](std::size_t at) { return !is_covered_[at] && bytes[at] != '\0'; };
  for (std::size_t start = 0; start < bytes.size(); ++start) {
    if (!is_left(start)) continue;
    std::size_t end = start + 1;
    for (std::size_t at = start; at < bytes.size() && !is_covered_[at]; ++at) {
      if (is_left(at)) end = at + 1;
    }
    Sink& sink = next();
    sink.word("bytes that nothing refers to: ");
    sink.bytes(bytes.substr(start, end - start));
    start = end;
  }
}

}  // namespace rea::jvm
