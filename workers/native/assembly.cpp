#include "workers/native/assembly.h"

#include <fmt/format.h>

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

void write_number(std::string& out, std::size_t number) {
  const fmt::format_int digits(number);
  out.append(digits.data(), digits.size());
}

}  // namespace

AssemblyWriter::AssemblyWriter(Referents& referents, const Function& function, Purpose purpose,
                               std::size_t member)
    : referents_(referents),
      program_(referents.program()),
      purpose_(purpose),
      body_(program_.body_of(function, member)),
      code_(program_.image().bytes_from(body_.start)),
      labels_(body_.labels()) {
  if (!body_.steps.empty()) decoder_ = &program_.crew().scanner(member).decoder(function.is_thumb);
}

bool AssemblyWriter::write_label(std::string& out, Address target) const {
  if (!body_.contains(target)) return false;
  const auto found = std::lower_bound(labels_.begin(), labels_.end(), target);
  if (found == labels_.end() || *found != target) return false;
  write_number(out += ".L", found - labels_.begin() + 1);
  return true;
}

void AssemblyWriter::write_string(std::string& out, std::string_view text) const {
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

bool AssemblyWriter::write_loaded_constant(std::string& out, const Step& step, const Use& use) const {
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

void AssemblyWriter::write_unnamed(std::string& out, std::string_view kind, Numbers& seen,
                                   Address target) const {
  out += kind;
  if (purpose_ != Purpose::diffing)
    write_number(out += '#', seen.try_emplace(target, seen.size() + 1).first->second);
}

void AssemblyWriter::write_target(std::string& out, Address target) {
  const auto [address, section, function, string, original, import] = referents_.at(target);
  if (address == body_.start) return void(out += "self");
  if (write_label(out, address)) return;
  if (body_.has_table_at(address)) return void(out += "table");
  if (body_.contains(address)) return void(out += "self+");
  if (string != nullptr && !section->permissions.write) return write_string(out, string->text);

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
}

void AssemblyWriter::write_operand(std::string& out, const Step& step, const Use& use) {
  if (step.is_direct() && step.flow != Flow::call && write_label(out, use.target)) return;
  if (write_loaded_constant(out, step, use)) return;
  const Pointer* pointer = step.is_indexed ? nullptr : pointer_behind(program_.image(), use);
  if (pointer == nullptr) return write_target(out, use.target);
  out += '&';
  if (!pointer->is_import()) return write_target(out, pointer->target);
  const analysis::Import& import = program_.image().outline.linkage.imports[pointer->import];
  const std::string name = import.name.starts_with('#') ? import.library + import.name : import.name;
  out += inert(import.demangled.empty() || purpose_ == Purpose::hashing ? name : import.demangled);
}

void AssemblyWriter::write_step(std::string& out, const Step& step) {
  if (step.is_padding && step.flow == Flow::next) return void(out += "nop");
  value_.clear();
  immediate_.clear();
  // What is reached through a register. The operands stay as they are, and this follows them.
  std::string reached;
  if (step.holds_partial_address) {
    value_ = program_.image().machine == Machine::arm64 ? "page" : "base";
  } else if (step.use) {
    write_operand(step.use.is_in_operand ? value_ : reached, step, step.use);
    if (reached.starts_with("data")) reached.clear();
  }
  if (step.immediate_use) {
    if (!step.immediate_use.is_in_operand) reached.clear();
    write_operand(step.immediate_use.is_in_operand ? immediate_ : reached, step, step.immediate_use);
  }
  if (step.flow == Flow::indirect_jump) {
    for (const JumpTable& table : body_.tables) {
      if (table.jump != step.address) continue;
      reached.clear();
      for (const Address target : table.targets) write_target(reached += reached.empty() ? "" : ", ", target);
    }
  }
  decoder_->print(out, step, code_.substr(step.address - body_.start), {value_, immediate_});
  if (!reached.empty()) out.append(" {").append(reached) += '}';
}

std::string AssemblyWriter::text(const Step& step) {
  std::string line;
  write_step(line, step);
  return line;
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
      std::string line = fmt::format("adr x{}, ", step->data);
      write_operand(line, *step, step->use);
      on_pair(std::move(line));
    } else if (!step->is_padding) {
      on_step(*step);
    }
  }
}

std::vector<std::string> AssemblyWriter::lines() {
  std::vector<std::string> all;
  visit([&](std::size_t number) { all.push_back(fmt::format(".L{}:", number)); },
        [&](const Step& step) { all.push_back(text(step)); },
        [&](std::string line) { all.push_back(std::move(line)); });
  return all;
}

AssemblyWriter::Fingerprint AssemblyWriter::fingerprint() {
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
    (result.bytes += static_cast<char>(step.size))
        .append(code_.substr(step.address - body_.start, step.size));
    ++result.instruction_count;
  };
  std::string line;
  visit([&](std::size_t) { result.bytes += 'L'; },
        [&](const Step& step) {
          const bool holds_no_address = !step.use && !step.immediate_use && !step.holds_partial_address &&
                                        step.flow != Flow::indirect_jump;
          if (holds_no_address) return add_bytes(step);
          line.clear();
          write_step(line, step);
          add_text(line);
        },
        add_text);
  return result;
}

}  // namespace rea::native
