#include "workers/native/operands.h"

#include <fmt/format.h>

#include <algorithm>

#include "ipc/shared/digest.h"
#include "ipc/shared/text.h"
#include "workers/native/code/lines.h"

namespace rea::native {
namespace {

// " ; " begins a line's note, so no name or string may bring one along.
std::string inert(std::string_view text) {
  std::string safe = printable(text);
  for (std::size_t at = 0; (at = safe.find(" ;", at)) != std::string::npos;) safe.replace(at + 1, 1, "\\x3b");
  if (safe.starts_with(';')) safe.replace(0, 1, "\\x3b");
  return safe;
}

void write_number(std::string& out, std::size_t number) {
  const fmt::format_int digits(number);
  out.append(digits.data(), digits.size());
}

}  // namespace

const OperandNamer::Naming& OperandNamer::name(const Step& step) {
  auto& [value, immediate, reached] = naming_;
  for (std::string* part : {&value, &immediate, &reached}) part->clear();
  if (step.holds_partial_address) {
    value = program_.image().machine == Machine::arm64 ? "page" : "base";
  } else if (step.use) {
    if (write_operand(step.use.is_in_operand ? value : reached, step, step.use) == Told::unnamed_data)
      reached.clear();
  }
  if (step.immediate_use) {
    if (!step.immediate_use.is_in_operand) reached.clear();
    write_operand(step.immediate_use.is_in_operand ? immediate : reached, step, step.immediate_use);
  }
  if (step.flow != Flow::indirect_jump) return naming_;
  for (const JumpTable& table : function_.tables) {
    if (table.jump != step.address) continue;
    reached.clear();
    for (const Address target : table.targets) write_target(reached += reached.empty() ? "" : ", ", target);
  }
  return naming_;
}

OperandNamer::Told OperandNamer::write_operand(std::string& out, const Step& step, const Use& use) {
  if (step.is_direct_jump() && write_label(out, use.target)) return Told::more;
  if (write_loaded_constant(out, step, use)) return Told::more;
  const Pointer* pointer = step.is_indexed ? nullptr : pointer_behind(program_.image(), use);
  if (pointer == nullptr) return write_target(out, use.target);
  out += '&';
  if (!pointer->is_import()) {
    write_target(out, pointer->target);
    return Told::more;
  }
  const analysis::Import& import = program_.image().outline.linkage.imports[pointer->import];
  const std::string_view name = program_.import_name(import);
  out += inert(import.demangled.empty() || purpose_ == Purpose::hashing ? name
                                                                        : std::string_view(import.demangled));
  return Told::more;
}

bool OperandNamer::write_loaded_constant(std::string& out, const Step& step, const Use& use) const {
  const Image& image = program_.image();
  if (use.kind != ReferenceKind::read || step.is_indexed) return false;
  const Section* section = image.section_at(use.target);
  if (section == nullptr || section->permissions.write) return false;
  const std::size_t width = std::size_t{step.width} * (step.second_data != no_register ? 2 : 1);
  std::string bytes(image.bytes_from(use.target).substr(0, width));
  if (bytes.empty() || image.pointer_at(use.target) != nullptr) return false;
  std::reverse(bytes.begin(), bytes.end());
  out.append("const 0x").append(to_hex(bytes));
  return true;
}

OperandNamer::Told OperandNamer::write_target(std::string& out, Address target) {
  const auto& [address, section, function, string, original, import] = referents_.at(target);
  if (address == function_.start) {
    out += "self";
    return Told::more;
  }
  if (write_label(out, address)) return Told::more;
  if (function_.has_table_at(address) || function_.contains(address)) {
    out += function_.has_table_at(address) ? "table" : "self+";
    return Told::more;
  }
  if (string != nullptr && !section->permissions.write) {
    write_string(out, string->text);
    return Told::more;
  }

  const Address start =
      function != nullptr ? function->start : (original != nullptr ? original->address : address);
  const std::size_t size_before = out.size();
  if (purpose_ != Purpose::hashing) {
    out += inert(program_.names().at(start));
  } else if (original != nullptr && original->is_linkage) {
    out += original->linked;
  }
  const bool is_named = out.size() > size_before;
  if (function != nullptr) {
    if (!is_named) write_unnamed(out, "fn", functions_, start);
    // Where in another function a jump lands changes whenever that function does.
    if (address != start) out += '+';
  } else if (!is_named) {
    write_unnamed(out, "data", data_, address);
  } else if (address != start) {
    out += fmt::format("+{:#x}", address - start);
  }
  return function == nullptr && !is_named ? Told::unnamed_data : Told::more;
}

bool OperandNamer::write_label(std::string& out, Address target) const {
  const auto number = function_.contains(target) ? label_number(labels_, target) : std::nullopt;
  if (number) write_number(out += ".L", *number);
  return number.has_value();
}

void OperandNamer::write_string(std::string& out, std::string_view text) const {
  if (purpose_ == Purpose::hashing) {
    // Its length marks its end as surely as escapes would, at a fraction of their cost.
    write_number(out += '"', text.size());
    (out += ':') += text;
    return;
  }
  constexpr std::size_t longest_shown = 96;
  const std::string_view shown = utf8_prefix(text, longest_shown);
  out += fmt::format("\"{}\"{}", inert(shown), shown.size() < text.size() ? "..." : "");
}

void OperandNamer::write_unnamed(std::string& out, std::string_view kind, Numbers& seen,
                                 Address target) const {
  out += kind;
  if (purpose_ != Purpose::diffing)
    write_number(out += '#', seen.try_emplace(target, seen.size() + 1).first->second);
}

}  // namespace rea::native
