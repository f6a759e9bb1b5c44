#include "workers/session/code/code_lines.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "ipc/shared/text.h"
#include "ipc/shared/words.h"

namespace rea::analysis {
namespace {

std::string failure_of(const Pseudocode& code) {
  constexpr std::size_t longest = 500;
  return printable(utf8_prefix(code.failure.value_or(""), longest));
}

}  // namespace

std::optional<Address> focus_asked(const CodeBrowser& browser, const Procedure& procedure) {
  const Address address = browser.resolve(browser.arguments.text("procedure"));
  const bool is_inside = std::ranges::any_of(
      procedure.blocks, [&](const Block& block) { return block.start <= address && address < block.end; });
  return is_inside && address != procedure.id.address ? std::optional(address) : std::nullopt;
}

std::optional<std::uint64_t> line_near(const std::vector<Item>& assembly, std::optional<Address> address) {
  std::optional<std::uint64_t> found;
  for (std::size_t index = 0; address && index < assembly.size(); ++index) {
    const Address start = assembly[index].address;
    if (start <= *address && (!found || start > assembly[*found].address)) found = index;
  }
  return found;
}

std::optional<std::uint64_t> line_near(const Pseudocode& code, std::optional<Address> address) {
  std::optional<std::uint64_t> found;
  Address least = std::numeric_limits<Address>::max();
  for (std::size_t index = 0; address && index < code.lines.size(); ++index) {
    for (const Address each : code.lines[index].addresses) {
      const Address distance = std::max(each, *address) - std::min(each, *address);
      if (distance >= least) continue;
      least = distance;
      found = index;
    }
  }
  return found;
}

std::uint64_t offset_around(std::uint64_t focus, std::uint64_t limit, std::uint64_t total) {
  if (total <= limit || focus < limit - limit / 4) return 0;
  return std::min(focus - limit / 2, total - limit);
}

std::string text_of(const Pseudocode& code, rea::Page page) {
  const std::uint64_t total = code.lines.size();
  std::string text;
  for (std::uint64_t index = page.begin(total); index < page.end(total); ++index)
    text.append(index == page.offset ? "" : "\n").append(code.lines[index].text);
  return text;
}

void write_fidelity(JsonWriter& out, const CodeBrowser& browser, const Pseudocode& code) {
  if (code.failure) out.field("failure", failure_of(code));
  if (browser.provider().capabilities.maps_lines) out.field("intrinsics", code.intrinsics);
}

void state_fidelity(CodeBrowser& browser, const Pseudocode& code) {
  if (code.failure) {
    std::string why = failure_of(code);
    if (!why.ends_with('.')) why += '.';
    browser.limitations.push_back(
        fmt::format("The function could not be decompiled, so its assembly is given instead. {}", why));
  } else if (code.intrinsics > 0) {
    browser.limitations.push_back(
        fmt::format("The meaning of {} is not known: each appears as a call by its name.",
                    counted(code.intrinsics, "instruction")));
  }
}

void add_declarations(Procedure& procedure, const Pseudocode* code) {
  if (code == nullptr) return;
  if (!procedure.signature) procedure.signature = code->signature;
  if (procedure.locals.empty()) procedure.locals = code->locals;
}

}  // namespace rea::analysis
