#include "tests/workers/native/semantics/assembler.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <stdexcept>

#include "ipc/shared/fd.h"

namespace rea::native {

std::string assemble(Machine machine, std::string_view source) {
  const Fd input = make_memory_file("source");
  if (machine != Machine::arm64) write_all(input.get(), ".intel_syntax noprefix\n");
  write_all(input.get(), source);
  const char* target = machine == Machine::arm64 ? "aarch64-linux -mattr=+all"
                       : machine == Machine::x86 ? "i686-linux"
                                                 : "x86_64-linux";
  const std::string command = fmt::format(
      "llvm-mc-19 -filetype=obj -triple={} /proc/{}/fd/{} | llvm-objcopy-19 -O binary -j .text - -", target,
      getpid(), input.get());
  FILE* output = popen(command.c_str(), "re");
  std::string bytes = read_all(fileno(output), 1 << 24).value();
  if (pclose(output) != 0) throw std::runtime_error("failed: " + command);
  return bytes;
}

}  // namespace rea::native
