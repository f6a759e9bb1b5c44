#include "workers/native/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <tuple>
#include <unordered_map>

#include "workers/engine/near_matches.h"
#include "workers/native/demangle.h"
#include "workers/native/sorted.h"

namespace rea::native {
namespace {

// "ns::f" for "ns::f(int)", "puts" for "_puts@got".
std::string_view bare(std::string_view name) {
  if (name.starts_with('_')) name.remove_prefix(1);
  return name.substr(0, name.find_first_of("(@", 1));
}

bool is_indirect(std::string_view name) {
  return name.ends_with("@got") || name.ends_with("@plt") || name.ends_with("@iat");
}

// GNU's tools write "> >" where LLVM writes ">>".
std::string with_joined_brackets(std::string_view name) {
  std::string joined;
  for (const char letter : name) {
    if (letter == '>' && joined.ends_with("> ")) joined.pop_back();
    joined += letter;
  }
  return joined;
}

// The variants of a C++ constructor or destructor are mangled C1, C2, D0 and so on.
bool are_variants(std::string_view left, std::string_view right) {
  const std::size_t at = std::ranges::mismatch(left, right).in1 - left.begin();
  return left.size() == right.size() && at > 0 && at < left.size() &&
         (left[at - 1] == 'C' || left[at - 1] == 'D') && left.substr(at + 1) == right.substr(at + 1);
}

bool are_one_to_a_reader(const Name& left, const Name& right) {
  return (left.kind == Name::Kind::stand_in && right.kind == Name::Kind::stand_in) ||
         are_variants(left.linked, right.linked);
}

// Each source file can have a static function of one name. An export is what that name means to others.
// Neither an import nor a static function goes before the other, or a symbol could hide the import's callers.
analysis::NameLookup choose(std::vector<const Name*> namesakes) {
  const auto prefer = [&](auto is_better) {
    if (std::ranges::any_of(namesakes, is_better)) std::erase_if(namesakes, std::not_fn(is_better));
  };
  prefer([](const Name* name) { return name->kind != Name::Kind::data; });
  prefer([](const Name* name) { return name->is_linkage && name->kind != Name::Kind::stand_in; });
  prefer([](const Name* name) { return !name->is_superseded; });
  namesakes.erase(std::ranges::unique(namesakes, {}, &Name::address).begin(), namesakes.end());

  std::vector<const Name*> distinct;
  std::vector<Address> addresses;
  for (const Name* name : namesakes) {
    if (std::ranges::any_of(distinct, [&](const Name* other) { return are_one_to_a_reader(*name, *other); }))
      continue;
    distinct.push_back(name);
    addresses.push_back(name->address);
    if (addresses.size() == analysis::NameLookup::max_namesakes) break;
  }
  if (addresses.size() == 1) return {addresses.front()};
  return {.namesakes = std::move(addresses)};
}

}  // namespace

Names::Names(const Image& image, const CodeMap& code, const ScannerPool& scanners) {
  texts_.resize(image.symbols.size());
  names_.resize(image.symbols.size());
  scanners.share(names_.size(), [&](std::size_t index, std::size_t) {
    const Symbol& symbol = image.symbols[index];
    texts_[index] = demangle(symbol.name);
    names_[index] = {symbol.address,
                     symbol.size,
                     texts_[index].empty() ? symbol.name : texts_[index],
                     symbol.name,
                     symbol.is_exported,
                     symbol.is_superseded,
                     image.is_code(symbol.address) ? Name::Kind::code : Name::Kind::data};
  });
  const auto rank = [](const Name& name) {
    return std::tuple(name.address, !name.is_linkage, name.size == 0, name.text.find_first_not_of('_'),
                      name.linked);
  };
  const auto put_in_order = [&] {
    std::sort(names_.begin(), names_.end(),
              [&](const Name& left, const Name& right) { return rank(left) < rank(right); });
  };
  put_in_order();
  add_linkage_names(image, code);
  put_in_order();
}

// A stub goes by the name of its import. Slots, and stubs of the program's own exports, gain a suffix.
void Names::add_linkage_names(const Image& image, const CodeMap& code) {
  std::vector<Name> added;
  const auto add = [&](Address address, const Pointer& pointer, std::string_view suffix) {
    Name name{.address = address, .is_linkage = true, .kind = Name::Kind::stand_in};
    if (pointer.is_import()) {
      const analysis::Import& import = image.outline.linkage.imports[pointer.import];
      name.linked =
          import.name.starts_with('#') ? texts_.emplace_back(import.library + import.name) : import.name;
      name.text = import.demangled.empty() ? name.linked : import.demangled;
    } else if (const Name* own = original(image.code_address(pointer.target));
               own != nullptr && own->is_linkage) {
      name.linked = own->linked;
      name.text = own->text;
    } else {
      return;
    }
    if (!suffix.empty()) {
      name.text = texts_.emplace_back(std::string(name.text).append(suffix));
      name.linked = texts_.emplace_back(std::string(name.linked).append(suffix));
    }
    added.push_back(name);
  };

  for (const Function& function : code.functions) {
    if (const Pointer* slot = function.is_stub() ? image.pointer_at(function.slot) : nullptr)
      add(function.start, *slot, slot->is_import() ? "" : "@plt");
  }
  for (const Pointer& pointer : image.pointers) {
    const Section* section = image.section_at(pointer.at);
    const bool is_slot =
        (section != nullptr && section->role == Section::Role::slots) ||
        (pointer.is_import() && image.outline.linkage.imports[pointer.import].slot == pointer.at);
    if (is_slot) add(pointer.at, pointer, image.format == Format::pe ? "@iat" : "@got");
  }
  names_.insert(names_.end(), added.begin(), added.end());
}

const Name* Names::original(Address address) const {
  return first_at(names_, address, &Name::address);
}

const Name* Names::original_holding(Address address) const {
  const Name* nearest = last_at_or_before(names_, address, &Name::address);
  const Name* best = nearest != nullptr ? original(nearest->address) : nullptr;
  return best != nullptr && (best->address == address || address - best->address < best->size) ? best
                                                                                               : nullptr;
}

Address Names::next_after(Address address) const {
  const auto next = std::ranges::upper_bound(names_, address, {}, &Name::address);
  return next != names_.end() ? next->address : ~Address{0};
}

void Names::infer(std::vector<InferredName> names) {
  std::ranges::stable_sort(names, {}, &InferredName::address);
  std::unordered_map<std::string_view, unsigned> uses;
  std::vector<Name> added;
  for (InferredName& name : names) {
    const bool is_named = original_holding(name.address) != nullptr || !at(name.address).empty() ||
                          (!added.empty() && added.back().address == name.address);
    if (is_named) continue;
    std::string_view text = texts_.emplace_back(std::move(name.text));
    // Assembly tells two things apart by their names alone.
    if (const unsigned count = ++uses[text]; count > 1)
      text = texts_.emplace_back(fmt::format("{}#{}", text, count));
    added.push_back({.address = name.address, .text = text, .linked = text});
  }
  inferred_.insert(inferred_.end(), added.begin(), added.end());
  std::ranges::sort(inferred_, {}, &Name::address);
}

std::string_view Names::at(Address address) const {
  if (const auto given = renamed_.find(address); given != renamed_.end()) return given->second;
  const Name* name = original(address);
  if (name == nullptr) name = first_at(inferred_, address, &Name::address);
  return name != nullptr ? name->text : std::string_view();
}

std::vector<std::pair<Address, std::string_view>> Names::all() const {
  std::vector<std::pair<Address, std::string_view>> named(renamed_.begin(), renamed_.end());
  for (const auto* list : {&names_, &inferred_}) {
    const std::ptrdiff_t known = std::ssize(named);
    for (const Name& name : *list) named.emplace_back(name.address, name.text);
    std::inplace_merge(named.begin(), named.begin() + known, named.end(),
                       [](const auto& left, const auto& right) { return left.first < right.first; });
  }
  named.erase(std::unique(named.begin(), named.end(),
                          [](const auto& left, const auto& right) { return left.first == right.first; }),
              named.end());
  return named;
}

std::optional<Address> Names::find_given(std::string_view name) const {
  for (const auto& [address, given] : renamed_) {
    if (given == name) return address;
  }
  return std::nullopt;
}

std::vector<const Name*> Names::find_exactly(std::string_view name) const {
  std::vector<const Name*> found;
  for (const auto* list : {&names_, &inferred_}) {
    for (const Name& each : *list) {
      if (each.text == name || each.linked == name) found.push_back(&each);
    }
    if (!found.empty()) break;
  }
  return found;
}

// An import that has no stub is known only by its slot.
analysis::NameLookup Names::among_namesakes(std::vector<const Name*> namesakes) const {
  const auto has = [&](Name::Kind kind) { return std::ranges::count(namesakes, kind, &Name::kind) > 0; };
  if (has(Name::Kind::code) && !has(Name::Kind::stand_in)) {
    const std::string linked(namesakes.front()->linked);
    for (const char* suffix : {"@got", "@iat"})
      std::ranges::copy(find_exactly(linked + suffix), std::back_inserter(namesakes));
  }
  return choose(std::move(namesakes));
}

analysis::NameLookup Names::find(std::string_view name) const {
  if (const auto address = find_given(name)) return {address};
  if (auto exact = find_exactly(name); !exact.empty()) return among_namesakes(std::move(exact));
  const Name* best = nullptr;
  bool is_ambiguous = false;
  for (const Name& each : names_) {
    const bool matches = bare(each.text) == name || each.linked.substr(0, each.linked.find('@')) == name;
    if (!matches || (best != nullptr && best->address == each.address)) continue;
    // The thing itself comes before its stub or slot; two overloads cannot be told apart.
    if (best == nullptr || (!is_indirect(each.text) && is_indirect(best->text))) {
      best = &each;
    } else if (!is_indirect(each.text) && each.text != best->text) {
      is_ambiguous = true;
    }
  }
  if (best != nullptr && !is_ambiguous) return among_namesakes(find_exactly(best->text));
  for (const Name& each : inferred_) {
    if (best == nullptr && each.text.starts_with(name) && each.text.substr(name.size()) == inferred_suffix)
      return {each.address};
  }
  if (name.find("> >") != name.npos) return find(with_joined_brackets(name));
  return {std::nullopt, near_matches(name)};
}

std::vector<std::string> Names::near_matches(std::string_view name) const {
  engine::NearMatches nearest(bare(name));
  for (const auto& [address, text] : all()) nearest.offer(bare(text), text);
  std::vector<std::string> matches;
  for (const std::string_view text : nearest.best()) {
    // A slot or stub is found by the name of what it stands for.
    const std::string_view stem = text.substr(0, text.size() - (is_indirect(text) ? 4 : 0));
    if (std::find(matches.begin(), matches.end(), stem) == matches.end()) matches.emplace_back(stem);
  }
  return matches;
}

bool Names::rename(Address address, std::string name) {
  if (name.empty()) {
    renamed_.erase(address);
    return true;
  }
  const std::vector<const Name*> holders = find_exactly(name);
  if (find_given(name).value_or(holders.empty() ? address : holders.front()->address) != address)
    return false;
  renamed_[address] = std::move(name);
  return true;
}

}  // namespace rea::native
