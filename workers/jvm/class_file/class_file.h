#pragma once

#include <vector>

#include "workers/jvm/byte_reader.h"
#include "workers/jvm/classes.h"

namespace rea::jvm {

// As chapter 4 of the Java Virtual Machine Specification has it. No version is refused.
class ClassFile final : public ClassSource {
 public:
  explicit ClassFile(std::string_view file);

  [[nodiscard]] Code code(const Class& owner, const Method& method, DebugNames names) const override;
  void describe(const Class& type, const std::function<Sink&()>& next) const override;
  void describe(const Field& field, Sink& sink) const override;
  void describe(const Method& method, Sink& sink) const override;
  void describe_rest(const std::function<Sink&()>& next) const override;

  // Throws Damage for an index of no constant.
  [[nodiscard]] const Constant& constant(std::uint16_t index) const;
  [[nodiscard]] std::string_view text(std::uint16_t index, Constant::Kind kind = Constant::Kind::name) const;

  struct Attribute {
    std::string_view name;
    std::string_view content;
  };
  // With the count before them.
  [[nodiscard]] std::vector<Attribute> read_attributes(ByteReader& in) const;

 private:
  struct Entry {
    std::uint8_t tag = 0;
    std::uint16_t first = 0;  // the entries that it refers to
    std::uint16_t second = 0;
  };

  void read_pool(ByteReader& in);
  void resolve(Constant& constant, const Entry& entry) const;
  [[nodiscard]] const Constant& part(std::uint16_t index, Constant::Kind kind) const;
  void mark_used(std::uint16_t index) const;
  void read_members(ByteReader& in, Class& type);
  void read_bootstraps(std::string_view content);
  void read_locals(const std::vector<Attribute>& attributes, Code& code) const;

  std::vector<Entry> entries_;
  std::vector<Constant> pool_;
  mutable std::vector<bool> is_used_;
  mutable std::vector<bool> is_bootstrap_used_;
};

std::string_view jvm_mnemonic(std::uint8_t opcode);
std::vector<Instruction> decode_jvm(std::string_view code, const ClassFile& file);

}  // namespace rea::jvm
