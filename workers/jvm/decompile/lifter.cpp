#include "workers/jvm/decompile/lifter.h"

#include <algorithm>
#include <set>

#include "workers/jvm/names.h"

namespace rea::jvm {
namespace {

// SSA form may need a value of each local in each block.
constexpr std::size_t most_blocks_times_locals = 4'000'000;

}  // namespace

void Lifter::run() {
  find_starts();
  for (const Local& local : method_.code.locals) {
    // With these, Kotlin only tells a debugger what it has inlined.
    if (!local.name.starts_with("$i$")) locals_.emplace(local.slot, &local);
  }
  method_.function.origin = method_.address;
  Block* entry = method_.function.add_block(method_.address);
  builder_.enter(entry);
  define_parameters();
  entry->exit = Exit::jump;
  ir::connect(entry, block_at(0));
  while (!waiting_.empty()) {
    const std::uint32_t offset = waiting_.back();
    waiting_.pop_back();
    lift_from(offset);
  }
  builder_.finish();
}

void Lifter::find_starts() {
  const Code& code = method_.code;
  method_.function.spend(code.instructions.size() * (code.handlers.size() + code.locals.size() / 16 + 64));
  starts_[0];
  for (const Handler& handler : code.handlers) {
    starts_[handler.target];
    for (const std::uint32_t edge : {handler.start, handler.end}) {
      // Nothing makes a range begin or end where an instruction does.
      const auto at = std::ranges::lower_bound(code.instructions, edge, {}, &Instruction::offset);
      if (at != code.instructions.end())
        starts_[at->offset + (role_of(*at) == Role::takes_result ? at->size : 0)];
    }
  }
  for (const Instruction& each : code.instructions) {
    const Role role = role_of(each);
    const auto covers = [&](const Handler& handler) {
      return handler.start <= each.offset && each.offset < handler.end;
    };
    if (can_throw(each) && std::ranges::any_of(code.handlers, covers)) starts_[each.offset];
    if (each.flow != Flow::next || role == Role::locks || role == Role::unlocks)
      starts_[each.offset + each.size];
    if (each.flow == Flow::branch || each.flow == Flow::jump || each.flow == Flow::dispatch)
      starts_[each.target];
    for (const Case& arm : each.cases) starts_[arm.target];
  }
  if (starts_.size() * (std::size_t{code.slots} + code.stack) > most_blocks_times_locals)
    throw GiveUp("it needs more memory than one method may take");
}

bool Lifter::can_throw(const Instruction& instruction) const {
  const Role role = role_of(instruction);
  return role == Role::unlocks ? !is_unlock_of_its_handler(instruction)
                               : role == Role::throws || role == Role::locks;
}

// The handler that ends a `synchronized` protects its own unlocking, which is no loop in the source.
bool Lifter::is_unlock_of_its_handler(const Instruction& unlock) const {
  const Code& code = method_.code;
  const auto handler = std::ranges::find_if(code.handlers, [&](const Handler& each) {
    return each.start <= unlock.offset && unlock.offset < each.end;
  });
  const Instruction* at = handler != code.handlers.end() ? code.at(handler->target) : nullptr;
  for (int steps = 0; steps < 8 && at != nullptr && at != &unlock; ++steps) {
    if (role_of(*at) != Role::plain || (at->flow != Flow::next && at->flow != Flow::jump)) return false;
    at = code.at(at->flow == Flow::jump ? at->target : at->offset + at->size);
  }
  return at == &unlock;
}

const Local* Lifter::local_at(std::uint32_t slot, std::uint32_t offset) const {
  for (auto [each, end] = locals_.equal_range(slot); each != end; ++each) {
    method_.function.spend(1);
    const Local* local = each->second;
    if (local->start == offset || (local->start < offset && offset < local->end)) return local;
  }
  return nullptr;
}

void Lifter::define_parameters() {
  const Method& declared = method_.found.method;
  std::uint32_t slot = method_.is_dalvik() ? method_.code.slots - method_.code.parameter_slots : 0;
  const auto define = [&](Type type, std::int64_t index) {
    write_local(slot, emit({.kind = Kind::parameter, .type = type, .number = index}, {}));
    slot += is_wide(type) ? 2 : 1;
  };
  if ((declared.access & access::is_static) == 0) define(method_.type_of_class(method_.found.owner.name), -1);
  for (std::int64_t index = 0; const Type type : prototype_of(declared.descriptor).parameters)
    define(type, index++);
}

Block* Lifter::block_at(std::uint32_t offset) {
  Start& start = starts_.at(offset);
  if (method_.is_dalvik()) depth_ = 1;
  if (start.block == nullptr) {
    start = {method_.function.add_block(method_.address + offset), depth_};
    waiting_.push_back(offset);
  }
  if (start.depth != depth_) throw GiveUp("its stack has two depths at one place");
  return start.block;
}

std::vector<const Clause*> Lifter::clauses_at(std::uint32_t offset) {
  std::vector<std::pair<std::uint32_t, std::vector<std::string_view>>> keys;
  for (const Handler& handler : method_.code.handlers) {
    if (offset < handler.start || offset >= handler.end) continue;
    if (keys.empty() || keys.back().first != handler.target) keys.push_back({handler.target, {}});
    if (handler.type.empty()) {
      keys.back().second.clear();
    } else {
      keys.back().second.push_back(handler.type);
    }
    if (handler.type.empty() && method_.is_dalvik()) break;
  }
  std::vector<const Clause*> found;
  for (const auto& key : keys) {
    method_.function.spend(64 + found.size());
    const Clause*& known = clauses_[key];
    if (known == nullptr) {
      Clause& clause = method_.clauses.emplace_back();
      for (const std::string_view name : key.second) clause.types.push_back(method_.type_of_class(name));
      clause.landing = method_.function.add_block(method_.address + key.first);
      clause.landing->exit = Exit::jump;
      known = &clause;
    }
    if (std::ranges::find(found, known) == found.end()) found.push_back(known);
  }
  return found;
}

void Lifter::lift_from(std::uint32_t offset) {
  const Code& code = method_.code;
  current_ = code.at(offset);
  if (current_ == nullptr) throw GiveUp("it runs past the end of its code");
  Block* block = starts_.at(offset).block;
  Protection protection{clauses_at(offset)};
  if (!protection.clauses.empty() && can_throw(*current_)) {
    Block* guard = std::exchange(block, method_.function.add_block(block->start));
    guard->exit = Exit::jump;
    method_.protections[guard] = protection;
    ir::connect(guard, block);
    for (const Clause* clause : protection.clauses) {
      ir::connect(guard, clause->landing);
      if (!clause->landing->successors.empty()) continue;
      builder_.enter(clause->landing);
      method_.function.origin = clause->landing->start;
      depth_ = 0;
      const Type type = clause->types.size() == 1 ? clause->types[0] : throwable_type;
      push_slot(emit({.kind = Kind::caught, .type = type, .clause = clause}, {}));
      ir::connect(clause->landing,
                  block_at(static_cast<std::uint32_t>(clause->landing->start - method_.address)));
    }
  }
  builder_.enter(block);
  depth_ = starts_.at(offset).depth;
  block->exit = Exit::jump;
  for (;; ++current_) {
    if (current_->flow == Flow::data) throw GiveUp("it runs into a table");
    block->exit_origin = method_.function.origin = method_.address + current_->offset;
    protection.can_throw |= can_throw(*current_);
    lift(*current_);
    if (starts_.contains(current_->offset + current_->size)) break;
    if (current_ == &code.instructions.back()) throw GiveUp("it runs past the end of its code");
  }
  method_.protections[block] = std::move(protection);
  connect_exit(*current_);
}

void Lifter::connect_exit(const Instruction& last) {
  Block* block = builder_.block();
  if (last.flow == Flow::stop) return;
  std::map<const Block*, std::uint32_t> indexes;
  const auto index_of = [&](std::uint32_t offset) {
    Block* next = block_at(offset);
    const auto [known, is_new] = indexes.try_emplace(next, static_cast<std::uint32_t>(indexes.size()));
    if (is_new) ir::connect(block, next);
    return known->second;
  };
  if (last.flow == Flow::next || last.flow == Flow::branch) index_of(last.offset + last.size);
  if (last.flow != Flow::next) index_of(last.target);
  std::set<std::int32_t> values;
  for (const Case& arm : last.cases) {
    if (values.insert(arm.value).second) block->cases.push_back({arm.value, index_of(arm.target)});
  }
  if (block->successors.size() > 1) return;
  block->exit = Exit::jump;
  block->values.clear();
  block->cases.clear();
}

Node* Lifter::read_local(std::uint32_t slot) {
  if (slot >= method_.code.slots) throw GiveUp("it uses more locals than it declares");
  Node* value = builder_.read({slot, 32});
  const Local* local = local_at(slot, current_->offset);
  if (local != nullptr && value->op == Op::phi) method_.debug_names.emplace_back(value, local);
  return value;
}

void Lifter::write_local(std::uint32_t slot, Node* value) {
  if (slot >= method_.code.slots) throw GiveUp("it uses more locals than it declares");
  Node* copy = builder_.effect(Op::copy, 32, {value}, stored);
  builder_.write({slot, 32}, copy);
  const std::uint32_t next = current_ != nullptr ? current_->offset + current_->size : 0;
  const Local* local = local_at(slot, next);
  // DEX casts a register in place, which is no assignment to the variable that it holds.
  const bool is_cast_in_place =
      method_.is_dalvik() && method_.is(value, Kind::cast) && is_reference(result_type(value));
  if (local == nullptr && current_ != nullptr && !method_.is_dalvik())
    local = local_at(slot, current_->offset);
  // D8 goes on naming a register after it has given it to something else.
  const bool is_reused = local != nullptr && method_.operation(value) != nullptr &&
                         is_reference(result_type(value)) != is_reference(local->descriptor);
  if (local != nullptr && !is_reused && (local->start == next || !is_cast_in_place))
    method_.debug_names.emplace_back(copy, local);
}

void Lifter::push_slot(Node* value) {
  if (!method_.is_dalvik() && depth_ >= method_.code.stack) throw GiveUp("its stack overflows");
  builder_.write({method_.code.slots + depth_++, 32}, value);
}

Node* Lifter::pop_slot() {
  if (depth_ == 0) throw GiveUp("it takes more from its stack than is there");
  return builder_.read({method_.code.slots + --depth_, 32});
}

Node* Lifter::number(std::int64_t bits, bool is_wide) {
  return builder_.constant(is_wide ? 64 : 32, static_cast<std::uint64_t>(bits));
}

Node* Lifter::literal(const Constant& constant) {
  const auto other = [&](Type type) {
    return emit({.kind = Kind::literal, .type = type, .constant = &constant}, {});
  };
  switch (constant.kind) {
    case Constant::Kind::int32:
    case Constant::Kind::float32: return builder_.constant(32, constant.bits);
    case Constant::Kind::int64:
    case Constant::Kind::float64: return builder_.constant(64, constant.bits);
    case Constant::Kind::string:
      return method_.make({.kind = Kind::string, .type = string_type, .constant = &constant}, {});
    case Constant::Kind::type: return other("Ljava/lang/Class;");
    case Constant::Kind::method_type: return other("Ljava/lang/invoke/MethodType;");
    case Constant::Kind::method_handle: return other("Ljava/lang/invoke/MethodHandle;");
    case Constant::Kind::dynamic: return other(constant.member.descriptor);
    default: throw GiveUp("it loads a constant that has no value");
  }
}

Node* Lifter::emit(Operation operation, ir::Operands operands) {
  Node* node = method_.make(std::move(operation), std::move(operands));
  node->block = builder_.block();
  return node->block->effects.emplace_back(node);
}

Node* Lifter::binary(std::string_view symbol, Type type, Node* left, Node* right) {
  const Type amount = symbol.size() > 1 ? "I" : type;
  return emit({.kind = Kind::binary, .type = type, .wanted = {type, amount}, .symbol = symbol},
              {left, right});
}

Node* Lifter::negate(Type type, Node* value) {
  return emit({.kind = Kind::unary, .type = type, .wanted = {type}, .symbol = "-"}, {value});
}

std::pair<Type, Type> Lifter::conversion_types(unsigned conversion) {
  return {Type("IIIJJJFFFDDDIII").substr(conversion, 1), Type("JFDIFDIJDIJFBCS").substr(conversion, 1)};
}

Node* Lifter::convert(unsigned conversion, Node* value) {
  const auto [from, to] = conversion_types(conversion);
  return emit({.kind = Kind::cast, .type = to, .wanted = {from}}, {value});
}

Node* Lifter::order(Type type, int if_unordered, Node* left, Node* right) {
  return emit({.kind = Kind::order, .type = "I", .wanted = {type, type}, .number = if_unordered},
              {left, right});
}

Node* Lifter::check_cast(const Constant& type, Node* value) {
  return emit({.kind = Kind::cast, .type = method_.type_of_class(type.text), .wanted = {object_type}},
              {value});
}

Node* Lifter::instance_of(const Constant& type, Node* value) {
  return emit({.kind = Kind::instance_of,
               .type = "Z",
               .wanted = {object_type},
               .symbol = method_.type_of_class(type.text)},
              {value});
}

Node* Lifter::new_array(Type type, ir::Operands lengths) {
  if (lengths.empty() || type.find_first_not_of('[') < lengths.size() || !type.starts_with('['))
    throw GiveUp("it makes an array with the wrong number of dimensions");
  std::vector<Type> wanted(lengths.size(), "I");
  return emit({.kind = Kind::new_array, .type = type, .wanted = std::move(wanted)}, std::move(lengths));
}

Node* Lifter::access_field(Kind kind, const Constant& field, ir::Operands operands) {
  const bool is_write = kind == Kind::write_field;
  Operation access{.kind = kind, .type = is_write ? "V" : field.member.descriptor, .constant = &field};
  if (operands.size() > (is_write ? 1U : 0U)) access.wanted = {method_.type_of_class(field.member.owner)};
  if (is_write) access.wanted.push_back(field.member.descriptor);
  return emit(std::move(access), std::move(operands));
}

std::vector<Type> Lifter::operand_types(Kind kind, const Instruction& call) {
  const MemberRef& member = call.constant->member;
  method_.function.spend(member.descriptor.size());
  std::vector<Type> types =
      prototype_of(call.prototype != nullptr ? call.prototype->text : member.descriptor).parameters;
  if (kind == Kind::call_virtual || kind == Kind::call_special)
    types.insert(types.begin(), method_.type_of_class(member.owner));
  return types;
}

Node* Lifter::call(Kind kind, const Instruction& call, std::vector<Type> types, ir::Operands operands,
                   bool is_super) {
  const Constant& callee = *call.constant;
  const Type result =
      prototype_of(call.prototype != nullptr ? call.prototype->text : callee.member.descriptor).result;
  if (result.empty()) throw GiveUp("it calls a method whose type makes no sense");
  if (kind == Kind::call_site) {
    const Bootstrap& bootstrap = method_.found.source->bootstrap_of(callee);
    const auto& arguments = bootstrap.arguments;
    if (bootstrap.method->member.owner == "java/lang/invoke/LambdaMetafactory" && arguments.size() >= 3 &&
        arguments[1]->handle >= HandleKind::invoke_virtual)
      kind = Kind::lambda;
  }
  return emit({.kind = kind,
               .type = result,
               .wanted = std::move(types),
               .number = is_super ? 1 : 0,
               .constant = &callee},
              std::move(operands));
}

// The source's condition is the one that does not jump.
void Lifter::branch(Relation relation, Node* left, Node* right, Type type) {
  Node* test = emit(
      {.kind = Kind::test, .type = "Z", .wanted = {type, type}, .number = static_cast<int>(relation) ^ 1},
      {left, right});
  end_with(Exit::branch, {test});
}

void Lifter::end_with(Exit exit, ir::Operands values) {
  builder_.block()->exit = exit;
  builder_.block()->values = std::move(values);
}

}  // namespace rea::jvm
