#include "workers/bytecode/module.h"

#include <fmt/core.h>

#include <algorithm>

namespace rea::bytecode {
namespace {

// A jump into an instruction would run others than those that were read.
void check_targets(const Code& code, std::uint32_t size) {
  const auto check = [&](std::uint32_t target) {
    if (target != size &&
        !std::ranges::binary_search(code.instructions, target, {}, &Code::Instruction::offset))
      throw Damage("a jump or a handler leads to no instruction");
  };
  for (const Code::Instruction& instruction : code.instructions)
    std::ranges::for_each(instruction.targets, check);
  for (const Code::Handler& handler : code.handlers) {
    for (const std::uint32_t place :
         {handler.start, handler.end, handler.target, handler.target_end.value_or(size)})
      check(place);
  }
}

}  // namespace

Module::Module(std::string_view file) : bytes(file) {
  if (file.size() >= std::uint64_t{1} << 31) throw Damage("it is over 2 GiB");
  begin_pass();
}

Code Module::code_of(const Symbol& procedure) {
  Code code;
  try {
    decode(procedure, code);
    check_targets(code, procedure.size);
  } catch (const Damage& fault) {
    code.damage = fault.what();
  }
  return code;
}

void Module::begin_pass() {
  steps_left_ = 200 * std::uint64_t{bytes.size()} + (4 << 20);
}

void Module::spend(std::uint64_t steps) {
  const bool is_left = steps < steps_left_;
  steps_left_ = is_left ? steps_left_ - steps : 0;
  if (!is_left) throw Damage("its parts are shared far more than any compiler shares them");
}

std::uint32_t Module::define(Symbol symbol) {
  spend(symbol.key.size() + symbol.name.size() + symbol.parameters.size());
  if (const std::uint32_t count = ++key_counts_[symbol.key]; count > 1)
    symbol.key += fmt::format(" #{}", count);
  symbols.push_back(std::move(symbol));
  return static_cast<std::uint32_t>(symbols.size() - 1);
}

std::uint32_t Module::refer_to(Symbol symbol) {
  spend(symbol.key.size());
  const auto [known, is_new] = referred_.try_emplace(symbol.key, static_cast<std::uint32_t>(symbols.size()));
  if (is_new) {
    symbols.push_back(std::move(symbol));
  } else if (symbol.kind == Symbol::Kind::imported_procedure) {
    symbols[known->second].kind = symbol.kind;
  }
  return known->second;
}

std::uint32_t Module::string_at(std::uint64_t offset, std::string_view text) {
  spend(text.size());
  if (const auto known = string_numbers_.find(text); known != string_numbers_.end()) return known->second;
  // An empty one would share its address with what follows it.
  strings.push_back({offset - (text.empty() ? 1 : 0), std::string(text)});
  return string_numbers_[std::string(text)] = static_cast<std::uint32_t>(strings.size() - 1);
}

void Module::declare(std::string text, std::string key, std::string stem) {
  spend(sizeof(engine::Unit) + text.size());
  declarations.push_back({std::move(text), std::move(key), std::move(stem)});
}

void Module::add(Code& code, Code::Instruction instruction) {
  spend(16 + instruction.text.size() + 16 * instruction.targets.size());
  code.instructions.push_back(std::move(instruction));
}

void Module::note_damage(std::string reason) {
  if (damage.empty()) damage = std::move(reason);
}

void Module::attempt(const std::function<void()>& read) {
  try {
    read();
  } catch (const Damage& fault) {
    note_damage(fault.what());
  }
}

}  // namespace rea::bytecode
