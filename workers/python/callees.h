#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "workers/bytecode/module.h"
#include "workers/python/marshal.h"
#include "workers/python/opcodes.h"

namespace rea::python {

// What an expression is called from anywhere: "os.path.join", "shop.Till.open", or "?.close" for an attribute
// of something unknown.
struct Dotted {
  std::string name;
  bool is_imported = false;

  auto operator<=>(const Dotted&) const = default;
};
using Bindings = std::map<std::string_view, const Dotted*>;

// The names of one file.
struct Namespace {
  std::string module;
  std::string package;                              // that relative imports start from
  std::map<std::string, std::uint32_t> procedures;  // the last symbol of each name
  std::set<Dotted> known;
  Bindings globals;
};

struct Step {
  const Opcode* opcode = nullptr;
  std::uint32_t offset = 0;
  std::uint32_t argument = 0;
  std::vector<std::string_view> names;  // of variables, an attribute or a module
  const Object* constant = nullptr;
  std::optional<std::uint32_t> target;
};

// A call names nothing: it takes its callee from the stack. This follows names through the stack, in one
// pass.
class CalleeFinder {
 public:
  // `scope` is the name of the code, and `self` that of the class around it, if any.
  CalleeFinder(bytecode::Module& module, Namespace& names, std::string_view scope, std::string_view self);

  void take(const Step& step);
  void add_uses(bytecode::Code& code);
  [[nodiscard]] const Bindings& variables() const { return variables_; }

 private:
  struct Value {
    const Dotted* name = nullptr;
    const Object* constant = nullptr;
    std::int64_t number = 0;
    bool is_null = false;             // what stands beside a callee that is no method
    std::optional<std::size_t> read;  // among the sightings

    bool operator==(const Value&) const = default;
  };
  struct Sighting {
    std::uint32_t offset = 0;
    const Dotted* name = nullptr;  // null if it turned out to be part of a longer name, or of a call
    bool is_call = false;
  };

  const Dotted* dotted(std::string name, bool is_imported = false);
  [[nodiscard]] Value peek(std::int64_t depth) const;
  void resize(std::int64_t change);
  void put(std::int64_t depth, const Value& value);
  Value sight(const Step& step, const Dotted* name);
  const Dotted* use_up(const Value& value);
  void merge(std::vector<Value> other);
  void branch(const Step& step);
  void store(std::string_view variable, const Value& value);
  [[nodiscard]] Value variable(std::string_view name) const;
  const Dotted* global(std::string_view name);
  Value import_module(const Step& step);
  Value call(const Step& step, std::int64_t effect);

  bytecode::Module& module_;
  Namespace& names_;
  std::string_view scope_;
  Bindings variables_;
  std::vector<Value> stack_;
  std::map<std::uint32_t, std::vector<Value>> arriving_;  // by the target of a jump
  bool is_reached_ = true;
  const Object* last_argument_ = nullptr;
  std::vector<Sighting> sightings_;
};

}  // namespace rea::python
