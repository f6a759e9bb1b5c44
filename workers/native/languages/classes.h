#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "workers/native/names.h"

namespace rea::native {

struct Class {
  std::string name;
  std::vector<std::uint32_t> ancestors;  // itself first, then the nearer before the farther
};

struct VirtualTable {
  Address address = 0;  // of its first slot, which is what objects point to
  std::uint32_t owner = 0;
  std::uint64_t offset = 0;      // within the object, of the base class that it serves
  std::vector<Address> methods;  // 0 for one that is pure or imported
};

struct RuntimeTypes {
  std::vector<Class> classes;
  std::vector<VirtualTable> tables;  // by address
};

// From the run-time type information of the Itanium and Microsoft ABIs. A table ends before the next of
// `objects`, the addresses that are referred to.
RuntimeTypes read_runtime_types(const Image& image, std::span<const Address> objects);

// A program's C++ classes that have virtual methods.
class ClassHierarchy {
 public:
  ClassHierarchy() = default;
  ClassHierarchy(const Image& image, std::span<const Address> objects);

  [[nodiscard]] bool is_empty() const { return types_.tables.empty(); }
  [[nodiscard]] bool is_method(Address function) const { return !uses_of(function).empty(); }

  // `Shape::vtable`, and `Shape::virtual_2` after the class from which all that have the method derive.
  [[nodiscard]] std::vector<InferredName> names() const;

  // What any class has in `slot`, ascending.
  [[nodiscard]] std::span<const Address> methods_in(std::uint64_t slot) const;
  // The same for the objects on which `method` itself can be called.
  [[nodiscard]] std::vector<Address> methods_beside(Address method, std::uint64_t slot) const;

 private:
  struct Entry {
    Address method;
    std::uint32_t table;
    std::uint32_t slot;

    auto operator<=>(const Entry&) const = default;
  };

  [[nodiscard]] std::span<const Entry> uses_of(Address method) const;
  [[nodiscard]] std::string name_of(std::span<const Entry> uses) const;
  [[nodiscard]] bool derives_from(std::uint32_t derived, std::uint32_t base) const;

  RuntimeTypes types_;
  std::vector<Entry> entries_;  // by method
  std::vector<std::vector<Address>> by_slot_;
  std::vector<std::vector<std::uint32_t>> tables_below_;  // by class: the first tables of it and its heirs
};

}  // namespace rea::native
