#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "workers/edits/code_diff.h"
#include "workers/native/program.h"

namespace rea::native {

class Routines;

// Data that a function uses.
struct UsedData {
  Address address = 0;
  std::string name;
  std::uint64_t size = 0;  // 0 if its code does not tell
  unsigned element_size = 1;
};

// A decompiled function, in the forms by which two builds are compared.
struct FunctionForms {
  edits::Code code;
  // Of its graph. The same for other registers, stack slots, line numbers and order of blocks.
  Digest graph;
  // These two are in an order that depends only on the graph.
  std::vector<std::int64_t> line_numbers;
  std::vector<UsedData> data;
  std::vector<std::int64_t> buffers;  // the sizes of the larger objects on its stack, greatest first
  bool has_doubtful_lines = false;    // some of those numbers may be something else
  std::size_t unreached = 0;  // instructions that are in neither form, since only an exception leads to them
};

// One of two builds, with its functions under the names that they have in the newer.
class NamedBuild {
 public:
  enum class Effort : std::uint8_t {
    glance,  // no callee is looked into, and no code is written
    full,
  };
  using Rename = std::function<std::string(Address function, std::string name)>;

  NamedBuild(const Program& program, Rename rename);
  ~NamedBuild();

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] std::string name_at(Address address) const;
  // Nothing if it cannot be decompiled.
  std::optional<FunctionForms> forms_of(Address function, Effort effort);
  [[nodiscard]] edits::Code assembly_of(Address function) const;

 private:
  const Program& program_;
  Rename rename_;
  std::unique_ptr<Routines> routines_;  // null without a front end for the machine
};

}  // namespace rea::native
