#pragma once

#include <mutex>
#include <vector>

#include "workers/native/languages/classes.h"
#include "workers/native/languages/go_types.h"
#include "workers/native/languages/messages.h"

namespace rea::native {

// What a program's source languages have left in it. Each part is empty for a program in C.
struct Languages {
  bool packs_strings = false;
  ClassHierarchy classes;
  Messages messages;
  std::vector<GoType> go_types;  // by address
  // To strings that an instruction uses by way of something else. By source; the code map has them too.
  std::vector<Edge> implied_edges;

  // Found when they are first asked for; see dynamic_calls.h.
  mutable std::once_flag has_candidate_edges;
  mutable std::vector<Edge> candidate_edges;
};

}  // namespace rea::native
