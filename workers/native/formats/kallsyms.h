#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workers/native/image.h"

namespace rea::native {

// The symbols that Linux keeps for its own stack traces, so that stripping leaves them in place.
struct Kallsyms {
  struct Entry {
    Address address = 0;
    std::string name;
  };

  std::vector<Entry> entries;  // by address
  Address start = 0;           // of its tables
  Address end = 0;
};

// Nothing unless `constants` holds whole tables whose `_stext` lies in code.
std::optional<Kallsyms> find_kallsyms(const Image& image, const Section& constants);

}  // namespace rea::native
