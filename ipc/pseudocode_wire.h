#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "ipc/error.h"
#include "ipc/native.capnp.h"
#include "ipc/pseudocode.h"

namespace rea::analysis {

// Every page but the last is at least this long.
inline constexpr std::size_t pseudocode_page_bytes = 1 << 20;

// A worker's side of Engine.pseudocode: it decompiles for the first page, and keeps the rest.
class PseudocodePages {
 public:
  void answer(wire::code::Engine::PseudocodeParams::Reader params,
              wire::code::Engine::PseudocodeResults::Builder results,
              const std::function<Pseudocode(Address, PseudocodeForm)>& decompile);

 private:
  Pseudocode whole_;
};

// A worker's side of Engine.pseudocodeBatch. Those past one page are left without lines.
void write_batch(wire::code::Engine::PseudocodeBatchResults::Builder results,
                 const std::vector<Pseudocode>& functions);

// The session's side. Adds a page to those before it.
void append_page(Pseudocode& whole, wire::code::Pseudocode::Reader page);

// For an engine to throw. `code` is what the document holds, as in "32-bit Arm code".
Failure no_decompiler(const std::string& code);
Failure no_compilable_form(const std::string& code);

}  // namespace rea::analysis
