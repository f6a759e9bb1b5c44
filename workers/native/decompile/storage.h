#pragma once

#include <functional>
#include <map>
#include <set>

#include "workers/decompiler/c/unit.h"
#include "workers/native/program.h"

namespace rea::native {

// The program's data that a C file needs. Code may reach past where an object seems to end, so it is copied
// in ranges that keep their layout.
class Storage {
 public:
  // `need_function` is told of each function that the data points to.
  Storage(const Program& program, decompiler::c::Unit& unit, std::function<void(Address)> need_function)
      : program_(program), unit_(unit), need_function_(std::move(need_function)) {}

  // `size` is 0 if it is not known. All that are needed come before any address_of().
  void need(Address address, std::uint64_t size);
  [[nodiscard]] std::string address_of(Address address, bool is_in_function = true) const;
  std::vector<std::string> definitions();

 private:
  struct Range {
    Address end = 0;
    std::string name;  // if other programs may use it by that
    bool is_copied = true;
  };

  void add_range(Address start, Address end);
  void follow_pointers(Address start, Address end);
  [[nodiscard]] Address end_of_offset_table(Address start, Address end, Address& lowest) const;
  [[nodiscard]] std::string name_of(Address start, const Range& range) const;
  std::string word_at(Address address);
  void define(Address start, const Range& range, std::vector<std::string>& lines);

  const Program& program_;
  decompiler::c::Unit& unit_;
  std::function<void(Address)> need_function_;
  std::map<Address, Range> ranges_;    // which do not overlap
  std::map<Address, Range> exported_;  // and these take precedence
  std::set<Address> needed_;
  std::set<Address> pointers_;  // the places of those that were followed
  std::vector<std::pair<Address, std::uint64_t>> waiting_;
  std::uint64_t bytes_ = 0;
};

}  // namespace rea::native
