#pragma once

#include <string_view>

// The tables of prototypes. A line reads `RESULT[:VARIABLE] NAME[|NAME...](PARAMETER, ...)`.
//
// - The result `never` marks a function that does not return.
// - A parameter is `TYPE NAME`, or a name from `usual_types`. The last may be `...`, `printf...` or
//   `scanf...`.
// - A `*` in a name stands for each suffix that its table lists, and the type `T` changes with the suffix.
// - A line that starts with `#` is a comment.
//
// A function that takes or gives a structure or a 128-bit value is left out, since `Declared` cannot say so.
namespace rea::decompiler::library {

// Lines of `TYPE NAME...`.
extern const std::string_view usual_types;

extern const std::string_view c_table;        // `*` is nothing or 64; `T` is a file offset
extern const std::string_view posix_table;    // the same
extern const std::string_view sockets_table;  // those that Winsock has too
extern const std::string_view math_table;     // `*` is nothing, f or l; `T` is the floating type
extern const std::string_view runtime_table;
extern const std::string_view apple_table;
extern const std::string_view msvcrt_table;
extern const std::string_view windows_table;  // `*` is A or W; `T` is the string type

}  // namespace rea::decompiler::library
