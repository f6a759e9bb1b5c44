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

// In Linux 7, a WARN() on x86-64 passes its record: the distances to itself, to its message and to its
// file's name, then its line and its flags. The first and the line change whenever code moves.
std::optional<std::string> describe_warning(const Image& image, const Section& section, Address address) {
  constexpr std::uint64_t record_size = 16;
  // Any other file could keep its own data under that name.
  const bool is_in_kernel = section.role == Section::Role::metadata && address >> 63 != 0;
  if (section.name != "__bug_table" || !is_in_kernel || section.size % record_size != 0 ||
      (address - section.address) % record_size != 0)
    return std::nullopt;
  const auto text_at = [&](Address field) {
    const std::int64_t distance = sign_extend(image.read(field, 4).value_or(0), 32);
    return distance != 0 ? c_string(image.bytes_from(field + distance).substr(0, 1024)) : "";
  };
  return fmt::format("warning {} {} {}", image.read(address + 14, 2).value_or(0), text_at(address + 8),
                     text_at(address + 4));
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
  const Section* section = image.section_at(address);
  if (section == nullptr) return std::nullopt;
  if (section->role != Section::Role::externs) return describe_warning(image, *section, address);
  const Name* name = program.names().original_holding(address);
  if (name == nullptr) name = program.names().original(program.names().next_after(address));
  return name != nullptr ? fmt::format("{}+{}", name->linked, address - name->address) : "";
}

}  // namespace rea::native
