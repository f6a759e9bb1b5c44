#include "workers/decompiler/c/scope.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "workers/decompiler/c/text.h"

namespace rea::decompiler::c {
namespace {

bool is_counter(const Node* phi) {
  return phi->op == Op::phi && std::ranges::any_of(phi->operands, [&](const Node* next) {
           return next->op == Op::add && next->operand(0) == phi &&
                  (next->operand(1)->is(1) || next->operand(1)->is_all_ones());
         });
}

bool is_accumulator(const Node* phi) {
  const auto adds = [&](const Node* next) {
    return (next->op == Op::add || next->op == Op::fadd) && !next->operand(1)->is_constant() &&
           std::ranges::find(next->operands, phi) != next->operands.end();
  };
  return phi->op == Op::phi && std::ranges::any_of(phi->operands, adds);
}

const Node* without_conversion(const Node* value) {
  return value->is_extension() || value->is_truncation() ? value->operand(0) : value;
}

}  // namespace

Scope::Scope(Function& function, const Variables& variables, const Interface& interface, Inference& inference,
             Unit& unit)
    : function_(function), variables_(variables), interface_(interface), inference_(inference), unit_(unit) {
  std::set<Address> compared;
  for (const Node* node : variables.nodes()) {
    for (const Node* operand : is_comparison(node->op) || node->op == Op::sub ? node->operands : Operands()) {
      if (operand->op == Op::address) compared.insert(operand->number());
    }
    for (const Node* operand :
         node->operands | std::views::drop(node->op == Op::load || node->op == Op::store ? 1 : 0)) {
      if (operand->op == Op::address) escaping_.insert(operand);
    }
  }
  for (const std::string& name : function.names) taken_[unit.surroundings.spelling(name)];
  for (const Node* node : variables.nodes()) {
    if (node->op == Op::address || node->op == Op::symbol) add_global(node, compared);
    if (node->op == Op::local) frame_[node->signed_number()] = node;
  }
  find_hints();
  for (std::size_t index = 0; index < interface.parameters.size(); ++index) {
    const Node* parameter = interface.parameters[index];
    const Slot& slot = interface.parameter_slots[index];
    const Type* type = inference.type_of(parameter);
    // Where it is passed decides, whatever it is used as. On the stack, either will do.
    const bool is_floating = slot.kind == Slot::Kind::floating;
    taken_["arg"] = static_cast<unsigned>(index);
    add_variable(parameter, type->is_floating() == is_floating ? type : inference.type_of(slot), "arg");
  }
  add_frame();
  for (const Node* node : variables.nodes()) {
    if (variables.is_named(node) && !entities_.contains(variables.of(node)->id))
      add_variable(node, type_of_variable(node), node->op == Op::parameter ? "unset" : "v");
  }
  choose_result();
}

void Scope::describe_object(const Node* node, Entity& entity) {
  const Layout* layout = inference_.layout_of(node);
  const Type* target = inference_.type_of(node)->target;
  const bool is_unknown = target->kind == Type::Kind::none;
  const bool has_elements = target->is_record()
                                ? target->is_in_array
                                : !layout->strides.empty() || layout->is_text || layout->uses.size() > 1;
  entity.kind = is_unknown || has_elements ? Entity::Kind::array : Entity::Kind::object;
  entity.type = is_unknown ? unit_.types.integer(8, true) : target;
}

void Scope::add_global(const Node* node, const std::set<Address>& compared) {
  Entity& entity = entities_[node->id];
  const Layout* layout = inference_.layout_of(node);
  Referent referent =
      node->op == Op::address
          ? unit_.surroundings.at(node->number())
          : Referent{unit_.surroundings.spelling(function_.names[node->number()]), layout->uses.empty()};
  // gcc reaches a file's tables from the first constant in it, which may be a string.
  const bool is_bytes = std::ranges::all_of(layout->uses, [&](const auto& use) {
    return use.first.second == 8 && referent.text && use.first.first <= std::ssize(*referent.text);
  });
  // A literal is a copy, whose end no other address would equal.
  const auto other = referent.text ? compared.lower_bound(node->number()) : compared.end();
  const bool is_compared = other != compared.end() && *other <= node->number() + referent.text->size() + 1;
  const bool is_text =
      referent.text && is_bytes && !is_compared &&
      (referent.is_only_text ? !referent.text->empty() || layout->strides.empty() || layout->is_text
                             : layout->is_text && layout->uses.empty() && layout->strides.empty());
  if (is_text) {
    entity = {string_literal(*referent.text), unit_.types.text(), Entity::Kind::string};
    return;
  }
  entity = {referent.name, unit_.types.pointer(unit_.types.none()), Entity::Kind::function};
  if (!referent.is_function) describe_object(node, entity);
  if (entity.kind == Entity::Kind::object && !escaping_.contains(node)) entity.size = entity.type->size();
  taken_[entity.name];
  globals_.push_back(node);
}

void Scope::add_frame() {
  for (auto each = frame_.begin(); each != frame_.end(); ++each) {
    const auto [offset, node] = *each;
    Entity& entity = entities_[node->id];
    describe_object(node, entity);
    const std::int64_t end = std::next(each) != frame_.end() ? std::next(each)->first : 0;
    entity.size =
        std::max(std::min(end, offset < 0 ? interface_.frame_top : end) - offset, entity.type->size());
    const auto hint = hints_.find(node->id);
    const bool is_array = entity.kind == Entity::Kind::array;
    entity.name = unused_name(hint != hints_.end()     ? hint->second
                              : !is_array              ? ""
                              : entity.type->is_byte() ? "buffer"
                                                       : "array",
                              "local");
  }
}

// Names come from use. The first use to suggest one wins.
void Scope::find_hints() {
  const auto suggest = [&](const Node* value, std::string_view name) {
    value = without_conversion(value);
    if (name.empty() || (!variables_.is_named(value) && value->op != Op::local)) return;
    hints_.try_emplace(value->op == Op::local ? value->id : variables_.of(value)->id, name);
  };
  for (const Node* node : variables_.nodes()) {
    if (node->op == Op::call && interface_.calls[node->number()].results.size() == 1)
      suggest(node, interface_.calls[node->number()].results[0].name);
    if (!is_comparison(node->op) || node->op >= Op::feq) continue;
    for (const std::size_t side : {0U, 1U}) {
      const Node* tested = without_conversion(node->operand(side));
      if (tested->is_by_constant(Op::add)) tested = tested->operand(0);
      if (!is_counter(tested) || !inference_.type_of(tested)->is_integer()) continue;
      if (std::ranges::none_of(tested->operands,
                               [](const Node* first) { return first->op == Op::parameter; }))
        suggest(tested, "i");
      if (without_conversion(node->operand(1 - side))->op == Op::parameter)
        suggest(node->operand(1 - side), "count");
    }
  }
  for (const Node* node : variables_.nodes()) {
    if (node->op == Op::call) {
      const Call& call = interface_.calls[node->number()];
      for (std::size_t index = 0; index < call.arguments.size(); ++index)
        suggest(node->operand(index + 1), call.arguments[index].name);
      suggest(node->operand(0), "callback");
    }
    if (is_accumulator(node) && !inference_.type_of(node)->is_pointer() &&
        std::ranges::any_of(node->operands, [](const Node* first) { return first->is(0); }))
      suggest(node, "sum");
  }
  const auto is_parameter = [&](const Node* value) {
    return std::ranges::any_of(interface_.parameters,
                               [&](const Node* each) { return variables_.of(each) == variables_.of(value); });
  };
  for (const Block* block : function_.blocks) {
    if (block->exit == Exit::give_back && block->values.size() == 1 &&
        !is_parameter(without_conversion(block->values[0])))
      suggest(block->values[0], "result");
  }
}

std::string Scope::unused_name(std::string_view hint, std::string_view stem) {
  for (const char* counter : {"i", "j", "k"}) {
    if (hint == "i" && taken_.try_emplace(counter).second) return counter;
  }
  if (!hint.empty() && taken_.try_emplace(std::string(hint), 1).second) return std::string(hint);
  const std::string prefix(hint.empty() ? stem : hint);
  while (true) {
    std::string name = fmt::format("{}{}", prefix, ++taken_[prefix]);
    if (taken_.try_emplace(name).second) return name;
  }
}

const Type* Scope::type_of_results(const std::vector<Slot>& results) {
  std::vector<const Type*> members;
  for (const Slot& slot : results)
    members.push_back(inference_.type_of(
        results.size() > 1 && slot.kind != Slot::Kind::floating ? Slot{Slot::Kind::bits, slot.width} : slot));
  return members.empty() ? unit_.types.none() : members.size() == 1 ? members[0] : unit_.types.tuple(members);
}

const Type* Scope::type_of_variable(const Node* node) {
  if (node->width != 0) return inference_.type_of(node);
  if (node->op == Op::call) return type_of_results(interface_.calls[node->number()].results);
  std::vector<const Type*> members;
  for (const Node* result : variables_.nodes()) {
    if (result->op != Op::result || result->operand(0) != node) continue;
    members.resize(std::max<std::size_t>(members.size(), result->number() + 1),
                   unit_.types.integer(8, false));
    const Type*& member = members[result->number()];
    if (result->width > member->width)
      member = result->width == 80 ? unit_.types.floating(80) : unit_.types.integer(result->width, false);
  }
  function_.spend(variables_.nodes().size());
  return members.size() == 1 ? members[0] : unit_.types.tuple(members);
}

void Scope::add_variable(const Node* node, const Type* type, std::string_view stem) {
  const std::uint32_t id = variables_.is_named(node) ? variables_.of(node)->id : node->id;
  const auto hint = hints_.find(id);
  std::string_view name = hint != hints_.end() ? hint->second : "";
  if (name.empty() && type->is_pointer())
    name = type->target->is_byte() ? (type->target->is_signed ? "text" : "bytes") : stem == "v" ? "p" : "";
  if (name.empty() && type->is_byte() && type->is_signed) name = "c";
  entities_[id] = {unused_name(name, stem), type};
}

void Scope::choose_result() {
  result_ = type_of_results(interface_.results.size() == 1 ? std::vector{inference_.result_slot(function_)}
                                                           : interface_.results);
  for (const Block* block : function_.blocks) {
    if (block->exit != Exit::give_back || !result_->is_pointer() || block->values[0]->is_constant()) continue;
    const Type* type = inference_.type_of(block->values[0]);
    if (type->is_pointer() && type->target->kind != Type::Kind::none) result_ = type;
  }
}

}  // namespace rea::decompiler::c
