#include "workers/jvm/disassembly.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "workers/jvm/class_file/jvm_opcodes.h"
#include "workers/jvm/dex/dalvik_opcodes.h"
#include "workers/jvm/names.h"
#include "workers/jvm/spelling.h"

namespace rea::jvm {
namespace {

using PlaceName = std::function<std::string(std::uint32_t offset)>;

bool has_target(const Instruction& instruction) {
  return instruction.flow == Flow::branch || instruction.flow == Flow::jump ||
         instruction.flow == Flow::dispatch;
}

std::string registers_of(Machine machine, const Instruction& instruction) {
  if (machine == Machine::jvm) {
    const bool is_in_mnemonic = instruction.size == 1;
    return instruction.register_count == 0 || is_in_mnemonic ? "" : std::to_string(instruction.registers[0]);
  }
  std::string text;
  if (instruction.is_range && instruction.register_count > 0) {
    text = fmt::format("v{} .. v{}", instruction.registers[0],
                       instruction.register_at(instruction.register_count - 1U));
  } else {
    for (unsigned index = 0; index < instruction.register_count; ++index)
      text += fmt::format("{}v{}", index > 0 ? ", " : "", instruction.registers[index]);
  }
  const std::string_view mnemonic = mnemonic_of(machine, instruction.opcode);
  return mnemonic.starts_with("invoke") || mnemonic.starts_with("filled") ? "{" + text + "}" : text;
}

std::string literal_of(Machine machine, const Instruction& instruction) {
  static constexpr std::array<std::string_view, 8> elements{"boolean", "char",  "float", "double",
                                                            "byte",    "short", "int",   "long"};
  const auto element = static_cast<std::size_t>(instruction.literal - 4);
  if (machine == Machine::jvm && instruction.opcode == op::newarray && element < elements.size())
    return std::string(elements[element]);
  return std::to_string(instruction.literal);
}

void write_operands(Machine machine, const Instruction& instruction, const PlaceName& place, Sink& sink) {
  std::string_view separator = " ";
  const auto next = [&]() -> Sink& {
    sink.word(separator);
    separator = ", ";
    return sink;
  };
  if (const std::string registers = registers_of(machine, instruction); !registers.empty())
    next().word(registers);
  if (instruction.constant != nullptr) next().constant(*instruction.constant);
  if (instruction.prototype != nullptr) next().constant(*instruction.prototype);
  if (instruction.has_literal) next().word(literal_of(machine, instruction));
  if (!instruction.elements.empty()) next().bytes(instruction.elements);
  for (const Case& each : instruction.cases)
    next().word(fmt::format("{}: {}", each.value, place(each.target)));
  if (has_target(instruction))
    next().word((instruction.flow == Flow::dispatch ? "default: " : "") + place(instruction.target));
}

std::string_view narrow_mnemonic(Machine machine, std::uint8_t opcode) {
  if (machine == Machine::jvm) {
    if (opcode == op::ldc_w) opcode = op::ldc;
    if (opcode == op::goto_w) opcode = op::goto_;
  } else {
    if (opcode == dalvik::const_string_jumbo) opcode = dalvik::const_string;
    if (opcode == dalvik::goto_16 || opcode == dalvik::goto_32) opcode = dalvik::goto_;
  }
  return mnemonic_of(machine, opcode);
}

std::set<std::uint32_t> labels_of(const Code& code) {
  std::set<std::uint32_t> labels;
  for (const Instruction& instruction : code.instructions) {
    if (has_target(instruction)) labels.insert(instruction.target);
    for (const Case& each : instruction.cases) labels.insert(each.target);
  }
  for (const Handler& handler : code.handlers) labels.insert({handler.start, handler.end, handler.target});
  return labels;
}

// The tables that instructions use are written with those instructions.
std::set<std::uint32_t> tables_of(const Code& code) {
  std::set<std::uint32_t> tables;
  for (const Instruction& instruction : code.instructions) {
    if (instruction.table != 0) tables.insert(instruction.table);
  }
  return tables;
}

std::vector<analysis::Block> blocks_of(const Code& code, Address address) {
  constexpr std::size_t most_pairs = 1 << 22;
  const std::set<std::uint32_t> labels = labels_of(code);
  const bool follows_handlers = code.handlers.size() * code.instructions.size() < most_pairs;
  std::vector<analysis::Block> blocks;
  bool is_open = false;
  for (const Instruction& instruction : code.instructions) {
    if (instruction.flow == Flow::data) continue;
    const std::uint32_t end = instruction.offset + instruction.size;
    if (!is_open) blocks.push_back({.start = address + instruction.offset});
    analysis::Block& block = blocks.back();
    block.end = address + end;
    is_open = instruction.flow == Flow::next && !labels.contains(end);
    if (is_open) continue;
    std::set<Address> successors;
    if (has_target(instruction)) successors.insert(address + instruction.target);
    for (const Case& each : instruction.cases) successors.insert(address + each.target);
    if (instruction.flow <= Flow::branch && code.at(end) != nullptr) successors.insert(block.end);
    for (std::size_t index = 0; follows_handlers && index < code.handlers.size(); ++index) {
      const Handler& handler = code.handlers[index];
      if (instruction.offset >= handler.start && instruction.offset < handler.end)
        successors.insert(address + handler.target);
    }
    block.successors.assign(successors.begin(), successors.end());
  }
  return blocks;
}

// By slot and start.
using LocalsInOrder = std::map<std::pair<std::uint32_t, std::uint32_t>, const Local*>;

// A local that a store gives its first value begins after that store.
const Local* local_at(const LocalsInOrder& locals, std::uint32_t slot, const Instruction& instruction) {
  const auto next = locals.upper_bound({slot, instruction.offset + instruction.size});
  const Local* local = next != locals.begin() ? std::prev(next)->second : nullptr;
  return local != nullptr && local->slot == slot && instruction.offset < local->end ? local : nullptr;
}

std::string local_names(Machine machine, const LocalsInOrder& locals, const Instruction& instruction) {
  std::string text;
  for (unsigned index = 0; index < std::min<unsigned>(instruction.register_count, 5); ++index) {
    const std::uint32_t slot = instruction.register_at(index);
    const Local* local = local_at(locals, slot, instruction);
    if (local == nullptr) continue;
    const std::string name =
        (machine == Machine::dalvik ? fmt::format("v{} ", slot) : "") + member_name(local->name);
    if (!text.ends_with(name)) text += (text.empty() ? "" : ", ") + name;
  }
  return text;
}

}  // namespace

std::string declaration_of(const Class& owner, const Method& method) {
  return fmt::format("{}{} {}.{}{}", modifiers(method.access, Declared::method),
                     type_name(prototype_of(method.descriptor).result), class_name(owner.name),
                     member_name(method.name), parameter_list(method.descriptor));
}

engine::Body disassemble(const ClassSource& source, const Code& code, Address address) {
  constexpr std::size_t longest_note = 1024;
  engine::Body body{.blocks = blocks_of(code, address)};
  const PlaceName place = [&](std::uint32_t offset) { return analysis::address_text(address + offset); };
  std::map<std::uint32_t, std::string> catches;
  for (const Handler& handler : code.handlers) {
    std::string& note = catches[handler.target];
    if (note.size() > longest_note) continue;
    note += fmt::format("{}{} from {} to {}", note.empty() ? "catches " : ", ",
                        handler.type.empty() ? "any" : class_name(handler.type), place(handler.start),
                        place(handler.end));
  }
  LocalsInOrder locals;
  std::set<std::pair<std::string_view, std::string_view>> declared;
  for (const Local& local : code.locals) {
    locals[{local.slot, local.start}] = &local;
    if (declared.emplace(local.name, local.descriptor).second)
      body.locals.push_back(type_name(local.descriptor) + " " + member_name(local.name));
  }

  const std::set<std::uint32_t> tables = tables_of(code);
  Budget budget(source.bytes.size());
  for (const Instruction& instruction : code.instructions) {
    if (instruction.flow == Flow::data && tables.contains(instruction.offset)) continue;
    const Address here = address + instruction.offset;
    Spelling line(source, budget);
    line.word(instruction.flow == Flow::data ? "data" : mnemonic_of(source.machine, instruction.opcode));
    write_operands(source.machine, instruction, place, line);
    const auto caught = catches.find(instruction.offset);
    for (const std::string& note :
         {local_names(source.machine, locals, instruction), caught != catches.end() ? caught->second : ""}) {
      if (!note.empty()) line.word(" ; " + note);
    }
    body.lines.push_back({here, std::move(line.text)});
    if (has_target(instruction))
      body.jumps.push_back({here, address + instruction.target, engine::ReferenceKind::jump});
    for (const Case& each : instruction.cases)
      body.jumps.push_back({here, address + each.target, engine::ReferenceKind::jump});
  }
  return body;
}

void write_listing(Machine machine, const Code& code, Sink& sink) {
  const std::set<std::uint32_t> offsets = labels_of(code);
  const std::vector<std::uint32_t> labels(offsets.begin(), offsets.end());
  const PlaceName place = [&](std::uint32_t offset) {
    return fmt::format("L{}", std::ranges::lower_bound(labels, offset) - labels.begin() + 1);
  };
  sink.word(machine == Machine::jvm
                ? fmt::format("\n{} locals, a stack of {}", code.slots, code.stack)
                : fmt::format("\n{} registers, {} in, {} out", code.slots, code.parameter_slots, code.stack));
  std::set<std::tuple<std::uint32_t, std::string_view, std::string_view, std::string_view>> locals;
  for (const Local& local : code.locals) {
    sink.spend(1 + (local.name.size() + local.descriptor.size() + local.signature.size()) / 16);
    locals.emplace(local.slot, local.name, local.descriptor, local.signature);
  }
  for (const auto& [slot, name, descriptor, signature] : locals) {
    sink.word(fmt::format("\nlocal {} ", slot));
    sink.name(name);
    sink.word(": ");
    sink.descriptor(descriptor);
    if (!signature.empty()) sink.word(" ");
    sink.signature(signature);
  }

  const std::set<std::uint32_t> tables = tables_of(code);
  auto label = labels.begin();
  for (const Instruction& instruction : code.instructions) {
    sink.spend(1 + instruction.cases.size());
    for (; label != labels.end() && *label <= instruction.offset; ++label)
      sink.word("\n" + place(*label) + ":");
    const bool aligns_table = instruction.opcode == dalvik::nop && tables.contains(instruction.offset + 2);
    if (aligns_table || (instruction.flow == Flow::data && tables.contains(instruction.offset))) continue;
    sink.word("\n  ");
    sink.word(instruction.flow == Flow::data ? "data" : narrow_mnemonic(machine, instruction.opcode));
    write_operands(machine, instruction, place, sink);
  }
  for (; label != labels.end(); ++label) sink.word("\n" + place(*label) + ":");
  for (const Handler& handler : code.handlers) {
    sink.spend(1);
    sink.word(fmt::format("\nfrom {} to {}, {} catches ", place(handler.start), place(handler.end),
                          place(handler.target)));
    if (handler.type.empty()) {
      sink.word("any");
    } else {
      sink.type(handler.type);
    }
  }
}

}  // namespace rea::jvm
