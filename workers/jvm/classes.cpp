#include "workers/jvm/classes.h"

#include <algorithm>

#include "workers/jvm/class_file/class_file.h"
#include "workers/jvm/dex/dex_file.h"
#include "workers/streams/bytes.h"

namespace rea::jvm {

const Instruction* Code::at(std::uint32_t offset) const {
  const auto found = std::ranges::lower_bound(instructions, offset, {}, &Instruction::offset);
  return found != instructions.end() && found->offset == offset ? &*found : nullptr;
}

const Bootstrap& ClassSource::bootstrap_of(const Constant& constant) const {
  if (constant.bootstrap >= bootstraps.size()) throw Damage("a call site has no bootstrap method");
  return bootstraps[constant.bootstrap];
}

// A universal Mach-O has the same magic, and then its few slices where a class has its version.
bool is_class_file(std::string_view bytes) {
  constexpr std::uint16_t first_version = 45;
  return bytes.size() >= 8 && bytes.starts_with("\xca\xfe\xba\xbe") &&
         big_endian<std::uint16_t>(bytes, 6) >= first_version;
}

bool is_dex(std::string_view bytes) {
  return bytes.size() >= 8 && bytes.starts_with("dex\n0") && bytes[7] == '\0';
}

bool is_bytecode(std::string_view bytes) {
  return is_class_file(bytes) || is_dex(bytes);
}

std::unique_ptr<ClassSource> read_classes(std::string_view bytes) {
  if (bytes.size() > INT32_MAX) throw Damage("it is larger than a class or DEX file can be");
  if (is_class_file(bytes)) return std::make_unique<ClassFile>(bytes);
  if (is_dex(bytes)) return std::make_unique<DexFile>(bytes);
  throw Damage("it begins like neither a class file nor a DEX file");
}

std::string_view mnemonic_of(Machine machine, std::uint8_t opcode) {
  return machine == Machine::jvm ? jvm_mnemonic(opcode) : dalvik_mnemonic(opcode);
}

void check_targets(const Code& code) {
  const auto check = [&](std::uint32_t target) {
    if (code.at(target) == nullptr) throw Damage("a jump leads to no instruction");
  };
  for (const Instruction& each : code.instructions) {
    if (each.flow == Flow::branch || each.flow == Flow::jump || each.flow == Flow::dispatch)
      check(each.target);
    for (const Case& one : each.cases) check(one.target);
  }
  for (const Handler& handler : code.handlers) {
    check(handler.target);
    if (handler.start > handler.end) throw Damage("a try block ends before it starts");
  }
}

}  // namespace rea::jvm
