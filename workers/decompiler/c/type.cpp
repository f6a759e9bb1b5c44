#include "workers/decompiler/c/type.h"

#include <fmt/core.h>

#include <algorithm>

namespace rea::decompiler::c {

std::string Field::name() const {
  return fmt::format("field_{:x}", offset);
}

const Type* Types::find(const Type& type) {
  const Type*& known = known_[{type.kind, type.width, type.is_signed, type.target}];
  return known != nullptr ? known : known = &types_.emplace_back(type);
}

const Type* Types::tuple(const std::vector<const Type*>& members) {
  const Type*& known = tuples_[members];
  if (known != nullptr) return known;
  Type& type = types_.emplace_back(Type{Type::Kind::tuple});
  for (const Type* member : members) type.fields.push_back({std::ssize(type.fields), member});
  return known = &type;
}

std::string Types::base_name(const Type* type) {
  switch (type->kind) {
    case Type::Kind::none: return "void";
    case Type::Kind::floating:
      return type->width == 32   ? "float"
             : type->width == 64 ? "double"
             : type->width == 80 ? "long double"
                                 : "_Float128";
    case Type::Kind::integer:
      if (type->width == 1) return "bool";
      if (type->width == 32) return type->is_signed ? "int" : "unsigned";
      if (!type->is_signed) return fmt::format("uint{}_t", type->width);
      if (type->width <= 16) return type->width == 8 ? "char" : "short";
      return type->width == 64 && word_ == 64 ? "long" : fmt::format("int{}_t", type->width);
    default:
      auto known = std::ranges::find(spelled_, type);
      if (known == spelled_.end()) known = spelled_.insert(known, type);
      return fmt::format("struct {}{}", type->is_record() ? "s" : "results", known - spelled_.begin() + 1);
  }
}

std::string Types::spell(const Type* type, std::string_view name) {
  std::string stars;
  for (; type->is_pointer(); type = type->target) stars += '*';
  return fmt::format("{}{}{}{}", base_name(type), stars.empty() && name.empty() ? "" : " ", stars, name);
}

std::vector<std::string> Types::definitions() {
  std::vector<std::string> lines;
  // Spelling a field may add to the list.
  for (std::size_t index = 0; index < spelled_.size(); ++index) {  // NOLINT(modernize-loop-convert)
    const Type* type = spelled_[index];
    std::string text = spell(type) + " {";
    std::int64_t filled = 0;
    const auto pad_to = [&](std::int64_t offset) {
      if (offset > filled) text += fmt::format(" char gap_{:x}[{}];", filled, offset - filled);
    };
    for (auto field = type->fields.begin(); field != type->fields.end(); ++field) {
      if (!type->is_record()) {
        text += fmt::format(" {};", spell(field->type, fmt::format("r{}", field->offset)));
        continue;
      }
      pad_to(field->offset);
      const std::int64_t end =
          std::next(field) != type->fields.end() ? std::next(field)->offset : type->size();
      const std::int64_t count = field->is_array ? (end - field->offset) / field->type->size() : 1;
      text += fmt::format(" {}{};", spell(field->type, field->name()),
                          field->is_array ? fmt::format("[{}]", count) : "");
      filled = field->offset + count * field->type->size();
    }
    pad_to(type->size());
    lines.push_back(text + (type->is_record() ? " } __attribute__((packed));" : " };"));
  }
  return lines;
}

}  // namespace rea::decompiler::c
