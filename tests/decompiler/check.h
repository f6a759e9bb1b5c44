// What a theme of the corpus includes. Each function is followed by its check, which calls it as `f`:
//
//   CHECK(reverse, f(INTS(n), n))      runs statements
//   RETURNS(sum, INTS(n), n)           is short for CHECK(sum, SEE(f(INTS(n), n)))
//
// A check runs for many seeded rounds, each with a length `n` from 0 to 70. What counts as behaviour is what
// it passes to SEE, what is printed, and every byte in and around the memory that the generators gave out.
// That memory has the same address in each run. The heap and the libraries do not, so keep their addresses
// out of it.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifndef CHECKING
#define CHECK(name, ...)
#else
#define CHECK(name, ...)                    \
  void check_##name(void* subject, int n) { \
    __typeof__(name)* f = subject;          \
    __VA_ARGS__;                            \
  }
#endif
#define RETURNS(name, ...) CHECK(name, SEE(f(__VA_ARGS__)))

#define ANY draw_any()  // for an integer of any width, often at the edge of one
#define IN(low, high) draw_in(low, high)
#define INT IN(-1000, 1000)
#define REAL draw_real()          // within a thousand of zero
#define ANY_REAL draw_any_real()  // also huge, tiny, infinite or not a number
#define BYTES(size) draw_bytes(size)
#define ARRAY(type, count, value)                             \
  ({                                                          \
    int count_ = (count);                                     \
    type* items_ = BYTES(count_ * sizeof(type));              \
    for (int i = 0; i < count_; i++) items_[i] = (type)value; \
    items_;                                                   \
  })
#define INTS(count) ARRAY(int, count, INT)
#define DIGITS(count) ARRAY(int, count, IN(0, 9))
#define SORTED(count) ARRAY(int, count, (3 * i + IN(0, 3)))
#define FLOATS(count) ARRAY(float, count, REAL)
#define DOUBLES(count) ARRAY(double, count, REAL)
#define TEXT draw_text(NULL)  // at most 40 characters, in 128 bytes
#define TEXT_OF(alphabet) draw_text(alphabet)
#define ONE_OF(...) draw_choice((const char*[]){__VA_ARGS__, NULL})
// The library's own copy of a variable that it exports.
#define GLOBAL(name) (*(__typeof__(name)*)find_global(#name))

// A number, a string's characters, or an address in generated memory.
#define SEE(value)           \
  _Generic((value),          \
      float: see_real,       \
      double: see_real,      \
      char*: see_text,       \
      const char*: see_text, \
      void*: see_address,    \
      default: see_integer)(value)
#define SEE_BYTES(address, size) see_bytes(address, size)
// A structure without padding.
#define SEE_OBJECT(value)                \
  ({                                     \
    __auto_type object_ = (value);       \
    SEE_BYTES(&object_, sizeof object_); \
  })

uint64_t draw_any(void);
int64_t draw_in(int64_t low, int64_t high);
double draw_real(void);
double draw_any_real(void);
void* draw_bytes(size_t size);
char* draw_text(const char* alphabet);
char* draw_choice(const char** choices);
void* find_global(const char* name);
void see_integer(uint64_t value);
void see_real(double value);
void see_text(const char* text);
void see_address(const void* address);
void see_bytes(const void* address, size_t size);
