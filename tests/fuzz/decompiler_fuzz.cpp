// Any bytes, taken for the code of any machine, decompile or are given up on. The first byte chooses the
// machine.

#include <elf.h>

#include <atomic>
#include <cstdint>
#include <string>

#include "workers/native/decompile/decompiler.h"

namespace rea::native {
namespace {

constexpr std::uint32_t load_address = 0x400000;

template <class Header, class Segment>
std::string program_with(std::string_view code, unsigned char elf_class, std::uint16_t machine) {
  constexpr std::uint32_t headers = sizeof(Header) + sizeof(Segment);
  Header header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, elf_class, ELFDATA2LSB, EV_CURRENT},
                .e_type = ET_EXEC,
                .e_machine = machine,
                .e_version = EV_CURRENT,
                .e_entry = load_address + headers,
                .e_phoff = sizeof(Header),
                .e_ehsize = sizeof(Header),
                .e_phentsize = sizeof(Segment),
                .e_phnum = 1};
  Segment segment{};
  segment.p_type = PT_LOAD;
  segment.p_flags = PF_R | PF_X;
  segment.p_vaddr = load_address;
  segment.p_memsz = segment.p_filesz = headers + static_cast<std::uint32_t>(code.size());
  return std::string(reinterpret_cast<const char*>(&header), sizeof header)
      .append(reinterpret_cast<const char*>(&segment), sizeof segment)
      .append(code);
}

void decompile_all(std::uint8_t machine, std::string_view code) {
  const std::string file =
      machine % 3 == 2
          ? program_with<Elf32_Ehdr, Elf32_Phdr>(code, ELFCLASS32, EM_386)
          : program_with<Elf64_Ehdr, Elf64_Phdr>(code, ELFCLASS64, machine % 3 == 0 ? EM_X86_64 : EM_AARCH64);
  Program program(file);
  std::atomic<std::uint64_t> scanned = 0;
  program.analyze(Skeletons::drop, scanned);
  Decompiler decompiler(program);
  for (const Function& function : program.code().functions)
    decompiler.decompile(function, analysis::PseudocodeForm::reading);
  if (!program.code().functions.empty())
    decompiler.decompile(program.code().functions[0], analysis::PseudocodeForm::compilable);
}

}  // namespace
}  // namespace rea::native

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size > 1) rea::native::decompile_all(data[0], {reinterpret_cast<const char*>(data) + 1, size - 1});
  return 0;
}
