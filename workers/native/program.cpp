#include "workers/native/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "workers/native/demangle.h"
#include "workers/native/formats/loader.h"
#include "workers/native/languages/counted_strings.h"
#include "workers/native/languages/languages.h"
#include "workers/native/languages/own_names.h"
#include "workers/native/sorted.h"

namespace rea::native {

Program::Program(std::string_view bytes)
    : image_(load_image(bytes)), scanners_(*image_), languages_(std::make_shared<Languages>()) {
  for (analysis::Import& import : image_->outline.linkage.imports) {
    import.demangled = demangle(import.name);
    if (import.name.starts_with('#')) ordinal_names_[&import] = import.library + import.name;
  }
}

void Program::analyze(Skeletons skeletons, std::atomic<std::uint64_t>& bytes_scanned) {
  code_ = discover_code(*image_, scanners_, skeletons, bytes_scanned);
  names_ = Names(*image_, code_, scanners_);
  for (const Edge& edge : code_.edges) {
    if (objects_.empty() || objects_.back() != edge.target) objects_.push_back(edge.target);
  }
  // Only now is it known whether a table was read on into the next object.
  const auto overruns = [&](const JumpTable& table) { return table.end > next_after(objects_, table.start); };
  std::erase_if(code_.skeletons,
                [&](const auto& kept) { return std::ranges::any_of(kept->tables, overruns); });

  Languages& languages = *languages_;
  languages.classes = ClassHierarchy(*image_, objects_);
  languages.messages = Messages(*this);
  languages.go_types = read_go_types(*image_, objects_);
  languages.packs_strings = packs_strings(*image_);
  CountedStrings counted = languages.packs_strings ? find_counted_strings(*this) : CountedStrings();
  // A type starts with its size, which can pass for a letter.
  for (const GoType& type : languages.go_types) counted.strings.push_back({type.address, 0});
  sort_distinct(counted.strings);
  strings_ = find_strings(*image_, code_.edges, counted.strings);

  // The most telling first, since an address keeps its first name.
  names_.infer(languages.messages.stub_names());
  names_.infer(go_type_names(*image_, objects_, languages.go_types));
  names_.infer(infer_own_names(*this));
  names_.infer(languages.classes.names());

  std::vector<Edge>& implied = languages.implied_edges = languages.messages.implied_edges(*this);
  implied.insert(implied.end(), counted.implied_edges.begin(), counted.implied_edges.end());
  sort_distinct(implied);
  const auto added = code_.edges.insert(code_.edges.end(), implied.begin(), implied.end());
  std::inplace_merge(code_.edges.begin(), added, code_.edges.end());
  std::ranges::stable_sort(implied, {}, &Edge::source);
}

std::uint64_t Program::code_size() const {
  std::uint64_t size = 0;
  for (const Section& section : image_->sections) size += section.holds_code() ? section.bytes.size() : 0;
  return size;
}

const Digest& Program::file_digest() const {
  std::call_once(is_hashed_, [this] { file_digest_ = sha256(image_->file); });
  return file_digest_;
}

const Function* Program::function_holding(Address address) const {
  const Function* function = last_at_or_before(code_.functions, address, &Function::start);
  return function != nullptr && (address < function->end || address == function->start) ? function : nullptr;
}

std::span<const Edge> Program::edges_to(Address target) const {
  return all_within(code_.edges, target, target + 1, &Edge::target);
}

const Literal* Program::string_at(Address address) const {
  return first_at(strings_.literals, address, &Literal::address);
}

std::optional<std::string_view> Program::text_at(Address address, std::uint64_t size) const {
  const std::string_view text = image_->bytes_from(address).substr(0, size);
  const bool is_text = size > 0 && text.size() == size && !image_->section_at(address)->holds_variables() &&
                       end_of_text(text, 0) == size;
  return is_text ? std::optional(text) : std::nullopt;
}

std::string Program::function_name(const Function& function) const {
  const std::string_view name = names_.at(function.start);
  return name.empty() ? fmt::format("sub_{:x}", function.start) : std::string(name);
}

const Pointer* Program::slot_behind(Address address) const {
  const Function* function = image_->is_code(address) ? function_holding(address) : nullptr;
  if (function == nullptr) return pointer_behind(*image_, {address, ReferenceKind::read});
  return function->is_stub() ? image_->pointer_at(function->slot) : nullptr;
}

Address Program::own_function_behind(Address address) const {
  const Pointer* slot = slot_behind(address);
  const bool is_own = slot != nullptr && !slot->is_import() && image_->is_code(slot->target);
  return is_own ? image_->code_address(slot->target) : address;
}

const analysis::Import* Program::import_behind(Address address) const {
  const Pointer* slot = slot_behind(address);
  return slot != nullptr && slot->is_import() ? &image_->outline.linkage.imports[slot->import] : nullptr;
}

std::string_view Program::import_name(const analysis::Import& import) const {
  return import.name.starts_with('#') ? ordinal_names_.at(&import) : import.name;
}

const Body& Program::body_of(const Function& function, std::size_t thread) const {
  static const Body nothing;
  if (image_->machine == Machine::other) return nothing;
  return scanners_.scanner(thread).scan(function, {code_.dead_ends, objects_});
}

std::shared_ptr<const Skeleton> Program::skeleton(const Function& function, std::size_t thread) const {
  if (const auto* kept = first_at(code_.skeletons, function.start, &Skeleton::start)) return *kept;
  Extent own = function;
  if (!function.is_declared) own.limit = function.end;
  return std::make_shared<const Skeleton>(
      skeleton_of(body_of(function, thread), own, *image_, scanners_.scanner(thread)));
}

analysis::Linkage Program::linkage() const {
  analysis::Linkage linkage = image_->outline.linkage;
  for (const Function& function : code_.functions) {
    const Pointer* slot = function.is_stub() ? image_->pointer_at(function.slot) : nullptr;
    if (slot == nullptr || !slot->is_import()) continue;
    linkage.imports[slot->import].stub = function.start;
    linkage.imports[slot->import].slot = function.slot;
  }
  return presented(std::move(linkage));
}

analysis::Linkage Program::declared_linkage() const {
  return presented(image_->outline.linkage);
}

analysis::Linkage Program::presented(analysis::Linkage linkage) const {
  scanners_.share(linkage.exports.size(), [&](std::size_t index, std::size_t) {
    linkage.exports[index].demangled = demangle(linkage.exports[index].name);
  });
  std::stable_sort(linkage.imports.begin(), linkage.imports.end(), [](const auto& left, const auto& right) {
    return std::tie(left.name, left.library) < std::tie(right.name, right.library);
  });
  std::stable_sort(linkage.exports.begin(), linkage.exports.end(), [](const auto& left, const auto& right) {
    return std::tie(left.name, left.version) < std::tie(right.name, right.version);
  });
  return linkage;
}

bool Program::annotate(const analysis::Annotation& annotation) {
  if (annotation.text && image_->section_at(annotation.address) == nullptr) return false;
  if (annotation.kind == analysis::AnnotationKind::name)
    return names_.rename(annotation.address, annotation.text.value_or(""));
  auto& known = notes_.at(static_cast<std::size_t>(annotation.kind));
  if (annotation.text) {
    known[annotation.address] = *annotation.text;
  } else {
    known.erase(annotation.address);
  }
  return true;
}

const std::map<Address, std::string>& Program::notes(analysis::AnnotationKind kind) const {
  return notes_.at(static_cast<std::size_t>(kind));
}

}  // namespace rea::native
