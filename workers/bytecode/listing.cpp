#include "workers/bytecode/listing.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "workers/bytecode/text.h"

namespace rea::bytecode {
namespace {

// Where control arrives other than from the instruction before, and where protection begins or ends.
std::vector<std::uint32_t> labels_of(const Code& code) {
  std::set<std::uint32_t> labels;
  for (const Code::Instruction& each : code.instructions)
    labels.insert(each.targets.begin(), each.targets.end());
  for (const Code::Handler& each : code.handlers)
    labels.insert({each.start, each.end, each.target, each.target_end.value_or(each.target)});
  return {labels.begin(), labels.end()};
}

template <class Place>
std::string targets_of(const Code::Instruction& instruction, Place place) {
  std::string text;
  for (const std::uint32_t target : instruction.targets) text += (text.empty() ? " " : ", ") + place(target);
  return text;
}

template <class Place>
std::string extent_of(const Code::Handler& handler, Place place) {
  return fmt::format("{} for {} to {}", handler.kind, place(handler.start), place(handler.end)) +
         (handler.target_end ? ", until " + place(*handler.target_end) : "");
}

std::vector<analysis::Block> blocks_of(const Code& code, engine::Address address, std::uint32_t size) {
  const std::vector<std::uint32_t> labels = labels_of(code);
  std::vector<analysis::Block> blocks;
  std::size_t first = 0;
  for (std::size_t next = 1; next <= code.instructions.size(); ++next) {
    const Code::Instruction& last = code.instructions[next - 1];
    const std::uint32_t end = next < code.instructions.size() ? code.instructions[next].offset : size;
    if (end < size && last.falls_through && last.targets.empty() && !std::ranges::binary_search(labels, end))
      continue;
    std::set<engine::Address> successors;
    if (last.falls_through && end < size) successors.insert(address + end);
    for (const std::uint32_t target : last.targets) {
      if (target < size) successors.insert(address + target);
    }
    blocks.push_back(
        {address + code.instructions[first].offset, address + end, {successors.begin(), successors.end()}});
    first = next;
  }
  return blocks;
}

}  // namespace

engine::Body body_of(const Code& code, engine::Address address, std::uint32_t size) {
  const auto place = [&](std::uint32_t offset) { return analysis::address_text(address + offset); };
  engine::Body body{.signature = plain(code.signature), .blocks = blocks_of(code, address, size)};
  for (const std::string& local : code.locals) body.locals.push_back(plain(local));
  std::map<std::uint32_t, std::string> handled;
  for (const Code::Handler& handler : code.handlers)
    handled[handler.target] += " ; " + plain(extent_of(handler, place));
  for (const Code::Instruction& instruction : code.instructions) {
    std::string line = plain(instruction.text);
    if (code.is_structured && !instruction.targets.empty()) line += " ; to";
    line += targets_of(instruction, place);
    if (const auto note = handled.find(instruction.offset); note != handled.end()) line += note->second;
    body.lines.push_back({address + instruction.offset, std::move(line)});
    for (const std::uint32_t target : instruction.targets) {
      if (target < size)
        body.jumps.push_back({address + instruction.offset, address + target, ReferenceKind::jump});
    }
  }
  if (code.damage.empty()) return body;
  if (body.lines.empty()) body.lines.push_back({address, {}});
  body.lines.back().text += " ; not read in full: " + code.damage;
  return body;
}

std::string listing_of(const Code& code) {
  const std::vector<std::uint32_t> labels =
      code.is_structured ? std::vector<std::uint32_t>() : labels_of(code);
  const auto place = [&](std::uint32_t offset) {
    return fmt::format("L{}", std::ranges::lower_bound(labels, offset) - labels.begin() + 1);
  };
  std::string text = code.signature + '\n';
  for (const std::string& note : code.notes) text += note + '\n';
  for (const std::string& local : code.locals) text += "local " + local + '\n';
  auto label = labels.begin();
  for (const Code::Instruction& instruction : code.instructions) {
    for (; label != labels.end() && *label <= instruction.offset; ++label) text += place(*label) + ":\n";
    text.append("  ").append(instruction.text);
    if (!code.is_structured) text += targets_of(instruction, place);
    text += '\n';
  }
  for (; label != labels.end(); ++label) text += place(*label) + ":\n";
  for (const Code::Handler& handler : code.handlers)
    text += fmt::format("at {}: {}\n", place(handler.target), extent_of(handler, place));
  return code.damage.empty() ? text : text + "; not read in full: " + code.damage + '\n';
}

}  // namespace rea::bytecode
