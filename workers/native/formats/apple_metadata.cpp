// Structures inside a Mach-O that LLVM does not read. Layouts: objc4's objc-runtime-new.h and
// xnu's cs_blobs.h.

#include <fmt/core.h>

#include "workers/native/formats/loader.h"

namespace rea::native {
namespace {

class ObjcReader {
 public:
  explicit ObjcReader(Image& image) : image_(image) {}

  void read() {
    for (const Address object : listed_in(",__objc_classlist")) {
      const std::string_view name = text_at(class_data(object) + 24);
      if (name.empty()) continue;
      image_.add_symbol(object, fmt::format("_OBJC_CLASS_$_{}", name));
      name_methods('-', name, follow(class_data(object) + 32));
      name_methods('+', name, follow(class_data(follow(object)) + 32));
    }
    for (const Address category : listed_in(",__objc_catlist")) {
      const std::string name = fmt::format("{}({})", class_name_at(category + 8), text_at(category));
      name_methods('-', name, follow(category + 16));
      name_methods('+', name, follow(category + 24));
    }
    for (const Address protocol : listed_in(",__objc_protolist")) {
      if (const std::string_view name = text_at(protocol + 8); !name.empty())
        image_.add_symbol(protocol, fmt::format("__OBJC_PROTOCOL_$_{}", name));
    }
  }

 private:
  [[nodiscard]] Address follow(Address place) const { return image_.follow(place); }

  [[nodiscard]] Address follow_offset(Address place) const {
    return place + sign_extend(image_.read(place, 4).value_or(0), 32);
  }

  [[nodiscard]] std::string_view text_at(Address place) const {
    return c_string(image_.bytes_from(follow(place)).substr(0, 512));
  }

  // Swift keeps flags in the low bits.
  [[nodiscard]] Address class_data(Address object) const { return follow(object + 32) & ~Address{7}; }

  [[nodiscard]] std::string_view class_name_at(Address place) const {
    const Pointer* pointer = image_.pointer_at(place);
    if (pointer == nullptr || !pointer->is_import()) return text_at(class_data(follow(place)) + 24);
    const std::string_view symbol = image_.outline.linkage.imports[pointer->import].name;
    return clamp(symbol, std::string_view("_OBJC_CLASS_$_").size(), 512);
  }

  [[nodiscard]] std::vector<Address> listed_in(std::string_view section_name) const {
    std::vector<Address> targets;
    const Section* section = image_.section_named(section_name);
    for (std::uint64_t at = 0; section != nullptr && at + 8 <= section->bytes.size(); at += 8)
      targets.push_back(follow(section->address + at));
    return targets;
  }

  void name_methods(char sign, std::string_view class_name, Address list) {
    const bool has_offsets = (image_.read(list, 4).value_or(0) & 0x80000000) != 0;
    const std::uint64_t count = image_.read(list + 4, 4).value_or(0);
    for (std::uint64_t index = 0; index < count && methods_left_ > 0; ++index, --methods_left_) {
      const Address method = list + 8 + index * (has_offsets ? 12 : 24);
      const std::string_view selector = text_at(has_offsets ? follow_offset(method) : method);
      const Address code = has_offsets ? follow_offset(method + 8) : follow(method + 16);
      if (selector.empty() || !image_.is_code(code)) return;
      image_.add_symbol(code, fmt::format("{}[{} {}]", sign, class_name, selector));
      image_.function_hints.push_back({code});
    }
  }

  Image& image_;
  // Classes can share a list, but a sound file cannot hold more methods than this.
  std::uint64_t methods_left_ = image_.file.size() / 12;
};

}  // namespace

void read_objc_names(Image& image) {
  if (image.word_size == 8) ObjcReader(image).read();
}

void read_code_signature(Image& image, std::string_view signature) {
  constexpr std::uint64_t embedded_signature = 0xfade0cc0;
  constexpr std::uint64_t code_directory = 0xfade0c02;
  constexpr std::uint64_t runtime_flag = 0x10000;
  constexpr std::uint64_t most_blobs = 64;
  const auto word = [](std::string_view bytes, std::uint64_t offset) {
    return read_number(bytes, offset, 4, true).value_or(0);
  };

  if (word(signature, 0) != embedded_signature) return;
  image.outline.hardening.emplace_back("signed");
  for (std::uint64_t index = 0; index < std::min(word(signature, 8), most_blobs); ++index) {
    std::string_view blob = clamp(signature, word(signature, 16 + index * 8));
    blob = blob.substr(0, word(blob, 4));
    if (word(blob, 0) == code_directory && (word(blob, 12) & runtime_flag) != 0)
      image.outline.hardening.emplace_back("hardened_runtime");
  }
}

}  // namespace rea::native
