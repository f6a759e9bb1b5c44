// print_methods FILE...: the declaration and disassembly of each method of these class or DEX files, and
// whether it decompiles. The tools would take a call for each.

#include <deque>
#include <fstream>
#include <iostream>
#include <span>
#include <sstream>

#include "workers/jvm/java_program.h"

int main(int argc, char** argv) {
  using namespace rea;
  std::deque<std::string> contents;
  std::vector<engine::File> files;
  for (const char* path : std::span(argv, argc).subspan(1)) {
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    const engine::Address base = files.empty() ? 0 : files.back().base + files.back().bytes.size();
    files.push_back({path, contents.emplace_back(bytes.str()), base});
  }
  const auto program = jvm::open_program(files);
  for (const engine::Symbol& symbol : program->index.symbols) {
    if (symbol.kind != engine::Symbol::Kind::procedure) continue;
    std::cout << "method " << symbol.name << symbol.parameters << '\n';
    if (symbol.size == 0) continue;
    for (const analysis::Item& line : program->body(symbol.address).lines) std::cout << line.text << '\n';
    const auto code = program->pseudocode(symbol.address).value_or(analysis::Pseudocode());
    std::cout << "pseudocode " << code.failure.value_or(code.intrinsics > 0 ? "intrinsics" : "plain") << '\n';
  }
}
