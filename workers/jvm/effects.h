#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ipc/content.h"

namespace rea::jvm {

// A call by which a method runs programs, loads code, uses the network and so on.
struct Effect {
  content::Topic topic;
  std::string_view instruction;  // in the file
  std::string owner;             // "pkg.Class"
  std::string method;            // "pkg.Class.method"
  std::string call;              // "java.lang.Runtime.exec"
};

struct Effects {
  std::vector<Effect> found;  // each call once for each method
  bool is_partial = false;    // some of the file could not be read
};

// Of a class or DEX file.
Effects effects_of(std::string_view bytes);

}  // namespace rea::jvm
