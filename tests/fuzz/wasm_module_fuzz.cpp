// The WebAssembly reader, with the index, disassembly and comparison that are built on it.

#include <cstdint>

#include "tests/fuzz/code_program.h"
#include "workers/bytecode/program.h"
#include "workers/wasm/reader.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return rea::engine::examine({reinterpret_cast<const char*>(data), size}, [](const auto& files) {
    return rea::bytecode::open_program(rea::wasm::format, files);
  });
}
