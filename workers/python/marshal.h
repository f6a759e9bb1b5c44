#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workers/bytecode/module.h"

namespace rea::python {

struct Object;

struct CodeObject {
  std::uint32_t arguments = 0;
  std::uint32_t positional_only = 0;
  std::uint32_t keyword_only = 0;
  std::uint32_t local_count = 0;  // until 3.10
  std::uint32_t stack = 0;
  std::uint32_t flags = 0;
  std::string_view instructions;
  const Object* constants = nullptr;
  const Object* names = nullptr;
  const Object* locals = nullptr;  // from 3.11 on, with the cells and the free variables
  const Object* free = nullptr;    // these two until 3.10
  const Object* cells = nullptr;
  std::string_view local_kinds;
  std::string_view file;
  std::string_view name;
  std::string_view qualified_name;
  std::string_view lines;
  std::string_view handlers;
};

struct Object {
  enum class Kind : std::uint8_t { none, integer, text, bytes, tuple, code, other };

  // As Python would write it. A code object has none.
  [[nodiscard]] const std::string& spelling() const;

  Kind kind = Kind::other;
  std::int32_t integer = 0;
  std::string_view bytes;
  std::vector<const Object*> items;
  const CodeObject* code = nullptr;
  mutable std::string spelled;  // of text and bytes, only once it is asked for
};

// The objects of a .pyc file. One may be in many places, but never inside itself.
class Marshal {
 public:
  // Throws Damage unless the file has one whole code object at `offset`.
  Marshal(bytecode::Module& module, std::uint32_t offset, unsigned version);

  [[nodiscard]] const CodeObject& root() const { return *root_; }
  [[nodiscard]] std::size_t code_count() const { return codes_.size(); }
  [[nodiscard]] std::uint32_t end() const { return in_.position(); }

 private:
  const Object& read(unsigned depth);
  const Object& expect(Object::Kind kind, unsigned depth);
  const Object* read_names(unsigned depth);
  Object read_content(char type, unsigned depth);
  Object read_items(char type, std::uint32_t count, unsigned depth);
  Object read_long();
  Object read_code(unsigned depth);

  bytecode::Module& module_;
  bytecode::ByteReader in_;
  unsigned version_;
  std::deque<Object> objects_;
  std::deque<CodeObject> codes_;
  std::vector<const Object*> shared_;  // null while it is being read
  const CodeObject* root_ = nullptr;
};

}  // namespace rea::python
