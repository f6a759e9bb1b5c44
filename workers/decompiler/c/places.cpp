// Addresses, as elements and fields where the types allow, and as bytes where they do not.

#include <fmt/core.h>

#include <algorithm>

#include "workers/decompiler/c/expression_writer.h"

namespace rea::decompiler::c {
namespace {

std::int64_t floor_divide(std::int64_t value, std::int64_t by) {
  return value / by - (value % by < 0 ? 1 : 0);
}

Text dereferenced(const Text& pointer) {
  if (pointer.code.starts_with('&') && pointer.precedence == Precedence::prefix)
    return exact(pointer.code.substr(1), pointer.type->target);
  return exact("*" + pointer.within(Precedence::prefix), pointer.type->target, Precedence::prefix);
}

}  // namespace

Text ExpressionWriter::pointer_to(const Node* object) {
  const Entity& entity = scope_.of(object);
  if (entity.kind == Entity::Kind::object)
    return exact("&" + entity.name, types.pointer(entity.type), Precedence::prefix);
  return exact(entity.name, entity.kind == Entity::Kind::array ? types.pointer(entity.type) : entity.type);
}

// The other terms in units of `size`, plus `first`. It has no code if that is 0.
std::optional<Text> ExpressionWriter::index_of(const Linear& sum, const Node* base, std::int64_t size,
                                               std::int64_t first) {
  if (std::ranges::any_of(sum.terms,
                          [&](const Term& term) { return term.value != base && term.factor % size != 0; }))
    return std::nullopt;
  Text index;
  const auto add = [&](Text term, bool subtracts) {
    if (!index.code.empty()) {
      index = wrapping(subtracts ? Op::sub : Op::add, index, term, sum.width);
    } else if (subtracts) {
      term = term.is_literal ? term : widened(term, sum.width);
      index = exact("-" + term.within(Precedence::postfix), promoted(term.type), Precedence::prefix);
    } else {
      index = std::move(term);
    }
  };
  const auto size_of = [&](std::int64_t number) {
    return literal(static_cast<Bits>(number < 0 ? -static_cast<SignedBits>(number) : number), 128, true);
  };
  for (const bool subtracts : {false, true}) {
    for (const auto& [value, factor] : sum.terms) {
      if (value == base || (factor < 0) != subtracts) continue;
      const Text term = integer(value);
      add(factor == size || factor == -size ? term
                                            : wrapping(Op::mul, term, size_of(factor / size), sum.width),
          subtracts);
    }
    if (first != 0 && (first < 0) == subtracts)
      add(first < -INT32_MAX ? cast(size_of(first), types.integer(64, true)) : size_of(first), subtracts);
  }
  return index;
}

// A width of 0 accepts any field.
std::optional<Text> ExpressionWriter::element(const Linear& sum, Node* base, unsigned width) {
  Text pointer = value(base);
  if (!pointer.type->is_pointer()) return std::nullopt;
  if (const Type* known = inference_.type_of(base);
      pointer.type->target->kind == Type::Kind::none && known->is_pointer() && known != pointer.type)
    pointer = cast(pointer, known);
  const Type* target = pointer.type->target;
  if (target->size() == 0 || target->width == 80) return std::nullopt;
  const bool has_elements = !target->is_record() || target->is_in_array;
  const std::int64_t first = has_elements ? floor_divide(sum.offset, target->size()) : 0;
  const std::int64_t offset = sum.offset - first * target->size();
  const auto subscript = [&](const Text& array, const Text& index, const Type* type) {
    return exact(
        fmt::format("{}[{}]", array.within(Precedence::postfix), index.code.empty() ? "0" : index.code),
        type);
  };
  const auto index = has_elements ? index_of(sum, base, target->size(), first) : Text();
  if (!index) return std::nullopt;
  const bool is_array = is_leaf(base->op) && !variables_.is_named(base) && !pointer.code.starts_with('&');
  const Text whole =
      index->code.empty() && !is_array ? dereferenced(pointer) : subscript(pointer, *index, target);
  if (!target->is_record())
    return offset == 0 && (width == 0 || width == target->width) ? std::optional(whole) : std::nullopt;

  const auto after = std::ranges::upper_bound(target->fields, offset, {}, &Field::offset);
  if (after == target->fields.begin()) return std::nullopt;
  const Field& field = *std::prev(after);
  if (width != 0 && width != field.type->width) return std::nullopt;
  const Text member = exact(whole.precedence == Precedence::postfix
                                ? whole.code + "." + field.name()
                                : pointer.within(Precedence::postfix) + "->" + field.name(),
                            field.type);
  if (!field.is_array)
    return offset == field.offset && (has_elements || sum.terms.size() == 1) ? std::optional(member)
                                                                             : std::nullopt;
  const std::int64_t size = field.type->size();
  const auto inner = (offset - field.offset) % size == 0
                         ? index_of(sum, base, size, (offset - field.offset) / size)
                         : std::nullopt;
  return inner ? std::optional(subscript(member, *inner, field.type)) : std::nullopt;
}

Text ExpressionWriter::byte_address(const Linear& sum, Node* base) {
  const Text distance = index_of(sum, base, 1, sum.offset).value();
  if (base == nullptr)
    return distance.code.empty() ? literal(0, sum.width, false) : widened(distance, sum.width);
  Text pointer = value(base);
  if (distance.code.empty() && pointer.type->is_integer() && pointer.type->width == sum.width) return pointer;
  if (distance.code.empty())
    return convert(pointer, sum.width, pointer.type->is_pointer() ? pointer.type : types.text());
  if (!pointer.type->is_pointer() || !pointer.type->target->is_byte())
    pointer = cast(pointer.type->is_pointer() ? pointer : as_integer(pointer, sum.width), types.text());
  if (distance.precedence == Precedence::prefix && distance.code.starts_with('-'))
    return binary(pointer, "-", exact(distance.code.substr(1), distance.type), Precedence::sum, pointer.type);
  return binary(pointer, "+", distance, Precedence::sum, pointer.type);
}

Text ExpressionWriter::memory(Node* address, unsigned width, const Type* usual) {
  const Linear sum = inference_.sum_of(address, false);
  Node* base = inference_.base_of(sum);
  if (auto place = base != nullptr ? element(sum, base, width) : std::nullopt) return *place;
  return dereferenced(cast(byte_address(sum, base), types.pointer(usual)));
}

std::optional<Text> ExpressionWriter::pointer_sum(Node* node) {
  if ((node->op != Op::add && node->op != Op::sub) || !inference_.type_of(node)->is_pointer())
    return std::nullopt;
  const Linear sum = inference_.sum_of(node, true);
  Node* base = inference_.base_of(sum);
  if (base == nullptr) return std::nullopt;
  const Text pointer = value(base);
  const Type* target = pointer.type->is_pointer() ? pointer.type->target : types.none();
  const bool has_elements =
      target->size() != 0 && target->width != 80 && (!target->is_record() || target->is_in_array);
  const auto index = has_elements && sum.offset % target->size() == 0
                         ? index_of(sum, base, target->size(), sum.offset / target->size())
                         : std::nullopt;
  if (index && !index->code.empty()) {
    if (index->precedence == Precedence::prefix && index->code.starts_with('-'))
      return binary(pointer, "-", exact(index->code.substr(1), index->type), Precedence::sum, pointer.type);
    return binary(pointer, "+", *index, Precedence::sum, pointer.type);
  }
  if (const auto place = target->is_record() ? element(sum, base, 0) : std::nullopt)
    return exact("&" + place->code, types.pointer(place->type), Precedence::prefix);
  return byte_address(sum, base);
}

}  // namespace rea::decompiler::c
