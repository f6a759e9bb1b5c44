#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace rea::decompiler {

// A type in a library's prototype.
enum class Declared : std::uint8_t {
  none,  // void
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  c_long,  // a word, but 32 bits on Windows
  c_ulong,
  ssize,  // a word
  size,
  float32,
  float64,
  long_double,
  pointer,    // void *, a handle, or a pointer to anything else
  text,       // char *
  wide_text,  // wchar_t *
};

enum class Variadic : std::uint8_t {
  no,
  unknown,  // as open and ioctl
  printf,   // the last named parameter is the format
  scanf,
};

struct DeclaredParameter {
  Declared type = Declared::none;
  std::string_view name;
};

struct Prototype {
  std::string_view name;
  Declared result = Declared::none;
  std::string_view result_name;  // for a variable that holds it, such as "length"; may be empty
  std::vector<DeclaredParameter> parameters;
  Variadic variadic = Variadic::no;
  bool never_returns = false;
  bool is_stdcall = false;  // on 32-bit Windows it pops its arguments
};

// Of the C library, POSIX, the compilers' runtimes and the common Windows API, by the name in C. Null if
// unknown.
const Prototype* find_prototype(std::string_view name);

// The types of the further arguments that a format asks for, as they are passed: a `%f` of printf is a
// float64 and a `%c` an int32. False if the format is not understood.
bool add_format_arguments(std::string_view format, Variadic kind, std::vector<Declared>& types);

}  // namespace rea::decompiler
