#include "workers/native/assembly.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/digest.h"
#include "ipc/text.h"

namespace rea::native {
namespace {

// " ; " begins a line's note, so no name or string may bring one along.
std::string inert(std::string_view text) {
  std::string safe = printable(text);
  for (std::size_t at = 0; (at = safe.find(" ;", at)) != std::string::npos;) safe.replace(at + 1, 1, "\\x3b");
  if (safe.starts_with(';')) safe.replace(0, 1, "\\x3b");
  return safe;
}

// `adrp x0, page; add x0, x0, offset`. A linker may turn it into `nop; adr` or leave it, by where
// the target happens to lie, so both are written in the short form.
bool is_address_pair(const Step& first, const Step& second) {
  return first.effect == Effect::anchor && first.end() == second.address && second.effect == Effect::sum &&
         second.use.is_in_operand && second.base == first.data && second.data == first.data;
}

std::string label_name(std::size_t number) {
  return ".L" + std::to_string(number);
}

}  // namespace

AssemblyWriter::AssemblyWriter(const Program& program, const Function& function, Purpose purpose,
                               std::size_t member)
    : program_(program),
      purpose_(purpose),
      body_(program.body_of(function, member)),
      labels_(body_.labels()) {
  if (!body_.steps.empty()) decoder_ = &program.crew().scanner(member).decoder(function.is_thumb);
}

std::optional<std::string> AssemblyWriter::label(Address target) const {
  if (!body_.contains(target)) return std::nullopt;
  const auto found = std::lower_bound(labels_.begin(), labels_.end(), target);
  if (found == labels_.end() || *found != target) return std::nullopt;
  return label_name(found - labels_.begin() + 1);
}

std::string AssemblyWriter::quoted(std::string_view text) const {
  // Its length marks its end as surely as escapes would, at a fraction of their cost.
  if (purpose_ == Purpose::hashing) return ('"' + std::to_string(text.size()) + ':').append(text);
  constexpr std::size_t longest_shown = 96;
  const std::string_view shown = utf8_prefix(text, longest_shown);
  return fmt::format("\"{}\"{}", inert(shown), shown.size() < text.size() ? "..." : "");
}

std::optional<std::string> AssemblyWriter::loaded_constant(const Step& step, const Use& use) const {
  const Image& image = program_.image();
  if (use.kind != ReferenceKind::read || step.is_indexed) return std::nullopt;
  const Section* section = image.section_at(use.target);
  if (section == nullptr || section->permissions.write) return std::nullopt;
  const std::size_t width = std::size_t{step.width} * (step.second_data != no_register ? 2 : 1);
  std::string bytes(image.bytes_from(use.target).substr(0, width));
  if (bytes.empty() || image.pointer_at(use.target) != nullptr) return std::nullopt;
  std::reverse(bytes.begin(), bytes.end());
  return "const 0x" + to_hex(bytes);
}

std::string AssemblyWriter::unnamed(std::map<Address, std::size_t>& seen, std::string_view kind,
                                    Address target) const {
  if (purpose_ == Purpose::diffing) return std::string(kind);
  return std::string(kind) + '#' + std::to_string(seen.try_emplace(target, seen.size() + 1).first->second);
}

std::string AssemblyWriter::describe(Address target) {
  const Image& image = program_.image();
  const bool is_code = image.is_code(target);
  if (is_code) target = program_.own_function_behind(image.code_address(target));
  if (target == body_.start) return "self";
  if (auto local = label(target)) return std::move(*local);
  if (std::any_of(body_.tables.begin(), body_.tables.end(),
                  [&](const auto& table) { return table.start == target; })) {
    return "table";
  }
  if (body_.contains(target)) return "self+";

  const Literal* string = program_.string_at(target);
  if (string != nullptr && !image.section_at(target)->permissions.write) return quoted(string->text);

  const Function* function = is_code ? program_.function_holding(target) : nullptr;
  const Name* original = program_.names().original_holding(function != nullptr ? function->start : target);
  const Address start =
      function != nullptr ? function->start : (original != nullptr ? original->address : target);
  std::string name;
  if (purpose_ != Purpose::hashing) {
    name = inert(program_.names().at(start));
  } else if (original != nullptr && original->is_linkage) {
    name = original->linked;
  }
  // Where in another function a jump lands changes whenever that function does.
  if (function != nullptr)
    return (name.empty() ? unnamed(functions_, "fn", start) : name) + (target != start ? "+" : "");
  if (name.empty()) return unnamed(data_, "data", target);
  return target != start ? fmt::format("{}+{:#x}", name, target - start) : name;
}

std::string AssemblyWriter::operand(const Step& step, const Use& use) {
  if (step.is_direct() && step.flow != Flow::call) {
    if (auto local = label(use.target)) return std::move(*local);
  }
  if (auto constant = loaded_constant(step, use)) return std::move(*constant);
  const Pointer* pointer = step.is_indexed ? nullptr : pointer_behind(program_.image(), use);
  if (pointer == nullptr) return describe(use.target);
  if (!pointer->is_import()) return "&" + describe(pointer->target);
  const analysis::Import& import = program_.image().outline.linkage.imports[pointer->import];
  const std::string name = import.name.starts_with('#') ? import.library + import.name : import.name;
  return "&" + inert(import.demangled.empty() || purpose_ == Purpose::hashing ? name : import.demangled);
}

std::string AssemblyWriter::text(const Step& step) {
  if (step.is_padding && step.flow == Flow::next) return "nop";
  OperandNames names;
  std::string suffix;
  if (step.holds_partial_address) {
    names.value = program_.image().machine == Machine::arm64 ? "page" : "base";
  } else if (step.use && step.use.is_in_operand) {
    names.value = operand(step, step.use);
  } else if (step.use) {
    // Reached through a register: the operands stay as they are, and what they lead to follows.
    const std::string target = operand(step, step.use);
    if (!target.starts_with("data")) suffix = " {" + target + "}";
  }
  if (step.immediate_use.is_in_operand) {
    names.immediate = operand(step, step.immediate_use);
  } else if (step.immediate_use) {
    suffix = " {" + operand(step, step.immediate_use) + "}";
  }
  if (step.flow == Flow::indirect_jump) {
    for (const JumpTable& table : body_.tables) {
      if (table.jump != step.address) continue;
      suffix = " {";
      for (const Address target : table.targets) suffix += (suffix.size() > 2 ? ", " : "") + describe(target);
      suffix += '}';
    }
  }
  return decoder_->print(step, names) + suffix;
}

std::string AssemblyWriter::note(const Step& step) const {
  std::string addresses;
  for (const Use& use : {step.use, step.immediate_use}) {
    if (use) addresses += (addresses.empty() ? "" : ", ") + analysis::address_text(use.target);
  }
  return addresses;
}

template <class OnLabel, class OnStep, class OnPair>
void AssemblyWriter::visit(OnLabel on_label, OnStep on_step, OnPair on_pair) {
  const bool has_pairs = program_.image().machine == Machine::arm64;
  std::size_t labels_passed = 0;
  const auto is_labelled = [&](const Step& step) {
    return labels_passed < labels_.size() && labels_[labels_passed] == step.address;
  };
  for (auto step = body_.steps.begin(); step != body_.steps.end(); ++step) {
    if (is_labelled(*step)) on_label(++labels_passed);
    const auto next = step + 1;
    if (has_pairs && next != body_.steps.end() && !is_labelled(*next) && is_address_pair(*step, *next)) {
      ++step;
      on_pair(fmt::format("adr x{}, {}", step->data, operand(*step, step->use)));
    } else if (!step->is_padding) {
      on_step(*step);
    }
  }
}

std::vector<std::string> AssemblyWriter::lines() {
  std::vector<std::string> all;
  visit([&](std::size_t number) { all.push_back(label_name(number) + ":"); },
        [&](const Step& step) { all.push_back(text(step)); },
        [&](std::string line) { all.push_back(std::move(line)); });
  return all;
}

AssemblyWriter::Fingerprint AssemblyWriter::fingerprint() {
  const std::string_view code = program_.image().bytes_from(body_.start);
  Fingerprint result;
  result.bytes.reserve(4 * (body_.end - body_.start));
  // Each part begins with its length, so that no string or name can pass for further instructions.
  // That of an instruction is at most 32, which tells it from the letters.
  const auto add_text = [&](const std::string& text) {
    const auto size = static_cast<std::uint32_t>(text.size());
    (result.bytes += 'T').append(reinterpret_cast<const char*>(&size), sizeof size).append(text);
    ++result.instruction_count;
  };
  const auto add_bytes = [&](const Step& step) {
    (result.bytes += static_cast<char>(step.size)).append(code.substr(step.address - body_.start, step.size));
    ++result.instruction_count;
  };
  visit([&](std::size_t) { result.bytes += 'L'; },
        [&](const Step& step) {
          const bool holds_no_address = !step.use && !step.immediate_use && !step.holds_partial_address &&
                                        step.flow != Flow::indirect_jump;
          holds_no_address ? add_bytes(step) : add_text(text(step));
        },
        add_text);
  return result;
}

}  // namespace rea::native
