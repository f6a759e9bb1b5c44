#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

namespace rea::decompiler::c {

// How the memory behind some pointers is used.
struct Layout {
  struct Use {
    std::uint32_t value = 0;  // the class of what is loaded and stored
    bool is_indexed = false;
  };
  using Place = std::pair<std::int64_t, unsigned>;  // an offset, and a width in bits

  std::map<Place, Use> uses;
  std::set<std::uint64_t> strides;  // by which a pointer is stepped, or an index is scaled
  bool is_stepped = false;
  bool is_text = false;

  // What to call it in C: one kind of element, or else a struct. Uses that fit neither are written with
  // casts.
  struct Shape {
    std::vector<std::pair<Place, Use>> parts;  // of an element, all of one width; or the fields
    bool is_record = false;
    std::int64_t record_size = 0;  // if they are in an array
  };
  [[nodiscard]] Shape shape() const;
};

}  // namespace rea::decompiler::c
