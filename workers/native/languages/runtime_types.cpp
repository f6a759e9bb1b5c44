// In both ABIs the word before a virtual table's first slot points to a description of the class. Tables are
// found by that shape, since a static program has no symbol that would lead to them.

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "ipc/shared/text.h"
#include "workers/native/demangle.h"
#include "workers/native/languages/classes.h"
#include "workers/native/sorted.h"

namespace rea::native {
namespace {

constexpr std::size_t most_ancestors = 64;
constexpr std::size_t longest_class_name = 512;
constexpr std::uint64_t largest_object = 1 << 24;

class RuntimeTypeReader {
 public:
  RuntimeTypeReader(const Image& image, std::span<const Address> objects)
      : image_(image), objects_(objects), word_(image.word_size) {}

  RuntimeTypes read() && {
    const std::vector<Pointer>& pointers = image_.pointers;
    for (std::size_t index = 0; index + 1 < pointers.size(); ++index) {
      const Pointer& pointer = pointers[index];
      // The destructors of an abstract class may be two zeros.
      const std::uint64_t gap = pointers[index + 1].at - pointer.at;
      if (pointer.is_import() || (gap != word_ && gap != 3 * word_) || !is_method(pointers[index + 1]) ||
          image_.is_code(pointer.target))
        continue;
      if (image_.format != Format::pe || !add_microsoft_table(pointer)) add_itanium_table(pointer);
    }
    // Reading a class's bases adds them to the end.
    std::vector<std::vector<std::uint32_t>> bases;
    for (std::size_t index = 0; index < found_.classes.size(); ++index)
      bases.push_back(bases_of(sources_[index]));
    // By class, the last one among whose ancestors it was listed.
    std::vector<std::size_t> last_heir(bases.size(), bases.size());
    for (std::uint32_t index = 0; index < bases.size(); ++index) {
      last_heir[index] = index;
      std::vector<std::uint32_t>& ancestors = found_.classes[index].ancestors = {index};
      for (std::size_t next = 0; next < ancestors.size() && ancestors.size() < most_ancestors; ++next) {
        for (const std::uint32_t base : bases[ancestors[next]]) {
          if (std::exchange(last_heir[base], index) != index) ancestors.push_back(base);
        }
      }
    }
    return std::move(found_);
  }

 private:
  // Where a class's bases are listed.
  struct Source {
    Address address;
    bool is_microsoft;
  };

  [[nodiscard]] std::uint64_t number(Address place, unsigned width = 4) const {
    return image_.read(place, width).value_or(0);
  }

  [[nodiscard]] bool is_method(const Pointer& pointer) const {
    if (!pointer.is_import()) return image_.is_code(image_.code_address(pointer.target));
    // What follows a table is often type information, which starts with an imported table.
    const std::string_view name =
        std::string_view(image_.outline.linkage.imports[pointer.import].name).substr(0, 5);
    return name.find("_ZTV") == std::string_view::npos && name.find("_ZTI") == std::string_view::npos;
  }

  void add_table(Address address, std::uint32_t owner, std::uint64_t offset) {
    VirtualTable table{address, owner, offset};
    const Address limit = next_after(objects_, address);
    Address place = address;
    for (const Pointer& pointer : all_within(image_.pointers, address, limit, &Pointer::at)) {
      const bool follows_zeros = pointer.at == place + 2 * word_ && number(place, word_) == 0;
      if ((pointer.at != place && !follows_zeros) || !is_method(pointer)) break;
      if (follows_zeros) table.methods.resize(table.methods.size() + 2);
      const Address method = image_.code_address(pointer.target);
      const bool is_own = !pointer.is_import() && image_.section_at(method)->role == Section::Role::code;
      table.methods.push_back(is_own ? method : 0);
      place = pointer.at + word_;
    }
    if (!table.methods.empty()) found_.tables.push_back(std::move(table));
  }

  // `name` is asked only once for each `type`.
  template <class GetName>
  std::optional<std::uint32_t> class_at(Address type, Source source, GetName name) {
    const auto [entry, is_new] = known_.try_emplace(type);
    if (!is_new) return entry->second;
    const std::string text = name();
    if (text.empty()) return std::nullopt;
    found_.classes.push_back({std::string(utf8_prefix(text, longest_class_name))});
    sources_.push_back(source);
    return entry->second = static_cast<std::uint32_t>(found_.classes.size() - 1);
  }

  static std::string between(const std::string& text, std::string_view before, std::string_view after) {
    const bool fits =
        text.starts_with(before) && text.ends_with(after) && text.size() > before.size() + after.size();
    return fits ? text.substr(before.size(), text.size() - before.size() - after.size()) : "";
  }

  std::optional<std::uint32_t> itanium_class(Address type) {
    constexpr Address apple_flag = Address{1} << 63;  // the name is not unique
    if (image_.pointer_at(type) == nullptr) return std::nullopt;
    std::string_view name =
        c_string(image_.bytes_from(image_.follow(type + word_) & ~apple_flag).substr(0, 2048));
    if (name.starts_with('*')) name.remove_prefix(1);  // GCC's flag for a class that is local to its file
    if (name.size() < 2 || std::string_view("123456789NSZ").find(name.front()) == std::string_view::npos)
      return std::nullopt;
    return class_at(type, {type + 2 * word_, false},
                    [&] { return between(demangle("_ZTS" + std::string(name)), "typeinfo name for ", ""); });
  }

  void add_itanium_table(const Pointer& to_type) {
    const Address place = to_type.at - word_;
    const std::uint64_t offset = -static_cast<std::uint64_t>(sign_extend(number(place, word_), 8 * word_));
    if (offset >= largest_object || image_.pointer_at(place) != nullptr) return;
    if (const auto owner = itanium_class(to_type.target)) add_table(to_type.at + word_, *owner, offset);
  }

  // Among Microsoft's records, a 64-bit program has offsets from its base.
  [[nodiscard]] Address link_at(Address place) const {
    return number(place) + (word_ == 8 ? image_.base : 0);
  }

  std::optional<std::uint32_t> microsoft_class(Address type, Address hierarchy) {
    const std::string_view name = c_string(image_.bytes_from(type + 2 * word_).substr(0, 2048));
    if (!name.starts_with(".?AV") && !name.starts_with(".?AU")) return std::nullopt;
    return class_at(type, {hierarchy, true}, [&] {
      return between(demangle("??_7" + std::string(name.substr(4)) + "6B@"), "const ", "::`vftable'");
    });
  }

  bool add_microsoft_table(const Pointer& to_locator) {
    const Address locator = to_locator.target;
    if (image_.read(locator, 4) != (word_ == 8 ? 1 : 0) || number(locator + 4) >= largest_object)
      return false;
    const auto owner = microsoft_class(link_at(locator + 12), link_at(locator + 16));
    if (owner) add_table(to_locator.at + word_, *owner, number(locator + 4));
    return owner.has_value();
  }

  std::vector<std::uint32_t> bases_of(Source source) {
    const Address at = source.address;
    std::vector<std::uint32_t> bases;
    const auto add = [&](std::optional<std::uint32_t> base) {
      if (base) bases.push_back(*base);
    };
    if (source.is_microsoft) {
      for (std::uint64_t index = 1; index < std::min<std::uint64_t>(number(at + 8), most_ancestors);
           ++index) {
        const Address base = link_at(link_at(at + 12) + 4 * index);
        add(microsoft_class(link_at(base), link_at(base + 24)));
      }
    } else if (image_.pointer_at(at) != nullptr) {
      add(itanium_class(image_.follow(at)));
    } else if (number(at) < 4 && number(at + 4) <= most_ancestors) {  // flags and a count
      for (std::uint64_t index = 0; index < number(at + 4); ++index)
        add(itanium_class(image_.follow(at + 8 + index * 2 * word_)));
    }
    return bases;
  }

  const Image& image_;
  std::span<const Address> objects_;
  std::uint64_t word_;
  RuntimeTypes found_;
  std::vector<Source> sources_;  // by class
  std::unordered_map<Address, std::optional<std::uint32_t>> known_;
};

}  // namespace

RuntimeTypes read_runtime_types(const Image& image, std::span<const Address> objects) {
  return RuntimeTypeReader(image, objects).read();
}

}  // namespace rea::native
