#include "workers/native/diff/moved_data.h"

#include <algorithm>

#include "workers/native/sorted.h"

namespace rea::native {
namespace {

// A function's own comparison covers its jump tables.
std::string without_addresses(const Program& program, const Section& section) {
  std::string bytes(section.bytes);
  const auto blank = [&](Address start, Address end) {
    if (start >= section.address && start <= end && end <= section.address + bytes.size())
      std::fill_n(bytes.begin() + static_cast<std::ptrdiff_t>(start - section.address), end - start, '\0');
  };
  for (const Pointer& pointer :
       all_within(program.image().pointers, section.address, section.end(), &Pointer::at))
    blank(pointer.at, pointer.at + program.image().word_size);
  for (const Function& function : program.code().functions) {
    if (function.is_stub() || section.permissions.write) continue;
    const std::shared_ptr<const Skeleton> skeleton = program.skeleton(function);
    for (const JumpTable& table : skeleton->tables) blank(table.start, table.end);
  }
  return bytes;
}

bool leads_alike(const Program& before, const Pointer& old_pointer, const Program& after,
                 const Pointer& new_pointer, const Counterparts& counterparts) {
  if (old_pointer.is_import() || new_pointer.is_import()) {
    return old_pointer.is_import() && new_pointer.is_import() &&
           before.image().outline.linkage.imports[old_pointer.import].name ==
               after.image().outline.linkage.imports[new_pointer.import].name;
  }
  if (const auto function = counterparts.functions.find(old_pointer.target);
      function != counterparts.functions.end())
    return function->second == new_pointer.target;
  const Section* old_home = before.image().section_at(old_pointer.target);
  const Section* new_home = after.image().section_at(new_pointer.target);
  return old_home != nullptr && new_home != nullptr && !new_home->holds_code() &&
         old_home->name == new_home->name &&
         old_pointer.target - old_home->address == new_pointer.target - new_home->address;
}

}  // namespace

void drop_sections_that_only_follow_code(std::vector<std::string>& sections, const Program& before,
                                         const Program& after, const Counterparts& counterparts) {
  constexpr std::size_t most_sections = 64;  // each costs a pass over the functions
  if (sections.size() > most_sections) return;
  const auto only_one_named = [](const Program& program, const std::string& name) {
    const std::vector<Section>& all = program.image().sections;
    return std::ranges::count(all, name, &Section::name) == 1 ? &*std::ranges::find(all, name, &Section::name)
                                                              : nullptr;
  };
  std::erase_if(sections, [&](const std::string& name) {
    const Section* old_section = only_one_named(before, name);
    const Section* new_section = only_one_named(after, name);
    if (old_section == nullptr || new_section == nullptr || new_section->role != Section::Role::data ||
        !new_section->is_loaded || old_section->size != new_section->size)
      return false;
    const auto is_alike = [&](const Pointer& old_pointer, const Pointer& new_pointer) {
      return old_pointer.at - old_section->address == new_pointer.at - new_section->address &&
             leads_alike(before, old_pointer, after, new_pointer, counterparts);
    };
    return std::ranges::equal(
               all_within(before.image().pointers, old_section->address, old_section->end(), &Pointer::at),
               all_within(after.image().pointers, new_section->address, new_section->end(), &Pointer::at),
               is_alike) &&
           without_addresses(before, *old_section) == without_addresses(after, *new_section);
  });
}

}  // namespace rea::native
