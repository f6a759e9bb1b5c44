#pragma once

// What the fuzz targets of the bytecode readers share.

#include <cstdlib>
#include <memory>
#include <string_view>
#include <tuple>
#include <vector>

#include "ipc/error.h"
#include "workers/engine/browser.h"
#include "workers/engine/comparison.h"

namespace rea::engine {

// The file is refused, or gives a program that answers every question and does not differ from itself.
template <class Open>
int examine(std::string_view bytes, Open open_program) try {
  const auto open = [&] {
    std::vector<File> files{{"shop/till", bytes}};
    std::unique_ptr<Program> program = open_program(files);
    return std::make_unique<Browser>(std::move(program), std::move(files));
  };
  const auto browser = open();
  for (const analysis::Item& item : browser->list({.limit = 16}).items) {
    std::ignore =
        browser->describe({.address = item.address, .max_instructions = 100, .with_assembly = true});
    std::ignore = browser->find_name(item.text);
    const Symbol* symbol = browser->procedure_holding(item.address);
    if (symbol == nullptr || symbol->kind != Symbol::Kind::procedure) continue;
    std::ignore = browser->program().listing(symbol->address);
    std::ignore = browser->program().pseudocode(symbol->address);
  }
  const auto again = open();
  const analysis::ProgramDiff diff = Comparison(browser.get(), *again).changes({});
  if (diff.totals.differing() > 0 || !diff.declarations.empty() || !diff.renames.empty()) std::abort();
  return 0;
} catch (const Failure&) {
  return 0;
}

}  // namespace rea::engine
