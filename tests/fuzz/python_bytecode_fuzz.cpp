// The .pyc reader, with the index, disassembly and comparison that are built on it.

#include "tests/fuzz/bytecode_module.h"
#include "workers/python/reader.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return rea::bytecode::examine(rea::python::format, data, size);
}
