#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "workers/native/code/discovery.h"
#include "workers/native/names.h"
#include "workers/native/strings.h"

namespace rea::native {

struct Languages;

// One program with everything that analysis and the analyst have added to it.
class Program {
 public:
  // Reads the file's tables; nothing is disassembled until analyze().
  explicit Program(std::string_view bytes);

  void use_cores(Cores cores) { scanners_.use(cores); }

  // `bytes_scanned` grows towards code_size() meanwhile.
  void analyze(Skeletons skeletons, std::atomic<std::uint64_t>& bytes_scanned);
  [[nodiscard]] std::uint64_t code_size() const;

  [[nodiscard]] const Image& image() const { return *image_; }
  [[nodiscard]] const ScannerPool& scanners() const { return scanners_; }
  [[nodiscard]] const CodeMap& code() const { return code_; }
  [[nodiscard]] const Names& names() const { return names_; }
  [[nodiscard]] const std::vector<Literal>& strings() const { return strings_.literals; }
  // What the tables and habits of C++, Objective-C, Go and Rust add; see languages/languages.h.
  [[nodiscard]] const Languages& languages() const { return *languages_; }
  // Every address that is referred to, in order.
  [[nodiscard]] const std::vector<Address>& objects() const { return objects_; }
  [[nodiscard]] const Digest& file_digest() const;

  [[nodiscard]] const Function* function_holding(Address address) const;
  [[nodiscard]] std::span<const Edge> edges_to(Address target) const;
  [[nodiscard]] const Literal* string_at(Address address) const;
  // The `size` bytes at `address`, if they are constant and all printable UTF-8: a string of Go or Rust.
  [[nodiscard]] std::optional<std::string_view> text_at(Address address, std::uint64_t size) const;
  // "sub_1f40" if it has no name.
  [[nodiscard]] std::string function_name(const Function& function) const;
  // For a stub or slot that leads to one of the program's own functions, that function; else `address`.
  [[nodiscard]] Address own_function_behind(Address address) const;
  // The import that a stub or slot stands for, if any.
  [[nodiscard]] const analysis::Import* import_behind(Address address) const;
  // As linked, or "ws2_32.dll#7" for one by ordinal. `import` is one of the image's.
  [[nodiscard]] std::string_view import_name(const analysis::Import& import) const;

  // Valid until that `thread` scans again.
  [[nodiscard]] const Body& body_of(const Function& function, std::size_t thread = 0) const;
  [[nodiscard]] std::shared_ptr<const Skeleton> skeleton(const Function& function,
                                                         std::size_t thread = 0) const;

  [[nodiscard]] analysis::Linkage linkage() const;
  // Without the stubs that analysis finds, so it may be asked for while that runs.
  [[nodiscard]] analysis::Linkage declared_linkage() const;

  bool annotate(const analysis::Annotation& annotation);
  [[nodiscard]] const std::map<Address, std::string>& notes(analysis::AnnotationKind kind) const;

 private:
  // Demangled and in order.
  [[nodiscard]] analysis::Linkage presented(analysis::Linkage linkage) const;
  [[nodiscard]] const Pointer* slot_behind(Address address) const;

  std::unique_ptr<Image> image_;
  ScannerPool scanners_;
  CodeMap code_;
  Names names_;
  Strings strings_;
  std::shared_ptr<Languages> languages_;
  std::vector<Address> objects_;
  std::map<const analysis::Import*, std::string> ordinal_names_;
  mutable std::once_flag is_hashed_;
  mutable Digest file_digest_;
  std::array<std::map<Address, std::string>, 4> notes_;  // by AnnotationKind
};

}  // namespace rea::native
