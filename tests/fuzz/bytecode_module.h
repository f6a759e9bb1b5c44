#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <tuple>
#include <vector>

#include "ipc/error.h"
#include "workers/bytecode/program.h"
#include "workers/engine/browser.h"
#include "workers/engine/comparison.h"

namespace rea::bytecode {

// The file is refused, or gives a program that answers every question and does not differ from itself.
inline int examine(const Format& format, const std::uint8_t* data, std::size_t size) try {
  const auto open = [&] {
    std::vector<engine::File> files{{"shop/till", {reinterpret_cast<const char*>(data), size}}};
    std::unique_ptr<engine::Program> program = open_program(format, files);
    return std::make_unique<engine::Browser>(std::move(program), std::move(files));
  };
  const auto browser = open();
  for (const analysis::Item& item : browser->list({.limit = 16}).items) {
    std::ignore =
        browser->describe({.address = item.address, .max_instructions = 100, .with_assembly = true});
    std::ignore = browser->find_name(item.text);
  }
  const auto again = open();
  const analysis::ProgramDiff diff = engine::Comparison(browser.get(), *again).changes({});
  if (diff.totals.differing() > 0 || !diff.declarations.empty() || !diff.renames.empty()) std::abort();
  return 0;
} catch (const Failure&) {
  return 0;
}

}  // namespace rea::bytecode
