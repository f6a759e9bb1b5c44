#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "workers/native/image.h"

// What the relocations of ELF object files mean on each machine.
namespace rea::native {

enum class RelocationTarget : std::uint8_t {
  symbol,
  function,  // its stub, if it is imported
  slot,      // a word that holds the symbol's address
  table,     // the start of all such words
};

// What the target's address is measured from.
enum class RelocationOrigin : std::uint8_t { zero, place, page, table };

enum class RelocatedField : std::uint8_t {
  none,
  bits8,
  bits16,
  bits32,
  bits64,
  // Parts of an arm64 instruction.
  adr,
  low12,
  branch26,
  branch19,
  branch14,
};

struct RelocationRule {
  RelocatedField field = RelocatedField::none;
  RelocationOrigin origin = RelocationOrigin::zero;
  RelocationTarget target = RelocationTarget::symbol;
  std::uint8_t shift = 0;  // of the low bits that the field leaves out
};

struct RelocationSite {
  Address target = 0;  // with the addend
  Address place = 0;
  Address table = 0;
};

// Nothing for a type that is not supported.
std::optional<RelocationRule> relocation_rule(Machine machine, unsigned type);

unsigned width_of(RelocatedField field);

// `bytes` are as wide as the field. False if the value does not fit.
bool write_relocation(std::span<char> bytes, RelocationRule rule, RelocationSite site);

// At most 16 bytes that lie at `address` and jump through `slot`.
std::string stub_code(Machine machine, Address address, Address slot);

}  // namespace rea::native
