#include "workers/python/marshal.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/shared/words.h"
#include "workers/bytecode/text.h"

namespace rea::python {

const std::string& Object::spelling() const {
  if (spelled.empty() && kind != Kind::code)
    spelled = (kind == Kind::bytes ? "b" : "") + bytecode::literal(bytes);
  return spelled;
}

Marshal::Marshal(bytecode::Module& module, std::uint32_t offset, unsigned version)
    : module_(module), in_(module.bytes, offset), version_(version) {
  root_ = expect(Object::Kind::code, 0).code;
}

const Object& Marshal::read(unsigned depth) {
  constexpr unsigned deepest = 2000;  // as in CPython
  if (depth > deepest) throw Damage("its objects are nested too deeply");
  const std::uint8_t head = in_.u8();
  const auto type = static_cast<char>(head & 0x7f);
  if (type == 'r') {
    const std::uint32_t number = in_.le32();
    if (number >= shared_.size() || shared_[number] == nullptr)
      throw Damage("it refers to an object that it lacks");
    return *shared_[number];
  }
  // CPython gives its singletons no number, whatever their flag says.
  const bool is_shared = head >= 0x80 && std::string_view("NFTS.").find(type) == std::string_view::npos;
  const std::size_t number = shared_.size();
  if (is_shared) shared_.push_back(nullptr);
  module_.spend(sizeof(Object));
  const Object& object = objects_.emplace_back(read_content(type, depth + 1));
  if (is_shared) shared_[number] = &object;
  return object;
}

const Object& Marshal::expect(Object::Kind kind, unsigned depth) {
  const Object& object = read(depth);
  if (object.kind != kind) throw Damage("a code object, or a part of one, has the wrong type");
  return object;
}

const Object* Marshal::read_names(unsigned depth) {
  const Object& names = expect(Object::Kind::tuple, depth);
  module_.spend(names.items.size());
  if (!std::ranges::all_of(names.items, [](const Object* each) { return each->kind == Object::Kind::text; }))
    throw Damage("a name is no string");
  return &names;
}

Object Marshal::read_content(char type, unsigned depth) {
  using enum Object::Kind;
  switch (type) {
    case 'N': return {.kind = none, .spelled = "None"};
    case 'F': return {.spelled = "False"};
    case 'T': return {.spelled = "True"};
    case 'S': return {.spelled = "StopIteration"};
    case '.': return {.spelled = "Ellipsis"};
    case 'i': {
      const auto value = static_cast<std::int32_t>(in_.le32());
      return {.kind = integer, .integer = value, .spelled = std::to_string(value)};
    }
    case 'l': return read_long();
    case 'g': return {.spelled = bytecode::float64(in_.little(8))};
    case 'y': {
      const std::string real = bytecode::float64(in_.little(8));
      return {.spelled = fmt::format("complex({}, {})", real, bytecode::float64(in_.little(8)))};
    }
    case 's': return {.kind = bytes, .bytes = in_.take(in_.le32())};
    case 't':
    case 'u': return {.kind = text, .bytes = in_.take(in_.le32())};
    case 'a':
    case 'A':
    case 'z':
    case 'Z': {
      const std::string_view ascii = in_.take(type == 'z' || type == 'Z' ? in_.u8() : in_.le32());
      if (std::ranges::any_of(ascii, [](char c) { return (c & 0x80) != 0; }))
        throw Damage("an ASCII string holds other bytes");
      return {.kind = text, .bytes = ascii};
    }
    case ')': return read_items('(', in_.u8(), depth);
    case '(':
    case '>': return read_items(type, in_.le32(), depth);
    case ':': return read_items(type, 3, depth);
    case 'c': return read_code(depth);
    default: throw Damage(fmt::format("it has an object of type {:#x}, which no compiler writes", int{type}));
  }
}

Object Marshal::read_items(char type, std::uint32_t count, unsigned depth) {
  Object object{.kind = type == '(' ? Object::Kind::tuple : Object::Kind::other};
  std::vector<std::string> texts;
  while (count-- > 0) {
    texts.push_back(object.items.emplace_back(&read(depth))->spelling());
    module_.spend(texts.back().size());
  }
  // Older versions write a set in the order of its hashes, which differ in each run.
  if (type == '>') std::ranges::sort(texts);
  object.spelled = bytecode::abridged(fmt::format("{}({}{})",
                                                  type == '>'   ? "frozenset"
                                                  : type == ':' ? "slice"
                                                                : "",
                                                  join(texts), texts.size() == 1 ? "," : ""));
  return object;
}

// Digits of fifteen bits, the least first.
Object Marshal::read_long() {
  const std::int64_t count = static_cast<std::int32_t>(in_.le32());
  const std::string_view digits = in_.take(2 * static_cast<std::uint64_t>(std::abs(count)));
  std::string hex;
  std::uint32_t pending = 0;
  unsigned bits = 0;
  for (std::size_t at = 0; at < digits.size(); at += 2) {
    if (le16(digits, at) >= 0x8000) throw Damage("an integer has a digit out of range");
    pending |= std::uint32_t{le16(digits, at)} << bits;
    for (bits += 15; bits >= 4; bits -= 4, pending >>= 4) hex += "0123456789abcdef"[pending & 15];
  }
  hex += static_cast<char>('0' + pending);
  while (hex.size() > 1 && hex.back() == '0') hex.pop_back();
  std::ranges::reverse(hex);
  return {.spelled = bytecode::abridged((count < 0 ? "-0x" : "0x") + hex)};
}

Object Marshal::read_code(unsigned depth) {
  using Object::Kind::bytes, Object::Kind::text, Object::Kind::tuple;
  CodeObject code{.arguments = in_.le32(), .positional_only = in_.le32(), .keyword_only = in_.le32()};
  if (version_ < 11) code.local_count = in_.le32();
  code.stack = in_.le32();
  code.flags = in_.le32();
  code.instructions = expect(bytes, depth).bytes;
  code.constants = &expect(tuple, depth);
  code.names = read_names(depth);
  code.locals = read_names(depth);
  if (version_ < 11) {
    code.free = read_names(depth);
    code.cells = read_names(depth);
  } else {
    code.local_kinds = expect(bytes, depth).bytes;
  }
  code.file = expect(text, depth).bytes;
  code.name = expect(text, depth).bytes;
  if (version_ >= 11) code.qualified_name = expect(text, depth).bytes;
  in_.le32();  // its first line
  code.lines = expect(bytes, depth).bytes;
  if (version_ >= 11) code.handlers = expect(bytes, depth).bytes;
  return {.kind = Object::Kind::code, .code = &codes_.emplace_back(code)};
}

}  // namespace rea::python
