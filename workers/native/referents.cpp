#include "workers/native/referents.h"

namespace rea::native {

const Referent& Referents::at(Address address) {
  // Functions and stubs are aligned, so their low bits alone would crowd a few places.
  auto& [known, referent] = recent_[(address ^ address >> 8) % recent_.size()];
  if (known != address) {
    referent = look_up(address);
    known = address;
  }
  return referent;
}

Referent Referents::look_up(Address address) const {
  const Image& image = program_.image();
  Referent found{.address = address, .import = program_.import_behind(address)};
  if (image.is_code(address)) {
    found.address = program_.own_function_behind(image.code_address(address));
    found.function = program_.function_holding(found.address);
  }
  found.section = image.section_at(found.address);
  found.string = program_.string_at(found.address);
  found.name =
      program_.names().original_holding(found.function != nullptr ? found.function->start : found.address);
  return found;
}

}  // namespace rea::native
