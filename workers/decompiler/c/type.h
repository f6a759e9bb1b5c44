#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace rea::decompiler::c {

struct Type;

struct Field {
  std::int64_t offset = 0;
  const Type* type = nullptr;
  bool is_array = false;

  [[nodiscard]] std::string name() const;
};

struct Type {
  // A tuple is several results; a record is memory whose fields were seen in use.
  enum class Kind : std::uint8_t { none, integer, floating, pointer, record, tuple };

  Kind kind = Kind::none;
  unsigned width = 0;  // in bits
  bool is_signed = false;
  const Type* target = nullptr;
  std::vector<Field> fields;  // by offset
  bool is_in_array = false;   // a record, whose size is then known

  [[nodiscard]] bool is_integer() const { return kind == Kind::integer; }
  [[nodiscard]] bool is_floating() const { return kind == Kind::floating; }
  [[nodiscard]] bool is_pointer() const { return kind == Kind::pointer; }
  [[nodiscard]] bool is_record() const { return kind == Kind::record; }
  [[nodiscard]] bool is_byte() const { return is_integer() && width == 8; }
  [[nodiscard]] std::int64_t size() const { return width / 8; }
};

// The types of one C file. Equal types are one object.
class Types {
 public:
  explicit Types(unsigned word) : word_(word) {}

  [[nodiscard]] unsigned word() const { return word_; }

  const Type* none() { return find({}); }
  const Type* integer(unsigned width, bool is_signed) {
    return find({Type::Kind::integer, width, is_signed && width > 1});
  }
  const Type* floating(unsigned width) { return find({Type::Kind::floating, width}); }
  const Type* pointer(const Type* target) { return find({Type::Kind::pointer, word_, false, target}); }
  const Type* text() { return pointer(integer(8, true)); }
  const Type* tuple(const std::vector<const Type*>& members);
  // The caller fills it in.
  Type* add_record() { return &types_.emplace_back(Type{Type::Kind::record}); }

  // "char *name", or with no name, "char *".
  std::string spell(const Type* type, std::string_view name = {});
  // Of every struct that has been spelled, and of those that they need.
  std::vector<std::string> definitions();

 private:
  const Type* find(const Type& type);
  std::string base_name(const Type* type);

  unsigned word_;
  std::deque<Type> types_;
  std::map<std::tuple<Type::Kind, unsigned, bool, const Type*>, const Type*> known_;
  std::map<std::vector<const Type*>, const Type*> tuples_;
  std::vector<const Type*> spelled_;  // structs, which are numbered in this order
};

}  // namespace rea::decompiler::c
