// The DEX file parser, with the index, disassembly and comparison that are built on it.

#include <cstdint>

#include "tests/fuzz/code_program.h"
#include "workers/jvm/effects.h"
#include "workers/jvm/java_program.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (!rea::jvm::is_dex(bytes)) return 0;
  rea::jvm::effects_of(bytes);
  return rea::engine::examine(bytes, rea::jvm::open_program);
}
