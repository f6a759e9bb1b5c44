#include "workers/wasm/types.h"

#include <fmt/core.h>

#include <array>

#include "workers/bytecode/text.h"

namespace rea::wasm {
namespace {

constexpr std::uint8_t first_abstract = 0x69;
constexpr std::array<std::string_view, 12> abstract_types{
    "exn", "array", "struct", "i31", "eq", "any", "extern", "func", "none", "noextern", "nofunc", "noexn"};

std::uint8_t next_byte(ByteReader in) {
  return in.u8();
}

bool is_abstract(std::uint8_t byte) {
  return byte >= first_abstract && byte < first_abstract + abstract_types.size();
}

std::uint64_t read_leb(ByteReader& in, unsigned bits, bool is_signed) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < bits; shift += 7) {
    const std::uint8_t byte = in.u8();
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte >= 0x80) continue;
    const bool is_negative = is_signed && byte >= 0x40;
    const unsigned free_bits = bits - shift - (is_signed ? 1 : 0);
    if (free_bits < 7 && (is_negative ? byte ^ 0x7f : byte) >> free_bits != 0) break;
    return is_negative && shift + 7 < 64 ? value | ~std::uint64_t{0} << (shift + 7) : value;
  }
  throw Damage("a number is too large");
}

}  // namespace

std::uint64_t read_unsigned(ByteReader& in, unsigned bits) {
  return read_leb(in, bits, false);
}

std::int64_t read_signed(ByteReader& in, unsigned bits) {
  return static_cast<std::int64_t>(read_leb(in, bits, true));
}

std::string_view read_sized(ByteReader& in) {
  return in.take(read_unsigned(in));
}

const std::string& Types::at(std::uint64_t index) const {
  if (index >= spelled_.size()) throw Damage("it refers to a type that it lacks");
  return spelled_[index];
}

std::string Types::read_heap(ByteReader& in) {
  if (is_abstract(next_byte(in))) return std::string(abstract_types[in.u8() - first_abstract]);
  const std::int64_t index = read_signed(in, 33);
  if (index < 0) throw Damage("a heap type is not known");
  if (spelled_.empty()) are_numbered_ = true;
  return are_numbered_ ? fmt::format("type{}", index) : at(index);
}

std::string Types::read_value(ByteReader& in) {
  if (is_abstract(next_byte(in))) return read_heap(in) + "ref";
  switch (const std::uint8_t byte = in.u8()) {
    case 0x7f: return "i32";
    case 0x7e: return "i64";
    case 0x7d: return "f32";
    case 0x7c: return "f64";
    case 0x7b: return "v128";
    case 0x78: return "i8";
    case 0x77: return "i16";
    case 0x64: return "(ref " + read_heap(in) + ")";
    case 0x63: return "(ref null " + read_heap(in) + ")";
    default: throw Damage(fmt::format("type {:#x} is not known", byte));
  }
}

std::string Types::read_values(ByteReader& in) {
  constexpr std::uint64_t most_values = 1000;  // as in browsers
  const std::uint64_t count = read_unsigned(in);
  if (count > most_values) throw Damage("a type has over 1,000 parameters or results");
  std::string text;
  for (std::uint64_t index = 0; index < count; ++index) text += (index > 0 ? ", " : "") + read_value(in);
  return "(" + text + ")";
}

std::string Types::read_block(ByteReader& in) {
  const std::uint8_t first = next_byte(in);
  if (first > 0x40 && first < 0x80) return read_value(in);
  const std::int64_t index = read_signed(in, 33);
  return first == 0x40 ? "" : at(index);
}

std::string Types::read_variable(ByteReader& in) {
  const std::string type = read_value(in);
  const std::uint8_t flags = in.u8();
  return flags == 0 ? type : flags == 1 ? "mut " + type : fmt::format("{} with flags {}", type, flags);
}

std::string Types::read_definition(ByteReader& in) {
  std::string text;
  std::uint8_t form = in.u8();
  are_numbered_ |= form != 0x60;
  if (form == 0x50 || form == 0x4f) {
    text = form == 0x50 ? "sub " : "sub final ";
    for (std::uint64_t left = read_unsigned(in); left > 0; --left)
      text += fmt::format("type{} ", read_unsigned(in));
    form = in.u8();
  }
  if (form == 0x5e) return text + "array of " + read_variable(in);
  if (form == 0x60) {
    text += read_values(in);
    return text + " -> " + read_values(in);
  }
  if (form != 0x5f) throw Damage(fmt::format("types of form {:#x} are not known", form));
  text += "struct {";
  for (std::uint64_t left = read_unsigned(in); left > 0; --left)
    text += read_variable(in) + (left > 1 ? ", " : "");
  return text + "}";
}

void Types::read_section(ByteReader& in, bytecode::Module& module) {
  std::vector<std::string> definitions;
  for (std::uint64_t groups = read_unsigned(in); groups > 0; --groups) {
    std::uint64_t count = 1;
    if (next_byte(in) == 0x4e) {
      in.u8();
      count = read_unsigned(in);
      are_numbered_ = true;
      module.declare(fmt::format("a group of {} types from type{}", count, definitions.size()));
    }
    while (count-- > 0) definitions.push_back(bytecode::abridged(read_definition(in)));
  }
  for (const std::string& definition : definitions) {
    const std::string number = are_numbered_ ? fmt::format("type{}", spelled_.size()) : "type";
    module.declare(number + ' ' + definition);
    spelled_.push_back(!are_numbered_                ? definition
                       : definition.starts_with('(') ? number + ' ' + definition
                                                     : number);
  }
}

}  // namespace rea::wasm
