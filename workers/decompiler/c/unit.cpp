#include "workers/decompiler/c/unit.h"

#include <fmt/core.h>

#include <algorithm>

namespace rea::decompiler::c {
namespace {

// The pragmas make C mean what the machine does, whatever options the file is compiled with.
constexpr std::string_view file_start =
    R"(#pragma GCC optimize("wrapv", "no-strict-aliasing", "no-aggressive-loop-optimizations", "fp-contract=off")
#pragma GCC optimize("no-delete-null-pointer-checks")
#pragma GCC diagnostic ignored "-Wbuiltin-declaration-mismatch"
#pragma GCC diagnostic ignored "-Wincompatible-pointer-types"
#pragma GCC diagnostic ignored "-Wint-conversion"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#ifdef __CHAR_UNSIGNED__
#define char signed char
#endif
#ifdef __SIZEOF_INT128__
typedef __int128 int128_t __attribute__((aligned(1)));
typedef unsigned __int128 uint128_t __attribute__((aligned(1)));
#endif)";

// In each, $ is a width in bits, U the unsigned type of that width and F the floating one.
const std::map<std::string_view, std::string_view> helper_texts = {
    {"as_float", "static inline F as_float$(U bits) { return (union { U u; F f; }){.u = bits}.f; }"},
    {"float_bits", "static inline U float_bits$(F value) { return (union { F f; U u; }){.f = value}.u; }"},
    {"rotate_left", "static inline U rotate_left$(U x, unsigned n) { return x << n % $ | x >> -n % $; }"},
    {"rotate_right", "static inline U rotate_right$(U x, unsigned n) { return x >> n % $ | x << -n % $; }"},
    {"popcount", "static inline int popcount$(U x) { return __builtin_popcountll(x); }"},
    {"leading_zeros",
     "static inline int leading_zeros$(U x) { return x ? __builtin_clzll(x) - (64 - $) : $; }"},
    {"trailing_zeros", "static inline int trailing_zeros$(U x) { return x ? __builtin_ctzll(x) : $; }"},
    {"byte_swap", "static inline U byte_swap$(U x) { return __builtin_bswap$(x); }"},
    {"bit_reverse",
     "static inline U bit_reverse$(U x) { U r = 0; for (int i = 0; i < $; i++) r = r << 1 | (x >> i & 1); "
     "return r; }"},
    {"copy_elements",
     "static inline void copy_elements$(U *to, U *from, size_t n) { while (n--) *to++ = *from++; }"},
    {"fill_elements",
     "static inline void fill_elements$(U *to, U value, size_t n) { while (n--) *to++ = value; }"},
    {"find_element",
     "static inline size_t find_element$(U *p, U value, size_t n) { size_t i = 0; while (i < n && p[i] != "
     "value) i++; return i; }"},
    {"find_difference",
     "static inline size_t find_difference$(U *p, U *q, size_t n) { size_t i = 0; while (i < n && p[i] == "
     "q[i]) i++; return i; }"},
    {"atomic_exchange",
     "static inline U atomic_exchange$(U *p, U x) { return __atomic_exchange_n(p, x, __ATOMIC_SEQ_CST); }"},
    {"atomic_add", "static inline U atomic_add$(U *p, U x) { return __sync_fetch_and_add(p, x); }"},
    {"atomic_and", "static inline U atomic_and$(U *p, U x) { return __sync_fetch_and_and(p, x); }"},
    {"atomic_or", "static inline U atomic_or$(U *p, U x) { return __sync_fetch_and_or(p, x); }"},
    {"atomic_xor", "static inline U atomic_xor$(U *p, U x) { return __sync_fetch_and_xor(p, x); }"},
    {"compare_exchange",
     "static inline U compare_exchange$(U *p, U old, U x) { return __sync_val_compare_and_swap(p, old, x); "
     "}"},
    {"isunordered", "#define isunordered __builtin_isunordered"},
    {"INFINITY", "#define INFINITY __builtin_inff()"},
    {"thread_pointer", "#define thread_pointer ((char *)__builtin_thread_pointer())"},
    {"UNDEFINED", "#define UNDEFINED 0  // what a register happened to hold"},
    {"trap", "#define trap __builtin_trap"},
    // Machine code may use a little of the stack on either side of what it allocates.
    {"alloca", "#define alloca(size) ((char *)__builtin_alloca((size) + 512) + 256)"},
};

std::string helper_text(Types& types, std::string_view kind, unsigned width) {
  const std::string_view pattern = helper_texts.at(kind);
  std::string text;
  for (std::size_t index = 0; index < pattern.size(); ++index) {
    const char letter = pattern[index];
    const bool is_type = (letter == 'U' || letter == 'F') && pattern[index + 1] == ' ';
    if (is_type) {
      text += types.spell(letter == 'F' ? types.floating(width)
                                        : types.integer(width == 80 ? 128 : width, false));
    } else {
      text += letter == '$' ? std::to_string(width) : std::string(1, letter);
    }
  }
  return text;
}

}  // namespace

bool FunctionType::serves(const FunctionType& other) const {
  const auto is_passed_alike = [](const Type* left, const Type* right) {
    return left->width == right->width && left->is_floating() == right->is_floating();
  };
  const bool gives_same =
      other.result->kind == Type::Kind::none || result == other.result ||
      (result->is_pointer() && other.result->is_pointer() && other.result->target->kind == Type::Kind::none);
  return gives_same && is_variadic == other.is_variadic &&
         std::ranges::equal(parameters, other.parameters, is_passed_alike);
}

std::string FunctionType::spell(Types& types, std::string_view name) const {
  std::string list;
  for (const Type* parameter : parameters) list += (list.empty() ? "" : ", ") + types.spell(parameter);
  return types.spell(result,
                     fmt::format("{}({}{})", name, list.empty() ? "void" : list, is_variadic ? ", ..." : ""));
}

std::string Unit::helper(std::string_view kind, unsigned width) {
  helpers.emplace(kind, width);
  return width != 0 ? fmt::format("{}{}", kind, width) : std::string(kind);
}

std::vector<std::string> Unit::preamble() {
  std::vector<std::string> declarations;
  for (const auto& [kind, width] : helpers) declarations.push_back(helper_text(types, kind, width));
  for (const auto& [name, type] : called) declarations.push_back(type.spell(types, name) + ";");
  for (const std::string& name : external) {
    if (!called.contains(name) && !defined.contains(name))
      declarations.push_back(fmt::format("extern char {}[];", name));
  }
  std::vector<std::string> lines;
  for (std::string_view rest = file_start; !rest.empty();
       rest.remove_prefix(std::min(rest.size(), lines.back().size() + 1)))
    lines.emplace_back(rest.substr(0, rest.find('\n')));
  for (const std::vector<std::string>& part : {types.definitions(), declarations}) {
    if (!part.empty()) lines.emplace_back();
    lines.insert(lines.end(), part.begin(), part.end());
  }
  return lines;
}

}  // namespace rea::decompiler::c
