#pragma once

#include <map>
#include <set>

#include "workers/decompiler/c/surroundings.h"
#include "workers/decompiler/c/type.h"

namespace rea::decompiler::c {

// How a function is called. Pointers all count as `void *`, which converts to any.
struct FunctionType {
  const Type* result = nullptr;
  std::vector<const Type*> parameters;
  bool is_variadic = false;

  // Whether a call that is written for `other` means the same with this type.
  [[nodiscard]] bool serves(const FunctionType& other) const;
  std::string spell(Types& types, std::string_view name) const;
};

// What the functions of one C file share.
struct Unit {
  Unit(unsigned word, Surroundings& program, bool compiles)
      : types(word), surroundings(program), is_compilable(compiles) {}

  Types types;
  Surroundings& surroundings;
  bool is_compilable;

  std::map<std::string, FunctionType> defined;
  std::map<std::string, FunctionType> called;  // and not defined, each as it is first called
  std::set<std::string> external;              // other names from elsewhere
  std::set<std::pair<std::string_view, unsigned>> helpers;

  // The name of a helper, which the file will then define; `width` chooses among its versions.
  std::string helper(std::string_view kind, unsigned width = 0);
  // All that must come before the file's data and functions.
  std::vector<std::string> preamble();
};

}  // namespace rea::decompiler::c
