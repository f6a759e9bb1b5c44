#include "workers/jvm/hierarchy.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

#include "ipc/shared/words.h"

namespace rea::jvm {
namespace {

// Far beyond any real class. It keeps a long or circular chain from making each lookup slow.
constexpr std::size_t most_supertypes = 128;

bool can_be_overridden(const Hierarchy::Definition& method) {
  return (method.access & (access::is_static | access::is_private)) == 0;
}

bool is_method_of_object(const MemberRef& member) {
  return member.descriptor.starts_with('(') &&
         is_one_of(member.name, {"equals", "hashCode", "toString", "getClass", "clone", "finalize", "notify",
                                 "notifyAll", "wait"});
}

}  // namespace

std::size_t MemberHash::operator()(const MemberRef& member) const {
  const std::hash<std::string_view> hash;
  return (hash(member.owner) * 31 + hash(member.name)) * 31 + hash(member.descriptor);
}

bool Hierarchy::add(const Class& type, Address address) {
  if (types_[type.name].is_defined) return false;
  std::vector<std::string_view> supertypes{type.super.empty() ? object_class : type.super};
  supertypes.insert(supertypes.end(), type.interfaces.begin(), type.interfaces.end());
  supertypes.resize(std::min(supertypes.size(), most_supertypes));
  for (const std::string_view each : supertypes) types_[each].subtypes.push_back(type.name);
  Type& added = types_[type.name];
  added.is_defined = true;
  added.address = address;
  added.supertypes = std::move(supertypes);
  return true;
}

bool Hierarchy::add(const MemberRef& member, Definition definition) {
  return members_.try_emplace(member, definition).second;
}

const Address* Hierarchy::address_of(std::string_view type) const {
  const auto found = types_.find(type);
  return found != types_.end() && found->second.is_defined ? &found->second.address : nullptr;
}

std::vector<std::string_view> Hierarchy::closure(std::vector<std::string_view> names,
                                                 std::vector<std::string_view> Type::* links,
                                                 std::size_t most) const {
  boost::unordered_flat_set<std::string_view, std::hash<std::string_view>> seen(names.begin(), names.end());
  for (std::size_t next = 0; next < names.size() && names.size() < most; ++next) {
    const auto type = types_.find(names[next]);
    if (type == types_.end()) continue;
    for (const std::string_view name : type->second.*links) {
      if (seen.insert(name).second) names.push_back(name);
    }
  }
  return names;
}

bool Hierarchy::is_subtype(std::string_view type, std::string_view supertype) const {
  return std::ranges::count(closure({type}, &Type::supertypes, most_supertypes), supertype) > 0;
}

Hierarchy::Resolution Hierarchy::resolve(const MemberRef& member) const {
  const auto declared_by = [&](std::string_view owner) -> const Definition* {
    const auto found = members_.find(MemberRef{owner, member.name, member.descriptor});
    return found != members_.end() ? &found->second : nullptr;
  };
  std::string_view outermost = member.owner;
  for (std::size_t depth = 0; depth < most_supertypes; ++depth) {
    const auto type = types_.find(outermost);
    if (type == types_.end() || !type->second.is_defined) break;
    if (const Definition* definition = declared_by(outermost)) return {outermost, definition};
    if (member.name == "<init>") return {outermost};
    outermost = type->second.supertypes.front();
  }
  if (outermost == member.owner) return {outermost};

  // A default method comes before one that is only declared.
  Resolution found{outermost};
  for (const std::string_view owner : closure({member.owner}, &Type::supertypes, most_supertypes)) {
    const Definition* definition = declared_by(owner);
    if (definition != nullptr && (definition->access & access::is_abstract) == 0) return {owner, definition};
    if (found.definition != nullptr) continue;
    if (definition != nullptr) {
      found = {owner, definition};
    } else if (found.owner == object_class && !is_method_of_object(member) && address_of(owner) == nullptr) {
      found.owner = owner;
    }
  }
  if (found.definition == nullptr && found.owner == object_class && !is_method_of_object(member))
    return {member.owner};
  return found;
}

std::vector<Address> Hierarchy::overrides_of(const MemberRef& method) const {
  std::vector<Address> addresses;
  const Definition* stated = resolve(method).definition;
  if (method.owner == object_class || (stated != nullptr && !can_be_overridden(*stated))) return addresses;
  for (const std::string_view type : closure({method.owner}, &Type::subtypes, SIZE_MAX)) {
    const Definition* found = resolve({type, method.name, method.descriptor}).definition;
    if (found != nullptr && found != stated && can_be_overridden(*found) &&
        (found->access & access::is_abstract) == 0)
      addresses.push_back(found->address);
  }
  std::ranges::sort(addresses);
  addresses.erase(std::ranges::unique(addresses).begin(), addresses.end());
  return addresses;
}

std::vector<std::string_view> Hierarchy::receivers_of(const MemberRef& method) const {
  const Definition* own = resolve(method).definition;
  if (own == nullptr || !can_be_overridden(*own) || (own->access & access::is_abstract) != 0) return {};
  std::vector<std::string_view> heirs = closure({method.owner}, &Type::subtypes, SIZE_MAX);
  std::erase_if(heirs, [&](std::string_view type) {
    return resolve({type, method.name, method.descriptor}).definition != own;
  });
  std::vector<std::string_view> receivers = closure(std::move(heirs), &Type::supertypes, SIZE_MAX);
  std::erase(receivers, object_class);
  std::ranges::sort(receivers);
  return receivers;
}

}  // namespace rea::jvm
