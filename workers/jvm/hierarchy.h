#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "ipc/analysis.h"
#include "workers/jvm/classes.h"

namespace rea::jvm {

using analysis::Address;

inline constexpr std::string_view object_class = "java/lang/Object";

struct MemberHash {
  std::size_t operator()(const MemberRef& member) const;
};

template <class Value>
using ByName = boost::unordered_flat_map<std::string_view, Value, std::hash<std::string_view>>;
template <class Value>
using ByMember = boost::unordered_flat_map<MemberRef, Value, MemberHash>;

// Who extends whom, and who declares what, among the classes of one program. Of a class outside it, only the
// name is known.
class Hierarchy {
 public:
  struct Definition {
    Address address = 0;
    std::uint32_t access = 0;
  };

  // False, and nothing is added, if it has a class or a member of that name.
  bool add(const Class& type, Address address);
  bool add(const MemberRef& member, Definition definition);

  [[nodiscard]] const Address* address_of(std::string_view type) const;

  // Whether the program shows that one is the other, or inherits from it.
  [[nodiscard]] bool is_subtype(std::string_view type, std::string_view supertype) const;

  struct Resolution {
    std::string_view owner;  // the class that declares it, or the outside one that likely does
    const Definition* definition = nullptr;  // null if it is outside
  };
  [[nodiscard]] Resolution resolve(const MemberRef& member) const;

  // The methods with code that a virtual call may run instead of the one that it resolves to.
  [[nodiscard]] std::vector<Address> overrides_of(const MemberRef& method) const;
  // The classes and interfaces through which a virtual call may run this method.
  [[nodiscard]] std::vector<std::string_view> receivers_of(const MemberRef& method) const;

 private:
  struct Type {
    bool is_defined = false;
    Address address = 0;
    std::vector<std::string_view> supertypes;  // its superclass first
    std::vector<std::string_view> subtypes;
  };

  // `names` and all that they lead to, nearest first.
  [[nodiscard]] std::vector<std::string_view> closure(std::vector<std::string_view> names,
                                                      std::vector<std::string_view> Type::* links,
                                                      std::size_t most) const;

  ByName<Type> types_;
  ByMember<Definition> members_;
};

}  // namespace rea::jvm
