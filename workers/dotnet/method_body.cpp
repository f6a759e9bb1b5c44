#include "workers/dotnet/method_body.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/shared/words.h"
#include "workers/bytecode/text.h"

namespace rea::dotnet {
namespace {

using bytecode::ByteReader;
using bytecode::Code;
using bytecode::ReferenceKind;

// In the order of their numbers, with a dash for each that is not used. After a colon comes the operand: b, i
// and l signed, B and W unsigned, f and d floats, j and J jumps, S a table of them, and a token that is
// called (c), read (r), written (w) or only named (t).
constexpr std::string_view short_opcodes =
    "nop break ldarg.0 ldarg.1 ldarg.2 ldarg.3 ldloc.0 ldloc.1 ldloc.2 ldloc.3 stloc.0 stloc.1 stloc.2 "
    "stloc.3 ldarg.s:B ldarga.s:B starg.s:B ldloc.s:B ldloca.s:B stloc.s:B ldnull ldc.i4.m1 ldc.i4.0 "
    "ldc.i4.1 ldc.i4.2 ldc.i4.3 ldc.i4.4 ldc.i4.5 ldc.i4.6 ldc.i4.7 ldc.i4.8 ldc.i4.s:b ldc.i4:i ldc.i8:l "
    "ldc.r4:f ldc.r8:d - dup pop jmp:c call:c calli:t ret br.s:j brfalse.s:j brtrue.s:j beq.s:j bge.s:j "
    "bgt.s:j ble.s:j blt.s:j bne.un.s:j bge.un.s:j bgt.un.s:j ble.un.s:j blt.un.s:j br:J brfalse:J brtrue:J "
    "beq:J bge:J bgt:J ble:J blt:J bne.un:J bge.un:J bgt.un:J ble.un:J blt.un:J switch:S ldind.i1 ldind.u1 "
    "ldind.i2 ldind.u2 ldind.i4 ldind.u4 ldind.i8 ldind.i ldind.r4 ldind.r8 ldind.ref stind.ref stind.i1 "
    "stind.i2 stind.i4 stind.i8 stind.r4 stind.r8 add sub mul div div.un rem rem.un and or xor shl shr "
    "shr.un neg not conv.i1 conv.i2 conv.i4 conv.i8 conv.r4 conv.r8 conv.u4 conv.u8 callvirt:c cpobj:t "
    "ldobj:t ldstr:t newobj:c castclass:t isinst:t conv.r.un - - unbox:t throw ldfld:r ldflda:t stfld:w "
    "ldsfld:r ldsflda:t stsfld:w stobj:t conv.ovf.i1.un conv.ovf.i2.un conv.ovf.i4.un conv.ovf.i8.un "
    "conv.ovf.u1.un conv.ovf.u2.un conv.ovf.u4.un conv.ovf.u8.un conv.ovf.i.un conv.ovf.u.un box:t newarr:t "
    "ldlen ldelema:t ldelem.i1 ldelem.u1 ldelem.i2 ldelem.u2 ldelem.i4 ldelem.u4 ldelem.i8 ldelem.i "
    "ldelem.r4 ldelem.r8 ldelem.ref stelem.i stelem.i1 stelem.i2 stelem.i4 stelem.i8 stelem.r4 stelem.r8 "
    "stelem.ref ldelem:t stelem:t unbox.any:t - - - - - - - - - - - - - conv.ovf.i1 conv.ovf.u1 conv.ovf.i2 "
    "conv.ovf.u2 conv.ovf.i4 conv.ovf.u4 conv.ovf.i8 conv.ovf.u8 - - - - - - - refanyval:t ckfinite - - "
    "mkrefany:t - - - - - - - - - ldtoken:t conv.u2 conv.u1 conv.i conv.ovf.i conv.ovf.u add.ovf add.ovf.un "
    "mul.ovf mul.ovf.un sub.ovf sub.ovf.un endfinally leave:J leave.s:j stind.i conv.u ";
constexpr std::uint8_t long_opcode_prefix = 0xfe;
constexpr std::string_view long_opcodes =
    "arglist ceq cgt cgt.un clt clt.un ldftn:t ldvirtftn:t - ldarg:W ldarga:W starg:W ldloc:W ldloca:W "
    "stloc:W localloc - endfilter unaligned.:B volatile. tail. initobj:t constrained.:t cpblk initblk no.:B "
    "rethrow - sizeof:t refanytype readonly. ";

std::string_view read_opcode(ByteReader& in) {
  static const std::vector<std::string_view> shorts = bytecode::split(short_opcodes);
  static const std::vector<std::string_view> longs = bytecode::split(long_opcodes);
  const std::uint8_t first = in.u8();
  const std::vector<std::string_view>& table = first == long_opcode_prefix ? longs : shorts;
  const std::uint8_t number = first == long_opcode_prefix ? in.u8() : first;
  if (number < table.size() && table[number] != "-") return table[number];
  throw Damage(
      fmt::format("opcode {}{:#x} is not known", first == long_opcode_prefix ? "0xfe " : "", number));
}

struct BodyHeader {
  static constexpr std::uint16_t has_sections = 8;

  explicit BodyHeader(std::string_view body) {
    const auto first = little_endian<std::uint8_t>(body, 0);
    if ((first & 3) == 2) {
      instructions = field(body, 1, first >> 2);
      return;
    }
    size = 12;
    if ((first & 3) != 3 || le16(body, 0) >> 12 != size / 4) throw Damage("its header is of no known kind");
    flags = le16(body, 0) & 0xffc;
    stack = le16(body, 2);
    instructions = field(body, size, le32(body, 4));
    locals = Token::of(le32(body, 8));
  }

  std::uint32_t size = 1;
  std::uint16_t flags = 0;
  std::uint16_t stack = 8;
  Token locals;
  std::string_view instructions;
};

std::string read_operand(char kind, ByteReader& in, Speller& speller, Code::Instruction& instruction,
                         Code& code) {
  std::vector<std::uint32_t>& targets = instruction.targets;
  switch (kind) {
    case 'b': return std::to_string(static_cast<std::int8_t>(in.u8()));
    case 'i': return std::to_string(static_cast<std::int32_t>(in.le32()));
    case 'l': return std::to_string(static_cast<std::int64_t>(in.little(8)));
    case 'B': return std::to_string(in.u8());
    case 'W': return std::to_string(in.le16());
    case 'f': return bytecode::float32(in.le32());
    case 'd': return bytecode::float64(in.little(8));
    case 'j':
    case 'J':
    case 'S':
      for (std::uint32_t left = kind == 'S' ? in.le32() : 1; left > 0; --left)
        targets.push_back(kind == 'j' ? static_cast<std::uint32_t>(static_cast<std::int8_t>(in.u8()))
                                      : in.le32());
      for (std::uint32_t& target : targets) target += in.position();
      return "";
    default: break;
  }
  const Token token = Token::of(in.le32());
  const Speller::Spelled& spelled = speller.spell(token);
  const ReferenceKind how = kind == 'c'   ? ReferenceKind::call
                            : kind == 'r' ? ReferenceKind::read
                            : kind == 'w' ? ReferenceKind::write
                                          : ReferenceKind::address;
  if (spelled.symbol)
    code.uses.push_back({instruction.offset, how, *spelled.symbol, token.table == Table::user_string});
  return spelled.text;
}

void read_clause(ByteReader& in, bool is_wide, Speller& speller, Code& code) {
  const auto place = [&] { return is_wide ? in.le32() : in.le16(); };
  const auto end_of = [&](std::uint32_t start) { return start + (is_wide ? in.le32() : in.u8()); };
  const std::uint32_t kind = place();
  Code::Handler handler{.start = place()};
  handler.end = end_of(handler.start);
  handler.target = place();
  handler.target_end = end_of(handler.target);
  const std::uint32_t detail = in.le32();
  switch (kind) {
    case 0: handler.kind = "catch " + speller.spell(Token::of(detail)).text; break;
    case 1:
      code.handlers.push_back({"filter", handler.start, handler.end, detail});
      handler.kind = "catch what is filtered";
      break;
    case 2: handler.kind = "finally"; break;
    case 4: handler.kind = "fault"; break;
    default: throw Damage("a handler is of no known kind");
  }
  if (kind > 1 && detail != 0) handler.kind += fmt::format(" with excess {:#x}", detail);
  code.handlers.push_back(std::move(handler));
}

// Returns whether another section follows.
bool read_clauses(ByteReader& in, Speller& speller, Code& code) {
  const std::uint8_t kind = in.u8();
  const bool is_wide = (kind & 0x40) != 0;
  const std::uint64_t size = in.little(3);
  if ((kind & 0x3f) != 1 || (!is_wide && size > 0xff))
    throw Damage("what follows its code is no table of handlers");
  // Some compilers count the header in the size, and some do not.
  for (std::uint64_t left = size / (is_wide ? 24 : 12); left > 0; --left)
    read_clause(in, is_wide, speller, code);
  return (kind & 0x80) != 0;
}

}  // namespace

std::string_view instructions_at(const Image& image, std::uint32_t address) {
  return BodyHeader(image.from(address)).instructions;
}

void read_body(std::uint32_t address, bytecode::Module& module, Image& image, Metadata& metadata,
               Speller& speller, Code& code) {
  const std::string_view body = image.from(address);
  const BodyHeader header(body);
  const std::uint32_t end = header.size + static_cast<std::uint32_t>(header.instructions.size());
  image.claim(body.substr(0, end));
  code.notes.push_back(fmt::format("a stack of {}, header flags {:#x}", header.stack,
                                   header.flags & ~BodyHeader::has_sections));
  if (header.locals.row != 0) {
    if (header.locals.table != Table::signature) throw Damage("its locals have no signature");
    code.notes.push_back(speller.spell(header.locals).text);
    code.locals =
        speller.signature(metadata.blob(header.locals, 0)).parts.value_or(std::vector<std::string>());
  }

  for (ByteReader in(header.instructions); !in.is_at_end();) {
    Code::Instruction instruction{in.position()};
    const std::string_view opcode = read_opcode(in);
    const std::string_view name = opcode.substr(0, opcode.find(':'));
    const std::string operand =
        name != opcode ? read_operand(opcode.back(), in, speller, instruction, code) : "";
    instruction.text = std::string(name) + (operand.empty() ? "" : " ") + operand;
    instruction.falls_through = !is_one_of(name, {"ret", "br", "br.s", "jmp", "leave", "leave.s", "throw",
                                                  "rethrow", "endfinally", "endfilter"});
    module.add(code, std::move(instruction));
  }

  if ((header.flags & BodyHeader::has_sections) == 0) return;
  const std::uint32_t start = end + (-(address + end) & 3);
  ByteReader in(body, start);
  for (bool has_more = true; has_more;) {
    const std::uint32_t section = in.position();
    module.spend(std::min<std::uint64_t>(le32(body, section) >> 8, body.size()));
    has_more = read_clauses(in, speller, code);
    if (has_more && le32(body, section) >> 8 != in.position() - section)
      throw Damage("its tables of handlers overlap");
    image.claim(body.substr(section, in.position() - section));
  }
}

}  // namespace rea::dotnet
