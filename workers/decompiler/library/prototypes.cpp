#include <deque>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>

#include "workers/decompiler/library/tables.h"
#include "workers/decompiler/prototype.h"

namespace rea::decompiler {
namespace {

// Removes the text up to the first `separator`, and that too, and returns the text.
std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::size_t at = text.find(separator);
  const std::string_view taken = text.substr(0, at);
  text.remove_prefix(at == std::string_view::npos ? text.size() : at + separator.size());
  return taken;
}

// What `*` and `T` stand for.
struct NameVariant {
  std::string_view suffix;
  Declared type = Declared::none;
};

class PrototypeIndex {
 public:
  PrototypeIndex() {
    using enum Declared;
    for (std::string_view lines = library::usual_types; !lines.empty();) {
      std::string_view line = take_until(lines, "\n");
      const std::string_view type = take_until(line, " ");
      while (!line.empty()) usual_.emplace(take_until(line, " "), types_.at(type));
    }
    add_table(library::c_table, {{"", c_long}, {"64", int64}});
    add_table(library::posix_table, {{"", c_long}, {"64", int64}});
    add_table(library::math_table, {{"", float64}, {"f", float32}, {"l", long_double}});
    add_table(library::runtime_table);
    add_table(library::apple_table);
    add_table(library::msvcrt_table);
    add_table(library::sockets_table, {{}}, true);
    add_table(library::windows_table, {{"A", text}, {"W", wide_text}}, true);
    add_arm64_atomics();
  }

  const Prototype* find(std::string_view name) const {
    const auto found = prototypes_.find(name);
    return found == prototypes_.end() ? nullptr : &found->second;
  }

 private:
  void add_table(std::string_view lines, std::initializer_list<NameVariant> variants = {{}},
                 bool is_stdcall = false) {
    while (!lines.empty()) {
      const std::string_view line = take_until(lines, "\n");
      if (line.empty() || line.starts_with('#')) continue;
      for (const NameVariant& variant : variants) {
        add_line(line, variant, &variant == variants.begin(), is_stdcall);
        if (line.find('*') == std::string_view::npos) break;
      }
    }
  }

  void add_line(std::string_view line, const NameVariant& variant, bool is_first_variant, bool is_stdcall) {
    const auto type_of = [&](std::string_view word) { return word == "T" ? variant.type : types_.at(word); };
    Prototype prototype{.result_name = take_until(line, " "), .is_stdcall = is_stdcall};
    const std::string_view result = take_until(prototype.result_name, ":");
    prototype.result = type_of(result);
    prototype.never_returns = result == "never";

    std::string_view names = take_until(line, "(");
    for (std::string_view parameters = take_until(line, ")"); !parameters.empty();) {
      std::string_view name = take_until(parameters, ", ");
      const std::string_view first = take_until(name, " ");
      if (first.ends_with("...")) {
        prototype.variadic = first == "printf..."  ? Variadic::printf
                             : first == "scanf..." ? Variadic::scanf
                                                   : Variadic::unknown;
      } else if (name.empty()) {
        prototype.parameters.push_back({usual_.at(first), first});
      } else {
        prototype.parameters.push_back({type_of(first), name});
      }
    }

    while (!names.empty()) {
      std::string name(take_until(names, "|"));
      if (const std::size_t star = name.find('*'); star != std::string::npos) {
        add(name.replace(star, 1, variant.suffix), prototype);
      } else if (is_first_variant) {
        add(name, prototype);
      }
    }
  }

  // The helpers of -moutline-atomics, such as __aarch64_ldadd4_acq_rel.
  void add_arm64_atomics() {
    using enum Declared;
    for (const std::string operation : {"cas", "swp", "ldadd", "ldclr", "ldeor", "ldset"}) {
      for (const auto& [bytes, type] : {std::pair{'1', uint8}, {'2', uint16}, {'4', uint32}, {'8', uint64}}) {
        Prototype prototype{.result = type, .result_name = "previous"};
        if (operation == "cas") prototype.parameters.push_back({type, "expected"});
        prototype.parameters.push_back({type, "value"});
        prototype.parameters.push_back({pointer, "address"});
        for (const char* order : {"_relax", "_acq", "_rel", "_acq_rel", "_sync"})
          add("__aarch64_" + operation + bytes + order, prototype);
      }
    }
  }

  void add(const std::string& name, Prototype prototype) {
    const std::string_view kept = names_.emplace_back(name);
    prototype.name = kept;
    if (!prototypes_.emplace(kept, std::move(prototype)).second)
      throw std::logic_error("two prototypes of " + name);
  }

  const std::unordered_map<std::string_view, Declared> types_ = {
      {"void", Declared::none},      {"never", Declared::none},         {"i8", Declared::int8},
      {"u8", Declared::uint8},       {"i16", Declared::int16},          {"u16", Declared::uint16},
      {"int", Declared::int32},      {"uint", Declared::uint32},        {"i64", Declared::int64},
      {"u64", Declared::uint64},     {"long", Declared::c_long},        {"ulong", Declared::c_ulong},
      {"ssize", Declared::ssize},    {"size", Declared::size},          {"float", Declared::float32},
      {"double", Declared::float64}, {"ptr", Declared::pointer},        {"text", Declared::text},
      {"wide", Declared::wide_text}, {"ldouble", Declared::long_double}};
  std::unordered_map<std::string_view, Declared> usual_;
  std::deque<std::string> names_;
  std::unordered_map<std::string_view, Prototype> prototypes_;
};

}  // namespace

const Prototype* find_prototype(std::string_view name) {
  static const PrototypeIndex index;
  // Apple's C library has editions of a function, such as stat$INODE64 and fopen$DARWIN_EXTSN.
  return index.find(name.substr(0, name.find('$')));
}

}  // namespace rea::decompiler
