#pragma once

#include <cstdlib>
#include <memory>
#include <string_view>
#include <tuple>
#include <vector>

#include "ipc/error.h"
#include "workers/engine/browser.h"
#include "workers/engine/comparison.h"
#include "workers/jvm/effects.h"
#include "workers/jvm/java_program.h"

namespace rea::jvm {

// The file is refused, or gives a program that answers every question and does not differ from itself.
inline void examine_bytecode(std::string_view bytes) try {
  effects_of(bytes);
  const auto open = [&] {
    std::vector<engine::File> files{{.bytes = bytes}};
    std::unique_ptr<engine::Program> program = open_program(files);
    return std::make_unique<engine::Browser>(std::move(program), std::move(files));
  };
  const auto browser = open();
  for (const analysis::Item& item : browser->list({.limit = 8}).items) {
    std::ignore =
        browser->describe({.address = item.address, .max_instructions = 100, .with_assembly = true});
    std::ignore = browser->find_name(item.text);
    const engine::Symbol* symbol = browser->procedure_holding(item.address);
    if (symbol == nullptr || symbol->kind != engine::Symbol::Kind::procedure) continue;
    std::ignore = browser->program().listing(symbol->address);
    std::ignore = browser->program().pseudocode(symbol->address);
  }
  const auto again = open();
  const analysis::ProgramDiff diff = engine::Comparison(browser.get(), *again).changes({});
  if (diff.totals.differing() > 0 || !diff.declarations.empty() || !diff.renames.empty()) std::abort();
} catch (const Failure&) {
}

}  // namespace rea::jvm
