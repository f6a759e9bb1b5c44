#include <fmt/core.h>

#include <array>

#include "workers/jvm/dex/dalvik_opcodes.h"
#include "workers/jvm/dex/dex_file.h"

namespace rea::jvm {
namespace {

// Named as in Android's documentation: code units, registers, and the kind of the other operand.
// clang-format off
enum Format : std::uint8_t {
  unused, f10t, f10x, f11n, f11x, f12x, f20t, f21c, f21h, f21s, f21t, f22b, f22c, f22s, f22t, f22x, f23x,
  f30t, f31c, f31i, f31t, f32x, f35c, f3rc, f45cc, f4rcc, f51l,
};

struct DalvikForm {
  std::string_view mnemonic;
  Format format = unused;
};

constexpr std::array<DalvikForm, 256> dalvik_forms{{
    {"nop", f10x}, {"move", f12x}, {"move/from16", f22x}, {"move/16", f32x}, {"move-wide", f12x},
    {"move-wide/from16", f22x}, {"move-wide/16", f32x}, {"move-object", f12x}, {"move-object/from16", f22x},
    {"move-object/16", f32x}, {"move-result", f11x}, {"move-result-wide", f11x},
    {"move-result-object", f11x}, {"move-exception", f11x}, {"return-void", f10x}, {"return", f11x},
    {"return-wide", f11x}, {"return-object", f11x}, {"const/4", f11n}, {"const/16", f21s}, {"const", f31i},
    {"const/high16", f21h}, {"const-wide/16", f21s}, {"const-wide/32", f31i}, {"const-wide", f51l},
    {"const-wide/high16", f21h}, {"const-string", f21c}, {"const-string/jumbo", f31c},
    {"const-class", f21c}, {"monitor-enter", f11x}, {"monitor-exit", f11x}, {"check-cast", f21c},
    {"instance-of", f22c}, {"array-length", f12x}, {"new-instance", f21c}, {"new-array", f22c},
    {"filled-new-array", f35c}, {"filled-new-array/range", f3rc}, {"fill-array-data", f31t},
    {"throw", f11x}, {"goto", f10t}, {"goto/16", f20t}, {"goto/32", f30t}, {"packed-switch", f31t},
    {"sparse-switch", f31t}, {"cmpl-float", f23x}, {"cmpg-float", f23x}, {"cmpl-double", f23x},
    {"cmpg-double", f23x}, {"cmp-long", f23x}, {"if-eq", f22t}, {"if-ne", f22t}, {"if-lt", f22t},
    {"if-ge", f22t}, {"if-gt", f22t}, {"if-le", f22t}, {"if-eqz", f21t}, {"if-nez", f21t}, {"if-ltz", f21t},
    {"if-gez", f21t}, {"if-gtz", f21t}, {"if-lez", f21t}, {}, {}, {}, {}, {}, {}, {"aget", f23x},
    {"aget-wide", f23x}, {"aget-object", f23x}, {"aget-boolean", f23x}, {"aget-byte", f23x},
    {"aget-char", f23x}, {"aget-short", f23x}, {"aput", f23x}, {"aput-wide", f23x}, {"aput-object", f23x},
    {"aput-boolean", f23x}, {"aput-byte", f23x}, {"aput-char", f23x}, {"aput-short", f23x}, {"iget", f22c},
    {"iget-wide", f22c}, {"iget-object", f22c}, {"iget-boolean", f22c}, {"iget-byte", f22c},
    {"iget-char", f22c}, {"iget-short", f22c}, {"iput", f22c}, {"iput-wide", f22c}, {"iput-object", f22c},
    {"iput-boolean", f22c}, {"iput-byte", f22c}, {"iput-char", f22c}, {"iput-short", f22c}, {"sget", f21c},
    {"sget-wide", f21c}, {"sget-object", f21c}, {"sget-boolean", f21c}, {"sget-byte", f21c},
    {"sget-char", f21c}, {"sget-short", f21c}, {"sput", f21c}, {"sput-wide", f21c}, {"sput-object", f21c},
    {"sput-boolean", f21c}, {"sput-byte", f21c}, {"sput-char", f21c}, {"sput-short", f21c},
    {"invoke-virtual", f35c}, {"invoke-super", f35c}, {"invoke-direct", f35c}, {"invoke-static", f35c},
    {"invoke-interface", f35c}, {}, {"invoke-virtual/range", f3rc}, {"invoke-super/range", f3rc},
    {"invoke-direct/range", f3rc}, {"invoke-static/range", f3rc}, {"invoke-interface/range", f3rc}, {}, {},
    {"neg-int", f12x}, {"not-int", f12x}, {"neg-long", f12x}, {"not-long", f12x}, {"neg-float", f12x},
    {"neg-double", f12x}, {"int-to-long", f12x}, {"int-to-float", f12x}, {"int-to-double", f12x},
    {"long-to-int", f12x}, {"long-to-float", f12x}, {"long-to-double", f12x}, {"float-to-int", f12x},
    {"float-to-long", f12x}, {"float-to-double", f12x}, {"double-to-int", f12x}, {"double-to-long", f12x},
    {"double-to-float", f12x}, {"int-to-byte", f12x}, {"int-to-char", f12x}, {"int-to-short", f12x},
    {"add-int", f23x}, {"sub-int", f23x}, {"mul-int", f23x}, {"div-int", f23x}, {"rem-int", f23x},
    {"and-int", f23x}, {"or-int", f23x}, {"xor-int", f23x}, {"shl-int", f23x}, {"shr-int", f23x},
    {"ushr-int", f23x}, {"add-long", f23x}, {"sub-long", f23x}, {"mul-long", f23x}, {"div-long", f23x},
    {"rem-long", f23x}, {"and-long", f23x}, {"or-long", f23x}, {"xor-long", f23x}, {"shl-long", f23x},
    {"shr-long", f23x}, {"ushr-long", f23x}, {"add-float", f23x}, {"sub-float", f23x}, {"mul-float", f23x},
    {"div-float", f23x}, {"rem-float", f23x}, {"add-double", f23x}, {"sub-double", f23x},
    {"mul-double", f23x}, {"div-double", f23x}, {"rem-double", f23x}, {"add-int/2addr", f12x},
    {"sub-int/2addr", f12x}, {"mul-int/2addr", f12x}, {"div-int/2addr", f12x}, {"rem-int/2addr", f12x},
    {"and-int/2addr", f12x}, {"or-int/2addr", f12x}, {"xor-int/2addr", f12x}, {"shl-int/2addr", f12x},
    {"shr-int/2addr", f12x}, {"ushr-int/2addr", f12x}, {"add-long/2addr", f12x}, {"sub-long/2addr", f12x},
    {"mul-long/2addr", f12x}, {"div-long/2addr", f12x}, {"rem-long/2addr", f12x}, {"and-long/2addr", f12x},
    {"or-long/2addr", f12x}, {"xor-long/2addr", f12x}, {"shl-long/2addr", f12x}, {"shr-long/2addr", f12x},
    {"ushr-long/2addr", f12x}, {"add-float/2addr", f12x}, {"sub-float/2addr", f12x},
    {"mul-float/2addr", f12x}, {"div-float/2addr", f12x}, {"rem-float/2addr", f12x},
    {"add-double/2addr", f12x}, {"sub-double/2addr", f12x}, {"mul-double/2addr", f12x},
    {"div-double/2addr", f12x}, {"rem-double/2addr", f12x}, {"add-int/lit16", f22s}, {"rsub-int", f22s},
    {"mul-int/lit16", f22s}, {"div-int/lit16", f22s}, {"rem-int/lit16", f22s}, {"and-int/lit16", f22s},
    {"or-int/lit16", f22s}, {"xor-int/lit16", f22s}, {"add-int/lit8", f22b}, {"rsub-int/lit8", f22b},
    {"mul-int/lit8", f22b}, {"div-int/lit8", f22b}, {"rem-int/lit8", f22b}, {"and-int/lit8", f22b},
    {"or-int/lit8", f22b}, {"xor-int/lit8", f22b}, {"shl-int/lit8", f22b}, {"shr-int/lit8", f22b},
    {"ushr-int/lit8", f22b}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
    {}, {}, {}, {"invoke-polymorphic", f45cc}, {"invoke-polymorphic/range", f4rcc}, {"invoke-custom", f35c},
    {"invoke-custom/range", f3rc}, {"const-method-handle", f21c}, {"const-method-type", f21c}}};
// clang-format on

enum Payload : std::uint16_t { packed_payload = 0x100, sparse_payload = 0x200, array_payload = 0x300 };

class DalvikDecoder {
 public:
  DalvikDecoder(std::string_view code, const DexFile& file)
      : code_(code), in_(code), file_(file), budget_(code.size()) {}

  [[nodiscard]] bool is_at_end() const { return in_.is_at_end(); }

  void decode(Instruction& out) {
    out.offset = in_.position();
    const std::uint16_t first = in_.le16();
    out.opcode = static_cast<std::uint8_t>(first);
    if (first == packed_payload || first == sparse_payload || first == array_payload) {
      skip_payload(out, first);
    } else {
      read_operands(out, static_cast<std::uint16_t>(first >> 8));
      const bool is_return = out.opcode >= dalvik::return_void && out.opcode <= dalvik::return_object;
      if (is_return || out.opcode == dalvik::throw_) out.flow = Flow::stop;
    }
    out.size = in_.position() - out.offset;
  }

 private:
  void skip_payload(Instruction& out, std::uint16_t kind) {
    const std::uint64_t count = in_.le16();
    out.flow = Flow::data;
    in_.take(kind == packed_payload   ? 4 + 4 * count
             : kind == sparse_payload ? 8 * count
                                      : (count * in_.le32() + 1) & ~1ULL);
    out.elements = code_.substr(out.offset, in_.position() - out.offset);
  }

  static void set_registers(Instruction& out, std::initializer_list<unsigned> registers) {
    for (const unsigned number : registers)
      out.registers[out.register_count++] = static_cast<std::uint16_t>(number);
  }

  static void set_literal(Instruction& out, std::int64_t value) {
    out.has_literal = true;
    out.literal = value;
  }

  static void set_target(Instruction& out, Flow flow, std::int32_t units) {
    const std::int64_t target = out.offset + 2 * std::int64_t{units};
    out.flow = flow;
    out.target = target >= 0 && target < INT32_MAX ? static_cast<std::uint32_t>(target) : INT32_MAX;
  }

  std::int16_t signed16() { return static_cast<std::int16_t>(in_.le16()); }
  std::int32_t signed32() { return static_cast<std::int32_t>(in_.le32()); }

  void read_operands(Instruction& out, std::uint16_t high) {
    const unsigned a = high & 0xfU;
    const unsigned b = high >> 4U;
    const Format format = dalvik_forms[out.opcode].format;
    switch (format) {
      case unused: throw Damage(fmt::format("it has the unknown opcode {:#x}", out.opcode));
      case f10x: return;
      case f10t: return set_target(out, Flow::jump, static_cast<std::int8_t>(high));
      case f20t: return set_target(out, Flow::jump, signed16());
      case f30t: return set_target(out, Flow::jump, signed32());
      case f11n: set_registers(out, {a}); return set_literal(out, static_cast<std::int8_t>(high) >> 4);
      case f12x: return set_registers(out, {a, b});
      case f22t: set_registers(out, {a, b}); return set_target(out, Flow::branch, signed16());
      case f22s: set_registers(out, {a, b}); return set_literal(out, signed16());
      case f22c: set_registers(out, {a, b}); return set_constant(out, in_.le16());
      case f32x: return set_registers(out, {in_.le16(), in_.le16()});
      case f35c:
      case f45cc:
      case f3rc:
      case f4rcc: return read_call(out, high, format);
      default: set_registers(out, {high}); return read_after_register(out, format);
    }
  }

  void read_after_register(Instruction& out, Format format) {
    switch (format) {
      case f22x: return set_registers(out, {in_.le16()});
      case f23x: return set_registers(out, {in_.u8(), in_.u8()});
      case f22b: set_registers(out, {in_.u8()}); return set_literal(out, static_cast<std::int8_t>(in_.u8()));
      case f21t: return set_target(out, Flow::branch, signed16());
      case f21s: return set_literal(out, signed16());
      case f21h:
        return set_literal(out, std::int64_t{signed16()} << (out.opcode == dalvik::const_high16 ? 16 : 48));
      case f31i: return set_literal(out, signed32());
      case f51l: return set_literal(out, static_cast<std::int64_t>(in_.little(8)));
      case f21c: return set_constant(out, in_.le16());
      case f31c: return set_constant(out, in_.le32());
      case f31t: return read_table(out, out.offset + 2 * std::int64_t{signed32()});
      default: return;
    }
  }

  void read_call(Instruction& out, std::uint16_t high, Format format) {
    set_constant(out, in_.le16());
    const unsigned rest = in_.le16();
    if (format == f3rc || format == f4rcc) {
      set_registers(out, {rest});
      out.is_range = true;
      out.register_count = high;
    } else {
      set_registers(out, {rest & 0xf, rest >> 4 & 0xf, rest >> 8 & 0xf, rest >> 12, high & 0xfU});
      if (high >> 4 > 5) throw Damage("a call has more registers than its form holds");
      out.register_count = high >> 4;
    }
    if (format == f45cc || format == f4rcc) out.prototype = &file_.constant(DexFile::protos, in_.le16());
  }

  void set_constant(Instruction& out, std::uint32_t index) const {
    using namespace dalvik;
    const std::uint8_t opcode = out.opcode;
    DexFile::Table table = DexFile::types;
    if (opcode == const_string || opcode == const_string_jumbo) table = DexFile::strings;
    if (opcode == invoke_custom || opcode == invoke_custom_range) table = DexFile::call_sites;
    if (opcode == const_method_handle) table = DexFile::handles;
    if (opcode == const_method_type) table = DexFile::protos;
    if (opcode >= iget && opcode <= sput_short) {
      table = DexFile::fields;
      out.use = (opcode - iget) / (iput - iget) % 2 == 0 ? Use::read : Use::write;
    } else if (opcode >= invoke_virtual && opcode <= invoke_polymorphic_range) {
      table = DexFile::methods;
      const bool is_virtual = opcode == invoke_virtual || opcode == invoke_virtual_range ||
                              opcode == invoke_interface || opcode == invoke_interface_range;
      out.use = is_virtual ? Use::virtual_call : Use::call;
    }
    out.constant = &file_.constant(table, index);
  }

  void read_table(Instruction& out, std::int64_t position) {
    ByteReader table(code_, static_cast<std::uint64_t>(position));
    const std::uint16_t kind = table.le16();
    const std::uint16_t count = table.le16();
    if (kind != (out.opcode == dalvik::packed_switch   ? packed_payload
                 : out.opcode == dalvik::sparse_switch ? sparse_payload
                                                       : array_payload))
      throw Damage("an instruction's table is missing");
    out.table = static_cast<std::uint32_t>(position);
    if (kind == array_payload) {
      set_literal(out, count);
      out.elements = table.take(std::uint64_t{count} * table.le32());
      return;
    }
    budget_.spend(count);
    ByteReader keys(table.take(kind == packed_payload ? 4 : 4 * count));
    const std::uint32_t first = kind == packed_payload ? keys.le32() : 0;
    for (std::uint32_t index = 0; index < count; ++index) {
      set_target(out, Flow::dispatch, static_cast<std::int32_t>(table.le32()));
      out.cases.push_back(
          {static_cast<std::int32_t>(kind == packed_payload ? first + index : keys.le32()), out.target});
    }
    out.flow = Flow::dispatch;
    out.target = in_.position();
  }

  std::string_view code_;
  ByteReader in_;
  const DexFile& file_;
  Budget budget_;
};

}  // namespace

std::string_view dalvik_mnemonic(std::uint8_t opcode) {
  return dalvik_forms[opcode].mnemonic;
}

std::vector<Instruction> decode_dalvik(std::string_view code, const DexFile& file) {
  std::vector<Instruction> instructions;
  instructions.reserve(std::min<std::size_t>(code.size() / 3 + 1, 4096));
  for (DalvikDecoder decoder(code, file); !decoder.is_at_end();) decoder.decode(instructions.emplace_back());
  return instructions;
}

}  // namespace rea::jvm
