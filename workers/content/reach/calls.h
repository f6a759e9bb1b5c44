#pragma once

#include <span>
#include <string>
#include <string_view>

#include "workers/content/reach/references.h"

// What the standard libraries of JavaScript, Python, Ruby and Perl do with paths.
namespace rea::content {

// What is known of an expression.
struct Value {
  static constexpr std::size_t longest = 2048;

  std::string text{anything};
  std::string source;        // the file whose content it was made from, if any
  bool is_list = false;      // then `text` has the items as a shell would quote them
  bool is_doubtful = false;  // it comes from a variable that may have another value here

  [[nodiscard]] bool is_unknown() const { return text == anything && source.empty(); }
  void append(const Value& part);
};

inline constexpr std::size_t most_arguments = 32;

Value list_of(std::span<const Value> items);
void mention(References& references, const Value& value);

struct Call {
  std::string_view owner;  // the name before the last dot
  std::string_view function;
  Value receiver;
  std::span<const Value> arguments;
};

// Records what the call loads, runs, reads or merely mentions, and gives its result.
Value interpret(References& references, const Call& call, Language language);

// Whether the function loads, runs, evaluates or opens its argument.
bool has_effect(const Call& call, Language language);

// Records that a function which loads or runs its argument is handed on, to be called with anything.
void let_escape(References& references, std::string_view function, Language language);

// The usual name of a module that starts programs, or nothing.
std::string_view process_module(std::string_view specifier);

// Whether Ruby or Perl, which need no brackets around arguments, load or run what follows `word`.
bool takes_bare_arguments(std::string_view word);

}  // namespace rea::content
