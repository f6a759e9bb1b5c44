#include "workers/native/languages/known_data.h"

#include <fmt/core.h>

#include <algorithm>

#include "workers/native/languages/languages.h"
#include "workers/native/sorted.h"

namespace rea::native {
namespace {

bool is_among_go_constants(const Image& image, Address address) {
  const Section* section = image.go.start != 0 ? image.section_at(address) : nullptr;
  return section != nullptr && !section->holds_variables();
}

// Two types, a hash, and a word for each method of the interface.
std::uint64_t interface_table_size(const Program& program, Address address) {
  constexpr std::uint64_t most_methods = 4096;
  const Image& image = program.image();
  const std::uint64_t word = image.word_size;
  const GoType* interface = go_type_at(program, image.follow(address));
  if (interface == nullptr || !interface->is_interface ||
      go_type_at(program, image.follow(address + word)) == nullptr)
    return 0;
  const std::uint64_t methods = image.read(interface->address + 6 * word + 16, image.word_size).value_or(0);
  return methods <= most_methods ? 2 * word + 8 + methods * word : 0;
}

}  // namespace

const GoType* go_type_at(const Program& program, Address address) {
  return first_at(program.languages().go_types, address, &GoType::address);
}

std::uint64_t go_constant_size(const Program& program, Address address) {
  const Image& image = program.image();
  const std::uint64_t word = image.word_size;
  if (!is_among_go_constants(image, address)) return 0;
  if (image.go_function_at(image.follow(address)) != nullptr) return word;
  if (counted_string_at(program, address) == nullptr) return interface_table_size(program, address);
  // Code that copies a longer constant reads its next field.
  const Address next = address + 2 * word;
  const auto edges = program.edges_to(next);
  const auto is_read = [](const Edge& edge) { return edge.kind == ReferenceKind::read; };
  return !edges.empty() && std::ranges::none_of(edges, is_read) ? 2 * word : 0;
}

Address certain_end(const Program& program, Address start, Address end) {
  const Image& image = program.image();
  const bool is_number = is_among_go_constants(image, start) && end - start <= 32 &&
                         image.pointer_at(start) == nullptr && program.string_at(start) == nullptr;
  return is_number ? std::min(end, start + 8) : end;
}

bool ends_go_constant(const Program& program, Address address) {
  // Go has no constant arrays, so no code takes the address of a part of a constant.
  const auto is_taken = [](const Edge& edge) { return edge.kind == ReferenceKind::address; };
  return is_among_go_constants(program.image(), address) &&
         (std::ranges::any_of(program.edges_to(address), is_taken) ||
          go_type_at(program, address) != nullptr || interface_table_size(program, address) > 0);
}

const Literal* counted_string_at(const Program& program, Address place) {
  const Image& image = program.image();
  const Literal* string =
      program.languages().packs_strings ? program.string_at(image.follow(place)) : nullptr;
  const bool is_counted = string != nullptr &&
                          image.read(place + image.word_size, image.word_size) == string->size &&
                          !image.section_at(string->address)->holds_variables();
  return is_counted ? string : nullptr;
}

std::optional<std::string> linker_made(const Program& program, Address address) {
  const Image& image = program.image();
  if (address >= image.go.module && address < image.go.module_end)
    return fmt::format("module{}", address - image.go.module);
  const Section* section = image.is_object ? image.section_at(address) : nullptr;
  if (section == nullptr || section->role != Section::Role::externs) return std::nullopt;
  const Name* name = program.names().original_holding(address);
  if (name == nullptr) name = program.names().original(program.names().next_after(address));
  return name != nullptr ? fmt::format("{}+{}", name->linked, address - name->address) : "";
}

}  // namespace rea::native
