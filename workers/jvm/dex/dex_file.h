#pragma once

#include <array>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "workers/jvm/byte_reader.h"
#include "workers/jvm/classes.h"

namespace rea::jvm {

// As Android's "Dalvik executable format" has it.
class DexFile final : public ClassSource {
 public:
  explicit DexFile(std::string_view file);

  [[nodiscard]] Code code(const Class& owner, const Method& method, DebugNames names) const override;
  void describe(const Class& type, const std::function<Sink&()>& next) const override;
  void describe(const Field& field, Sink& sink) const override;
  void describe(const Method& method, Sink& sink) const override;
  void describe_rest(const std::function<Sink&()>& next) const override;

  enum Table : std::uint8_t { strings, types, protos, fields, methods, handles, call_sites };
  // Throws Damage for an index beyond the table.
  [[nodiscard]] const Constant& constant(Table table, std::uint32_t index) const;

 private:
  static constexpr std::uint32_t no_index = UINT32_MAX;

  template <class Read>
  void read_table(Table table, std::uint64_t count, std::uint64_t offset, unsigned record_size, Read read);
  void read_ids();
  void read_map();
  Constant read_call_site(std::uint32_t offset);
  [[nodiscard]] std::vector<std::uint32_t> read_type_list(std::uint32_t offset) const;
  [[nodiscard]] std::string_view descriptor_of(std::uint32_t type) const;
  void read_class(std::uint32_t offset);
  void read_class_data(ByteReader& in, Class& type, std::uint32_t static_values);
  void read_directory(Class& type, std::uint32_t offset);
  void read_handlers(ByteReader& in, std::uint16_t tries, Code& code) const;
  void read_debug_names(std::uint32_t offset, const Class& owner, const Method& method, Code& code) const;

  // Of an encoded value that is a number or an index.
  [[nodiscard]] Constant read_simple_value(std::uint8_t head, ByteReader& in) const;
  void read_value(ByteReader& in, Sink& sink, unsigned depth) const;
  void read_annotation(ByteReader& in, Sink& sink, unsigned depth) const;
  void read_annotation_set(std::uint32_t offset, const std::function<Sink&()>& next) const;

  // Notes that these bytes have been accounted for.
  void cover(std::uint64_t start, std::uint64_t end) const;

  std::array<std::vector<Constant>, call_sites + 1> tables_;
  std::array<std::uint32_t, call_sites + 1> table_offsets_{};
  std::vector<std::string_view> descriptors_;  // of the types
  std::deque<std::string> prototypes_;
  std::deque<Constant> arguments_;  // of bootstraps
  Budget budget_;                   // of the constructor
  mutable std::vector<bool> is_covered_;
  mutable std::vector<bool> is_string_used_;
};

std::string_view dalvik_mnemonic(std::uint8_t opcode);
std::vector<Instruction> decode_dalvik(std::string_view code, const DexFile& file);

}  // namespace rea::jvm
