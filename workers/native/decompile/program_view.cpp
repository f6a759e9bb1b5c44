#include "workers/native/decompile/program_view.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ipc/shared/text.h"
#include "workers/native/decompile/routine.h"
#include "workers/native/demangle.h"
#include "workers/native/sorted.h"

namespace rea::native {
namespace {

constexpr std::size_t longest_name = 200;
constexpr std::size_t longest_literal = 4096;
constexpr std::size_t most_padding = 32;

bool is_keyword(std::string_view name) {
  static const std::set<std::string_view> keywords = {
      "asm",    "auto",     "bool",   "break",    "case",   "char",     "const",      "continue", "default",
      "do",     "double",   "else",   "enum",     "extern", "false",    "float",      "for",      "goto",
      "if",     "inline",   "int",    "linux",    "long",   "register", "restrict",   "return",   "short",
      "signed", "sizeof",   "static", "struct",   "switch", "true",     "typedef",    "typeof",   "union",
      "unix",   "unsigned", "void",   "volatile", "while",  "NULL",     "stack_frame"};
  return keywords.contains(name);
}

std::string identifier(std::string_view name) {
  std::string text(name);
  std::ranges::replace_if(
      text,
      [](unsigned char letter) { return letter >= 0x80 || (std::isalnum(letter) == 0 && letter != '_'); },
      '_');
  return text.empty() || std::isdigit(text[0]) != 0 || is_keyword(text) ? "_" + text : text;
}

// A demangled name without its parameters, which the call shows anyway.
std::string readable(std::string_view name) {
  if (const std::size_t end = name.rfind(')');
      end != std::string_view::npos && name.find('.', end) == std::string_view::npos) {
    std::size_t start = end;
    for (int depth = 1; depth > 0 && start-- > 0;)
      depth += name[start] == ')' ? 1 : name[start] == '(' ? -1 : 0;
    if (start != std::string_view::npos && start > 0) name = name.substr(0, start);
  }
  std::string text(name.substr(0, longest_name));
  std::ranges::replace_if(
      text,
      [](unsigned char letter) { return letter < ' ' || letter >= 0x7f || letter == '"' || letter == ';'; },
      '_');
  return text;
}

bool reads_as_text(std::string_view bytes) {
  const auto is_odd = [](unsigned char byte) {
    return (byte < ' ' && byte != '\n' && byte != '\t' && byte != '\r' && byte != 0x1b) || byte == 0x7f;
  };
  // Linux starts a message with its level.
  const std::string_view message = bytes.substr(bytes.size() > 3 && bytes[0] == '\1' ? 1 : 0);
  return bytes.size() <= longest_literal && std::ranges::none_of(message, is_odd) &&
         to_valid_utf8(bytes) == bytes;
}

}  // namespace

std::string comment_text(std::string_view text) {
  std::string line = to_valid_utf8(text);
  // A backslash, or its trigraph, at the end would make the next line a comment too.
  std::ranges::replace_if(line, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, ' ');
  line.erase(line.find_last_not_of(' ') + 1);
  return line.ends_with('\\') || line.ends_with("?\?/") ? line + " ." : line;
}

std::string ProgramView::spelling(std::string_view name) {
  const std::string demangled = needs_identifiers_ ? "" : demangle(name);
  return needs_identifiers_ ? identifier(name) : readable(demangled.empty() ? name : demangled);
}

std::string ProgramView::name_at(Address address, bool is_function) {
  const std::string_view shown = program_.names().at(address);
  const Name* original = program_.names().original(address);
  std::string name = fmt::format("{}_{:x}", is_function ? "sub" : "data", address);
  if (original != nullptr && original->text == shown && (needs_identifiers_ || shown == original->linked)) {
    name = spelling(linked_name(program_, address));
  } else if (!shown.empty()) {
    name = needs_identifiers_ ? identifier(readable(shown)) : readable(shown);
  } else if (const Name* whole = is_function ? nullptr : program_.names().original_holding(address)) {
    name = fmt::format("{}_at_{:x}", identifier(readable(whole->text)), address - whole->address);
  }
  // Static things in different source files may share a name.
  return owners_.try_emplace(name, address).first->second == address ? name
                                                                     : fmt::format("{}_{:x}", name, address);
}

decompiler::c::Referent ProgramView::at(Address address) {
  const Image& image = program_.image();
  const Function* function = image.is_code(address) ? program_.function_holding(address) : nullptr;
  decompiler::c::Referent referent{.name = name_at(address, function != nullptr),
                                   .is_function = function != nullptr};
  const Section* section = image.section_at(address);
  if (function != nullptr || section == nullptr || section->permissions.write) return referent;
  const std::string_view rest = image.bytes_from(address);
  const std::string_view text = c_string(rest.substr(0, longest_literal + 1));
  const Literal* known = program_.string_at(address);
  // Go and Rust end no string with a zero, and their code says how long it is.
  if (known != nullptr && known->size == known->text.size() && known->size < text.size() &&
      known->size <= longest_literal) {
    referent.text = known->text;
    referent.is_only_text = true;
  } else if (text.size() < rest.size() && reads_as_text(text)) {
    const Address end = address + text.size();
    const std::string_view gap =
        rest.substr(text.size(), std::min(next_after(program_.objects(), end), section->end()) - end);
    const Name* name = program_.names().original(address);
    referent.text = text;
    referent.is_only_text =
        name != nullptr && name->size != 0
            ? name->size <= text.size() + 1
            : (gap.size() <= most_padding && gap.find_first_not_of('\0') == std::string_view::npos) ||
                  text.size() >= most_padding;
  }
  return referent;
}

}  // namespace rea::native
