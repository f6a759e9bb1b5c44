#include "workers/jvm/decompile/local_names.h"

#include <algorithm>

#include "workers/jvm/decompile/java_text.h"

namespace rea::jvm {
namespace {

bool is_capital(char letter) {
  return letter >= 'A' && letter <= 'Z';
}

// "urlConnection" for "URLConnection". Empty if that is no name, or says nothing.
std::string in_camel_case(std::string_view word) {
  std::string name(word.substr(0, 40));
  for (std::size_t at = 0; at < name.size() && is_capital(name[at]); ++at) {
    if (at == 0 || at + 1 == name.size() || is_capital(name[at + 1]))
      name[at] = static_cast<char>(name[at] | 0x20);
  }
  return name.size() > 2 && is_identifier(name) && name.find('$') == name.npos ? name : "";
}

// "Size" for "readSize". Empty if the method's name does not say what it gives.
std::string_view noun_of(std::string_view method) {
  for (const std::string_view verb : {"get", "read", "find", "create", "build", "load", "open", "parse"}) {
    if (method.size() > verb.size() && method.starts_with(verb) && is_capital(method[verb.size()]))
      return method.substr(verb.size());
  }
  return method == "size" || method == "length" ? method : "";
}

}  // namespace

LocalNames::LocalNames(MethodIr& method) : method_(method), names_(method.variables.size()) {
  for (const LocalVariable& variable : method.variables) {
    if (variable.debug != nullptr) reserved_.insert(variable.debug->name);
    if (variable.is_this) names_[variable.node->number()] = "this";
  }
  // An obfuscator names classes as we name variables, and in `a.b()` a variable would hide the class.
  for (const Operation& operation : method.operations) {
    if (operation.constant == nullptr || operation.kind == Operation::Kind::call_virtual) continue;
    const std::string_view owner = operation.constant->member.owner;
    const std::string_view name = owner.substr(owner.rfind('/') + 1).substr(0, 64);
    if (!name.empty() && !is_capital(name[0])) in_scope_.emplace(name.substr(0, name.find('$')));
  }
}

std::string LocalNames::stem_for(Type type, const Node* value) const {
  const Operation* source = value != nullptr ? method_.operation(value) : nullptr;
  if (source != nullptr && source->kind == Operation::Kind::length) return "length";
  if (source != nullptr && source->constant != nullptr) {
    const std::string_view member = source->constant->member.name;
    std::string name = in_camel_case(source->kind == Operation::Kind::read_field ? member : noun_of(member));
    if (!name.empty() && member.find('_') == member.npos) return name;
  }
  if (type.starts_with('[')) return type == "[B" ? "bytes" : type == "[C" ? "chars" : "array";
  if (!is_reference(type))
    return type == "Z"   ? "flag"
           : type == "J" ? "n"
                         : std::string(1, type.empty() ? 'v' : static_cast<char>(type[0] | 0x20));
  if (type.ends_with("Exception;") || type.ends_with("Error;") || type == throwable_type) return "e";
  if (type == string_type) return "text";
  type.remove_suffix(1);
  const std::size_t last = type.find_last_of("/$");
  const std::string name = in_camel_case(type.substr(last == type.npos ? 1 : last + 1));
  return name.empty() ? "value" : name;
}

std::string LocalNames::take(const std::string& stem, bool is_debug_name) {
  std::string name = stem;
  for (std::size_t count = 2;
       in_scope_.contains(name) || (reserved_.contains(name) && !(is_debug_name && name == stem)); ++count) {
    method_.function.spend(32);
    name = stem + std::to_string(count < 32 ? count : count + declared_.size());
  }
  in_scope_.insert(name);
  return declared_.emplace_back(std::move(name));
}

const std::string& LocalNames::declare(const Node* variable, const Node* first_value) {
  const LocalVariable& local = method_.variable(variable);
  const bool is_named = local.debug != nullptr && is_identifier(local.debug->name);
  return names_[variable->number()] =
             take(is_named ? std::string(local.debug->name) : stem_for(local.type, first_value), is_named);
}

std::string LocalNames::declare_other(Type type) {
  return take(type == object_type ? "x" : stem_for(type, nullptr), false);
}

void LocalNames::release(std::size_t mark) {
  for (; declared_.size() > mark; declared_.pop_back()) in_scope_.erase(declared_.back());
}

}  // namespace rea::jvm
