// Layouts: Type, UncommonType and their kin in Go's internal/abi package.

#include "workers/native/languages/go_types.h"

#include <algorithm>
#include <bit>

#include "workers/native/sorted.h"
#include "workers/native/strings.h"

namespace rea::native {
namespace {

enum class GoKind : std::uint8_t {
  array = 17,
  channel,
  function,
  interface,
  map,
  pointer,
  slice,
  string,
  structure,
  last
};

class GoTypeReader {
 public:
  explicit GoTypeReader(const Image& image) : image_(image), word_(image.word_size) {
    constexpr std::uint64_t text_field = 22;
    const auto module_field = [&](std::uint64_t index) {
      return image.follow(image.go.module + index * word_);
    };
    // Go 1.20 added two fields before it, and changed the table's first byte.
    const std::uint64_t types_field = image.read(image.go.start, 1) == 0xf0 ? 35 : 37;
    text_ = module_field(text_field);
    base_ = module_field(types_field);
  }

  // Empty if no type is there.
  [[nodiscard]] std::string_view name_of(Address type) const {
    constexpr std::uint64_t extra_star = 2;
    const std::string_view bytes =
        base_ != 0 && type >= base_ && type % word_ == 0 ? image_.bytes_from(type) : "";
    if (bytes.size() < common_size() || image_.section_at(type) != image_.section_at(base_)) return {};
    const auto byte = [&](unsigned offset) { return static_cast<std::uint8_t>(bytes[2 * word_ + offset]); };
    const unsigned kind = byte(7) & 31;
    if (kind == 0 || kind > static_cast<unsigned>(GoKind::last) || !std::has_single_bit(byte(5)) ||
        byte(5) > 8 || !std::has_single_bit(byte(6)) || byte(6) > 8 ||
        number(type + word_, word_) > number(type, word_))
      return {};
    const std::string_view name = text_of(base_ + number(type + common_size() - 8, 4));
    if (end_of_text(name, 0) != name.size()) return {};
    return (byte(4) & extra_star) != 0 ? clamp(name, 1) : name;
  }

  [[nodiscard]] GoKind kind_of(Address type) const {
    return static_cast<GoKind>(number(type + 2 * word_ + 7, 1) & 31);
  }

  // Also gives the types that it holds. Nothing once the work has grown out of proportion to the file.
  std::optional<Digest> digest_of(Address type, std::vector<Address>& held) {
    out_.assign(image_.bytes_from(type).substr(0, 2 * word_ + 8));
    held_ = &held;
    add(name_of(type));
    add(function_name(image_.follow(image_.follow(type + 2 * word_ + 8))));  // that compares two values
    Address rest = type + common_size();
    const GoKind kind = kind_of(type);
    const Address uncommon = rest + words_after_common_part(kind, rest) * word_;
    const bool has_uncommon = (number(type + 2 * word_ + 4, 1) & 1) != 0;
    if (kind == GoKind::structure || kind == GoKind::interface) {
      add_members(kind, image_.follow(rest + word_), number(rest + 2 * word_, word_));
    } else if (kind == GoKind::function) {
      const std::uint64_t count = number(rest, 2) + (number(rest + 2, 2) & 0x7fff);
      out_ += image_.bytes_from(rest).substr(0, 4);
      for (std::uint64_t index = 0; index < count && afford(); ++index)
        add_type(image_.follow(uncommon + (has_uncommon ? 16 : 0) + index * word_));
    } else {
      for (; rest < uncommon; rest += word_) {
        const Address target = image_.follow(rest);
        target != 0 ? add_type(target) : add(image_.bytes_from(rest).substr(0, word_));
      }
    }
    if (has_uncommon) add_methods(uncommon);
    return afford() ? std::optional(sha256(out_)) : std::nullopt;
  }

 private:
  [[nodiscard]] std::uint64_t common_size() const { return 4 * word_ + 16; }
  [[nodiscard]] std::uint64_t number(Address place, unsigned width) const {
    return image_.read(place, width).value_or(0);
  }

  bool afford() { return work_left_ > 0 && --work_left_ > 0; }

  // Takes a text that follows its length from the front of `bytes`.
  static std::string_view take_text(std::string_view& bytes) {
    const std::uint64_t first = read_number(bytes, 0, 1).value_or(0);
    const std::uint64_t size =
        first < 0x80 ? first : (first & 0x7f) | read_number(bytes, 1, 1).value_or(0) << 7;
    const std::size_t start = first < 0x80 ? 1 : 2;
    const std::string_view text = clamp(bytes, start, size);
    bytes = clamp(bytes, start + size);
    return text;
  }

  // A name is a byte of flags, a text, and perhaps a tag.
  [[nodiscard]] std::string_view text_of(Address name) const {
    std::string_view bytes = clamp(image_.bytes_from(name), 1);
    return take_text(bytes).substr(0, 1024);
  }

  [[nodiscard]] std::string_view function_name(Address code) const {
    const GoFunction* function = image_.go_function_at(code);
    return function != nullptr ? function->name : "";
  }

  [[nodiscard]] std::uint64_t words_after_common_part(GoKind kind, Address rest) const {
    constexpr std::uint64_t shortest_map = 5;
    constexpr std::uint64_t longest_map = 16;
    constexpr std::uint64_t uncommon_size = 16;
    switch (kind) {
      case GoKind::array: return 3;
      case GoKind::channel: return 2;
      case GoKind::function:
      case GoKind::pointer:
      case GoKind::slice: return 1;
      case GoKind::interface:
      case GoKind::structure: return 4;
      case GoKind::map:
        // Its layout changes with the release. In a named one, the distance to its methods marks the end.
        for (std::uint64_t words = shortest_map;
             words <= longest_map && (number(rest - 2 * word_ - 12, 1) & 1) != 0; ++words) {
          const Address end = rest + words * word_;
          if (number(end + 8, 8) == uncommon_size && number(end, 4) > 0xff &&
              !text_of(base_ + number(end, 4)).empty())
            return words;
        }
        return shortest_map;
      default: return 0;
    }
  }

  // With its length, so that no text can pass for two.
  void add(std::string_view text) {
    work_left_ -= std::min<std::uint64_t>(work_left_, text.size() / 64);
    (out_ += std::to_string(text.size()) + ':') += text;
  }

  void add_type(Address type) {
    add(name_of(type));
    held_->push_back(type);
  }

  void add_name(Address name) {
    constexpr std::uint64_t has_tag = 2;
    std::string_view bytes = clamp(image_.bytes_from(name), 1);
    out_ += static_cast<char>(number(name, 1));
    add(take_text(bytes));
    if ((number(name, 1) & has_tag) != 0) add(take_text(bytes));
  }

  void add_members(GoKind kind, Address first, std::uint64_t count) {
    for (std::uint64_t index = 0; index < count && afford(); ++index) {
      if (kind == GoKind::interface) {
        add_name(base_ + number(first + 8 * index, 4));
        add(name_of(base_ + number(first + 8 * index + 4, 4)));
        continue;
      }
      const Address field = first + 3 * word_ * index;
      add_name(image_.follow(field));
      add_type(image_.follow(field + word_));
      add(image_.bytes_from(field + 2 * word_).substr(0, word_));
    }
  }

  // Whether the linker kept a method's code depends on the rest of the program, so that counts only if the
  // code is another method's.
  void add_methods(Address uncommon) {
    const Address first = uncommon + number(uncommon + 8, 4);
    for (std::uint64_t index = 0; index < number(uncommon + 4, 2) && afford(); ++index) {
      const Address method = first + 16 * index;
      const std::string_view name = text_of(base_ + number(method, 4));
      add(name);
      for (const Address field : {method + 8, method + 12}) {
        const std::string_view code = function_name(text_ + number(field, 4));
        if (!code.empty() && !code.ends_with(name)) add(code);
      }
    }
  }

  const Image& image_;
  std::uint64_t word_;
  Address text_ = 0;
  Address base_ = 0;  // from which names and types are counted
  std::uint64_t work_left_ = image_.file.size() / 4;
  std::string out_;
  std::vector<Address>* held_ = nullptr;
};

// Each round looks one type further.
void digest_held_types(std::vector<GoType>& types, const std::vector<std::vector<Address>>& held) {
  constexpr int rounds = 12;
  const auto add = [](Sha256& hasher, const Digest& digest) {
    hasher.update({reinterpret_cast<const char*>(digest.bytes.data()), digest.bytes.size()});
  };
  std::vector<std::vector<const GoType*>> members(types.size());
  for (std::size_t index = 0; index < types.size(); ++index) {
    for (const Address address : held[index]) {
      if (const GoType* member = first_at(types, address, &GoType::address)) members[index].push_back(member);
    }
  }
  Sha256 hasher;
  std::vector<Digest> next(types.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t index = 0; index < types.size(); ++index) {
      for (const GoType* member : members[index]) {
        add(hasher, member->own);
        add(hasher, member->deep);
      }
      if (!members[index].empty()) next[index] = hasher.finish();
    }
    for (std::size_t index = 0; index < types.size(); ++index) types[index].deep = next[index];
  }
}

}  // namespace

std::vector<GoType> read_go_types(const Image& image, std::span<const Address> objects) {
  std::vector<GoType> types;
  if (image.go.module == 0) return types;
  GoTypeReader reader(image);
  std::vector<std::vector<Address>> held;
  for (const Address object : objects) {
    const std::string_view name = reader.name_of(object);
    if (name.empty()) continue;
    const auto digest = reader.digest_of(object, held.emplace_back());
    // Without them, types are compared as any other data.
    if (!digest) return {};
    types.push_back({object, std::string(name), reader.kind_of(object) == GoKind::interface, *digest});
  }
  digest_held_types(types, held);
  return types;
}

std::vector<InferredName> go_type_names(const Image& image, std::span<const Address> objects,
                                        const std::vector<GoType>& types) {
  std::vector<InferredName> names;
  if (types.empty()) return names;
  for (const GoType& type : types) names.push_back({type.address, "type:" + type.name});
  for (const Address object : objects) {
    const GoType* interface = first_at(types, image.follow(object), &GoType::address);
    if (interface == nullptr || !interface->is_interface) continue;
    const GoType* type = first_at(types, image.follow(object + image.word_size), &GoType::address);
    if (type != nullptr && image.is_code(image.follow(object + std::uint64_t{2} * image.word_size + 8)))
      names.push_back({object, "itab:" + type->name + "," + interface->name});
  }
  return names;
}

}  // namespace rea::native
