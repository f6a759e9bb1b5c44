#pragma once

#include <memory>
#include <span>
#include <vector>

#include "workers/engine/program.h"
#include "workers/jvm/classes.h"
#include "workers/jvm/hierarchy.h"

namespace rea::jvm {

// Any number of class and DEX files, as one program. An instruction's address is its place in its file.
class JavaProgram final : public engine::Program {
 public:
  explicit JavaProgram(std::span<const engine::File> files);

  [[nodiscard]] engine::Body body(Address address) const override;
  [[nodiscard]] std::optional<analysis::Pseudocode> pseudocode(Address address) const override;
  [[nodiscard]] std::vector<engine::Edge> possible_calls_from(Address address) const override;
  [[nodiscard]] std::vector<engine::Edge> possible_calls_to(Address address) const override;
  [[nodiscard]] std::vector<engine::Unit> units() const override;
  [[nodiscard]] std::string listing(Address address) const override;

  struct FoundMethod {
    std::shared_ptr<const ClassSource> source;
    const Class& owner;
    const Method& method;
  };
  // `address` is that of a procedure.
  [[nodiscard]] FoundMethod method_at(Address address) const;
  [[nodiscard]] const Hierarchy& hierarchy() const { return hierarchy_; }

 private:
  friend class Indexer;
  friend class UnitWriter;

  struct MethodPlace {
    Address address = 0;
    std::uint32_t file = 0;
    std::uint32_t type = 0;
    std::uint32_t method = 0;
  };
  struct VirtualCall {
    Address source = 0;
    std::uint32_t reference = 0;
  };

  // A class file is read again when it is asked about, since thousands of them would fill the memory.
  [[nodiscard]] std::shared_ptr<const ClassSource> source_of(std::uint32_t file) const;

  std::span<const engine::File> files_;
  std::vector<std::uint32_t> load_order_;                  // of the files that could be read
  std::vector<std::shared_ptr<const ClassSource>> dexes_;  // by file
  Hierarchy hierarchy_;
  std::vector<MethodPlace> methods_;  // in load order
  boost::unordered_flat_map<Address, std::uint32_t> method_numbers_;
  std::vector<MemberRef> references_;
  std::vector<VirtualCall> virtual_calls_;  // by source
};

// Throws a Failure if none of the files can be read.
std::unique_ptr<engine::Program> open_program(std::span<const engine::File> files);

// All that a class says of one of its methods but its name. Returns the number of its instructions.
std::uint32_t write_method(const ClassSource& source, const Class& owner, const Method& method, Sink& sink);

}  // namespace rea::jvm
