#pragma once

// A whole program at a glance, for comparing two builds. Its text is untrusted.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/analysis.h"
#include "ipc/shared/digest.h"

namespace rea::native {

using analysis::Address;

// Its texts are views into the program.
struct FunctionSummary {
  Address address = 0;
  std::string_view name;           // demangled; empty if the binary gives none
  std::string_view inferred_name;  // only to show: functions are never matched by it
  std::uint32_t instruction_count = 0;

  // Equal for code that merely moved. It covers opcodes, registers, constants (those loaded from
  // read-only data too), jump tables, the text of strings, and the names of imports and exports.
  // Any other function or datum enters only as "the nth that I use": `callees` and `data` say the rest.
  Digest hash;
  analysis::DataDigests data;

  // Each distinct, in order of first use. Calls through PLT, stubs, GOT and IAT are resolved.
  std::vector<Address> callees;           // functions that it calls, jumps to or takes the address of
  std::vector<std::string_view> imports;  // called or otherwise used
  std::vector<std::string_view> strings;
  std::vector<Address> variables;
  std::vector<Address> pointees;  // the functions and variables without a linked name that its data points to
};

struct SectionSummary {
  std::string name;   // "__TEXT,__text" in Mach-O
  Address start = 0;  // in memory; both are 0 unless it can be written there
  Address end = 0;
  Digest digest;  // with noise zeroed
};

// Bytes of the file that differ between two builds of the same source.
struct NoiseRange {
  std::string kind;  // build_id, debug_link, timestamp, checksum, signature
  std::uint64_t file_offset = 0;
  std::uint64_t size = 0;
};

struct BinarySummary {
  std::string format;         // elf, mach-o, pe
  std::string architecture;   // x86_64, arm64, x86, arm; else the format's own name for it
  std::string variant;        // Apple's finer name, such as arm64e, which tells slices apart
  analysis::Linkage linkage;  // without stubs
  std::string install_name;   // the SONAME, Mach-O install name or DLL name
  std::string interpreter;
  std::vector<std::string> search_paths;  // RPATH and RUNPATH
  std::vector<std::string> loader_hooks;  // "audit library libx.so"; these are among the libraries too
  // Those that the build it is compared with lacks, sorted. None is from noise or symbol tables.
  std::vector<std::string_view> own_strings;

  // The protections that it has, sorted: pie, nx, relro, bind_now, stack_protector, fortify, ibt,
  // shadow_stack, bti, pac, aslr, high_entropy_aslr, cfg, signed, hardened_runtime.
  std::vector<std::string> hardening;

  std::vector<SectionSummary> sections;
  std::vector<NoiseRange> noise;

  std::vector<FunctionSummary> functions;  // by address, without import stubs
  std::vector<analysis::UnreadPart> unread;
  std::vector<std::string> limitations;  // what could not be read or disassembled
};

}  // namespace rea::native
