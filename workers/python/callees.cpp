#include "workers/python/callees.h"

#include <algorithm>

#include "ipc/shared/words.h"

namespace rea::python {

CalleeFinder::CalleeFinder(bytecode::Module& module, Namespace& names, std::string_view scope,
                           std::string_view self)
    : module_(module), names_(names), scope_(scope) {
  if (!self.empty()) variables_["self"] = variables_["cls"] = dotted(std::string(self));
}

const Dotted* CalleeFinder::dotted(std::string name, bool is_imported) {
  module_.spend(name.size());
  return &*names_.known.insert({std::move(name), is_imported}).first;
}

// Only depths below the top matter, so a handler can start with an empty stack, and popping that does no
// harm.
CalleeFinder::Value CalleeFinder::peek(std::int64_t depth) const {
  return depth >= 0 && depth < std::ssize(stack_) ? stack_.rbegin()[depth] : Value();
}

void CalleeFinder::resize(std::int64_t change) {
  constexpr std::int64_t most_pushed = 256;
  module_.spend(sizeof(Value) * std::clamp<std::int64_t>(change, 0, most_pushed));
  stack_.resize(std::max<std::int64_t>(std::ssize(stack_) + std::min(change, most_pushed), 0));
}

void CalleeFinder::put(std::int64_t depth, const Value& value) {
  if (depth >= std::ssize(stack_)) stack_.insert(stack_.begin(), depth + 1 - stack_.size(), Value());
  stack_.rbegin()[depth] = value;
}

CalleeFinder::Value CalleeFinder::sight(const Step& step, const Dotted* name) {
  sightings_.push_back({step.offset, name});
  return {.name = name, .read = sightings_.size() - 1};
}

const Dotted* CalleeFinder::use_up(const Value& value) {
  if (value.read) sightings_[*value.read].name = nullptr;
  return value.name;
}

void CalleeFinder::merge(std::vector<Value> other) {
  if (!is_reached_) stack_ = other;
  is_reached_ = true;
  other.insert(other.begin(), stack_.size() - std::min(stack_.size(), other.size()), Value());
  module_.spend(stack_.size());
  for (std::int64_t depth = 0; depth < std::ssize(stack_); ++depth) {
    if (stack_.rbegin()[depth] != other.rbegin()[depth]) stack_.rbegin()[depth] = {};
  }
}

void CalleeFinder::branch(const Step& step) {
  constexpr std::int64_t most_kept = 64;
  if (!step.target || *step.target <= step.offset) return;
  std::vector<Value> kept(stack_.end() - std::min(std::ssize(stack_), most_kept), stack_.end());
  kept.resize(std::max<std::int64_t>(std::ssize(kept) + step.opcode->jump_effect, 0));
  module_.spend(8 * kept.size());
  const auto [earlier, is_first] = arriving_.try_emplace(*step.target, kept);
  if (is_first) return;
  auto& values = earlier->second;
  for (std::int64_t depth = 0; depth < std::ssize(values); ++depth) {
    if (depth >= std::ssize(kept) || values.rbegin()[depth] != kept.rbegin()[depth])
      values.rbegin()[depth] = {};
  }
}

void CalleeFinder::store(std::string_view variable, const Value& value) {
  const std::string own = std::string(scope_) + '.' + std::string(variable);
  const bool is_global = scope_ == names_.module;
  const Dotted*& bound = variables_[variable];
  module_.spend(own.size());
  if (value.name != nullptr && (value.name->is_imported || value.name->name.find('.') == std::string::npos)) {
    bound = value.name;
  } else if (bound == nullptr || !bound->is_imported || !is_global) {  // else it is `except ImportError`
    bound = is_global || names_.procedures.contains(own) ? dotted(own) : nullptr;
  }
}

CalleeFinder::Value CalleeFinder::variable(std::string_view name) const {
  const auto found = variables_.find(name);
  return {.name = found != variables_.end() ? found->second : nullptr};
}

const Dotted* CalleeFinder::global(std::string_view name) {
  if (const Dotted* own = variable(name).name) return own;
  const auto found = names_.globals.find(name);
  return found != names_.globals.end() && found->second != nullptr ? found->second
                                                                   : dotted(std::string(name));
}

// Below it are the number of leading dots, and the members that are wanted. Without those it gives the
// package.
CalleeFinder::Value CalleeFinder::import_module(const Step& step) {
  std::string name(step.names[0]);
  if (std::int64_t dots = peek(1).number; dots > 0) {
    std::string_view package = names_.package;
    for (; dots > 1 && !package.empty(); --dots)
      package = package.substr(0, package.find('.') == package.npos ? 0 : package.rfind('.'));
    name = std::string(package) + (package.empty() || name.empty() ? "" : ".") + name;
  }
  if (!name.empty()) sight(step, dotted(name, true));
  const bool is_whole = peek(0).constant == nullptr || peek(0).constant->kind == Object::Kind::none;
  return {.name = dotted(is_whole ? name.substr(0, name.find('.')) : name, true)};
}

// The result takes the place of the callee, or of the null that some versions put first.
CalleeFinder::Value CalleeFinder::call(const Step& step, std::int64_t effect) {
  const Dotted* callee = use_up(peek(peek(-effect).is_null ? -effect - 1 : -effect));
  if (callee == nullptr) return {};
  sightings_.push_back({step.offset, callee, true});
  const bool imports = is_one_of(callee->name, {"__import__", "importlib.import_module"}) &&
                       last_argument_ != nullptr && last_argument_->kind == Object::Kind::text;
  return {.name = imports ? dotted(std::string(last_argument_->bytes), true) : nullptr};
}

void CalleeFinder::take(const Step& step) {
  if (auto jump = arriving_.extract(step.offset)) merge(std::move(jump.mapped()));
  const std::int64_t effect = step.opcode->effect(step.argument);
  // The results, the lowest first.
  const auto leave = [&](std::initializer_list<Value> values) {
    resize(effect);
    auto depth = std::ssize(values);
    for (const Value& value : values) put(--depth, value);
  };
  const auto member = [&](const Dotted* owner) {
    const std::string prefix = owner == nullptr ? "?." : owner->name.empty() ? "" : owner->name + '.';
    return dotted(prefix + std::string(step.names[0]), owner != nullptr && owner->is_imported);
  };
  switch (step.opcode->action) {
    case Action::compute: leave({Value()}); break;
    case Action::consume:
    case Action::leave: leave({}); break;
    case Action::push_null: leave({{.is_null = true}}); break;
    case Action::load_constant:
      leave({{.constant = step.constant,
              .number = step.constant != nullptr ? step.constant->integer : std::int64_t{step.argument}}});
      break;
    case Action::load_global: {
      // The null goes first, since attributes of the name may yet be taken.
      const Value value = sight(step, global(step.names[0]));
      effect == 2 ? leave({{.is_null = true}, value}) : leave({value});
      break;
    }
    case Action::load_local:
      step.names.size() == 2 ? leave({variable(step.names[0]), variable(step.names[1])})
                             : leave({variable(step.names[0])});
      break;
    case Action::load_attribute: {
      const bool is_super = step.opcode->base_effect < 0;
      const Dotted* owner = is_super ? dotted("super()") : use_up(peek(0));
      const bool is_known = owner != nullptr && !owner->name.starts_with('?');
      const Value value = is_known ? sight(step, member(owner)) : Value{.name = member(nullptr)};
      effect == (is_super ? -1 : 1) ? leave({value, {}}) : leave({value});
      break;
    }
    case Action::store:
      store(step.names[0], peek(0));
      if (effect == -2) store(step.names[1], peek(1));
      effect == 0 ? leave({variable(step.names[1])}) : leave({});
      break;
    case Action::import_module: leave({import_module(step)}); break;
    case Action::import_member: leave({sight(step, member(peek(0).name))}); break;
    case Action::call: leave({call(step, effect)}); break;
  }
  if (step.opcode->name != "PRECALL") last_argument_ = step.constant;
  branch(step);
  is_reached_ = step.opcode->action != Action::leave;
  if (!is_reached_) stack_.clear();
}

void CalleeFinder::add_uses(bytecode::Code& code) {
  using bytecode::ReferenceKind;
  using Kind = bytecode::Symbol::Kind;
  for (const auto& [offset, target, is_call] : sightings_) {
    if (target == nullptr) continue;
    const std::string& name = target->name;
    module_.spend(name.size());
    auto own = is_call ? names_.procedures.find(name + ".__init__") : names_.procedures.end();
    if (own == names_.procedures.end()) own = names_.procedures.find(name);
    if (own != names_.procedures.end() && !target->is_imported) {
      code.uses.push_back({offset, is_call ? ReferenceKind::call : ReferenceKind::read, own->second});
      continue;
    }
    const std::uint32_t symbol =
        module_.refer_to({.kind = is_call ? Kind::imported_procedure : Kind::other,
                          .name = name,
                          .key = name,
                          .library = target->is_imported ? name.substr(0, name.find('.')) : ""});
    code.uses.push_back({offset, is_call ? ReferenceKind::call : ReferenceKind::read, symbol});
  }
}

}  // namespace rea::python
