#pragma once

// A function's assembly and pseudocode as lines, and the part of them that a caller sees.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "workers/session/code/shapes.h"

namespace rea::analysis {

// The argument `procedure`, if it names a place inside the procedure other than its entry.
std::optional<Address> focus_asked(const CodeBrowser& browser, const Procedure& procedure);

// The index of the instruction that holds the address, and of the line whose addresses come nearest to it.
std::optional<std::uint64_t> line_near(const std::vector<Item>& assembly, std::optional<Address> address);
std::optional<std::uint64_t> line_near(const Pseudocode& code, std::optional<Address> address);

// Where a page of `limit` starts that shows `focus` with what is around it.
std::uint64_t offset_around(std::uint64_t focus, std::uint64_t limit, std::uint64_t total);

std::string text_of(const Pseudocode& code, rea::Page page);

// The members `intrinsics` and `failure`.
void write_fidelity(JsonWriter& out, const CodeBrowser& browser, const Pseudocode& code);
// The same as limitations.
void state_fidelity(CodeBrowser& browser, const Pseudocode& code);

// Gives the procedure the signature and locals that decompiling it found.
void add_declarations(Procedure& procedure, const Pseudocode* code);

}  // namespace rea::analysis
