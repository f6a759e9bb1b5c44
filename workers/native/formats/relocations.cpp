// Thread-local variables are given ordinary addresses, which is enough to tell one from another.

#include "workers/native/formats/relocations.h"

#include <llvm/BinaryFormat/ELF.h>

#include <utility>

namespace rea::native {
namespace {

using Field = RelocatedField;
using Origin = RelocationOrigin;
using Target = RelocationTarget;
using Rule = RelocationRule;

std::optional<Rule> x86_64_rule(unsigned type) {
  using namespace llvm::ELF;
  switch (type) {
    case R_X86_64_NONE:
    case R_X86_64_TLSDESC_CALL: return Rule{};
    case R_X86_64_64: return Rule{Field::bits64};
    case R_X86_64_32:
    case R_X86_64_32S:
    case R_X86_64_DTPOFF32:
    case R_X86_64_TPOFF32: return Rule{Field::bits32};
    case R_X86_64_PC8: return Rule{Field::bits8, Origin::place};
    case R_X86_64_PC16: return Rule{Field::bits16, Origin::place};
    case R_X86_64_PC32: return Rule{Field::bits32, Origin::place};
    case R_X86_64_PC64: return Rule{Field::bits64, Origin::place};
    case R_X86_64_PLT32: return Rule{Field::bits32, Origin::place, Target::function};
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX:
    case R_X86_64_GOTTPOFF:
    case R_X86_64_GOTPC32_TLSDESC:
    case R_X86_64_TLSGD:
    case R_X86_64_TLSLD: return Rule{Field::bits32, Origin::place, Target::slot};
    default: return std::nullopt;
  }
}

std::optional<Rule> x86_rule(unsigned type) {
  using namespace llvm::ELF;
  switch (type) {
    case R_386_NONE: return Rule{};
    case R_386_32: return Rule{Field::bits32};
    case R_386_PC32: return Rule{Field::bits32, Origin::place};
    case R_386_PLT32: return Rule{Field::bits32, Origin::place, Target::function};
    case R_386_GOTPC: return Rule{Field::bits32, Origin::place, Target::table};
    case R_386_GOTOFF: return Rule{Field::bits32, Origin::table};
    case R_386_GOT32:
    case R_386_GOT32X: return Rule{Field::bits32, Origin::table, Target::slot};
    default: return std::nullopt;
  }
}

std::optional<Rule> arm64_rule(unsigned type) {
  using namespace llvm::ELF;
  const auto part = [](Field field, std::uint8_t shift) {
    return Rule{field, Origin::zero, Target::symbol, shift};
  };
  switch (type) {
    case R_AARCH64_NONE:
    case R_AARCH64_TLSDESC_CALL: return Rule{};
    case R_AARCH64_ABS64: return Rule{Field::bits64};
    case R_AARCH64_ABS32: return Rule{Field::bits32};
    case R_AARCH64_PREL64: return Rule{Field::bits64, Origin::place};
    case R_AARCH64_PREL32: return Rule{Field::bits32, Origin::place};
    case R_AARCH64_PLT32: return Rule{Field::bits32, Origin::place, Target::function};
    case R_AARCH64_CALL26:
    case R_AARCH64_JUMP26: return Rule{Field::branch26, Origin::place, Target::function, 2};
    case R_AARCH64_CONDBR19: return Rule{Field::branch19, Origin::place, Target::function, 2};
    case R_AARCH64_TSTBR14: return Rule{Field::branch14, Origin::place, Target::function, 2};
    case R_AARCH64_LD_PREL_LO19: return Rule{Field::branch19, Origin::place, Target::symbol, 2};
    case R_AARCH64_GOT_LD_PREL19: return Rule{Field::branch19, Origin::place, Target::slot, 2};
    case R_AARCH64_ADR_PREL_LO21: return Rule{Field::adr, Origin::place};
    case R_AARCH64_ADR_PREL_PG_HI21:
    case R_AARCH64_ADR_PREL_PG_HI21_NC: return Rule{Field::adr, Origin::page, Target::symbol, 12};
    case R_AARCH64_ADR_GOT_PAGE:
    case R_AARCH64_TLSDESC_ADR_PAGE21:
    case R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21: return Rule{Field::adr, Origin::page, Target::slot, 12};
    case R_AARCH64_LD64_GOT_LO12_NC:
    case R_AARCH64_TLSDESC_LD64_LO12:
    case R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC: return Rule{Field::low12, Origin::zero, Target::slot, 3};
    case R_AARCH64_TLSDESC_ADD_LO12: return Rule{Field::low12, Origin::zero, Target::slot};
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: return part(Field::low12, 0);
    case R_AARCH64_LDST16_ABS_LO12_NC: return part(Field::low12, 1);
    case R_AARCH64_LDST32_ABS_LO12_NC: return part(Field::low12, 2);
    case R_AARCH64_LDST64_ABS_LO12_NC: return part(Field::low12, 3);
    case R_AARCH64_LDST128_ABS_LO12_NC: return part(Field::low12, 4);
    default: return std::nullopt;
  }
}

bool fits_signed(std::int64_t value, unsigned bits) {
  return sign_extend(static_cast<std::uint64_t>(value), bits) == value;
}

void store(std::span<char> bytes, std::uint64_t value) {
  for (char& byte : bytes) byte = static_cast<char>(std::exchange(value, value >> 8));
}

}  // namespace

std::optional<RelocationRule> relocation_rule(Machine machine, unsigned type) {
  switch (machine) {
    case Machine::x86_64: return x86_64_rule(type);
    case Machine::x86: return x86_rule(type);
    case Machine::arm64: return arm64_rule(type);
    default: return std::nullopt;
  }
}

unsigned width_of(RelocatedField field) {
  switch (field) {
    case Field::bits8: return 1;
    case Field::bits16: return 2;
    case Field::bits64: return 8;
    default: return 4;
  }
}

bool write_relocation(std::span<char> bytes, RelocationRule rule, RelocationSite site) {
  constexpr Address page_mask = 0xfff;
  Address distance = site.target;
  if (rule.origin == Origin::place) distance -= site.place;
  if (rule.origin == Origin::table) distance -= site.table;
  if (rule.origin == Origin::page) distance = (distance & ~page_mask) - (site.place & ~page_mask);
  if (rule.field == Field::low12) distance &= page_mask;
  const std::int64_t value = static_cast<std::int64_t>(distance) >> rule.shift;
  std::uint64_t word = *read_number({bytes.data(), bytes.size()}, 0, bytes.size());
  const auto insert = [&](std::int64_t part, unsigned first, unsigned count) {
    const std::uint64_t mask = ~std::uint64_t{0} >> (64 - count) << first;
    word = (word & ~mask) | (static_cast<std::uint64_t>(part) << first & mask);
    store(bytes, word);
    return fits_signed(part, count);
  };
  if (distance % (1U << rule.shift) != 0) return false;
  switch (rule.field) {
    case Field::adr: insert(value, 29, 2); return insert(value >> 2, 5, 19);
    case Field::low12: insert(value, 10, 12); return true;
    case Field::branch26: return insert(value, 0, 26);
    case Field::branch19: return insert(value, 5, 19);
    case Field::branch14: return insert(value, 5, 14);
    default: return insert(value, 0, 8 * bytes.size());
  }
}

std::string stub_code(Machine machine, Address address, Address slot) {
  using namespace std::string_literals;
  if (machine != Machine::arm64) {
    std::string code = "\xff\x25\0\0\0\0"s;  // jmp [slot]
    store(std::span(code).subspan(2), machine == Machine::x86 ? slot : slot - (address + code.size()));
    return code;
  }
  std::string code = "\x10\0\0\x90\x11\x02\x40\xf9\x20\x02\x1f\xd6"s;  // adrp x16; ldr x17, [x16]; br x17
  write_relocation(std::span(code).first(4), {Field::adr, Origin::page, Target::slot, 12}, {slot, address});
  write_relocation(std::span(code).subspan(4, 4), {Field::low12, Origin::zero, Target::slot, 3}, {slot});
  return code;
}

}  // namespace rea::native
