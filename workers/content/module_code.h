#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/content.h"

// What .NET, WebAssembly and Python bytecode can do, from its calls and strings. The code worker compares it.
namespace rea::content {

bool is_module_code(std::string_view bytes);
// Whether both are, and of one format.
bool are_like_modules(std::string_view before, std::string_view after);

struct ModuleCode {
  struct Call {
    Topic topic;
    std::string caller;  // empty for an import that no function was seen to call
    std::string callee;
  };
  struct String {
    std::string text;
    std::string user;               // the first function that was seen to use it
    bool is_documentation = false;  // a docstring, or a constant of Python that nothing loads
  };

  std::string_view language;
  std::vector<Call> calls;  // only those that show a capability, and each once for each caller
  std::vector<String> strings;
  bool has_other_parts = true;  // such as resources, which can only be searched as they are stored
  std::string damage;           // the first reason why it was not read in full
};

// For bytes that is_module_code() takes.
ModuleCode read_module_code(std::string_view path, std::string_view bytes);

// Records the capabilities, addresses and strings that `after` has and `before` does not.
void observe_module_code(Report& report, const Question& question, std::optional<std::string_view> before,
                         std::string_view after);

}  // namespace rea::content
